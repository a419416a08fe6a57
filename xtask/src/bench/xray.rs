use anyhow::{Result, ensure};

use super::Bench;
use crate::project::{command, output, shared, text};

pub(super) fn run(bench: &Bench) -> Result<()> {
    let folder = bench.input("xray", |path| {
        // llvm-xray fails on several threads, and on a thread with more than 16 buffers.
        let mut record = command(shared("tools/record/xray/record.sh")?, &[&path, &"240000"]);
        output(record.env("THREADS", "1").env("BUFFER_SIZE", "8388608")).map(drop)
    })?;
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
