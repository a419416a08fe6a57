//! `--to pftrace`, `--to fxt` and `--to chrome` in Perfetto's engine.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{babeltrace, convert, corpus, count, pairs};
use crate::interop::{Interop, perfetto};
use crate::project::root;

const ROS2: &str = "ctf/tracecompass/pass/ros2";
const XRAY: &str = "xray/recorded/fdr-clang14-threads-pause";
const APITRACE: &str = "apitrace/recorded/scene-threads.trace";

pub(super) fn run(interop: &mut Interop) {
    for name in ["many-threads", "flipping-endianness"] {
        interop.check(&format!("Perfetto: kernel trace {name}"), |it| kernel(it, name));
    }
    for ending in ["pftrace", "fxt", "json"] {
        interop.check(&format!("Perfetto: ROS 2 as .{ending}"), |it| ros2(it, ending));
        interop.check(&format!("Perfetto: three formats as .{ending}"), |it| merged(it, ending));
    }
    interop.check("Perfetto: Zephyr's function tracing", zephyr_functions);
    interop.check("Perfetto: Zephyr's threads and interrupts", zephyr_kernel);
    interop.check("Perfetto: XRay", xray);
    interop.check("Perfetto: every kind of FXT event as .pftrace", same_as_fxt);
    interop.check("Perfetto: apitrace", apitrace);
    interop.check("Perfetto: lost events", losses);
    for (name, source) in [("zephyr", "examples/zephyr"), ("recorder", "tests/golden/ctf/recorder")]
    {
        interop
            .check(&format!("Perfetto: the golden {name}.pftrace"), |it| golden(it, name, source));
    }
}

/// The bytes of an export may change, but Perfetto must see in it what it sees in the golden file.
fn golden(interop: &Interop, name: &str, source: &str) -> Result<()> {
    const QUERY: &str = "select ts, dur, name, depth from slice
        union all select ts, dur, name, cpu from sched join thread using (utid)
        union all select ts, null, key, display_value from slice join args using (arg_set_id)
        order by 1, 2, 3, 4";
    let export = convert(interop, &[&root().join(source)], "golden.pftrace", &[])?;
    let found = perfetto::rows(&export, QUERY)?;
    let wanted =
        perfetto::rows(&root().join(format!("tests/golden/pftrace/{name}.pftrace")), QUERY)?;
    ensure!(found == wanted && found.len() > 20, "found {found:?}\nwanted {wanted:?}");
    Ok(())
}

/// Each query must give one row.
fn expect(trace: &Path, queries: &[(&str, String)]) -> Result<()> {
    let rows: Vec<_> = queries.iter().map(|(_, row)| [row.as_str()]).collect();
    let queries: Vec<_> = queries.iter().zip(&rows).map(|(it, row)| (it.0, &row[..])).collect();
    perfetto::expect(trace, &queries)
}

fn count_and_sum<T>(pairs: &[(T, u64)]) -> String {
    format!("{}|{}", pairs.len(), pairs.iter().map(|pair| pair.1).sum::<u64>())
}

fn kernel(interop: &Interop, name: &str) -> Result<()> {
    let trace = corpus(&format!("ctf/tracecompass/pass/{name}"))?;
    let lines = babeltrace(&trace)?;
    let switches =
        lines.iter().filter(|it| it.name == "sched_switch" && it.field("next_tid") != "0");
    let threads: BTreeSet<_> = switches.clone().map(|it| it.field("next_tid")).collect();
    let running = format!("{}|{}", switches.count(), threads.len());
    let calls = lines.iter().filter(|it| it.name.starts_with("syscall_entry_")).count();
    let interrupts = pairs(&lines, ["irq_handler_entry", "irq_handler_exit", "cpu_id"]);
    expect(
        &convert(interop, &[&trace], "kernel.fxt", &[])?,
        &[
            (
                "select count(*), count(distinct tid) from sched join thread using (utid) where tid > 0",
                running.clone(),
            ),
            (
                "select count(*) from sched join thread using (utid) where tid > 0 and name is null",
                "0".into(),
            ),
            (
                "select count(*) from slice where category = 'syscall' and name not glob '*syscall_exit*'",
                calls.to_string(),
            ),
            (
                "select count(*), sum(dur) from slice where name glob 'irq *' and dur >= 0",
                count_and_sum(&interrupts),
            ),
        ],
    )?;
    let slices = running.split('|').next().unwrap_or("").to_owned();
    expect(
        &convert(interop, &[&trace], "kernel.json", &["--event=sched_switch"])?,
        &[("select count(*) from slice where category = 'sched'", slices)],
    )
}

fn ros2(interop: &Interop, ending: &str) -> Result<()> {
    let trace = corpus(ROS2)?;
    let lines = babeltrace(&trace)?;
    let callbacks = pairs(&lines, ["ros2:callback_start", "ros2:callback_end", "vtid"]);
    let threads: BTreeSet<_> =
        lines.iter().map(|it| (it.field("vpid"), it.field("vtid"))).collect();
    let named = "from slice where category = 'ros2' and name not like 'ros2:%' and name not like 'callback 0x%'";
    // Perfetto reads the times of JSON as doubles, which cannot hold those since 1970 exactly.
    let offset = format!("--clock-offset=-{}", lines[0].nanos / 1_000_000_000);
    let figures = format!("select count(*), sum(dur) {named}");
    expect(
        &convert(interop, &[&trace], &format!("ros2.{ending}"), &[&offset])?,
        &[
            ("select count(*) from slice", (lines.len() - callbacks.len()).to_string()),
            (&figures, count_and_sum(&callbacks)),
            (
                "select count(*) from thread_track join thread using (utid) join process p using (upid) \
             where thread.name is not null and p.name is not null",
                threads.len().to_string(),
            ),
        ],
    )
}

fn zephyr_functions(interop: &Interop) -> Result<()> {
    let trace = corpus("ctf/zephyr/pass/zephelin-instrumentation")?;
    let lines = babeltrace(&trace)?;
    let (entries, exits) =
        (count(&lines, "func_entry_with_context"), count(&lines, "func_exit_with_context"));
    expect(
        &convert(interop, &[&trace], "zephyr.fxt", &[])?,
        &[
            ("select count(*), sum(dur >= 0) from slice", format!("{entries}|{exits}")),
            ("select min(ts) from slice", lines[0].field("timestamp").to_owned()),
            ("select thread.name from thread join thread_track using (utid)", "main".into()),
        ],
    )
}

fn zephyr_kernel(interop: &Interop) -> Result<()> {
    let trace = root().join("examples/zephyr");
    let lines = babeltrace(&trace)?;
    let runs = pairs(&lines, ["thread_switched_in", "thread_switched_out", "thread_id"]);
    let interrupts = pairs(&lines, ["isr_enter", "isr_exit", ""]);
    expect(
        &convert(interop, &[&trace], "rtos.fxt", &[])?,
        &[
            (
                "select count(*), sum(dur) from sched join thread using (utid) where name is not null and tid > 0",
                count_and_sum(&runs),
            ),
            ("select count(*), sum(dur) from slice where name = 'isr'", count_and_sum(&interrupts)),
        ],
    )
}

/// The protobuf shows the slices, counters and flows that Perfetto finds in the FXT.
fn same_as_fxt(interop: &Interop) -> Result<()> {
    let trace = corpus("fxt/recorded/fxtcpp-kinds.fxt")?;
    let [fxt, pftrace] =
        ["same.fxt", "same.pftrace"].map(|it| convert(interop, &[&trace], it, &[]));
    let (fxt, pftrace) = (fxt?, pftrace?);
    for query in [
        "select ts, dur, name, category, depth from slice order by 1, 2, 3",
        "select ts, value from counter order by 1, 2",
        "select a.ts, b.ts from flow join slice a on a.id = slice_out join slice b on b.id = slice_in order by 1, 2",
    ] {
        let wanted = perfetto::rows(&fxt, query)?;
        ensure!(!wanted.is_empty(), "the FXT has no answer to {query}");
        perfetto::expect(&pftrace, &[(query, &Vec::from_iter(wanted.iter().map(String::as_str)))])?;
    }
    Ok(())
}

/// The number of calls that llvm-xray found in all, and of its first function.
fn xray_calls() -> Result<(u64, u64)> {
    let account = fs::read_to_string(corpus(XRAY)?.join("trace.account.csv"))?;
    let calls: Vec<u64> =
        account.lines().filter_map(|row| row.split(',').nth(1)?.parse().ok()).collect();
    Ok((calls.iter().sum(), *calls.first().context("no functions")?))
}

fn xray(interop: &Interop) -> Result<()> {
    let (folder, (all, first)) = (corpus(XRAY)?, xray_calls()?);
    let binary = format!("--binary={}", folder.join("workload.bin").display());
    expect(
        &convert(interop, &[&folder.join("trace.xray")], "xray.fxt", &[&binary])?,
        &[
            (
                "select count(*) from slice where dur >= 0 and name not like '%_event'",
                all.to_string(),
            ),
            ("select count(*) from slice where name = 'mix(unsigned long)'", first.to_string()),
        ],
    )
}

/// The numbers of calls and frames that apitrace found.
fn apitrace_counts() -> Result<(u64, u64)> {
    let answers = fs::read_to_string(corpus("apitrace/expected.tsv")?)?;
    let rows = answers.lines().map(|row| row.split('\t').collect::<Vec<_>>());
    let row = rows.into_iter().find(|row| APITRACE.ends_with(row[0])).context("no answer")?;
    Ok((row[3].parse()?, row[5].parse()?))
}

fn apitrace(interop: &Interop) -> Result<()> {
    let (calls, frames) = apitrace_counts()?;
    expect(
        &convert(interop, &[&corpus(APITRACE)?], "gl.fxt", &[])?,
        &[
            ("select count(*) from slice where category = 'apitrace'", calls.to_string()),
            // Calls after the last swap make one more slice.
            (
                &format!(
                    "select count(*) from slice where category = 'frame' and name != 'Frame {frames}'"
                ),
                frames.to_string(),
            ),
        ],
    )
}

/// The log comes twice, so its ids must be kept apart from themselves.
fn merged(interop: &Interop, ending: &str) -> Result<()> {
    let (lttng, log) = (root().join("examples/lttng"), corpus(XRAY)?.join("trace.xray"));
    let (copy, lines) = (interop.scratch.join("copy.xray"), babeltrace(&lttng)?);
    fs::copy(&log, &copy)?;
    let offset = format!("--offset={}=-{}ns", lttng.display(), lines[0].nanos - 7);
    let trace = convert(
        interop,
        &[&lttng, &log, &copy, &corpus(APITRACE)?],
        &format!("all.{ending}"),
        &[&offset],
    )?;
    expect(
        &trace,
        &[
            (
                "select count(*), min(ts) from slice where category = 'sample'",
                format!("{}|7", lines.len()),
            ),
            (
                "select count(*) from slice where name like '#%' and dur >= 0",
                (2 * xray_calls()?.0).to_string(),
            ),
            (
                "select count(*) from slice where category = 'apitrace'",
                apitrace_counts()?.0.to_string(),
            ),
            ("select count(distinct upid) from thread_track join thread using (utid)", "4".into()),
        ],
    )
}

fn losses(interop: &Interop) -> Result<()> {
    let trace = corpus("ctf/recorded/lttng-discard")?;
    let warnings = crate::project::command("babeltrace2", &[&trace]).output()?.stderr;
    let warnings = String::from_utf8_lossy(&warnings);
    let lost =
        warnings.split("Tracer discarded ").filter_map(|it| it.split(' ').next()?.parse().ok());
    let lost: Vec<((), u64)> = lost.map(|events| ((), events)).collect();
    ensure!(!lost.is_empty(), "babeltrace2 reports no loss");
    let query = "select count(*), sum(int_value) from slice join args using (arg_set_id) \
                 where category = 'loss' and key = 'events'";
    expect(&convert(interop, &[&trace], "lost.fxt", &[])?, &[(query, count_and_sum(&lost))])
}
