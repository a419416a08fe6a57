//! Parses the grammar of flight data recorder logs, and recovers from damage.

use std::io::Read;
use std::ops::ControlFlow;

use super::damage::Cause;
use super::fdr_layout::{function, metadata};
use super::input::Input;
use super::preamble::{
    PREAMBLE_BYTES, Preamble, opening_byte, skip_to_buffer, version_1_buffer_size,
};
use super::{Action, Damage, Record, RecordItem};
use crate::wire::{self, FUNCTION_BYTES, Fields, METADATA_BYTES, kind};
use crate::{Error, Header, Limits, Mode, Thread};

const ZERO_RUN: [u8; 2 * FUNCTION_BYTES] = [0; _];

/// What the grammar allows next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Expect {
    Buffer,
    NewBuffer,
    WallClock,
    PidOrCpu,
    Cpu,
    Body,
    Filler,
}

impl Expect {
    const fn description(self) -> &'static str {
        match self {
            Self::Buffer | Self::Filler => "the start of a buffer",
            Self::NewBuffer => "a NewBuffer record",
            Self::WallClock => "a WallClock record",
            Self::PidOrCpu => "a Pid or NewCPUId record",
            Self::Cpu => "a NewCPUId record",
            Self::Body => "a record of a buffer's body",
        }
    }
}

#[derive(Debug)]
pub(super) struct FdrParser {
    header: Header,
    max_payload_bytes: usize,
    expect: Expect,
    buffer_end_bytes: u64,
    thread: Option<Thread>,
    takes_argument: bool,
    saw_typed_event: bool,
}

impl FdrParser {
    pub(super) fn new(header: Header, limits: &Limits) -> Self {
        Self {
            header,
            max_payload_bytes: limits.max_payload_bytes(),
            expect: Expect::Buffer,
            buffer_end_bytes: 0,
            thread: None,
            takes_argument: false,
            saw_typed_event: false,
        }
    }

    pub(super) fn thread(&self) -> Option<Thread> {
        self.thread
    }

    /// The fast path, which reads a function record that is in the window and has no arguments.
    #[inline(always)]
    pub(super) fn plain_function<R: Read>(
        &mut self,
        input: &mut Input<R>,
    ) -> Option<(Action, u32, u32)> {
        let mut first = None;
        self.plain_functions(input, |action, function_id, delta_ticks| {
            first = Some((action, function_id, delta_ticks));
            ControlFlow::Break(true)
        });
        first
    }

    /// Calls `take` for each consecutive function record that is in the window and has no
    /// arguments. To stop, `take` breaks with whether it consumed the last record.
    #[inline(always)]
    pub(super) fn plain_functions<R: Read>(
        &mut self,
        input: &mut Input<R>,
        mut take: impl FnMut(Action, u32, u32) -> ControlFlow<bool>,
    ) {
        if self.expect != Expect::Body {
            return;
        }
        let (order, data) = (self.header.byte_order(), input.window.data());
        // The byte after a record says whether an argument follows.
        let left = (self.buffer_end_bytes - input.offset_bytes()).saturating_add(1);
        let data = &data[..left.min(data.len() as u64) as usize];
        let mut taken = 0;
        while let Some((record, [next, ..])) = data[taken..].split_first_chunk()
            && wire::metadata_kind(record[0], order).is_none()
            && *record != [0; FUNCTION_BYTES]
            && *next != wire::metadata_byte(kind::CALL_ARGUMENT, order)
            && let (code, function_id, delta_ticks) = wire::unpack_function(record, order)
            && let Some(action) = Action::from_code(code)
        {
            if let ControlFlow::Break(is_taken) = take(action, function_id, delta_ticks) {
                taken += usize::from(is_taken) * FUNCTION_BYTES;
                break;
            }
            taken += FUNCTION_BYTES;
        }
        input.window.consume(taken);
        self.takes_argument &= taken == 0;
    }

    /// Takes the next record if it is a whole argument of the entry just read.
    pub(super) fn argument<R: Read>(&mut self, input: &mut Input<R>) -> Result<Option<u64>, Error> {
        let order = self.header.byte_order();
        if self.buffer_end_bytes - input.offset_bytes() < METADATA_BYTES as u64 {
            return Ok(None);
        }
        let value = (input.fill(METADATA_BYTES)?.first_chunk::<METADATA_BYTES>())
            .filter(|record| record[0] == wire::metadata_byte(kind::CALL_ARGUMENT, order))
            .map(|record| Fields::new(record, order).u64(1));
        if value.is_some() {
            input.window.consume(METADATA_BYTES);
        }
        Ok(value)
    }

    pub(super) fn next<'a, R: Read>(
        &mut self,
        input: &'a mut Input<R>,
    ) -> Result<Option<RecordItem<'a>>, Error> {
        if let Some(cause) = self.leave_finished_buffer(input)? {
            return self.recover(input, cause);
        }
        if self.expect == Expect::Buffer {
            // The specification of version 1 allows a header after each buffer.
            while let Some(header) = self.header_ahead(input)? {
                let offset_bytes = input.offset_bytes();
                let size_bytes = input.window.consume(Header::SIZE_BYTES).len() as u64;
                if header != self.header {
                    let (cause, thread) = (Cause::OtherHeader, None);
                    let damage = Damage { offset_bytes, size_bytes, cause, thread };
                    return Ok(Some(RecordItem::Damage(damage)));
                }
            }
            if input.fill(1)?.is_empty() {
                return Ok(None);
            }
            self.buffer_end_bytes = u64::MAX;
            self.saw_typed_event = false;
        }
        let offset_bytes = input.offset_bytes();
        let (mut record, size) = match self.frame(input)? {
            Ok(framed) => framed,
            Err(cause) => return self.recover(input, cause),
        };
        if matches!(record, Record::CallArgument { .. })
            && self.expect == Expect::Body
            && !self.takes_argument
        {
            // The time is still known, so the rest of the buffer is good.
            let size_bytes = input.window.consume(size).len() as u64;
            let (cause, thread) = (Cause::StrayArgument, self.thread);
            return Ok(Some(RecordItem::Damage(Damage {
                offset_bytes,
                size_bytes,
                cause,
                thread,
            })));
        }
        if !self.accept(&record, offset_bytes) {
            let (expected, found) = (self.expect.description(), record.description());
            return self.recover(input, Cause::Unexpected { expected, found });
        }
        let bytes = input.window.consume(size);
        if let Record::CustomEvent { data, .. } = &mut record {
            *data = &bytes[METADATA_BYTES..];
        }
        Ok(Some(RecordItem::Record(record)))
    }

    /// The header that stands where a buffer was expected.
    fn header_ahead<R: Read>(&self, input: &mut Input<R>) -> Result<Option<Header>, Error> {
        // In version 1, a header and a buffer can start with the same bytes. The buffer takes
        // priority.
        let data = input.fill(PREAMBLE_BYTES)?;
        let is_buffer = Preamble::parse(data, &self.header).is_some();
        Ok(Header::detect(data).filter(|header| !is_buffer && header.mode() == Mode::Fdr))
    }

    /// Steps out of a buffer that has no more records, and tells if it ended badly.
    fn leave_finished_buffer<R: Read>(
        &mut self,
        input: &mut Input<R>,
    ) -> Result<Option<Cause>, Error> {
        if self.expect == Expect::Buffer {
            return Ok(None);
        }
        let left = self.buffer_end_bytes - input.offset_bytes();
        let expected = match self.expect {
            Expect::Filler if self.buffer_end_bytes == u64::MAX => None,
            Expect::Filler => match input.window.skip(left) {
                Ok(skipped) if skipped == left => None,
                Ok(_) => return Ok(Some(early_end(input, Cause::CutBuffer))),
                Err(error) => return Err(Error::from(error).at(input.offset_bytes())),
            },
            _ if left > 0 => return Ok(None),
            Expect::NewBuffer | Expect::WallClock => Some(self.expect.description()),
            _ if self.header.version() == 1 => Some(Record::EndOfBuffer.description()),
            _ => None,
        };
        self.expect = Expect::Buffer;
        Ok(expected.map(|expected| Cause::Unexpected { expected, found: "the buffer's end" }))
    }

    /// Decodes the next record and finds its size, without taking it. Event data is left empty.
    fn frame<R: Read>(
        &self,
        input: &mut Input<R>,
    ) -> Result<Result<(Record<'static>, usize), Cause>, Error> {
        let order = self.header.byte_order();
        let left = self.buffer_end_bytes - input.offset_bytes();
        let overrun = Cause::Overrun { after_typed_event: self.saw_typed_event };
        let Some(&first_byte) = input.fill(1)?.first() else {
            return Ok(Err(early_end(input, Cause::CutBuffer)));
        };
        if self.expect == Expect::Buffer && first_byte != opening_byte(&self.header) {
            let expected = self.expect.description();
            return Ok(Err(Cause::Unexpected { expected, found: "other bytes" }));
        }
        let kind = wire::metadata_kind(first_byte, order);
        let fixed_size = if kind.is_some() { METADATA_BYTES } else { FUNCTION_BYTES };
        if left < fixed_size as u64 {
            return Ok(Err(overrun));
        }
        // Eight zeros are a valid entry of function 0, but a longer run of zeros is damage.
        if first_byte == 0 && input.fill(ZERO_RUN.len())?.starts_with(&ZERO_RUN) {
            return Ok(Err(Cause::Zeros));
        }
        let data = input.fill(fixed_size)?;
        let decoded = match kind {
            Some(kind) => data.first_chunk().map(|bytes| metadata(kind, bytes, &self.header)),
            None => data.first_chunk().map(|bytes| function(bytes, order)),
        };
        let (record, payload_size) = match decoded {
            Some(Ok(decoded)) => decoded,
            Some(Err(cause)) => return Ok(Err(cause)),
            None => return Ok(Err(early_end(input, Cause::CutRecord))),
        };
        let size = fixed_size + payload_size;
        if left < size as u64 {
            return Ok(Err(overrun));
        }
        if payload_size > self.max_payload_bytes {
            let what = format!("an event has {payload_size} bytes of data, more");
            let error = Error::limit("max_payload_bytes", self.max_payload_bytes, &what);
            return Err(error.at(input.offset_bytes()));
        }
        if input.fill(size)?.len() < size {
            return Ok(Err(early_end(input, Cause::CutRecord)));
        }
        Ok(Ok((record, size)))
    }

    /// Moves the grammar on, if it allows `record` here.
    fn accept(&mut self, record: &Record<'_>, offset_bytes: u64) -> bool {
        let is_version_1 = self.header.version() == 1;
        self.expect = match (self.expect, *record) {
            (Expect::Buffer, Record::BufferExtents { size_bytes }) => {
                let body_bytes = offset_bytes + METADATA_BYTES as u64;
                self.buffer_end_bytes = body_bytes.saturating_add(size_bytes);
                self.thread = None;
                if size_bytes == 0 { Expect::Buffer } else { Expect::NewBuffer }
            }
            (Expect::Buffer | Expect::NewBuffer, Record::NewBuffer { thread_id }) => {
                if is_version_1 {
                    let size_bytes = version_1_buffer_size(&self.header);
                    self.buffer_end_bytes = offset_bytes.saturating_add(size_bytes);
                }
                self.thread = Some(Thread { id: thread_id, process_id: None });
                Expect::WallClock
            }
            (Expect::WallClock, Record::WallClock { .. }) if is_version_1 => Expect::Cpu,
            (Expect::WallClock, Record::WallClock { .. }) => Expect::PidOrCpu,
            (Expect::PidOrCpu, Record::Pid { process_id }) => {
                self.thread =
                    self.thread.map(|thread| Thread { process_id: Some(process_id), ..thread });
                Expect::Cpu
            }
            (Expect::PidOrCpu | Expect::Cpu | Expect::Body, Record::NewCpu { .. }) => Expect::Body,
            (Expect::Cpu | Expect::Body, Record::EndOfBuffer) if is_version_1 => Expect::Filler,
            (Expect::Body, Record::CustomEvent { event_type, .. }) => {
                self.saw_typed_event |= event_type.is_some();
                Expect::Body
            }
            (
                Expect::Body,
                Record::Function { .. } | Record::CallArgument { .. } | Record::TscWrap { .. },
            ) => Expect::Body,
            _ => return false,
        };
        self.takes_argument = match record {
            Record::Function { action, .. } => action.is_entry(),
            other => matches!(other, Record::CallArgument { .. }),
        };
        true
    }

    /// Skips to the next buffer. Times are sums of deltas, so no later record of this buffer can be
    /// trusted. Its stated size is not trusted either, since that may be the damaged part.
    #[cold]
    fn recover<R: Read>(
        &mut self,
        input: &mut Input<R>,
        cause: Cause,
    ) -> Result<Option<RecordItem<'static>>, Error> {
        let offset_bytes = input.offset_bytes();
        let between_buffers = self.expect == Expect::Buffer;
        self.expect = Expect::Buffer;
        let skipped = skip_to_buffer(input, &self.header)?;
        if between_buffers && skipped.is_zero_tail && skipped.size_bytes > 0 {
            return Ok(None);
        }
        let (size_bytes, thread) = (skipped.size_bytes, self.thread);
        Ok(Some(RecordItem::Damage(Damage { offset_bytes, size_bytes, cause, thread })))
    }
}

/// Why the data ran out: a cut at the end of the file, or the next buffer starting too soon.
fn early_end<R>(input: &Input<R>, cut: Cause) -> Cause {
    if input.ends_file { cut } else { Cause::ShortBuffer }
}
