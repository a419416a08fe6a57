//! Turns the words of one record into a [`Body`].
//!
//! Each cast narrows a field to a type that is at least as wide as its bits. Struct fields are
//! evaluated in order, so each expression lists them as they are stored.

use super::damage::Fault;
use super::words::{TOO_SHORT, Words};
use crate::layout::{
    Field, MAGIC_RECORD, Word, blob, event, large, large_blob, legacy_switch, log, metadata,
    object, profiler, record, scheduling, string, thread,
};
use crate::{
    BlobType, Body, EventKind, Frames, KernelObjectType, Numbering, Text, Thread, ThreadState,
};

/// A body, and the words of its arguments.
type Decoded<'a> = Result<(Body<'a>, &'a [Word]), Fault>;

#[cold]
fn unknown(field: Field, header: u64) -> Fault {
    Fault::UnknownRecord { field: field.name, code: field.get(header) as u8 }
}

/// Decodes the `words` after `header`. It may leave some over: the format allows extensions.
pub(super) fn any<'a>(header: u64, words: &mut Words<'a>, numbering: Numbering) -> Decoded<'a> {
    let body = match record::TYPE.get(header) {
        record::METADATA => metadata(header, words)?,
        record::INITIALIZATION => match words.word()? {
            0 => return Err(Fault::MalformedRecord("the tick rate is zero")),
            ticks_per_second => Body::Initialization { ticks_per_second },
        },
        record::STRING => Body::String {
            index: string::INDEX.get(header) as u16,
            text: Text(words.stream(string::LENGTH.get(header))?),
        },
        record::THREAD => Body::Thread {
            index: thread::INDEX.get(header) as u8,
            thread: Thread::new(words.word()?, words.word()?),
        },
        record::EVENT => return event(header, words, numbering),
        record::BLOB => Body::Blob {
            name: words.string(blob::NAME.get(header))?,
            blob_type: BlobType(blob::TYPE.get(header) as u8),
            payload: words.stream(blob::LENGTH.get(header))?,
        },
        record::USERSPACE_OBJECT => return userspace_object(header, words),
        record::KERNEL_OBJECT => {
            let body = Body::KernelObject {
                object_type: KernelObjectType(object::KERNEL_TYPE.get(header) as u8),
                koid: words.word()?,
                name: words.string(object::NAME.get(header))?,
            };
            return Ok((body, words.arguments(object::ARGUMENTS.get(header))?));
        }
        record::SCHEDULING => return scheduling(header, words),
        record::LOG => Body::Log {
            ticks: words.word()?,
            thread: words.thread(log::THREAD.get(header))?,
            message: Text(words.stream(log::LENGTH.get(header))?),
        },
        record::PROFILER => profiler(header, words)?,
        record::LARGE => return large(header, words),
        _ => return Err(unknown(record::TYPE, header)),
    };
    Ok((body, &[]))
}

#[inline(always)]
pub(super) fn event<'a>(header: u64, words: &mut Words<'a>, numbering: Numbering) -> Decoded<'a> {
    let code =
        numbering.decode(event::TYPE.get(header)).ok_or_else(|| unknown(event::TYPE, header))?;
    let ticks = words.word()?;
    let thread = words.thread(event::THREAD.get(header))?;
    let category = words.string(event::CATEGORY.get(header))?;
    let name = words.string(event::NAME.get(header))?;
    let arguments = words.arguments(event::ARGUMENTS.get(header))?;
    let kind = EventKind::from_wire(code, words.word().ok()).ok_or(TOO_SHORT)?;
    Ok((Body::Event { kind, ticks, thread, category, name }, arguments))
}

fn metadata<'a>(header: u64, words: &mut Words<'a>) -> Result<Body<'a>, Fault> {
    let provider = metadata::PROVIDER.get(header) as u32;
    Ok(match metadata::TYPE.get(header) {
        _ if header == MAGIC_RECORD => Body::Magic,
        metadata::PROVIDER_INFO => {
            let name = Text(words.stream(metadata::NAME_LENGTH.get(header))?);
            Body::ProviderInfo { provider, name }
        }
        metadata::PROVIDER_SECTION => Body::ProviderSection { provider },
        metadata::PROVIDER_EVENT => match metadata::EVENT.get(header) {
            metadata::BUFFER_FULL => Body::BufferFull { provider },
            _ => return Err(unknown(metadata::EVENT, header)),
        },
        _ => return Err(unknown(metadata::TYPE, header)),
    })
}

/// Decodes a userspace object. The specification stores an inline process as one word, but
/// Fuchsia's C++ writer stores a pid and a tid. The two-word form is used only if it fills the
/// record exactly and the one-word form does not.
fn userspace_object<'a>(header: u64, words: &mut Words<'a>) -> Decoded<'a> {
    let read = |with_tid: bool| -> Result<_, Fault> {
        let mut words = *words;
        let pointer = words.word()?;
        let process = match object::PROCESS.get(header) {
            0 if !with_tid => Thread::new(words.word()?, 0).into(),
            reference => words.thread(reference)?,
        };
        let name = words.string(object::NAME.get(header))?;
        let arguments = words.arguments(object::ARGUMENTS.get(header))?;
        Ok(((Body::UserspaceObject { process, pointer, name }, arguments), words))
    };
    let as_specified = read(false);
    let fills =
        |reading: &Result<(_, Words<'_>), _>| reading.is_ok_and(|(_, left)| left.rest.is_empty());
    let (decoded, left) =
        [as_specified, read(true)].into_iter().find(fills).unwrap_or(as_specified)?;
    *words = left;
    Ok(decoded)
}

fn scheduling<'a>(header: u64, words: &mut Words<'a>) -> Decoded<'a> {
    let cpu = scheduling::CPU.get(header) as u16;
    let body = match scheduling::TYPE.get(header) {
        scheduling::LEGACY_SWITCH => {
            let body = Body::LegacyContextSwitch {
                ticks: words.word()?,
                cpu: legacy_switch::CPU.get(header) as u8,
                outgoing: words.thread(legacy_switch::OUTGOING.get(header))?,
                outgoing_state: ThreadState(legacy_switch::STATE.get(header) as u8),
                outgoing_priority: legacy_switch::OUTGOING_PRIORITY.get(header) as u8,
                incoming: words.thread(legacy_switch::INCOMING.get(header))?,
                incoming_priority: legacy_switch::INCOMING_PRIORITY.get(header) as u8,
            };
            return Ok((body, &[]));
        }
        scheduling::SWITCH => Body::ContextSwitch {
            ticks: words.word()?,
            cpu,
            outgoing_tid: words.word()?,
            outgoing_state: ThreadState(scheduling::STATE.get(header) as u8),
            incoming_tid: words.word()?,
        },
        scheduling::WAKEUP => Body::ThreadWakeup { ticks: words.word()?, cpu, tid: words.word()? },
        _ => return Err(unknown(scheduling::TYPE, header)),
    };
    Ok((body, words.arguments(scheduling::ARGUMENTS.get(header))?))
}

fn profiler<'a>(header: u64, words: &mut Words<'a>) -> Result<Body<'a>, Fault> {
    let thread = profiler::THREAD.get(header);
    let module_id = profiler::MODULE_ID.get(header) as u16;
    Ok(match profiler::TYPE.get(header) {
        profiler::MODULE => Body::Module {
            ticks: words.word()?,
            process: words.thread(thread)?,
            module_id,
            name: Text(words.stream(profiler::NAME_LENGTH.get(header))?),
            build_id: words.stream(profiler::BUILD_ID_LENGTH.get(header))?,
        },
        profiler::MAPPING => Body::Mapping {
            ticks: words.word()?,
            process: words.thread(thread)?,
            module_id,
            flags: profiler::FLAGS.get(header) as u8,
            address: words.word()?,
            size_bytes: words.word()?,
            module_address: words.word()?,
        },
        profiler::BACKTRACE => Body::Backtrace {
            ticks: words.word()?,
            thread: words.thread(thread)?,
            frames: Frames::from_words(words.take(profiler::FRAMES.get(header))?, words.order),
        },
        _ => return Err(unknown(profiler::TYPE, header)),
    })
}

fn large<'a>(header: u64, words: &mut Words<'a>) -> Decoded<'a> {
    let with_metadata = match (large::TYPE.get(header), large::FORMAT.get(header)) {
        (large::BLOB, large::WITH_METADATA) => true,
        (large::BLOB, large::BARE) => false,
        (large::BLOB, _) => return Err(unknown(large::FORMAT, header)),
        _ => return Err(unknown(large::TYPE, header)),
    };
    let second = words.word()?;
    let category = words.string(large_blob::CATEGORY.get(second))?;
    let name = words.string(large_blob::NAME.get(second))?;
    if !with_metadata {
        let length = words.word()?;
        return Ok((Body::LargeBlob { category, name, payload: words.stream(length)? }, &[]));
    }
    let ticks = words.word()?;
    let thread = words.thread(large_blob::THREAD.get(second))?;
    let arguments = words.arguments(large_blob::ARGUMENTS.get(second))?;
    let length = words.word()?;
    let payload = words.stream(length)?;
    Ok((Body::LargeBlobEvent { ticks, thread, category, name, payload }, arguments))
}
