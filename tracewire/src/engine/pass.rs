//! Works on the batches of one input in parallel, and returns the results in order.

use std::collections::VecDeque;

use super::batches::Batches;
use super::{Executor, Report, Task};
use crate::input::Batch;
use crate::{Notice, Result};

/// The memory that the batches in flight may take. Their results take about as much again.
const BUDGET_BYTES: usize = 12 << 20;
/// This many batches for each thread keep it busy while the caller works on one.
const BATCHES_PER_THREAD: usize = 3;

pub(crate) struct Pass<T> {
    batches: Batches,
    executor: Executor,
    in_flight: VecDeque<InFlight<T>>,
    /// A batch that must be worked on alone, and waits for those before it.
    large: Option<Batch>,
    /// The notices of the latest result's batch. They follow its events, so the next call reports
    /// them.
    notices: Vec<Notice>,
    budget_bytes: usize,
    /// How many events have been chosen so far.
    pub(crate) events: u64,
}

struct InFlight<T> {
    task: Task<Result<T>>,
    notices: Vec<Notice>,
    size_bytes: usize,
    /// Whether reading must pause until this batch's result has been delivered.
    is_barrier: bool,
}

impl<T: Send + 'static> Pass<T> {
    pub(crate) fn new(batches: Batches, batch_bytes: usize, executor: &Executor) -> Self {
        Self {
            batches,
            executor: executor.clone(),
            in_flight: VecDeque::new(),
            large: None,
            notices: Vec::new(),
            budget_bytes: BUDGET_BYTES.max(12 * batch_bytes),
            events: 0,
        }
    }

    /// The next result. `prepare` sees each batch in order on this thread, and returns the work that
    /// any thread can do on it.
    pub(crate) fn next<W: FnOnce(&Batch) -> Result<T> + Send + 'static>(
        &mut self,
        report: &mut Report<'_>,
        mut prepare: impl FnMut(&mut Batch) -> Result<W>,
    ) -> Result<Option<T>> {
        self.notices.drain(..).for_each(|notice| report(&notice));
        while self.has_room()
            && let Some(next) = self.large.take().map(Ok).or_else(|| self.batches.next())
        {
            match next {
                Ok(batch) if batch.is_large() && !self.in_flight.is_empty() => {
                    self.large = Some(batch);
                    break;
                }
                next => {
                    let prepared = next.and_then(|mut batch| Ok((prepare(&mut batch)?, batch)));
                    let started = self.start(prepared);
                    self.in_flight.push_back(started);
                }
            }
        }
        let Some(InFlight { task, notices, .. }) = self.in_flight.pop_front() else {
            return Ok(None);
        };
        self.notices = notices;
        task.join().map(Some)
    }

    fn has_room(&self) -> bool {
        let threads = self.executor.threads();
        self.in_flight.back().is_none_or(|last| {
            threads > 1
                && !last.is_barrier
                && self.in_flight.len() < BATCHES_PER_THREAD * threads
                && self.in_flight.iter().map(|it| it.size_bytes).sum::<usize>() < self.budget_bytes
        })
    }

    fn start<W: FnOnce(&Batch) -> Result<T> + Send + 'static>(
        &mut self,
        prepared: Result<(W, Batch)>,
    ) -> InFlight<T> {
        match prepared {
            Ok((work, batch)) => {
                self.events += batch.count;
                if batch.is_last {
                    self.batches.stop();
                }
                InFlight {
                    notices: batch.notices.clone(),
                    size_bytes: batch.size_bytes,
                    is_barrier: batch.may_wait || batch.is_large(),
                    task: self.executor.spawn(move || work(&batch)),
                }
            }
            Err(error) => {
                let task = Task::deferred(|| Err(error));
                InFlight { task, notices: Vec::new(), size_bytes: 0, is_barrier: true }
            }
        }
    }
}
