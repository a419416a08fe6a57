use std::io::{self, Write};

use fuchsia_trace::read::{self, DamageKind, Item, Reader};
use fuchsia_trace::write::{Archive, Options, Sink, Writer};
use fuchsia_trace::{
    Argument, BlobType, Body, ByteOrder, Error, ErrorKind, EventKind, Numbering, Thread,
    ThreadState, Value,
};

use crate::support::{MAIN, encode_again, everything, lines, read, written};

const INSTANT: EventKind = EventKind::INSTANT;

#[test]
fn what_is_written_reads_back_from_either_sink_in_either_order() {
    let little = written(Options::new(), everything);
    let lines_read = lines(&little);
    assert_eq!(lines_read.join("\n") + "\n", include_str!("everything.txt"));

    let options = Options::new().with_byte_order(ByteOrder::Big);
    let mut memory = [0; 4099];
    let mut writer = Writer::in_buffer(&mut memory[1..], options).unwrap();
    everything(&mut writer).unwrap();
    assert_eq!(lines(writer.bytes()), lines_read);
    assert_eq!(encode_again(&little, read::Options::new(), options), written(options, everything));
}

/// Events whose thread, name and argument all follow from their ticks.
fn numbered(writer: &mut Writer<impl Sink>, ticks: impl Iterator<Item = u64>) -> Result<(), Error> {
    let kept = writer.intern("kept")?;
    ticks.into_iter().try_for_each(|n| {
        let (name, key) = (format!("name {}", n % 20_000), format!("key {}", n % 20_000));
        let arguments = [Argument::new(key.as_str(), n)];
        writer.event(INSTANT, n, Thread::new(1, n % 300), kept, name.as_str(), &arguments)
    })
}

fn count_numbered(bytes: &[u8]) -> usize {
    let (mut reader, mut count) = (Reader::from_slice(bytes, read::Options::new()), 0);
    while let Some(item) = reader.next().expect("it reads") {
        let Item::Record(record) = item else { panic!("{item:?}") };
        if let Body::Event { ticks: n, thread, category, name, .. } = *record.body() {
            let argument = record.arguments().next().expect("it has an argument");
            let found = format!("{category} {name} {}", argument.name());
            assert_eq!(found, format!("kept name {0} key {0}", n % 20_000));
            assert_eq!((thread, argument.value()), (Some(Thread::new(1, n % 300)), Value::U64(n)));
            count += 1;
        }
    }
    count
}

#[test]
fn threads_share_one_file_and_stay_right_when_the_tables_fill() {
    let writer = Writer::new(Vec::new(), Options::new()).unwrap();
    std::thread::scope(|scope| {
        for part in 0..4 {
            let mut fork = writer.fork();
            scope.spawn(move || numbered(&mut fork, part * 12_000..(part + 1) * 12_000).unwrap());
        }
    });
    assert_eq!(count_numbered(&writer.finish().unwrap()), 48_000);
}

#[test]
fn a_small_buffer_can_be_sent_on_and_reused_until_its_indexes_run_out() {
    let (mut memory, mut sent) = ([0; 16_384], Vec::new());
    let mut writer = Writer::in_buffer(&mut memory, Options::new()).unwrap();
    for batch in 0..300 {
        numbered(&mut writer, batch * 100..(batch + 1) * 100).unwrap();
        sent.extend(writer.bytes());
        writer.clear();
    }
    assert_eq!(count_numbered(&sent), 30_000);
}

#[test]
fn a_repeated_event_takes_only_its_own_words() {
    let mut memory = [0; 256];
    let mut writer = Writer::in_buffer(&mut memory, Options::new()).unwrap();
    let mut repeat = || {
        writer.event(INSTANT, 1, MAIN, "category", "name", &[Argument::new("key", 1)]).unwrap();
        writer.bytes().len()
    };
    assert_eq!(repeat() + 24, repeat());
    let size = |n| written(Options::new(), |w| (0..n).try_for_each(|_| w.log(1, MAIN, ""))).len();
    assert_eq!(size(1) + 16, size(2));
}

#[test]
fn interned_references_give_the_same_bytes_as_their_strings() {
    let kinds = [INSTANT, EventKind::DurationEnd, EventKind::Counter(1), EventKind::FlowEnd(2)];
    let old = Options::new().with_numbering(Numbering::Of2018);
    for options in [Options::new(), old, Options::new().with_byte_order(ByteOrder::Big)] {
        // Enough of them to fill the writer's buffer.
        let mut events = (0..10_000).zip(kinds.into_iter().cycle());
        let interned = written(options, |w| {
            let (thread, category, name) = (w.intern_thread(MAIN)?, w.intern("c")?, w.intern("n")?);
            events.clone().try_for_each(|(n, kind)| w.event(kind, n, thread, category, name, &[]))
        });
        let by_name = written(options, |w| {
            events.try_for_each(|(n, kind)| w.event(kind, n, MAIN, "c", "n", &[]))
        });
        assert!(interned == by_name);
    }
}

#[test]
fn a_refused_record_says_why_and_leaves_no_trace() {
    use ErrorKind::*;
    let (long, half) = ("x".repeat(32_001), "x".repeat(20_000));
    let mut memory = vec![0; 50_000];
    let mut w =
        Writer::in_buffer(&mut memory, Options::new().with_numbering(Numbering::Of2018)).unwrap();
    w.event(INSTANT, 1, MAIN, "", "", &[Argument::new("", ()); 15]).unwrap();
    let before = w.bytes().to_vec();
    let with = |value| [Argument::new("", value)];
    let refusals = [
        (
            w.event(INSTANT, 1, MAIN, "", "", &[Argument::new("", ()); 16]),
            TooManyArguments,
            "16 arguments",
        ),
        (w.event(INSTANT, 1, MAIN, "", long.as_str(), &[]), StringTooLong, "32001 bytes"),
        (
            w.event(INSTANT, 1, MAIN, "", "", &with(Value::from(long.as_str()))),
            StringTooLong,
            "allows 32000",
        ),
        (
            w.event(INSTANT, 1, MAIN, "", "", &with(Value::Blob(&[1; 40_000]))),
            RecordTooLong,
            "allows 32760",
        ),
        (
            w.event(INSTANT, 1, MAIN, "", "", &[Argument::new("", half.as_str()); 2]),
            RecordTooLong,
            "40032 bytes",
        ),
        (w.event(EventKind::DurationComplete(2), 1, MAIN, "", "", &[]), Unrepresentable, "2018"),
        (w.log(1, MAIN, long.as_str()), StringTooLong, "32001"),
        (w.backtrace(1, MAIN, &[1; 256]), Unrepresentable, "frames is 256, but FXT allows 255"),
        (w.context_switch(1, 0, 1, ThreadState(16), 2, &[]), Unrepresentable, "thread state"),
        (w.mapping(1, 1, 1, 8, 0..1, 0), Unrepresentable, "flags"),
        (w.blob("", BlobType::DATA, &[1; 60_000]), BufferFull, "60016 bytes are needed"),
        (w.large_blob("", "", &[1; 60_000]), BufferFull, "buffer is full"),
    ];
    for (outcome, kind, words) in refusals {
        let error = outcome.unwrap_err();
        assert_eq!((error.kind(), error.offset_bytes()), (kind, before.len() as u64), "{error}");
        assert!(error.to_string().contains(words), "{error}");
    }
    assert_eq!(w.bytes(), before);
    assert!(memory[before.len()..].iter().all(|&byte| byte == 0));
    assert_eq!(
        Writer::new(Vec::new(), Options::new().with_ticks_per_second(0)).unwrap_err().kind(),
        Unrepresentable
    );
}

#[test]
fn a_buffer_of_any_size_holds_only_whole_records() {
    let all = written(Options::new(), everything);
    let all_lines = lines(&all);
    for size in (0..all.len()).step_by(5) {
        let mut memory = vec![0; size];
        let error =
            Writer::in_buffer(&mut memory, Options::new()).and_then(|mut w| everything(&mut w));
        assert_eq!(error.unwrap_err().kind(), ErrorKind::BufferFull);
        assert!(memory.iter().all(|&byte| byte == 0) || all_lines.starts_with(&lines(&memory)));
    }
}

#[test]
fn a_failed_output_gets_nothing_more_and_its_error_outlives_the_fork() {
    struct FailsOnce<'a>(&'a mut usize);
    impl Write for FailsOnce<'_> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            *self.0 += 1;
            if *self.0 == 2 { Err(io::ErrorKind::StorageFull.into()) } else { Ok(bytes.len()) }
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut writes = 0;
    let mut writer = Writer::new(FailsOnce(&mut writes), Options::new()).unwrap();
    writer.fork().log(1, MAIN, "lost when the fork is dropped").unwrap();
    writer.log(2, MAIN, "never sent").unwrap();
    let error = writer.finish().err().unwrap();
    assert_eq!((io::Error::from(error).kind(), writes), (io::ErrorKind::StorageFull, 2));
}

#[test]
fn the_output_is_not_given_up_while_a_fork_lives() {
    let writer = Writer::new(Vec::new(), Options::new()).unwrap();
    let fork = writer.fork();
    assert_eq!(writer.finish().unwrap_err().kind(), ErrorKind::StillShared);
    assert_eq!(lines(&fork.finish().unwrap()).len(), 2);
}

#[test]
fn spans_nest_and_end_with_their_blocks() {
    let now = std::cell::Cell::new(0);
    let clock = || now.replace(now.get() + 1);
    let guarded = written(Options::new(), |writer| {
        let mut outer = writer.span(clock, MAIN, "c", "outer", &[])?;
        outer.span(clock, MAIN, "c", "inner", &[])?.end(&[Argument::new("n", 1)])
    });
    let by_hand = written(Options::new(), |writer| {
        writer.event(EventKind::DurationBegin, 0, MAIN, "c", "outer", &[])?;
        writer.event(EventKind::DurationBegin, 1, MAIN, "c", "inner", &[])?;
        writer.event(EventKind::DurationEnd, 2, MAIN, "c", "inner", &[Argument::new("n", 1)])?;
        writer.event(EventKind::DurationEnd, 3, MAIN, "c", "outer", &[])
    });
    assert_eq!(guarded, by_hand);
}

#[test]
fn a_span_that_cannot_end_is_reported_later() {
    let mut memory = [0; 56];
    let mut writer = Writer::in_buffer(&mut memory, Options::new().for_provider_buffer()).unwrap();
    drop(writer.span(|| 1, MAIN, "", "", &[]).unwrap());
    assert_eq!(writer.take_error().unwrap_err().kind(), ErrorKind::BufferFull);
}

#[test]
fn an_archive_keeps_providers_apart_and_drops_their_metadata() {
    let mut memory = [0; 128];
    let mut radio = Writer::in_buffer(&mut memory, Options::new().for_provider_buffer()).unwrap();
    let locked = radio.intern("locked").unwrap();
    radio.event(INSTANT, 1, MAIN, "", locked, &[]).unwrap();
    let first = radio.bytes().to_vec();
    radio.clear();
    radio.event(INSTANT, 3, MAIN, "", locked, &[]).unwrap();
    let impostor = written(Options::new().with_provider(1, "radio"), |writer| {
        writer.event(INSTANT, 2, MAIN, "", "other", &[])?;
        writer.log(2, MAIN, "cut")
    });

    let mut archive = Archive::new(Vec::new(), Options::new()).unwrap();
    assert_eq!(archive.add(1, "radio", &first).unwrap().records(), 4);
    let joined = archive.add(2, "app", &impostor[..impostor.len() - 1]).unwrap();
    assert_eq!((joined.dropped_metadata(), joined.damage()[0].kind()), (2, DamageKind::Cut));
    archive.buffer_full(2).unwrap();
    assert_eq!(archive.add(1, "radio", &memory).unwrap().damage(), []);

    let contents = read(&archive.finish().unwrap());
    assert!(matches!(contents.damage[..], [(DamageKind::BufferFull, ..)]));
    let wanted =
        ["radio", "Init", "locked", "app", "Init", "other", "Section { provider: 1", "locked"];
    assert_eq!(contents.lines.len(), wanted.len());
    assert!(
        contents.lines.iter().zip(wanted).all(|(line, part)| line.contains(part)),
        "{contents:?}"
    );
}
