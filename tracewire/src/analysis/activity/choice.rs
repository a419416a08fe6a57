//! The part of a selection that can only be applied once events have been paired.

use std::ops::RangeInclusive;

use super::{Moment, Purpose, Span};
use crate::input::Outline;
use crate::model::filter::{DurationFilter, Outcomes};
use crate::model::selection::TimeFilter;
use crate::{Event, Format, Result, Selection};

#[derive(Clone)]
pub(super) struct Choice {
    /// This is `None` if the reader applies the time range, or there is no range.
    times: Option<TimeFilter>,
    pub(super) range: RangeInclusive<i128>,
    durations: Option<DurationFilter>,
    limit: u64,
    /// How many events have been chosen.
    pub(super) chosen: u64,
    /// Events may be turned down for their names or their fields.
    pub(super) has_criteria: bool,
    /// The events of all threads come in the order of their times.
    pub(super) is_in_order: bool,
}

impl Default for Choice {
    fn default() -> Self {
        Self {
            times: None,
            range: i128::MIN..=i128::MAX,
            durations: None,
            limit: u64::MAX,
            chosen: 0,
            has_criteria: false,
            is_in_order: false,
        }
    }
}

impl Choice {
    /// Takes out of `selection` what the reader must not apply.
    pub(super) fn take(selection: &mut Selection, purpose: Purpose, input: &Outline) -> Self {
        let mut choice = Self {
            has_criteria: !selection.criteria.takes_all(),
            is_in_order: input.format == Format::Ctf && !input.has_pipe,
            ..Self::default()
        };
        if purpose.has_spans() {
            let filters = selection.take_filters_on(&["duration"]);
            choice.durations = DurationFilter::new(&filters, &selection.criteria.misses);
        }
        if purpose != Purpose::Statistics && selection.has_time_range() {
            choice.times = Some(TimeFilter::new(&selection.take_time_range()));
        }
        if choice.times.is_some() || choice.durations.is_some() {
            choice.limit = selection.limit.take().unwrap_or(u64::MAX);
        }
        choice
    }

    pub(super) fn has_time_range(&self) -> bool {
        self.times.is_some()
    }

    pub(super) fn has_limit(&self) -> bool {
        self.limit < u64::MAX
    }

    #[inline]
    pub(super) fn is_at_limit(&self) -> bool {
        self.chosen == self.limit
    }

    /// Returns the outcomes of the filters on `duration`, if the event `matches` all other filters.
    #[inline]
    pub(super) fn test(&self, event: &Event<'_>, matches: bool) -> Option<Outcomes> {
        self.durations.as_ref().filter(|_| matches).map(|filter| filter.test(event))
    }

    #[inline]
    pub(super) fn admits_event(&self, outcomes: Option<&Outcomes>) -> bool {
        self.durations.as_ref().zip(outcomes).is_none_or(|(filter, it)| filter.admits_event(it))
    }

    /// Whether an event is chosen, given whether it `matches`.
    #[inline]
    pub(super) fn choose(&mut self, event: &Event<'_>, mut matches: bool) -> Result<bool> {
        if let Some(times) = &mut self.times {
            matches &= times.admits(event.time)?;
            self.range = times.range();
        }
        self.chosen += u64::from(matches);
        Ok(matches)
    }

    #[inline]
    pub(super) fn overlaps(&self, begin: i128, end: i128) -> bool {
        begin <= *self.range.end() && end.max(begin) >= *self.range.start()
    }

    /// Whether the filters on `duration` keep a span that lasts `nanos`.
    #[inline]
    pub(super) fn admits_duration(
        &self,
        span: &Span,
        end: Option<&Moment<'_>>,
        nanos: u64,
    ) -> bool {
        let outcomes = [span.outcomes.as_deref(), end.and_then(|end| end.outcomes)];
        self.durations.as_ref().is_some_and(|it| it.admits_span(outcomes, nanos))
    }

    /// Counts events that are chosen only now that their span has ended.
    pub(super) fn choose_late(&mut self, events: u64) {
        self.chosen = self.limit.min(self.chosen + events);
    }
}
