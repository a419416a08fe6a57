//! The grammar of basic-mode logs.

use std::io::Read;

use super::damage::Cause;
use super::input::Input;
use super::{Action, Damage, Record, RecordItem};
use crate::wire::{BASIC_BYTES, Fields};
use crate::{Error, Header, Thread};

const FUNCTION: u16 = 0;
const ARGUMENT: u16 = 1;

#[derive(Debug)]
pub(super) struct BasicParser {
    header: Header,
    /// The thread of the latest function record.
    thread: Option<Thread>,
    /// The function id of that record if it was an entry, in which case arguments may follow.
    entered: Option<u32>,
}

impl BasicParser {
    pub(super) fn new(header: Header) -> Self {
        Self { header, thread: None, entered: None }
    }

    /// Takes the next record if it is an argument of the entry just read.
    #[inline]
    pub(super) fn argument<R: Read>(&mut self, input: &mut Input<R>) -> Result<Option<u64>, Error> {
        let Some(bytes) = input.fill(BASIC_BYTES)?.first_chunk() else { return Ok(None) };
        let Ok(Record::CallArgument { value }) = self.decode(bytes) else { return Ok(None) };
        input.window.consume(BASIC_BYTES);
        Ok(Some(value))
    }

    #[inline]
    pub(super) fn next<R: Read>(
        &mut self,
        input: &mut Input<R>,
    ) -> Result<Option<RecordItem<'static>>, Error> {
        let data = input.fill(BASIC_BYTES)?;
        if data.is_empty() {
            return Ok(None);
        }
        match data.first_chunk().map_or(Err(Cause::CutRecord), |bytes| self.decode(bytes)) {
            Ok(record) => {
                if let Record::BasicFunction { action, function_id, thread, .. } = record {
                    self.thread = Some(thread);
                    self.entered = action.is_entry().then_some(function_id);
                }
                input.window.consume(BASIC_BYTES);
                Ok(Some(RecordItem::Record(record)))
            }
            Err(cause) => self.recover(input, cause),
        }
    }

    #[inline]
    fn decode(&self, bytes: &[u8; BASIC_BYTES]) -> Result<Record<'static>, Cause> {
        let fields = Fields::new(bytes, self.header.byte_order());
        let thread_at = |offset: usize| Thread {
            id: fields.u32(offset),
            process_id: (self.header.version() >= 3).then(|| fields.u32(offset + 4)),
        };
        let function_id = fields.u32(4);
        match fields.u16(0) {
            // No runtime uses the function id 0, or records a process id of 0.
            FUNCTION if function_id == 0 => Err(Cause::Zeros),
            FUNCTION if self.header.version() >= 3 && bytes[16..] == [0; 16] => Err(Cause::Zeros),
            FUNCTION => {
                let action = Action::from_code(bytes[3])
                    .ok_or(Cause::BadCode { field: "function action", code: bytes[3].into() })?;
                let (ticks, thread, cpu) = (fields.u64(8), thread_at(16), bytes[2]);
                Ok(Record::BasicFunction { action, function_id, ticks, thread, cpu })
            }
            ARGUMENT if self.entered == Some(function_id) && self.thread == Some(thread_at(8)) => {
                Ok(Record::CallArgument { value: fields.u64(16) })
            }
            ARGUMENT => Err(Cause::StrayArgument),
            code => Err(Cause::BadCode { field: "record type", code: code.into() }),
        }
    }

    /// Skips to the next function record. If bytes are missing, that record is not aligned with the
    /// earlier ones, and is accepted only if it names the same process.
    #[cold]
    fn recover<R: Read>(
        &mut self,
        input: &mut Input<R>,
        cause: Cause,
    ) -> Result<Option<RecordItem<'static>>, Error> {
        let offset_bytes = input.offset_bytes();
        self.entered = None;
        let process_id = self.thread.and_then(Thread::process_id);
        let skipped = input.skip_to(BASIC_BYTES, |distance, data| {
            match data.first_chunk().map(|bytes| self.decode(bytes)) {
                Some(Ok(Record::BasicFunction { function_id: 1.., thread, .. })) => {
                    (distance.is_multiple_of(BASIC_BYTES as u64) && thread.id != 0)
                        || (process_id.is_some_and(|id| id != 0) && thread.process_id == process_id)
                }
                _ => false,
            }
        })?;
        let damage =
            Damage { offset_bytes, size_bytes: skipped.size_bytes, cause, thread: self.thread };
        Ok((!skipped.is_zero_tail).then_some(RecordItem::Damage(damage)))
    }
}
