//! XRay against llvm-xray, and against a program that clang builds on the spot.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xray_fdr::write::Writer;
use xray_fdr::{Event, EventKind, Header};

use super::Interop;
use crate::project::{command, output, root, text};

pub(super) fn run(interop: &mut Interop) -> Result<()> {
    for version in 1..=5 {
        let name = format!("llvm-xray gives back what we write as FDR version {version}");
        interop.check(&name, |interop| written_log(interop, version));
    }
    for (name, flags) in [("pie", ["-fPIE", "-pie"]), ("fixed", ["-fno-pic", "-no-pie"])] {
        let program = interop.scratch.join(name);
        let source = root().join("xray-fdr/tests/fixtures/program.cpp");
        let mut clang = command("clang++", &[&source, &"-o", &program]);
        output(
            clang
                .args(["-std=c++17", "-O2", "-gdwarf-4", "-fxray-instrument", "-pthread"])
                .args(flags),
        )?;
        interop.check(&format!("XRay map equals llvm-xray's ({name})"), |interop| {
            let ours = text(&mut command(
                &interop.tracewire,
                &[&"xray", &"map", &program, &"--format=yaml"],
            ))?;
            same(&ours, &text(&mut command("llvm-xray", &[&"extract", &"--symbolize", &program]))?)
        });
        interop.check(&format!("XRay account equals llvm-xray's ({name})"), |interop| {
            let (log, _) = record(&program, "xray-fdr", ":buffer_size=1048576:buffer_max=4", 1)?;
            let mut peer =
                command("llvm-xray", &[&"account", &"-d", &"-f", &"csv", &"-m", &program, &log]);
            same(&account(interop, &log, &program, "csv")?, &text(&mut peer)?)
        });
    }
    let program = interop.scratch.join("pie");
    for (mode, settings) in [("xray-fdr", ":buffer_size=4096:buffer_max=2000"), ("xray-basic", "")]
    {
        interop.check(
            &format!("{mode}: call counts of four throwing threads equal the program's own"),
            |interop| {
                let (log, kept) = record(&program, mode, settings, 4)?;
                let csv = account(interop, &log, &program, "csv")?;
                let counts = csv.lines().skip(1).map(|row| {
                    Some(format!("{}\t{}", row.rsplit('"').nth(1)?, row.split(',').nth(1)?))
                });
                let mut ours = counts.collect::<Option<Vec<_>>>().context("a row is too short")?;
                let mut kept: Vec<_> = kept.lines().collect();
                ours.sort_unstable();
                kept.sort_unstable();
                same(&ours.join("\n"), &kept.join("\n"))
            },
        );
    }
    interop.check("a small ring of four throwing threads gets an account", |interop| {
        let (log, _) = record(&program, "xray-fdr", ":buffer_size=4096:buffer_max=12", 4)?;
        let table = account(interop, &log, &program, "table")?;
        for wanted in ["handle(unsigned int)", "left without an exit", "entry is not in the log"] {
            ensure!(table.contains(wanted), "{wanted:?} is missing from:\n{table}");
        }
        Ok(())
    });
    Ok(())
}

/// Runs the program, and returns its log and the counts that it kept.
fn record(program: &Path, mode: &str, settings: &str, threads: u32) -> Result<(PathBuf, String)> {
    let folder =
        tempfile::tempdir_in(program.parent().context("the program has no folder")?)?.keep();
    let settings = format!("func_duration_threshold_us=0{settings}");
    let mut run = command(program, &[&mode, &settings, &threads.to_string(), &"2000"]);
    let counts = text(run.current_dir(&folder).env("XRAY_OPTIONS", "xray_logfile_base=log."))?;
    Ok((fs::read_dir(folder)?.next().context("the program wrote no log")??.path(), counts))
}

fn account(interop: &Interop, log: &Path, program: &Path, format: &str) -> Result<String> {
    let mut account = command(&interop.tracewire, &[&"xray", &"account", &log]);
    text(account.arg("--binary").arg(program).args(["--format", format]))
}

fn same(ours: &str, theirs: &str) -> Result<()> {
    ensure!(!ours.is_empty() && ours == theirs, "expected\n{theirs}\nfound\n{ours}");
    Ok(())
}

/// Three threads over many buffers, with CPU changes, wraps, arguments and data of odd sizes.
fn written_log(interop: &Interop, version: u16) -> Result<()> {
    let path = interop.scratch.join(format!("version-{version}.xray"));
    let header = Header::fdr(version, 2_000_000_000).with_buffer_size_bytes(512);
    let mut writer = Writer::new(File::create(&path)?, header)?;
    let (mut ticks, mut expected) = (1u64 << 60, Vec::new());
    for n in 0..2000u32 {
        ticks += if n % 97 == 0 { 1 << 33 } else { 1 + u64::from(n) };
        let (thread, cpu, id, data) =
            (70_000 + n % 3, (n / 50) as u16, 1 + n * 99_991, format!("data{n}"));
        let arguments = [u64::MAX, n.into()];
        let (kind, name, detail) = match n % 7 {
            0 | 1 => (EventKind::entry(id, &[]), "function-enter", None),
            2 => (
                EventKind::entry(id, &arguments),
                "function-enter-arg",
                Some(format!("args: [ {}, {n} ],", u64::MAX)),
            ),
            3 => (EventKind::exit(id), "function-exit", None),
            4 => (EventKind::tail_exit(id), "function-tail-exit", None),
            5 if version == 5 => {
                (EventKind::typed(9, data.as_bytes()), "typed-event", Some("type: 9,".into()))
            }
            _ => (EventKind::custom(data.as_bytes()), "custom-event", None),
        };
        writer.write(&Event::new(thread, ticks, kind).with_cpu(cpu).with_process_id(40))?;

        let is_function = name.starts_with("function");
        let mut parts = vec![format!("thread: {thread},"), format!("kind: {name}, tsc: {ticks},")];
        parts.push(if is_function { format!("func-id: {id},") } else { format!("data: {data} ") });
        parts.extend(detail);
        parts.extend((version >= 3).then(|| "process: 40,".to_owned()));
        // Before version 4, llvm-xray puts every custom event on CPU 0.
        parts.extend((is_function || version >= 4).then(|| format!("cpu: {cpu},")));
        expected.push(parts);
    }
    writer.finish()?;
    let yaml = text(&mut command("llvm-xray", &[&"convert", &"-f", &"yaml", &path]))?;
    let records: Vec<_> = yaml.lines().filter(|line| line.starts_with("  - {")).collect();
    ensure!(records.len() == expected.len(), "{} records of {}", records.len(), expected.len());
    for (record, parts) in records.iter().zip(&expected) {
        ensure!(parts.iter().all(|part| record.contains(part)), "expected {parts:?} in {record}");
    }
    Ok(())
}
