//! The Python package beside babeltrace2's binding. Each program times itself, without its imports.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::{Bench, Timing, ctf};
use crate::project::{command, output, root, target};

/// Debian's own, which alone has `bt2`. Both sides run on it.
const PYTHON: &str = "/usr/bin/python3";
const MAX_BATCHES_MEGABYTES: f64 = 256.0;

pub(super) fn run(bench: &Bench) -> Result<()> {
    let packages = tempfile::tempdir()?;
    let mut pip = command(PYTHON, &[&"-m", &"pip", &"install", &"--target", &packages.path()]);
    output(pip.arg(root().join("python")).env("CARGO_TARGET_DIR", target().join("python")))?;
    let read = |way: &str, trace: &Path, events: &str| -> Command {
        let script = root().join("xtask/python/read.py");
        let mut read = command(PYTHON, &[&script, &way, &trace, &events]);
        read.env("PYTHONPATH", packages.path());
        read
    };

    // `bt2` would take eight minutes for each round of ten million.
    let (trace, mut timings) = (ctf::record(bench, 1)?, [const { Timing::new() }; 3]);
    for _ in 0..bench.rounds {
        for (way, timing) in ["bt2", "tables", "events"].into_iter().zip(&mut timings) {
            timing.add_own_report(&mut read(way, &trace, "1000000"))?;
        }
    }
    let ([bt2, tables, events], peer) = (timings, "A `bt2` loop over every field");
    bench.row("Python, `tables()` of a million events", &tables, peer, &bt2, 300.0);
    bench.row("Python, the same loop over `events()`", &events, peer, &bt2, 20.0);

    let (trace, [mut batches, mut tables]) =
        (ctf::record(bench, 10)?, [const { Timing::new() }; 2]);
    for _ in 0..bench.rounds {
        batches.add_own_report(&mut read("batches", &trace, "10000000"))?;
        tables.add_own_report(&mut read("tables", &trace, "10000000"))?;
    }
    let what = "Python, `batches` of each name in turn, ten million events";
    bench.row(what, &batches, "our `tables()`", &tables, 0.0);
    ensure!(batches.peak_megabytes() < MAX_BATCHES_MEGABYTES, "`batches` takes too much memory");
    Ok(())
}
