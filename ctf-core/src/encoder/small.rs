//! The encoder's work on a microcontroller, as functions that all fields share.
//!
//! On such a target each field costs one call, whose arguments fit in the registers of a Cortex-M.

use trace_bits::ByteOrder;

use super::{Cause, Encoder};
use crate::describe::Layout;

/// Why a shared function failed. Unlike [`Cause`], this type shows the compiler that neither case
/// needs the field's name.
#[derive(Clone, Copy)]
enum Failure {
    Full,
    OrderChange,
}

/// A size in the low byte, and the exponent of an alignment in the next.
type Shape = u32;

impl Encoder<'_> {
    /// Aligns and writes `value`, which fits `layout`.
    #[inline(always)]
    pub(super) fn put_shared(
        &mut self,
        value: u64,
        layout: Layout,
        order: ByteOrder,
    ) -> Result<(), Cause> {
        let shape = layout.size_bits | layout.alignment_bits.trailing_zeros() << 8;
        let written = match layout.size_bits {
            ..=32 => self.put_word(value as u32, shape, order),
            _ => self.put_wide(value, shape, order),
        };
        written.map_err(|failure| match failure {
            Failure::Full => Cause::Full,
            Failure::OrderChange => Cause::OrderChange,
        })
    }

    #[inline(never)]
    fn put_wide(&mut self, value: u64, shape: Shape, order: ByteOrder) -> Result<(), Failure> {
        let (low, high, high_bits) = (value as u32, (value >> 32) as u32, (shape & 0xff) - 32);
        let (first, second, second_bits) = match order {
            ByteOrder::Little => (low, high, high_bits),
            ByteOrder::Big => (high, low, 32),
        };
        self.put_word(first, shape - second_bits, order)?;
        self.put_word(second, second_bits, order)
    }

    /// Writes up to 32 bits, with a fast path for a whole word that needs no padding.
    #[inline(never)]
    fn put_word(&mut self, value: u32, shape: Shape, order: ByteOrder) -> Result<(), Failure> {
        let below = ((1u32.wrapping_shl(shape >> 8) - 1) / 8) as usize;
        if shape as u8 != 32 || self.taken_bits != 0 || self.offset_bytes() & below != 0 {
            return self.put_bits(value, shape, order);
        }
        self.whole_bytes(value.into(), 32, order).map_err(|_| Failure::Full)
    }

    #[inline(never)]
    fn put_bits(&mut self, value: u32, shape: Shape, order: ByteOrder) -> Result<(), Failure> {
        let (mut left, exponent) = (shape & 0xff, shape >> 8);
        if exponent != 0 && !self.align_shared(1u32.wrapping_shl(exponent)) {
            return Err(Failure::Full);
        }
        let mut taken = self.taken_bits;
        if taken != 0 && order != self.taken_order {
            return Err(Failure::OrderChange);
        }
        let end = taken + left;
        // The bits that go next are kept at the low end, or for big-endian at the high end.
        let is_big = order == ByteOrder::Big;
        let mut value = if is_big { value.wrapping_shl(32 - left) } else { value };
        for byte in self.rest.iter_mut() {
            let placed =
                if is_big { value.wrapping_shr(24 + taken) } else { value.wrapping_shl(taken) };
            *byte = placed as u8 | if taken == 0 { 0 } else { *byte };
            let free = 8 - taken;
            if left <= free {
                (self.taken_bits, self.taken_order) = (end % 8, order);
                return self.take(end as usize / 8).map(drop).map_err(|_| Failure::Full);
            }
            value = if is_big { value.wrapping_shl(free) } else { value.wrapping_shr(free) };
            (left, taken) = (left - free, 0);
        }
        Err(Failure::Full)
    }

    /// Returns `false` if the packet is full.
    #[inline(never)]
    pub(super) fn align_shared(&mut self, alignment_bits: u32) -> bool {
        self.align_inline(alignment_bits.into()).is_ok()
    }

    /// Writes `text`, and NULs up to `size_bytes`.
    #[inline(never)]
    pub(super) fn text_shared(&mut self, text: &[u8], size_bytes: usize) -> Result<(), Cause> {
        self.align(8)?;
        let place = self.take(size_bytes)?;
        place.fill(0);
        if copy_by_bytes(text, place) { Err(Cause::HasNul) } else { Ok(()) }
    }
}

/// Copies `text` up to its first NUL, and says whether it has one.
#[inline]
pub(super) fn copy_by_bytes(text: &[u8], place: &mut [u8]) -> bool {
    text.iter().zip(place).any(|(&from, to)| {
        *to = from;
        from == 0
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shared_code_writes_what_inlined_code_does() {
        use ByteOrder::{Big, Little};
        let layouts =
            (1..=64).flat_map(|size| [1, 2, 8, 16, 32].map(|alignment| (size, alignment)));
        for (size_bits, alignment_bits) in layouts {
            let layout = Layout { size_bits, alignment_bits };
            let value = 0x9e37_79b9_7f4a_7c15 & trace_bits::mask(size_bits);
            for (skip, room) in (1..=9).flat_map(|skip| [2, 5, 9, 12].map(|room| (skip, room))) {
                for (before, order) in [(Little, Little), (Big, Big), (Big, Little)] {
                    let [shared, inlined] = [true, false].map(|is_shared| {
                        let mut bytes = [0xaa; 12];
                        let mut out = Encoder::new(&mut bytes[..room], order, false);
                        out.bits(1, skip, before).unwrap();
                        let written = match is_shared {
                            true => out.put_shared(value, layout, order),
                            false => out.low_bits(value, layout, order),
                        };
                        let end = out.position_bits();
                        written.map(|()| (end, bytes))
                    });
                    assert_eq!(shared, inlined, "{layout:?} after {skip} bits in {room} bytes");
                }
            }
        }
    }

    #[test]
    fn a_shared_text_is_padded_and_checked() {
        let mut bytes = [0xaa; 8];
        let mut out = Encoder::new(&mut bytes, ByteOrder::Little, false);
        assert_eq!(out.text_shared(b"ab", 4), Ok(()));
        assert_eq!(out.text_shared(b"c\0", 2), Err(Cause::HasNul));
        assert_eq!(out.text_shared(b"def", 3), Err(Cause::Full));
        assert_eq!(bytes[..4], *b"ab\0\0");
    }
}
