//! Structs that differ from the trace's.

use ctf_reader::{CtfEvent, CtfStream, CtfType, ErrorKind, RawStr, Trace};
use ctf_writer::{Options, Version};
use tempfile::TempDir;

use crate::support::record;

#[derive(CtfType)]
enum State {
    Idle,
    Busy,
    Dead,
}

#[derive(CtfEvent)]
#[ctf(name = "sched:switch")]
struct Switch<'a> {
    comm: RawStr<'a>,
    #[ctf(bits = 22)]
    tid: u32,
    priority: i16,
    load: f32,
    state: State,
    cpus: [u16; 2],
    parent: Option<u8>,
}

#[derive(CtfStream)]
enum Kernel<'a> {
    Switch(Switch<'a>),
}

fn switches(version: Version) -> (TempDir, Trace) {
    let folder = record::<Kernel>(&Options::new().with_version(version), |trace| {
        let mut stream = trace.stream().unwrap();
        for (comm, state, parent) in
            [(&b"init"[..], State::Busy, Some(1)), (b"\xff", State::Dead, None)]
        {
            let comm = RawStr::new(comm);
            stream
                .write(&Switch {
                    comm,
                    tid: 4000,
                    priority: -20,
                    load: 0.5,
                    state,
                    cpus: [1, 2],
                    parent,
                })
                .unwrap();
        }
    });
    let trace = Trace::open(&folder).unwrap();
    (folder, trace)
}

/// What each event decodes to, or the end of its error.
macro_rules! decoded {
    ($version:expr, { $($fields:tt)* }) => {{
        #[derive(CtfEvent, Debug)]
        #[ctf(name = "sched:switch")]
        struct S { $($fields)* }
        let (_folder, trace) = switches($version);
        let (binding, mut events) = (trace.bind::<S>().unwrap(), trace.events());
        [(); 2].map(|()| match binding.decode(&events.next().unwrap().unwrap()) {
            Ok(decoded) => format!("{:?}", decoded.unwrap()),
            Err(error) => error.to_string().split_once("offset 0: ").unwrap().1.to_owned(),
        })
    }};
}

#[test]
fn fields_may_be_fewer_reordered_wider_or_absent() {
    let [first, _] = decoded!(Version::V1_8, {
        load: f64, priority: i128, tid: i32, cpus: Vec<u64>, state: u8, unknown: Option<String>, comm: Option<Vec<u8>>
    });
    let expected = "S { load: 0.5, priority: -20, tid: 4000, cpus: [1, 2], state: 1, unknown: None, \
                    comm: Some([105, 110, 105, 116]) }";
    assert_eq!(first, expected);
}

#[test]
fn a_value_without_a_place_is_an_error_for_its_event_alone() {
    #[derive(CtfType, Debug)]
    enum Fewer {
        Idle,
        Busy,
    }
    type Forever = &'static str;
    let of = "of event `sched:switch`";
    let [first, second] = decoded!(Version::V1_8, { comm: String });
    assert_eq!(
        (&*first, second),
        (
            "S { comm: \"init\" }",
            format!("`comm` {of} is not valid text; `RawStr` takes any bytes")
        )
    );
    let [first, second] = decoded!(Version::V2, { state: Fewer });
    assert_eq!(
        (&*first, second),
        ("S { state: Busy }", format!("`state` {of} has a value that no variant of its enum has"))
    );
    let [first, second] = decoded!(Version::V1_6, { parent: u8 });
    assert_eq!(
        (&*first, second),
        ("S { parent: 1 }", format!("`parent` {of} is marked as missing, and is no `Option`"))
    );
    assert!(
        decoded!(Version::V1_8, { comm: Forever })[0].contains("cannot be borrowed for `'static`")
    );
}

#[test]
fn a_wrong_struct_gets_every_mismatch() {
    #[derive(CtfType)]
    enum Shuffled {
        Busy,
        Idle,
    }
    #[derive(CtfEvent)]
    #[ctf(name = "sched:switch")]
    struct Wrong<'a> {
        comm: u64,
        tid: u16,
        priority: u64,
        load: i64,
        state: Shuffled,
        cpus: &'a [u16],
        parent: u8,
        pid: u32,
    }
    #[derive(CtfEvent)]
    struct Switch;

    let (folder, trace) = switches(Version::V1_8);
    let errors = [trace.bind::<Wrong>().unwrap_err(), trace.bind::<Switch>().unwrap_err()];
    assert!(errors.iter().all(|error| error.kind() == ErrorKind::Mismatch));
    let text = errors
        .map(|error| error.to_string())
        .join("\n")
        .replace(folder.path().to_str().unwrap(), "TRACE");
    let (_, text) = text.split_once("does not match the trace:\n").unwrap();
    insta::assert_snapshot!(text);
}

#[test]
fn a_new_field_gets_its_default_even_if_the_packet_has_one_of_its_name() {
    #[derive(CtfEvent)]
    #[ctf(name = "sched:switch")]
    struct Newer {
        #[ctf(default)]
        packet_size: u64,
        content_size: u64,
    }
    for version in [Version::V1_8, Version::V2] {
        let (_folder, trace) = switches(version);
        let (binding, mut events) = (trace.bind::<Newer>().unwrap(), trace.events());
        let event = binding.decode(&events.next().unwrap().unwrap()).unwrap().unwrap();
        assert!(event.packet_size == 0 && event.content_size > 0, "{version:?}");
    }
}

#[test]
fn labels_are_compared_in_any_case() {
    #[derive(CtfType)]
    #[ctf(rename_all = "SCREAMING_SNAKE_CASE")]
    enum Swapped {
        Busy,
        Idle,
    }
    #[derive(CtfEvent)]
    #[ctf(name = "sched:switch")]
    struct Wrong {
        state: Swapped,
    }
    let error = switches(Version::V1_8).1.bind::<Wrong>().unwrap_err().to_string();
    assert!(error.contains("has other values for the label `BUSY`"), "{error}");
}

#[test]
fn a_stream_with_an_id_passes_over_another_streams_event_of_the_same_name() {
    #[derive(CtfEvent, Debug, PartialEq)]
    #[ctf(id = 0)]
    enum First {
        Start { a: u8 },
    }
    #[derive(CtfEvent)]
    enum Any {
        Start { a: u8 },
    }
    let metadata = "/* CTF 1.8 */ typealias integer { size = 8; } := u8;
        trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u8 stream_id; }; };
        stream { id = 0; }; stream { id = 1; };
        event { name = start; stream_id = 0; fields := struct { u8 a; }; };
        event { name = start; stream_id = 1; fields := struct { u8 b; }; };";
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in [("metadata", metadata.as_bytes()), ("s0", &[0, 7]), ("s1", &[1, 8])] {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    let trace = Trace::open(&folder).unwrap();
    let (binding, mut events) = (trace.bind::<First>().unwrap(), trace.events());
    let decoded = [(); 2].map(|()| binding.decode(&events.next().unwrap().unwrap()).unwrap());
    assert_eq!(decoded, [Some(First::Start { a: 7 }), None]);
    assert_eq!(trace.bind::<Any>().unwrap_err().kind(), ErrorKind::Mismatch);
}

#[test]
fn a_binding_refuses_the_events_of_another_trace() {
    let ((_first, one), (_second, other)) = (switches(Version::V1_8), switches(Version::V1_8));
    let binding = one.bind::<Kernel>().unwrap();
    let error = binding.decode(&other.events().next().unwrap().unwrap()).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Unsuited);
}

#[test]
fn a_context_is_read_whole_though_another_has_some_of_its_names() {
    #[derive(CtfType, Debug, PartialEq)]
    struct Common {
        task: u8,
        level: u8,
    }
    #[derive(CtfType, Debug, PartialEq)]
    struct Own {
        level: u8,
        depth: u8,
    }
    #[derive(CtfEvent)]
    struct Step {
        #[ctf(context)]
        own: Own,
    }
    #[derive(CtfStream)]
    #[ctf(context = Common)]
    enum Steps {
        Step(Step),
    }
    let folder = record::<Steps>(&Options::new(), |trace| {
        let step = Step { own: Own { level: 3, depth: 4 } };
        trace.stream().unwrap().write_in(&Common { task: 1, level: 2 }, &step).unwrap();
    });
    let trace = Trace::open(&folder).unwrap();
    let (common, own) =
        (trace.bind_context::<Common>().unwrap(), trace.bind_context::<Own>().unwrap());
    let mut events = trace.events();
    let event = events.next().unwrap().unwrap();
    assert_eq!(common.decode(&event).unwrap(), Common { task: 1, level: 2 });
    assert_eq!(own.decode(&event).unwrap(), Own { level: 3, depth: 4 });
}
