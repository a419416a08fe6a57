//! Damage stays where it is.

use std::fs;

use fuchsia_trace::EventKind;
use tempfile::tempdir;

use crate::made_up::{self, count, fxt, run_in, stdout};
use crate::packets::{
    self, EVENT_BYTES, EVENTS_PER_PACKET, HEAD_BYTES, METADATA, PACKET_BYTES, events, numbers, put,
    stream,
};

const BASIC: &[u8] = include_bytes!("../../../xray-fdr/tests/fixtures/basic.xray");
const FDR: &[u8] = include_bytes!("../../../xray-fdr/tests/fixtures/threads.xray");

#[test]
fn damage_to_one_packet_changes_no_event_of_another_under_any_jobs_and_shards() {
    let folder = tempdir().unwrap();
    let (folder, b) = (folder.path(), stream(1, 2, 5));
    put(folder, &[("t/metadata", METADATA.as_bytes()), ("t/a", &stream(0, 2, 5)), ("t/b", &b)]);
    let whole = events(folder, "t");
    assert_eq!(whole.len(), 60);
    for seed in 0..150 {
        let (mut bytes, mut rng) = (stream(0, 2, 5), fastrand::Rng::with_seed(seed));
        let victim = rng.usize(..5);
        let packet = &mut bytes[victim * PACKET_BYTES..][..PACKET_BYTES];
        // The head has the most to go wrong.
        let at = rng.usize(..[HEAD_BYTES, PACKET_BYTES][seed as usize % 2]);
        match rng.u8(..3) {
            0 => packet[at] ^= 1 << rng.u8(..8),
            1 => packet[at..].iter_mut().take(rng.usize(1..24)).for_each(|it| *it = rng.u8(..)),
            _ => packet[at..].fill(0),
        }
        put(folder, &[("t/a", &bytes)]);

        let found = events(folder, "t --jobs 1");
        let is_spared = |(n, _): &(usize, _)| n % 2 == 1 || n / 12 != victim;
        let spared: Vec<_> = whole.iter().enumerate().filter(is_spared).map(|it| it.1).collect();
        let kept: Vec<_> = found.iter().filter(|event| spared.contains(event)).collect();
        assert_eq!(kept, spared, "seed {seed}");
        assert_eq!(events(folder, "t --jobs 3"), found, "seed {seed}");

        let shards = rng.u64(2..5);
        let parts = (1..=shards).flat_map(|it| events(folder, &format!("t --shard {it}/{shards}")));
        let [mut parts, mut found] = [parts.collect(), found]
            .map(|all: Vec<_>| Vec::from_iter(all.iter().map(ToString::to_string)));
        parts.sort();
        found.sort();
        assert_eq!(parts, found, "seed {seed}");
    }
}

#[test]
fn a_late_time_does_not_reach_the_next_packet() {
    let (folder, mut bytes) = (tempdir().unwrap(), stream(0, 1, 4));
    bytes[PACKET_BYTES + HEAD_BYTES + 5 * EVENT_BYTES + 6] = 1;
    // The last event of the next packet gets an unknown id, which puts that packet in doubt.
    bytes[2 * PACKET_BYTES + HEAD_BYTES + 5 * EVENT_BYTES + 8] = 9;
    put(folder.path(), &[("t/metadata", METADATA.as_bytes()), ("t/a", &bytes)]);
    assert_eq!(numbers(folder.path(), "t"), Vec::from_iter((0..24).filter(|&n| n != 17)));
}

#[test]
fn one_wild_time_costs_one_event() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    // The first bit makes a time that no export holds, and the second one that is far too early.
    for (event, byte, bit) in [(0, 7, 0x80), (8, 7, 0x80), (0, 5, 1), (8, 5, 1)] {
        let mut bytes = stream(0, 1, 8);
        let (packet, place) = (event / EVENTS_PER_PACKET, event % EVENTS_PER_PACKET);
        bytes[packet as usize * PACKET_BYTES + HEAD_BYTES + place as usize * EVENT_BYTES + byte] ^=
            bit;
        put(folder, &[("t/metadata", METADATA.as_bytes()), ("t/a", &bytes)]);
        let others = Vec::from_iter((0..48).filter(|&n| n != event));
        assert_eq!(numbers(folder, "t --begin +0s --end +1s"), others, "{event} {byte}");
    }

    let times = (0..40).map(|n| if n == 20 { 1 << 63 } else { 1000 + n });
    put(folder, &[("wild.fxt", &fxt(times.map(|time| (EventKind::Instant(None), time, "a"))))]);
    for target in ["parquet", "csv", "fxt", "chrome", "ctf", "ctf2"] {
        let outcome = run_in(folder, &format!("convert wild.fxt --to {target} -o {target}"));
        assert_eq!(outcome.code, 0, "{target}: {}", outcome.stderr);
        assert!(
            outcome.stderr.contains("leaves out 1 of 40 events"),
            "{target}: {}",
            outcome.stderr
        );
    }
    assert_eq!([count(folder, "fxt"), count(folder, "ctf")], [39, 39]);
}

#[test]
fn relative_times_count_from_the_earliest_event() {
    let folder = tempdir().unwrap();
    let late_begin =
        [(EventKind::Instant(None), 5000, "a"), (EventKind::DurationComplete(6000), 1000, "b")];
    let bytes = fxt(late_begin);
    put(folder.path(), &[("a.fxt", &bytes)]);
    assert_eq!(count(folder.path(), "a.fxt --begin +0s"), 2);
    let both = crate::made_up::run_in(folder.path(), "count a.fxt @examples/lttng --begin +0s");
    assert!(both.stderr.contains("count from the start of each"), "{both:?}");
    assert_eq!(count(folder.path(), "a.fxt --end +1us --offset a.fxt=1s"), 1);
    let piped =
        crate::support::run_with_input(folder.path(), &["count", "-", "--begin", "+1us"], &bytes);
    assert_eq!(piped.stdout, "1\n");
}

#[test]
fn zeros_in_an_xray_log_are_no_calls() {
    let folder = tempdir().unwrap();
    for log in [BASIC, FDR] {
        let mut holed = log.to_vec();
        holed[log.len() / 64 * 32..][..96].fill(0);
        put(
            folder.path(),
            &[("whole", log), ("tail", &[log, &[0; 4096]].concat()), ("hole", &holed)],
        );
        assert_eq!(count(folder.path(), "tail"), count(folder.path(), "whole"));
        assert_eq!(run_in(folder.path(), "count hole").code, 3);
        assert!(events(folder.path(), "hole").iter().all(|event| event["id"] != 0));
    }
}

#[test]
fn zeros_after_ctf_without_packets_are_skipped() {
    let folder = tempdir().unwrap();
    made_up::write(folder.path(), "5 0 a n=1\n6 0 a n=2");
    let bytes = fs::read(folder.path().join("trace/stream")).unwrap();
    put(folder.path(), &[("trace/stream", &[&bytes[..], &[0; 1000]].concat())]);
    let outcome = run_in(folder.path(), "count trace");
    assert_eq!((outcome.code, &*outcome.stdout), (0, "2\n"));
    assert!(outcome.stderr.contains("bytes are zeros"), "{}", outcome.stderr);
}

#[test]
fn a_bad_file_among_good_ones_costs_only_itself() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    packets::write(&folder.join("t"));
    fs::create_dir(folder.join("nothing")).unwrap();
    put(
        folder,
        &[
            ("a.fxt", &fxt([(EventKind::Instant(None), 1, "a")])),
            ("empty", b""),
            ("text", b"hello"),
        ],
    );
    put(folder, &[("bad/metadata", b"/* CTF 1.8 */ trace {"), ("cut.trace", b"at\xff\0\0\0")]);
    for bad in ["empty", "text", "nothing", "bad", "cut.trace"] {
        assert_eq!(run_in(folder, &format!("count {bad}")).code, 1, "{bad}");
        let outcome = run_in(folder, &format!("count a.fxt {bad} t"));
        assert_eq!((outcome.code, &*outcome.stdout), (3, "49\n"), "{bad}");
        assert!(outcome.stderr.contains(bad), "{}", outcome.stderr);
        let lines = run_in(folder, &format!("convert {bad} a.fxt --to jsonl -o -")).stdout;
        assert_eq!(lines.matches("\"damaged\"").count(), 1, "{bad}: {lines}");
    }
    for target in ["parquet", "csv", "fxt", "chrome", "ctf"] {
        assert_eq!(run_in(folder, &format!("convert empty t --to {target} -o {target}")).code, 3);
    }
    assert_eq!(stdout(folder, "count ctf"), "48\n");
    // A path that does not exist is a slip of the user's.
    assert_eq!(run_in(folder, "count a.fxt missing").code, 1);
}

#[test]
fn metadata_that_is_cut_in_its_last_declaration_gives_the_earlier_ones() {
    let folder = tempdir().unwrap();
    packets::write(&folder.path().join("t"));
    let last = METADATA.rfind("event {").unwrap();
    for cut in (last + 1..METADATA.len() - 2).step_by(7) {
        put(folder.path(), &[("t/metadata", &METADATA.as_bytes()[..cut])]);
        let outcome = run_in(folder.path(), "count t");
        assert_eq!((outcome.code, &*outcome.stdout), (3, "48\n"), "{cut}: {}", outcome.stderr);
    }
    assert_eq!(run_in(folder.path(), "check t").code, 1);
}
