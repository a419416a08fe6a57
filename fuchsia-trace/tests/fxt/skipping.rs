//! `skip_events` remembers the headers that it has checked, and must still agree with `next`.

use fuchsia_trace::read::{Input, Item, Options, Reader};
use fuchsia_trace::{Body, ByteOrder, EventKind, Numbering};

use crate::support::Atom::{S, W};
use crate::support::{MAGIC, assemble};

/// A reader that has taken in the magic record, string 1, thread 1 and a first event.
fn started(bytes: &[u8], options: Options) -> Reader<impl Input> {
    let mut reader = Reader::from_slice(bytes, options);
    for _ in 0..2 {
        assert!(matches!(reader.next(), Ok(Some(Item::Record(_)))));
    }
    reader
}

#[test]
fn skipping_stops_where_reading_first_finds_a_fault_or_a_reversed_event() {
    let start =
        [W(MAGIC), W(0x0001_0001_0022), S(b"a"), W(0x0001_0033), W(1), W(1), W(0x0102_0024), W(0)];
    // Each reference is empty or inline, defined, undefined, or an inline string of one byte.
    let strings = [0, 1, 2, 0x8001];
    let mut totals = [0; 4];
    for case in 0..16 * 3 * 3 * 4 * 4_u64 {
        let (code, size, thread) = (case % 16, 2 + case / 16 % 3, case / 48 % 3);
        let (category, name) = (strings[case as usize / 144 % 4], strings[case as usize / 576]);
        let header = 4 | size << 4 | code << 16 | thread << 24 | category << 32 | name << 48;
        // The last event has the header of those before it, but its last word is before its time.
        let events = [9, 5, 4].map(|last| [W(header), W(5), W(last), W(last)]);
        let events = events.each_ref().map(|event| &event[..size as usize]).concat();
        for (order, numbering) in
            [(ByteOrder::Little, Numbering::Current), (ByteOrder::Big, Numbering::Of2018)]
        {
            let bytes = assemble(order, &[&start[..], &events].concat());
            let options = Options::new().with_numbering(numbering);
            let (mut reader, mut expected) = (started(&bytes, options), 0);
            while let Some(Item::Record(record)) = reader.next().expect("it reads")
                && !matches!(
                    record.body(),
                    Body::Event { kind: EventKind::DurationComplete(4), .. }
                )
            {
                expected += 1;
            }
            let skipped = started(&bytes, options).skip_events();
            // `next` also delivers an event with words left over, which skipping leaves to it.
            assert!(skipped == expected || skipped == 0 && size > 2, "{header:#x}: {skipped}");
            totals[skipped as usize] += 1;
        }
    }
    // 13 layouts end without a last word, which 3 types allow, and 8 with one, which all 11 types
    // allow, or the 10 of 2018. Those of the complete event stop at its third.
    assert_eq!(totals[1..], [0, 8, 2 * (13 * 3 + 8 * 10)]);
}

#[test]
fn skipping_stops_before_an_event_that_zeros_have_cut() {
    let start = [W(MAGIC), W(0x0001_0033), W(1), W(1), W(0x0102_0024), W(5), W(0x0102_0024), W(6)];
    for header in [0x0102_0024, 0x0104_0034, 0x0002_0044] {
        let events = [W(0x0102_0024), W(7), W(header), W(0), W(0), W(0), W(0)];
        let bytes = assemble(ByteOrder::Little, &[&start[..], &events].concat());
        let mut reader = started(&bytes, Options::new());
        reader.skip_events();
        assert!(matches!(reader.next(), Ok(Some(Item::Damage(_)))), "{header:#x}");
    }
}
