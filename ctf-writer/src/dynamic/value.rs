use std::borrow::Cow;
use std::vec::Vec;

use super::EventClassId;

/// The value of a field. For a variant or an optional, pass the value that it contains.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// An empty optional, or a missing member of the payload.
    ///
    /// CTF 1.6 flags a missing member. In other versions, the event is written under an extra class
    /// that has the same name and lacks the member.
    Absent,
    /// A boolean.
    Bool(bool),
    /// An integer, an enumeration or a bit array.
    Unsigned(u64),
    /// An integer or an enumeration.
    Signed(i64),
    /// A floating-point number.
    Float(f64),
    /// The bits of a number that needs more than 64, from the most significant byte.
    Wide(Vec<u8>),
    /// A blob, an array of bytes, or a text in the encoding of its field and without a terminator.
    Bytes(Cow<'a, [u8]>),
    /// All bytes of a text field that has a length. The text ends at the first zero byte, but the
    /// bytes after it are written too.
    PaddedText(Cow<'a, [u8]>),
    /// The members of a struct, or the elements of an array or a sequence.
    List(Vec<Value<'a>>),
}

impl Value<'_> {
    /// A copy that borrows nothing.
    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Absent => Value::Absent,
            Self::Bool(value) => Value::Bool(value),
            Self::Unsigned(value) => Value::Unsigned(value),
            Self::Signed(value) => Value::Signed(value),
            Self::Float(value) => Value::Float(value),
            Self::Wide(bytes) => Value::Wide(bytes),
            Self::PaddedText(bytes) => Value::PaddedText(bytes.into_owned().into()),
            Self::Bytes(bytes) => Value::Bytes(bytes.into_owned().into()),
            Self::List(values) => Value::List(values.into_iter().map(Self::into_owned).collect()),
        }
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Bytes(text.as_bytes().into())
    }
}

/// An event to be written: its class, its time, and a value for each member of its scopes.
#[derive(Clone, Copy, Debug)]
pub struct Event<'a> {
    pub(super) class: EventClassId,
    pub(super) ticks: u64,
    pub(super) common_context: &'a [Value<'a>],
    pub(super) specific_context: &'a [Value<'a>],
    pub(super) payload: &'a [Value<'a>],
}

impl<'a> Event<'a> {
    /// Creates an event without fields. `ticks` is the reading of the stream's clock, if the stream
    /// has one.
    pub fn new(class: EventClassId, ticks: u64) -> Self {
        Self { class, ticks, common_context: &[], specific_context: &[], payload: &[] }
    }

    /// Sets the context that every event of the stream has.
    #[must_use]
    pub fn with_common_context(self, common_context: &'a [Value<'a>]) -> Self {
        Self { common_context, ..self }
    }

    /// Sets the context that is specific to the event's class.
    #[must_use]
    pub fn with_specific_context(self, specific_context: &'a [Value<'a>]) -> Self {
        Self { specific_context, ..self }
    }

    /// Sets the event's payload fields.
    #[must_use]
    pub fn with_payload(self, payload: &'a [Value<'a>]) -> Self {
        Self { payload, ..self }
    }
}
