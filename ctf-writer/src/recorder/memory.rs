//! The memory of a flight recorder.

use std::boxed::Box;
use std::collections::BTreeMap;
use std::sync::Mutex;

use super::directory::Files;
use super::lock;
use super::stream::Batch;

/// The newest batches of all streams.
pub(super) struct Memory {
    max_bytes: usize,
    kept: Mutex<Kept>,
    /// The files of each stream, by stream id. The lock keeps two flushes from writing out of
    /// order.
    files: Mutex<BTreeMap<u64, Files>>,
}

type OwnedBatch = Batch<Box<[u8]>>;

#[derive(Default)]
struct Kept {
    /// The batches and their stream ids, ordered by the time of the last event and then by arrival.
    /// Time comes first because a flush brings in old events from idle threads, which must not push
    /// newer ones out.
    batches: BTreeMap<(u64, u64), (u64, OwnedBatch)>,
    arrivals: u64,
    size_bytes: usize,
}

impl Memory {
    pub(super) fn new(max_bytes: usize) -> Self {
        Self { max_bytes, kept: Mutex::default(), files: Mutex::default() }
    }

    /// Adds a batch and forgets the oldest ones. The newest stays even if it is too large.
    pub(super) fn keep(&self, stream_id: u64, batch: &Batch<&[u8]>) {
        let (copy, mut kept) = (batch.with(Box::from(batch.bytes)), lock(&self.kept));
        let Kept { batches, arrivals, size_bytes } = &mut *kept;
        batches.insert((batch.end_time, *arrivals), (stream_id, copy));
        (*arrivals, *size_bytes) = (*arrivals + 1, *size_bytes + batch.bytes.len());
        while *size_bytes > self.max_bytes
            && batches.len() > 1
            && let Some((_, (_, oldest))) = batches.pop_first()
        {
            *size_bytes -= oldest.bytes.len();
        }
    }

    /// Takes out every batch, from the oldest. Recording goes on while they are written.
    pub(super) fn drain(&self, mut write: impl FnMut(&mut Files, &Batch<&[u8]>)) {
        let mut files = lock(&self.files);
        let kept = std::mem::take(&mut *lock(&self.kept));
        for (stream_id, batch) in kept.batches.into_values() {
            let files = files.entry(stream_id).or_insert_with(|| Files::new(stream_id));
            write(files, &batch.with(&*batch.bytes));
        }
    }
}
