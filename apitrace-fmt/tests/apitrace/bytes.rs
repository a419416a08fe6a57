//! Streams assembled by hand, and one from the real tracer.

use apitrace_fmt::read::{Event, Reader, detect};
use apitrace_fmt::{Api, Bitmask, Container, Enum, OwnedValue as V, StackFrame, Struct, Value};

use crate::support::{CONTAINERS, RECORDED, everything, gzip, read_whole, write};

#[test]
fn every_detail_and_type_of_value() {
    let file = gzip(&everything());
    let header = Reader::new(&file[..]).unwrap().header().clone();
    assert_eq!((header.version(), header.semantic_version()), (6, 5));
    assert_eq!(header.properties().collect::<Vec<_>>(), [(&b"k"[..], &b"v"[..])]);

    let calls = read_whole(&file);
    let call = calls[0].as_call();
    let wanted = V::Array(vec![
        V::Null,
        V::Bool(false),
        V::Bool(true),
        V::Signed(-5),
        V::Unsigned(300),
        V::Float(1.5),
        V::Double(-2.5),
        V::String(b"s\xff".into()),
        V::Blob(vec![0]),
        V::WideString(vec!['w'.into(), '☺'.into()]),
        V::Pointer(16),
        V::Enum(Enum::new([("X", 1), ("Y", -1)]), -1),
        V::Bitmask(Bitmask::new([("B", 4)]), 5),
        V::Struct(Struct::new("S", ["x"]), vec![V::Array(Vec::new())]),
        V::Pair(Box::new([V::String(b"h".into()), V::Unsigned(1)])),
    ]);
    let arguments: Vec<_> = call.arguments().collect();
    assert_eq!(arguments, [("a", Some(wanted.as_value())), ("b", Some(Value::Unsigned(8)))]);
    assert_eq!((call.input(1), call.return_value()), (None, Some(Value::Bool(true))));
    assert_eq!((call.thread(), call.is_fake(), call.is_incomplete()), (7, true, false));
    let frame = StackFrame::new().with_module("m").with_function("g").with_file("c");
    let frame = frame.with_line(9).with_offset_bytes(16);
    assert_eq!(call.backtrace().collect::<Vec<_>>(), [&frame, &frame]);
}

#[test]
fn version_0_has_no_threads_and_one_signature_per_enum_value() {
    let first = b"\x00\x00\x05\x01f\x01\x01a\x01\x00\x09\x07\x02ON\x04\x2a\x00\x01\x00\x00";
    let second = b"\x00\x05\x01\x00\x09\x07\x00\x01\x01\x00";
    let calls = read_whole(&gzip(&[&first[..], second].concat()));
    let on = Enum::new([("ON", 42)]);
    let arguments: Vec<_> = calls.iter().map(|call| call.as_call().argument(0)).collect();
    assert_eq!(arguments, [Some(Value::Enum(&on, 42)); 2]);
}

#[test]
fn version_3_has_whole_enums_and_no_threads() {
    let enter =
        b"\x03\x00\x05\x01f\x01\x01a\x01\x00\x09\x07\x02\x01A\x04\x01\x01B\x04\x01\x04\x01\x00";
    let calls = read_whole(&gzip(&[&enter[..], b"\x01\x00\x00"].concat()));
    let Some(Value::Enum(names, 1)) = calls[0].as_call().argument(0) else { panic!("{calls:?}") };
    assert_eq!((names.name_of(1), names.name_of(2), names.values().len()), (Some("A"), None, 2));
}

#[test]
fn calls_come_as_they_return_and_events_as_they_stand() {
    let file = gzip(b"\x04\0\0\0\x01f\0\0\0\x01\0\0\0\x02\0\0\x01\x02\0\x01\x01\0");
    let brief = |call: apitrace_fmt::Call<'_>| (call.number(), call.is_incomplete());
    let calls: Vec<_> = read_whole(&file).iter().map(|call| brief(call.as_call())).collect();
    assert_eq!(calls, [(2, false), (1, false), (0, true)]);

    let (mut reader, mut events) = (Reader::new(&file[..]).unwrap(), Vec::new());
    while let Some(Event::Enter(call) | Event::Leave(call)) = reader.next_event().unwrap() {
        events.push(brief(call));
    }
    assert_eq!(events, [(0, true), (1, true), (2, true), (2, false), (1, false)]);
}

#[test]
fn a_recording_of_the_real_tracer() {
    let calls = read_whole(RECORDED);
    let calls: Vec<_> = calls.iter().map(|call| call.as_call()).collect();
    assert_eq!(calls.iter().filter(|call| call.function().role().ends_frame()).count(), 3);
    assert_eq!(calls.iter().filter(|call| call.is_hidden()).count(), 3);
    let width = calls.iter().find(|call| call.name() == "glLineWidth").unwrap();
    assert_eq!(width.argument(0), Some(Value::Float(2.5)));

    let mut reader = Reader::new(RECORDED).unwrap();
    reader.next().unwrap();
    assert_eq!((reader.api(), reader.container()), (Some(Api::Gl), Container::Snappy));
}

#[test]
fn traces_are_detected_and_other_files_are_not() {
    let calls = read_whole(RECORDED);
    for container in CONTAINERS {
        for file in [write(&calls, container), write(&[], container)] {
            assert!(detect(&file[..file.len().min(4096)]).is_some(), "{container}");
        }
    }
    let text = include_bytes!("bytes.rs");
    for start in 0..text.len() {
        assert_eq!(detect(&text[start..]), None, "{start}");
    }
    for other in [&b"attention, please"[..], &gzip(text), &gzip(&[0; 64]), &[0; 4096]] {
        assert_eq!(detect(other), None);
    }
}
