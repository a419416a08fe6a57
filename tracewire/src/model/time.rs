use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;

use crate::{Error, Result};

pub(crate) const NANOS_PER_SECOND: i128 = 1_000_000_000;

/// One end of a time range.
///
/// It parses from `[-]SECONDS[.NANOS]`, from `[YYYY-MM-DD ]HH:MM[:SS[.NANOS]]`, or from an offset
/// after the earliest event such as `+1.5s` (also `ns`, `us`, `ms`, `min` and `h`). A time of day
/// without a date lies on the day of that event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeBound(Spelling);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Spelling {
    FromOrigin(i128),
    FromStart(i128),
    Civil(Option<Date>, Time),
}

impl TimeBound {
    /// The time `nanos` nanoseconds from the clock's origin.
    pub fn from_nanos(nanos: i128) -> Self {
        Self(Spelling::FromOrigin(nanos))
    }

    pub(crate) fn counts_from_start(self) -> bool {
        matches!(self.0, Spelling::FromStart(_) | Spelling::Civil(None, _))
    }

    /// Nanoseconds from the origin, in a trace that starts at `start`.
    pub(crate) fn resolve(self, start: i128, utc: bool) -> Result<i128> {
        match self.0 {
            Spelling::FromOrigin(nanos) => Ok(nanos),
            Spelling::FromStart(nanos) => Ok(start.saturating_add(nanos)),
            Spelling::Civil(date, time) => {
                let zone = time_zone(utc);
                let first_day = || Timestamp::from_nanosecond(start).map(|it| zone.to_datetime(it));
                date.map_or_else(|| first_day().map(|it| it.date()), Ok)
                    .and_then(|date| zone.to_timestamp(date.to_datetime(time)))
                    .map(Timestamp::as_nanosecond)
                    .map_err(|cause| Error::usage(format!("cannot place the time {time}: {cause}")))
            }
        }
    }
}

impl FromStr for TimeBound {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse(text.trim()).map(Self).ok_or_else(|| {
            Error::usage("expected SECONDS[.NANOS], [YYYY-MM-DD ]HH:MM[:SS[.NANOS]] or +1.5s")
        })
    }
}

fn parse(text: &str) -> Option<Spelling> {
    if let Some(offset) = text.strip_prefix('+') {
        parse_duration(offset).map(Spelling::FromStart)
    } else if let Some((date, time)) = text.split_once([' ', 'T']) {
        Some(Spelling::Civil(Some(date.parse().ok()?), parse_time_of_day(time)?))
    } else if text.contains(':') {
        Some(Spelling::Civil(None, parse_time_of_day(text)?))
    } else {
        let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
        Some(Spelling::FromOrigin(sign * parse_decimal(digits, NANOS_PER_SECOND)?))
    }
}

fn parse_time_of_day(text: &str) -> Option<Time> {
    // The library would accept a UTC offset and then ignore it.
    text.bytes().all(|byte| b"0123456789:.".contains(&byte)).then(|| text.parse().ok())?
}

/// Parses a length of time with an optional sign and unit, such as `-1.5s` or `20us`, into
/// nanoseconds.
///
/// # Errors
///
/// If `text` is not a length of time, or is finer than a nanosecond.
pub fn parse_offset(text: &str) -> Result<i128> {
    let (sign, length) = text.strip_prefix('-').map_or((1, text), |length| (-1, length));
    let nanos = parse_duration(length.strip_prefix('+').unwrap_or(length));
    // This bound is far beyond any clock, yet adding the offset to a time cannot overflow.
    let nanos = nanos.filter(|nanos| nanos.leading_zeros() > 16);
    nanos
        .map(|nanos| sign * nanos)
        .ok_or_else(|| Error::usage("expected a time such as -1.5s or 20us"))
}

/// Nanoseconds in a number with an optional unit; seconds without one.
pub(crate) fn parse_duration(text: &str) -> Option<i128> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit_nanos = match unit {
        "ns" => 1,
        "us" | "µs" => 1_000,
        "ms" => 1_000_000,
        "s" | "" => NANOS_PER_SECOND,
        "min" => 60 * NANOS_PER_SECOND,
        "h" => 3_600 * NANOS_PER_SECOND,
        _ => return None,
    };
    parse_decimal(number, unit_nanos)
}

/// `DIGITS[.DIGITS]` times `unit`, exactly; `None` if that is no whole number.
fn parse_decimal(text: &str, unit: i128) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let digits = [whole, fraction].concat();
    if whole.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let scaled = digits.parse::<i128>().ok()?.checked_mul(unit)?;
    let divisor = 10i128.checked_pow(fraction.len().try_into().ok()?)?;
    (scaled % divisor == 0).then_some(scaled / divisor)
}

pub(crate) fn time_zone(utc: bool) -> TimeZone {
    if utc { TimeZone::UTC } else { TimeZone::system() }
}

#[cold]
pub(crate) fn no_clock() -> Error {
    Error::usage("a time range was given, but the trace has events without a time")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 2021-03-04 05:06:07 UTC.
    const START: i128 = 1_614_834_367 * NANOS_PER_SECOND;

    fn resolve(text: &str) -> Option<i128> {
        text.parse::<TimeBound>().ok()?.resolve(START, true).ok()
    }

    #[test]
    fn every_spelling_is_exact() {
        assert_eq!(resolve("1614834367.000000001"), Some(START + 1));
        assert_eq!(resolve("-1.5"), Some(-1_500_000_000));
        assert_eq!(resolve("99999999999.1"), Some(99_999_999_999_100_000_000));
        assert_eq!(resolve("+1.5s"), Some(START + 1_500_000_000));
        assert_eq!(resolve("+20us"), Some(START + 20_000));
        assert_eq!(resolve("05:06:07.25"), Some(START + 250_000_000));
        assert_eq!(resolve("2021-03-05 05:06"), Some(START + (86_400 - 7) * NANOS_PER_SECOND));
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["", ".", "1.0000000001", "+1.5ns", "+1day", "25:00", "1e9", "05:06+02:00"] {
            assert_eq!(resolve(text), None, "{text}");
        }
    }
}
