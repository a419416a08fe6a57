//! How a cursor handles times that step back, jump ahead, or do not fit their packet.

use std::io;
use std::mem::replace;

use trace_bits::mask;

use super::cursor::Cursor;
use super::losses::seconds;
use crate::NoticeKind;

/// Each kind of oddity is reported once per stream.
#[derive(Debug, Default)]
pub(super) struct Warned {
    pub(super) step_back: bool,
    pub(super) wrap: bool,
    after_packet: bool,
    pub(super) several_streams: bool,
}

impl Cursor {
    /// Checks a time that may be odd. If it returns `false`, a notice must be delivered first.
    pub(super) fn accepts_time(&mut self, ticks: u64) -> bool {
        let Some(open) = &self.open else { return false };
        let (before, offset) = (self.decoder.framed.ticks, self.source.window.offset_bytes());
        let time = |ticks| seconds(open.head.plan.time(ticks).unwrap_or(0));
        let is_back = self.has_event && ticks < before;
        // A step back from the previous packet's event proves nothing, since that event may be the
        // wrong one.
        if open.is_suspect && ((is_back && open.has_event) || !open.ticks.contains(&ticks)) {
            let cause = format!("the time {} does not fit its packet", time(ticks));
            self.leave_packet(Some((offset, cause)));
            return false;
        }
        let is_leap = self.has_event
            && !is_back
            && open.head.size.is_none()
            && ticks - before > self.suspect_step();
        let (kind, topic, what) = if is_back && !replace(&mut self.warned.step_back, true) {
            let what = format!("time steps back from {} to {}", time(before), time(ticks));
            (NoticeKind::Warning, "step back", what)
        } else if is_leap && !replace(&mut self.warned.wrap, true) {
            let (bits, step) = (self.decoder.framer.clock_bits, ticks - before);
            let what = format!(
                "the {bits}-bit timestamp seems to wrap by {step} ticks; it may have stepped back instead"
            );
            (NoticeKind::SuspectWrap, "wrap", what)
        } else if ticks > *open.ticks.end() && !replace(&mut self.warned.after_packet, true) {
            let what = format!("the event at {} is later than its packet's end", time(ticks));
            (NoticeKind::Warning, "after packet", what)
        } else {
            return true;
        };
        self.report(kind, offset, what);
        self.notices.back_mut().into_iter().for_each(|notice| notice.topic = Some(topic));
        false
    }

    /// Returns whether the latest event's time is an outlier. Merging by such a time would hold
    /// back the stream's other events until then.
    ///
    /// An event after its packet's end may be right, and the end wrong. So an outlier must also be
    /// later than the start of the next packet. If that is unknown, it must pass the end by more
    /// than the packet's duration.
    pub(super) fn is_outlier(&mut self) -> io::Result<bool> {
        let (Some(open), ticks) = (&mut self.open, self.decoder.framed.ticks) else {
            return Ok(false);
        };
        let (begin, end) = (*open.ticks.start(), *open.ticks.end());
        if ticks > self.decoder.ordinary.max_ticks && self.decoder.ordinary.max_ticks == end {
            let segment = &open.stored.as_ref().unwrap_or(&self.source.window).get_ref().segment;
            let next = match open.head.end_bytes().filter(|_| !segment.is_pipe()) {
                Some(offset) => self.source.stream.heads().at(&mut segment.probe(), offset)?,
                None => None,
            };
            let next_begin = next.filter(|it| it.is_dated).and_then(|it| it.begin_ticks);
            self.decoder.ordinary.max_ticks =
                (next_begin.filter(|&next| next >= end)).unwrap_or(end.saturating_add(end - begin));
        }
        Ok(ticks > self.decoder.ordinary.max_ticks)
    }

    /// Whether packets can be taken to come in the order of their times.
    pub(super) fn is_in_order(&self) -> bool {
        let has_dates = self.source.previous.is_some_and(|packet| packet.is_dated);
        has_dates && !self.warned.step_back && !self.warned.several_streams
    }

    /// Whether the latest event and all further ones are later than the times wanted. Any one
    /// timestamp may be wild, so two packets in a row must say so too.
    pub(crate) fn has_passed_range(&self) -> bool {
        let time = *self.times.end();
        let begins = [
            self.source.previous.and_then(|packet| packet.begin_time),
            self.open.as_ref().and_then(|open| open.head.begin_time()),
        ];
        self.time() > time && self.is_in_order() && begins.iter().all(|&begin| begin > Some(time))
    }

    /// A step of more than this is nearly the whole range of the timestamp.
    pub(super) fn suspect_step(&self) -> u64 {
        match self.decoder.framer.clock_bits {
            bits @ 16..64 => mask(bits) - mask(bits - 4),
            _ => u64::MAX / 2,
        }
    }
}
