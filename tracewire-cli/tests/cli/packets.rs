//! CTF traces with packets, laid out byte by byte so that a test can damage any of them.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::made_up::run_in;

pub(crate) const PACKET_BYTES: usize = 128;
pub(crate) const HEAD_BYTES: usize = 44;
/// The time of an event takes the first eight.
pub(crate) const EVENT_BYTES: usize = 13;
pub(crate) const EVENTS_PER_PACKET: u64 = 6;
/// The time of event 0. Each further one comes a microsecond later.
pub(crate) const START: u64 = 1 << 40;

pub(crate) const METADATA: &str = "/* CTF 1.8 */
typealias integer { size = 8; } := u8;
typealias integer { size = 32; align = 8; } := u32;
typealias integer { size = 64; align = 8; map = clock.c.value; } := time;
trace { major = 1; minor = 8; byte_order = le;
    packet.header := struct { u32 magic; u32 stream_instance_id; }; };
clock { name = c; };
stream { event.header := struct { time timestamp; u8 id; };
    packet.context := struct { time timestamp_begin; time timestamp_end; u32 content_size;
        u32 packet_size; u32 packet_seq_num; u32 events_discarded; u32 cpu_id; }; };
event { name = \"app:tick\"; id = 0; fields := struct { u32 n; }; };
event { name = \"app:list\"; id = 1; fields := struct { u8 length; u8 items[length]; }; };
";

/// The packet `number` of the stream `cpu`, one of `cpus` whose events take turns. They are numbered
/// in the order of their times.
pub(crate) fn packet(cpu: u64, cpus: u64, number: u64, discarded: u64) -> Vec<u8> {
    let numbers = (0..EVENTS_PER_PACKET).map(|it| (number * EVENTS_PER_PACKET + it) * cpus + cpu);
    let numbers = Vec::from_iter(numbers);
    let (short, time) =
        (|it: u64| (it as u32).to_le_bytes(), |n: u64| (START + 1000 * n).to_le_bytes());
    let mut bytes = [short(0xC1FC_1FC1), short(cpu)].concat();
    bytes.extend([time(numbers[0]), time(numbers[numbers.len() - 1])].concat());
    let content_bytes = HEAD_BYTES + EVENT_BYTES * numbers.len();
    let context = [8 * content_bytes as u64, 8 * PACKET_BYTES as u64, number, discarded, cpu];
    bytes.extend(context.map(short).concat());
    for n in numbers {
        bytes.extend([&time(n)[..], &[0], &short(n)].concat());
    }
    bytes.resize(PACKET_BYTES, 0);
    bytes
}

pub(crate) fn stream(cpu: u64, cpus: u64, packets: u64) -> Vec<u8> {
    (0..packets).flat_map(|number| packet(cpu, cpus, number, 0)).collect()
}

/// Writes each file, and the folders above it.
pub(crate) fn put(folder: &Path, files: &[(&str, &[u8])]) {
    for (name, bytes) in files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().expect("it is in a folder")).expect("that is writable");
        fs::write(path, bytes).expect("the folder is writable");
    }
}

/// Writes a trace of two streams and 48 events.
pub(crate) fn write(folder: &Path) {
    put(
        folder,
        &[("metadata", METADATA.as_bytes()), ("a", &stream(0, 2, 4)), ("b", &stream(1, 2, 4))],
    );
}

/// The events of JSON Lines, without the marks of losses.
pub(crate) fn events(folder: &Path, arguments: &str) -> Vec<Value> {
    let outcome = run_in(folder, &format!("convert {arguments} --to jsonl -o -"));
    assert!(matches!(outcome.code, 0 | 3), "{arguments}: {}", outcome.stderr);
    let lines = outcome.stdout.lines().map(|line| serde_json::from_str(line).expect("it is JSON"));
    lines.filter(|event: &Value| event["kind"] != "loss").collect()
}

/// The field `n` of each.
pub(crate) fn numbers(folder: &Path, arguments: &str) -> Vec<u64> {
    events(folder, arguments).iter().filter_map(|event| event["fields"]["n"].as_u64()).collect()
}
