use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use fuchsia_trace::read::{Item, Options, RawReader, Reader};
use fuchsia_trace::write::{self, RawWriter};
use fuchsia_trace::{Body, ByteOrder};
use serde_json::{Value, json};

use crate::interop::Interop;
use crate::project::{command, python_package, shared, text};

/// Prints each record that the Python reader finds as a line of JSON.
const PYTHON_DUMP: &str = "
import dataclasses, json, sys, fxt.reader
result = fxt.reader.parse_records(open(sys.argv[1], 'rb'))
assert not result.had_unexpected_eof
for provider in result.records_by_provider.values():
    for record in provider.records:
        print(json.dumps({'record': type(record).__name__, **dataclasses.asdict(record)}, default=list))
";

fn json_lines(text: &str) -> Result<Vec<Value>> {
    text.lines().map(|line| serde_json::from_str(line).context(line.to_owned())).collect()
}

pub(super) fn python_records(trace: &Path) -> Result<Vec<Value>> {
    let mut python = command("python3", &[&"-c", &PYTHON_DUMP, &trace]);
    let lines = text(python.env("PYTHONPATH", python_package("fxt==0.3.0")?))?;
    // Python writes these bare, which is no JSON.
    let quote = |lines: String, word| lines.replace(&format!(": {word}"), &format!(": \"{word}\""));
    json_lines(&["NaN", "Infinity", "-Infinity"].into_iter().fold(lines, quote))
}

fn our_events(interop: &Interop, trace: &Path) -> Result<Vec<Value>> {
    let mut convert = command(&interop.tracewire, &[&"convert", &trace, &"--to=jsonl", &"-o-"]);
    json_lines(&text(&mut convert)?)
}

pub(super) fn agrees_with_fuchsia(interop: &Interop, name: &str) -> Result<()> {
    let folder = shared("corpus/fxt/public/fuchsia")?;
    let trace = folder.join(format!("{name}.fxt"));
    let wanted: Value =
        serde_json::from_slice(&fs::read(folder.join(format!("{name}_expected.json")))?)?;
    let list = |list: &Value| list.as_array().cloned().context("expected a list");
    let (events, system) =
        (list(&wanted["traceEvents"])?, list(&wanted["systemTraceEvents"]["events"])?);
    let (switches, names): (Vec<_>, Vec<_>) = system.into_iter().partition(|it| it["ph"] == "k");
    let (our_switches, ours): (Vec<_>, Vec<_>) =
        our_events(interop, &trace)?.into_iter().partition(|it| it["kind"] == "context_switch");
    ensure!(
        (ours.len(), our_switches.len()) == (events.len(), switches.len()),
        "the counts differ"
    );

    // Fuchsia's times are microseconds in floating point; ours are rounded down.
    let close = |ns: &Value, us: &Value| match (ns.as_f64(), us.as_f64()) {
        (Some(ns), Some(us)) => (ns - us * 1e3).abs() < 1.01,
        (ns, us) => ns == us,
    };
    for (ours, theirs) in ours.iter().zip(&events) {
        let kind = match theirs["ph"].as_str() {
            Some("i") => "instant",
            Some("B") => "begin",
            Some("E") => "end",
            Some("X") => "complete",
            Some("b") => "async_begin",
            Some("e") => "async_end",
            phase => bail!("unexpected phase {phase:?}"),
        };
        let keys =
            [("name", "name"), ("category", "cat"), ("pid", "pid"), ("tid", "tid"), ("id", "id")];
        let same = ours["kind"] == kind
            && keys.iter().all(|(our, their)| ours[our] == theirs[their])
            && ours["fields"] == *theirs.get("args").unwrap_or(&json!({}))
            && close(&ours["time"], &theirs["ts"])
            && close(&ours["duration"], &theirs["dur"]);
        ensure!(same, "{ours}, wanted {theirs}");
    }
    for (ours, theirs) in our_switches.iter().zip(&switches) {
        let fields = &ours["fields"];
        let outgoing = json!({"pid": ours["pid"], "tid": ours["tid"],
            "state": fields["outgoing_state"]["value"], "prio": fields["outgoing_priority"]});
        let incoming = json!({"pid": fields["incoming_pid"], "tid": fields["incoming_tid"],
            "prio": fields["incoming_priority"]});
        let same =
            (&outgoing, &incoming, &ours["cpu"]) == (&theirs["out"], &theirs["in"], &theirs["cpu"]);
        ensure!(same && close(&ours["time"], &theirs["ts"]), "{ours}, wanted {theirs}");
    }

    let mut reader = Reader::new(fs::File::open(trace)?, Options::new());
    while reader.next()?.is_some() {}
    for theirs in &names {
        let label = match (theirs["tid"].as_u64(), theirs["pid"].as_u64()) {
            (Some(tid), _) => reader.labels().thread(tid),
            (None, pid) => pid.and_then(|pid| reader.labels().process(pid)),
        };
        ensure!(
            label.is_some_and(|it| theirs["name"] == it.to_string()),
            "{label:?}, wanted {theirs}"
        );
    }
    Ok(())
}

/// Fuchsia's own samples have no arguments on their events; these files have every type.
pub(super) fn agrees_with_python(interop: &Interop) -> Result<()> {
    for name in [
        "recorded/ftfrs-args",
        "recorded/fxtcpp-kinds",
        "recorded/fxtcpp-churn",
        "public/magic-trace/trace",
    ] {
        let trace = shared(&format!("corpus/fxt/{name}.fxt"))?;
        let (mut ours, mut theirs) = (our_events(interop, &trace)?, python_records(&trace)?);
        ours.retain(|event| event.get("category").is_some());
        theirs.retain(|record| record.get("category").is_some());
        ensure!(!ours.is_empty() && ours.len() == theirs.len(), "{name}: the counts differ");
        for (ours, theirs) in ours.iter().zip(&theirs) {
            let keys = [
                ("name", "name"),
                ("category", "category"),
                ("fields", "args"),
                ("time", "timestamp_ns"),
            ];
            let same = keys.iter().all(|(our, their)| ours[our] == theirs[their])
                && theirs["thread"] == json!({"process_id": ours["pid"], "thread_id": ours["tid"]})
                && ours.get("id") == theirs.get("counter_id").or(theirs.get("correlation_id"));
            ensure!(same, "{name}: {ours}, wanted {theirs}");
        }
    }
    Ok(())
}

/// Every record is copied, and also taken through big-endian words and back, which encodes it twice.
pub(super) fn raw_round_trip(_: &Interop) -> Result<()> {
    let corpus = shared("corpus/fxt")?;
    let table = fs::read_to_string(corpus.join("expected.tsv"))?;
    let names =
        table.lines().filter_map(|row| row.split('\t').next()).filter(|it| it.ends_with(".fxt"));
    let mut encoded = 0;
    for name in names {
        let bytes = fs::read(corpus.join(name))?;
        ensure!(
            convert(&bytes, ByteOrder::Little, ByteOrder::Little)? == bytes,
            "{name}: the copy differs"
        );
        let mut reader = RawReader::from_slice(&bytes, Options::new());
        while let Some(Item::Record(raw)) = reader.next()? {
            match raw.decode() {
                Err(_) if name.contains("bad") => continue,
                // Jane Street's writer adds two words of its own.
                Ok((Body::Initialization { .. }, _)) if raw.bytes().len() > 16 => continue,
                _ => encoded += 1,
            }
            let big = convert(raw.bytes(), ByteOrder::Little, ByteOrder::Big)?;
            let again = convert(&big, ByteOrder::Big, ByteOrder::Little)?;
            ensure!(again == raw.bytes(), "{name}: {raw:x?} became {again:x?}");
        }
    }
    ensure!(encoded > 60_000, "only {encoded} records were found");
    Ok(())
}

fn convert(bytes: &[u8], from: ByteOrder, to: ByteOrder) -> Result<Vec<u8>> {
    let mut memory = vec![0; bytes.len()];
    let mut reader = RawReader::from_slice(bytes, Options::new().with_byte_order(from));
    let mut writer = RawWriter::in_buffer(&mut memory, write::Options::new().with_byte_order(to));
    while let Some(item) = reader.next()? {
        match item {
            Item::Record(raw) => writer.copy(&raw)?,
            Item::Damage(damage) => bail!(damage),
        }
    }
    Ok(writer.bytes().to_vec())
}
