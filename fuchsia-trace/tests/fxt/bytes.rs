//! Words put together from the specification's tables, without the writer.

use fuchsia_trace::read::{Options, detect};
use fuchsia_trace::{ByteOrder, EventKind, Numbering, write};

use crate::support::Atom::{self, S, W};
use crate::support::{MAGIC, MAIN, assemble, encode_again, lines, read_with, trace, written};

/// String 1 is "one" and thread 2 is 10/11.
const TABLES: &[Atom] = &[W(0x0003_0001_0022), S(b"one"), W(0x0002_0033), W(10), W(11)];

/// In either order, with or without the magic, `atoms` read as `wanted` and encode to themselves.
#[track_caller]
fn holds(atoms: &[Atom], wanted: &[&str]) {
    for order in [ByteOrder::Little, ByteOrder::Big] {
        let bytes = assemble(order, &[&[W(MAGIC)], TABLES, atoms].concat());
        for bytes in [&bytes[..], &bytes[8..]] {
            assert_eq!(detect(bytes), Some(order));
            assert_eq!(lines(bytes), wanted, "{order:?}");
            let again =
                encode_again(bytes, Options::new(), write::Options::new().with_byte_order(order));
            assert_eq!(again, bytes, "{order:?}");
        }
    }
}

#[test]
fn the_writer_opens_with_magic_provider_and_rate() {
    let options = write::Options::new().with_provider(7, "fw").with_ticks_per_second(32_768);
    let little = written(options, |_| Ok(()));
    assert_eq!(little, trace(&[W(0x0020_0000_0071_0020), S(b"fw"), W(0x21), W(32_768)]));
    assert_eq!(little[..8], [0x10, 0x00, 0x04, 0x46, 0x78, 0x54, 0x16, 0x00]);
    let big = written(options.with_byte_order(ByteOrder::Big), |_| Ok(()));
    assert_eq!(big[..8], [0x00, 0x16, 0x54, 0x78, 0x46, 0x04, 0x00, 0x10]);
    assert_eq!(big[16..24], *b"fw\0\0\0\0\0\0", "streams are never swapped");
}

#[test]
fn metadata() {
    holds(
        &[W(0x003f_ffff_fff1_0020), S(b"gpu"), W(0x21), W(24), W(0x0052_0010)],
        &[
            r#"ProviderInfo { provider: 4294967295, name: "gpu" }"#,
            "Initialization { ticks_per_second: 24 }",
            "ProviderSection { provider: 5 }",
        ],
    );
}

#[test]
fn an_event_with_everything_inline() {
    holds(
        &[W(0x8009_8001_0004_0084), W(5), W(1), W(2), S(b"c"), S(b"nine byte"), W(8)],
        &[
            r#"Event { kind: DurationComplete(8), ticks: 5, thread: (pid: 1, tid: 2), category: "c", name: "nine byte" }"#,
        ],
    );
}

#[test]
fn every_type_of_argument() {
    #[rustfmt::skip]
    let atoms = [
        W(0x0001_0000_02c1_0194), W(5),
        W(0x0000_0000_0001_0010),
        W(0xffff_fffe_0001_0011),
        W(0xffff_fffe_0001_0012),
        W(0x0000_0000_0001_0023), W(u64::MAX),
        W(0x0000_0000_0001_0024), W(u64::MAX),
        W(0x0000_0000_0001_0025), W(0x3ff8_0000_0000_0000),
        W(0x0000_8002_8001_0036), S(b"k"), S(b"\xffv"),
        W(0x0000_0001_0001_0016),
        W(0x0000_0000_0001_0027), W(16),
        W(0x0000_0000_0001_0028), W(17),
        W(0x0000_0001_0001_0019),
        W(0x0000_0009_8001_004a), S(b"b"), S(b"\x01\x02\x03\x04\x05\x06\x07\x08\x09"),
        W(99),
    ];
    let line = concat!(
        r#"Event { kind: Counter(99), ticks: 5, thread: (pid: 10, tid: 11), category: "", name: "one" }"#,
        " one=Null one=I32(-2) one=U32(4294967294) one=I64(-1) one=U64(18446744073709551615)",
        r#" one=F64(1.5) k=String(b"\xffv") one=String("one") one=Pointer(16) one=Koid(17)"#,
        " one=Bool(true) b=Blob([1, 2, 3, 4, 5, 6, 7, 8, 9])",
    );
    holds(&atoms, &[line]);
}

#[test]
fn blobs_and_objects() {
    #[rustfmt::skip]
    let atoms = [
        W(0x0003_0002_8001_0035), S(b"b"), S(b"\x07\x08"),
        W(0x0000_0100_0100_0046), W(0xf0), W(10), W(0x0001_0010),
        W(0x0000_0180_0102_0057), W(11), S(b"\xff"), W(0x0001_0028), W(10),
    ];
    holds(
        &atoms,
        &[
            r#"Blob { name: "b", blob_type: BlobType(3), payload: [7, 8] }"#,
            r#"UserspaceObject { process: (pid: 10, tid: 0), pointer: 240, name: "one" } one=Null"#,
            r#"KernelObject { object_type: KernelObjectType(2), koid: 11, name: b"\xff" } one=Koid(10)"#,
        ],
    );
}

#[test]
fn a_userspace_object_as_fuchsias_writer_stores_it() {
    assert_eq!(
        lines(&trace(&[W(0x0000_0080_0100_0056), W(0xf0), W(10), W(11), S(b"w")])),
        [r#"UserspaceObject { process: (pid: 10, tid: 11), pointer: 240, name: "w" }"#]
    );
}

#[test]
fn scheduling_records() {
    #[rustfmt::skip]
    let atoms = [
        W(0x01e1_4000_2307_0048), W(5), W(3), W(4),
        W(0x1000_0041_2341_0058), W(6), W(3), W(4), W(0x0000_0002_0001_0011),
        W(0x2000_0000_0090_0038), W(7), W(3),
    ];
    holds(
        &atoms,
        &[
            "LegacyContextSwitch { ticks: 5, cpu: 7, outgoing: (pid: 10, tid: 11), outgoing_state: ThreadState(3), outgoing_priority: 20, incoming: (pid: 3, tid: 4), incoming_priority: 30 }",
            "ContextSwitch { ticks: 6, cpu: 4660, outgoing_tid: 3, outgoing_state: ThreadState(4), incoming_tid: 4 } one=I32(2)",
            "ThreadWakeup { ticks: 7, cpu: 9, tid: 3 }",
        ],
    );
}

#[test]
fn log_records() {
    holds(
        &[W(0x0002_0002_0039), W(5), S(b"hi"), W(0x0008_0059), W(6), W(1), W(2), S(b"12345678")],
        &[
            r#"Log { ticks: 5, thread: (pid: 10, tid: 11), message: "hi" }"#,
            r#"Log { ticks: 6, thread: (pid: 1, tid: 2), message: "12345678" }"#,
        ],
    );
}

#[test]
fn profiler_records() {
    #[rustfmt::skip]
    let atoms = [
        W(0x0020_4123_4000_006a), W(5), W(10), W(0), S(b"libc"), S(b"\xab\xcd"),
        W(0x0000_5123_4021_005a), W(6), W(4096), W(8192), W(64),
        W(0x0000_0000_2022_004a), W(7), W(4100), W(4200),
    ];
    holds(
        &atoms,
        &[
            r#"Module { ticks: 5, process: (pid: 10, tid: 0), module_id: 4660, name: "libc", build_id: [171, 205] }"#,
            "Mapping { ticks: 6, process: (pid: 10, tid: 11), module_id: 4660, flags: 5, address: 4096, size_bytes: 8192, module_address: 64 }",
            "Backtrace { ticks: 7, thread: (pid: 10, tid: 11), frames: [4100, 4200] }",
        ],
    );
}

#[test]
fn large_records() {
    #[rustfmt::skip]
    let atoms = [
        W(0x0000_0100_0000_005f), W(0x8001_0001), S(b"n"), W(2), S(b"\x01\x02"),
        // The strings come before the timestamp here.
        W(0x0000_0000_0000_00af), W(0x0001_8001_8001), S(b"c"), S(b"n"), W(5), W(1), W(2),
        W(0x0001_0010), W(1), S(b"\x03"),
    ];
    holds(
        &atoms,
        &[
            r#"LargeBlob { category: "one", name: "n", payload: [1, 2] }"#,
            r#"LargeBlobEvent { ticks: 5, thread: (pid: 1, tid: 2), category: "c", name: "n", payload: [3] } one=Null"#,
        ],
    );
}

#[test]
fn a_large_records_size_has_more_than_twelve_bits() {
    static PAYLOAD: [u8; 40_000] = [7; 40_000];
    let line = format!(r#"LargeBlob {{ category: "", name: "one", payload: {PAYLOAD:?} }}"#);
    holds(&[W(0x0100_0000_000f | 5003 << 4), W(0x0001_0000), W(40_000), S(&PAYLOAD)], &[&line]);
}

#[test]
fn both_numberings() {
    use EventKind::*;
    let kinds =
        [AsyncBegin(9), AsyncInstant(9), AsyncEnd(9), FlowBegin(9), FlowStep(9), FlowEnd(9)];
    for (numbering, first_code) in [(Numbering::Current, 5), (Numbering::Of2018, 4)] {
        for (code, kind) in (first_code..).zip(kinds) {
            let atoms = [W(0x0001_0033), W(10), W(11), W(0x0100_0034 | code << 16), W(5), W(9)];
            let line =
                &read_with(&trace(&atoms), Options::new().with_numbering(numbering)).lines[0];
            assert!(line.starts_with(&format!("Event {{ kind: {kind:?},")), "{line}");
            let options = write::Options::new().with_numbering(numbering);
            let bytes = written(options, |writer| writer.event(kind, 5, MAIN, "", "", &[]));
            assert!(bytes.ends_with(&trace(&atoms)[8..]), "{kind:?} in {numbering:?}");
        }
    }
}

#[test]
fn concatenated_files_may_differ_in_order() {
    let atoms = [W(MAGIC), W(0x21), W(24)];
    let bytes = [ByteOrder::Big, ByteOrder::Little].map(|order| assemble(order, &atoms)).concat();
    assert_eq!(lines(&bytes), ["Initialization { ticks_per_second: 24 }"; 2]);
}

#[test]
fn words_past_the_known_fields_are_an_extension() {
    let lines = lines(&trace(&[W(0x41), W(24), W(0), W(1234), W(0x21), W(25)]));
    assert_eq!(lines[1], "Initialization { ticks_per_second: 25 }");
}
