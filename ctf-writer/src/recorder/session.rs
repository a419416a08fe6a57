//! What the streams of one recording share: where their packets go, and what was lost.

use std::fmt::Display;
use std::string::{String, ToString};
use std::sync::{Arc, Mutex};
use std::{format_args, process, thread};

use super::clock::FastClock;
use super::directory::{Directory, Files};
use super::memory::Memory;
use super::stream::{Batch, PAGE_BYTES};
use super::{Recorder, lock, threads};
use crate::framer::Wire;
use crate::{Error, ErrorKind, SystemClock};

/// The largest batch. With a quarter of this size, recording an event takes about 10% longer.
const MAX_BATCH_BYTES: u64 = 256 << 10;

enum State {
    Idle,
    Recording(Arc<Session>),
    /// The streams still belong to the recording that is ending.
    Ending,
}

static STATE: Mutex<State> = Mutex::new(State::Idle);

pub(super) struct Session {
    pub(super) wire: Wire,
    pub(super) clock: FastClock,
    pub(super) process_id: u32,
    pub(super) batch_bytes: usize,
    /// The largest event to record. A larger one would evict all others, and might still exceed the
    /// cap on the total size.
    pub(super) max_event_bytes: u64,
    pub(super) directory: Directory,
    memory: Option<Memory>,
    /// The losses of the whole recording, and the losses that no flush has reported yet.
    losses: Mutex<[Losses; 2]>,
}

#[derive(Clone, Default)]
struct Losses {
    events: u64,
    first_cause: String,
}

impl Session {
    pub(super) fn start(recorder: &Recorder) -> Result<Arc<Self>, Error> {
        let mut state = lock(&STATE);
        if !matches!(*state, State::Idle) {
            return Err(Error::new(ErrorKind::Setup, "a recorder is installed already"));
        }
        threads::forget_missed();
        let (system_clock, clock_class) = SystemClock::start();
        let directory = Directory::create(recorder, clock_class)?;
        // Files and memory are used up a batch at a time, so a batch is a small part of them.
        let memory_bytes = recorder.memory_bytes.map_or(u64::MAX, |it| it as u64);
        let batch_bytes =
            (directory.max_file_bytes().min(memory_bytes) / 8).min(MAX_BATCH_BYTES) as usize;
        let batch_bytes = (batch_bytes / PAGE_BYTES).max(1) * PAGE_BYTES;
        let session = Arc::new(Self {
            wire: directory.wire().clone(),
            clock: FastClock::new(system_clock),
            process_id: process::id(),
            batch_bytes,
            max_event_bytes: recorder.max_total_bytes.map_or(u64::MAX, |it| it / 2),
            directory,
            memory: recorder.memory_bytes.map(Memory::new),
            losses: Mutex::default(),
        });
        *state = State::Recording(session.clone());
        Ok(session)
    }

    pub(super) fn current() -> Option<Arc<Self>> {
        if let State::Recording(session) = &*lock(&STATE) { Some(session.clone()) } else { None }
    }

    pub(super) fn end(&self) -> Result<(), Error> {
        threads::count_missed();
        *lock(&STATE) = State::Ending;
        threads::close_streams();
        // The panic hook wrote everything up to the panic, but spans have ended since then.
        if thread::panicking() {
            self.write_memory();
        }
        if self.memory.is_some() {
            self.directory.remove_if_empty();
        }
        *lock(&STATE) = State::Idle;
        self.losses()
    }

    /// Takes a batch of the stream that has `files`. Returns `false` if its events are lost.
    pub(super) fn store(&self, files: &mut Files, batch: &Batch<&[u8]>) -> bool {
        match &self.memory {
            Some(memory) => {
                memory.keep(files.stream_id(), batch);
                true
            }
            None => self.write(files, batch),
        }
    }

    fn write(&self, files: &mut Files, batch: &Batch<&[u8]>) -> bool {
        let written = files.append(&self.directory, batch, self.batch_bytes);
        written.inspect_err(|why| self.note_loss(batch.events, why)).is_ok()
    }

    /// Moves what a flight recorder holds to its files.
    pub(super) fn write_memory(&self) {
        if let Some(memory) = &self.memory {
            memory.drain(|files, batch| _ = self.write(files, batch));
        }
    }

    pub(super) fn note_loss(&self, events: u64, why: &dyn Display) {
        for losses in &mut *lock(&self.losses) {
            if losses.events == 0 {
                losses.first_cause = why.to_string();
            }
            losses.events += events;
        }
    }

    pub(super) fn discarded(&self) -> u64 {
        lock(&self.losses)[0].events
    }

    pub(super) fn losses(&self) -> Result<(), Error> {
        let all = lock(&self.losses)[0].clone();
        all.into_result()
    }

    pub(super) fn take_new_losses(&self) -> Result<(), Error> {
        let new = std::mem::take(&mut lock(&self.losses)[1]);
        new.into_result()
    }
}

impl Losses {
    fn into_result(self) -> Result<(), Error> {
        let (kind, why) = (ErrorKind::Unwritten, self.first_cause);
        match self.events {
            0 => Ok(()),
            1 => Err(Error::worded(kind, format_args!("1 event was lost: {why}"))),
            count => {
                Err(Error::worded(kind, format_args!("{count} events were lost; the first: {why}")))
            }
        }
    }
}
