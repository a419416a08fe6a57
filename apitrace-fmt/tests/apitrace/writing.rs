use std::io::{self, Write};

use apitrace_fmt::read::Reader;
use apitrace_fmt::write::Writer;
use apitrace_fmt::{Container, ErrorKind, Function, Header, OwnedCall, OwnedValue, Struct};

use crate::support::{CONTAINERS, RECORDED, everything, gzip, read, read_whole, write};

fn call_with(value: OwnedValue) -> OwnedCall {
    let mut call = OwnedCall::new(&Function::new("f", ["a"]));
    call.inputs_mut()[0] = Some(value);
    call
}

#[test]
fn the_bytes_are_those_assembled_by_hand() {
    let file = gzip(&everything());
    let header = Reader::new(&file[..]).unwrap().header().clone();
    let mut writer = Writer::new(Vec::new(), &header, Container::Gzip).unwrap();
    writer.call(read_whole(&file)[0].as_call()).unwrap();
    let mut stream = Vec::new();
    io::copy(&mut flate2::read::GzDecoder::new(&writer.finish().unwrap()[..]), &mut stream)
        .unwrap();
    assert_eq!(stream, everything());
}

#[test]
fn every_container_gives_back_what_it_was_given() {
    let large = vec![call_with(OwnedValue::Blob((0..=250).cycle().take(2_200_000).collect()))];
    for calls in [read_whole(RECORDED), large] {
        for container in CONTAINERS {
            let file = write(&calls, container);
            assert!(read_whole(&file) == calls, "{container}");
            let mut reader = Reader::new(&file[..]).unwrap();
            while reader.next().unwrap().is_some() {}
            assert_eq!(reader.container(), container);
        }
    }
}

#[test]
fn what_was_flushed_survives_a_crash() {
    let call = call_with(OwnedValue::Signed(i64::MIN));
    for container in CONTAINERS {
        let mut file = Vec::new();
        let mut writer = Writer::new(&mut file, &Header::new(), container).unwrap();
        writer.call(call.as_call()).unwrap();
        writer.flush().unwrap();
        drop(writer);
        assert_eq!(read(&file).0, std::slice::from_ref(&call), "{container}");
    }
}

#[test]
fn a_refused_call_leaves_the_trace_sound() {
    let mut call = call_with(OwnedValue::Struct(Struct::new("S", ["x"]), Vec::new()));
    let mut writer = Writer::new(Vec::new(), &Header::new(), Container::Snappy).unwrap();
    assert_eq!(writer.call(call.as_call()).unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(writer.leave(0, call.as_call()).unwrap_err().kind(), ErrorKind::InvalidInput);
    call.inputs_mut()[0] = None;
    assert_eq!(writer.call(call.as_call()).unwrap(), 0);
    assert_eq!(read_whole(&writer.finish().unwrap()), [call]);
}

#[test]
fn a_full_disk_is_an_error_in_every_container() {
    for container in CONTAINERS {
        let disk: &mut dyn Write = &mut &mut [0; 8][..];
        let mut writer = Writer::new(disk, &Header::new(), container).unwrap();
        writer.call(call_with(OwnedValue::Null).as_call()).unwrap();
        assert_eq!(writer.finish().err().map(|error| error.kind()), Some(ErrorKind::Io));
    }
}
