//! ELF files with their symbols and DWARF.
#![no_main]

use trace_symbols::{Binary, demangle};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(binary) = Binary::from_bytes(bytes) else { return };
    let code = binary.code_range().unwrap_or(0..0);
    for address in code.step_by(16).take(256).chain([0, u64::MAX]) {
        binary.symbols_at(address).for_each(|symbol| _ = demangle(&symbol.name()));
        _ = (binary.location(address), binary.inlined_call(address), binary.source_name(address));
    }
});
