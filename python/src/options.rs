//! The dictionaries of `tracewire._open` and `tracewire._trace` as the library's options.

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use pyo3::prelude::*;
use tracewire::{
    Error, Job, OpenOptions, Partition, Query, ReportOptions, Result, Selection, TimelineOptions,
    Traces, parse_offset, printable,
};

use crate::messages;
use crate::reading::Sink;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct InputArguments {
    format: Option<String>,
    metadata: Option<PathBuf>,
    key_file: Option<PathBuf>,
    /// Each pair is the input that the binary is limited to, if any, and the binary.
    binary: Vec<(Option<PathBuf>, PathBuf)>,
    debug_info: bool,
    debug_info_dir: Option<PathBuf>,
    debug_info_target_prefix: Option<PathBuf>,
    debug_info_full_path: bool,
    offset: Vec<(PathBuf, String)>,
    clock_offset_ns: i128,
    resync: bool,
    ring: bool,
    stream_intersection: bool,
    infer_threads: bool,
    fxt_2018: bool,
    calls: Vec<String>,
    frames: Vec<String>,
    limits: Vec<(String, u64)>,
    follow: bool,
    follow_delay: Option<String>,
    from_start: bool,
    timeout: Option<String>,
}

impl InputArguments {
    pub(crate) fn options(self, py: Python<'_>) -> PyResult<OpenOptions> {
        let (directory, prefix) = (self.debug_info_dir, self.debug_info_target_prefix);

        let mut options = OpenOptions::new()
            .with_ctf_debug_info(self.debug_info)
            .with_ctf_debug_info_full_path(self.debug_info_full_path)
            .with_ctf_clock_offset(self.clock_offset_ns)
            .with_ctf_resync(self.resync)
            .with_ctf_ring(self.ring)
            .with_ctf_stream_intersection(self.stream_intersection)
            .with_ctf_infer_threads(self.infer_threads)
            .with_fxt_2018(self.fxt_2018)
            .with_follow(self.follow)
            .with_live_from_start(self.from_start);
        let delay = duration(py, "follow_delay", self.follow_delay, 0)?;
        options = apply(options, delay, OpenOptions::with_follow_delay);
        let timeout = duration(py, "timeout", self.timeout, 1)?;
        options = apply(options, timeout, OpenOptions::with_live_timeout);
        options = apply(options, parse(py, "format", self.format)?, OpenOptions::with_format);
        options = apply(options, self.metadata, OpenOptions::with_ctf_metadata);
        options = apply(options, self.key_file, OpenOptions::with_ctf_key_file);
        options = apply(options, directory, OpenOptions::with_ctf_debug_info_dir);
        options = apply(options, prefix, OpenOptions::with_ctf_debug_info_target_prefix);
        options = apply(options, self.binary, |options, (input, file)| match input {
            Some(input) => options.with_binary_for(input, file),
            None => options.with_binary(file),
        });
        options = apply(options, parse(py, "calls", self.calls)?, OpenOptions::with_apitrace_calls);
        options =
            apply(options, parse(py, "frames", self.frames)?, OpenOptions::with_apitrace_frames);
        for (path, time) in self.offset {
            let nanos =
                parse_offset(&time).map_err(|cause| refusal(py, "offset", &time, &cause))?;
            options = options.with_offset(path, nanos);
        }
        let limited =
            self.limits.iter().try_fold(options, |it, (name, value)| it.with_limit(name, *value));
        limited.map_err(|error| messages::exception(py, &error))
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct ChoiceArguments {
    event: Vec<String>,
    r#where: Vec<String>,
    begin: Option<String>,
    end: Option<String>,
    limit: Option<u64>,
    shard: Option<String>,
    clock_gmt: bool,
    jobs: Option<NonZeroUsize>,
    partition: Option<String>,
}

/// Which events a reading takes, and on how many threads.
pub(crate) struct Choice {
    selection: Selection,
    threads: Option<NonZeroUsize>,
    partition: Option<Partition>,
}

impl FromPyObject<'_, '_> for Choice {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let (py, given) = (object.py(), object.extract::<ChoiceArguments>()?);
        let mut selection = Selection::new().with_utc(given.clock_gmt);
        selection = apply(selection, &given.event, |it, glob| it.with_event(glob));
        selection = apply(selection, parse(py, "where", given.r#where)?, Selection::with_filter);
        selection = apply(selection, parse(py, "begin", given.begin)?, Selection::with_begin);
        selection = apply(selection, parse(py, "end", given.end)?, Selection::with_end);
        selection = apply(selection, parse(py, "shard", given.shard)?, Selection::with_shard);
        selection = apply(selection, given.limit, Selection::with_limit);
        let partition = parse(py, "partition", given.partition)?.pop();
        Ok(Self { selection, threads: given.jobs, partition })
    }
}

impl Choice {
    pub(crate) fn job<T: Send + 'static>(self, sink: &Sink<T>) -> Job<'static> {
        let job = Job::new(sink.report()).with_cancel_flag(sink.cancel_flag.clone());
        apply(job.with_selection(self.selection), self.threads, Job::with_threads)
    }

    pub(crate) fn query<T: Send + 'static>(
        self,
        traces: &Traces,
        columns: Option<Vec<String>>,
        sink: &Sink<T>,
    ) -> Query {
        let mut query = traces.query(sink.report()).with_cancel_flag(sink.cancel_flag.clone());
        query = apply(query.with_selection(self.selection), self.threads, Query::with_threads);
        query = apply(query, &self.partition, Query::with_partition);
        apply(query, columns, Query::with_columns)
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct ReportArguments {
    by: Vec<String>,
    span: Vec<String>,
    span_key: Vec<String>,
    ros2_names: bool,
    sort: Option<String>,
    top: Option<usize>,
}

impl ReportArguments {
    pub(crate) fn options(&self) -> Result<(TimelineOptions, ReportOptions)> {
        let mut spans = TimelineOptions::new().with_ros2_names(self.ros2_names);
        spans = apply(spans, &self.span_key, |it, field| it.with_span_key(field));
        spans = self.span.iter().try_fold(spans, |it, pair| it.with_span(pair))?;
        let keys = self.by.iter().map(|key| key.parse()).collect::<Result<Vec<_>>>()?;
        let mut rows = apply(ReportOptions::new(), keys, ReportOptions::with_group);
        rows = apply(rows, self.sort.as_deref(), ReportOptions::with_sort);
        Ok((spans, apply(rows, self.top, ReportOptions::with_top)))
    }
}

/// Calls a builder's `setter` with each value that an optional or repeatable argument has.
fn apply<B, V>(
    builder: B,
    values: impl IntoIterator<Item = V>,
    setter: impl FnMut(B, V) -> B,
) -> B {
    values.into_iter().fold(builder, setter)
}

fn parse<T: FromStr<Err = Error>>(
    py: Python<'_>,
    keyword: &str,
    texts: impl IntoIterator<Item = String>,
) -> PyResult<Vec<T>> {
    let parse = |text: String| text.parse().map_err(|cause| refusal(py, keyword, &text, &cause));
    texts.into_iter().map(parse).collect()
}

fn duration(
    py: Python<'_>,
    keyword: &str,
    text: Option<String>,
    least_nanos: u64,
) -> PyResult<Option<Duration>> {
    let Some(text) = text else { return Ok(None) };
    let nanos = parse_offset(&text).ok().and_then(|nanos| u64::try_from(nanos).ok());
    match nanos.filter(|&nanos| nanos >= least_nanos) {
        Some(nanos) => Ok(Some(Duration::from_nanos(nanos))),
        None => Err(refusal(py, keyword, &text, "expected a positive time such as 2.5s or 100ms")),
    }
}

fn refusal(py: Python<'_>, keyword: &str, text: &str, cause: impl Display) -> PyErr {
    messages::raise(py, "UsageError", (format!("{keyword}=`{}`: {cause}", printable(text)),))
}
