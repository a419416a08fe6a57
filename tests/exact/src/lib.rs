//! Exact writers, against bytes that are worked out from the metadata, and against the reader under
//! the original file. `cargo xtask interop exact` holds them against babeltrace2 and barectf.
#![cfg(test)]

use std::cell::{Cell, RefCell};
use std::fs;

use ctf_reader::{Item, NoticeKind, Trace};
use ctf_writer::{ByteOrder, CtfStream, ErrorKind, Options, Outcome, PacketWriter, Padded};
use ctf_writer::{PartialSink, TraceWriter, Uuid, Version};
use proptest::prelude::*;

macro_rules! layouts {
    ($($name:ident)*) => {$(
        #[allow(unreachable_pub)]
        mod $name {
            include!(concat!(env!("OUT_DIR"), "/", stringify!($name), ".rs"));
        }
    )*};
}

layouts!(bare compact headless packed restarting);

/// A clock, and a link that takes as many bytes as its budget allows.
struct Board {
    now: Cell<u64>,
    budget: Cell<usize>,
    bytes: RefCell<Vec<u8>>,
}

impl PartialSink for &Board {
    fn accept_part(&mut self, bytes: &[u8]) -> usize {
        let count = bytes.len().min(self.budget.get());
        self.budget.set(self.budget.get() - count);
        self.bytes.borrow_mut().extend(&bytes[..count]);
        count
    }
}

impl Board {
    fn at(now: u64) -> Self {
        Self { now: now.into(), budget: usize::MAX.into(), bytes: RefCell::default() }
    }

    fn writer<S: CtfStream<PacketContext: Default>>(
        &self,
        size_bytes: usize,
    ) -> PacketWriter<S, Vec<u8>, impl FnMut() -> u64, &Self> {
        PacketWriter::new(vec![0xaa; size_bytes], || self.now.get(), self, &Options::new()).unwrap()
    }

    /// The events and the losses under the file of that name in `layouts`.
    fn read(&self, name: &str) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        let metadata = format!("{}/layouts/{name}", env!("CARGO_MANIFEST_DIR"));
        fs::copy(metadata, folder.path().join("metadata")).unwrap();
        fs::write(folder.path().join("stream"), &*self.bytes.borrow()).unwrap();
        let (mut items, mut lines) = (Trace::open(&folder).unwrap().items(), Vec::new());
        while let Some(item) = items.next().unwrap() {
            match item {
                Item::Event(event) => lines.push(format!("{event:?}").replace("Unsigned", "")),
                Item::Notice(notice) if notice.kind() == NoticeKind::SuspectWrap => {}
                Item::Notice(notice) => lines.push(
                    notice.lost_events().map_or(notice.to_string(), |it| format!("lost {it}")),
                ),
                _ => {}
            }
        }
        lines
    }
}

fn pair(time: u64, a: u8, b: u8) -> String {
    format!("pair {{ time: {time}, a: ({a}), b: ({b}) }}")
}

#[test]
fn a_packet_has_the_bytes_that_its_metadata_describes() {
    let (board, options) = (Board::at(0x100), Options::new().with_stream_id(9));
    let packet = compact::StreamPacketContext { header_board: 0xb0, cpu_id: 0xc1 };
    let mut writer = PacketWriter::<compact::Stream, _, _, _>::with_packet_context(
        [0xaa; 96],
        || board.now.get(),
        Padded(&board),
        &options,
        packet,
    )
    .unwrap();
    let context = compact::StreamContext { header_count: 2, task: 0x7a };
    board.now.set(0x123);
    writer.write_in(&context, &compact::Near { n: 1 }).unwrap();
    writer.write_in(&context, &compact::Far { n: 2 }).unwrap();
    board.now.set(0x923);
    writer.write_in(&context, &compact::List { items: (&[5, 6]).into() }).unwrap();
    board.now.set(0x999);
    writer.flush().unwrap();
    let uuid = 0x0011_2233_4455_6677_8899_aabb_ccdd_eeff_u128.to_be_bytes();
    let expected: &[&[u8]] = &[
        &[0xc1, 0xfc, 0x1f, 0xc1],
        &uuid,
        &[3, 0xb0, 9],
        &0x100_u64.to_be_bytes(),
        &0x999_u64.to_be_bytes(),
        // The CPU, 81 bytes of content in 96, the first packet, and no losses.
        &[0xc1, 0x02, 0x88, 0x03, 0x00, 0, 0, 0],
        // Five bits of id and eleven of time.
        &[2 << 3 | 1, 0x23, 2, 0x7a, 1],
        // The id 31 needs the extended form, and so does a step of 2^11 ticks.
        &[31 << 3, 0, 31, 0, 0, 0, 0, 0, 0, 1, 0x23, 2, 0x7a, 2],
        &[31 << 3, 0, 4, 0, 0, 0, 0, 0, 0, 9, 0x23, 2, 0x7a, 5, 6],
        &[0; 15],
    ];
    assert_eq!(*board.bytes.borrow(), expected.concat());
    assert_eq!(
        board.read("compact.tsdl")[2],
        "list { time: 2339000, task: (122), items: Array([(5), (6)]) }"
    );
}

#[test]
fn bare_events_are_aligned_from_the_start_of_the_stream() {
    let board = Board::at(0x0403_0201);
    let options = Options::new().with_text_truncation(true);
    let mut writer = PacketWriter::<bare::Stream, _, _, _>::new(
        [0xaa; 20],
        || board.now.get(),
        &board,
        &options,
    )
    .unwrap();
    writer.write(&bare::ThreadSwitchedIn { thread_id: 7, name: "sysworkq_1".into() }).unwrap();
    writer.write(&bare::Wide { value: 0xbeef }).unwrap();
    writer.write(&bare::IsrEnter).unwrap();
    writer.flush().unwrap();
    let expected: &[&[u8]] = &[
        b"\x01\x02\x03\x04\x11\x07\0\0\0sysworkq",
        b"\x01\x02\x03\x04\x20\0\0\xef\xbe",
        b"\x01\x02\x03\x04\x1b",
    ];
    assert_eq!(*board.bytes.borrow(), expected.concat());
    assert_eq!(board.read("bare.tsdl").len(), 3);
}

#[test]
fn a_stream_without_sizes_has_its_start_once() {
    let board = Board::at(0);
    let mut writer = board.writer::<headless::Stream>(12);
    writer.set_packet_context(headless::StreamPacketContext { board: "nrf".into() }).unwrap();
    for value in 1..=4 {
        _ = writer.write(&headless::Sample { value }).unwrap();
        let other = headless::StreamPacketContext { board: "stm".into() };
        assert_eq!(writer.set_packet_context(other).unwrap_err().kind(), ErrorKind::Inexpressible);
    }
    writer.flush().unwrap();
    assert_eq!(*board.bytes.borrow(), b"\xc1\x1f\xfc\xc1nrf\0\x01\0\x02\0\x03\0\x04\0");
}

#[test]
fn a_pause_that_outlasts_the_timestamp_opens_a_new_packet() {
    let board = Board::at(0);
    let mut writer = board.writer::<packed::Stream>(128);
    let (times, mut sizes) = ([5000, 5511, 6023, 1 << 40], Vec::new());
    for time in times {
        board.now.set(time);
        assert_eq!(writer.write(&packed::Pair { a: 1, b: 2 }).unwrap(), Outcome::Written);
        sizes.push(board.bytes.borrow().len());
    }
    writer.flush().unwrap();
    assert_eq!(board.read("packed.tsdl"), times.map(|time| pair(time, 1, 2)));
    // The start has 99 bits and an event 21. A step of 511 fits nine bits, and one of 512 does not.
    assert_eq!(sizes, [0, 0, 18, 33]);
}

#[test]
fn such_a_pause_in_a_stream_without_packets_is_reported_to_the_caller() {
    let board = Board::at(0);
    let mut writer = board.writer::<bare::Stream>(64);
    let outcomes = [10, 9 + (1 << 32), 20 + (2 << 32), 30 + (2 << 32)].map(|time| {
        board.now.set(time);
        writer.write(&bare::IsrEnter).unwrap()
    });
    writer.flush().unwrap();
    use Outcome::{TimeWrapped, Written};
    assert_eq!(outcomes, [Written, Written, TimeWrapped, Written]);
    let shown = [10, 9 + (1 << 32), 20 + (1 << 32), 30 + (1u64 << 32)];
    assert_eq!(board.read("bare.tsdl"), shown.map(|time| format!("isr_enter {{ time: {time} }}")));
}

#[test]
fn in_ctf_2_the_clock_starts_again_in_each_packet() {
    let board = Board::at(0);
    let mut writer = board.writer::<restarting::Stream>(3);
    let outcomes = [100, 200, 250, 400, 450].map(|time| {
        board.now.set(time);
        writer.write(&restarting::Ping).unwrap() == Outcome::Written
    });
    writer.flush().unwrap();
    // The last event is the first of a packet, and eight bits cannot say 450.
    assert_eq!(outcomes, [true, true, true, true, false]);
    assert_eq!(*board.bytes.borrow(), [24, 100, 200, 24, 250, 144, 16, 194]);
    let times = [100, 200, 250, 400].map(|time| format!("ping {{ time: {time} }}"));
    assert_eq!(board.read("restarting.json")[..4], times);
}

#[test]
fn a_field_on_the_clock_does_not_disturb_the_next_event() {
    let board = Board::at(1000);
    let mut writer = board.writer::<packed::Stream>(128);
    // Readers take this for 1,412, which is after the next event.
    writer.write(&packed::Stamped { at: 900 % 512 }).unwrap();
    writer.write(&packed::Pair { a: 1, b: 2 }).unwrap();
    writer.flush().unwrap();
    assert_eq!(board.read("packed.tsdl").last(), Some(&pair(1000, 1, 2)));
}

#[test]
fn what_the_metadata_cannot_describe_is_refused() {
    fn kind<S: CtfStream<PacketContext: Default>>(
        size_bytes: usize,
        sink: impl PartialSink,
        options: &Options<'_>,
    ) -> Option<ErrorKind> {
        let made = PacketWriter::<S, _, _, _>::new(vec![0; size_bytes], || 0, sink, options);
        made.err().map(|error| error.kind())
    }
    let (board, plain) = (&Board::at(0), Options::new);
    assert_eq!(kind::<packed::Stream>(511, board, &plain()), None);
    assert_eq!(kind::<packed::Stream>(512, board, &plain()), Some(ErrorKind::TooLarge));
    assert_eq!(kind::<packed::Stream>(12, board, &plain()), Some(ErrorKind::TooLarge));
    assert_eq!(kind::<bare::Stream>(64, Padded(board), &plain()), Some(ErrorKind::Inexpressible));
    let compact = |options| kind::<compact::Stream>(128, board, &options);
    assert_eq!(compact(plain().with_stream_id(256)), Some(ErrorKind::Value));
    assert_eq!(compact(plain().with_ticks_per_second(1_000_000).with_clock_bits(16)), None);
    for options in [
        plain().with_ticks_per_second(32_768),
        plain().with_byte_order(ByteOrder::Little),
        plain().with_uuid(Uuid::nil()),
        plain().with_version(Version::V2),
    ] {
        assert_eq!(compact(options), Some(ErrorKind::Inexpressible));
    }
    let folder = tempfile::tempdir().unwrap();
    let error = TraceWriter::<compact::Stream>::create(&folder).unwrap_err();
    assert!(error.to_string().contains("`PacketWriter`"), "{error}");
}

/// Each step gives the link a budget, lets time pass, and flushes or writes. A `b` of over seven
/// bits fails after bits have gone into a byte that the event before has a part of.
fn run(steps: &[(usize, u64, Option<u8>)], board: &Board, sink: impl PartialSink) {
    board.budget.set(0);
    let clock = || board.now.get();
    let mut writer =
        PacketWriter::<packed::Stream, _, _, _>::new([0xff; 40], clock, sink, &Options::new())
            .unwrap();
    let (mut expected, mut lost) = (Vec::new(), 0);
    for &(budget, pause, value) in steps {
        board.budget.set(board.budget.get() + budget);
        board.now.set(board.now.get() + pause);
        match value.map(|b| (b, writer.write(&packed::Pair { a: b % 8, b }))) {
            None => _ = writer.flush().unwrap(),
            Some((b, Ok(Outcome::Written))) => expected.push(pair(board.now.get(), b % 8, b)),
            Some(_) => lost += 1,
        }
    }
    board.budget.set(usize::MAX);
    assert!(writer.flush().unwrap());
    let (losses, events): (Vec<_>, Vec<_>) =
        board.read("packed.tsdl").into_iter().partition(|line| line.starts_with("lost"));
    let reported: u64 = losses.iter().map(|line| line[5..].parse::<u64>().unwrap()).sum();
    assert_eq!((events, reported), (expected, lost));
}

proptest! {
    #[test]
    fn whatever_the_link_and_the_clock_do_each_event_arrives_or_is_counted(
        steps in prop::collection::vec((0..8usize, 0..560u64, prop::option::weighted(0.9, 0..140u8)), 1..150),
    ) {
        let boards = [Board::at(0), Board::at(1 << 50)];
        run(&steps, &boards[0], &boards[0]);
        run(&steps, &boards[1], Padded(&boards[1]));
    }
}
