#[cfg(feature = "std")]
use std::time::{Instant, SystemTime};

use crate::{Error, ErrorKind, Version};

pub(crate) const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// A source of timestamps. Any `FnMut() -> u64` is one. [`Options`](crate::Options) describe it.
pub trait Clock {
    /// The time now. It is read once the writer is borrowed, so a stream's times never step back
    /// unless the clock does.
    fn ticks(&mut self) -> u64;
}

impl<F: FnMut() -> u64> Clock for F {
    #[inline(always)]
    fn ticks(&mut self) -> u64 {
        self()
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

    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.frequency == 0 || !(1..=64).contains(&self.size_bits) {
            let what = "a clock needs a frequency above zero, and 1 to 64 bits";
            return Err(Error::new(ErrorKind::Inexpressible, what));
        }
        Ok(())
    }

    /// Seconds, and ticks that make less than one more.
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
    to_nanos: Option<ClockClass>,
}

impl Timer {
    pub(crate) fn new(class: ClockClass, version: Version) -> Self {
        let is_plain = class.frequency == NANOS_PER_SECOND && class.unix_offset.is_none();
        let to_nanos = (version == Version::V1_6 && !is_plain).then_some(class);
        Self { mask: trace_bits::mask(class.size_bits), ticks: 0, to_nanos }
    }

    #[inline(always)]
    pub(crate) fn time(&mut self, reading: u64) -> u64 {
        self.ticks = self.ticks.wrapping_add(reading.wrapping_sub(self.ticks) & self.mask);
        self.to_nanos.as_ref().map_or(self.ticks, |class| nanos(class, self.ticks))
    }
}

/// From 1970 if the clock started after that, or else from its own zero.
#[inline(never)]
fn nanos(class: &ClockClass, ticks: u64) -> u64 {
    let (seconds, offset) = class.unix_offset.filter(|offset| offset.0 >= 0).unwrap_or_default();
    let ticks = u128::from(ticks) + u128::from(offset);
    let nanos = ticks * u128::from(NANOS_PER_SECOND) / u128::from(class.frequency);
    u64::try_from(nanos + seconds as u128 * u128::from(NANOS_PER_SECOND)).unwrap_or(u64::MAX)
}
