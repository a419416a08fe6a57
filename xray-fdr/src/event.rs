/// A thread of the traced program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Thread {
    pub(crate) id: u32,
    pub(crate) process_id: Option<u32>,
}

impl Thread {
    /// The operating system's number for the thread.
    #[inline]
    #[must_use]
    pub const fn id(self) -> u32 {
        self.id
    }

    /// The number of its process, which logs hold from version 3 on.
    #[inline]
    #[must_use]
    pub const fn process_id(self) -> Option<u32> {
        self.process_id
    }
}

/// Something that a thread did, at an absolute time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event<'a> {
    pub(crate) ticks: u64,
    pub(crate) thread: Thread,
    pub(crate) cpu: u16,
    pub(crate) kind: EventKind<'a>,
}

impl<'a> Event<'a> {
    /// An event on CPU 0, in no particular process.
    #[inline]
    #[must_use]
    pub const fn new(thread_id: u32, ticks: u64, kind: EventKind<'a>) -> Self {
        Self { ticks, thread: Thread { id: thread_id, process_id: None }, cpu: 0, kind }
    }

    /// The same event in the given process.
    #[inline]
    #[must_use]
    pub const fn with_process_id(mut self, process_id: u32) -> Self {
        self.thread.process_id = Some(process_id);
        self
    }

    /// The same event on the given CPU.
    #[inline]
    #[must_use]
    pub const fn with_cpu(mut self, cpu: u16) -> Self {
        self.cpu = cpu;
        self
    }

    /// The timestamp counter, which [`Header::nanoseconds`](crate::Header::nanoseconds) converts.
    #[inline]
    #[must_use]
    pub const fn ticks(&self) -> u64 {
        self.ticks
    }

    /// The thread that did it.
    #[inline]
    #[must_use]
    pub const fn thread(&self) -> Thread {
        self.thread
    }

    /// The CPU that the thread ran on.
    #[inline]
    #[must_use]
    pub const fn cpu(&self) -> u16 {
        self.cpu
    }

    /// What happened.
    #[inline]
    #[must_use]
    pub const fn kind(&self) -> EventKind<'a> {
        self.kind
    }
}

/// What an [`Event`] records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventKind<'a> {
    /// A function was entered.
    #[non_exhaustive]
    Entry {
        /// Its number in the instrumentation map.
        function_id: u32,
        /// Its first arguments, if the program asked for them to be logged.
        arguments: &'a [u64],
    },
    /// A function was left.
    #[non_exhaustive]
    Exit {
        /// Its number in the instrumentation map.
        function_id: u32,
        /// Whether it left by jumping to another function, whose entry follows as a sibling.
        tail: bool,
    },
    /// The program called `__xray_customevent` or `__xray_typedevent`.
    #[non_exhaustive]
    Custom {
        /// The program's own number for the sort of event, if it is a typed one.
        event_type: Option<u16>,
        /// The bytes that the program passed.
        data: &'a [u8],
    },
}

impl<'a> EventKind<'a> {
    /// The entry of a function.
    #[must_use]
    pub const fn entry(function_id: u32, arguments: &'a [u64]) -> Self {
        Self::Entry { function_id, arguments }
    }

    /// A return.
    #[must_use]
    pub const fn exit(function_id: u32) -> Self {
        Self::Exit { function_id, tail: false }
    }

    /// An exit by tail call.
    #[must_use]
    pub const fn tail_exit(function_id: u32) -> Self {
        Self::Exit { function_id, tail: true }
    }

    /// A custom event.
    #[must_use]
    pub const fn custom(data: &'a [u8]) -> Self {
        Self::Custom { event_type: None, data }
    }

    /// A typed event, which only FDR version 5 can hold.
    #[must_use]
    pub const fn typed(event_type: u16, data: &'a [u8]) -> Self {
        Self::Custom { event_type: Some(event_type), data }
    }
}
