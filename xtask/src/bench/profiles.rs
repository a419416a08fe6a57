//! Symbols and comparisons, on about a million events.

use std::fs;

use anyhow::Result;

use super::Bench;
use super::versus::{Peer, on_input};
use crate::profiled;
use crate::project::{command, output, shared};

pub(super) fn run(bench: &Bench) -> Result<()> {
    // The trace names the binaries by their paths, so they must be in place first.
    let program = bench
        .input("profiled", |path| profiled::build(path, "g++ -finstrument-functions").map(drop))?;
    let trace = bench.input("cyg-profile", |path| {
        fs::create_dir(path)?;
        profiled::record(&program.join("app"), 2, 39_000, path).map(drop)
    })?;
    let peer = Peer("babeltrace2 --debug-info");
    let print = |jobs| on_input(&bench.tracewire, &format!("print --debug-info -j{jobs}"), &trace);
    let [one, two, theirs] = bench.time([print(1), print(2), peer.command(&trace)])?;
    bench.row("`print --debug-info --jobs=1`", &one, "`babeltrace2 --debug-info`", &theirs, 15.0);
    bench.row("`print --debug-info --jobs=2`", &two, "`babeltrace2 --debug-info`", &theirs, 15.0);

    // Two runs of one program, of which the second has a frame more, and lacks a few calls.
    let record = |name, frames: &str| {
        bench.input(name, |path| {
            let script = shared("tools/record/apitrace/record.sh")?;
            output(command(script, &[&path, &frames]).env("TRIANGLES", "100")).map(drop)
        })
    };
    let (a, longer) = (record("diff-a.trace", "1100")?, record("diff-longer.trace", "1101")?);
    let b = bench.input("diff-b.trace", |path| {
        let calls = "--calls=0-249999,250010-499999,500010-749999,750010-2000000";
        output(&mut command("apitrace", &[&"trim", &calls, &"-o", &path, &longer])).map(drop)
    })?;
    let [ours, theirs] = bench.time([
        command(&bench.tracewire, &[&"apitrace", &"diff", &a, &b]),
        command("apitrace", &[&"diff", &"--tool=diff", &"--calls=*", &a, &b]),
    ])?;
    bench.row("`apitrace diff`", &ours, "`apitrace diff --tool=diff`", &theirs, 10.0);
    Ok(())
}
