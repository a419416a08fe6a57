use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::{Args, ValueEnum};
use tracewire::apitrace::Packing;
use tracewire::{OutputFile, Result, Traces};

use super::apitrace;
use super::stats::SpanArgs;
use crate::console::Console;
use crate::reading::ReadArgs;

#[derive(Debug, Args)]
pub(crate) struct ConvertArgs {
    /// Where to write; `-` is standard output.
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The format to write [default: by the ending of OUT].
    #[arg(long, value_name = "FORMAT")]
    to: Option<Target>,
    /// Replace OUT if it exists.
    #[arg(short, long)]
    force: bool,
    /// apitrace: write JSON Lines that `--to apitrace` turns back into the same trace.
    #[arg(long, conflicts_with = "shard")]
    lossless: bool,
    #[command(flatten)]
    spans: SpanArgs,
    /// CTF: on a timeline, draw the numeric fields of matching events as counters. Repeatable.
    #[arg(long, value_name = "GLOB")]
    counter: Vec<String>,
    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Target {
    /// JSON Lines: one object per event.
    Jsonl,
    /// A timeline for Perfetto.
    #[value(alias = "perfetto")]
    Fxt,
    /// The same timeline in Chrome's JSON.
    Chrome,
    /// An apitrace file, from another or from the text of `--lossless`.
    Apitrace,
}

impl Target {
    fn of(output: &Path) -> Option<Self> {
        match output.extension()?.to_str()? {
            "jsonl" | "ndjson" => Some(Self::Jsonl),
            "fxt" => Some(Self::Fxt),
            "json" => Some(Self::Chrome),
            "trace" => Some(Self::Apitrace),
            _ => None,
        }
    }
}

pub(crate) fn run(args: &ConvertArgs, console: &Console) -> Result<()> {
    let Some(target) = args.to.or_else(|| Target::of(&args.output)) else {
        let message = "the ending of the output names no format; give one with --to\n";
        clap::Error::raw(ErrorKind::MissingRequiredArgument, message).exit();
    };
    if (args.lossless || matches!(target, Target::Apitrace)) && args.read.paths.len() > 1 {
        let message = "--lossless and --to apitrace take one input\n";
        clap::Error::raw(ErrorKind::TooManyValues, message).exit();
    }
    let to_terminal = args.output == Path::new("-") && io::stdout().is_terminal();
    let mut output = OutputFile::create(&args.output, args.force, &args.read.paths)?;
    match target {
        Target::Apitrace => {
            let (trace, mut job) = apitrace::open_one(&args.read, console, !to_terminal)?;
            trace.rewrite(&mut job, Packing::default(), &mut output)?;
        }
        Target::Jsonl if args.lossless => {
            let (trace, mut job) = apitrace::open_one(&args.read, console, !to_terminal)?;
            trace.write_lossless(&mut job, &mut output)?;
        }
        Target::Fxt | Target::Chrome => {
            let mut options = args.spans.options()?;
            args.counter.iter().for_each(|glob| _ = options.counter(glob));
            let write = if matches!(target, Target::Fxt) {
                Traces::write_fxt
            } else {
                Traces::write_chrome
            };
            let (traces, mut job) = args.read.open(console, !to_terminal)?;
            write(traces, &mut job, &options, &mut output)?;
        }
        Target::Jsonl => {
            let (traces, mut job) = args.read.open(console, !to_terminal)?;
            traces.write_jsonl(&mut job, &mut output)?;
        }
    }
    output.finish()
}
