//! Follows the system's monotonic clock at less than half the cost of reading it.

use std::ops::Range;

use crate::{Clock, SystemClock};

/// How long the processor's counter stands in for the system's clock: about 0.1 ms.
const WINDOW_TICKS: u64 = 1 << 18;
/// A reading of the system's clock that takes longer was interrupted, and cannot anchor the counter.
const MAX_READING_TICKS: u64 = 1 << 11;
/// How far apart the two anchors are that measure the length of a tick: about 1 to 10 ms.
const MEASURING_TICKS: Range<u64> = 1 << 21..1 << 25;
const SCALE_BITS: u32 = 24;

/// Reads the system's clock now and then, and adds the processor's ticks since. So it does not drift
/// over months, and needs no calibration at the start. It never steps back.
#[derive(Clone, Debug)]
pub(super) struct FastClock {
    system: SystemClock,
    estimate: Estimate,
    latest_nanos: u64,
}

/// What both clocks read at one moment.
#[derive(Clone, Copy, Debug, Default)]
struct Anchor {
    ticks: u64,
    nanos: u64,
}

#[derive(Clone, Debug, Default)]
struct Estimate {
    anchor: Anchor,
    /// How many ticks the anchor holds for.
    window_ticks: u64,
    /// Where the current measurement began.
    start: Anchor,
    /// The last measured length of a tick, in fixed-point nanoseconds.
    scale: u64,
    /// Whether the last two measurements agreed. They differ after the machine has slept, or if the
    /// counter follows the processor's speed.
    is_steady: bool,
}

impl FastClock {
    pub(super) fn new(system: SystemClock) -> Self {
        Self { system, estimate: Estimate::default(), latest_nanos: 0 }
    }

    #[inline]
    pub(super) fn now(&mut self) -> u64 {
        let ticks = counter();
        let nanos = self.estimate.at(ticks).unwrap_or_else(|| self.read_system(ticks));
        self.latest_nanos = self.latest_nanos.max(nanos);
        self.latest_nanos
    }

    #[cold]
    #[inline(never)]
    fn read_system(&mut self, ticks_before: u64) -> u64 {
        let anchor = Anchor { nanos: self.system.ticks(), ticks: counter() };
        if anchor.ticks.wrapping_sub(ticks_before) <= MAX_READING_TICKS {
            self.estimate.move_to(anchor);
        }
        anchor.nanos
    }
}

impl Estimate {
    #[inline]
    fn at(&self, ticks: u64) -> Option<u64> {
        let since = ticks.wrapping_sub(self.anchor.ticks);
        (since < self.window_ticks)
            .then(|| self.anchor.nanos + ((since * self.scale) >> SCALE_BITS))
    }

    fn move_to(&mut self, anchor: Anchor) {
        let ticks = anchor.ticks.wrapping_sub(self.start.ticks);
        if MEASURING_TICKS.contains(&ticks) {
            let nanos = anchor.nanos.saturating_sub(self.start.nanos).min(u32::MAX.into());
            let scale = (nanos << SCALE_BITS) / ticks;
            (self.is_steady, self.scale) = (scale.abs_diff(self.scale) < scale / 1024, scale);
        }
        if ticks >= MEASURING_TICKS.start {
            self.start = anchor;
        }
        (self.anchor, self.window_ticks) = (anchor, if self.is_steady { WINDOW_TICKS } else { 0 });
    }
}

#[cfg(target_arch = "x86_64")]
use safe_arch::read_timestamp_counter as counter;

/// This counter never advances, so every time is read from the system's clock.
#[cfg(not(target_arch = "x86_64"))]
fn counter() -> u64 {
    0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_to_the_system_clock() {
        let mut system = SystemClock::start().0;
        let (mut clock, mut latest) = (FastClock::new(system), 0);
        for _ in 0..500_000 {
            let (before, now, after) = (system.ticks(), clock.now(), system.ticks());
            assert!(
                now >= latest && now + 5000 >= before && now <= after + 5000,
                "{before} {now} {after}"
            );
            latest = now;
        }
    }

    #[test]
    fn the_counter_is_used_only_while_its_rate_is_steady() {
        let (mut estimate, mut anchor) = (Estimate::default(), Anchor::default());
        let mut after_pause = |ticks: u64, nanos: u64| {
            anchor = Anchor { ticks: anchor.ticks + ticks, nanos: anchor.nanos + nanos };
            estimate.move_to(anchor);
            assert_eq!(
                estimate.at(anchor.ticks - 1).or(estimate.at(anchor.ticks + WINDOW_TICKS)),
                None
            );
            estimate.at(anchor.ticks + 4000).map(|nanos| nanos - anchor.nanos)
        };
        assert_eq!(after_pause(4_000_000, 1_000_000), None);
        assert_eq!(after_pause(4_000_000, 1_000_000), Some(1000));
        // A long sleep measures nothing, and a counter that has stopped for a while is not trusted.
        assert_eq!(after_pause(1 << 40, 5), Some(1000));
        assert_eq!(after_pause(4_000_000, 9_000_000_000), None);
        assert_eq!(after_pause(4_000_000, 1_000_000), None);
        assert_eq!(after_pause(4_000_000, 1_000_000), Some(1000));
    }
}
