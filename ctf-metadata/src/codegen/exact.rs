//! Checks for layouts that Rust types can hold but an exact writer cannot write.

use std::collections::HashSet;
use std::sync::Arc;

use super::Refusal;
use super::references::FieldLocation;
use crate::{ByteOrder, EventClass, Length, Metadata, Role, StreamClass, Type, TypeKind};

/// Refuses a type that the derives would store in another way than the metadata says.
pub(super) fn check_field(ty: &Type, location: &FieldLocation) -> Result<(), Refusal> {
    let what = match ty.kind() {
        _ if ty.bits().is_some_and(|bits| bits.is_reversed) => "reversed bits",
        _ if ty.bits().is_some_and(|bits| bits.unit_bits.is_some()) => "a GNU bit field",
        TypeKind::Integer(integer) if integer.bits.is_none() => "a variable-length integer",
        TypeKind::Float(float)
            if !matches!((float.bits.size_bits, float.exponent_bits), (32, 8) | (64, 11)) =>
        {
            "a float that is neither `f32` nor `f64`"
        }
        TypeKind::Text(text) if text.encoding.unit_bytes() > 1 => "text in UTF-16 or UTF-32",
        TypeKind::Optional(_) => "an optional field",
        TypeKind::Array(array) if array.minimum_alignment_bits > 1 => {
            "an array that is more aligned than its elements"
        }
        _ if ty.depends_on().is_some_and(|path| location.reference(path).is_none()) => {
            "a length or a tag that has a role, or lies inside a variant or another array"
        }
        _ => return Ok(()),
    };
    Err(location.inexact(what))
}

/// The positions within a byte at which a field may end, each as a number of bits and their byte
/// order.
#[derive(Clone, PartialEq, Eq)]
struct Ends(HashSet<Option<(u64, ByteOrder)>>);

/// The byte order changes inside a byte, at the field with these names.
struct Clash(Vec<Arc<str>>);

/// Checks that a reader can tell where each of `events` ends. Returns whether all start on a byte.
pub(super) fn check_boundaries(
    metadata: &Metadata,
    stream: &StreamClass,
    events: &[&EventClass],
    location: &mut FieldLocation,
) -> Result<bool, Refusal> {
    let has = |role| stream.packet_context().is_some_and(|ty| ty.has_role(role));
    let counts_bits = has(Role::ContentSize) && has(Role::PacketSize);
    let after = |ends: &Ends, scopes: &[Option<&Type>], location: &FieldLocation| {
        let ends = scopes.iter().copied().flatten().try_fold(ends.clone(), Ends::after);
        match ends {
            Err(Clash(names)) => {
                Err(location.inexact_at(&names, "a change of byte order inside a byte"))
            }
            Ok(ends) if !counts_bits && ends != Ends::on_byte() => Err(location.inexact(
                "an end inside a byte, in a stream without both `content_size` and `packet_size`",
            )),
            Ok(ends) => Ok(ends),
        }
    };
    let mut starts =
        after(&Ends::on_byte(), &[metadata.packet_header(), stream.packet_context()], location)?;
    loop {
        let known = starts.0.len();
        for event in events {
            location.enter_event(event.name());
            let scopes = [
                stream.event_header(),
                stream.common_context(),
                event.specific_context(),
                event.payload(),
            ];
            if scopes.into_iter().flatten().all(is_void) {
                return Err(location.inexact("an event of no bits"));
            }
            let ends = after(&starts, &scopes, location)?;
            starts.0.extend(ends.0);
        }
        if starts.0.len() == known {
            location.enter_stream(stream.id());
            return Ok(starts == Ends::on_byte());
        }
    }
}

fn is_void(ty: &Type) -> bool {
    match ty.kind() {
        _ if ty.length() == Some(&Length::Fixed(0)) => true,
        TypeKind::Struct(_) => ty.members().iter().all(|member| is_void(member.ty())),
        TypeKind::Array(array) => is_void(&array.element),
        _ => false,
    }
}

impl Ends {
    fn on_byte() -> Self {
        Self([None].into())
    }

    fn align(self, alignment_bits: u64) -> Self {
        let aligned = |(taken, order): (u64, _)| (taken.next_multiple_of(alignment_bits), order);
        Self(self.0.into_iter().map(|end| end.map(aligned).filter(|it| it.0 < 8)).collect())
    }

    /// Returns where a field of type `ty` may end, if it starts at one of these positions.
    fn after(self, ty: &Type) -> Result<Self, Clash> {
        let mut ends = self.align(ty.alignment_bits());
        if let Some(bits) = ty.bits() {
            // An order that clashes only for some values is an error when such a value is written.
            ends.0.retain(|end| end.is_none_or(|(_, order)| order == bits.byte_order));
            let taken =
                ends.0.iter().map(|end| (end.map_or(0, |it| it.0) + bits.size_bits % 8) % 8);
            ends.0 = taken.map(|taken| (taken != 0).then_some((taken, bits.byte_order))).collect();
            return if ends.0.is_empty() { Err(Clash(Vec::new())) } else { Ok(ends) };
        }
        match ty.kind() {
            TypeKind::Struct(fields) => fields.members.iter().try_fold(ends, |ends, member| {
                let outward = |Clash(inner)| Clash([vec![member.name.clone()], inner].concat());
                ends.after(member.ty()).map_err(outward)
            }),
            TypeKind::Array(array) => ends.after_elements(&array.element, &array.length),
            TypeKind::Variant(variant) => {
                let options = variant.options().iter().map(|it| ends.clone().after(&it.ty));
                let all = options.collect::<Result<Vec<_>, _>>()?.into_iter().flat_map(|it| it.0);
                Ok(if variant.options().is_empty() { ends } else { Self(all.collect()) })
            }
            _ => Ok(ends),
        }
    }

    fn after_elements(mut self, element: &Type, length: &Length) -> Result<Self, Clash> {
        // A byte has eight places, so the ends of a long array repeat every eight elements.
        let count = match *length {
            Length::Fixed(count) => count.min(16 + count % 8),
            _ => 16,
        };
        for _ in 0..count {
            let mut next = self.clone().after(element)?;
            if !matches!(length, Length::Fixed(_)) {
                next.0.extend(&self.0);
            }
            if next == self {
                break;
            }
            self = next;
        }
        Ok(self)
    }
}
