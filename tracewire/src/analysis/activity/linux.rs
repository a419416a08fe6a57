//! The events of Linux's scheduler, as LTTng and perf write them.

use foldhash::{HashMap, HashSet};

use super::roles::{Meaning, Role};
use super::scheduler::{Scheduler, Waker};
use super::threads::Liveness;
use super::{Activity, Ending, Moment, Observer, Point, State, Switch, Wakeup};
use crate::model::schema::Declared;
use crate::{Event, Notice, Severity};

/// The indexes of the payload fields that describe one thread.
#[derive(Clone, Copy, Debug, Default)]
struct TaskFields {
    tid: Option<usize>,
    pid: Option<usize>,
    name: Option<usize>,
    priority: Option<usize>,
}

/// Where the events of one class keep their scheduling fields.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Layout {
    /// The thread that the event is about. In a switch, that is the one that stops.
    subject: TaskFields,
    next: TaskFields,
    state: Option<usize>,
    target_cpu: Option<usize>,
    /// The number to add to a priority. LTTng subtracts 100 from every priority, and perf does not.
    priority_base: i32,
}

impl Layout {
    pub(super) fn new(name: &str, meaning: Meaning, class: &Declared) -> Self {
        let task = |prefix: &str| {
            let [tid, pid, comm, name, priority] = ["tid", "pid", "comm", "name", "prio"]
                .map(|it| class.fields.position(&[prefix, it].concat()));
            // perf calls the id of a thread `pid`.
            TaskFields { tid: tid.or(pid), pid: tid.and(pid), name: comm.or(name), priority }
        };
        Self {
            subject: task(match meaning {
                Meaning::Switch => "prev_",
                Meaning::Fork => "child_",
                _ => "",
            }),
            next: task("next_"),
            state: class.fields.position("prev_state"),
            target_cpu: class.fields.position("target_cpu"),
            priority_base: if name.starts_with("sched:") { 0 } else { 100 },
        }
    }
}

/// What the preview keeps between events.
#[derive(Default)]
pub(super) struct Preview {
    /// The CPUs whose first thread is known.
    settled: HashSet<(usize, u64)>,
    /// The streams that have lost events since the start of the range. Their next switch does not
    /// say who ran at that start.
    lossy_streams: HashSet<u32>,
    /// For each stream, the end of its latest loss before the range.
    past_losses: HashMap<u32, i128>,
    /// The CPUs whose first thread comes from a switch before the range, with that switch's stream
    /// and time.
    past_switches: HashMap<(usize, u64), (u32, Option<i128>)>,
    /// The ids that a later thread has reused. The first thread with such an id must not get the
    /// later one's name or process.
    reused: HashSet<(usize, u64)>,
}

impl Preview {
    pub(super) fn settled_cpus(&self) -> usize {
        self.settled.len()
    }

    /// Takes a notice of the preview. `begin` is the start of the time range.
    pub(super) fn add_notice(&mut self, notice: &Notice, begin: Option<i128>) {
        let Some(stream) = notice.stream.filter(|_| notice.severity > Severity::Warning) else {
            return;
        };
        match notice.end_time.filter(|&end| Some(end) < begin) {
            Some(end) => _ = self.past_losses.insert(stream as u32, end),
            None => _ = self.lossy_streams.insert(stream as u32),
        }
    }

    /// Forgets the first threads that a later loss has put in doubt.
    pub(super) fn finish(self, scheduler: &mut Scheduler) {
        for (cpu, (stream, time)) in self.past_switches {
            if self.past_losses.get(&stream).is_some_and(|&end| time <= Some(end)) {
                scheduler.start_unknown(cpu, stream);
            }
        }
    }
}

/// The major and the minor version in a release such as `6.1.0-18-amd64`.
pub(super) fn version(release: &str) -> Option<(u32, u32)> {
    let mut numbers = release.split(|c: char| !c.is_ascii_digit()).map(str::parse);
    numbers.next()?.ok().zip(numbers.next()?.ok())
}

/// What a `prev_state` means.
///
/// Before Linux 4.14, the field holds the kernel's internal bits, and the first unused bit marks
/// preemption. Since then it holds one bit for each letter of `ps`. An older LTTng on a newer
/// kernel still writes the internal bits, in which 0x80 is a dead thread and not an idle one.
fn state(bits: u64, kernel: Option<(u32, u32)>, has_exited: bool) -> State {
    const IDLE: u64 = 0x402;
    let is_before = |version| kernel.is_some_and(|kernel| kernel < version);
    match bits {
        0 => State::Runnable,
        _ if bits & IDLE == IDLE => State::Idle,
        _ if bits & 0x01 != 0 => State::Sleeping,
        _ if bits & 0x02 != 0 => State::Blocked,
        _ if bits & 0x04 != 0 => State::Stopped,
        _ if bits & 0x08 != 0 => State::Traced,
        _ if bits & 0x30 != 0 => State::Dead,
        0x40 if has_exited || is_before((4, 14)) => State::Dead,
        0x80 if has_exited => State::Dead,
        0x80 => State::Idle,
        0x40 => State::Parked,
        0x200 if !is_before((3, 9)) => State::Parked,
        _ => State::Preempted,
    }
}

impl Activity {
    /// Handles a scheduler event. Returns whether it has been shown, so that the caller need not
    /// add an instant.
    pub(super) fn add_linux<O: Observer>(
        &mut self,
        at: &Moment<'_>,
        role: &Role,
        observer: &mut O,
    ) -> bool {
        let Moment { event, machine, .. } = *at;
        let point = match role.meaning {
            Meaning::Switch => return self.add_linux_switch(at, &role.linux, observer).is_some(),
            Meaning::Frequency | Meaning::Idle => power(event, role.meaning),
            Meaning::Task | Meaning::Fork => {
                self.learn_of_task(role, event);
                None
            }
            _ => None,
        };
        observer.point(&mut self.threads, at, point.unwrap_or(Point::Plain));
        if matches!(role.meaning, Meaning::Waking | Meaning::Wakeup | Meaning::ThreadExit)
            && let Some(Some(thread)) = self.task_in(machine, event, &role.linux.subject)
        {
            if role.meaning == Meaning::ThreadExit {
                self.threads.set_life(thread, Liveness::Exiting);
                if O::PURPOSE.has_spans() {
                    self.abandon(thread, 0, at.time, Ending::Unended, observer);
                }
            } else {
                self.add_linux_wakeup(at, thread, role, observer);
            }
        }
        true
    }

    fn add_linux_switch<O: Observer>(
        &mut self,
        at: &Moment<'_>,
        layout: &Layout,
        observer: &mut O,
    ) -> Option<()> {
        let Moment { event, machine, .. } = *at;
        let from = self.task_in(machine, event, &layout.subject)?;
        let to = self.task_in(machine, event, &layout.next)?;
        let kernel = self.threads.machines[machine].kernel;
        let has_exited = from.is_some_and(|from| self.threads[from].life == Liveness::Exiting);
        let state = event
            .integer_at(layout.state)
            .map_or(State::Sleeping, |it| state(it, kernel, has_exited));
        let cpu = event.cpu.unwrap_or(0);
        let priorities = match O::PURPOSE {
            super::Purpose::Timeline => {
                [layout.subject, layout.next].map(|it| event.integer_at(it.priority).unwrap_or(0))
            }
            _ => [0; 2],
        };
        self.end_interrupts(at, observer);
        let priority_base = layout.priority_base;
        self.switch(at, &Switch { cpu, from, state, to, priorities, priority_base }, observer);
        if let Some(thread) = from.filter(|_| state == State::Dead) {
            self.end_thread(thread, at.time, observer);
        }
        Some(())
    }

    /// Handles a wake-up. `sched_waking` comes first, on the waker's CPU, and may find the thread
    /// not yet asleep. In that case `sched_wakeup` ends the sleep.
    fn add_linux_wakeup<O: Observer>(
        &mut self,
        at: &Moment<'_>,
        thread: usize,
        &Role { meaning, ref linux, .. }: &Role,
        observer: &mut O,
    ) {
        let (event, on_cpu) = (at.event, at.event.cpu.unwrap_or(0));
        let own = Some(at.thread).filter(|&it| self.threads[it].tid.is_some());
        let running = own.or_else(|| self.scheduler.running(at.machine, on_cpu));
        let earlier = self.scheduler.task(thread).early_waker.take();
        let waker = earlier.filter(|_| meaning == Meaning::Wakeup);
        let waker = waker.unwrap_or(Waker { thread: running, cpu: on_cpu });
        let cpu = event.integer_at(linux.target_cpu).unwrap_or(on_cpu);
        let priority = linux
            .priority_base
            .saturating_add(event.integer_at(linux.subject.priority).unwrap_or(0));
        if !self.wake(at, &Wakeup { thread, cpu, priority, waker }, observer)
            && meaning == Meaning::Waking
        {
            self.scheduler.task(thread).early_waker = Some(waker);
        }
    }

    /// The thread that `fields` name, if the event has them. The idle thread is `Some(None)`.
    #[inline]
    fn task_in(
        &mut self,
        machine: usize,
        event: &Event<'_>,
        fields: &TaskFields,
    ) -> Option<Option<usize>> {
        let tid: u64 = event.integer_at(fields.tid)?;
        Some((tid > 0).then(|| {
            let thread = self.threads.find(machine, tid, None);
            event.bytes_at(fields.name).inspect(|name| self.threads.name_task(thread, name));
            thread
        }))
    }

    /// Notes the thread, its process and its name, which a fork or the state dump gives.
    fn learn_of_task(&mut self, role: &Role, event: &Event<'_>) -> Option<usize> {
        let (machine, fields) = (role.machine, role.linux.subject);
        let (tid, pid) =
            (event.integer_at(fields.tid).filter(|&tid| tid > 0)?, event.integer_at(fields.pid));
        let is_taken = |known| self.threads[known].life != Liveness::Foreseen;
        let thread = if role.meaning != Meaning::Fork {
            self.threads.find(machine, tid, pid)
        } else if self.threads.known(machine, tid).is_some_and(is_taken) {
            self.threads.add(machine, tid, pid)
        } else {
            let thread = self.threads.find(machine, tid, pid);
            self.threads.set_life(thread, Liveness::Alive);
            thread
        };
        event.bytes_at(fields.name).inspect(|name| self.threads.name_task(thread, name));
        Some(thread)
    }

    /// Learns from an event in the preview. If `is_past` is set, the event comes before the time
    /// range and will not be seen again.
    pub(super) fn preview_linux(
        &mut self,
        role: &Role,
        event: &Event<'_>,
        is_past: bool,
        preview: &mut Preview,
    ) {
        let machine = role.machine;
        if role.meaning == Meaning::Switch {
            let cpu = (machine, event.cpu.unwrap_or(0));
            let follows_loss = preview.lossy_streams.contains(&event.origin.stream);
            if (is_past || preview.settled.insert(cpu) && !follows_loss)
                && let Some(thread) = self.task_in(
                    machine,
                    event,
                    if is_past { &role.linux.next } else { &role.linux.subject },
                )
            {
                // A thread that is still to be forked cannot be running.
                if thread.is_none_or(|it| self.threads[it].life != Liveness::Foreseen) {
                    self.scheduler.start_with(cpu, event.origin.stream, thread);
                    match is_past {
                        true => {
                            preview.past_switches.insert(cpu, (event.origin.stream, event.time))
                        }
                        false => preview.past_switches.remove(&cpu),
                    };
                }
            }
        } else if is_past {
            self.learn_of_task(role, event);
        } else if let Some(tid) = event.integer_at(role.linux.subject.tid) {
            let (known, is_fork) =
                (self.threads.known(machine, tid), role.meaning == Meaning::Fork);
            preview.reused.extend((is_fork && known.is_some()).then_some((machine, tid)));
            if known.is_none_or(|it| self.threads[it].pid.is_none())
                && !preview.reused.contains(&(machine, tid))
                && let Some(thread) = self.learn_of_task(role, event).filter(|_| is_fork)
            {
                self.threads.set_life(thread, Liveness::Foreseen);
            }
        }
    }
}

fn power(event: &Event<'_>, meaning: Meaning) -> Option<Point> {
    let (cpu, state) = (event.number("cpu_id")?, event.number("state")?.try_into().ok()?);
    Some(match meaning {
        Meaning::Frequency => Point::Frequency { cpu, kilohertz: state },
        _ => Point::Idle { cpu, state },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_meaning_of_a_state_depends_on_the_kernel() {
        for (release, bits, has_exited, wanted) in [
            ("3.2.0-4", 0x200, false, State::Preempted),
            ("3.19.0", 0x200, false, State::Parked),
            ("3.19.0", 0x400, false, State::Preempted),
            ("4.4.0-116-generic", 0x800, false, State::Preempted),
            ("4.4.0", 0x40, false, State::Dead),
            ("4.4.0", 0x82, false, State::Blocked),
            ("4.9.0", 0x402, false, State::Idle),
            ("4.15.0", 0x102, false, State::Blocked),
            ("4.15.0", 0x80, true, State::Dead),
            ("6.1.0", 0x80, false, State::Idle),
            ("6.1.0", 0x40, false, State::Parked),
            ("6.1.0", 0x100, false, State::Preempted),
            ("6.1.0", 0x20, false, State::Dead),
        ] {
            assert_eq!(state(bits, version(release), has_exited), wanted, "{release} {bits:#x}");
        }
    }
}
