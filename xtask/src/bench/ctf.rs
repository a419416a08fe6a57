use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Bench;
use crate::project::{command, output, shared, text};

/// An LTTng-UST trace of two threads, with so many million events.
pub(super) fn record(bench: &Bench, millions: u64) -> Result<PathBuf> {
    bench.input(&format!("lttng-{millions}m"), |path| {
        let script = shared("tools/record/ctf/record-lttng.sh")?;
        output(&mut command(script, &[&"big", &path, &(millions * 1_000_000).to_string()]))
            .map(drop)
    })
}

pub(super) fn run(bench: &Bench) -> Result<()> {
    let trace = record(bench, 10)?;
    let ours = |args: &[&str]| {
        let mut command = command(&bench.tracewire, &[]);
        command.args(args).arg(&trace);
        command
    };
    ensure!(text(&mut ours(&["count"]))? == "10000000\n", "the count is wrong");

    let scratch = tempfile::tempdir()?;
    let as_ctf2 = scratch.path().join("metadata");
    fs::write(&as_ctf2, output(&mut ours(&["metadata", "--to=ctf2"]))?)?;
    let mut count_ctf2 = ours(&["count", "--jobs=1"]);
    count_ctf2.arg("--metadata").arg(as_ctf2);
    let [dummy, count, count_ctf2, check, count_two, check_two] = bench.time([
        command("babeltrace2", &[&"-o", &"dummy", &trace]),
        ours(&["count", "--jobs=1"]),
        count_ctf2,
        ours(&["check", "--jobs=1"]),
        ours(&["count", "--jobs=2"]),
        ours(&["check", "--jobs=2"]),
    ])?;
    let peer = "`babeltrace2 -o dummy`";
    bench.row("CTF `count --jobs 1`", &count, peer, &dummy, 20.0);
    bench.row("CTF `count --jobs 2`", &count_two, peer, &dummy, 20.0);
    bench.row("CTF `check --jobs 1`", &check, peer, &dummy, 12.0);
    bench.row("CTF `check --jobs 2`", &check_two, peer, &dummy, 12.0);
    bench.row("CTF 2 `count --jobs 1`", &count_ctf2, "the same with TSDL", &count, 0.9);

    let [peer, print, print_two, tail] = bench.time([
        command("babeltrace2", &[&trace]),
        ours(&["print", "--jobs=1"]),
        ours(&["print", "--jobs=2"]),
        ours(&["print", "--jobs=1", "--begin", &near_the_end(bench, &trace)?]),
    ])?;
    bench.row("CTF `print --jobs 1`", &print, "`babeltrace2`", &peer, 12.0);
    bench.row("CTF `print --jobs 2`", &print_two, "`babeltrace2`", &peer, 20.0);
    bench.row("CTF `print --begin` near the end", &tail, "our whole `print`", &print, 20.0);
    let peak =
        [count, check, print, print_two].iter().map(|it| it.peak_megabytes()).fold(0.0, f64::max);
    ensure!(peak <= 64.0, "a command takes over 64 MB");

    let kernel = scratch.path().join("kernel");
    fs::create_dir(&kernel)?;
    fs::copy(
        shared("corpus/ctf/tracecompass/pass/many-threads/metadata")?,
        kernel.join("metadata"),
    )?;
    let [compile, open] = bench.time([
        command(&bench.tracewire, &[&"count", &kernel]),
        command("babeltrace2", &[&"-o", &"dummy", &kernel]),
    ])?;
    bench.row("CTF kernel metadata, 300 kB", &compile, "`babeltrace2 -o dummy`", &open, 1.0);
    Ok(())
}

/// A time in the last second. The whole trace lasts only a few, so it is the last hundredth of
/// the trace: from the start of that second on, the events alone would be a large share.
fn near_the_end(bench: &Bench, trace: &Path) -> Result<String> {
    let info: serde_json::Value = serde_json::from_str(&text(&mut command(
        &bench.tracewire,
        &[&"info", &"--json", &trace],
    ))?)?;
    let duration = info["duration"].as_u64().context("`info` gives no duration")?;
    Ok(format!("+{}ns", duration - (duration / 100).min(1_000_000_000)))
}
