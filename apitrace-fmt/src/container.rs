use std::fmt;

pub(crate) const SNAPPY_MAGIC: &[u8] = b"at";
pub(crate) const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
pub(crate) const ZSTD_MAGIC: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];
/// Starts the skippable frame that holds the seek table.
pub(crate) const SEEK_TABLE_MAGIC: &[u8] = &[0x5e, 0x2a, 0x4d, 0x18];

/// The compression around a trace. There is no uncompressed form.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Container {
    /// apitrace's own chunks of Snappy blocks: what the tracer writes, and what its GUI needs.
    #[default]
    Snappy,
    /// gzip, which apitrace calls ZLib.
    Gzip,
    /// Brotli.
    Brotli,
    /// Zstandard. apitrace reads it since late 2025.
    Zstd,
    /// Zstandard in frames of 2 MiB, with a seek table at the end.
    SeekableZstd,
}

impl Container {
    /// Detects the container from the first bytes. Brotli has no magic number, so it is the
    /// fallback.
    pub(crate) fn of(head: &[u8]) -> Self {
        [(SNAPPY_MAGIC, Self::Snappy), (GZIP_MAGIC, Self::Gzip), (ZSTD_MAGIC, Self::Zstd)]
            .into_iter()
            .find_map(|(magic, container)| head.starts_with(magic).then_some(container))
            .unwrap_or(Self::Brotli)
    }
}

impl fmt::Display for Container {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Snappy => "Snappy",
            Self::Gzip => "gzip",
            Self::Brotli => "Brotli",
            Self::Zstd => "zstd",
            Self::SeekableZstd => "seekable zstd",
        })
    }
}
