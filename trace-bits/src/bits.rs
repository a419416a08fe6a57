use core::fmt;

use crate::{ByteOrder, fits_unsigned, mask};

/// A field of 1 to 64 bits whose shifts are worked out once, to be read many times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BitField {
    mask: u64,
    /// The number of bits of a 64-bit word that the field does not use.
    unused_bits: u8,
    order: ByteOrder,
}

impl BitField {
    /// Describes a field; `None` unless `size_bits` is 1 to 64.
    #[inline]
    #[must_use]
    pub const fn new(size_bits: u32, order: ByteOrder) -> Option<Self> {
        match size_bits {
            1..=64 => {
                Some(Self { mask: mask(size_bits), unused_bits: 64 - size_bits as u8, order })
            }
            _ => None,
        }
    }

    /// The field's width.
    #[inline]
    #[must_use]
    pub const fn size_bits(self) -> u32 {
        64 - self.unused_bits as u32
    }

    /// The field's byte order.
    #[inline]
    #[must_use]
    pub const fn order(self) -> ByteOrder {
        self.order
    }

    /// Returns a mask with as many low bits set as the field has.
    #[inline]
    #[must_use]
    pub const fn mask(self) -> u64 {
        self.mask
    }

    /// Reads the field that starts `offset_bits` into `data`. Returns `None` if it runs past the
    /// end of `data`.
    #[inline(always)]
    #[must_use]
    pub fn read(&self, data: &[u8], offset_bits: u64) -> Option<u64> {
        self.read_to_top(data, offset_bits).map(|word| word.wrapping_shr(self.unused_bits.into()))
    }

    /// Like `read`, for a field in two's complement.
    #[inline(always)]
    #[must_use]
    pub fn read_signed(&self, data: &[u8], offset_bits: u64) -> Option<i64> {
        let word = self.read_to_top(data, offset_bits)?;
        Some(word.cast_signed().wrapping_shr(self.unused_bits.into()))
    }

    /// Places the field at a fixed offset. Returns `None` if it would span nine bytes, or the
    /// offset in bytes does not fit 32 bits.
    #[must_use]
    pub fn at(self, offset_bits: u64) -> Option<PlacedField> {
        let skip = (offset_bits % 8) as u32;
        let after = u32::from(self.unused_bits).checked_sub(skip)?;
        Some(PlacedField {
            offset_bytes: (offset_bits / 8).try_into().ok()?,
            shift: if self.order == ByteOrder::Little { skip } else { after },
            mask: self.mask,
            order: self.order,
        })
    }

    /// A word whose highest bits are the field.
    #[inline(always)]
    fn read_to_top(&self, data: &[u8], offset_bits: u64) -> Option<u64> {
        let start = usize::try_from(offset_bits / 8).ok()?;
        let (skip, unused) = ((offset_bits % 8) as u32, u32::from(self.unused_bits));
        match data.get(start..start.checked_add(8)?).and_then(<[u8]>::first_chunk) {
            Some(&word) if skip <= unused => Some(match self.order {
                ByteOrder::Little => u64::from_le_bytes(word).wrapping_shl(unused - skip),
                ByteOrder::Big => u64::from_be_bytes(word) << skip,
            }),
            _ => self.read_awkward(data.get(start..)?, skip).map(|it| it.wrapping_shl(unused)),
        }
    }

    /// Reads a field that spans nine bytes, or that starts in the last seven bytes of the data.
    #[cold]
    fn read_awkward(&self, data: &[u8], skip: u32) -> Option<u64> {
        let end = skip + self.size_bits();
        let bytes = data.get(..end.div_ceil(8) as usize)?;
        let append = |wide: u128, byte: &u8| wide << 8 | u128::from(*byte);
        let wide = match self.order {
            ByteOrder::Little => bytes.iter().rev().fold(0, append) >> skip,
            ByteOrder::Big => bytes.iter().fold(0, append) >> (end.wrapping_neg() % 8),
        };
        Some(wide as u64 & self.mask)
    }
}

/// A [`BitField`] at a fixed offset, which is read with one load, one shift and one mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PlacedField {
    offset_bytes: u32,
    shift: u32,
    mask: u64,
    order: ByteOrder,
}

impl PlacedField {
    /// A field of no bits, which reads as zero. It saves a branch where a field is optional.
    pub const NONE: Self = Self { offset_bytes: 0, shift: 0, mask: 0, order: ByteOrder::Little };

    /// Returns a mask with as many low bits set as the field has.
    #[inline]
    #[must_use]
    pub const fn mask(&self) -> u64 {
        self.mask
    }

    /// Reads the field, whose offset counts from `base_bytes`. Returns `None` unless `data` has
    /// eight bytes starting at the field's first byte.
    #[inline(always)]
    #[must_use]
    pub fn read(&self, data: &[u8], base_bytes: u64) -> Option<u64> {
        let start = usize::try_from(base_bytes.checked_add(self.offset_bytes.into())?).ok()?;
        let word = *data.get(start..start.checked_add(8)?)?.first_chunk()?;
        Some(self.order.u64_from(word).wrapping_shr(self.shift) & self.mask)
    }
}

/// Reads the field of `size_bits` bits that starts `offset_bits` into `data`.
///
/// `None` if the size is not 1 to 64 or the field does not end inside `data`.
#[inline]
#[must_use]
pub fn read_bits(data: &[u8], offset_bits: u64, size_bits: u32, order: ByteOrder) -> Option<u64> {
    BitField::new(size_bits, order)?.read(data, offset_bits)
}

/// Stores `value` in the field of `size_bits` bits that starts `offset_bits` into `data`, and
/// changes no other bit. For a negative number, pass its bits under [`mask`].
///
/// # Errors
///
/// If the field or the value does not fit. Nothing is written then.
#[inline]
pub fn write_bits(
    data: &mut [u8],
    offset_bits: u64,
    size_bits: u32,
    order: ByteOrder,
    value: u64,
) -> Result<(), WriteError> {
    if !(1..=64).contains(&size_bits) {
        return Err(WriteError::InvalidSize);
    }
    if !fits_unsigned(value, size_bits) {
        return Err(WriteError::ValueTooBig);
    }
    let skip = (offset_bits % 8) as u32;
    let end = skip + size_bits;
    let bytes = usize::try_from(offset_bits / 8)
        .ok()
        .and_then(|start| data.get_mut(start..)?.get_mut(..end.div_ceil(8) as usize))
        .ok_or(WriteError::NoRoom)?;
    let place = |bits: u64| match order {
        ByteOrder::Little => (u128::from(bits) << skip).to_le_bytes(),
        ByteOrder::Big => (u128::from(bits) << (128 - end)).to_be_bytes(),
    };
    for ((byte, new), covered) in bytes.iter_mut().zip(place(value)).zip(place(mask(size_bits))) {
        *byte = *byte & !covered | new;
    }
    Ok(())
}

/// Why a field was not written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WriteError {
    /// The size is not 1 to 64 bits.
    InvalidSize,
    /// The value needs more bits than the field has.
    ValueTooBig,
    /// The field does not end inside the buffer.
    NoRoom,
}

impl fmt::Display for WriteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::InvalidSize => "a bit field must have 1 to 64 bits",
            Self::ValueTooBig => "the value is too big for its field",
            Self::NoRoom => "the field does not fit in the buffer",
        })
    }
}

impl core::error::Error for WriteError {}
