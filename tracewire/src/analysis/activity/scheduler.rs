//! Who runs on each CPU, and what each thread waits for.

use super::cpus::{Cpu, Cpus};
use super::threads::Liveness;
use super::{Activity, Ending, Moment, Observer};
use crate::model::slot;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    Running,
    New,
    Runnable,
    Preempted,
    Sleeping,
    /// A kernel thread that waits for work.
    Idle,
    Parked,
    Stopped,
    Traced,
    /// In a sleep that nothing can interrupt, mostly for a disk or a lock.
    Blocked,
    /// The trace does not say why the thread stopped, though later events may.
    Unexplained,
    Dying,
    Dead,
}

impl State {
    pub(crate) fn waits_for_cpu(self) -> bool {
        matches!(self, Self::New | Self::Runnable | Self::Preempted)
    }
}

/// A CPU changes threads. A thread of `None` is the idle thread.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Switch {
    pub(crate) cpu: u64,
    pub(crate) from: Option<usize>,
    /// The state in which `from` is left.
    pub(crate) state: State,
    pub(crate) to: Option<usize>,
    /// The priorities of `from` and `to`, as the trace has them.
    pub(crate) priorities: [i32; 2],
    /// Adding this to `priorities` gives those that ftrace would have written.
    pub(crate) priority_base: i32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Wakeup {
    pub(crate) thread: usize,
    /// The CPU that the thread is meant to run on.
    pub(crate) cpu: u64,
    /// The priority, as ftrace would have written it.
    pub(crate) priority: i32,
    pub(crate) waker: Waker,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Waker {
    /// `None` is the idle thread, or one that is not known.
    pub(crate) thread: Option<usize>,
    pub(crate) cpu: u64,
}

/// The time that a thread has spent in one state.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Interval {
    pub(crate) thread: usize,
    pub(crate) state: State,
    pub(crate) begin: i128,
    pub(crate) end: i128,
    /// The CPU that the thread runs on or waits for, or else the one that it has left.
    pub(crate) cpu: u64,
    /// It lasts from a wake-up to the start of a run.
    pub(crate) is_wakeup_latency: bool,
}

/// The present state of a thread.
#[derive(Clone, Copy, Debug)]
struct CurrentState {
    state: State,
    since: i128,
    cpu: u64,
    is_woken: bool,
    /// How many gaps in the scheduling events there had been when the state began.
    gaps: u64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Task {
    current: Option<CurrentState>,
    /// The waker that began to wake the thread while it was still running.
    pub(super) early_waker: Option<Waker>,
    /// The state that an event has announced for its next switch.
    pub(super) next_state: Option<State>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Scheduler {
    pub(super) cpus: Cpus,
    tasks: Vec<Task>,
    gaps: u64,
    has_seen_wakeups: bool,
}

impl Scheduler {
    pub(super) fn task(&mut self, thread: usize) -> &mut Task {
        slot(&mut self.tasks, thread)
    }

    pub(super) fn running(&mut self, machine: usize, cpu: u64) -> Option<usize> {
        self.cpus.get((machine, cpu))?.running
    }

    /// Whether a thread that was woken by `time` still waits for a CPU.
    pub(super) fn has_any_woken_by(&self, time: i128) -> bool {
        self.tasks
            .iter()
            .filter_map(|task| task.current)
            .any(|current| current.is_woken && current.since <= time)
    }

    /// Says who runs on a CPU before the first event.
    pub(super) fn start_with(&mut self, key: (usize, u64), stream: u32, thread: Option<usize>) {
        let cpu = Cpu { running: thread, is_known: true, stream: Some(stream), ..Cpu::default() };
        if let Some(earlier) = std::mem::replace(self.cpus.entry(key), cpu).running {
            self.task(earlier).current = None;
        }
        thread.inspect(|&thread| self.enter(thread, State::Running, 0, key.1));
    }

    /// Takes back what [`start_with`](Self::start_with) has said of a CPU.
    pub(super) fn start_unknown(&mut self, key: (usize, u64), stream: u32) {
        self.start_with(key, stream, None);
        self.cpus.entry(key).is_known = false;
    }

    fn enter(&mut self, thread: usize, state: State, since: i128, cpu: u64) {
        self.task(thread).current =
            Some(CurrentState { state, since, cpu, is_woken: false, gaps: self.gaps });
    }

    /// Whether the thread is known to be on no CPU.
    pub(super) fn is_waiting(&mut self, thread: usize) -> bool {
        self.task(thread).current.is_some_and(|current| current.state != State::Running)
    }

    pub(super) fn runs_on(&mut self, thread: usize) -> Option<u64> {
        self.task(thread)
            .current
            .filter(|current| current.state == State::Running)
            .map(|current| current.cpu)
    }
}

impl Activity {
    pub(super) fn switch<O: Observer>(
        &mut self,
        at: &Moment<'_>,
        switch: &Switch,
        observer: &mut O,
    ) {
        let (Switch { cpu: number, from, state, to, .. }, time) = (*switch, at.time);
        let key = (at.machine, number);
        if self.scheduler.running(key.0, key.1).is_some_and(|running| Some(running) != from) {
            self.lose_cpu(key, observer);
        }
        let cpu = self.scheduler.cpus.entry(key);
        (cpu.running, cpu.is_known, cpu.seen) = (to, true, time);
        cpu.stream = Some(at.event.origin.stream);
        let since = std::mem::replace(&mut cpu.since, to.map(|_| time));
        if let Some(thread) = from {
            since.inspect(|&begin| observer.interval(&run(thread, begin, time, number)));
            // Where clocks differ between CPUs, the next run may seem to have begun already.
            if since.is_none() || self.scheduler.runs_on(thread).is_none_or(|cpu| cpu == number) {
                self.scheduler.enter(thread, state, time, number);
            }
            self.note_thread_event(thread, at, observer);
        }
        if let Some(thread) = to {
            self.leave_state(thread, time, Some(number), observer);
            self.scheduler.enter(thread, State::Running, time, number);
            self.note_thread_event(thread, at, observer);
        }
        observer.switch(&mut self.threads, at, switch);
    }

    /// Wakes a thread, and returns whether it was asleep. Waking any other thread changes nothing.
    pub(super) fn wake<O: Observer>(
        &mut self,
        at: &Moment<'_>,
        wakeup: &Wakeup,
        observer: &mut O,
    ) -> bool {
        let (Wakeup { thread, cpu, .. }, gaps) = (*wakeup, self.scheduler.gaps);
        self.scheduler.has_seen_wakeups = true;
        let task = self.scheduler.task(thread);
        task.next_state = None;
        let is_awake = |it: CurrentState| {
            it.state == State::Running || it.state.waits_for_cpu() && it.gaps == gaps
        };
        if task.current.is_some_and(is_awake) {
            return false;
        }
        self.leave_state(thread, at.time, None, observer);
        let current =
            CurrentState { state: State::Runnable, since: at.time, cpu, is_woken: true, gaps };
        self.scheduler.task(thread).current = Some(current);
        observer.wakeup(&mut self.threads, at, wakeup);
        true
    }

    /// Gives up the open spans of a thread that has died, and frees its id for a new thread.
    pub(super) fn end_thread<O: Observer>(&mut self, thread: usize, time: i128, observer: &mut O) {
        self.threads.set_life(thread, Liveness::Dead);
        if O::PURPOSE.has_spans() {
            self.abandon(thread, 0, time, Ending::Unended, observer);
            self.spans.stack(thread).spans.shrink_to_fit();
        }
    }

    /// Ends the wait of a thread, which may start to run on `next_cpu`.
    pub(super) fn leave_state<O: Observer>(
        &mut self,
        thread: usize,
        end: i128,
        next_cpu: Option<u64>,
        observer: &mut O,
    ) {
        let current = self.scheduler.task(thread).current.take();
        let Some(current) = current.filter(|it| it.state != State::Running) else { return };
        if current.gaps < self.scheduler.gaps {
            self.tally.broken_intervals += u64::from(self.choice.overlaps(current.since, end));
            return;
        }
        // A thread that runs again without having been woken was ready all along.
        let was_ready = next_cpu.is_some() && self.scheduler.has_seen_wakeups;
        let state = match current.state {
            State::Unexplained if was_ready => State::Preempted,
            state => state,
        };
        let cpu = next_cpu.filter(|_| state.waits_for_cpu()).unwrap_or(current.cpu);
        let is_wakeup_latency = current.is_woken && next_cpu.is_some();
        observer.interval(&Interval {
            thread,
            state,
            begin: current.since,
            end,
            cpu,
            is_wakeup_latency,
        });
    }

    /// Forgets who runs on the CPUs whose switches are in `stream`, or on all.
    pub(super) fn lose_scheduling<O: Observer>(&mut self, stream: Option<u32>, observer: &mut O) {
        let is_hit =
            |cpu: &Cpu| cpu.stream.is_some() && stream.is_none_or(|it| cpu.stream == Some(it));
        let hit = self.scheduler.cpus.all.iter().filter(|(_, cpu)| is_hit(cpu));
        let keys = Vec::from_iter(hit.map(|&(key, _)| key));
        // Any thread may have run on those CPUs in the meantime.
        self.scheduler.gaps += u64::from(!keys.is_empty());
        keys.into_iter().for_each(|key| self.lose_cpu(key, observer));
    }

    #[cold]
    fn lose_cpu<O: Observer>(&mut self, key: (usize, u64), observer: &mut O) {
        let Some(cpu) = self.scheduler.cpus.get(key) else { return };
        cpu.is_known = false;
        let Some(thread) = cpu.running.take() else { return };
        let is_in_range = |since| self.choice.overlaps(since, cpu.seen);
        self.tally.broken_intervals += u64::from(cpu.since.is_some_and(is_in_range));
        cpu.since = None;
        observer.gap(&mut self.threads, key, cpu.seen);
        if self.scheduler.runs_on(thread) == Some(key.1) {
            self.scheduler.task(thread).current = None;
        }
    }

    /// Ends every run and state at `now`. A CPU that has had no event keeps its first thread.
    pub(super) fn restart_scheduling<O: Observer>(&mut self, now: i128, observer: &mut O) {
        let mut next = Scheduler::default();
        for &(key, ref cpu) in self.scheduler.cpus.all.iter().filter(|(_, cpu)| cpu.is_known) {
            match cpu.stream.filter(|_| cpu.since.is_none() && cpu.seen == 0) {
                Some(stream) => next.start_with(key, stream, cpu.running),
                None if cpu.running.is_some() => observer.gap(&mut self.threads, key, now),
                None => {}
            }
        }
        self.close_intervals(observer);
        self.scheduler = next;
    }

    /// Ends the state of every thread at the input's last event.
    pub(super) fn close_intervals<O: Observer>(&mut self, observer: &mut O) {
        let Some(now) = self.now else { return };
        self.tally.lacks_wakeups |=
            !self.scheduler.has_seen_wakeups && !self.scheduler.tasks.is_empty();
        for ((_, number), cpu) in std::mem::take(&mut self.scheduler.cpus).all {
            if let Some((thread, since)) = cpu.running.zip(cpu.since)
                && self.scheduler.runs_on(thread) == Some(number)
            {
                observer.interval(&run(thread, since, now, number));
            }
        }
        (0..self.scheduler.tasks.len())
            .for_each(|thread| self.leave_state(thread, now, None, observer));
    }
}

fn run(thread: usize, begin: i128, end: i128, cpu: u64) -> Interval {
    Interval { thread, state: State::Running, begin, end, cpu, is_wakeup_latency: false }
}
