//! Time per event and peak memory, at ten times the size of the other groups' inputs.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{Bench, apitrace, ctf, fxt, xray};
use crate::project::{command, text};

pub(super) fn run(bench: &Bench) -> Result<()> {
    let small_fxt = fxt::record(bench)?;
    let large_fxt = bench.input("events-10.fxt", |path| {
        let mut joined = File::create(path)?;
        (0..10).try_for_each(|_| io::copy(&mut File::open(&small_fxt)?, &mut joined).map(drop))?;
        Ok(())
    })?;
    let xray_log = |scale| Ok::<_, anyhow::Error>(xray::record(bench, scale)?.join("trace.xray"));
    let inputs: [(&str, [PathBuf; 2]); 4] = [
        ("CTF", [ctf::record(bench, 10)?, ctf::record(bench, 100)?]),
        ("FXT", [small_fxt, large_fxt]),
        ("XRay", [xray_log(1)?, xray_log(10)?]),
        ("apitrace", [apitrace::record(bench, 1)?, apitrace::record(bench, 10)?]),
    ];
    println!(
        "\n| Command | Time per event | At ten times | Ratio | Memory | At ten times | Ratio |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|");
    for (format, paths) in &inputs {
        let commands = |verb: &str| {
            paths.each_ref().map(|path| command(&bench.tracewire, &[&verb, &"--jobs=1", path]))
        };
        let [few, many] = commands("count")
            .map(|mut count| Ok::<f64, anyhow::Error>(text(&mut count)?.trim().parse()?));
        let (few, many) = (few?, many?);
        ensure!(many > 9.5 * few, "the large {format} input has only {many} events");
        for verb in ["count", "print"] {
            let [small, large] = bench.time(commands(verb))?;
            let nanos =
                [small.median_seconds() / few, large.median_seconds() / many].map(|it| it * 1e9);
            let memory = [small.peak_megabytes(), large.peak_megabytes()];
            let cells = |[small, large]: [f64; 2], unit: &str, goal: f64| {
                let missed = if large > goal * small { " (missed)" } else { "" };
                format!("{small:.1} {unit} | {large:.1} {unit} | {:.2}{missed}", large / small)
            };
            println!(
                "| {format} `{verb}` | {} | {} |",
                cells(nanos, "ns", 1.3),
                cells(memory, "MB", 1.2)
            );
        }
    }
    Ok(())
}
