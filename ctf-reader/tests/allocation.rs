//! A test binary of its own, because it counts every allocation of the process.

use std::alloc::System;

use ctf_reader::metadata::Metadata;
use ctf_reader::{OpenOptions, StreamSource};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const METADATA: &str = "
typealias integer { size = 8; } := u8;
trace { byte_order = le; };
stream { event.header := struct { u8 timestamp; }; };
event { name = e; fields := struct {
    enum : u8 { few = 2 } n;
    string words[n];
    variant <n> { u8 few[n]; } v;
}; };";

#[test]
fn merging_and_reading_fields_allocates_nothing_per_event() {
    let stream = |name| StreamSource::bytes(name, b"\x01\x02one\0two\0\x07\x08".repeat(50_000));
    let trace =
        OpenOptions::new().open_with(Metadata::parse(METADATA).unwrap(), ["a", "b"].map(stream));
    let mut events = trace.events();
    events.next().unwrap();

    let region = Region::new(ALLOCATOR);
    let mut read = 0;
    while let Some(event) = events.next().unwrap() {
        let ctf_reader::Value::Array(words) = event.field("words").unwrap().value() else {
            panic!()
        };
        read += usize::from(words.get(1).unwrap().as_text().unwrap().as_str() == Some("two"));
    }
    let change = region.change();
    assert_eq!(read, 99_999);
    assert!(change.allocations + change.reallocations < 20, "{change:?}");
}
