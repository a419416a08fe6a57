use std::io::Write;
use std::path::Path;

use flate2::write::GzEncoder;
use fuchsia_trace::write::{Options, Stream, Writer};
use fuchsia_trace::{
    Argument, BlobType, ByteOrder, Error, EventKind, Numbering, Thread, ThreadState, Value,
};

use crate::support::{Outcome, run_with_input};

const MAIN: Thread = Thread::new(10, 11);

fn written(
    options: Options<'_>,
    fill: impl FnOnce(&mut Writer<Stream<Vec<u8>>>) -> Result<(), Error>,
) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new(), options).expect("it opens");
    fill(&mut writer).and_then(|()| writer.finish()).expect("it writes")
}

fn sample(order: ByteOrder) -> Vec<u8> {
    written(
        Options::new()
            .with_provider(1, "demo")
            .with_ticks_per_second(1_000_000)
            .with_byte_order(order),
        |trace| {
            trace.name_process(10, "app")?;
            trace.name_thread(MAIN, "main")?;
            trace.userspace_object(MAIN, 0xf00, "widget", &[])?;
            trace.blob("dump", BlobType::DATA, b"abc")?;
            let arguments = [
                Argument::new("target", Value::Pointer(0xf00)),
                Argument::new("big", u64::MAX),
                Argument::new("raw", &b"\xff"[..]),
                Argument::new("none", ()),
            ];
            trace.event(EventKind::DurationComplete(30), 10, MAIN, "ui", "draw", &arguments)?;
            trace.event(
                EventKind::Counter(7),
                20,
                MAIN,
                "ui",
                "load",
                &[Argument::new("cpu", 0.5)],
            )?;
            trace.log(30, MAIN, "\x1b[2Jdone")?;
            trace.context_switch(40, 1, 11, ThreadState::BLOCKED, 12, &[])?;
            trace.legacy_context_switch(
                45,
                1,
                (Thread::new(10, 12), 1),
                ThreadState::DEAD,
                (MAIN, 2),
            )?;
            trace.thread_wakeup(50, 1, 11, &[Argument::new("weight", 2)])?;
            trace.backtrace(60, MAIN, &[0x10, 0x20])
        },
    )
}

fn many_events() -> Vec<u8> {
    written(Options::new(), |trace| {
        (0..20_000).try_for_each(|n| trace.event(EventKind::INSTANT, n * n, MAIN, "", "tick", &[]))
    })
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("it compresses")
}

fn piped(args: &[&str], input: &[u8]) -> Outcome {
    run_with_input(Path::new("."), &[args, &["-"]].concat(), input)
}

fn clean(args: &[&str], input: &[u8]) -> String {
    let outcome = piped(args, input);
    assert_eq!((outcome.code, outcome.stderr.as_str()), (0, ""));
    outcome.stdout
}

#[test]
fn print() {
    insta::assert_snapshot!(clean(&["print"], &sample(ByteOrder::Little)));
}

#[test]
fn json_lines() {
    insta::assert_snapshot!(clean(&["convert", "--to=jsonl", "-o-"], &sample(ByteOrder::Little)));
}

#[test]
fn info() {
    insta::assert_snapshot!(clean(&["info"], &gzip(&sample(ByteOrder::Big))));
}

#[test]
fn any_order_and_wrapping_is_detected_with_or_without_the_magic() {
    for bytes in [ByteOrder::Little, ByteOrder::Big].map(sample) {
        for input in [&bytes[..], &bytes[8..], &gzip(&bytes), &gzip(&bytes[8..])] {
            assert_eq!(clean(&["count"], input), "7\n");
        }
    }
    assert_eq!(clean(&["count", "--begin", "+30us"], &sample(ByteOrder::Little)), "4\n");
}

#[test]
fn the_numbering_of_2018_is_an_option() {
    let bytes = written(Options::new().with_numbering(Numbering::Of2018), |trace| {
        trace.event(EventKind::FlowBegin(1), 1, MAIN, "", "", &[])
    });
    assert!(clean(&["print", "--fxt-2018"], &bytes).contains("flow_begin"));
    assert!(clean(&["print"], &bytes).contains("async_end"));
}

#[test]
fn a_cut_trace_gives_its_whole_events_and_says_where_it_ends() {
    let bytes = sample(ByteOrder::Little);
    let cut = &bytes[..bytes.len() - 3];
    let outcome = piped(&["count"], cut);
    assert_eq!((outcome.code, outcome.stdout.as_str()), (3, "6\n"));
    assert!(outcome.stderr.contains(&format!("offset {}", bytes.len() - 32)), "{}", outcome.stderr);
    assert_eq!(piped(&["check"], cut).code, 1);
    assert!(piped(&["convert", "--to=jsonl", "-o-"], cut).stdout.contains(r#""bytes":29"#));
}

#[test]
fn a_cut_gzip_stream_gives_what_it_holds() {
    let packed = gzip(&many_events());
    let outcome = piped(&["count"], &packed[..packed.len() - 100]);
    assert_eq!(outcome.code, 3);
    assert!(outcome.stdout.trim().parse::<u32>().unwrap() > 19_900, "{outcome:?}");
    assert!(outcome.stderr.contains("gzip"), "{outcome:?}");
}

#[test]
fn full_buffers_and_unknown_records_are_warnings() {
    let mut bytes = written(Options::new(), |trace| trace.buffer_full());
    bytes.extend(0x1c_u64.to_le_bytes());
    let outcome = piped(&["count"], &bytes);
    assert_eq!((outcome.code, outcome.stdout.as_str()), (0, "0\n"));
    assert!(outcome.stderr.contains("filled up") && outcome.stderr.contains("record type 12"));
    assert_eq!(piped(&["count", "--fail-on-loss"], &bytes).code, 3);
}

#[test]
fn a_limit_is_named_as_the_option_spells_it() {
    let packed = gzip(&many_events());
    for name in ["table-bytes", "decompressed-bytes"] {
        let outcome = piped(&["count", "--set-limit", &format!("{name}=100")], &packed);
        assert_eq!(outcome.code, 3);
        assert!(outcome.stderr.contains(&format!("`{name}`")), "{outcome:?}");
    }
}
