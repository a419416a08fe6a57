//! `cargo xtask`: the project's benchmarks, and the checks that need other tools.

mod barectf;
mod bench;
mod compat;
mod cortex_m;
mod features;
mod footprint;
mod fuzz;
mod install_check;
mod interop;
mod lttng;
mod no_std;
mod profiled;
mod project;
mod release;
mod semver;

use anyhow::{Result, bail};
use clap::Parser;

#[derive(Debug, Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Record large traces with the real tracers, then time us and the peers in turn.
    Bench {
        /// The groups to run [default: all].
        groups: Vec<String>,
        /// How many times to run each command.
        #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
        rounds: u32,
    },
    /// Hold what we read and write against the real tools.
    Interop {
        /// The groups to run [default: all].
        groups: Vec<String>,
    },
    /// Run the fuzz targets. It needs `cargo install --locked cargo-fuzz`.
    Fuzz {
        /// The targets to run [default: all].
        targets: Vec<String>,
        /// How long to run each.
        #[arg(long, default_value_t = 300)]
        seconds: u32,
    },
    /// Link each crate under tests/no-std with neither `std` nor an allocator, and measure the CTF writer on a Cortex-M4.
    NoStd,
    /// Build each library with no features, and with each feature alone.
    Features,
    /// Install the crates and the Python package from git and from their packaged archives.
    InstallCheck {
        /// `crates` or `wheel` [default: both].
        groups: Vec<String>,
    },
    /// Build the command of an earlier commit now, which `compat` and `bench` would do later.
    BuildRelease {
        /// The commit of a release.
        #[arg(value_name = "REV")]
        revision: String,
    },
    /// Hold the command against that of an earlier commit, over the corpus.
    Compat {
        /// The commit of a release.
        #[arg(value_name = "REV", default_value = release::FIRST)]
        revision: String,
    },
    /// Run the shared cases that the first release gets wrong.
    Faults {
        /// The groups, and any options of the script.
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Hold the API against an earlier commit. It needs `cargo install --locked cargo-semver-checks`.
    Semver {
        /// The commit, usually that of the latest release.
        #[arg(value_name = "REV")]
        revision: String,
    },
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Bench { groups, rounds } => bench::run(&groups, rounds),
        Task::Interop { groups } => interop::run(&groups),
        Task::Fuzz { targets, seconds } => fuzz::run(&targets, seconds),
        Task::NoStd => no_std::run().and_then(|()| footprint::run()),
        Task::Features => features::run(),
        Task::InstallCheck { groups } => install_check::run(&groups),
        Task::BuildRelease { revision } => release::build_tracewire(&revision).map(drop),
        Task::Compat { revision } => compat::run(&revision),
        Task::Faults { arguments } => interop::faults(&arguments),
        Task::Semver { revision } => semver::run(&revision),
    }
}

/// The entries of `table` that `names` asks for; all if it is empty.
fn choose<'a, T>(table: &'a [(&str, T)], names: &[String]) -> Result<Vec<&'a (&'a str, T)>> {
    let known: Vec<_> = table.iter().map(|(name, _)| *name).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        bail!("there is no group `{name}`; there are: {}", known.join(", "));
    }
    Ok(table
        .iter()
        .filter(|(name, _)| names.is_empty() || names.iter().any(|it| it == name))
        .collect())
}
