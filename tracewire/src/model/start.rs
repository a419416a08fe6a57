//! When a trace starts: the time that `--begin +1s` counts from.

use std::path::Path;

use crate::{Notice, Severity};

/// With fewer events than this, no time is treated as an outlier.
const MIN_EVENTS: u64 = 16;
/// An outlier's distance from the other events is over this many times the range that they cover.
const WILD_FACTOR: i128 = 1000;

/// Finds the earliest event, but is not misled by one time that a flipped bit has made far earlier.
#[derive(Debug, Default)]
pub(crate) struct Start {
    events: u64,
    earliest: Option<Earliest>,
    second: Option<i128>,
    latest: Option<i128>,
}

#[derive(Clone, Copy, Debug)]
struct Earliest {
    time: i128,
    end: i128,
    is_out_of_order: bool,
}

impl Start {
    /// Adds an event. Call it in the order of the file. Set `is_misplaced` if the event contradicts
    /// the times around it in some other way than by its order.
    #[inline]
    pub(crate) fn add(&mut self, time: i128, duration: Option<i128>, is_misplaced: bool) {
        self.events += 1;
        self.latest = self.latest.max(Some(time));
        match self.earliest {
            Some(earliest) if earliest.time <= time => {
                self.second = Some(self.second.map_or(time, |second| second.min(time)));
            }
            earlier => {
                self.second = earlier.map(|it| it.time);
                let end = time.saturating_add(duration.unwrap_or(0));
                let is_out_of_order = earlier.is_some() || is_misplaced;
                self.earliest = Some(Earliest { time, end, is_out_of_order });
            }
        }
    }

    /// The start of the input at `path`, and a warning if an event lies before it.
    pub(crate) fn finish(&self, path: &Path) -> Option<(i128, Option<Notice>)> {
        let earliest = self.earliest?;
        let (second, latest) = (self.second.unwrap_or(earliest.time), self.latest?);
        let gap = second.saturating_sub(earliest.end);
        if !earliest.is_out_of_order
            || self.events < MIN_EVENTS
            || latest == second
            || gap / WILD_FACTOR <= latest.saturating_sub(second)
        {
            return Some((earliest.time, None));
        }
        let what = format_args!(
            "one event, at {} ns, lies far before all others, so times count from the next",
            earliest.time
        );
        Some((second, Some(Notice::new(Severity::Warning, path, what))))
    }
}
