//! Packets against bytes that were assembled by hand.

use ctf_writer::{ByteOrder, CtfEvent, CtfStream, Header, Options, PacketWriter, Version};

#[derive(CtfEvent)]
struct Rx<'a> {
    #[ctf(bits = 12)]
    length: u16,
    peer: Option<&'a str>,
}

#[derive(CtfStream)]
#[ctf(id = 9)]
enum Net<'a> {
    #[ctf(id = 3)]
    Rx(Rx<'a>),
}

/// One event at the time 0x10, and one that lacks its peer at `later`.
fn packet(options: Options<'_>, later: u64) -> Vec<u8> {
    let (mut times, mut bytes) = ([0x10, later, later].into_iter(), Vec::new());
    let sink = |packet: &[u8]| {
        bytes.extend(packet);
        true
    };
    let clock = || times.next().unwrap();
    let mut writer =
        PacketWriter::<Net, _, _, _>::new([0xaa; 200], clock, sink, &options.with_stream_id(7))
            .unwrap();
    writer.write(&Rx { length: 0xabc, peer: Some("e0") }).unwrap();
    writer.write(&Rx { length: 1, peer: None }).unwrap();
    assert!(writer.flush().unwrap());
    bytes
}

#[test]
fn little_endian_with_compact_headers() {
    let expected: &[&[u8]] = &[
        b"\xc1\x1f\xfc\xc1\x09\0\0\0\x07\0\0\0\0\0\0\0",
        b"\x10\0\0\0\0\0\0\0\x10\0\0\x08\0\0\0\0",
        b"\x90\x02\0\0\x90\x02\0\0",
        &[0; 16],
        b"\x03\x02\0\0\xbc\x0a\x01e0\0",
        b"\x1f\x03\0\0\0\x10\0\0\x08\0\0\0\0\x01\0\0",
    ];
    for version in [Version::V1_8, Version::V2] {
        let options = Options::new().with_version(version).with_byte_order(ByteOrder::Little);
        assert_eq!(packet(options, 0x800_0010), expected.concat());
    }
}

#[test]
fn big_endian_1_6_with_type_2_headers_and_a_missing_field() {
    let expected: &[&[u8]] = &[
        b"\xc1\xfc\x1f\xc1",
        &[0; 16],
        b"\0\0\0\x09",
        b"\0\0\0\0\0\0\0\x10\0\0\0\0\0\0\0\x11",
        b"\0\0\0\x61\0\0\0\x61",
        &[0; 16],
        b"\0\0\0\x10\0\x03\xab\xc0e0\0",
        b"\0\0\0\x11\xff\xff\0\0\0\0\0\0\0\x11\0\0\0\x03\x40\0\x10\0",
    ];
    let options = Options::new()
        .with_version(Version::V1_6)
        .with_byte_order(ByteOrder::Big)
        .with_header(Header::Large);
    assert_eq!(packet(options, 0x11), expected.concat());
}
