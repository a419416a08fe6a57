//! `--follow`, on traces that the test writes meanwhile.
#![cfg(unix)]

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use ctf_writer::{CtfEvent, Recorder, record};
use fuchsia_trace::EventKind;

use crate::made_up::{self, fxt, run_in, stdout};
use crate::packets::{self, HEAD_BYTES, METADATA, PACKET_BYTES, packet, put, stream};
use crate::running::{Running, numbers, wait_until};

const PRINT: &str = "print . --follow --follow-delay=0";

fn append(path: &Path, bytes: &[u8]) {
    let file = File::options().create(true).append(true).open(path);
    file.and_then(|mut file| file.write_all(bytes)).expect("the folder can be written");
}

/// A folder with the first packet of a lone stream, and a run that has printed it.
fn started(metadata: &str) -> (tempfile::TempDir, Running) {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    put(folder.path(), &[("metadata", metadata.as_bytes()), ("a", &packet(0, 1, 0, 0))]);
    let running = Running::start(folder.path(), PRINT);
    assert!(running.numbers(6).into_iter().eq(0..6));
    (folder, running)
}

/// Lets the run see all that has been written, by an event of another trace that comes after it.
fn sync(folder: &Path, running: &Running, number: u64) {
    let files = [("metadata", METADATA.as_bytes()), ("a", &packet(0, 1, 0, 0))];
    put(&folder.join(format!("sync-{number}")), &files);
    assert!(running.numbers(6).into_iter().eq(0..6));
}

#[test]
fn a_recording_that_rotates_gives_each_event_once() {
    #[derive(CtfEvent)]
    enum Events {
        Early { n: u64 },
        Late { n: u64 },
    }
    const ROUND: u64 = 2000;
    let folder = tempfile::tempdir().unwrap();
    let running = Running::start(folder.path(), "print . --follow --follow-delay=0");
    let recording = Recorder::new(folder.path()).with_max_total_bytes(200_000).install().unwrap();
    for round in 0..20 {
        let wanted = round * ROUND..(round + 1) * ROUND;
        let work = || {
            let event = |n| if round < 10 { Events::Early { n } } else { Events::Late { n } };
            wanted.clone().for_each(|n| record!(event(n)));
            ctf_writer::flush().unwrap();
        };
        if round % 5 == 4 {
            std::thread::scope(|scope| _ = scope.spawn(work))
        } else {
            work()
        }
        assert!(running.numbers(ROUND as usize).into_iter().eq(wanted), "in round {round}");
    }
    drop(recording);
    let end = running.interrupt();
    assert!(end.code == 0 && end.stdout.is_empty() && !end.stderr.contains("warning"), "{end:?}");
    assert!(made_up::count(folder.path(), ".") < 10 * ROUND, "files were removed on the way");
}

#[test]
fn a_half_written_packet_is_waited_for_and_is_no_damage() {
    let (folder, running) = started(METADATA);
    let (file, next) = (folder.path().join("a"), packet(0, 1, 1, 0));
    for (part, number) in
        [0..2, 2..HEAD_BYTES - 1, HEAD_BYTES - 1..PACKET_BYTES - 1].into_iter().zip(0..)
    {
        append(&file, &next[part]);
        sync(folder.path(), &running, number);
    }
    append(&file, &[&next[PACKET_BYTES - 1..], &packet(0, 1, 2, 0)[..100]].concat());
    assert!(running.numbers(6).into_iter().eq(6..12));
    let end = running.interrupt();
    assert!(end.code == 0 && end.stdout.is_empty() && !end.stderr.contains("error"), "{end:?}");
}

#[test]
fn the_delay_puts_a_stream_that_writes_later_in_order() {
    let folder = tempfile::tempdir().unwrap();
    let running = Running::start(folder.path(), "print . --follow --follow-delay=3s");
    put(folder.path(), &[("metadata", METADATA.as_bytes()), ("b", &stream(1, 2, 2))]);
    std::thread::sleep(std::time::Duration::from_millis(300));
    put(folder.path(), &[("a", &stream(0, 2, 2))]);
    assert!(running.numbers(24).into_iter().eq(0..24));
    assert_eq!(running.interrupt().code, 0);
}

#[test]
fn files_that_are_renamed_or_overwritten_are_read_once() {
    let (folder, running) = started(METADATA);
    let path = |name: &str| folder.path().join(name);
    fs::rename(path("a"), path("a.old")).unwrap();
    append(&path("a.old"), &packet(0, 1, 1, 0));
    append(&path("a"), &packet(0, 1, 2, 0));
    assert!(running.numbers(12).into_iter().eq(6..18));
    // It is longer than before, so only its bytes show that it is new.
    fs::write(path("a"), [packet(0, 1, 3, 0), packet(0, 1, 4, 0)].concat()).unwrap();
    assert!(running.numbers(12).into_iter().eq(18..30));
    let end = running.interrupt();
    assert_eq!((end.code, &end.stdout[..], &end.stderr[..]), (0, "", ""));
}

#[test]
fn a_file_that_a_longer_copy_replaces_is_read_once() {
    let (folder, running) = started(METADATA);
    let path = |name: &str| folder.path().join(name);
    for number in 1..3 {
        fs::copy(path("a"), path(".copy")).unwrap();
        append(&path(".copy"), &packet(0, 1, number, 0));
        fs::rename(path(".copy"), path("a")).unwrap();
        assert!(running.numbers(6).into_iter().eq(6 * number..6 * number + 6));
    }
    let end = running.interrupt();
    assert_eq!((end.code, &end.stdout[..], &end.stderr[..]), (0, "", ""));
}

#[test]
fn a_file_that_is_replaced_before_its_metadata_comes_is_read_once() {
    let folder = tempfile::tempdir().unwrap();
    let running = Running::start(folder.path(), PRINT);
    put(folder.path(), &[("t/metadata", b""), ("t/a", &stream(0, 1, 1))]);
    sync(folder.path(), &running, 0);
    put(folder.path(), &[("t/.copy", &stream(0, 1, 2))]);
    fs::rename(folder.path().join("t/.copy"), folder.path().join("t/a")).unwrap();
    sync(folder.path(), &running, 1);
    put(folder.path(), &[("t/metadata", METADATA.as_bytes())]);
    assert!(running.numbers(12).into_iter().eq(0..12));
    assert_eq!(running.interrupt().stdout, "");
}

#[test]
fn files_that_were_rotated_away_unread_are_a_loss() {
    let (folder, running) = started(METADATA);
    fs::remove_file(folder.path().join("a")).unwrap();
    put(folder.path(), &[("a_3", &packet(0, 1, 3, 0))]);
    assert!(running.numbers(6).into_iter().eq(18..24));
    put(folder.path(), &[("b_9", &packet(1, 1, 9, 0))]);
    assert!(running.numbers(6).into_iter().eq(55..61));
    let end = running.interrupt();
    for loss in ["a_3: lost 2 packets", "b_9: lost 9 packets, in files that were rotated away"] {
        assert!(end.code == 0 && end.stderr.contains(loss), "{loss}: {end:?}");
    }
}

#[test]
fn damage_costs_no_packet_after_it() {
    let (folder, running) = started(METADATA);
    let mut long = packet(0, 1, 2, 0);
    long[28..32].copy_from_slice(&(1_u32 << 24).to_le_bytes());
    let bytes =
        [b"noise".into(), packet(0, 1, 1, 0), long, packet(0, 1, 3, 0), b"more noise".into()];
    append(&folder.path().join("a"), &bytes.concat());
    assert!(running.numbers(18).into_iter().eq(6..24));
    let end = running.interrupt();
    for cause in
        ["a: at offset 128: expected a packet's magic", "has only 128 of its", "bytes 517 to 527"]
    {
        assert!(end.code == 3 && end.stderr.contains(cause), "{cause}: {end:?}");
    }
}

#[test]
fn a_packet_of_lttng_waits_for_its_metadata() {
    let uuid = "major = 1; uuid = \"00000000-0000-0000-0000-000000000001\";";
    let metadata = METADATA.replace("major = 1;", uuid) + "env { tracer_name = \"lttng-ust\"; };";
    let (folder, running) = started(&metadata);
    let with_id = |number, id| {
        let mut bytes = packet(0, 1, number, 0);
        bytes[HEAD_BYTES + 8] = id;
        bytes
    };
    append(&folder.path().join("a"), &with_id(1, 2));
    append(&folder.path().join("metadata"), b"event { name = late; id = 2; fields := ");
    sync(folder.path(), &running, 0);
    append(&folder.path().join("metadata"), b"struct { u32 n; }; };");
    assert!(running.line().ends_with("late: { cpu_id = 0 }, { n = 6 }"));
    assert!(running.numbers(5).into_iter().eq(7..12));
    append(&folder.path().join("a"), &with_id(2, 3));
    let end = running.interrupt();
    assert!(
        end.code == 0 && end.stderr.contains("packets were left unread, as its metadata"),
        "{end:?}"
    );
}

#[test]
fn a_path_is_waited_for_and_an_export_has_all_at_the_end() {
    let folder = tempfile::tempdir().unwrap();
    let running = Running::start(folder.path(), "convert trace --follow --to=ctf -o copy");
    packets::write(&folder.path().join("trace"));
    // The draft of the export shows that the input is open.
    wait_until(|| fs::read_dir(&folder).unwrap().count() == 2);
    assert_eq!(running.interrupt().code, 0);
    assert_eq!(stdout(folder.path(), "print copy"), stdout(folder.path(), "print trace"));
    let limited =
        Running::start(folder.path(), "print trace/metadata --follow --limit=40").finish();
    assert!(numbers(&limited.stdout).into_iter().eq(0..40));
}

#[test]
fn a_file_of_fxt_is_followed_through_its_replacements() {
    let folder = tempfile::tempdir().unwrap();
    let (path, instant) =
        (folder.path().join("t.fxt"), |time, name| (EventKind::Instant(None), time, name));
    let two = fxt([instant(1, "one"), instant(2, "two")]);
    fs::write(&path, &two[..two.len() - 3]).unwrap();
    let print = Running::start(folder.path(), "print t.fxt --follow");
    let copy = Running::start(folder.path(), "convert t.fxt --follow -o copy.fxt");
    assert!(print.line().contains("one"));
    append(&path, &two[two.len() - 3..]);
    assert!(print.line().contains("two"));
    wait_until(|| fs::read_dir(&folder).unwrap().count() == 2);
    // This is the last event again, cut short.
    append(&path, &two[two.len() - 16..two.len() - 3]);
    let end = copy.interrupt();
    assert_eq!((end.code, &end.stderr[..]), (0, ""));
    fs::write(folder.path().join("whole.fxt"), &two).unwrap();
    stdout(folder.path(), "convert whole.fxt -o wanted.fxt");
    let [copy, wanted] =
        ["copy", "wanted"].map(|it| stdout(folder.path(), &format!("print {it}.fxt")));
    assert!(copy == wanted && copy.contains("two"), "{copy}{wanted}");

    fs::write(folder.path().join("new"), fxt([instant(3, "three")])).unwrap();
    fs::rename(folder.path().join("new"), &path).unwrap();
    assert!(print.line().contains("three"));
    fs::write(&path, fxt([instant(4, "four"), instant(5, "five")])).unwrap();
    assert!(print.line().contains("four") && print.line().contains("five"));
    let end = print.interrupt();
    for told in
        ["warning: t.fxt: the file was replaced with", "note: t.fxt: the file was truncated"]
    {
        assert!(end.code == 0 && end.stdout.is_empty() && end.stderr.contains(told), "{end:?}");
    }
}

#[test]
fn what_cannot_be_followed_is_refused() {
    let folder = made_up::trace("1 0 tick n=1");
    let xray = run_in(folder.path(), "count @xray-fdr/tests/fixtures/threads.xray --follow");
    assert!(
        xray.code == 2 && xray.stderr.contains("--follow takes directories of CTF"),
        "{xray:?}"
    );
    let archive = "count @tracewire-cli/tests/data/profile/lttng.tar.gz --follow";
    assert!(run_in(folder.path(), archive).stderr.contains("--follow takes directories of CTF"));
    let unused = run_in(folder.path(), "count trace --from-start --timeout=1");
    assert_eq!(unused.stderr.matches("has no effect: no input is a live session").count(), 2);

    let running = Running::start(folder.path(), PRINT);
    sync(folder.path(), &running, 0);
    let end = running.interrupt();
    assert!(end.code == 3 && end.stderr.contains("do not state their size"), "{end:?}");
}
