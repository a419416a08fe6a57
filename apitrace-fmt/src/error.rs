use std::fmt::{self, Display};
use std::io;

use crate::Container;

/// A failure, or damage that a reader met.
#[derive(Debug)]
pub struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    offset_bytes: Option<u64>,
    io: Option<io::Error>,
}

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The underlying reader or writer failed. [`source`](std::error::Error::source) says how.
    Io,
    /// The format version is too new, or the container's feature is off.
    Unsupported,
    /// The file ends early.
    Cut,
    /// The bytes break the rules of the container or of the format.
    Malformed,
    /// The trace needs more than the reader's [`Limits`](crate::Limits) allow.
    Limit,
    /// A leave event names a call that is not in progress. It is dropped, and reading goes on.
    StrayLeave,
    /// The caller gave something that cannot be written or parsed.
    InvalidInput,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self(Box::new(Details { kind, message: message.to_string(), offset_bytes: None, io: None }))
    }

    #[cold]
    pub(crate) fn io(cause: io::Error) -> Self {
        let mut error = Self::new(ErrorKind::Io, &cause);
        error.0.io = Some(cause);
        error
    }

    #[cold]
    pub(crate) fn malformed(message: impl Display) -> Self {
        Self::new(ErrorKind::Malformed, message)
    }

    #[cold]
    pub(crate) fn invalid(message: impl Display) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    #[cold]
    pub(crate) fn limit(what: &str, name: &str, limit: impl Display) -> Self {
        Self::new(ErrorKind::Limit, format_args!("{what} is over the limit `{name}` of {limit}"))
    }

    #[allow(dead_code, reason = "only a build without some container refuses one")]
    pub(crate) fn left_out(container: Container) -> Self {
        Self::new(ErrorKind::Unsupported, format_args!("this build has no {container} support"))
    }

    pub(crate) fn at(mut self, offset_bytes: u64) -> Self {
        self.0.offset_bytes = Some(offset_bytes);
        self
    }

    /// What went wrong.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Where the event that could not be read or written starts, counted in the unpacked stream.
    /// Zero for an error that has no such place.
    #[must_use]
    pub fn offset_bytes(&self) -> u64 {
        self.0.offset_bytes.unwrap_or(0)
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(offset) = self.0.offset_bytes {
            write!(f, "at unpacked offset {offset}: ")?;
        }
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.io.as_ref().map(|cause| cause as _)
    }
}

/// Keeps the underlying error of an [`ErrorKind::Io`].
impl From<Error> for io::Error {
    fn from(mut error: Error) -> Self {
        error.0.io.take().unwrap_or_else(|| Self::other(error))
    }
}
