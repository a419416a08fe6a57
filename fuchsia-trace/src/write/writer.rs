#[cfg(feature = "std")]
use std::io::Write;

#[cfg(feature = "std")]
use super::Stream;
use super::{Buffer, Options, Sink};
use crate::encode::check_length;
use crate::error::Cause;
use crate::{Argument, Body, Error, MAX_ARGUMENTS, StringIndex, StringRef, Text, ThreadRef};

/// Writes the trace of one provider.
///
/// Names, categories, argument names and threads are interned; once a table is full, new ones are
/// written inline. String values are often unique, so they are inline unless you
/// [`intern`](Self::intern) them.
///
/// # Errors
///
/// A record is written whole or not at all. If it breaks one of the format's limits or does not fit
/// the buffer, the method says which, and the writer can go on. After an I/O error nothing more
/// reaches the output, and `flush` and `finish` repeat that error.
#[derive(Debug)]
pub struct Writer<S> {
    pub(super) sink: S,
    pub(super) provider: u32,
    /// The first error of a [`Span`](super::Span) that was dropped, which had no way to return it.
    pub(super) deferred: Option<Error>,
}

impl<'a> Writer<Buffer<'a>> {
    /// Starts a trace in `memory`, which needs no alignment. Fails if the opening records do not fit.
    pub fn in_buffer(memory: &'a mut [u8], options: Options<'_>) -> Result<Self, Error> {
        Self::open(Buffer::new(memory, options.dialect), options)
    }

    /// The records written so far, or since [`clear`](Self::clear).
    pub fn bytes(&self) -> &[u8] {
        self.sink.bytes()
    }

    /// Empties the buffer, once its [`bytes`](Self::bytes) have been sent on. What is written next
    /// continues the same trace, so interned references stay valid.
    pub fn clear(&mut self) {
        self.sink.clear();
    }
}

#[cfg(feature = "std")]
impl<W: Write> Writer<Stream<W>> {
    /// Starts a trace on `output`. The writer has a buffer of its own.
    pub fn new(output: W, options: Options<'_>) -> Result<Self, Error> {
        let mut writer = Self::open(Stream::new(output, options.dialect), options)?;
        // The opening records must come before any definition, and before any fork's records.
        writer.sink.drain()?;
        Ok(writer)
    }

    /// Returns another writer to the same output, for another thread. Each writer has its own
    /// buffer, and takes a lock only to flush it or to intern something new. Interned references
    /// are valid in all of them.
    #[must_use]
    pub fn fork(&self) -> Self {
        Self { sink: self.sink.fork(), provider: self.provider, deferred: None }
    }

    /// Sends this writer's records to the output and flushes it.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.sink.flush()?;
        self.take_error()
    }

    /// Flushes the output and returns it. Fails if a write from any fork has failed, or if a fork
    /// is still alive.
    pub fn finish(mut self) -> Result<W, Error> {
        self.flush()?;
        self.sink.finish()
    }
}

impl<S: Sink> Writer<S> {
    fn open(mut sink: S, options: Options<'_>) -> Result<Self, Error> {
        let Options { provider, ticks_per_second, .. } = options;
        let info = Body::ProviderInfo { provider, name: options.provider_name.into() };
        let opening = [Body::Magic, info, Body::Initialization { ticks_per_second }];
        let opening = if options.standalone { &opening[..] } else { &opening[2..] };
        sink.put_all(opening)?;
        Ok(Self { sink, provider, deferred: None })
    }

    /// Puts a string in the table, unless it is there. The reference is inline if the table is full,
    /// and is valid only in this trace.
    #[inline(always)]
    pub fn intern<'a>(&mut self, string: impl Into<StringRef<'a>>) -> Result<StringRef<'a>, Error> {
        let string = string.into();
        match string {
            StringRef::Indexed(_) => Ok(string),
            StringRef::Inline(text) => Ok(self.look_up(text)?.map_or(string, StringRef::Indexed)),
        }
    }

    /// Puts a thread in the table, as [`intern`](Self::intern) does a string.
    #[inline(always)]
    pub fn intern_thread(&mut self, thread: impl Into<ThreadRef>) -> Result<ThreadRef, Error> {
        let thread = thread.into();
        match thread {
            ThreadRef::Indexed(_) => Ok(thread),
            ThreadRef::Inline(ids) => {
                Ok(self.sink.thread_index(ids)?.map_or(thread, ThreadRef::Indexed))
            }
        }
    }

    /// Fails if the end of a dropped [`Span`](super::Span) could not be written since the last call.
    pub fn take_error(&mut self) -> Result<(), Error> {
        self.deferred.take().map_or(Ok(()), Err)
    }

    #[inline(never)]
    fn look_up(&mut self, text: Text<'_>) -> Result<Option<StringIndex>, Error> {
        if text.0.is_empty() {
            return Ok(StringRef::EMPTY.index());
        }
        check_length(text).map_err(|cause| self.sink.refusal(cause))?;
        self.sink.string_index(text)
    }

    /// Interns the arguments' names and writes the record.
    #[inline(always)]
    pub(super) fn put(&mut self, body: &Body<'_>, arguments: &[Argument<'_>]) -> Result<(), Error> {
        if arguments.len() > MAX_ARGUMENTS {
            return Err(self.sink.refusal(Cause::TooManyArguments(arguments.len())));
        }
        let mut indexes = [None; MAX_ARGUMENTS];
        for (index, argument) in indexes.iter_mut().zip(arguments) {
            *index = self.intern(argument.name)?.index();
        }
        let interned = arguments.iter().zip(&indexes).map(|(argument, index)| Argument {
            name: index.map_or(argument.name, StringRef::Indexed),
            value: argument.value,
        });
        self.sink.put(body, interned)
    }
}
