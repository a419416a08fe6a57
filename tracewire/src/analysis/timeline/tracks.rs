//! The ids and the names under which processes and threads are drawn. No two inputs share an id.

use foldhash::{HashMap, HashSet};

use super::{Mark, MarkKind, Marks, Source, Track};
use crate::analysis::activity::Threads;
use crate::model::slot;

/// Ids that we make up start above those of Linux.
const FIRST_MADE_UP_ID: u32 = 10_000_000;

#[derive(Debug, Default)]
pub(super) struct Tracks {
    has_several_inputs: bool,
    /// By thread: its track, which is fixed when it is first drawn, and the version of its name.
    threads: Vec<Option<(Track, u64)>>,
    /// By process: its id, and the version of its name if that has been drawn.
    processes: Vec<(Option<u32>, Option<u64>)>,
    /// The id that is shown, by machine and the id in the trace.
    ids: HashMap<(usize, Option<u64>), u32>,
    used_ids: HashSet<u32>,
    made_up_ids: u32,
}

impl Tracks {
    pub(super) fn new(has_several_inputs: bool) -> Self {
        Self { has_several_inputs, ..Self::default() }
    }

    /// Returns the track of a thread. If its name is new or has changed, a mark for that is added
    /// first.
    #[inline]
    pub(super) fn of(&mut self, threads: &Threads, thread: usize, marks: &mut Marks) -> Track {
        match self.threads.get(thread) {
            Some(&Some((track, version))) if version == threads[thread].name.version => track,
            _ => self.introduce(threads, thread, marks),
        }
    }

    /// Draws the names that have changed since their threads were last drawn.
    pub(super) fn finish(&mut self, threads: &Threads, marks: &mut Marks) {
        for thread in 0..self.threads.len() {
            if self.threads[thread].is_some() {
                self.introduce(threads, thread, marks);
            }
        }
    }

    #[cold]
    fn introduce(&mut self, threads: &Threads, place: usize, marks: &mut Marks) -> Track {
        let (thread, drawn) = (&threads[place], *slot(&mut self.threads, place));
        let track = drawn.map_or_else(|| self.new_track(threads, place), |(track, _)| track);
        self.threads[place] = Some((track, thread.name.version));
        let mut draw = |kind, name: &str| {
            marks.push(&Mark { kind, time: 0, track, category: "", name }, Source::None);
        };
        // A thread that was drawn before its process was known stays where it is.
        let (process, (id, version)) =
            (&threads.processes[thread.process], slot(&mut self.processes, thread.process));
        if *id == Some(track.pid)
            && version.replace(process.name.version) != Some(process.name.version)
        {
            let input = &threads.machines[thread.machine].name;
            let name = match process.name.text.as_str() {
                "" => input.clone(),
                name if self.has_several_inputs || threads.machines.len() > 1 => {
                    format!("{input}: {name}")
                }
                name => name.to_owned(),
            };
            draw(MarkKind::NameProcess, &with_real_id(&name, process.pid, track.pid));
        }
        if drawn.is_none_or(|(_, version)| version != thread.name.version) {
            let name = if thread.name.text.is_empty() { "thread" } else { &thread.name.text };
            draw(MarkKind::NameThread, &with_real_id(name, thread.tid, track.tid));
        }
        track
    }

    fn new_track(&mut self, threads: &Threads, thread: usize) -> Track {
        let thread = &threads[thread];
        let (process, known) =
            (&threads.processes[thread.process], slot(&mut self.processes, thread.process).0);
        let pid = known.unwrap_or_else(|| match process.is_namesake {
            true => self.make_up_id(),
            false => self.id(thread.machine, process.pid),
        });
        self.processes[thread.process].0 = Some(pid);
        let tid = match thread.tid {
            Some(_) if process.is_namesake && thread.tid == process.pid => pid,
            Some(_) if !thread.is_namesake => self.id(thread.machine, thread.tid),
            _ => self.make_up_id(),
        };
        Track { pid, tid }
    }

    /// The trace's own id, unless it is taken, or is 0 or too wide for Perfetto.
    fn id(&mut self, machine: usize, real: Option<u64>) -> u32 {
        if let Some(&id) = self.ids.get(&(machine, real)) {
            return id;
        }
        let fitting = real.and_then(|id| i32::try_from(id).ok()).map(i32::cast_unsigned);
        let free = fitting.filter(|&id| id > 0 && self.used_ids.insert(id));
        let id = free.unwrap_or_else(|| self.make_up_id());
        self.ids.insert((machine, real), id);
        id
    }

    fn make_up_id(&mut self) -> u32 {
        while !self.used_ids.insert(FIRST_MADE_UP_ID + self.made_up_ids) {
            self.made_up_ids += 1;
        }
        FIRST_MADE_UP_ID + self.made_up_ids
    }
}

/// Returns `name`, followed by the id in the trace if the export shows another id.
fn with_real_id(name: &str, real: Option<u64>, shown: u32) -> String {
    match real.filter(|&real| real != u64::from(shown)) {
        Some(real) if real > u64::from(FIRST_MADE_UP_ID) => format!("{name} ({real:#x})"),
        Some(real) => format!("{name} ({real})"),
        None => name.to_owned(),
    }
}
