//! Checks against real tracers and real readers. A missing tool is a failure, never a skip.

mod apitrace;
mod ctf;
mod ctf_writing;
mod exact;
mod exports;
mod firmware;
mod fxt;
mod guides;
mod live;
mod perfetto;
mod profiles;
mod recorder;
mod scale;
mod xray;

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::{choose, project};
pub(crate) use scale::write_4000_streams;

type Group = fn(&mut Interop) -> Result<()>;

const GROUPS: &[(&str, Group)] = &[
    // It comes first, as a child's peak memory starts at the peak that this process has had.
    ("scale", scale::run),
    ("ctf", ctf::run),
    ("ctf-writing", ctf_writing::run),
    ("ctf-generated", ctf_writing::run_generated),
    ("exact", exact::run),
    ("firmware", firmware::run),
    ("recorder", recorder::run),
    ("live", live::run),
    ("fxt", fxt::run),
    ("xray", xray::run),
    ("apitrace", apitrace::run),
    ("profiles", profiles::run),
    ("exports", exports::run),
    ("scheduling", exports::run_scheduling),
    ("guides", guides::run),
];

/// What a group of checks works with.
#[derive(Debug)]
pub(crate) struct Interop {
    /// The optimised `tracewire`.
    pub(crate) tracewire: PathBuf,
    /// A directory for this group's files, removed afterwards.
    pub(crate) scratch: PathBuf,
    passed: u32,
    failed: u32,
}

impl Interop {
    /// Runs one check and notes how it went.
    pub(crate) fn check(&mut self, name: &str, check: impl FnOnce(&Self) -> Result<()>) {
        match check(self) {
            Ok(()) => {
                println!("ok    {name}");
                self.passed += 1;
            }
            Err(error) => {
                println!("FAIL  {name}: {error:#}");
                self.failed += 1;
            }
        }
    }
}

pub(crate) fn run(groups: &[String]) -> Result<()> {
    let groups = choose(GROUPS, groups)?;
    let tracewire = project::build_tracewire()?;
    let mut interop = Interop { tracewire, scratch: PathBuf::new(), passed: 0, failed: 0 };
    for (_, group) in groups {
        let scratch = tempfile::tempdir()?;
        interop.scratch = scratch.path().to_owned();
        group(&mut interop)?;
    }
    println!("interop: {} passed, {} failed", interop.passed, interop.failed);
    ensure!(interop.failed == 0, "some checks failed");
    Ok(())
}

/// Runs the shared script `faults`, which needs Perfetto's engine.
pub(crate) fn faults(arguments: &[String]) -> Result<()> {
    let (script, tracewire) = (project::shared("tools/faults")?, project::build_tracewire()?);
    let mut faults =
        project::command("python3", &[&script, &tracewire, &"--perfetto", &perfetto::engine()?]);
    ensure!(faults.args(arguments).status()?.success(), "some cases failed");
    Ok(())
}
