//! Recording from anywhere in a program, with no handle and no list of events.
//!
//! An event goes through these steps:
//!
//! 1. `site` finds its class and sees that it is switched on. `classes` declares the class at its
//!    first use, in the form that `portable` gives it.
//! 2. `write` encodes it in the thread's scratch buffer. No lock is held, because that may run the
//!    user's code, which may record, flush or panic.
//! 3. `threads` locks the thread's `stream`, which adds the time and frames it into a packet.
//! 4. Batches of packets go to the `session`: to `memory` in a flight recorder, and else to the
//!    stream's files in the `directory`, where `budget` removes the oldest.
//!
//! Locks are taken in the order of a stream, the session, the memory, the directory, the classes.

mod budget;
#[doc(hidden)]
mod classes;
mod clock;
mod directory;
mod filter;
mod macros;
mod memory;
mod names;
mod portable;
mod session;
#[doc(hidden)]
mod site;
mod span;
mod stream;
mod threads;
mod write;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::string::{String, ToString};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{boxed::Box, env, fmt, format_args, panic};

use crate::{Error, ErrorKind};
use filter::Filter;
use session::Session;
pub use span::Span;
use threads::Busy;

/// What the macros and `ctf-tracing` need. It may change in any release.
#[doc(hidden)]
pub mod private {
    pub use super::classes::{Class, Family};
    pub use super::site::{Kind, Site};
    pub use super::span::{SPAN_ID, begin_span};
    pub use super::write::write;

    /// An error of the kind [`Setup`](crate::ErrorKind::Setup).
    pub fn setup_error(message: impl core::fmt::Display) -> crate::Error {
        crate::Error::worded(crate::ErrorKind::Setup, message)
    }
}

/// The environment variable whose filter overrides the program's.
const FILTER_VARIABLE: &str = "CTF_RECORD";

/// Sets up the recording of what [`record!`](crate::record!) and [`span!`](crate::span!) are given
/// anywhere in the program.
///
/// ```
/// #[derive(ctf_writer::CtfEvent)]
/// struct Started { workers: u32 }
///
/// # let folder = tempfile::tempdir()?;
/// let recording = ctf_writer::Recorder::new(&folder).with_max_total_bytes(1 << 30).install()?;
/// ctf_writer::record!(Started { workers: 4 });
/// recording.finish()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing is recorded until it is installed"]
pub struct Recorder {
    folder: PathBuf,
    filter: String,
    flush_interval: Duration,
    max_file_bytes: Option<u64>,
    max_total_bytes: Option<u64>,
    memory_bytes: Option<usize>,
}

impl Recorder {
    /// Creates a recorder that gives each recording a new directory in `folder`: `run-000001`,
    /// `run-000002` and so on. Readers treat the folder as one trace that holds them all.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        Self {
            folder: folder.as_ref().to_path_buf(),
            filter: String::new(),
            flush_interval: Duration::from_secs(1),
            max_file_bytes: None,
            max_total_bytes: None,
            memory_bytes: None,
        }
    }

    /// Chooses what is recorded, unless the environment variable `CTF_RECORD` is set. See
    /// [`set_filter`] for the syntax. The default is to record everything.
    pub fn with_filter(mut self, filter: &str) -> Self {
        self.filter = filter.to_string();
        self
    }

    /// Sets how long an event may wait in memory, which bounds what is lost if the process is
    /// killed. The default is one second.
    pub fn with_flush_interval(mut self, interval: Duration) -> Self {
        self.flush_interval = interval;
        self
    }

    /// Starts a new file before one grows beyond this size, which is at least 4 KiB. The default is
    /// no limit, or a sixteenth of the [total](Self::with_max_total_bytes).
    pub fn with_max_file_bytes(mut self, size_bytes: u64) -> Self {
        self.max_file_bytes = Some(size_bytes);
        self
    }

    /// Removes the oldest files to keep this and earlier recordings in the folder below a size.
    /// Nothing else in the folder is counted or touched. The default is no limit.
    pub fn with_max_total_bytes(mut self, size_bytes: u64) -> Self {
        self.max_total_bytes = Some(size_bytes);
        self
    }

    /// Keeps only the newest events, in up to `memory_bytes` of memory. They are written only on a
    /// [`flush`] or a panic.
    pub fn with_flight_recorder(mut self, memory_bytes: usize) -> Self {
        self.memory_bytes = Some(memory_bytes);
        self
    }

    /// Starts the recording. This also starts a thread that flushes, and wraps the program's panic
    /// hook to flush before and after it.
    ///
    /// # Errors
    ///
    /// If the filter is not valid, another recording is under way, or the folder cannot be written.
    pub fn install(self) -> Result<Recording, Error> {
        let filter = match env::var_os(FILTER_VARIABLE).filter(|it| !it.is_empty()) {
            Some(text) => Filter::parse(&text.to_string_lossy(), FILTER_VARIABLE),
            None => Filter::parse(&self.filter, "the filter"),
        }?;
        let _busy = Busy::enter().ok_or_else(reentered)?;
        let mut recording =
            Recording { session: Session::start(&self)?, flusher: None, is_over: false };
        let (stop, stopped) = mpsc::channel();
        // At worst an event just misses a flush, which leaves half of the interval to write it.
        let pause = (self.flush_interval / 2).max(Duration::from_millis(1));
        let flusher = thread::Builder::new().name("ctf-recorder".into()).spawn(move || {
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                Busy::enter().inspect(threads::flush_streams);
            }
        });
        let refusal =
            |why| Error::worded(ErrorKind::Setup, format_args!("cannot start a thread: {why}"));
        recording.flusher = Some((stop, flusher.map_err(refusal)?));
        hook_panics();
        threads::flush_all_at_exit();
        classes::set_filter(Some(filter));
        Ok(recording)
    }
}

/// A recording in progress. Dropping it ends the recording, and prints to standard error any error
/// that [`finish`](Self::finish) would return.
#[must_use = "the recording ends when this is dropped"]
pub struct Recording {
    session: Arc<Session>,
    flusher: Option<(Sender<()>, JoinHandle<()>)>,
    is_over: bool,
}

impl Recording {
    /// The directory of this recording, inside the folder.
    pub fn directory(&self) -> &Path {
        self.session.directory.path()
    }

    /// How many events have been lost so far, to a full disk or for a value that did not fit.
    pub fn discarded(&self) -> u64 {
        self.session.discarded()
    }

    /// Writes the events of every thread, and ends the recording. A flight recorder writes nothing.
    ///
    /// # Errors
    ///
    /// If any event of the recording was lost. The error gives the count and the cause of the first
    /// loss.
    pub fn finish(mut self) -> Result<(), Error> {
        self.end()
    }

    fn end(&mut self) -> Result<(), Error> {
        if std::mem::replace(&mut self.is_over, true) {
            return Ok(());
        }
        // `install` is busy already when it drops a recording that it could not complete.
        let _busy = Busy::enter();
        classes::set_filter(None);
        if let Some((stop, flusher)) = self.flusher.take() {
            drop(stop);
            _ = flusher.join();
        }
        self.session.end()
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        report(self.end());
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recording").field("directory", &self.directory()).finish_non_exhaustive()
    }
}

/// Writes the events that every thread has recorded so far, including those that a flight recorder
/// holds. Call it before `process::exit`, or from the thread that handles a signal. It does nothing
/// if there is no recording.
///
/// # Errors
///
/// If events have been lost since the last call. The error gives the count and the cause of the
/// first loss.
pub fn flush() -> Result<(), Error> {
    write_all().ok_or_else(reentered)?.map_or(Ok(()), |session| session.take_new_losses())
}

/// Returns the session, if there is one, or `None` if the thread is inside the recorder.
fn write_all() -> Option<Option<Arc<Session>>> {
    let busy = Busy::enter()?;
    let session = Session::current().inspect(|session| {
        threads::flush_streams(&busy);
        session.write_memory();
    });
    Some(session)
}

/// Replaces the filter that selects what is recorded. Without a recording, it only validates the
/// filter.
///
/// A filter is a comma-separated list of rules, such as `info,db:*=debug,poll=off`. A rule is
/// `GLOB=LEVEL`, or `GLOB` alone for every level, or `LEVEL` alone for every name. The levels are
/// `off`, `error`, `warn`, `info`, `debug` and `trace`, or CTF's numbers. A glob may use `*` and
/// `?`, and is matched against an event's name and against `MODULE:NAME`. The path of a crate or a
/// module matches all events inside it.
///
/// Of the matching rules, a path wins over the paths around it, and any glob wins over a level
/// alone. Then the last one decides. An event that matches no rule is off, unless every rule says
/// `off`. An event without a `log_level` counts as `info`.
///
/// # Errors
///
/// If the filter is not valid. The previous filter then stays in effect.
pub fn set_filter(filter: &str) -> Result<(), Error> {
    let (filter, _busy) =
        (Filter::parse(filter, "the filter")?, Busy::enter().ok_or_else(reentered)?);
    classes::replace_filter(filter);
    Ok(())
}

/// Wraps the program's panic hook. It flushes before the hook in case the hook exits, and again
/// afterwards in case the hook records events.
fn hook_panics() {
    static HOOKED: Once = Once::new();
    if thread::panicking() {
        // Changing the hook would panic.
        return;
    }
    HOOKED.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            write_all();
            previous(info);
            if let Some(Some(session)) = write_all().filter(|_| cfg!(panic = "abort")) {
                report(session.losses());
            }
        }));
    });
}

fn report(outcome: Result<(), Error>) {
    if let Err(error) = outcome {
        // `eprintln!` would panic if standard error is closed.
        _ = writeln!(io::stderr(), "ctf-writer: {error}");
    }
}

fn reentered() -> Error {
    Error::new(ErrorKind::Setup, "the recorder was called from inside itself")
}

/// Locks `mutex` and ignores poisoning. User code never runs under these locks, so a panic leaves
/// nothing half done.
#[inline]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Leaks part of a class. Classes live as long as the program, and its source bounds their number.
fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}
