//! Runs the library on a thread of its own, while Python's thread waits without the GIL.
//!
//! This way Ctrl-C works even while the library waits for a pipe, a panic ends only that thread,
//! and an iterator's next items are decoded while Python works on the previous ones.

use std::process;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use tracewire::{Error, Notice, Result};

use crate::live::LiveInput;
use crate::messages::{self, Tally, Warning};

/// How often a waiting thread looks for signals.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(20);
/// This many messages are read ahead. Each holds at most one batch.
const QUEUED_MESSAGES: usize = 4;
/// The stack size of a main thread, which the library's limits on nesting assume.
const STACK_BYTES: usize = 8 << 20;

enum Message<T> {
    Item(T),
    Warning(Warning),
    Failure(Error),
}

/// The reading thread's end of the channel.
pub(crate) struct Sink<T> {
    sender: SyncSender<Message<T>>,
    tally: Arc<Mutex<Tally>>,
    /// It is set once Python has no more use for the reading.
    pub(crate) cancel_flag: Arc<AtomicBool>,
}

impl<T: Send + 'static> Sink<T> {
    /// Returns whether Python still listens.
    pub(crate) fn send(&self, item: T) -> bool {
        self.sender.send(Message::Item(item)).is_ok()
    }

    /// A callback that passes the library's notices on.
    pub(crate) fn report(&self) -> impl FnMut(&Notice) + Send + 'static {
        let (sender, tally) = (self.sender.clone(), self.tally.clone());
        move |notice| {
            let warning = tally.lock().unwrap_or_else(PoisonError::into_inner).add(notice);
            warning.map(|warning| sender.send(Message::Warning(warning)));
        }
    }

    /// Gives no warnings of loss and damage, for a reading whose result lists them.
    pub(crate) fn leave_out_losses(&self) {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner).leaves_out_losses = true;
    }

    /// Gives a warning for every notice, for a reading that may never come to its summary.
    pub(crate) fn warn_of_all(&self) {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner).warns_of_all = true;
    }

    fn finish(self, outcome: Result<()>) {
        let summaries = self.tally.lock().unwrap_or_else(PoisonError::into_inner).summaries();
        let failure = outcome.err().map(Message::Failure);
        for message in summaries.into_iter().map(Message::Warning).chain(failure) {
            _ = self.sender.send(message);
        }
    }
}

/// Python's end of the channel. Dropping it cancels the reading.
pub(crate) struct Reading<T> {
    /// The mutex is never locked. It is there because a Python object must be `Sync`, and a
    /// receiver is not.
    receiver: Mutex<Receiver<Message<T>>>,
    thread: Option<JoinHandle<()>>,
    cancel_flag: Arc<AtomicBool>,
    live: Option<LiveInput>,
    process: u32,
}

impl<T: Send + 'static> Reading<T> {
    pub(crate) fn start(
        live: Option<LiveInput>,
        work: impl FnOnce(&Sink<T>) -> Result<()> + Send + 'static,
    ) -> PyResult<Self> {
        let ((sender, receiver), cancel_flag) = (sync_channel(QUEUED_MESSAGES), Arc::default());
        let sink = Sink { sender, tally: Arc::default(), cancel_flag: Arc::clone(&cancel_flag) };
        let builder = thread::Builder::new().name("tracewire".into()).stack_size(STACK_BYTES);
        let abandoned = live.as_ref().map(LiveInput::take_abandoned).unwrap_or_default();
        let thread = builder.spawn(move || {
            abandoned.into_iter().for_each(|thread| _ = thread.join());
            let outcome = work(&sink);
            sink.finish(outcome);
        })?;
        Ok(Self {
            receiver: receiver.into(),
            thread: Some(thread),
            cancel_flag,
            live,
            process: process::id(),
        })
    }

    /// Waits for the next item, and issues the warnings before it. After `KeyboardInterrupt` or a
    /// warning that was raised, the next call goes on where this one has stopped.
    pub(crate) fn next(&mut self, py: Python<'_>) -> PyResult<Option<T>> {
        if self.process != process::id() {
            return Err(PyRuntimeError::new_err("a reading cannot go on in a forked process"));
        }
        loop {
            py.check_signals()?;
            let receiver = self.receiver.get_mut().unwrap_or_else(PoisonError::into_inner);
            match py.detach(move || (*receiver).recv_timeout(SIGNAL_INTERVAL)) {
                Ok(Message::Item(item)) => return Ok(Some(item)),
                Ok(Message::Warning(warning)) => warning.issue(py)?,
                Ok(Message::Failure(error)) => {
                    // The work is over, so forget the thread. Otherwise `drop` would end a live
                    // input because of a mistyped argument.
                    self.thread = None;
                    return Err(messages::exception(py, &error));
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    let panic = self.thread.take().and_then(|thread| thread.join().err());
                    return panic.map_or(Ok(None), |it| Err(messages::panic_exception(py, &*it)));
                }
            }
        }
    }

    /// Like `next`, for an item that the work always sends unless it fails.
    pub(crate) fn expect(&mut self, py: Python<'_>) -> PyResult<T> {
        self.next(py)?.ok_or_else(|| PyRuntimeError::new_err("the reading has given nothing"))
    }
}

impl<T> Drop for Reading<T> {
    /// The thread is not waited for, as it may itself be waiting for a pipe.
    fn drop(&mut self) {
        self.cancel_flag.store(true, Relaxed);
        if let Some((live, thread)) = self.live.take().zip(self.thread.take()) {
            live.abandon(thread);
        }
    }
}

/// Runs `work` to its end.
pub(crate) fn run<T: Send + 'static>(
    py: Python<'_>,
    live: Option<LiveInput>,
    work: impl FnOnce(&Sink<T>) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let mut reading = Reading::start(live, |sink| work(sink).map(|result| _ = sink.send(result)))?;
    let result = reading.expect(py)?;
    reading.next(py).map(|_| result)
}
