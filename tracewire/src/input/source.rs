//! What a format gives the layers above: its schema, its partitions, and their batches.

use std::any::Any;
use std::collections::BTreeSet;
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Batch;
use crate::model::memory::Cost;
use crate::model::schema::Declared;
use crate::model::start::Start;
use crate::{Event, Format, Notice, Result, Selection};

/// An open input. It can be read any number of times, unless it is a pipe.
pub(crate) trait Source: Any + Send + Sync {
    fn outline(&self) -> &Outline;

    /// Starts to read. An error means that nothing can be read; damage is a notice in a batch.
    fn read(&self, request: &Request) -> Result<Reading>;

    /// If this source wraps another to add fields, returns the wrapped one.
    fn inner(&self) -> Option<&dyn Source> {
        None
    }

    /// Looks for the earliest event.
    fn start(&self) -> Result<Start> {
        Ok(Start::default())
    }

    /// The times at which a recording begins after all earlier ones have ended.
    fn restart_times(&self) -> Vec<i128> {
        Vec::new()
    }

    /// The columns of each class in the outline.
    fn declared_columns(&self) -> Vec<Declared> {
        Vec::new()
    }

    /// Adds the path of every field that its classes declare.
    fn add_declared_fields(&self, _paths: &mut BTreeSet<String>) {}

    /// The parts that [`Request::partition`] can ask for. Those outside the request's time range, or
    /// of a recording that is not wanted, may be left out.
    fn partitions(
        &self,
        _: &Request,
        _size_bytes: u64,
        _is_wanted: &dyn Fn(usize) -> bool,
    ) -> Result<Vec<Part>> {
        let outline = self.outline();
        let mut whole =
            Part { name: outline.whole_name(), size_bytes: outline.size_bytes, ..Part::default() };
        // A file that cannot be opened gets no paths of its own, so that it is opened with the
        // other inputs and counts as damage.
        let trial = Request { is_preliminary: true, ..Request::new(Need::Count) };
        if outline.classes.is_none() && self.read(&trial).is_ok() {
            (whole.recording, whole.paths) = (Some(0), vec![outline.path.clone()]);
        }
        Ok(vec![whole])
    }

    fn has_partition(&self, name: &str) -> bool {
        name == self.outline().whole_name()
    }
}

/// A part of a source that another process can read.
#[derive(Debug, Default)]
pub(crate) struct Part {
    /// The name does not depend on which other traces are open.
    pub(crate) name: String,
    pub(crate) size_bytes: u64,
    /// The index of the part's recording. If it is `None`, all paths that the user named must be
    /// opened to read the part.
    pub(crate) recording: Option<usize>,
    /// To read a recording, a process must open the paths of all its parts.
    pub(crate) paths: Vec<PathBuf>,
}

/// Names the addresses of code in the events of an input.
pub(crate) trait Symbolizer: Debug + Send + Sync {
    /// Whether the user has asked for names. Some commands show names only then.
    fn is_asked_for(&self) -> bool;

    /// The number of the file that holds an address, and the address in that file.
    fn locate(&self, address: Address) -> Option<(usize, u64)>;

    /// The demangled name of the function at a place that `locate` returned. If `is_entry`, the
    /// address should be the function's first instruction.
    fn name(&self, place: (usize, u64), is_entry: bool) -> Option<String>;

    /// Says what could not be named since the last call.
    fn take_notices(&self) -> Vec<Notice>;
}

/// An address in the memory of a process, when an event of some class happened.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Address {
    pub(crate) class: usize,
    pub(crate) pid: Option<u64>,
    pub(crate) time: Option<i128>,
    pub(crate) value: u64,
}

impl Address {
    pub(crate) fn of(event: &Event<'_>, value: u64) -> Self {
        Self { class: event.origin.class as usize, pid: event.pid, time: event.time, value }
    }
}

/// What is known of an input before it is read.
#[derive(Clone, Debug)]
pub(crate) struct Outline {
    pub(crate) format: Format,
    pub(crate) path: PathBuf,
    /// The size of a single file, or zero for a pipe.
    pub(crate) size_bytes: u64,
    /// Whether the input has a pipe. It can then be read only once, unless it is one file that can
    /// be copied.
    pub(crate) has_pipe: bool,
    /// What has been added to its times.
    pub(crate) offset_nanos: i128,
    /// The recordings of the input. Only CTF can have several, and an unreadable input has none.
    pub(crate) recordings: Vec<Recorded>,
    /// The name of each class and the place of its recording, if the format declares its classes.
    pub(crate) classes: Option<Vec<(String, usize)>>,
    /// Whether the source applies the selection's shard itself. Other inputs go whole to one shard.
    pub(crate) is_divisible: bool,
    /// How many streams of CTF it has.
    pub(crate) streams: usize,
    /// It is a kernel trace whose events do not say which thread they are from.
    pub(crate) lacks_thread_ids: bool,
    /// A warning for each option of its format that is set, and that it has no use for.
    pub(crate) unused_options: Vec<&'static str>,
    /// This is `None` if the events have no addresses of code.
    pub(crate) symbols: Option<Arc<dyn Symbolizer>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Recorded {
    pub(crate) path: PathBuf,
    /// The last part of the path.
    pub(crate) name: String,
    pub(crate) host: Option<String>,
    /// The release of the host's kernel, such as `6.1.0-18-amd64`.
    pub(crate) release: Option<String>,
}

impl Outline {
    pub(crate) fn new(format: Format, path: &Path) -> Self {
        Self {
            format,
            path: path.to_owned(),
            size_bytes: 0,
            has_pipe: false,
            offset_nanos: 0,
            recordings: vec![Recorded::at(path)],
            classes: None,
            is_divisible: false,
            streams: 0,
            lacks_thread_ids: false,
            unused_options: Vec::new(),
            symbols: None,
        }
    }

    /// The name of the only partition of a source that is not divided.
    fn whole_name(&self) -> String {
        let kind = if self.recordings.is_empty() { "unreadable" } else { self.format.name() };
        format!("{kind}:{}", self.path.display())
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.classes.iter().flatten().map(|(name, _)| name.as_str())
    }
}

impl Recorded {
    pub(crate) fn at(path: &Path) -> Self {
        let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
        Self { path: path.to_owned(), name, host: None, release: None }
    }
}

/// How much of the events is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    /// Only their number.
    Count,
    /// Their number, once every field has been decoded.
    Check,
    /// The events, in the order of `print`.
    Events,
    /// The events of each thread in their order, with each exit chosen if its entry is.
    Calls,
}

/// What is asked of one reading of a source.
#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub(crate) need: Need,
    pub(crate) selection: Selection,
    /// One of the source's [partitions](Source::partitions), by its name.
    pub(crate) partition: Option<String>,
    /// A large event is refused if there is not this much memory for it.
    pub(crate) cost: Cost,
    /// About how many events a batch should have.
    pub(crate) batch_events: usize,
    /// Whether batches should also hold labels, and the events that fail the tests of names and
    /// fields.
    pub(crate) wants_unchosen: bool,
    /// The last batch should describe the input.
    pub(crate) wants_description: bool,
    /// FXT: whether an object's id should come with its name. Exports do not ask for this, since a
    /// column's type must not depend on a value.
    pub(crate) wants_object_names: bool,
    /// apitrace: the queries that `apitrace dump` hides are left out, and do not count.
    pub(crate) skips_hidden_calls: bool,
    /// No event may be held back while a pipe is waited for.
    pub(crate) is_prompt: bool,
    /// Whether another reading will follow, so that this one does not count as progress.
    pub(crate) is_preliminary: bool,
    /// CTF: the events are wanted even from times at which not all streams were active.
    pub(crate) ignores_intersection: bool,
    /// Whether the caller is an analysis that follows threads itself, and does not need inferred
    /// ones.
    pub(crate) follows_threads: bool,
}

impl Request {
    pub(crate) fn new(need: Need) -> Self {
        Self {
            need,
            selection: Selection::default(),
            partition: None,
            cost: Cost::default(),
            // A batch of this size and its text stay in the second-level cache.
            batch_events: 1024,
            wants_unchosen: false,
            wants_description: false,
            wants_object_names: false,
            skips_hidden_calls: false,
            is_prompt: false,
            is_preliminary: false,
            ignores_intersection: false,
            follows_threads: false,
        }
    }

    /// A request for events, for an output that holds each in memory at this `cost`.
    pub(crate) fn events(cost: Cost) -> Self {
        Self { cost, ..Self::new(Need::Events) }
    }

    pub(crate) fn keeps_events(&self) -> bool {
        matches!(self.need, Need::Events | Need::Calls)
    }

    /// A batch of few but long events ends at this size.
    pub(crate) fn batch_bytes(&self) -> usize {
        256 * self.batch_events
    }
}

/// A part of an input that is read in order, by one thread at a time.
pub(crate) trait Partition: Send {
    fn next_batch(&mut self) -> Result<Option<Batch>>;
}

/// Partitions whose batches follow one another.
pub(crate) type Stream = Box<dyn Iterator<Item = Box<dyn Partition>> + Send>;

/// Gives the next batch of the stream at an index.
pub(crate) type Pull<'a> = dyn FnMut(usize) -> Result<Option<Batch>> + 'a;

/// The serial step of a reading, which makes one sequence of the batches of its streams.
pub(crate) trait Merge: Send {
    fn next_batch(&mut self, pull: &mut Pull<'_>) -> Result<Option<Batch>>;
}

/// One reading of a source. The engine decides which threads read its partitions, and when.
pub(crate) struct Reading {
    /// These notices come before all events.
    pub(crate) notices: Vec<Notice>,
    pub(crate) streams: Vec<Stream>,
    /// This is `None` if there is one stream, whose batches need no merging.
    pub(crate) merge: Option<Box<dyn Merge>>,
    /// Whether reading may block on a pipe. Nothing is then read ahead.
    pub(crate) has_pipe: bool,
}

impl Reading {
    /// A reading with one partition, for a format whose reader has state and so must see the whole
    /// file.
    pub(crate) fn of(partition: impl Partition + 'static) -> Self {
        Self::in_turn(Box::new(std::iter::once(Box::new(partition) as Box<dyn Partition>)))
    }

    pub(crate) fn in_turn(stream: Stream) -> Self {
        Self { notices: Vec::new(), streams: vec![stream], merge: None, has_pipe: false }
    }

    pub(crate) fn of_notices(notices: Vec<Notice>) -> Self {
        Self { notices, ..Self::in_turn(Box::new(std::iter::empty())) }
    }
}
