/// Returns a word with its lowest `size_bits` bits set. A size of 64 or more sets them all.
#[inline]
#[must_use]
pub const fn mask(size_bits: u32) -> u64 {
    if size_bits >= 64 { u64::MAX } else { (1 << size_bits) - 1 }
}

/// Reads the lowest `size_bits` bits (1 to 64) of `raw` as a two's complement number.
#[inline]
#[must_use]
pub const fn sign_extend(raw: u64, size_bits: u32) -> i64 {
    let unused = 64u32.wrapping_sub(size_bits);
    raw.wrapping_shl(unused).cast_signed().wrapping_shr(unused)
}

/// Whether an unsigned field of `size_bits` bits can hold `value`.
#[inline]
#[must_use]
pub const fn fits_unsigned(value: u64, size_bits: u32) -> bool {
    value <= mask(size_bits)
}

/// Whether a signed field of `size_bits` bits (1 to 64) can hold `value`.
#[inline]
#[must_use]
pub const fn fits_signed(value: i64, size_bits: u32) -> bool {
    sign_extend(value.cast_unsigned(), size_bits) == value
}

/// Rounds `offset` up to a multiple of `alignment`, a power of two in the same unit.
///
/// Saturates instead of wrapping, so that the bounds check that follows fails.
#[inline]
#[must_use]
pub const fn align_up(offset: u64, alignment: u64) -> u64 {
    offset.saturating_add(offset.wrapping_neg() & alignment.wrapping_sub(1))
}
