use ctf_reader::metadata::Metadata;
use ctf_reader::{OpenOptions, OwnedEvent, StreamSource, Trace, Value};

fn example() -> Trace {
    Trace::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/lttng"))
        .expect("the example opens")
}

/// The one event of a big-endian stream whose payload is `fields`.
fn only_event(fields: &str, bytes: &[u8]) -> OwnedEvent {
    let text = format!(
        "trace {{ byte_order = be; }}; event {{ name = e; fields := struct {{ {fields} }}; }};"
    );
    let trace = OpenOptions::new()
        .open_with(Metadata::parse(text).expect("it is valid"), [StreamSource::bytes("s", bytes)]);
    trace.events().into_owned().next().expect("there is an event").expect("it is whole")
}

#[test]
fn a_handle_reads_only_its_own_class_of_its_own_trace() {
    let (trace, other) = (example(), example());
    let handle = |trace: &Trace, path| {
        trace.classes().find(|it| it.name() == "sample:text").unwrap().handle(path).unwrap()
    };
    let (message, cpu, foreign) =
        (handle(&trace, "msg"), handle(&trace, "cpu_id"), handle(&other, "msg"));
    let (mut events, mut seen) = (trace.events(), 0);
    while let Some(event) = events.next().unwrap() {
        assert!(event.get(&foreign).is_none());
        assert_eq!(event.get(&message).is_some(), event.name() == "sample:text");
        if let Some(message) = event.get(&message) {
            assert_eq!(message.as_text(), event.field("msg").unwrap().as_text());
            let name = format!("worker-{}", event.get(&cpu).unwrap().as_u64().unwrap());
            assert_eq!(event.field("procname").unwrap().as_text().unwrap().to_string(), name);
            seen += 1;
        }
    }
    assert!(seen > 0);
}

#[test]
fn nested_fields_and_labels_go_by_name() {
    let event = only_event(
        "struct { enum : integer { size = 8; signed = 1; } { low = -9 ... 0, odd = -1, other = 1 } b; } a;",
        &[0xff],
    );
    let field = event.as_event().field("a.b").unwrap();
    assert_eq!((field.as_i64(), field.as_u64()), (Some(-1), None));
    assert_eq!(field.labels().collect::<Vec<_>>(), ["low", "odd"]);
}

#[test]
fn small_floats_widen_exactly_and_wide_numbers_are_bytes() {
    let fields = "floating_point { exp_dig = 5; mant_dig = 11; } half[4]; integer { size = 72; byte_order = le; } wide;";
    let event = only_event(
        fields,
        &[0xc1, 0x00, 0x00, 0x01, 0x7b, 0xff, 0xfc, 0x00, 1, 2, 3, 4, 5, 6, 7, 8, 9],
    );
    let Value::Array(halves) = event.as_event().field("half").unwrap().value() else { panic!() };
    let halves: Vec<_> = halves.iter().filter_map(|half| half.as_f64()).collect();
    assert_eq!(halves, [-2.5, 2f64.powi(-24), 65504.0, f64::NEG_INFINITY]);
    assert_eq!(
        format!("{:?}", event.as_event().field("wide").unwrap()),
        "Wide(0x090807060504030201)"
    );
}

#[test]
fn ctf_2_text_is_decoded_from_its_encoding() {
    let metadata = r#"{"type": "preamble", "version": 2} {"type": "data-stream-class"}
        {"type": "event-record-class", "payload-field-class": {"type": "structure", "member-classes": [
            {"name": "a", "field-class": {"type": "null-terminated-string", "encoding": "utf-16be"}},
            {"name": "b", "field-class": {"type": "static-length-string", "length": 12, "encoding": "utf-32le"}}]}}"#;
    let bytes = b"\x01\x00\x00\x41\xd8\x3d\xde\x00\0\0\xe9\0\0\0\0\0\0\0junk";
    let trace = OpenOptions::new()
        .open_with(Metadata::parse(metadata).unwrap(), [StreamSource::bytes("s", *bytes)]);
    assert_eq!(
        format!("{:?}", trace.events().next().unwrap().unwrap()),
        r#"<unknown> { a: Text("ĀA😀"), b: Text("é") }"#
    );
}
