//! What a packet writer needs to know of a stream while it runs.

use crate::describe::EventClass;

/// The few parts of an [`EventClass`] that writing needs, kept separate so that firmware does not
/// link the rest.
#[derive(Clone, Copy, Debug)]
pub struct Summary {
    pub name: &'static str,
    pub id: u32,
    /// How many members the payload has.
    pub members: usize,
}

impl Summary {
    /// Summarises `classes`, of which there must be `N`.
    pub const fn all<const N: usize>(classes: &[EventClass]) -> [Self; N] {
        let (mut all, mut index) = ([Self { name: "", id: 0, members: 0 }; N], 0);
        while index < N {
            let EventClass { name, id, payload, .. } = classes[index];
            let members = if let Some(payload) = payload { payload.members.len() } else { 0 };
            all[index] = Self { name, id, members };
            index += 1;
        }
        all
    }
}

/// The headers of a stream that keeps the layout of a metadata file. Each width is that of the
/// field with a role, and is zero if there is no such field.
#[derive(Clone, Copy, Debug)]
pub struct Exact {
    pub stream_id_bits: u32,
    pub packet_size_bits: u32,
    pub content_size_bits: u32,
    pub begin_time_bits: u32,
    pub discarded_bits: u32,
    /// The frequency of the clock, or zero if there is none.
    pub ticks_per_second: u64,
    /// Whether the reader's clock is zero at the start of each packet, as in CTF 2.
    pub restarts_clock: bool,
    /// Whether every event starts with a whole byte.
    pub starts_on_byte: bool,
}

impl Exact {
    /// Returns whether packets state a size. Without one, a reader treats the whole stream as one
    /// packet.
    pub const fn has_packets(&self) -> bool {
        self.packet_size_bits != 0 || self.content_size_bits != 0
    }
}

/// The values of the fields that have a role in a packet's header and context.
#[derive(Clone, Copy, Debug, Default)]
pub struct PacketRoles {
    pub stream_id: u64,
    pub packet_size: u64,
    pub content_size: u64,
    pub begin_time: u64,
    pub end_time: u64,
    pub discarded: u64,
    pub sequence: u64,
}

/// The values of the fields that have a role in an event's header.
#[derive(Clone, Copy, Debug)]
pub struct EventRoles {
    pub id: u32,
    pub time: u64,
    /// How far the time is from the reader's clock, which chooses the form of the header.
    pub step: u64,
}

impl EventRoles {
    /// The placeholder for a stream that uses the writer's own headers.
    pub const UNUSED: Self = Self { id: 0, time: 0, step: 0 };
}
