use anyhow::Result;

use super::Bench;
use crate::project::command;

pub(super) fn run(bench: &Bench) -> Result<()> {
    let (trace, scratch) = (super::ctf::record(bench, 10)?, tempfile::tempdir()?);
    let ours = |args: &[&str]| {
        let mut command = command(&bench.tracewire, &[]);
        command.args(args).arg("--jobs=2").arg(&trace).current_dir(&scratch);
        command
    };
    let [peer, parquet, fxt, jsonl] = bench.time([
        command("babeltrace2", &[&trace]),
        ours(&["convert", "--to=parquet", "--output=tables", "--force"]),
        ours(&["convert", "--to=fxt", "--output=-"]),
        ours(&["convert", "--to=jsonl", "--output=-"]),
    ])?;
    for (what, timing, goal) in
        [("Parquet", parquet, 8.0), ("FXT", fxt, 12.0), ("JSON Lines", jsonl, 12.0)]
    {
        bench.row(&format!("CTF to {what}"), &timing, "`babeltrace2`", &peer, goal);
    }
    // Every event has this field, so each one is tested.
    let [plain, filtered] = bench.time([ours(&["count"]), ours(&["count", "--where=vtid > 1"])])?;
    bench.row("CTF `count --where`", &filtered, "`tracewire count`", &plain, 0.67);
    Ok(())
}
