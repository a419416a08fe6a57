//! The callbacks through which an [`Activity`](super::Activity) reports what happens in a trace.

use std::ops::RangeInclusive;

use super::{Interval, Span, Switch, Threads, Wakeup};
use crate::input::Symbolizer;
use crate::model::filter::Outcomes;
use crate::{Event, Notice};

/// What the events are read for, which decides how much of them is worked out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Only the spans that lie wholly in the time range count.
    Statistics,
    /// Spans that cross an end of the time range count too.
    Spans,
    /// Like `Spans`, and spans that never end count for as long as they are seen.
    Stacks,
    Timeline,
    /// Only the scheduler's events are read.
    Scheduling,
    /// The thread of every event is wanted, and no spans.
    Threads,
}

impl Purpose {
    /// Whether the thread is found even for an event that is neither chosen nor part of a span. In a
    /// flame graph, an open span lasts until its thread's last event of any kind.
    pub(super) const fn sees_every_event(self) -> bool {
        matches!(self, Self::Threads | Self::Stacks)
    }

    pub(super) const fn has_spans(self) -> bool {
        !matches!(self, Self::Scheduling | Self::Threads)
    }
}

/// An event, with the time, the machine and the thread that were worked out for it.
#[derive(Clone, Copy)]
pub(crate) struct Moment<'a> {
    pub(crate) event: &'a Event<'a>,
    /// Its place in its batch.
    pub(crate) place: usize,
    pub(crate) time: i128,
    pub(crate) machine: usize,
    pub(crate) thread: usize,
    pub(crate) category: &'a str,
    /// Whether the format declares classes, so that the event's origin gives its class.
    pub(crate) has_class: bool,
    /// Its CPU is known to run no thread.
    pub(crate) is_idle: bool,
    /// It is a profiler's sample, with the address at which its thread was.
    pub(crate) is_sample: bool,
    /// This is `None` unless addresses are to be named.
    pub(crate) symbols: Option<&'a dyn Symbolizer>,
    /// Its name and its fields pass the selection.
    pub(crate) matches: bool,
    /// It matches, and lies in the time range.
    pub(crate) is_chosen: bool,
    /// The outcomes of the filters on `duration`, if the event passes all other filters.
    pub(super) outcomes: Option<&'a Outcomes>,
}

impl<'a> Moment<'a> {
    pub(crate) fn in_category(&self, category: &'a str) -> Self {
        Self { category, ..*self }
    }
}

/// How to show an event that is not part of a span or of scheduling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Point {
    /// The event is shown as its kind says.
    Plain,
    Counter,
    Frequency {
        cpu: u64,
        kilohertz: u32,
    },
    /// The CPU leaves its idle state if `state` is `u32::MAX`.
    Idle {
        cpu: u64,
        state: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    /// Its length is known.
    Timed,
    /// Its end can no longer come.
    Unended,
    /// Its end may be among events that were lost.
    Broken,
    /// The input has ended first.
    Open,
}

/// The end of a span.
#[derive(Clone, Copy)]
pub(crate) struct End<'a> {
    pub(crate) ending: Ending,
    pub(crate) time: i128,
    pub(crate) nanos: u64,
    /// Whether the selection keeps the span.
    pub(crate) is_chosen: bool,
    /// Whether a filter on `duration` keeps it, though neither of its events was chosen.
    pub(crate) is_chosen_by_duration: bool,
    /// The event that ends it, if one does.
    pub(crate) at: Option<&'a Moment<'a>>,
}

/// Receives what the events mean. A thread is given as its index in [`Threads`].
pub(crate) trait Observer {
    const PURPOSE: Purpose;

    /// The first event of an input has come, and so its time range is known.
    fn start(&mut self, _range: RangeInclusive<i128>) {}

    /// Called for each chosen event, before the callbacks for its meaning. It may be called for
    /// other events too.
    fn event(&mut self, _: &Threads, _: &Moment<'_>) {}

    fn point(&mut self, _: &mut Threads, _: &Moment<'_>, _: Point) {}

    fn begin(&mut self, _: &mut Threads, _: &Moment<'_>, _: &Span) {}

    /// The span around this one has ended at `time`, so it no longer nests.
    fn overlap(&mut self, _: &mut Threads, _: &Span, _time: i128) {}

    /// Called once for each span that has begun.
    fn end(&mut self, _: &mut Threads, _: &Span, _: &End<'_>) {}

    fn switch(&mut self, _: &mut Threads, _: &Moment<'_>, _: &Switch) {}

    /// Called when a thread wakes up, and never for a running thread.
    fn wakeup(&mut self, _: &mut Threads, _: &Moment<'_>, _: &Wakeup) {}

    /// A thread has left a state.
    fn interval(&mut self, _: &Interval) {}

    /// From `time` on it is not known who runs on a CPU of a machine.
    fn gap(&mut self, _: &mut Threads, _cpu: (usize, u64), _time: i128) {}

    fn loss(&mut self, _: &mut Threads, _machine: usize, _: &Notice, _time: i128) {}
}
