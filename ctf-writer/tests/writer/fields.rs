//! Every kind of field, written and read back.

use std::borrow::Cow;

use ctf_writer::{
    CtfEvent, CtfStream, CtfType, ErrorKind, Options, RawStr, Sequence, Uuid, Version,
};
use proptest::prelude::*;

use crate::support::{VERSIONS, assert_round_trip, layouts, metadata, read, record};

type Name<'a> = &'a str;
type Port = u16;

#[derive(CtfEvent, Clone, Debug, Default, PartialEq)]
struct Numbers {
    #[ctf(bits = 1)]
    flag: bool,
    #[ctf(bits = 3)]
    small: i8,
    #[ctf(bits = 61, base = 16)]
    odd: u64,
    #[ctf(align = 1)]
    unaligned: f32,
    #[ctf(bits = 100)]
    wide: i128,
    #[ctf(byte_order = big)]
    port: Port,
    #[ctf(align = 128)]
    aligned: f64,
    #[ctf(bits = 5, unit = 8)]
    low: u8,
    #[ctf(bits = 5, unit = 8)]
    high: u8,
    size: usize,
    huge: u128,
}

#[derive(CtfType, Clone, Copy, Debug, PartialEq)]
#[ctf(bits = 3)]
enum State {
    Failed = -1,
    #[ctf(name = "waiting for io")]
    Waiting = 2,
}

#[derive(CtfType, Clone, Copy, Debug, PartialEq)]
#[ctf(base = 16, labels("low" = 0..=9, "ten" = 10, "low" = 11))]
struct Level(u8);

#[derive(CtfType, Clone, Debug, PartialEq)]
#[ctf(align = 32)]
struct Pair<T> {
    first: T,
    r#int: T,
}

#[derive(CtfEvent, Clone, Debug, PartialEq)]
#[ctf(name = "all \"lists\"", log_level = 6)]
struct Lists<'a, 'b> {
    state: State,
    level: Level,
    name: Name<'a>,
    #[ctf(len = 6, encoding = ascii)]
    padded: RawStr<'b>,
    #[ctf(len_bits = 8)]
    counted: Cow<'a, str>,
    bytes: &'a [u8],
    #[ctf(bits = 3, len_bits = 5)]
    packed: Sequence<'a, u8>,
    count: u8,
    #[ctf(len = count)]
    pairs: Vec<Pair<String>>,
    #[ctf(align = 64)]
    nested: Vec<Vec<u16>>,
    grid: [[i8; 2]; 2],
    id: Uuid,
    absent: Option<Vec<u32>>,
    maybe: Option<Pair<u16>>,
}

#[derive(CtfEvent, Clone, Debug, PartialEq)]
struct Nothing;

#[derive(CtfStream, Clone, Debug, PartialEq)]
enum Plain<'a> {
    Numbers(Numbers),
    #[ctf(id = 70_000)]
    Lists(Lists<'a, 'a>),
    #[ctf(id = 31)]
    Nothing(Nothing),
}

fn lists(is_full: bool) -> Lists<'static, 'static> {
    let count = usize::from(is_full) * 2;
    Lists {
        state: if is_full { State::Failed } else { State::Waiting },
        level: Level(200),
        name: if is_full { "温度" } else { "" },
        padded: RawStr::new(&b"\xffull!!"[..count * 3]),
        counted: "seven".repeat(count).into(),
        bytes: &[0, 255][..count],
        packed: vec![5; count * 3].into(),
        count: count as u8,
        pairs: vec![Pair { first: "a".into(), r#int: "long ".repeat(60) }; count],
        nested: [vec![], vec![1, 2]][..count].into(),
        grid: [[-1, 2], [3, -4]],
        id: Uuid::from_u128(0x0123_4567_89ab_cdef << 60),
        absent: is_full.then(|| vec![7]),
        maybe: (!is_full).then_some(Pair { first: 1, r#int: 2 }),
    }
}

#[test]
fn lists_and_texts_come_back_in_every_layout() {
    let events =
        [true, false, true].map(|it| [Plain::Lists(lists(it)), Plain::Nothing(Nothing)]).concat();
    assert_round_trip!(Plain, layouts(&VERSIONS), events);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(8))]
    #[test]
    fn numbers_come_back_in_every_layout(seeds in prop::collection::vec(any::<i128>(), 1..20)) {
        let numbers = |&seed: &i128| Plain::Numbers(Numbers {
            flag: seed < 0,
            small: seed as i8 >> 5,
            odd: seed as u64 >> 3,
            unaligned: seed as f32,
            wide: seed >> 28,
            port: seed as u16,
            aligned: seed as f64,
            low: seed as u8 >> 3,
            high: seed as u8 & 31,
            size: seed as usize,
            huge: seed as u128,
        });
        let events: Vec<_> = seeds.iter().map(numbers).collect();
        assert_round_trip!(Plain, layouts(&VERSIONS), events);
    }
}

#[derive(CtfType, Clone, Debug, PartialEq)]
enum Kind {
    Circle,
    Label,
    Empty,
}

#[derive(CtfType, Clone, Debug, PartialEq)]
enum Shape {
    Circle {
        radius: f32,
        #[ctf(len = super::count)]
        holes: Vec<u8>,
    },
    Label(#[ctf(len = count)] String),
    Empty,
}

#[derive(CtfType, Clone, Debug, PartialEq)]
struct Inner {
    count: u8,
    #[ctf(len = super::count)]
    outer: Vec<u8>,
    #[ctf(len = specific_context::own)]
    far: Vec<u8>,
}

#[derive(CtfType, Clone, Debug, PartialEq)]
struct Own {
    own: u16,
}

#[derive(CtfEvent, Clone, Debug, PartialEq)]
struct Drawing {
    #[ctf(context)]
    context: Own,
    count: u8,
    kind: Kind,
    #[ctf(tag = kind)]
    shape: Shape,
    others: Vec<Shape>,
    inner: Inner,
    #[ctf(len = inner.count)]
    after: Vec<Option<Option<bool>>>,
}

#[derive(CtfStream, Clone, Debug, PartialEq)]
enum Newer {
    Drawing(Drawing),
}

fn drawing() -> Drawing {
    let circle = Shape::Circle { radius: 0.5, holes: vec![1, 2] };
    Drawing {
        context: Own { own: 1 },
        count: 2,
        kind: Kind::Circle,
        shape: circle.clone(),
        others: vec![Shape::Empty, Shape::Label("a".into()), circle],
        inner: Inner { count: 3, outer: vec![4, 5], far: vec![6] },
        after: vec![None, Some(None), Some(Some(true))],
    }
}

#[test]
fn variants_and_distant_lengths_come_back() {
    let label = Drawing { kind: Kind::Label, shape: Shape::Label("ab".into()), ..drawing() };
    let empty = Drawing { kind: Kind::Empty, shape: Shape::Empty, ..drawing() };
    assert_round_trip!(
        Newer,
        layouts(&VERSIONS[1..]),
        [drawing(), label.clone(), empty.clone()].map(Newer::Drawing)
    );
}

#[test]
fn the_default_layout_does_not_change() {
    let options = Options::new().with_byte_order(ctf_writer::ByteOrder::Little);
    insta::assert_snapshot!("tsdl", metadata::<Plain>(&options));
    insta::assert_snapshot!("variants", metadata::<Newer>(&options));
    insta::assert_snapshot!("tsdl_1_6", metadata::<Plain>(&options.with_version(Version::V1_6)));
}

#[test]
fn a_value_that_does_not_fit_is_refused_whole_and_named() {
    let numbers = |change: fn(&mut Numbers)| {
        let mut numbers = Numbers::default();
        change(&mut numbers);
        Plain::Numbers(numbers)
    };
    let cases = [
        (numbers(|it| it.small = 4), "`small` of event `numbers`: the value is too big"),
        (numbers(|it| it.small = -5), "`small`"),
        (numbers(|it| it.odd = 1 << 61), "`odd`"),
        (numbers(|it| it.wide = 1 << 99), "`wide`"),
        (Plain::Lists(Lists { name: "a\0b", ..lists(false) }), "holds a NUL"),
        (Plain::Lists(Lists { padded: "seven!!".into(), ..lists(false) }), "`padded`"),
        (Plain::Lists(Lists { counted: "x".repeat(256).into(), ..lists(false) }), "`counted`"),
        (Plain::Lists(Lists { packed: (&[8]).into(), ..lists(false) }), "`packed`"),
        (Plain::Lists(Lists { count: 1, ..lists(false) }), "not what its length says"),
    ];
    let folder = record::<Plain>(&Options::new(), |trace| {
        let mut stream = trace.stream().unwrap();
        for (event, words) in &cases {
            let error = stream.write(event).unwrap_err();
            assert!(
                error.kind() == ErrorKind::Value && error.to_string().contains(words),
                "{error}"
            );
            stream.write(&Nothing).unwrap();
        }
    });
    let events = read(&ctf_reader::Trace::open(&folder).unwrap());
    assert!(events.len() == cases.len() && events.iter().all(|it| it.starts_with("nothing")));

    record::<Newer>(&Options::new(), |trace| {
        let error = trace.stream().unwrap().write(&Drawing { kind: Kind::Empty, ..drawing() });
        assert_eq!(
            error.unwrap_err().to_string(),
            "`shape` of event `drawing`: its tag chooses another option"
        );
    });
}

#[test]
fn enums_and_newtypes_know_their_labels() {
    let labels = [State::Waiting.label(), Level(11).label(), Level(12).label()];
    assert_eq!(labels, [Some("waiting for io"), Some("low"), None]);
}
