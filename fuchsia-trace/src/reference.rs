//! How a record names a string or a thread: by a table index, or by spelling it out.

use core::num::NonZeroU8;

use crate::Text;

/// A place in a provider's string table. Index 0 is always the empty string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StringIndex(pub(crate) u16);

impl StringIndex {
    /// The index as a number, at most 32,767.
    #[inline]
    #[must_use]
    pub const fn get(self) -> u16 {
        self.0
    }
}

/// A string as a record stores it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StringRef<'a> {
    /// An earlier string record holds the text.
    Indexed(StringIndex),
    /// The text itself.
    Inline(Text<'a>),
}

impl StringRef<'_> {
    /// The empty string, which needs no table entry.
    pub const EMPTY: StringRef<'static> = StringRef::Indexed(StringIndex(0));

    /// The index, which borrows nothing and so can be kept; `None` if the string is inline.
    #[inline]
    #[must_use]
    pub const fn index(self) -> Option<StringIndex> {
        match self {
            Self::Indexed(index) => Some(index),
            Self::Inline(_) => None,
        }
    }
}

impl From<StringIndex> for StringRef<'_> {
    #[inline]
    fn from(index: StringIndex) -> Self {
        Self::Indexed(index)
    }
}

impl<'a> From<Text<'a>> for StringRef<'a> {
    #[inline]
    fn from(text: Text<'a>) -> Self {
        Self::Inline(text)
    }
}

impl<'a> From<&'a str> for StringRef<'a> {
    #[inline]
    fn from(text: &'a str) -> Self {
        Self::Inline(text.into())
    }
}

/// A thread and its process, each by its kernel object id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Thread {
    pid: u64,
    tid: u64,
}

impl Thread {
    /// Thread `tid` of process `pid`. Perfetto keeps only the low 32 bits of each.
    #[inline]
    #[must_use]
    pub const fn new(pid: u64, tid: u64) -> Self {
        Self { pid, tid }
    }

    /// The process id.
    #[inline]
    #[must_use]
    pub const fn pid(self) -> u64 {
        self.pid
    }

    /// The thread id.
    #[inline]
    #[must_use]
    pub const fn tid(self) -> u64 {
        self.tid
    }
}

/// A place in a provider's thread table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadIndex(pub(crate) NonZeroU8);

impl ThreadIndex {
    /// The index as a number, at least 1.
    #[inline]
    #[must_use]
    pub const fn get(self) -> u8 {
        self.0.get()
    }
}

/// A thread as a record stores it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ThreadRef {
    /// An earlier thread record holds the ids.
    Indexed(ThreadIndex),
    /// The ids themselves.
    Inline(Thread),
}

impl From<Thread> for ThreadRef {
    #[inline]
    fn from(thread: Thread) -> Self {
        Self::Inline(thread)
    }
}

impl From<ThreadIndex> for ThreadRef {
    #[inline]
    fn from(index: ThreadIndex) -> Self {
        Self::Indexed(index)
    }
}
