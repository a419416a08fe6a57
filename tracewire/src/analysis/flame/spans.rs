//! Adds each span to the stack of the spans around it.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::samples::Samples;
use super::tree::{Node, Tree};
use super::{Flame, Unit, Weight};
use crate::analysis::activity::{
    End, Ending, Moment, Observer, Purpose, Span, SpanName, Threads, nanos_between,
};
use crate::engine::Input;
use crate::model::slot;
use crate::{Job, Notice, Result, Severity};

/// An open span.
#[derive(Default)]
struct Frame {
    name: Arc<SpanName>,
    node: Node,
    /// The time so far that has gone to the stacks inside it.
    inner_nanos: u64,
}

#[derive(Default)]
struct Thread {
    /// The slots of its spans that nest, from the outermost on.
    stack: Vec<usize>,
    root: Option<Node>,
    /// The time of its latest event.
    seen: i128,
}

pub(super) struct Stacks {
    unit: Unit,
    tree: Tree,
    samples: Samples,
    range: RangeInclusive<i128>,
    /// By slot.
    frames: Vec<Frame>,
    threads: Vec<Thread>,
}

/// The outermost frame of each stack. What belongs to no thread goes under its CPU or its stream.
pub(super) fn root_name(threads: &Threads, thread: usize) -> String {
    threads[thread].tid.map_or_else(|| threads.title(thread), |tid| format!("thread_{tid}"))
}

impl Stacks {
    pub(super) fn new(weight: Option<Weight>) -> Self {
        let (tree, frames, threads) = Default::default();
        let (unit, samples) = (Unit::of_spans(weight), Samples::new(weight));
        Self { unit, tree, samples, range: i128::MIN..=i128::MAX, frames, threads }
    }

    pub(super) fn check(&self) -> Result<()> {
        self.tree.check().and_then(|()| self.samples.check())
    }

    /// Returns the samples if there are any, and otherwise the spans. The two have no unit in
    /// common, and a trace that has samples was recorded for them.
    pub(super) fn finish(self, inputs: &[Input], job: &mut Job<'_>) -> Result<Flame> {
        let path = inputs.first().map_or("".as_ref(), |input| &*input.outline().path);
        let flame = match self.samples.finish(path, job) {
            Some(flame) if self.tree.has_values() => {
                let what = "only the samples are shown; --event can choose the spans instead";
                job.report(&Notice::new(Severity::Note, path, what));
                flame
            }
            flame => flame.unwrap_or(Flame { tree: self.tree, unit: self.unit }),
        };
        job.note_counts(
            path,
            &[(flame.tree.too_deep, "frames nested too deep, which count as their callers")],
        );
        if !flame.tree.has_values() {
            let what = "it has no spans and no samples; --span names two events that make a span";
            job.report_empty_result(&Notice::new(Severity::Warning, path, what));
        }
        Ok(flame)
    }

    /// Returns the node for the span in `slot`, placed inside the first `depth` spans of its
    /// thread.
    fn node(&mut self, threads: &Threads, thread: usize, depth: usize, slot: usize) -> Node {
        let Thread { stack, root, .. } = &mut self.threads[thread];
        let parent = match stack[..depth].last() {
            Some(&outer) => self.frames[outer].node,
            None => *root.get_or_insert_with(|| self.tree.root(&root_name(threads, thread))),
        };
        self.tree.child(parent, &self.frames[slot].name.span)
    }

    fn nanos_in_range(&self, begin: i128, end: i128) -> u64 {
        nanos_between(begin.max(*self.range.start()), end.min(*self.range.end()))
    }

    /// Takes a span off its stack, and tells the one around it that `nanos` were not its own.
    fn leave(&mut self, span: &Span, nanos: u64) {
        let stack = &mut self.threads[span.thread].stack;
        if stack.pop_if(|top| *top == span.slot).is_some()
            && let Some(&outer) = stack.last()
        {
            let inner = &mut self.frames[outer].inner_nanos;
            *inner = inner.saturating_add(nanos);
        }
    }

    /// Moves a span inside those that began at the same instant, and have turned out to outlast it.
    fn raise(&mut self, threads: &Threads, span: &Span) {
        let stack = &mut self.threads[span.thread].stack;
        let Some(first) = stack.iter().rposition(|&it| it == span.slot) else { return };
        stack[first..].rotate_left(1);
        let moved = stack[first..].to_vec();
        let mut inner = Vec::from_iter(moved.iter().map(|&slot| self.frames[slot].inner_nanos));
        inner.rotate_right(1);
        for ((depth, slot), nanos) in (first..).zip(moved).zip(inner) {
            self.frames[slot].node = self.node(threads, span.thread, depth, slot);
            self.frames[slot].inner_nanos = nanos;
        }
    }
}

impl Observer for Stacks {
    const PURPOSE: Purpose = Purpose::Stacks;

    fn start(&mut self, range: RangeInclusive<i128>) {
        self.range = range;
    }

    fn event(&mut self, threads: &Threads, at: &Moment<'_>) {
        slot(&mut self.threads, at.thread).seen = at.time;
        self.samples.add(threads, at);
    }

    fn begin(&mut self, threads: &mut Threads, _: &Moment<'_>, span: &Span) {
        *slot(&mut self.frames, span.slot) = Frame { name: span.name.clone(), ..Frame::default() };
        let stack = &slot(&mut self.threads, span.thread).stack;
        let depth = span.depth.map_or(0, |_| stack.len());
        self.frames[span.slot].node = self.node(threads, span.thread, depth, span.slot);
        self.threads[span.thread].stack.extend(span.depth.map(|_| span.slot));
    }

    fn overlap(&mut self, _: &mut Threads, span: &Span, time: i128) {
        self.leave(span, self.nanos_in_range(span.begin, time));
    }

    fn end(&mut self, threads: &mut Threads, span: &Span, end: &End<'_>) {
        let Thread { stack, seen, .. } = &self.threads[span.thread];
        let nanos = match end.ending {
            _ if !end.is_chosen => None,
            Ending::Timed => Some(self.nanos_in_range(span.begin, end.time)),
            // As in `xray stacks`, a call that is still open lasts until its thread's last event.
            Ending::Open if span.depth.is_some() => Some(self.nanos_in_range(span.begin, *seen)),
            _ => None,
        };
        if span.depth.is_some() && stack.last() != Some(&span.slot) {
            self.raise(threads, span);
        }
        let Frame { node, inner_nanos, .. } = self.frames[span.slot];
        let value = match self.unit {
            Unit::Nanos => nanos.unwrap_or(0).saturating_sub(inner_nanos),
            _ => (end.is_chosen && end.ending == Ending::Timed).into(),
        };
        self.tree.add(node, value.into());
        self.leave(span, nanos.unwrap_or(0).max(inner_nanos));
    }
}
