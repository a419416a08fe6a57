use std::fmt;
use std::io::{self, Write};

use super::encode::Encoder;
use super::pack::Packer;
use crate::{Call, Container, Error, Header};

/// Writes a trace of format version 6. The output does not need to be buffered.
///
/// Call [`finish`](Self::finish) at the end, because dropping the writer loses what has not been
/// flushed. A call that is refused leaves the trace unchanged. After the output has failed, every
/// method returns an error.
pub struct Writer<W: Write> {
    out: W,
    encoder: Encoder,
    packer: Packer,
    block_bytes: usize,
    block_offset_bytes: u64,
    next_number: u64,
    failed: bool,
}

impl<W: Write> Writer<W> {
    /// Starts a trace with the semantic version and properties of `header`.
    ///
    /// # Errors
    ///
    /// If `out` fails, the header cannot be written, or the container's feature is off.
    pub fn new(out: W, header: &Header, container: Container) -> Result<Self, Error> {
        Self::start(out, header, container, None)
    }

    /// Like [`new`](Self::new), with a compression level. The levels are 0 to 9 for gzip (default
    /// 6), 0 to 11 for Brotli (default 9), and 1 to 22 for zstd (default 3).
    ///
    /// # Errors
    ///
    /// Fails for the same reasons as `new`, or if the container has no such level.
    pub fn with_level(
        out: W,
        header: &Header,
        container: Container,
        level: u32,
    ) -> Result<Self, Error> {
        Self::start(out, header, container, Some(level))
    }

    fn start(
        mut out: W,
        header: &Header,
        container: Container,
        level: Option<u32>,
    ) -> Result<Self, Error> {
        let (packer, mut encoder) = (Packer::new(container, level)?, Encoder::default());
        encoder.header(header)?;
        out.write_all(Packer::magic(container)).map_err(Error::io)?;
        let block_bytes = Packer::block_bytes(container);
        Ok(Self {
            out,
            encoder,
            packer,
            block_bytes,
            block_offset_bytes: 0,
            next_number: 0,
            failed: false,
        })
    }

    /// Writes a call's enter event and, unless it is incomplete, its leave event. Returns the
    /// number that it gets in this trace.
    ///
    /// # Errors
    ///
    /// If the output fails, or a struct does not have exactly one value for each member.
    pub fn call(&mut self, call: Call<'_>) -> Result<u64, Error> {
        let number = self.next_number;
        self.encode(|encoder| {
            encoder.enter(call)?;
            if call.is_incomplete() { Ok(()) } else { encoder.leave(number, call) }
        })?;
        self.next_number += 1;
        Ok(number)
    }

    /// Writes a call's thread, function, inputs, flags and backtrace. Returns the number that it
    /// gets in this trace.
    ///
    /// # Errors
    ///
    /// Fails for the same reasons as [`call`](Self::call).
    pub fn enter(&mut self, call: Call<'_>) -> Result<u64, Error> {
        self.encode(|encoder| encoder.enter(call))?;
        self.next_number += 1;
        Ok(self.next_number - 1)
    }

    /// Writes the outputs and return value of the call that [`enter`](Self::enter) gave `number`.
    ///
    /// # Errors
    ///
    /// Fails for the same reasons as [`call`](Self::call), or if no call has that number yet.
    pub fn leave(&mut self, number: u64, call: Call<'_>) -> Result<(), Error> {
        if number >= self.next_number {
            return Err(Error::invalid(format_args!("call {number} has not been entered")));
        }
        self.encode(|encoder| encoder.leave(number, call))
    }

    /// Hands all events to the output, so that they can be read even if the program dies.
    ///
    /// # Errors
    ///
    /// If the output fails.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.pack(self.encoder.bytes.len())?;
        let outcome = self.packer.flush(&mut self.out).and_then(|()| self.out.flush());
        self.failed = outcome.is_err();
        outcome.map_err(Error::io)
    }

    /// Ends the trace and returns the output.
    ///
    /// # Errors
    ///
    /// If the output fails.
    pub fn finish(mut self) -> Result<W, Error> {
        self.pack(self.encoder.bytes.len())?;
        let written = self.packer.finish().and_then(|tail| self.out.write_all(&tail));
        written.and_then(|()| self.out.flush()).map_err(Error::io)?;
        Ok(self.out)
    }

    fn encode(
        &mut self,
        event: impl FnOnce(&mut Encoder) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let offset_bytes = self.block_offset_bytes + self.encoder.bytes.len() as u64;
        self.encoder.atomically(event).map_err(|error| error.at(offset_bytes))?;
        let length = self.encoder.bytes.len();
        if length >= self.block_bytes || self.failed {
            self.pack(length - length % self.block_bytes)?;
        }
        Ok(())
    }

    /// Packs the first `length` bytes that have been encoded.
    fn pack(&mut self, length: usize) -> Result<(), Error> {
        if self.failed {
            self.encoder.bytes.clear();
            return Err(Error::io(io::Error::other("the output has failed before")));
        }
        let mut blocks = self.encoder.bytes[..length].chunks(self.block_bytes);
        let outcome = blocks.try_for_each(|block| self.packer.pack(block, &mut self.out));
        self.encoder.bytes.drain(..length);
        self.block_offset_bytes += length as u64;
        self.failed = outcome.is_err();
        outcome.map_err(Error::io)
    }
}

impl<W: Write> fmt::Debug for Writer<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer").field("calls", &self.next_number).finish_non_exhaustive()
    }
}
