//! Packets put together by hand, and ways to read them.

use std::fs;
use std::ops::Range;
use std::path::Path;

use ctf_reader::metadata::Metadata;
use ctf_reader::{Item, Items, Notice, OpenOptions, StreamSource, Trace};

pub(crate) const METADATA: &str = r#"
typealias integer { size = 8; } := u8;
typealias integer { size = 16; } := u16;
typealias integer { size = 32; } := u32;
typealias integer { size = 64; } := u64;
trace {
    major = 1; minor = 8; byte_order = le; uuid = "07070707-0707-0707-0707-070707070707";
    packet.header := struct { u32 magic; u8 uuid[16]; u8 stream_instance_id; };
};
stream {
    packet.context := struct {
        u64 timestamp_begin, timestamp_end;
        u16 content_size, packet_size;
        u8 packet_seq_num, events_discarded;
    };
    event.header := struct { u8 id; u16 timestamp; };
};
event { name = sample; id = 1; fields := struct { u32 number; string note; }; };
"#;

pub(crate) const PACKET_BYTES: usize = 100;
pub(crate) const HEAD_BYTES: usize = 43;
pub(crate) const EVENT_BYTES: usize = 10;
pub(crate) const EVENTS_PER_PACKET: u64 = 5;

/// Event `n` of a stream has the number `n`, and this time.
pub(crate) fn time_of(number: u64) -> u64 {
    1000 + 10_000 * number
}

/// The packet of stream `stream` that holds the events from `5 * sequence` on.
pub(crate) fn packet(stream: u8, sequence: u64, discarded: u8) -> Vec<u8> {
    let numbers = EVENTS_PER_PACKET * sequence..EVENTS_PER_PACKET * (sequence + 1);
    let times = [numbers.start, numbers.end].map(|number| (time_of(number) - 1).to_le_bytes());
    let sizes =
        [HEAD_BYTES + 5 * EVENT_BYTES, PACKET_BYTES].map(|bytes| (8 * bytes as u16).to_le_bytes());
    let magic = 0xC1FC_1FC1_u32.to_le_bytes();
    let mut packet = [
        &magic[..],
        &[7; 16],
        &[stream],
        times.as_flattened(),
        sizes.as_flattened(),
        &[sequence as u8, discarded],
    ]
    .concat();
    for number in numbers {
        packet.extend(
            [
                &[1][..],
                &(time_of(number) as u16).to_le_bytes(),
                &(number as u32).to_le_bytes(),
                b"ok\0",
            ]
            .concat(),
        );
    }
    packet.resize(PACKET_BYTES, 0);
    packet
}

pub(crate) fn stream(id: u8, sequences: Range<u64>) -> Vec<u8> {
    sequences.flat_map(|sequence| packet(id, sequence, 0)).collect()
}

pub(crate) fn open(options: OpenOptions, sources: impl IntoIterator<Item = StreamSource>) -> Trace {
    options.open_with(Metadata::parse(METADATA).expect("the metadata is valid"), sources)
}

pub(crate) fn open_bytes(bytes: &[u8]) -> Trace {
    open(OpenOptions::new(), [StreamSource::bytes("stream", bytes)])
}

pub(crate) fn write_trace(directory: &Path, metadata: &str, files: &[(&str, Vec<u8>)]) {
    for (name, bytes) in files.iter().chain([&("metadata", metadata.into())]) {
        let path = directory.join(name);
        fs::create_dir_all(path.parent().expect("it has a parent")).expect("the directory is made");
        fs::write(path, bytes).expect("the file is written");
    }
}

/// The field `number` of each event, and the notices.
pub(crate) fn read(mut items: Items) -> (Vec<u64>, Vec<Notice>) {
    let (mut numbers, mut notices) = (Vec::new(), Vec::new());
    while let Some(item) = items.next().expect("nothing is fatal") {
        match item {
            Item::Event(event) => numbers.extend(event.field("number").and_then(|it| it.as_u64())),
            Item::Notice(notice) => notices.push(notice.clone()),
            _ => {}
        }
    }
    (numbers, notices)
}

pub(crate) fn messages(notices: &[Notice]) -> Vec<String> {
    notices.iter().map(Notice::to_string).collect()
}

pub(crate) fn numbers(ranges: &[Range<u64>]) -> Vec<u64> {
    ranges.iter().cloned().flatten().collect()
}
