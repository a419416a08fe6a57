//! apitrace's lossless text, and its containers.
#![no_main]

use tracewire::{Format, OpenOptions, Selection};
use tracewire_fuzz::{file, read_every_way};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    read_every_way(
        file("input", bytes),
        OpenOptions::new().with_format(Format::Apitrace),
        Selection::default(),
    );
});
