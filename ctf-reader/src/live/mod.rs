//! A trace that is still being written: its metadata grows, and its packets come a few at a time.

mod chunk;
mod stream;

use std::path::PathBuf;
use std::sync::Arc;

use ctf_metadata::Metadata;

use crate::plan::TracePlan;
use crate::{Recording, Trace};
pub use chunk::{Chunk, ChunkRest};
pub use stream::LiveStream;

impl Trace {
    /// Adds a recording that has appeared, with no streams yet, and returns its index.
    #[doc(hidden)]
    pub fn add_recording(&mut self, path: impl Into<PathBuf>, metadata: Metadata) -> usize {
        let recording = Arc::new(Recording::new(path.into(), metadata.into()));
        let plan = TracePlan::new(recording, self.classes().count(), self.settings.shift_nanos);
        self.plans.push(Arc::new(plan));
        self.plans.len() - 1
    }

    /// The time at which the clock of a stream class shows `ticks`, in the recording at `index`.
    #[doc(hidden)]
    pub fn time_of(&self, index: usize, stream_class_id: u64, ticks: u64) -> Option<i128> {
        self.plans.get(index)?.stream(Some(stream_class_id))?.time(ticks)
    }

    /// Gives the recording at `index` new metadata, to which its tracer has appended.
    ///
    /// All of its classes get new [indexes](Class::index), after those that are in use, so that
    /// whatever is kept by index stays right.
    ///
    /// # Panics
    ///
    /// If there is no such recording.
    #[doc(hidden)]
    pub fn extend_metadata(&mut self, index: usize, metadata: Metadata) {
        let earlier = self.plans[index].clone();
        let (path, chunks) = (earlier.recording.path.clone(), earlier.recording.chunks);
        let recording = Arc::new(Recording { path, metadata: metadata.into(), chunks });
        let plan = TracePlan::new(recording, self.classes().count(), self.settings.shift_nanos);
        let (magic, magic_value, uuid) = (earlier.magic, earlier.magic_value, earlier.uuid);
        self.plans[index] = Arc::new(TracePlan { magic, magic_value, uuid, ..plan });
        for stream in self.streams.iter_mut().filter(|it| Arc::ptr_eq(&it.plan, &earlier)) {
            stream.plan = self.plans[index].clone();
        }
        self.earlier_plans.push(earlier);
    }
}
