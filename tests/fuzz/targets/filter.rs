//! `--where` expressions, parsed and then run over a small trace.
#![no_main]

use tracewire::{Filter, OpenOptions, Selection};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(filter) = text.parse::<Filter>() else { return };
    let selection = Selection::new().with_filter(filter);
    let trace = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tracewire-cli/tests/data/ctf2-kinds");
    tracewire_fuzz::read_every_way(trace.into(), OpenOptions::new(), selection);
});
