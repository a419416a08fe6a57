use std::fmt;

use ctf_metadata::{Bits, ByteOrder};
use trace_bits::read_bits;

/// An integer, float or bit array that needs more than 64 bits.
#[derive(Clone, Copy)]
pub struct Wide<'a> {
    pub(super) data: &'a [u8],
    pub(super) position_bits: u64,
    pub(super) bits: &'a Bits,
}

impl<'a> Wide<'a> {
    /// The width.
    pub fn size_bits(&self) -> u64 {
        self.bits.size_bits()
    }

    /// The bytes of the value, from the most significant. The first is filled up with zeros.
    pub fn bytes(&self) -> impl DoubleEndedIterator<Item = u8> + use<'a> {
        let Self { data, position_bits, bits } = *self;
        (0..bits.size_bits().div_ceil(8)).rev().map(move |index| {
            let (low, size) = (8 * index, (bits.size_bits() - 8 * index).min(8));
            let low_first = (bits.byte_order() == ByteOrder::Little) != bits.is_reversed();
            let offset = if low_first { low } else { bits.size_bits() - low - size };
            let byte = read_bits(data, position_bits + offset, size as u32, bits.byte_order())
                .unwrap_or(0) as u8;
            if bits.is_reversed() { byte.reverse_bits() >> (8 - size) } else { byte }
        })
    }
}

impl fmt::Debug for Wide<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("0x")?;
        self.bytes().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}
