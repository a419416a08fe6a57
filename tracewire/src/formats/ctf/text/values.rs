//! Fills a template with an event's values.

use std::io::Write;

use ctf_reader::{Field, Struct, Value};

use super::template::{ArrayForm, Block, EnumForm, Form, Member, RareForm};
use crate::text::{Piece, push_general, push_hex, push_signed, push_unsigned};

const ABSENT: &[u8] = b"<none>";

#[inline(always)]
pub(super) fn push_members(members: &[Member], values: Option<Struct<'_>>, out: &mut Vec<u8>) {
    let Some(values) = values else { return };
    for member in members {
        member.before.push_to(out);
        if let Some(field) = values.get(member.index) {
            push_value(&member.form, field, out);
        }
    }
}

#[inline(never)]
pub(super) fn push_scope(members: &[Member], values: Option<Struct<'_>>, out: &mut Vec<u8>) {
    push_members(members, values, out);
}

#[inline(always)]
fn push_block(block: &Block, field: Field<'_>, out: &mut Vec<u8>) {
    block.before.push_to(out);
    push_value(&block.form, field, out);
    block.after.push_to(out);
}

#[inline(always)]
fn push_value(form: &Form, field: Field<'_>, out: &mut Vec<u8>) {
    match form {
        Form::Unsigned => push_unsigned(out, field.as_u64().unwrap_or(0)),
        Form::Signed => push_signed(out, field.as_i64().unwrap_or(0)),
        Form::Hex => push_hex(out, field.as_u64().unwrap_or(0)),
        Form::SignedHex(mask) => push_hex(out, field.as_i64().unwrap_or(0).cast_unsigned() & mask),
        Form::Text => {
            field.as_text().into_iter().for_each(|text| push_escaped(out, &text.to_utf8()))
        }
        Form::Float => match field.as_f64() {
            Some(number) => push_general(out, number, 6),
            None => push_other(field, out),
        },
        Form::Array(array) => push_array(array, field, out),
        Form::Enum(enumeration) => push_enum(enumeration, field, out),
        Form::Rare(form) => push_rare(form, field, out),
    }
}

fn bits(field: Field<'_>) -> u64 {
    match field.value() {
        Value::Unsigned(number) => number,
        Value::Signed(number) => number.cast_unsigned(),
        _ => 0,
    }
}

#[inline(never)]
fn push_nested(block: &Block, field: Field<'_>, out: &mut Vec<u8>) {
    push_block(block, field, out);
}

/// Writing to a vector cannot fail, here and below.
#[inline(never)]
fn push_rare(form: &RareForm, field: Field<'_>, out: &mut Vec<u8>) {
    match (form, field.value()) {
        (RareForm::Struct(members), Value::Struct(values)) => {
            push_members(members, Some(values), out)
        }
        (RareForm::Variant(options), Value::Variant(option)) => {
            field
                .option_index()
                .and_then(|index| options.get(index))
                .inspect(|block| push_nested(block, option, out));
        }
        (RareForm::Optional(_), _) if is_absent(field) => out.extend_from_slice(ABSENT),
        (RareForm::Optional(content), Value::Optional(value)) => push_nested(content, value, out),
        (_, Value::Absent) => out.extend_from_slice(ABSENT),
        (RareForm::Missable(content), _) => push_nested(content, field, out),
        (RareForm::Octal(mask), _) => _ = write!(out, "{:o}", bits(field) & mask),
        (&RareForm::Binary(digits), _) => {
            _ = write!(out, "{:0digits$b}", bits(field) & u64::MAX >> (64 - digits))
        }
        (RareForm::BitMap, _) => push_bit_map(field, out),
        _ => push_other(field, out),
    }
}

/// babeltrace2 shows an optional that holds an absent one as absent itself.
fn is_absent(field: Field<'_>) -> bool {
    match field.value() {
        Value::Optional(content) => is_absent(content),
        value => matches!(value, Value::Absent),
    }
}

#[inline(never)]
fn push_enum(form: &EnumForm, field: Field<'_>, out: &mut Vec<u8>) {
    let value = field.as_i128().unwrap_or(0);
    let mut matching =
        form.labels.iter().filter(|(ranges, _)| ranges.contains(value)).map(|(_, label)| label);
    match (matching.next(), matching.next()) {
        (None, _) => out.extend_from_slice(b"<unknown>"),
        (Some(only), None) => only.push_to(out),
        (Some(first), Some(second)) => {
            push_set([first, second].into_iter().chain(matching), out, Piece::push_to)
        }
    }
    push_block(&form.container, field, out);
}

#[inline(never)]
fn push_array(form: &ArrayForm, field: Field<'_>, out: &mut Vec<u8>) {
    let Value::Array(elements) = field.value() else { return };
    for (index, element) in elements.iter().enumerate() {
        match form.before_first_few.get(index) {
            Some(before) => before.push_to(out),
            None => {
                form.element.after.push_to(out);
                out.extend_from_slice(b", ");
                if form.shows_indexes {
                    out.push(b'[');
                    push_unsigned(out, index as u64);
                    out.extend_from_slice(b"] = ");
                }
                form.element.before.push_to(out);
            }
        }
        push_value(&form.element.form, element, out);
    }
    if !elements.is_empty() {
        form.element.after.push_to(out);
    }
}

/// `{ a, b }`
fn push_set<T>(items: impl Iterator<Item = T>, out: &mut Vec<u8>, push: impl Fn(T, &mut Vec<u8>)) {
    for (index, item) in items.enumerate() {
        out.extend_from_slice(if index == 0 { b"{ " } else { b", " });
        push(item, out);
    }
    out.extend_from_slice(b" }");
}

fn push_bit_map(field: Field<'_>, out: &mut Vec<u8>) {
    _ = write!(out, "{:#X}", bits(field));
    let mut flags: Vec<_> = field.labels().collect();
    flags.sort_unstable();
    if !flags.is_empty() {
        out.push(b' ');
        push_set(flags.into_iter(), out, |flag, out| {
            out.push(b'"');
            push_escaped(out, flag.as_bytes());
            out.push(b'"');
        });
    }
}

fn push_other(field: Field<'_>, out: &mut Vec<u8>) {
    match field.value() {
        Value::Bool(value) => _ = write!(out, "{value}"),
        Value::Blob(bytes) => {
            out.push(b'{');
            bytes.iter().for_each(|byte| _ = write!(out, " {byte:02x}"));
            out.extend_from_slice(b" }");
        }
        Value::Wide(number) => {
            out.extend_from_slice(b"0x");
            number.bytes().for_each(|byte| _ = write!(out, "{byte:02X}"));
        }
        _ => out.extend_from_slice(ABSENT),
    }
}

/// For each byte, what follows its backslash; zero if it needs none.
const ESCAPES: [u8; 256] = {
    let mut escapes = [0; 256];
    let mut byte = 0;
    while byte < 0x80 {
        escapes[byte as usize] = match byte {
            b'\\' | b'\'' | b'"' | b'?' => byte,
            0x07..=0x0d => b"abtnvfr"[byte as usize - 7],
            0x1b => b'e',
            ..0x20 | 0x7f => b'x',
            _ => 0,
        };
        byte += 1;
    }
    escapes
};

#[inline(never)]
pub(super) fn push_escaped(out: &mut Vec<u8>, mut text: &[u8]) {
    while let Some(at) = text.iter().position(|&byte| ESCAPES[usize::from(byte)] != 0) {
        out.extend_from_slice(&text[..at]);
        let (byte, hex) = (usize::from(text[at]), b"0123456789abcdef");
        match ESCAPES[byte] {
            b'x' => out.extend_from_slice(&[b'\\', b'x', hex[byte >> 4], hex[byte & 0xf]]),
            letter => out.extend_from_slice(&[b'\\', letter]),
        }
        text = &text[at + 1..];
    }
    out.extend_from_slice(text);
}
