//! A CTF stream under metadata of any version: the metadata, a NUL, a byte of options, the stream.
#![no_main]

use tracewire::{OpenOptions, Selection, TimeBound};
use tracewire_fuzz::{compile, file, read_every_way};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (metadata, rest) = bytes.split_at(bytes.iter().position(|&byte| byte == 0).unwrap_or(0));
    let ([_, flags, stream @ ..], Some(_)) = (rest, compile(metadata)) else { return };
    let mut selection = Selection::new();
    let options = OpenOptions::new()
        .with_ctf_metadata(file("metadata", metadata))
        .with_ctf_resync(flags & 1 != 0)
        .with_ctf_ring(flags & 2 != 0)
        .with_ctf_stream_intersection(flags & 4 != 0);
    if flags & 8 != 0 {
        selection = selection.with_begin("+1us".parse::<TimeBound>().expect("it is a time"));
    }
    read_every_way(file("stream", stream), options, selection);
});
