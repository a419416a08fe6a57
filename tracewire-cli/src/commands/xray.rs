use std::io;
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use tracewire::xray::{Log, Map, SortKey};
use tracewire::{Job, Progress, Result};

use super::profiles::StackWeight;
use crate::console::Console;
use crate::reading::{InputArgs, SelectionArgs};

#[derive(Debug, Subcommand)]
pub(crate) enum XrayCommand {
    /// Show the calls and the time of each function, callees included.
    Account {
        /// How to write it.
        #[arg(long, default_value = "table")]
        format: AccountFormat,
        /// The order of the rows; figures descend [default: sum, or id for all rows of a CSV].
        #[arg(long, value_name = "KEY")]
        sort: Option<Sort>,
        /// Show only the first N rows.
        #[arg(long, value_name = "N")]
        top: Option<usize>,
        #[command(flatten)]
        log: LogArgs,
    },
    /// Write folded stacks, `thread_TID;outer;inner VALUE`, or a flame graph.
    Stacks {
        /// What the value measures.
        #[arg(long, default_value = "time")]
        weight: StackWeight,
        /// Write a flame graph in SVG.
        #[arg(long)]
        svg: bool,
        #[command(flatten)]
        log: LogArgs,
    },
    /// List the instrumented functions of a program.
    Map {
        /// An ELF program, or the YAML of `llvm-xray extract`.
        binary: PathBuf,
        /// How to write it.
        #[arg(long, default_value = "table")]
        format: MapFormat,
    },
}

#[derive(Debug, Args)]
pub(crate) struct LogArgs {
    /// The log, or `-` for standard input.
    file: PathBuf,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(crate) enum AccountFormat {
    /// For people, with units.
    Table,
    /// The ten columns of llvm-xray, in seconds.
    Csv,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum MapFormat {
    /// A row per function.
    Table,
    /// A line per sled, as llvm-xray writes it. `--binary` takes this too.
    Yaml,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum Sort {
    Id,
    Name,
    Count,
    Min,
    Median,
    P90,
    P99,
    Max,
    Sum,
}

impl From<Sort> for SortKey {
    fn from(sort: Sort) -> Self {
        match sort {
            Sort::Id => Self::Id,
            Sort::Name => Self::Name,
            Sort::Count => Self::Count,
            Sort::Min => Self::Min,
            Sort::Median => Self::Median,
            Sort::P90 => Self::P90,
            Sort::P99 => Self::P99,
            Sort::Max => Self::Max,
            Sort::Sum => Self::Sum,
        }
    }
}

impl LogArgs {
    fn analyse<T>(&self, console: &Console, work: fn(Log, &mut Job<'_>) -> Result<T>) -> Result<T> {
        let progress = Progress::default();
        console.watch(progress.clone());
        let log = Log::open(&self.file, &self.input.options()?.with_progress(progress))?;
        let report = work(log, &mut self.input.with_threads(self.selection.to_job(console)));
        console.stop_progress();
        report
    }
}

impl XrayCommand {
    pub(crate) fn run(&self, console: &Console) -> Result<()> {
        let out = &mut io::stdout().lock();
        match self {
            Self::Account { format, sort, top, log } => {
                let mut account = log.analyse(console, Log::account)?;
                let by_id = *format == AccountFormat::Csv && top.is_none();
                account.sort(sort.unwrap_or(if by_id { Sort::Id } else { Sort::Sum }).into());
                account.truncate(top.unwrap_or(usize::MAX));
                match format {
                    AccountFormat::Table => account.write_table(out),
                    AccountFormat::Csv => account.write_csv(out),
                }
            }
            Self::Stacks { weight, svg, log } => {
                let stacks = log.analyse(console, Log::stacks)?;
                let weight = (*weight).into();
                if *svg { stacks.write_svg(weight, out) } else { stacks.write_folded(weight, out) }
            }
            Self::Map { binary, format: MapFormat::Table } => Map::open(binary)?.write_table(out),
            Self::Map { binary, format: MapFormat::Yaml } => Map::open(binary)?.write_yaml(out),
        }
    }
}
