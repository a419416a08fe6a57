//! apitrace's stream of calls, which is put in a container here so that mutations reach it.
#![no_main]

use std::io::Read;

use tracewire::{Format, OpenOptions, Selection};
use tracewire_fuzz::{file, read_every_way};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut packed = Vec::new();
    let mut gzip = flate2::read::GzEncoder::new(bytes, flate2::Compression::none());
    gzip.read_to_end(&mut packed).expect("memory does not fail");
    read_every_way(
        file("input", &packed),
        OpenOptions::new().with_format(Format::Apitrace),
        Selection::default(),
    );
});
