//! Which files each process had in its memory, and when. LTTng-UST and perf say so in events.

use std::ops::Range;

use ctf_reader::{Class, Event, Trace, Value};
use foldhash::HashMap;

use super::objects::{Identity, Objects};

/// perf gives the address of the page that holds the start of a file's code.
const PAGE_BYTES: u64 = 4096;

/// The place of a recording, and the id of a process if its events have one.
pub(super) type Process = (usize, Option<u64>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    StateDump,
    /// A file is loaded. The flag says whether the event is part of the state dump.
    Load(bool),
    BuildId,
    Unload,
    PerfMap,
    PerfFork,
}

impl Step {
    fn of(class: Class<'_>) -> Option<Self> {
        Some(match class.name() {
            "lttng_ust_statedump:start" => Self::StateDump,
            "lttng_ust_statedump:bin_info" => Self::Load(true),
            "lttng_ust_dl:dlopen" | "lttng_ust_dl:dlmopen" | "lttng_ust_lib:load" => {
                Self::Load(false)
            }
            "lttng_ust_statedump:build_id" | "lttng_ust_dl:build_id" | "lttng_ust_lib:build_id" => {
                Self::BuildId
            }
            "lttng_ust_lib:unload" => Self::Unload,
            "perf_mmap" | "perf_mmap2" => Self::PerfMap,
            "perf_fork" => Self::PerfFork,
            _ => return None,
        })
    }
}

#[derive(Clone, Debug)]
pub(super) struct Mapping {
    pub(super) object: usize,
    /// What the loader has added to the addresses in the file.
    pub(super) base: u64,
    start: u64,
    end: u64,
    /// The time of the event that announces the mapping.
    pub(super) since: i128,
    /// The start of the state dump before the mapping. The mapping is valid from then on, because
    /// code may run before its file is announced.
    dump_time: i128,
    until: i128,
}

#[derive(Debug, Default)]
pub(super) struct Mappings {
    processes: HashMap<Process, Memory>,
    /// Each time at which [`find`](Self::find) may change its answer, in order.
    changes: Vec<i128>,
}

#[derive(Clone, Debug, Default)]
struct Memory {
    /// All mappings, in time order.
    all: Vec<Mapping>,
    /// The index of each mapping that has not ended, by its start address.
    live: HashMap<u64, usize>,
    dump_time: Option<i128>,
    /// The start, the greatest end so far, and the place of each mapping, in the order of the starts.
    by_address: Vec<(u64, u64, usize)>,
}

impl Memory {
    fn add(&mut self, mapping: Mapping) {
        self.unload(mapping.start, mapping.since);
        self.live.insert(mapping.start, self.all.len());
        self.all.push(mapping);
    }

    fn unload(&mut self, start: u64, time: i128) {
        self.live.remove(&start).inspect(|&place| self.all[place].until = time);
    }

    fn clear(&mut self, time: i128) {
        self.live.drain().for_each(|(_, place)| self.all[place].until = time);
    }

    fn index(&mut self) {
        self.by_address = self.all.iter().zip(0..).map(|(it, at)| (it.start, it.end, at)).collect();
        self.by_address.sort_unstable();
        let mut greatest = 0;
        for (_, end, _) in &mut self.by_address {
            greatest = greatest.max(*end);
            *end = greatest;
        }
    }
}

impl Mappings {
    pub(super) fn are_declared(trace: &Trace) -> bool {
        trace.classes().any(|class| Step::of(class).is_some())
    }

    /// Reads the mappings from the whole trace. Damage is ignored here, since the main reading
    /// reports it.
    pub(super) fn read(trace: &Trace, recordings: &[usize], objects: &mut Objects) -> Self {
        let (steps, mut all) = (Vec::from_iter(trace.classes().map(Step::of)), Self::default());
        let mut events = trace.events().on_notice(|_| {});
        while let Ok(Some(event)) = events.next() {
            let class = event.class().index();
            if let Some(step) = steps[class] {
                all.learn(step, &event, recordings[class], objects);
            }
        }
        all.processes.values_mut().for_each(Memory::index);
        let mappings = all.processes.values().flat_map(|memory| &memory.all);
        all.changes = mappings.flat_map(|it| [it.dump_time, it.since, it.until]).collect();
        all.changes.sort_unstable();
        all
    }

    /// The times around `time` during which no mapping changes.
    pub(super) fn steady_times(&self, time: i128) -> Range<i128> {
        let (before, after) = self.changes.split_at(self.changes.partition_point(|&it| it <= time));
        *before.last().unwrap_or(&i128::MIN)..*after.first().unwrap_or(&i128::MAX)
    }

    fn learn(
        &mut self,
        step: Step,
        event: &Event<'_>,
        recording: usize,
        objects: &mut Objects,
    ) -> Option<()> {
        let number = |name| event.field(name)?.as_u64();
        let text = |name| Some(event.field(name)?.as_text()?.to_string_lossy().into_owned());
        let is_perf = matches!(step, Step::PerfMap | Step::PerfFork);
        let (pid, time) =
            (number(if is_perf { "pid" } else { "vpid" }), event.time().unwrap_or(i128::MIN));
        if step == Step::PerfFork {
            let parent = self
                .processes
                .get(&(recording, number("ppid").filter(|&it| Some(it) != pid)?.into()))?;
            let mut inherited = Vec::from_iter(parent.live.values().copied());
            inherited.sort_unstable();
            let inherited = Vec::from_iter(inherited.into_iter().map(|at| parent.all[at].clone()));
            let child = self.processes.entry((recording, pid)).or_default();
            child.clear(time);
            inherited
                .into_iter()
                .for_each(|it| child.add(Mapping { since: time, dump_time: time, ..it }));
            return None;
        }
        let memory = self.processes.entry((recording, pid)).or_default();
        let mapping = |object, base, start: u64, size: u64, dump_time| Mapping {
            object,
            base,
            start,
            end: start.saturating_add(size),
            since: time,
            dump_time,
            until: i128::MAX,
        };
        match step {
            // Without process ids, one process's state dump must not end the mappings of the
            // others.
            Step::StateDump if pid.is_none() => {}
            Step::StateDump => {
                memory.clear(time);
                memory.dump_time = Some(memory.dump_time.map_or(i128::MIN, |_| time));
            }
            Step::Load(is_dumped) => {
                let (start, size) = (number("baddr")?, number("memsz").filter(|&it| it > 0)?);
                let (path, is_pic) = (text("path")?, !is_dumped || number("is_pic")? == 1);
                // `dlopen` and `load` both announce a library.
                let known =
                    memory.live.get(&start).map(|&at| objects.identity(memory.all[at].object));
                if known.is_some_and(|it| it.path == path) {
                    return None;
                }
                let (base, dump_time) =
                    (if is_pic { start } else { 0 }, memory.dump_time.unwrap_or(i128::MIN));
                let own_ip = number("ip").filter(|ip| ip.wrapping_sub(start) < size);
                let announced_from = own_ip.map(|ip| ip.wrapping_sub(base));
                let object = objects.add(Identity {
                    recording,
                    path,
                    is_pic,
                    build_id: None,
                    is_dumped,
                    announced_from,
                });
                if pid.is_none() {
                    memory.live.remove(&start);
                }
                memory.add(mapping(object, base, start, size, dump_time));
            }
            Step::BuildId => {
                let Value::Array(bytes) = event.field("build_id")?.value() else { return None };
                let build_id = bytes.iter().map(|it| it.as_u64()?.try_into().ok()).collect();
                let mapping = &mut memory.all[*memory.live.get(&number("baddr")?)?];
                let identity = objects.identity(mapping.object).clone();
                mapping.object = objects.add(Identity { build_id, ..identity });
            }
            Step::Unload => memory.unload(number("baddr")?, time),
            Step::PerfMap | Step::PerfFork => {
                let (start, path) =
                    (number("start")?, text("filename").filter(|it| it.starts_with('/'))?);
                let object = objects.add(Identity {
                    recording,
                    path,
                    is_pic: true,
                    build_id: None,
                    is_dumped: false,
                    announced_from: None,
                });
                // The converted event has neither the size nor the offset, so both are read from
                // the file.
                let code = objects.code_of(object).unwrap_or(0..PAGE_BYTES);
                let first_page = code.start - code.start % PAGE_BYTES;
                memory.add(mapping(
                    object,
                    start.wrapping_sub(first_page),
                    start,
                    code.end - first_page,
                    time,
                ));
            }
        }
        None
    }

    /// The mapping that holds `address` at `time`, or else the next that will.
    #[inline]
    pub(super) fn find(&self, process: Process, time: i128, address: u64) -> Option<&Mapping> {
        let memory = self.processes.get(&process)?;
        let below = &memory.by_address[..memory.by_address.partition_point(|it| it.0 <= address)];
        let near = below.iter().rev().take_while(|it| address < it.1).map(|it| &memory.all[it.2]);
        let mut held =
            near.filter(|it| address < it.end && (it.dump_time..it.until).contains(&time));
        if process.1.is_none() {
            // Events without ids may be of several processes, which must then agree.
            let first = held.next()?;
            return held
                .all(|it| (it.object, it.base) == (first.object, first.base))
                .then_some(first);
        }
        held.min_by_key(|it| (it.since > time, it.since.abs_diff(time)))
    }
}
