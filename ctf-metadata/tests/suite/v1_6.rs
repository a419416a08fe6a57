use ctf_metadata::{ByteOrder, Compiler, Length, Metadata, Role, TypeKind, Version};

use crate::field;

/// One of each form of declaration that the proposal shows.
const DECLARATIONS: &str = r#"
trace { major = 1; minor = 6; uuid = "2a6422d0-6cee-11e0-8c08-cb07d7b3a564"; word_size = 32; };
typedef integer { size = 32; signed = false; align = 32; } uint32_t;
typedef integer { size = 5; signed = true; align = 1; } int5_t;
typedef floating_point { exp_dig = 8; mant_dig = 24; byte_order = native; } float;
typedef array { length = 10; elem_type = uint32_t; } example;
typedef uint8_t bytes[4];
typedef sequence { length_type = uint8_t; elem_type = unsigned long; } longs;
typedef short shorts[unsigned char];
typedef string { encoding = ASCII; } label;
typedef unsigned long long wide;
enum <uint8_t> state { one = 1 ... 3, "other string" = 4 ... 5, next, "last" = 9, };
enum { ZERO, ONE, TWO, TEN = 10, ELEVEN, };
struct c_style { short a:12; short b:5; };
struct spelled { gcc_bitfield { unit_type = short; size = 12; } a; gcc_bitfield { unit_type = short; size = 5; } b; };
struct event_packet_header { uint32_t magic; uint8_t trace_uuid[16]; uint32_t stream_id; };
struct event_packet_context {
    uint64_t timestamp_begin; uint64_t timestamp_end; uint32_t checksum; uint32_t stream_packet_count;
    uint32_t events_discarded; uint32_t cpu_id; uint32_t content_size; uint16_t packet_size;
    uint8_t stream_packet_count_bits; uint8_t compression_scheme; uint8_t encryption_scheme; uint8_t checksum;
};
struct event_header_1 { uint5_t id; uint27_t timestamp; };
struct event_header_1_ext { uint32_t id; uint64_t timestamp; uint1_t missing_fields[NR_FIELDS]; };
struct event_header_2 { uint32_t timestamp; uint16_t id; };
struct event_header_2_ext { uint64_t timestamp; uint32_t id; uint1_t missing_fields[NR_FIELDS]; };
struct event_context { uint pid; uint16_t payload_size; };
stream {
    id = 0;
    event { header_type = event_header_2; header_type_ext = event_header_2_ext; context_type = struct event_context; };
    packet { context_type = struct event_packet_context; };
};
event {
    name = eventname; id = 0; stream = 0;
    fields = struct {
        integer { size = 16; signed = true; align = 16; } _first;
        struct { int5_t small; float real; } nameless;
        array { length = 5; elem_type = uint8_t; } five;
        sequence { length_type = int; elem_type = long; } spelled_sequence;
        long c_sequence[int];
        struct c_style c_style; struct spelled spelled;
        example ten; bytes four; longs longs; shorts shorts; label label; string text; wide wide; enum state state;
    };
};
"#;

#[test]
fn both_spellings_of_a_type_are_equal() {
    let metadata = Metadata::parse(DECLARATIONS).unwrap();
    assert_eq!(metadata.version(), Version::V1_6);
    assert_eq!(field(&metadata, "c_style"), field(&metadata, "spelled"));
    assert_eq!(field(&metadata, "c_style").alignment_bits(), 16);
    assert_eq!(field(&metadata, "c_sequence"), field(&metadata, "spelled_sequence"));
    let TypeKind::Array(longs) = field(&metadata, "c_sequence").kind() else { panic!() };
    assert!(matches!(longs.length(), Length::Prefix(length) if length.is_signed()));
    assert_eq!(longs.element().bits().unwrap().size_bits(), 32, "`long` is a word");
    assert_eq!(field(&metadata, "_first").alignment_bits(), 16, "no underscore is dropped");
}

#[test]
fn the_second_checksum_is_the_scheme() {
    let metadata = Metadata::parse(DECLARATIONS).unwrap();
    let context = metadata.streams()[0].packet_context().unwrap();
    assert_eq!(context.member("checksum").unwrap().roles(), [Role::Checksum]);
    assert_eq!(context.member("checksum_scheme").unwrap().roles(), [Role::ChecksumScheme]);
}

#[test]
fn it_prints_back_as_1_6_in_either_byte_order() {
    for order in [ByteOrder::Little, ByteOrder::Big] {
        let compiled = Compiler::new().with_native_order(order).compile(DECLARATIONS).unwrap();
        assert_eq!(compiled.warnings(), []);
        let metadata = compiled.into_metadata();
        assert_eq!(field(&metadata, "wide").bits().unwrap().byte_order(), order);
        assert_eq!(Metadata::parse(metadata.to_tsdl().unwrap()).unwrap(), metadata);
    }
}

#[test]
fn packets_of_strings_give_the_byte_order() {
    let strings = DECLARATIONS.replace('\n', "\n\0");
    let size = (32 + strings.len() as u32).to_be_bytes();
    let packet =
        [&0xC1FC_1FC1_u32.to_be_bytes()[..], &[0; 20], &size, &size, strings.as_bytes()].concat();
    let wanted = Compiler::new().with_native_order(ByteOrder::Big).compile(DECLARATIONS).unwrap();
    assert_eq!(&Metadata::parse(packet).unwrap(), wanted.metadata());
}
