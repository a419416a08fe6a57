use std::fmt;
use std::sync::Arc;

/// One of the six structs that make up a packet and its events, in the order of the stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    /// The start of a packet.
    PacketHeader,
    /// What follows the packet header.
    PacketContext,
    /// The start of an event.
    EventHeader,
    /// The context that all events of a stream class have.
    CommonContext,
    /// The context of one event class.
    SpecificContext,
    /// The event's own fields.
    Payload,
}

impl Scope {
    /// Every scope, in order.
    pub const ALL: [Self; 6] = [
        Self::PacketHeader,
        Self::PacketContext,
        Self::EventHeader,
        Self::CommonContext,
        Self::SpecificContext,
        Self::Payload,
    ];

    /// How an absolute path starts in TSDL.
    pub fn tsdl_name(self) -> &'static str {
        match self {
            Self::PacketHeader => "trace.packet.header",
            Self::PacketContext => "stream.packet.context",
            Self::EventHeader => "stream.event.header",
            Self::CommonContext => "stream.event.context",
            Self::SpecificContext => "event.context",
            Self::Payload => "event.fields",
        }
    }

    pub(crate) fn ctf2_name(self) -> &'static str {
        match self {
            Self::PacketHeader => "packet-header",
            Self::PacketContext => "packet-context",
            Self::EventHeader => "event-record-header",
            Self::CommonContext => "event-record-common-context",
            Self::SpecificContext => "event-record-specific-context",
            Self::Payload => "event-record-payload",
        }
    }
}

record! {
    /// The path to a length or a tag.
    ///
    /// A path names only struct members. Where it passes through an array, it means the element
    /// being decoded. Where it passes through a variant or an optional, it means the value held.
    #[derive(Hash)]
    FieldPath {
        /// The struct in which the path starts.
        scope, with_scope: Scope => Scope;
        /// The members to enter, one after the other.
        names, with_names: Vec<Arc<str>> => &[Arc<str>];
    }
}

impl FieldPath {
    /// The path through `names` from the top of `scope`.
    pub fn new(scope: Scope, names: impl IntoIterator<Item: Into<Arc<str>>>) -> Self {
        Self { scope, names: names.into_iter().map(Into::into).collect() }
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.scope.tsdl_name())?;
        self.names.iter().try_for_each(|name| write!(f, ".{}", name.escape_debug()))
    }
}
