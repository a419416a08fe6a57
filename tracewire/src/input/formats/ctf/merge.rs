//! The serial step: puts the blocks of all streams in time order, and applies the limit.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use ctf_reader::{Block, MergeStop, Merged};

use super::partition::{Filtered, Shared};
use super::view::Classes;
use crate::Result;
use crate::input::{Batch, Events, Merge, Pull, Request, Visit};
use crate::model::event::Item;
use crate::model::memory::LARGE_EVENT_BYTES;
use crate::model::selection::TimeFilter;

/// A block that several batches may refer to.
#[derive(Clone)]
pub(super) struct SharedBlock(pub(super) Arc<Filtered>);

impl AsRef<Block> for SharedBlock {
    #[inline(always)]
    fn as_ref(&self) -> &Block {
        &self.0.block
    }
}

/// The events of a batch of CTF.
pub(crate) struct CtfEvents {
    merged: Merged<SharedBlock>,
    classes: Arc<Classes>,
}

impl CtfEvents {
    /// Returns all events, including the unchosen ones if they were asked for.
    #[inline(always)]
    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = ctf_reader::Event<'_>> {
        self.merged.iter()
    }

    #[inline(always)]
    pub(crate) fn get(&self, place: usize) -> Option<ctf_reader::Event<'_>> {
        self.merged.get(place)
    }

    pub(crate) fn adds_debug_info(&self) -> bool {
        self.classes.debug_info.is_some()
    }

    /// Keeps the events for which `keep` returns true. It is called once for each, in order.
    pub(crate) fn retain(&mut self, mut keep: impl FnMut() -> bool) {
        self.merged.retain(|_, _| keep());
    }
}

impl Events for CtfEvents {
    fn len(&self) -> usize {
        self.merged.len()
    }

    fn visit(&self, places: Range<usize>, visit: &mut Visit<'_>) -> Result<()> {
        for (SharedBlock(block), place) in places.filter_map(|index| self.merged.place(index)) {
            let Some(event) = block.block.events().get(place) else { continue };
            self.classes.view(&event, |event| visit(Item::of(event, block.is_chosen(place))))?;
        }
        Ok(())
    }

    fn has_inferred_fields(&self) -> bool {
        self.adds_debug_info()
    }

    fn visit_arguments(&self, place: usize, visit: &mut Visit<'_>) -> Result<()> {
        let Some(event) = self.merged.get(place) else { return Ok(()) };
        self.classes.view_arguments(&event, |event| visit(Item::Chosen(event)))
    }
}

pub(super) struct CtfMerge {
    pub(super) merge: ctf_reader::Merge<SharedBlock>,
    /// The reader's index of each stream that is read, in ascending order.
    indexes: Vec<usize>,
    pub(super) classes: Arc<Classes>,
    request: Request,
    late_times: Option<TimeFilter>,
    events_left: u64,
}

impl CtfMerge {
    pub(super) fn new(indexes: Vec<usize>, shared: &Shared, request: &Request) -> Self {
        let mut merge = ctf_reader::Merge::new();
        indexes.iter().for_each(|&index| merge.add_stream(index));
        Self {
            merge,
            indexes,
            classes: shared.classes.clone(),
            late_times: shared.has_late_range.then(|| TimeFilter::new(&request.selection)),
            events_left: request.selection.limit.unwrap_or(u64::MAX),
            request: request.clone(),
        }
    }

    /// Merges until the batch is full or has a notice. Returns whether any stream has more.
    fn fill(&mut self, batch: &mut Batch, pull: &mut Pull<'_>) -> Result<bool> {
        let Request { batch_events, is_prompt, ref selection, .. } = self.request;
        while batch.notices.is_empty() && batch.size_bytes < 4 * self.request.batch_bytes() {
            match self.merge.run(batch_events - self.merge.merged_events()) {
                MergeStop::Needs(index) => {
                    let next = pull(self.indexes.partition_point(|&other| other < index))?;
                    let events = next.and_then(|batch| batch.events).map(|it| it as Box<dyn Any>);
                    let block = events.and_then(|events| events.downcast::<Filtered>().ok());
                    self.merge.give(block.map(|block| SharedBlock(block.into())));
                }
                MergeStop::Finished(SharedBlock(block)) => {
                    batch.size_bytes += block.block.events().size_bytes();
                    batch.notices.clone_from(&block.notices);
                    if block.block.may_wait() && (is_prompt || selection.limit.is_some()) {
                        batch.may_wait = true;
                        break;
                    }
                }
                MergeStop::Full => break,
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Whether the limit has been reached, or the streams have ended.
    pub(super) fn is_done(&self) -> bool {
        self.events_left == 0
    }

    /// The end of the time range that the merge applies. It is known once the first event has been
    /// seen.
    pub(super) fn end_time(&self) -> i128 {
        self.late_times.as_ref().map_or(i128::MAX, |times| *times.range().end())
    }

    /// Puts the events that have been merged in `batch`.
    pub(super) fn complete(&mut self, mut batch: Batch, has_more: bool) -> Batch {
        let mut merged = self.merge.take();
        self.finish(&mut batch, &mut merged);
        self.events_left = if has_more { self.events_left - batch.count } else { 0 };
        let large = merged.blocks().iter().filter(|it| it.0.has_large_event);
        batch.size_bytes =
            large.map(|it| it.0.block.events().size_bytes()).fold(batch.size_bytes, usize::max);
        if self.request.keeps_events() {
            batch.events = Some(Box::new(CtfEvents { merged, classes: self.classes.clone() }));
        }
        batch
    }

    /// Applies all that depends on the order of events, and counts those that are chosen.
    fn finish(&mut self, batch: &mut Batch, merged: &mut Merged<SharedBlock>) {
        let is_plain =
            |SharedBlock(it): &SharedBlock| it.are_chosen.is_empty() && !it.has_large_event;
        if self.late_times.is_none()
            && (merged.len() as u64) < self.events_left
            && merged.blocks().iter().all(is_plain)
        {
            batch.count = merged.len() as u64;
            return;
        }
        let (limit, mut error) = (self.events_left, None);
        let mut select = |block: &Filtered, place, count: &mut u64| -> Result<bool> {
            let Some(event) = block.block.events().get(place) else { return Ok(false) };
            if let Some(times) = &mut self.late_times
                && !times.admits(event.time())?
            {
                return Ok(false);
            }
            let is_chosen = block.is_chosen(place);
            if is_chosen && event.size_bits() > 8 * LARGE_EVENT_BYTES {
                self.classes.view(&event, |event| self.request.cost.check(event))?;
            }
            *count += u64::from(is_chosen);
            Ok(is_chosen || self.request.wants_unchosen)
        };
        merged.retain(|SharedBlock(block), place| {
            error.is_none()
                && batch.count < limit
                && select(block, place, &mut batch.count).map_err(|it| error = Some(it)) == Ok(true)
        });
        if error.is_some() || batch.count == limit {
            (batch.notices, batch.error) = (Vec::new(), error);
        }
    }
}

impl Merge for CtfMerge {
    fn next_batch(&mut self, pull: &mut Pull<'_>) -> Result<Option<Batch>> {
        if self.is_done() {
            return Ok(None);
        }
        let mut batch = Batch::default();
        let has_more = self.fill(&mut batch, pull).unwrap_or_else(|error| {
            batch.error = Some(error);
            false
        });
        Ok(Some(self.complete(batch, has_more)))
    }
}
