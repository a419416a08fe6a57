use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use crate::input::{Inputs, Need, Part, Request};
use crate::{Error, Query, Result, Traces};

/// A part of some [`Traces`], which can be read without the others.
///
/// To send a partition to another process, use `Display` and `FromStr`. That process must open the
/// partition's trace under the same path and with the same options, but need not open the other
/// traces. The text is valid only for the release that wrote it.
///
/// ```
/// # #[cfg(feature = "ctf")] {
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/lttng");
/// use tracewire::{Job, OpenOptions, Traces};
///
/// let traces = Traces::open(&[path], &OpenOptions::new())?;
/// let names: Vec<String> = traces.partitions(64 << 20)?.iter().map(ToString::to_string).collect();
///
/// let mut events = 0;
/// for name in names {
///     let query = traces.query(|notice| eprintln!("{notice}")).with_partition(&name.parse()?);
///     events += query.events()?.count() as u64;
/// }
/// assert_eq!(events, traces.count(&mut Job::new(|_| {}))?);
/// # }
/// # Ok::<(), tracewire::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partition {
    pub(super) name: String,
    size_bytes: u64,
    /// The time that relative times count from. In CTF, it depends on the other traces.
    pub(super) start: Option<i128>,
}

impl Partition {
    /// Returns roughly how many bytes of its input the partition covers.
    pub fn size_bytes(&self) -> u64 {
        self.size_bytes
    }
}

impl fmt::Display for Partition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let start = self.start.map(|start| start.to_string()).unwrap_or_default();
        write!(f, "{}:{start}:{}", self.size_bytes, self.name)
    }
}

impl FromStr for Partition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut parts = text.splitn(3, ':');
        let mut parse = || {
            let (size_bytes, start) = (parts.next()?.parse().ok()?, parts.next()?);
            let start = (!start.is_empty()).then(|| start.parse()).transpose().ok()?;
            Some(Self { size_bytes, start, name: parts.next()?.to_owned() })
        };
        parse().ok_or_else(|| Error::usage(format!("`{text}` is not the name of a partition")))
    }
}

/// The partitions of one trace, and what a process must open to read them.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "arrow-60"), allow(unreachable_pub, dead_code, reason = "for `binding`"))]
pub struct PartitionGroup {
    /// The trace's path, as the column `source` has it. It is `None` for the report of what could not
    /// be opened, and for traces whose threads are inferred together.
    pub trace: Option<PathBuf>,
    /// What [`Traces::open`] needs for these partitions: the trace's own folders or files, or the
    /// archives that hold them.
    pub paths: Vec<PathBuf>,
    /// Whether the paths must be unpacked. That happens each time they are opened, so one process
    /// should read all of their partitions.
    pub is_packed: bool,
    /// The partitions, stream by stream.
    pub partitions: Vec<Partition>,
}

impl Traces {
    /// Divides the inputs into parts of about `size_bytes`, which together hold each event and each
    /// loss once. CTF is divided between packets, of which only the heads and the first events are read
    /// now. A file of another format is one part.
    ///
    /// # Errors
    ///
    /// If an input is a pipe, or is live.
    pub fn partitions(&self, size_bytes: u64) -> Result<Vec<Partition>> {
        let groups = partition_groups(self.query(|_| {}), size_bytes, None)?;
        Ok(groups.into_iter().flat_map(|group| group.partitions).collect())
    }
}

/// Returns the [partitions](Traces::partitions) of each trace. CTF partitions cover only the
/// query's time range, so they must be read with the same range. If `event` is given, traces whose
/// metadata declares no event of that name are left out.
///
/// # Errors
///
/// If an input is a pipe, or the time range does not suit it.
#[cfg_attr(not(feature = "arrow-60"), allow(unreachable_pub, reason = "for `binding`"))]
pub fn partition_groups(
    mut query: Query,
    size_bytes: u64,
    event: Option<&str>,
) -> Result<Vec<PartitionGroup>> {
    let mut groups = Vec::new();
    for input in query.scan.ours(&query.inputs)? {
        query.scan.cancel.check()?;
        let (outline, mut request) = (input.outline(), Request::new(Need::Count));
        // A live input is refused later, with its own message.
        if outline.has_pipe && query.inputs.live.is_none() {
            return Err(Error::input(&outline.path, "a pipe cannot be divided"));
        }
        // Only CTF needs the start time here. A file of another format finds its own.
        if outline.classes.is_some() {
            request.selection = query.scan.selection_for(&input, &mut query.report)?;
            // The query that reads a partition may have relative times, even if this one has none.
            // A failure is reported when the partition that has its cause is read.
            request.selection.start = input.find_start(&mut |_| {}).ok().flatten();
        }
        let declaring = event.zip(outline.classes.as_ref()).map(|(event, classes)| {
            BTreeSet::from_iter(classes.iter().filter(|it| it.0 == event).map(|it| it.1))
        });
        let is_wanted = |recording| declaring.as_ref().is_none_or(|it| it.contains(&recording));
        let mut by_recording = BTreeMap::<_, Vec<_>>::new();
        for part in input.source.partitions(&request, size_bytes, &is_wanted)? {
            by_recording.entry(part.recording).or_default().push(part);
        }
        for (recording, parts) in by_recording {
            let trace = recording.map(|place| outline.recordings[place].path.clone());
            groups.push(group(&query.inputs, trace, parts, request.selection.start));
        }
    }
    Ok(groups)
}

fn group(
    inputs: &Inputs,
    trace: Option<PathBuf>,
    parts: Vec<Part>,
    start: Option<i128>,
) -> PartitionGroup {
    let inventory = &inputs.inventory;
    let mut names = BTreeSet::from_iter(parts.iter().flat_map(|part| &part.paths));
    if trace.is_none() {
        names.extend(&inventory.named_paths);
    }
    // An unpacked file is named as if its archive were a folder, so the nearest ancestor that
    // exists is the archive.
    let on_disk = |name: &&PathBuf| name.ancestors().find(|it| it.exists()).unwrap_or(name).into();
    let paths = BTreeSet::<PathBuf>::from_iter(names.iter().map(on_disk));
    let is_packed = |name: &&PathBuf| name.ancestors().any(|it| inventory.packed.contains(it));
    let is_packed = names.iter().any(is_packed);
    let partition = |Part { name, size_bytes, .. }| Partition { name, size_bytes, start };
    let partitions = parts.into_iter().map(partition).collect();
    PartitionGroup { trace, paths: paths.into_iter().collect(), is_packed, partitions }
}
