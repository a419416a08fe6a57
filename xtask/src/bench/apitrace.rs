use anyhow::Result;

use super::Bench;
use crate::project::{command, output, shared};

pub(super) fn run(bench: &Bench) -> Result<()> {
    let record = shared("tools/record/apitrace/record.sh")?;
    let trace = bench.input("calls.trace", |path| {
        output(command(&record, &[&path, &"3500"]).env("TRIANGLES", "100")).map(drop)
    })?;
    let [ours, peer] = bench.time([
        command(&bench.tracewire, &[&"count", &"--jobs=1", &trace]),
        command("apitrace", &[&"info", &trace]),
    ])?;
    bench.row("apitrace `count`", &ours, "`apitrace info`", &peer, 4.0);
    let [ours, peer] = bench.time([
        command(&bench.tracewire, &[&"print", &"-v", &"--jobs=1", &trace]),
        command("apitrace", &[&"dump", &"-v", &trace]),
    ])?;
    bench.row("apitrace `print -v`", &ours, "`apitrace dump -v`", &peer, 4.0);
    Ok(())
}
