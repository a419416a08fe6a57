use std::io::{self, Read};

use fuchsia_trace::read::{DamageKind, Input, Item, Options, RawReader, Reader};
use fuchsia_trace::write::{self, RawWriter, Sink, Writer};
use fuchsia_trace::{
    Argument, BlobType, Body, ByteOrder, Error, EventKind, KernelObjectType, Scope, Thread,
    ThreadState, Value,
};

pub(crate) const MAGIC: u64 = 0x0016_5478_4604_0010;
pub(crate) const MAIN: Thread = Thread::new(10, 11);

/// A word, which is stored in the file's byte order, or a stream, which is only padded.
#[derive(Clone, Copy)]
pub(crate) enum Atom {
    W(u64),
    S(&'static [u8]),
}

pub(crate) fn assemble(order: ByteOrder, atoms: &[Atom]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for atom in atoms {
        match (atom, order) {
            (Atom::W(word), ByteOrder::Little) => bytes.extend(word.to_le_bytes()),
            (Atom::W(word), ByteOrder::Big) => bytes.extend(word.to_be_bytes()),
            (Atom::S(stream), _) => bytes.extend(*stream),
        }
        bytes.resize(bytes.len().next_multiple_of(8), 0);
    }
    bytes
}

/// A little-endian trace of the magic record and `atoms`.
pub(crate) fn trace(atoms: &[Atom]) -> Vec<u8> {
    assemble(ByteOrder::Little, &[&[Atom::W(MAGIC)], atoms].concat())
}

/// All that a reader gives: each record but the magic as a line, and each damage.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Contents {
    pub(crate) lines: Vec<String>,
    pub(crate) damage: Vec<(DamageKind, u64, u64)>,
}

pub(crate) fn drain(mut reader: Reader<impl Input>) -> Result<Contents, Error> {
    let mut contents = Contents::default();
    while let Some(item) = reader.next()? {
        match item {
            Item::Record(record) if *record.body() == Body::Magic => {}
            Item::Record(record) => {
                let body = format!("{:?}", record.body()).replace("Some(Thread { ", "(");
                let mut line = body.replace(" })", ")");
                for argument in record.arguments() {
                    line += &format!(" {}={:?}", argument.name(), argument.value());
                }
                contents.lines.push(line);
            }
            Item::Damage(it) => {
                contents.damage.push((it.kind(), it.offset_bytes(), it.size_bytes()))
            }
        }
    }
    Ok(contents)
}

/// Gives a few bytes at a time, as a slow pipe does.
pub(crate) struct Trickle<'a>(pub(crate) &'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().min(13);
        self.0.read(&mut buffer[..length])
    }
}

/// Reads `bytes` in place, as a stream and by skipping, which must agree.
pub(crate) fn read_with(bytes: &[u8], options: Options) -> Contents {
    let contents = drain(Reader::from_slice(bytes, options)).expect("the slice reads");
    assert_eq!(drain(Reader::new(Trickle(bytes), options)).expect("the stream reads"), contents);
    let events = contents.lines.iter().filter(|line| line.starts_with("Event ")).count();
    assert_eq!(count_by_skipping(bytes, options), (events as u64, contents.damage.len()));
    contents
}

/// The numbers of events and of damage.
fn count_by_skipping(bytes: &[u8], options: Options) -> (u64, usize) {
    let (mut reader, mut events, mut damage) = (Reader::from_slice(bytes, options), 0, 0);
    loop {
        events += reader.skip_events();
        match reader.next().expect("it reads") {
            Some(Item::Record(it)) => events += u64::from(matches!(it.body(), Body::Event { .. })),
            Some(Item::Damage(_)) => damage += 1,
            None => return (events, damage),
        }
    }
}

pub(crate) fn read(bytes: &[u8]) -> Contents {
    read_with(bytes, Options::new())
}

/// The lines of a trace that must have no damage.
pub(crate) fn lines(bytes: &[u8]) -> Vec<String> {
    let contents = read(bytes);
    assert_eq!(contents.damage, []);
    contents.lines
}

/// Decodes each raw record and encodes its parts again.
pub(crate) fn encode_again(bytes: &[u8], from: Options, to: write::Options<'_>) -> Vec<u8> {
    let (mut reader, mut writer) =
        (RawReader::from_slice(bytes, from), RawWriter::new(Vec::new(), to));
    while let Some(item) = reader.next().expect("it reads") {
        let Item::Record(raw) = item else { panic!("{item:?}") };
        let (body, arguments) = raw.decode().expect("the record is sound");
        let arguments: Vec<_> =
            arguments.collect::<Result<_, _>>().expect("the arguments are sound");
        writer.record(&body, &arguments).expect("it writes");
    }
    writer.finish().expect("it finishes")
}

pub(crate) fn written(
    options: write::Options<'_>,
    fill: impl FnOnce(&mut Writer<write::Stream<Vec<u8>>>) -> Result<(), Error>,
) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new(), options).expect("it opens");
    fill(&mut writer).expect("it writes");
    writer.finish().expect("it finishes")
}

/// Writes every type of record, event and argument, but for a full buffer.
pub(crate) fn everything(writer: &mut Writer<impl Sink>) -> Result<(), Error> {
    use EventKind::*;
    let arguments = [
        Argument::new("null", ()),
        Argument::new("i32", i32::MIN),
        Argument::new("u32", u32::MAX),
        Argument::new("i64", i64::MIN),
        Argument::new("u64", u64::MAX),
        Argument::new("f64", -0.25),
        Argument::new("string", "größer"),
        Argument::new("pointer", Value::Pointer(0xf00)),
        Argument::new("koid", Value::Koid(77)),
        Argument::new("bool", true),
        Argument::new("blob", &b"\0\xff"[..]),
    ];
    let few = &arguments[1..3];
    writer.name_process(10, "app")?;
    writer.name_thread(MAIN, "main")?;
    writer.kernel_object(KernelObjectType(4), 77, "channel", few)?;
    writer.userspace_object(MAIN, 0xf00, "widget", few)?;
    writer.event(EventKind::INSTANT, 1, MAIN, "cat", "all", &arguments)?;
    let kinds =
        [Instant(Some(Scope::GLOBAL)), Counter(1), DurationBegin, DurationEnd, DurationComplete(9)];
    let linked =
        [AsyncBegin(2), AsyncInstant(2), AsyncEnd(2), FlowBegin(3), FlowStep(3), FlowEnd(3)];
    for kind in kinds.into_iter().chain(linked) {
        writer.event(kind, 2, MAIN, "cat", "kind", few)?;
    }
    writer.blob("blob", BlobType::DATA, b"123456789")?;
    writer.large_blob("cat", "bare", b"abc")?;
    writer.large_blob_event(3, MAIN, "cat", "full", few, b"de")?;
    writer.context_switch(4, 300, 11, ThreadState::BLOCKED, 12, few)?;
    writer.legacy_context_switch(5, 2, (MAIN, 20), ThreadState::DYING, (Thread::new(1, 2), 30))?;
    writer.thread_wakeup(6, 1, 11, few)?;
    writer.log(7, MAIN, "hello")?;
    writer.module(8, 10, 1, "libc.so", &[0xab; 20])?;
    writer.mapping(8, 10, 1, 5, 0x1000..0x3000, 0x40)?;
    writer.backtrace(9, MAIN, &[0x1010, 0x2020])
}
