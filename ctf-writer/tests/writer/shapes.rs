//! The shapes of types that people write.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::marker::PhantomData;

use ctf_writer::{CtfEvent, CtfStream, CtfType, Options, Version};

use crate::support::{
    VERSIONS, assert_round_trip, first_as, layouts, metadata, record, record_one, shown,
};

#[derive(CtfType, Debug, PartialEq)]
struct Rgb(u8, #[ctf(name = "green")] u8, #[ctf(bits = 4)] u8);

#[derive(CtfType, Debug, PartialEq)]
enum Shape {
    Line(i8, i8),
    Dot(Rgb, #[ctf(skip)] bool),
}

/// Its parameter is no field type.
#[derive(CtfType, Debug, PartialEq)]
struct Id<T>(u64, PhantomData<T>);

#[derive(CtfType, Debug, PartialEq)]
struct Index<K: Ord, V>
where
    V: Debug,
{
    entries: BTreeMap<K, V>,
}

#[derive(CtfEvent, CtfType, Debug, PartialEq)]
#[ctf(name = "net:rx", log_level = warn)]
struct Rx<'a> {
    peer: &'a str,
}

#[derive(CtfEvent, Debug, PartialEq)]
struct Ping(u32);

#[derive(CtfEvent, CtfType, Debug, PartialEq)]
#[ctf(log_level = info)]
enum Net<'a> {
    Idle,
    #[ctf(id = 40, log_level = error)]
    TimedOut {
        after: u8,
        last: Rx<'a>,
    },
    Received(Rx<'a>),
    #[ctf(name = "moved")]
    Move(i8, i8),
    Pinged(u32),
}

#[test]
fn tuples_markers_and_bounded_parameters_are_fields() {
    #[derive(CtfEvent, Debug, PartialEq)]
    struct Drawn<'a>(
        Vec<Shape>,
        Id<std::io::ErrorKind>,
        Index<&'a str, Ping>,
        Net<'a>,
        PhantomData<&'a u8>,
    );
    #[derive(CtfStream, Debug, PartialEq)]
    enum Events<'a> {
        Drawn(Drawn<'a>),
        Ping(Ping),
        Rx(Rx<'a>),
    }
    let shapes = vec![Shape::Line(-1, 1), Shape::Dot(Rgb(1, 2, 3), false)];
    let index = Index { entries: [("a", Ping(1))].into() };
    let drawn = Drawn(shapes, Id(7, PhantomData), index, Net::Move(1, 2), PhantomData);
    let events = [Events::Drawn(drawn), Events::Ping(Ping(5)), Events::Rx(Rx { peer: "a" })];
    assert_round_trip!(Events, layouts(&VERSIONS[1..]), events);
    insta::assert_snapshot!(shown(&record_one(&Options::new(), &events[0])));
}

#[test]
fn the_variants_of_an_enum_are_events() {
    let rx = || Rx { peer: "a" };
    let events = [
        Net::Idle,
        Net::TimedOut { after: 1, last: rx() },
        Net::Received(rx()),
        Net::Move(-1, 1),
        Net::Pinged(2),
    ];
    assert_round_trip!(Net, layouts(&VERSIONS), events);
    let tsdl = metadata::<Net>(&Options::new());
    insta::assert_snapshot!(tsdl[tsdl.find("\nevent {").unwrap()..]);
}

#[test]
fn packed_structs_are_events_and_fields() {
    #[derive(CtfType, Clone, Copy, Debug, PartialEq)]
    #[repr(C, packed)]
    struct Address(u64);
    #[derive(CtfEvent, Clone, Copy, Debug, PartialEq)]
    #[repr(C, packed)]
    struct Frame {
        to: Address,
        #[ctf(as = u16)]
        length: u32,
        ports: [u16; 2],
    }
    #[derive(CtfStream, Debug, PartialEq)]
    enum Link {
        Frame(Frame),
    }
    let events = [Link::Frame(Frame { to: Address(1 << 40), length: 1500, ports: [80, 443] })];
    assert_round_trip!(Link, layouts(&VERSIONS), events);
}

#[test]
fn a_field_that_needs_no_alignment_need_not_be_copy_in_a_packed_struct() {
    #[derive(CtfType)]
    enum Kind {
        Data,
    }
    #[derive(CtfEvent)]
    #[repr(C, packed)]
    struct Head {
        kind: Kind,
        length: u32,
    }
    #[derive(CtfStream)]
    enum Link {
        Head(Head),
    }
    let folder = record_one(&Options::new(), &Link::Head(Head { kind: Kind::Data, length: 9 }));
    assert!(shown(&folder).contains("length: (9)"), "{}", shown(&folder));
}

#[test]
fn a_stream_can_declare_its_events_in_place() {
    #[derive(CtfType, Default)]
    struct Thread {
        tid: u8,
    }
    #[derive(CtfStream)]
    #[ctf(context = Thread)]
    enum Inline {
        Tick { count: u8 },
    }
    #[derive(CtfEvent, Debug)]
    struct Tick {
        tid: u8,
        count: u8,
    }
    let folder = record::<Inline>(&Options::new(), |trace| {
        trace.stream().unwrap().write_in(&Thread { tid: 1 }, &Inline::Tick { count: 2 }).unwrap();
    });
    assert_eq!(first_as::<Tick>(&folder).unwrap(), "Tick { tid: 1, count: 2 }");
}

#[test]
fn an_event_with_a_context_is_not_read_as_a_field() {
    #[derive(CtfEvent, CtfType, Debug)]
    struct Scoped {
        #[ctf(context)]
        context: (u8,),
    }
    #[derive(CtfEvent, Debug)]
    enum Outer {
        It { inner: Scoped },
    }
    let folder = record_one(&Options::new(), &Outer::It { inner: Scoped { context: (1,) } });
    assert!(first_as::<Outer>(&folder).unwrap_err().contains("is an event with a context"));
}

#[test]
fn an_option_behind_a_wrapper_is_missing_in_the_oldest_version() {
    #[derive(CtfType, Debug, PartialEq)]
    struct Maybe(Option<u8>);
    #[derive(CtfEvent, Debug, PartialEq)]
    enum Events {
        It { a: Maybe, b: Box<Option<u8>> },
    }
    let events = [Events::It { a: Maybe(None), b: Box::new(None) }];
    assert_round_trip!(Events, layouts(&[Version::V1_6]), events);
}
