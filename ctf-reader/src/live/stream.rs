//! A stream whose packets are handed over as they are written.

use super::Chunk;
use crate::stream::{ALL_TIME, Reading, Shard};
use crate::{Block, Error, Partition, Trace};

const BUFFER_BYTES: usize = 128 << 10;

/// Frames successive [`Chunk`]s into [`Block`]s as if they were one file, so it also reports
/// packets and events that were lost between two chunks.
#[derive(Debug)]
pub struct LiveStream {
    index: usize,
    /// `None` before the first chunk.
    partition: Option<Partition>,
}

impl LiveStream {
    /// Creates a stream that has the given `index` in its packets and in a [`Merge`](crate::Merge).
    pub fn new(index: usize) -> Self {
        Self { index, partition: None }
    }

    /// Continues the stream with `chunk`, using its recording's current metadata in `trace`. The
    /// previous chunk must have been read to its end.
    ///
    /// # Panics
    ///
    /// If the chunk is of a recording that `trace` does not have.
    pub fn push(&mut self, trace: &Trace, chunk: &Chunk) {
        let mut stream = chunk.stream(trace);
        stream.index = self.index;
        match &mut self.partition {
            Some(partition) => partition.go_on_with(stream),
            none => {
                let (times, shard, buffer_bytes) = (ALL_TIME, Shard::WHOLE, BUFFER_BYTES);
                let reading = Reading { stream, times, shard, buffer_bytes, keeps_file: true };
                *none = Some(Partition::growing(reading));
            }
        }
    }

    /// Frames the next events into `block`, and returns whether the chunk had anything left.
    ///
    /// # Errors
    ///
    /// Fails for the same reasons as [`Partition::read`].
    pub fn read(&mut self, block: &mut Block) -> Result<bool, Error> {
        self.partition.as_mut().map_or(Ok(false), |partition| partition.read(block))
    }
}
