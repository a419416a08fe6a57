//! A [`Writer`]'s method for each type of record.

use core::hint;
use core::ops::Range;

use super::{Sink, Writer};
use crate::error::Cause;
use crate::layout::{MAX_RECORD_WORDS, WORD_BYTES};
use crate::{
    Argument, BlobType, Body, Error, EventKind, Frames, KernelObjectType, StringRef, Text, Thread,
    ThreadRef, ThreadState, Value,
};

impl<S: Sink> Writer<S> {
    /// Writes an event that happened, or began, at `ticks`.
    #[inline(always)]
    pub fn event<'a>(
        &mut self,
        kind: EventKind,
        ticks: u64,
        thread: impl Into<ThreadRef>,
        category: impl Into<StringRef<'a>>,
        name: impl Into<StringRef<'a>>,
        arguments: &[Argument<'_>],
    ) -> Result<(), Error> {
        let (thread, category, name) = (thread.into(), category.into(), name.into());
        if let (ThreadRef::Indexed(thread), Some(category), Some(name)) =
            (thread, category.index(), name.index())
        {
            let (thread, category, name) = (thread.into(), category.into(), name.into());
            let body = Body::Event { kind, ticks, thread, category, name };
            // A caller's arguments mostly have constant types, so inlining leaves a few stores for each.
            let is_written = match arguments {
                [] => self.sink.put_short(&body),
                _ => self.sink.put_indexed(&body, arguments),
            };
            if is_written {
                return Ok(());
            }
        }
        hint::cold_path();
        self.intern_event(ticks, &(kind, thread, category, name), arguments)
    }

    /// The slow path, kept out of line so that a call of [`event`](Self::event) inlines only a few
    /// stores. The tuple is copied only on this path, which lets the fast path keep its parts in
    /// registers.
    #[inline(never)]
    fn intern_event(
        &mut self,
        ticks: u64,
        &(kind, thread, category, name): &(EventKind, ThreadRef, StringRef<'_>, StringRef<'_>),
        arguments: &[Argument<'_>],
    ) -> Result<(), Error> {
        let thread = self.intern_thread(thread)?;
        let (category, name) = (self.intern(category)?, self.intern(name)?);
        let body = Body::Event { kind, ticks, thread, category, name };
        if self.sink.put_indexed(&body, arguments) { Ok(()) } else { self.put(&body, arguments) }
    }

    /// Gives a process the name that viewers show.
    pub fn name_process<'a>(
        &mut self,
        pid: u64,
        name: impl Into<StringRef<'a>>,
    ) -> Result<(), Error> {
        self.kernel_object(KernelObjectType::PROCESS, pid, name, &[])
    }

    /// Gives a thread the name that viewers show.
    pub fn name_thread<'a>(
        &mut self,
        thread: Thread,
        name: impl Into<StringRef<'a>>,
    ) -> Result<(), Error> {
        // Perfetto drops the name unless this argument is a koid.
        let process = Argument::new("process", Value::Koid(thread.pid()));
        self.kernel_object(KernelObjectType::THREAD, thread.tid(), name, &[process])
    }

    /// Labels a kernel object, for the [`Value::Koid`] arguments that refer to it.
    pub fn kernel_object<'a>(
        &mut self,
        object_type: KernelObjectType,
        koid: u64,
        name: impl Into<StringRef<'a>>,
        arguments: &[Argument<'_>],
    ) -> Result<(), Error> {
        // The name is not interned, because an object is labelled only once.
        self.put(&Body::KernelObject { object_type, koid, name: name.into() }, arguments)
    }

    /// Labels an address in the process of `thread`, for the [`Value::Pointer`] arguments that
    /// refer to it.
    pub fn userspace_object<'a>(
        &mut self,
        thread: impl Into<ThreadRef>,
        pointer: u64,
        name: impl Into<StringRef<'a>>,
        arguments: &[Argument<'_>],
    ) -> Result<(), Error> {
        let (process, name) = (self.intern_thread(thread)?, name.into());
        self.put(&Body::UserspaceObject { process, pointer, name }, arguments)
    }

    /// Appends `payload` to the blob of this name, in as many records as it takes.
    pub fn blob<'a>(
        &mut self,
        name: impl Into<StringRef<'a>>,
        blob_type: BlobType,
        payload: &[u8],
    ) -> Result<(), Error> {
        let name = self.intern(name)?;
        let chunk = |payload| Body::Blob { name, blob_type, payload };
        let overhead_words = self.sink.measure(&chunk(&[]), core::iter::empty())?;
        let chunks = payload.chunks((MAX_RECORD_WORDS - overhead_words) * WORD_BYTES);
        self.sink.check_room(chunks.len() * overhead_words + payload.len().div_ceil(WORD_BYTES))?;
        let empty = payload.is_empty().then_some(payload);
        chunks.chain(empty).try_for_each(|payload| self.sink.put_plain(&chunk(payload)))
    }

    /// Writes bulk data as one large record. Perfetto cannot load a file in which such a record is
    /// over 32 KB; [`blob`](Self::blob) has no such problem.
    pub fn large_blob<'a>(
        &mut self,
        category: impl Into<StringRef<'a>>,
        name: impl Into<StringRef<'a>>,
        payload: &[u8],
    ) -> Result<(), Error> {
        let (category, name) = (self.intern(category)?, self.intern(name)?);
        self.sink.put_plain(&Body::LargeBlob { category, name, payload })
    }

    /// Writes a [`large_blob`](Self::large_blob) with a time, a thread and arguments.
    pub fn large_blob_event<'a>(
        &mut self,
        ticks: u64,
        thread: impl Into<ThreadRef>,
        category: impl Into<StringRef<'a>>,
        name: impl Into<StringRef<'a>>,
        arguments: &[Argument<'_>],
        payload: &[u8],
    ) -> Result<(), Error> {
        let thread = self.intern_thread(thread)?;
        let (category, name) = (self.intern(category)?, self.intern(name)?);
        self.put(&Body::LargeBlobEvent { ticks, thread, category, name, payload }, arguments)
    }

    /// Writes that `cpu` passed from one thread to another. Perfetto knows the `i32` arguments
    /// `outgoing_weight` and `incoming_weight`.
    #[inline]
    pub fn context_switch(
        &mut self,
        ticks: u64,
        cpu: u16,
        outgoing_tid: u64,
        outgoing_state: ThreadState,
        incoming_tid: u64,
        arguments: &[Argument<'_>],
    ) -> Result<(), Error> {
        let body = Body::ContextSwitch { ticks, cpu, outgoing_tid, outgoing_state, incoming_tid };
        self.put(&body, arguments)
    }

    /// Writes a context switch in the form of 2018, which has a priority beside each thread.
    pub fn legacy_context_switch(
        &mut self,
        ticks: u64,
        cpu: u8,
        (outgoing, outgoing_priority): (impl Into<ThreadRef>, u8),
        outgoing_state: ThreadState,
        (incoming, incoming_priority): (impl Into<ThreadRef>, u8),
    ) -> Result<(), Error> {
        let (outgoing, incoming) = (self.intern_thread(outgoing)?, self.intern_thread(incoming)?);
        self.sink.put_plain(&Body::LegacyContextSwitch {
            ticks,
            cpu,
            outgoing,
            outgoing_state,
            outgoing_priority,
            incoming,
            incoming_priority,
        })
    }

    /// Writes that a thread became ready to run. Perfetto knows the arguments `weight`, an `i32`,
    /// and `waker`, a koid.
    #[inline]
    pub fn thread_wakeup(
        &mut self,
        ticks: u64,
        cpu: u16,
        tid: u64,
        arguments: &[Argument<'_>],
    ) -> Result<(), Error> {
        self.put(&Body::ThreadWakeup { ticks, cpu, tid }, arguments)
    }

    /// Writes a line of a log. Perfetto ignores these, but shows instant events.
    pub fn log<'a>(
        &mut self,
        ticks: u64,
        thread: impl Into<ThreadRef>,
        message: impl Into<Text<'a>>,
    ) -> Result<(), Error> {
        let thread = self.intern_thread(thread)?;
        self.sink.put_plain(&Body::Log { ticks, thread, message: message.into() })
    }

    /// Writes that a process has loaded a module. Its name and build id have at most 255 bytes each.
    pub fn module<'a>(
        &mut self,
        ticks: u64,
        pid: u64,
        module_id: u16,
        name: impl Into<Text<'a>>,
        build_id: &[u8],
    ) -> Result<(), Error> {
        let (process, name) = (Thread::new(pid, 0).into(), name.into());
        self.sink.put_plain(&Body::Module { ticks, process, module_id, name, build_id })
    }

    /// Writes that `addresses` in a process map a module, starting at `module_address` in the
    /// module. `flags` must fit in three bits.
    pub fn mapping(
        &mut self,
        ticks: u64,
        pid: u64,
        module_id: u16,
        flags: u8,
        addresses: Range<u64>,
        module_address: u64,
    ) -> Result<(), Error> {
        let backwards = Cause::Unrepresentable("a mapping ends before it starts");
        let size_bytes = addresses.end.checked_sub(addresses.start);
        self.sink.put_plain(&Body::Mapping {
            ticks,
            process: Thread::new(pid, 0).into(),
            module_id,
            flags,
            address: addresses.start,
            size_bytes: size_bytes.ok_or_else(|| self.sink.refusal(backwards))?,
            module_address,
        })
    }

    /// Writes a sample of a thread's stack, of at most 255 frames.
    pub fn backtrace(
        &mut self,
        ticks: u64,
        thread: impl Into<ThreadRef>,
        frames: &[u64],
    ) -> Result<(), Error> {
        let (thread, frames) = (self.intern_thread(thread)?, Frames::from_numbers(frames));
        self.sink.put_plain(&Body::Backtrace { ticks, thread, frames })
    }

    /// Writes that this provider has dropped records for lack of space.
    pub fn buffer_full(&mut self) -> Result<(), Error> {
        self.sink.put_plain(&Body::BufferFull { provider: self.provider })
    }
}
