use core::fmt::{self, Display};
#[cfg(feature = "std")]
use std::{boxed::Box, format, io, path::Path, string::String};

use ctf_core::__private::{Cause, Fault};

/// An event or the metadata was not written. The stream is left as it was, and can go on.
pub struct Error(Detail);

enum Detail {
    Plain {
        kind: ErrorKind,
        event: &'static str,
        field: &'static str,
        what: &'static str,
    },
    /// The cause becomes text only when it is shown, so that firmware does not link the messages.
    Fault {
        event: &'static str,
        fault: Fault,
    },
    #[cfg(feature = "std")]
    Worded(Box<(ErrorKind, String, Option<io::Error>)>),
}

/// The category of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A value does not fit its field, or disagrees with its length or its tag.
    Value,
    /// The event does not fit an empty packet.
    TooLarge,
    /// The version of CTF cannot express a type, or the types or options contradict each other.
    Inexpressible,
    /// A file, or the destination of the metadata, cannot be written.
    Io,
    /// Events were recorded that are not in the trace.
    Unwritten,
    /// The recorder cannot work as it is set up: a filter is not valid, or another is installed.
    Setup,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, what: &'static str) -> Self {
        Self::at(kind, "", "", what)
    }

    #[cold]
    pub(crate) fn at(
        kind: ErrorKind,
        event: &'static str,
        field: &'static str,
        what: &'static str,
    ) -> Self {
        Self(Detail::Plain { kind, event, field, what })
    }

    #[cold]
    pub(crate) fn fault(event: &'static str, fault: Fault) -> Self {
        Self(Detail::Fault { event, fault })
    }

    #[cfg(feature = "std")]
    #[cold]
    pub(crate) fn worded(kind: ErrorKind, message: impl Display) -> Self {
        Self(Detail::Worded(Box::new((kind, format!("{message}"), None))))
    }

    #[cfg(feature = "std")]
    #[cold]
    pub(crate) fn io(path: &Path, cause: io::Error) -> Self {
        let message = format!("cannot write {}: {cause}", path.display());
        Self(Detail::Worded(Box::new((ErrorKind::Io, message, Some(cause)))))
    }

    /// Returns the category of the error.
    pub fn kind(&self) -> ErrorKind {
        match &self.0 {
            Detail::Plain { kind, .. } => *kind,
            Detail::Fault { fault, .. } => explain(fault.cause).0,
            #[cfg(feature = "std")]
            Detail::Worded(parts) => parts.0,
        }
    }

    /// Returns the underlying I/O error, if a file operation failed.
    #[cfg(feature = "std")]
    pub fn io_error(&self) -> Option<&io::Error> {
        if let Detail::Worded(parts) = &self.0 { parts.2.as_ref() } else { None }
    }
}

#[inline(always)]
pub(crate) fn explain(cause: Cause) -> (ErrorKind, &'static str) {
    use ErrorKind::{Inexpressible, TooLarge, Value};
    match cause {
        Cause::Full | Cause::Pause => (TooLarge, "it does not fit an empty packet"),
        Cause::TooBig => (Value, "the value is too big for its field"),
        Cause::HasNul => (Value, "the text holds a NUL, which would end it"),
        Cause::WrongLength => (Value, "the number of elements is not what its length says"),
        Cause::WrongTag => (Value, "its tag chooses another option"),
        Cause::WrongKind => (Value, "the value is of another kind than its field"),
        Cause::Unconvertible => (Value, "the value cannot be converted to what is stored"),
        Cause::NoSuchField => (Inexpressible, "its length or tag is no earlier integer"),
        Cause::OrderChange => (Inexpressible, "the byte order changes inside a byte"),
        Cause::TooNew => (
            Inexpressible,
            "CTF 1.6 has no variants, and only a payload's own fields can be absent",
        ),
    }
}

impl From<fmt::Error> for Error {
    fn from(_: fmt::Error) -> Self {
        Self::new(ErrorKind::Io, "the destination has refused the metadata")
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = match self.0 {
            Detail::Plain { event, field, what, .. } => (event, field, what),
            Detail::Fault { event, fault } => (event, fault.field, explain(fault.cause).1),
            #[cfg(feature = "std")]
            Detail::Worded(ref parts) => ("", "", &*parts.1),
        };
        match parts {
            ("", "", what) => f.write_str(what),
            ("", field, what) => write!(f, "`{field}`: {what}"),
            (event, "", what) => write!(f, "event `{event}`: {what}"),
            (event, field, what) => write!(f, "`{field}` of event `{event}`: {what}"),
        }
    }
}

/// Prints the same text as `Display`, because an error returned from `main` is shown with `Debug`.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl core::error::Error for Error {}
