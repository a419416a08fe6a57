//! From any container to blocks of the stream inside.

use std::io::{self, BufRead, BufReader, Read};
use std::mem;

use crate::container::{GZIP_MAGIC, SEEK_TABLE_MAGIC, SNAPPY_MAGIC, ZSTD_MAGIC};
use crate::{Container, Error, ErrorKind, Limits};

/// Blocks are small, because a decoder that meets damage discards the output of that same call.
const BLOCK_BYTES: usize = 32 * 1024;

/// The packed input. It records why and where the input stopped, which a decoder's error does not
/// say.
pub(super) struct Packed<R> {
    reader: BufReader<io::Chain<io::Cursor<Vec<u8>>, R>>,
    offset_bytes: u64,
    ended: bool,
    failed: bool,
}

impl<R> Packed<R> {
    pub(super) fn offset_bytes(&self) -> u64 {
        self.offset_bytes
    }
}

impl<R: Read> BufRead for Packed<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while let Err(cause) = self.reader.fill_buf() {
            if cause.kind() != io::ErrorKind::Interrupted {
                self.failed = true;
                return Err(cause);
            }
        }
        self.ended = self.reader.buffer().is_empty();
        Ok(self.reader.buffer())
    }

    fn consume(&mut self, count: usize) {
        self.offset_bytes += count as u64;
        self.reader.consume(count);
    }
}

impl<R: Read> Read for Packed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

enum Codec<R: Read> {
    #[cfg(feature = "snappy")]
    Snappy(Packed<R>, super::snappy::Chunks),
    #[cfg(feature = "gzip")]
    Gzip(Box<flate2::bufread::GzDecoder<Packed<R>>>),
    #[cfg(feature = "brotli")]
    Brotli(Packed<R>, Box<super::brotli::Decoder>),
    #[cfg(feature = "zstd")]
    Zstd(zstd::Decoder<'static, Packed<R>>),
    /// Before or after a gzip member or a zstd frame, or after a Snappy or Brotli stream.
    Between(Packed<R>),
    /// The stream has ended. Any error is kept until it has been reported.
    Ended(Option<Error>),
}

pub(super) struct Unpacker<R: Read> {
    codec: Codec<R>,
    container: Container,
    /// The latest block is the first of a gzip member or a zstd frame.
    pub(super) starts_frame: bool,
}

impl<R: Read> Unpacker<R> {
    pub(super) fn new(mut reader: R, limits: &Limits) -> Result<Self, Error> {
        let mut head = Vec::new();
        (&mut reader).take(4).read_to_end(&mut head).map_err(Error::io)?;
        let container = Container::of(&head);
        let offset_bytes = if container == Container::Snappy { SNAPPY_MAGIC.len() } else { 0 };
        head.drain(..offset_bytes);
        let reader = BufReader::with_capacity(128 * 1024, io::Cursor::new(head).chain(reader));
        let packed =
            Packed { reader, offset_bytes: offset_bytes as u64, ended: false, failed: false };
        let codec = match container {
            #[cfg(feature = "snappy")]
            Container::Snappy => {
                Codec::Snappy(packed, super::snappy::Chunks::new(limits.chunk_bytes))
            }
            #[cfg(feature = "gzip")]
            Container::Gzip => Codec::Between(packed),
            #[cfg(feature = "brotli")]
            Container::Brotli => Codec::Brotli(packed, Box::default()),
            #[cfg(feature = "zstd")]
            Container::Zstd => Codec::Between(packed),
            _ => return Err(Error::left_out(container)),
        };
        Ok(Self { codec, container, starts_frame: false })
    }

    pub(super) fn container(&self) -> Container {
        self.container
    }

    /// Replaces `block` with the next bytes. The block is empty at the end of the stream, and after
    /// an error.
    pub(super) fn next(&mut self, block: &mut Vec<u8>) -> Result<(), Error> {
        self.starts_frame = false;
        loop {
            self.starts_frame |= matches!(self.codec, Codec::Between(_));
            self.codec = match mem::replace(&mut self.codec, Codec::Ended(None)) {
                Codec::Ended(reason) => {
                    block.clear();
                    return reason.map_or(Ok(()), Err);
                }
                codec => self.step(codec, block).unwrap_or_else(|error| Codec::Ended(Some(error))),
            };
            if !block.is_empty() {
                return Ok(());
            }
        }
    }

    /// Fills or empties `block`, and returns the next state.
    fn step(&mut self, codec: Codec<R>, block: &mut Vec<u8>) -> Result<Codec<R>, Error> {
        Ok(match codec {
            #[cfg(feature = "snappy")]
            Codec::Snappy(mut packed, mut chunks) => match chunks.next(&mut packed, block)? {
                true => Codec::Snappy(packed, chunks),
                false => Codec::Between(packed),
            },
            #[cfg(feature = "gzip")]
            Codec::Gzip(mut decoder) => match read_block(block, |buffer| decoder.read(buffer)) {
                Ok(0) => Codec::Between(decoder.into_inner()),
                Ok(_) => Codec::Gzip(decoder),
                Err(cause) => return Err(self.explain(cause, decoder.get_ref())),
            },
            #[cfg(feature = "brotli")]
            Codec::Brotli(mut packed, mut decoder) => {
                match read_block(block, |buffer| decoder.read(&mut packed, buffer)) {
                    Ok(0) => Codec::Between(packed),
                    Ok(_) => Codec::Brotli(packed, decoder),
                    Err(cause) => return Err(self.explain(cause, &packed)),
                }
            }
            #[cfg(feature = "zstd")]
            Codec::Zstd(mut decoder) => match read_block(block, |buffer| decoder.read(buffer)) {
                Ok(0) => Codec::Between(decoder.finish()),
                Ok(_) => Codec::Zstd(decoder),
                Err(cause) => return Err(self.explain(cause, decoder.get_ref())),
            },
            Codec::Between(packed) => {
                block.clear();
                self.next_frame(packed)?
            }
            ended @ Codec::Ended(_) => ended,
        })
    }

    /// Starts the next gzip member or zstd frame. It looks at only one byte, since a pipe may not
    /// have more yet, and the decoder checks the rest.
    fn next_frame(&mut self, mut packed: Packed<R>) -> Result<Codec<R>, Error> {
        match (self.container, packed.fill_buf().map_err(Error::io)?.first().copied()) {
            #[cfg(feature = "gzip")]
            (Container::Gzip, Some(first)) if first == GZIP_MAGIC[0] => {
                Ok(Codec::Gzip(Box::new(flate2::bufread::GzDecoder::new(packed))))
            }
            #[cfg(feature = "zstd")]
            (Container::Zstd | Container::SeekableZstd, Some(first))
                if first == ZSTD_MAGIC[0] || first >> 4 == SEEK_TABLE_MAGIC[0] >> 4 =>
            {
                if first == SEEK_TABLE_MAGIC[0] {
                    self.container = Container::SeekableZstd;
                }
                let decoder = zstd::Decoder::with_buffer(packed).map_err(Error::io)?;
                Ok(Codec::Zstd(decoder.single_frame()))
            }
            _ => self.skip_zeros(packed).map(|()| Codec::Ended(None)),
        }
    }

    fn skip_zeros(&self, mut packed: Packed<R>) -> Result<(), Error> {
        let (container, end) = (self.container, packed.offset_bytes);
        loop {
            match packed.fill_buf().map_err(Error::io)? {
                [] => return Ok(()),
                tail if tail.iter().all(|&byte| byte == 0) => {
                    let count = tail.len();
                    packed.consume(count);
                }
                _ => return Err(goes_on(container, end)),
            }
        }
    }

    fn explain(&self, cause: io::Error, packed: &Packed<R>) -> Error {
        let (container, offset) = (self.container, packed.offset_bytes);
        if packed.failed {
            Error::io(cause)
        } else if packed.ended {
            let message = format_args!("the {container} stream is cut at offset {offset}");
            Error::new(ErrorKind::Cut, message)
        } else {
            Error::malformed(format_args!(
                "the {container} stream is damaged before offset {offset} ({cause})"
            ))
        }
    }
}

fn read_block(
    block: &mut Vec<u8>,
    read: impl FnOnce(&mut [u8]) -> io::Result<usize>,
) -> io::Result<usize> {
    block.resize(BLOCK_BYTES, 0);
    let outcome = read(block);
    block.truncate(*outcome.as_ref().unwrap_or(&0));
    outcome
}

pub(super) fn goes_on(container: Container, end: u64) -> Error {
    Error::malformed(format_args!(
        "the {container} stream ends at offset {end}, but the file goes on, perhaps with a second trace"
    ))
}
