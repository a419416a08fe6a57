//! Puts bits into a packet.

mod small;

use core::mem;

use trace_bits::{ByteOrder, fits_signed, fits_unsigned, mask};

use crate::describe::Layout;

/// Whether the target is a microcontroller, where shared code is worth more than inlined code.
pub const FAVOURS_SIZE: bool = cfg!(target_os = "none");

/// Why a value was not written. It is 32 bits wide so that a [`Fault`](crate::encode::Fault) has no
/// padding and is copied in registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Cause {
    /// The packet has no room for it.
    Full,
    /// No header can hold the time since the previous event, but the start of a new packet can.
    Pause,
    TooBig,
    HasNul,
    WrongLength,
    WrongTag,
    NoSuchField,
    OrderChange,
    /// A value that was made at run time is of another kind than its field.
    WrongKind,
    /// CTF 1.6 has no such type.
    TooNew,
    /// Its `Display`, or its conversion to the type that it is stored as, has failed.
    Unconvertible,
}

/// Writes into the free part of a packet. Its methods are inlined so that constant layouts compile
/// to plain stores. Debug builds do not inline them, since that only slows the compilation of
/// derived code.
#[derive(Debug)]
pub struct Encoder<'b> {
    /// The unwritten bytes, starting with the byte that holds the current position.
    rest: &'b mut [u8],
    /// How many bits of that byte are taken, and by a field of which order.
    taken_bits: u32,
    taken_order: ByteOrder,
    packet_bytes: usize,
    /// The offset of the buffer's end from the origin of alignment. It may wrap.
    end_offset_bytes: usize,
    pub order: ByteOrder,
    /// Whether the trace is CTF 1.6.
    pub is_old: bool,
    /// Whether a field has set the reader's clock.
    pub has_moved_clock: bool,
    /// The reader's clock. The caller sets its starting value, and clock fields advance it.
    pub clock: u64,
    /// Whether a text that is longer than its field is truncated instead of refused.
    pub cuts_text: bool,
    /// Whether a NUL in a text is replaced instead of refused.
    pub replaces_nul: bool,
}

impl<'b> Encoder<'b> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(packet: &'b mut [u8], order: ByteOrder, is_old: bool) -> Self {
        Self {
            packet_bytes: packet.len(),
            end_offset_bytes: packet.len(),
            rest: packet,
            taken_bits: 0,
            taken_order: order,
            order,
            is_old,
            has_moved_clock: false,
            clock: 0,
            cuts_text: false,
            replaces_nul: false,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn position_bits(&self) -> u64 {
        (self.packet_bytes - self.rest.len()) as u64 * 8 + u64::from(self.taken_bits)
    }

    /// Makes alignment count from `origin_bytes` before the start of the buffer.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn set_origin(&mut self, origin_bytes: usize) {
        self.end_offset_bytes = origin_bytes.wrapping_add(self.packet_bytes);
    }

    /// How far the byte at the position is from where alignment counts.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn offset_bytes(&self) -> usize {
        self.end_offset_bytes.wrapping_sub(self.rest.len())
    }

    /// Moves from the start to `position_bits`, where a field of `order` has ended.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn resume(&mut self, position_bits: u32, order: ByteOrder) -> Result<(), Cause> {
        self.take((position_bits / 8) as usize)?;
        (self.taken_bits, self.taken_order) = (position_bits % 8, order);
        if self.taken_bits != 0 {
            // An event that failed may have left bits here.
            let free = self.free_bits();
            *self.rest.first_mut().ok_or(Cause::Full)? &= !free;
        }
        Ok(())
    }

    /// The order of the field that has taken a part of the byte at the position.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn taken_order(&self) -> ByteOrder {
        self.taken_order
    }

    /// Returns the mask of the unused bits in the byte at the current position.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn free_bits(&self) -> u8 {
        match self.taken_order {
            ByteOrder::Little => 0xff << (self.taken_bits % 8),
            ByteOrder::Big => 0xff >> (self.taken_bits % 8),
        }
    }

    /// Checks the room for a run of fields at once, so that the compiler can drop each field's own
    /// check.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn reserve(&self, size_bytes: usize) -> Result<(), Cause> {
        if self.rest.len() < size_bytes { Err(Cause::Full) } else { Ok(()) }
    }

    /// Pads with zeros up to a multiple of `alignment_bits`, a power of two.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn align(&mut self, alignment_bits: u64) -> Result<(), Cause> {
        if !FAVOURS_SIZE || alignment_bits < 8 {
            return self.align_inline(alignment_bits);
        }
        let alignment_bits = u32::try_from(alignment_bits).map_err(|_| Cause::Full)?;
        if (alignment_bits > 8 || self.taken_bits != 0) && !self.align_shared(alignment_bits) {
            return Err(Cause::Full);
        }
        // `taken_bits` is already zero, but the compiler cannot see that through the call.
        self.taken_bits = 0;
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn align_inline(&mut self, alignment_bits: u64) -> Result<(), Cause> {
        if alignment_bits < 8 {
            let below = alignment_bits as u32 - 1;
            self.taken_bits = (self.taken_bits + below) & !below;
            if self.taken_bits < 8 {
                return Ok(());
            }
        }
        if self.taken_bits != 0 {
            self.taken_bits = 0;
            self.take(1)?;
        }
        if alignment_bits > 8 {
            let (offset, below) = (self.offset_bytes() as u64, alignment_bits / 8 - 1);
            let padding = offset.wrapping_neg() & below;
            if padding != 0 {
                let place = self.take(usize::try_from(padding).map_err(|_| Cause::Full)?)?;
                if alignment_bits <= 64 && !FAVOURS_SIZE {
                    clear_short(place)
                } else {
                    place.fill(0)
                }
            }
            if !FAVOURS_SIZE {
                // This assignment does not change the value. It shows the compiler that the
                // position is aligned, so that the padding before later fields becomes a constant.
                let aligned = offset.wrapping_add(below) & !below;
                self.end_offset_bytes = (aligned as usize).wrapping_add(self.rest.len());
            }
        }
        Ok(())
    }

    /// Moves on to the next unit if a GNU bit field would straddle the end of this one.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn keep_in_unit(&mut self, size_bits: u32, unit_bits: u64) -> Result<(), Cause> {
        let straddles = (self.position_bits() & (unit_bits - 1)) + u64::from(size_bits) > unit_bits;
        if straddles { self.align(unit_bits) } else { Ok(()) }
    }

    /// The next `count` bytes. The position must be on a byte.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn take(&mut self, count: usize) -> Result<&'b mut [u8], Cause> {
        self.reserve(count)?;
        let (taken, rest) =
            mem::take(&mut self.rest).split_at_mut_checked(count).ok_or(Cause::Full)?;
        self.rest = rest;
        Ok(taken)
    }

    /// Aligns to a byte and writes `bytes`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn bytes(&mut self, bytes: &[u8]) -> Result<(), Cause> {
        self.align(8)?;
        self.take(bytes.len())?.copy_from_slice(bytes);
        Ok(())
    }

    /// Writes `value`, which fits `size_bits` (1 to 64), where the position is.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn bits(&mut self, value: u64, size_bits: u32, order: ByteOrder) -> Result<(), Cause> {
        if FAVOURS_SIZE {
            return self.put_shared(value, Layout { size_bits, alignment_bits: 1 }, order);
        }
        if self.taken_bits == 0 && size_bits.is_multiple_of(8) {
            return self.whole_bytes(value, size_bits, order);
        }
        if self.taken_bits != 0 && order != self.taken_order {
            return Err(Cause::OrderChange);
        }
        let end = self.taken_bits + size_bits;
        let bytes = self.rest.get_mut(..end.div_ceil(8) as usize).ok_or(Cause::Full)?;
        // The bits after a field are always left zero.
        let first = if self.taken_bits == 0 { 0 } else { bytes[0] };
        let mut placed = match order {
            ByteOrder::Little => (u128::from(value) << self.taken_bits).to_le_bytes(),
            ByteOrder::Big => (u128::from(value) << (128 - end)).to_be_bytes(),
        };
        placed[0] |= first;
        bytes.copy_from_slice(&placed[..bytes.len()]);
        (self.taken_bits, self.taken_order) = (end % 8, order);
        self.take(end as usize / 8).map(drop)
    }

    /// Like `bits`, when both the size and the position are whole bytes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn whole_bytes(&mut self, value: u64, size_bits: u32, order: ByteOrder) -> Result<(), Cause> {
        let count = (size_bits as usize / 8).min(8);
        let stored = match order {
            ByteOrder::Little => value,
            ByteOrder::Big => value.swap_bytes() >> (64 - size_bits),
        };
        self.take(count)?.copy_from_slice(&stored.to_le_bytes()[..count]);
        Ok(())
    }

    /// Aligns and writes as much of `value` as fits, as for a clock or a counter that wraps.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn low_bits(&mut self, value: u64, layout: Layout, order: ByteOrder) -> Result<(), Cause> {
        let value = value & mask(layout.size_bits);
        let Layout { size_bits, alignment_bits } = layout;
        // A packed field of a common width is a store, which is no longer than a call.
        if FAVOURS_SIZE && !(alignment_bits == 8 && matches!(size_bits, 8 | 16 | 32 | 64)) {
            return self.put_shared(value, layout, order);
        }
        self.align(alignment_bits.into())?;
        if FAVOURS_SIZE {
            self.whole_bytes(value, size_bits, order)
        } else {
            self.bits(value, size_bits, order)
        }
    }

    /// Aligns and writes an integer of at most 64 bits.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn unsigned(&mut self, value: u64, layout: Layout, order: ByteOrder) -> Result<(), Cause> {
        if !fits_unsigned(value, layout.size_bits) {
            return Err(Cause::TooBig);
        }
        self.low_bits(value, layout, order)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn signed(&mut self, value: i64, layout: Layout, order: ByteOrder) -> Result<(), Cause> {
        if !fits_signed(value, layout.size_bits) {
            return Err(Cause::TooBig);
        }
        self.unsigned(value.cast_unsigned() & mask(layout.size_bits), layout, order)
    }

    /// Writes `text` and a NUL.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn terminated(&mut self, text: &[u8]) -> Result<(), Cause> {
        if FAVOURS_SIZE {
            return self.text_shared(text, text.len() + 1);
        }
        self.align(8)?;
        let (place, end) = self.take(text.len() + 1)?.split_at_mut(text.len());
        end[0] = 0;
        self.fill_text(text, place)
    }

    /// Writes `text`, and NULs up to `size_bytes`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn padded(&mut self, text: &[u8], size_bytes: u64) -> Result<(), Cause> {
        let text = match text.len() as u64 > size_bytes {
            false => text,
            true if self.cuts_text => cut(text, size_bytes as usize),
            true => return Err(Cause::TooBig),
        };
        let size_bytes = usize::try_from(size_bytes).map_err(|_| Cause::Full)?;
        if FAVOURS_SIZE {
            return self.text_shared(text, size_bytes);
        }
        self.align(8)?;
        let place = self.take(size_bytes)?;
        place.fill(0);
        self.fill_text(text, &mut place[..text.len()])
    }

    /// Copies `text` to `place`, which has its length.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn fill_text(&self, text: &[u8], place: &mut [u8]) -> Result<(), Cause> {
        match copy_text(text, place) {
            // Only the recorder asks for this, so firmware does not pay for it.
            Err(_) if cfg!(feature = "std") && self.replaces_nul => {
                replace_nul(place);
                Ok(())
            }
            copied => copied,
        }
    }
}

/// Clears up to eight bytes with a few stores, which is quicker than a library call.
#[cfg_attr(not(debug_assertions), inline(always))]
fn clear_short(place: &mut [u8]) {
    let count = place.len();
    match count {
        0 => {}
        1..4 => (place[0], place[count / 2], place[count - 1]) = (0, 0, 0),
        _ => {
            place[..4].copy_from_slice(&[0; 4]);
            place[count - 4..].copy_from_slice(&[0; 4]);
        }
    }
}

/// Returns the longest prefix of `text` that fits in `size_bytes` and splits no UTF-8 character.
#[cold]
pub(crate) fn cut(text: &[u8], size_bytes: usize) -> &[u8] {
    let starts_character = |&end: &usize| text.get(end).is_some_and(|byte| byte & 0xc0 != 0x80);
    let end = (size_bytes.saturating_sub(3)..size_bytes + 1).rfind(starts_character);
    text.get(..end.unwrap_or(size_bytes)).unwrap_or(text)
}

/// The ASCII "substitute" character, which replaces a NUL. It is one byte, so lengths do not
/// change.
const NUL_SUBSTITUTE: u8 = 0x1a;

#[cold]
fn replace_nul(text: &mut [u8]) {
    text.iter_mut().filter(|byte| **byte == 0).for_each(|byte| *byte = NUL_SUBSTITUTE);
}

/// Copies `text` and checks it for a NUL in one pass. Most texts are too short to justify two
/// library calls.
#[cfg_attr(not(debug_assertions), inline(always))]
fn copy_text(text: &[u8], place: &mut [u8]) -> Result<(), Cause> {
    let has_nul = match text.len() {
        _ if FAVOURS_SIZE => small::copy_by_bytes(text, place),
        0 => false,
        1 => copy_ends::<1>(text, place),
        2..4 => copy_ends::<2>(text, place),
        4..8 => copy_ends::<4>(text, place),
        8..=16 => copy_ends::<8>(text, place),
        _ => copy_long(text, place),
    };
    if has_nul { Err(Cause::HasNul) } else { Ok(()) }
}

/// Copies the first and the last `N` bytes, and says whether one of them is zero.
#[cfg_attr(not(debug_assertions), inline(always))]
fn copy_ends<const N: usize>(text: &[u8], place: &mut [u8]) -> bool {
    const ONES: u64 = u64::MAX / 0xff;
    let mut zeros = 0;
    for start in [0, text.len() - N] {
        let mut word = [0xff; 8];
        word[..N].copy_from_slice(&text[start..start + N]);
        place[start..start + N].copy_from_slice(&word[..N]);
        let word = u64::from_le_bytes(word);
        zeros |= word.wrapping_sub(ONES) & !word;
    }
    zeros & ONES << 7 != 0
}

/// Copies a text of more than 16 bytes, and returns whether it has a NUL.
#[inline(never)]
fn copy_long(text: &[u8], place: &mut [u8]) -> bool {
    let last = text.len() - 16;
    let mut has_nul = copy_ends::<8>(&text[last..], &mut place[last..text.len()]);
    for (from, to) in text.as_chunks::<16>().0.iter().zip(place.as_chunks_mut::<16>().0) {
        has_nul |= copy_ends::<8>(from, to);
    }
    has_nul
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bits_lie_where_the_bit_engine_puts_them() {
        for order in [ByteOrder::Little, ByteOrder::Big] {
            for (skip, size) in (1..=8).flat_map(|skip| (1..=64).map(move |size| (skip, size))) {
                let value = 0x9e37_79b9_7f4a_7c15 & mask(size);
                let (mut ours, mut expected) = ([0xaa; 9], [0; 9]);
                let mut encoder = Encoder::new(&mut ours, order, false);
                encoder.bits(1, skip, order).unwrap();
                encoder.bits(value, size, order).unwrap();
                assert_eq!(encoder.position_bits(), u64::from(skip + size));
                trace_bits::write_bits(&mut expected, 0, skip, order, 1).unwrap();
                trace_bits::write_bits(&mut expected, skip.into(), size, order, value).unwrap();
                let used = (skip + size).div_ceil(8) as usize;
                assert_eq!(ours[..used], expected[..used]);
            }
        }
    }

    #[test]
    fn padding_of_every_length_is_zero_and_ends_at_the_alignment() {
        for (start, alignment) in (0..16).flat_map(|start| [2, 4, 8, 16].map(|it| (start, it))) {
            let (mut ours, mut expected) = ([0xaa; 20], [0xaa; 20]);
            let mut encoder = Encoder::new(&mut ours, ByteOrder::Little, false);
            encoder.take(start).and_then(|_| encoder.align(alignment as u64 * 8)).unwrap();
            expected[start..start.next_multiple_of(alignment)].fill(0);
            assert_eq!(ours, expected);
        }
    }

    #[test]
    fn alignment_counts_from_the_origin_across_fields() {
        for origin in (0..16).chain([usize::MAX - 2]) {
            let mut bytes = [0; 64];
            let mut encoder = Encoder::new(&mut bytes, ByteOrder::Little, false);
            encoder.set_origin(origin);
            let mut expected = origin as u128;
            for (alignment, size) in [(2, 1), (8, 3), (4, 2), (16, 0)] {
                encoder.align(alignment * 8).and_then(|()| encoder.take(size)).unwrap();
                expected = expected.next_multiple_of(alignment.into()) + size as u128;
                assert_eq!(u128::from(encoder.position_bits() / 8), expected - origin as u128);
            }
        }
    }

    #[test]
    fn texts_of_every_length_are_copied_and_a_nul_is_found_anywhere() {
        let text: [u8; 70] = core::array::from_fn(|index| [1, 0x80, 0xff, b'a'][index % 4]);
        for length in 0..text.len() {
            let mut place = [0; 70];
            assert_eq!(copy_text(&text[..length], &mut place[..length]), Ok(()));
            assert_eq!(place[..length], text[..length]);
            for nul in 0..length {
                let mut text = text;
                text[nul] = 0;
                assert_eq!(copy_text(&text[..length], &mut place[..length]), Err(Cause::HasNul));
            }
        }
    }
}
