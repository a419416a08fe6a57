//! One module per command.

pub(crate) mod apitrace;
mod convert;
mod metadata;
mod print;
mod profiles;
mod reports;
mod summaries;
mod xray;

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Subcommand;
use tracewire::Result;

use crate::console::Console;
use crate::reading::ReadArgs;

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Print the events in each format's familiar text.
    Print(print::PrintArgs),
    /// Count the events.
    Count(ReadArgs),
    /// Decode every field, and hold the trace to its format's rules.
    Check(ReadArgs),
    /// Show the format, producer, time range, streams, event classes and losses.
    Info(summaries::InfoArgs),
    /// Count events by name, and time the spans among them.
    Stats(reports::StatsArgs),
    /// List the spans, such as requests, calls and interrupts, with their times and fields.
    Spans(reports::SpansArgs),
    /// Show how long each thread ran, waited for a CPU, was blocked and slept.
    Sched(reports::SchedArgs),
    /// Add up spans or samples by call stack, as folded stacks or a flame graph.
    Flame(profiles::FlameArgs),
    /// Compare the spans of two runs by name, with the largest change first.
    Diff(Box<profiles::DiffArgs>),
    /// Write the events in another format.
    Convert(convert::ConvertArgs),
    /// Compile the metadata of a CTF trace, and print it.
    Metadata(metadata::MetadataArgs),
    /// Repack, trim, compare or look into apitrace files.
    #[command(subcommand)]
    Apitrace(apitrace::ApitraceCommand),
    /// Analyse an LLVM XRay log.
    #[command(subcommand)]
    Xray(xray::XrayCommand),
    /// Print a script that completes commands and options in a shell.
    Completions {
        /// The shell that will run it.
        shell: clap_complete::Shell,
    },
    /// Write a manual page for each command.
    Man {
        /// The directory for the pages. Earlier ones are replaced.
        directory: PathBuf,
    },
}

impl Command {
    pub(crate) fn run(&self, console: &Console) -> Result<()> {
        match self {
            Self::Print(args) => print::run(args, console),
            Self::Count(args) => summaries::count(args, console),
            Self::Check(args) => summaries::check(args, console),
            Self::Info(args) => summaries::info(args, console),
            Self::Stats(args) => reports::stats(args, console),
            Self::Spans(args) => reports::spans(args, console),
            Self::Sched(args) => reports::sched(args, console),
            Self::Flame(args) => profiles::flame(args, console),
            Self::Diff(args) => profiles::diff(args, console),
            Self::Convert(args) => convert::run(args, console),
            Self::Metadata(args) => metadata::run(args, console),
            Self::Apitrace(command) => command.run(console),
            Self::Xray(command) => command.run(console),
            Self::Completions { shell } => {
                // The generator would panic at a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(*shell, &mut crate::command(), "tracewire", &mut script);
                Ok(io::stdout().write_all(&script)?)
            }
            Self::Man { directory } => Ok(crate::help::write_manual_pages(directory)?),
        }
    }
}

/// What `--force` means.
fn existing(force: bool) -> tracewire::Existing {
    if force { tracewire::Existing::Replace } else { tracewire::Existing::Keep }
}
