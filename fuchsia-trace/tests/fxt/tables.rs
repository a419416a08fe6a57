//! What the resolving reader remembers: tables, tick rates, labels and blobs.

use fuchsia_trace::read::{Blobs, DamageKind, Item, Options, Reader, Record};
use fuchsia_trace::{Argument, BlobType, Body, ErrorKind, EventKind, Limits, Thread, Value, write};

use crate::support::Atom::{S, W};
use crate::support::{MAIN, drain, everything, read, read_with, trace, written};

fn each_record(bytes: &[u8], mut visit: impl FnMut(&Record<'_>)) {
    let mut reader = Reader::from_slice(bytes, Options::new());
    while let Some(item) = reader.next().expect("it reads") {
        let Item::Record(record) = item else { panic!("{item:?}") };
        visit(&record);
    }
}

#[test]
fn tables_and_rates_are_per_provider_and_can_be_redefined() {
    let define = |text| [W(0x0001_0001_0022), S(text)];
    let event = [W(0x0001_0000_0100_0024), W(3)];
    #[rustfmt::skip]
    let bytes = trace(&[
        &[W(0x0011_0010), W(0x21), W(2), W(0x0001_0033), W(1), W(1)][..], &define(b"a"), &event,
        &[W(0x0021_0010), W(0x0001_0033), W(2), W(2)], &define(b"b"), &event,
        &[W(0x0012_0010)], &event, &define(b"c"), &[W(0x0001_0033), W(3), W(3)], &event,
        &[W(0x0022_0010)], &event,
    ].concat());
    let mut seen = Vec::new();
    each_record(&bytes, |record| {
        if let Body::Event { name, thread: Some(thread), .. } = record.body() {
            seen.push(format!(
                "{} {name} {} {}",
                record.provider(),
                thread.pid(),
                record.time().unwrap()
            ));
        }
    });
    assert_eq!(
        seen,
        ["1 a 1 1500000000", "2 b 2 3", "1 a 1 1500000000", "1 c 3 1500000000", "2 b 2 3"]
    );
}

#[test]
fn repeated_provider_info_empties_the_tables() {
    let atoms = [W(0x0011_0010), W(0x0001_0033), W(1), W(1), W(0x0011_0010), W(0x0100_0024), W(3)];
    assert_eq!(read(&trace(&atoms)).damage, [(DamageKind::UndefinedThread, 48, 0)]);
}

#[test]
fn index_zero_cannot_be_defined() {
    let contents = read(&trace(&[W(0x0001_0000_0022), S(b"x"), W(0x44), W(3), W(1), W(2)]));
    assert!(contents.lines[0].ends_with(r#"category: "", name: "" }"#), "{contents:?}");
}

#[test]
fn times_are_exact_past_64_bits_and_durations_may_be_negative() {
    let bytes = written(write::Options::new().with_ticks_per_second(3), |writer| {
        writer.event(EventKind::DurationComplete(u64::MAX - 1), u64::MAX, MAIN, "", "", &[])
    });
    let mut seen = None;
    each_record(&bytes, |record| seen = record.time().zip(record.duration()));
    assert_eq!(seen, Some((6_148_914_691_236_517_205_000_000_000, -333_333_334)));
}

#[test]
fn objects_label_koids_and_the_pointers_of_their_own_process() {
    let bytes = written(write::Options::new(), |writer| {
        everything(writer)?;
        let pointer = Argument::new("elsewhere", Value::Pointer(0xf00));
        writer.event(EventKind::INSTANT, 1, Thread::new(20, 21), "", "", &[pointer])
    });
    let mut seen = Vec::new();
    each_record(&bytes, |record| {
        for argument in record.arguments() {
            seen.extend(
                record.label(argument.value()).map(|label| format!("{} {label}", argument.name())),
            );
        }
        if record.body().ticks().is_some() {
            assert_eq!(record.labels().thread(11).unwrap(), "main");
            assert_eq!(record.labels().process(11), None);
        }
    });
    assert_eq!(seen, ["process app", "pointer widget", "koid channel"]);
}

#[test]
fn old_labels_give_way_and_that_is_reported_once() {
    let bytes = written(write::Options::new(), |writer| {
        (0..1000).try_for_each(|pid| writer.name_process(pid, "p"))
    });
    let options = Options::new().with_limits(Limits::new().with_max_label_bytes(2000));
    let contents = read_with(&bytes, options);
    assert_eq!((contents.lines.len(), contents.damage.len()), (1002, 1));
    assert_eq!(contents.damage[0].0, DamageKind::LabelsForgotten);
    let mut reader = Reader::from_slice(&bytes, options);
    while reader.next().unwrap().is_some() {}
    assert!(reader.labels().process(999).is_some() && reader.labels().process(0).is_none());
}

#[test]
fn tables_over_their_limit_are_refused_by_its_name() {
    let providers: Vec<_> =
        (1..100).flat_map(|id| [W(0x0001_0010 | id << 20), W(0x7fff_0012)]).collect();
    let options = Options::new().with_limits(Limits::new().with_max_table_bytes(4 << 20));
    let error = drain(Reader::from_slice(&trace(&providers), options)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert!(error.to_string().contains("`table_bytes` of 4194304"), "{error}");
}

#[test]
fn big_blobs_are_split_and_chunks_of_one_name_join() {
    let payload: Vec<_> = (0..100_003_u32).map(|n| (n % 251) as u8).collect();
    let bytes = written(write::Options::new(), |writer| {
        writer.blob("a", BlobType::DATA, &payload)?;
        writer.blob("empty", BlobType::PERFETTO, &[])?;
        writer.blob("a", BlobType::DATA, b"tail")
    });
    let (mut blobs, mut small) =
        (Blobs::default(), Blobs::new(Limits::new().with_max_blob_bytes(50_000)));
    let mut refusals = Vec::new();
    each_record(&bytes, |record| {
        blobs.add(record).unwrap();
        refusals.extend(small.add(record).err().map(|error| error.kind()));
    });
    assert_eq!(blobs.get("a").unwrap(), [&payload[..], b"tail"].concat());
    assert_eq!(blobs.iter().last(), Some(("empty".into(), BlobType::PERFETTO, &[][..])));
    assert_eq!(refusals, [ErrorKind::Limit; 2]);
}
