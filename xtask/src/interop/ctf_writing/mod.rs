//! The CTF writers, the derives and the generated types, against babeltrace2, gcc and the corpus.

mod bit_fields;
mod conversion;
mod crates;
mod events;

use anyhow::Result;

use super::Interop;

pub(super) fn run(interop: &mut Interop) -> Result<()> {
    events::run(interop);
    interop.check("GNU bit fields lie where gcc puts them", bit_fields::check);
    conversion::run(interop)
}

pub(super) fn run_generated(interop: &mut Interop) -> Result<()> {
    crates::run(interop)
}
