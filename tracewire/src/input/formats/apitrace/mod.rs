//! Reads apitrace's files, and their lossless text form.

mod events;
mod limits;
mod subset;
mod summary;
pub(crate) mod text;

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use apitrace_fmt::read::{self, Reader};
use apitrace_fmt::{Container, ErrorKind, Header};

use super::{Confidence, Driver};
use crate::input::{Batch, FileReader, Input, Partition, Reading, Request};
use crate::model::pool::Pool;
use crate::model::selection::Selector;
use crate::{Error, Format, Notice, OpenOptions, Result, Severity};
pub(crate) use events::{ApitraceEvents, check_memory};
pub use subset::CallSet;
pub(crate) use subset::Subset;
use summary::Summary;
pub(crate) use summary::{Counts, each_blob};

pub(super) const DRIVER: Driver = Driver {
    format: Format::Apitrace,
    sniff,
    open: |input, options| Ok(Box::new(Apitrace::open(input, options)?)),
    limits: limits::NAMES,
};

fn sniff(head: &[u8]) -> Confidence {
    match read::detect(head) {
        Some(Container::Snappy | Container::Gzip) => Confidence::Certain,
        Some(_) => Confidence::Plausible,
        None if text::has_header(head) => Confidence::Certain,
        None => Confidence::None,
    }
}

#[derive(Debug)]
pub(crate) struct Apitrace {
    pub(crate) path: PathBuf,
    pub(crate) reader: Reader<Box<dyn Read + Send>>,
    pub(crate) subset: Subset,
    size_bytes: Option<u64>,
    from_text: bool,
}

/// The position of a call in the whole trace, whichever calls are selected.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub(crate) frame: u64,
    /// Neither this call nor a later one has a lower number.
    pub(crate) lowest_number_ahead: u64,
}

/// Refuses an input that is plainly neither a trace nor its text.
pub(crate) fn vet(input: &mut Input) -> Result<()> {
    let head = input.head()?;
    if sniff(head) == Confidence::None && !text::is_json(head) {
        Err(unlike(input))
    } else {
        Ok(())
    }
}

pub(crate) fn unlike(input: &Input) -> Error {
    Error::input(input.name(), "neither an apitrace file nor the UTF-8 text that --lossless writes")
}

/// Converts an error of apitrace's writer.
pub(crate) fn refused(error: apitrace_fmt::Error) -> Error {
    match error.kind() {
        ErrorKind::Io => std::io::Error::from(error).into(),
        _ => Error::usage(error),
    }
}

impl Apitrace {
    fn open(mut input: Input, options: &OpenOptions) -> Result<Self> {
        let (path, size_bytes) = (input.name().to_owned(), input.size_bytes());
        let from_text = text::is_json(input.head()?);
        let bytes = match from_text {
            true => Box::new(text::import(input, options)?),
            false => input.into_reader()?,
        };
        let reader =
            Reader::with_limits(bytes, limits::from_options(options)).map_err(|error| {
                Error::input(&path, format_args!("no apitrace header: {}", limits::reword(&error)))
                    .at(&path, Some(error.offset_bytes()))
            })?;
        Ok(Self { path, reader, subset: options.apitrace.clone(), size_bytes, from_text })
    }

    #[cold]
    pub(crate) fn notice(&self, error: &apitrace_fmt::Error) -> Notice {
        let (severity, outcome) = match error.kind() {
            ErrorKind::StrayLeave => (Severity::Warning, ""),
            ErrorKind::Cut => (Severity::Damage, "; the calls before it were read"),
            _ => (Severity::Damage, "; the rest is skipped"),
        };
        Notice::new(severity, &self.path, limits::reword(error) + outcome)
    }
}

impl FileReader for Apitrace {
    fn read(self: Box<Self>, request: &Request, _: i128) -> Result<Reading> {
        Ok(Reading::of(ApitracePartition {
            header: Some(Arc::new(self.reader.header().clone())),
            file: *self,
            selector: Selector::new(&request.selection, request.cost),
            summary: request.wants_description.then(Summary::default),
            request: request.clone(),
            frame: 0,
            pool: Pool::default(),
            has_ended: false,
        }))
    }
}

/// Signatures are defined along the way, so the whole file is one partition.
struct ApitracePartition {
    file: Apitrace,
    /// The header, until the first batch takes it.
    header: Option<Arc<Header>>,
    selector: Selector,
    summary: Option<Summary>,
    request: Request,
    frame: u64,
    pool: Pool<read::Batch>,
    has_ended: bool,
}

impl Partition for ApitracePartition {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        if self.has_ended {
            return Ok(None);
        }
        let mut batch = Batch::default();
        let mut events = ApitraceEvents::new(self.pool.take(), self.header.take());
        let outcome = self.fill(&mut batch, &mut events);
        self.has_ended = !outcome.unwrap_or_else(|error| batch.error.replace(error).is_some());
        if let Some(summary) = self.summary.take_if(|_| self.has_ended && batch.error.is_none()) {
            batch.description = Some(Box::new(summary.describe(&self.file)));
        }
        if batch.is_large() {
            events.calls.detach();
        }
        Ok(Some(Batch { events: Some(Box::new(events)), ..batch }))
    }
}

impl ApitracePartition {
    /// Fills a batch, and returns whether there may be more. A check needs no extra work, because
    /// the reader decodes every value before it delivers a call.
    fn fill(&mut self, batch: &mut Batch, events: &mut ApitraceEvents) -> Result<bool> {
        let Self { file, selector, summary, request, frame, .. } = self;
        let (is_whole, keeps_events) = (file.subset.is_whole(), request.keeps_events());
        // Each call has several buffers of its own, so a batch holds fewer calls than usual to fit
        // the cache.
        while events.places.len() < request.batch_events / 4
            && batch.size_bytes < request.batch_bytes()
        {
            let place =
                Place { frame: *frame, lowest_number_ahead: file.reader.lowest_number_ahead() };
            if selector.is_done() || !is_whole && file.subset.ends_before(place) {
                return Ok(false);
            }
            let call = match file.reader.next() {
                Ok(Some(read::Item::Call(call))) => call,
                Ok(Some(read::Item::Damage(error))) | Err(error) => {
                    batch.notices.push(file.notice(&error));
                    break;
                }
                Ok(None) => return Ok(false),
            };
            *frame += u64::from(call.function().role().ends_frame());
            if !is_whole && !file.subset.contains(call, place)
                || request.skips_hidden_calls && call.is_hidden()
            {
                continue;
            }
            let outcome = match selector.takes_all && !events::is_large(call) {
                true => Some(true),
                false => events::view(call, place.frame, |event| selector.select(event))?,
            };
            let Some(is_chosen) = outcome.filter(|&it| it || request.wants_unchosen) else {
                continue;
            };
            batch.count += u64::from(is_chosen);
            if keeps_events {
                summary.iter_mut().for_each(|summary| summary.add(call));
                batch.size_bytes += call.stored_bytes() as usize + 128;
                events.places.push((place, is_chosen));
                file.reader.keep_call(&mut events.calls);
            }
        }
        Ok(true)
    }
}
