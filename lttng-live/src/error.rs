use std::fmt::{self, Display};

/// Why a relay cannot be reached or read. The message says what to do, where something can be done.
#[derive(Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// What an [`Error`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text is not the URL of a relay.
    Url,
    /// No connection can be made.
    Unreachable,
    /// The relay has no session of that host and name.
    UnknownSession,
    /// The session was not created with `--live`.
    NotLive,
    /// Another viewer is attached to the session.
    AlreadyAttached,
    /// The connection was closed or broke.
    Disconnected,
    /// The relay has sent nothing for as long as the [time-out](crate::Options::with_timeout).
    TimedOut,
    /// The caller has [given up waiting](crate::Options::with_interrupt).
    Interrupted,
    /// A reply makes no sense, or tells of a failure inside the relay.
    Protocol,
    /// A length in a reply is over its limit.
    Limit,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    /// What the error is about.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
