//! Streams without packets, as firmware sends them.

use std::io::Write;

use ctf_reader::metadata::Metadata;
use ctf_reader::{Item, Limits, NoticeKind, OpenOptions, StreamSource, Trace};

use crate::packets::{messages, numbers, read};

const METADATA: &str = "
typealias integer { size = 32; } := u32;
trace { byte_order = le; };
stream { event.header := struct { u32 timestamp; integer { size = 8; } id; }; };
event { name = sample; id = 0x10; fields := struct { u32 number; string note; }; };
event { name = list; id = 0x11; fields := struct { u32 n; struct { } nothing[n]; integer { size = 8; } bytes[n]; }; };";

const EVENT_BYTES: usize = 12;

fn event(time: u32, number: u32) -> Vec<u8> {
    [&time.to_le_bytes()[..], &[0x10], &number.to_le_bytes(), b"ok\0"].concat()
}

fn events(numbers: std::ops::Range<u32>) -> Vec<u8> {
    numbers.flat_map(|number| event(70_000 + 1234 * number, number)).collect()
}

fn open(options: OpenOptions, source: StreamSource) -> Trace {
    options.open_with(Metadata::parse(METADATA).expect("the metadata is valid"), [source])
}

fn plain(bytes: Vec<u8>) -> Trace {
    open(OpenOptions::new(), StreamSource::bytes("serial", bytes))
}

fn resynced(bytes: Vec<u8>) -> Trace {
    open(OpenOptions::new().with_resync(true), StreamSource::bytes("serial", bytes))
}

#[test]
fn zero_fill_is_no_damage() {
    for open in [plain, resynced] {
        assert_eq!(
            read(open([events(0..9), vec![0; 301]].concat()).items()),
            (Vec::from_iter(0..9), vec![])
        );
    }
}

#[test]
fn a_banner_needs_resync_and_the_events_after_it_are_guessed() {
    let bytes = [b"*** Booting v1.0 ***\r\n".to_vec(), events(0..20)].concat();
    let (found, notices) = read(plain(bytes.clone()).items());
    assert!(found.is_empty() && notices[0].can_resync());

    let (found, notices) = read(resynced(bytes.clone()).items());
    assert_eq!((found, notices[0].skipped_bytes()), (Vec::from_iter(0..20), Some(0..22)));
    let mut events = resynced(bytes).events().on_notice(|_| {}).into_owned();
    assert!(events.all(|event| event.unwrap().as_event().is_guessed()));
}

#[test]
fn a_lost_byte_costs_at_most_two_events_and_no_time() {
    for lost in 10 * EVENT_BYTES..11 * EVENT_BYTES {
        let mut bytes = events(0..30);
        bytes.remove(lost);
        let (found, notices) = read(resynced(bytes.clone()).items());
        assert!(
            found.starts_with(&numbers(&[0..5, 5..10])) && found.ends_with(&Vec::from_iter(12..30)),
            "{lost}: {found:?}"
        );
        // A string that takes up the slip hides it.
        assert!(notices.len() <= 1, "{lost}: {notices:?}");
        let last = resynced(bytes).events().on_notice(|_| {}).into_owned().last().unwrap().unwrap();
        assert_eq!(last.as_event().time(), Some(70_000 + 1234 * 29));
    }
}

#[test]
fn resync_keeps_a_clean_stream_with_long_pauses_whole() {
    let times = [5, 9, 0x7000_0000, 0xe000_0000, 0xe000_0001, 0x6000_0000, 0x6000_0005];
    let bytes = times.into_iter().zip(0..).flat_map(|(time, number)| event(time, number)).collect();
    assert_eq!(read(resynced(bytes).items()), (Vec::from_iter(0..7), vec![]));
}

#[test]
fn a_small_step_back_is_pointed_out_as_a_suspect_wrap() {
    let (found, notices) =
        read(plain([event(900, 0), event(890, 1), event(880, 2)].concat()).items());
    assert_eq!(found, [0, 1, 2]);
    assert_eq!(notices.iter().map(|it| it.kind()).collect::<Vec<_>>(), [NoticeKind::SuspectWrap]);
}

#[test]
fn a_pipe_gives_each_event_before_the_next_is_sent() {
    let (reader, mut writer) = std::io::pipe().unwrap();
    let mut items = open(OpenOptions::new(), StreamSource::reader("pipe", reader)).items();
    for number in 0..3 {
        assert!(matches!(items.next().unwrap(), Some(Item::Waiting)));
        writer.write_all(&events(number..number + 1)).unwrap();
        assert!(matches!(items.next().unwrap(), Some(Item::Event(_))));
    }
    drop(writer);
    assert_eq!(read(items), (vec![], vec![]));
}

#[test]
fn absurd_lengths_are_refused_by_the_name_of_their_limit() {
    let list = |count: u32| [&[1, 0, 0, 0, 0x11][..], &count.to_le_bytes(), &[1; 300_000]].concat();
    let refusal = |limits, count| {
        let trace = open(
            OpenOptions::new().with_limits(limits),
            StreamSource::bytes("serial", list(count)),
        );
        messages(&read(trace.items()).1).concat()
    };
    assert!(
        refusal(Limits::default(), u32::MAX)
            .contains("`event.fields.nothing` has too many elements: the limit `elements`")
    );
    assert!(
        refusal(Limits::default().with_max_record_bytes(200_000), 300_000)
            .contains("the limit `record-bytes` is 200000")
    );
    assert_eq!(refusal(Limits::default(), 300_000), "");
}
