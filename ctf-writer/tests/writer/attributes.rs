//! The attributes that serde's users know, and types that say by hand how they are stored.

use std::fmt::{self, Display};
use std::io;
use std::num::NonZeroU16;
use std::sync::Mutex;
use std::time::Duration;

use ctf_reader::Trace;
use ctf_writer::{CtfAdapter, CtfEvent, CtfType, ErrorKind, Options, Version};

use crate::support::{VERSIONS, assert_round_trip, first_as, layouts, record, record_one, shown};

#[test]
fn a_skipped_field_needs_no_trait_to_be_written_and_a_default_to_be_read() {
    struct Handle;
    #[derive(CtfEvent)]
    enum Written {
        Job {
            id: u8,
            #[ctf(skip)]
            handle: Handle,
        },
    }
    #[derive(CtfEvent, Debug)]
    struct Job {
        #[ctf(skip)]
        cache: Vec<u8>,
        id: u8,
        #[ctf(skip, default = "io::empty")]
        input: io::Empty,
    }
    #[derive(CtfEvent, Debug)]
    #[ctf(name = "job")]
    struct Unreadable(#[ctf(skip)] io::ErrorKind);

    let folder = record_one(&Options::new(), &Written::Job { id: 7, handle: Handle });
    assert_eq!(shown(&folder), "{ id: (7) }");
    assert_eq!(first_as::<Job>(&folder).unwrap(), "Job { cache: [], id: 7, input: Empty }");
    assert!(first_as::<Unreadable>(&folder).unwrap_err().contains("has no `Default`"));
}

#[test]
fn a_default_stands_for_a_field_that_the_trace_lacks() {
    #[derive(CtfEvent)]
    enum Old {
        Retry { attempt: u8, limit: Option<u8> },
    }
    #[derive(CtfEvent, Debug)]
    struct Retry {
        #[ctf(default)]
        attempt: u8,
        #[ctf(default)]
        reason: String,
        #[ctf(default = u8::max_value)]
        limit: u8,
    }
    #[derive(CtfEvent, Debug)]
    #[ctf(name = "retry", default)]
    struct Whole {
        attempt: u8,
        pause_ms: u32,
    }
    impl Default for Whole {
        fn default() -> Self {
            Self { attempt: 1, pause_ms: 50 }
        }
    }
    let old = Options::new().with_version(Version::V1_6);
    let folder = record_one(&old, &Old::Retry { attempt: 3, limit: None });
    assert_eq!(
        first_as::<Retry>(&folder).unwrap(),
        r#"Retry { attempt: 3, reason: "", limit: 255 }"#
    );
    assert_eq!(first_as::<Whole>(&folder).unwrap(), "Whole { attempt: 3, pause_ms: 50 }");

    #[derive(CtfEvent, Debug)]
    #[ctf(name = "retry")]
    struct Lone(#[ctf(default = u8::max_value)] u8);
    #[derive(CtfEvent, Debug, Default)]
    #[ctf(name = "retry", default)]
    struct Wrapped(Whole);
    assert_eq!(first_as::<Lone>(&folder).unwrap(), "Lone(255)");
    assert_eq!(
        first_as::<Wrapped>(&folder).unwrap(),
        "Wrapped(Whole { attempt: 3, pause_ms: 50 })"
    );
}

#[derive(CtfType, Debug, PartialEq)]
#[ctf(align = 32)]
struct Peer<'a> {
    count: u8,
    #[ctf(len = count)]
    hops: Vec<u16>,
    #[ctf(flatten)]
    host: Box<Host<&'a str>>,
}

#[derive(CtfType, Debug, PartialEq)]
struct Host<T> {
    name: T,
    #[ctf(flatten)]
    ports: std::ops::Range<u16>,
}

#[test]
fn flattened_fields_are_those_of_the_struct_around_them() {
    #[derive(CtfEvent, Debug, PartialEq)]
    enum Events<'a> {
        Sent {
            #[ctf(bits = 3)]
            kind: u8,
            #[ctf(flatten)]
            peer: Peer<'a>,
            #[ctf(len = count)]
            costs: Vec<u8>,
            vlan: Option<u8>,
        },
    }
    let event = |vlan| {
        let host = Box::new(Host { name: "db", ports: 80..90 });
        Events::Sent { kind: 5, peer: Peer { count: 1, hops: vec![9], host }, costs: vec![4], vlan }
    };
    assert_round_trip!(Events, layouts(&VERSIONS), [event(None), event(Some(2))]);
    let trace = Trace::open(record_one(&Options::new(), &event(None)).path()).unwrap();
    let payload = trace.classes().next().unwrap().event_class().payload().unwrap();
    let names: Vec<_> = payload.members().iter().map(|it| it.name()).collect();
    assert_eq!(
        names,
        ["kind", "count", "hops", "name", "start", "end", "costs", "_vlan_tag", "vlan"]
    );
}

#[test]
fn transparent_and_renamed_types_are_stored_as_serde_would() {
    #[derive(CtfType, Debug, PartialEq)]
    #[ctf(transparent)]
    struct UserId {
        value: u32,
        #[ctf(skip)]
        is_checked: bool,
    }
    #[derive(CtfType, Debug, PartialEq)]
    #[ctf(rename_all = "SCREAMING_SNAKE_CASE")]
    enum Mode {
        ReadOnly,
    }
    #[derive(CtfType, Debug, PartialEq)]
    #[ctf(rename_all = "kebab-case")]
    enum Body {
        PlainText(String),
    }
    #[derive(CtfEvent, Debug, PartialEq)]
    #[ctf(rename_all = PascalCase)]
    enum Events {
        #[ctf(rename_all = "camelCase")]
        LoggedIn {
            user_id: UserId,
            mode: Mode,
            #[ctf(rename = "http.body")]
            body: Body,
            größe: u8,
        },
    }
    let user_id = UserId { value: 7, is_checked: false };
    let events = [Events::LoggedIn {
        user_id,
        mode: Mode::ReadOnly,
        body: Body::PlainText("a".into()),
        größe: 1,
    }];
    assert_round_trip!(Events, layouts(&VERSIONS[1..]), events);
    let lines = [Version::V1_8, Version::V2].map(|version| {
        let options = Options::new().with_version(version);
        let metadata = crate::support::metadata::<Events>(&options);
        assert!(metadata.contains("\"READ_ONLY\"") && metadata.contains("\"LoggedIn\""));
        shown(&record_one(&options, &events[0]))
    });
    insta::assert_snapshot!(lines.join("\n"));
}

struct Failing;

impl Display for Failing {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Err(fmt::Error)
    }
}

#[derive(CtfType)]
struct Wrapped<E, D: ?Sized> {
    #[ctf(display)]
    error: E,
    #[ctf(debug)]
    detail: Box<D>,
}

#[derive(CtfType, Debug)]
#[ctf(debug)]
#[expect(dead_code, reason = "only `Debug` reads it")]
enum Tree {
    Leaf,
    Branch(Vec<Tree>),
}

#[derive(CtfEvent)]
enum Texts<'a> {
    Failed {
        #[ctf(display)]
        why: &'a dyn Display,
        #[ctf(display, len = 4)]
        fixed: u32,
        #[ctf(debug, len_bits = 8)]
        counted: Option<&'a str>,
        inner: Wrapped<io::Error, [u8]>,
        tree: Tree,
        note: fmt::Arguments<'a>,
    },
}

fn write_texts(
    options: &Options<'_>,
    why: &dyn Display,
    fixed: u32,
) -> Result<String, ctf_writer::Error> {
    let mut outcome = Ok(());
    let folder = record::<Texts>(options, |trace| {
        outcome = trace.stream().unwrap().write(&Texts::Failed {
            why,
            fixed,
            counted: Some("a"),
            inner: Wrapped { error: io::Error::other("gone"), detail: Box::from([1]) },
            tree: Tree::Branch(vec![Tree::Leaf]),
            note: format_args!("{fixed:#x}"),
        });
    });
    outcome.map(|()| shown(&folder))
}

#[test]
fn display_and_debug_store_any_value_as_text() {
    let long = "x".repeat(1000);
    for options in layouts(&VERSIONS) {
        let line = write_texts(&options, &long, 255).unwrap().replace("_counted_len: (9), ", "");
        let rest = r#"fixed: ("255"), counted: ("Some(\"a\")"), inner: ({"error": ("gone"), "detail": ("[1]")}), tree: ("Branch([Leaf])"), note: ("0xff") }"#;
        assert_eq!(line, format!("{{ why: ({long:?}), {rest}"));
    }
    let refusals =
        [(&Failing as &dyn Display, 0), (&"a\0", 0), (&"", 10_000)].map(|(why, fixed)| {
            let error = write_texts(&Options::new(), why, fixed).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Value);
            error.to_string()
        });
    insta::assert_snapshot!(refusals.join("\n"));
}

struct Micros;

impl CtfAdapter<Duration> for Micros {
    type Stored<'a> = u64;

    fn store(duration: &Duration) -> u64 {
        duration.as_micros() as u64
    }

    fn restore(micros: u64) -> Option<Duration> {
        Some(Duration::from_micros(micros))
    }
}

/// It lends its text for writing, and copies it when it is read.
#[derive(CtfType, Debug)]
#[ctf(with = Self)]
struct Name(Mutex<()>, String);

impl CtfAdapter for Name {
    type Stored<'a> = (u8, &'a str);

    fn store(name: &Self) -> (u8, &str) {
        (name.0.is_poisoned().into(), &name.1)
    }

    fn restore((_, text): (u8, &str)) -> Option<Self> {
        Some(Self(Mutex::new(()), text.to_owned()))
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.1 == other.1
    }
}

bitflags::bitflags! {
    #[derive(Debug, PartialEq)]
    struct Foreign: u32 {
        const A = 1;
    }
}

#[derive(CtfEvent, Debug, PartialEq)]
enum Converted {
    Reply {
        #[ctf(with = Micros, bits = 24)]
        latency: Duration,
        #[ctf(as = u8)]
        count: usize,
        #[ctf(len = count)]
        names: Vec<Name>,
        #[ctf(as = "u16", base = 16)]
        status: NonZeroU16,
        #[ctf(with = ctf_writer::Bitflags)]
        flags: Foreign,
    },
}

#[test]
fn as_and_with_store_a_value_as_another_type() {
    let event = |count| Converted::Reply {
        latency: Duration::from_millis(2),
        count,
        names: vec![Name(Mutex::new(()), "a".into())],
        status: NonZeroU16::MAX,
        flags: Foreign::A,
    };
    assert_round_trip!(Converted, layouts(&VERSIONS), [event(1)]);
    let line = shown(&record_one(&Options::new(), &event(1)));
    assert!(line.starts_with("{ latency: (2000), count: (1), "), "{line}");
    assert!(line.ends_with("status: (65535), flags: (\"A\") }"), "{line}");
    record::<Converted>(&Options::new(), |trace| {
        let error = trace.stream().unwrap().write(&event(256)).unwrap_err().to_string();
        assert!(error.starts_with("`count` of event `reply`: the value cannot be converted"));
    });
}
