use std::fmt::{self, Display};
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::{Event, Fields, Kind, Value};

/// How much a [`Notice`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Severity {
    /// Nothing is wrong, but an export or a summary could not show something as it is.
    Note,
    /// Something is odd, but nothing is missing.
    Warning,
    /// The tracer says that it lost data. The file itself is whole.
    Loss,
    /// Part of the input could not be read, and was skipped.
    Damage,
}

/// A message for the user about something that does not end the reading.
#[derive(Clone, Debug)]
pub struct Notice {
    pub(crate) severity: Severity,
    pub(crate) path: PathBuf,
    /// The whole sentence, with the place in it.
    pub(crate) message: String,
    pub(crate) skipped_bytes: Option<Range<u64>>,
    pub(crate) lost_events: Option<u64>,
    pub(crate) lost_packets: Option<u64>,
    pub(crate) begin_time: Option<i128>,
    pub(crate) end_time: Option<i128>,
    /// CTF: the index of the stream that it is about.
    pub(crate) stream: Option<usize>,
    /// XRay: the process and the thread that it is about.
    pub(crate) thread: Option<(Option<u64>, u64)>,
    /// A stream and a topic, which identify a warning that is given only once even if several
    /// partitions find it.
    pub(crate) once: Option<(usize, &'static str)>,
}

impl Notice {
    /// A notice whose message is the path followed by `what`, which should name the offset.
    pub(crate) fn new(severity: Severity, path: &Path, what: impl Display) -> Self {
        Self::worded(severity, path, format!("{}: {what}", path.display()))
    }

    /// A notice whose message already names its file.
    pub(crate) fn worded(severity: Severity, path: &Path, message: String) -> Self {
        Self {
            severity,
            path: path.to_owned(),
            message,
            skipped_bytes: None,
            lost_events: None,
            lost_packets: None,
            begin_time: None,
            end_time: None,
            stream: None,
            thread: None,
            once: None,
        }
    }

    /// Says that the input at `path` cannot be read, while others can.
    pub(crate) fn skipped_input(path: &Path, error: &crate::Error) -> Self {
        Self::worded(Severity::Damage, path, format!("skipped an input: {error}"))
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// The file that it is about.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The bytes of that file that were skipped.
    pub fn skipped_bytes(&self) -> Option<Range<u64>> {
        self.skipped_bytes.clone()
    }

    /// How many events are missing, if that is known.
    pub fn lost_events(&self) -> Option<u64> {
        self.lost_events
    }

    /// How many packets are missing, if that is known.
    pub fn lost_packets(&self) -> Option<u64> {
        self.lost_packets
    }

    /// The mark that stands for the missing data in exports; `None` for a mere warning.
    pub(crate) fn as_event(&self) -> Option<Event<'_>> {
        (self.severity > Severity::Warning).then(|| Event {
            kind: Kind::Loss,
            name: Some(if self.severity == Severity::Loss { "lost" } else { "damaged" }),
            time: self.begin_time.or(self.end_time),
            duration: self.begin_time.zip(self.end_time).map(|(begin, end)| end - begin),
            fields: Some(self),
            ..Event::default()
        })
    }
}

impl Fields for Notice {
    fn for_each(&self, visit: &mut dyn FnMut(&str, Value<'_>)) {
        visit("file", Value::Text(self.path.as_os_str().as_encoded_bytes()));
        let bytes = self.skipped_bytes.as_ref();
        let sizes = [
            ("offset", bytes.map(|bytes| bytes.start)),
            ("bytes", bytes.map(|bytes| bytes.end.saturating_sub(bytes.start))),
            ("events", self.lost_events),
            ("packets", self.lost_packets),
        ];
        for (name, size) in sizes {
            if let Some(size) = size {
                visit(name, Value::Unsigned(size));
            }
        }
        visit("message", Value::Text(self.message.as_bytes()));
    }
}

impl Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
