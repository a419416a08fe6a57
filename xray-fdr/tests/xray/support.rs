use xray_fdr::read::{Damage, Events, Item, Log};
use xray_fdr::write::Writer;
use xray_fdr::{Event, EventKind, Header};

pub(crate) fn fixture(name: &str) -> String {
    format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub(crate) fn fixture_bytes(name: &str) -> Vec<u8> {
    std::fs::read(fixture(name)).unwrap()
}

/// An event that outlives its reader.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Seen {
    pub(crate) ticks: u64,
    pub(crate) thread: u32,
    pub(crate) process: Option<u32>,
    pub(crate) cpu: u16,
    pub(crate) what: String,
}

impl From<&Event<'_>> for Seen {
    fn from(event: &Event<'_>) -> Self {
        let what = match event.kind() {
            EventKind::Entry { function_id, arguments: [], .. } => format!("enter {function_id}"),
            EventKind::Entry { function_id, arguments, .. } => {
                format!("enter {function_id} {arguments:?}")
            }
            EventKind::Exit { function_id, tail: false, .. } => format!("exit {function_id}"),
            EventKind::Exit { function_id, .. } => format!("tail {function_id}"),
            EventKind::Custom { event_type, data, .. } => {
                format!("event {event_type:?} {}", data.escape_ascii())
            }
            other => panic!("unknown kind {other:?}"),
        };
        let (thread, process) = (event.thread().id(), event.thread().process_id());
        Self { ticks: event.ticks(), thread, process, cpu: event.cpu(), what }
    }
}

pub(crate) fn drain(mut events: Events<'_>) -> (Vec<Seen>, Vec<Damage>) {
    let (mut seen, mut losses) = (Vec::new(), Vec::new());
    while let Some(item) = events.next().unwrap() {
        match item {
            Item::Event(event) => seen.push(Seen::from(&event)),
            Item::Damage(damage) => losses.push(damage),
        }
    }
    (seen, losses)
}

pub(crate) fn read(bytes: &[u8]) -> (Vec<Seen>, Vec<Damage>) {
    drain(Log::from_bytes(bytes).unwrap().events())
}

pub(crate) fn read_whole(bytes: &[u8]) -> Vec<Seen> {
    let (seen, losses) = read(bytes);
    assert_eq!(losses, []);
    seen
}

pub(crate) fn lines(seen: &[Seen]) -> Vec<String> {
    seen.iter()
        .map(|seen| format!("{} t{} c{} {}", seen.ticks, seen.thread, seen.cpu, seen.what))
        .collect()
}

pub(crate) fn write(header: Header, events: &[Event<'_>]) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new(), header).unwrap();
    for event in events {
        writer.write(event).unwrap();
    }
    writer.finish().unwrap()
}
