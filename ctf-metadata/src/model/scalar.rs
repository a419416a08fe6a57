use std::ops::RangeInclusive;
use std::sync::Arc;

use trace_bits::ByteOrder;

use crate::{Encoding, Role};

record! {
    /// How a field of fixed size lies in the stream.
    #[derive(Copy)]
    Bits {
        /// The width.
        size_bits, with_size_bits: u64 => u64;
        /// The alignment, a power of two. The field starts at a multiple of it, counted from the
        /// start of the packet.
        alignment_bits, with_alignment_bits: u64 => u64;
        /// The byte order.
        byte_order, with_byte_order: ByteOrder => ByteOrder;
        /// CTF 2: whether the bit order is the reverse of the usual one for the byte order.
        is_reversed, with_reversed: bool => bool;
        /// For a GNU bit field, the size of the units that it may not straddle.
        unit_bits, with_unit_bits: Option<u64> => Option<u64>;
    }
}

impl Bits {
    /// A field that is aligned as TSDL does by default: on a byte if its size is whole bytes.
    pub fn new(size_bits: u64, byte_order: ByteOrder) -> Self {
        let alignment_bits = if size_bits.is_multiple_of(8) { 8 } else { 1 };
        Self { size_bits, alignment_bits, byte_order, is_reversed: false, unit_bits: None }
    }
}

/// The base in which people want to read an integer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Base {
    /// Base 2.
    Binary = 2,
    /// Base 8.
    Octal = 8,
    /// Base 10.
    #[default]
    Decimal = 10,
    /// Base 16.
    Hexadecimal = 16,
}

impl Base {
    pub(crate) fn from_radix(radix: i128) -> Option<Self> {
        let all = [Self::Binary, Self::Octal, Self::Decimal, Self::Hexadecimal];
        all.into_iter().find(|&base| base as i128 == radix)
    }
}

/// A set of integers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ranges(Arc<[RangeInclusive<i128>]>);

impl Ranges {
    /// The ranges as declared. They may overlap.
    pub fn as_slice(&self) -> &[RangeInclusive<i128>] {
        &self.0
    }

    /// Whether any range holds `value`.
    #[inline]
    pub fn contains(&self, value: i128) -> bool {
        self.0.iter().any(|range| *range.start() <= value && value <= *range.end())
    }
}

impl FromIterator<RangeInclusive<i128>> for Ranges {
    fn from_iter<I: IntoIterator<Item = RangeInclusive<i128>>>(ranges: I) -> Self {
        Self(ranges.into_iter().collect())
    }
}

record! {
    /// A label of an enumeration, or a flag of a bit map.
    Mapping {
        /// The label.
        label, with_label: Arc<str> => &str;
        /// The values that have this label. For a flag, they are the indexes of its bits.
        ranges, with_ranges: Ranges => &Ranges;
    }
}

impl Mapping {
    /// Gives `label` to the values in `ranges`.
    pub fn new(
        label: impl Into<Arc<str>>,
        ranges: impl IntoIterator<Item = RangeInclusive<i128>>,
    ) -> Self {
        Self { label: label.into(), ranges: ranges.into_iter().collect() }
    }
}

record! {
    /// An integer. With mappings, it is an enumeration.
    #[derive(Default)]
    Integer {
        /// The layout; `None` for CTF 2's variable-length integers, which are LEB128.
        bits, with_bits: Option<Bits> => Option<Bits>;
        /// Whether it is in two's complement.
        is_signed, with_signed: bool => bool;
        /// The base in which to show it.
        base, with_base: Base => Base;
        /// TSDL: the encoding, if it is a character. Arrays of such bytes are [`Text`](crate::Text).
        encoding, with_encoding: Option<Encoding> => Option<Encoding>;
        /// The labels, each once, in the order declared.
        mappings, with_mappings: Arc<[Mapping]> => &[Mapping];
        /// The integer's special meanings for the reader.
        roles, with_roles: Vec<Role> => &[Role];
    }
}

impl Integer {
    /// An unsigned, decimal integer of fixed size.
    pub fn new(bits: Bits) -> Self {
        Self { bits: Some(bits), ..Self::default() }
    }

    pub(crate) fn alignment_bits(&self) -> u64 {
        self.bits.map_or(8, |bits| bits.alignment_bits.max(bits.unit_bits.unwrap_or(1)))
    }
}

record! {
    /// A binary floating-point number laid out as in IEEE 754.
    #[derive(Copy)]
    Float {
        /// The layout.
        bits, with_bits: Bits => Bits;
        /// The width of the exponent. One bit is the sign, and the rest are the fraction.
        exponent_bits, with_exponent_bits: u64 => u64;
    }
}

impl Float {
    /// The interchange format of that size; `None` if IEEE 754 has none.
    pub fn new(bits: Bits) -> Option<Self> {
        let exponent_bits = match bits.size_bits {
            16 => 5,
            32 => 8,
            64 => 11,
            size @ 128.. if size.is_multiple_of(32) => {
                (4.0 * (size as f64).log2()).round() as u64 - 13
            }
            _ => return None,
        };
        Some(Self { bits, exponent_bits })
    }
}

record! {
    /// CTF 2: bits that are not a number. Without flags, it is a bit array.
    BitMap {
        /// The layout.
        bits, with_bits: Bits => Bits;
        /// The flags. One is on if any of its bits is; bit 0 is the least significant.
        flags, with_flags: Arc<[Mapping]> => &[Mapping];
    }
}

impl BitMap {
    /// A bit array.
    pub fn new(bits: Bits) -> Self {
        Self { bits, flags: Arc::default() }
    }
}
