//! A first reading records how to draw the spans for which that depends on their end.

use crate::analysis::activity::{End, Ending, Observer, Purpose, Span, Threads};
use crate::model::slot;

#[derive(Default)]
pub(super) struct Plan {
    chosen_late: SpanSet,
    overlapping: SpanSet,
}

impl Plan {
    #[inline]
    pub(super) fn shows(&self, span: &Span) -> bool {
        span.is_chosen || self.chosen_late.has(span)
    }

    #[inline]
    pub(super) fn nests(&self, span: &Span) -> bool {
        span.depth.is_some() && !self.overlapping.has(span)
    }
}

impl Observer for Plan {
    const PURPOSE: Purpose = Purpose::Timeline;

    #[inline]
    fn end(&mut self, _: &mut Threads, span: &Span, end: &End<'_>) {
        if end.is_chosen && !span.is_chosen {
            self.chosen_late.add(span);
        }
        // Only a span that ends counts as overlapping. One that never ends is cut off with the span
        // around it.
        if end.is_chosen && span.depth.is_none() && end.ending == Ending::Timed {
            self.overlapping.add(span);
        }
    }
}

/// A bit for each span.
#[derive(Default)]
struct SpanSet(Vec<u64>);

impl SpanSet {
    fn add(&mut self, span: &Span) {
        *slot(&mut self.0, (span.number / 64) as usize) |= 1 << (span.number % 64);
    }

    #[inline]
    fn has(&self, span: &Span) -> bool {
        self.0
            .get((span.number / 64) as usize)
            .is_some_and(|bits| bits >> (span.number % 64) & 1 == 1)
    }
}
