use std::time::Duration;

use super::Stop;
use crate::OpenOptions;

#[derive(Clone, Debug, Default)]
pub(crate) struct LiveOptions {
    pub(crate) follows: bool,
    follow_delay: Option<Duration>,
    pub(crate) is_from_start: bool,
    timeout: Option<Duration>,
    pub(crate) stop: Stop,
}

impl LiveOptions {
    /// The default is as long as our recorder may take to write an event.
    pub(crate) fn follow_delay(&self) -> Duration {
        self.follow_delay.unwrap_or(Duration::from_secs(1))
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_secs(10))
    }

    /// Returns a warning for each option that has no effect on this kind of input.
    pub(crate) fn unused(&self, is_live: bool, is_session: bool) -> impl Iterator<Item = String> {
        let no_session = "no input is a live session";
        let options = [
            ("--follow", self.follows && !is_live, "this input cannot be followed"),
            (
                "--follow-delay",
                self.follow_delay.is_some() && (!is_live || is_session),
                "no directory is followed",
            ),
            ("--from-start", self.is_from_start && !is_session, no_session),
            ("--timeout", self.timeout.is_some() && !is_session, no_session),
        ];
        let unused = options.into_iter().filter(|(_, is_unused, _)| *is_unused);
        unused.map(|(name, _, why)| format!("{name} has no effect: {why}"))
    }
}

impl OpenOptions {
    /// Keeps reading directories of CTF, or one file of FXT, while they are written, until the
    /// [stop](Self::with_stop). Opening waits for a path or a live session that is not yet there.
    #[must_use]
    pub fn with_follow(mut self, enabled: bool) -> Self {
        self.live.follows = enabled;
        self
    }

    /// CTF: holds followed events back for `delay`, so that earlier events which other streams
    /// write late can go before them. It is one second by default.
    #[must_use]
    pub fn with_follow_delay(mut self, delay: Duration) -> Self {
        self.live.follow_delay = Some(delay);
        self
    }

    /// Reads a live session from the oldest packets that its relay has, and not from now on.
    #[must_use]
    pub fn with_live_from_start(mut self, enabled: bool) -> Self {
        self.live.is_from_start = enabled;
        self
    }

    /// Gives up on a relay that is silent for `timeout`, and reports that as damage. It is ten
    /// seconds by default.
    #[must_use]
    pub fn with_live_timeout(mut self, timeout: Duration) -> Self {
        self.live.timeout = Some(timeout);
        self
    }

    /// Lets `stop` end the reading of a live session or of a followed trace.
    #[must_use]
    pub fn with_stop(mut self, stop: Stop) -> Self {
        self.live.stop = stop;
        self
    }
}
