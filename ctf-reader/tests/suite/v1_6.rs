//! CTF 1.6 on the wire, in big-endian packets put together by hand.

use ctf_core::transform::{Checksum, Compression};
use ctf_reader::{ErrorKind, Key, Limits, OpenOptions, Trace};

use crate::packets::{messages, read, write_trace};

const METADATA: &str = "
trace { major = 1; minor = 6; };
stream {
    id = 0;
    event { header_type = event_header_1; header_type_ext = event_header_1_ext; };
    packet { context_type = struct {
        uint64_t timestamp_begin, timestamp_end; uint32_t checksum; uint16_t content_size, packet_size;
        uint8_t compression_scheme, encryption_scheme, checksum;
    }; };
};
event { name = short_one; id = 1; fields = struct { uint8_t number; uint8_t list[uint8_t]; }; };
event { name = long_one; id = 300; fields = struct { uint8_t number; short a:12; short b:5; }; };";

/// Id 1 at time 5; then id 300 at time 9 in the extended form, with `a` marked as missing.
const EVENTS: &[u8] = b"\x08\0\0\x05\x01\x02\x0a\x0b\
    \xf8\0\0\0\0\0\x01\x2c\0\0\0\0\0\0\0\x09\x40\x02\0\xff\xff\xf0";

fn packet(content: &[u8], schemes: [u8; 3]) -> Vec<u8> {
    let sum =
        Checksum::from_scheme(schemes[2].into()).map_or(Ok(vec![0; 4]), |it| it.field(content, 4));
    let size = (51 + content.len() as u16).to_be_bytes();
    let times = [1u64, 10].map(u64::to_be_bytes).concat();
    [
        &0xC1FC_1FC1_u32.to_be_bytes()[..],
        &[0; 20],
        &times,
        &sum.expect("it is supported"),
        &size,
        &size,
        &schemes,
        content,
    ]
    .concat()
}

fn open(options: OpenOptions, bytes: Vec<u8>) -> (tempfile::TempDir, Trace) {
    let directory = tempfile::tempdir().expect("there is a temporary directory");
    write_trace(directory.path(), METADATA, &[("stream", bytes)]);
    let trace = options.open([&directory]).expect("the trace opens");
    (directory, trace)
}

fn show(trace: &Trace) -> Result<Vec<String>, ErrorKind> {
    trace
        .events()
        .into_owned()
        .map(|event| event.map(|it| format!("{it:?}")).map_err(|it| it.kind()))
        .collect()
}

fn key(byte: u8) -> Key {
    Key::from_bytes(&[byte; 16]).expect("it has 128 bits")
}

#[test]
fn headers_sequences_bit_fields_and_missing_fields() {
    let (_directory, trace) = open(OpenOptions::new(), packet(EVENTS, [0; 3]));
    let wanted = [
        "short_one { time: 5, number: Unsigned(1), list: Array([Unsigned(10), Unsigned(11)]) }",
        "long_one { time: 9, number: Unsigned(2), a: Absent, b: Signed(-2) }",
    ];
    assert_eq!(show(&trace).unwrap(), wanted);
}

#[test]
fn transforms_are_undone_and_a_wrong_key_gives_no_event() {
    let plain = show(&open(OpenOptions::new(), packet(EVENTS, [0; 3])).1);
    for scheme in 0..=3 {
        let compressed = Compression::from_scheme(scheme.into())
            .map_or(Ok(EVENTS.to_vec()), |it| it.compress(EVENTS));
        let bytes = packet(&key(1).encrypt(&compressed.unwrap()).unwrap(), [scheme, 1, scheme]);
        assert_eq!(show(&open(OpenOptions::new().with_key(key(1)), bytes.clone()).1), plain);
        for options in [OpenOptions::new(), OpenOptions::new().with_key(key(2))] {
            let (_directory, trace) = open(options, bytes.clone());
            assert_eq!(trace.items().next().unwrap_err().kind(), ErrorKind::Key);
        }
    }
}

#[test]
fn a_bad_sum_or_a_bomb_costs_one_packet() {
    let mut bad = packet(EVENTS, [0, 0, 3]);
    bad[55] ^= 1;
    let bomb = packet(&Compression::Gzip.compress(&[0; 100_000]).unwrap(), [2, 0, 0]);
    let options =
        OpenOptions::new().with_limits(Limits::default().with_max_decompressed_bytes(1000));
    let (_directory, trace) = open(options, [bad, bomb, packet(EVENTS, [0, 0, 1])].concat());
    let (found, notices) = read(trace.items());
    let messages = messages(&notices);
    assert_eq!((found, messages.len()), (vec![1, 2], 2));
    assert!(
        messages[0].contains("checksum") && messages[1].contains("`decompressed-bytes`"),
        "{messages:?}"
    );
}
