//! The commands that read everything and then say little: `count`, `check` and `info`.

use std::io::{self, Write};

use clap::Args;
use tracewire::Result;

use crate::console::Console;
use crate::live;
use crate::reading::ReadArgs;

#[derive(Debug, Args)]
pub(crate) struct InfoArgs {
    /// Write one JSON object per trace or live session, each on a line.
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    read: ReadArgs,
}

pub(crate) fn count(args: &ReadArgs, console: &Console) -> Result<()> {
    let (traces, mut job) = args.open(console, true)?;
    let events = traces.count(&mut job)?;
    console.stop_progress();
    Ok(writeln!(io::stdout(), "{events}")?)
}

pub(crate) fn check(args: &ReadArgs, console: &Console) -> Result<()> {
    console.treat_damage_as_violation();
    let (traces, mut job) = args.open(console, true)?;
    let events = traces.check(&mut job)?;
    console.stop_progress();
    Ok(writeln!(io::stdout(), "{events} event{} checked", if events == 1 { "" } else { "s" })?)
}

pub(crate) fn info(args: &InfoArgs, console: &Console) -> Result<()> {
    if live::names_relays(&args.read) {
        return live::list_sessions(&args.read, args.json, console);
    }
    let (traces, mut job) = args.read.open(console, true)?;
    let infos = traces.info(&mut job)?;
    console.stop_progress();
    let texts: Vec<_> = match args.json {
        true => infos.iter().map(|info| info.to_json() + "\n").collect(),
        false => infos.iter().map(ToString::to_string).collect(),
    };
    Ok(io::stdout().write_all(texts.join(if args.json { "" } else { "\n" }).as_bytes())?)
}
