use std::io::{self, Read};

use fuchsia_trace::read::DamageKind::*;
use fuchsia_trace::read::{Item, Options, RawReader, Reader, detect};
use fuchsia_trace::write::{self, RawWriter};
use fuchsia_trace::{ByteOrder, ErrorKind, EventKind, Limits};

use crate::support::Atom::{self, S, W};
use crate::support::{MAIN, drain, everything, lines, read, read_with, trace, written};

const EVENT: [Atom; 4] = [W(0x44), W(5), W(1), W(2)];

#[test]
fn unknown_and_malformed_records_are_skipped_by_their_size_and_copied_as_they_are() {
    let cases = [
        (UnknownRecord, 0x2b),
        (UnknownRecord, 0x20),
        (UnknownRecord, 0x0010_0000_0003_0020),
        (UnknownRecord, 0x000b_0024),
        (UnknownRecord, 0x3000_0000_0000_0028),
        (UnknownRecord, 0x0003_002a),
        (UnknownRecord, 0x0010_0000_002f),
        (UnknownRecord, 0x0200_0000_002f),
        (MalformedRecord, 0x21),             // A tick rate of zero.
        (MalformedRecord, 0x0009_0001_0022), // A string longer than its record.
        (MalformedRecord, 0x24),             // An inline thread that is not there.
        (MalformedRecord, 0x0104_0024),      // A complete event without its end.
        (MalformedRecord, 0x0110_0024),      // An argument that is not there.
    ];
    for (kind, header) in cases {
        let bytes = trace(&[&[W(header), W(0)][..], &EVENT].concat());
        let contents = read(&bytes);
        assert_eq!((contents.damage, contents.lines.len()), (vec![(kind, 8, 16)], 1), "{header:x}");

        let mut reader = RawReader::from_slice(&bytes, Options::new());
        let mut same = RawWriter::new(Vec::new(), write::Options::new());
        let mut swapped =
            RawWriter::new(Vec::new(), write::Options::new().with_byte_order(ByteOrder::Big));
        while let Some(Item::Record(raw)) = reader.next().unwrap() {
            same.copy(&raw).unwrap();
            assert_eq!(swapped.copy(&raw).is_err(), raw.header() == header);
        }
        assert_eq!(same.finish().unwrap(), bytes);
    }
}

#[test]
fn a_bad_argument_costs_only_itself() {
    #[rustfmt::skip]
    let contents = read(&trace(&[
        W(0x0031_00a4), W(5), W(1), W(2),
        W(0x2c), W(0), W(0x13), W(0x0007_8001_0021), S(b"n"),
        W(42),
    ]));
    assert_eq!(contents.damage, [(UnknownArgument, 40, 16), (MalformedArgument, 56, 8)]);
    assert!(contents.lines[0].contains("Counter(42)") && contents.lines[0].ends_with("} n=I32(7)"));
}

#[test]
fn undefined_indexes_are_reported_once_and_lose_nothing_else() {
    let event = [W(0x0005_8001_0310_0044), W(9), S(b"c"), W(0x0007_0006_0016)];
    let contents = read(&trace(&[event, event].concat()));
    let undefined = [UndefinedThread, UndefinedString, UndefinedString, UndefinedString];
    assert_eq!(contents.damage, undefined.map(|kind| (kind, 8, 0)));
    let line = r#"Event { kind: Instant(None), ticks: 9, thread: None, category: "c", name: "<undefined>" } <undefined>=String("<undefined>")"#;
    assert_eq!(contents.lines, [line; 2]);
}

#[test]
fn a_full_buffer_cannot_be_overlooked() {
    let bytes = written(write::Options::new().with_provider(5, ""), |writer| writer.buffer_full());
    assert!(bytes.ends_with(&0x0053_0010_u64.to_le_bytes()));
    assert_eq!(read(&bytes).damage, [(BufferFull, 32, 0)]);
}

#[test]
fn zeros_are_reported_only_between_records() {
    let mut bytes = trace(&[&EVENT[..], &[W(0); 3], &EVENT].concat());
    bytes.extend([0; 1003]);
    let contents = read(&bytes);
    assert_eq!((contents.damage, contents.lines.len()), (vec![(ZeroWords, 40, 24)], 2));
}

#[test]
fn zeros_that_begin_inside_an_event_cut_it() {
    let complete = [W(0x0004_0054), W(7), W(1), W(2), W(9)];
    for kept in 1..complete.len() {
        let bytes = trace(&[&EVENT[..], &complete[..kept], &[W(0); 9]].concat());
        let contents = read(&bytes);
        assert_eq!((contents.damage, contents.lines.len()), (vec![(Cut, 40, 40)], 1), "{kept}");
    }
}

#[test]
fn records_are_found_again_after_garbage_of_any_length() {
    for garbage in [&[0xff; 21][..], &[0x04, 0, 0xee, 0xee, 0xee], &[0xff; 300_000]] {
        let events = trace(&[EVENT; 4].concat());
        let contents = read(&[&events[..], garbage, &events[8..]].concat());
        assert_eq!(contents.damage, [(LostFraming, 136, garbage.len() as u64)]);
        assert_eq!(contents.lines.len(), 8);
    }
}

#[test]
fn a_trace_is_found_after_a_boot_banner() {
    for order in [ByteOrder::Little, ByteOrder::Big] {
        let bytes = written(write::Options::new().with_byte_order(order), everything);
        let contents = read(&[&b"booting...\r\n"[..], &bytes].concat());
        assert_eq!((contents.damage, contents.lines), (vec![(LostFraming, 0, 12)], lines(&bytes)));
    }
}

#[test]
fn a_size_that_swallows_later_records_is_not_taken_for_an_extension() {
    let contents = read(&trace(&[&[W(0x144)][..], &[EVENT; 6].concat()[1..]].concat()));
    assert_eq!((contents.damage, contents.lines.len()), (vec![(LostFraming, 8, 32)], 5));
}

#[test]
fn a_large_record_over_the_limit_or_the_end_takes_no_memory() {
    let bytes = written(write::Options::new(), |writer| {
        writer.large_blob("", "", &[1; 100_000])?;
        writer.log(1, MAIN, "after")
    });
    let contents =
        read_with(&bytes, Options::new().with_limits(Limits::new().with_max_record_bytes(50_000)));
    assert!(
        matches!(contents.damage[..], [(RecordOverLimit, _, 100_024)]),
        "{:?}",
        contents.damage
    );
    assert!(contents.lines[2].contains("after"));
    assert_eq!(read(&trace(&[W(0x0f_ffff_ffff), W(1)])).damage, [(Cut, 8, 16)]);
}

#[test]
fn other_data_is_not_taken_for_a_trace() {
    let text = b"Permission is hereby granted, free of charge. ".repeat(2000);
    for data in [&text[..], &[0; 100], &[0xff; 100]] {
        assert_eq!(detect(data), None);
        let error = drain(Reader::from_slice(data, Options::new())).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotFxt);
    }
}

#[test]
fn a_failing_input_gives_its_records_and_then_its_error() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("unplugged"))
        }
    }
    let bytes = trace(&EVENT);
    let mut reader = Reader::new(bytes.chain(Broken), Options::new());
    for _ in 0..2 {
        assert!(matches!(reader.next(), Ok(Some(Item::Record(_)))));
    }
    assert_eq!(reader.next().unwrap_err().to_string(), "at offset 40: unplugged");
}

#[test]
fn a_cut_at_any_byte_gives_every_whole_record() {
    for order in [ByteOrder::Little, ByteOrder::Big] {
        let bytes = written(write::Options::new().with_byte_order(order), everything);
        let all = lines(&bytes);
        let mut starts = Vec::new();
        let mut reader = RawReader::from_slice(&bytes, Options::new());
        while let Some(Item::Record(raw)) = reader.next().unwrap() {
            starts.push(raw.offset_bytes() as usize);
        }
        for length in 0..bytes.len() {
            let start = *starts.iter().rfind(|&&start| start <= length).unwrap();
            let contents = read(&bytes[..length]);
            assert_eq!(contents.lines, lines(&bytes[..start]));
            assert!(all.starts_with(&contents.lines));
            let silent = bytes[start..length].iter().all(|&byte| byte == 0);
            let cut = (!silent).then_some((Cut, start as u64, (length - start) as u64));
            assert_eq!(contents.damage, Vec::from_iter(cut), "{length}");
        }
    }
}

#[test]
fn random_damage_spares_what_lies_before_it_and_well_after_it() {
    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    let mut below = |bound: usize| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    };
    let head = written(write::Options::new(), everything);
    // Longer than any record but a large one, so that a wrong size cannot swallow it.
    let tail = written(write::Options::new(), |writer| {
        (0..100).try_for_each(|_| writer.log(0, MAIN, "x".repeat(400).as_str()))?;
        writer.event(EventKind::INSTANT, 777, MAIN, "", "", &[])
    });
    let (mut reported, mut recovered) = (0, 0);
    for _ in 0..300 {
        let mut bytes = head.clone();
        let at = 8 + below(bytes.len() - 48);
        match below(3) {
            0 => bytes[at] ^= 1 << below(8),
            1 => bytes[at..at + 1 + below(40)].fill_with(|| below(256) as u8),
            _ => drop(bytes.drain(at..at + 1 + below(40))),
        }
        let contents = read(&[&bytes[..], &tail].concat());
        assert!(contents.lines.starts_with(&read(&head[..at]).lines), "at {at}");
        reported += usize::from(!contents.damage.is_empty());
        recovered +=
            usize::from(contents.lines.last().is_some_and(|line| line.contains("ticks: 777")));
    }
    assert!(reported > 150 && recovered > 285, "{reported} reported, {recovered} recovered");
}
