//! Events of FXT, XRay and apitrace, whose kinds say what they are.

use super::declared::shared_key;
use super::open_spans::{Family, Key};
use super::scheduler::Waker;
use super::{
    Activity, Lane, Moment, Observer, Point, State, Switch, TICK_NANOS, TimelineOptions, Wakeup,
};
use crate::{Event, Format, Kind, engine};

/// FXT's weight of an idle thread.
pub(crate) const IDLE_WEIGHT: i32 = i32::MIN;

impl Activity {
    #[inline(always)]
    pub(super) fn add_by_kind<O: Observer>(&mut self, at: &mut Moment<'_>, observer: &mut O) {
        let Moment { event, machine, .. } = *at;
        let by_number = || self.offset_nanos + i128::from(event.id.unwrap_or(0)) * TICK_NANOS;
        at.time = event.time.unwrap_or_else(by_number);
        at.category = event.category.unwrap_or(self.format.name());
        if !self.advance(at, observer) {
            return;
        }
        at.thread = match event.tid {
            Some(tid) => self.threads.find(machine, tid, event.pid),
            None => self.threads.lane(machine, Lane::Stream(0)),
        };
        let at = &*at;
        self.note_thread_event(at.thread, at, observer);
        observer.event(&self.threads, at);
        let family = if self.format == Format::Xray { Family::Function(0) } else { Family::Nested };
        let mut known_nanos = None;
        let key = match event.kind {
            Kind::ContextSwitch => return self.add_switch(at, observer),
            Kind::Wakeup => return self.add_wakeup(at, observer),
            _ if !O::PURPOSE.has_spans() => return,
            Kind::Instant => return self.add_instant(at, observer),
            Kind::Begin | Kind::End => Key::OnThread(at.thread, family, event.id),
            Kind::AsyncBegin | Kind::AsyncEnd => {
                let id = event.id.unwrap_or(0).to_le_bytes();
                Key::Shared(machine, Family::Async, [&id, event.title().as_bytes()].concat().into())
            }
            Kind::Complete
                if let Some(nanos) = event.duration.and_then(|it| it.try_into().ok()) =>
            {
                known_nanos = Some(nanos);
                Key::OnThread(at.thread, Family::Complete, None)
            }
            kind => {
                self.tally.backward += u64::from(kind == Kind::Complete && at.is_chosen);
                return observer.point(&mut self.threads, at, Point::Plain);
            }
        };
        if matches!(event.kind, Kind::End | Kind::AsyncEnd) {
            self.end(at, &key, false, observer);
        } else {
            let name = self.names.of_text(event.title());
            self.begin(at, key, name, known_nanos, observer);
        }
    }

    fn add_instant<O: Observer>(&mut self, at: &Moment<'_>, observer: &mut O) {
        // For each typed event, XRay's runtime drops the last bytes of its buffer, so the thread
        // may have lost records.
        if self.format == Format::Xray && at.event.integer("type").is_some() {
            self.spans.stack(at.thread).may_have_gaps = true;
        }
        let [begins, ends] = self.options.pairs_of(at.event).map(|pair| {
            let (family, keys) = (Family::User(pair?), &self.options.span_keys);
            let is_shared = self.options.has_key(at.event);
            Some(if is_shared {
                shared_key(at, family, keys)
            } else {
                Key::OnThread(at.thread, family, None)
            })
        });
        if let Some(key) = &ends {
            self.end(at, key, begins.is_some(), observer);
        }
        match begins {
            Some(key) => {
                let name = self.names.of_text(at.event.title());
                self.begin(at, key, name, None, observer);
            }
            None if ends.is_none() => observer.point(&mut self.threads, at, Point::Plain),
            None => {}
        }
    }

    fn add_switch<O: Observer>(&mut self, at: &Moment<'_>, observer: &mut O) {
        let event = at.event;
        // The form of 2018 marks an idle thread by process 0 and priority 0.
        let priority_of = |weight, priority, pid| {
            let (weight, priority) = (event.integer(weight), event.integer(priority));
            let is_idle =
                weight == Some(IDLE_WEIGHT.into()) || (pid == Some(0) && priority == Some(0));
            (is_idle, weight.or(priority).and_then(|it| it.try_into().ok()).unwrap_or(0))
        };
        let (tid, pid) = (event.number("incoming_tid"), event.number("incoming_pid"));
        let (was_idle, earlier) = priority_of("outgoing_weight", "outgoing_priority", event.pid);
        let (is_idle, priority) = priority_of("incoming_weight", "incoming_priority", pid);
        let switch = Switch {
            cpu: event.cpu.unwrap_or(0),
            from: (!was_idle).then_some(at.thread),
            state: match event.number("outgoing_state") {
                Some(0) => State::New,
                Some(1) => State::Preempted,
                Some(2) => State::Stopped,
                Some(4) => State::Dying,
                Some(5) => State::Dead,
                _ => State::Sleeping,
            },
            to: tid.filter(|_| !is_idle).map(|tid| self.threads.find(at.machine, tid, pid)),
            priorities: [earlier, priority],
            priority_base: 0,
        };
        self.switch(at, &switch, observer);
    }

    fn add_wakeup<O: Observer>(&mut self, at: &Moment<'_>, observer: &mut O) {
        let cpu = at.event.cpu.unwrap_or(0);
        let waker = at.event.number("waker").map(|tid| self.threads.find(at.machine, tid, None));
        let waker = Waker { thread: waker, cpu };
        let wakeup = Wakeup { thread: at.thread, cpu, priority: 0, waker };
        // Some tracers of fibers write wake-ups alone, and no switch ever comes between them.
        if !self.wake(at, &wakeup, observer) && self.scheduler.runs_on(at.thread).is_none() {
            observer.wakeup(&mut self.threads, at, &wakeup);
        }
    }
}

impl TimelineOptions {
    /// Returns which of the user's pairs the event begins, and which it ends. These formats declare
    /// no names, so a pair is split wherever the event's name fits.
    fn pairs_of(&self, event: &Event<'_>) -> [Option<usize>; 2] {
        let (name, pairs) = (event.title(), self.spans.iter());
        [
            pairs
                .clone()
                .position(|it| it.strip_prefix(name).is_some_and(|it| it.starts_with(':'))),
            pairs.clone().position(|it| it.strip_suffix(name).is_some_and(|it| it.ends_with(':'))),
        ]
    }

    fn has_key(&self, event: &Event<'_>) -> bool {
        let keys = &self.span_keys;
        !keys.is_empty() && keys.iter().all(|field| event.find(field, |_| ()).is_some())
    }
}

/// Says which events must be in time order among themselves.
pub(super) fn lanes(
    options: TimelineOptions,
) -> impl Fn(&Event<'_>) -> Option<engine::Lane> + Send + Sync {
    move |event| {
        let own = engine::Lane::Thread(event.pid, event.tid);
        match event.kind {
            Kind::Begin | Kind::End | Kind::Complete => Some(own),
            Kind::AsyncBegin | Kind::AsyncEnd => Some(engine::Lane::AnyThread),
            Kind::ContextSwitch | Kind::Wakeup => Some(engine::Lane::Scheduling),
            Kind::Instant if options.pairs_of(event) != [None; 2] => {
                Some(if options.has_key(event) { engine::Lane::AnyThread } else { own })
            }
            _ => None,
        }
    }
}
