use std::fmt;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::string::String;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, PoisonError};
use std::vec::Vec;

use ctf_core::{CtfStream, CtfType, InStream, Uuid};

use crate::clock::{ClockClass, Timer};
use crate::files::{self, StreamFile};
use crate::framer::{Framer, MAX_PACKET_BYTES, Wire};
use crate::{Clock, Error, ErrorKind, Options, Outcome, PacketWriter, SystemClock};

pub(crate) const MIN_PACKET_BYTES: usize = 256;

/// A trace directory whose streams are of type `S`. Share it, or clone it, between threads.
pub struct TraceWriter<S, C = SystemClock> {
    shared: Arc<Shared>,
    clock: C,
    stream: PhantomData<fn() -> S>,
}

struct Shared {
    directory: PathBuf,
    wire: Wire,
    clock: ClockClass,
    first_stream_id: u64,
    packet_bytes: usize,
    switches: Arc<[AtomicBool]>,
    streams: AtomicUsize,
    open_streams: AtomicUsize,
    /// The first error of a stream that was dropped.
    failure: Mutex<Option<Error>>,
}

impl<S: CtfStream> TraceWriter<S> {
    /// Creates the directory and its metadata, with a random UUID and a clock tied to wall time.
    ///
    /// # Errors
    ///
    /// If the directory holds anything or cannot be written, or a field cannot be expressed.
    pub fn create(directory: impl AsRef<Path>) -> Result<Self, Error> {
        Self::create_with(directory, &Options::new())
    }

    /// Like `create`, with `options`. The clock options are ignored, because the system's clock is
    /// used.
    ///
    /// # Errors
    ///
    /// Fails for the same reasons as [`create`](Self::create).
    pub fn create_with(directory: impl AsRef<Path>, options: &Options<'_>) -> Result<Self, Error> {
        let (clock, mut options) = (SystemClock::start(), options.clone());
        options.clock = clock.1;
        Self::create_with_clock(directory, &options, clock.0)
    }
}

impl<S: CtfStream, C: Clock + Clone> TraceWriter<S, C> {
    /// Like `create_with`, with your own clock, which `options` describe. Each stream gets a clone
    /// of the clock.
    ///
    /// # Errors
    ///
    /// Fails for the same reasons as [`create`](TraceWriter::create).
    pub fn create_with_clock(
        directory: impl AsRef<Path>,
        options: &Options<'_>,
        clock: C,
    ) -> Result<Self, Error> {
        let directory = directory.as_ref();
        let options = match options.uuid {
            Some(_) => options.clone(),
            None => options.clone().with_uuid(files::random_uuid(directory)?),
        };
        let mut metadata = String::new();
        options.write_metadata::<S>(&mut metadata)?;
        files::create_directory(directory)?;
        files::store_metadata(directory, &metadata)?;
        let shared = Shared {
            // Streams are added later, perhaps after the working directory has changed.
            directory: std::path::absolute(directory)
                .map_err(|cause| Error::io(directory, cause))?,
            wire: options.wire_of::<S>()?,
            clock: options.clock,
            first_stream_id: options.stream_id,
            packet_bytes: options.packet_bytes.clamp(MIN_PACKET_BYTES, MAX_PACKET_BYTES),
            switches: S::CLASSES.iter().map(|_| AtomicBool::new(true)).collect(),
            streams: AtomicUsize::new(0),
            open_streams: AtomicUsize::new(0),
            failure: Mutex::new(None),
        };
        Ok(Self { shared: Arc::new(shared), clock, stream: PhantomData })
    }

    /// Adds a stream, with a file of its own. Give each thread one; they share no lock.
    ///
    /// # Errors
    ///
    /// If the file cannot be created.
    pub fn stream(&self) -> Result<StreamWriter<S, C>, Error>
    where
        S::PacketContext: Default,
    {
        self.stream_with(Default::default())
    }

    /// Like `stream`, with the given context for the stream's packets.
    ///
    /// # Errors
    ///
    /// If the file cannot be created, or a value does not fit its field.
    pub fn stream_with(
        &self,
        packet_context: S::PacketContext,
    ) -> Result<StreamWriter<S, C>, Error> {
        let Shared { directory, wire, switches, .. } = &*self.shared;
        let number = self.shared.streams.fetch_add(1, Relaxed) as u64;
        let framer = Framer::new(wire.clone(), self.shared.first_stream_id.wrapping_add(number));
        let writer = PacketWriter::assemble(
            std::vec![0; self.shared.packet_bytes],
            self.clock.clone(),
            StreamFile::create(directory, number)?,
            (framer, Timer::new(self.shared.clock, wire.version)),
            packet_context,
        )?;
        self.shared.open_streams.fetch_add(1, Relaxed);
        Ok(StreamWriter { writer, switches: switches.clone(), shared: Some(self.shared.clone()) })
    }

    /// The UUID.
    pub fn uuid(&self) -> Uuid {
        self.shared.wire.uuid.unwrap_or_default()
    }

    /// Switches the class of event `E` on or off in every stream. If `E` is `S`, it switches all
    /// classes.
    pub fn set_enabled<E: InStream<S>>(&self, is_enabled: bool) {
        self.shared.switches[E::INDEXES]
            .iter()
            .for_each(|switch| switch.store(is_enabled, Relaxed));
    }

    /// Enables the classes for whose name `is_wanted` returns `true`, and disables the others.
    pub fn enable_only(&self, mut is_wanted: impl FnMut(&str) -> bool) {
        for (switch, class) in self.shared.switches.iter().zip(S::CLASSES) {
            switch.store(is_wanted(class.name), Relaxed);
        }
    }

    /// How many streams are neither finished nor dropped. They may hold events that are not yet in
    /// their files.
    pub fn open_streams(&self) -> usize {
        self.shared.open_streams.load(Acquire)
    }

    /// Like [`finish`](Self::finish), but also fails if a stream is still open. `Ok` therefore
    /// means that every event is in its file.
    ///
    /// # Errors
    ///
    /// Returns the first error that a stream met while it was dropped. Otherwise, if a stream is
    /// open, returns an error of the kind [`Unwritten`](ErrorKind::Unwritten).
    pub fn finish_all(self) -> Result<(), Error> {
        let open = self.open_streams();
        self.finish()?;
        let message =
            std::format!("streams that are still open may hold unwritten events ({open} open)");
        if open == 0 { Ok(()) } else { Err(Error::worded(ErrorKind::Unwritten, message)) }
    }

    /// Reports whether the streams that were dropped wrote all their events. Call it after the
    /// streams are gone. It ignores open streams, which [`finish_all`](Self::finish_all) reports.
    ///
    /// # Errors
    ///
    /// Returns the first error that a stream met while it was dropped.
    pub fn finish(self) -> Result<(), Error> {
        self.shared
            .failure
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
            .map_or(Ok(()), Err)
    }
}

impl<S, C: Clone> Clone for TraceWriter<S, C> {
    fn clone(&self) -> Self {
        Self { shared: self.shared.clone(), clock: self.clock.clone(), stream: PhantomData }
    }
}

impl<S, C> fmt::Debug for TraceWriter<S, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TraceWriter")
            .field("directory", &self.shared.directory)
            .finish_non_exhaustive()
    }
}

/// One stream of a [`TraceWriter`]. It is flushed when it is dropped, and an error then goes to
/// [`TraceWriter::finish`].
pub struct StreamWriter<S: CtfStream, C: Clock = SystemClock> {
    writer: PacketWriter<S, Vec<u8>, C, StreamFile>,
    switches: Arc<[AtomicBool]>,
    /// `None` once it is finished.
    shared: Option<Arc<Shared>>,
}

impl<S: CtfStream, C: Clock> StreamWriter<S, C> {
    /// Writes an event with the current time. The event is a value of `S`, or of a type that `S`
    /// lists.
    ///
    /// # Errors
    ///
    /// If a value does not fit its field, nothing of the event is written. If the file cannot be
    /// written, the event is counted as discarded, and the next event tries the file again.
    #[inline]
    pub fn write<E: InStream<S>>(&mut self, event: &E) -> Result<(), Error>
    where
        S: CtfStream<Context = ()>,
    {
        self.write_in(&(), event)
    }

    /// Like `write`, for a stream whose events have a common `context`.
    ///
    /// # Errors
    ///
    /// Fails for the same reasons as [`write`](Self::write).
    #[inline]
    pub fn write_in<E: InStream<S>>(
        &mut self,
        context: &<S::Context as CtfType>::At<'_>,
        event: &E,
    ) -> Result<(), Error> {
        if !self.switches[event.class_index()].load(Relaxed) {
            self.writer.keep_time();
            return Ok(());
        }
        loop {
            match self.writer.write_enabled(context, event) {
                Ok(Outcome::Written) => return Ok(()),
                Ok(_) => return self.writer.sink_mut().check(),
                Err(error) => grow(&mut self.writer.buffer, error)?,
            }
        }
    }

    /// Returns whether `E` is enabled, so that a caller can skip building a disabled event.
    #[inline]
    pub fn is_enabled<E: InStream<S>>(&self) -> bool {
        self.switches[E::INDEXES].iter().any(|switch| switch.load(Relaxed))
    }

    /// Ends the current packet, and sets the context of the packets that follow.
    ///
    /// # Errors
    ///
    /// If the file cannot be written, or as [`PacketWriter::set_packet_context`] does.
    pub fn set_packet_context(&mut self, context: S::PacketContext) -> Result<(), Error> {
        self.writer.set_packet_context(context)?;
        self.writer.sink_mut().check()
    }

    /// Writes the events so far to the file, where they outlive the process.
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.writer.flush()?;
        self.writer.sink_mut().check()
    }

    /// Flushes and closes the stream.
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    pub fn finish(mut self) -> Result<(), Error> {
        let flushed = self.flush();
        if let Some(shared) = self.shared.take() {
            shared.open_streams.fetch_sub(1, Release);
        }
        flushed
    }
}

/// Doubles `buffer` if `error` says that it is too small and it can still grow. Otherwise returns
/// `error`.
#[cold]
pub(crate) fn grow(buffer: &mut Vec<u8>, error: Error) -> Result<(), Error> {
    if error.kind() != ErrorKind::TooLarge || buffer.len() >= MAX_PACKET_BYTES {
        return Err(error);
    }
    buffer.resize((2 * buffer.len()).clamp(MIN_PACKET_BYTES, MAX_PACKET_BYTES), 0);
    Ok(())
}

impl<S: CtfStream, C: Clock> Drop for StreamWriter<S, C> {
    fn drop(&mut self) {
        let Some(shared) = self.shared.take() else { return };
        if let Err(error) = self.flush() {
            shared.failure.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
        }
        shared.open_streams.fetch_sub(1, Release);
    }
}

impl<S: CtfStream, C: Clock> fmt::Debug for StreamWriter<S, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StreamWriter").field("file", self.writer.sink()).finish_non_exhaustive()
    }
}
