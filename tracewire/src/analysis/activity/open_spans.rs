//! The spans that have begun and not yet ended.
//!
//! Those that nest are on a stack for each thread. The others are loose, and are found by their key:
//! spans that may end on any thread, and spans that have outlasted the one around them.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::SpanName;
use crate::model::filter::Outcomes;
use crate::model::slot;

/// A stack of up to this depth is searched directly, without the counts of its keys.
const SEARCHED_DEPTH: usize = 64;

/// What an end must share with its begin. Each number is that of a pair of events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Family {
    Named(usize),
    User(usize),
    /// Both events have a `span_id`, which is unique in their process.
    Identified(usize),
    Interrupt(usize),
    Function(usize),
    /// A thread is in at most one system call, and the names of entry and exit may differ.
    SystemCall,
    Callback,
    BlockRequest,
    /// The format pairs by nesting alone.
    Nested,
    Async,
    Complete,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    /// On one thread, with the function, callback or id if both events name it.
    OnThread(usize, Family, Option<u64>),
    /// On any thread of a machine, with the values of some fields.
    Shared(usize, Family, Box<[u8]>),
}

impl Key {
    pub(super) fn family(&self) -> Family {
        let (Self::OnThread(_, family, _) | Self::Shared(_, family, _)) = *self;
        family
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Span {
    /// How many spans of the input have begun before it.
    pub(crate) number: u64,
    /// A small number that no other open span has, for observers to keep their own data under.
    pub(crate) slot: usize,
    pub(crate) name: Arc<SpanName>,
    pub(crate) thread: usize,
    pub(crate) cpu: Option<u64>,
    pub(crate) begin: i128,
    /// Its length, if its first event says that.
    pub(crate) known_nanos: Option<u64>,
    /// How many spans are around it, or `None` if it does not nest.
    pub(crate) depth: Option<usize>,
    /// The time so far in the spans directly inside it.
    pub(crate) inner_nanos: u64,
    /// The selection keeps it, whatever its end may be.
    pub(crate) is_chosen: bool,
    pub(super) matches: bool,
    pub(super) outcomes: Option<Box<Outcomes>>,
    pub(super) key: Key,
    /// The earliest known end of this span and of the spans around it.
    pub(super) deadline: i128,
}

impl Span {
    pub(crate) fn is_block_request(&self) -> bool {
        self.key.family() == Family::BlockRequest
    }

    pub(super) fn known_end(&self) -> Option<i128> {
        self.known_nanos.map(|nanos| self.begin + i128::from(nanos))
    }
}

type Counts = HashMap<Key, usize>;

#[derive(Clone, Debug, Default)]
pub(super) struct Stack {
    pub(super) spans: Vec<Span>,
    interrupts: usize,
    /// How often each key is among the lowest `counted` spans. It keeps many ends without a begin
    /// from taking quadratic time on a deep stack.
    counts: Option<Box<Counts>>,
    counted: usize,
    /// The stream and the time of the thread's latest event.
    pub(super) stream: u32,
    pub(super) seen: i128,
    /// XRay: the thread may have lost records.
    pub(super) may_have_gaps: bool,
}

impl Stack {
    /// The depth of the innermost span that has `key`.
    #[inline(always)]
    pub(super) fn find(&mut self, key: &Key) -> Option<usize> {
        if self.spans.len() > SEARCHED_DEPTH && self.spans.last()?.key != *key {
            let counts = self.counts.get_or_insert_default();
            for span in &self.spans[self.counted..] {
                *counts.entry(span.key.clone()).or_default() += 1;
            }
            self.counted = self.spans.len();
            counts.get(key)?;
        }
        self.spans.iter().rposition(|span| span.key == *key)
    }

    /// Moves the span at `depth`, which ends at `time`, inside the complete spans that began at the
    /// same time and outlast it. Only its end shows that they enclose it. Returns its new depth.
    #[cold]
    pub(super) fn break_tie(&mut self, mut depth: usize, time: i128) -> usize {
        while let [ours, next, ..] = &mut self.spans[depth..]
            && next.begin == ours.begin
            && next.known_end().is_some_and(|end| end > time)
        {
            std::mem::swap(&mut ours.depth, &mut next.depth);
            std::mem::swap(&mut ours.inner_nanos, &mut next.inner_nanos);
            std::mem::swap(ours, next);
            depth += 1;
            if depth == self.counted {
                (self.counts, self.counted) = Default::default();
            }
        }
        depth
    }

    #[inline(always)]
    pub(super) fn push(&mut self, span: Span) {
        self.interrupts += usize::from(matches!(span.key.family(), Family::Interrupt(_)));
        self.spans.push(span);
    }

    /// Takes off the innermost span, which has been there until `time`.
    #[inline(always)]
    pub(super) fn pop(&mut self, time: i128) -> Option<Span> {
        let (span, below) = self.spans.split_last_mut()?;
        self.interrupts -= usize::from(matches!(span.key.family(), Family::Interrupt(_)));
        if let Some(counts) = self.counts.as_mut().filter(|_| below.len() < self.counted) {
            self.counted -= 1;
            uncount(counts, &span.key);
        }
        if let Some(outer) = below.last_mut() {
            outer.inner_nanos = outer.inner_nanos.saturating_add(nanos_between(span.begin, time));
        }
        self.spans.pop()
    }
}

#[cold]
fn uncount(counts: &mut Counts, key: &Key) {
    if let Some(count @ 2..) = counts.remove(key) {
        counts.insert(key.clone(), count - 1);
    }
}

/// The time from `begin` to `end`, or zero if the clock has stepped back.
#[inline]
pub(crate) fn nanos_between(begin: i128, end: i128) -> u64 {
    end.saturating_sub(begin).clamp(0, u64::MAX.into()) as u64
}

#[derive(Clone, Debug, Default)]
pub(super) struct OpenSpans {
    /// The stack of each thread.
    pub(super) stacks: Vec<Stack>,
    /// The loose spans, by key and number. They must be sorted, because spans leave a stack from
    /// the top and so arrive out of order.
    pub(super) loose: HashMap<Key, BTreeMap<u64, Box<Span>>>,
    /// The thread of each open span that has an id, by its process, its family and that id.
    pub(super) begun_on: HashMap<(usize, Family, u64), usize>,
    /// How many spans have begun.
    pub(super) begun: u64,
    /// When the span in each slot began, or `None` if the slot is free.
    slots: Vec<Option<i128>>,
    free_slots: Vec<usize>,
}

impl OpenSpans {
    pub(super) fn len(&self) -> usize {
        self.slots.len() - self.free_slots.len()
    }

    #[inline]
    pub(super) fn stack(&mut self, thread: usize) -> &mut Stack {
        slot(&mut self.stacks, thread)
    }

    #[inline]
    pub(super) fn is_in_interrupt(&self, thread: usize) -> bool {
        self.stacks.get(thread).is_some_and(|stack| stack.interrupts > 0)
    }

    pub(super) fn has_any_begun_by(&self, time: i128) -> bool {
        self.slots.iter().flatten().any(|&begin| begin <= time)
    }

    /// Gives the number and the slot of a span that begins.
    #[inline]
    pub(super) fn register(&mut self, begin: i128) -> (u64, usize) {
        let free = self.free_slots.pop().unwrap_or(self.slots.len());
        *slot(&mut self.slots, free) = Some(begin);
        self.begun += 1;
        (self.begun - 1, free)
    }

    #[inline]
    pub(super) fn free(&mut self, span: &Span) {
        self.slots[span.slot] = None;
        self.free_slots.push(span.slot);
    }

    pub(super) fn add_loose(&mut self, span: Span) {
        self.loose.entry(span.key.clone()).or_default().insert(span.number, Box::new(span));
    }

    /// Removes a loose span with `key`: the latest of the recent ones for which `is_closer` holds,
    /// or else the latest of all.
    pub(super) fn take_loose(
        &mut self,
        key: &Key,
        is_closer: impl Fn(&Span) -> bool,
    ) -> Option<Span> {
        let spans = self.loose.get_mut(key)?;
        let closer = spans.values().rev().take(SEARCHED_DEPTH).find(|span| is_closer(span));
        let number = closer.or(spans.values().next_back())?.number;
        let span = spans.remove(&number)?;
        if spans.is_empty() {
            self.loose.remove(key);
        }
        Some(*span)
    }
}
