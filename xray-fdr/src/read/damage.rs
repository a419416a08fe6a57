use std::fmt;

use crate::Thread;

/// A part of the file that could not be read. Reading goes on after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Damage {
    pub(super) offset_bytes: u64,
    pub(super) size_bytes: u64,
    pub(super) cause: Cause,
    pub(super) thread: Option<Thread>,
}

/// Why [`Damage`] happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DamageKind {
    /// The file ends too early.
    Cut,
    /// A record runs past the end of its buffer.
    Overrun,
    /// The bytes break the format's grammar.
    Malformed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    CutRecord,
    CutBuffer,
    ShortBuffer,
    Overrun { after_typed_event: bool },
    Unexpected { expected: &'static str, found: &'static str },
    BadCode { field: &'static str, code: i64 },
    StrayArgument,
    Zeros,
    OtherHeader,
}

impl Damage {
    /// Why it happened.
    #[must_use]
    pub const fn kind(&self) -> DamageKind {
        match self.cause {
            Cause::CutRecord | Cause::CutBuffer => DamageKind::Cut,
            Cause::Overrun { .. } => DamageKind::Overrun,
            _ => DamageKind::Malformed,
        }
    }

    /// The offset of the first byte that was skipped.
    #[must_use]
    pub const fn offset_bytes(&self) -> u64 {
        self.offset_bytes
    }

    /// Returns how many bytes were skipped. It is zero if data is missing but everything present
    /// could be read.
    #[must_use]
    pub const fn size_bytes(&self) -> u64 {
        self.size_bytes
    }

    /// The thread whose records came just before, and which most likely lost some.
    #[must_use]
    pub const fn thread(&self) -> Option<Thread> {
        self.thread
    }

    /// Returns the cause as text, without the offset.
    #[must_use]
    pub fn reason(&self) -> impl fmt::Display + use<> {
        self.cause
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::CutRecord => f.write_str("the file is cut inside a record"),
            Self::CutBuffer => f.write_str("the file is cut inside a buffer"),
            Self::ShortBuffer => f.write_str("a buffer is shorter than its stated size"),
            Self::Overrun { after_typed_event: false } => {
                f.write_str("a record overruns its buffer")
            }
            Self::Overrun { after_typed_event: true } => f.write_str(
                "a record overruns its buffer, which clang's runtime shortens by 16 bytes for \
                 each typed event",
            ),
            Self::Unexpected { expected, found } => write!(f, "expected {expected}, found {found}"),
            Self::BadCode { field, code } => write!(f, "{code} is not a valid {field}"),
            Self::Zeros => f.write_str("zeros stand in the place of records"),
            Self::OtherHeader => f.write_str(
                "the header of another log follows; its buffers are read under the first header",
            ),
            Self::StrayArgument => f.write_str("an argument does not follow its function's entry"),
        }
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at offset {}: {}", self.offset_bytes, self.cause)?;
        match self.size_bytes {
            0 => Ok(()),
            1 => f.write_str("; 1 byte skipped"),
            size => write!(f, "; {size} bytes skipped"),
        }
    }
}
