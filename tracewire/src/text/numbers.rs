//! Integers as text.
//!
//! Traces hold numbers of every length in no order, so a loop over digits mispredicts at each. These
//! make eight digits at once in a word, and print twice as fast as `itoa` on the CTF benchmark.

use crate::time::NANOS_PER_SECOND;

const ZEROS: u64 = u64::from_ne_bytes([b'0'; 8]);
const EIGHT_DIGITS: u64 = 100_000_000;

/// The digits of `number`, which is below 10^8, one to a byte with the first in the lowest.
#[inline(always)]
fn decimal_digits(number: u64) -> u64 {
    let quads = (number / 10_000) | ((number % 10_000) << 32);
    let high_pairs = ((quads * 10_486) >> 20) & 0x0000_007f_0000_007f;
    let pairs = high_pairs | ((quads - 100 * high_pairs) << 16);
    let tens = ((pairs * 103) >> 10) & 0x000f_000f_000f_000f;
    tens | ((pairs - 10 * tens) << 8)
}

/// The same in base 16.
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

/// Appends the `text` of `digits` without its leading zeros, but never nothing.
#[inline(always)]
fn push_trimmed(out: &mut Vec<u8>, digits: u64, text: u64) {
    let zeros = (digits | 1 << 56).trailing_zeros() / 8;
    let length = out.len() + 8 - zeros as usize;
    out.extend_from_slice(&(text >> (8 * zeros)).to_le_bytes());
    out.truncate(length);
}

#[inline(always)]
fn push_leading(out: &mut Vec<u8>, number: u64) {
    let digits = decimal_digits(number);
    push_trimmed(out, digits, digits | ZEROS);
}

#[inline(always)]
fn push_eight(out: &mut Vec<u8>, number: u64) {
    out.extend_from_slice(&(decimal_digits(number) | ZEROS).to_le_bytes());
}

#[inline(always)]
pub(crate) fn push_unsigned(out: &mut Vec<u8>, number: u64) {
    if number < EIGHT_DIGITS { push_leading(out, number) } else { push_long(out, number) }
}

#[inline(never)]
fn push_long(out: &mut Vec<u8>, number: u64) {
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
pub(crate) fn push_signed(out: &mut Vec<u8>, number: i64) {
    let length = out.len() + usize::from(number < 0);
    out.push(b'-');
    out.truncate(length);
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

/// In upper case, without a prefix.
#[inline(always)]
pub(crate) fn push_hex(out: &mut Vec<u8>, number: u64) {
    let (high, low) = (hex_digits((number >> 32) as u32), hex_digits(number as u32));
    if high == 0 {
        push_trimmed(out, low, hex_text(low));
    } else {
        push_trimmed(out, high, hex_text(high));
        out.extend_from_slice(&hex_text(low).to_le_bytes());
    }
}

/// Appends `nanos`, which is below 10^9, as nine digits.
#[inline(always)]
pub(crate) fn push_fraction(out: &mut Vec<u8>, nanos: u64) {
    let mut text = [b'0' + (nanos / EIGHT_DIGITS) as u8; 9];
    text[1..].copy_from_slice(&(decimal_digits(nanos % EIGHT_DIGITS) | ZEROS).to_le_bytes());
    out.extend_from_slice(&text);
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
