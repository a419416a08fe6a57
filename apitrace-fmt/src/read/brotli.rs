//! A Brotli decoder that leaves the bytes after the stream unread. The library's own reader would
//! discard them.

use std::io::{self, BufRead};

use brotli::enc::StandardAlloc;
use brotli::{BrotliDecompressStream, BrotliResult, BrotliState};

pub(super) struct Decoder(BrotliState<StandardAlloc, StandardAlloc, StandardAlloc>);

impl Default for Decoder {
    /// Creates a decoder without the large-window extension, which could make it allocate 1 GiB.
    fn default() -> Self {
        let alloc = StandardAlloc::default;
        Self(BrotliState::new_strict(alloc(), alloc(), alloc()))
    }
}

impl Decoder {
    /// Returns how much of `out` it has filled, which is nothing at the end of the stream.
    pub(super) fn read(&mut self, packed: &mut impl BufRead, out: &mut [u8]) -> io::Result<usize> {
        loop {
            let input = packed.fill_buf()?;
            let (is_end, mut consumed, mut filled) = (input.is_empty(), 0, 0);
            let outcome = BrotliDecompressStream(
                &mut input.len(),
                &mut consumed,
                input,
                &mut out.len(),
                &mut filled,
                out,
                &mut 0,
                &mut self.0,
            );
            packed.consume(consumed);
            match outcome {
                BrotliResult::ResultFailure => return Err(io::Error::other("invalid data")),
                BrotliResult::NeedsMoreInput if filled == 0 && is_end => {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
                BrotliResult::NeedsMoreInput if filled == 0 => {}
                _ => return Ok(filled),
            }
        }
    }
}
