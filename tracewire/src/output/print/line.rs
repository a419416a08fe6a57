//! One readable line per event, for formats that have no familiar text of their own.

use std::io::Write;

use crate::model::text::{
    LineBuffer, Page, printable, push_decimal, push_fraction, push_seconds, push_unsigned,
};
use crate::{Event, Fields, Value};

const BLOB_BYTES_SHOWN: usize = 32;

/// Writes `[TIME] PID/TID cpu N KIND CATEGORY:NAME id=N duration=SECONDS { FIELDS }`, without the
/// parts that are absent.
#[inline(always)]
pub(super) fn event_line(event: &Event<'_>, page: &mut Page, out: &mut Vec<u8>) {
    let line = &mut LineBuffer::new(page, out);
    if let Some(time) = event.time {
        line.push(b"[");
        push_time(line, time);
        line.push(b"] ");
    }
    push_number(line, b"", event.pid, if event.tid.is_some() { b"/" } else { b" " });
    push_number(line, b"", event.tid, b" ");
    push_number(line, b"cpu ", event.cpu, b" ");
    line.push(event.kind.name().as_bytes());
    let mut separator: &[u8] = b" ";
    for name in [event.category, event.name] {
        if let Some(name) = name.filter(|it| !it.is_empty()) {
            line.push(std::mem::replace(&mut separator, b":"));
            line.push(printable(name).as_bytes());
        }
    }
    push_number(line, b" id=", event.id, b"");
    if let Some(duration) = event.duration {
        line.push(b" duration=");
        push_time(line, duration);
    }
    let out = line.flushed();
    if let Some(fields) = event.fields {
        let start = out.len();
        out.push(b' ');
        if push_list(out, fields, *b"{}") == 0 {
            out.truncate(start);
        }
    }
    out.push(b'\n');
}

#[inline(always)]
fn push_time(line: &mut LineBuffer<'_>, nanos: i128) {
    let Ok(nanos) = u64::try_from(nanos) else { return push_seconds(line.flushed(), nanos) };
    push_unsigned(line, nanos / 1_000_000_000);
    line.push(b".");
    push_fraction(line, nanos % 1_000_000_000);
}

#[inline(always)]
fn push_number(line: &mut LineBuffer<'_>, before: &[u8], number: Option<u64>, after: &[u8]) {
    if let Some(number) = number {
        line.push(before);
        push_unsigned(line, number);
        line.push(after);
    }
}

/// Returns the number of members.
fn push_list(out: &mut Vec<u8>, members: &dyn Fields, [open, close]: [u8; 2]) -> usize {
    let mut count = 0;
    out.push(open);
    members.for_each(&mut |name, value| {
        out.extend_from_slice(if count == 0 { b" " } else { b", " });
        count += 1;
        if !name.is_empty() {
            out.extend_from_slice(printable(name).as_bytes());
            out.extend_from_slice(b" = ");
        }
        push_value(out, value);
    });
    out.extend_from_slice(&[b' ', close]);
    count
}

fn push_value(out: &mut Vec<u8>, value: Value<'_>) {
    // Writing to a vector cannot fail.
    match value {
        Value::Absent => out.extend_from_slice(b"null"),
        Value::Bool(value) => _ = write!(out, "{value}"),
        Value::Unsigned(number) => push_decimal(out, number),
        Value::Signed(number) => push_decimal(out, number),
        Value::Hex(number) => _ = write!(out, "{number:#x}"),
        Value::Float(number) => {
            out.extend_from_slice(zmij::Buffer::new().format(number).as_bytes())
        }
        Value::Text(text) => match str::from_utf8(text) {
            Ok(text) => _ = write!(out, "{text:?}"),
            Err(_) => _ = write!(out, "\"{}\"", text.escape_ascii()),
        },
        Value::Blob(bytes) => {
            _ = write!(out, "<{} bytes", bytes.len());
            bytes.iter().take(BLOB_BYTES_SHOWN).for_each(|byte| _ = write!(out, " {byte:02x}"));
            out.extend_from_slice(if bytes.len() > BLOB_BYTES_SHOWN { b" ...>" } else { b">" });
        }
        Value::Enum(number, labels) => {
            labels.for_each(&mut |label| _ = write!(out, "{} ", printable(label)));
            _ = write!(out, "({number})");
        }
        Value::Struct(members) => _ = push_list(out, members, *b"{}"),
        Value::Array(elements) => _ = push_list(out, elements, *b"[]"),
        Value::Variant(option, value) => _ = push_list(out, &[(option, *value)], *b"{}"),
    }
}
