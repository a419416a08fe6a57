//! The parallel step: frames a run of packets, and filters its events a column at a time.

use std::hint::black_box;
use std::ops::Range;
use std::sync::Arc;

use ctf_reader::metadata::{Scope, TypeKind};
use ctf_reader::{Block, Column, Field, NoticeKind, Rows, Trace, Value};

use super::CtfSource;
use super::choice::Choice;
use super::view::Classes;
use crate::input::{Batch, Events, Need, Partition, Request, Visit};
use crate::model::event::Item;
use crate::model::filter::Criteria;
use crate::model::memory::{LARGE_BATCH_BYTES, LARGE_EVENT_BYTES};
use crate::model::pool::{Pool, Pooled};
use crate::{Notice, Progress, Result};

/// A batch that is only a count ends after this many notices.
const MAX_NOTICES: usize = 1000;

/// The state that all partitions of a reading share.
pub(super) struct Shared {
    pub(super) classes: Arc<Classes>,
    choice: Option<Choice>,
    need: Need,
    is_merged: bool,
    /// Whether the merge, and not the reader, applies the time range. It then needs all events.
    pub(super) has_late_range: bool,
    keeps_unchosen: bool,
    pub(super) blocks: Pool<Block>,
    progress: Progress,
}

impl Shared {
    pub(super) fn new(source: &CtfSource, request: &Request, is_merged: bool) -> Self {
        let has_late_range = request.selection.has_time_range() && source.outline.has_pipe;
        Self {
            classes: Arc::new(Classes::new(
                source.trace.classes().count(),
                source.debug_info.clone(),
            )),
            choice: Choice::new(source, &request.selection.criteria),
            need: request.need,
            is_merged,
            has_late_range,
            keeps_unchosen: request.wants_unchosen || has_late_range,
            blocks: Pool::default(),
            progress: if request.is_preliminary {
                Progress::default()
            } else {
                source.progress.clone()
            },
        }
    }

    /// Gets ready for the classes that `trace` has gained.
    pub(super) fn add_classes(&mut self, trace: &Trace, criteria: &Criteria) {
        self.classes =
            Arc::new(Classes::new(trace.classes().count(), self.classes.debug_info.clone()));
        self.choice.iter_mut().for_each(|choice| choice.add_classes(trace, criteria));
    }

    /// Applies the names and the filters to a block of the stream at `index`.
    pub(super) fn filter(&self, mut block: Pooled<Block>, index: usize) -> Filtered {
        let (are_chosen, notices) = (self.choose(&mut block), self.notices(&block, index));
        let size_bytes = block.events().size_bytes();
        let is_large = |event: ctf_reader::Event<'_>| event.size_bits() > 8 * LARGE_EVENT_BYTES;
        let has_large_event =
            size_bytes > LARGE_BATCH_BYTES / 8 && block.events().iter().any(is_large);
        if size_bytes > LARGE_BATCH_BYTES {
            block.detach();
        }
        Filtered { block, are_chosen, has_large_event, notices, classes: self.classes.clone() }
    }

    /// Returns whether each event is chosen. The result is empty if only chosen events are left in
    /// the block.
    fn choose(&self, block: &mut Block) -> Vec<bool> {
        let Self { choice, need, keeps_unchosen, .. } = self;
        let mut are_chosen = choice.as_ref().map(|it| it.apply(block.events())).unwrap_or_default();
        if !keeps_unchosen && are_chosen.contains(&false) {
            block.retain(|place| are_chosen[place]);
        }
        are_chosen.truncate(if *keeps_unchosen { usize::MAX } else { 0 });
        if *need == Need::Check {
            Rows::by_class(block.events().iter()).iter().for_each(decode_rows);
        }
        are_chosen
    }

    fn notices(&self, block: &Block, index: usize) -> Vec<Notice> {
        // Only `check` reports timestamps that may be false wraps.
        let is_told = |it: &&ctf_reader::Notice| {
            it.kind() != NoticeKind::SuspectWrap || self.need == Need::Check
        };
        let convert = |notice: &ctf_reader::Notice| Notice {
            stream: Some(index),
            once: notice.topic().map(|topic| (index, topic)),
            ..notice.into()
        };
        block.notices().iter().filter(is_told).map(convert).collect()
    }
}

/// A block to which the names and the filters have been applied.
pub(super) struct Filtered {
    pub(super) block: Pooled<Block>,
    /// Whether each event is chosen. It is empty if all are.
    pub(super) are_chosen: Vec<bool>,
    pub(super) has_large_event: bool,
    pub(super) notices: Vec<Notice>,
    classes: Arc<Classes>,
}

impl Filtered {
    #[inline]
    pub(super) fn is_chosen(&self, place: usize) -> bool {
        self.are_chosen.get(place).is_none_or(|&is_chosen| is_chosen)
    }
}

impl Events for Filtered {
    fn len(&self) -> usize {
        self.block.events().len()
    }

    fn visit(&self, mut places: Range<usize>, visit: &mut Visit<'_>) -> Result<()> {
        places.try_for_each(|place| match self.block.events().get(place) {
            Some(event) => {
                self.classes.view(&event, |it| visit(Item::of(it, self.is_chosen(place))))
            }
            None => Ok(()),
        })
    }
}

pub(super) struct CtfPartition {
    partition: ctf_reader::Partition,
    shared: Arc<Shared>,
    reported_bytes: u64,
}

impl CtfPartition {
    pub(super) fn new(partition: ctf_reader::Partition, shared: &Arc<Shared>) -> Self {
        Self { partition, shared: shared.clone(), reported_bytes: 0 }
    }

    fn advance_progress(&mut self) {
        let read_bytes = self.partition.read_bytes().max(self.reported_bytes);
        self.shared
            .progress
            .advance(read_bytes - std::mem::replace(&mut self.reported_bytes, read_bytes));
    }

    /// Counts as much as it can, with one block that stays in the cache.
    fn count(&mut self, block: &mut Block) -> Option<Batch> {
        let (mut batch, mut has_read) = (Batch::default(), false);
        while batch.notices.len() < MAX_NOTICES {
            let count = match (self.shared.need, &self.shared.choice) {
                (Need::Count, None) => self.partition.count(block),
                (Need::Count, Some(choice)) => (self.partition.read(block))
                    .map(|has_read| has_read.then(|| choice.count(block.events()))),
                _ => self.partition.read(block).map(|has_read| {
                    self.shared.choose(block);
                    has_read.then(|| block.events().len() as u64)
                }),
            };
            self.advance_progress();
            batch.notices.append(&mut self.shared.notices(block, self.partition.stream_index()));
            match count {
                Ok(Some(count)) => (batch.count, has_read) = (batch.count + count, true),
                Ok(None) => return has_read.then_some(batch),
                Err(error) => return Some(Batch { error: Some(error.into()), ..batch }),
            }
        }
        Some(batch)
    }
}

impl Partition for CtfPartition {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let mut block = self.shared.blocks.take();
        if !self.shared.is_merged {
            return Ok(self.count(&mut block));
        }
        let has_read = self.partition.read(&mut block)?;
        self.advance_progress();
        if !has_read {
            return Ok(None);
        }
        let events = Box::new(self.shared.filter(block, self.partition.stream_index()));
        let size_bytes = events.block.events().size_bytes();
        Ok(Some(Batch { events: Some(events), size_bytes, ..Batch::default() }))
    }
}

/// Decodes every field, as `check` promises.
fn decode_rows(rows: &Rows<'_>) {
    for scope in [Scope::CommonContext, Scope::SpecificContext, Scope::Payload] {
        rows.columns(scope).for_each(decode_column);
    }
}

fn decode_column(column: Column<'_>) {
    match (column.integers(), column.ty().kind()) {
        (Some(integers), _) => _ = black_box(integers.fold(0, u64::wrapping_add)),
        (_, TypeKind::Text(_)) => column.fields().for_each(|it| _ = black_box(it.as_text())),
        (_, TypeKind::Float(it)) if it.bits().size_bits() <= 64 => {
            column.fields().for_each(|it| _ = black_box(it.as_f64()))
        }
        (_, TypeKind::Array(_)) => column.fields().for_each(decode_array),
        _ => decode_all(column.fields()),
    }
}

#[inline(always)]
fn decode_array(field: Field<'_>) {
    let Value::Array(elements) = field.value() else { return };
    match elements.integers() {
        Some(integers) => _ = black_box(integers.fold(0, u64::wrapping_add)),
        None => decode_all(elements.iter()),
    }
}

#[inline(never)]
fn decode_all<'a>(fields: impl Iterator<Item = Field<'a>>) {
    for field in fields {
        match field.value() {
            Value::Unsigned(number) => _ = black_box(number),
            Value::Signed(number) => _ = black_box(number),
            Value::Float(number) => _ = black_box(number),
            Value::Text(text) => _ = black_box(text.as_bytes()),
            Value::Array(elements) => decode_all(elements.iter()),
            Value::Struct(members) => decode_all(members.iter()),
            Value::Variant(inner) | Value::Optional(inner) => decode_all([inner].into_iter()),
            Value::Wide(number) => _ = black_box(number.bytes().last()),
            Value::Blob(bytes) => _ = black_box(bytes),
            Value::Bool(value) => _ = black_box(value),
            _ => {}
        }
    }
}
