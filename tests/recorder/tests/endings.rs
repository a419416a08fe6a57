//! However a process ends, its trace has what it recorded, or says what it lacks.
#![allow(clippy::unwrap_used)]

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use ctf_reader::{Item, Trace};
use tempfile::TempDir;

const SCENARIO: &str = env!("CARGO_BIN_EXE_scenario");

#[derive(Debug, Default)]
struct Found {
    /// By the id of their thread.
    ticks: BTreeMap<u64, Vec<u64>>,
    notes: Vec<String>,
    lost: u64,
    /// What the process wrote to standard error.
    errors: String,
}

/// Any notice but a count of lost events is a failure.
fn read(folder: &TempDir) -> Found {
    let (trace, mut found) = (Trace::open(folder).unwrap(), Found::default());
    let mut items = trace.items();
    while let Some(item) = items.next().unwrap() {
        match item {
            Item::Event(event) => {
                let number = |name| event.field(name).and_then(|it| it.as_u64());
                if let Some(n) = number("n") {
                    found.ticks.entry(number("vtid").unwrap()).or_default().push(n);
                }
                found.notes.extend(event.field("text").map(|it| it.as_text().unwrap().to_string()));
            }
            Item::Notice(notice) => {
                found.lost += notice.lost_events().unwrap_or_else(|| panic!("{notice}"))
            }
            _ => {}
        }
    }
    found
}

fn run_with(mut command: Command, name: &str) -> Found {
    let folder = tempfile::tempdir().unwrap();
    // A process that aborts may leave a core file where it is.
    let done = command.arg(name).arg(folder.path()).current_dir(&folder).output().unwrap();
    Found { errors: String::from_utf8(done.stderr).unwrap(), ..read(&folder) }
}

fn run(name: &str) -> Found {
    run_with(Command::new(SCENARIO), name)
}

#[test]
fn eight_threads_lose_nothing_however_the_process_ends() {
    for name in ["return", "forgotten", "panic", "thread-panic", "hook", "flush"] {
        let found = run(name);
        assert_eq!((found.ticks.len(), found.lost), (8, 0), "{name}");
        assert!(found.ticks.into_values().all(|it| it.into_iter().eq(0..1000)), "{name}");
        assert_eq!(found.errors.contains("panicked"), name.ends_with("panic"), "{name}");
    }
}

#[test]
fn a_panic_hook_can_record_and_flush() {
    assert_eq!(run("hook").notes, ["in the hook", "after its flush"]);
}

#[test]
fn a_panic_in_a_display_keeps_the_events_of_its_own_thread() {
    assert!(run("display-panic").ticks.into_values().flatten().eq(0..10));
}

#[test]
fn a_flight_recorder_is_written_on_a_panic() {
    let ticks: Vec<_> = run("flight").ticks.into_values().flatten().collect();
    assert!((5000..8000).contains(&ticks.len()));
    assert!(ticks.iter().copied().eq(100_000 - ticks.len() as u64..100_000));
}

#[test]
fn a_kill_under_load_costs_at_most_the_last_interval() {
    let folder = tempfile::tempdir().unwrap();
    let mut child = Command::new(SCENARIO)
        .arg("load")
        .arg(folder.path())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut counts = BufReader::new(child.stdout.take().unwrap()).lines();
    let recorded =
        counts.by_ref().map(|it| it.unwrap().parse::<usize>().unwrap()).find(|&it| it > 0).unwrap();
    // The main thread records nothing after its note, so only the timed flush can write that.
    let has_note = || {
        let run = fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
        let files = fs::read_dir(run).unwrap().filter_map(|it| fs::read(it.unwrap().path()).ok());
        files.into_iter().any(|it| it.windows(5).take(4096).any(|it| it == b"idle\0"))
    };
    for _ in 0..30 {
        thread::sleep(Duration::from_secs(1));
        if has_note() {
            break;
        }
    }
    child.kill().unwrap();
    child.wait().unwrap();

    let found = read(&folder);
    assert_eq!((found.notes, found.lost), (vec!["idle".to_owned()], 0));
    assert!(found.ticks.values().map(Vec::len).sum::<usize>() >= recorded);
    assert!(found.ticks.values().all(|it| it.iter().copied().eq(0..it.len() as u64)));
}

#[test]
fn losses_are_reported_when_the_recording_ends() {
    let found = run("unfit");
    let report =
        "ctf-writer: 2 events were lost; the first: `_0` of event `unfit`: the value is too big";
    assert!(found.lost == 2 && found.errors.starts_with(report), "{found:?}");
}

/// A limit on the size of files stands for the disk. The first leaves no room at all after the last
/// batch that fits, and the second leaves some.
#[cfg(unix)]
#[test]
fn a_full_disk_is_counted_in_the_trace_and_reported() {
    for blocks in [1024, 1040] {
        let mut limited = Command::new("sh");
        limited.args([
            "-c",
            &format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" \"$@\""),
            SCENARIO,
        ]);
        let found = run_with(limited, "many");
        let kept = found.ticks.values().map(|it| it.len() as u64).sum::<u64>();
        assert!(
            kept > 5000 && found.lost > 5000 && kept + found.lost == 100_000,
            "{kept} {}",
            found.lost
        );
        let report =
            format!("ctf-writer: {} events were lost; the first: cannot write", found.lost);
        assert!(found.errors.starts_with(&report), "{}", found.errors);
    }
}

#[test]
fn the_environment_overrides_the_filter() {
    let with = |filter| {
        let mut command = Command::new(SCENARIO);
        command.env("CTF_RECORD", filter);
        command
    };
    let counts = ["", "no*=debug", "trace"].map(|filter| {
        let found = run_with(with(filter), "filtered");
        (found.ticks.len(), found.notes.len())
    });
    assert_eq!(counts, [(1, 0), (0, 1), (1, 1)]);
    let folder = tempfile::tempdir().unwrap();
    let refused = with("a=b").arg("filtered").arg(folder.path()).output().unwrap();
    assert!(String::from_utf8(refused.stderr).unwrap().contains("`a=b` in CTF_RECORD"));
}
