use crate::{fits_unsigned, mask};

/// A range of bits inside a word, as the tables of a specification give it.
///
/// ```
/// use trace_bits::WordField;
///
/// const SIZE: WordField = WordField::new(4, 15);
/// assert_eq!(SIZE.get(0x0023_0014), 1);
/// assert_eq!(SIZE.pack(0xfff), Some(0xfff0));
/// assert_eq!(SIZE.pack(0x1000), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WordField {
    low_bit: u32,
    size_bits: u32,
}

impl WordField {
    /// The bits from `low_bit` to `high_bit`, both included; bit 0 is the least significant.
    ///
    /// # Panics
    ///
    /// If the range is empty or passes bit 63. In a `const`, that is a compile error.
    #[must_use]
    pub const fn new(low_bit: u32, high_bit: u32) -> Self {
        assert!(low_bit <= high_bit && high_bit < 64, "the bits must lie in a 64-bit word");
        Self { low_bit, size_bits: high_bit - low_bit + 1 }
    }

    /// The greatest value that the field holds.
    #[inline]
    #[must_use]
    pub const fn max(self) -> u64 {
        mask(self.size_bits)
    }

    /// The field's value in `word`.
    #[inline]
    #[must_use]
    pub const fn get(self, word: u64) -> u64 {
        word >> self.low_bit & self.max()
    }

    /// A word that holds only `value` in this field; `None` if it does not fit.
    #[inline]
    #[must_use]
    pub const fn pack(self, value: u64) -> Option<u64> {
        if fits_unsigned(value, self.size_bits) { Some(value << self.low_bit) } else { None }
    }
}
