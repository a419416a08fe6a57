//! What a CTF tracer has lost is reported in any time range, and stays in its place in a copy.

use std::path::Path;

use serde_json::Value;
use tempfile::TempDir;

use crate::made_up::{cells, run_in, stdout};
use crate::packets::{
    EVENT_BYTES, HEAD_BYTES, METADATA, PACKET_BYTES, START, numbers, packet, put,
};

const END_TIME_OFFSET: usize = 16;

fn trace(metadata: &str, packets: &[Vec<u8>]) -> TempDir {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    put(folder.path(), &[("t/metadata", metadata.as_bytes()), ("t/s", &packets.concat())]);
    folder
}

fn ending_at(time: u64, mut packet: Vec<u8>) -> Vec<u8> {
    packet[END_TIME_OFFSET..][..8].copy_from_slice(&time.to_le_bytes());
    packet
}

/// The count of each loss, and the time at which it ends.
fn losses(folder: &Path, arguments: &str) -> Vec<(u64, u64)> {
    let lines = stdout(folder, &format!("convert {arguments} --to jsonl -o -"));
    let events = lines.lines().map(|line| serde_json::from_str(line).expect("it is JSON"));
    let number = |value: &Value| value.as_u64().expect("it is a number");
    let losses = events.filter(|event: &Value| event["kind"] == "loss");
    let end = |loss: &Value| number(&loss["time"]) + number(&loss["duration"]);
    losses.map(|loss| (number(&loss["fields"]["events"]), end(&loss))).collect()
}

#[test]
fn a_seek_into_a_packet_reports_its_loss() {
    let packets = [0, 0, 2, 7, 7].into_iter().zip(0..).map(|(lost, at)| packet(0, 1, at, lost));
    let folder = trace(METADATA, &Vec::from_iter(packets));
    let all = [(2, START + 17_000), (5, START + 23_000)];
    for (begin, expected) in [("7us", &all[..]), ("14us", &all), ("20us", &all[1..]), ("26us", &[])]
    {
        assert_eq!(losses(folder.path(), &format!("t --begin +{begin}")), expected, "{begin}");
    }
}

#[test]
fn a_copy_keeps_the_end_of_a_loss() {
    let lossy = [(1, 4), (2, 7)].map(|(at, lost)| (at, packet(0, 1, at, lost)));
    let [second, third] = lossy.map(|(at, it)| ending_at(START + 6000 * at + 5900, it));
    let packets = [packet(0, 1, 0, 0), second, third, packet(0, 1, 3, 7)];
    for clock in ["name = c;", "name = c; freq = 32768; offset = 5; offset_s = 9;"] {
        let folder = trace(&METADATA.replace("name = c;", clock), &packets);
        let expected = losses(folder.path(), "t");
        assert_eq!(expected.len(), 2);
        for selection in ["--to ctf", "--to ctf2", "--to ctf -w n<3||n>20", "--to ctf -w n<3"] {
            stdout(folder.path(), &format!("convert t {selection} -f -o copy"));
            assert_eq!(losses(folder.path(), "copy"), expected, "{clock} {selection}");
        }
    }
}

#[test]
fn a_loss_in_a_copy_ends_before_the_next_packet_begins() {
    let late = ending_at(START + 900_000, packet(0, 1, 1, 4));
    let folder = trace(METADATA, &[packet(0, 1, 0, 0), late, packet(0, 1, 2, 7)]);
    stdout(folder.path(), "convert t --to ctf -o copy");
    assert_eq!(losses(folder.path(), "copy"), [(4, START + 12_000), (3, START + 17_000)]);
}

#[test]
fn a_file_that_ends_with_an_instant_packet_is_joined_to_the_next() {
    let mut instant = ending_at(START + 6000, packet(0, 1, 1, 3));
    instant[END_TIME_OFFSET + 8..][..4].copy_from_slice(&(8 * HEAD_BYTES as u32).to_le_bytes());
    let folder = trace(&METADATA.replace("packet_seq_num", "n"), &[packet(0, 1, 0, 0), instant]);
    put(folder.path(), &[("t/s1", &packet(0, 1, 1, 3))]);
    assert_eq!(losses(folder.path(), "t"), [(3, START + 6000)]);
}

#[test]
fn a_copy_keeps_a_loss_on_its_stream_when_streams_share_a_file() {
    let packets = [packet(0, 2, 0, 0), packet(1, 2, 0, 0), packet(1, 2, 1, 7), packet(0, 2, 1, 0)];
    let folder = trace(METADATA, &packets);
    stdout(folder.path(), "convert t --to ctf -o copy");
    let warning = run_in(folder.path(), "count copy").stderr;
    assert!(warning.contains("stream_00001") && warning.contains("7 events"), "{warning}");
}

#[test]
fn a_zeroed_packet_is_damage_when_streams_share_a_file() {
    let packets =
        [packet(0, 2, 0, 0), packet(1, 2, 0, 0), vec![0; PACKET_BYTES], packet(1, 2, 1, 0)];
    let folder = trace(METADATA, &packets);
    let done = run_in(folder.path(), "count t");
    assert_eq!((done.code, done.stdout.as_str()), (3, "18\n"), "{done:?}");
    assert_eq!(stdout(folder.path(), "count t --ring"), "18\n");
}

#[test]
fn a_cut_packet_that_begins_and_ends_at_zero_gives_its_events() {
    let mut cut = ending_at(0, packet(0, 1, 0, 0));
    cut[END_TIME_OFFSET - 8..END_TIME_OFFSET].fill(0);
    cut.truncate(PACKET_BYTES - 10);
    assert_eq!(numbers(trace(METADATA, &[cut]).path(), "t"), [0, 1, 2, 3, 4]);
}

#[test]
fn a_ring_that_cannot_be_put_in_order_says_so() {
    let metadata = METADATA.replace("time timestamp_begin", "u32 a; u32 b");
    let folder =
        trace(&metadata.replace("packet_seq_num", "c"), &[1, 0].map(|at| packet(0, 1, at, 0)));
    let warning = run_in(folder.path(), "count t --ring").stderr;
    assert!(warning.contains("in the order of the file"), "{warning}");
}

/// Gives the events of `packet` the classes that have these `ids`.
fn with_ids(mut packet: Vec<u8>, ids: [u8; 6]) -> Vec<u8> {
    (0..).zip(ids).for_each(|(event, id)| packet[HEAD_BYTES + EVENT_BYTES * event + 8] = id);
    packet
}

/// The metadata, with a span's begin as class 2 and its end as class 3.
fn with_spans() -> String {
    METADATA.to_owned()
        + "event { name = f_begin; id = 2; fields := struct { u32 n; }; };
           event { name = f_end; id = 3; fields := struct { u32 n; }; };"
}

#[test]
fn spans_are_paired_by_one_shard_alone() {
    let packets = [0, 1, 2].map(|at| with_ids(packet(0, 1, at, 0), [3, 0, 0, 0, 0, 2]));
    let folder = trace(&with_spans(), &packets);
    let spans = |shard| cells(folder.path(), &format!("spans t --shard {shard}/2"), "duration");
    assert_eq!([spans(1), spans(2)].concat(), ["1000", "1000"]);
}

#[test]
fn no_span_lasts_into_the_next_session() {
    let metadata = with_spans() + "env { hostname = \"h\"; };";
    let folder = trace(&metadata, &[with_ids(packet(0, 1, 0, 0), [2, 3, 0, 0, 0, 2])]);
    let later = with_ids(packet(0, 1, 9, 0), [3, 0, 0, 2, 0, 3]);
    put(folder.path(), &[("u/metadata", metadata.as_bytes()), ("u/s", &later)]);
    assert_eq!(cells(folder.path(), "spans t u", "duration"), ["1000", "2000"]);

    let of_one_session = metadata.replace("hostname", "trace_creation_datetime = \"1\"; hostname");
    let metadata = of_one_session.as_bytes();
    put(folder.path(), &[("t/metadata", metadata), ("u/metadata", metadata)]);
    assert_eq!(cells(folder.path(), "spans t u", "duration"), ["1000", "49000", "2000"]);
}

/// The metadata, with a switch as class 2. It leaves the thread that has its event's number.
fn with_switches() -> String {
    METADATA.to_owned()
        + "event { name = sched_switch; id = 2;
           fields := struct { u8 prev_tid; u8 next_tid; u8 a; u8 b; }; };"
}

/// A packet that ends with a switch to thread 7.
fn switching(number: u64, lost: u64) -> Vec<u8> {
    let mut packet = with_ids(packet(0, 1, number, lost), [0, 0, 0, 0, 0, 2]);
    packet[HEAD_BYTES + 6 * EVENT_BYTES - 3] = 7;
    packet
}

#[test]
fn a_switch_before_a_loss_does_not_say_who_runs_after_it() {
    let plain = [(1, 3), (2, 3), (3, 8)].map(|(at, lost)| packet(0, 1, at, lost));
    let folder = trace(&with_switches(), &[switching(0, 0), plain.concat(), switching(4, 8)]);
    let stats = "stats t --by thread --begin +13us --end +14us";
    assert_eq!(cells(folder.path(), stats, "tid count"), ["null 2"]);
}

#[test]
fn a_run_ends_with_its_session_and_a_later_host_keeps_its_first_thread() {
    let folder = trace(&with_switches(), &[switching(0, 0), packet(0, 1, 1, 0)]);
    put(folder.path(), &[("u/metadata", with_switches().as_bytes()), ("u/s", &switching(9, 0))]);
    let threads = cells(folder.path(), "stats t u --by thread --sort tid", "tid count");
    assert!(threads.contains(&"59 6".to_owned()), "{threads:?}");
    stdout(folder.path(), "convert t u -o out.fxt");
    let runs = cells(folder.path(), "sched out.fxt --top 1", "running_ns");
    assert_eq!(runs, ["6000"]);
}

#[test]
fn a_switch_after_a_loss_does_not_say_who_ran_before_it() {
    let metadata = with_switches();
    for (lost, tid) in [(0, "17"), (5, "null")] {
        let last = with_ids(packet(0, 1, 2, lost), [0, 0, 0, 0, 0, 2]);
        let folder = trace(&metadata, &[packet(0, 1, 0, 0), packet(0, 1, 1, lost), last]);
        assert_eq!(
            cells(folder.path(), "stats t --by thread --end +2us", "tid count"),
            [format!("{tid} 3")]
        );
    }
}
