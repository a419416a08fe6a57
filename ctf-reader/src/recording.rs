use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ctf_metadata::{Metadata, StreamClass};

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

    /// Returns whether `metadata` describes this recording's streams and events as its own metadata
    /// does. It may describe more.
    #[doc(hidden)]
    pub fn is_covered_by(&self, metadata: &Metadata) -> bool {
        covers(metadata, &self.metadata)
    }
}

/// Returns whether `full` describes the streams of `part` as `part` does. Equal UUIDs do not prove
/// this, because firmware may give every build the same UUID.
pub(crate) fn covers(full: &Metadata, part: &Metadata) -> bool {
    let covers_stream = |stream: &StreamClass| {
        full.streams().iter().find(|other| other.id() == stream.id()).is_some_and(|other| {
            let events: HashMap<_, _> =
                other.events().iter().map(|event| (event.id(), event)).collect();
            (
                other.packet_context(),
                other.event_header(),
                other.common_context(),
                full.clock_of(other),
            ) == (
                stream.packet_context(),
                stream.event_header(),
                stream.common_context(),
                part.clock_of(stream),
            ) && stream.events().iter().all(|event| events.get(&event.id()) == Some(&event))
        })
    };
    std::ptr::eq(full, part)
        || ((full.version(), full.packet_header()) == (part.version(), part.packet_header())
            && part.streams().iter().all(covers_stream))
}
