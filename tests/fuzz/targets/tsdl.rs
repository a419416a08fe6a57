//! TSDL, as text or in packets. What compiles must print back as an equal model.
#![no_main]

use ctf_reader::metadata::{Metadata, Version};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let Some(metadata) = tracewire_fuzz::compile(text) else { return };
    _ = metadata.to_ctf2();
    if let (Ok(printed), Version::V1_8) = (metadata.to_tsdl(), metadata.version()) {
        assert_eq!(Metadata::parse(printed).expect("it compiles"), metadata);
    }
});
