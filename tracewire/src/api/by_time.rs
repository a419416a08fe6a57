//! Merges the events of all inputs by time.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use crate::engine::{Executor, Input, Lane, Pass, TimeOrder};
use crate::input::{Batch, Request};
use crate::model::owned::Store;
use crate::output::costs;
use crate::{Format, OwnedEvent, Query, Result};

/// Each input that is read ahead takes some tens of megabytes.
const MAX_INPUTS_READ_AHEAD: usize = 4;

impl Query {
    /// Returns the selected events of all inputs, ordered by time. Events without a time come
    /// first, and ties keep the order of [`events`](Self::events). Losses are reported only as
    /// notices.
    ///
    /// All inputs are open at once. An FXT file need not be in order, so this call first reads it
    /// once, and keeps in memory the events that are stored tens of thousands of events too late. A
    /// pipe is not sorted, and neither is a stream whose clock steps back.
    ///
    /// The iterator ends after an error.
    ///
    /// # Errors
    ///
    /// If a filter names a field that no event can have, or an input cannot be read.
    pub fn events_by_time(mut self) -> Result<impl Iterator<Item = Result<OwnedEvent>> + Send> {
        let inputs = self.scan.begin(&self.inputs, &mut self.report)?;
        if inputs.len() > MAX_INPUTS_READ_AHEAD {
            self.scan.executor = Executor::new(1);
        }
        // A single CTF input is already merged by its reader, which can also stop at the limit.
        let is_merged = matches!(&inputs[..], [only] if only.outline().format == Format::Ctf);
        let limit = self.scan.selection.limit.take_if(|_| !is_merged);
        let passes = inputs.iter().map(|input| Ok((self.ordered_pass(input)?, VecDeque::new())));
        let passes = passes.collect::<Result<_>>()?;
        self.scan.selection.limit = self.scan.selection.limit.or(limit);
        let (unread, heads) = ((0..inputs.len()).rev().collect(), BinaryHeap::new());
        Ok(EventsByTime { passes, unread, heads, query: Some(self) })
    }

    fn ordered_pass(&mut self, input: &Input) -> Result<Pass<Vec<OwnedEvent>>> {
        let Self { scan, report, .. } = self;
        let request = Request { is_prompt: true, ..Request::events(costs::OWNED) };
        let mut order = TimeOrder::default();
        if input.outline().format == Format::Fxt && !input.outline().has_pipe {
            let first = Request { is_preliminary: true, ..request.clone() };
            order =
                TimeOrder::survey(scan.batches(input, first, report)?, |_| Some(Lane::AnyThread))?;
        }
        let batch_bytes = request.batch_bytes();
        let batches = scan.batches(input, request, report)?.in_order(&order);
        Ok(Pass::new(batches, batch_bytes, &scan.executor))
    }
}

/// Copies the chosen events.
pub(super) fn copy_events(batch: &Batch) -> Result<Vec<OwnedEvent>> {
    let (mut events, mut scratch) = (Vec::with_capacity(batch.count as usize), Store::default());
    batch.for_each(|event| {
        events.push(OwnedEvent::copy(event, &mut scratch));
        Ok(())
    })?;
    Ok(events)
}

struct EventsByTime {
    /// The pass over each input, and the events that it has ready.
    passes: Vec<(Pass<Vec<OwnedEvent>>, VecDeque<OwnedEvent>)>,
    /// The inputs that have no event ready, and may have more.
    unread: Vec<usize>,
    /// The other inputs that have not ended, by the time of their next event.
    heads: BinaryHeap<Reverse<(Option<i128>, usize)>>,
    /// This is `None` once the iterator has ended.
    query: Option<Query>,
}

impl EventsByTime {
    fn next_event(&mut self) -> Result<Option<OwnedEvent>> {
        let Some(Query { scan, report, .. }) = &mut self.query else { return Ok(None) };
        while scan.selection.limit != Some(0)
            && let Some(input) = self.unread.pop()
        {
            let (pass, ready) = &mut self.passes[input];
            while ready.is_empty()
                && let Some(events) = pass.next(report, |_| Ok(copy_events))?
            {
                *ready = events.into();
            }
            self.heads.extend(ready.front().map(|it| Reverse((it.as_event().time, input))));
        }
        let next = self.heads.pop().filter(|_| scan.selection.limit != Some(0));
        let Some(Reverse((_, input))) = next else {
            scan.finish(report);
            return Ok(None);
        };
        scan.spend(1);
        let ready = &mut self.passes[input].1;
        let event = ready.pop_front();
        match ready.front() {
            Some(next) => self.heads.push(Reverse((next.as_event().time, input))),
            None => self.unread.push(input),
        }
        Ok(event)
    }
}

impl Iterator for EventsByTime {
    type Item = Result<OwnedEvent>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.next_event().transpose();
        if !matches!(next, Some(Ok(_))) {
            (self.passes, self.query) = (Vec::new(), None);
        }
        next
    }

    // The Python package ends a batch when this reaches zero, since the next event may need a wait.
    fn size_hint(&self) -> (usize, Option<usize>) {
        let may_go_on = self.query.as_ref().is_some_and(|it| it.scan.selection.limit != Some(0));
        (usize::from(may_go_on && self.unread.is_empty() && !self.heads.is_empty()), None)
    }
}
