//! The calls and the frames of apitrace, which has no clock.

use super::{Mark, MarkKind, Source, Timeline};
use crate::analysis::activity::{Moment, TICK_NANOS, Threads};

/// A call leaves this much of its tick free at each end, so that it never ties with its frame.
const CALL_MARGIN_NANOS: i128 = 50;

#[derive(Debug, Default)]
pub(super) struct Frames {
    /// The thread whose track shows the frames, which is the thread of the first call.
    thread: Option<usize>,
    open: Option<u64>,
    /// The end of the latest call.
    end: i128,
    pub(super) calls: u64,
}

impl Timeline {
    pub(super) fn draw_call(&mut self, threads: &Threads, at: &Moment<'_>) {
        self.frames.calls += 1;
        let frame = at.event.origin.frame;
        if self.frames.open != Some(frame) {
            let is_first = self.frames.thread.is_none();
            self.end_frame(threads);
            let thread = *self.frames.thread.get_or_insert(at.thread);
            let time = if is_first { at.time } else { at.time.max(self.frames.end) };
            let (track, name) = (self.track(threads, thread), &format!("Frame {frame}"));
            self.marks.push(
                &Mark { kind: MarkKind::Begin, time, track, category: "frame", name },
                Source::None,
            );
            (self.frames.open, self.frames.end) = (Some(frame), time);
        }
        self.frames.end = self.frames.end.max(at.time + TICK_NANOS);
        let kind = MarkKind::Complete { nanos: (TICK_NANOS - 2 * CALL_MARGIN_NANOS) as u64 };
        let mut at = *at;
        at.time += CALL_MARGIN_NANOS;
        self.draw(threads, &at, kind, at.event.title());
    }

    pub(super) fn end_frame(&mut self, threads: &Threads) {
        let Some(thread) = self.frames.open.take().and(self.frames.thread) else { return };
        let (time, track) = (self.frames.end, self.track(threads, thread));
        self.marks.push(
            &Mark { kind: MarkKind::End, time, track, category: "frame", name: "" },
            Source::None,
        );
    }
}
