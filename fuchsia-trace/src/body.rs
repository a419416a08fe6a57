use core::fmt;

use crate::layout::Word;
use crate::{
    BlobType, ByteOrder, EventKind, KernelObjectType, StringRef, Text, Thread, ThreadRef,
    ThreadState,
};

/// The content of a record, without its arguments.
///
/// As stored, strings (`S`) are [`StringRef`]s and threads (`T`) are [`ThreadRef`]s. Resolved, they
/// are [`Text`] and `Option<Thread>`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Body<'a, S = StringRef<'a>, T = ThreadRef> {
    /// The word that opens a file and gives its byte order.
    Magic,
    /// Introduces a provider, with empty tables. The records that follow are its own.
    #[non_exhaustive]
    ProviderInfo {
        /// The provider's id.
        provider: u32,
        /// The provider's name.
        name: Text<'a>,
    },
    /// Returns to a provider that was introduced before.
    #[non_exhaustive]
    ProviderSection {
        /// The provider's id.
        provider: u32,
    },
    /// The provider event that says that a buffer filled up, so that records were probably lost.
    #[non_exhaustive]
    BufferFull {
        /// The provider's id.
        provider: u32,
    },
    /// Sets the provider's tick rate.
    #[non_exhaustive]
    Initialization {
        /// The rate, never zero.
        ticks_per_second: u64,
    },
    /// Defines or replaces an entry of the string table.
    #[non_exhaustive]
    String {
        /// The entry. A record for index 0 has no effect.
        index: u16,
        /// The string.
        text: Text<'a>,
    },
    /// Defines or replaces an entry of the thread table.
    #[non_exhaustive]
    Thread {
        /// The entry. A record for index 0 has no effect.
        index: u8,
        /// The thread.
        thread: Thread,
    },
    /// Something that happened on a thread.
    #[non_exhaustive]
    Event {
        /// The type of event.
        kind: EventKind,
        /// When it happened, or began.
        ticks: u64,
        /// Where it happened.
        thread: T,
        /// The group of events that it belongs to.
        category: S,
        /// Its name.
        name: S,
    },
    /// A chunk of bulk data. Chunks of one name make up one blob.
    #[non_exhaustive]
    Blob {
        /// The blob's name.
        name: S,
        /// What the blob holds.
        blob_type: BlobType,
        /// The chunk.
        payload: &'a [u8],
    },
    /// Labels a pointer within a process.
    #[non_exhaustive]
    UserspaceObject {
        /// A thread of the process. If it is inline, its tid is not stored and reads as 0.
        process: T,
        /// The object's address.
        pointer: u64,
        /// The label.
        name: S,
    },
    /// Labels a kernel object. This is how processes and threads get their names.
    #[non_exhaustive]
    KernelObject {
        /// What the object is.
        object_type: KernelObjectType,
        /// The object's id.
        koid: u64,
        /// The label.
        name: S,
    },
    /// A context switch in the form of the 2018 specification.
    #[non_exhaustive]
    LegacyContextSwitch {
        /// When it happened.
        ticks: u64,
        /// The CPU.
        cpu: u8,
        /// The thread that stops running.
        outgoing: T,
        /// The state that it is left in.
        outgoing_state: ThreadState,
        /// Its priority.
        outgoing_priority: u8,
        /// The thread that starts running.
        incoming: T,
        /// Its priority.
        incoming_priority: u8,
    },
    /// A CPU passes from one thread to another.
    #[non_exhaustive]
    ContextSwitch {
        /// When it happened.
        ticks: u64,
        /// The CPU.
        cpu: u16,
        /// The thread that stops running.
        outgoing_tid: u64,
        /// The state that it is left in.
        outgoing_state: ThreadState,
        /// The thread that starts running.
        incoming_tid: u64,
    },
    /// A thread becomes ready to run.
    #[non_exhaustive]
    ThreadWakeup {
        /// When it happened.
        ticks: u64,
        /// The CPU.
        cpu: u16,
        /// The thread that wakes.
        tid: u64,
    },
    /// A line of a log.
    #[non_exhaustive]
    Log {
        /// When it was written.
        ticks: u64,
        /// Who wrote it.
        thread: T,
        /// The line.
        message: Text<'a>,
    },
    /// A profiler record: a program or library that a process has loaded.
    #[non_exhaustive]
    Module {
        /// When it was seen.
        ticks: u64,
        /// The process, with a tid of 0.
        process: T,
        /// The number by which mappings refer to it.
        module_id: u16,
        /// Its name.
        name: Text<'a>,
        /// Its build id.
        build_id: &'a [u8],
    },
    /// A profiler record: a part of a module in a process's memory.
    #[non_exhaustive]
    Mapping {
        /// When it was seen.
        ticks: u64,
        /// The process, with a tid of 0.
        process: T,
        /// The module.
        module_id: u16,
        /// Three bits of access rights.
        flags: u8,
        /// The first address in the process.
        address: u64,
        /// The length.
        size_bytes: u64,
        /// The first address, relative to the module.
        module_address: u64,
    },
    /// A profiler record: a sample of a thread's stack.
    #[non_exhaustive]
    Backtrace {
        /// When it was taken.
        ticks: u64,
        /// The thread.
        thread: T,
        /// The addresses.
        frames: Frames<'a>,
    },
    /// Bulk data in one large record.
    #[non_exhaustive]
    LargeBlob {
        /// The group that it belongs to.
        category: S,
        /// Its name.
        name: S,
        /// The data.
        payload: &'a [u8],
    },
    /// Bulk data in one large record, with a time, a thread and arguments.
    #[non_exhaustive]
    LargeBlobEvent {
        /// When it was written.
        ticks: u64,
        /// Who wrote it.
        thread: T,
        /// The group that it belongs to.
        category: S,
        /// Its name.
        name: S,
        /// The data.
        payload: &'a [u8],
    },
}

impl<S, T: Copy> Body<'_, S, T> {
    /// The timestamp, if this type of record has one.
    #[inline]
    pub const fn ticks(&self) -> Option<u64> {
        match *self {
            Self::Event { ticks, .. }
            | Self::LegacyContextSwitch { ticks, .. }
            | Self::ContextSwitch { ticks, .. }
            | Self::ThreadWakeup { ticks, .. }
            | Self::Log { ticks, .. }
            | Self::Module { ticks, .. }
            | Self::Mapping { ticks, .. }
            | Self::Backtrace { ticks, .. }
            | Self::LargeBlobEvent { ticks, .. } => Some(ticks),
            _ => None,
        }
    }

    /// The thread or process that the record belongs to, if this type of record has one.
    #[inline]
    pub const fn thread(&self) -> Option<T> {
        match *self {
            Self::Event { thread, .. }
            | Self::UserspaceObject { process: thread, .. }
            | Self::Log { thread, .. }
            | Self::Module { process: thread, .. }
            | Self::Mapping { process: thread, .. }
            | Self::Backtrace { thread, .. }
            | Self::LargeBlobEvent { thread, .. } => Some(thread),
            _ => None,
        }
    }
}

#[cfg(feature = "std")]
impl<'a> Body<'a> {
    /// The same record with each of its references looked up.
    #[inline(always)]
    pub(crate) fn resolve(
        self,
        string: impl Fn(StringRef<'a>) -> Text<'a>,
        ids: impl Fn(ThreadRef) -> Option<Thread>,
    ) -> Body<'a, Text<'a>, Option<Thread>> {
        macro_rules! rebuild {
            ($($variant:ident { $($field:ident $(: $lookup:ident)?),* })*) => {
                match self {
                    $(Self::$variant { $($field),* } => {
                        $($(let $field = $lookup($field);)?)*
                        Body::$variant { $($field),* }
                    })*
                }
            };
        }
        rebuild! {
            Magic {}
            ProviderInfo { provider, name }
            ProviderSection { provider }
            BufferFull { provider }
            Initialization { ticks_per_second }
            String { index, text }
            Thread { index, thread }
            Event { kind, ticks, thread: ids, category: string, name: string }
            Blob { name: string, blob_type, payload }
            UserspaceObject { process: ids, pointer, name: string }
            KernelObject { object_type, koid, name: string }
            LegacyContextSwitch {
                ticks, cpu, outgoing: ids, outgoing_state, outgoing_priority, incoming: ids,
                incoming_priority
            }
            ContextSwitch { ticks, cpu, outgoing_tid, outgoing_state, incoming_tid }
            ThreadWakeup { ticks, cpu, tid }
            Log { ticks, thread: ids, message }
            Module { ticks, process: ids, module_id, name, build_id }
            Mapping { ticks, process: ids, module_id, flags, address, size_bytes, module_address }
            Backtrace { ticks, thread: ids, frames }
            LargeBlob { category: string, name: string, payload }
            LargeBlobEvent { ticks, thread: ids, category: string, name: string, payload }
        }
    }
}

/// The addresses of a backtrace.
#[derive(Clone, Copy)]
pub struct Frames<'a> {
    // Only one slice is used. A writer has numbers, and a reader has words that may be unaligned.
    numbers: &'a [u64],
    words: &'a [Word],
    order: ByteOrder,
}

impl<'a> Frames<'a> {
    pub(crate) const fn from_numbers(numbers: &'a [u64]) -> Self {
        Self { numbers, words: &[], order: ByteOrder::NATIVE }
    }

    #[cfg(feature = "std")]
    pub(crate) const fn from_words(words: &'a [Word], order: ByteOrder) -> Self {
        Self { numbers: &[], words, order }
    }

    /// The addresses in their stored order.
    pub fn iter(self) -> impl Iterator<Item = u64> + Clone + 'a {
        let decoded = self.words.iter().map(move |&word| self.order.u64_from(word));
        self.numbers.iter().copied().chain(decoded)
    }
}

impl PartialEq for Frames<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl fmt::Debug for Frames<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
