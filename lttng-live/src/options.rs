use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// Where a viewer starts in the streams that a session already has. Streams that appear later are
/// read from their beginning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Start {
    /// At the oldest packet that the relay still has.
    Beginning,
    /// At the next packet that the relay receives.
    Now,
}

/// How long to wait for a relay, and the limits on the sizes that it states.
#[derive(Clone)]
pub struct Options {
    pub(crate) timeout: Duration,
    pub(crate) is_interrupted: Arc<dyn Fn() -> bool + Send + Sync>,
    pub(crate) packet_bytes: u64,
    pub(crate) metadata_bytes: u64,
    pub(crate) streams: u64,
}

impl Options {
    /// Returns options with a time-out of ten seconds and the default limits.
    pub fn new() -> Self {
        Self {
            timeout: Duration::from_secs(10),
            is_interrupted: Arc::new(|| false),
            packet_bytes: 1 << 28,
            metadata_bytes: 1 << 28,
            streams: 1 << 16,
        }
    }

    /// Sets how long connecting may take, and how long the relay may be silent within a reply. A
    /// relay answers at once even when its session is idle.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Gives up waiting, for a reply or for events, once `is_interrupted` returns true. It is asked
    /// at least ten times a second.
    #[must_use]
    pub fn with_interrupt(self, is_interrupted: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { is_interrupted: Arc::new(is_interrupted), ..self }
    }

    /// Sets the limit `packet-bytes`, the size of one packet. It is 256 MiB by default.
    #[must_use]
    pub fn with_max_packet_bytes(self, packet_bytes: u64) -> Self {
        Self { packet_bytes, ..self }
    }

    /// Sets the limit `metadata-bytes`, the size of all metadata of one trace. It is 256 MiB by
    /// default.
    #[must_use]
    pub fn with_max_metadata_bytes(self, metadata_bytes: u64) -> Self {
        Self { metadata_bytes, ..self }
    }

    /// Sets the limit `streams`, the number of streams that are open at once. It is 65,536 by
    /// default.
    #[must_use]
    pub fn with_max_streams(self, streams: u64) -> Self {
        Self { streams, ..self }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options").field("timeout", &self.timeout).finish_non_exhaustive()
    }
}
