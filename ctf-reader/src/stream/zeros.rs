//! The zeros at the end of a stream without packets.
//!
//! Firmware dumps its whole buffer, of which the end was never written. If class 0 exists, those
//! zeros decode as its events.

use std::io;

use super::cursor::Cursor;
use crate::NoticeKind;
use crate::frame::Framed;
use crate::source::{move_to, skip_zeros};

/// Without a clock, fewer zeros than this are as likely to be real events.
const SUSPECT_BYTES: u64 = 16;

impl Cursor {
    /// How much of the window the hot path may take before it would meet zeros at its end.
    pub(super) fn bits_before_zeros(&self) -> u64 {
        let last = self.source.window.data().iter().rposition(|&byte| byte != 0);
        let known = self.zeros_end_bytes.saturating_sub(self.source.window.offset_bytes());
        last.map_or(0, |last| last as u64 + 1).max(known).saturating_mul(8)
    }

    /// Examines `event` if it is all zeros, and returns whether a notice replaces it.
    pub(super) fn stops_at_zeros(&mut self, event: Framed) -> io::Result<bool> {
        let (start, event_bytes) = (self.source.window.offset_bytes(), event.end_bits.div_ceil(8));
        let zeros = self.source.window.data().iter().take_while(|&&byte| byte == 0);
        if start < self.zeros_end_bytes
            || (zeros.clone().take(event_bytes as usize).count() as u64) < event_bytes
        {
            return Ok(false);
        }
        let segment = &self.source.window.get_ref().segment;
        // What a pipe has still to bring is not known, and waiting would hold events back.
        let (is_pipe, mut probe) = (segment.is_pipe(), segment.window(64 * 1024, true));
        let (end, is_tail) = if is_pipe {
            let count = zeros.count();
            (start + count as u64, count == self.source.window.data().len())
        } else {
            move_to(&mut probe, start)?;
            let is_tail = skip_zeros(&mut probe)?;
            (probe.offset_bytes(), is_tail)
        };
        self.zeros_end_bytes = end;
        let is_run = end - start >= 2 * event_bytes;
        // A running clock does not stop at zero.
        let moves_clock = self.has_event && event.ticks != self.decoder.framed.ticks;
        if is_tail && is_run && moves_clock && !is_pipe {
            let what = format!("the last {} bytes are zeros, and are skipped", end - start);
            self.report(NoticeKind::Warning, start, what);
            self.leave_packet(None);
        } else if is_tail && (moves_clock || (is_run && end - start >= SUSPECT_BYTES)) {
            let what =
                "zeros are read as events from here on; they may be the unused end of a buffer";
            self.report(NoticeKind::Warning, start, what);
            self.zeros_end_bytes = u64::MAX;
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}
