//! Benchmarks: we and the peer run in turn, and the table gives median ratios and peak memory.

mod apitrace;
mod contest;
mod ctf;
mod ctf_typed;
mod exports;
mod fxt;
mod growth;
mod kernel;
mod live;
mod measure;
mod profiles;
mod python;
mod recorder;
mod versus;
mod writers;
mod xray;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::Result;

use crate::{choose, project};
pub(crate) use measure::Timing;

type Group = fn(&Bench) -> Result<()>;

const GROUPS: &[(&str, Group)] = &[
    ("ctf", ctf::run),
    ("kernel", kernel::run),
    ("analyses", kernel::run_analyses),
    ("ctf-typed", ctf_typed::run),
    ("recorder", recorder::run),
    ("live", live::run),
    ("writers", writers::run),
    ("fxt", fxt::run),
    ("xray", xray::run),
    ("apitrace", apitrace::run),
    ("profiles", profiles::run),
    ("exports", exports::run),
    ("python", python::run),
    ("growth", growth::run),
];

/// What a group of benchmarks works with.
#[derive(Debug)]
pub(crate) struct Bench {
    /// The optimised `tracewire`.
    pub(crate) tracewire: PathBuf,
    rounds: u32,
}

impl Bench {
    /// The path of a large input. `record` makes it at the path given, unless an earlier run has.
    ///
    /// Inputs are kept in `TRACEWIRE_BENCH_INPUTS`, or else under `target`.
    pub(crate) fn input(
        &self,
        name: &str,
        record: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let kept = env::var_os("TRACEWIRE_BENCH_INPUTS").map(PathBuf::from);
        let folder = kept.map_or_else(|| project::cache("bench"), Ok)?;
        let path = folder.join(name);
        if !path.exists() {
            eprintln!("recording {name}");
            fs::create_dir_all(&folder)?;
            let draft = tempfile::tempdir_in(&folder)?;
            record(&draft.path().join(name))?;
            fs::rename(draft.path().join(name), &path)?;
        }
        Ok(path)
    }

    /// Runs the commands in turn, round after round, with their output thrown away.
    pub(crate) fn time<const N: usize>(&self, mut commands: [Command; N]) -> Result<[Timing; N]> {
        let mut timings = [const { Timing::new() }; N];
        self.add_rounds(&mut commands, &mut timings)?;
        Ok(timings)
    }

    fn add_rounds(&self, commands: &mut [Command], timings: &mut [Timing]) -> Result<()> {
        for _ in 0..self.rounds {
            for (command, timing) in commands.iter_mut().zip(&mut *timings) {
                timing.add_run(command)?;
            }
        }
        Ok(())
    }

    /// Prints a row of the table. `goal` is the least speed-up that the project promises.
    pub(crate) fn row(&self, what: &str, ours: &Timing, peer_name: &str, peer: &Timing, goal: f64) {
        let ratio = ours.speed_up_over(peer);
        println!(
            "| {what} | {:.3} s | {:.0} MB | {peer_name} | {:.3} s | {:.0} MB | {ratio:.2} | {goal}{} |",
            ours.median_seconds(),
            ours.peak_megabytes(),
            peer.median_seconds(),
            peer.peak_megabytes(),
            if ratio < goal { " (missed)" } else { "" },
        );
    }
}

pub(crate) fn run(groups: &[String], rounds: u32) -> Result<()> {
    let groups = choose(GROUPS, groups)?;
    let bench = Bench { tracewire: project::build_tracewire()?, rounds };
    println!("| Ours | Time | Memory | Peer | Time | Memory | Times as fast | Goal |");
    println!("|---|--:|--:|---|--:|--:|--:|--:|");
    groups.iter().try_for_each(|(_, group)| group(&bench))
}
