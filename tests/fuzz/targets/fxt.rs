//! Fuchsia's trace format.
#![no_main]

use tracewire::{Format, OpenOptions, Selection};
use tracewire_fuzz::{file, read_every_way};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    read_every_way(
        file("input", bytes),
        OpenOptions::new().with_format(Format::Fxt),
        Selection::default(),
    );
});
