//! Handles times outside the range that an export can hold. One flipped bit makes such a time, and
//! that should lose only one event.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Report;
use crate::{Error, ErrorKind, Notice, Result, Severity};

/// Counts the events that are left out for their time, on any thread.
#[derive(Debug)]
pub(crate) struct WildTimes {
    range: RangeInclusive<i128>,
    /// The range in words.
    bounds: &'static str,
    count: AtomicU64,
}

impl WildTimes {
    /// The range for tables, whose times are signed.
    pub(crate) fn signed() -> Self {
        Self::within(i64::MIN.into()..=i64::MAX.into(), "of 64 bits")
    }

    /// The range for timeline viewers, which cannot show negative times.
    pub(crate) fn viewable() -> Self {
        Self::within(0..=i64::MAX.into(), "from 0 to 2^63 ns")
    }

    /// The range for CTF 1.6, which counts unsigned nanoseconds.
    pub(crate) fn unsigned() -> Self {
        Self::within(0..=u64::MAX.into(), "from 0 to 2^64 ns")
    }

    fn within(range: RangeInclusive<i128>, bounds: &'static str) -> Self {
        Self { range, bounds, count: AtomicU64::new(0) }
    }

    #[inline]
    pub(crate) fn holds(&self, time: i128) -> bool {
        self.range.contains(&time)
    }

    /// Whether an event can be written.
    #[inline]
    pub(crate) fn fits(&self, time: Option<i128>, duration: Option<i128>) -> bool {
        time.is_none_or(|time| {
            let ends_well = |nanos| self.holds(time + nanos) && i64::try_from(nanos).is_ok();
            self.holds(time) && duration.is_none_or(ends_well)
        })
    }

    /// Like `fits`, but also counts an event that does not fit.
    #[inline]
    pub(crate) fn admits(&self, time: Option<i128>, duration: Option<i128>) -> bool {
        let fits = self.fits(time, duration);
        if !fits {
            self.count.fetch_add(1, Relaxed);
        }
        fits
    }

    /// Reports how many of the `events` of the input at `path` were left out, and resets the count.
    /// If most were, the clock is wrong and not just a timestamp, so the export fails.
    pub(crate) fn report(&self, path: &Path, events: u64, report: &mut Report<'_>) -> Result<()> {
        let count = self.count.swap(0, Relaxed);
        let what = format!(
            "this export holds times {}, which leaves out {count} of {events} events; \
             --offset shifts an input, and --clock-offset all of CTF",
            self.bounds
        );
        if count > events / 2 {
            return Err(Error::new(ErrorKind::Output, format_args!("{}: {what}", path.display())));
        }
        if count > 0 {
            report(&Notice::new(Severity::Warning, path, what));
        }
        Ok(())
    }
}
