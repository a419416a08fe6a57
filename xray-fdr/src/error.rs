use std::{fmt, io};

/// A fatal error. Damage that can be skipped is reported as [`Damage`](crate::read::Damage)
/// instead.
#[derive(Debug)]
pub struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    kind: ErrorKind,
    offset_bytes: Option<u64>,
    message: String,
    is_uninstrumented: bool,
}

/// What sort of failure an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system failed to read or write.
    Io(io::ErrorKind),
    /// The input does not start with an XRay header.
    NotXray,
    /// The version is not one that this crate knows.
    UnsupportedVersion,
    /// The input exceeds one of the [`Limits`](crate::Limits), which the message names.
    Limit,
    /// The chosen version of the format cannot hold what was to be written.
    Unwritable,
    /// The file holds no usable instrumentation map.
    BadMap,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self(Box::new(Details { kind, offset_bytes: None, message, is_uninstrumented: false }))
    }

    #[cfg(feature = "symbols")]
    pub(crate) fn uninstrumented(mut self) -> Self {
        self.0.is_uninstrumented = true;
        self
    }

    /// Whether the file is a sound program that was built without XRay.
    #[doc(hidden)]
    pub fn is_uninstrumented(&self) -> bool {
        self.0.is_uninstrumented
    }

    #[cold]
    pub(crate) fn limit(name: &str, value: usize, what: &str) -> Self {
        Self::new(ErrorKind::Limit, format_args!("{what} than the limit {name} = {value} allows"))
    }

    pub(crate) fn at(mut self, offset_bytes: u64) -> Self {
        self.0.offset_bytes = Some(offset_bytes);
        self
    }

    /// What sort of failure this is.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Where in the input it happened, if it has a place.
    #[must_use]
    pub fn offset_bytes(&self) -> Option<u64> {
        self.0.offset_bytes
    }
}

impl From<io::Error> for Error {
    #[cold]
    fn from(error: io::Error) -> Self {
        Self::new(ErrorKind::Io(error.kind()), error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(offset) = self.0.offset_bytes {
            write!(f, "at offset {offset}: ")?;
        }
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}
