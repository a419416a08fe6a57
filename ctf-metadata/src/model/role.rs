use crate::{Scope, Version};

/// What a field means to the reader. TSDL gives roles by name, and CTF 2 states them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// 0xC1FC1FC1, at the start of a packet.
    Magic,
    /// The trace's UUID.
    Uuid,
    /// The id of the packet's stream class.
    StreamClassId,
    /// The id of the packet's stream within its class.
    StreamId,
    /// The packet's size with padding: in bits, or in bytes in CTF 1.6.
    PacketSize,
    /// The packet's size without padding, in the same unit.
    ContentSize,
    /// The low bits of the clock. In a packet context, the time at which the packet begins.
    Timestamp,
    /// The time at which the packet ends.
    EndTimestamp,
    /// A running count of the events that the tracer could not record.
    DiscardedEvents,
    /// The number of the packet in its stream.
    SequenceNumber,
    /// The id of the event's class.
    EventClassId,
    /// CTF 1.6: how many bits of the sequence number count.
    SequenceNumberBits,
    /// CTF 1.6: how the packet's content is compressed.
    CompressionScheme,
    /// CTF 1.6: how the packet's content is encrypted.
    EncryptionScheme,
    /// CTF 1.6: which checksum algorithm the packet uses.
    ChecksumScheme,
    /// CTF 1.6: the checksum of the packet's content.
    Checksum,
}

/// A role in a scope, and how each version spells it. An empty name means that it has no such role.
pub(crate) struct Spelling {
    pub(crate) role: Role,
    pub(crate) scope: Scope,
    names: [&'static str; 3],
}

impl Spelling {
    pub(crate) fn name(&self, version: Version) -> Option<&'static str> {
        Some(self.names[version as usize]).filter(|name| !name.is_empty())
    }
}

#[rustfmt::skip]
const SPELLINGS: &[Spelling] = {
    use Role::*;
    use Scope::{EventHeader, PacketContext, PacketHeader};
    const fn row(role: Role, scope: Scope, names: [&'static str; 3]) -> Spelling {
        Spelling { role, scope, names }
    }
    &[
        row(Magic, PacketHeader, ["magic", "magic", "packet-magic-number"]),
        row(Uuid, PacketHeader, ["trace_uuid", "uuid", "metadata-stream-uuid"]),
        row(StreamClassId, PacketHeader, ["stream_id", "stream_id", "data-stream-class-id"]),
        row(StreamId, PacketHeader, ["", "stream_instance_id", "data-stream-id"]),
        row(PacketSize, PacketContext, ["packet_size", "packet_size", "packet-total-length"]),
        row(ContentSize, PacketContext, ["content_size", "content_size", "packet-content-length"]),
        row(Timestamp, PacketContext, ["timestamp_begin", "timestamp_begin", "default-clock-timestamp"]),
        row(EndTimestamp, PacketContext, ["timestamp_end", "timestamp_end", "packet-end-default-clock-timestamp"]),
        row(DiscardedEvents, PacketContext, ["events_discarded", "events_discarded", "discarded-event-record-counter-snapshot"]),
        row(SequenceNumber, PacketContext, ["stream_packet_count", "packet_seq_num", "packet-sequence-number"]),
        row(SequenceNumberBits, PacketContext, ["stream_packet_count_bits", "", ""]),
        row(CompressionScheme, PacketContext, ["compression_scheme", "", ""]),
        row(EncryptionScheme, PacketContext, ["encryption_scheme", "", ""]),
        row(ChecksumScheme, PacketContext, ["checksum_scheme", "", ""]),
        row(Checksum, PacketContext, ["checksum", "", ""]),
        row(EventClassId, EventHeader, ["id", "id", "event-record-class-id"]),
        row(Timestamp, EventHeader, ["timestamp", "timestamp", "default-clock-timestamp"]),
    ]
};

impl Role {
    /// The role that `version` calls `name`, in `scope` or, for `None`, anywhere.
    pub(crate) fn named(version: Version, scope: Option<Scope>, name: &str) -> Option<Self> {
        let mut rows = SPELLINGS.iter().filter(|row| scope.is_none_or(|scope| scope == row.scope));
        rows.find(|row| row.name(version) == Some(name)).map(|row| row.role)
    }

    /// What `version` calls the role in `scope`; `None` if it has no place there.
    pub(crate) fn name(self, version: Version, scope: Scope) -> Option<&'static str> {
        SPELLINGS.iter().find(|row| (row.role, row.scope) == (self, scope))?.name(version)
    }

    pub(crate) fn names(version: Version) -> impl Iterator<Item = &'static str> {
        SPELLINGS.iter().filter_map(move |row| row.name(version))
    }

    pub(crate) fn is_time(self) -> bool {
        matches!(self, Self::Timestamp | Self::EndTimestamp)
    }
}
