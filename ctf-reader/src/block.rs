use std::fmt;
use std::ops::RangeInclusive;

use crate::plan::StreamPlan;
use crate::{Batch, Notice};

/// A time above the index of a stream, so that one comparison gives the order of two events.
pub(crate) type Key = u128;

const STREAM_BITS: u32 = 32;
/// No clock reaches this, in either direction.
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
/// [`Partition::read`](crate::Partition::read) fills it. It can go to another thread, and be used again.
#[derive(Default)]
pub struct Block {
    pub(crate) events: Batch,
    /// For each event. They never fall, so an event whose time steps back stays in its place.
    pub(crate) keys: Vec<Key>,
    /// Nothing later in the stream comes before it.
    pub(crate) end_key: Key,
    pub(crate) notices: Vec<Notice>,
    pub(crate) may_wait: bool,
}

impl Block {
    /// An empty block.
    pub fn new() -> Self {
        Self::default()
    }

    /// A block which says that the stream at `stream_index` has no more events before `time`. It
    /// lets a [`Merge`](crate::Merge) go on while that stream is idle.
    pub fn idle_until(stream_index: usize, time: i128) -> Self {
        Self { end_key: key(Some(time), stream_index), ..Self::default() }
    }

    /// Makes it such a block, and keeps its memory.
    pub fn set_idle_until(&mut self, stream_index: usize, time: i128) {
        self.clear(key(Some(time), stream_index));
    }

    /// The events.
    #[inline]
    pub fn events(&self) -> &Batch {
        &self.events
    }

    /// What came up after the last event.
    pub fn notices(&self) -> &[Notice] {
        &self.notices
    }

    /// The time that a [`Merge`](crate::Merge) has come to when it has finished the block.
    pub fn end_time(&self) -> i128 {
        (self.end_key >> STREAM_BITS).cast_signed() - MAX_TIME - 1
    }

    /// Whether reading on may wait for a pipe, so that this is the moment to flush output.
    pub fn may_wait(&self) -> bool {
        self.may_wait
    }

    /// Drops the events for whose place `keep` is false.
    pub fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        let mut places = 0..;
        self.keys.retain(|_| places.next().is_some_and(&keep));
        self.events.retain(0, keep);
    }

    /// Gives keys to the events that have none, which follow one another in a packet of `plan`, and
    /// drops those outside `times`.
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
            // Merging by a wild time would hold the stream's other events back until then.
            greatest = greatest.max(if is_outlier { 0 } else { key });
            greatest
        };
        // Most clocks count nanoseconds, and most readings want all times.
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

    /// `key` is the greatest of the stream so far.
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
