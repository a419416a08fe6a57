use std::fmt::{self, Display};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// The category of a [`Notice`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoticeKind {
    /// Something is odd, but nothing is missing.
    Warning,
    /// A short timestamp has advanced by nearly its whole range, which may really be a small step
    /// back. A long pause looks the same, so this matters only when checking a tracer.
    SuspectWrap,
    /// The tracer says that it has lost events or packets.
    Loss,
    /// Part of the input cannot be read, and was skipped.
    Damage,
}

/// Something that the caller should know, and that does not end the reading.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    kind: NoticeKind,
    path: PathBuf,
    message: String,
    pub(crate) skipped_bytes: Option<Range<u64>>,
    pub(crate) lost_events: Option<u64>,
    pub(crate) lost_packets: Option<u64>,
    pub(crate) begin_time: Option<i128>,
    pub(crate) end_time: Option<i128>,
    pub(crate) can_resync: bool,
    pub(crate) topic: Option<&'static str>,
}

impl Notice {
    /// A notice whose message is the path and then `what`.
    #[cold]
    pub(crate) fn new(kind: NoticeKind, path: &Path, what: impl Display) -> Self {
        Self::worded(kind, path, format!("{}: {what}", path.display()))
    }

    pub(crate) fn worded(kind: NoticeKind, path: &Path, message: String) -> Self {
        Self {
            kind,
            path: path.to_owned(),
            message,
            skipped_bytes: None,
            lost_events: None,
            lost_packets: None,
            begin_time: None,
            end_time: None,
            can_resync: false,
            topic: None,
        }
    }

    /// Damage that starts with `bytes`, which were skipped.
    pub(crate) fn damage(path: &Path, bytes: Range<u64>, cause: impl Display) -> Self {
        let Range { start, end } = bytes;
        let skipped =
            if end > start { format!("; skipped bytes {start} to {end}") } else { String::new() };
        let what = format!("at offset {start}: {cause}{skipped}");
        Self { skipped_bytes: Some(bytes), ..Self::new(NoticeKind::Damage, path, what) }
    }

    /// Returns the category of the notice.
    pub fn kind(&self) -> NoticeKind {
        self.kind
    }

    /// Returns the file or directory that the notice concerns.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The bytes of the file that were skipped.
    pub fn skipped_bytes(&self) -> Option<Range<u64>> {
        self.skipped_bytes.clone()
    }

    /// How many events the tracer has discarded, if that is known.
    pub fn lost_events(&self) -> Option<u64> {
        self.lost_events
    }

    /// How many packets are missing.
    pub fn lost_packets(&self) -> Option<u64> {
        self.lost_packets
    }

    /// The earliest time that the missing data can have.
    pub fn begin_time(&self) -> Option<i128> {
        self.begin_time
    }

    /// The latest time that the missing data can have.
    pub fn end_time(&self) -> Option<i128> {
        self.end_time
    }

    /// Whether [resynchronising](crate::OpenOptions::with_resync) could find the skipped events.
    pub fn can_resync(&self) -> bool {
        self.can_resync
    }

    /// Returns the topic of a warning that a stream gives only once. Each
    /// [`Partition`](crate::Partition) of the stream may repeat the warning, with the same topic.
    #[doc(hidden)]
    pub fn topic(&self) -> Option<&'static str> {
        self.topic
    }
}

impl Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
