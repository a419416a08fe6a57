use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use crate::{Notice, NoticeKind};

/// Reading cannot go on, or strict reading has met missing data.
pub struct Error(Box<Parts>);

struct Parts {
    kind: ErrorKind,
    path: PathBuf,
    offset_bytes: Option<u64>,
    message: String,
}

/// The category of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file or directory cannot be read.
    Io,
    /// There is no trace at the path.
    NoTrace,
    /// The metadata is not valid.
    Metadata,
    /// The packets are encrypted, and the key is missing or wrong.
    Key,
    /// The request does not suit the trace.
    Unsuited,
    /// A Rust type does not match the trace's metadata, or cannot hold a value.
    Mismatch,
    /// Strict reading only: a stream is damaged.
    Damage,
    /// Strict reading only: the tracer has lost events or packets.
    Loss,
}

impl Error {
    /// An error whose message is the path and then `cause`.
    #[cold]
    pub(crate) fn new(kind: ErrorKind, path: &Path, cause: impl Display) -> Self {
        Self::worded(kind, path, format!("{}: {cause}", path.display()))
    }

    pub(crate) fn worded(kind: ErrorKind, path: &Path, message: String) -> Self {
        Self(Box::new(Parts { kind, path: path.to_owned(), offset_bytes: None, message }))
    }

    pub(crate) fn at(mut self, offset_bytes: u64) -> Self {
        self.0.offset_bytes = Some(offset_bytes);
        self
    }

    /// Returns the category of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Returns the file or directory that the error concerns.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// Where in the file the damage starts.
    pub fn offset_bytes(&self) -> Option<u64> {
        self.0.offset_bytes
    }
}

impl From<&Notice> for Error {
    fn from(notice: &Notice) -> Self {
        let kind =
            if notice.kind() == NoticeKind::Loss { ErrorKind::Loss } else { ErrorKind::Damage };
        let mut error = Self::worded(kind, notice.path(), notice.to_string());
        error.0.offset_bytes = notice.skipped_bytes().map(|bytes| bytes.start);
        error
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

/// Prints the same text as `Display`, because an error returned from `main` is shown with `Debug`.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
