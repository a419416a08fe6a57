use std::io::{self, IsTerminal};

use clap::Args;
use tracewire::{ClockStyle, PrintOptions, Result};

use super::apitrace::DumpArgs;
use crate::console::Console;
use crate::reading::ReadArgs;
use crate::{help, live};

#[derive(Debug, Args)]
pub(crate) struct PrintArgs {
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    ctf: CtfTextArgs,
    #[command(flatten)]
    dump: DumpArgs,
}

#[derive(Debug, Args)]
#[command(next_help_heading = help::CTF_TEXT)]
struct CtfTextArgs {
    /// Show dates as well as times of day.
    #[arg(long)]
    clock_date: bool,
    /// Show times as seconds from the clock's origin.
    #[arg(long)]
    clock_seconds: bool,
    /// Show the raw values of the clock.
    #[arg(long)]
    clock_cycles: bool,
    /// Leave out the time since the event before.
    #[arg(long)]
    no_delta: bool,
    /// The names to show: payload, context, scope, header, all or none.
    #[arg(short, long, value_name = "LIST")]
    names: Vec<String>,
    /// What to show before an event's name: trace, trace:hostname, trace:domain, trace:procname,
    /// trace:vpid, loglevel, emf or all.
    #[arg(short, long, value_name = "LIST")]
    fields: Vec<String>,
}

impl CtfTextArgs {
    fn apply(&self, options: PrintOptions) -> Result<PrintOptions> {
        let mut options = options.with_ctf_delta(!self.no_delta).with_ctf_clock(match self {
            Self { clock_cycles: true, .. } => ClockStyle::Cycles,
            Self { clock_seconds: true, .. } => ClockStyle::Seconds,
            Self { clock_date: true, .. } => ClockStyle::Date,
            _ => ClockStyle::TimeOfDay,
        });
        if !self.names.is_empty() {
            options = options.with_ctf_names(&self.names.join(","))?;
        }
        if !self.fields.is_empty() {
            options = options.with_ctf_fields(&self.fields.join(","))?;
        }
        Ok(options)
    }
}

pub(crate) fn run(args: &PrintArgs, console: &Console) -> Result<()> {
    if args.read.live.input_format.is_some() && live::names_relays(&args.read) {
        return live::list_sessions(&args.read, false, console);
    }
    let options = PrintOptions::new()
        .with_color(console.colors(&io::stdout()))
        .with_utc(args.read.selection.clock_gmt);
    let options = args.dump.apply(args.ctf.apply(options)?);
    let (traces, mut job) = args.read.open(console, !io::stdout().is_terminal())?;
    traces.print(&mut job, &options, &mut io::stdout().lock())
}
