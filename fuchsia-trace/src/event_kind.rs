use crate::Scope;

/// The type of an event, with the one word of data that belongs to that type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EventKind {
    /// A moment. [`EventKind::INSTANT`] is the usual one, without a scope.
    Instant(Option<Scope>),
    /// A sample of the counter with this id. Each numeric argument is a series.
    Counter(u64),
    /// Opens a slice on the event's thread.
    DurationBegin,
    /// Closes the innermost open slice of the event's thread.
    DurationEnd,
    /// A whole slice. The number is the time of its end in ticks, not its length.
    DurationComplete(u64),
    /// Opens the operation with this correlation id, which may move between threads.
    AsyncBegin(u64),
    /// A moment within the operation with this id.
    AsyncInstant(u64),
    /// Closes the operation with this id.
    AsyncEnd(u64),
    /// Starts the arrow with this id at the enclosing slice.
    FlowBegin(u64),
    /// Leads the arrow with this id through the enclosing slice.
    FlowStep(u64),
    /// Ends the arrow with this id at the enclosing slice.
    FlowEnd(u64),
}

impl EventKind {
    /// An instant event without a scope.
    pub const INSTANT: Self = Self::Instant(None);

    /// The current type code, and the word that follows the arguments.
    #[inline(always)]
    pub(crate) const fn to_wire(self) -> (u64, Option<u64>) {
        match self {
            Self::Instant(None) => (0, None),
            Self::Instant(Some(scope)) => (0, Some(scope.0)),
            Self::Counter(id) => (1, Some(id)),
            Self::DurationBegin => (2, None),
            Self::DurationEnd => (3, None),
            Self::DurationComplete(end_ticks) => (COMPLETE, Some(end_ticks)),
            Self::AsyncBegin(id) => (5, Some(id)),
            Self::AsyncInstant(id) => (6, Some(id)),
            Self::AsyncEnd(id) => (7, Some(id)),
            Self::FlowBegin(id) => (8, Some(id)),
            Self::FlowStep(id) => (9, Some(id)),
            Self::FlowEnd(id) => (LAST_CODE, Some(id)),
        }
    }

    /// The reverse of [`to_wire`](Self::to_wire); `None` if the code is unknown or lacks its word.
    #[cfg(feature = "std")]
    #[inline(always)]
    pub(crate) fn from_wire(code: u64, word: Option<u64>) -> Option<Self> {
        Some(match code {
            0 => Self::Instant(word.map(Scope)),
            1 => Self::Counter(word?),
            2 => Self::DurationBegin,
            3 => Self::DurationEnd,
            COMPLETE => Self::DurationComplete(word?),
            5 => Self::AsyncBegin(word?),
            6 => Self::AsyncInstant(word?),
            7 => Self::AsyncEnd(word?),
            8 => Self::FlowBegin(word?),
            9 => Self::FlowStep(word?),
            LAST_CODE => Self::FlowEnd(word?),
            _ => return None,
        })
    }
}

pub(crate) const COMPLETE: u64 = 4;
const LAST_CODE: u64 = 10;

/// Which codes stand for the event types. Nothing in a file tells the two numberings apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Numbering {
    /// What Perfetto reads, and what every known producer writes.
    #[default]
    Current,
    /// The numbering of the 2018 specification. It has no complete event, so the codes of async and
    /// flow events are one lower.
    Of2018,
}

impl Numbering {
    /// The stored code for a current one; `None` if this numbering has none.
    #[inline(always)]
    pub(crate) const fn encode(self, code: u64) -> Option<u64> {
        match self {
            Self::Of2018 if code == COMPLETE => None,
            Self::Of2018 if code > COMPLETE => Some(code - 1),
            _ => Some(code),
        }
    }

    /// The current code for a stored one; `None` if it is unknown.
    #[cfg(feature = "std")]
    #[inline(always)]
    pub(crate) fn decode(self, stored: u64) -> Option<u64> {
        let code = stored + u64::from(self == Self::Of2018 && stored >= COMPLETE);
        (code <= LAST_CODE).then_some(code)
    }
}
