//! The `tracewire` command: arguments, messages and exit codes. The work is the library's.

mod commands;
mod console;
mod help;
mod live;
mod reading;
#[cfg(unix)]
mod signals;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::commands::Command;
use crate::console::{Console, ConsoleArgs};

/// Print, check and convert traces: CTF, Fuchsia's FXT, LLVM's XRay and apitrace.
///
/// The format is found from the content. A directory or an archive is searched for traces, and `-`
/// is standard input. `net://HOST/host/TARGET/SESSION` is a live session of LTTng.
#[derive(Debug, Parser)]
#[command(name = "tracewire", version, after_long_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    console: ConsoleArgs,
}

const EXIT_CODES: &str = "\
Exit codes:
  0  All was read. Warnings go to standard error.
  1  Nothing could be read or written, or `check` found a violation.
  2  Wrong usage.
  3  The input is damaged, or a relay was lost. All that could be read was delivered.
  4  Two runs differ by more than --max-regression or --exit-code allows.";

/// All commands and options, with their examples.
fn command() -> clap::Command {
    help::arrange(Cli::command(), "")
}

fn main() -> ExitCode {
    let matches = command().get_matches_from(live::with_implied_print(std::env::args_os()));
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    #[cfg(unix)]
    signals::clean_up_when_stopped();
    let console = Console::new(cli.console);
    let outcome = cli.command.run(&console);
    console.finish(outcome)
}
