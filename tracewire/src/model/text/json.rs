//! Values as JSON. Integers stay exact and nothing is allocated, which rules out a JSON tree.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::keys::Object;
use crate::model::text::{push_decimal, push_signed, push_unsigned};
use crate::{Fields, Value};

pub(crate) fn push_value(out: &mut Vec<u8>, value: Value<'_>) {
    match value {
        Value::Absent => out.extend_from_slice(b"null"),
        Value::Bool(value) => out.extend_from_slice(if value { b"true" } else { b"false" }),
        Value::Unsigned(number) | Value::Hex(number) => push_decimal(out, number),
        Value::Signed(number) => push_decimal(out, number),
        Value::Float(number) => push_float(out, number),
        Value::Text(text) => push_text(out, text),
        Value::Blob(bytes) => push_blob(out, bytes),
        Value::Enum(number, labels) => {
            out.extend_from_slice(b"{\"value\":");
            push_wide(out, number);
            out.extend_from_slice(b",\"labels\":[");
            labels.for_each(&mut |label| {
                push_string(out, label);
                out.push(b',');
            });
            close(out, b']');
            out.push(b'}');
        }
        Value::Struct(members) => push_object(out, members),
        Value::Array(elements) => {
            out.push(b'[');
            elements.for_each(&mut |_, element| {
                match element {
                    Value::Unsigned(number) | Value::Hex(number) => push_unsigned(out, number),
                    Value::Signed(number) => push_signed(out, number),
                    _ => push_value(out, element),
                }
                out.push(b',');
            });
            close(out, b']');
        }
        Value::Variant(option, value) => push_object(out, &[(option, *value)]),
    }
}

pub(crate) fn push_object(out: &mut Vec<u8>, members: &dyn Fields) {
    let mut object = Object::open(out);
    members.for_each(&mut |name, value| {
        object.key(out, name);
        push_value(out, value);
    });
    object.close(out);
}

/// Ends a list whose items were each followed by a comma.
#[inline]
pub(crate) fn close(out: &mut Vec<u8>, bracket: u8) {
    match out.last_mut() {
        Some(last @ b',') => *last = bracket,
        _ => out.push(bracket),
    }
}

#[inline]
pub(crate) fn push_wide(out: &mut Vec<u8>, number: i128) {
    match i64::try_from(number) {
        Ok(number) => push_decimal(out, number),
        Err(_) => push_decimal(out, number),
    }
}

pub(crate) fn push_float(out: &mut Vec<u8>, number: f64) {
    match number {
        f64::INFINITY => push_string(out, "Infinity"),
        f64::NEG_INFINITY => push_string(out, "-Infinity"),
        _ if number.is_nan() => push_string(out, "NaN"),
        _ => out.extend_from_slice(zmij::Buffer::new().format_finite(number).as_bytes()),
    }
}

/// A string, or a blob if `text` is not UTF-8.
#[inline]
pub(crate) fn push_text(out: &mut Vec<u8>, text: &[u8]) {
    match str::from_utf8(text) {
        Ok(text) => push_string(out, text),
        Err(_) => push_blob(out, text),
    }
}

#[inline]
pub(crate) fn push_string(out: &mut Vec<u8>, text: &str) {
    out.push(b'"');
    let mut rest = text.as_bytes();
    while let Some(at) = rest.iter().position(|&byte| matches!(byte, ..0x20 | b'"' | b'\\')) {
        out.extend_from_slice(&rest[..at]);
        push_escape(out, rest[at]);
        rest = &rest[at + 1..];
    }
    out.extend_from_slice(rest);
    out.push(b'"');
}

fn push_escape(out: &mut Vec<u8>, byte: u8) {
    let hex = |digit: u8| b"0123456789abcdef"[usize::from(digit & 0xf)];
    match byte {
        b'"' | b'\\' => out.extend_from_slice(&[b'\\', byte]),
        b'\n' => out.extend_from_slice(b"\\n"),
        b'\r' => out.extend_from_slice(b"\\r"),
        b'\t' => out.extend_from_slice(b"\\t"),
        _ => out.extend_from_slice(&[b'\\', b'u', b'0', b'0', hex(byte >> 4), hex(byte)]),
    }
}

fn push_blob(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend_from_slice(b"{\"base64\":\"");
    // Encode in parts, so that a large blob is not held twice. A part is a multiple of three bytes,
    // so it needs no padding.
    bytes.chunks(3 << 16).for_each(|part| out.extend_from_slice(STANDARD.encode(part).as_bytes()));
    out.extend_from_slice(b"\"}");
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn json(value: Value<'_>) -> String {
        let mut out = Vec::new();
        push_value(&mut out, value);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn each_kind_has_its_documented_form() {
        let members = [
            ("enum", Value::Enum(6, &Some("DEAD"))),
            ("variant", Value::Variant("option", &Value::Absent)),
            ("array", Value::Array(&[("", Value::Float(f64::NAN)), ("", Value::Hex(u64::MAX))])),
            ("empty", Value::Struct(&[])),
            ("latin1", Value::Text(b"\xe9")),
        ];
        let wanted = concat!(
            r#"{"enum":{"value":6,"labels":["DEAD"]},"variant":{"option":null},"#,
            r#""array":["NaN",18446744073709551615],"empty":{},"latin1":{"base64":"6Q=="}}"#,
        );
        assert_eq!(json(Value::Struct(&members)), wanted);
    }

    proptest! {
        #[test]
        fn another_parser_reads_our_strings(text in "(?s).*") {
            let parsed: String = serde_json::from_str(&json(Value::Text(text.as_bytes())))?;
            prop_assert_eq!(parsed, text);
        }
    }
}
