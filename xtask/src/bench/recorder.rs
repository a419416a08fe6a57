//! `record!` against an LTTng-UST tracepoint, and the layer against `tracing-perfetto-file`.

use anyhow::Result;

use super::contest::{Contest, Side, THREADS};
use super::{Bench, Timing};
use crate::lttng::compile;
use crate::project::{cargo, output, root, target};

const PERFETTO: &str = "`tracing-perfetto-file`";

/// What is timed while it is switched off: a name, the work, a count, and a goal in nanoseconds.
const DISABLED: [(&str, &str, u64, Option<f64>); 3] = [
    ("`record!`", "off-record", 1_000_000_000, Some(1.0)),
    ("The layer, events", "off-events", 50_000_000, None),
    ("The layer, spans", "off-spans", 50_000_000, None),
];

pub(super) fn run(bench: &Bench) -> Result<()> {
    let mut build = cargo(&["build", "--release", "--package=recorder-trials"]);
    output(build.args(["--bin=speed", "--features=speed"]))?;
    let (scratch, speed) = (tempfile::tempdir()?, target().join("release/speed"));
    let session = root().join("xtask/lttng/session.sh");
    let tracepoint = compile("main.c", &[], scratch.path().join("tracepoint"))?;
    let lttng = Side::ctf("LTTng-UST", &[&session, &tracepoint]);
    let ours = |name, work: &str| Side::ctf(name, &[&speed, &work]);
    let perfetto = |work: &str| Side::other(PERFETTO, &[&speed, &work]);
    let contests = [
        (ours("`record!`", "on-record"), lttng, 20_000_000, 1, 3.0),
        (ours("The layer, events", "on-events"), perfetto("perfetto-events"), 5_000_000, 1, 1.0),
        (ours("The layer, spans", "on-spans"), perfetto("perfetto-spans"), 5_000_000, 2, 1.0),
    ];
    for (ours, peer, count, events_each, goal) in contests {
        Contest { ours, peer, count, events_each, goal }.run(bench)?;
    }
    for (name, work, count, goal) in DISABLED {
        for (threads, on) in THREADS {
            let mut times = Timing::new();
            for _ in 0..bench.rounds {
                times.add_own_report(&mut ours(name, work).command(
                    threads,
                    count,
                    scratch.path(),
                ))?;
            }
            let nanos = times.median_seconds() * 1e9 / count as f64;
            let verdict =
                |goal| format!("Under {goal} ns{}", if nanos < goal { "" } else { " (missed)" });
            let goal = goal.map(verdict).unwrap_or_default();
            println!("| {name}, disabled, {on} | {nanos:.2} ns | | | | | | {goal} |");
        }
    }
    Ok(())
}
