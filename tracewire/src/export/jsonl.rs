//! JSON Lines: one object per event. docs/command-line.md lists the keys.

use super::json::{push_object, push_string, push_wide};
use crate::Event;
use crate::text::push_decimal;

pub(crate) fn line(event: &Event<'_>, out: &mut Vec<u8>) {
    out.extend_from_slice(b"{\"kind\":\"");
    out.extend_from_slice(event.kind.name().as_bytes());
    out.push(b'"');
    member(out, ",\"time\":", event.time, push_wide);
    member(out, ",\"duration\":", event.duration, push_wide);
    member(out, ",\"ticks\":", event.ticks, push_decimal);
    member(out, ",\"name\":", event.name, push_string);
    member(out, ",\"category\":", event.category, push_string);
    member(out, ",\"pid\":", event.pid, push_decimal);
    member(out, ",\"tid\":", event.tid, push_decimal);
    member(out, ",\"cpu\":", event.cpu, push_decimal);
    member(out, ",\"id\":", event.id, push_decimal);
    member(out, ",\"context\":", event.context, push_object);
    member(out, ",\"fields\":", event.fields, push_object);
    if event.is_guessed {
        out.extend_from_slice(b",\"guessed\":true");
    }
    out.extend_from_slice(b"}\n");
}

#[inline(always)]
fn member<T>(out: &mut Vec<u8>, key: &str, value: Option<T>, push: impl FnOnce(&mut Vec<u8>, T)) {
    if let Some(value) = value {
        out.extend_from_slice(key.as_bytes());
        push(out, value);
    }
}
