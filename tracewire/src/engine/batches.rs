//! The batches of one input, in order.

use std::collections::HashSet;
use std::path::PathBuf;

use super::prefetch::Prefetch;
use super::time_order::Sorter;
use super::{Executor, TimeOrder};
use crate::input::{Batch, Merge, Reading};
use crate::model::cancel::CancelFlag;
use crate::{Error, ErrorKind, Notice, Result};

pub(crate) struct Batches {
    opening: Vec<Notice>,
    streams: Vec<Prefetch>,
    merge: Option<Box<dyn Merge>>,
    /// An error that is returned next, and ends the batches.
    error: Option<Error>,
    /// The input's path, if a failure to read it is only a notice because there are other inputs.
    optional: Option<PathBuf>,
    /// The once-only warnings that have already been given.
    given: HashSet<(usize, &'static str)>,
    sorter: Option<Box<Sorter>>,
    cancel: CancelFlag,
}

impl Batches {
    pub(super) fn new(
        reading: Result<Reading>,
        optional: Option<PathBuf>,
        executor: &Executor,
        cancel: CancelFlag,
    ) -> Self {
        let (Reading { notices, streams, merge, has_pipe }, error) = match reading {
            Ok(reading) => (reading, None),
            Err(error) => (Reading::of_notices(Vec::new()), Some(error)),
        };
        let count = streams.len();
        let mut streams: Vec<_> = streams
            .into_iter()
            .map(|stream| Prefetch::new(stream, count, has_pipe, executor))
            .collect();
        streams.iter_mut().for_each(Prefetch::fill);
        let given = HashSet::new();
        Self { opening: notices, streams, merge, error, optional, given, sorter: None, cancel }
    }

    /// Sorts the events. `order` must come from an earlier reading with the same request.
    pub(crate) fn in_order(self, order: &TimeOrder) -> Self {
        Self { sorter: order.sorter(), ..self }
    }

    /// Reads no more.
    pub(super) fn stop(&mut self) {
        (self.streams, self.merge, self.error, self.sorter) = Default::default();
    }

    fn read(&mut self) -> Result<Option<Batch>> {
        if let Some(error) = self.error.take() {
            return Err(error);
        }
        // A merge may pull for long before it has a batch, if a filter turns most events down.
        let pull = &mut |index: usize| {
            self.cancel.check()?;
            self.streams.get_mut(index).map_or(Ok(None), Prefetch::next)
        };
        let batch = match &mut self.merge {
            Some(merge) => merge.next_batch(pull)?,
            None => pull(0)?,
        };
        let Some(mut batch) = batch else { return Ok(None) };
        batch.notices.retain(|notice| notice.once.is_none_or(|once| self.given.insert(once)));
        self.error = batch.error.take();
        Ok(Some(batch))
    }

    fn next_as_stored(&mut self) -> Option<Result<Batch>> {
        if !self.opening.is_empty() {
            return Some(Ok(Batch::of_notices(std::mem::take(&mut self.opening))));
        }
        let error = match self.read() {
            Ok(Some(batch)) => return Some(Ok(batch)),
            outcome => outcome.err(),
        };
        (self.streams, self.merge) = (Vec::new(), None);
        error.map(|error| match &self.optional {
            Some(path) if error.kind() == ErrorKind::Input => {
                Ok(Batch::of_notices(vec![Notice::skipped_input(path, &error)]))
            }
            _ => Err(error),
        })
    }
}

impl Iterator for Batches {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        let Some(mut sorter) = self.sorter.take() else { return self.next_as_stored() };
        let next = sorter.next(&mut std::iter::from_fn(|| self.next_as_stored()));
        self.sorter = Some(sorter);
        next.transpose()
    }
}
