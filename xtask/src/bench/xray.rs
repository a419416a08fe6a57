use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::Bench;
use crate::project::{command, output, shared, text};

/// The folder of a log with about ten million records, times `scale`, and its program.
pub(super) fn record(bench: &Bench, scale: u32) -> Result<PathBuf> {
    bench.input(&format!("xray-{scale}"), |path| {
        // llvm-xray fails on several threads, and on a thread with more than 16 buffers.
        let (script, rounds) = (shared("tools/record/xray/record.sh")?, 240_000 * scale);
        let mut record = command(script, &[&path, &rounds.to_string()]);
        output(record.env("THREADS", "1").env("BUFFER_SIZE", "8388608")).map(drop)
    })
}

pub(super) fn run(bench: &Bench) -> Result<()> {
    let folder = record(bench, 1)?;
    let (log, binary) = (folder.join("trace.xray"), folder.join("workload.bin"));
    let count = || command(&bench.tracewire, &[&"count", &log]);
    ensure!(text(&mut count())?.trim().parse::<u64>()? >= 10_000_000, "the log is too short");
    let [account, peer, count, cat] = bench.time([
        command(&bench.tracewire, &[&"xray", &"account", &log, &"--binary", &binary]),
        command("llvm-xray", &[&"account", &log, &"-m", &binary]),
        count(),
        command("cat", &[&log]),
    ])?;
    bench.row("XRay `xray account`", &account, "`llvm-xray account`", &peer, 15.0);
    // What is promised of `count` is its memory, not a speed.
    bench.row("XRay `count`", &count, "`cat`", &cat, 0.0);
    ensure!(account.peak_megabytes() <= 100.0, "`xray account` takes over 100 MB");
    ensure!(count.peak_megabytes() <= 32.0, "`count` takes over 32 MB");
    Ok(())
}
