use std::fs::File;
use std::path::PathBuf;
use std::thread;

use anyhow::{Result, anyhow, ensure};
use fuchsia_trace::EventKind::{self, *};
use fuchsia_trace::write::{Archive, Options, Writer};
use fuchsia_trace::{Argument, BlobType, Thread, ThreadState, Value};
use serde_json::json;

use super::reading::python_records;
use crate::interop::{Interop, perfetto};
use crate::project::{build_example, command, output};

const MAIN: Thread = Thread::new(10, 11);
const WORKER: Thread = Thread::new(10, 12);

/// A trace with a microsecond clock, and every type of record that both judges know.
fn sample(interop: &Interop) -> Result<PathBuf> {
    let path = interop.scratch.join("sample.fxt");
    let mut trace =
        Writer::new(File::create(&path)?, Options::new().with_ticks_per_second(1_000_000))?;
    trace.name_process(10, "app")?;
    trace.name_thread(MAIN, "main")?;
    trace.name_thread(WORKER, "worker")?;
    let arguments = [
        Argument::new("a", ()),
        Argument::new("b", -1),
        Argument::new("c", u32::MAX),
        Argument::new("d", i64::MIN),
        Argument::new("e", 1_u64 << 40),
        Argument::new("f", 0.5),
        Argument::new("g", "größer"),
        Argument::new("h", Value::Pointer(0xf00)),
        Argument::new("i", Value::Koid(12)),
        Argument::new("j", true),
    ];
    let events: [(_, _, _, _, &[_]); _] = [
        (DurationBegin, 10, MAIN, "outer", &[]),
        (DurationComplete(30), 20, MAIN, "inner", &arguments),
        (FlowBegin(1), 25, MAIN, "hand-over", &[]),
        (EventKind::INSTANT, 35, MAIN, "mark", &[]),
        (DurationEnd, 40, MAIN, "outer", &[]),
        (DurationComplete(60), 50, WORKER, "step", &[]),
        (FlowStep(1), 55, WORKER, "hand-over", &[]),
        (DurationComplete(80), 70, WORKER, "finish", &[]),
        (FlowEnd(1), 75, WORKER, "hand-over", &[]),
        (AsyncBegin(2), 81, MAIN, "request", &[]),
        (AsyncInstant(2), 82, MAIN, "headers", &[]),
        (AsyncEnd(2), 89, WORKER, "request", &[]),
        (Counter(3), 90, MAIN, "queue", &[Argument::new("depth", 4)]),
        (Counter(3), 91, MAIN, "queue", &[Argument::new("depth", 2.5)]),
    ];
    for (kind, ticks, thread, name, arguments) in events {
        trace.event(kind, ticks, thread, "test", name, arguments)?;
    }
    trace.context_switch(100, 1, 12, ThreadState::BLOCKED, 11, &[])?;
    trace.thread_wakeup(105, 1, 12, &[Argument::new("weight", 3)])?;
    trace.context_switch(110, 1, 11, ThreadState::BLOCKED, 12, &[])?;
    trace.context_switch(130, 1, 12, ThreadState::DEAD, 11, &[])?;
    trace.log(140, MAIN, "a line")?;
    trace.userspace_object(MAIN, 0xf00, "widget", &[])?;
    trace.large_blob("test", "bare", &[1, 2])?;
    trace.large_blob_event(150, MAIN, "test", "full", &arguments[1..2], &[3])?;
    trace.blob("chunks", BlobType::DATA, &[7; 40_000])?;
    trace.finish()?;
    Ok(path)
}

pub(super) fn perfetto_shows_the_sample(interop: &Interop) -> Result<()> {
    let slices = [
        "outer|test|10000|30000|0",
        "inner|test|20000|10000|1",
        "mark|test|35000|0|1",
        "step|test|50000|10000|0",
        "finish|test|70000|10000|0",
        "request|test|81000|8000|0",
        "headers|test|82000|0|1",
    ];
    let arguments = [
        "a|null",
        "b|-1",
        "c|4294967295",
        "d|-9223372036854775808",
        "e|1099511627776",
        "f|0.5",
        "g|größer",
        "h|0xf00",
        "i|12",
        "j|true",
    ];
    perfetto::expect(
        &sample(interop)?,
        &[
            ("select name, category, ts, dur, depth from slice order by ts", &slices),
            (
                "select key, display_value from args join slice using (arg_set_id) order by key",
                &arguments,
            ),
            (
                "select t.name, ts, value from counter join counter_track t on t.id = track_id order by ts",
                &["queue:depth:3|90000|4", "queue:depth:3|91000|2.5"],
            ),
            (
                "select a.name, b.name from flow join slice a on a.id = slice_out
                 join slice b on b.id = slice_in order by a.ts",
                &["inner|step", "step|finish"],
            ),
            (
                "select p.name, pid, t.name, tid from thread t join process p using (upid)
                 where t.name is not null and pid = 10 order by tid",
                &["app|10|main|11", "app|10|worker|12"],
            ),
            (
                "select ts, dur, cpu, tid from sched join thread using (utid) where dur > 0 order by ts",
                &["100000|10000|1|11", "110000|20000|1|12"],
            ),
        ],
    )
}

/// 40,000 names and 400 threads, each of which follows from its event's time.
pub(super) fn perfetto_loads_full_tables(interop: &Interop) -> Result<()> {
    let path = interop.scratch.join("full.fxt");
    let trace = Writer::new(File::create(&path)?, Options::new())?;
    let forks = [0, 1, 2, 3].map(|part| {
        let mut fork = trace.fork();
        thread::spawn(move || {
            (part * 10_000..(part + 1) * 10_000).try_for_each(|n| {
                let (thread, name) = (Thread::new(1, 1000 + n % 400), format!("n{n}"));
                fork.event(DurationComplete(n + 1), n, thread, "test", name.as_str(), &[])
            })
        })
    });
    for fork in forks {
        fork.join().map_err(|_| anyhow!("a writer panicked"))??;
    }
    trace.finish()?;
    let query = "select count(*), sum(s.name = 'n' || ts and tid = 1000 + ts % 400) from slice s
                 join thread_track t on t.id = track_id join thread using (utid)";
    perfetto::expect(&path, &[(query, &["40000|40000"])])
}

pub(super) fn perfetto_loads_an_archive(interop: &Interop) -> Result<()> {
    let path = interop.scratch.join("archive.fxt");
    let mut archive = Archive::new(File::create(&path)?, Options::new())?;
    let mut memories = [[0; 256]; 2];
    let mut providers = Vec::new();
    for (memory, (id, name, rate)) in
        memories.iter_mut().zip([(1, "slow", 1000), (2, "fast", 1_000_000)])
    {
        let mut writer = Writer::in_buffer(
            memory,
            Options::new().for_provider_buffer().with_ticks_per_second(rate),
        )?;
        providers.push((id, name, writer.intern(name)?, writer));
    }
    for ticks in [1, 2] {
        for (id, name, interned, writer) in &mut providers {
            writer.event(EventKind::INSTANT, ticks, MAIN, "", *interned, &[])?;
            ensure!(archive.add(*id, name, writer.bytes())?.damage().is_empty());
            writer.clear();
        }
    }
    archive.finish()?;
    let slices = ["fast|1000", "fast|2000", "slow|1000000", "slow|2000000"];
    perfetto::expect(&path, &[("select name, ts from slice order by ts", &slices)])
}

pub(super) fn perfetto_loads_the_example(interop: &Interop) -> Result<()> {
    let path = interop.scratch.join("word_count.fxt");
    output(&mut command(build_example("fuchsia-trace", "word_count")?, &[&path]))?;
    perfetto::expect(
        &path,
        &[
            (
                "select name, count(*) from slice where dur > 0 group by 1",
                &["count|12", "prepare|12"],
            ),
            ("select (select count(*) from flow), (select count(*) from counter)", &["12|12"]),
            (
                "select name from thread where name is not null and tid > 0 order by tid",
                &["main", "worker 1", "worker 2", "worker 3"],
            ),
        ],
    )
}

pub(super) fn python_reads_the_sample(interop: &Interop) -> Result<()> {
    let main = json!({"process_id": 10, "thread_id": 11});
    let arguments = json!({"a": null, "b": -1, "c": u32::MAX, "d": i64::MIN, "e": 1_u64 << 40,
        "f": 0.5, "g": "größer", "h": 0xf00, "i": 12, "j": true});
    // That reader's `duration` is the end.
    let wanted = [
        ("KernelObject", json!({"type": 1, "id": 10, "name": "app"})),
        ("KernelObject", json!({"type": 2, "id": 11, "name": "main", "args": {"process": 10}})),
        ("KernelObject", json!({"id": 12, "name": "worker"})),
        ("DurationBeginEvent", json!({"timestamp_ns": 10_000, "thread": main, "category": "test"})),
        (
            "DurationCompleteEvent",
            json!({"name": "inner", "duration_ns": 30_000, "args": arguments}),
        ),
        ("FlowBeginEvent", json!({"correlation_id": 1})),
        ("InstantEvent", json!({"name": "mark"})),
        ("DurationEndEvent", json!({"timestamp_ns": 40_000})),
        ("DurationCompleteEvent", json!({"name": "step"})),
        ("FlowStepEvent", json!({"correlation_id": 1})),
        ("DurationCompleteEvent", json!({"name": "finish"})),
        ("FlowEndEvent", json!({"correlation_id": 1})),
        ("AsyncBeginEvent", json!({"correlation_id": 2})),
        ("AsyncInstantEvent", json!({"name": "headers"})),
        ("AsyncEndEvent", json!({"correlation_id": 2})),
        ("CounterEvent", json!({"counter_id": 3, "args": {"depth": 4}})),
        ("CounterEvent", json!({"args": {"depth": 2.5}})),
        ("ContextSwitch", json!({"cpu_id": 1, "outgoing_thread_id": 12, "incoming_thread_id": 11})),
        ("ThreadWakeup", json!({"cpu_id": 1, "waking_thread_id": 12, "args": {"weight": 3}})),
        ("ContextSwitch", json!({"outgoing_thread_state": 3})),
        ("ContextSwitch", json!({"outgoing_thread_state": 5})),
        ("Log", json!({"timestamp_ns": 140_000, "thread": main, "message": "a line"})),
        ("UserspaceObject", json!({"name": "widget", "process_id": 10, "pointer": 0xf00})),
        ("LargeBlobNoMetadata", json!({"category": "test", "name": "bare", "payload": [1, 2]})),
        ("LargeBlobWithMetadata", json!({"thread": main, "args": {"b": -1}, "payload": [3]})),
        ("Blob", json!({"name": "chunks", "type": 1, "payload": vec![7; 32_752]})),
        ("Blob", json!({"name": "chunks", "payload": vec![7; 40_000 - 32_752]})),
    ];
    let found = python_records(&sample(interop)?)?;
    ensure!(found.len() == wanted.len(), "{} records, wanted {}", found.len(), wanted.len());
    for (found, (record, wanted)) in found.iter().zip(wanted) {
        let same =
            wanted.as_object().is_some_and(|it| it.iter().all(|(key, value)| found[key] == *value));
        ensure!(
            same && found["record"] == format!("{record}Record"),
            "{found}, wanted {record} {wanted}"
        );
    }
    Ok(())
}
