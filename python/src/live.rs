//! What the readings of one live input share.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;

use tracewire::Stop;

#[derive(Clone, Default)]
pub(crate) struct LiveInput {
    pub(crate) stop: Stop,
    /// The threads of the readings that Python has given up.
    ending: Arc<Mutex<Vec<JoinHandle<()>>>>,
}

impl LiveInput {
    /// Asks the input to stop, since `thread` would otherwise wait for it forever.
    pub(crate) fn abandon(&self, thread: JoinHandle<()>) {
        self.stop.request();
        self.ending.lock().unwrap_or_else(PoisonError::into_inner).push(thread);
    }

    /// Takes the abandoned threads. They may still be finishing the copy of the input, which the next
    /// reading must wait for.
    pub(crate) fn take_abandoned(&self) -> Vec<JoinHandle<()>> {
        std::mem::take(&mut self.ending.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
