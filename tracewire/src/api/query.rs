use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::by_time::copy_events;
use crate::engine::{Executor, Input, Pass, Scan};
use crate::input::{Batch, Inputs, Request};
use crate::output::costs;
use crate::{Notice, OwnedEvent, Partition, Result, Selection};

/// A read of the inputs that the caller pulls results from. Drop it to stop at any time.
/// [`Traces::query`](crate::Traces::query) starts one, which selects all events and uses all cores.
pub struct Query {
    pub(super) inputs: Arc<Inputs>,
    pub(super) scan: Scan,
    pub(super) report: Box<dyn FnMut(&Notice) + Send>,
    #[cfg(feature = "arrow-60")]
    pub(super) columns: Option<Vec<String>>,
}

impl Query {
    pub(super) fn new(inputs: Arc<Inputs>, report: Box<dyn FnMut(&Notice) + Send>) -> Self {
        Self {
            inputs,
            scan: Scan::new(),
            report,
            #[cfg(feature = "arrow-60")]
            columns: None,
        }
    }

    /// Chooses the events.
    #[must_use]
    pub fn with_selection(mut self, selection: Selection) -> Self {
        self.scan.selection = selection;
        self
    }

    /// Uses at most `threads` threads, including the caller's. The result never depends on the
    /// number.
    #[must_use]
    pub fn with_threads(mut self, threads: NonZeroUsize) -> Self {
        self.scan.executor = Executor::new(threads.get());
        self
    }

    /// Lets another thread stop a pull that takes long, as with a [`Job`](crate::Job::with_cancel_flag).
    #[must_use]
    pub fn with_cancel_flag(mut self, flag: Arc<AtomicBool>) -> Self {
        self.scan.cancel.0 = flag;
        self
    }

    /// Reads only `partition`.
    #[must_use]
    pub fn with_partition(mut self, partition: &Partition) -> Self {
        self.scan.partition = Some((partition.name.clone(), partition.start));
        self
    }

    /// The selected events in the order of `print`, with a [`Kind::Loss`](crate::Kind::Loss) mark
    /// wherever data is missing.
    ///
    /// ```
    /// # #[cfg(feature = "ctf")] {
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/lttng");
    /// use tracewire::{OpenOptions, Selection, Traces};
    ///
    /// let traces = Traces::open(&[path], &OpenOptions::new())?;
    /// let query = traces.query(|notice| eprintln!("{notice}"));
    /// for event in query.with_selection(Selection::new().with_event("*:tick")).events()?.take(3) {
    ///     let event = event?;
    ///     assert_eq!(event.as_event().name(), Some("sample:tick"));
    /// }
    /// # }
    /// # Ok::<(), tracewire::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a filter names a field that no event can have.
    pub fn events(mut self) -> Result<Events> {
        let inputs = self.scan.begin(&self.inputs, &mut self.report)?.into_iter();
        Ok(Events { pass: None, inputs, ready: Vec::new().into_iter(), query: Some(self) })
    }
}

impl fmt::Debug for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Query").field("selection", &self.scan.selection).finish_non_exhaustive()
    }
}

/// An iterator over the events of a [`Query`]. It ends after an error.
pub struct Events {
    pass: Option<Pass<Vec<OwnedEvent>>>,
    inputs: std::vec::IntoIter<Input>,
    ready: std::vec::IntoIter<OwnedEvent>,
    /// This is `None` once the iterator has ended.
    query: Option<Query>,
}

impl Events {
    fn next_batch(&mut self) -> Result<Option<Vec<OwnedEvent>>> {
        let Some(Query { scan, report, .. }) = &mut self.query else { return Ok(None) };
        loop {
            if let Some(pass) = &mut self.pass {
                if let Some(events) = pass.next(report, |_| Ok(copy_with_losses))? {
                    return Ok(Some(events));
                }
                scan.spend(pass.events);
            }
            let Some(input) = self.inputs.next() else {
                scan.finish(report);
                return Ok(None);
            };
            let request = Request { is_prompt: true, ..Request::events(costs::OWNED) };
            self.pass = Some(scan.pass(&input, request, report)?);
        }
    }
}

fn copy_with_losses(batch: &Batch) -> Result<Vec<OwnedEvent>> {
    let mut events = copy_events(batch)?;
    events.extend(batch.losses().map(|loss| OwnedEvent::from(&loss)));
    Ok(events)
}

impl Iterator for Events {
    type Item = Result<OwnedEvent>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.len() == 0 {
            match self.next_batch() {
                Ok(Some(events)) => self.ready = events.into_iter(),
                end => {
                    (self.pass, self.query) = (None, None);
                    return end.err().map(Err);
                }
            }
        }
        self.ready.next().map(Ok)
    }
}

impl fmt::Debug for Events {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").field("query", &self.query).finish_non_exhaustive()
    }
}
