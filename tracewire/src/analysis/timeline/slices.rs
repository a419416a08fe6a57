//! Draws spans. Slices on a thread's track must nest, so any other span gets a track of its own.

use super::plan::Plan;
use super::{Mark, MarkKind, Source, Timeline, Track, Viewer, shown_id};
use crate::Kind;
use crate::analysis::activity::{End, Ending, Lane, Moment, Span, Threads, nanos_between};
use crate::model::slot;

/// Perfetto drops slices that are nested deeper than 255.
const MAX_DEPTH: usize = 250;
/// A prefix that sets the ids we make up apart from those that traces usually have.
const OWN_ID: u64 = 0x7477 << 40;

/// What has been drawn of an open span.
#[derive(Default)]
enum Slice {
    #[default]
    Nothing,
    /// The begin has been drawn on the thread's track.
    Nested,
    /// The begin of an async slice.
    Async {
        id: u64,
        track: Track,
        category: Box<str>,
    },
    Interrupt {
        cpu: u16,
        number: u32,
        is_soft: bool,
    },
    /// The span was too deep or was cut, so its end will be drawn as an instant.
    EndAsInstant,
    Complete,
}

#[derive(Default)]
pub(super) struct Slices {
    pub(super) plan: Plan,
    /// What has been drawn of each open span, by slot.
    open: Vec<Slice>,
    /// The depth of the open slices of each thread.
    depths: Vec<usize>,
    pub(super) cut: u64,
    pub(super) too_deep: u64,
}

impl Timeline {
    #[inline]
    pub(super) fn begin_slice(&mut self, threads: &mut Threads, at: &Moment<'_>, span: &Span) {
        let is_shown = self.slices.plan.shows(span);
        let slice = if is_shown { self.draw_begin(threads, at, span) } else { Slice::Nothing };
        *slot(&mut self.slices.open, span.slot) = slice;
    }

    /// Draws the begin of a span, with the arguments of the event `at`.
    #[inline]
    fn draw_begin(&mut self, threads: &mut Threads, at: &Moment<'_>, span: &Span) -> Slice {
        let (time, nests) = (self.clip(span.begin), self.slices.plan.nests(span));
        if let Some(interrupt) =
            span.name.interrupt.as_ref().filter(|_| nests && self.viewer == Viewer::Perfetto)
        {
            let cpu = self.cpus.shown((at.machine, span.cpu.unwrap_or(0)));
            let (number, is_soft) = (interrupt.number, interrupt.device.is_none());
            let kind = MarkKind::Interrupt { cpu, number, is_soft, is_entry: true };
            let name = interrupt.device.as_deref().unwrap_or_default();
            self.marks.push(
                &Mark { kind, time, track: Track::default(), category: "", name },
                Source::None,
            );
            return Slice::Interrupt { cpu, number, is_soft };
        }
        let is_request = span.is_block_request();
        let thread =
            if is_request { threads.lane(at.machine, Lane::BlockRequests) } else { span.thread };
        let (track, depth) = (self.track(threads, thread), *slot(&mut self.slices.depths, thread));
        let (kind, slice) = match span.known_nanos {
            _ if !nests => {
                let own = at.event.id.filter(|_| at.event.kind == Kind::AsyncBegin);
                let id = shown_id(own.unwrap_or(OWN_ID ^ span.number), at.machine);
                (MarkKind::AsyncBegin(id), Slice::Async { id, track, category: at.category.into() })
            }
            Some(nanos) => {
                let nanos = nanos_between(time, self.clip(span.begin + i128::from(nanos)));
                (MarkKind::Complete { nanos }, Slice::Complete)
            }
            None if depth < MAX_DEPTH => {
                self.slices.depths[thread] += 1;
                (MarkKind::Begin, Slice::Nested)
            }
            None => {
                self.slices.too_deep += 1;
                (MarkKind::Instant, Slice::EndAsInstant)
            }
        };
        let mark = Mark { kind, time, track, category: at.category, name: &span.name.span };
        self.marks.push(&mark, Source::Event(at.place));
        slice
    }

    /// Ends a slice with the one around it, though its span goes on.
    pub(super) fn cut_slice(&mut self, threads: &Threads, span: &Span, time: i128) {
        let slice = &mut self.slices.open[span.slot];
        if matches!(slice, Slice::Nested | Slice::Interrupt { .. }) {
            let slice = std::mem::replace(slice, Slice::EndAsInstant);
            self.slices.cut += 1;
            self.draw_end(threads, span, slice, time.max(span.begin), None);
        }
    }

    #[inline]
    pub(super) fn end_slice(&mut self, threads: &mut Threads, span: &Span, end: &End<'_>) {
        let slice = match (std::mem::take(&mut self.slices.open[span.slot]), end.at) {
            // A pipe has no plan, so the begin is drawn only now. It gets the end's arguments,
            // since its own are gone.
            (Slice::Nothing, Some(at)) if end.is_chosen => self.draw_begin(threads, at, span),
            (slice, _) => slice,
        };
        if end.ending != Ending::Open || end.time > *self.range.end() {
            self.slices.cut +=
                u64::from(end.ending == Ending::Unended && matches!(slice, Slice::Nested));
            self.draw_end(threads, span, slice, end.time, end.at);
        }
    }

    #[inline]
    fn draw_end(
        &mut self,
        threads: &Threads,
        span: &Span,
        slice: Slice,
        time: i128,
        at: Option<&Moment<'_>>,
    ) {
        let (time, name) = (self.clip(time), &*span.name.span);
        let source = at.map_or(Source::None, |at| Source::Event(at.place));
        match slice {
            Slice::Nested => {
                self.slices.depths[span.thread] -= 1;
                let (track, category) =
                    (self.track(threads, span.thread), at.map_or("", |at| at.category));
                self.marks.push(&Mark { kind: MarkKind::End, time, track, category, name }, source);
            }
            Slice::Async { id, track, ref category } => {
                // Viewers look for the begin in the same process.
                let own =
                    at.map(|at| self.track(threads, at.thread)).filter(|it| it.pid == track.pid);
                let (kind, track) = (MarkKind::AsyncEnd(id), own.unwrap_or(track));
                self.marks.push(&Mark { kind, time, track, category, name }, source);
            }
            Slice::Interrupt { cpu, number, is_soft } => {
                let kind = MarkKind::Interrupt { cpu, number, is_soft, is_entry: false };
                self.marks.push(
                    &Mark { kind, time, track: Track::default(), category: "", name: "" },
                    source,
                );
            }
            Slice::EndAsInstant if let Some(at) = at.filter(|at| at.is_chosen) => {
                self.draw(threads, at, MarkKind::Instant, at.event.title());
            }
            _ => {}
        }
    }
}
