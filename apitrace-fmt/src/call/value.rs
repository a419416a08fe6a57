use std::fmt;

use super::store::{Stored, StoredRun};
use crate::{Bitmask, Enum, OwnedValue, Struct};

/// An argument, a return value or a part of one. It borrows from its call.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// A null pointer, string or blob.
    Null,
    /// True or false.
    Bool(bool),
    /// A negative integer. A value that is not negative is written, and so read back, as
    /// `Unsigned`.
    Signed(i64),
    /// An integer of zero or more, whatever its C type.
    Unsigned(u64),
    /// A `float`.
    Float(f32),
    /// A `double`.
    Double(f64),
    /// A string, which need not be UTF-8.
    String(&'a [u8]),
    /// A string of `wchar_t`: UTF-16 code units from Windows, code points from elsewhere.
    WideString(&'a [u32]),
    /// Bytes, such as a texture or a vertex buffer.
    Blob(&'a [u8]),
    /// An address.
    Pointer(u64),
    /// An integer that may have a name.
    Enum(&'a Enum, i64),
    /// Flags.
    Bitmask(&'a Bitmask, u64),
    /// An array. A pointer to one value is an array of one.
    Array(Values<'a>),
    /// A struct, with one value per member.
    Struct(&'a Struct, Values<'a>),
    /// One thing in two forms, such as a shader's disassembly and its bytecode.
    Pair(Pair<'a>),
}

impl Value<'_> {
    /// The number in an integer, enumeration, bitmask, pointer, bool or null.
    #[must_use]
    pub fn as_integer(self) -> Option<i128> {
        match self {
            Self::Null => Some(0),
            Self::Bool(value) => Some(value.into()),
            Self::Signed(value) | Self::Enum(_, value) => Some(value.into()),
            Self::Unsigned(it) | Self::Pointer(it) | Self::Bitmask(_, it) => Some(it.into()),
            _ => None,
        }
    }
}

/// The elements of an array or the members of a struct.
#[derive(Clone, Copy)]
pub struct Values<'a>(pub(crate) Run<'a>);

#[derive(Clone, Copy)]
pub(crate) enum Run<'a> {
    Stored(StoredRun<'a>),
    Owned(&'a [OwnedValue]),
}

impl<'a> Values<'a> {
    /// How many there are.
    #[inline]
    #[must_use]
    pub fn len(self) -> usize {
        match self.0 {
            Run::Stored(run) => run.count as usize,
            Run::Owned(values) => values.len(),
        }
    }

    /// Returns whether there are no values.
    #[must_use]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The values, in order.
    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = Value<'a>> + Clone {
        let mut rest = self.0;
        (0..self.len()).map(move |index| match &mut rest {
            Run::Stored(StoredRun { stored, first, .. }) => Stored::take(*stored, first),
            Run::Owned(values) => values[index].as_value(),
        })
    }
}

impl PartialEq for Values<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl fmt::Debug for Values<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// A value in two forms: one that people read, and one that is replayed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pair<'a>(pub(crate) Values<'a>);

impl<'a> Pair<'a> {
    /// The form that `apitrace dump` shows.
    #[must_use]
    pub fn human(self) -> Value<'a> {
        self.0.iter().next().unwrap_or(Value::Null)
    }

    /// The form that is replayed.
    #[must_use]
    pub fn machine(self) -> Value<'a> {
        self.0.iter().nth(1).unwrap_or(Value::Null)
    }
}
