//! Integers as text.
//!
//! Traces mix numbers of every length, so a loop over digits mispredicts a branch for each number.
//! These functions make eight digits at once in a word, and print twice as fast as `itoa` on the
//! CTF benchmark.

use super::Out;
use crate::model::time::NANOS_PER_SECOND;

const ZEROS: u64 = u64::from_ne_bytes([b'0'; 8]);
const EIGHT_DIGITS: u64 = 100_000_000;

/// The digits of `number`, which is below 10^8, one to a byte with the first in the lowest.
#[inline(always)]
fn decimal_digits(number: u64) -> u64 {
    // The multiplication and shift divide by 10^4, exactly for numbers below 10^8. The `%` below
    // avoids a bounds check.
    let high = (number * 109_951_163) >> 40;
    let digits = |four: u64| u64::from(FOUR_DIGITS[four as usize % FOUR_DIGITS.len()]);
    digits(high) | digits(number - 10_000 * high) << 32
}

/// The digits of each number below 10^4, one to a byte. The table is padded to a power of two.
static FOUR_DIGITS: [u32; 1 << 14] = {
    let (mut table, mut number) = ([0; _], 0);
    while number < 10_000 {
        let digits = [number / 1000, number / 100 % 10, number / 10 % 10, number % 10];
        table[number as usize] = digits[0] | digits[1] << 8 | digits[2] << 16 | digits[3] << 24;
        number += 1;
    }
    table
};

/// The hexadecimal digits of `number`, one to a byte with the first in the lowest.
#[inline(always)]
fn hex_digits(number: u32) -> u64 {
    let halves = (u64::from(number) | (u64::from(number) << 16)) & 0x0000_ffff_0000_ffff;
    let bytes = (halves | (halves << 8)) & 0x00ff_00ff_00ff_00ff;
    ((bytes | (bytes << 4)) & 0x0f0f_0f0f_0f0f_0f0f).swap_bytes()
}

#[inline(always)]
fn hex_text(digits: u64) -> u64 {
    let letters = ((digits + 0x0606_0606_0606_0606) >> 4) & 0x0101_0101_0101_0101;
    digits + ZEROS + u64::from(b'A' - b'9' - 1) * letters
}

/// Appends the `text` of `digits` without its leading zeros, but always at least one digit.
#[inline(always)]
fn push_trimmed(out: &mut impl Out, digits: u64, text: u64) {
    let zeros = (digits | 1 << 56).trailing_zeros() / 8;
    out.put(&(text >> (8 * zeros)).to_le_bytes(), 8 - zeros as usize);
}

#[inline(always)]
fn push_leading(out: &mut impl Out, number: u64) {
    let digits = decimal_digits(number);
    push_trimmed(out, digits, digits | ZEROS);
}

#[inline(always)]
fn push_eight(out: &mut impl Out, number: u64) {
    out.put(&(decimal_digits(number) | ZEROS).to_le_bytes(), 8);
}

#[inline(always)]
pub(crate) fn push_unsigned(out: &mut impl Out, number: u64) {
    if number < EIGHT_DIGITS { push_leading(out, number) } else { push_long(out, number) }
}

#[inline(always)]
fn push_long(out: &mut impl Out, number: u64) {
    let high = number / EIGHT_DIGITS;
    if high < EIGHT_DIGITS {
        push_leading(out, high);
    } else {
        push_leading(out, high / EIGHT_DIGITS);
        push_eight(out, high % EIGHT_DIGITS);
    }
    push_eight(out, number % EIGHT_DIGITS);
}

#[inline(always)]
pub(crate) fn push_signed(out: &mut impl Out, number: i64) {
    out.put(b"-", usize::from(number < 0));
    push_unsigned(out, number.unsigned_abs());
}

/// Any integer, by the quickest way that its type allows.
#[inline(always)]
pub(crate) fn push_decimal<N: itoa::Integer + TryInto<i64>>(out: &mut Vec<u8>, number: N) {
    match number.try_into() {
        Ok(number) => push_signed(out, number),
        Err(_) => out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
    }
}

/// Appends `number` in upper-case hexadecimal, without a prefix.
#[inline(always)]
pub(crate) fn push_hex(out: &mut impl Out, number: u64) {
    let (high, low) = (hex_digits((number >> 32) as u32), hex_digits(number as u32));
    if high == 0 {
        push_trimmed(out, low, hex_text(low));
    } else {
        push_trimmed(out, high, hex_text(high));
        out.put(&hex_text(low).to_le_bytes(), 8);
    }
}

/// Appends `nanos`, which is below 10^9, as nine digits.
#[inline(always)]
pub(crate) fn push_fraction(out: &mut impl Out, nanos: u64) {
    // It fits 32 bits, in which division is cheaper.
    let (nanos, eight_digits) = (nanos as u32, EIGHT_DIGITS as u32);
    out.put(&[b'0' + (nanos / eight_digits) as u8], 1);
    push_eight(out, (nanos % eight_digits).into());
}

/// Appends `number`, which has `digits` digits, with a point after the first `whole` of them, if
/// any. Zeros at the end of the fraction are left out, and so is a point that nothing follows.
#[inline(always)]
pub(super) fn push_pointed(out: &mut impl Out, number: u64, digits: usize, whole: usize) {
    const MAX_DIGITS: usize = 24;
    let high = number / EIGHT_DIGITS;
    let words = [high / EIGHT_DIGITS, high % EIGHT_DIGITS, number % EIGHT_DIGITS];
    let (mut text, mut end) = ([0; 2 * MAX_DIGITS], 0);
    for (place, word) in words.into_iter().enumerate().filter(|&(_, word)| word > 0 || digits > 8) {
        let word = decimal_digits(word);
        text[8 * place..][..8].copy_from_slice(&(word | ZEROS).to_le_bytes());
        end = if word == 0 { end } else { 8 * (place + 1) - word.leading_zeros() as usize / 8 };
    }
    let from = |start: usize| text[start..].first_chunk().unwrap_or(&[0; MAX_DIGITS]);
    let (start, point) = (MAX_DIGITS - digits, MAX_DIGITS - digits + whole);
    out.put(from(start), whole);
    out.put(b".", usize::from(whole > 0 && end > point));
    out.put(from(point), end.saturating_sub(point));
}

/// Appends `nanos` as `[-]SECONDS.NNNNNNNNN`.
pub(crate) fn push_seconds(out: &mut Vec<u8>, nanos: i128) {
    if nanos < 0 {
        out.push(b'-');
    }
    let nanos = nanos.unsigned_abs();
    // Division in 128 bits is a slow library call.
    let (seconds, fraction) = match u64::try_from(nanos) {
        Ok(nanos) => (u128::from(nanos / 1_000_000_000), nanos % 1_000_000_000),
        Err(_) => (nanos / NANOS_PER_SECOND as u128, (nanos % NANOS_PER_SECOND as u128) as u64),
    };
    push_decimal(out, seconds);
    out.push(b'.');
    push_fraction(out, fraction);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn text(push: impl FnOnce(&mut Vec<u8>)) -> String {
        let mut out = Vec::new();
        push(&mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn every_group_of_four_digits_is_right_in_both_halves() {
        for number in (0..10_000).flat_map(|quad| [quad, quad * 10_000, quad * 10_001]) {
            assert_eq!(text(|out| push_unsigned(out, number)), number.to_string());
        }
    }

    proptest! {
        #[test]
        fn numbers_print_as_the_standard_library_has_them(bits: u64, shift in 0..64u32) {
            let (unsigned, signed) = (bits >> shift, bits.cast_signed() >> shift);
            prop_assert_eq!(text(|out| push_decimal(out, unsigned)), unsigned.to_string());
            prop_assert_eq!(text(|out| push_unsigned(out, unsigned)), unsigned.to_string());
            prop_assert_eq!(text(|out| push_signed(out, signed)), signed.to_string());
            prop_assert_eq!(text(|out| push_hex(out, unsigned)), format!("{unsigned:X}"));
            let wanted = format!("{}.{:09}", unsigned / 1_000_000_000, unsigned % 1_000_000_000);
            prop_assert_eq!(text(|out| push_seconds(out, unsigned.into())), wanted);
        }
    }
}
