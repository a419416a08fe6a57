use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::builder::BoolishValueParser;
use clap::{Args, Subcommand, ValueEnum};
use tracewire::apitrace::{CallSet, Grouping, Layout, Packing, Trace};
use tracewire::{ErrorKind, Job, OpenOptions, PrintOptions, Progress, Result};

use super::existing;
use crate::console::Console;
use crate::help;
use crate::reading::{InputArgs, ReadArgs, SelectionArgs, apply};

#[derive(Debug, Subcommand)]
pub(crate) enum ApitraceCommand {
    /// Write a trace in another container, as format version 6.
    Repack(RewriteArgs),
    /// Write a trace of some calls, frames or threads.
    #[command(mut_group("SubsetArgs", |group| group.args(["thread", "limit", "event", "filters"]).required(true)))]
    Trim(RewriteArgs),
    /// Count calls, draws and blob bytes.
    Stats {
        /// What a row stands for.
        #[arg(long, default_value = "function")]
        by: By,
        /// How to write it.
        #[arg(long, default_value = "table")]
        format: StatsFormat,
        #[command(flatten)]
        trace: TraceArgs,
    },
    /// Show the calls in which two traces differ, whatever their numbers and pointers.
    Diff(DiffArgs),
    /// Save textures, buffers and other blobs as `blob_callNUMBER.bin`.
    Blobs {
        /// The directory to save them in.
        #[arg(short, long, value_name = "DIR")]
        output: PathBuf,
        /// Replace files that exist.
        #[arg(short, long)]
        force: bool,
        #[command(flatten)]
        trace: TraceArgs,
    },
}

#[derive(Debug, Args)]
pub(crate) struct TraceArgs {
    /// The trace, the text of `convert --lossless`, or `-` for standard input.
    #[arg(help_heading = None)]
    file: PathBuf,
    /// Keep only the calls of this thread. It may be repeated.
    #[arg(long, value_name = "N", help_heading = help::APITRACE)]
    thread: Vec<u64>,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(Debug, Args)]
pub(crate) struct DiffArgs {
    /// Also compare the queries that have no effect.
    #[arg(short, long)]
    verbose: bool,

    /// Exit with 4 if any call differs.
    #[arg(long)]
    exit_code: bool,

    #[command(flatten)]
    trace: TraceArgs,

    /// The trace to compare it with.
    #[arg(help_heading = None)]
    other: PathBuf,
}

#[derive(Debug, Args)]
pub(crate) struct RewriteArgs {
    /// Where to write; `-` is standard output.
    #[arg(short, long, value_name = "OUT", required_unless_present = "out")]
    output: Option<PathBuf>,
    /// Replace OUT if it exists.
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    packing: PackingArgs,
    #[command(flatten)]
    trace: TraceArgs,
    /// The same as --output.
    #[arg(conflicts_with = "output", help_heading = None)]
    out: Option<PathBuf>,
}

#[derive(Debug, Args)]
#[group(multiple = false)]
#[command(next_help_heading = "Container")]
struct PackingArgs {
    /// Snappy, which apitrace's GUI needs. This is the default.
    #[arg(short, long)]
    snappy: bool,
    /// gzip, at a level of 0 to 9 [default: 6].
    #[arg(long, visible_alias = "zlib", value_name = "LEVEL", require_equals = true)]
    gzip: Option<Option<u32>>,
    /// Brotli, at a level of 0 to 11 [default: 9].
    #[arg(short, long, value_name = "LEVEL", require_equals = true)]
    brotli: Option<Option<u32>>,
    /// zstd, at a level of 1 to 22 [default: 3]. apitrace reads it since late 2025.
    #[arg(long, value_name = "LEVEL", require_equals = true)]
    zstd: Option<Option<u32>>,
    /// zstd with a seek table.
    #[arg(long, value_name = "LEVEL", require_equals = true)]
    zstd_seekable: Option<Option<u32>>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum By {
    Function,
    Frame,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum StatsFormat {
    Table,
    Csv,
}

/// Part of the arguments of every command that reads events.
#[derive(Debug, Args)]
pub(crate) struct SubsetArgs {
    /// Keep these calls, such as 0-99,500-/draw or @FILE.
    #[arg(long, value_name = "SET", help_heading = help::APITRACE)]
    calls: Vec<CallSet>,
    /// Keep these frames, counted from 0, as well as any --calls.
    #[arg(long, value_name = "SET", help_heading = help::APITRACE)]
    frames: Vec<CallSet>,
}

/// Part of the arguments of `print`.
#[derive(Debug, Args)]
#[command(next_help_heading = help::APITRACE_TEXT)]
pub(crate) struct DumpArgs {
    /// Also show the queries that have no effect.
    #[arg(short, long)]
    verbose: bool,
    /// Show each call's thread.
    #[arg(long, default_value = "no", value_parser = BoolishValueParser::new())]
    #[arg(value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "yes")]
    thread_ids: Option<bool>,
    /// Show newlines in strings as they are, backtraces, and an empty line after each frame.
    #[arg(long, default_value = "yes", value_parser = BoolishValueParser::new())]
    #[arg(value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "yes")]
    multiline: Option<bool>,
    /// Show each call's number.
    #[arg(long, default_value = "yes", value_parser = BoolishValueParser::new())]
    #[arg(value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "yes")]
    call_nos: Option<bool>,
    /// Show the names of arguments.
    #[arg(long, default_value = "yes", value_parser = BoolishValueParser::new())]
    #[arg(value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "yes")]
    arg_names: Option<bool>,
}

impl ApitraceCommand {
    pub(crate) fn run(&self, console: &Console) -> Result<()> {
        match self {
            Self::Repack(args) | Self::Trim(args) => {
                let path = args.output.as_deref().or(args.out.as_deref()).unwrap_or(Path::new("-"));
                let (trace, mut job) = args.trace.open(console, true)?;
                let mut output = trace.create_output(&mut job, path, existing(args.force))?;
                trace.rewrite(&mut job, args.packing.choice(), &mut output)?;
                output.finish()
            }
            Self::Stats { by, format, trace } => {
                let grouping = match by {
                    By::Function => Grouping::Function,
                    By::Frame => Grouping::Frame,
                };
                let layout = match format {
                    StatsFormat::Table => Layout::Table,
                    StatsFormat::Csv => Layout::Csv,
                };
                let (trace, mut job) = trace.open(console, !io::stdout().is_terminal())?;
                trace.write_stats(&mut job, grouping, layout, &mut io::stdout().lock())
            }
            Self::Diff(DiffArgs { verbose, exit_code, trace, other }) => {
                let options = PrintOptions::new()
                    .with_color(console.colors(&io::stdout()))
                    .with_apitrace_verbose(*verbose);
                let progress = Progress::default();
                if !io::stdout().is_terminal() {
                    console.watch(progress.clone());
                }
                let opening = trace.options()?.with_progress(progress);
                let (first, second) =
                    (Trace::open(&trace.file, &opening)?, Trace::open(other, &opening)?);
                let mut job = trace.input.with_threads(trace.selection.to_job(console));
                let calls = first.write_diff(second, &mut job, &options, &mut io::stdout().lock());
                match &calls {
                    Ok(calls @ 1..) if *exit_code => console.fail_comparison(format_args!(
                        "calls that are in only one of the traces: {calls}"
                    )),
                    // Nothing is written unless the traces differ.
                    Err(error) if *exit_code && error.kind() == ErrorKind::OutputClosed => {
                        console.fail_comparison("the traces differ");
                    }
                    _ => {}
                }
                calls.map(drop)
            }
            Self::Blobs { output, force, trace } => {
                let (trace, mut job) = trace.open(console, true)?;
                let blobs = trace.save_blobs(&mut job, output, existing(*force))?;
                console.stop_progress();
                Ok(writeln!(
                    io::stdout(),
                    "{blobs} blob{} saved",
                    if blobs == 1 { "" } else { "s" }
                )?)
            }
        }
    }
}

impl TraceArgs {
    fn open<'a>(&self, console: &'a Console, show_progress: bool) -> Result<(Trace, Job<'a>)> {
        open(&self.file, self.options()?, &self.selection, console, show_progress)
    }

    fn options(&self) -> Result<OpenOptions> {
        Ok(apply(self.input.options()?, self.thread.clone(), OpenOptions::with_apitrace_thread))
    }
}

/// Opens the only input of a conversion that needs an apitrace file.
pub(crate) fn open_one<'a>(
    args: &ReadArgs,
    console: &'a Console,
    show_progress: bool,
) -> Result<(Trace, Job<'a>)> {
    let options = args.live.apply(args.input.options()?);
    open(&args.paths[0], options, &args.selection, console, show_progress)
}

fn open<'a>(
    path: &Path,
    options: OpenOptions,
    selection: &SelectionArgs,
    console: &'a Console,
    show_progress: bool,
) -> Result<(Trace, Job<'a>)> {
    let progress = Progress::default();
    if show_progress {
        console.watch(progress.clone());
    }
    Ok((Trace::open(path, &options.with_progress(progress))?, selection.to_job(console)))
}

impl PackingArgs {
    fn choice(&self) -> Packing {
        let chosen = [
            self.gzip.map(Packing::Gzip),
            self.brotli.map(Packing::Brotli),
            self.zstd.map(Packing::Zstd),
            self.zstd_seekable.map(Packing::SeekableZstd),
        ];
        chosen.into_iter().flatten().next().unwrap_or_default()
    }
}

impl SubsetArgs {
    pub(crate) fn apply(&self, options: OpenOptions) -> OpenOptions {
        let options = apply(options, self.calls.clone(), OpenOptions::with_apitrace_calls);
        apply(options, self.frames.clone(), OpenOptions::with_apitrace_frames)
    }
}

impl DumpArgs {
    pub(crate) fn apply(&self, options: PrintOptions) -> PrintOptions {
        let on = |switch| switch == Some(true);
        options
            .with_apitrace_verbose(self.verbose)
            .with_apitrace_thread_ids(on(self.thread_ids))
            .with_apitrace_multiline(on(self.multiline))
            .with_apitrace_call_numbers(on(self.call_nos))
            .with_apitrace_argument_names(on(self.arg_names))
    }
}
