//! Where strings end.

/// How many bytes [`find_nul`] looks at in one go.
pub(crate) const NUL_SEARCH_BYTES: usize = size_of::<u128>();

/// Strings in traces are short, so the first words are looked at before a call is paid for.
#[inline(always)]
pub(crate) fn find_nul(bytes: &[u8]) -> Option<usize> {
    const ONES: u128 = u128::MAX / 0xff;
    let Some((first, rest)) = bytes.split_first_chunk() else {
        return bytes.iter().position(|&byte| byte == 0);
    };
    let word = u128::from_le_bytes(*first);
    match word.wrapping_sub(ONES) & !word & (ONES << 7) {
        0 => memchr::memchr(0, rest).map(|at| at + first.len()),
        zeros => Some(zeros.trailing_zeros() as usize / 8),
    }
}

/// The offset of the first code unit that is zero.
#[inline(never)]
pub(crate) fn find_wide_nul(bytes: &[u8], unit_bytes: usize) -> Option<usize> {
    let mut units = bytes.chunks_exact(unit_bytes);
    units.position(|unit| unit.iter().all(|&byte| byte == 0)).map(|index| index * unit_bytes)
}
