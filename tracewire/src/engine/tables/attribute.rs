//! The columns for an event's own attributes, as opposed to its context and its fields.

use super::builder::Builder;
use crate::{Event, Kind, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Attribute {
    Time,
    Duration,
    Event,
    Source,
    Guessed,
    Kind,
    Category,
    Pid,
    Tid,
    Cpu,
    Id,
    Frame,
}

impl Attribute {
    /// All attributes, in the order of their columns.
    pub(super) const ALL: [(&str, Self); 12] = [
        ("time", Self::Time),
        ("duration", Self::Duration),
        ("event", Self::Event),
        ("source", Self::Source),
        ("guessed", Self::Guessed),
        ("kind", Self::Kind),
        ("category", Self::Category),
        ("pid", Self::Pid),
        ("tid", Self::Tid),
        ("cpu", Self::Cpu),
        ("id", Self::Id),
        ("frame", Self::Frame),
    ];

    /// The attribute's value for a loss, or for an event that no class declares. `source` is the
    /// input's path.
    #[inline(always)]
    pub(super) fn of<'a>(self, event: &Event<'a>, source: &'a str) -> Option<Value<'a>> {
        let text = |text: &'a str| Value::Text(text.as_bytes());
        // Only a loss can have a time that does not fit 64 bits. It keeps its row, with a null.
        let nanos = |nanos: Option<i128>| nanos?.try_into().ok().map(Value::Signed);
        match self {
            Self::Time => nanos(event.time),
            Self::Duration => nanos(event.duration),
            Self::Event => Some(text(event.title())),
            Self::Source => Some(text(source)),
            Self::Guessed => event.is_guessed.then_some(Value::Bool(true)),
            Self::Kind => Some(text(event.kind.name())),
            Self::Category => event.category.map(text),
            Self::Pid => event.pid.map(Value::Unsigned),
            Self::Tid => event.tid.map(Value::Unsigned),
            Self::Cpu => event.cpu.map(Value::Unsigned),
            Self::Id => event.id.map(Value::Unsigned),
            Self::Frame => {
                (event.kind == Kind::Call).then_some(Value::Unsigned(event.origin.frame))
            }
        }
    }

    /// Adds its value to its column.
    #[inline(always)]
    pub(super) fn push_to(self, builder: &mut Builder, event: &Event<'_>, source: &str) {
        // Each attribute gets its own copy of the code, so that the kind of the value is known at
        // compile time and costs no branch.
        macro_rules! by_attribute {
            ($($name:ident)*) => {
                match self {$(
                    Self::$name => match Self::$name.of(event, source) {
                        Some(value) => builder.push(value),
                        None => builder.push_null(),
                    },
                )*}
            };
        }
        by_attribute!(Time Duration Event Source Guessed Kind Category Pid Tid Cpu Id Frame);
    }

    /// Returns a number that is equal for two events of one table if their attributes need the same
    /// types of columns.
    #[inline(always)]
    pub(super) fn signature(event: &Event<'_>) -> u32 {
        let ids = [event.pid, event.tid, event.cpu, event.id];
        let of_ids = ids
            .into_iter()
            .fold(0, |bits, id| bits << 2 | id.map_or(0, |id| 2 | (id >> 63) as u32));
        let flags = [
            event.time.is_some(),
            event.duration.is_some(),
            event.is_guessed,
            event.category.is_some(),
            event.kind == Kind::Call,
        ];
        flags.into_iter().fold(of_ids, |bits, flag| bits << 1 | u32::from(flag))
    }
}
