//! Bytes put together from the format's tables, without the writer.

use xray_fdr::read::{DamageKind, Log, Record, RecordItem, Records};
use xray_fdr::{ByteOrder, ErrorKind, Event, EventKind, Header, Limits, Mode};

use crate::support::{drain, lines, read, read_whole, write};

/// The runtime leaves junk in unused bytes.
fn padded(size: usize, fields: &[&[u8]]) -> Vec<u8> {
    let mut record = fields.concat();
    record.resize(size, 0xaa);
    record
}

fn header(version: u8, mode: u8, buffer_size: u64) -> Vec<u8> {
    padded(
        32,
        &[
            &[version, 0, mode, 0, 0xf1, 0, 0, 0],
            &1000u64.to_le_bytes(),
            &buffer_size.to_le_bytes(),
        ],
    )
}

fn meta(first_byte: u8, fields: &[&[u8]]) -> Vec<u8> {
    padded(16, &[&[first_byte], &fields.concat()])
}

fn function(action: u32, id: u32, delta: u32) -> Vec<u8> {
    [(id << 4 | action << 1).to_le_bytes(), delta.to_le_bytes()].concat()
}

fn preamble(version: u8, thread: u32, second: u64, ticks: u64) -> Vec<u8> {
    let pid = if version >= 3 { meta(0x13, &[&99u32.to_le_bytes()]) } else { vec![] };
    let clock = meta(0x09, &[&second.to_le_bytes(), &[0; 4]]);
    [meta(0x01, &[&thread.to_le_bytes()]), clock, pid, meta(0x05, &[&[2, 0], &ticks.to_le_bytes()])]
        .concat()
}

fn extent(records: &[Vec<u8>]) -> Vec<u8> {
    let body = records.concat();
    [meta(0x0f, &[&(body.len() as u64).to_le_bytes()]), body].concat()
}

fn argument(value: u64) -> Vec<u8> {
    meta(0x0d, &[&value.to_le_bytes()])
}

fn basic(action: u8, id: u8, ticks: u64, thread: u8) -> Vec<u8> {
    padded(
        32,
        &[&[0, 0, 4, action, id, 0, 0, 0], &ticks.to_le_bytes(), &[thread, 0, 0, 0, 99, 0, 0, 0]],
    )
}

fn basic_argument(id: u8, thread: u8, value: u64) -> Vec<u8> {
    padded(32, &[&[1, 0, 7, 7, id, 0, 0, 0, thread, 0, 0, 0, 99, 0, 0, 0], &value.to_le_bytes()])
}

#[test]
fn version_1_skips_the_filler() {
    let buffer = |thread, ticks| {
        padded(
            131,
            &[&preamble(1, thread, 0, ticks), &function(0, 1, 5), &argument(8), &meta(0x03, &[])],
        )
    };
    let bytes = [header(1, 1, 131), buffer(70_000, 200), buffer(6, 100)].concat();
    assert_eq!(lines(&read_whole(&bytes)), ["105 t6 c2 enter 1 [8]", "205 t70000 c2 enter 1 [8]"]);
}

#[test]
fn custom_events_carry_their_own_time_until_version_5() {
    for (version, cpu, process) in [(2, 2, None), (3, 2, Some(99)), (4, 9, Some(99))] {
        let marker = meta(0x0b, &[&[2, 0, 0, 0], &103u64.to_le_bytes(), &[9, 0]]);
        let records = [preamble(version, 5, 0, 100), marker, b"hi".to_vec(), function(1, 1, 4)];
        let seen = read_whole(&[header(version, 1, 0), extent(&records)].concat());
        assert_eq!(lines(&seen), [&format!("103 t5 c{cpu} event None hi"), "104 t5 c2 exit 1"]);
        assert_eq!(seen[0].process, process);
    }
}

#[test]
fn version_5_has_deltas_wraps_and_typed_events() {
    let records = [
        preamble(5, 5, 0, 100),
        function(3, 0x0fff_ffff, 1),
        argument(u64::MAX),
        argument(2),
        meta(0x0b, &[&[1, 0, 0, 0], &10i32.to_le_bytes()]),
        vec![0x0f],
        meta(0x11, &[&[1, 0, 0, 0], &(-3i32).to_le_bytes(), &[7, 1]]),
        vec![b'x'],
        function(0, 2, u32::MAX),
        meta(0x07, &[&(1u64 << 40).to_le_bytes()]),
        function(2, 2, 0),
    ];
    let log = Log::from_bytes([header(5, 1, 0), extent(&[]), extent(&records)].concat()).unwrap();
    let expected = [
        "101 t5 c2 enter 268435455 [18446744073709551615, 2]",
        "111 t5 c2 event None \\x0f",
        "108 t5 c2 event Some(263) x",
        "4294967403 t5 c2 enter 2",
        "1099511627776 t5 c2 tail 2",
    ];
    assert_eq!(drain(log.events()).1, []);
    assert_eq!(lines(&drain(log.events()).0), expected);
    let mut events = log.events();
    while events.next().unwrap().is_some() {}
    assert_eq!(events.backward_steps(), 1);
}

#[test]
fn big_endian_fields_fill_from_the_highest_bit() {
    let record = |fields: &[u8]| [fields, &[0; 16][fields.len()..]].concat();
    let bytes = [
        record(&[0, 5, 0, 1, 0x80, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x03, 0xe8]),
        record(&[0, 0, 0, 0, 0, 0, 0x40, 0]),
        record(&[0x87, 0, 0, 0, 0, 0, 0, 0, 72]),
        record(&[0x80, 0, 0, 1, 0]),
        record(&[0x84, 0, 0, 0, 0, 0, 0, 0, 2]),
        record(&[0x89, 0, 0, 0, 99]),
        record(&[0x82, 0, 3, 0, 0, 0, 0, 0, 0, 0x07, 0xd0]),
        vec![0x20, 0, 1, 2, 0, 0, 0, 0],
    ]
    .concat();
    let header = Header::fdr(5, 1000).with_byte_order(ByteOrder::Big).with_tsc_flags(true, false);
    assert_eq!(Header::detect(&bytes), Some(header));
    assert_eq!(lines(&read_whole(&bytes)), ["2000 t256 c3 tail 258"]);
    let event = Event::new(256, 2000, EventKind::tail_exit(258)).with_cpu(3).with_process_id(99);
    assert_eq!(write(header, &[event]), bytes);
}

#[test]
fn buffers_of_a_wrapped_ring_are_put_in_order() {
    let buffer = |n: u64| extent(&[preamble(5, 1 + n as u32 % 2, n / 8, n), function(0, 1, 0)]);
    let buffers: Vec<_> = (25..60).chain(0..25).map(buffer).collect();
    let seen = read_whole(&[header(5, 1, 0), buffers.concat()].concat());
    assert!(seen.iter().map(|seen| seen.ticks).eq(0..60));
}

#[test]
fn a_buffer_without_records_is_no_damage() {
    let unused = extent(&[preamble(5, 1, 0, 0)[..48].to_vec()]);
    let used = extent(&[preamble(5, 2, 0, 7), function(0, 1, 0)]);
    let bytes = [header(5, 1, 0), unused.clone(), used, unused].concat();
    assert_eq!(lines(&read_whole(&bytes)), ["7 t2 c2 enter 1"]);
}

#[test]
fn basic_mode_merges_batches_and_joins_arguments() {
    for version in 1..=3 {
        let records = [
            basic(3, 1, 10, 8),
            basic_argument(1, 8, 42),
            basic(1, 1, 30, 8),
            basic(2, 2, 20, 9),
            basic(0, 3, 40, 8),
        ];
        let seen = read_whole(&[header(version, 0, 7), records.concat()].concat());
        let expected =
            ["10 t8 c4 enter 1 [42]", "20 t9 c4 tail 2", "30 t8 c4 exit 1", "40 t8 c4 enter 3"];
        assert_eq!(lines(&seen), expected);
        assert_eq!(seen[0].process, (version == 3).then_some(99));
    }
}

#[test]
fn basic_mode_reports_damage_once_and_falls_back_in_step() {
    let records = [
        basic(0, 1, 10, 8),
        basic(0, 2, 11, 9),
        basic_argument(5, 9, 0),
        basic(1, 1, 12, 8),
        vec![0xee; 13],
        basic(1, 2, 13, 9),
    ];
    let (seen, losses) = read(&[header(3, 0, 0), records.concat()].concat());
    assert!(seen.iter().map(|seen| seen.ticks).eq(10..14));
    let places: Vec<_> =
        losses.iter().map(|damage| (damage.offset_bytes(), damage.size_bytes())).collect();
    assert_eq!(places, [(96, 32), (160, 13)]);
}

#[test]
fn a_header_alone_or_with_zero_fill_is_no_damage() {
    assert_eq!(read_whole(&header(5, 1, 0)), []);
    assert_eq!(read_whole(&header(3, 0, 0)), []);
    assert_eq!(read_whole(&[header(5, 1, 0), vec![0; 1000]].concat()), []);
    let buffer = extent(&[preamble(5, 2, 0, 7), function(0, 1, 0)]);
    assert_eq!(read_whole(&[header(5, 1, 0), buffer.clone(), vec![0; 1000]].concat()).len(), 1);

    let (seen, losses) = read(&[header(5, 1, 0), buffer.clone(), vec![0; 100], buffer].concat());
    assert_eq!((seen.len(), losses[0].size_bytes()), (2, 100), "zeros in the middle replaced data");
}

#[test]
fn an_overrun_by_a_typed_event_loses_one_record() {
    let typed = [meta(0x11, &[&[1, 0, 0, 0, 0, 0, 0, 0, 7, 0]]), vec![b'x']].concat();
    let hit = extent(&[preamble(5, 1, 0, 10), typed, function(3, 1, 1), argument(5)[..8].to_vec()]);
    let next = extent(&[preamble(5, 1, 1, 20), function(1, 1, 0)]);
    let (seen, losses) = read(&[header(5, 1, 0), hit, next].concat());
    assert_eq!(lines(&seen), ["10 t1 c2 event Some(7) x", "11 t1 c2 enter 1", "20 t1 c2 exit 1"]);
    let [damage] = losses[..] else { panic!("{losses:?}") };
    assert_eq!(
        (damage.kind(), damage.offset_bytes(), damage.size_bytes()),
        (DamageKind::Overrun, 137, 8)
    );
    assert!(damage.to_string().contains("typed event"), "{damage}");
}

#[test]
fn each_breach_of_the_grammar_is_named() {
    let cases = [
        (3, function(5, 1, 0), "5 is not a valid function action", 1),
        (3, meta(0x21, &[]), "16 is not a valid record kind", 1),
        (3, meta(0x11, &[&[0; 4]]), "8 is not a valid record kind in this version", 1),
        (5, meta(0x0b, &[&[0xff; 4]]), "-1 is not a valid event size", 1),
        (5, meta(0x0b, &[&[0, 0, 0, 0x70]]), "overruns", 1),
        (2, meta(0x03, &[]), "found an EndOfBuffer record", 1),
        (5, meta(0x13, &[]), "found a Pid record", 1),
        (5, argument(1), "an argument does not follow", 2),
    ];
    for (version, record, message, survivors) in cases {
        let bad =
            extent(&[preamble(version, 1, 0, 0), function(1, 1, 0), record, function(1, 2, 0)]);
        let good = extent(&[preamble(version, 2, 0, 9), function(0, 3, 0)]);
        let (seen, losses) = read(&[header(version, 1, 0), bad, good].concat());
        assert_eq!((seen.len(), losses.len()), (survivors + 1, 1), "{message}");
        assert!(losses[0].to_string().contains(message), "{}", losses[0]);
        assert_eq!(losses[0].thread().unwrap().id(), 1);
    }
    let untimed = extent(&[preamble(5, 1, 0, 0)[..48].to_vec(), function(0, 1, 0)]);
    let (seen, losses) = read(&[header(5, 1, 0), untimed].concat());
    assert_eq!(seen, []);
    let message =
        "at offset 96: expected a NewCPUId record, found a function record; 8 bytes skipped";
    assert_eq!(losses[0].to_string(), message);
}

#[test]
fn raw_records_come_in_file_order() {
    let event = [meta(0x0b, &[&[2, 0, 0, 0, 1, 0, 0, 0]]), b"hi".to_vec()].concat();
    let bytes = [header(5, 1, 0), extent(&[preamble(5, 1, 3, 10), event])].concat();
    let mut records = Records::new(&bytes[..]).unwrap();
    assert_eq!((records.header().mode(), records.header().version()), (Mode::Fdr, 5));
    macro_rules! expect {
        ($($record:pat),*) => {$(
            assert!(matches!(records.next().unwrap(), Some(RecordItem::Record($record))));
        )*};
    }
    expect!(
        Record::BufferExtents { size_bytes: 82, .. },
        Record::NewBuffer { thread_id: 1, .. },
        Record::WallClock { seconds: 3, .. },
        Record::Pid { process_id: 99, .. },
        Record::NewCpu { cpu: 2, ticks: 10, .. },
        Record::CustomEvent { data: b"hi", .. }
    );
    assert_eq!(records.next().unwrap(), None);
}

#[test]
fn other_files_are_refused() {
    let kind = |bytes: &[u8]| Log::from_bytes(bytes).unwrap_err().kind();
    assert_eq!(kind(b""), ErrorKind::NotXray);
    assert_eq!(kind(&[0; 64]), ErrorKind::NotXray);
    assert_eq!(kind(&[b'a'; 64]), ErrorKind::NotXray);
    assert_eq!(kind(&header(6, 1, 0)), ErrorKind::UnsupportedVersion);
    assert_eq!(kind(&header(4, 0, 0)), ErrorKind::UnsupportedVersion);
    assert_eq!(Header::detect(&[header(1, 0, 0), vec![b'a'; 32]].concat()), None);
}

#[test]
fn a_refusal_names_its_limit() {
    let event = [meta(0x0b, &[&[2, 0, 0, 0, 0, 0, 0, 0]]), b"hi".to_vec()].concat();
    let buffer = |thread| {
        extent(&[
            preamble(5, thread, 0, 0),
            function(3, 1, 0),
            argument(1),
            argument(2),
            event.clone(),
        ])
    };
    let bytes = [header(5, 1, 0), buffer(1), buffer(2)].concat();
    let read_with = |limits| {
        let mut events = Log::from_bytes_with_limits(&bytes, limits)?.events();
        while events.next()?.is_some() {}
        Ok::<(), xray_fdr::Error>(())
    };
    let enough = Limits::default()
        .with_max_threads(2)
        .with_max_buffers(2)
        .with_max_arguments(2)
        .with_max_payload_bytes(2);
    read_with(enough).unwrap();
    for (limits, name) in [
        (enough.with_max_threads(1), "max_threads"),
        (enough.with_max_buffers(1), "max_buffers"),
        (enough.with_max_arguments(1), "max_arguments"),
        (enough.with_max_payload_bytes(1), "max_payload_bytes"),
    ] {
        let error = read_with(limits).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit);
        assert!(error.to_string().contains(name) && error.offset_bytes().is_some(), "{error}");
    }
}

#[test]
fn nanoseconds_are_exact() {
    assert_eq!(Header::fdr(5, 3).nanoseconds(u64::MAX), u128::from(u64::MAX / 3) * 1_000_000_000);
    assert_eq!(Header::fdr(5, 3_000_000_000).nanoseconds(5u64), 1);
    assert_eq!(Header::fdr(5, 0).nanoseconds(5u64), 5);
}
