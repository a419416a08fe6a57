//! The classes of a trace, and its metadata.

use std::collections::{HashMap, HashSet};
use std::format;
use std::string::String;
use std::vec::Vec;

use ctf_metadata::{Clock, Compiler, EventClass, Metadata, Scope, StreamClass, Struct, Type};

use super::encode::Plan;
use super::lower::{Lowering, Registers};
use crate::framer::{HeaderKind, Wire};
use crate::metadata::Schema;
use crate::{Error, ErrorKind, Options, Version};

#[derive(Debug)]
pub(super) struct StreamPlan {
    pub(super) wire: Wire,
    pub(super) clock: Option<Clock>,
    pub(super) packet_context: Plan,
    pub(super) packet_alignment_bits: u64,
    pub(super) common_context: Plan,
    pub(super) events: Vec<EventPlan>,
    /// The most registers that any of its events needs.
    pub(super) registers_needed: usize,
    /// The class as the trace's version declares it, without its events.
    model: StreamClass,
    registers: Registers,
    ids: HashSet<u32>,
    /// An id above all that are taken.
    next_id: u64,
}

#[derive(Debug)]
pub(super) struct EventPlan {
    pub(super) id: u32,
    pub(super) specific_context: Plan,
    pub(super) payload: Plan,
    /// The classes that lack some of its payload's members.
    pub(super) lacking: HashMap<Vec<bool>, usize>,
    given: EventClass,
    model: EventClass,
}

/// The writer's own headers, as it describes them to any reader.
pub(super) fn headers(options: &Options<'_>, wire: &Wire) -> Result<Metadata, Error> {
    let mut text = String::new();
    crate::metadata::write(&mut text, options, wire, &Schema::EMPTY)?;
    let compiled = Compiler::new().with_native_order(wire.order).compile(text);
    Ok(compiled.map_err(inexpressible)?.into_metadata())
}

/// `trace` with these streams, as the text of its version.
pub(super) fn print<'a>(
    trace: &Metadata,
    streams: impl IntoIterator<Item = (&'a StreamPlan, &'a [EventPlan])>,
) -> Result<String, Error> {
    let (mut models, mut clocks) = (Vec::new(), Vec::new());
    for (stream, events) in streams {
        let events: Vec<_> = events.iter().map(|event| event.model.clone()).collect();
        models.push(stream.model.clone().with_events(events));
        let clock = stream.clock.as_ref().filter(|_| !stream.wire.is_old());
        clocks.extend(clock.filter(|clock| !clocks.contains(*clock)).cloned());
    }
    // Metadata must have a stream class, even before the first is added.
    let trace = if models.is_empty() {
        trace.clone()
    } else {
        trace.clone().with_streams(models).with_clocks(clocks)
    };
    let is_json = trace.version() == ctf_metadata::Version::V2;
    (if is_json { trace.to_ctf2() } else { trace.to_tsdl() }).map_err(inexpressible)
}

fn inexpressible(cause: ctf_metadata::Error) -> Error {
    Error::worded(ErrorKind::Inexpressible, cause)
}

impl StreamPlan {
    pub(super) fn new(
        mut wire: Wire,
        class: &StreamClass,
        clock: Option<&Clock>,
    ) -> Result<Self, Error> {
        let owner = format!("stream class {}", class.id());
        let too_big = |_| {
            Error::worded(
                ErrorKind::Inexpressible,
                format_args!("the id of {owner} has over 32 bits"),
            )
        };
        wire.class_id = class.id().try_into().map_err(too_big)?;
        wire.header = if clock.is_some() { wire.header } else { HeaderKind::Untimed };
        let headers = headers(&Options::new(), &wire)?;
        let own = headers.streams().first().cloned().unwrap_or_default();

        let mut registers = Registers::new();
        let mut lowering = Lowering {
            version: wire.version,
            order: wire.order,
            registers: &mut registers,
            owner: &owner,
        };
        let members = class.packet_context().map_or(&[][..], Type::members);
        let members = members.iter().filter(|member| member.ty().roles().is_empty()).cloned();
        let (added, packet_context) =
            lowering.scope(Scope::PacketContext, Some(&Struct::new(members).into()))?;
        let members = own.packet_context().into_iter().chain(&added).flat_map(Type::members);
        let packet_type = Type::from(Struct::new(members.cloned()));
        let (common_type, common_context) =
            lowering.scope(Scope::CommonContext, class.common_context())?;
        Ok(Self {
            clock: clock.cloned(),
            packet_alignment_bits: packet_type.alignment_bits(),
            model: own
                .with_identity(class.identity().clone())
                .with_clock_id(clock.map(|clock| clock.id().into()))
                .with_packet_context(packet_type)
                .with_common_context(common_type),
            wire,
            packet_context,
            common_context,
            events: Vec::new(),
            registers_needed: registers.len(),
            registers,
            ids: HashSet::new(),
            next_id: 0,
        })
    }

    /// Plans a class, with its own id if that is free.
    pub(super) fn plan(&mut self, class: &EventClass) -> Result<EventPlan, Error> {
        let owner = format!("event {:?}", class.name().unwrap_or_default());
        let free = u32::try_from(class.id()).ok().filter(|id| !self.ids.contains(id));
        let free = free
            .or(self.next_id.try_into().ok())
            .or_else(|| (0..).find(|id| !self.ids.contains(id)));
        let (id, mut registers) = (free.unwrap_or_default(), self.registers.clone());
        let Wire { version, order, .. } = self.wire;
        let mut lowering = Lowering { version, order, registers: &mut registers, owner: &owner };
        // CTF 1.6 has no place for such a context, but loses nothing with an empty one.
        let context = class
            .specific_context()
            .filter(|it| version > Version::V1_6 || !it.members().is_empty());
        let (context_type, specific_context) = lowering.scope(Scope::SpecificContext, context)?;
        let (payload_type, payload) = lowering.scope(Scope::Payload, class.payload())?;
        self.registers_needed = self.registers_needed.max(registers.len());
        let model = class
            .clone()
            .with_id(id)
            .with_specific_context(context_type)
            .with_payload(payload_type);
        Ok(EventPlan {
            id,
            specific_context,
            payload,
            lacking: HashMap::new(),
            given: class.clone(),
            model,
        })
    }

    /// Adds the event class and returns its index.
    pub(super) fn push(&mut self, event: EventPlan) -> usize {
        self.ids.insert(event.id);
        self.next_id = self.next_id.max(u64::from(event.id) + 1);
        self.events.push(event);
        self.events.len() - 1
    }

    pub(super) fn id(&self) -> u32 {
        self.wire.class_id
    }
}

impl EventPlan {
    /// The class without the members of its payload that are `missing`.
    pub(super) fn without(&self, missing: &[bool]) -> EventClass {
        let members = self.given.payload().map_or(&[][..], Type::members).iter().zip(missing);
        let kept =
            members.filter(|(_, is_missing)| !**is_missing).map(|(member, _)| member.clone());
        self.given.clone().with_payload(Type::from(Struct::new(kept)))
    }
}
