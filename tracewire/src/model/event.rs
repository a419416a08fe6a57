use std::borrow::Cow;
use std::fmt::Debug;

use crate::{Fields, Value};

/// What an [`Event`] stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A point in time. Every CTF event is one.
    #[default]
    Instant,
    /// The start of a span on a thread.
    Begin,
    /// The end of a span on a thread.
    End,
    /// A whole span, with its duration.
    Complete,
    /// New values of a counter.
    Counter,
    /// The start of a span that may cross threads.
    AsyncBegin,
    /// A point inside a span that may cross threads.
    AsyncInstant,
    /// The end of a span that may cross threads.
    AsyncEnd,
    /// The start of an arrow between spans.
    FlowBegin,
    /// An intermediate point of an arrow between spans.
    FlowStep,
    /// The end of an arrow between spans.
    FlowEnd,
    /// A line of a log.
    Log,
    /// A CPU changes threads.
    ContextSwitch,
    /// A thread becomes ready to run.
    Wakeup,
    /// A profiler's sample.
    Sample,
    /// A call of a graphics API.
    Call,
    /// Data that the tracer lost, or that was skipped as damage.
    Loss,
}

impl Kind {
    /// The name that exports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Instant => "instant",
            Self::Begin => "begin",
            Self::End => "end",
            Self::Complete => "complete",
            Self::Counter => "counter",
            Self::AsyncBegin => "async_begin",
            Self::AsyncInstant => "async_instant",
            Self::AsyncEnd => "async_end",
            Self::FlowBegin => "flow_begin",
            Self::FlowStep => "flow_step",
            Self::FlowEnd => "flow_end",
            Self::Log => "log",
            Self::ContextSwitch => "context_switch",
            Self::Wakeup => "wakeup",
            Self::Sample => "sample",
            Self::Call => "call",
            Self::Loss => "loss",
        }
    }
}

/// The position of an event in its input. A member that the format lacks is 0.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Origin {
    /// The index of the event's class in the input's outline.
    pub(crate) class: u32,
    pub(crate) stream: u32,
    /// The number of its frame in apitrace.
    pub(crate) frame: u64,
}

/// A payload that finds one field without decoding the others.
pub(crate) trait Lookup: Debug {
    /// Returns the index of a field, which is the same in all events of a class.
    fn place(&self, name: &str) -> Option<usize>;

    fn integer(&self, place: usize) -> Option<i128>;

    fn text(&self, place: usize) -> Option<Cow<'_, [u8]>>;
}

macro_rules! event {
    ($($(#[$doc:meta])* $name:ident: $type:ty,)*) => {
        /// An event of any format, borrowed from its reader. What the format lacks is `None`.
        #[derive(Clone, Copy, Debug, Default)]
        pub struct Event<'a> {
            $(pub(crate) $name: $type,)*
            pub(crate) origin: Origin,
            pub(crate) lookup: Option<&'a dyn Lookup>,
            /// Whether the event is so large that an output may lack the memory for it.
            pub(crate) is_large: bool,
        }

        impl<'a> Event<'a> {$(
            $(#[$doc])*
            pub fn $name(&self) -> $type {
                self.$name
            }
        )*}
    };
}

event! {
    /// What the event stands for.
    kind: Kind,
    /// Exact nanoseconds from the clock's origin, rounded down.
    time: Option<i128>,
    /// The length of a complete span or of a loss, in nanoseconds.
    duration: Option<i128>,
    /// The raw value of the clock.
    ticks: Option<u64>,
    /// The name of the event, function or call.
    name: Option<&'a str>,
    /// The category that the tracer gave it.
    category: Option<&'a str>,
    /// The process.
    pid: Option<u64>,
    /// The thread.
    tid: Option<u64>,
    /// The CPU.
    cpu: Option<u64>,
    /// The counter, async or flow id; the XRay function id; the apitrace call number.
    id: Option<u64>,
    /// CTF: the stream's and the event's context fields.
    context: Option<&'a dyn Fields>,
    /// The payload or the arguments.
    fields: Option<&'a dyn Fields>,
    /// Whether the event was found by guessing, after damage.
    is_guessed: bool,
}

impl<'a> Event<'a> {
    /// The name, or that of the kind if there is none.
    #[inline]
    pub(crate) fn title(&self) -> &'a str {
        self.name.unwrap_or_else(|| self.kind.name())
    }

    /// The payload's field `name`, if it is an integer.
    #[inline]
    pub(crate) fn integer(&self, name: &str) -> Option<i128> {
        match self.lookup {
            Some(payload) => payload.integer(payload.place(name)?),
            None => self.fields?.find(name, |value| value.as_integer())?,
        }
    }

    /// The payload's field `name`, if it is an integer that fits `u64`.
    pub(crate) fn number(&self, name: &str) -> Option<u64> {
        self.integer(name)?.try_into().ok()
    }

    /// The payload's field `name`, if it is text and not empty.
    pub(crate) fn text(&self, name: &str) -> Option<String> {
        self.bytes(name).map(|text| String::from_utf8_lossy(&text).into_owned())
    }

    /// The stored bytes of the payload's text field `name`, which may not be valid UTF-8.
    #[inline]
    pub(crate) fn bytes(&self, name: &str) -> Option<Cow<'a, [u8]>> {
        match self.lookup {
            Some(payload) => self.bytes_at(payload.place(name)),
            None => Some(self.fields?.find(name, |value| value.to_text())??.into_bytes().into()),
        }
    }

    /// The integer at a place that the event's class declares.
    #[inline]
    pub(crate) fn integer_at<T: TryFrom<i128>>(&self, place: Option<usize>) -> Option<T> {
        self.lookup?.integer(place?)?.try_into().ok()
    }

    /// The text at a place that the event's class declares, unless it is empty.
    #[inline]
    pub(crate) fn bytes_at(&self, place: Option<usize>) -> Option<Cow<'a, [u8]>> {
        self.lookup?.text(place?).filter(|text| !text.is_empty())
    }

    /// Calls `read` with the field `name` of the payload, or else of the context.
    pub(crate) fn find<T>(&self, name: &str, mut read: impl FnMut(Value<'_>) -> T) -> Option<T> {
        self.fields.into_iter().chain(self.context).find_map(|fields| fields.find(name, &mut read))
    }
}

/// What a batch holds.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Item<'a> {
    Chosen(&'a Event<'a>),
    /// An event in the time range that was turned down for its name or its fields.
    Unchosen(&'a Event<'a>),
    Label(Label<'a>),
}

impl<'a> Item<'a> {
    #[inline]
    pub(crate) fn of(event: &'a Event<'a>, is_chosen: bool) -> Self {
        if is_chosen { Self::Chosen(event) } else { Self::Unchosen(event) }
    }
}

/// A record that is not an event, such as the name of a process or a thread.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Label<'a> {
    Process {
        pid: u64,
        name: &'a str,
    },
    Thread {
        pid: Option<u64>,
        tid: u64,
        name: &'a str,
    },
    /// A record that no export can show.
    Other,
}
