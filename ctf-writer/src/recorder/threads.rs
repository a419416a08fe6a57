//! Which thread writes to which stream.
//!
//! A thread claims a stream at its first event, and frees it when it ends, so that the next thread
//! continues its file. If all are claimed, it takes one over, and the thread that had it claims
//! another at its next event. Only a flush contends for the lock of a busy stream.

use std::boxed::Box;
use std::cell::{Cell, OnceCell};
use std::fmt::Display;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};
use std::vec::Vec;
use std::{fs, thread};

use super::classes::Class;
use super::lock;
use super::session::Session;
use super::stream::{Stream, Thread};

const MIN_STREAMS: usize = 16;
const MAX_STREAMS: usize = 256;

/// The place of one stream. It is aligned so that it shares no cache line with another slot.
#[repr(align(128))]
struct Slot {
    /// `None` until the current recording has an event for it.
    stream: Mutex<Option<Box<Stream>>>,
    /// The number of the thread that has claimed it, or zero.
    owner: AtomicU64,
}

static SLOTS: [Slot; MAX_STREAMS] =
    [const { Slot { stream: Mutex::new(None), owner: AtomicU64::new(0) } }; MAX_STREAMS];

static STREAMS: LazyLock<usize> = LazyLock::new(|| {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    cores.saturating_mul(2).clamp(MIN_STREAMS, MAX_STREAMS)
});

/// The events that came while their thread was inside the recorder, until a flush counts them.
static MISSED: AtomicU64 = AtomicU64::new(0);

/// A thread's state. It has no destructor, so that the destructors of other thread-locals can
/// record.
struct Local {
    is_busy: Cell<bool>,
    slot: Cell<usize>,
    /// The number of `thread`, or zero until that is set.
    number: Cell<u64>,
    thread: OnceCell<Thread>,
}

/// Writes the events of a thread when that ends, and frees its stream.
struct Exit {
    /// Whether the thread has installed a recorder. It is likely the main one, and may end the
    /// process without dropping the recording.
    flushes_all: Cell<bool>,
}

std::thread_local! {
    static LOCAL: Local = const {
        Local { is_busy: Cell::new(false), slot: Cell::new(0), number: Cell::new(0), thread: OnceCell::new() }
    };
    static EXIT: Exit = const { Exit { flushes_all: Cell::new(false) } };
}

/// Marks the thread as inside the recorder, where it may hold a lock. An allocator, a signal
/// handler or a panic hook can re-enter the recorder, and must not deadlock on that lock.
pub(super) struct Busy(());

impl Busy {
    #[inline]
    pub(super) fn enter() -> Option<Self> {
        LOCAL.with(|local| (!local.is_busy.replace(true)).then(|| Self(())))
    }

    /// Like `enter`, but counts an event as lost if the thread is already busy.
    #[inline]
    pub(super) fn enter_or_count_loss() -> Option<Self> {
        let busy = Self::enter();
        if busy.is_none() {
            MISSED.fetch_add(1, Relaxed);
        }
        busy
    }
}

impl Drop for Busy {
    #[inline]
    fn drop(&mut self) {
        LOCAL.with(|local| local.is_busy.set(false));
    }
}

/// Adds an event, whose fields are the first `size_bits` of `fields`, to the thread's stream. Returns
/// whether it is there.
#[inline(never)]
pub(super) fn append(class: &Class, fields: &[u8], size_bits: u64) -> bool {
    let Some(_busy) = Busy::enter_or_count_loss() else { return false };
    let (slot, number) = LOCAL.with(|local| (local.slot.get(), local.number.get()));
    if let Some(stream) = &mut *lock(&SLOTS[slot % MAX_STREAMS].stream)
        && stream.append_quickly(number, class, fields, size_bits)
    {
        return true;
    }
    append_slowly(class, fields, size_bits)
}

#[cold]
#[inline(never)]
fn append_slowly(class: &Class, fields: &[u8], size_bits: u64) -> bool {
    with_stream(|stream, thread| stream.append(thread, class, fields, size_bits)).unwrap_or(false)
}

/// Counts an event as discarded, in the trace and for the report.
#[cold]
pub(super) fn discard(why: &dyn Display) {
    if let Some(_busy) = Busy::enter_or_count_loss() {
        with_stream(|stream, thread| stream.discard(thread, 1, why));
    }
}

/// Calls `action` with a stream that the thread has claimed, if a recording is under way.
#[cold]
fn with_stream<T>(action: impl FnOnce(&mut Stream, &Thread) -> T) -> Option<T> {
    LOCAL.with(|local| {
        let thread = local.thread();
        let has_ended = EXIT.try_with(|_| {}).is_err();
        if !has_ended && SLOTS[local.slot.get()].owner.load(Relaxed) != thread.number {
            local.slot.set(claim(thread.number));
        }
        in_slot(local.slot.get(), |stream| {
            let outcome = action(stream, thread);
            if has_ended {
                stream.flush();
            }
            outcome
        })
    })
}

fn in_slot<T>(slot: usize, action: impl FnOnce(&mut Stream) -> T) -> Option<T> {
    let mut stream = lock(&SLOTS[slot].stream);
    if stream.is_none() {
        *stream = Session::current().map(|session| Box::new(Stream::new(session, slot as u64)));
    }
    stream.as_deref_mut().map(action)
}

fn claim(thread: u64) -> usize {
    static TAKEN_OVER: AtomicUsize = AtomicUsize::new(0);
    let slots = &SLOTS[..*STREAMS];
    let is_won = |slot: &Slot| slot.owner.compare_exchange(0, thread, Relaxed, Relaxed).is_ok();
    slots.iter().position(is_won).unwrap_or_else(|| {
        let next = TAKEN_OVER.fetch_add(1, Relaxed) % slots.len();
        slots[next].owner.store(thread, Relaxed);
        next
    })
}

impl Local {
    fn thread(&self) -> &Thread {
        static THREADS: AtomicU64 = AtomicU64::new(0);
        self.thread.get_or_init(|| {
            let number = THREADS.fetch_add(1, Relaxed) + 1;
            self.number.set(number);
            let id = system_thread_id().unwrap_or(number as u32);
            Thread::new(number, id, thread::current().name().unwrap_or("unnamed"))
        })
    }
}

/// The id that Linux and its tracers know the thread by.
fn system_thread_id() -> Option<u32> {
    fs::read_link("/proc/thread-self").ok()?.file_name()?.to_str()?.parse().ok()
}

/// Hands the session what every stream holds.
pub(super) fn flush_streams(_: &Busy) {
    count_missed();
    for slot in &SLOTS[..*STREAMS] {
        if let Some(stream) = &mut *lock(&slot.stream) {
            stream.flush();
        }
    }
}

/// Counts the events that reached no stream as discarded in the first stream.
pub(super) fn count_missed() {
    if let count @ 1.. = MISSED.swap(0, Relaxed) {
        let why = "it was recorded from inside the recorder, as by an allocator";
        LOCAL.with(|local| in_slot(0, |stream| stream.discard(local.thread(), count, &why)));
    }
}

/// Forgets the events that were missed while nothing was being recorded.
pub(super) fn forget_missed() {
    MISSED.store(0, Relaxed);
}

/// Flushes and closes every stream. There must be no current session, or they would open again.
pub(super) fn close_streams() {
    let taken = SLOTS[..*STREAMS].iter().filter_map(|slot| lock(&slot.stream).take());
    let mut streams: Vec<_> = taken.collect();
    streams.iter_mut().for_each(|stream| stream.flush());
    // On a full disk, a stream may have no file in which to count its losses.
    let (mut with_files, without): (Vec<_>, Vec<_>) =
        streams.into_iter().partition(|it| it.has_file());
    if let (Some(first), events @ 1..) =
        (with_files.first_mut(), without.iter().map(|it| it.uncounted()).sum())
    {
        first.count_for_others(events);
    }
}

/// Makes this thread flush every stream when it ends.
pub(super) fn flush_all_at_exit() {
    _ = EXIT.try_with(|exit| exit.flushes_all.set(true));
}

impl Drop for Exit {
    fn drop(&mut self) {
        let Some(busy) = Busy::enter() else { return };
        let (slot, number) = LOCAL.with(|local| (&SLOTS[local.slot.get()], local.number.get()));
        if self.flushes_all.get() {
            flush_streams(&busy);
        } else if let Some(stream) = &mut *lock(&slot.stream) {
            stream.flush();
        }
        _ = slot.owner.compare_exchange(number, 0, Relaxed, Relaxed);
    }
}
