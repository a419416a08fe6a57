//! Fields and their values, decoded when they are asked for.

mod compound;
mod text;
mod wide;

use std::fmt;

use ctf_metadata::{Encoding, Float, Mapping, Type, TypeKind};
use trace_bits::{BitField, mask};

use crate::plan::{ABSENT, Access, Extent, Node, QuickInteger};
pub use compound::{Array, Struct};
pub use text::Text;
pub use wide::Wide;

/// Framed bytes.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(crate) data: &'a [u8],
    pub(crate) tape: &'a [u64],
    /// A wrapping offset that is added to every position. It is nonzero if the bytes have moved, or
    /// for an array's element.
    pub(crate) shift_bits: u64,
}

impl QuickInteger {
    /// The bits, in the run that starts where `slot` says.
    #[inline(always)]
    pub(crate) fn read(&self, view: &View<'_>, slot: usize) -> Option<u64> {
        self.field.read(view.data, view.tape.get(slot)?.wrapping_add(view.shift_bits) / 8)
    }

    /// Returns the sign-extended bits of `field`. `self` and `slot` must belong to that field.
    #[inline(always)]
    pub(crate) fn extended(&self, field: &Field<'_>, slot: usize) -> u64 {
        match self.read(&field.view, slot) {
            Some(raw) => extend(raw, self.sign_bit).cast_unsigned(),
            None => field.outlined(|field| field.as_i128().unwrap_or(0) as u64),
        }
    }
}

/// The value of a [`Field`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Value<'a> {
    /// An optional that is not there, or a CTF 1.6 field that is marked as missing.
    Absent,
    /// A boolean.
    Bool(bool),
    /// An unsigned integer or enumeration, a bit array or a bit map.
    Unsigned(u64),
    /// A signed integer or enumeration.
    Signed(i64),
    /// A floating-point number, widened exactly.
    Float(f64),
    /// A number that needs more than 64 bits.
    Wide(Wide<'a>),
    /// A string.
    Text(Text<'a>),
    /// Bytes.
    Blob(&'a [u8]),
    /// Named members.
    Struct(Struct<'a>),
    /// The elements of an array or a sequence.
    Array(Array<'a>),
    /// The option that a variant holds, under that option's name.
    Variant(Field<'a>),
    /// The content of an optional that is there.
    Optional(Field<'a>),
}

/// A field of an event or a packet.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub(crate) node: &'a Node,
    pub(crate) view: View<'a>,
}

impl<'a> Field<'a> {
    /// The name of a member or an option; empty for an element.
    #[inline]
    pub fn name(&self) -> &'a str {
        &self.node.name
    }

    /// The type.
    #[inline]
    pub fn ty(&self) -> &'a Type {
        &self.node.ty
    }

    /// Decodes the value.
    #[inline(always)]
    pub fn value(&self) -> Value<'a> {
        match self.quick() {
            Some((raw, 0)) => return Value::Unsigned(raw),
            Some((raw, sign_bit)) => return Value::Signed(extend(raw, sign_bit)),
            None if self.is_missing() => return Value::Absent,
            None => {}
        }
        match &self.node.access {
            Access::Unsigned(field) => Value::Unsigned(self.raw(field)),
            Access::Signed(field) => Value::Signed(self.signed(field)),
            Access::Float32(field) => Value::Float(f32::from_bits(self.raw(field) as u32).into()),
            Access::Float64(field) => Value::Float(f64::from_bits(self.raw(field))),
            Access::Terminated(encoding) => {
                Value::Text(Text::whole(self.bytes(Extent::Taped), *encoding))
            }
            Access::Padded(encoding, extent) => Value::Text(self.padded(*extent, *encoding)),
            Access::Struct(members) => Value::Struct(Struct { members, view: self.view }),
            Access::Packed { .. } | Access::Framed { .. } => Value::Array(self.elements()),
            _ => self.outlined(Self::rare_value),
        }
    }

    /// Returns the elements of an array. Any other field gives an empty array.
    #[inline(always)]
    pub(crate) fn elements(&self) -> Array<'a> {
        let none =
            Array { element: self.node, view: self.view, length: 0, stride_bits: 0, slots: 0 };
        match self.node.access {
            Access::Packed { ref element, count, stride_bits } => {
                let shift_bits = self.view.shift_bits.wrapping_add(self.node.offset_bits);
                let view = View { shift_bits, ..self.view_from(self.node.slot) };
                Array { element, view, length: self.extent(count), stride_bits, ..none }
            }
            Access::Framed { ref element, slots } => {
                let view = self.view_from(self.slot(self.node.slot) as usize);
                Array { element, view, length: self.extent(Extent::Taped), slots, ..none }
            }
            _ => none,
        }
    }

    /// Returns the bytes of an array whose elements are bytes.
    #[inline(always)]
    pub(crate) fn element_bytes(&self) -> Option<&'a [u8]> {
        let Access::Packed { count, .. } = self.node.access else { return None };
        self.rest()?.get(..self.extent(count))
    }

    /// Returns the bytes of a string, or `None` if its code units are wider than a byte.
    #[inline(always)]
    pub(crate) fn as_utf8_bytes(&self) -> Option<&'a [u8]> {
        match self.node.access {
            Access::Padded(encoding, extent) if encoding.unit_bytes() == 1 => {
                Some(Text::padded(self.rest()?, self.extent(extent), encoding).as_bytes())
            }
            Access::Terminated(encoding) if encoding.unit_bytes() == 1 => {
                self.rest()?.get(..self.extent(Extent::Taped))
            }
            _ => None,
        }
    }

    /// Any integer that the shortcut reaches, extended by its own sign.
    #[inline(always)]
    pub(crate) fn quick_integer(&self) -> Option<u64> {
        self.quick().map(|(raw, sign_bit)| extend(raw, sign_bit).cast_unsigned())
    }

    /// Calls `read` out of line. The parts go in registers, so that callers need not keep a copy
    /// of every field in memory for a call that they seldom make.
    #[inline(always)]
    pub(crate) fn outlined<T>(&self, read: impl FnOnce(&Self) -> T) -> T {
        #[inline(never)]
        fn call<'a, T>(
            node: &'a Node,
            data: &'a [u8],
            tape: &'a [u64],
            shift_bits: u64,
            read: impl FnOnce(&Field<'a>) -> T,
        ) -> T {
            read(&Field { node, view: View { data, tape, shift_bits } })
        }
        call(self.node, self.view.data, self.view.tape, self.view.shift_bits, read)
    }

    fn rare_value(&self) -> Value<'a> {
        let (data, slot) = (self.view.data, self.slot(self.node.slot));
        let inner = |node| Field { node, view: self.view };
        match &self.node.access {
            Access::Blob(extent) => Value::Blob(self.bytes(*extent)),
            Access::Variant(options) => {
                options.get(slot as usize).map_or(Value::Absent, |it| Value::Variant(inner(it)))
            }
            Access::Optional(content) if slot != ABSENT => Value::Optional(inner(content)),
            Access::Reversed(integer) if integer.is_signed => {
                Value::Signed(integer.value(data, self.position()) as i64)
            }
            Access::Reversed(integer) => Value::Unsigned(integer.raw(data, self.position())),
            Access::Bool(field) => Value::Bool(self.raw(field) != 0),
            Access::OddFloat(integer, float) => {
                Value::Float(widen(integer.raw(data, self.position()), float))
            }
            Access::Varint { is_signed: true } => Value::Signed(slot.cast_signed()),
            Access::Varint { is_signed: false } => Value::Unsigned(slot),
            Access::Wide(bits) => Value::Wide(Wide { data, position_bits: self.position(), bits }),
            _ => Value::Absent,
        }
    }

    /// The value of an integer or enumeration that is not negative.
    #[inline(always)]
    pub fn as_u64(&self) -> Option<u64> {
        match self.quick() {
            Some((raw, sign_bit)) => (raw & sign_bit == 0).then_some(raw),
            None => self.outlined(|field| field.as_i128()?.try_into().ok()),
        }
    }

    /// Returns the value of an integer or enumeration, if it fits in an `i64`.
    #[inline(always)]
    pub fn as_i64(&self) -> Option<i64> {
        match self.quick() {
            Some((raw, sign_bit @ 1..)) => Some(extend(raw, sign_bit)),
            _ => self.outlined(|field| field.as_i128()?.try_into().ok()),
        }
    }

    /// The value of any integer or enumeration of at most 64 bits.
    #[inline]
    pub fn as_i128(&self) -> Option<i128> {
        match self.value() {
            Value::Unsigned(number) => Some(number.into()),
            Value::Signed(number) => Some(number.into()),
            _ => None,
        }
    }

    /// The value of a floating-point number.
    #[inline(always)]
    pub fn as_f64(&self) -> Option<f64> {
        match &self.node.access {
            _ if self.is_missing() => None,
            Access::Float32(field) => Some(f32::from_bits(self.raw(field) as u32).into()),
            Access::Float64(field) => Some(f64::from_bits(self.raw(field))),
            _ => self.outlined(|field| {
                if let Value::Float(it) = field.rare_value() { Some(it) } else { None }
            }),
        }
    }

    /// The value of a string.
    #[inline(always)]
    pub fn as_text(&self) -> Option<Text<'a>> {
        match &self.node.access {
            _ if self.is_missing() => None,
            Access::Terminated(encoding) => Some(Text::whole(self.bytes(Extent::Taped), *encoding)),
            Access::Padded(encoding, extent) => Some(self.padded(*extent, *encoding)),
            _ => None,
        }
    }

    /// Returns all bytes of a string that has a length, including those after the terminating zero.
    #[doc(hidden)]
    pub fn as_padded_text(&self) -> Option<&'a [u8]> {
        match self.node.access {
            Access::Padded(_, extent) if !self.is_missing() => Some(self.bytes(extent)),
            _ => None,
        }
    }

    /// For a variant, returns the index of the selected option among its type's options.
    pub fn option_index(&self) -> Option<usize> {
        matches!(self.node.access, Access::Variant(_)).then(|| self.slot(self.node.slot) as usize)
    }

    /// The labels of an enumeration's value, or the flags that are on in a bit map, as declared.
    pub fn labels(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let (mappings, flags) = match self.ty().kind() {
            TypeKind::Integer(integer) => (integer.mappings(), &[][..]),
            TypeKind::BitMap(map) => (&[][..], map.flags()),
            _ => (&[][..], &[][..]),
        };
        let value = self.as_i128();
        let places = value.map(|number| self.ty().mappings_of(number)).into_iter().flatten();
        let is_on = move |flag: &&Mapping| {
            (0..64).any(|bit| value.unwrap_or(0) >> bit & 1 == 1 && flag.ranges().contains(bit))
        };
        places.map(|place| &mappings[place]).chain(flags.iter().filter(is_on)).map(Mapping::label)
    }

    /// The bits of an integer and its sign bit, if the shortcut reaches them.
    #[inline(always)]
    fn quick(&self) -> Option<(u64, u64)> {
        let quick = self.node.quick.as_ref()?;
        Some((quick.read(&self.view, self.node.slot)?, quick.sign_bit))
    }

    #[inline(always)]
    pub(crate) fn is_missing(&self) -> bool {
        self.node.missing_slot.is_some_and(|slot| self.slot(slot as usize) != 0)
    }

    #[inline(always)]
    fn slot(&self, slot: usize) -> u64 {
        self.view.tape.get(slot).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn view_from(&self, slot: usize) -> View<'a> {
        View { tape: self.view.tape.get(slot..).unwrap_or_default(), ..self.view }
    }

    #[inline(always)]
    fn position(&self) -> u64 {
        self.slot(self.node.slot)
            .wrapping_add(self.node.offset_bits)
            .wrapping_add(self.view.shift_bits)
    }

    #[inline(always)]
    fn raw(&self, field: &BitField) -> u64 {
        field.read(self.view.data, self.position()).unwrap_or(0)
    }

    #[inline(always)]
    fn signed(&self, field: &BitField) -> i64 {
        field.read_signed(self.view.data, self.position()).unwrap_or(0)
    }

    #[inline(always)]
    fn extent(&self, extent: Extent) -> usize {
        match extent {
            Extent::Fixed(count) => count as usize,
            Extent::Taped => self.slot(self.node.slot + 1) as usize,
        }
    }

    #[inline(always)]
    fn padded(&self, extent: Extent, encoding: Encoding) -> Text<'a> {
        match self.rest() {
            Some(rest) => Text::padded(rest, self.extent(extent), encoding),
            None => Text::whole(&[], encoding),
        }
    }

    /// The bytes from the field's first on.
    #[inline(always)]
    fn rest(&self) -> Option<&'a [u8]> {
        let run = self.view.tape.get(self.node.slot)?.wrapping_add(self.view.shift_bits);
        self.view.data.get((run.wrapping_add(self.node.offset_bits) / 8) as usize..)
    }

    #[inline(always)]
    fn bytes(&self, extent: Extent) -> &'a [u8] {
        self.rest().and_then(|rest| rest.get(..self.extent(extent))).unwrap_or_default()
    }
}

impl fmt::Debug for Field<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value().fmt(f)
    }
}

#[inline(always)]
fn extend(raw: u64, sign_bit: u64) -> i64 {
    (raw ^ sign_bit).wrapping_sub(sign_bit).cast_signed()
}

/// The value of a float whose exponent and fraction both fit a double's.
fn widen(raw: u64, float: &Float) -> f64 {
    let exponent_bits = float.exponent_bits() as u32;
    let fraction_bits = float.bits().size_bits() as u32 - exponent_bits - 1;
    let (exponent, fraction) =
        (raw >> fraction_bits & mask(exponent_bits), raw & mask(fraction_bits));
    let scale = |exponent: u64| 2f64.powi(exponent as i32 - mask(exponent_bits - 1) as i32);
    let fractional = fraction as f64 / (1u64 << fraction_bits) as f64;
    let magnitude = match exponent {
        0 => fractional * scale(1),
        _ if exponent < mask(exponent_bits) => (1.0 + fractional) * scale(exponent),
        _ if fraction == 0 => f64::INFINITY,
        _ => f64::NAN,
    };
    if raw >> (exponent_bits + fraction_bits) == 1 { -magnitude } else { magnitude }
}
