use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// How far the reading has come. Clones share their state, so another thread can watch.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<Counters>);

#[derive(Debug, Default)]
struct Counters {
    read_bytes: AtomicU64,
    total_bytes: AtomicU64,
}

impl Progress {
    /// The bytes read so far.
    pub fn read_bytes(&self) -> u64 {
        self.0.read_bytes.load(Relaxed)
    }

    /// The total size of the inputs. Pipes count as zero bytes.
    pub fn total_bytes(&self) -> u64 {
        self.0.total_bytes.load(Relaxed)
    }

    pub(crate) fn advance(&self, bytes: u64) {
        self.0.read_bytes.fetch_add(bytes, Relaxed);
    }

    pub(crate) fn expect(&self, bytes: u64) {
        self.0.total_bytes.fetch_add(bytes, Relaxed);
    }
}
