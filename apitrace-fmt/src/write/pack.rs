//! From blocks of the stream to any container.

use std::io::{self, Write};

use crate::container::{SEEK_TABLE_MAGIC, SNAPPY_MAGIC};
use crate::{Container, Error};

/// apitrace's reader has no room for larger Snappy chunks.
const BLOCK_BYTES: usize = 1 << 20;
const SEEKABLE_FRAME_BYTES: usize = 2 << 20;
const SEEK_TABLE_END_MAGIC: [u8; 4] = [0xb1, 0xea, 0x92, 0x8f];
const BROTLI_WINDOW_BITS: u32 = 24;

/// A compressor. Each writes to memory, because some would swallow an error from the real output.
pub(super) enum Packer {
    #[cfg(feature = "snappy")]
    Snappy { encoder: Box<snap::raw::Encoder>, packed: Vec<u8> },
    #[cfg(feature = "gzip")]
    Gzip(Box<flate2::write::GzEncoder<Vec<u8>>>),
    #[cfg(feature = "brotli")]
    Brotli(Box<brotli::CompressorWriter<Vec<u8>>>),
    #[cfg(feature = "zstd")]
    Zstd(zstd::Encoder<'static, Vec<u8>>),
    #[cfg(feature = "zstd")]
    SeekableZstd { encoder: zstd::bulk::Compressor<'static>, sizes: Vec<[u32; 2]> },
}

impl Packer {
    pub(super) fn new(container: Container, level: Option<u32>) -> Result<Self, Error> {
        let (usual, levels) = match container {
            Container::Snappy if level.is_some() => {
                return Err(Error::invalid("Snappy has no compression levels"));
            }
            Container::Snappy | Container::Gzip => (6, 0..=9),
            Container::Brotli => (9, 0..=11),
            Container::Zstd | Container::SeekableZstd => (3, 1..=22),
        };
        let level = level.unwrap_or(usual);
        if !levels.contains(&level) {
            let (lowest, highest) = levels.into_inner();
            let message = format_args!("{container} has the levels {lowest} to {highest}");
            return Err(Error::invalid(message));
        }
        Ok(match container {
            #[cfg(feature = "snappy")]
            Container::Snappy => {
                Self::Snappy { encoder: Box::new(snap::raw::Encoder::new()), packed: Vec::new() }
            }
            #[cfg(feature = "gzip")]
            Container::Gzip => {
                let level = flate2::Compression::new(level);
                Self::Gzip(Box::new(flate2::write::GzEncoder::new(Vec::new(), level)))
            }
            #[cfg(feature = "brotli")]
            Container::Brotli => {
                let encoder =
                    brotli::CompressorWriter::new(Vec::new(), 0, level, BROTLI_WINDOW_BITS);
                Self::Brotli(Box::new(encoder))
            }
            #[cfg(feature = "zstd")]
            Container::Zstd => {
                let mut encoder =
                    zstd::Encoder::new(Vec::new(), level as i32).map_err(Error::io)?;
                encoder.include_checksum(true).map_err(Error::io)?;
                Self::Zstd(encoder)
            }
            #[cfg(feature = "zstd")]
            Container::SeekableZstd => {
                let mut encoder = zstd::bulk::Compressor::new(level as i32).map_err(Error::io)?;
                encoder.include_checksum(true).map_err(Error::io)?;
                Self::SeekableZstd { encoder, sizes: Vec::new() }
            }
            #[allow(unreachable_patterns, reason = "it depends on the features")]
            _ => return Err(Error::left_out(container)),
        })
    }

    /// What the file starts with, unless the encoder writes that itself.
    pub(super) fn magic(container: Container) -> &'static [u8] {
        if container == Container::Snappy { SNAPPY_MAGIC } else { b"" }
    }

    /// The most that [`pack`](Self::pack) may be given at once.
    pub(super) fn block_bytes(container: Container) -> usize {
        if container == Container::SeekableZstd { SEEKABLE_FRAME_BYTES } else { BLOCK_BYTES }
    }

    pub(super) fn pack(&mut self, block: &[u8], out: &mut dyn Write) -> io::Result<()> {
        match *self {
            #[cfg(feature = "snappy")]
            Self::Snappy { ref mut encoder, ref mut packed } => {
                packed.resize(snap::raw::max_compress_len(block.len()), 0);
                let length = encoder.compress(block, packed)?;
                out.write_all(&(length as u32).to_le_bytes())?;
                out.write_all(&packed[..length])
            }
            #[cfg(feature = "zstd")]
            Self::SeekableZstd { ref mut encoder, ref mut sizes } => {
                let frame = encoder.compress(block)?;
                sizes.push([frame.len() as u32, block.len() as u32]);
                out.write_all(&frame)
            }
            _ => self.through_stream(out, |stream| stream.write_all(block)),
        }
    }

    /// Makes all that has been packed readable.
    pub(super) fn flush(&mut self, out: &mut dyn Write) -> io::Result<()> {
        self.through_stream(out, |stream| stream.flush())
    }

    /// Runs `act` on the encoder if it is a streaming one, and writes its output to `out`.
    fn through_stream(
        &mut self,
        out: &mut dyn Write,
        act: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let packed: &mut Vec<u8> = match self {
            #[cfg(feature = "gzip")]
            Self::Gzip(encoder) => act(encoder).map(|()| encoder.get_mut())?,
            #[cfg(feature = "brotli")]
            Self::Brotli(encoder) => act(encoder).map(|()| encoder.get_mut())?,
            #[cfg(feature = "zstd")]
            Self::Zstd(encoder) => act(encoder).map(|()| encoder.get_mut())?,
            _ => return Ok(()),
        };
        out.write_all(packed).map(|()| packed.clear())
    }

    /// The last bytes of the file.
    pub(super) fn finish(self) -> io::Result<Vec<u8>> {
        match self {
            #[cfg(feature = "snappy")]
            Self::Snappy { .. } => Ok(Vec::new()),
            #[cfg(feature = "gzip")]
            Self::Gzip(encoder) => encoder.finish(),
            #[cfg(feature = "brotli")]
            Self::Brotli(encoder) => Ok(encoder.into_inner()),
            #[cfg(feature = "zstd")]
            Self::Zstd(encoder) => encoder.finish(),
            #[cfg(feature = "zstd")]
            Self::SeekableZstd { sizes, .. } => Ok(seek_table(&sizes)),
        }
    }
}

/// A skippable frame with the packed and unpacked size of each frame, as zstd's seekable format
/// has it.
fn seek_table(sizes: &[[u32; 2]]) -> Vec<u8> {
    const NO_CHECKSUMS: u8 = 0;
    let mut table: Vec<u8> = sizes.iter().flatten().flat_map(|size| size.to_le_bytes()).collect();
    table.extend((sizes.len() as u32).to_le_bytes());
    table.push(NO_CHECKSUMS);
    table.extend(SEEK_TABLE_END_MAGIC);
    [SEEK_TABLE_MAGIC, &(table.len() as u32).to_le_bytes(), &table].concat()
}
