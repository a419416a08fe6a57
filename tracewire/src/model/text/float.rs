//! C's `%g`, which babeltrace2 and apitrace print with.

use std::num::FpCategory;

use super::Out;
use super::numbers::{push_pointed, push_unsigned};

const fn powers<const N: usize>(base: u128) -> [u128; N] {
    let mut powers = [1; N];
    let mut index = 1;
    while index < N {
        powers[index] = powers[index - 1] * base;
        index += 1;
    }
    powers
}

/// The powers of five whose product with a 53-bit number fits 128 bits.
const POWERS_OF_FIVE: [u128; 33] = powers(5);
const POWERS_OF_TEN: [u128; 19] = powers(10);

/// Appends `value` as `%.*g` with `precision`, which is 1 to 17.
pub(crate) fn push_general(out: &mut impl Out, value: f64, precision: u32) {
    out.put(b"-", value.is_sign_negative().into());
    let magnitude = value.abs();
    match magnitude.classify() {
        FpCategory::Zero => return out.put(b"0", 1),
        FpCategory::Nan => return out.put(b"nan", 3),
        FpCategory::Infinite => return out.put(b"inf", 3),
        FpCategory::Normal | FpCategory::Subnormal => {}
    }
    let (digits, exponent) = round_quickly(magnitude, precision)
        .or_else(|| round(magnitude, precision))
        .unwrap_or_else(|| round_slowly(magnitude, precision));
    let is_scientific = exponent < -4 || exponent >= precision.cast_signed();
    let whole_digits = if is_scientific { 1 } else { exponent + 1 };
    out.put(b"0.000", if whole_digits > 0 { 0 } else { (2 - whole_digits) as usize });
    push_pointed(out, digits, precision as usize, whole_digits.max(0) as usize);
    if is_scientific {
        out.put(if exponent < 0 { b"e-0" } else { b"e+0" }, 2 + usize::from(exponent.abs() < 10));
        push_unsigned(out, exponent.unsigned_abs().into());
    }
}

/// Computes the result of [`round`] with floating-point arithmetic. Returns `None` if a rounding
/// error could change a digit.
#[inline]
fn round_quickly(value: f64, precision: u32) -> Option<(u64, i32)> {
    /// For numbers below 10^8, the error of a few dozen roundings is far less than this margin.
    const MARGIN: f64 = 1e-4;
    // The logarithm of the leading bit is right or one too low.
    let estimate = (((value.to_bits() >> 52) as i32 - 1023) * 78_913) >> 18;
    if precision > 7 || estimate.abs() > 290 {
        return None;
    }
    let too_big = POWERS_OF_TEN[precision as usize] as u32;
    let scaled = value * 10f64.powi(precision.cast_signed() - 1 - estimate);
    let is_low = scaled >= too_big.into();
    let scaled = if is_low { scaled * 0.1 } else { scaled } + 0.5;
    let (digits, rest) = (scaled as u32, scaled - f64::from(scaled as u32));
    let is_certain =
        (MARGIN..1.0 - MARGIN).contains(&rest) && (too_big / 10..too_big).contains(&digits);
    is_certain.then_some((digits.into(), estimate + i32::from(is_low)))
}

/// The first `precision` digits of `value`, rounded exactly and half to even, and the power of
/// ten of the first. `None` if 128 bits do not suffice.
fn round(value: f64, precision: u32) -> Option<(u64, i32)> {
    let (mantissa, twos) = (
        u128::from(value.to_bits() & ((1 << 52) - 1) | 1 << 52),
        (value.to_bits() >> 52) as i32 - 1075,
    );
    // The logarithm of the leading bit is right or one too low.
    let estimate = ((twos + 52) * 78_913) >> 18;
    let too_big = POWERS_OF_TEN[precision as usize];
    for exponent in estimate..estimate + 3 {
        let tens = precision.cast_signed() - 1 - exponent;
        let (fives, shift) = (*POWERS_OF_FIVE.get(tens.unsigned_abs() as usize)?, twos + tens);
        let scale = |number: u128, bits: i32| {
            (bits < number.leading_zeros().cast_signed()).then(|| number << bits.max(0))
        };
        let numerator = scale(if tens >= 0 { mantissa * fives } else { mantissa }, shift)?;
        let denominator = scale(if tens >= 0 { 1 } else { fives }, -shift)?;
        let quotient = if tens >= 0 {
            numerator >> denominator.trailing_zeros()
        } else {
            numerator / denominator
        };
        let twice_the_rest = 2 * (numerator - quotient * denominator);
        let digits = quotient + u128::from(twice_the_rest + (quotient & 1) > denominator);
        if digits < too_big {
            return Some((digits as u64, exponent));
        }
    }
    None
}

#[cold]
fn round_slowly(value: f64, precision: u32) -> (u64, i32) {
    let text = format!("{value:.*e}", precision as usize - 1).replace('.', "");
    let parsed = text
        .split_once('e')
        .and_then(|(digits, exponent)| digits.parse().ok().zip(exponent.parse().ok()));
    parsed.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_text_is_that_of_glibc() {
        for (value, precision, wanted) in [
            (-0.0, 6, "-0"),
            (100_000.0, 6, "100000"),
            (999_999.5, 6, "1e+06"),
            (123_456.5, 6, "123456"),
            (1_234_567.0, 7, "1234567"),
            (0.0001, 6, "0.0001"),
            (0.000_012_5, 6, "1.25e-05"),
            (-92.625, 6, "-92.625"),
            (1e-310, 6, "1e-310"),
            (9.3, 16, "9.300000000000001"),
            (f64::MAX, 17, "1.7976931348623157e+308"),
            (f64::NEG_INFINITY, 6, "-inf"),
            (-f64::NAN, 6, "-nan"),
        ] {
            let mut out = Vec::new();
            push_general(&mut out, value, precision);
            assert_eq!(String::from_utf8(out).unwrap(), wanted);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(20_000))]

        #[test]
        fn the_text_reads_back_as_the_rounded_value(bits: u64, shift in 11..64u32, twos in -70..40i32, precision in 1..=17u32) {
            let (value, mut out) = (((bits >> shift) + 1) as f64 * 2f64.powi(twos), Vec::new());
            push_general(&mut out, value, precision);
            let text = String::from_utf8(out).unwrap();
            let mantissa = text.split('e').next().unwrap();
            prop_assert!(!(mantissa.contains('.') && mantissa.ends_with(['0', '.'])), "{text}");
            prop_assert_eq!(text.parse::<f64>(), format!("{value:.*e}", precision as usize - 1).parse());
        }

        #[test]
        fn the_quick_way_rounds_as_the_standard_library(bits: u64, shift in 11..64u32, twos in -160..160i32, precision in 1..=17u32) {
            let value = ((bits >> shift) + 1) as f64 * 2f64.powi(twos);
            let wanted = round_slowly(value, precision);
            prop_assert_eq!(round(value, precision).unwrap_or(wanted), wanted);
        }
    }
}
