//! Frames the events of one packet from the bytes that it is given. It does no I/O.

use std::sync::Arc;

use crate::Packet;
use crate::frame::{Framed, Framer, Input, quick_event};
use crate::plan::StreamPlan;
use crate::value::View;
use crate::{Batch, Event};

/// The bounds on times that the decoder accepts. The cursor examines any later time or longer step.
#[derive(Clone, Copy)]
pub(super) struct OrdinaryTimes {
    pub(super) max_ticks: u64,
    pub(super) max_step: u64,
}

impl OrdinaryTimes {
    #[inline(always)]
    fn admits(self, before: u64, ticks: u64) -> bool {
        ticks.wrapping_sub(before) <= self.max_step && ticks <= self.max_ticks
    }
}

/// Frames the events of one packet. Positions count bits from the start of the data, so every call
/// must pass the same data.
pub(super) struct Decoder {
    pub(super) framer: Framer,
    pub(super) packet: Option<Arc<Packet>>,
    pub(super) position_bits: u64,
    /// The position after which no event may end. Zero sends every event to the cursor's slow path.
    pub(super) fast_limit_bits: u64,
    pub(super) bias_bits: u64,
    /// The latest event.
    pub(super) framed: Framed,
    pub(super) ordinary: OrdinaryTimes,
}

impl Decoder {
    pub(super) fn new(max_elements: u64) -> Self {
        Self {
            framer: Framer::new(max_elements),
            packet: None,
            position_bits: 0,
            fast_limit_bits: 0,
            bias_bits: 0,
            framed: Framed::default(),
            ordinary: OrdinaryTimes { max_ticks: u64::MAX, max_step: 0 },
        }
    }

    /// Frames the next event, if it is whole and has an ordinary time.
    #[inline(always)]
    pub(super) fn advance(&mut self, data: &[u8]) -> bool {
        let input = self.input(data);
        let is_ordinary = |ticks| self.ordinary.admits(self.framed.ticks, ticks);
        if let Some(packet) = &self.packet
            && let Some(framed) =
                self.framer.quick_event(&packet.plan, input, self.position_bits, is_ordinary)
        {
            (self.framed, self.position_bits) = (framed, framed.end_bits);
            return true;
        }
        self.advance_by_steps(data)
    }

    /// Like `advance`, for events that have no fast path.
    #[inline(never)]
    fn advance_by_steps(&mut self, data: &[u8]) -> bool {
        let Some(packet) = &self.packet else { return false };
        if self.position_bits >= self.fast_limit_bits {
            return false;
        }
        let checkpoint = self.framer.checkpoint();
        if let Ok(framed) = self.framer.event(&packet.plan, self.input(data), self.position_bits)
            && self.ordinary.admits(self.framed.ticks, framed.ticks)
        {
            (self.framed, self.position_bits) = (framed, framed.end_bits);
            return true;
        }
        self.framer.rewind(checkpoint);
        false
    }

    /// The latest event.
    #[inline(always)]
    pub(super) fn event<'a>(&'a self, data: &'a [u8], is_guessed: bool) -> Option<Event<'a>> {
        let view = View { data, tape: self.framer.tape(), shift_bits: 0 };
        Some(Event { packet: self.packet.as_ref()?, framed: &self.framed, view, is_guessed })
    }

    /// Passes all events that [`advance`](Self::advance) would take, and counts them.
    #[inline(never)]
    pub(super) fn count(&mut self, data: &[u8]) -> u64 {
        let Some(packet) = self.packet.clone() else { return 0 };
        let (mut count, mut tape) = (0, [0; 256]);
        loop {
            self.quick_run(&packet.plan, data, &mut tape, |_, _, _| {
                count += 1;
                Some(0)
            });
            if !self.advance_by_steps(data) {
                return count;
            }
            count += 1;
        }
    }

    /// Adds the events that `advance` would take to `batch`, until it has `max_events` or has grown
    /// by `max_bytes`. The batch's last event must be the one that was framed last.
    #[inline(never)]
    pub(super) fn index(
        &mut self,
        data: &[u8],
        batch: &mut Batch,
        max_events: usize,
        max_bytes: usize,
    ) {
        /// Caps the tape, because events with many slots make a batch large even if they are few.
        const SLOTS_PER_EVENT: usize = 8;
        let Some(packet) = self.packet.clone() else { return };
        let first_byte = self.position_bits.div_ceil(8) as usize;
        let limit_bits = self.fast_limit_bits;
        self.fast_limit_bits = limit_bits.min(self.position_bits + 8 * max_bytes as u64);
        let max_slots = SLOTS_PER_EVENT * max_events;
        while batch.len() < max_events && batch.used_slots() < max_slots {
            batch.extend_run(max_slots, |tape, add| {
                self.quick_run(&packet.plan, data, tape, |framed, start, slots| {
                    (add.push(framed, start, slots) < max_events).then_some(start + slots)
                })
            });
            if batch.len() >= max_events || !self.advance_by_steps(data) {
                break;
            }
            batch.push_to_run(self.framed, self.framer.tape());
        }
        self.fast_limit_bits = limit_bits;
        batch.end_run(&data[first_byte..self.position_bits.div_ceil(8) as usize]);
    }

    /// Frames events by their shortcuts, with the state in registers. `keep` gets each event and
    /// its slots on `tape`, and returns where those of the next start, or `None` to stop.
    #[inline(always)]
    fn quick_run(
        &mut self,
        plan: &StreamPlan,
        data: &[u8],
        tape: &mut [u64],
        mut keep: impl FnMut(Framed, usize, usize) -> Option<usize>,
    ) {
        let Some(header) = plan.short_header else { return };
        let (input, ordinary) = (self.input(data), self.ordinary);
        let (mut position, mut clock, mut start) = (self.position_bits, self.framer.clock, 0);
        // After an event, the clock is at that event's time.
        while let Some(tape) = tape.get_mut(start..)
            && let Some((framed, slots)) =
                quick_event(plan, &header, input, [position, clock], tape, |ticks| {
                    ordinary.admits(clock, ticks)
                })
        {
            (position, clock) = (framed.end_bits, framed.ticks);
            let Some(next) = keep(framed, start, slots) else { break };
            start = next;
        }
        if position != self.position_bits {
            (self.position_bits, self.framer.clock, self.framed.ticks) = (position, clock, clock);
        }
    }

    #[inline(always)]
    fn input<'a>(&self, data: &'a [u8]) -> Input<'a> {
        Input { data, limit_bits: self.fast_limit_bits, bias_bits: self.bias_bits }
    }
}
