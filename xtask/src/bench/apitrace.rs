use std::path::PathBuf;

use anyhow::Result;

use super::Bench;
use crate::project::{command, output, shared};

/// About three million OpenGL calls, times `scale`.
pub(super) fn record(bench: &Bench, scale: u32) -> Result<PathBuf> {
    bench.input(&format!("calls-{scale}.trace"), |path| {
        let (script, frames) = (shared("tools/record/apitrace/record.sh")?, 3500 * scale);
        output(command(script, &[&path, &frames.to_string()]).env("TRIANGLES", "100")).map(drop)
    })
}

pub(super) fn run(bench: &Bench) -> Result<()> {
    let trace = record(bench, 1)?;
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
