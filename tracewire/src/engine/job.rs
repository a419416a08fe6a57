use std::fmt;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::{Executor, Input, Report, Scan};
use crate::input::{Batch, Inputs, Request};
use crate::{Notice, Result, Selection, Severity};

/// The settings of a run over the inputs: which events to select, how many threads to use, and
/// where notices go.
pub struct Job<'a> {
    pub(crate) scan: Scan,
    pub(crate) report: Box<Report<'a>>,
}

impl<'a> Job<'a> {
    /// Creates a job that selects all events and uses all cores. `report` is called with each
    /// notice.
    pub fn new(report: impl FnMut(&Notice) + 'a) -> Self {
        Self { scan: Scan::new(), report: Box::new(report) }
    }

    /// Chooses the events.
    #[must_use]
    pub fn with_selection(mut self, selection: Selection) -> Self {
        self.scan.selection = selection;
        self
    }

    /// Uses at most `threads` threads. The result never depends on the number.
    #[must_use]
    pub fn with_threads(mut self, threads: NonZeroUsize) -> Self {
        self.scan.executor = Executor::new(threads.get());
        self
    }

    /// Ends the work with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled) soon after any thread
    /// has set `flag`. A wait for a pipe is not cut short.
    #[must_use]
    pub fn with_cancel_flag(mut self, flag: Arc<AtomicBool>) -> Self {
        self.scan.cancel.0 = flag;
        self
    }

    pub(crate) fn report(&mut self, notice: &Notice) {
        (self.report)(notice);
    }

    /// Reports a notice that the result is empty. A shard does not, because it may have left every
    /// input to the others.
    pub(crate) fn report_empty_result(&mut self, notice: &Notice) {
        if self.scan.selection.shard.is_none() {
            self.report(notice);
        }
    }

    /// Reports a note about the input at `path` for each of `counts` that is not zero.
    pub(crate) fn note_counts(&mut self, path: &Path, counts: &[(u64, &str)]) {
        for (count, what) in counts.iter().filter(|(count, _)| *count > 0) {
            self.report(&Notice::new(Severity::Note, path, format_args!("{what}: {count}")));
        }
    }

    /// Calls `work` with the inputs that this job must read. For a live input, it first waits for
    /// the input to end.
    pub(crate) fn run<T>(
        &mut self,
        inputs: &Inputs,
        work: impl FnOnce(&mut Self, Vec<Input>) -> Result<T>,
    ) -> Result<T> {
        self.run_live(inputs, |job, ours| {
            let (_, ours) = job.scan.whole((inputs, ours), &mut job.report)?;
            work(job, ours)
        })
    }

    /// Like `run`, for work that can read a live input as it arrives. Such work reads it only once,
    /// and does not need its outline.
    pub(crate) fn run_live<T>(
        &mut self,
        inputs: &Inputs,
        work: impl FnOnce(&mut Self, Vec<Input>) -> Result<T>,
    ) -> Result<T> {
        let ours = self.scan.begin(inputs, &mut self.report)?;
        let outcome = work(self, ours);
        // No thread outlives the run.
        self.scan.executor = Executor::new(self.scan.executor.threads());
        outcome.inspect(|_| self.scan.finish(&mut self.report))
    }

    /// Like [`run_live`](Self::run_live), but calls `work` for one input after the other.
    pub(crate) fn run_each_live<T>(
        &mut self,
        inputs: &Inputs,
        mut work: impl FnMut(&mut Self, &Input) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.run_live(inputs, |job, ours| ours.iter().map(|input| work(job, input)).collect())
    }

    /// Like [`run`](Self::run), but calls `work` for one input after the other.
    pub(crate) fn run_each<T>(
        &mut self,
        inputs: &Inputs,
        mut work: impl FnMut(&mut Self, &Input) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.run(inputs, |job, ours| ours.iter().map(|input| work(job, input)).collect())
    }

    /// Like `run`, for a command that takes one file. The whole file is read, whatever the shard.
    pub(crate) fn run_one<T>(
        &mut self,
        inputs: &Inputs,
        work: impl FnOnce(&mut Self, &Input) -> Result<T>,
    ) -> Result<T> {
        let shard = self.scan.selection.shard.take();
        let outcome = self.run(inputs, |job, only| work(job, &only[0]));
        self.scan.selection.shard = shard;
        outcome
    }

    /// Gives `visit` each batch on this thread, then reports its notices. Returns how many events
    /// were chosen.
    pub(crate) fn for_each_batch(
        &mut self,
        input: &Input,
        request: Request,
        mut visit: impl FnMut(&Batch) -> Result<()>,
    ) -> Result<u64> {
        let mut events = 0;
        for batch in self.scan.batches(input, request, &mut self.report)? {
            let batch = batch?;
            visit(&batch)?;
            batch.notices.iter().for_each(&mut self.report);
            events += batch.count;
        }
        self.scan.spend(events);
        Ok(events)
    }

    /// Gives `deliver` the results of a [`Pass`](super::Pass), and returns how many events were chosen.
    pub(crate) fn map<T: Send + 'static, W: FnOnce(&Batch) -> Result<T> + Send + 'static>(
        &mut self,
        input: &Input,
        request: Request,
        mut prepare: impl FnMut(&Batch) -> Result<W>,
        mut deliver: impl FnMut(T) -> Result<()>,
    ) -> Result<u64> {
        let mut pass = self.scan.pass(input, request, &mut self.report)?;
        while let Some(result) = pass.next(&mut self.report, |batch| prepare(batch))? {
            deliver(result)?;
        }
        self.scan.spend(pass.events);
        Ok(pass.events)
    }
}

impl fmt::Debug for Job<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Scan { selection, executor, .. } = &self.scan;
        f.debug_struct("Job")
            .field("selection", selection)
            .field("threads", &executor.threads())
            .finish()
    }
}
