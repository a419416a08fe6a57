use std::io;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use xray_fdr::read::Log;
use xray_fdr::write::Writer;
use xray_fdr::{ByteOrder, ErrorKind, Event, EventKind, Header};

use crate::support::{Seen, drain, read_whole, write};

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn what_is_written_is_read(
        version in 1u16..=5,
        order in prop_oneof![Just(ByteOrder::Little), Just(ByteOrder::Big)],
        buffer_size in 136u64..400,
        steps in prop::collection::vec((
            (0u32..3, 0u16..2, 0u8..5, 0u32..1 << 28),
            prop_oneof![8 => 0u64..100, 1 => (1u64 << 31) - 2..(1 << 31) + 2, 1 => any::<u64>()],
            prop::collection::vec(any::<u64>(), 0..3),
            prop::collection::vec(any::<u8>(), 1..30),
        ), 0..60),
    ) {
        let mut ticks = 0u64;
        let events = steps.iter().map(|((thread, cpu, choice, id), gap, arguments, data)| {
            ticks = ticks.wrapping_add(*gap);
            let kind = match choice {
                0 => EventKind::entry(*id, arguments),
                1 => EventKind::exit(*id),
                2 => EventKind::tail_exit(*id),
                3 if version == 5 => EventKind::typed(*id as u16, data),
                _ => EventKind::custom(data),
            };
            let event = Event::new(*thread, ticks, kind).with_cpu(*cpu);
            if version >= 3 { event.with_process_id(40) } else { event }
        });
        let mut events: Vec<_> = events.collect();
        let header = Header::fdr(version, 2_500_000_000).with_byte_order(order).with_buffer_size_bytes(buffer_size);
        let log = Log::from_bytes(write(header, &events)).unwrap();
        prop_assert_eq!(log.header(), &header);

        let is_in_time_order = events.is_sorted_by_key(Event::ticks);
        events.sort_by_key(Event::thread);
        let mut expected: Vec<_> = events.iter().map(Seen::from).collect();
        prop_assert_eq!(drain(log.events_by_thread()), (expected.clone(), vec![]));
        if is_in_time_order {
            expected.sort_by_key(|seen| seen.ticks);
            prop_assert_eq!(drain(log.events()), (expected, vec![]));
        }
    }
}

#[test]
fn thousands_of_threads_merge_in_time_order() {
    let events: Vec<_> =
        (0..12_000).map(|n| Event::new(n * 7 % 4000, n.into(), EventKind::exit(1))).collect();
    let seen = read_whole(&write(Header::fdr(5, 1), &events));
    assert!(seen.iter().map(|seen| seen.ticks).eq(0..12_000));
}

#[test]
fn a_refused_event_leaves_the_log_whole() {
    let mut bytes = Vec::new();
    let mut writer =
        Writer::new(&mut bytes, Header::fdr(4, 1).with_buffer_size_bytes(100)).unwrap();
    writer.write(&Event::new(1, 0, EventKind::custom(&[1; 20]))).unwrap();
    for kind in [
        EventKind::exit(1 << 28),
        EventKind::typed(1, b"x"),
        EventKind::custom(b""),
        EventKind::custom(&[1; 21]),
    ] {
        assert_eq!(
            writer.write(&Event::new(1, 0, kind)).unwrap_err().kind(),
            ErrorKind::Unwritable
        );
    }
    writer.write(&Event::new(1, 1, EventKind::exit(1))).unwrap();
    drop(writer);
    assert_eq!(read_whole(&bytes).len(), 2, "dropping the writer flushes it");
}

#[test]
fn impossible_headers_are_refused() {
    let kind = |header| Writer::new(io::sink(), header).unwrap_err().kind();
    assert_eq!(kind(Header::fdr(6, 1)), ErrorKind::UnsupportedVersion);
    assert_eq!(kind(Header::fdr(5, 1).with_buffer_size_bytes(71)), ErrorKind::Unwritable);
}

#[test]
fn a_full_sink_fails_every_later_call() {
    let mut room = [0; 40];
    let mut writer = Writer::new(&mut room[..], Header::fdr(5, 1)).unwrap();
    let event = Event::new(1, 0, EventKind::exit(1));
    writer.write(&event).unwrap();
    assert_eq!(writer.flush().unwrap_err().kind(), ErrorKind::Io(io::ErrorKind::WriteZero));
    assert!(writer.write(&event).is_err());
    assert!(writer.finish().is_err());
}
