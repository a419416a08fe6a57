//! Fills a template with an event's values.

use std::io::Write;

use ctf_reader::{Array, Field, Struct, Value};

use super::template::{ArrayForm, Block, EnumForm, Form, Member, RareForm};
use crate::model::text::{LineBuffer, Out, push_general, push_hex, push_signed, push_unsigned};

const ABSENT: &[u8] = b"<none>";

#[inline(always)]
pub(super) fn push_members(
    members: &[Member],
    values: Option<Struct<'_>>,
    out: &mut LineBuffer<'_>,
) {
    let Some(values) = values else { return };
    for member in members {
        member.before.push_to(out);
        push_value(&member.form, || values.get(member.index), out);
    }
}

#[inline(never)]
pub(super) fn push_scope(members: &[Member], values: Option<Struct<'_>>, out: &mut LineBuffer<'_>) {
    push_members(members, values, out);
}

#[inline(always)]
fn push_block(block: &Block, field: Field<'_>, out: &mut LineBuffer<'_>) {
    block.before.push_to(out);
    push_value(&block.form, || Some(field), out);
    block.after.push_to(out);
}

/// Appends a value. `field` is a closure that each form calls itself. A field passed by value would
/// be stored to memory each time, for the sake of the rare forms.
#[inline(always)]
fn push_value<'a>(form: &Form, field: impl Fn() -> Option<Field<'a>>, out: &mut LineBuffer<'_>) {
    macro_rules! field {
        () => {
            match field() {
                Some(field) => field,
                None => return,
            }
        };
    }
    match form {
        Form::Unsigned => push_unsigned(out, field!().as_u64().unwrap_or(0)),
        Form::Signed => push_signed(out, field!().as_i64().unwrap_or(0)),
        Form::Hex => push_hex(out, field!().as_u64().unwrap_or(0)),
        Form::SignedHex(mask) => {
            push_hex(out, field!().as_i64().unwrap_or(0).cast_unsigned() & mask)
        }
        Form::Text => {
            if let Some(text) = field!().as_text() {
                push_escaped(out, &text.to_utf8());
            }
        }
        Form::Float => match field!().as_f64() {
            Some(number) => out.lend(|out| push_general(out, number, 6)),
            None => push_other(field!(), out.flushed()),
        },
        Form::Array(array) => out.lend(|out| push_array(array, field!(), out)),
        Form::Enum(enumeration) => out.lend(|out| push_enum(enumeration, field!(), out)),
        Form::Rare(form) => out.lend(|out| push_rare(form, field!(), out)),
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
fn push_nested(block: &Block, field: Field<'_>, out: &mut LineBuffer<'_>) {
    push_block(block, field, out);
}

/// Writing to a vector cannot fail, here and below.
#[inline(never)]
fn push_rare(form: &RareForm, field: Field<'_>, out: &mut LineBuffer<'_>) {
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
        (RareForm::Optional(_), _) if is_absent(field) => out.flushed().extend_from_slice(ABSENT),
        (RareForm::Optional(content), Value::Optional(value)) => push_nested(content, value, out),
        (_, Value::Absent) => out.flushed().extend_from_slice(ABSENT),
        (RareForm::Missable(content), _) => push_nested(content, field, out),
        (RareForm::Octal(mask), _) => _ = write!(out.flushed(), "{:o}", bits(field) & mask),
        (&RareForm::Binary(digits), _) => {
            _ = write!(out.flushed(), "{:0digits$b}", bits(field) & u64::MAX >> (64 - digits))
        }
        (RareForm::BitMap, _) => push_bit_map(field, out.flushed()),
        _ => push_other(field, out.flushed()),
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
fn push_enum(form: &EnumForm, field: Field<'_>, out: &mut LineBuffer<'_>) {
    let mut places = field.ty().mappings_of(field.as_i128().unwrap_or(0));
    match (places.next(), places.next()) {
        (None, _) => out.put(b"<unknown>", 9),
        (Some(only), None) => form.labels[only].push_to(out),
        (Some(_), Some(_)) => push_sorted_labels(field, out.flushed()),
    }
    push_nested(&form.container, field, out);
}

#[inline(never)]
fn push_array(form: &ArrayForm, field: Field<'_>, out: &mut LineBuffer<'_>) {
    let Value::Array(elements) = field.value() else { return };
    // With the form known, the loop has no dispatch and keeps its state in registers.
    match &form.element.form {
        Form::Unsigned => push_elements(form, &Form::Unsigned, elements, out),
        Form::Signed => push_elements(form, &Form::Signed, elements, out),
        Form::Hex => push_elements(form, &Form::Hex, elements, out),
        other => push_elements(form, other, elements, out),
    }
}

#[inline(always)]
fn push_elements(array: &ArrayForm, form: &Form, elements: Array<'_>, out: &mut LineBuffer<'_>) {
    out.lend(
        #[inline(always)]
        |out| {
            for index in 0..elements.len() {
                match array.before_first_few.get(index) {
                    Some(before) => before.push_to(out),
                    None => out.lend(|out| push_separator(array, index, out)),
                }
                push_value(form, || elements.get(index), out);
            }
            if !elements.is_empty() {
                array.element.after.push_to(out);
            }
        },
    );
}

/// All constant text between two elements.
#[inline(never)]
fn push_separator(array: &ArrayForm, index: usize, out: &mut LineBuffer<'_>) {
    array.element.after.push_to(out);
    out.put(b", ", 2);
    if array.shows_indexes {
        out.put(b"[", 1);
        push_unsigned(out, index as u64);
        out.put(b"] = ", 4);
    }
    array.element.before.push_to(out);
}

/// `{ "a", "b" }`
fn push_sorted_labels(field: Field<'_>, out: &mut Vec<u8>) {
    let mut labels: Vec<_> = field.labels().collect();
    labels.sort_unstable();
    for (index, label) in labels.into_iter().enumerate() {
        out.extend_from_slice(if index == 0 { b"{ \"" } else { b", \"" });
        push_escaped(out, label.as_bytes());
        out.push(b'"');
    }
    out.extend_from_slice(b" }");
}

fn push_bit_map(field: Field<'_>, out: &mut Vec<u8>) {
    _ = write!(out, "{:#X}", bits(field));
    if field.labels().next().is_some() {
        out.push(b' ');
        push_sorted_labels(field, out);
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

/// For each byte, its text and the length of that.
static ESCAPES: [([u8; 4], u8); 256] = {
    const HEX: &[u8; 16] = b"0123456789abcdef";
    let mut escapes = [([0; 4], 0); 256];
    let mut index = 0;
    while index < 256 {
        escapes[index] = match index as u8 {
            byte @ (b'\\' | b'\'' | b'"' | b'?') => ([b'\\', byte, 0, 0], 2),
            0x07..=0x0d => ([b'\\', b"abtnvfr"[index - 7], 0, 0], 2),
            0x1b => (*b"\\e  ", 2),
            ..0x20 | 0x7f => ([b'\\', b'x', HEX[index >> 4], HEX[index & 0xf]], 4),
            byte => ([byte; 4], 1),
        };
        index += 1;
    }
    escapes
};

/// Whether none of eight bytes needs an escape.
#[inline(always)]
fn is_plain(word: u64) -> bool {
    const ONES: u64 = u64::MAX / 0xff;
    let is_below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
    let equals =
        [b'\\', b'\'', b'"', b'?', 0x7f].map(|byte| is_below(word ^ (ONES * u64::from(byte)), 1));
    equals.into_iter().fold(is_below(word, 0x20), |any, bits| any | bits) & (ONES << 7) == 0
}

#[inline(always)]
pub(super) fn push_escaped(out: &mut impl Out, mut text: &[u8]) {
    while let Some((chunk, rest)) = text.split_first_chunk::<8>()
        && is_plain(u64::from_ne_bytes(*chunk))
    {
        out.put(chunk, chunk.len());
        text = rest;
    }
    for &byte in text {
        let (text, length) = ESCAPES[usize::from(byte)];
        out.put(&text, length.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_plain_unless_one_of_its_bytes_has_an_escape() {
        for (byte, place) in (0..=u8::MAX).flat_map(|byte| (0..8).map(move |place| (byte, place))) {
            let mut word = *b"a\xff ~\x80z!\xc3";
            word[place] = byte;
            assert_eq!(
                is_plain(u64::from_ne_bytes(word)),
                ESCAPES[usize::from(byte)].1 == 1,
                "{word:?}"
            );
        }
    }
}
