//! Names, flame graphs and comparisons, against babeltrace2, perf and a program's own counts.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Interop;
use crate::profiled;
use crate::project::{command, output, shared, text};

const XRAY: &str = "clang++-22 -fxray-instrument -fxray-shared";

pub(super) fn run(interop: &mut Interop) -> Result<()> {
    let builds = [
        ("g++", "g++ -finstrument-functions"),
        ("g++-optimised", "g++ -finstrument-functions -O2 -gdwarf-4 -gz"),
        ("clang", "clang++ -finstrument-functions -gdwarf-4"),
    ];
    for (name, compiler) in builds {
        let program = profiled::build(&interop.scratch.join(name), compiler)?;
        let trace = program.with_file_name("trace");
        let kept = profiled::record(&program, 2, 500, &trace)?;
        interop.check(&format!("--debug-info equals babeltrace2's ({name})"), |interop| {
            let resolved = debug_info(interop, &trace, "--debug-info")?;
            // It cannot name a function that the optimiser has split.
            ensure!(resolved > 3000, "babeltrace2 has resolved only {resolved} addresses");
            debug_info(interop, &trace, "--debug-info-full-path").map(drop)
        });
        interop.check(
            &format!("cyg_profile's call counts are the program's ({name})"),
            |interop| {
                same_counts(&report(interop, "stats --by=span --debug-info", &[&trace])?, &kept)
            },
        );
    }
    for name in ["test-app2", "test-app4", "synth-two-processes", "synth-buildid-debuglink"] {
        let trace = shared(&format!("corpus/ctf/tracecompass/pass/debuginfo-{name}"))?;
        interop.check(&format!("--debug-info equals babeltrace2's ({name})"), |interop| {
            debug_info(interop, &trace, "--debug-info").map(drop)
        });
    }
    interop.check("a function that was made slower comes first in diff", |interop| {
        let record = |name: &str, flag| {
            let compiler = format!("g++ -finstrument-functions {flag}");
            let program = profiled::build(&interop.scratch.join(name), &compiler)?;
            let trace = program.with_file_name("trace");
            profiled::record(&program, 1, 200, &trace).map(|_| trace)
        };
        let (a, b) = (record("a", "-O1")?, record("b", "-DRENDER_STEPS=5000000")?);
        let first = &report(interop, "diff", &[&a, &b])?[0];
        ensure!(first["name"] == "unsigned int render<2>(unsigned int)", "it is {first}");
        Ok(())
    });
    interop.check("an XRay log has the names in its stripped, shared libraries", xray_libraries);
    interop.check("the stacks of perf record -g are those of perf script", perf_stacks);
    Ok(())
}

fn report(interop: &Interop, args: &str, paths: &[&Path]) -> Result<Vec<Value>> {
    let mut report = command(&interop.tracewire, &[]);
    Ok(serde_json::from_slice(&output(
        report.args(args.split(' ')).arg("--format=json").args(paths),
    )?)?)
}

/// Holds the rows of `stats` against the lines that the program has printed.
fn same_counts(rows: &[Value], kept: &str) -> Result<()> {
    let line = |row: &Value| Some(format!("{}\t{}", row["name"].as_str()?, row["spans"]));
    // clang also traces this function, which the C library's header defines.
    let is_own = |row: &&Value| row["spans"] != 0 && row["name"] != "atoi";
    let mut ours = Vec::from_iter(rows.iter().filter(is_own).filter_map(line));
    let mut kept = Vec::from_iter(kept.lines());
    ours.sort_unstable();
    kept.sort_unstable();
    ensure!(ours == kept && kept.len() == 6, "expected {kept:?}, found {ours:?}");
    Ok(())
}

/// Compares the text, and returns in how many lines babeltrace2 has named a function.
fn debug_info(interop: &Interop, trace: &Path, option: &str) -> Result<usize> {
    let ours = text(&mut command(&interop.tracewire, &[&"print", &trace, &option]))?;
    let theirs = text(&mut command("babeltrace2", &[&trace, &"--debug-info", &option]))?;
    ensure!(ours.lines().count() == theirs.lines().count(), "the numbers of events differ");
    let mut resolved = 0;
    for (ours, theirs) in ours.lines().zip(theirs.lines()) {
        match theirs.split_once("func = \"\"") {
            // We may know a function where it does not.
            Some((start, _)) => {
                let is_named = !ours.contains("func = \"_Z");
                ensure!(ours.starts_with(start) && is_named, "expected\n{theirs}\nfound\n{ours}")
            }
            None => {
                ensure!(ours == theirs, "expected\n{theirs}\nfound\n{ours}");
                resolved += 1;
            }
        }
    }
    Ok(resolved)
}

/// The values of folded stacks, summed by what `key` makes of their frames.
fn folded(lines: &str, key: impl Fn(&str) -> String) -> Result<BTreeMap<String, u64>> {
    let mut sums = BTreeMap::new();
    for line in lines.lines() {
        let (frames, value) = line.rsplit_once(' ').context("a stack has no value")?;
        *sums.entry(key(frames)).or_default() += value.parse::<u64>()?;
    }
    Ok(sums)
}

fn xray_libraries(interop: &Interop) -> Result<()> {
    let folder = interop.scratch.join("xray");
    let program = profiled::build(&folder, XRAY)?;
    let mut run = command(&program, &[&"2", &"500"]);
    run.env("XRAY_OPTIONS", "patch_premain=true xray_mode=xray-basic xray_logfile_base=log.");
    let kept =
        text(run.env("XRAY_BASIC_OPTIONS", "func_duration_threshold_us=0").current_dir(&folder))?;
    let files = fs::read_dir(&folder)?.map(|entry| Ok(entry?.path()));
    let files: Vec<PathBuf> = files.collect::<Result<_>>()?;
    let log = files.iter().find(|path| path.to_string_lossy().contains("/log."));
    let log = log.context("the program wrote no log")?;

    let mut binaries = String::new();
    for name in ["app", "libgeometry.so", "libplugin.so"] {
        let objcopy = |args: String| {
            output(command("objcopy", &[]).args(args.split(' ')).current_dir(&folder))
        };
        objcopy(format!("--only-keep-debug {name} {name}.debug"))?;
        objcopy(format!("--strip-all --add-gnu-debuglink={name}.debug {name}"))?;
        binaries += &format!(" --binary={}", folder.join(name).display());
    }
    same_counts(&report(interop, &format!("stats --by=span{binaries}"), &[log])?, &kept)?;

    let stacks = |args: &str| {
        let mut run = command(&interop.tracewire, &[]);
        folded(&text(run.args(format!("{args}{binaries}").split(' ')).arg(log))?, str::to_owned)
    };
    let expected = stacks("xray stacks")?;
    // A filter makes `flame` pair the calls as it does for any other format.
    for flame in ["flame", "flame --event=*"] {
        ensure!(stacks(flame)? == expected, "`{flame}` differs from {expected:?}");
    }
    Ok(())
}

fn perf_stacks(interop: &Interop) -> Result<()> {
    let folder = interop.scratch.join("perf");
    profiled::build(&folder, "g++ -DPARSE_STEPS=3000 -DRENDER_STEPS=3000")?;
    let perf = |args: &str| text(command("perf", &[]).args(args.split(' ')).current_dir(&folder));
    perf("record -o perf.data --no-buildid-cache -e cpu-clock:u -F 2000 -g ./app 2 30000")?;
    perf("data convert --all --to-ctf trace")?;
    // perf's names have no parameters. It finds no more of the C library's than we do.
    let known = ["work", "parse", "render", "plugin_step", "area", "clamp", "count_call"];
    let key = |frames: &str| {
        let name = |frame: &str| {
            known.into_iter().find(|name| frame.contains(name) && !frame.contains("@plt"))
        };
        let (thread, frames) = frames.split_once(';').unwrap_or((frames, ""));
        [thread].into_iter().chain(frames.split(';').filter_map(name)).collect::<Vec<_>>().join(";")
    };
    let line = |sample: &str| {
        let mut lines = sample.lines().map(str::trim);
        let thread = lines.next().unwrap_or_default();
        format!("thread_{thread};{} 1\n", Vec::from_iter(lines.rev()).join(";"))
    };
    let script = perf("script --no-inline -F tid,ip,sym")?;
    let theirs = folded(&String::from_iter(script.trim().split("\n\n").map(line)), key)?;
    let ours = text(&mut command(&interop.tracewire, &[&"flame", &folder.join("trace")]))?;
    let ours = folded(&ours, key)?;
    ensure!(ours == theirs, "expected {theirs:?}, found {ours:?}");
    ensure!(ours.keys().any(|stack| stack.ends_with(";work;parse")), "no sample is in `parse`");
    Ok(())
}
