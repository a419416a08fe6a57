//! Finds the events again in a stream that has no packets to mark where they start.
//!
//! Nothing proves that an event starts at a given byte. A byte is accepted as a start if several
//! events in a row decode from there and their times make sense.

use std::io;

use trace_bits::mask;

use super::cursor::Cursor;
use crate::Notice;
use crate::frame::{Framed, Stopped};

/// What a run of events must show to be accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Evidence {
    /// At a guessed start, six events must decode with plausible times.
    Guess,
    /// Where an event was expected but its time has jumped, three must decode with plausible times.
    InPlace,
    /// At that expected position in a stream with long pauses, six must decode with any times.
    Structure,
}

/// A length read from noise must not make a pipe wait for megabytes.
const MAX_GUESSED_EVENT_BYTES: u64 = 64 * 1024;
/// Noise just before a true start shows as a first step far longer than the others.
const MAX_FIRST_STEP_RATIO: u64 = 64;

#[derive(Debug, Default)]
pub(super) struct State {
    pub(super) has_guessed: bool,
    /// A run has been checked from the next event on.
    is_vouched_for: bool,
    clock_before_latest: u64,
}

impl State {
    pub(super) fn note_event(&mut self, clock_before: u64) {
        (self.is_vouched_for, self.clock_before_latest) = (false, clock_before);
    }
}

impl Cursor {
    /// Whether the event can be delivered without looking at those after it.
    pub(super) fn trusts(&self, framed: Result<Framed, Stopped>) -> bool {
        framed.is_ok_and(|framed| {
            self.resync.is_vouched_for
                || (self.has_event && self.is_likely_step(self.decoder.framed.ticks, framed.ticks))
        })
    }

    fn is_likely_step(&self, before: u64, ticks: u64) -> bool {
        ticks.wrapping_sub(before) <= mask(self.decoder.framer.clock_bits.clamp(8, 50)) / 4
    }

    /// Moves to the next place from which a run of events decodes, or else leaves the stream.
    pub(super) fn resynchronise(&mut self) -> io::Result<()> {
        let start = self.source.window.offset_bytes();
        let mut is_found = self.goes_on_here()?;
        let mut is_zero_fill = true;
        while !is_found {
            // The latest event may hold the damage, and a wrong time would pass for a wrap.
            self.decoder.framer.clock = self.resync.clock_before_latest;
            is_zero_fill &= self.source.window.consume(1) == [0];
            self.decoder.position_bits = 0;
            if self.source.window.fill(1)?.is_empty() {
                break;
            }
            is_found = self.has_run(0, Evidence::Guess)?;
        }
        let skipped = start..self.source.window.offset_bytes();
        if !skipped.is_empty() && (is_found || !is_zero_fill) {
            let cause = match (is_found, self.has_event) {
                (true, true) => {
                    "the events break off; the one before may be wrong, and those after are guessed"
                }
                (true, false) => "no event starts here; those after are guessed",
                (false, _) => "no more events can be found",
            };
            let notice =
                Notice::damage(self.source.window.get_ref().segment.source.path(), skipped, cause);
            self.report_damage(notice);
            (self.resync.has_guessed, self.has_event) = (true, false);
        }
        self.resync.is_vouched_for = is_found;
        if !is_found {
            self.leave_packet(None);
        }
        Ok(())
    }

    /// Returns whether the events continue at the current position. If any bytes decode, as with a
    /// single fixed-size class, only the times reveal a misalignment. Odd times are therefore
    /// accepted only if no offset inside the first event gives better ones.
    fn goes_on_here(&mut self) -> io::Result<bool> {
        let (start, checkpoint) = (self.decoder.position_bits, self.decoder.framer.checkpoint());
        if self.has_run(start, Evidence::InPlace)? {
            return Ok(true);
        }
        let first = self.frame_at(start, MAX_GUESSED_EVENT_BYTES)?;
        self.decoder.framer.rewind(checkpoint);
        let (Ok(first), true) = (first, self.has_run(start, Evidence::Structure)?) else {
            return Ok(false);
        };
        for byte in 1..first.end_bits / 8 {
            if self.has_run(8 * byte, Evidence::Guess)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether enough events follow one another from `start_bits`, or fewer up to the very end.
    fn has_run(&mut self, start_bits: u64, evidence: Evidence) -> io::Result<bool> {
        let checkpoint = self.decoder.framer.checkpoint();
        let found = self.follow_run(start_bits, evidence);
        self.decoder.framer.rewind(checkpoint);
        found
    }

    fn follow_run(&mut self, start_bits: u64, evidence: Evidence) -> io::Result<bool> {
        let (length, is_guess) =
            (if evidence == Evidence::InPlace { 3 } else { 6 }, evidence == Evidence::Guess);
        let max_bytes = if is_guess {
            MAX_GUESSED_EVENT_BYTES
        } else {
            self.source.stream.settings.limits.record_bytes
        };
        let (mut position, mut previous) = (start_bits, None);
        let (mut first_step, mut longest_step) = (0, None);
        for index in 0..length {
            let byte = (position / 8) as usize;
            if self.source.window.fill(position.div_ceil(8) as usize + 1)?.len() as u64
                <= position.div_ceil(8)
                && index > 0
            {
                break;
            }
            let Ok(framed) = self.frame_at(position, max_bytes)? else {
                // The end may be cut or filled with zeros, which says nothing against the run.
                let rest = self.source.window.data().get(byte..).unwrap_or_default();
                let is_cut =
                    matches!(self.decoder.framer.fault.cause, crate::frame::Cause::Overrun(_));
                return Ok(
                    index > usize::from(is_guess) && (is_cut || rest.iter().all(|&byte| byte == 0))
                );
            };
            let bytes = &self.source.window.data()[byte..framed.end_bits.div_ceil(8) as usize];
            if is_guess && bytes.iter().all(|&byte| byte == 0) {
                return Ok(false);
            }
            match previous.replace(framed.ticks) {
                _ if evidence == Evidence::Structure => {}
                Some(before) if !self.is_likely_step(before, framed.ticks) => return Ok(false),
                Some(before) if index == 1 => first_step = framed.ticks.wrapping_sub(before),
                Some(before) => {
                    longest_step = longest_step.max(Some(framed.ticks.wrapping_sub(before)))
                }
                None => {}
            }
            position = framed.end_bits;
        }
        Ok(!is_guess
            || longest_step.is_none_or(|longest| first_step / MAX_FIRST_STEP_RATIO <= longest))
    }
}
