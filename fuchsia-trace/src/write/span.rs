use core::fmt;
use core::ops::{Deref, DerefMut};

use super::{Sink, Writer};
use crate::{Argument, Error, EventKind, StringRef, ThreadRef};

/// Times a block: [`Writer::span`] opens a slice, and dropping this guard closes it.
///
/// The guard stands in for the writer while it lives, so spans nest as their blocks do.
#[must_use = "the slice ends when the guard is dropped"]
pub struct Span<'a, S: Sink, C: FnMut() -> u64> {
    writer: &'a mut Writer<S>,
    clock: C,
    thread: ThreadRef,
    category: StringRef<'a>,
    name: StringRef<'a>,
    open: bool,
}

impl<S: Sink> Writer<S> {
    /// Opens a slice now, and closes it when the guard is dropped. `clock` gives the time in ticks.
    ///
    /// If the end cannot be written on drop, [`take_error`](Self::take_error), `flush` or `finish`
    /// says so. [`Span::end`] says so at once.
    ///
    /// ```
    /// use fuchsia_trace::Thread;
    /// use fuchsia_trace::write::{Options, Writer};
    ///
    /// let start = std::time::Instant::now();
    /// let clock = || start.elapsed().as_nanos() as u64;
    /// let (mut memory, thread) = ([0; 512], Thread::new(1, 2));
    /// let mut writer = Writer::in_buffer(&mut memory, Options::new())?;
    /// {
    ///     let mut frame = writer.span(clock, thread, "game", "frame", &[])?;
    ///     let _physics = frame.span(clock, thread, "game", "physics", &[])?;
    /// }
    /// writer.take_error()?;
    /// # Ok::<(), fuchsia_trace::Error>(())
    /// ```
    #[inline]
    pub fn span<'a, C: FnMut() -> u64>(
        &'a mut self,
        mut clock: C,
        thread: impl Into<ThreadRef>,
        category: impl Into<StringRef<'a>>,
        name: impl Into<StringRef<'a>>,
        arguments: &[Argument<'_>],
    ) -> Result<Span<'a, S, C>, Error> {
        let thread = self.intern_thread(thread)?;
        let (category, name) = (self.intern(category)?, self.intern(name)?);
        // This writes a begin and an end. A complete event would come after its children, and
        // Perfetto drops it if a child starts on the same tick. A separate begin also shows a slice
        // that a crash left open.
        self.event(EventKind::DurationBegin, clock(), thread, category, name, arguments)?;
        Ok(Span { writer: self, clock, thread, category, name, open: true })
    }
}

impl<S: Sink, C: FnMut() -> u64> Span<'_, S, C> {
    /// Closes the slice now, with `arguments` for what was not known at its start.
    pub fn end(mut self, arguments: &[Argument<'_>]) -> Result<(), Error> {
        // If the arguments are refused, dropping the guard still closes the slice.
        self.close(arguments)
    }

    #[inline]
    fn close(&mut self, arguments: &[Argument<'_>]) -> Result<(), Error> {
        let (kind, ticks) = (EventKind::DurationEnd, (self.clock)());
        self.writer.event(kind, ticks, self.thread, self.category, self.name, arguments)?;
        self.open = false;
        Ok(())
    }
}

impl<S: Sink, C: FnMut() -> u64> Drop for Span<'_, S, C> {
    #[inline]
    fn drop(&mut self) {
        if self.open
            && let Err(error) = self.close(&[])
        {
            self.writer.deferred.get_or_insert(error);
        }
    }
}

impl<S: Sink, C: FnMut() -> u64> Deref for Span<'_, S, C> {
    type Target = Writer<S>;

    fn deref(&self) -> &Writer<S> {
        self.writer
    }
}

impl<S: Sink, C: FnMut() -> u64> DerefMut for Span<'_, S, C> {
    fn deref_mut(&mut self) -> &mut Writer<S> {
        self.writer
    }
}

impl<S: Sink, C: FnMut() -> u64> fmt::Debug for Span<'_, S, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Span").field("name", &self.name).finish_non_exhaustive()
    }
}
