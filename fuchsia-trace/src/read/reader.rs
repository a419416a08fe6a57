use core::mem;
use std::io::Read;

use trace_bits::{Cursor, Window};

use super::damage::Fault;
use super::framer::{Frame, Framer};
use super::labels::Key;
use super::resolve::{self, Reported};
use super::skip::leading_events;
use super::tables::{Provider, Tables};
use super::{Input, Item, Labels, Options, Record, Slice, Stream, probe};
use crate::encode::Dialect;
use crate::layout::record;
use crate::{Body, ByteOrder, Error, Text};

/// Reads a trace in file order, with strings, threads and times resolved.
///
/// String and thread records go into its tables and are not delivered. A [`Body::BufferFull`] comes
/// as [`Damage`](super::Damage), so that it cannot be overlooked.
#[derive(Debug)]
pub struct Reader<I> {
    framer: Framer<I>,
    /// The size of what was last delivered, which is consumed at the next call.
    lent_bytes: usize,
    tables: Tables,
    labels: Labels,
    reported: Reported,
}

impl<'a> Reader<Slice<'a>> {
    /// Reads `data` in place. Only table entries and labels are copied.
    #[must_use]
    pub fn from_slice(data: &'a [u8], options: Options) -> Self {
        Self::over(Slice(Cursor::new(data)), options)
    }
}

impl<R: Read> Reader<Stream<R>> {
    /// Reads `input` through a buffer of its own.
    pub fn new(input: R, options: Options) -> Self {
        Self::over(Stream(Window::new(input)), options)
    }
}

impl<I: Input> Reader<I> {
    fn over(input: I, options: Options) -> Self {
        Self {
            framer: Framer::new(input, options),
            lent_bytes: 0,
            tables: Tables::new(options.limits.table_bytes),
            labels: Labels::new(options.limits.label_bytes),
            reported: Reported::default(),
        }
    }

    /// The trace's byte order, once a record has been read.
    pub fn byte_order(&self) -> Option<ByteOrder> {
        self.framer.byte_order()
    }

    /// The names of the objects so far.
    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    /// The next record or damage, or `None` at the end.
    ///
    /// # Errors
    ///
    /// If the input fails, is not FXT at all, or has tables over the limit `table_bytes`.
    #[expect(clippy::should_implement_trait, reason = "an iterator cannot lend")]
    #[inline(always)]
    pub fn next(&mut self) -> Result<Option<Item<Record<'_>>>, Error> {
        self.framer.consume(mem::take(&mut self.lent_bytes));
        let frame = match self.framer.buffered_event() {
            Some(frame) => frame,
            None => match self.advance()? {
                Some(Item::Record(frame)) => frame,
                Some(Item::Damage(damage)) => return Ok(Some(Item::Damage(damage))),
                None => return Ok(None),
            },
        };
        let (provider, labels) = (&self.tables.current, &self.labels);
        if let Some(record) = resolve::plain_event(self.framer.record(frame), provider, labels) {
            self.lent_bytes = frame.size_bytes;
            return Ok(Some(Item::Record(record)));
        }
        let (item, size_bytes) = self.reported.resolve(self.framer.record(frame), provider, labels);
        self.lent_bytes = size_bytes;
        Ok(Some(item))
    }

    /// Skips some of the [`Body::Event`]s that come next, possibly none, and returns how many it
    /// skipped.
    ///
    /// It checks them as [`next`](Self::next) does. It stops at any other record, at damage, and at
    /// a complete event that ends before it begins. Alternating the two methods is the fast way to
    /// count events, or to reach the other records.
    #[inline(never)]
    pub fn skip_events(&mut self) -> u64 {
        self.framer.consume(mem::take(&mut self.lent_bytes));
        let (provider, labels) = (&self.tables.current, &self.labels);
        let (count, size_bytes) = match self.framer.buffered() {
            Some((data, Dialect::USUAL)) => leading_events(data, Dialect::USUAL, provider, labels),
            Some((data, dialect)) => leading_events(data, dialect, provider, labels),
            None => return 0,
        };
        self.framer.consume(size_bytes);
        count
    }

    /// Moves to the next thing to deliver, and takes in what records define on the way.
    #[inline(never)]
    fn advance(&mut self) -> Result<Option<Item<Frame>>, Error> {
        loop {
            let item = self.framer.peek()?;
            let Some(Item::Record(frame)) = item else { return Ok(item) };
            if matches!(record::TYPE.get(frame.header), record::EVENT | record::SCHEDULING) {
                return Ok(item);
            }
            let raw = self.framer.record(frame);
            let Ok((body, _)) = probe::decode_trusted(&raw) else { return Ok(item) };
            self.tables.apply(&body).map_err(|cause| Error::new(cause, raw.offset_bytes()))?;
            learn_label(&mut self.labels, &self.tables.current, &body);
            if self.labels.has_forgotten && !mem::replace(&mut self.reported.labels, true) {
                let fault = Fault::LabelsForgotten { limit_bytes: self.labels.limit_bytes };
                return Ok(Some(Item::Damage(raw.notice(fault))));
            }
            if !matches!(body, Body::String { .. } | Body::Thread { .. }) {
                return Ok(item);
            }
            self.framer.consume(frame.size_bytes);
        }
    }
}

fn learn_label(labels: &mut Labels, provider: &Provider, body: &Body<'_>) {
    let (key, name) = match *body {
        Body::KernelObject { object_type, koid, name } => {
            (Key::kernel_object(object_type, koid), name)
        }
        Body::UserspaceObject { process, pointer, name } => match provider.thread(process) {
            Ok(thread) => (Key::Pointer { pid: thread.pid(), pointer }, name),
            Err(_) => return,
        },
        _ => return,
    };
    labels.insert(key, provider.string(name).unwrap_or(Text::UNDEFINED));
}
