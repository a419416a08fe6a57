use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// How long a reading may go on after a stop, to take the data that is already there.
const GRACE: Duration = Duration::from_secs(1);

/// Ends the reading of a live session or of a followed trace, as if the input had ended. Clones
/// share their state, so another thread can request the stop.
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
    /// Creates a stop that has not been requested.
    pub fn new() -> Self {
        Self::default()
    }

    /// Asks every reading that was [given this](crate::OpenOptions::with_stop) to end.
    pub fn request(&self) {
        self.0.is_requested.store(true, Relaxed);
    }

    /// Whether the stop has been requested.
    pub fn is_requested(&self) -> bool {
        self.0.is_requested.load(Relaxed)
    }

    /// Whether the stop has been requested and the grace period has passed.
    pub(crate) fn is_overdue(&self) -> bool {
        self.is_requested() && self.0.noticed.get_or_init(Instant::now).elapsed() >= GRACE
    }
}
