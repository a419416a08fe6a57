//! Generated Rust. `cargo xtask interop ctf-generated` compiles and runs it.

use std::fs;

use ctf_metadata::codegen::Builder;
use ctf_metadata::{ErrorKind, Metadata};

const START: &str = "typealias integer { size = 8; } := u8;
trace { major = 1; minor = 8; byte_order = le; };
stream { event.header := struct { u8 id; }; };\n";

const ODD: &str = r#"
event { name = "self"; id = 0; fields := struct { u8 type; u8 self; u8 fooBar; u8 foo_bar; u8 _1st; }; };
event { name = "a:b"; id = 1; fields := struct { enum : u8 { "x ..= \"1" = 1 ... 2, "x", "X" } c; }; };
event { name = "a_b"; id = 2; };
event { name = "a b c"; id = 3; };
event { name = "*/\n```\nfn main() {}"; id = 4; };
event { name = "温度"; id = 5; };
event { name = "stream"; id = 6; };
"#;

#[test]
fn every_kind_of_field() {
    let metadata = Metadata::parse(include_str!("../data/kitchen-sink.tsdl")).unwrap();
    insta::assert_snapshot!(Builder::new().generate(&metadata).unwrap());
}

#[test]
fn odd_names_become_identifiers_and_never_code() {
    let metadata = Metadata::parse([START, ODD].concat()).unwrap();
    insta::assert_snapshot!(Builder::new().with_crate("::tracer").generate(&metadata).unwrap());
}

#[test]
fn the_filter_changes_no_name() {
    let metadata = Metadata::parse([START, ODD].concat()).unwrap();
    let source = Builder::new().with_events(|name| name == "a_b").generate(&metadata).unwrap();
    assert!(
        source.contains("#[ctf(id = 2)]\n    AB2(AB2),\n}") && !source.contains("a:b"),
        "{source}"
    );
}

#[test]
fn the_headers_of_an_exact_stream() {
    let metadata = Metadata::parse(include_bytes!("../../../examples/lttng/metadata")).unwrap();
    let builder = Builder::new().with_exact_layout(true).with_events(|_| false);
    insta::assert_snapshot!(builder.generate(&metadata).unwrap());
}

/// The line and the message of what an exact writer refuses in `text`, which Rust types can hold.
#[cfg(test)]
fn refusal(text: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join("in.tsdl"), folder.path().join("out.rs"));
    fs::write(&input, text).unwrap();
    Builder::new().with_output(&output).compile(&input).unwrap();
    let error =
        Builder::new().with_output(&output).with_exact_layout(true).compile(&input).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Inexpressible);
    let diagnostic = &error.diagnostics()[0];
    let line = text.lines().nth(diagnostic.position().unwrap().0 - 1).unwrap();
    format!("{}\n    {}\n", diagnostic.message(), line.trim_start_matches('\x1e'))
}

#[test]
fn a_layout_that_cannot_be_written_is_an_error_at_its_line() {
    let tsdl = |stream: &str, id: u32, fields: &str| {
        let start = START.split("stream {").next().unwrap();
        let event =
            format!("event {{\nname = e;\nid = {id}; fields := struct {{\n{fields}\n}}; }};");
        format!("{start}stream {{\n{stream}\n}};\n{event}")
    };
    let header = "event.header := struct { u8 id; };";
    let sized = "packet.context := struct { u8 packet_size; u8 content_size; };";
    let ctf2 = |class: &str| {
        let payload = format!(
            r#"{{"type": "structure", "member-classes": [{{"name": "on", "field-class": {{"type": "fixed-length-boolean", "length": 8, "byte-order": "big-endian"}}}},\n{{"name": "x",\n"field-class": {class}}}]}}"#
        );
        let fragments = [
            r#"{"type": "preamble", "version": 2}"#.to_owned(),
            r#"{"type": "data-stream-class"}"#.to_owned(),
            format!(
                r#"{{"type": "event-record-class", "name": "e", "payload-field-class": {payload}}}"#
            ),
        ];
        fragments.map(|it| format!("\x1e{}\n", it.replace("\\n", "\n"))).concat()
    };
    let byte =
        r#"{"type": "fixed-length-unsigned-integer", "length": 8, "byte-order": "big-endian""#;
    let texts = [
        tsdl(header, 0, "integer { size = 3; } v;"),
        tsdl(header, 0, "u8 v;")
            .replace("u8 id;", "enum : u8 { a = 1 } id; variant <id> { u8 a; } w;"),
        tsdl("", 0, ""),
        tsdl(sized, 0, "integer { size = 3; } v;\ninteger { size = 5; byte_order = be; } w;"),
        tsdl(sized, 0, "u8 v[stream.packet.context.content_size];"),
        tsdl(header, 0, "floating_point { exp_dig = 5; mant_dig = 11; } v;"),
        tsdl("packet.context := struct {\nu8 events_discarded;\n};", 0, "u8 v;"),
        tsdl("event.header := struct {\nstruct { u8 id; } ids[2];\n};", 0, "u8 v;"),
        ctf2(r#"{"type": "variable-length-unsigned-integer"}"#),
        ctf2(r#"{"type": "null-terminated-string", "encoding": "utf-16le"}"#),
        ctf2(&format!(r#"{byte}, "bit-order": "first-to-last"}}"#)),
        ctf2(&format!(
            r#"{{"type": "optional", "selector-field-location": {{"path": ["on"]}}, "field-class": {byte}}}}}"#
        )),
        ctf2(&format!(
            r#"{{"type": "static-length-array", "length": 1, "minimum-alignment": 64, "element-field-class": {byte}}}}}"#
        )),
    ];
    insta::assert_snapshot!(texts.map(|text| refusal(&text)).concat());
}

#[test]
fn errors_come_with_their_line() {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join("in.tsdl"), folder.path().join("out.rs"));
    let compile = |event: &str| {
        fs::write(
            &input,
            format!("{START}event {{ name = e; fields := struct {{\n{event}\n}}; }};"),
        )
        .unwrap();
        let compiled = Builder::new().with_output(&output).compile(&input);
        compiled.map_err(|error| (error.kind(), error.diagnostics()[0].position()))
    };
    assert_eq!(compile("u9 v;"), Err((ErrorKind::Invalid, Some((5, 1)))));
    assert_eq!(
        compile("integer { size = 129; } _v;"),
        Err((ErrorKind::Inexpressible, Some((5, 26))))
    );
    let shared = "struct big { integer { size = 129; } v; };\n\
        event { name = a; id = 0; fields := struct big; };\n\
        event { name = b; id = 1; fields := struct { u8 v; }; };";
    fs::write(&input, format!("{START}{shared}")).unwrap();
    let error = Builder::new().with_output(&output).compile(&input).unwrap_err();
    assert_eq!(error.diagnostics()[0].position(), Some((4, 38)));
    assert!(!output.exists());
    assert_eq!(compile("u8 v;"), Ok(()));
    assert!(fs::read_to_string(&output).unwrap().contains("pub v: u8"));
    assert_eq!(
        Builder::new().compile(folder.path().join("none")).unwrap_err().kind(),
        ErrorKind::Io
    );
}
