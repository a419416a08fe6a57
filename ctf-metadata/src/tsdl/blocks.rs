//! The top-level blocks: `trace`, `env`, `clock`, `stream`, `event` and `callsite`.

use std::num::NonZeroU64;
use std::rc::Rc;

use uuid::Uuid;

use super::Resolver;
use super::attributes::Known;
use super::syntax::{Node, Rule};
use crate::declared::Declared;
use crate::diagnostic::{Fault, Result, Span};
use crate::{Callsite, Clock, ClockOrigin, EnvValue, EventClass, Identity, Version};

pub(super) const BLOCKS: [&str; 6] = ["trace", "env", "clock", "stream", "event", "callsite"];

const TRACE: Known =
    Known { types: &["packet.header"], ..Known::values(&["major", "minor", "uuid", "byte_order"]) };
const TRACE_1_6: Known = Known::values(&["major", "minor", "uuid", "word_size", "byte_order"]);
const ENV: Known = Known { is_open: true, ..Known::values(&[]) };
const CLOCK: Known = Known::values(&[
    "name",
    "uuid",
    "description",
    "freq",
    "precision",
    "offset_s",
    "offset",
    "absolute",
]);
const STREAM: Known =
    Known { types: &["packet.context", "event.header", "event.context"], ..Known::values(&["id"]) };
const STREAM_1_6: Known = Known {
    types: &[
        "packet.context_type",
        "event.header_type",
        "event.header_type_ext",
        "event.context_type",
    ],
    blocks: &["packet", "event"],
    ..Known::values(&["id"])
};
const EVENT: Known = Known {
    types: &["context", "fields"],
    ..Known::values(&["name", "id", "stream_id", "loglevel", "model.emf.uri"])
};
const EVENT_1_6: Known = Known { types: &["fields"], ..Known::values(&["name", "id", "stream"]) };
const CALLSITE: Known = Known::values(&["name", "func", "file", "line", "ip"]);

/// The blocks, with their types not yet bound.
#[derive(Debug, Default)]
pub(super) struct Blocks {
    pub(super) trace: Option<Span>,
    pub(super) uuid: Option<Uuid>,
    pub(super) packet_header: Option<Rc<Declared>>,
    pub(super) environment: Vec<(String, EnvValue)>,
    pub(super) clocks: Vec<(Clock, Span)>,
    pub(super) streams: Vec<StreamBlock>,
    pub(super) events: Vec<EventBlock>,
    pub(super) callsites: Vec<Callsite>,
}

#[derive(Debug, Default)]
pub(super) struct StreamBlock {
    pub(super) id: u64,
    /// The span of the id, or of the keyword if there is no id.
    pub(super) span: Span,
    pub(super) packet_context: Option<Rc<Declared>>,
    pub(super) event_header: Option<Rc<Declared>>,
    pub(super) common_context: Option<Rc<Declared>>,
}

#[derive(Debug)]
pub(super) struct EventBlock {
    pub(super) class: EventClass,
    /// The span of the id, or of the keyword if there is no id.
    pub(super) span: Span,
    pub(super) stream_id: Option<(u64, Span)>,
    pub(super) specific_context: Option<Rc<Declared>>,
    pub(super) payload: Option<Rc<Declared>>,
}

impl Resolver<'_> {
    pub(super) fn block(&mut self, node: &Node<'_>) -> Result<()> {
        let keyword = &node.children[0];
        match keyword.text {
            "trace" => self.trace(node, keyword),
            "env" => self.env(node),
            "clock" => self.clock(node),
            "stream" => self.stream(node, keyword),
            "event" => self.event(node, keyword),
            "callsite" => self.callsite(node),
            other => {
                Err(keyword.fault(format_args!("unknown block `{other}`")).unknown(other, BLOCKS))
            }
        }
    }

    fn known(&self, current: Known, old: Known) -> Known {
        if self.version == Version::V1_6 { old } else { current }
    }

    /// The version and byte order have been read by [`Dialect`](super::dialect::Dialect).
    fn trace(&mut self, node: &Node<'_>, keyword: &Node<'_>) -> Result<()> {
        if let Some(first) = self.blocks.trace.replace(keyword.span.clone()) {
            return Err(Fault::duplicate(&keyword.span, &first, "the `trace` block"));
        }
        let attributes = self.attributes(node, self.known(TRACE, TRACE_1_6))?;
        self.blocks.uuid = attributes.get("uuid", uuid)?;
        self.blocks.packet_header = match self.version {
            Version::V1_6 => Some(self.packet_header_1_6(&keyword.span)?),
            _ => attributes.need("byte_order", Ok).map(|_| attributes.ty("packet.header"))?,
        };
        Ok(())
    }

    fn env(&mut self, node: &Node<'_>) -> Result<()> {
        for (name, value) in self.attributes(node, ENV)?.values {
            let value = match value.rule {
                Rule::number | Rule::signed => EnvValue::Integer(value.integer()?),
                _ => EnvValue::Text(value.string()?.into_owned()),
            };
            self.blocks.environment.push((name.into_owned(), value));
        }
        Ok(())
    }

    fn clock(&mut self, node: &Node<'_>) -> Result<()> {
        let attributes = self.attributes(node, CLOCK)?;
        let name = attributes.need("name", Ok)?;
        let mut clock = Clock::new(name.string()?);
        clock.identity.uid = attributes.get("uuid", uuid)?.map(|uuid| uuid.to_string());
        clock.description = attributes.string("description")?;
        clock.precision = attributes.get("precision", Node::unsigned)?;
        if let Some(frequency) = attributes.get("freq", Node::positive)?.and_then(NonZeroU64::new) {
            clock.frequency = frequency;
        }
        if attributes.get("absolute", Node::boolean)? == Some(true) {
            clock.origin = ClockOrigin::UnixEpoch;
        }
        let frequency = i128::from(clock.frequency.get());
        let ticks = attributes.get("offset", Node::integer)?.unwrap_or(0);
        let seconds =
            attributes.get("offset_s", Node::integer)?.unwrap_or(0) + ticks.div_euclid(frequency);
        clock.offset_ticks = ticks.rem_euclid(frequency) as u64;
        clock.offset_seconds = seconds
            .try_into()
            .map_err(|_| name.fault("the clock's offset does not fit 64 bits of seconds"))?;
        self.blocks.clocks.push((clock, name.span.clone()));
        Ok(())
    }

    fn stream(&mut self, node: &Node<'_>, keyword: &Node<'_>) -> Result<()> {
        let attributes = self.attributes(node, self.known(STREAM, STREAM_1_6))?;
        let either = |name, old_name| attributes.ty(name).or_else(|| attributes.ty(old_name));
        self.blocks.streams.push(StreamBlock {
            id: attributes.get("id", Node::unsigned)?.unwrap_or(0),
            span: attributes.node("id").unwrap_or(keyword).span.clone(),
            packet_context: either("packet.context", "packet.context_type"),
            event_header: self.event_header_1_6(&attributes)?.or(attributes.ty("event.header")),
            common_context: either("event.context", "event.context_type"),
        });
        Ok(())
    }

    fn event(&mut self, node: &Node<'_>, keyword: &Node<'_>) -> Result<()> {
        let attributes = self.attributes(node, self.known(EVENT, EVENT_1_6))?;
        let class = EventClass {
            id: attributes.get("id", Node::unsigned)?.unwrap_or(0),
            identity: Identity::default().with_name(attributes.string("name")?),
            log_level: attributes.get("loglevel", Node::signed)?,
            emf_uri: attributes.string("model.emf.uri")?,
            ..EventClass::default()
        };
        if class.name().is_none() {
            self.warnings.push(keyword.fault("the event has no `name`"));
        }
        let stream = attributes.node("stream_id").or(attributes.node("stream"));
        self.blocks.events.push(EventBlock {
            class,
            span: attributes.node("id").unwrap_or(keyword).span.clone(),
            stream_id: stream.map(|id| Ok((id.unsigned()?, id.span.clone()))).transpose()?,
            specific_context: attributes.ty("context"),
            payload: attributes.ty("fields"),
        });
        Ok(())
    }

    fn callsite(&mut self, node: &Node<'_>) -> Result<()> {
        let attributes = self.attributes(node, CALLSITE)?;
        self.blocks.callsites.push(Callsite {
            name: attributes.string("name")?,
            function: attributes.string("func")?,
            file: attributes.string("file")?,
            line: attributes.get("line", Node::unsigned)?,
            address: attributes.get("ip", Node::unsigned)?,
        });
        Ok(())
    }
}

fn uuid(value: &Node<'_>) -> Result<Uuid> {
    let text = value.string().ok().filter(|text| text.len() == 36);
    text.and_then(|text| Uuid::try_parse(&text).ok()).ok_or_else(|| {
        value.fault("expected a UUID such as \"2a6422d0-6cee-11e0-8c08-cb07d7b3a564\"")
    })
}
