use std::io::{self, IsTerminal};

use clap::Args;
use tracewire::{PrintOptions, Result};

use crate::console::Console;
use crate::reading::ReadArgs;

#[derive(Debug, Args)]
pub(crate) struct PrintArgs {
    #[command(flatten)]
    read: ReadArgs,
}

pub(crate) fn run(args: &PrintArgs, console: &Console) -> Result<()> {
    let mut options = PrintOptions::new();
    options.color(console.colors(&io::stdout()));
    let (traces, mut job) = args.read.open(console, !io::stdout().is_terminal())?;
    traces.print(&mut job, &options, &mut io::stdout().lock())
}
