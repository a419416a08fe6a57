use std::io::{self, Read};
use std::vec::Vec;

const DEFAULT_READ_BYTES: usize = 128 * 1024;

/// A slice that slides over a reader, so that a decoder written for slices can read a pipe.
///
/// The buffer grows only as data arrives, so asking for a length taken from a damaged file costs
/// no more memory than the input really has.
///
/// ```
/// let mut window = trace_bits::Window::new(&b"\x03abc\x09de"[..]);
/// let length = usize::from(window.fill(1)?[0]);
/// assert_eq!(&window.fill(1 + length)?[1..=length], b"abc");
/// window.consume(1 + length);
/// assert_eq!(window.offset_bytes(), 4);
/// assert_eq!(window.fill(10)?, b"\x09de", "shorter than asked for, so the input has ended");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Window<R> {
    reader: R,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    buffer_offset_bytes: u64,
    read_bytes: usize,
}

impl<R> Window<R> {
    /// An empty window at the start of `reader`.
    pub fn new(reader: R) -> Self {
        Self::with_capacity(reader, DEFAULT_READ_BYTES)
    }

    /// An empty window that reads `capacity_bytes` at a time, unless asked for more.
    pub fn with_capacity(reader: R, capacity_bytes: usize) -> Self {
        let read_bytes = capacity_bytes.max(1);
        Self { reader, buffer: Vec::new(), start: 0, end: 0, buffer_offset_bytes: 0, read_bytes }
    }

    /// The bytes that have been read and not consumed.
    #[inline]
    pub fn data(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// The offset in the input of the first byte of [`data`](Self::data).
    #[inline]
    pub fn offset_bytes(&self) -> u64 {
        self.buffer_offset_bytes + self.start as u64
    }

    /// Removes the first `length` bytes of [`data`](Self::data), or all if there are fewer, and
    /// returns the removed bytes.
    #[inline]
    pub fn consume(&mut self, length: usize) -> &[u8] {
        let start = self.start;
        self.start += length.min(self.end - start);
        &self.buffer[start..self.start]
    }

    /// The reader, which is ahead of the window by the length of [`data`](Self::data).
    pub fn get_ref(&self) -> &R {
        &self.reader
    }

    /// Empties the window and lends the reader, which the caller must move to `offset_bytes`.
    pub fn restart_at(&mut self, offset_bytes: u64) -> &mut R {
        (self.start, self.end, self.buffer_offset_bytes) = (0, 0, offset_bytes);
        &mut self.reader
    }
}

impl<R: Read> Window<R> {
    /// Reads until the window holds `length` bytes or the input ends, and returns all it holds.
    ///
    /// It does not wait for more than `length`, so records from a pipe are seen as they arrive.
    ///
    /// # Errors
    ///
    /// Returns any error of the underlying reader. Bytes that were read before it stay in the
    /// window.
    #[inline]
    pub fn fill(&mut self, length: usize) -> io::Result<&[u8]> {
        if self.end - self.start < length {
            self.refill(length)?;
        }
        Ok(self.data())
    }

    /// Skips `length` bytes without buffering them all, and returns how many were skipped before
    /// the input ended.
    ///
    /// # Errors
    ///
    /// Returns any error of the underlying reader.
    pub fn skip(&mut self, length: u64) -> io::Result<u64> {
        let mut left = length;
        while left > 0 && !self.fill(1)?.is_empty() {
            left -= self.consume(usize::try_from(left).unwrap_or(usize::MAX)).len() as u64;
        }
        Ok(length - left)
    }

    #[inline(never)]
    fn refill(&mut self, length: usize) -> io::Result<()> {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            self.buffer_offset_bytes += self.start as u64;
            self.end -= self.start;
            self.start = 0;
        }
        // One huge record should not keep its memory for the rest of the input.
        if self.buffer.len() / 8 > length.max(self.read_bytes) {
            self.buffer.truncate(length.max(self.read_bytes));
            self.buffer.shrink_to_fit();
        }
        while self.end < length {
            if self.end == self.buffer.len() {
                let grown = self.end.saturating_mul(2).min(length.saturating_add(self.read_bytes));
                self.buffer.resize(grown.max(self.read_bytes), 0);
            }
            match self.reader.read(&mut self.buffer[self.end..]) {
                Ok(0) => break,
                Ok(count) => self.end += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
