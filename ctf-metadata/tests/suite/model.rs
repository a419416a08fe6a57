use ctf_metadata::{ByteOrder, ErrorKind, Length, Metadata, Role, TypeKind};
use proptest::prelude::*;

use crate::{KITCHEN_SINK, field};

fn sink() -> Metadata {
    Metadata::parse(KITCHEN_SINK).expect("the sample is valid")
}

#[test]
fn printed_tsdl_gives_an_equal_model() {
    let printed = sink().to_tsdl().unwrap();
    assert_eq!(Metadata::parse(&printed).unwrap(), sink());
    insta::assert_snapshot!(printed);
}

#[test]
fn paths_lead_to_the_nearest_field_unless_absolute() {
    let metadata = sink();
    let target = |path| field(&metadata, path).depends_on().unwrap().to_string();
    assert_eq!(target("name"), "event.context.count");
    assert_eq!(target("after"), "event.fields.nested.n");
    let TypeKind::Array(inner) = field(&metadata, "nested.inner").kind() else { panic!() };
    let target = |name| inner.element().member(name).unwrap().depends_on().unwrap().to_string();
    assert_eq!(target("near"), "event.fields.nested.n");
    assert_eq!(target("far"), "event.fields.n");
    assert_eq!(field(&metadata, "per_core").length(), Some(&Length::Fixed(2)));
}

#[test]
fn an_inner_alias_hides_an_outer_one_only_in_its_scope() {
    let metadata = sink();
    let bits = field(&metadata, "n").bits().unwrap();
    assert_eq!((bits.size_bits(), bits.byte_order()), (16, ByteOrder::Little));
    let TypeKind::Array(pair) = field(&metadata, "p").kind() else { panic!() };
    assert_eq!(pair.element().bits().unwrap().size_bits(), 8);
}

#[test]
fn labels_choose_options_and_names_give_roles() {
    let metadata = sink();
    let TypeKind::Variant(variant) = field(&metadata, "value").kind() else { panic!() };
    let options: Vec<_> =
        variant.options().iter().map(|it| (it.name(), it.ranges().as_slice())).collect();
    assert_eq!(options, [(Some("small"), &[-1..=-1, 97..=97][..]), (Some("string"), &[0..=0])]);
    let context = metadata.streams()[0].packet_context().unwrap();
    assert_eq!(context.member("timestamp_end").unwrap().roles(), [Role::EndTimestamp]);
    assert_eq!(metadata.env("host").unwrap().as_str(), Some("tab\tAAé"));
}

#[test]
fn clocks_convert_exactly() {
    assert_eq!(sink().clocks()[0].nanos(1), 10_000_000_000);
    let clock = "trace { byte_order = le; }; clock { name = c; freq = 3; offset_s = 9000000000000000000; };";
    let nanos = Metadata::parse(clock).unwrap().clocks()[0].nanos(u64::MAX - 1);
    assert_eq!(nanos, 15_148_914_691_236_517_204_666_666_666);
}

#[test]
fn ctf_2_refuses_a_bit_field_by_name() {
    let error = sink().to_ctf2().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Inexpressible);
    assert_eq!(
        error.to_string(),
        "CTF 2 cannot express `event.fields.flag` of event \"all\": a GNU bit field"
    );
}

proptest! {
    #[test]
    fn an_edit_never_panics_and_what_compiles_prints_back(
        at in 0..KITCHEN_SINK.len(),
        removed in 0..12usize,
        inserted in r#"[a-z_0-9{}\[\]()<>;:=,.*"'\\/ é-]{0,3}"#,
    ) {
        let edited = [&KITCHEN_SINK[..at], &inserted, KITCHEN_SINK.get(at + removed..).unwrap_or("")].concat();
        if let Ok(metadata) = Metadata::parse(edited) {
            prop_assert_eq!(Metadata::parse(metadata.to_tsdl()?)?, metadata);
        }
    }
}

#[test]
fn a_packet_time_that_ends_in_end_does_not_move_the_clock() {
    let text = "trace { byte_order = le; }; clock { name = c; };
        stream { packet.context := struct { integer { size = 64; map = clock.c.value; } t_begin, t_end; }; };";
    let metadata = Metadata::parse(text).unwrap();
    let members = metadata.streams()[0].packet_context().unwrap().members();
    assert_eq!(
        [members[0].ty().roles(), members[1].ty().roles()],
        [[Role::Timestamp], [Role::EndTimestamp]]
    );
    assert_eq!(Metadata::parse(metadata.to_tsdl().unwrap()).unwrap(), metadata);
}
