//! The marks that a timeline is made of, and the trait that receives them.

use crate::analysis::activity::State;
use crate::{Error, ErrorKind, Event, Notice, Result};

/// A thread, or a lane that stands in for one. Its ids are unique over all inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Track {
    pub(crate) pid: u32,
    pub(crate) tid: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Mark<'a> {
    pub(crate) kind: MarkKind,
    pub(crate) time: i128,
    pub(crate) track: Track,
    pub(crate) category: &'a str,
    pub(crate) name: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MarkKind {
    NameProcess,
    NameThread,
    Instant,
    /// On each track, begins and ends nest.
    Begin,
    End,
    Complete {
        nanos: u64,
    },
    Counter(u64),
    AsyncBegin(u64),
    AsyncInstant(u64),
    AsyncEnd(u64),
    FlowBegin(u64),
    FlowStep(u64),
    FlowEnd(u64),
    /// A thread that is `None` is the idle one.
    Switch {
        cpu: u16,
        from: Option<u32>,
        state: State,
        to: Option<u32>,
        priorities: [i32; 2],
    },
    /// The mark's track is that of the thread that wakes up.
    Wakeup {
        cpu: u16,
        priority: i32,
        waker: Option<u32>,
        waker_cpu: u16,
    },
    /// For an entry, the mark's name is that of the device.
    Interrupt {
        cpu: u16,
        number: u32,
        is_soft: bool,
        is_entry: bool,
    },
    Frequency {
        cpu: u16,
        kilohertz: u32,
    },
    Idle {
        cpu: u16,
        state: u32,
    },
}

/// Where the arguments of a mark come from.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Subject<'a> {
    None,
    Event(&'a Event<'a>),
    Notice(&'a Notice),
}

pub(crate) trait MarkSink {
    fn draw(&mut self, mark: &Mark<'_>, subject: Subject<'_>) -> Result<()>;
}

impl Mark<'_> {
    /// The time `later` nanoseconds after the mark's, if viewers can hold it.
    #[inline]
    pub(crate) fn nanos(&self, later: u64) -> Result<u64> {
        fitting_nanos(self.time + i128::from(later))
    }
}

/// `time`, if it lies where viewers can show it.
#[inline]
pub(crate) fn fitting_nanos(time: i128) -> Result<u64> {
    i64::try_from(time).ok().and_then(|it| it.try_into().ok()).ok_or_else(|| out_of_range(time))
}

#[cold]
fn out_of_range(time: i128) -> Error {
    let message = format_args!(
        "this export holds times from 0 to 2^63 ns, and an event is at {time} ns; \
         --offset shifts an input, and --clock-offset all of CTF"
    );
    Error::new(ErrorKind::Output, message)
}
