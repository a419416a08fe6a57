//! Detects and decompresses gzip and zstd.

use std::borrow::Cow;
use std::io::{self, Read};

use flate2::read::MultiGzDecoder;

use super::stream::HEAD_BYTES;

/// The limit on data that is decompressed as it is read, and so takes no disk space.
pub(crate) const LIMIT: &str = "decompressed-bytes";
const DEFAULT_LIMIT_BYTES: u64 = 1 << 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Compression {
    Gzip,
    #[cfg(feature = "zstd")]
    Zstd,
}

impl Compression {
    pub(crate) fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, 0x08, ..] => Some(Self::Gzip),
            // The second pattern is a skippable frame, with which pzstd starts its files.
            #[cfg(feature = "zstd")]
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            #[cfg(feature = "zstd")]
            Self::Zstd => "zstd",
        }
    }

    /// How many bytes of a file are needed to decompress the head of its content.
    pub(super) fn head_bytes(self) -> usize {
        match self {
            Self::Gzip => HEAD_BYTES,
            // Nothing comes out before the end of the first block, which has up to 128 KiB.
            #[cfg(feature = "zstd")]
            Self::Zstd => 256 * 1024,
        }
    }

    /// Returns a reader of the decompressed content. Reading more than `limit_bytes` from it is an
    /// error.
    pub(crate) fn unpack<'a>(
        self,
        packed: impl Read + Send + 'a,
        limit_bytes: Option<u64>,
    ) -> io::Result<Box<dyn Read + Send + 'a>> {
        let decoder: Box<dyn Read + Send> = match self {
            Self::Gzip => Box::new(MultiGzDecoder::new(packed)),
            #[cfg(feature = "zstd")]
            Self::Zstd => Box::new(zstd::Decoder::new(packed)?),
        };
        let limit_bytes = limit_bytes.unwrap_or(DEFAULT_LIMIT_BYTES);
        Ok(Box::new(Unpacker {
            decoder: decoder.take(limit_bytes),
            limit_bytes,
            compression: self,
        }))
    }
}

/// The first bytes of the content, from the first bytes of a file that may be compressed.
pub(crate) fn unpack_head(head: &[u8]) -> Cow<'_, [u8]> {
    let Some(compression) = Compression::of(head) else { return head.into() };
    let mut unpacked = Vec::new();
    // The head is a cut stream, so an error is expected; what came before it is kept.
    _ = compression
        .unpack(head, None)
        .and_then(|content| content.take(HEAD_BYTES as u64).read_to_end(&mut unpacked));
    unpacked.into()
}

struct Unpacker<R> {
    decoder: io::Take<R>,
    limit_bytes: u64,
    compression: Compression,
}

impl<R: Read> Read for Unpacker<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let name = self.compression.name();
        let explain = |cause: io::Error| {
            io::Error::new(cause.kind(), format!("the {name} stream is cut or damaged ({cause})"))
        };
        if self.decoder.limit() == 0 && self.decoder.get_mut().read(&mut [0]).map_err(explain)? > 0
        {
            let limit = self.limit_bytes;
            return Err(io::Error::other(format!(
                "the trace is over the limit `{LIMIT}` of {limit}"
            )));
        }
        self.decoder.read(buffer).map_err(explain)
    }
}
