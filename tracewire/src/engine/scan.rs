//! The state of one run: which inputs it reads, and what the selection has not yet found.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::batches::Batches;
use super::{Executor, Pass, Report};
use crate::input::{Inputs, Outline, Request, Source, Symbolizer};
use crate::model::cancel::CancelFlag;
use crate::model::filter::{Misses, THREAD_FIELDS};
use crate::{Error, Format, Notice, Result, Selection, Severity};

/// An input in one run.
pub(crate) struct Input {
    pub(crate) source: Arc<dyn Source>,
    /// The index of this input among all inputs.
    pub(crate) place: usize,
    /// Whether a failure to read the input is reported as damage instead of ending the run.
    pub(crate) is_optional: bool,
    /// The time of its earliest event, once that has been looked for.
    start: OnceLock<Option<i128>>,
}

impl Input {
    /// The only input of a run.
    pub(crate) fn alone(source: Arc<dyn Source>) -> Self {
        Self { source, place: 0, is_optional: false, start: OnceLock::new() }
    }

    pub(crate) fn outline(&self) -> &Outline {
        self.source.outline()
    }

    /// Returns the time that relative times count from. The input is read for it only once.
    pub(crate) fn find_start(&self, report: &mut Report<'_>) -> Result<Option<i128>> {
        if let Some(&start) = self.start.get() {
            return Ok(start);
        }
        // An optional input that cannot be read is reported later, when its events are read.
        let found = self
            .source
            .start()
            .or_else(|error| self.is_optional.then(Default::default).ok_or(error))?;
        let (start, warning) = found.finish(&self.outline().path).unzip();
        warning.flatten().iter().for_each(report);
        Ok(*self.start.get_or_init(|| start))
    }

    /// Downcasts the source to `T`, for work that only one format allows.
    pub(crate) fn source_of<T: Source>(&self) -> Option<&T> {
        (self.source.inner().unwrap_or(&*self.source) as &dyn std::any::Any).downcast_ref()
    }
}

pub(crate) struct Scan {
    /// The selection's limit is lowered as events are found.
    pub(crate) selection: Selection,
    /// The name of the only partition to read, and the time that its relative times count from.
    pub(crate) partition: Option<(String, Option<i128>)>,
    pub(crate) executor: Executor,
    pub(crate) cancel: CancelFlag,
    /// Whether the work itself supplies `pid`, `tid` and `procname` to filters, so that events need
    /// not have them.
    pub(crate) knows_threads: bool,
    /// The path that warnings about the whole run are reported for.
    path: PathBuf,
    symbols: Vec<Arc<dyn Symbolizer>>,
}

impl Scan {
    /// A scan of all events, on all cores.
    pub(crate) fn new() -> Self {
        Self::on(Executor::new(std::thread::available_parallelism().map_or(1, NonZeroUsize::get)))
    }

    /// A scan of all events, on the threads of `executor`.
    pub(crate) fn on(executor: Executor) -> Self {
        let (selection, cancel, path, symbols) = Default::default();
        Self { selection, partition: None, executor, cancel, knows_threads: false, path, symbols }
    }

    /// Checks that the filters name existing fields, then returns the inputs that must be read.
    pub(crate) fn begin(&mut self, inputs: &Inputs, report: &mut Report<'_>) -> Result<Vec<Input>> {
        if inputs.must_spool() {
            inputs.inventory.notices.iter().for_each(&mut *report);
            return self.begin(inputs.spooled(&self.selection, report)?, report);
        }
        let (sources, criteria) = (&inputs.sources, &self.selection.criteria);
        let knows_threads = self.knows_threads;
        self.knows_threads &= inputs.live.is_some();
        if !knows_threads
            && criteria.filters.iter().any(|filter| filter.asks_for(&THREAD_FIELDS))
            && let Some(kernel) = inputs.traces().find(|outline| outline.lacks_thread_ids)
        {
            let what = "its events do not say which thread they are from; \
                        --infer-threads gives them `pid`, `tid` and `procname`";
            report(&Notice::new(Severity::Note, &kernel.path, what));
        }
        if self.selection.counts_from_start() && inputs.traces().count() > 1 {
            let what = "its times are not merged with those of the other inputs, so relative \
                        times count from the start of each";
            report(&Notice::new(Severity::Note, inputs.first_path(), what));
        }
        // A live trace may declare a field later, and refusing the filter would lose all that has
        // been received.
        let is_declared =
            !inputs.inventory.is_live && sources.iter().all(|it| it.outline().classes.is_some());
        if !criteria.filters.is_empty() && is_declared {
            let mut declared = BTreeSet::from_iter(knows_threads.then(|| "procname".to_owned()));
            sources.iter().for_each(|source| source.add_declared_fields(&mut declared));
            criteria.filters.iter().try_for_each(|filter| filter.check_fields(&declared))?;
        }
        let (ours, criteria) = (self.ours(inputs)?, &mut self.selection.criteria);
        // If other shards or partitions read some of the inputs, a name or a field that is missing
        // here may be in those, so do not warn of it.
        criteria.misses =
            if ours.len() < sources.len() { Misses::default() } else { Misses::of(criteria) };
        self.path = inputs.first_path().to_owned();
        inputs.inventory.notices.iter().for_each(report);
        Ok(ours)
    }

    /// Takes all inputs, and those that [`begin`](Self::begin) has returned. If they are live,
    /// waits for their end and returns both lists for the copy on disk.
    pub(crate) fn whole<'a>(
        &mut self,
        (all, ours): (&'a Inputs, Vec<Input>),
        report: &mut Report<'_>,
    ) -> Result<(&'a Inputs, Vec<Input>)> {
        let has_live = all.live.is_some() && !all.must_spool();
        let all = all.spooled(&self.selection, report)?;
        Ok((all, if has_live { self.begin(all, report)? } else { ours }))
    }

    /// Returns the inputs that must be read. Use it instead of [`begin`](Self::begin) when another
    /// run has already checked the selection and reported the warnings from opening.
    pub(crate) fn ours(&mut self, inputs: &Inputs) -> Result<Vec<Input>> {
        let input = |(source, place): (&Arc<dyn Source>, usize)| Input {
            // CTF's reader skips unreadable traces by itself.
            is_optional: inputs.are_several && source.outline().format != Format::Ctf,
            source: source.clone(),
            place,
            start: OnceLock::new(),
        };
        let mut ours: Vec<_> = inputs.sources.iter().zip(0..).map(input).collect();
        if let Some((name, start)) = &self.partition {
            let only = ours.into_iter().find(|input| input.source.has_partition(name));
            let unknown = || Error::usage(format!("the partition `{name}` is not of these inputs"));
            let only = only.ok_or_else(unknown)?;
            start.map(|start| only.start.set(Some(start)));
            ours = vec![only];
        }
        let shard = self.selection.shard;
        ours.retain(|it| {
            it.outline().is_divisible || shard.is_none_or(|shard| shard.owns(it.place))
        });
        self.symbols = ours.iter().filter_map(|input| input.outline().symbols.clone()).collect();
        Ok(ours)
    }

    /// Warns of the names and fields in the selection that no event had, and of addresses that got
    /// no name.
    pub(crate) fn finish(&mut self, report: &mut Report<'_>) {
        self.symbols.drain(..).flat_map(|it| it.take_notices()).for_each(|notice| report(&notice));
        let criteria = &mut self.selection.criteria;
        let misses = std::mem::take(&mut criteria.misses);
        // If the limit was reached, an event that was not read might have matched.
        if self.selection.limit != Some(0) {
            for warning in misses.warnings(!criteria.names.is_empty()) {
                report(&Notice::worded(Severity::Warning, &self.path, warning));
            }
        }
    }

    /// The selection, with relative times counted from the earliest event of `input`.
    pub(crate) fn selection_for(
        &self,
        input: &Input,
        report: &mut Report<'_>,
    ) -> Result<Selection> {
        if self.selection.counts_from_start() {
            input.find_start(report)?;
        }
        let mut selection = self.selection.clone();
        selection.start = input.start.get().copied().flatten();
        Ok(selection)
    }

    /// The batches of the selected events. The caller must [`spend`](Self::spend) their number.
    pub(crate) fn batches(
        &self,
        input: &Input,
        request: Request,
        report: &mut Report<'_>,
    ) -> Result<Batches> {
        let selection = self.selection_for(input, report)?;
        let partition = self.partition.as_ref().map(|(name, _)| name.clone());
        Ok(self.batches_as_asked(input, &Request { selection, partition, ..request }))
    }

    /// The batches of the request's own selection.
    pub(crate) fn batches_as_asked(&self, input: &Input, request: &Request) -> Batches {
        let optional = input.is_optional.then(|| input.outline().path.clone());
        Batches::new(input.source.read(request), optional, &self.executor, self.cancel.clone())
    }

    /// A pass over the batches of the selected events.
    pub(crate) fn pass<T: Send + 'static>(
        &self,
        input: &Input,
        request: Request,
        report: &mut Report<'_>,
    ) -> Result<Pass<T>> {
        let batch_bytes = request.batch_bytes();
        Ok(Pass::new(self.batches(input, request, report)?, batch_bytes, &self.executor))
    }

    /// Counts `events` against the limit.
    pub(crate) fn spend(&mut self, events: u64) {
        self.selection.limit = self.selection.limit.map(|left| left.saturating_sub(events));
    }
}
