//! Converts a type of any CTF version to the trace's version, and builds the plan that writes it.

use std::boxed::Box;
use std::collections::HashMap;
use std::format;
use std::string::{String, ToString};
use std::sync::Arc;
use std::vec::Vec;

use ctf_core::ByteOrder;
use ctf_metadata::{
    Array, Bits, FieldPath, Float, Integer, Length, Member, Scope, Struct, Type, TypeKind,
};

use super::encode::{Count, Number, Plan, Step};
use crate::{Error, ErrorKind, Version};

/// Every integer and boolean has a register, since a class that is added later may refer to it.
pub(super) type Registers = HashMap<FieldPath, usize>;

pub(super) struct Lowering<'a> {
    pub(super) version: Version,
    pub(super) order: ByteOrder,
    pub(super) registers: &'a mut Registers,
    /// What the scopes belong to, for errors.
    pub(super) owner: &'a str,
}

/// The way to the field that is being lowered.
struct FieldLocation {
    scope: Scope,
    names: Vec<Arc<str>>,
}

impl FieldLocation {
    fn path(&self) -> FieldPath {
        FieldPath::new(self.scope, self.names.iter().cloned())
    }
}

impl Lowering<'_> {
    pub(super) fn scope(
        &mut self,
        scope: Scope,
        ty: Option<&Type>,
    ) -> Result<(Option<Type>, Plan), Error> {
        let location = &mut FieldLocation { scope, names: Vec::new() };
        let (lowered, plan) = self.field(location, ty.unwrap_or(&Struct::new([]).into()))?;
        Ok((ty.and(Some(lowered)), plan))
    }

    fn field(&mut self, location: &mut FieldLocation, ty: &Type) -> Result<(Type, Plan), Error> {
        let (ty, step): (Type, Step) = match ty.kind() {
            TypeKind::Integer(integer) => {
                let varint = (self.version < Version::V2).then(|| Bits::new(64, self.order));
                let bits = integer.bits().map(|bits| self.bits(bits)).or(varint);
                let lowered = integer.clone().with_bits(bits).with_roles([]);
                (
                    lowered.into(),
                    self.number(location, bits, Number::Integer { is_signed: integer.is_signed() }),
                )
            }
            TypeKind::Float(float) => {
                let float = widened(float.with_bits(self.bits(float.bits())));
                (
                    float.into(),
                    Step::Number { bits: Some(float.bits()), kind: Number::Float, register: None },
                )
            }
            TypeKind::Bool(bits) => {
                let bits = self.bits(*bits);
                (
                    TypeKind::Bool(bits).into(),
                    self.number(location, Some(bits), Number::Integer { is_signed: false }),
                )
            }
            TypeKind::BitMap(map) => {
                let (bits, kind) = (self.bits(map.bits()), Number::Integer { is_signed: false });
                (map.clone().with_bits(bits).into(), self.number(location, Some(bits), kind))
            }
            TypeKind::Text(text) => {
                let (length, count) =
                    text.length().map(|it| self.length(location, it)).transpose()?.unzip();
                let unit_bytes = text.encoding().unit_bytes();
                (text.clone().with_length(length).into(), Step::Text { count, unit_bytes })
            }
            TypeKind::Blob(blob) => {
                let (length, count) = self.length(location, blob.length())?;
                (blob.clone().with_length(length).with_roles([]).into(), Step::Blob(count))
            }
            TypeKind::Struct(fields) => self.structure(location, fields)?,
            TypeKind::Array(array) => self.array(location, array)?,
            TypeKind::Variant(variant) => {
                let register = self.register(location, variant.tag())?;
                let (mut options, mut plans) = (Vec::new(), Vec::new());
                for option in variant.options() {
                    let (ty, plan) = self.inner(location, option.ty())?;
                    options.push(option.clone().with_ty(ty));
                    plans.push((option.ranges().clone(), plan));
                }
                (
                    variant.clone().with_options(options).into(),
                    Step::Variant { register, options: plans },
                )
            }
            TypeKind::Optional(optional) => {
                let (register, ranges) =
                    (self.register(location, optional.selector())?, optional.ranges().cloned());
                let (content, plan) = self.inner(location, optional.content())?;
                (
                    optional.clone().with_content(content).into(),
                    Step::Optional { register, ranges, content: plan.into() },
                )
            }
            _ => return Err(self.inexpressible(location, "its kind of type is unknown")),
        };
        Ok((ty, Plan { step, place: self.place(location) }))
    }

    /// Drops reversed bit order, and a GNU bit field's unit outside CTF 1.6. Both affect only where
    /// a value is stored.
    fn bits(&self, bits: Bits) -> Bits {
        bits.with_reversed(false)
            .with_unit_bits(bits.unit_bits().filter(|_| self.version == Version::V1_6))
    }

    fn number(&mut self, location: &FieldLocation, bits: Option<Bits>, kind: Number) -> Step {
        let next = self.registers.len();
        Step::Number {
            bits,
            kind,
            register: Some(*self.registers.entry(location.path()).or_insert(next)),
        }
    }

    fn register(&self, location: &FieldLocation, path: &FieldPath) -> Result<usize, Error> {
        let unknown = || {
            self.inexpressible(location, &format!("it depends on `{path}`, which is not written"))
        };
        self.registers.get(path).copied().ok_or_else(unknown)
    }

    /// Converts a length. CTF 1.6 stores it before the elements, and later versions in a separate
    /// field.
    fn length(&self, location: &FieldLocation, length: &Length) -> Result<(Length, Count), Error> {
        let is_old = self.version == Version::V1_6;
        let (register, prefix) = match length {
            Length::Fixed(count) => return Ok((length.clone(), Count::Fixed(*count))),
            Length::Field(path) => {
                (Some(self.register(location, path)?), is_old.then(|| Bits::new(32, self.order)))
            }
            Length::Prefix(prefix) if prefix.bits().is_some_and(|bits| bits.size_bits() <= 64) => {
                (None, prefix.bits().map(|bits| self.bits(bits)))
            }
            _ => return Err(self.inexpressible(location, "only a header can have that length")),
        };
        let lowered = match (prefix, location.names.split_last()) {
            (Some(bits), _) if is_old => Length::Prefix(Integer::new(bits)),
            (Some(_), Some((name, outer))) => {
                let names = outer.iter().cloned().chain([length_name(name).into()]);
                Length::Field(FieldPath::new(location.scope, names))
            }
            _ => length.clone(),
        };
        Ok((lowered, Count::Varying { register, prefix }))
    }

    /// The member that takes over the length that CTF 1.6 stores with `ty`.
    fn made_length(&self, name: &str, ty: &Type) -> Option<Member> {
        let Some(Length::Prefix(prefix)) = ty.length().filter(|_| self.version > Version::V1_6)
        else {
            return None;
        };
        Some(Member::new(length_name(name), Integer::new(self.bits(prefix.bits()?))))
    }

    fn structure(
        &mut self,
        location: &mut FieldLocation,
        fields: &Struct,
    ) -> Result<(Type, Step), Error> {
        let (mut members, mut plans) = (Vec::new(), Vec::new());
        for member in fields.members() {
            location.names.push(member.name().into());
            let (ty, plan) = self.field(location, member.ty())?;
            location.names.pop();
            members.extend(self.made_length(member.name(), member.ty()));
            members.push(member.clone().with_ty(ty));
            plans.push(plan);
        }
        let ty = Type::from(fields.clone().with_members(members));
        Ok((ty.clone(), Step::Struct { alignment_bits: ty.alignment_bits(), members: plans }))
    }

    fn array(
        &mut self,
        location: &mut FieldLocation,
        array: &Array,
    ) -> Result<(Type, Step), Error> {
        let (length, count) = self.length(location, array.length())?;
        let (element, plan) = self.inner(location, array.element())?;
        let minimum_bits =
            if self.version == Version::V2 { array.minimum_alignment_bits() } else { 1 };
        let alignment_bits = element.alignment_bits().max(minimum_bits);
        let ty = Array::new(element, length).with_minimum_alignment_bits(minimum_bits);
        Ok((ty.into(), Step::Array { count, alignment_bits, element: Box::new(plan) }))
    }

    /// Converts an element or an option, and wraps it in a struct if its length needs a member.
    fn inner(&mut self, location: &mut FieldLocation, ty: &Type) -> Result<(Type, Plan), Error> {
        let Some(length) = self.made_length("value", ty) else { return self.field(location, ty) };
        location.names.push("value".into());
        let (ty, plan) = self.field(location, ty)?;
        location.names.pop();
        let ty = Type::from(Struct::new([length, Member::new("value", ty)]));
        let step = Step::Aligned { alignment_bits: ty.alignment_bits(), content: Box::new(plan) };
        Ok((ty, Plan { step, place: self.place(location) }))
    }

    fn place(&self, location: &FieldLocation) -> String {
        match location.names.is_empty() {
            true => self.owner.to_string(),
            false => format!("`{}` of {}", location.path(), self.owner),
        }
    }

    fn inexpressible(&self, location: &FieldLocation, why: &str) -> Error {
        Error::worded(
            ErrorKind::Inexpressible,
            format_args!("cannot express {}: {why}", self.place(location)),
        )
    }
}

fn length_name(name: &str) -> String {
    format!("_{name}_len")
}

/// Replaces an unusual float format with a double, if a double holds its values exactly.
fn widened(float: Float) -> Float {
    let (bits, exponent_bits) = (float.bits(), float.exponent_bits());
    let fits = exponent_bits <= 11 && bits.size_bits() <= exponent_bits + 53;
    let is_single = (bits.size_bits(), exponent_bits) == (32, 8);
    Float::new(bits.with_size_bits(64u64)).filter(|_| fits && !is_single).unwrap_or(float)
}
