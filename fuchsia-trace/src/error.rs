use core::fmt;
#[cfg(feature = "std")]
use std::{boxed::Box, io, sync::Arc};

use crate::{MAX_ARGUMENTS, MAX_RECORD_BYTES, MAX_STRING_BYTES};

/// Why reading cannot go on, or why a record was not written.
///
/// Damage in a trace is not an error. Readers deliver it as an item and continue.
#[derive(Clone, Debug)]
pub struct Error(#[cfg(feature = "std")] Box<Details>, #[cfg(not(feature = "std"))] Details);

#[derive(Clone, Debug)]
struct Details {
    cause: Cause,
    offset_bytes: u64,
    #[cfg(feature = "std")]
    io: Option<Arc<io::Error>>,
}

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The underlying reader or writer failed. [`source`](core::error::Error::source) says how.
    Io,
    /// The input starts with neither the magic number nor records.
    NotFxt,
    /// The trace needs more than the reader's limits allow.
    Limit,
    /// The record does not fit in what is left of the caller's buffer.
    BufferFull,
    /// The record has more than [`MAX_ARGUMENTS`].
    TooManyArguments,
    /// A string has more than [`MAX_STRING_BYTES`].
    StringTooLong,
    /// The record has more than [`MAX_RECORD_BYTES`].
    RecordTooLong,
    /// The format has no way to store one of the record's values.
    Unrepresentable,
    /// The output is asked for while other writers still share it.
    StillShared,
}

#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "std"), expect(dead_code, reason = "some causes need a stream"))]
pub(crate) enum Cause {
    Io,
    NotFxt,
    Limit { name: &'static str, bytes: usize },
    BufferFull { needed_bytes: usize, free_bytes: usize },
    TooManyArguments(usize),
    StringTooLong(usize),
    RecordTooLong(usize),
    OutOfRange { name: &'static str, value: u64, max: u64 },
    Unrepresentable(&'static str),
    StillShared,
}

impl Error {
    #[cold]
    #[inline(never)]
    pub(crate) fn new(cause: Cause, offset_bytes: u64) -> Self {
        #[cfg(feature = "std")]
        return Self(Box::new(Details { cause, offset_bytes, io: None }));
        #[cfg(not(feature = "std"))]
        Self(Details { cause, offset_bytes })
    }

    #[cfg(feature = "std")]
    #[cold]
    pub(crate) fn io(error: io::Error, offset_bytes: u64) -> Self {
        Self(Box::new(Details { cause: Cause::Io, offset_bytes, io: Some(Arc::new(error)) }))
    }

    /// What went wrong.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        match self.0.cause {
            Cause::Io => ErrorKind::Io,
            Cause::NotFxt => ErrorKind::NotFxt,
            Cause::Limit { .. } => ErrorKind::Limit,
            Cause::BufferFull { .. } => ErrorKind::BufferFull,
            Cause::TooManyArguments(_) => ErrorKind::TooManyArguments,
            Cause::StringTooLong(_) => ErrorKind::StringTooLong,
            Cause::RecordTooLong(_) => ErrorKind::RecordTooLong,
            Cause::OutOfRange { .. } | Cause::Unrepresentable(_) => ErrorKind::Unrepresentable,
            Cause::StillShared => ErrorKind::StillShared,
        }
    }

    /// How far the input had been read, or the output written.
    #[must_use]
    pub fn offset_bytes(&self) -> u64 {
        self.0.offset_bytes
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at offset {}: ", self.0.offset_bytes)?;
        #[cfg(feature = "std")]
        if let Some(error) = &self.0.io {
            return error.fmt(f);
        }
        match self.0.cause {
            Cause::Io => f.write_str("input or output failed"),
            Cause::NotFxt => {
                f.write_str("expected the FXT magic number or a record, found neither")
            }
            Cause::Limit { name, bytes } => {
                write!(f, "the trace needs more than the limit `{name}` of {bytes} bytes")
            }
            Cause::BufferFull { needed_bytes, free_bytes } => {
                write!(f, "the buffer is full: {needed_bytes} bytes are needed, {free_bytes} free")
            }
            Cause::TooManyArguments(count) => {
                write!(f, "a record has {count} arguments, but FXT allows {MAX_ARGUMENTS}")
            }
            Cause::StringTooLong(bytes) => {
                write!(f, "a string has {bytes} bytes, but FXT allows {MAX_STRING_BYTES}")
            }
            Cause::RecordTooLong(bytes) => {
                write!(f, "a record has {bytes} bytes, but FXT allows {MAX_RECORD_BYTES}")
            }
            Cause::OutOfRange { name, value, max } => {
                write!(f, "the {name} is {value}, but FXT allows {max}")
            }
            Cause::Unrepresentable(why) => f.write_str(why),
            Cause::StillShared => {
                f.write_str("forks of this writer are still alive: drop them first")
            }
        }
    }
}

impl core::error::Error for Error {
    #[cfg(feature = "std")]
    fn source(&self) -> Option<&(dyn core::error::Error + 'static)> {
        self.0.io.as_deref().map(|error| error as _)
    }
}

/// Keeps the kind of an underlying I/O error, so that a closed pipe is still known as one.
#[cfg(feature = "std")]
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::new(error.0.io.as_ref().map_or(io::ErrorKind::InvalidData, |io| io.kind()), error)
    }
}
