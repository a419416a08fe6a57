//! Open inputs, and a method for each way to read them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;
use tracewire::binding::{self, partition_groups, span_batches, table_layout, table_with_layout};
use tracewire::{Job, Progress, ReportOptions, Result, TimelineOptions};

use crate::arrow::{BatchIterator, Batches};
use crate::events::EventIterator;
use crate::layout::Layout;
use crate::live::LiveInput;
use crate::options::{Choice, InputArguments, ReportArguments};
use crate::reading::{Sink, run};

type Columns = Option<Vec<String>>;

#[pyclass(frozen, module = "tracewire._native")]
pub(crate) struct Traces {
    traces: tracewire::Traces,
    #[pyo3(get)]
    size_bytes: u64,
    live: Option<LiveInput>,
}

#[derive(IntoPyObject)]
struct PartitionGroup {
    trace: Option<String>,
    paths: Vec<OsString>,
    is_packed: bool,
    /// The name and the size of each.
    partitions: Vec<(String, u64)>,
}

#[pymethods]
impl Traces {
    /// `choice` is passed only so that an invalid selection is refused now.
    #[new]
    fn open(
        py: Python<'_>,
        paths: Vec<PathBuf>,
        input: InputArguments,
        choice: Choice,
    ) -> PyResult<Self> {
        drop(choice);
        let (options, progress) = (input.options(py)?, Progress::default());
        let live = LiveInput::default();
        run(py, Some(live.clone()), move |sink| {
            let options = options.with_progress(progress.clone()).with_stop(live.stop.clone());
            let options = options.with_cancel_flag(sink.cancel_flag.clone());
            let traces = tracewire::Traces::open(&paths, &options)?;
            let live = traces.is_live().then_some(live);
            Ok(Self { traces, size_bytes: progress.total_bytes(), live })
        })
    }

    #[getter]
    fn is_live(&self) -> bool {
        self.live.is_some()
    }

    fn stop(&self) {
        self.live.iter().for_each(|live| live.stop.request());
    }

    fn paths_and_formats(&self) -> Vec<(OsString, &'static str)> {
        binding::paths_and_formats(&self.traces)
            .map(|(path, format)| (path.into(), format.name()))
            .collect()
    }

    /// A summary of each trace, as JSON.
    fn info(&self, py: Python<'_>, choice: Choice) -> PyResult<Vec<String>> {
        self.run(py, |traces, sink| {
            Ok(traces.info(&mut choice.job(sink))?.iter().map(|it| it.to_json()).collect())
        })
    }

    fn table(
        &self,
        py: Python<'_>,
        choice: Choice,
        name: String,
        columns: Columns,
    ) -> PyResult<Batches> {
        self.run(py, move |traces, sink| {
            Batches::read(choice.query(&traces, columns, sink).table(&name)?)
        })
    }

    fn tables(
        &self,
        py: Python<'_>,
        choice: Choice,
        columns: Columns,
    ) -> PyResult<BTreeMap<String, Batches>> {
        self.run(py, |traces, sink| {
            Batches::read_each(choice.query(&traces, columns, sink).tables()?)
        })
    }

    fn batches(&self, choice: Choice, name: String, columns: Columns) -> PyResult<BatchIterator> {
        let traces = self.traces.clone();
        BatchIterator::start(self.live.clone(), move |sink| {
            choice.query(&traces, columns, sink).table(&name)
        })
    }

    fn losses(&self, py: Python<'_>, choice: Choice) -> PyResult<Batches> {
        self.run(py, |traces, sink| {
            sink.leave_out_losses();
            Batches::read(choice.query(&traces, None, sink).losses()?)
        })
    }

    fn events(&self, py: Python<'_>, choice: Choice) -> PyResult<EventIterator> {
        let traces = self.traces.clone();
        EventIterator::start(py, self.live.clone(), move |sink| choice.query(&traces, None, sink))
    }

    fn spans(&self, py: Python<'_>, choice: Choice, report: ReportArguments) -> PyResult<Batches> {
        self.report(py, choice, report, |traces, job, spans, rows| {
            span_batches(traces, job, spans, rows).map(Batches::of)
        })
    }

    fn stats(&self, py: Python<'_>, choice: Choice, report: ReportArguments) -> PyResult<Batches> {
        self.report(py, choice, report, |traces, job, spans, rows| {
            Ok(Batches::of(vec![traces.stats_report(job, spans, rows)?.to_arrow()?]))
        })
    }

    fn sched(&self, py: Python<'_>, choice: Choice, report: ReportArguments) -> PyResult<Batches> {
        self.report(py, choice, report, |traces, job, _, rows| {
            Ok(Batches::of(vec![traces.sched(job, rows)?.to_arrow()?]))
        })
    }

    fn layout(&self, py: Python<'_>, choice: Choice, name: String) -> PyResult<Layout> {
        self.run(py, move |traces, sink| {
            table_layout(choice.query(&traces, None, sink), &name).map(Layout)
        })
    }

    fn partitions(
        &self,
        py: Python<'_>,
        choice: Choice,
        size_bytes: u64,
        event: Option<String>,
    ) -> PyResult<Vec<PartitionGroup>> {
        let group = |group: binding::PartitionGroup| PartitionGroup {
            trace: group.trace.map(|path| path.to_string_lossy().into_owned()),
            paths: group.paths.into_iter().map(OsString::from).collect(),
            is_packed: group.is_packed,
            partitions: group
                .partitions
                .iter()
                .map(|it| (it.to_string(), it.size_bytes()))
                .collect(),
        };
        self.run(py, move |traces, sink| {
            let query = choice.query(&traces, None, sink);
            let groups = partition_groups(query, size_bytes, event.as_deref())?;
            Ok(groups.into_iter().map(group).collect())
        })
    }

    fn batches_with_layout(
        &self,
        choice: Choice,
        layout: &Layout,
        columns: Columns,
    ) -> PyResult<BatchIterator> {
        let (traces, layout) = (self.traces.clone(), layout.0.clone());
        BatchIterator::start(self.live.clone(), move |sink| {
            if layout.event().is_none() {
                sink.leave_out_losses();
            }
            table_with_layout(choice.query(&traces, columns, sink), &layout)
        })
    }
}

impl Traces {
    fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(tracewire::Traces, &Sink<T>) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let traces = self.traces.clone();
        run(py, self.live.clone(), |sink| work(traces, sink))
    }

    fn report(
        &self,
        py: Python<'_>,
        choice: Choice,
        report: ReportArguments,
        gather: fn(
            tracewire::Traces,
            &mut Job<'_>,
            &TimelineOptions,
            &ReportOptions,
        ) -> Result<Batches>,
    ) -> PyResult<Batches> {
        self.run(py, move |traces, sink| {
            let (spans, rows) = report.options()?;
            gather(traces, &mut choice.job(sink), &spans, &rows)
        })
    }
}
