//! A file of FXT that is read while it is written, and from its start again when it is replaced.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use fuchsia_trace::read::{self, Item, RawReader};
use fuchsia_trace::{Body, ByteOrder};

use super::{DRIVER, Fxt, FxtPartition};
use crate::input::live::{self, Ending, LiveSource, Tail};
use crate::input::search::TraceFile;
use crate::input::{
    Batch, FileSource, Input, Location, Outline, Part, Partition, Reading, Request, Source,
};
use crate::{Error, Format, Notice, OpenOptions, Result, Severity};

/// Further than this from the end of the file, another event is assumed to follow.
const SURE_BYTES: u64 = 1 << 20;
/// Nearer to the end, this many bytes are searched for an event. They hold two of the largest
/// ordinary records.
const PEEK_BYTES: u64 = 64 << 10;

pub(crate) fn follow(
    path: &Path,
    offset_nanos: i128,
    options: &OpenOptions,
) -> Arc<dyn LiveSource> {
    let outline = Outline { offset_nanos, has_pipe: true, ..Outline::new(Format::Fxt, path) };
    Arc::new(FollowedFile { outline, options: Arc::new(options.clone()) })
}

struct FollowedFile {
    outline: Outline,
    options: Arc<OpenOptions>,
}

impl FollowedFile {
    fn partition(&self, request: &Request, copy: Option<File>) -> Result<FollowedPartition> {
        live::check_whole(request)?;
        let (path, options) = (&self.outline.path, self.options.clone());
        let tail = Tail::open(path, &options.live.stop, copy);
        let tail = tail.map_err(|cause| Error::input(path, cause))?;
        let file = Fxt::new(path.clone(), Box::new(tail.clone()), None, &options);
        let inner = FxtPartition::new(file, request, self.outline.offset_nanos);
        Ok(FollowedPartition { inner, tail, options, last_event_bytes: 0, cut_bytes: 0 })
    }
}

impl Source for FollowedFile {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn read(&self, request: &Request) -> Result<Reading> {
        Ok(Reading { has_pipe: true, ..Reading::of(self.partition(request, None)?) })
    }

    fn partitions(&self, _: &Request, _: u64, _: &dyn Fn(usize) -> bool) -> Result<Vec<Part>> {
        Err(live::indivisible())
    }
}

impl LiveSource for FollowedFile {
    fn spool(
        &self,
        request: &Request,
        folder: &Path,
        report: &mut dyn FnMut(Notice),
    ) -> Result<Arc<dyn Source>> {
        let location = Location { path: folder.join("0"), name: self.outline.path.clone() };
        let copy = File::create(&location.path).map_err(|it| Error::output(&location.path, it))?;
        // The reader's own notices, which have skipped bytes, are left out because reading the copy
        // gives them again.
        live::drain(&mut self.partition(request, Some(copy))?, |notice| {
            if notice.skipped_bytes.is_none() {
                report(notice);
            }
        })?;
        let (input, offset_nanos) = (Input::open(location)?, self.outline.offset_nanos);
        let file = TraceFile { input, driver: &DRIVER, offset_nanos };
        Ok(Arc::new(FileSource::new(file, &self.options)))
    }
}

struct FollowedPartition {
    inner: FxtPartition,
    tail: Tail,
    options: Arc<OpenOptions>,
    /// A whole event is known to start at this offset or after it.
    last_event_bytes: u64,
    /// The size of the half-written record at the end of the file.
    cut_bytes: u64,
}

impl Partition for FollowedPartition {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let Self { inner, tail, last_event_bytes, .. } = self;
        let may_wait = |offset_bytes, order| {
            if offset_bytes >= *last_event_bytes {
                *last_event_bytes = last_event(tail, offset_bytes, order);
            }
            offset_bytes >= *last_event_bytes
        };
        let Some(mut batch) = inner.read_batch(may_wait) else { return Ok(None) };
        if let Some(size_bytes) = self.inner.cut_bytes.take() {
            // Drop the notice of the cut. At a stop, the rest of the record is yet to be written.
            // Otherwise `start_again` reports the bytes.
            batch.notices.pop();
            self.cut_bytes = size_bytes;
        }
        if self.inner.has_ended && batch.error.is_none() && !self.inner.selector.is_done() {
            let started = self.start_again(&mut batch.notices);
            batch.error = started.err().map(|cause| Error::input(&self.inner.file.path, cause));
            batch.may_wait = true;
        }
        Ok(Some(batch))
    }
}

impl FollowedPartition {
    /// Goes on with the file that now has the name, unless the reading was stopped.
    fn start_again(&mut self, notices: &mut Vec<Notice>) -> io::Result<()> {
        let (path, cut_bytes) = (self.inner.file.path.clone(), std::mem::take(&mut self.cut_bytes));
        let copy = self.tail.take_copy(cut_bytes)?;
        let (how, unread_bytes) = match self.tail.ending() {
            Some(Ending::Replaced) => ("replaced", cut_bytes),
            Some(Ending::Truncated(unread_bytes)) => ("truncated", cut_bytes + unread_bytes),
            Some(Ending::Stopped) | None => return Ok(()),
        };
        notices.push(match unread_bytes {
            0 => {
                let what = format_args!("the file was {how}, and is read from its start");
                Notice::new(Severity::Note, &path, what)
            }
            _ => {
                let what = format_args!("the file was {how} with {unread_bytes} bytes unread");
                Notice::new(Severity::Loss, &path, what)
            }
        });
        self.tail = Tail::open(&path, &self.options.live.stop, copy)?;
        self.inner.file = Fxt::new(path, Box::new(self.tail.clone()), None, &self.options);
        (self.inner.has_ended, self.inner.offset_bytes, self.last_event_bytes) = (false, 0, 0);
        Ok(())
    }
}

/// Looks ahead from the record at `offset_bytes`, and returns an offset at or before the last whole
/// event. The format's reader cannot be asked, as it would wait for that event.
fn last_event(tail: &Tail, offset_bytes: u64, order: Option<ByteOrder>) -> u64 {
    let sure_bytes = tail.size_bytes().saturating_sub(SURE_BYTES);
    if sure_bytes > offset_bytes {
        return sure_bytes;
    }
    let options = order.into_iter().fold(read::Options::new(), read::Options::with_byte_order);
    let (bytes, mut last) = (tail.peek(offset_bytes, PEEK_BYTES), 0);
    let mut reader = RawReader::from_slice(&bytes, options);
    while let Ok(Some(Item::Record(record))) = reader.next() {
        // The format's reader consumes string and thread records without returning them.
        if !matches!(record.decode(), Ok((Body::String { .. } | Body::Thread { .. }, _))) {
            last = record.offset_bytes();
        }
    }
    offset_bytes + last
}
