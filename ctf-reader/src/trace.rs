use std::path::{Path, PathBuf};
use std::sync::Arc;

use ctf_metadata::Metadata;

use crate::open::Settings;
use crate::plan::TracePlan;
use crate::stream::Segment;
use crate::{Class, Error, Events, Items, Notice, OpenOptions, Select, Stream, StreamSource};

/// One or more recordings that are read as one. It holds no open file, and can be read many times.
#[derive(Clone, Debug)]
pub struct Trace {
    pub(crate) plans: Vec<Arc<TracePlan>>,
    /// Those that longer metadata has replaced. Events may still refer to their classes.
    pub(crate) earlier_plans: Vec<Arc<TracePlan>>,
    pub(crate) settings: Arc<Settings>,
    pub(crate) streams: Vec<Stream>,
    pub(crate) notices: Vec<Notice>,
}

/// What one tracing session wrote under one metadata: a directory, or several chunks or snapshots.
#[derive(Debug)]
pub struct Recording {
    pub(crate) path: PathBuf,
    pub(crate) metadata: Arc<Metadata>,
    pub(crate) chunks: usize,
}

impl Recording {
    pub(crate) fn new(path: PathBuf, metadata: Arc<Metadata>) -> Self {
        Self { path, metadata, chunks: 1 }
    }

    /// The directory whose metadata is used, or the metadata file if it was named by itself.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The metadata.
    #[inline]
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// How many directories it is joined from.
    pub fn chunks(&self) -> usize {
        self.chunks
    }

    /// Whether `metadata` describes its streams and events as its own does, and perhaps more.
    pub fn is_covered_by(&self, metadata: &Metadata) -> bool {
        crate::open::covers(metadata, &self.metadata)
    }
}

impl Trace {
    /// Opens every trace in and below the directory at `path`. [`OpenOptions`] has more ways.
    ///
    /// # Errors
    ///
    /// If there is no trace, or none with valid metadata.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        OpenOptions::new().open([path])
    }

    /// The events in time order, with an error wherever data is missing.
    pub fn events(&self) -> Events {
        self.select().events()
    }

    /// All that can be read, in time order, with a notice wherever data is missing.
    pub fn items(&self) -> Items {
        self.select().items()
    }

    /// Starts to choose a part of the trace.
    pub fn select(&self) -> Select<'_> {
        Select::new(self)
    }

    /// The recordings.
    pub fn recordings(&self) -> impl ExactSizeIterator<Item = &Recording> {
        self.plans.iter().map(|plan| &*plan.recording)
    }

    /// The streams of all recordings, in the order that events of equal time take.
    pub fn streams(&self) -> &[Stream] {
        &self.streams
    }

    /// The event classes of all recordings.
    pub fn classes(&self) -> impl Iterator<Item = Class<'_>> {
        let plans = self.earlier_plans.iter().chain(&self.plans);
        let mut streams: Vec<_> = plans.flat_map(|plan| &plan.streams).collect();
        streams.sort_by_key(|stream| stream.first_class);
        streams.into_iter().flat_map(|stream| {
            (0..stream.model().events().len()).map(|place| Class { stream, place })
        })
    }

    /// What came up while opening. Reading all streams delivers these first.
    pub fn notices(&self) -> &[Notice] {
        &self.notices
    }

    /// Adds a recording that has appeared, with no streams yet, and returns its index.
    pub fn add_recording(&mut self, path: impl Into<PathBuf>, metadata: Metadata) -> usize {
        let recording = Arc::new(Recording::new(path.into(), metadata.into()));
        let plan = TracePlan::new(recording, self.classes().count(), self.settings.shift_nanos);
        self.plans.push(Arc::new(plan));
        self.plans.len() - 1
    }

    /// The time at which the clock of a stream class shows `ticks`, in the recording at `index`.
    pub fn time_of(&self, index: usize, stream_class_id: u64, ticks: u64) -> Option<i128> {
        self.plans.get(index)?.stream(Some(stream_class_id))?.time(ticks)
    }

    /// Gives the recording at `index` new metadata, to which its tracer has appended.
    ///
    /// All of its classes get new [indexes](Class::index), after those that are in use, so that
    /// whatever is kept by index stays right. A partition that is being read must
    /// [follow](crate::Partition::follow).
    ///
    /// # Panics
    ///
    /// If there is no such recording.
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

    /// Adds a stream that has appeared in the recording at `index`, after all other streams.
    ///
    /// # Panics
    ///
    /// If there is no such recording.
    pub fn add_stream(&mut self, index: usize, source: StreamSource) {
        let segments = vec![Segment::whole(source)];
        let mut stream = Stream::new(&self.plans[index], &self.settings, None, segments);
        stream.index = self.streams.len();
        self.streams.push(stream);
    }
}
