use std::io::Write;

use apitrace_fmt::read::{Item, Reader};
use apitrace_fmt::write::Writer;
use apitrace_fmt::{Container, Error, Header, Limits, OwnedCall};

pub(crate) const CONTAINERS: [Container; 5] = [
    Container::Snappy,
    Container::Gzip,
    Container::Brotli,
    Container::Zstd,
    Container::SeekableZstd,
];

/// Recorded by apitrace 11.1 from `tests/fixtures/triangle.c`.
pub(crate) const RECORDED: &[u8] = include_bytes!("../fixtures/triangle.trace");

pub(crate) fn gzip(stream: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(stream).expect("memory takes it");
    encoder.finish().expect("memory takes it")
}

/// The calls of a file, and its damage or the reason why it does not open.
pub(crate) fn read_within(file: &[u8], limits: Limits) -> (Vec<OwnedCall>, Vec<Error>) {
    let (mut calls, mut errors) = (Vec::new(), Vec::new());
    let mut reader = match Reader::with_limits(file, limits) {
        Ok(reader) => reader,
        Err(error) => return (calls, vec![error]),
    };
    while let Some(item) = reader.next().expect("memory does not fail") {
        match item {
            Item::Call(call) => calls.push(call.into()),
            Item::Damage(damage) => errors.push(damage),
        }
    }
    (calls, errors)
}

pub(crate) fn read(file: &[u8]) -> (Vec<OwnedCall>, Vec<Error>) {
    read_within(file, Limits::new())
}

pub(crate) fn read_whole(file: &[u8]) -> Vec<OwnedCall> {
    let (calls, errors) = read(file);
    assert!(errors.is_empty(), "{errors:?}");
    calls
}

pub(crate) fn write(calls: &[OwnedCall], container: Container) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new(), &Header::new(), container).expect("it starts");
    for call in calls {
        writer.call(call.as_call()).expect("the call is sound");
    }
    writer.finish().expect("memory takes it")
}

/// A stream of version 6 with a property and one call, which has every detail and type of value.
pub(crate) fn everything() -> Vec<u8> {
    let parts: &[&[u8]] = &[
        b"\x06\x05\x01k\x01v\x00",
        b"\x00\x07\x00\x01f\x02\x01a\x01b",
        b"\x04\x02\x01\x01\x01m\x02\x01g\x03\x01c\x04\x09\x05\x10\x00\x01",
        b"\x01\x00\x0b\x0f",
        b"\x00\x01\x02\x03\x05\x04\xac\x02",
        b"\x05\x00\x00\xc0\x3f\x06\x00\x00\x00\x00\x00\x00\x04\xc0",
        b"\x07\x02s\xff\x08\x01\x00\x0f\x02w\xba\x4c\x0d\x10",
        b"\x09\x02\x02\x01X\x04\x01\x01Y\x03\x01\x03\x01",
        b"\x0a\x03\x01\x01B\x04\x05",
        b"\x0c\x04\x01S\x01\x01x\x0b\x00",
        b"\x0e\x07\x01h\x04\x01",
        b"\x05\x01\x00",
        b"\x01\x00\x01\x01\x04\x08\x02\x02\x00",
    ];
    parts.concat()
}
