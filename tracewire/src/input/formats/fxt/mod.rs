//! Fuchsia's trace format, plain or compressed.

mod batch;
mod events;
mod follow;
mod summary;

use std::io::Read;
use std::path::PathBuf;

use fuchsia_trace::read::{self, Damage, DamageKind, Reader, Record};
use fuchsia_trace::{Body, ByteOrder, EventKind, Limits, MAGIC_RECORD, Numbering};

use super::{Confidence, Driver};
use crate::input::compression::{self, Compression};
use crate::input::{Batch, FileReader, Input, Partition, Reading, Request};
use crate::model::pool::Pool;
use crate::model::selection::Selector;
use crate::{Error, Event, Format, Notice, OpenOptions, Result, Severity};
use batch::Records;
pub(crate) use follow::follow;
use summary::Summary;

pub(super) const DRIVER: Driver = Driver {
    format: Format::Fxt,
    sniff,
    open,
    limits: &["record-bytes", "table-bytes", "label-bytes", compression::LIMIT],
};

fn sniff(head: &[u8]) -> Confidence {
    let head = compression::unpack_head(head);
    match read::detect(&head) {
        None => Confidence::None,
        Some(order) if head.starts_with(&order.u64_bytes(MAGIC_RECORD)) => Confidence::Certain,
        Some(_) => Confidence::Plausible,
    }
}

fn open(mut input: Input, options: &OpenOptions) -> Result<Box<dyn FileReader>> {
    let (path, compression) = (input.name().to_owned(), Compression::of(input.head()?));
    let mut bytes = input.into_reader()?;
    if let Some(compression) = compression {
        let unpacked = compression.unpack(bytes, options.limit(compression::LIMIT));
        bytes = unpacked.map_err(|cause| Error::input(&path, cause))?;
    }
    Ok(Box::new(Fxt::new(path, bytes, compression, options)))
}

struct Fxt {
    path: PathBuf,
    reader: Reader<read::Stream<Box<dyn Read + Send>>>,
    compression: Option<Compression>,
    /// Whether the file is read with the current event numbers, and the warning about those of 2018
    /// has not been given.
    may_be_of_2018: bool,
}

impl FileReader for Fxt {
    fn read(self: Box<Self>, request: &Request, offset_nanos: i128) -> Result<Reading> {
        Ok(Reading::of(FxtPartition::new(*self, request, offset_nanos)))
    }
}

/// Strings and threads are defined along the way, so the whole file is one partition.
struct FxtPartition {
    file: Fxt,
    selector: Selector,
    summary: Option<Summary>,
    request: Request,
    offset_nanos: i128,
    pool: Pool<Records>,
    has_ended: bool,
    /// Where the latest record starts.
    offset_bytes: u64,
    /// The size of the record inside which the file has ended.
    cut_bytes: Option<u64>,
}

impl Partition for FxtPartition {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        Ok(self.read_batch(|_, _| false))
    }
}

impl FxtPartition {
    fn new(file: Fxt, request: &Request, offset_nanos: i128) -> Self {
        Self {
            file,
            selector: Selector::new(&request.selection, request.cost),
            summary: request.wants_description.then(Summary::default),
            request: request.clone(),
            offset_nanos,
            pool: Pool::default(),
            has_ended: false,
            offset_bytes: 0,
            cut_bytes: None,
        }
    }

    /// Reads a batch. It ends early if `may_wait` says that no whole event follows the record at an
    /// offset.
    fn read_batch(
        &mut self,
        mut may_wait: impl FnMut(u64, Option<ByteOrder>) -> bool,
    ) -> Option<Batch> {
        if self.has_ended {
            return None;
        }
        let (mut batch, mut records) = (Batch::default(), self.pool.take());
        records.clear();
        while !self.has_ended && batch.notices.is_empty() && records.has_room(&self.request) {
            let step = if self.selector.is_done() {
                Ok(false)
            } else {
                self.step(&mut batch, &mut records)
            };
            self.has_ended = !step.unwrap_or_else(|error| batch.error.replace(error).is_some());
            if may_wait(self.offset_bytes, self.file.reader.byte_order()) {
                batch.may_wait = true;
                break;
            }
        }
        if let Some(summary) = self.summary.take_if(|_| self.has_ended && batch.error.is_none()) {
            let Fxt { reader, compression, .. } = &self.file;
            batch.description = Some(Box::new(summary.describe(
                reader.labels(),
                reader.byte_order(),
                *compression,
            )));
        }
        batch.size_bytes = records.size_bytes();
        batch.events = self.request.keeps_events().then(|| Box::new(records) as _);
        Some(batch)
    }

    /// Reads one item, and returns whether there may be more.
    #[inline(always)]
    fn step(&mut self, batch: &mut Batch, records: &mut Records) -> Result<bool> {
        let Self { file, selector, summary, request, offset_nanos, .. } = self;
        // A check needs no extra work, because the reader decodes every argument before it delivers
        // a record.
        let takes_all = selector.takes_all && summary.is_none();
        let only_counts = takes_all && !request.keeps_events();
        // A record is large, so it is borrowed and not moved.
        let item = file.reader.next();
        let Ok(Some(read::Item::Record(record))) = &item else {
            let (notice, has_more) = match item {
                Ok(Some(read::Item::Damage(damage))) => {
                    self.cut_bytes =
                        (damage.kind() == DamageKind::Cut).then(|| damage.size_bytes());
                    (file.notice(damage), true)
                }
                Err(error) => (file.last_notice(&error)?, false),
                Ok(_) => return Ok(false),
            };
            batch.notices.push(notice);
            return Ok(has_more);
        };
        self.offset_bytes = record.offset_bytes();
        if !events::is_event(record) {
            if request.wants_unchosen {
                events::label(record, |label| records.push_label(label));
            }
            summary.iter_mut().for_each(|summary| summary.add_record(record));
            return Ok(true);
        }
        if is_backward(record) && std::mem::take(&mut file.may_be_of_2018) {
            let what = "a complete event ends before it begins; if the trace has the \
                        event numbers of 2018, --fxt-2018 reads them";
            batch.notices.push(Notice::new(Severity::Warning, &file.path, what));
        }
        if only_counts {
            drop(item);
            batch.count += 1 + file.reader.skip_events();
            return Ok(true);
        }
        records.push_event(record, request.wants_object_names, *offset_nanos);
        let select = |event: &Event<'_>| {
            let outcome = selector.select(event)?;
            summary.iter_mut().filter(|_| outcome == Some(true)).for_each(|it| it.add_event(event));
            Ok(outcome)
        };
        batch.count +=
            u64::from(takes_all || records.select_latest(request.wants_unchosen, select)?);
        Ok(true)
    }
}

impl Fxt {
    fn new(
        path: PathBuf,
        input: Box<dyn Read + Send>,
        compression: Option<Compression>,
        options: &OpenOptions,
    ) -> Self {
        let bytes = |name| options.limit(name).map(|it| usize::try_from(it).unwrap_or(usize::MAX));
        let mut limits = Limits::new();
        limits = bytes("record-bytes").map_or(limits, |it| limits.with_max_record_bytes(it));
        limits = bytes("table-bytes").map_or(limits, |it| limits.with_max_table_bytes(it));
        limits = bytes("label-bytes").map_or(limits, |it| limits.with_max_label_bytes(it));
        let numbering = if options.fxt_2018 { Numbering::Of2018 } else { Numbering::Current };
        let reader =
            Reader::new(input, read::Options::new().with_limits(limits).with_numbering(numbering));
        Self { path, reader, compression, may_be_of_2018: !options.fxt_2018 }
    }

    #[cold]
    fn notice(&self, damage: Damage) -> Notice {
        let severity = match damage.kind() {
            DamageKind::BufferFull => Severity::Loss,
            // The format lets a newer producer add types, and Fuchsia's reader accepts the zeros.
            DamageKind::UnknownRecord
            | DamageKind::UnknownArgument
            | DamageKind::ZeroWords
            | DamageKind::LabelsForgotten => Severity::Warning,
            _ => Severity::Damage,
        };
        let mut notice = Notice::new(severity, &self.path, self.reword(damage));
        let start = damage.offset_bytes();
        notice.skipped_bytes = Some(start..start + damage.size_bytes());
        notice
    }

    /// Turns an error after the first record into a notice of damage, since the records before it
    /// have been delivered.
    #[cold]
    fn last_notice(&self, error: &fuchsia_trace::Error) -> Result<Notice> {
        let message = self.reword(error);
        if self.reader.byte_order().is_none() {
            return Err(
                Error::input(&self.path, message).at(&self.path, Some(error.offset_bytes()))
            );
        }
        Ok(Notice::new(
            Severity::Damage,
            &self.path,
            format_args!("{message}; the rest is skipped"),
        ))
    }

    /// Spells limits as `--set-limit` does, and says what the offset counts.
    fn reword(&self, message: impl ToString) -> String {
        let message = message.to_string().replace("_bytes`", "-bytes`");
        if self.compression.is_some() {
            message.replacen("offset", "unpacked offset", 1)
        } else {
            message
        }
    }
}

/// Whether a complete event ends before it begins. An async begin of 2018 looks like that today,
/// because its id is read as its end time.
#[inline(always)]
fn is_backward(record: &Record<'_>) -> bool {
    matches!(
        *record.body(),
        Body::Event { kind: EventKind::DurationComplete(end_ticks), ticks, .. } if end_ticks < ticks
    )
}
