//! Small traces, written out by hand for one test.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use flate2::write::GzEncoder;
use fuchsia_trace::write::{Options, Writer};
use fuchsia_trace::{EventKind, Thread};

use crate::support::{Outcome, run_with_input};

/// Writes a trace into `folder/trace`, from lines of `TIME CPU NAME [FIELD=VALUE]...`. A value that
/// is no integer is a string, and the first event of a name declares its class.
pub(crate) fn write(folder: &Path, events: &str) {
    let mut metadata = String::from(
        "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };
         typealias integer { size = 64; align = 8; signed = true; } := i64;
         typealias integer { size = 64; align = 8; signed = false; } := u64;
         stream { event.header := struct { u64 timestamp; u64 id; };
                  event.context := struct { i64 cpu_id; }; };",
    );
    let (mut names, mut stream) = (Vec::new(), Vec::new());
    for line in events.lines().filter(|line| !line.trim().is_empty()) {
        let words: Vec<_> = line.split_whitespace().collect();
        let fields = words[3..].iter().map(|word| word.split_once('=').expect("FIELD=VALUE"));
        let id = names.iter().position(|name| *name == words[2]).unwrap_or_else(|| {
            let declare = |(name, value): (&str, &str)| {
                format!("{} {name};", if value.parse::<i64>().is_ok() { "i64" } else { "string" })
            };
            let (id, fields) = (names.len(), fields.clone().map(declare).collect::<String>());
            let name = words[2];
            metadata += &format!(
                "event {{ id = {id}; name = {name:?}; fields := struct {{ {fields} }}; }};"
            );
            names.push(name);
            id
        });
        let id = id.to_string();
        for value in [words[0], &id, words[1]].into_iter().chain(fields.map(|field| field.1)) {
            match value.parse::<i64>() {
                Ok(number) => stream.extend(number.to_le_bytes()),
                Err(_) => stream.extend(value.bytes().chain([0])),
            }
        }
    }
    fs::create_dir_all(folder.join("trace")).expect("the folder is writable");
    for (name, bytes) in [("trace/metadata", metadata.into_bytes()), ("trace/stream", stream)] {
        fs::write(folder.join(name), bytes).expect("the folder is writable");
    }
}

/// A new folder with such a trace in it.
pub(crate) fn trace(events: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    write(folder.path(), events);
    folder
}

/// A trace of one thread, from each event's kind, nanoseconds and name.
pub(crate) fn fxt(events: impl IntoIterator<Item = (EventKind, u64, &'static str)>) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new(), Options::new()).expect("memory does not fail");
    for (kind, time, name) in events {
        writer.event(kind, time, Thread::new(1, 2), "", name, &[]).expect("the event is valid");
    }
    writer.finish().expect("memory does not fail")
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("memory does not fail")
}

/// Runs a command whose arguments hold no spaces. `@` stands for the top of the repository.
pub(crate) fn run_in(folder: &Path, command: &str) -> Outcome {
    let top = concat!(env!("CARGO_MANIFEST_DIR"), "/../");
    let args: Vec<_> = command.split(' ').map(|arg| arg.replace('@', top)).collect();
    run_with_input(folder, &args.iter().map(String::as_str).collect::<Vec<_>>(), b"")
}

/// The same for one that must succeed; gives its standard output.
pub(crate) fn stdout(folder: &Path, command: &str) -> String {
    let outcome = run_in(folder, command);
    assert_eq!(outcome.code, 0, "{command}: {}", outcome.stderr);
    outcome.stdout
}

/// The exit code of a command whose standard output nobody reads, as after `head` has ended.
pub(crate) fn code_with_closed_output(folder: &Path, command: &str) -> Option<i32> {
    let (_, closed) = std::io::pipe().expect("there is a pipe");
    let mut process = Command::new(env!("CARGO_BIN_EXE_tracewire"));
    process.args(command.split(' ')).current_dir(folder).stdout(closed);
    process.output().expect("it starts").status.code()
}

pub(crate) fn count(folder: &Path, arguments: &str) -> u64 {
    stdout(folder, &format!("count {arguments}")).trim().parse().expect("it is a number")
}

/// The rows of a report, each as the cells of its `columns`. Spaces stand between both.
pub(crate) fn cells(folder: &Path, command: &str, columns: &str) -> Vec<String> {
    let rows = stdout(folder, &format!("{command} --format json"));
    let rows: Vec<serde_json::Value> = serde_json::from_str(&rows).expect("the report is JSON");
    let line = |row: &serde_json::Value| {
        let cell = |key| row.get(key).expect("the column exists").to_string().replace('"', "");
        Vec::from_iter(columns.split(' ').map(cell)).join(" ")
    };
    rows.iter().map(line).collect()
}
