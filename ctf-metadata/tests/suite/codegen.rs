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
    assert!(!output.exists());
    assert_eq!(compile("u8 v;"), Ok(()));
    assert!(fs::read_to_string(&output).unwrap().contains("pub v: u8"));
    assert_eq!(
        Builder::new().compile(folder.path().join("none")).unwrap_err().kind(),
        ErrorKind::Io
    );
}
