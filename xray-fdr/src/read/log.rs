use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use super::Events;
use super::index::{self, Lane, Section};
use super::storage::Storage;
use crate::{Error, Header, Limits, Thread};

/// An indexed log. It keeps 32 bytes for each buffer and none of the records, and clones share that
/// index.
///
/// Opening fails if the input cannot be read, has no XRay header or exceeds a limit. Damage after
/// the header is reported later, among the events.
#[derive(Clone, Debug)]
pub struct Log<'a> {
    pub(super) storage: Storage<'a>,
    pub(super) header: Header,
    pub(super) limits: Limits,
    pub(super) lanes: Arc<[Lane]>,
}

impl<'a> Log<'a> {
    /// Opens the file or named pipe at `path`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open_with_limits(path, Limits::default())
    }

    /// As [`open`](Self::open), with other limits.
    pub fn open_with_limits(path: impl AsRef<Path>, limits: Limits) -> Result<Self, Error> {
        Self::from_file_with_limits(File::open(path)?, limits)
    }

    /// As [`open_with_limits`](Self::open_with_limits), for a file that is open already.
    pub fn from_file_with_limits(file: File, limits: Limits) -> Result<Self, Error> {
        if file.metadata()?.is_file() {
            Self::new(Storage::from_file(file)?, limits)
        } else {
            Self::from_reader_with_limits(file, limits)
        }
    }

    /// Reads a log in memory, borrowed or owned.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'a) -> Result<Self, Error> {
        Self::from_bytes_with_limits(bytes, Limits::default())
    }

    /// As [`from_bytes`](Self::from_bytes), with other limits.
    pub fn from_bytes_with_limits(
        bytes: impl AsRef<[u8]> + Send + Sync + 'a,
        limits: Limits,
    ) -> Result<Self, Error> {
        Self::new(Storage::from_bytes(bytes), limits)
    }

    /// Reads a pipe to its end into a temporary file, because the earliest event may arrive last.
    pub fn from_reader(reader: impl Read) -> Result<Self, Error> {
        Self::from_reader_with_limits(reader, Limits::default())
    }

    /// As [`from_reader`](Self::from_reader), with other limits.
    pub fn from_reader_with_limits(mut reader: impl Read, limits: Limits) -> Result<Self, Error> {
        let mut header = Vec::new();
        reader.by_ref().take(Header::SIZE_BYTES as u64).read_to_end(&mut header)?;
        Header::parse(&header)?;
        let copy = tempfile::tempfile().and_then(|mut copy| {
            copy.write_all(&header)?;
            io::copy(&mut reader, &mut copy)?;
            Ok(copy)
        });
        let copy = copy.map_err(|error| {
            io::Error::new(error.kind(), format!("copying the log to a temporary file: {error}"))
        })?;
        Self::new(Storage::from_file(copy)?, limits)
    }

    fn new(storage: Storage<'a>, limits: Limits) -> Result<Self, Error> {
        let mut start = storage.input(0..storage.size_bytes, Header::SIZE_BYTES);
        let header = Header::parse(start.fill(Header::SIZE_BYTES)?)?;
        let lanes = index::lanes(&storage, &header, &limits)?.into();
        Ok(Self { storage, header, limits, lanes })
    }

    /// The log's header.
    #[must_use]
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The threads that the log names, by ascending id.
    pub fn threads(&self) -> impl Iterator<Item = Thread> {
        self.lanes.iter().filter_map(|lane| lane.thread)
    }

    /// All events, merged by time; at equal times the lower thread id comes first. A thread's own
    /// order is kept even where its clock steps back.
    #[must_use]
    pub fn events(&self) -> Events<'a> {
        Events::merged(self.clone())
    }

    /// Returns all events of one thread, then all events of the next. This is faster than merging,
    /// and suits work that handles each thread separately, as [`analysis`](crate::analysis) does.
    #[must_use]
    pub fn events_by_thread(&self) -> Events<'a> {
        Events::by_thread(self.clone())
    }

    /// The events of [`events_by_thread`](Self::events_by_thread), divided into runs of one thread's
    /// buffers of about `size_bytes`, which threads can read side by side.
    #[doc(hidden)]
    pub fn partitions(&self, size_bytes: u64) -> impl Iterator<Item = Events<'a>> + use<'a> {
        let (log, mut place) = (self.clone(), (0, 0));
        std::iter::from_fn(move || {
            let (lane, mut size) = (log.lanes.get(place.0)?, 0);
            let has_room = |section: &&Section| {
                let before = size;
                size += section.range.end - section.range.start;
                before < size_bytes.max(1)
            };
            let sections: Vec<_> =
                lane.sections[place.1..].iter().take_while(has_room).cloned().collect();
            let end = place.1 + sections.len();
            place = if end < lane.sections.len() { (place.0, end) } else { (place.0 + 1, 0) };
            let lanes = Arc::from([Lane { thread: lane.thread, sections }]);
            Some(Events::by_thread(Self { lanes, ..log.clone() }))
        })
    }
}
