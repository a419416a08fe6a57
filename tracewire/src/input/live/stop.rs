use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// How long a reading goes on with what is there already.
const GRACE: Duration = Duration::from_secs(1);

/// Ends the reading of a live session or of a followed trace, as if that had ended. Clones share
/// their state, so another thread can ask for it.
///
/// The reading still takes what has been written so far, for up to a second. Reports and exports
/// are then finished as usual.
#[derive(Clone, Debug, Default)]
pub struct Stop(Arc<State>);

#[derive(Debug, Default)]
struct State {
    is_requested: AtomicBool,
    /// When a reading first saw the request, which may have been made long before it began.
    noticed: OnceLock<Instant>,
}

impl Stop {
    /// A stop that has not been asked for.
    pub fn new() -> Self {
        Self::default()
    }

    /// Asks every reading that was [given this](crate::OpenOptions::with_stop) to end.
    pub fn request(&self) {
        self.0.is_requested.store(true, Relaxed);
    }

    /// Whether that has been asked.
    pub fn is_requested(&self) -> bool {
        self.0.is_requested.load(Relaxed)
    }

    /// Whether the time for taking what is there has passed too.
    pub(crate) fn is_overdue(&self) -> bool {
        self.is_requested() && self.0.noticed.get_or_init(Instant::now).elapsed() >= GRACE
    }
}
