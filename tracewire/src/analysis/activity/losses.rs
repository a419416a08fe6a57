//! What lost events do to spans and to scheduling.
//!
//! The end of a span and the begin of the next may both be lost, and the two would then seem to be
//! one. So a loss cuts its stream: no span of a thread that was there lasts over the cut.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Activity, Ending, Moment, Observer};
use crate::model::slot;
use crate::{Format, Notice};

#[derive(Clone, Debug, Default)]
pub(super) struct Losses {
    /// Cuts that fall due once a time has passed, each of one stream or of all.
    pending: BinaryHeap<Reverse<(i128, Option<u32>)>>,
    /// For each cut so far, the number of spans that had begun, and the time of the cut.
    cuts: Vec<(u64, i128)>,
    /// By stream, how many spans had begun at its latest cut.
    latest_cuts: Vec<u64>,
    /// The times at which tracing starts again after a pause, from the latest to the earliest.
    restarts: Vec<i128>,
    /// Losses of unknown time that came before any event.
    early: Vec<Notice>,
}

impl Losses {
    pub(super) fn new(mut restarts: Vec<i128>) -> Self {
        restarts.reverse();
        Self { restarts, ..Self::default() }
    }

    /// The time of the first cut since the span with this number began.
    #[inline]
    pub(super) fn first_since(&self, span: u64) -> Option<i128> {
        self.cuts.get(self.cuts.partition_point(|cut| cut.0 <= span)).map(|cut| cut.1)
    }
}

impl Activity {
    /// Returns whether the notice concerns the selected events.
    pub(super) fn add_notice<O: Observer>(&mut self, notice: &Notice, observer: &mut O) -> bool {
        if self.choice.is_at_limit() {
            return false;
        }
        let Some(loss) = notice.as_event() else { return true };
        if self.format != Format::Xray {
            // A tracer counts its losses by packet, and the lost events lie at one end of the
            // packet or the other. So cut at both.
            let stream = notice.stream.map(|stream| stream as u32);
            let times =
                [i128::MIN].into_iter().chain(notice.end_time.filter(|&it| Some(it) >= self.now));
            self.losses.pending.extend(times.map(|time| Reverse((time, stream))));
        } else if let Some((pid, tid)) = notice.thread {
            let thread = self.threads.find(self.machine, tid, pid);
            self.spans.stack(thread).may_have_gaps = true;
        }
        let fits = |&time: &i128| self.wild_times.as_ref().is_none_or(|it| it.holds(time));
        let Some(time) = loss.time.filter(fits).or(self.now) else {
            self.losses.early.push(notice.clone());
            return true;
        };
        let is_in_range = self.choice.overlaps(time, notice.end_time.unwrap_or(time));
        // Only in CTF does a notice's position say when it happened, so other notices are kept
        // whatever the range.
        let is_wanted = is_in_range || !self.choice.is_in_order;
        if is_wanted {
            let time = time.max(*self.choice.range.start()).min(*self.choice.range.end());
            observer.loss(&mut self.threads, self.machine, notice, time);
        }
        is_wanted
    }

    #[cold]
    pub(super) fn announce_early_losses<O: Observer>(&mut self, time: i128, observer: &mut O) {
        for notice in std::mem::take(&mut self.losses.early) {
            observer.loss(&mut self.threads, self.machine, &notice, time);
        }
    }

    /// Makes the cuts that lie before an event.
    #[inline(always)]
    pub(super) fn apply_losses<O: Observer>(&mut self, at: &Moment<'_>, observer: &mut O) {
        while let Some(&Reverse((time, stream))) = self.losses.pending.peek()
            && time < at.time
        {
            self.losses.pending.pop();
            self.cut(stream, observer);
        }
        while self.losses.restarts.pop_if(|&mut time| time <= at.time).is_some() {
            self.restart(observer);
        }
    }

    /// Ends all spans and states at the latest event, since nothing was recorded from then to now.
    #[cold]
    fn restart<O: Observer>(&mut self, observer: &mut O) {
        if let Some(now) = self.now {
            self.close_spans(Ending::Unended, observer);
            self.restart_scheduling(now, observer);
        }
    }

    #[cold]
    fn cut<O: Observer>(&mut self, stream: Option<u32>, observer: &mut O) {
        let (begun, losses) = (self.spans.begun, &mut self.losses);
        if losses.cuts.last().is_none_or(|cut| cut.0 < begun) {
            losses.cuts.push((begun, self.now.unwrap_or(0)));
        }
        stream.inspect(|&stream| *slot(&mut losses.latest_cuts, stream as usize) = begun);
        for thread in 0..self.spans.stacks.len() {
            let stack = &self.spans.stacks[thread];
            if stream.is_none_or(|stream| stream == stack.stream) {
                self.abandon(thread, 0, stack.seen, Ending::Broken, observer);
            }
        }
        self.lose_scheduling(stream, observer);
    }

    /// Notes that a thread takes part in an event. If it has moved to a stream that was cut since
    /// its spans began, they are broken.
    #[inline(always)]
    pub(super) fn note_thread_event<O: Observer>(
        &mut self,
        thread: usize,
        at: &Moment<'_>,
        observer: &mut O,
    ) {
        if !O::PURPOSE.has_spans() {
            return;
        }
        let (stack, stream) = (self.spans.stack(thread), at.event.origin.stream);
        let seen = std::mem::replace(&mut stack.seen, at.time);
        if std::mem::replace(&mut stack.stream, stream) != stream
            && let Some(&cut) = self.losses.latest_cuts.get(stream as usize)
            && stack.spans.first().is_some_and(|outermost| outermost.number < cut)
        {
            self.abandon(thread, 0, seen, Ending::Broken, observer);
        }
    }
}
