use std::path::{Path, PathBuf};
use std::sync::Arc;

use ctf_metadata::Metadata;

use crate::plan::TracePlan;
use crate::{Class, Error, Events, Items, Notice, OpenOptions, Select, Stream};

/// One or more recordings that are read as one. It holds no open file, and can be read many times.
#[derive(Clone, Debug)]
pub struct Trace {
    pub(crate) plans: Vec<Arc<TracePlan>>,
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
        let streams = self.plans.iter().flat_map(|plan| &plan.streams);
        streams.flat_map(|stream| {
            (0..stream.model().events().len()).map(|place| Class { stream, place })
        })
    }

    /// What came up while opening. Reading all streams delivers these first.
    pub fn notices(&self) -> &[Notice] {
        &self.notices
    }
}
