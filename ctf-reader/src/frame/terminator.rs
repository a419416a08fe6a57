//! Where strings end.

/// Finds the first NUL. Strings in traces are short, so the first 16 bytes are checked inline
/// before `memchr` is called.
#[inline(always)]
pub(crate) fn find_nul(bytes: &[u8]) -> Option<usize> {
    match bytes.first_chunk().map(bytes_before_nul) {
        Some(length @ ..16) => Some(length),
        _ => memchr::memchr(0, bytes),
    }
}

/// Returns the number of bytes before the first zero, or 16 if there is none.
#[inline(always)]
pub(crate) fn bytes_before_nul(bytes: &[u8; 16]) -> usize {
    const ONES: u128 = u128::MAX / 0xff;
    let word = u128::from_le_bytes(*bytes);
    (word.wrapping_sub(ONES) & !word & (ONES << 7)).trailing_zeros() as usize / 8
}

/// The offset of the first code unit that is zero.
#[inline(never)]
pub(crate) fn find_wide_nul(bytes: &[u8], unit_bytes: usize) -> Option<usize> {
    let mut units = bytes.chunks_exact(unit_bytes);
    units.position(|unit| unit.iter().all(|&byte| byte == 0)).map(|index| index * unit_bytes)
}
