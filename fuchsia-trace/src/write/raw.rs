#[cfg(feature = "std")]
use std::io::Write;

#[cfg(feature = "std")]
use super::Stream;
use super::{Buffer, Options, Sink};
use crate::error::Cause;
#[cfg(feature = "std")]
use crate::read::RawRecord;
use crate::{Argument, Body, Error, MAX_ARGUMENTS};

/// Writes records exactly as they are given. It adds no magic number, and interns nothing.
///
/// It is for tools that filter, patch or convert what a `RawReader` reads. Of the [`Options`], only
/// the byte order and the numbering apply.
#[derive(Debug)]
pub struct RawWriter<S> {
    pub(super) sink: S,
}

impl<'a> RawWriter<Buffer<'a>> {
    /// A writer into `memory`.
    pub fn in_buffer(memory: &'a mut [u8], options: Options<'_>) -> Self {
        Self { sink: Buffer::new(memory, options.dialect) }
    }

    /// The records written so far.
    pub fn bytes(&self) -> &[u8] {
        self.sink.bytes()
    }
}

#[cfg(feature = "std")]
impl<W: Write> RawWriter<Stream<W>> {
    /// A writer to `output`, with a buffer of its own.
    pub fn new(output: W, options: Options<'_>) -> Self {
        Self { sink: Stream::new(output, options.dialect) }
    }

    /// Flushes the output and returns it, or fails if any write to it did.
    pub fn finish(self) -> Result<W, Error> {
        self.sink.finish()
    }
}

impl<S: Sink> RawWriter<S> {
    /// Encodes a record from its parts. A type of record that has no arguments ignores them.
    ///
    /// # Errors
    ///
    /// Fails for the same reasons as a [`Writer`](super::Writer).
    pub fn record(&mut self, body: &Body<'_>, arguments: &[Argument<'_>]) -> Result<(), Error> {
        if arguments.len() > MAX_ARGUMENTS {
            return Err(self.sink.refusal(Cause::TooManyArguments(arguments.len())));
        }
        self.sink.put(body, arguments.iter().copied())
    }

    /// Writes a record that was read. If the byte order and the numbering match, its bytes are
    /// copied unchanged, even if they are malformed. Otherwise it is encoded again, without
    /// reserved bits and extra words.
    ///
    /// # Errors
    ///
    /// Fails for the same reasons as a [`Writer`](super::Writer), or if a record that must be
    /// encoded again cannot be fully decoded.
    #[cfg(feature = "std")]
    pub fn copy(&mut self, record: &RawRecord<'_>) -> Result<(), Error> {
        if record.dialect() == self.sink.dialect() {
            let words = record.bytes().as_chunks().0;
            self.sink.check_room(words.len())?;
            self.sink.spare(words.len())?[..words.len()].copy_from_slice(words);
            self.sink.commit(words.len());
            return Ok(());
        }
        match record.decode() {
            Ok((body, arguments)) if arguments.clone().all(|argument| argument.is_ok()) => {
                self.sink.put(&body, arguments.flatten())
            }
            _ => Err(self.sink.refusal(Cause::Unrepresentable(
                "an unknown or malformed record cannot change its byte order or numbering",
            ))),
        }
    }
}
