//! Values as text: the parts that printers, exporters and reports are made of.

pub(crate) mod csv;
mod float;
pub(crate) mod json;
pub(crate) mod keys;
mod line_buffer;
mod numbers;
mod short;
mod snippet;

use std::borrow::Cow;

use crate::{Labels, Value};
pub(crate) use float::push_general;
pub(crate) use line_buffer::{LineBuffer, Out, Page};
pub(crate) use numbers::{
    push_decimal, push_fraction, push_hex, push_seconds, push_signed, push_unsigned,
};
pub(crate) use short::{RecentNames, ShortName};
pub(crate) use snippet::Snippet;

/// Returns `text` with its control characters escaped, so that a trace cannot control a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    // Testing bytes is much faster than testing characters, and is enough for nearly all names.
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) || !text.contains(char::is_control) {
        return text.into();
    }
    let spell = |c: char| if c.is_control() { c.escape_default().collect() } else { c.to_string() };
    text.chars().map(spell).collect()
}

const HEX_DIGITS: &[u8; 16] = b"0123456789abcdef";

/// Appends `text`, with `\xNN` for each byte that is not part of valid UTF-8.
#[inline]
pub(crate) fn push_valid_text(out: &mut Vec<u8>, text: &[u8]) {
    if text.is_ascii() {
        return out.extend_from_slice(text);
    }
    for chunk in text.utf8_chunks() {
        out.extend_from_slice(chunk.valid().as_bytes());
        for byte in chunk.invalid() {
            out.extend_from_slice(b"\\x");
            push_hex_bytes(out, &[*byte]);
        }
    }
}

pub(crate) fn push_hex_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    let digits = |byte: &u8| [byte >> 4, byte & 0xf].map(|digit| HEX_DIGITS[usize::from(digit)]);
    out.extend(bytes.iter().flat_map(digits));
}

/// Appends the labels with `|` between them, and says whether there were any.
pub(crate) fn push_labels(out: &mut Vec<u8>, labels: &dyn Labels) -> bool {
    let mut has_any = false;
    labels.for_each(&mut |label| {
        out.extend(std::mem::replace(&mut has_any, true).then_some(b'|'));
        out.extend_from_slice(label.as_bytes());
    });
    has_any
}

/// Appends a value as people read it: text plain, an enumeration as `LABEL (6)`, and lists as JSON.
pub(crate) fn push_readable(out: &mut Vec<u8>, value: Value<'_>) {
    match value {
        Value::Text(text) => push_valid_text(out, text),
        Value::Blob(bytes) => push_hex_bytes(out, bytes),
        Value::Enum(number, labels) => {
            let has_labels = push_labels(out, labels);
            out.extend_from_slice(if has_labels { b" (" } else { b"" });
            json::push_wide(out, number);
            out.extend(has_labels.then_some(b')'));
        }
        _ => json::push_value(out, value),
    }
}
