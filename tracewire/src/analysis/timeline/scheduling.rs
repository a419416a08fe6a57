//! Draws who runs on each CPU.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{Mark, MarkKind, Source, Timeline, Track, Viewer};
use crate::Kind;
use crate::analysis::activity::{Lane, Moment, State, Switch, Threads, Wakeup};

/// The most CPUs that Perfetto accepts.
const MAX_CPUS: u16 = 4096;

/// A machine, and the number of a CPU in it.
type CpuKey = (usize, u64);
/// A thread, and its priority.
type Run = (usize, i32);

#[derive(Default)]
pub(super) struct Cpus {
    numbers: HashMap<CpuKey, u16>,
    states: BTreeMap<CpuKey, Cpu>,
}

#[derive(Clone, Copy, Default)]
struct Cpu {
    /// The run whose slice is open.
    drawn: Option<Run>,
    /// The latest run that began before the time range, and may reach into it.
    early: Option<Run>,
    has_marks: bool,
}

impl Cpus {
    /// Returns the number under which a CPU is shown. Perfetto has one set of CPUs, so those of a
    /// later machine take the numbers that are left.
    pub(super) fn shown(&mut self, key: CpuKey) -> u16 {
        if let Some(&shown) = self.numbers.get(&key) {
            return shown;
        }
        let is_free = |number: &u16| !self.numbers.values().any(|taken| taken == number);
        let own = u16::try_from(key.1).ok().filter(|&cpu| cpu < MAX_CPUS).filter(is_free);
        let next = self.numbers.values().max().map_or(0, |last| (last + 1).min(MAX_CPUS - 1));
        if self.numbers.len() < MAX_CPUS.into() {
            self.numbers.insert(key, own.unwrap_or(next));
        }
        own.unwrap_or(next)
    }

    fn state(&mut self, key: CpuKey) -> &mut Cpu {
        self.states.entry(key).or_default()
    }
}

/// One change on a CPU's track. `None` is the idle thread.
struct Change {
    time: i128,
    from: Option<Run>,
    state: State,
    to: Option<Run>,
}

impl Change {
    /// A change that no event in the trace stands for.
    fn implied(time: i128, from: Option<Run>, to: Option<Run>) -> Self {
        Self { time, from, state: State::Unexplained, to }
    }
}

impl Timeline {
    pub(super) fn draw_switch(&mut self, threads: &mut Threads, at: &Moment<'_>, switch: &Switch) {
        let (key, time) = ((at.machine, switch.cpu), at.time);
        let base = if self.viewer == Viewer::Perfetto { switch.priority_base } else { 0 };
        let [earlier, later] = switch.priorities.map(|priority| priority.saturating_add(base));
        let from = switch.from.map(|thread| (thread, earlier));
        let to = switch.to.filter(|_| at.matches).map(|thread| (thread, later));
        if time < *self.range.start() {
            self.cpus.state(key).early = to;
            return;
        }
        if time > *self.range.end() {
            return self.end_run(threads, key, time);
        }
        let cpu = self.draw_early_run(threads, key);
        // A chosen slice must end, though the switch that ends it is not chosen.
        if at.is_chosen || cpu.drawn.is_some() {
            // Perfetto counts it as an error if the thread that stops is not the one that started,
            // so start it first.
            if self.viewer == Viewer::Perfetto
                && cpu.has_marks
                && cpu.drawn.is_none()
                && from.is_some()
            {
                self.draw_change(threads, key, &Change::implied(time, None, from), Source::None);
            }
            let change = Change { time, from, state: switch.state, to };
            self.draw_change(threads, key, &change, Source::Event(at.place));
        }
    }

    /// Ends the slice on a CPU at `time`, or at the end of the time range.
    pub(super) fn end_run(&mut self, threads: &mut Threads, key: CpuKey, time: i128) {
        if time < *self.range.start() {
            self.cpus.state(key).early = None;
        } else if let from @ Some(_) = self.draw_early_run(threads, key).drawn {
            self.draw_change(
                threads,
                key,
                &Change::implied(self.clip(time), from, None),
                Source::None,
            );
        }
    }

    /// Finishes the CPUs' tracks at the end of an input. `last` is the time of its last event.
    pub(super) fn close_cpus(&mut self, threads: &mut Threads, last: Option<i128>) {
        let last = last.filter(|last| last >= self.range.start());
        for key in Vec::from_iter(self.cpus.states.keys().copied()) {
            match last {
                Some(last) if last > *self.range.end() => self.end_run(threads, key, last),
                Some(_) => _ = self.draw_early_run(threads, key),
                None => {}
            }
        }
        self.cpus.states.clear();
    }

    fn draw_early_run(&mut self, threads: &mut Threads, key: CpuKey) -> Cpu {
        let cpu = self.cpus.state(key);
        let Some(run) = cpu.early.take() else { return *cpu };
        self.draw_change(
            threads,
            key,
            &Change::implied(*self.range.start(), None, Some(run)),
            Source::None,
        );
        *self.cpus.state(key)
    }

    fn draw_change(&mut self, threads: &mut Threads, key: CpuKey, change: &Change, source: Source) {
        let Change { time, from, state, to } = *change;
        let earlier = std::mem::replace(
            self.cpus.state(key),
            Cpu { drawn: to, early: None, has_marks: true },
        );
        if self.viewer != Viewer::Chrome {
            let priorities = [from, to].map(|run| run.map_or(0, |run| run.1));
            let [from, to] = [from, to].map(|run| Some(self.track(threads, run?.0).tid));
            let kind = MarkKind::Switch { cpu: self.cpus.shown(key), from, state, to, priorities };
            return self.draw_bare(kind, time, Track::default());
        }
        let lane = threads.lane(key.0, Lane::Running(key.1));
        if earlier.drawn.is_some() {
            let track = self.track(threads, lane);
            self.draw_bare(MarkKind::End, time, track);
        }
        if let Some((thread, _)) = to {
            let (track, name) = (self.track(threads, lane), &threads.title(thread));
            self.marks.push(
                &Mark { kind: MarkKind::Begin, time, track, category: "sched", name },
                source,
            );
        }
    }

    pub(super) fn draw_wakeup(&mut self, threads: &Threads, at: &Moment<'_>, wakeup: &Wakeup) {
        let Wakeup { thread, cpu, priority, waker } = *wakeup;
        if at.is_chosen && self.viewer != Viewer::Chrome {
            let track = self.track(threads, thread);
            let kind = MarkKind::Wakeup {
                cpu: self.cpus.shown((at.machine, cpu)),
                priority,
                waker: waker.thread.map(|thread| self.track(threads, thread).tid),
                waker_cpu: self.cpus.shown((at.machine, waker.cpu)),
            };
            self.draw_bare(kind, at.time, track);
        } else if at.is_chosen && at.event.kind == Kind::Wakeup {
            self.draw(threads, at, MarkKind::Instant, at.event.title());
        }
    }
}
