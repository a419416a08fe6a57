use super::Action;
use crate::Thread;

/// One record as the file holds it. The names are those of LLVM's description of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Record<'a> {
    /// Opens a buffer, from version 2 on.
    #[non_exhaustive]
    BufferExtents {
        /// How many bytes of the buffer follow this record.
        size_bytes: u64,
    },
    /// Names the buffer's thread. In version 1 it opens the buffer.
    #[non_exhaustive]
    NewBuffer {
        /// The thread that filled the buffer.
        thread_id: u32,
    },
    /// When the thread took the buffer, by the monotonic clock.
    #[non_exhaustive]
    WallClock {
        /// Whole seconds.
        seconds: u64,
        /// The fraction.
        microseconds: u32,
    },
    /// Names the buffer's process.
    #[non_exhaustive]
    Pid {
        /// The process of the buffer's thread.
        process_id: u32,
    },
    /// Sets the CPU and the time that the next delta counts from.
    #[non_exhaustive]
    NewCpu {
        /// The CPU of the records that follow.
        cpu: u16,
        /// The timestamp counter.
        ticks: u64,
    },
    /// Sets the time that the next delta counts from.
    #[non_exhaustive]
    TscWrap {
        /// The timestamp counter.
        ticks: u64,
    },
    /// An entry or exit in an FDR log.
    #[non_exhaustive]
    Function {
        /// What the function did.
        action: Action,
        /// Its number in the instrumentation map.
        function_id: u32,
        /// The time since the record before.
        delta_ticks: u32,
    },
    /// An entry or exit in a basic-mode log.
    #[non_exhaustive]
    BasicFunction {
        /// What the function did.
        action: Action,
        /// Its number in the instrumentation map.
        function_id: u32,
        /// The timestamp counter.
        ticks: u64,
        /// The thread that ran it.
        thread: Thread,
        /// The CPU that ran it.
        cpu: u8,
    },
    /// An argument of the entry before it, in either mode.
    #[non_exhaustive]
    CallArgument {
        /// The argument's bits.
        value: u64,
    },
    /// A custom or typed event, with the data that follows its marker.
    #[non_exhaustive]
    CustomEvent {
        /// When it happened.
        time: EventTime,
        /// Its CPU, which only version 4 states.
        cpu: Option<u16>,
        /// Its type, if it is a typed event.
        event_type: Option<u16>,
        /// The bytes that the program passed.
        data: &'a [u8],
    },
    /// Closes a buffer in version 1.
    EndOfBuffer,
}

/// The time in a [`Record::CustomEvent`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventTime {
    /// Up to version 4: the counter itself. Later deltas do not count from it.
    Ticks(u64),
    /// Version 5: ticks since the record before.
    DeltaTicks(i32),
}

impl Record<'_> {
    pub(super) const fn description(&self) -> &'static str {
        match self {
            Self::BufferExtents { .. } => "a BufferExtents record",
            Self::NewBuffer { .. } => "a NewBuffer record",
            Self::WallClock { .. } => "a WallClock record",
            Self::Pid { .. } => "a Pid record",
            Self::NewCpu { .. } => "a NewCPUId record",
            Self::TscWrap { .. } => "a TSCWrap record",
            Self::Function { .. } | Self::BasicFunction { .. } => "a function record",
            Self::CallArgument { .. } => "a CallArgument record",
            Self::CustomEvent { .. } => "a custom event",
            Self::EndOfBuffer => "an EndOfBuffer record",
        }
    }
}
