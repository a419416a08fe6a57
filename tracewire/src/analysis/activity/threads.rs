//! Machines, processes and threads, and their names.

use std::ops::Index;

use foldhash::HashMap;

/// A space of process and thread ids: an input, the recordings of one host in it, or a container.
#[derive(Clone, Debug, Default)]
pub(crate) struct Machine {
    pub(crate) name: String,
    /// It has Linux's scheduler events.
    pub(crate) is_linux: bool,
    /// The major and the minor version of Linux.
    pub(super) kernel: Option<(u32, u32)>,
}

/// A stand-in for a thread, for events that belong to none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Lane {
    Cpu(u64),
    /// Who runs on a CPU, for viewers without scheduling tracks.
    Running(u64),
    Stream(u32),
    BlockRequests,
    Losses,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Name {
    pub(crate) text: String,
    /// How often it has changed.
    pub(crate) version: u64,
}

impl Name {
    fn set(&mut self, text: &str) {
        if self.text != text {
            text.clone_into(&mut self.text);
            self.version += 1;
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Process {
    /// This is `None` for the process that holds the lanes and the threads of no known process.
    pub(crate) pid: Option<u64>,
    /// An earlier process has had this id.
    pub(crate) is_namesake: bool,
    pub(crate) name: Name,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Thread {
    pub(crate) machine: usize,
    pub(crate) process: usize,
    /// The ids in the trace. A lane has neither.
    pub(crate) pid: Option<u64>,
    pub(crate) tid: Option<u64>,
    /// Another thread has had this id.
    pub(crate) is_namesake: bool,
    pub(crate) name: Name,
    pub(super) life: Liveness,
    events: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Liveness {
    /// The preview has seen its fork, which is still to come.
    Foreseen,
    #[default]
    Alive,
    Exiting,
    /// Its id is free for another thread.
    Dead,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Threads {
    pub(crate) machines: Vec<Machine>,
    pub(crate) processes: Vec<Process>,
    threads: Vec<Thread>,
    /// By machine and id, the thread that had it last.
    latest: HashMap<(usize, u64), usize>,
    /// The other threads that have had an id, by machine, id and process.
    namesakes: HashMap<(usize, u64, u64), usize>,
    lanes: HashMap<(usize, Lane), usize>,
    latest_processes: HashMap<(usize, Option<u64>), usize>,
    /// By host and namespace.
    containers: HashMap<(usize, u64), usize>,
}

impl Index<usize> for Threads {
    type Output = Thread;

    #[inline]
    fn index(&self, thread: usize) -> &Thread {
        &self.threads[thread]
    }
}

impl Threads {
    pub(super) fn add_machine(&mut self, name: &str) -> usize {
        self.machines.push(Machine { name: name.to_owned(), ..Machine::default() });
        self.machines.len() - 1
    }

    /// The machine that stands for a namespace of process ids on `host`.
    pub(super) fn container(&mut self, host: usize, namespace: u64) -> usize {
        /// Linux gives the host's own namespace this number.
        const ROOT_NAMESPACE: u64 = 0xefff_fffc;
        if namespace == ROOT_NAMESPACE {
            return host;
        }
        *self.containers.entry((host, namespace)).or_insert_with(|| {
            let name = format!("{}, namespace {namespace}", self.machines[host].name);
            self.machines.push(Machine { name, ..Machine::default() });
            self.machines.len() - 1
        })
    }

    /// The thread that has an id now. One that is not known yet is added.
    #[inline]
    pub(super) fn find(&mut self, machine: usize, tid: u64, pid: Option<u64>) -> usize {
        match self.known(machine, tid) {
            Some(known) if pid.is_none() || pid == self.threads[known].pid => known,
            known => self.add_or_update(machine, tid, pid, known),
        }
    }

    #[inline]
    pub(super) fn known(&self, machine: usize, tid: u64) -> Option<usize> {
        self.latest
            .get(&(machine, tid))
            .copied()
            .filter(|&it| self.threads[it].life != Liveness::Dead)
    }

    #[cold]
    fn add_or_update(
        &mut self,
        machine: usize,
        tid: u64,
        pid: Option<u64>,
        known: Option<usize>,
    ) -> usize {
        let Some(known) = known else { return self.add(machine, tid, pid) };
        let Some(other) = self.threads[known].pid else {
            (self.threads[known].pid, self.threads[known].process) =
                (pid, self.process(machine, pid));
            if self.machines[machine].is_linux {
                self.name_process_after(known);
            }
            return known;
        };
        self.namesakes.insert((machine, tid, other), known);
        let earlier = pid.and_then(|pid| self.namesakes.get(&(machine, tid, pid)).copied());
        let earlier = earlier.filter(|&it| self.threads[it].life != Liveness::Dead);
        let thread = earlier.unwrap_or_else(|| self.add(machine, tid, pid));
        self.latest.insert((machine, tid), thread);
        thread
    }

    /// Adds a new thread, even if another has its id.
    #[cold]
    pub(super) fn add(&mut self, machine: usize, tid: u64, pid: Option<u64>) -> usize {
        let is_namesake = self.latest.insert((machine, tid), self.threads.len()).is_some();
        // On Linux, a thread whose process is unknown gets a process of its own. That is more
        // likely right than one process for all such threads.
        let likely_pid = pid.or(Some(tid).filter(|_| self.machines[machine].is_linux));
        let is_new_process = is_namesake
            && likely_pid == Some(tid)
            && self.latest_processes.remove(&(machine, likely_pid)).is_some();
        let process = self.process(machine, likely_pid);
        self.processes[process].is_namesake |= is_new_process;
        let tid = Some(tid);
        self.threads.push(Thread { machine, process, pid, tid, is_namesake, ..Thread::default() });
        self.threads.len() - 1
    }

    pub(super) fn process(&mut self, machine: usize, pid: Option<u64>) -> usize {
        *self.latest_processes.entry((machine, pid)).or_insert_with(|| {
            self.processes.push(Process { pid, ..Process::default() });
            self.processes.len() - 1
        })
    }

    #[inline]
    pub(crate) fn lane(&mut self, machine: usize, lane: Lane) -> usize {
        let known = self.lanes.get(&(machine, lane)).copied();
        known.unwrap_or_else(|| self.add_lane(machine, lane))
    }

    #[cold]
    fn add_lane(&mut self, machine: usize, lane: Lane) -> usize {
        let text = match lane {
            Lane::Cpu(cpu) => format!("CPU {cpu}"),
            Lane::Running(cpu) => format!("Running on CPU {cpu}"),
            Lane::Stream(stream) => format!("Stream {stream}"),
            Lane::BlockRequests => "Block requests".to_owned(),
            Lane::Losses => "Lost data".to_owned(),
        };
        let (name, process) = (Name { text, version: 0 }, self.process(machine, None));
        self.lanes.insert((machine, lane), self.threads.len());
        self.threads.push(Thread { machine, process, name, ..Thread::default() });
        self.threads.len() - 1
    }

    pub(super) fn set_life(&mut self, thread: usize, life: Liveness) {
        self.threads[thread].life = life;
    }

    /// The thread's name, or its id if it has none.
    pub(crate) fn title(&self, thread: usize) -> String {
        match &self.threads[thread] {
            Thread { name, .. } if !name.text.is_empty() => name.text.clone(),
            Thread { tid, .. } => format!("thread {}", tid.unwrap_or(0)),
        }
    }

    pub(super) fn name_thread(&mut self, thread: usize, name: &str) {
        self.threads[thread].name.set(name);
    }

    /// Names a thread. Its process gets the name too, if this is the main thread or the first to be
    /// named.
    #[inline]
    pub(super) fn name_task(&mut self, thread: usize, name: &[u8]) {
        if self.threads[thread].name.text.as_bytes() != name {
            self.name_thread(thread, &String::from_utf8_lossy(name));
            self.name_process_after(thread);
        }
    }

    /// Reads the thread's name again at its 1st, 2nd, 4th event and so on, since threads are mostly
    /// named soon after they start.
    #[inline]
    pub(super) fn refresh_name(&mut self, thread: usize, name: impl FnOnce() -> Option<String>) {
        let events = &mut self.threads[thread].events;
        *events += 1;
        if events.is_power_of_two() {
            name().inspect(|name| self.name_task(thread, name.as_bytes()));
        }
    }

    fn name_process_after(&mut self, thread: usize) {
        let Thread { process, tid, ref name, .. } = self.threads[thread];
        let process = &mut self.processes[process];
        let is_first = process.name.text.is_empty();
        if process.pid.is_some() && !name.text.is_empty() && (tid == process.pid || is_first) {
            process.name.set(&name.text);
        }
    }

    pub(super) fn name_process(&mut self, machine: usize, pid: u64, name: &str) {
        let process = self.process(machine, Some(pid));
        self.processes[process].name.set(name);
    }
}
