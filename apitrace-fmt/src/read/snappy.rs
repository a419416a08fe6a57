//! apitrace's Snappy chunks: each a 32-bit length and one raw block.

use std::io::{self, BufRead, Read};

use trace_bits::{ByteOrder, Cursor};

use super::unpack::{Packed, goes_on};
use crate::container::SNAPPY_MAGIC;
use crate::{Container, Error, ErrorKind};

/// A bound on Snappy's expansion. No element of a block gives more than 64 bytes for 3 bytes of
/// input.
const MAX_GROWTH: usize = 22;

#[derive(Debug)]
pub(super) struct Chunks {
    chunk: Vec<u8>,
    limit_bytes: u64,
}

impl Chunks {
    pub(super) fn new(limit_bytes: u64) -> Self {
        Self { chunk: Vec::new(), limit_bytes }
    }

    /// Replaces `block` with the next chunk's data, and says whether there was a chunk. After an
    /// error, `block` holds what could be saved.
    pub(super) fn next(
        &mut self,
        packed: &mut Packed<impl Read>,
        block: &mut Vec<u8>,
    ) -> Result<bool, Error> {
        let name = format!("the Snappy chunk at offset {}", packed.offset_bytes());
        let whole = self.read_chunk(packed, &name).inspect_err(|_| block.clear())?;
        if whole && self.chunk.is_empty() {
            block.clear();
            return Ok(false);
        }
        let size = snap::raw::decompress_len(&self.chunk).unwrap_or(0);
        if size as u64 > self.limit_bytes {
            block.clear();
            return Err(Error::limit(&name, "chunk_bytes", self.limit_bytes));
        }
        if whole && size / MAX_GROWTH <= self.chunk.len() {
            block.resize(size, 0);
            if snap::raw::Decoder::new().decompress(&self.chunk, block).is_ok() {
                return Ok(true);
            }
        }
        // After a power failure a file may end in zeros, which would decode as literals.
        let sound = self.chunk.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        block.clear();
        decode_front(&self.chunk[..sound], size, block);
        Err(match whole {
            true => Error::malformed(format_args!("{name} is damaged")),
            false => Error::new(ErrorKind::Cut, format_args!("the file is cut inside {name}")),
        })
    }

    /// Reads a chunk, which is empty at the end of the stream, and says whether it is whole.
    fn read_chunk(&mut self, packed: &mut Packed<impl Read>, name: &str) -> Result<bool, Error> {
        self.chunk.clear();
        if packed.fill_buf().map_err(Error::io)?.is_empty() {
            return Ok(true);
        }
        let start = packed.offset_bytes();
        packed.take(4).read_to_end(&mut self.chunk).map_err(Error::io)?;
        let length = self.chunk.first_chunk().map(|bytes| u64::from(u32::from_le_bytes(*bytes)));
        let zeros = self.chunk.iter().all(|&byte| byte == 0);
        self.chunk.clear();
        match length {
            None => Ok(zeros),
            // A second file starts with the magic number, and then the length of its first chunk.
            Some(length)
                if length.to_le_bytes().starts_with(SNAPPY_MAGIC) && starts_file(packed)? =>
            {
                Err(goes_on(Container::Snappy, start))
            }
            Some(length) if length > self.limit_bytes => {
                let rest =
                    io::copy(&mut packed.take(length), &mut io::sink()).map_err(Error::io)?;
                Err(match rest == length {
                    true => Error::limit(name, "chunk_bytes", self.limit_bytes),
                    false => goes_on(Container::Snappy, start),
                })
            }
            Some(length) => {
                let read = packed.take(length).read_to_end(&mut self.chunk).map_err(Error::io)?;
                Ok(read as u64 == length)
            }
        }
    }
}

/// Returns whether the next two bytes are the upper half of a second file's first chunk length.
/// That length is under 16 MiB, so its last byte is zero. A block starts with its size instead,
/// which does not end in a zero byte.
fn starts_file(packed: &mut Packed<impl Read>) -> Result<bool, Error> {
    Ok(matches!(packed.fill_buf().map_err(Error::io)?, [_, 0, ..]))
}

/// Decodes as much of a damaged block of `size` bytes as is valid, since `snap` returns all or
/// nothing.
fn decode_front(block: &[u8], size: usize, out: &mut Vec<u8>) -> Option<()> {
    let mut input = Cursor::new(block);
    input.varint().ok()?;
    let number = |input: &mut Cursor<'_>, bytes: usize| {
        let field = input.bytes(bytes).ok()?;
        usize::try_from(trace_bits::read_bits(field, 0, 8 * bytes as u32, ByteOrder::Little)?).ok()
    };
    loop {
        let tag = input.u8().ok()?;
        let upper = usize::from(tag >> 2);
        let (length, distance) = match tag & 3 {
            0 => {
                let less_one = if upper < 60 { upper } else { number(&mut input, upper - 59)? };
                let length = less_one.checked_add(1).filter(|&it| it <= size - out.len())?;
                out.extend_from_slice(input.bytes(length.min(input.rest().len())).ok()?);
                continue;
            }
            1 => (4 + (upper & 7), (upper >> 3) << 8 | number(&mut input, 1)?),
            2 => (upper + 1, number(&mut input, 2)?),
            _ => (upper + 1, number(&mut input, 4)?),
        };
        if distance == 0 || distance > out.len() || length > size - out.len() {
            return None;
        }
        for _ in 0..length {
            out.push(out[out.len() - distance]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cut_of_a_block_gives_a_growing_prefix() {
        let noise = (0..400u32).map(|it| (it.wrapping_mul(2_654_435_761) >> 13) as u8);
        let data: Vec<u8> = noise.chain(*b"abcabcabcabc-").chain([7; 200]).collect();
        let data = data.repeat(5);
        let block = snap::raw::Encoder::new().compress_vec(&data).unwrap();
        let mut before = 0;
        for cut in 0..=block.len() {
            let mut front = Vec::new();
            decode_front(&block[..cut], data.len(), &mut front);
            assert!(data.starts_with(&front) && front.len() >= before);
            before = front.len();
        }
        assert_eq!(before, data.len());
    }
}
