use std::fmt;

use trace_bits::ByteOrder;
use uuid::Uuid;

use crate::{Clock, Scope, Type};

/// A version of the Common Trace Format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Version {
    /// The proposal of January 2011. Packet sizes count bytes.
    V1_6,
    /// CTF 1.8.
    V1_8,
    /// CTF 2. The clock starts at zero in each packet.
    V2,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::V1_6 => "1.6",
            Self::V1_8 => "1.8",
            Self::V2 => "2",
        })
    }
}

record! {
    /// All that a trace's metadata says.
    ///
    /// Compiled metadata is consistent. To check metadata that was built in code, print it and
    /// compile the text.
    Metadata {
        /// The version of the format.
        version, with_version: Version => Version;
        /// The UUID that the trace's packets repeat.
        uuid, with_uuid: Option<Uuid> => Option<Uuid>;
        /// TSDL's default byte order. Every type also carries its own resolved order.
        byte_order, with_byte_order: Option<ByteOrder> => Option<ByteOrder>;
        /// The trace's namespace, name and unique id in CTF 2.
        identity, with_identity: Identity => &Identity;
        /// The tracer's notes on itself and the system.
        environment, with_environment: Vec<(String, EnvValue)> => &[(String, EnvValue)];
        /// The clocks.
        clocks, with_clocks: Vec<Clock> => &[Clock];
        /// The struct that starts every packet.
        packet_header, with_packet_header: Option<Type> => Option<&Type>;
        /// The stream classes, as declared.
        streams, with_streams: Vec<StreamClass> => &[StreamClass];
        /// Where in the program events are recorded.
        callsites, with_callsites: Vec<Callsite> => &[Callsite];
    }
}

impl Metadata {
    /// Metadata that declares nothing yet.
    pub fn new(version: Version) -> Self {
        Self {
            version,
            uuid: None,
            byte_order: None,
            identity: Identity::default(),
            environment: Vec::new(),
            clocks: Vec::new(),
            packet_header: None,
            streams: Vec::new(),
            callsites: Vec::new(),
        }
    }

    /// One entry of the environment.
    pub fn env(&self, name: &str) -> Option<&EnvValue> {
        self.environment.iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    /// The clock that times the events of `stream`.
    pub fn clock_of(&self, stream: &StreamClass) -> Option<&Clock> {
        self.clocks.iter().find(|clock| Some(clock.id()) == stream.clock_id())
    }

    /// The type of `scope` for an event of class `event` in `stream`.
    pub fn scope<'a>(
        &'a self,
        scope: Scope,
        stream: &'a StreamClass,
        event: Option<&'a EventClass>,
    ) -> Option<&'a Type> {
        match scope {
            Scope::PacketHeader => self.packet_header(),
            Scope::PacketContext => stream.packet_context(),
            Scope::EventHeader => stream.event_header(),
            Scope::CommonContext => stream.common_context(),
            Scope::SpecificContext => event?.specific_context(),
            Scope::Payload => event?.payload(),
        }
    }
}

/// A value in the environment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EnvValue {
    /// An integer of up to 64 bits, signed or not.
    Integer(i128),
    /// A string.
    Text(String),
}

impl EnvValue {
    /// The integer, if it is one.
    pub fn as_integer(&self) -> Option<i128> {
        if let Self::Integer(number) = self { Some(*number) } else { None }
    }

    /// The string, if it is one.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

impl fmt::Display for EnvValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

record! {
    /// The namespace, name and unique id by which CTF 2 identifies something.
    #[derive(Default)]
    Identity {
        /// The namespace, which says who chose the name.
        namespace, with_namespace: Option<String> => Option<&str>;
        /// The name.
        name, with_name: Option<String> => Option<&str>;
        /// A unique id. For a TSDL clock, it is the UUID.
        uid, with_uid: Option<String> => Option<&str>;
    }
}

record! {
    /// What the packets and events of a group of streams look like.
    #[derive(Default)]
    StreamClass {
        /// The id that packet headers give.
        id, with_id: u64 => u64;
        /// The class's namespace, name and unique id in CTF 2.
        identity, with_identity: Identity => &Identity;
        /// The [id](Clock::id) of the clock that timestamps refer to.
        clock_id, with_clock_id: Option<String> => Option<&str>;
        /// The struct that follows the packet header.
        packet_context, with_packet_context: Option<Type> => Option<&Type>;
        /// The struct that starts every event.
        event_header, with_event_header: Option<Type> => Option<&Type>;
        /// The struct that follows the header of every event.
        common_context, with_common_context: Option<Type> => Option<&Type>;
        /// The event classes, as declared.
        events, with_events: Vec<EventClass> => &[EventClass];
    }
}

record! {
    /// What one kind of event holds.
    #[derive(Default)]
    EventClass {
        /// The id that event headers give.
        id, with_id: u64 => u64;
        /// The name, with CTF 2's namespace and unique id.
        identity, with_identity: Identity => &Identity;
        /// LTTng's log level, from 0 (emergency) to 14 (debug).
        log_level, with_log_level: Option<i64> => Option<i64>;
        /// The URI of an Eclipse Modeling Framework model.
        emf_uri, with_emf_uri: Option<String> => Option<&str>;
        /// The struct that follows the common context.
        specific_context, with_specific_context: Option<Type> => Option<&Type>;
        /// The struct of the event's own fields.
        payload, with_payload: Option<Type> => Option<&Type>;
    }
}

impl EventClass {
    /// The name.
    pub fn name(&self) -> Option<&str> {
        self.identity.name()
    }
}

record! {
    /// A place in a program that records an event.
    #[derive(Default)]
    Callsite {
        /// The event's name.
        name, with_name: Option<String> => Option<&str>;
        /// The function.
        function, with_function: Option<String> => Option<&str>;
        /// The source file.
        file, with_file: Option<String> => Option<&str>;
        /// The line in the source file.
        line, with_line: Option<u64> => Option<u64>;
        /// The address of the instruction.
        address, with_address: Option<u64> => Option<u64>;
    }
}
