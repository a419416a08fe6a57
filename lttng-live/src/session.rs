use std::time::Duration;

/// A tracing session that sends to a relay. One that traces both the kernel and user space may be
/// listed twice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Session {
    pub(crate) id: u64,
    pub(crate) target: String,
    pub(crate) name: String,
    pub(crate) timer_micros: u32,
    pub(crate) viewers: u32,
    pub(crate) streams: u32,
    pub(crate) ctf_major: u32,
}

impl Session {
    /// The name of the traced host.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// The name that `lttng create` was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How often its tracer flushes each stream; `None` if the session is not live.
    pub fn timer(&self) -> Option<Duration> {
        (self.timer_micros > 0).then(|| Duration::from_micros(self.timer_micros.into()))
    }

    /// How many viewers are attached. A relay allows one.
    pub fn viewer_count(&self) -> u32 {
        self.viewers
    }

    /// How many streams the session has, including metadata streams.
    pub fn stream_count(&self) -> u32 {
        self.streams
    }

    /// The major version of its CTF: 1 for CTF 1.8, or 2.
    pub fn ctf_major(&self) -> u32 {
        self.ctf_major
    }

    pub(crate) fn is_called(&self, target: &str, name: &str) -> bool {
        self.target == target && self.name == name
    }
}
