//! The writer of types that are known only at run time.

use ctf_reader::Trace;
use ctf_writer::dynamic::metadata::{Clock, EventClass, Metadata, StreamClass};
use ctf_writer::dynamic::{Event, TraceWriter, Value};
use ctf_writer::{ErrorKind, Options, Version};

use crate::support::{VERSIONS, layouts, read};

/// The class `name` with `fields`, in the TSDL of CTF 1.`minor`.
fn class(minor: u8, name: &str, fields: &str) -> EventClass {
    let text = match minor {
        6 => format!(
            "trace {{ major = 1; minor = 6; }};
             stream {{ packet {{ context_type = struct {{ uint content_size; uint packet_size; }}; }}; }};
             event {{ name = {name}; fields = struct {{ {fields} }}; }};"
        ),
        _ => format!(
            "typealias integer {{ size = 8; }} := u8; trace {{ major = 1; minor = 8; byte_order = be; }};
             event {{ name = {name}; fields := struct {{ {fields} }}; }};"
        ),
    };
    Metadata::parse(text).unwrap().streams()[0].events()[0].clone()
}

fn list(numbers: &[u64]) -> Value<'static> {
    Value::List(numbers.iter().copied().map(Value::Unsigned).collect())
}

#[test]
fn classes_come_on_the_way_and_the_metadata_keeps_up() {
    for options in layouts(&VERSIONS) {
        let folder = tempfile::tempdir().unwrap();
        let mut trace = TraceWriter::create(&folder, &options).unwrap();
        let stream_class =
            trace.add_stream_class(&StreamClass::default(), Some(&Clock::new("c"))).unwrap();
        let (stream, mut expected) = (trace.add_stream(stream_class, None).unwrap(), Vec::new());
        for time in 0..40 {
            let class = trace
                .add_event_class(stream_class, &class(8, &format!("e{time}"), "string s;"))
                .unwrap();
            let text = "x".repeat(time as usize * 10);
            trace
                .write(stream, &Event::new(class, time).with_payload(&[text.as_str().into()]))
                .unwrap();
            expected.push(format!("e{time} {{ time: {time}, s: Text({text:?}) }}"));
        }
        let so_far = read(&Trace::open(&folder).unwrap());
        assert!(so_far.len() > 30 && expected.starts_with(&so_far));
        trace.add_loss(stream, 7, 2).unwrap();
        trace.finish().unwrap();
        expected.extend(["lost 2 packets".into(), "lost 7".into()]);
        assert_eq!(read(&Trace::open(&folder).unwrap()), expected);
    }
}

#[test]
fn a_numbered_stream_does_not_take_the_id_of_another() {
    let folder = tempfile::tempdir().unwrap();
    let mut trace = TraceWriter::create(&folder, &Options::new()).unwrap();
    let stream_class = StreamClass::default().with_events([class(8, "e", "u8 n;")]);
    let stream_class = trace.add_stream_class(&stream_class, Some(&Clock::new("c"))).unwrap();
    for id in [Some(1), None, None] {
        let stream = trace.add_stream(stream_class, id).unwrap();
        let event = Event::new(stream_class.event_class(0), 5);
        trace.write(stream, &event.with_payload(&[Value::Unsigned(7)])).unwrap();
    }
    trace.finish().unwrap();
    let ids: Vec<_> = Trace::open(&folder).unwrap().streams().iter().map(|it| it.id()).collect();
    assert_eq!(ids, [Some(1), Some(2), Some(3)]);
}

/// The one event of a stream without a clock, or the error.
fn written(
    version: Version,
    class: &EventClass,
    payload: &[Value<'_>],
) -> Result<String, ctf_writer::Error> {
    let folder = tempfile::tempdir().unwrap();
    let mut trace = TraceWriter::create(&folder, &Options::new().with_version(version))?;
    let stream_class =
        trace.add_stream_class(&StreamClass::default().with_events([class.clone()]), None)?;
    let stream = trace.add_stream(stream_class, None)?;
    trace.write(stream, &Event::new(stream_class.event_class(0), 0).with_payload(payload))?;
    trace.finish()?;
    Ok(read(&Trace::open(&folder).unwrap()).concat().replace("Unsigned", ""))
}

#[test]
fn lengths_move_between_fields_and_prefixes() {
    let old = class(6, "e", "uint3_t rows[uint5_t][uint8_t]; short a:12; short b:5; uint lacking;");
    let payload = [
        Value::List(vec![list(&[]), list(&[7])]),
        Value::Signed(-1),
        Value::Signed(3),
        Value::Absent,
    ];
    let expected = "e { _rows_len: (2), rows: Array([Struct({\"_value_len\": (0), \"value\": Array([])}), \
                    Struct({\"_value_len\": (1), \"value\": Array([(7)])})]), a: Signed(-1), b: Signed(3) }";
    assert_eq!(written(Version::V1_8, &old, &payload).unwrap(), expected);
    assert_eq!(written(Version::V2, &old, &payload).unwrap(), expected);
    let expected = "e { rows: Array([Array([]), Array([(7)])]), a: Signed(-1), b: Signed(3) }";
    assert_eq!(written(Version::V1_6, &old, &payload).unwrap(), expected);

    let new = class(8, "e", "u8 n; u8 data[n];");
    let written = written(Version::V1_6, &new, &[Value::Unsigned(1), list(&[9])]);
    assert_eq!(written.unwrap(), "e { n: (1), data: Array([(9)]) }");
}

#[test]
fn errors_name_the_field() {
    let class = class(8, "e", "enum : u8 { a, b } tag; variant <tag> { u8 a; u8 b[2]; } v;");
    let refusal = |version, payload: &[Value<'_>]| {
        let error = written(version, &class, payload).unwrap_err();
        assert!(error.to_string().contains("`event.fields.v` of event \"e\""), "{error}");
        error.kind()
    };
    assert_eq!(refusal(Version::V1_6, &[]), ErrorKind::Inexpressible);
    for (tag, value) in [
        (0, Value::Unsigned(256)),
        (0, Value::Signed(-1)),
        (0, "x".into()),
        (1, list(&[1])),
        (2, list(&[])),
    ] {
        assert_eq!(refusal(Version::V1_8, &[Value::Unsigned(tag), value]), ErrorKind::Value);
    }
}
