use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};

/// A failure that ends the work. Damage that can be skipped is a [`Notice`](crate::Notice).
#[derive(Debug)]
pub struct Error(Box<Parts>);

#[derive(Debug)]
struct Parts {
    kind: ErrorKind,
    message: String,
    path: Option<PathBuf>,
    offset_bytes: Option<u64>,
}

/// What an [`Error`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request makes no sense, or not for this input.
    Usage,
    /// An input cannot be read.
    Input,
    /// An output cannot be written.
    Output,
    /// The reader of the output has closed it, as with a broken pipe.
    OutputClosed,
    /// The caller has set its [flag](crate::Job::with_cancel_flag) to stop the work.
    Cancelled,
}

impl Error {
    /// What the error is about.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file or directory that cannot be read or written, if it is about one.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// The offset in that file at which reading failed. In a compressed file, it counts unpacked
    /// bytes.
    pub fn offset_bytes(&self) -> Option<u64> {
        self.0.offset_bytes
    }

    /// Records the path and the offset. The message must already name them.
    pub(crate) fn at(mut self, path: &Path, offset_bytes: Option<u64>) -> Self {
        (self.0.path, self.0.offset_bytes) = (Some(path.to_owned()), offset_bytes);
        self
    }

    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self(Box::new(Parts { kind, message: message.to_string(), path: None, offset_bytes: None }))
    }

    pub(crate) fn usage(message: impl Display) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    /// Returns the error for a command that takes one trace but has found all of `paths`.
    pub(crate) fn several<'a>(paths: impl ExactSizeIterator<Item = &'a Path>) -> Self {
        let count = paths.len();
        let some: Vec<_> = paths.take(10).map(|path| format!("\n  {}", path.display())).collect();
        Self::usage(format!("there are {count} traces; name one, such as:{}", some.concat()))
    }

    pub(crate) fn input(path: &Path, cause: impl Display) -> Self {
        Self::new(ErrorKind::Input, format_args!("{}: {cause}", path.display())).at(path, None)
    }

    pub(crate) fn output(path: &Path, cause: impl Display) -> Self {
        Self::new(ErrorKind::Output, format_args!("cannot write {}: {cause}", path.display()))
            .at(path, None)
    }
}

/// Treats the error as a failure to write, because read errors are always made with their path.
impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        let closed = cause.kind() == io::ErrorKind::BrokenPipe;
        let kind = if closed { ErrorKind::OutputClosed } else { ErrorKind::Output };
        Self::new(kind, format_args!("cannot write the output: {cause}"))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}
