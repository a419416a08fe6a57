use core::mem;
use std::io::Read;

use trace_bits::{Cursor, Window};

use super::damage::{Damage, Fault};
use super::decode;
use super::framer::Framer;
use super::words::Words;
use super::{Input, Item, Options, RawArguments, Slice, Stream};
use crate::encode::Dialect;
use crate::layout::{Word, record};
use crate::{Body, ByteOrder, Error};

/// Splits a trace into records, and keeps no tables.
///
/// ```
/// use fuchsia_trace::read::{Item, RawReader};
/// use fuchsia_trace::write::{self, RawWriter, Writer};
/// use fuchsia_trace::ByteOrder;
///
/// let big_endian = Writer::new(Vec::new(), write::Options::new().with_byte_order(ByteOrder::Big))?.finish()?;
///
/// let mut reader = RawReader::from_slice(&big_endian, Default::default());
/// let mut writer = RawWriter::new(Vec::new(), write::Options::new());
/// while let Some(item) = reader.next()? {
///     match item {
///         Item::Record(record) => writer.copy(&record)?,
///         Item::Damage(damage) => return Err(damage.into()),
///     }
/// }
/// assert_eq!(fuchsia_trace::read::detect(&writer.finish()?), Some(ByteOrder::Little));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct RawReader<I> {
    framer: Framer<I>,
    /// The size of the record that was last lent, which is consumed at the next call.
    lent_bytes: usize,
}

impl<'a> RawReader<Slice<'a>> {
    /// Reads `data` in place.
    #[must_use]
    pub fn from_slice(data: &'a [u8], options: Options) -> Self {
        Self { framer: Framer::new(Slice(Cursor::new(data)), options), lent_bytes: 0 }
    }
}

impl<R: Read> RawReader<Stream<R>> {
    /// Reads `input` through a buffer of its own.
    pub fn new(input: R, options: Options) -> Self {
        Self { framer: Framer::new(Stream(Window::new(input)), options), lent_bytes: 0 }
    }
}

impl<I: Input> RawReader<I> {
    /// The next record, or `None` at the end.
    ///
    /// # Errors
    ///
    /// If the input fails, or is not FXT at all.
    #[expect(clippy::should_implement_trait, reason = "an iterator cannot lend")]
    #[inline]
    pub fn next(&mut self) -> Result<Option<Item<RawRecord<'_>>>, Error> {
        self.framer.consume(mem::take(&mut self.lent_bytes));
        let frame = match self.framer.buffered_event() {
            Some(frame) => frame,
            None => match self.framer.peek()? {
                Some(Item::Record(frame)) => frame,
                Some(Item::Damage(damage)) => return Ok(Some(Item::Damage(damage))),
                None => return Ok(None),
            },
        };
        self.lent_bytes = frame.size_bytes;
        Ok(Some(Item::Record(self.framer.record(frame))))
    }
}

pub(super) type Contents<'a> = (Body<'a>, RawArguments<'a>);

/// The bytes of one record, of any type, not yet decoded.
#[derive(Clone, Copy, Debug)]
pub struct RawRecord<'a> {
    header: u64,
    bytes: &'a [u8],
    offset_bytes: u64,
    dialect: Dialect,
}

impl<'a> RawRecord<'a> {
    #[inline(always)]
    pub(super) fn new(header: u64, bytes: &'a [u8], offset_bytes: u64, dialect: Dialect) -> Self {
        Self { header, bytes, offset_bytes, dialect }
    }

    /// The first word.
    #[must_use]
    pub const fn header(&self) -> u64 {
        self.header
    }

    /// The record type in the header, from 0 to 15.
    #[must_use]
    pub const fn record_type(&self) -> u8 {
        record::TYPE.get(self.header) as u8
    }

    /// The whole record, header included.
    #[must_use]
    pub const fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The order of the bytes in its words.
    #[must_use]
    pub const fn byte_order(&self) -> ByteOrder {
        self.dialect.order
    }

    /// Where it starts in the input.
    #[must_use]
    pub const fn offset_bytes(&self) -> u64 {
        self.offset_bytes
    }

    /// The record's contents, or why it is unknown or malformed.
    pub fn decode(&self) -> Result<(Body<'a>, RawArguments<'a>), Damage> {
        self.explain().0
    }

    /// [`decode`](Self::decode) for an event, unless it is malformed or has words left over.
    #[inline(always)]
    pub(super) fn decode_plain_event(&self) -> Option<Contents<'a>> {
        if record::TYPE.get(self.header) != record::EVENT {
            return None;
        }
        let mut words = self.words();
        let decoded = decode::event(self.header, &mut words, self.dialect.numbering).ok()?;
        words.rest.is_empty().then(|| self.place(decoded))
    }

    /// The contents, and how many of the record's first bytes they account for.
    pub(super) fn explain(&self) -> (Result<Contents<'a>, Damage>, usize) {
        let (mut words, size_bytes) = (self.words(), self.bytes.len());
        match decode::any(self.header, &mut words, self.dialect.numbering) {
            Ok(decoded) => (Ok(self.place(decoded)), size_bytes - size_of_val(words.rest)),
            Err(fault) => (Err(Damage::new(fault, self.offset_bytes, size_bytes as u64)), 0),
        }
    }

    pub(crate) const fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// Returns a report of `fault` in this record that skips no bytes.
    #[inline(always)]
    pub(super) const fn notice(&self, fault: Fault) -> Damage {
        Damage::new(fault, self.offset_bytes, 0)
    }

    #[inline(always)]
    fn words(&self) -> Words<'a> {
        let rest = self.bytes.as_chunks().0.get(1..).unwrap_or_default();
        Words { rest, order: self.dialect.order }
    }

    /// Gives the arguments their offset in the input.
    #[inline(always)]
    fn place(&self, (body, rest): (Body<'a>, &'a [Word])) -> Contents<'a> {
        // Without arguments, this offset is meaningless but also unused.
        let within = rest.as_ptr().addr().wrapping_sub(self.bytes.as_ptr().addr());
        let offset_bytes = self.offset_bytes.wrapping_add(within as u64);
        (body, RawArguments { words: Words { rest, order: self.dialect.order }, offset_bytes })
    }
}
