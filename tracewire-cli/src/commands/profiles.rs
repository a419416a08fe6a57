//! `flame` and `diff`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use tracewire::{Diff, Progress, ReportOptions, Result, Traces, Weight, printable};

use super::reports::{OutputArgs, RowArgs, SpanArgs};
use crate::console::Console;
use crate::reading::{InputArgs, ReadArgs, SelectionArgs};

/// So many regressions are named.
const LISTED_REGRESSIONS: usize = 10;

#[derive(Debug, Args)]
pub(crate) struct FlameArgs {
    /// What the value measures [default: time, or count for samples].
    #[arg(long)]
    weight: Option<StackWeight>,

    /// Draw a flame graph, as an OUT that ends in .svg does too.
    #[arg(long)]
    svg: bool,

    #[command(flatten)]
    spans: SpanArgs,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Debug, Args)]
pub(crate) struct DiffArgs {
    /// The trace of the first run.
    a: PathBuf,

    /// The trace of the second run.
    b: PathBuf,

    /// Exit with 4 if the total of any name has grown by more than this, such as 10%.
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    max_regression: Option<f64>,

    /// Draw a differential flame graph, as an OUT that ends in .svg does too.
    #[arg(long, conflicts_with_all = ["format", "sort", "top"])]
    svg: bool,

    #[command(flatten)]
    spans: SpanArgs,

    #[command(flatten)]
    rows: RowArgs,

    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum StackWeight {
    /// Nanoseconds in the innermost function itself.
    Time,
    /// Completed calls, or samples.
    Count,
}

impl From<StackWeight> for Weight {
    fn from(weight: StackWeight) -> Self {
        match weight {
            StackWeight::Time => Self::Time,
            StackWeight::Count => Self::Count,
        }
    }
}

fn is_svg(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("svg"))
}

fn parse_percent(text: &str) -> Result<f64, String> {
    let percent = text.strip_suffix('%').and_then(|number| number.parse::<f64>().ok());
    percent.filter(|it| *it >= 0.0).ok_or_else(|| "expected a percentage, such as 10%".into())
}

pub(crate) fn flame(args: &FlameArgs, console: &Console) -> Result<()> {
    let options = args.spans.options()?;
    let (traces, mut job) = args.read.open(console, true)?;
    let mut output = args.output.create(&traces, &mut job)?;
    let flame = traces.flame(&mut job, &options, args.weight.map(Weight::from))?;
    console.stop_progress();
    match args.svg || is_svg(&args.output.path) {
        true => flame.write_svg(&mut output)?,
        false => flame.write_folded(&mut output)?,
    }
    output.finish()
}

pub(crate) fn diff(args: &DiffArgs, console: &Console) -> Result<()> {
    let draws = args.svg || is_svg(&args.rows.output.path);
    if draws && args.rows.shapes_a_table() {
        console.warn("--format, --sort and --top have no effect: OUT is a drawing");
    }
    let (options, progress) = (args.spans.options()?, Progress::default());
    console.watch(progress.clone());
    let open = |own: &Path, other| {
        Traces::open(
            &[own],
            &args.input.options_beside(own, other)?.with_progress(progress.clone()),
        )
    };
    let (a, b) = (open(&args.a, &args.b)?, open(&args.b, &args.a)?);
    let mut job = args.input.with_threads(args.selection.to_job(console));
    // The output must replace a file of neither run.
    drop(args.rows.output.create(&a, &mut job)?);
    let mut output = args.rows.output.create(&b, &mut job)?;
    let drawn = match draws {
        true => {
            let flame = |run: &Traces| {
                let mut job = args.input.with_threads(args.selection.to_job(console));
                run.clone().flame(&mut job, &options, None)
            };
            // The drawing gives all notices.
            job = args.input.with_threads(args.selection.to_silent_job());
            Some((flame(&a)?, flame(&b)?))
        }
        false => None,
    };
    let compares = !draws || args.max_regression.is_some();
    let diff = compares.then(|| a.diff(b, &mut job, &options)).transpose()?;
    console.stop_progress();
    let rows = if draws { ReportOptions::new() } else { args.rows.options(&[]) };
    let report = diff.as_ref().map(|it| it.report(&rows)).transpose()?;
    let written = match (&drawn, &report) {
        (Some((before, after)), _) => after.write_differential_svg(before, &mut output),
        (None, report) => {
            report.iter().try_for_each(|it| it.write(args.rows.format(), &mut output))
        }
    };
    // A closed pipe is no error, so it must not keep a regression from failing the run.
    let written = written.and_then(|()| output.finish());
    if draws && report.is_some_and(|it| it.rows().len() == 0) {
        console.warn("--max-regression has no effect: neither run has a span");
    }
    if let Some((diff, percent)) = diff.zip(args.max_regression) {
        report_regressions(&diff, percent, console);
    }
    written
}

fn report_regressions(diff: &Diff, max_percent: f64, console: &Console) {
    let regressions = Vec::from_iter(diff.regressions(max_percent));
    for &(name, percent) in regressions.iter().take(LISTED_REGRESSIONS) {
        let growth = if percent.is_finite() {
            format!("has grown by {percent:.1}%")
        } else {
            "is new".into()
        };
        console.fail_comparison(format_args!("{} {growth}", printable(name)));
    }
    if let Some(others @ 1..) = regressions.len().checked_sub(LISTED_REGRESSIONS) {
        console.fail_comparison(format_args!("{others} more names have grown too much"));
    }
}
