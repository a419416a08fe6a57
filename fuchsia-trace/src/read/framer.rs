//! Finds where each record starts and ends, and finds the records again after damage.

use super::damage::{Damage, Fault};
use super::input::Bytes;
use super::probe::{self, RUN_BYTES};
use super::{Item, Options, RawRecord};
use crate::encode::Dialect;
use crate::error::Cause;
use crate::event_kind::COMPLETE;
use crate::layout::{WORD_BYTES, event, large, record};
use crate::{ByteOrder, Error, MAX_RECORD_BYTES, Numbering};

/// The largest size accepted for a large record of unknown type. It is low because one garbage word
/// in 16 looks like a large record's header.
const MAX_STRANGE_BYTES: usize = 1 << 20;
const ZERO: [u8; WORD_BYTES] = [0; WORD_BYTES];

#[derive(Debug)]
pub(super) struct Framer<I> {
    input: I,
    dialect: Dialect,
    order_known: bool,
    max_record_bytes: usize,
}

/// A record that lies whole at the front of the input.
#[derive(Clone, Copy, Debug)]
pub(super) struct Frame {
    pub(super) header: u64,
    pub(super) size_bytes: usize,
}

impl<I> Framer<I> {
    pub(super) fn new(input: I, options: Options) -> Self {
        let order = options.order.unwrap_or(ByteOrder::Little);
        Self {
            input,
            dialect: Dialect { order, numbering: options.numbering },
            order_known: options.order.is_some(),
            max_record_bytes: options.limits.record_bytes.max(MAX_RECORD_BYTES),
        }
    }

    pub(super) fn byte_order(&self) -> Option<ByteOrder> {
        self.order_known.then_some(self.dialect.order)
    }
}

impl<I: Bytes> Framer<I> {
    #[inline(always)]
    pub(super) fn consume(&mut self, size_bytes: usize) {
        self.input.consume(size_bytes);
    }

    #[inline(always)]
    pub(super) fn record(&self, frame: Frame) -> RawRecord<'_> {
        let bytes = &self.input.data()[..frame.size_bytes];
        RawRecord::new(frame.header, bytes, self.input.offset_bytes(), self.dialect)
    }

    /// The next record, if it is an event that is already in memory.
    #[inline(always)]
    pub(super) fn buffered_event(&self) -> Option<Frame> {
        event_frame(self.input.data(), self.byte_order()?)
    }

    /// What is in memory and not consumed, and its dialect, once that is known.
    #[inline(always)]
    pub(super) fn buffered(&self) -> Option<(&[u8], Dialect)> {
        self.order_known.then(|| (self.input.data(), self.dialect))
    }

    /// Brings the next record into memory without consuming it, or consumes the damage before it.
    pub(super) fn peek(&mut self) -> Result<Option<Item<Frame>>, Error> {
        let start = self.input.offset_bytes();
        let data = self.input.fill(WORD_BYTES)?;
        let Some(&word) = data.first_chunk() else { return self.skip_zeros(start) };
        // Files of either order may have been concatenated, so any magic record counts.
        match probe::magic_order(&word) {
            Some(order) => (self.dialect.order, self.order_known) = (order, true),
            None if !self.order_known => self.guess_order()?,
            None => {}
        }
        let header = self.dialect.order.u64_from(word);
        let claimed_bytes = probe::size_bytes(header);
        let size_bytes = usize::try_from(claimed_bytes).unwrap_or(usize::MAX);
        let limit_bytes =
            if is_strange_large(header) { MAX_STRANGE_BYTES } else { self.max_record_bytes };
        let fault = if header == 0 {
            return self.skip_zeros(start);
        } else if size_bytes == 0 {
            self.resynchronize(header)?
        } else if size_bytes <= limit_bytes && self.input.fill(size_bytes)?.len() >= size_bytes {
            let frame = Frame { header, size_bytes };
            if !self.has_lost_its_time(frame)? {
                return Ok(Some(Item::Record(frame)));
            }
            self.input.consume(size_bytes);
            Fault::ZeroedEvent
        } else if is_strange_large(header) {
            // The header is most likely garbage, and skipping its size would swallow the rest of
            // the trace.
            self.resynchronize(header)?
        } else if let Some(at) = self.run_in_cut_record(header) {
            self.input.consume(at);
            Fault::LostFraming { header }
        } else if self.skip(claimed_bytes)? {
            Fault::RecordOverLimit { limit_bytes }
        } else {
            Fault::Cut { record_bytes: Some(claimed_bytes) }
        };
        Ok(Some(self.skipped_since(start, fault)))
    }

    /// Whether a run of zeros starts inside an event, and covers its time or its end. A crash
    /// leaves that in a file that was allocated in advance.
    fn has_lost_its_time(&mut self, Frame { header, size_bytes }: Frame) -> Result<bool, Error> {
        if record::TYPE.get(header) != record::EVENT {
            return Ok(false);
        }
        let has_end =
            event::TYPE.get(header) == COMPLETE && self.dialect.numbering == Numbering::Current;
        let is_zeroed = match self.input.data()[WORD_BYTES..size_bytes].as_chunks().0 {
            words @ [ZERO, ..] => words.iter().all(|&word| word == ZERO),
            [_, .., ZERO] => has_end,
            _ => false,
        };
        Ok(is_zeroed && self.input.fill(size_bytes + WORD_BYTES)?[size_bytes..].starts_with(&ZERO))
    }

    /// Looks for valid records inside a record that runs past the end, which would show that its
    /// header is garbage. Blobs are exempt, because a blob may hold a trace.
    fn run_in_cut_record(&self, header: u64) -> Option<usize> {
        match record::TYPE.get(header) {
            record::BLOB | record::LARGE => None,
            _ => probe::find_run(self.input.data(), 1, self.dialect),
        }
    }

    fn skipped_since(&self, start: u64, fault: Fault) -> Item<Frame> {
        Item::Damage(Damage::new(fault, start, self.input.offset_bytes() - start))
    }

    #[cold]
    fn guess_order(&mut self) -> Result<(), Error> {
        let (data, numbering) = (self.input.fill(RUN_BYTES)?, self.dialect.numbering);
        let data = &data[..data.len().min(RUN_BYTES)];
        let order = probe::likelier_order(data, numbering)
            .or_else(|| probe::order_of_first_run(data, numbering));
        self.dialect.order = order.ok_or_else(|| Error::new(Cause::NotFxt, 0))?;
        self.order_known = true;
        Ok(())
    }

    /// Skips so many bytes, and says whether there were that many.
    fn skip(&mut self, mut left: u64) -> Result<bool, Error> {
        while left > 0 {
            let step = self.input.fill(1)?.len().min(usize::try_from(left).unwrap_or(usize::MAX));
            if step == 0 {
                break;
            }
            self.input.consume(step);
            left -= step as u64;
        }
        Ok(left == 0)
    }

    /// Skips zero words, and a last part of a word.
    #[cold]
    fn skip_zeros(&mut self, start: u64) -> Result<Option<Item<Frame>>, Error> {
        loop {
            let (words, part) = self.input.fill(WORD_BYTES)?.as_chunks::<WORD_BYTES>();
            let zeros = words.iter().take_while(|&&word| word == ZERO).count();
            if words.is_empty() {
                let (size_bytes, cut) = (part.len(), part.iter().any(|&byte| byte != 0));
                self.input.consume(size_bytes);
                return Ok(
                    cut.then(|| self.skipped_since(start, Fault::Cut { record_bytes: None }))
                );
            } else if zeros == 0 {
                return Ok(Some(self.skipped_since(start, Fault::ZeroWords)));
            }
            self.input.consume(zeros * WORD_BYTES);
        }
    }

    /// Skips to the next run of sound records, or to the end. It tries every byte, since lost bytes
    /// shift the words that follow them.
    #[cold]
    fn resynchronize(&mut self, header: u64) -> Result<Fault, Error> {
        self.input.consume(1);
        loop {
            let data = self.input.fill(2 * RUN_BYTES)?;
            let at_end = data.len() < 2 * RUN_BYTES;
            let candidates = if at_end { data.len() } else { RUN_BYTES };
            let found = (0..candidates).find(|&at| {
                // Each candidate sees the same bytes however much is buffered, so that a pipe gives
                // the same result as a slice.
                probe::starts_run(&data[at..data.len().min(at + RUN_BYTES)], self.dialect)
            });
            self.input.consume(found.unwrap_or(candidates));
            if found.is_some() || at_end {
                return Ok(Fault::LostFraming { header });
            }
        }
    }
}

#[inline(always)]
pub(super) fn event_frame(data: &[u8], order: ByteOrder) -> Option<Frame> {
    let header = order.u64_from(*data.first_chunk()?);
    let size_bytes = record::SIZE.get(header) as usize * WORD_BYTES;
    let (bytes, rest) = data.split_at_checked(size_bytes)?;
    let is_whole = size_bytes != 0 && !may_end_in_zeros(bytes, rest);
    (record::TYPE.get(header) == record::EVENT && is_whole).then_some(Frame { header, size_bytes })
}

/// Whether a run of zeros may begin inside the record that ends `bytes`, and go on in `rest`. The
/// fast paths leave such a record to [`Framer::peek`].
#[inline(always)]
pub(super) fn may_end_in_zeros(bytes: &[u8], rest: &[u8]) -> bool {
    rest.first_chunk().is_none_or(|next| *next == ZERO) && bytes.ends_with(&ZERO)
}

/// Whether a header is that of a large record other than a blob of a known format.
fn is_strange_large(header: u64) -> bool {
    const RESERVED_FROM_BIT: u32 = 44;
    let blob = large::TYPE.get(header) == large::BLOB && large::FORMAT.get(header) <= large::BARE;
    record::TYPE.get(header) == record::LARGE && !(blob && header >> RESERVED_FROM_BIT == 0)
}
