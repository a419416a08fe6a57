//! How mismatches are worded.

use ctf_core::__private::{Field, Invalid, Type as Rust};
use ctf_metadata::{Length, Type, TypeKind};

use super::choice::recorded_type;
use crate::Trace;

pub(super) const WRITE_ONLY: &str = "can only be written; read a reference as its owned form, \
    and a field with `display` or `debug` as a `String`";

/// Describes a type of the trace for an error message.
pub(super) fn found(ty: &Type) -> String {
    let size =
        ty.bits().map_or("variable length".into(), |bits| format!("{} bits", bits.size_bits()));
    match (ty.kind(), ty.length()) {
        (TypeKind::Integer(integer), _) if integer.is_signed() => {
            format!("a signed integer of {size}")
        }
        (TypeKind::Integer(_), _) => format!("an unsigned integer of {size}"),
        (TypeKind::Float(_), _) => format!("a float of {size}"),
        (TypeKind::BitMap(_), _) => format!("a bit array of {size}"),
        (TypeKind::Bool(_), _) => "a boolean".into(),
        (TypeKind::Text(text), _) if text.encoding().unit_bytes() > 1 => {
            format!("text in UTF-{}", 8 * text.encoding().unit_bytes())
        }
        (TypeKind::Text(_), _) => "text".into(),
        (TypeKind::Struct(_), _) => "a struct".into(),
        (TypeKind::Variant(_), _) => "a variant".into(),
        (_, Some(Length::Fixed(count))) => format!("an array of {count} elements"),
        (_, Some(_)) => "a sequence".into(),
        _ => "an optional".into(),
    }
}

/// Describes a Rust type for an error message.
pub(super) fn wanted(field: Field) -> String {
    match *field.ty {
        Rust::Integer { .. } if field.format.is_closed => "an enum without data".into(),
        Rust::Integer { size_bits, is_signed } => {
            format!("`{}{size_bits}`", if is_signed { 'i' } else { 'u' })
        }
        Rust::Float { size_bits } => format!("`f{size_bits}`"),
        Rust::Bool => "`bool`".into(),
        Rust::Text { is_borrowed: true } => "borrowed text".into(),
        Rust::Text { .. } => "text".into(),
        Rust::Array { count, .. } => format!("an array of {count}"),
        Rust::Sequence { .. } => "a sequence".into(),
        Rust::Variant(_) => "an enum with data".into(),
        _ => "a struct".into(),
    }
}

pub(super) fn invalid(why: Invalid) -> &'static str {
    match why {
        Invalid::BadText => "is not valid text; `RawStr` takes any bytes",
        Invalid::NoVariant => "has a value that no variant of its enum has",
        Invalid::NoBool => "is neither 0 nor 1",
        Invalid::TooBig => "is too big for its type",
        Invalid::Missing => "is marked as missing, and is no `Option`",
        Invalid::Unconvertible => "cannot be converted to its type",
        Invalid::NoDefault => {
            "skips a field whose type has no `Default`; give that `default = path`"
        }
        Invalid::Static => "cannot be borrowed for `'static`; give the struct a lifetime",
        Invalid::Unbound => "cannot be read as its type",
    }
}

/// Suggests the event that `name` most likely stands for.
pub(super) fn hint(trace: &Trace, name: &str) -> String {
    if let Some(path) = trace.classes().filter(|it| it.name() == name).find_map(recorded_type) {
        return format!(" but that of `{path}`; state its `name` to read that");
    }
    let distance = |other: &str| match other.rsplit(':').next() == Some(name) {
        true => 0,
        false => strsim::osa_distance(name, other),
    };
    let nearest = trace.classes().map(|class| (distance(class.name()), class.name())).min();
    let near = nearest.filter(|&(distance, _)| distance <= name.len() / 3);
    near.map_or_else(String::new, |(_, near)| format!("; did you mean `{near}`?"))
}
