use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem;

use super::decoder::Decoder;
use super::storage::READ_BYTES;
use super::{Action, Damage, Log};
use crate::{Error, Event};

/// What all threads of a merge may read ahead, together.
const READ_AHEAD_BYTES: usize = 8 << 20;
const SMALLEST_READ_BYTES: usize = 256;

/// What [`Events`] gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item<'a> {
    /// Something that a thread did.
    Event(Event<'a>),
    /// Bytes that had to be skipped. The item comes right after the previous event of its thread.
    Damage(Damage),
}

/// The events of a [`Log`].
#[derive(Debug)]
pub struct Events<'a> {
    log: Log<'a>,
    is_merged: bool,
    /// The lanes before this one have been given a decoder.
    next_lane: usize,
    decoders: Vec<Decoder<'a>>,
    /// The decoder whose item was lent last. It stays out of the heap while it is the earliest.
    current: Option<usize>,
    waiting: BinaryHeap<Reverse<(u64, usize)>>,
    backward_steps: u64,
}

impl<'a> Events<'a> {
    pub(super) fn merged(log: Log<'a>) -> Self {
        Self { is_merged: true, ..Self::by_thread(log) }
    }

    pub(super) fn by_thread(log: Log<'a>) -> Self {
        Self {
            log,
            is_merged: false,
            next_lane: 0,
            decoders: Vec::new(),
            current: None,
            waiting: BinaryHeap::new(),
            backward_steps: 0,
        }
    }

    /// The next event or loss, or `None` at the end.
    ///
    /// # Errors
    ///
    /// If the file cannot be read or a limit is exceeded. Damage is not an error.
    #[expect(clippy::should_implement_trait, reason = "items borrow from the reader")]
    #[inline(always)]
    pub fn next(&mut self) -> Result<Option<Item<'_>>, Error> {
        if let Some(mut current) = self.current {
            let decoder = &mut self.decoders[current];
            let before = decoder.ticks;
            if decoder.advance(&self.log)? {
                self.backward_steps += u64::from(decoder.ticks < before);
                let place = (decoder.ticks, current);
                if let Some(mut earliest) = self.waiting.peek_mut()
                    && earliest.0 < place
                {
                    current = mem::replace(&mut earliest.0, place).1;
                    self.current = Some(current);
                }
                return Ok(Some(self.decoders[current].item()));
            }
        }
        self.next_thread()
    }

    /// Consumes up to `max_events` of the next entries and exits, while they have no arguments and
    /// are from the thread and CPU of the latest event. It calls `visit` with the action, function
    /// id and ticks of each, and returns how many it consumed.
    ///
    /// This is several times as fast as [`next`](Self::next), and may stop at any event.
    #[inline(always)]
    #[doc(hidden)]
    pub fn next_run(&mut self, max_events: usize, visit: impl FnMut(Action, u32, u64)) -> usize {
        let end_ticks = self.waiting.peek().map_or(u64::MAX, |Reverse((ticks, _))| *ticks);
        let current = self.current.map(|current| &mut self.decoders[current]);
        current.map_or(0, |decoder| decoder.pass_functions(max_events, end_ticks, visit))
    }

    /// Returns how many events so far were earlier than the previous event of their thread. That
    /// happens when a thread moves between CPUs whose counters disagree.
    #[must_use]
    pub fn backward_steps(&self) -> u64 {
        self.backward_steps
    }

    #[cold]
    fn next_thread(&mut self) -> Result<Option<Item<'_>>, Error> {
        self.current = None;
        let lanes = self.log.lanes.len();
        let mut read_bytes = READ_BYTES;
        if self.is_merged {
            read_bytes = (READ_AHEAD_BYTES / lanes.max(1)).clamp(SMALLEST_READ_BYTES, READ_BYTES);
        } else {
            self.decoders.clear();
        }
        while self.next_lane < lanes && (self.is_merged || self.waiting.is_empty()) {
            let mut decoder = Decoder::new(self.next_lane, read_bytes);
            self.next_lane += 1;
            if decoder.advance(&self.log)? {
                self.waiting.push(Reverse((decoder.ticks, self.decoders.len())));
                self.decoders.push(decoder);
            }
        }
        self.current = self.waiting.pop().map(|Reverse((_, decoder))| decoder);
        Ok(self.current.map(|current| self.decoders[current].item()))
    }
}
