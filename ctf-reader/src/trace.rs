use std::sync::Arc;

use crate::plan::TracePlan;
use crate::settings::Settings;
use crate::{Class, Events, Items, Notice, Recording, Select, Stream};

/// One or more recordings that are read as one. It holds no open file, and can be read many times.
#[derive(Clone, Debug)]
pub struct Trace {
    pub(crate) plans: Vec<Arc<TracePlan>>,
    /// The plans that were replaced when the metadata grew. Events may still refer to their
    /// classes.
    pub(crate) earlier_plans: Vec<Arc<TracePlan>>,
    pub(crate) settings: Arc<Settings>,
    pub(crate) streams: Vec<Stream>,
    pub(crate) notices: Vec<Notice>,
}

impl Trace {
    /// The events in time order, with an error wherever data is missing.
    pub fn events(&self) -> Events {
        self.select().events()
    }

    /// All that can be read, in time order, with a notice wherever data is missing.
    pub fn items(&self) -> Items {
        self.select().items()
    }

    /// Starts a selection of streams and times, which at first holds the whole trace.
    pub fn select(&self) -> Select<'_> {
        Select::new(&self.streams, &self.notices)
    }

    /// The recordings.
    pub fn recordings(&self) -> impl ExactSizeIterator<Item = &Recording> {
        self.plans.iter().map(|plan| &*plan.recording)
    }

    /// Returns the streams of all recordings. Events with equal times are delivered in this order.
    pub fn streams(&self) -> &[Stream] {
        &self.streams
    }

    /// The event classes of all recordings.
    pub fn classes(&self) -> impl Iterator<Item = Class<'_>> {
        let plans = self.earlier_plans.iter().chain(&self.plans);
        let mut streams: Vec<_> = plans.flat_map(|plan| &plan.streams).collect();
        streams.sort_by_key(|stream| stream.first_class);
        streams.into_iter().flat_map(|stream| {
            (0..stream.model().events().len()).map(|place| Class { stream, place })
        })
    }

    /// Returns the notices from opening the trace. Reading all streams delivers these first.
    pub fn notices(&self) -> &[Notice] {
        &self.notices
    }
}
