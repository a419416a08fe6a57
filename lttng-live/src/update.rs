//! The updates that a viewer receives from the relay.

use std::fmt;

/// One update from a session. A stream is announced before its other updates, and metadata comes
/// before the packets that need it.
#[derive(Debug)]
#[non_exhaustive]
pub enum Update {
    /// A stream of events has appeared.
    Stream(Stream),
    /// More metadata for a trace. Append it to the trace's earlier metadata to get a `metadata`
    /// file.
    #[non_exhaustive]
    Metadata {
        /// The [trace](Stream::trace_id) that it describes.
        trace_id: u64,
        /// Packets of metadata, or else text. They may end inside a declaration.
        bytes: Vec<u8>,
    },
    /// The next packet of a stream.
    Packet(Packet),
    /// An idle stream promises that it has no more events before a time.
    #[non_exhaustive]
    Beacon {
        /// The [stream](Stream::id).
        stream_id: u64,
        /// The id of the stream's class in the metadata, which says what its clock is.
        class_id: u64,
        /// The time, as a value of that clock.
        ticks: u64,
    },
    /// The relay has listed a packet, and then could not read it from its own files.
    #[non_exhaustive]
    LostPacket {
        /// The [stream](Stream::id), which goes on.
        stream_id: u64,
    },
    /// A stream has ended, for example because its process has. The session may go on.
    #[non_exhaustive]
    End {
        /// The [stream](Stream::id).
        stream_id: u64,
        /// False if the relay has failed to serve the rest of it.
        is_complete: bool,
    },
}

/// The events of one channel on one CPU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stream {
    pub(crate) id: u64,
    pub(crate) trace_id: u64,
    pub(crate) path: String,
    pub(crate) name: String,
}

impl Stream {
    /// The relay's number for it.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The relay's number for its trace, whose streams share their metadata. The kernel is a trace,
    /// and so is each user or, with per-process buffers, each process.
    pub fn trace_id(&self) -> u64 {
        self.trace_id
    }

    /// The directory of its trace, such as `ust/uid/0/64-bit`. The relay may send any text, so
    /// check it before you use it as a path.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The name of its file, such as `channel0_3`. The relay may send any text, so check it before
    /// you use it in a path.
    pub fn name(&self) -> &str {
        &self.name
    }
}

/// A packet of CTF. It may hold no events.
pub struct Packet {
    pub(crate) stream_id: u64,
    pub(crate) offset_bytes: u64,
    pub(crate) bytes: Vec<u8>,
    pub(crate) is_whole: bool,
}

impl Packet {
    /// The [stream](Stream::id) that the packet belongs to.
    pub fn stream_id(&self) -> u64 {
        self.stream_id
    }

    /// Where it is in the relay's file. Offsets start again in each file, and after `lttng clear`.
    pub fn offset_bytes(&self) -> u64 {
        self.offset_bytes
    }

    /// Its bytes, with the padding.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Returns the packet's bytes, with the padding, without copying them.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    /// Whether all of the packet arrived. If the connection failed inside it, the packet has only
    /// the bytes that came, and is the last one.
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }
}

impl fmt::Debug for Packet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Packet")
            .field("stream_id", &self.stream_id)
            .field("offset_bytes", &self.offset_bytes)
            .field("size_bytes", &self.bytes.len())
            .finish_non_exhaustive()
    }
}
