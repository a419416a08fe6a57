#[cfg(feature = "std")]
use std::time::{Instant, SystemTime};

use crate::{Error, ErrorKind, Version};

pub(crate) const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// A source of timestamps. Any `FnMut() -> u64` is a clock. [`Options`](crate::Options) give its
/// frequency and width.
pub trait Clock {
    /// Returns the current time. The writer calls this while it is borrowed, so a stream's times
    /// never step back unless the clock does.
    fn ticks(&mut self) -> u64;

    /// Returns whether this clock extends a counter that wraps, and so loses time unless it is read
    /// often. The writer reads such a clock for disabled events too.
    #[inline(always)]
    fn extends_counter(&self) -> bool {
        false
    }
}

impl<F: FnMut() -> u64> Clock for F {
    #[inline(always)]
    fn ticks(&mut self) -> u64 {
        self()
    }
}

/// A timer that counts down to zero and starts again from a reload value, such as SysTick.
///
/// Its period need not be a power of two. It gives 64-bit times from its first reload, so the
/// options need no `with_clock_bits`. Two readings must be less than a period apart.
///
/// ```
/// use ctf_writer::{Clock, CountDown};
///
/// // On a Cortex-M, this is `CountDown::new(SYST::get_current, SYST::get_reload())`.
/// let mut readings = [900, 100, 950].into_iter();
/// let mut clock = CountDown::new(|| readings.next().unwrap_or(0), 999);
/// assert_eq!([clock.ticks(), clock.ticks(), clock.ticks()], [99, 899, 1049]);
/// ```
#[derive(Clone, Debug)]
pub struct CountDown<F = fn() -> u32> {
    read: F,
    reload: u32,
    latest: u32,
    ticks: u64,
}

impl<F: FnMut() -> u32> CountDown<F> {
    /// Creates a clock that calls `read` for the counter's value. The counter must have the value
    /// `reload` one tick after zero.
    pub const fn new(read: F, reload: u32) -> Self {
        Self { read, reload, latest: reload, ticks: 0 }
    }
}

impl<F: FnMut() -> u32> Clock for CountDown<F> {
    #[inline]
    fn ticks(&mut self) -> u64 {
        let now = (self.read)().min(self.reload);
        let period = if now > self.latest { self.reload.wrapping_add(1) } else { 0 };
        self.ticks += u64::from(self.latest.wrapping_add(period).wrapping_sub(now));
        self.latest = now;
        self.ticks
    }

    #[inline(always)]
    fn extends_counter(&self) -> bool {
        true
    }
}

/// The system's monotonic clock, in nanoseconds since its trace was created.
#[cfg(feature = "std")]
#[derive(Clone, Copy, Debug)]
pub struct SystemClock(Instant);

#[cfg(feature = "std")]
impl SystemClock {
    pub(crate) fn start() -> (Self, ClockClass) {
        let (clock, wall) = (Self(Instant::now()), SystemTime::UNIX_EPOCH.elapsed());
        let offset = wall.ok().map(|it| (it.as_secs().cast_signed(), it.subsec_nanos().into()));
        (clock, ClockClass { unix_offset: offset, ..ClockClass::NANOSECONDS })
    }
}

#[cfg(feature = "std")]
impl Clock for SystemClock {
    #[inline]
    fn ticks(&mut self) -> u64 {
        let elapsed = self.0.elapsed();
        elapsed.as_secs() * NANOS_PER_SECOND + u64::from(elapsed.subsec_nanos())
    }
}

/// What the options say of the clock.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ClockClass {
    pub(crate) frequency: u64,
    pub(crate) size_bits: u32,
    pub(crate) unix_offset: Option<(i64, u64)>,
}

impl ClockClass {
    pub(crate) const NANOSECONDS: Self =
        Self { frequency: NANOS_PER_SECOND, size_bits: 64, unix_offset: None };

    #[inline(always)]
    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.frequency == 0 || !(1..=64).contains(&self.size_bits) {
            let what = "a clock needs a frequency above zero, and 1 to 64 bits";
            return Err(Error::new(ErrorKind::Inexpressible, what));
        }
        Ok(())
    }

    /// Returns the Unix offset as whole seconds and the remaining ticks.
    pub(crate) fn offset(&self) -> (i64, u64) {
        let (seconds, ticks) = self.unix_offset.unwrap_or_default();
        (seconds.saturating_add_unsigned(ticks / self.frequency), ticks % self.frequency)
    }
}

/// Turns readings of the clock into the times that a stream stores.
#[derive(Debug)]
pub(crate) struct Timer {
    mask: u64,
    ticks: u64,
    /// CTF 1.6 declares no clock, so its times must be nanoseconds.
    to_nanos: Option<Scale>,
}

#[derive(Clone, Copy, Debug)]
struct Scale {
    frequency: u64,
    /// The start of the clock, from 1970 if it started after that, or else zero.
    offset: (u64, u64),
    /// This is a function pointer so that firmware for other versions links no 128-bit division.
    apply: fn(&Self, u64) -> u64,
}

impl Timer {
    #[inline(always)]
    pub(crate) fn new(class: ClockClass, version: Version) -> Self {
        let is_plain = class.frequency == NANOS_PER_SECOND && class.unix_offset.is_none();
        let offset = match class.unix_offset {
            Some((seconds @ 0.., ticks)) => (seconds.cast_unsigned(), ticks),
            _ => (0, 0),
        };
        let scale = Scale { frequency: class.frequency, offset, apply: nanos };
        let to_nanos = (version == Version::V1_6 && !is_plain).then_some(scale);
        Self { mask: trace_bits::mask(class.size_bits), ticks: 0, to_nanos }
    }

    /// Whether time is lost unless the clock is read once in each period.
    #[inline(always)]
    pub(crate) fn is_narrow(&self) -> bool {
        self.mask != u64::MAX
    }

    #[inline(always)]
    pub(crate) fn time(&mut self, reading: u64) -> u64 {
        self.ticks = self.ticks.wrapping_add(reading.wrapping_sub(self.ticks) & self.mask);
        self.latest()
    }

    /// The time of the latest reading.
    #[inline(always)]
    pub(crate) fn latest(&self) -> u64 {
        self.to_nanos.as_ref().map_or(self.ticks, |scale| (scale.apply)(scale, self.ticks))
    }
}

fn nanos(scale: &Scale, ticks: u64) -> u64 {
    let (seconds, offset) = scale.offset;
    let ticks = u128::from(ticks) + u128::from(offset);
    let nanos = (ticks * u128::from(NANOS_PER_SECOND)).checked_div(scale.frequency.into());
    let nanos = nanos.unwrap_or(0) + u128::from(seconds) * u128::from(NANOS_PER_SECOND);
    u64::try_from(nanos).unwrap_or(u64::MAX)
}
