//! A run of events that can go to any thread.

use std::any::Any;
use std::ops::Range;

use crate::model::event::Item;
use crate::model::memory::LARGE_BATCH_BYTES;
use crate::{Error, Event, Notice, Result};

pub(crate) type Visit<'a> = dyn FnMut(Item<'_>) -> Result<()> + 'a;

/// The events of a batch, as their format keeps them.
pub(crate) trait Events: Any + Send + Sync {
    fn len(&self) -> usize;

    /// Lends `visit` the items at `places`, in order.
    fn visit(&self, places: Range<usize>, visit: &mut Visit<'_>) -> Result<()>;

    /// Lends the item at `place` with only what a timeline shows as its arguments.
    fn visit_arguments(&self, place: usize, visit: &mut Visit<'_>) -> Result<()> {
        self.visit(place..place + 1, visit)
    }

    /// Whether the events have inferred fields, which are not in the trace.
    fn has_inferred_fields(&self) -> bool {
        false
    }

    /// If these events wrap others to add fields, returns the wrapped ones.
    fn inner(&self) -> Option<&dyn Events> {
        None
    }
}

/// Events to which the selection has been applied, and the notices and the error that follow them.
#[derive(Default)]
pub(crate) struct Batch {
    /// This is `None` if there are no events, or if only their number is needed.
    pub(crate) events: Option<Box<dyn Events>>,
    /// The number of chosen events.
    pub(crate) count: u64,
    /// Roughly how much memory the events take.
    pub(crate) size_bytes: usize,
    pub(crate) notices: Vec<Notice>,
    /// An error that ends the reading, once the events before it have been delivered.
    pub(crate) error: Option<Error>,
    /// Whether reading the next batch may block on a pipe.
    pub(crate) may_wait: bool,
    /// No more batches are wanted.
    pub(crate) is_last: bool,
    /// The description of the input. Only the last batch has it, and only if it was asked for.
    pub(crate) description: Option<Box<Description>>,
}

impl Batch {
    pub(crate) fn of_notices(notices: Vec<Notice>) -> Self {
        Self { notices, ..Self::default() }
    }

    pub(crate) fn is_large(&self) -> bool {
        self.size_bytes > LARGE_BATCH_BYTES + 256 * self.events.as_ref().map_or(0, |it| it.len())
    }

    /// The events as the format `T` keeps them, for work that is faster on that form.
    pub(crate) fn events_of<T: Events>(&self) -> Option<&T> {
        let events = self.events.as_deref()?;
        (events.inner().unwrap_or(events) as &dyn Any).downcast_ref()
    }

    /// Whether the events have fields that [their format's form](Self::events_of) lacks.
    pub(crate) fn has_inferred_fields(&self) -> bool {
        self.events.as_ref().is_some_and(|events| events.has_inferred_fields())
    }

    #[inline]
    pub(crate) fn for_each_item(&self, visit: &mut Visit<'_>) -> Result<()> {
        self.events.as_ref().map_or(Ok(()), |events| events.visit(0..events.len(), visit))
    }

    /// Calls `visit` with each chosen event.
    #[inline]
    pub(crate) fn for_each(&self, mut visit: impl FnMut(&Event<'_>) -> Result<()>) -> Result<()> {
        self.for_each_item(&mut |item| {
            if let Item::Chosen(event) = item { visit(event) } else { Ok(()) }
        })
    }

    /// The mark of each loss among the notices.
    pub(crate) fn losses(&self) -> impl Iterator<Item = Event<'_>> {
        self.notices.iter().filter_map(Notice::as_event)
    }
}

/// The facts about a recording that are specific to its format.
#[derive(Clone, Debug, Default)]
pub(crate) struct Description {
    pub(crate) version: Option<String>,
    pub(crate) producer: Option<String>,
    /// Further facts, with keys in snake case.
    pub(crate) details: Vec<(String, Detail)>,
    /// Stream files, threads or providers, each with its number of events.
    pub(crate) streams: Vec<(String, u64)>,
}

#[derive(Clone, Debug)]
pub(crate) enum Detail {
    Number(i128),
    Text(String),
}
