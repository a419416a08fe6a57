//! CTF 2's JSON. What compiles must print back as an equal model.
#![no_main]

use ctf_reader::metadata::{Metadata, Version};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let Some(metadata) = tracewire_fuzz::compile(text).filter(|it| it.version() == Version::V2)
    else {
        return;
    };
    _ = metadata.to_tsdl();
    assert_eq!(
        Metadata::parse(metadata.to_ctf2().expect("it prints")).expect("it compiles"),
        metadata
    );
});
