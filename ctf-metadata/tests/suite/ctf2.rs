use ctf_metadata::{Metadata, Version};

use crate::{KITCHEN_SINK, field};

const BYTE: &str =
    r#"{"type": "fixed-length-unsigned-integer", "length": 8, "byte-order": "big-endian"}"#;

/// Metadata with one event, whose payload is `n`, a byte, and `x`.
fn with_field(class: &str) -> String {
    format!(
        "\x1e{{\"type\": \"preamble\", \"version\": 2}}
\x1e{{\"type\": \"field-class-alias\", \"name\": \"u8\", \"field-class\": {BYTE}}}
\x1e{{\"type\": \"data-stream-class\"}}
\x1e{{\"type\": \"event-record-class\", \"name\": \"e\", \"payload-field-class\": {{
  \"type\": \"structure\", \"member-classes\": [{{\"name\": \"n\", \"field-class\": \"u8\"}},
  {{\"name\": \"x\", \"field-class\":
    {class}
  }}]}}}}\n"
    )
}

#[test]
fn what_tsdl_lacks_prints_back_as_ctf_2_and_is_refused_as_tsdl() {
    for class in [
        r#"{"type": "fixed-length-boolean", "length": 1, "byte-order": "little-endian"}"#,
        r#"{"type": "fixed-length-bit-map", "length": 4, "byte-order": "big-endian", "flags": {"b": [[1, 2]], "a": [[0, 0]]}}"#,
        r#"{"type": "fixed-length-signed-integer", "length": 9, "byte-order": "big-endian", "bit-order": "first-to-last"}"#,
        r#"{"type": "variable-length-signed-integer", "preferred-display-base": 2, "mappings": {"low": [[-9, -1]]}}"#,
        r#"{"type": "null-terminated-string", "encoding": "utf-32be"}"#,
        r#"{"type": "dynamic-length-blob", "length-field-location": {"path": ["n"]}, "media-type": "image/png"}"#,
        r#"{"type": "static-length-array", "length": 2, "element-field-class": "u8", "minimum-alignment": 64}"#,
        r#"{"type": "optional", "selector-field-location": {"path": ["n"]}, "selector-field-ranges": [[1, 1]], "field-class": "u8"}"#,
        r#"{"type": "variant", "selector-field-location": {"path": ["n"]}, "options": [{"selector-field-ranges": [[0, 9]], "field-class": "u8"}]}"#,
    ] {
        let metadata = Metadata::parse(with_field(class)).unwrap();
        assert_eq!(Metadata::parse(metadata.to_ctf2().unwrap()).unwrap(), metadata);
        let refusal = metadata.to_tsdl().unwrap_err().to_string();
        assert!(
            refusal.starts_with("CTF 1.8 cannot express `event.fields.x` of event \"e\""),
            "{refusal}"
        );
    }
}

#[test]
fn tsdl_survives_the_way_through_ctf_2() {
    let original = Metadata::parse(KITCHEN_SINK.replace("int flag:1, :0, rest:7;", "")).unwrap();
    let converted = Metadata::parse(original.to_ctf2().unwrap()).unwrap();
    assert_eq!(converted.version(), Version::V2);
    let back = Metadata::parse(converted.to_tsdl().unwrap()).unwrap();
    assert_eq!((back.streams(), back.clocks()), (original.streams(), original.clocks()));
}

#[test]
fn null_in_a_path_is_the_struct_above() {
    let class = r#"{"type": "structure", "member-classes": [{"name": "n", "field-class": "u8"},
        {"name": "s", "field-class": {"type": "dynamic-length-string", "length-field-location": {"path": [null, "n"]}}}]}"#;
    let metadata = Metadata::parse(with_field(class)).unwrap();
    assert_eq!(field(&metadata, "x.s").depends_on().unwrap().to_string(), "event.fields.n");
}

#[test]
fn errors_give_the_fragment_the_line_and_the_property() {
    let errors = [
        r#"{"type": "static-length-string", "length": -1}"#,
        r#"{"type": "static-length-string"}"#,
        r#"{"type": "null-terminated-string", "encodnig": "utf-8"}"#,
        r#"{"type": "null-terminated-strnig"}"#,
        r#"{"type": "dynamic-length-string", "length-field-location": {"path": ["m"]}}"#,
        r#"{"type": "variable-length-unsigned-integer", "roles": ["packet-total-length"]}"#,
        r#"{"type": "null-terminated-string",}"#,
        r#""u9""#,
    ];
    insta::assert_snapshot!(
        errors.map(|it| Metadata::parse(with_field(it)).unwrap_err().to_string()).join("\n\n")
    );
}
