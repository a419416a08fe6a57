use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use super::pairing::MAX_OPEN_SPANS;
use super::{Ending, Purpose, Span};
use crate::{Job, Notice, Severity, printable};

/// The most names of broken spans that are counted, and the most that a note lists.
const COUNTED_NAMES: usize = 1000;
const LISTED_NAMES: usize = 10;

/// Counts of what could not be interpreted exactly in one input.
#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    pub(super) unbegun: u64,
    unended: u64,
    pub(super) unwound: u64,
    broken: u64,
    broken_names: BTreeMap<Box<str>, u64>,
    pub(super) broken_intervals: u64,
    pub(super) lacks_wakeups: bool,
    pub(super) overflows: u64,
    pub(super) backward: u64,
    pub(super) stamped: u64,
    pub(super) untimed: u64,
    pub(super) omitted: u64,
}

impl Tally {
    /// Counts a chosen span whose length is not known. An open span that `outlasts_range` does not
    /// count as unended, because the reading may have stopped before its end.
    #[cold]
    pub(super) fn note_untimed(&mut self, span: &Span, ending: Ending, outlasts_range: bool) {
        if ending != Ending::Broken {
            self.unended += u64::from(!outlasts_range || ending == Ending::Unended);
            return;
        }
        self.broken += 1;
        if self.broken_names.len() < COUNTED_NAMES
            || self.broken_names.contains_key(&span.name.span)
        {
            *self.broken_names.entry(span.name.span.clone()).or_default() += 1;
        }
    }

    pub(super) fn report(&self, path: &Path, purpose: Purpose, job: &mut Job<'_>) {
        let overflows =
            format!("times that {MAX_OPEN_SPANS} spans were open, and all were given up");
        let of_all = [
            (
                self.stamped,
                "events without a clock, timed by their field `timestamp` in nanoseconds",
            ),
            (self.untimed, "events without a clock, laid out in turn at 1 µs each"),
            (self.unwound, "calls without an exit, which end with their caller"),
            (self.overflows, &overflows),
        ];
        let own: &[_] = match purpose {
            Purpose::Timeline => &[
                (self.unbegun, "ends without a begin, shown as instants"),
                (self.unended, "begins without an end"),
                (self.backward, "spans that end before they begin, shown as instants"),
                (
                    self.omitted,
                    "blobs and other records that a timeline has no place for, left out",
                ),
            ],
            Purpose::Stacks => &[
                (self.unbegun, "ends without a begin, which are not timed"),
                (self.backward, "spans that end before they begin, which are not timed"),
                (
                    self.unended,
                    "begins without an end, which are timed no further than their thread is seen",
                ),
            ],
            Purpose::Scheduling => &[(
                self.broken_intervals,
                "runs and waits that lost events may have broken, left out",
            )],
            _ => &[
                (self.unbegun, "ends without a begin, which are not timed"),
                (self.unended, "begins without an end, which are not timed"),
                (self.backward, "spans that end before they begin, which are not timed"),
            ],
        };
        job.note_counts(path, &of_all);
        job.note_counts(path, own);
        if self.lacks_wakeups && purpose == Purpose::Scheduling {
            let what = "it has no wake-ups, so the wait for a CPU after a sleep counts as part of the sleep";
            job.report(&Notice::new(Severity::Note, path, what));
        }
        if self.broken > 0 {
            let fate = if purpose == Purpose::Timeline { "cut short" } else { "not timed" };
            let (count, names) = (self.broken, self.broken_names());
            let what = format!("spans that lost events may have broken, {fate}: {count} ({names})");
            job.report(&Notice::new(Severity::Note, path, what));
        }
    }

    fn broken_names(&self) -> String {
        let mut names = Vec::from_iter(&self.broken_names);
        names.sort_by_key(|(_, count)| Reverse(**count));
        let listed = names.iter().take(LISTED_NAMES);
        let listed = listed.map(|(name, count)| format!("{}: {count}", printable(name)));
        let rest = (names.len() > LISTED_NAMES).then(|| "and others".to_owned());
        Vec::from_iter(listed.chain(rest)).join(", ")
    }
}
