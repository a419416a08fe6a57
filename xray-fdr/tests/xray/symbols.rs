use xray_fdr::ErrorKind;
use xray_fdr::symbols::{InstrumentationMap, SledKind};

use crate::support::{fixture, fixture_bytes};

fn open(name: &str) -> InstrumentationMap {
    InstrumentationMap::open(fixture(name)).unwrap()
}

#[test]
fn programs_give_the_ids_and_names_that_llvm_xray_extracted() {
    let names =
        |map: InstrumentationMap| (0..=10).map(|id| map.name(id).into_owned()).collect::<Vec<_>>();
    let extracted = names(open("map.yaml"));
    assert_eq!(
        [&extracted[0], &extracted[1], &extracted[10]],
        ["#0", "fibonacci(unsigned int)", "#10"]
    );
    assert_eq!(names(open("pie.elf")), extracted);
    assert_eq!(names(open("static.elf")), extracted);
}

#[test]
fn typed_event_sleds_and_compressed_lines_are_read() {
    let map = open("pie.elf");
    let note =
        map.functions().find(|function| function.name() == Some("note(unsigned int)")).unwrap();
    assert!(note.sleds().iter().any(|sled| sled.kind() == SledKind::TYPED_EVENT));
    let source = String::from_utf8(fixture_bytes("program.cpp")).unwrap();
    let line = 1 + source.lines().position(|line| line.starts_with("TRACED void note")).unwrap();
    assert!(note.location().unwrap().to_string().ends_with(&format!("program.cpp:{line}")));
    assert_eq!(open("static.elf").function(1).unwrap().location(), None);
}

#[test]
fn yaml_is_read_as_people_edit_it() {
    let text = "\u{feff}# edited\r\n- id: 3\r\n  address: 16\r\n  function: 0x10\r\n  kind: tail-exit\r\n  function-name: _Z1fv\r\n\
        - { id: 4, address: 1, function: 1, kind: function-enter,\r\n    function-name: 'it''s, odd' }\r\n\
        - { id: 5, address: 2, function: 2, kind: function-enter, function-name: '@(2)' }";
    let map = InstrumentationMap::from_bytes(text.as_bytes()).unwrap();
    assert_eq!([map.name(3), map.name(4), map.name(5)], ["f()", "it's, odd", "#5"]);
}

#[test]
fn a_bad_map_is_explained() {
    let mut uninstrumented = fixture_bytes("static.elf");
    let name = uninstrumented.windows(14).rposition(|bytes| bytes == b"xray_instr_map").unwrap();
    uninstrumented[name] = b'y';
    let cases: [(&[u8], &str); 7] = [
        (&uninstrumented, "-fxray-instrument"),
        (b"", "no sleds"),
        (b"\xff\xfe", "expected an ELF program"),
        (b"name: x", "line 1: expected a list of sleds"),
        (b"- { id: 1", "not valid YAML"),
        (b"\n- { id: 1, kind: tail-exit }", "line 2: the sled has no `address`"),
        (b"- { address: 1, kind: tail-exit, id: -1 }", "\"-1\" is not a valid `id`"),
    ];
    for (bytes, message) in cases {
        let error = InstrumentationMap::from_bytes(bytes).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::BadMap);
        assert!(error.to_string().contains(message), "{error}");
    }
}

#[test]
fn a_damaged_program_gives_a_map_or_an_error() {
    let good = fixture_bytes("pie.elf");
    for place in (0..good.len()).step_by(7) {
        let mut bytes = good.clone();
        bytes[place] ^= 0xa5;
        for bytes in [&bytes[..], &good[..place]] {
            match InstrumentationMap::from_bytes(bytes) {
                Ok(map) => assert!(map.functions().len() > 0),
                Err(error) => assert_eq!(error.kind(), ErrorKind::BadMap),
            }
        }
    }
}
