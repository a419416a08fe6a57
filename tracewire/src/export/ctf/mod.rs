//! CTF as an export. `formats::ctf` copies its own traces; the events of the others get classes here.

mod events;
mod output;
mod shape;

pub(crate) use events::write_events;
pub(crate) use output::CtfOutput;
pub use output::CtfVersion;

use crate::{Notice, Severity};

/// The events and packets that `notice` says are missing. Damage of unknown extent counts as one
/// packet, which is the only way that CTF has to mark it.
pub(crate) fn missing(notice: &Notice) -> Option<(u64, u64)> {
    (notice.severity > Severity::Warning).then(|| match (notice.lost_events, notice.lost_packets) {
        (None, None) => (0, 1),
        (events, packets) => (events.unwrap_or(0), packets.unwrap_or(0)),
    })
}
