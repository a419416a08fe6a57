//! The fast path from CTF to Arrow, which converts the events of one class a column at a time.

use ctf_reader::metadata::{Scope, Type, TypeKind};
use ctf_reader::{Column, Field, Rows};

use super::attribute::Attribute;
use super::builder::{Builder, Spelling, Values};
use super::rows::{GroupBuilder, TableBuilder};
use crate::Value;
use crate::input::formats::ctf::{lend, shown_packet_members};
use crate::model::text::Out;
use crate::model::value::fields;

impl TableBuilder {
    /// `source` is the path of the recording. The times must fit 64 bits.
    pub(super) fn push_rows(&mut self, rows: &Rows<'_>, source: &str) {
        let (class, count) = (rows.class(), rows.places().len());
        for (attribute, builder) in &mut self.attributes {
            let mut repeat = |value| (0..count).for_each(|_| builder.push(value));
            match attribute {
                Attribute::Event => repeat(Value::Text(class.name().as_bytes())),
                Attribute::Source => repeat(Value::Text(source.as_bytes())),
                Attribute::Time if class.clock().is_some() => {
                    if let Values::Integers(times) = &mut builder.values {
                        times.extend(rows.times().map(|time| time.unwrap_or(0) as u64));
                    }
                }
                Attribute::Guessed => {
                    rows.events().iter().for_each(|it| {
                        builder.push(if it.is_guessed() {
                            Value::Bool(true)
                        } else {
                            Value::Absent
                        })
                    });
                }
                // The ids are among the fields, and the event is always an instant.
                _ => repeat(Value::Absent),
            }
        }
        let shown = shown_packet_members(class);
        let packet =
            rows.columns(Scope::PacketContext).zip(0..).filter(|(_, at)| shown.contains(at));
        let contexts =
            [Scope::CommonContext, Scope::SpecificContext].map(|scope| rows.columns(scope));
        let context: Vec<_> = packet.map(|it| it.0).chain(contexts.into_iter().flatten()).collect();
        let payload: Vec<_> = rows.columns(Scope::Payload).collect();
        for (group, columns) in self.groups.iter_mut().zip([context, payload]) {
            push_group(group, &columns, count);
        }
        self.rows += count;
    }
}

fn push_group(group: &mut GroupBuilder, columns: &[Column<'_>], rows: usize) {
    let GroupBuilder::Members(members) = group else {
        for row in 0..rows {
            group.push(Some(&fields(|visit| {
                columns
                    .iter()
                    .filter_map(|it| it.get(row))
                    .for_each(|it| lend(it.name(), &it, visit));
            })));
        }
        return;
    };
    members.start();
    for &column in columns {
        members
            .find(column.name())
            .into_iter()
            .flatten()
            .for_each(|builder| push_column(builder, column));
    }
    members.missed().flatten().for_each(|builder| (0..rows).for_each(|_| builder.push_null()));
}

fn is_plain_integer(ty: &Type) -> bool {
    ty.as_integer().is_some_and(|integer| integer.mappings().is_empty())
}

fn push_column(builder: &mut Builder, column: Column<'_>) {
    match (&mut builder.values, column.ty().kind()) {
        (Values::Integers(numbers), _) if let Some(integers) = column.integers() => {
            numbers.extend(integers)
        }
        (Values::Floats(_), TypeKind::Float(_)) => {
            column.fields().for_each(|field| match (field.as_f64(), &mut builder.values) {
                (Some(number), Values::Floats(numbers)) => numbers.push(number),
                _ => push_field(builder, &field),
            })
        }
        (Values::Enum(_), TypeKind::Integer(_)) if let Some(integers) = column.integers() => {
            push_enumerations(builder, column, integers);
        }
        (Values::Bytes(bytes, Spelling::Plain), _) if let Some(texts) = column.short_texts() => {
            texts.for_each(|(padded, length)| bytes.push(|data| data.put(&padded, length)));
        }
        (Values::Bytes(_, Spelling::Plain), TypeKind::Text(_)) => {
            column.fields().for_each(|field| match field.as_text() {
                Some(text) => builder.push(Value::Text(&text.to_utf8())),
                None => builder.push_null(),
            })
        }
        (Values::List(element, _), TypeKind::Array(array))
            if is_plain_integer(array.element())
                && matches!(element.values, Values::Integers(_)) =>
        {
            column.fields().for_each(|field| push_integers(builder, &field));
        }
        _ => column.fields().for_each(|field| push_field(builder, &field)),
    }
}

/// Labels are looked up for the first row that has a value, and later rows copy them.
fn push_enumerations(builder: &mut Builder, column: Column<'_>, all: impl Iterator<Item = u64>) {
    let mut earlier = [None; 64];
    for (bits, field) in all.zip(column.fields()) {
        match &mut earlier[bits as usize % 64] {
            &mut Some((known, row)) if known == bits => builder.repeat_enumeration(row),
            entry => {
                *entry = Some((bits, builder.len()));
                push_field(builder, &field);
            }
        }
    }
}

#[inline(always)]
fn push_integers(builder: &mut Builder, field: &Field<'_>) {
    if let (Values::List(element, ends), ctf_reader::Value::Array(array)) =
        (&mut builder.values, field.value())
        && let (Values::Integers(numbers), Some(integers)) = (&mut element.values, array.integers())
    {
        numbers.extend(integers);
        ends.push(numbers.len());
    } else {
        push_field(builder, field);
    }
}

#[inline(never)]
fn push_field(builder: &mut Builder, field: &Field<'_>) {
    lend("", field, &mut |_, value| builder.push(value));
}
