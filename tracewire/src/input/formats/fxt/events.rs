//! What the records of FXT say as events. docs/fxt.md lists the fields.

use std::borrow::Cow;

use fuchsia_trace::read::Record;
use fuchsia_trace::{Body, EventKind, KernelObjectType, Text, Thread, ThreadState};

use crate::model::event::Label;
use crate::model::value::fields;
use crate::{Kind, Value};

type Visit<'a> = dyn FnMut(&str, Value<'_>) + 'a;

/// Whether `record` is an event. The other records describe things or hold bulk data.
#[inline(always)]
pub(super) fn is_event(record: &Record<'_>) -> bool {
    matches!(
        record.body(),
        Body::Event { .. }
            | Body::Log { .. }
            | Body::ContextSwitch { .. }
            | Body::LegacyContextSwitch { .. }
            | Body::ThreadWakeup { .. }
            | Body::Backtrace { .. }
    )
}

/// Calls `visit` with the label for a record that is not an event. Records that only control the
/// reader have no label.
pub(super) fn label<T>(record: &Record<'_>, visit: impl FnOnce(Label<'_>) -> T) -> Option<T> {
    Some(match *record.body() {
        Body::KernelObject { object_type: KernelObjectType::PROCESS, koid, name, .. } => {
            visit(Label::Process { pid: koid, name: &lossy(name) })
        }
        Body::KernelObject { object_type: KernelObjectType::THREAD, koid, name, .. } => {
            let process = record.arguments().find(|argument| argument.name() == "process");
            let pid = process.and_then(|argument| match argument.value() {
                fuchsia_trace::Value::Koid(pid) | fuchsia_trace::Value::U64(pid) => Some(pid),
                _ => None,
            });
            visit(Label::Thread { pid, tid: koid, name: &lossy(name) })
        }
        Body::Blob { .. }
        | Body::LargeBlob { .. }
        | Body::LargeBlobEvent { .. }
        | Body::KernelObject { .. }
        | Body::UserspaceObject { .. }
        | Body::Module { .. }
        | Body::Mapping { .. } => visit(Label::Other),
        _ => return None,
    })
}

/// Converts `text` to UTF-8. The strict check comes first, because it is much faster on ASCII.
#[inline]
pub(super) fn lossy(text: Text<'_>) -> Cow<'_, str> {
    text.to_str().map_or_else(|| String::from_utf8_lossy(text.as_bytes()), Cow::Borrowed)
}

#[inline(always)]
pub(super) fn kind_and_id(kind: EventKind) -> (Kind, Option<u64>) {
    match kind {
        EventKind::Counter(id) => (Kind::Counter, Some(id)),
        EventKind::DurationBegin => (Kind::Begin, None),
        EventKind::DurationEnd => (Kind::End, None),
        EventKind::DurationComplete(_) => (Kind::Complete, None),
        EventKind::AsyncBegin(id) => (Kind::AsyncBegin, Some(id)),
        EventKind::AsyncInstant(id) => (Kind::AsyncInstant, Some(id)),
        EventKind::AsyncEnd(id) => (Kind::AsyncEnd, Some(id)),
        EventKind::FlowBegin(id) => (Kind::FlowBegin, Some(id)),
        EventKind::FlowStep(id) => (Kind::FlowStep, Some(id)),
        EventKind::FlowEnd(id) => (Kind::FlowEnd, Some(id)),
        _ => (Kind::Instant, None),
    }
}

/// Visits the fields that a record has besides its arguments and the members of an `Event`.
pub(super) fn own_fields(record: &Record<'_>, visit: &mut Visit<'_>) {
    let state = |visit: &mut Visit<'_>, state: ThreadState| {
        visit("outgoing_state", Value::Enum(state.0.into(), &state.name()));
    };
    match *record.body() {
        Body::Log { message, .. } => visit("message", Value::Text(message.as_bytes())),
        Body::ContextSwitch { outgoing_state, incoming_tid, .. } => {
            state(visit, outgoing_state);
            visit("incoming_tid", Value::Unsigned(incoming_tid));
        }
        Body::LegacyContextSwitch {
            outgoing_state,
            outgoing_priority,
            incoming,
            incoming_priority,
            ..
        } => {
            let id =
                |part: fn(Thread) -> u64| incoming.map(part).map_or(Value::Absent, Value::Unsigned);
            state(visit, outgoing_state);
            visit("incoming_tid", id(Thread::tid));
            visit("incoming_pid", id(Thread::pid));
            visit("outgoing_priority", Value::Unsigned(outgoing_priority.into()));
            visit("incoming_priority", Value::Unsigned(incoming_priority.into()));
        }
        Body::Backtrace { frames, .. } => {
            let frames =
                fields(|visit| frames.iter().for_each(|frame| visit("", Value::Hex(frame))));
            visit("frames", Value::Array(&frames));
        }
        _ => {}
    }
}

pub(super) fn arguments(record: &Record<'_>, show_labels: bool, visit: &mut Visit<'_>) {
    use fuchsia_trace::Value as Stored;
    for argument in record.arguments() {
        let value = match argument.value() {
            Stored::I32(number) => Value::Signed(number.into()),
            Stored::U32(number) => Value::Unsigned(number.into()),
            Stored::I64(number) => Value::Signed(number),
            Stored::U64(number) | Stored::Koid(number) => Value::Unsigned(number),
            Stored::F64(number) => Value::Float(number),
            Stored::String(text) => Value::Text(text.as_bytes()),
            Stored::Pointer(address) => Value::Hex(address),
            Stored::Bool(truth) => Value::Bool(truth),
            Stored::Blob(bytes) => Value::Blob(bytes),
            _ => Value::Absent,
        };
        let name = lossy(argument.name());
        match show_labels.then(|| record.label(argument.value())).flatten() {
            Some(label) => visit(&name, Value::Variant(&lossy(label), &value)),
            None => visit(&name, value),
        }
    }
}
