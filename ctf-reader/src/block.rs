use std::fmt;
use std::ops::RangeInclusive;

use crate::plan::StreamPlan;
use crate::{Batch, Notice};

/// A sort key, with the time in the high bits and the stream's index in the low bits, so that one
/// comparison orders two events.
pub(crate) type Key = u128;

const STREAM_BITS: u32 = 32;
/// A bound on the magnitude of times, which no clock reaches.
const MAX_TIME: i128 = (1 << (Key::BITS - STREAM_BITS - 1)) - 1;

/// Events without a time come first.
#[inline(always)]
fn key(time: Option<i128>, stream: usize) -> Key {
    let time = time.unwrap_or(i128::MIN).clamp(-MAX_TIME, MAX_TIME) + MAX_TIME + 1;
    time.cast_unsigned() << STREAM_BITS | stream as Key
}

#[inline(always)]
pub(crate) fn stream_of(key: Key) -> usize {
    key as u32 as usize
}

/// The next events of one stream, framed into an index, and the notices that follow them.
/// [`Partition::read`](crate::Partition::read) fills a block. It can be sent to another thread, and
/// reused.
#[derive(Default)]
pub struct Block {
    pub(crate) events: Batch,
    /// The key of each event. Keys never decrease, so an event whose time steps back keeps its
    /// place.
    pub(crate) keys: Vec<Key>,
    /// A lower bound on the keys of all later events of the stream.
    pub(crate) end_key: Key,
    pub(crate) notices: Vec<Notice>,
    pub(crate) may_wait: bool,
}

impl Block {
    /// An empty block.
    pub fn new() -> Self {
        Self::default()
    }

    /// Empties the block, and makes it say that the stream at `stream_index` has no more events before
    /// `time`. That lets a [`Merge`](crate::Merge) go on while the stream is idle.
    pub fn set_idle_until(&mut self, stream_index: usize, time: i128) {
        self.clear(key(Some(time), stream_index));
    }

    /// The events.
    #[inline]
    pub fn events(&self) -> &Batch {
        &self.events
    }

    /// Returns the notices that follow the block's last event.
    pub fn notices(&self) -> &[Notice] {
        &self.notices
    }

    /// Returns the time that a [`Merge`](crate::Merge) has reached once it finishes this block.
    pub fn end_time(&self) -> i128 {
        (self.end_key >> STREAM_BITS).cast_signed() - MAX_TIME - 1
    }

    /// Returns whether the next read may wait for a pipe, in which case the caller should flush its
    /// output.
    pub fn may_wait(&self) -> bool {
        self.may_wait
    }

    /// Keeps only the events for whose index `keep` returns `true`.
    pub fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        let mut places = 0..;
        self.keys.retain(|_| places.next().is_some_and(&keep));
        self.events.retain(0, keep);
    }

    /// Computes keys for the events that have none yet, and drops those outside `times`. These
    /// events must be consecutive in one packet of `plan`.
    #[inline]
    pub(crate) fn add_keys(
        &mut self,
        plan: &StreamPlan,
        times: &RangeInclusive<i128>,
        is_outlier: bool,
    ) {
        let (first, stream, mut greatest) =
            (self.keys.len(), stream_of(self.end_key), self.end_key);
        let ticks = self.events.ticks_from(first);
        let mut raise = |key| {
            // An outlier's time is ignored, or the merge would hold back the stream's other events
            // until then.
            greatest = greatest.max(if is_outlier { 0 } else { key });
            greatest
        };
        // The common case is a clock that counts nanoseconds, read with no time range.
        let origin = plan.origin_nanos.filter(|&origin| {
            origin.unsigned_abs() < MAX_TIME as u128 / 2
                && times.contains(&origin)
                && times.contains(&(origin + i128::from(u64::MAX)))
        });
        if origin.is_some() {
            let base = key(origin, stream);
            self.keys.extend(ticks.map(|ticks| raise(base + (Key::from(ticks) << STREAM_BITS))));
        } else {
            let is_wanted = |time: &Option<i128>| times.contains(&time.unwrap_or(i128::MIN));
            let all = ticks.map(|ticks| plan.time(ticks));
            self.keys.extend(all.clone().filter(is_wanted).map(|time| raise(key(time, stream))));
            if self.keys.len() < self.events.len() {
                let wanted: Vec<_> = all.map(|time| is_wanted(&time)).collect();
                self.events.retain(first, |place| wanted[place - first]);
            }
        }
        self.end_key = greatest;
    }

    /// Empties the block. `key` is the greatest key of the stream so far.
    pub(crate) fn clear(&mut self, key: Key) {
        self.events.clear();
        self.keys.clear();
        self.notices.clear();
        (self.end_key, self.may_wait) = (key, false);
    }
}

impl fmt::Debug for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut block = f.debug_struct("Block");
        block.field("events", &self.events).field("notices", &self.notices).finish()
    }
}
