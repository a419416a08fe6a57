//! CTF 1.6's packet transforms. They cover the bytes between the packet context and the end of
//! the content. A writer compresses, then encrypts, then sums; a reader goes the other way.
//!
//! Each algorithm is a feature: `bzip2`, `gzip`, `xz`, `aes`, `md5`, `sha1` and `crc32`, or
//! `transforms` for all. Without its feature, using one is an [`Error`] that names the feature.

mod checksum;
mod cipher;
mod compression;

use std::fmt;
use std::string::String;

pub use checksum::Checksum;
pub use cipher::Key;
pub use compression::Compression;

/// A transform has failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The category of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// This build lacks the algorithm's feature.
    Unsupported,
    /// The bytes are not what the algorithm produces, or not a key.
    Invalid,
    /// The content would be bigger than allowed.
    TooBig,
    /// The system has no random numbers to give.
    System,
}

impl Error {
    fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: std::format!("{message}") }
    }

    #[allow(dead_code, reason = "a build with every feature has no use for it")]
    fn unsupported(feature: &str) -> Self {
        Self::new(ErrorKind::Unsupported, format_args!("this build lacks the feature `{feature}`"))
    }

    /// Returns the category of the error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
