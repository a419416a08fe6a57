//! Turns one record into words.
//!
//! All of it is inlined, so that a caller that writes one type of record gets only the code for
//! that type.

use crate::error::Cause;
use crate::layout::{
    Field, INLINE_STRING, MAGIC_RECORD, MAX_RECORD_WORDS, WORD_BYTES, Word, argument, blob, event,
    large, large_blob, legacy_switch, log, metadata, object, profiler, record, scheduling, string,
    thread,
};
use crate::{
    Argument, Body, ByteOrder, MAX_STRING_BYTES, Numbering, StringRef, Text, ThreadRef, Value,
};

/// The two things that differ between files of the same records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dialect {
    pub(crate) order: ByteOrder,
    pub(crate) numbering: Numbering,
}

impl Dialect {
    /// The dialect of every known producer. Code that is inlined with it as a constant is much
    /// shorter.
    pub(crate) const USUAL: Self = Self { order: ByteOrder::Little, numbering: Numbering::Current };
}

/// Stores the words that fit and counts them all, so that one pass both measures and writes.
pub(crate) struct Encoder<'a> {
    words: &'a mut [Word],
    size_words: usize,
    dialect: Dialect,
}

type Packed = Result<u64, Cause>;

#[inline(always)]
fn pack(field: Field, value: impl Into<u64>) -> Packed {
    let value = value.into();
    let max = field.bits.max();
    field.bits.pack(value).ok_or(Cause::OutOfRange { name: field.name, value, max })
}

#[inline(always)]
pub(crate) fn check_length(text: Text<'_>) -> Result<(), Cause> {
    match text.0.len() {
        0..=MAX_STRING_BYTES => Ok(()),
        length => Err(Cause::StringTooLong(length)),
    }
}

impl<'a> Encoder<'a> {
    #[inline(always)]
    pub(crate) fn new(words: &'a mut [Word], dialect: Dialect) -> Self {
        Self { words, size_words: 0, dialect }
    }

    /// The size of what has been encoded, stored or not.
    #[inline(always)]
    pub(crate) fn size_words(&self) -> usize {
        self.size_words
    }

    /// Encodes a record and returns its header word. Types that have no arguments ignore them.
    #[inline(always)]
    pub(crate) fn record<'b>(
        &mut self,
        body: &Body<'_>,
        arguments: impl Iterator<Item = Argument<'b>>,
    ) -> Packed {
        self.size_words = 1;
        let (record_type, fields) = self.body(body, arguments)?;
        let size = match record_type {
            record::LARGE => pack(large::SIZE, self.size_words as u64)?,
            _ if self.size_words > MAX_RECORD_WORDS => {
                return Err(Cause::RecordTooLong(self.size_words.saturating_mul(WORD_BYTES)));
            }
            _ => pack(record::SIZE, self.size_words as u64)?,
        };
        let header = pack(record::TYPE, record_type)? | size | fields;
        self.store(0, header);
        Ok(header)
    }

    /// Encodes what follows the header, and returns the record's type and its header's other fields.
    /// Operands are evaluated in order, so each expression lists them as they are stored.
    #[inline(always)]
    fn body<'b>(
        &mut self,
        body: &Body<'_>,
        arguments: impl Iterator<Item = Argument<'b>>,
    ) -> Result<(u64, u64), Cause> {
        let about = |kind: u64, provider: u32| -> Packed {
            Ok(pack(metadata::TYPE, kind)? | pack(metadata::PROVIDER, provider)?)
        };
        Ok(match *body {
            Body::Magic => (record::METADATA, MAGIC_RECORD),
            Body::ProviderInfo { provider, name } => {
                let name = self.counted(metadata::NAME_LENGTH, name.0)?;
                (record::METADATA, about(metadata::PROVIDER_INFO, provider)? | name)
            }
            Body::ProviderSection { provider } => {
                (record::METADATA, about(metadata::PROVIDER_SECTION, provider)?)
            }
            Body::BufferFull { provider } => {
                let event = pack(metadata::EVENT, metadata::BUFFER_FULL)?;
                (record::METADATA, about(metadata::PROVIDER_EVENT, provider)? | event)
            }
            Body::Initialization { ticks_per_second: 0 } => {
                return Err(Cause::Unrepresentable("the tick rate is zero"));
            }
            Body::Initialization { ticks_per_second } => {
                self.word(ticks_per_second);
                (record::INITIALIZATION, 0)
            }
            Body::String { index, text } => {
                check_length(text)?;
                (
                    record::STRING,
                    pack(string::INDEX, index)? | self.counted(string::LENGTH, text.0)?,
                )
            }
            Body::Thread { index, thread } => {
                self.all([thread.pid(), thread.tid()]);
                (record::THREAD, pack(thread::INDEX, index)?)
            }
            Body::Event { kind, ticks, thread, category, name } => {
                let (code, last_word) = kind.to_wire();
                let code = self.dialect.numbering.encode(code).ok_or(Cause::Unrepresentable(
                    "the 2018 numbering has no complete event: write a begin and an end",
                ))?;
                self.word(ticks);
                let fields = pack(event::TYPE, code)?
                    | self.thread(event::THREAD, thread)?
                    | self.string(event::CATEGORY, category)?
                    | self.string(event::NAME, name)?
                    | self.arguments(event::ARGUMENTS, arguments)?;
                if let Some(word) = last_word {
                    self.word(word);
                }
                (record::EVENT, fields)
            }
            Body::Blob { name, blob_type, payload } => {
                let fields = pack(blob::TYPE, blob_type.0)?
                    | self.string(blob::NAME, name)?
                    | self.counted(blob::LENGTH, payload)?;
                (record::BLOB, fields)
            }
            Body::UserspaceObject { process, pointer, name } => {
                self.word(pointer);
                let process = match process {
                    ThreadRef::Indexed(index) => pack(object::PROCESS, index.get())?,
                    ThreadRef::Inline(thread) => {
                        self.word(thread.pid());
                        0
                    }
                };
                let fields = process
                    | self.string(object::NAME, name)?
                    | self.arguments(object::ARGUMENTS, arguments)?;
                (record::USERSPACE_OBJECT, fields)
            }
            Body::KernelObject { object_type, koid, name } => {
                self.word(koid);
                let fields = pack(object::KERNEL_TYPE, object_type.0)?
                    | self.string(object::NAME, name)?
                    | self.arguments(object::ARGUMENTS, arguments)?;
                (record::KERNEL_OBJECT, fields)
            }
            Body::LegacyContextSwitch {
                ticks,
                cpu,
                outgoing,
                outgoing_state,
                outgoing_priority,
                incoming,
                incoming_priority,
            } => {
                self.word(ticks);
                let fields = pack(scheduling::TYPE, scheduling::LEGACY_SWITCH)?
                    | pack(legacy_switch::CPU, cpu)?
                    | pack(legacy_switch::STATE, outgoing_state.0)?
                    | pack(legacy_switch::OUTGOING_PRIORITY, outgoing_priority)?
                    | pack(legacy_switch::INCOMING_PRIORITY, incoming_priority)?
                    | self.thread(legacy_switch::OUTGOING, outgoing)?
                    | self.thread(legacy_switch::INCOMING, incoming)?;
                (record::SCHEDULING, fields)
            }
            Body::ContextSwitch { ticks, cpu, outgoing_tid, outgoing_state, incoming_tid } => {
                self.all([ticks, outgoing_tid, incoming_tid]);
                let fields = pack(scheduling::TYPE, scheduling::SWITCH)?
                    | pack(scheduling::CPU, cpu)?
                    | pack(scheduling::STATE, outgoing_state.0)?
                    | self.arguments(scheduling::ARGUMENTS, arguments)?;
                (record::SCHEDULING, fields)
            }
            Body::ThreadWakeup { ticks, cpu, tid } => {
                self.all([ticks, tid]);
                let fields = pack(scheduling::TYPE, scheduling::WAKEUP)?
                    | pack(scheduling::CPU, cpu)?
                    | self.arguments(scheduling::ARGUMENTS, arguments)?;
                (record::SCHEDULING, fields)
            }
            Body::Log { ticks, thread, message } => {
                check_length(message)?;
                self.word(ticks);
                let thread = self.thread(log::THREAD, thread)?;
                (record::LOG, thread | self.counted(log::LENGTH, message.0)?)
            }
            Body::Module { ticks, process, module_id, name, build_id } => {
                let fields = self.profiler(profiler::MODULE, ticks, process)?
                    | pack(profiler::MODULE_ID, module_id)?
                    | self.counted(profiler::NAME_LENGTH, name.0)?
                    | self.counted(profiler::BUILD_ID_LENGTH, build_id)?;
                (record::PROFILER, fields)
            }
            Body::Mapping {
                ticks,
                process,
                module_id,
                flags,
                address,
                size_bytes,
                module_address,
            } => {
                let fields = self.profiler(profiler::MAPPING, ticks, process)?
                    | pack(profiler::MODULE_ID, module_id)?
                    | pack(profiler::FLAGS, flags)?;
                self.all([address, size_bytes, module_address]);
                (record::PROFILER, fields)
            }
            Body::Backtrace { ticks, thread, frames } => {
                let fields = self.profiler(profiler::BACKTRACE, ticks, thread)?
                    | pack(profiler::FRAMES, frames.iter().count() as u64)?;
                self.all(frames.iter());
                (record::PROFILER, fields)
            }
            Body::LargeBlob { category, name, payload } => {
                let second = self.large_names(category, name)?;
                (record::LARGE, self.large_payload(large::BARE, second, payload)?)
            }
            Body::LargeBlobEvent { ticks, thread, category, name, payload } => {
                let names = self.large_names(category, name)?;
                self.word(ticks);
                let second = names
                    | self.thread(large_blob::THREAD, thread)?
                    | self.arguments(large_blob::ARGUMENTS, arguments)?;
                (record::LARGE, self.large_payload(large::WITH_METADATA, second, payload)?)
            }
        })
    }

    #[inline(always)]
    fn profiler(&mut self, kind: u64, ticks: u64, thread: ThreadRef) -> Packed {
        self.word(ticks);
        Ok(pack(profiler::TYPE, kind)? | self.thread(profiler::THREAD, thread)?)
    }

    #[inline(always)]
    fn large_names(&mut self, category: StringRef<'_>, name: StringRef<'_>) -> Packed {
        self.size_words += 1; // The second header word, stored once its fields are known.
        Ok(self.string(large_blob::CATEGORY, category)? | self.string(large_blob::NAME, name)?)
    }

    #[inline(always)]
    fn large_payload(&mut self, format: u64, second_header: u64, payload: &[u8]) -> Packed {
        self.store(1, second_header);
        self.word(payload.len() as u64);
        self.stream(payload);
        Ok(pack(large::TYPE, large::BLOB)? | pack(large::FORMAT, format)?)
    }

    #[inline(always)]
    fn arguments<'b>(&mut self, field: Field, all: impl Iterator<Item = Argument<'b>>) -> Packed {
        let mut count = 0_u64;
        for argument in all {
            self.argument(argument)?;
            count += 1;
        }
        pack(field, count)
    }

    #[inline(always)]
    fn argument(&mut self, Argument { name, value }: Argument<'_>) -> Result<(), Cause> {
        let start = self.size_words;
        self.size_words += 1;
        let name = self.string(argument::NAME, name)?;
        let mut wide = |code: u64, word: u64| {
            self.word(word);
            (code, 0)
        };
        let (code, fields) = match value {
            Value::Null => (argument::NULL, 0),
            Value::I32(value) => (argument::I32, pack(argument::VALUE, value.cast_unsigned())?),
            Value::U32(value) => (argument::U32, pack(argument::VALUE, value)?),
            Value::I64(value) => wide(argument::I64, value.cast_unsigned()),
            Value::U64(value) => wide(argument::U64, value),
            Value::F64(value) => wide(argument::F64, value.to_bits()),
            Value::String(value) => (argument::TEXT, self.string(argument::STRING, value)?),
            Value::Pointer(value) => wide(argument::POINTER, value),
            Value::Koid(value) => wide(argument::KOID, value),
            Value::Bool(value) => (argument::BOOLEAN, pack(argument::BOOL, value)?),
            Value::Blob(bytes) => (argument::BLOB, self.counted(argument::VALUE, bytes)?),
        };
        let size = pack(argument::SIZE, (self.size_words - start) as u64)
            .map_err(|_| Cause::RecordTooLong(self.size_words.saturating_mul(WORD_BYTES)))?;
        self.store(start, pack(argument::TYPE, code)? | size | name | fields);
        Ok(())
    }

    #[inline(always)]
    fn string(&mut self, field: Field, string: StringRef<'_>) -> Packed {
        match string {
            StringRef::Indexed(index) => pack(field, index.get()),
            StringRef::Inline(Text([])) => Ok(0),
            StringRef::Inline(text) => {
                check_length(text)?;
                self.stream(text.0);
                pack(field, INLINE_STRING | text.0.len() as u64)
            }
        }
    }

    #[inline(always)]
    fn thread(&mut self, field: Field, thread: ThreadRef) -> Packed {
        match thread {
            ThreadRef::Indexed(index) => pack(field, index.get()),
            ThreadRef::Inline(thread) => {
                self.all([thread.pid(), thread.tid()]);
                Ok(0)
            }
        }
    }

    /// Writes `bytes` as a padded stream, and returns their length packed into `field`.
    #[inline(always)]
    fn counted(&mut self, field: Field, bytes: &[u8]) -> Packed {
        self.stream(bytes);
        pack(field, bytes.len() as u64)
    }

    #[inline(always)]
    fn stream(&mut self, bytes: &[u8]) {
        let end = self.size_words.saturating_add(bytes.len().div_ceil(WORD_BYTES));
        if let Some(words) = self.words.get_mut(self.size_words..end)
            && let Some(last) = words.last_mut()
        {
            *last = [0; WORD_BYTES];
            words.as_flattened_mut()[..bytes.len()].copy_from_slice(bytes);
        }
        self.size_words = end;
    }

    #[inline(always)]
    fn all(&mut self, words: impl IntoIterator<Item = u64>) {
        for word in words {
            self.word(word);
        }
    }

    #[inline(always)]
    fn word(&mut self, word: u64) {
        self.store(self.size_words, word);
        self.size_words += 1;
    }

    #[inline(always)]
    fn store(&mut self, position: usize, word: u64) {
        if let Some(slot) = self.words.get_mut(position) {
            *slot = self.dialect.order.u64_bytes(word);
        }
    }
}
