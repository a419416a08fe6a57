//! One writer for the main loop and for interrupts.

use core::cell::{Cell, RefCell};
use core::fmt;

use critical_section::Mutex;
use ctf_core::{CtfStream, CtfType, InStream};

use crate::body::Body;
use crate::{Clock, Error, Outcome, PacketWriter, PartialSink};

/// A [`PacketWriter`] that lives in a `static`, and is used inside a critical section.
///
/// The clock is read inside that section too, so times never step back when an interrupt comes
/// between two events. It needs no atomics: the program chooses how the crate `critical-section`
/// works, such as by the feature `critical-section-single-core` of `cortex-m`.
///
/// ```
/// use ctf_writer::{CtfEvent, CtfStream, Options, Outcome, PacketWriter, Ring, SharedWriter};
///
/// #[derive(CtfEvent)]
/// struct Irq { number: u8 }
/// #[derive(CtfStream)]
/// enum Events { Irq(Irq) }
///
/// static TRACE: SharedWriter<Events, [u8; 128], fn() -> u64, Ring<[u8; 512]>> = SharedWriter::new();
///
/// # fn read_timer() -> u64 { 7 }
/// let clock: fn() -> u64 = read_timer;
/// TRACE.install(PacketWriter::new([0; 128], clock, Ring::new([0; 512]), &Options::new())?);
/// assert_eq!(TRACE.write(&Irq { number: 15 })?, Outcome::Written);
/// TRACE.flush()?;
/// assert_eq!(TRACE.with(|writer| writer.sink().packets().count()), Some(1));
/// # Ok::<(), ctf_writer::Error>(())
/// ```
pub struct SharedWriter<S: CtfStream, B, C, K> {
    slot: Mutex<RefCell<Slot<S, B, C, K>>>,
    /// The events that came while the writer was in use, and that it has yet to count.
    missed: Mutex<Cell<u32>>,
}

/// Unlike `None`, `Empty` is certain to be zero, so the `static` takes no flash.
#[repr(u8)]
#[allow(clippy::large_enum_variant, reason = "there is one, and no allocator")]
enum Slot<S: CtfStream, B, C, K> {
    Empty,
    Installed(PacketWriter<S, B, C, K>),
}

impl<S: CtfStream, B, C, K> SharedWriter<S, B, C, K> {
    /// Creates an empty holder. Every event is disabled until a writer is
    /// [installed](Self::install).
    pub const fn new() -> Self {
        Self { slot: Mutex::new(RefCell::new(Slot::Empty)), missed: Mutex::new(Cell::new(0)) }
    }
}

impl<S: CtfStream, B: AsMut<[u8]>, C: Clock, K: PartialSink> SharedWriter<S, B, C, K> {
    /// Starts recording with `writer`. If a writer is already installed, this drops `writer` and
    /// returns `false`.
    #[inline]
    pub fn install(&self, writer: PacketWriter<S, B, C, K>) -> bool {
        critical_section::with(|section| {
            match self.slot.borrow(section).try_borrow_mut().as_deref_mut() {
                Ok(slot @ Slot::Empty) => *slot = Slot::Installed(writer),
                _ => return false,
            }
            true
        })
    }

    /// Writes an event as [`PacketWriter::write`] does. An event that comes while the writer is in
    /// use, from its own sink or clock or from a fault handler, is counted as discarded.
    ///
    /// # Errors
    ///
    /// Fails for the same reasons as [`PacketWriter::write`].
    #[inline]
    pub fn write<E: InStream<S>>(&self, event: &E) -> Result<Outcome, Error>
    where
        S: CtfStream<Context = ()>,
    {
        self.write_in(&(), event)
    }

    /// Like `write`, for a stream whose events have a common `context`.
    ///
    /// # Errors
    ///
    /// Fails for the same reasons as [`PacketWriter::write`].
    #[inline]
    pub fn write_in<E: InStream<S>>(
        &self,
        context: &<S::Context as CtfType>::At<'_>,
        event: &E,
    ) -> Result<Outcome, Error> {
        self.write_erased(event.class_index(), context, event)
    }

    /// All classes of events share this code.
    #[inline(never)]
    fn write_erased(
        &self,
        index: usize,
        context: &<S::Context as CtfType>::At<'_>,
        event: &dyn Body<S>,
    ) -> Result<Outcome, Error> {
        critical_section::with(|section| {
            let missed = self.missed.borrow(section);
            match self.slot.borrow(section).try_borrow_mut().as_deref_mut() {
                Ok(Slot::Installed(writer)) => {
                    count_missed(missed, writer);
                    writer.write_erased(index, context, event)
                }
                Ok(Slot::Empty) => Ok(Outcome::Disabled),
                Err(_) => {
                    missed.set(missed.get().saturating_add(1));
                    Ok(Outcome::Discarded)
                }
            }
        })
    }

    /// Flushes as [`PacketWriter::flush`] does. It also returns `false` if no writer is installed,
    /// or if the writer is in use.
    ///
    /// # Errors
    ///
    /// Fails for the same reasons as [`PacketWriter::flush`].
    pub fn flush(&self) -> Result<bool, Error> {
        self.with(PacketWriter::flush).unwrap_or(Ok(false))
    }

    /// Runs `action` on the writer in a critical section. It returns `None` if there is no writer,
    /// or if it is in use.
    pub fn with<R>(&self, action: impl FnOnce(&mut PacketWriter<S, B, C, K>) -> R) -> Option<R> {
        critical_section::with(|section| {
            let mut slot = self.slot.borrow(section).try_borrow_mut().ok()?;
            let Slot::Installed(writer) = &mut *slot else { return None };
            count_missed(self.missed.borrow(section), writer);
            Some(action(writer))
        })
    }
}

#[inline(always)]
fn count_missed<S: CtfStream>(
    missed: &Cell<u32>,
    writer: &mut PacketWriter<S, impl AsMut<[u8]>, impl Clock, impl PartialSink>,
) {
    if missed.get() != 0 {
        writer.discard(missed.take());
    }
}

impl<S: CtfStream, B, C, K> Default for SharedWriter<S, B, C, K> {
    fn default() -> Self {
        Self::new()
    }
}

impl<S: CtfStream, B, C, K> fmt::Debug for SharedWriter<S, B, C, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedWriter").finish_non_exhaustive()
    }
}
