//! Pairs begins with ends.

use std::sync::Arc;

use super::open_spans::{Family, Key, nanos_between};
use super::{Activity, End, Ending, Moment, Observer, Point, Span, SpanName};
use crate::Format;

/// Begins that never end must not pile up.
pub(super) const MAX_OPEN_SPANS: usize = 1 << 20;

impl Activity {
    /// Begins a span. `known_nanos` is its length if it is a complete span, which has no end event.
    #[inline]
    pub(super) fn begin<O: Observer>(
        &mut self,
        at: &Moment<'_>,
        key: Key,
        name: Arc<SpanName>,
        known_nanos: Option<u64>,
        observer: &mut O,
    ) {
        let Moment { time, thread, matches, .. } = *at;
        if self.spans.len() == MAX_OPEN_SPANS {
            // Give up all open spans. Forgetting only some would pair their ends with the begins of
            // others.
            self.tally.overflows += 1;
            self.close_spans(Ending::Unended, observer);
        }
        self.end_expired(thread, time, observer);
        if matches!(key.family(), Family::SystemCall | Family::BlockRequest)
            && let Some(earlier) = self.take(at, &key, observer)
        {
            self.finish(&earlier, time, Ending::Unended, None, observer);
        }
        let end = known_nanos.map(|nanos| time + i128::from(nanos));
        let (number, slot) = self.spans.register(time);
        let stack = self.spans.stack(thread);
        let deadline = stack.spans.last().map_or(i128::MAX, |outer| outer.deadline);
        let nests = matches!(key, Key::OnThread(..)) && end.is_none_or(|end| end <= deadline);
        let span = Span {
            number,
            slot,
            name,
            thread,
            cpu: at.event.cpu,
            begin: time,
            known_nanos,
            depth: nests.then_some(stack.spans.len()),
            inner_nanos: 0,
            is_chosen: matches && self.choice.overlaps(time, end.unwrap_or(time)),
            matches,
            outcomes: at.outcomes.map(|outcomes| Box::new(outcomes.clone())),
            key,
            deadline: end.unwrap_or(deadline),
        };
        observer.begin(&mut self.threads, at, &span);
        match end {
            _ if nests => stack.push(span),
            Some(end) => self.finish(&span, end, Ending::Timed, None, observer),
            None => self.spans.add_loose(span),
        }
    }

    /// Ends a span. An end without a begin is shown as a point, unless it `also_begins` a span.
    #[inline]
    pub(super) fn end<O: Observer>(
        &mut self,
        at: &Moment<'_>,
        key: &Key,
        also_begins: bool,
        observer: &mut O,
    ) {
        self.end_expired(at.thread, at.time - 1, observer);
        if let Some(span) = self.take(at, key, observer) {
            let is_safe = span.depth.is_some() || matches!(key.family(), Family::Identified(_));
            match self.losses.first_since(span.number).filter(|_| !is_safe) {
                Some(time) => self.finish(&span, time, Ending::Broken, None, observer),
                None => return self.finish(&span, at.time, Ending::Timed, Some(at), observer),
            }
        } else if self.format == Format::Xray
            && matches!(key.family(), Family::Function(_))
            && !self.spans.stack(at.thread).may_have_gaps
        {
            // This exit's entry is older than the log, and so older than every open call. Those
            // have therefore ended.
            self.unwind(at, 0, key.family(), observer);
        }
        if !also_begins {
            self.tally.unbegun += u64::from(at.is_chosen);
            observer.point(&mut self.threads, at, Point::Plain);
        }
    }

    /// Takes out the innermost open span that has `key`.
    #[inline(always)]
    fn take<O: Observer>(&mut self, at: &Moment<'_>, key: &Key, observer: &mut O) -> Option<Span> {
        let stack = self.spans.stack(at.thread);
        let depth = if matches!(key, Key::OnThread(..)) { stack.find(key) } else { None };
        let (number, is_top) = (
            depth.map(|it| stack.spans[it].number),
            depth.map(|it| it + 1) == Some(stack.spans.len()),
        );
        if !self.spans.loose.is_empty()
            && self.spans.loose.get(key).and_then(|spans| spans.keys().next_back().copied())
                > number
        {
            // Different processes may use the same keys, so prefer a span of this process.
            let process = self.threads[at.thread].process;
            return self.spans.take_loose(key, |span| self.threads[span.thread].process == process);
        }
        if !is_top {
            let depth = self.spans.stack(at.thread).break_tie(depth?, at.time);
            self.unwind(at, depth + 1, key.family(), observer);
        }
        self.spans.stack(at.thread).pop(at.time)
    }

    /// Clears the stack down to `depth`, for the end of a span of `family`.
    #[cold]
    fn unwind<O: Observer>(
        &mut self,
        at: &Moment<'_>,
        depth: usize,
        family: Family,
        observer: &mut O,
    ) {
        while let Some(top) = self.spans.stack(at.thread).spans[depth..].last() {
            // An exception or a long jump has left such a call, and no exit will come.
            if matches!(family, Family::Function(_)) && top.key.family() == family {
                let is_timed = self.format == Format::Xray;
                let ending = if is_timed { Ending::Timed } else { Ending::Unended };
                let Some(span) = self.spans.stack(at.thread).pop(at.time) else { return };
                self.tally.unwound += u64::from(is_timed && span.is_chosen);
                self.finish(&span, at.time, ending, None, observer);
            } else {
                self.loosen(at.thread, at.time, observer);
            }
        }
    }

    /// Ends the spans of a thread that are known to be over by `time`.
    #[inline(always)]
    fn end_expired<O: Observer>(&mut self, thread: usize, time: i128, observer: &mut O) {
        while let Some(deadline) = self.spans.stack(thread).spans.last().map(|top| top.deadline)
            && deadline <= time
        {
            self.loosen(thread, deadline, observer);
        }
    }

    /// Takes the innermost span off its stack at `time`, though no event has ended it.
    fn loosen<O: Observer>(&mut self, thread: usize, time: i128, observer: &mut O) {
        let Some(mut span) = self.spans.stack(thread).pop(time) else { return };
        let end = span.known_end();
        span.depth = span.depth.filter(|_| end.is_some_and(|end| end <= time));
        match end {
            Some(end) => self.finish(&span, end, Ending::Timed, None, observer),
            None => {
                observer.overlap(&mut self.threads, &span, time);
                self.spans.add_loose(span);
            }
        }
    }

    /// Gives up on the spans of a thread from `depth` on, as their ends can no longer be trusted.
    pub(super) fn abandon<O: Observer>(
        &mut self,
        thread: usize,
        depth: usize,
        mut time: i128,
        ending: Ending,
        observer: &mut O,
    ) {
        while let Some(top) = self.spans.stack(thread).spans[depth..].last() {
            if let Some(end) = top.known_end() {
                time = time.max(end);
                self.loosen(thread, end, observer);
            } else if matches!(top.key.family(), Family::Identified(_)) && ending != Ending::Open {
                self.loosen(thread, time, observer);
            } else if let Some(span) = self.spans.stack(thread).pop(time) {
                self.finish(&span, time, ending, None, observer);
            }
        }
    }

    pub(super) fn close_spans<O: Observer>(&mut self, ending: Ending, observer: &mut O) {
        let now = self.now.unwrap_or(0);
        (0..self.spans.stacks.len())
            .for_each(|thread| self.abandon(thread, 0, now, ending, observer));
        let by_key = std::mem::take(&mut self.spans.loose).into_values();
        let mut loose = Vec::from_iter(by_key.flat_map(|spans| spans.into_values()));
        loose.sort_unstable_by_key(|span| std::cmp::Reverse(span.number));
        loose.iter().for_each(|span| self.finish(span, now, ending, None, observer));
        self.spans.begun_on.clear();
    }

    #[inline]
    fn finish<O: Observer>(
        &mut self,
        span: &Span,
        time: i128,
        ending: Ending,
        at: Option<&Moment<'_>>,
        observer: &mut O,
    ) {
        // Where the clock has stepped back, XRay's own reports use the absolute difference.
        let begin = if self.format == Format::Xray { span.begin.min(time) } else { span.begin };
        let time = time.max(span.begin);
        let nanos = nanos_between(begin, time);
        let is_in_range = self.choice.overlaps(span.begin, time);
        // A span passes if either of its events does, or else by its duration.
        let matches = span.matches || at.is_some_and(|end| end.matches);
        let is_chosen_by_duration = is_in_range
            && !matches
            && ending == Ending::Timed
            && self.choice.admits_duration(span, at, nanos);
        if is_chosen_by_duration {
            self.choice.choose_late(1 + u64::from(at.is_some()));
        }
        let is_chosen = is_in_range && matches || is_chosen_by_duration;
        if is_chosen && ending != Ending::Timed {
            self.tally.note_untimed(span, ending, time > *self.choice.range.end());
        }
        observer.end(
            &mut self.threads,
            span,
            &End { ending, time, nanos, is_chosen, is_chosen_by_duration, at },
        );
        self.spans.free(span);
    }
}
