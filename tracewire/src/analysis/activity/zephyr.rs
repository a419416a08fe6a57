//! The events of Zephyr's scheduler. It writes one event for each half of a switch, and those do
//! not say why a thread stops.

use super::roles::Role;
use super::scheduler::Waker;
use super::{Activity, Moment, Observer, State, Switch, Wakeup};
use crate::Event;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    SwitchedIn,
    SwitchedOut,
    Named,
    Ready,
    /// The thread's next switch will leave it in this state.
    Stops(State),
}

impl Step {
    pub(super) fn named(name: &str) -> Option<Self> {
        let step = match name {
            "sched_switched_in" | "sched_switched_out" => name,
            _ => name.strip_prefix("thread_")?,
        };
        Some(match step.strip_prefix("sched_").unwrap_or(step) {
            "switched_in" => Self::SwitchedIn,
            "switched_out" => Self::SwitchedOut,
            "create" | "info" | "name_set" => Self::Named,
            "ready" => Self::Ready,
            "pending" | "pend" => Self::Stops(State::Blocked),
            "suspend" => Self::Stops(State::Sleeping),
            "abort" => Self::Stops(State::Dead),
            _ => return None,
        })
    }
}

fn cpu_of(event: &Event<'_>) -> u64 {
    event.cpu.or_else(|| event.number("cpu_id")).unwrap_or(0)
}

impl Activity {
    /// Handles a scheduler event. Returns whether it has been shown as a switch, so that the caller
    /// need not add an instant.
    pub(super) fn add_zephyr<O: Observer>(
        &mut self,
        at: &Moment<'_>,
        step: Step,
        observer: &mut O,
    ) -> bool {
        let Moment { event, machine, .. } = *at;
        let Some(tid) = event.number("thread_id") else { return false };
        // Two events report each abort, and the second must not bring the thread back.
        if step == Step::Stops(State::Dead) && self.threads.known(machine, tid).is_none() {
            return false;
        }
        let (thread, cpu) = (self.threads.find(machine, tid, None), cpu_of(event));
        let name = event.text("name").or_else(|| event.text("thread_name"));
        name.inspect(|name| self.threads.name_thread(thread, name));
        let running = self.scheduler.running(machine, cpu);
        let (from, state, to) = match step {
            Step::SwitchedIn => {
                // An aborted thread never runs again, so this is a new one with its id.
                self.scheduler.task(thread).next_state.take_if(|it| *it == State::Dead);
                (running, State::Preempted, Some(thread))
            }
            Step::SwitchedOut => {
                let state = self.scheduler.task(thread).next_state.take();
                (Some(thread), state.unwrap_or(State::Unexplained), None)
            }
            Step::Ready => {
                let waker = Waker { thread: running, cpu };
                self.wake(at, &Wakeup { thread, cpu, priority: 0, waker }, observer);
                return false;
            }
            Step::Stops(State::Dead) if self.scheduler.is_waiting(thread) => {
                self.leave_state(thread, at.time, None, observer);
                self.end_thread(thread, at.time, observer);
                return false;
            }
            Step::Stops(state) => {
                self.scheduler.task(thread).next_state = Some(state);
                return false;
            }
            Step::Named => return false,
        };
        self.switch(
            at,
            &Switch { cpu, from, state, to, priorities: [0; 2], priority_base: 0 },
            observer,
        );
        if state == State::Dead {
            self.end_thread(thread, at.time, observer);
        }
        true
    }

    /// Learns from an event in the preview. If `is_past` is set, the event comes before the time
    /// range and will not be seen again.
    pub(super) fn preview_zephyr(
        &mut self,
        role: &Role,
        step: Step,
        event: &Event<'_>,
        is_past: bool,
    ) {
        let Some(tid) = event.number("thread_id") else { return };
        let thread = self.threads.find(role.machine, tid, None);
        event.text("name").inspect(|name| self.threads.name_thread(thread, name));
        if is_past && matches!(step, Step::SwitchedIn | Step::SwitchedOut) {
            let running = (step == Step::SwitchedIn).then_some(thread);
            let cpu = (role.machine, cpu_of(event));
            self.scheduler.start_with(cpu, event.origin.stream, running);
        }
    }
}
