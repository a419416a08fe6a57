//! Describes the bytes of an event in a form that babeltrace2 reads. If it refuses one declaration,
//! it refuses the whole trace.

use std::format;
use std::vec::Vec;

use ctf_core::__private::{
    Choice, EventClass, Field, Format, Layout, Member, Origin, Struct, Type,
};
use ctf_core::ByteOrder;

use super::leak;
use crate::metadata::{are_alike, is_companion_name};

/// The highest of LTTng's log levels.
const MAX_LOG_LEVEL: i64 = 14;

/// Returns `class` with `added` at the end of its payload, and the alignment of its first field.
///
/// An event is encoded before its place is known, so it starts at the largest alignment that any of
/// its fields has.
pub(super) fn class(mut class: EventClass, added: &[Member]) -> (EventClass, u64) {
    let mut lowering = Lowering { alignment_bits: 8 };
    let payload = class.payload.or((!added.is_empty()).then_some(Struct::EMPTY));
    class.context = class.context.map(|fields| lowering.structure(fields, &[]));
    class.payload = payload.map(|fields| lowering.structure(fields, added));
    if let Some(first) = class.context.as_mut().or(class.payload.as_mut()) {
        first.alignment_bits = lowering.alignment_bits;
    }
    class.log_level = class.log_level.map(|level| level.clamp(0, MAX_LOG_LEVEL));
    if class.emf_uri.is_none() && !class.origin.path.is_empty() {
        class.emf_uri = Some(format!("{}{}", Origin::SCHEME, class.origin.path).leak());
    }
    (class, lowering.alignment_bits.into())
}

struct Lowering {
    /// The largest alignment seen so far.
    alignment_bits: u32,
}

impl Lowering {
    fn field(&mut self, field: Field) -> Field {
        let mut field = field.plain();
        // A clock field would set the reader's clock, but the user's value is not from the
        // recorder's clock.
        field.format.clock = false;
        self.alignment_bits = self.alignment_bits.max(field.alignment_bits());
        let element = field.inner().map(|inner| {
            let Field { ty, format } = self.field(inner);
            leak(Type::Newtype { inner: ty, defaults: leak(format) })
        });
        let ty = match (*field.ty, element, field.layout()) {
            (Type::Integer { is_signed, .. }, _, Some(layout)) if layout.size_bits > 64 => {
                halves(layout, is_signed, field.format)
            }
            (Type::Array { count, .. }, Some(element), _) => Type::Array { element, count },
            (Type::Sequence { is_borrowed, .. }, Some(element), _) => {
                Type::Sequence { element, is_borrowed }
            }
            (Type::Optional(_), Some(content), _) => Type::Optional(content),
            (Type::Struct(fields), ..) => Type::Struct(self.structure(fields, &[])),
            (Type::Variant(choices), ..) => Type::Variant(self.choices(choices)),
            _ => return field,
        };
        Field { ty: leak(ty), ..field }
    }

    fn structure(&mut self, fields: Struct, added: &[Member]) -> Struct {
        self.alignment_bits = self.alignment_bits.max(fields.alignment_bits);
        let mut taken: Vec<_> = added.iter().map(|it| it.field).collect();
        let own = fields
            .members
            .iter()
            .map(|it| Member { field: distinct(self.field(it.field), &mut taken), ..*it });
        let members = own.chain(added.iter().copied()).collect::<Vec<_>>().leak();
        Struct::new(members, fields.alignment_bits)
    }

    fn choices(&mut self, choices: &[Choice]) -> &'static [Choice] {
        let mut taken = Vec::new();
        let choices = choices
            .iter()
            .map(|it| Choice { field: distinct(self.field(it.field), &mut taken), ..*it });
        choices.collect::<Vec<_>>().leak()
    }
}

/// Renames `field` if TSDL cannot distinguish it from the `taken` fields, or from their lengths and
/// tags.
fn distinct(mut field: Field, taken: &mut Vec<Field>) -> Field {
    let makes = |it: Field, name| it.companion().is_some() && is_companion_name(name, it);
    let clash = |a: Field, b: Field| {
        are_alike(a.format.name, b.format.name)
            || makes(a, b.format.name)
            || makes(b, a.format.name)
    };
    let (name, mut number) = (field.format.name, 1);
    while field.format.name.is_empty() || taken.iter().any(|other| clash(field, *other)) {
        number += 1;
        field.format.name = format!("{name}_{number}").leak();
    }
    taken.push(field);
    field
}

/// Describes an integer of more than 64 bits as a struct: `low` has 64 bits, and `high` has the
/// rest.
fn halves(layout: Layout, is_signed: bool, whole: Format) -> Type {
    let half = |name, bits, is_signed| {
        let format = Format {
            name,
            bits,
            align: 1,
            base: whole.base,
            byte_order: whole.byte_order,
            ..Format::PLAIN
        };
        Member::new(name, leak(Type::Integer { size_bits: 64, is_signed }), format)
    };
    let mut members = [half("low", 64, false), half("high", layout.size_bits - 64, is_signed)];
    if whole.byte_order.unwrap_or(ByteOrder::NATIVE) == ByteOrder::Big {
        members.reverse();
    }
    Type::Struct(Struct::new(leak(members), layout.alignment_bits))
}
