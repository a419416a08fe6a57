//! `convert --to ctf`, in its three versions.

use std::fs;
use std::path::Path;

use fuchsia_trace::write::{Options, Writer};
use fuchsia_trace::{Argument, EventKind, Thread, Value as Fxt};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::made_up::{run_in, stdout};

const TARGETS: [&str; 3] = ["ctf", "ctf2", "ctf1.6"];
const MAIN: Thread = Thread::new(10, 11);

fn events(folder: &Path, input: &str) -> Vec<Value> {
    let lines = run_in(folder, &format!("convert {input} --to jsonl -o -")).stdout;
    lines.lines().map(|line| serde_json::from_str(line).expect("it is JSON")).collect()
}

fn converted(folder: &Path, input: &str, target: &str) -> Vec<Value> {
    stdout(folder, &format!("convert {input} --to {target} -f -o copy"));
    stdout(folder, "check --deny-warnings copy");
    events(folder, "copy")
}

fn write_fxt(folder: &Path, events: impl Iterator<Item = (u64, String, Vec<Argument<'static>>)>) {
    let mut trace = Writer::new(Vec::new(), Options::new()).expect("it opens");
    trace.name_thread(MAIN, "main").expect("it writes");
    for (time, name, arguments) in events {
        let kind = EventKind::DurationComplete(time + 5);
        trace.event(kind, time, MAIN, "ui", name.as_str(), &arguments).expect("it writes");
    }
    fs::write(folder.join("in.fxt"), trace.finish().expect("it ends")).expect("it is stored");
}

#[test]
fn a_copy_of_ctf_prints_the_same() {
    let folder = tempdir().unwrap();
    for range in ["", " --begin +5us --end +130us"] {
        let source = stdout(folder.path(), &format!("print @examples/lttng{range}"));
        for target in ["ctf", "ctf2"] {
            converted(folder.path(), &format!("@examples/lttng{range}"), target);
            assert!(!source.is_empty() && stdout(folder.path(), "print copy") == source);
        }
    }
}

#[test]
fn xray_and_apitrace_keep_every_event() {
    let folder = tempdir().unwrap();
    let inputs = [
        ("@xray-fdr/tests/fixtures/threads.xray", "time"),
        ("@apitrace-fmt/tests/fixtures/triangle.trace", "id"),
    ];
    for (input, time) in inputs {
        let key = |time| move |it: Value| (it[time].as_u64(), it["name"].to_string());
        let source: Vec<_> = events(folder.path(), input).into_iter().map(key(time)).collect();
        for target in TARGETS {
            let copy = converted(folder.path(), input, target);
            assert_eq!(copy.into_iter().map(key("time")).collect::<Vec<_>>(), source);
        }
    }
}

#[test]
fn arguments_keep_their_values_under_names_that_tsdl_has() {
    let folder = tempdir().unwrap();
    let arguments = vec![
        Argument::new("two words", -1),
        Argument::new("two_words", u64::MAX),
        Argument::new("", Fxt::Pointer(16)),
        Argument::new("struct", 0.5),
        Argument::new("_raw_len", "a\0"),
        Argument::new("raw", &b"\x01"[..]),
        Argument::new("none", ()),
        Argument::new("kind", true),
    ];
    write_fxt(folder.path(), [(7, "a \"b\"\n".into(), arguments)].into_iter());
    let [event] = &converted(folder.path(), "in.fxt", "ctf")[..] else { panic!() };
    let expected = json!({
        "kind": "instant", "time": 7, "ticks": 7, "name": "a \"b\"\n", "pid": 10, "tid": 11,
        "context": {
            "kind": "complete", "category": "ui", "vpid": 10, "vtid": 11, "procname": "main",
            "duration": 5,
        },
        "fields": {
            "two_words": -1, "two_words_": u64::MAX, "field": 16, "struct_": 0.5,
            "_field_raw_len_len": 2, "field_raw_len": [97, 0], "_raw_len": 1, "raw": [1],
            "none": {}, "kind": { "value": 1, "labels": ["true"] },
        },
    });
    assert_eq!(event, &expected);
    for target in ["ctf2", "ctf1.6"] {
        assert_eq!(converted(folder.path(), "in.fxt", target)[0]["fields"]["two_words"], -1);
    }
}

#[test]
fn events_out_of_order_and_endless_names_are_all_kept() {
    let folder = tempdir().unwrap();
    let name = |n: u64| format!("name {n}");
    // Together these are more than is sorted at once.
    let ballast = Argument::new("ballast", &*"x".repeat(3500).leak());
    write_fxt(folder.path(), (0..5100).rev().map(|n| (n, name(n), vec![ballast])));
    stdout(folder.path(), "convert in.fxt --to ctf -o copy");
    let copy = events(folder.path(), "copy");
    assert!(copy.len() == 5100 && folder.path().join("copy/stream_00001").exists());
    for (n, event) in (0..).zip(&copy) {
        let found = event["fields"].get("name").unwrap_or(&event["name"]);
        assert!(event["time"] == n && *found == name(n), "{event}");
    }
}

#[test]
fn damage_is_marked_in_the_copy() {
    let folder = tempdir().unwrap();
    write_fxt(folder.path(), (0..3).map(|n| (n, "tick".into(), vec![])));
    stdout(folder.path(), "convert in.fxt --to ctf -o trace");
    for (input, file) in [("in.fxt", "in.fxt"), ("trace", "trace/stream_00000")] {
        let bytes = fs::read(folder.path().join(file)).unwrap();
        fs::write(folder.path().join(file), &bytes[..bytes.len() - 3]).unwrap();
        for target in TARGETS.into_iter().filter(|it| (input, *it) != ("trace", "ctf1.6")) {
            let command = format!("convert {input} --to {target} -f -o copy");
            assert_eq!(run_in(folder.path(), &command).code, 3);
            let kinds = events(folder.path(), "copy").into_iter().map(|mut it| it["kind"].take());
            assert_eq!(kinds.collect::<Vec<_>>(), ["instant", "instant", "loss"], "{command}");
        }
    }
}
