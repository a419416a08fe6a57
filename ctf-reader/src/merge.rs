//! Merges the indexes of several streams by time. It compares keys, and copies no event.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::fmt;

use crate::block::{Key, stream_of};
use crate::{Block, Event};

/// Puts the [`Block`]s of several streams in the order of [`Items`](crate::Items).
///
/// It does no I/O, and asks for each block when it needs it. `B` is a shared pointer to a block,
/// or to something that holds one.
pub struct Merge<B> {
    /// The state of each stream, by stream index.
    lanes: Vec<Lane<B>>,
    /// The next key of each stream that has a block.
    heads: BinaryHeap<Reverse<Key>>,
    /// The streams that have no block and have not ended.
    needing_blocks: VecDeque<usize>,
    merged: Merged<B>,
}

struct Lane<B> {
    block: Option<B>,
    next: usize,
    /// The place of the block in the merged events, once it has one.
    place: Option<u32>,
}

/// Why [`Merge::run`] has stopped.
#[derive(Debug)]
#[non_exhaustive]
pub enum MergeStop<B> {
    /// It has merged as many events as were asked for.
    Full,
    /// All events of this block are merged, and its notices come next.
    Finished(B),
    /// The stream at this index must be [given](Merge::give) its next block.
    Needs(usize),
    /// All streams have ended.
    End,
}

impl<B: AsRef<Block> + Clone> Merge<B> {
    /// A merge of no streams.
    pub fn new() -> Self {
        let merged = Merged { blocks: Vec::new(), order: Vec::new() };
        Self {
            lanes: Vec::new(),
            heads: BinaryHeap::new(),
            needing_blocks: VecDeque::new(),
            merged,
        }
    }

    /// Adds the stream at `index` of [`Trace::streams`](crate::Trace::streams), at any time.
    pub fn add_stream(&mut self, index: usize) {
        let length = self.lanes.len().max(index + 1);
        self.lanes.resize_with(length, || Lane { block: None, next: 0, place: None });
        self.needing_blocks.push_back(index);
    }

    /// Answers [`MergeStop::Needs`] with that stream's next block, or with `None` at its end.
    pub fn give(&mut self, block: Option<B>) {
        if let (Some(stream), Some(block)) = (self.needing_blocks.pop_front(), block) {
            let Block { keys, end_key, .. } = block.as_ref();
            self.heads.push(Reverse(*keys.first().unwrap_or(end_key)));
            self.lanes[stream] = Lane { block: Some(block), next: 0, place: None };
        }
    }

    /// Merges up to `max_events` more events.
    pub fn run(&mut self, max_events: usize) -> MergeStop<B> {
        if let Some(&stream) = self.needing_blocks.front() {
            return MergeStop::Needs(stream);
        }
        let Merged { blocks, order } = &mut self.merged;
        let Some(Reverse(mut key)) = self.heads.pop() else { return MergeStop::End };
        let mut left = max_events;
        while left > 0 {
            let stream = stream_of(key);
            let lane = &mut self.lanes[stream];
            let Some(block) = &lane.block else { break };
            let Block { keys, end_key, .. } = block.as_ref();
            let Some(rest @ [_, ..]) = keys.get(lane.next..) else {
                self.needing_blocks.push_front(stream);
                return lane.block.take().map_or(MergeStop::End, MergeStop::Finished);
            };
            let place = *lane.place.get_or_insert_with(|| {
                blocks.push(block.clone());
                blocks.len() as u32 - 1
            });
            let other = self.heads.peek().map_or(Key::MAX, |it| it.0);
            let mut taken = 0;
            while taken < left && rest.get(taken).is_some_and(|&next| taken == 0 || next < other) {
                order.push((place, (lane.next + taken) as u32));
                taken += 1;
            }
            (lane.next, left) = (lane.next + taken, left - taken);
            key = *rest.get(taken).unwrap_or(end_key);
            if other < key
                && let Some(mut earliest) = self.heads.peek_mut()
            {
                key = std::mem::replace(&mut earliest.0, key);
            }
        }
        self.heads.push(Reverse(key));
        MergeStop::Full
    }

    /// How many events have been merged since the last [`take`](Self::take).
    pub fn merged_events(&self) -> usize {
        self.merged.len()
    }

    /// Takes the events that have been merged so far.
    pub fn take(&mut self) -> Merged<B> {
        for block in &self.merged.blocks {
            self.lanes[stream_of(block.as_ref().end_key)].place = None;
        }
        let order = Vec::with_capacity(self.merged.order.len());
        std::mem::replace(&mut self.merged, Merged { blocks: Vec::new(), order })
    }
}

impl<B: AsRef<Block> + Clone> Default for Merge<B> {
    fn default() -> Self {
        Self::new()
    }
}

impl<B> fmt::Debug for Merge<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Merge").field("streams", &self.lanes.len()).finish_non_exhaustive()
    }
}

/// Events of several blocks, in time order.
pub struct Merged<B> {
    blocks: Vec<B>,
    /// For each event, the index of its block and its index in that block.
    order: Vec<(u32, u32)>,
}

impl<B: AsRef<Block>> Merged<B> {
    /// The number of events.
    pub fn len(&self) -> usize {
        self.order.len()
    }

    /// Returns whether there are no events.
    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    /// The block of the event at `index`, and the event's place in it.
    #[inline(always)]
    pub fn place(&self, index: usize) -> Option<(&B, usize)> {
        let &(block, place) = self.order.get(index)?;
        Some((self.blocks.get(block as usize)?, place as usize))
    }

    /// The event at `index`.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<Event<'_>> {
        let (block, place) = self.place(index)?;
        block.as_ref().events.get(place)
    }

    /// Keeps the events for whose block and place `keep` is true.
    pub fn retain(&mut self, mut keep: impl FnMut(&B, usize) -> bool) {
        self.order.retain(|&(block, place)| keep(&self.blocks[block as usize], place as usize));
    }

    /// The blocks that the events are from.
    pub fn blocks(&self) -> &[B] {
        &self.blocks
    }

    /// The events.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Event<'_>> {
        let blocks: Vec<_> = self.blocks.iter().map(|block| &block.as_ref().events).collect();
        self.order.iter().filter_map(
            #[inline(always)]
            move |&(block, place)| blocks.get(block as usize)?.get(place as usize),
        )
    }
}

impl<B: AsRef<Block>> fmt::Debug for Merged<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
