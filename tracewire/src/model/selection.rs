//! Which events are wanted, and the one place where that is applied to an event of any format.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use wildmatch::WildMatch;

use super::filter::{Criteria, Matcher};
use super::memory::Cost;
use crate::{Error, Event, Filter, Result, Shard, TimeBound};

/// Which events are wanted. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    begin: Option<TimeBound>,
    end: Option<TimeBound>,
    /// How many more events are wanted.
    pub(crate) limit: Option<u64>,
    utc: bool,
    /// The time of the earliest event of the input that is being read, if that is known.
    pub(crate) start: Option<i128>,
    pub(crate) criteria: Criteria,
    pub(crate) shard: Option<Shard>,
}

impl Selection {
    /// All events.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a pattern for event names. An event is kept if its name matches any of the patterns. In
    /// `glob`, `*` stands for any text and `?` for one character.
    #[must_use]
    pub fn with_event(mut self, glob: &str) -> Self {
        self.criteria.names.push(WildMatch::new(glob));
        self
    }

    /// Adds a filter. An event must pass every filter to be kept.
    #[must_use]
    pub fn with_filter(mut self, filter: Filter) -> Self {
        self.criteria.filters.push(filter);
        self
    }

    /// Keeps one share of the events. CTF is split by stream and packet, other formats by input.
    /// For timelines and reports, CTF that has spans or scheduling events is split by input too.
    #[must_use]
    pub fn with_shard(mut self, shard: Shard) -> Self {
        self.shard = Some(shard);
        self
    }

    /// Leaves out events before `time`.
    #[must_use]
    pub fn with_begin(mut self, time: TimeBound) -> Self {
        self.begin = Some(time);
        self
    }

    /// Leaves out events after `time`.
    #[must_use]
    pub fn with_end(mut self, time: TimeBound) -> Self {
        self.end = Some(time);
        self
    }

    /// Stops after `events` events, over all inputs.
    #[must_use]
    pub fn with_limit(mut self, events: u64) -> Self {
        self.limit = Some(events);
        self
    }

    /// Reads times of day as UTC, not as local time.
    #[must_use]
    pub fn with_utc(mut self, utc: bool) -> Self {
        self.utc = utc;
        self
    }

    pub(crate) fn has_time_range(&self) -> bool {
        self.begin.is_some() || self.end.is_some()
    }

    /// Whether every event is wanted.
    pub(crate) fn takes_all(&self) -> bool {
        !self.has_time_range() && self.limit.is_none() && self.criteria.takes_all()
    }

    /// Takes out the filters that ask for one of `fields`, which only an analysis can give.
    pub(crate) fn take_filters_on(&mut self, fields: &[&str]) -> Vec<Filter> {
        self.criteria.filters.extract_if(.., |filter| filter.asks_for(fields)).collect()
    }

    /// Takes out the time range, for work that must also see the events outside it.
    pub(crate) fn take_time_range(&mut self) -> Self {
        let (begin, end) = (self.begin.take(), self.end.take());
        Self { begin, end, utc: self.utc, start: self.start, ..Self::default() }
    }

    pub(crate) fn counts_from_start(&self) -> bool {
        self.begin.into_iter().chain(self.end).any(TimeBound::counts_from_start)
    }

    /// What all shards of one export must agree on, as text.
    pub(crate) fn settings(&self) -> String {
        let Self { begin, end, limit, utc, criteria, .. } = self;
        let names: BTreeSet<_> = criteria.names.iter().map(ToString::to_string).collect();
        let filters: BTreeSet<_> = criteria.filters.iter().map(|it| format!("{it:?}")).collect();
        format!("{begin:?} {end:?} {limit:?} {utc} {names:?} {filters:?}")
    }

    /// Resolves the time range. Relative bounds count from `start`, or if that is unknown from
    /// `first`, the time of the first event.
    pub(crate) fn time_range(&self, first: i128) -> Result<RangeInclusive<i128>> {
        let start = self.start.unwrap_or(first);
        let resolve = |bound: Option<TimeBound>, open| {
            bound.map_or(Ok(open), |bound| bound.resolve(start, self.utc))
        };
        let range = resolve(self.begin, i128::MIN)?..=resolve(self.end, i128::MAX)?;
        if range.is_empty() {
            return Err(Error::usage("the time range ends before it begins"));
        }
        Ok(range)
    }
}

/// Applies a selection to the events of one input, in their order.
#[derive(Debug)]
pub(crate) struct Selector {
    times: TimeFilter,
    matcher: Matcher,
    cost: Cost,
    events_left: u64,
    /// Whether the selection keeps every event, so that only large events need to be looked at.
    pub(crate) takes_all: bool,
}

impl Selector {
    pub(crate) fn new(selection: &Selection, cost: Cost) -> Self {
        Self {
            times: TimeFilter::new(selection),
            matcher: Matcher::new(&selection.criteria),
            cost,
            events_left: selection.limit.unwrap_or(u64::MAX),
            takes_all: selection.takes_all(),
        }
    }

    /// Whether the limit has been reached.
    #[inline]
    pub(crate) fn is_done(&self) -> bool {
        self.events_left == 0
    }

    /// Returns whether `event` is chosen, or `None` if it is outside the time range.
    #[inline]
    pub(crate) fn select(&mut self, event: &Event<'_>) -> Result<Option<bool>> {
        self.select_with(event, |matches| matches)
    }

    /// Like `select`, but for an event in the time range, `decide` is told whether it matches and
    /// returns whether it is chosen.
    #[inline]
    pub(crate) fn select_with(
        &mut self,
        event: &Event<'_>,
        decide: impl FnOnce(bool) -> bool,
    ) -> Result<Option<bool>> {
        if !self.times.admits(event.time)? {
            return Ok(None);
        }
        let is_chosen = decide(self.matcher.admits(event));
        if is_chosen && event.is_large {
            self.cost.check(event)?;
        }
        self.events_left -= u64::from(is_chosen);
        Ok(Some(is_chosen))
    }
}

/// Applies a time range. For CTF from a pipe, a relative range may count from the first event seen.
#[derive(Clone, Debug)]
pub(crate) struct TimeFilter {
    selection: Selection,
    range: Option<RangeInclusive<i128>>,
}

impl TimeFilter {
    pub(crate) fn new(selection: &Selection) -> Self {
        Self { selection: selection.clone(), range: None }
    }

    /// The range, once an event has been seen.
    #[inline]
    pub(crate) fn range(&self) -> RangeInclusive<i128> {
        self.range.clone().unwrap_or(i128::MIN..=i128::MAX)
    }

    #[inline]
    pub(crate) fn admits(&mut self, time: Option<i128>) -> Result<bool> {
        if !self.selection.has_time_range() {
            return Ok(true);
        }
        let time = time.ok_or_else(crate::model::time::no_clock)?;
        let range = match &self.range {
            Some(range) => range,
            None => self.range.insert(self.selection.time_range(time)?),
        };
        Ok(range.contains(&time))
    }
}
