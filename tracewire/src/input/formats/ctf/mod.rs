//! The Common Trace Format.

mod choice;
mod columns;
mod description;
mod inputs;
mod live;
mod merge;
mod partition;
mod parts;
mod symbols;
mod view;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use ctf_reader::metadata::{EnvValue, Role, StreamClass};
use ctf_reader::{NoticeKind, Recording, Select, Trace};

use super::Driver;
use crate::input::{Outline, Part, Partition, Reading, Recorded, Request, Source, Stream};
use crate::model::schema::Declared;
use crate::model::start::Start;
use crate::model::time::no_clock;
use crate::{Error, Format, Notice, OpenOptions, Progress, Result, Severity};
pub(crate) use description::describe;
pub(crate) use inputs::{open, open_lone_metadata, open_metadata};
pub(crate) use live::{follow_directories, open_sessions};
pub(crate) use merge::CtfEvents;
use partition::{CtfPartition, Shared};
use parts::Named;
pub(crate) use symbols::{DEBUG_INFO, DEBUG_INFO_MEMBERS, DebugInfo, Symbols};
pub(crate) use view::{ContextArgument, Ids, context_arguments, lend, shown_packet_members};

pub(super) const DRIVER: Driver = Driver {
    format: Format::Ctf,
    sniff: inputs::sniff,
    open: |input, _| Err(inputs::lacks_metadata(input.name())),
    limits: &[
        "depth",
        "fields",
        "metadata-bytes",
        "record-bytes",
        "elements",
        "decompressed-bytes",
        "packet-bytes",
        "streams",
    ],
};

/// A partition is small enough to share one stream evenly among threads, and large enough to be
/// worth a task.
const PARTITION_BYTES: u64 = 1 << 20;
/// Only this many events are read to find the start. Events come in time order, so only an outlier
/// among the first can mislead.
const START_EVENTS: usize = 1000;

pub(crate) struct CtfSource {
    pub(crate) trace: Trace,
    outline: Outline,
    /// The directories in which it was found.
    pub(crate) searched: Vec<PathBuf>,
    /// This is `None` unless some events get `debug_info`.
    pub(crate) debug_info: Option<Arc<Symbols>>,
    wants_intersection: bool,
    may_guess: bool,
    /// What is added to every time.
    pub(crate) shift_nanos: i128,
    progress: Progress,
}

impl CtfSource {
    fn new(trace: Trace, searched: Vec<PathBuf>, options: &OpenOptions) -> Result<Self> {
        options.progress.expect(trace.streams().iter().filter_map(|it| it.size_bytes()).sum());
        let mut outline = outline(&trace, options);
        let symbols = Symbols::new(&trace, &outline, &options.binaries)?.map(Arc::new);
        outline.unused_options.extend(options.binaries.unused_in_ctf(symbols.is_some()));
        outline.symbols = symbols.clone().map(|it| it as _);
        Ok(Self {
            outline,
            debug_info: symbols.filter(|it| it.adds_any_debug_info()),
            trace,
            searched,
            wants_intersection: options.ctf.stream_intersection,
            may_guess: options.ctf.resync,
            shift_nanos: options.ctf.clock_offset_nanos,
            progress: options.progress.clone(),
        })
    }

    /// Returns the symbols that add `debug_info` to the events of `class`, if they get it.
    fn symbols_of(&self, class: ctf_reader::Class<'_>) -> Option<&Arc<Symbols>> {
        self.debug_info.as_ref().filter(|it| it.adds_debug_info(class.index()))
    }

    /// Returns the part of the selection that the reader applies. A pipe cannot be read twice, so
    /// its time range is left to the merge, which resolves it at the first event.
    fn select(&self, request: &Request) -> Result<Select<'_>> {
        let (mut select, wanted) = (self.trace.select(), &request.selection);
        if self.wants_intersection && !request.ignores_intersection {
            select = select.stream_intersection()?;
        }
        if let Some(shard) = wanted.shard {
            select = select.shard(shard.index, shard.count);
        }
        if wanted.has_time_range() && !self.outline.has_pipe {
            let mut events = self.trace.events().on_notice(|_| {});
            let first =
                events.next()?.map(|first| first.time().ok_or_else(no_clock)).transpose()?;
            select = select.time_range(wanted.time_range(first.unwrap_or(0))?);
        }
        Ok(select)
    }
}

impl Source for CtfSource {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn read(&self, request: &Request) -> Result<Reading> {
        let (select, has_pipe) = (self.select(request)?, self.outline.has_pipe);
        let is_merged = request.keeps_events() || request.selection.limit.is_some() || has_pipe;
        let shared = Arc::new(Shared::new(self, request, is_merged));
        let stream = |partitions: Box<dyn Iterator<Item = ctf_reader::Partition> + Send>| {
            let shared = shared.clone();
            let wrap = move |it| Box::new(CtfPartition::new(it, &shared)) as Box<dyn Partition>;
            Box::new(partitions.map(wrap)) as Stream
        };
        let (indexes, streams): (Vec<_>, Vec<_>) = match &request.partition {
            Some(name) => {
                let unknown = || Error::usage("the partition is not of these inputs");
                let Named::Packets(name) = self.find_part(name).ok_or_else(unknown)? else {
                    let notices = self.trace.notices().iter().map(Notice::from);
                    return Ok(Reading::of_notices(notices.collect()));
                };
                let only = select.partition(&name).ok_or_else(unknown)?;
                (vec![only.stream_index()], vec![stream(Box::new(std::iter::once(only)))])
            }
            // Unmerged streams are read one after the other, so each can have a large buffer.
            None if !is_merged => {
                let all = select
                    .each_stream()
                    .flat_map(|it| Vec::from_iter(it.partitions(PARTITION_BYTES)));
                all.map(|it| (it.stream_index(), stream(Box::new(it)))).unzip()
            }
            None => {
                let all = select.partitions(PARTITION_BYTES);
                all.map(|it| (it.stream_index(), stream(Box::new(it)))).unzip()
            }
        };
        // The notices from opening are given only once: to the first shard, or as a partition of
        // their own.
        let is_first = request.partition.is_none()
            && (!is_merged || request.selection.shard.is_none_or(|it| it.index == 0))
            && request.selection.limit != Some(0);
        let notices = self.trace.notices().iter().filter(|_| is_first).map(Notice::from).collect();
        if !is_merged {
            return Ok(Reading {
                notices,
                ..Reading::in_turn(Box::new(streams.into_iter().flatten()))
            });
        }
        let merge = Box::new(merge::CtfMerge::new(indexes, &shared, request));
        Ok(Reading { notices, streams, merge: Some(merge), has_pipe })
    }

    fn start(&self) -> Result<Start> {
        let mut start = Start::default();
        if self.outline.has_pipe {
            return Ok(start);
        }
        let mut events = self.trace.events().on_notice(|_| {});
        for _ in 0..START_EVENTS {
            let Some(event) = events.next()? else { break };
            if let Some(time) = event.time() {
                start.add(time, None, Some(time) < event.packet().begin_time());
            }
        }
        Ok(start)
    }

    fn declared_columns(&self) -> Vec<Declared> {
        let declare = |class| {
            let mut declared = columns::declare(class, self.may_guess);
            if self.symbols_of(class).is_some() {
                declared.context.push(DEBUG_INFO, DebugInfo::column());
                declared.inferred.push(DEBUG_INFO);
            }
            declared
        };
        self.trace.classes().map(declare).collect()
    }

    fn add_declared_fields(&self, paths: &mut BTreeSet<String>) {
        choice::add_declared_fields(&self.trace, paths);
        if self.debug_info.is_some() {
            paths.extend(DEBUG_INFO_MEMBERS.map(|member| format!("{DEBUG_INFO}.{member}")));
        }
    }

    fn partitions(
        &self,
        request: &Request,
        size_bytes: u64,
        is_wanted: &dyn Fn(usize) -> bool,
    ) -> Result<Vec<Part>> {
        self.parts(request, size_bytes, is_wanted)
    }

    fn restart_times(&self) -> Vec<i128> {
        if self.outline.recordings.len() < 2 {
            return Vec::new();
        }
        let (index_of, mut ranges) = (recording_indexes(&self.trace), HashMap::new());
        for stream in self.trace.streams().iter().filter(|it| it.size_bytes() != Some(0)) {
            let Ok(range) = stream.time_range() else { return Vec::new() };
            // The traces of one LTTng session, such as one for each process, have no pause between
            // them.
            let recording = stream.recording();
            let created = recording.metadata().env("trace_creation_datetime");
            let session = created.and_then(EnvValue::as_str).ok_or_else(|| index_of(recording));
            let all = ranges.entry(session).or_insert((i128::MAX, i128::MIN));
            *all = (all.0.min(*range.start()), all.1.max(*range.end()));
        }
        let (mut ranges, mut latest) = (Vec::from_iter(ranges.into_values()), None);
        ranges.sort_unstable();
        ranges.retain(|&(begin, end)| {
            let is_restart = latest.is_some_and(|latest| latest < begin);
            latest = latest.max(Some(end));
            is_restart
        });
        ranges.into_iter().map(|(begin, _)| begin).collect()
    }

    fn has_partition(&self, name: &str) -> bool {
        self.find_part(name).is_some()
    }
}

/// Returns a function that gives the index of each of the trace's recordings.
pub(crate) fn recording_indexes(trace: &Trace) -> impl Fn(&Recording) -> usize {
    let indexes: HashMap<_, _> = trace.recordings().map(std::ptr::from_ref).zip(0..).collect();
    move |recording| indexes.get(&std::ptr::from_ref(recording)).copied().unwrap_or(0)
}

fn outline(trace: &Trace, options: &OpenOptions) -> Outline {
    let index_of = recording_indexes(trace);
    let class =
        |class: ctf_reader::Class<'_>| (class.name().to_owned(), index_of(class.recording()));
    let recorded = |recording: &Recording| {
        let env = |name| recording.metadata().env(name).and_then(EnvValue::as_str);
        let host = env("hostname").or_else(|| env("host")).map(str::to_owned);
        let release = env("kernel_release").or_else(|| env("release")).map(str::to_owned);
        Recorded { host, release, ..Recorded::at(recording.path()) }
    };
    let path = trace.recordings().next().map_or("".as_ref(), Recording::path);
    Outline {
        recordings: trace.recordings().map(recorded).collect(),
        classes: Some(trace.classes().map(class).collect()),
        has_pipe: trace.streams().iter().any(|stream| stream.size_bytes().is_none()),
        is_divisible: true,
        streams: trace.streams().len(),
        lacks_thread_ids: trace
            .classes()
            .any(|class| class.name() == "sched_switch" && Ids::new(class).tid.is_none()),
        unused_options: unused_options(trace, options),
        ..Outline::new(Format::Ctf, path)
    }
}

fn unused_options(trace: &Trace, options: &OpenOptions) -> Vec<&'static str> {
    let classes = || trace.recordings().flat_map(|it| it.metadata().streams());
    let has =
        |class: &StreamClass, role| class.packet_context().is_some_and(|it| it.has_role(role));
    let has_packets =
        |class: &StreamClass| has(class, Role::PacketSize) || has(class, Role::ContentSize);
    let mut unused = Vec::new();
    if options.ctf.resync && classes().all(has_packets) {
        unused.push("--resync has no effect: all streams have packets, and go on at the next");
    }
    let mut contexts = classes().filter_map(StreamClass::packet_context);
    if options.ctf.key_file.is_some()
        && !contexts.any(|it| it.member("encryption_scheme").is_some())
    {
        unused.push("--key-file has no effect: no stream is encrypted");
    }
    unused
}

impl From<&ctf_reader::Notice> for Notice {
    #[cold]
    fn from(notice: &ctf_reader::Notice) -> Self {
        let severity = match notice.kind() {
            NoticeKind::Damage => Severity::Damage,
            NoticeKind::Loss => Severity::Loss,
            _ => Severity::Warning,
        };
        let hint = if notice.can_resync() { "; --resync looks for more events" } else { "" };
        Self {
            skipped_bytes: notice.skipped_bytes(),
            lost_events: notice.lost_events(),
            lost_packets: notice.lost_packets(),
            begin_time: notice.begin_time(),
            end_time: notice.end_time(),
            ..Self::worded(severity, notice.path(), format!("{notice}{hint}"))
        }
    }
}
