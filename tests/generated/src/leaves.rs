//! An event as the list of its numbers and texts, from the dynamic reader or from `Debug`.

use ctf_reader::{Event, Field, RawStr, Value};

use crate::Checked;

pub fn compare(ours: &[String], theirs: &[String]) -> Checked {
    if ours == theirs { Ok(()) } else { Err(format!("{ours:?}\nis not\n{theirs:?}").into()) }
}

/// `is_whole` adds the common context, and leaves out the lengths and tags that the writer makes.
pub fn of_event(event: &Event<'_>, is_whole: bool) -> Vec<String> {
    let scopes =
        [event.common_context().filter(|_| is_whole), event.specific_context(), event.payload()];
    let mut leaves = Vec::new();
    scopes.iter().flatten().flat_map(|it| it.iter()).for_each(|it| add(it, is_whole, &mut leaves));
    leaves
}

fn add(field: Field<'_>, skips_made: bool, leaves: &mut Vec<String>) {
    let name = field.name();
    if skips_made && name.starts_with('_') && (name.ends_with("_len") || name.ends_with("_tag")) {
        return;
    }
    let mut add = |field| add(field, skips_made, leaves);
    match field.value() {
        Value::Struct(members) => members.iter().for_each(add),
        Value::Array(elements) => elements.iter().for_each(add),
        Value::Variant(inner) | Value::Optional(inner) => add(inner),
        Value::Blob(bytes) => leaves.extend(bytes.iter().map(u8::to_string)),
        Value::Text(text) if text.encoding().unit_bytes() > 1 && !skips_made => {
            leaves.push(format!("{text:?}"))
        }
        Value::Text(text) => leaves.push(format!("{:?}", RawStr::new(&text.to_utf8()))),
        Value::Float(number) if field.ty().bits().is_some_and(|bits| bits.size_bits() <= 32) => {
            leaves.push(format!("{:?}", number as f32));
        }
        Value::Float(number) => leaves.push(format!("{number:?}")),
        Value::Bool(flag) => leaves.push(flag.to_string()),
        Value::Unsigned(number) => leaves.push(number.to_string()),
        Value::Signed(number) => leaves.push(number.to_string()),
        Value::Wide(wide) => {
            let (raw, unused) =
                (wide.bytes().fold(0, |raw, it| raw << 8 | u128::from(it)), 128 - wide.size_bits());
            leaves.push(match field.ty().as_integer().is_some_and(|it| it.is_signed()) {
                true => ((raw << unused).cast_signed() >> unused).to_string(),
                false => raw.to_string(),
            });
        }
        _ => {}
    }
}

pub fn of_debug(mut text: &str) -> Vec<String> {
    let mut leaves = Vec::new();
    while let Some(first) = text.chars().next() {
        let mut is_escaped = true;
        let is_end = |c: char| match first {
            '"' => {
                std::mem::replace(&mut is_escaped, false).then_some(false).unwrap_or_else(|| {
                    is_escaped = c == '\\';
                    c == '"'
                })
            }
            _ => " ,()[]{}".contains(c),
        };
        let end =
            text.find(is_end).map_or(text.len(), |end| end + usize::from(first == '"')).max(1);
        let token = &text[..end];
        if matches!(first, '"' | '-' | '0'..='9')
            || ["true", "false", "NaN", "inf"].contains(&token)
        {
            leaves.push(token.to_owned());
        }
        text = &text[end..];
    }
    leaves
}
