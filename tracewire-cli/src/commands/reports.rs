//! `stats`, `spans` and `sched`.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use tracewire::{
    GroupKey, Job, OutputFile, ReportFormat, ReportOptions, Result, TimelineOptions, Traces,
};

use super::existing;
use crate::console::Console;
use crate::reading::{ReadArgs, apply};

#[derive(Debug, Args)]
pub(crate) struct StatsArgs {
    /// What a row stands for: event, span, process, thread, cpu or field:NAME. Join several with commas.
    #[arg(long, value_name = "KEY", default_value = "event", value_delimiter = ',')]
    by: Vec<GroupKey>,
    #[command(flatten)]
    spans: SpanArgs,
    /// Name each ROS 2 callback by its node and its topic, service or timer, beside its symbol.
    #[arg(long)]
    ros2_names: bool,
    #[command(flatten)]
    report: ReportArgs,
}

#[derive(Debug, Args)]
pub(crate) struct SpansArgs {
    #[command(flatten)]
    spans: SpanArgs,
    #[command(flatten)]
    report: ReportArgs,
}

#[derive(Debug, Args)]
pub(crate) struct SchedArgs {
    /// What a row stands for: thread, process or cpu. Join several with commas.
    #[arg(long, value_name = "KEY", default_value = "thread", value_delimiter = ',')]
    by: Vec<GroupKey>,
    #[command(flatten)]
    report: ReportArgs,
}

#[derive(Debug, Args)]
pub(crate) struct SpanArgs {
    /// Also make a span from each event BEGIN to the next END on its thread. Repeatable.
    #[arg(long, value_name = "BEGIN:END")]
    pub(super) span: Vec<String>,
    /// Pair a begin and an end that both have these fields by their values, across threads.
    #[arg(long, value_name = "FIELD[,FIELD]", value_delimiter = ',')]
    pub(super) span_key: Vec<String>,
}

#[derive(Debug, Args)]
struct ReportArgs {
    #[command(flatten)]
    rows: RowArgs,

    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Debug, Args)]
pub(super) struct RowArgs {
    /// How to write it [default: by the ending of OUT, or else a table].
    #[arg(long)]
    format: Option<Layout>,
    /// Sort by this column: counts and durations from the largest, all else from the smallest.
    #[arg(long, value_name = "COLUMN")]
    sort: Option<String>,
    /// Keep the first N rows. Without --sort, those of `spans` are the longest.
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    #[command(flatten)]
    pub(super) output: OutputArgs,
}

#[derive(Debug, Args)]
pub(super) struct OutputArgs {
    /// Where to write; `-` is standard output.
    #[arg(id = "output", short = 'o', long = "output", value_name = "OUT", default_value = "-")]
    pub(super) path: PathBuf,

    /// Replace OUT if it exists.
    #[arg(short, long)]
    force: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Layout {
    /// For people, with units.
    Table,
    /// A line per row, in nanoseconds.
    Csv,
    /// An array of objects, in nanoseconds.
    Json,
    /// One Parquet file, in nanoseconds.
    Parquet,
}

impl SpanArgs {
    pub(super) fn options(&self) -> Result<TimelineOptions> {
        let options =
            apply(TimelineOptions::new(), &self.span_key, |it, field| it.with_span_key(field));
        self.span.iter().try_fold(options, |options, pair| options.with_span(pair))
    }
}

impl OutputArgs {
    pub(super) fn create(&self, traces: &Traces, job: &mut Job<'_>) -> Result<OutputFile> {
        traces.create_output(job, &self.path, existing(self.force))
    }
}

impl RowArgs {
    pub(super) fn shapes_a_table(&self) -> bool {
        self.format.is_some() || self.sort.is_some() || self.top.is_some()
    }
    pub(super) fn options(&self, keys: &[GroupKey]) -> ReportOptions {
        let options = apply(ReportOptions::new(), keys.to_vec(), ReportOptions::with_group);
        apply(
            apply(options, self.sort.as_deref(), ReportOptions::with_sort),
            self.top,
            ReportOptions::with_top,
        )
    }

    pub(super) fn format(&self) -> ReportFormat {
        let by_ending = || Layout::from_str(self.output.path.extension()?.to_str()?, true).ok();
        match self.format.or_else(by_ending).unwrap_or(Layout::Table) {
            Layout::Table => ReportFormat::Table,
            Layout::Csv => ReportFormat::Csv,
            Layout::Json => ReportFormat::Json,
            Layout::Parquet => ReportFormat::Parquet,
        }
    }
}

impl ReportArgs {
    /// Lets `write` read the inputs and fill the output.
    fn run(
        &self,
        console: &Console,
        show_progress: bool,
        write: impl FnOnce(Traces, &mut Job<'_>, &mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let (traces, mut job) = self.read.open(console, show_progress)?;
        let mut output = self.rows.output.create(&traces, &mut job)?;
        write(traces, &mut job, &mut output)?;
        output.finish()
    }
}

pub(crate) fn stats(args: &StatsArgs, console: &Console) -> Result<()> {
    let options = args.spans.options()?.with_ros2_names(args.ros2_names);
    args.report.run(console, true, |traces, job, out| {
        let report = traces.stats_report(job, &options, &args.report.rows.options(&args.by))?;
        console.stop_progress();
        report.write(args.report.rows.format(), out)
    })
}

pub(crate) fn spans(args: &SpansArgs, console: &Console) -> Result<()> {
    let (options, RowArgs { sort, top, output, .. }) = (args.spans.options()?, &args.report.rows);
    let (rows, format) = (args.report.rows.options(&[]), args.report.rows.format());
    let is_sorted = sort.is_some() || top.is_some();
    args.report.run(console, is_sorted || output.path != Path::new("-"), |traces, job, out| {
        if !is_sorted {
            return traces.write_spans(job, &options, &rows, format, out);
        }
        let report = traces.spans(job, &options, &rows)?;
        console.stop_progress();
        report.write(format, out)
    })
}

pub(crate) fn sched(args: &SchedArgs, console: &Console) -> Result<()> {
    args.report.run(console, true, |traces, job, out| {
        let report = traces.sched(job, &args.report.rows.options(&args.by))?;
        console.stop_progress();
        report.write(args.report.rows.format(), out)
    })
}
