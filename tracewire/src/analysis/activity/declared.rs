//! Interprets CTF events. Each is an instant unless the role of its class gives it another meaning.

use std::hash::{DefaultHasher, Hasher};

use super::open_spans::{Family, Key};
use super::roles::{Meaning, Pairing, Role};
use super::{Activity, Ending, Lane, Moment, Observer, Point, TICK_NANOS};
use crate::model::text::json;
use crate::{Event, Value};

impl Activity {
    #[inline(always)]
    pub(super) fn add_declared<'a, O: Observer>(
        &mut self,
        at: &mut Moment<'a>,
        role: &'a Role,
        observer: &mut O,
    ) {
        let event = at.event;
        let is_plain = role.meaning == Meaning::Plain && role.begins.or(role.ends).is_none();
        at.time = match event.time {
            Some(time) => time,
            None if is_plain && !at.is_chosen => return,
            None => self.time_without_clock(event),
        };
        (at.machine, at.category) = (self.machine_of(role, event), &role.category);
        if !self.advance(at, observer)
            || is_plain && !at.is_chosen && !O::PURPOSE.sees_every_event()
        {
            return;
        }
        self.place(at, role);
        at.is_sample = role.is_sample;
        let at = &*at;
        self.note_thread_event(at.thread, at, observer);
        observer.event(&self.threads, at);
        let is_shown = match role.meaning {
            Meaning::Plain if is_plain || !O::PURPOSE.has_spans() => false,
            Meaning::Plain => return self.add_half(at, role, observer),
            Meaning::Counter => return observer.point(&mut self.threads, at, Point::Counter),
            Meaning::Zephyr(step) => self.add_zephyr(at, step, observer),
            Meaning::Ros2(fact) => {
                self.learn_of_ros2(role, fact, event);
                false
            }
            _ => self.add_linux(at, role, observer),
        };
        if !is_shown {
            observer.point(&mut self.threads, at, Point::Plain);
        }
    }

    /// Takes an event that ends a span, begins one, or does both.
    #[inline]
    fn add_half<O: Observer>(&mut self, at: &Moment<'_>, role: &Role, observer: &mut O) {
        if let Some(family) = role.ends {
            let begun_on = self.span_id(at, family).and_then(|id| self.spans.begun_on.remove(&id));
            let elsewhere = begun_on.map(|thread| Moment { thread, ..*at });
            let at = elsewhere.as_ref().unwrap_or(at);
            self.end(at, &self.key(at, family, &role.pairings[1]), role.begins.is_some(), observer);
        }
        if let Some(family) = role.begins {
            let (key, name) = (self.key(at, family, &role.pairings[0]), self.span_name(at, role));
            self.begin(at, key, name, None, observer);
            if let Some(id) = self.span_id(at, family) {
                self.spans.begun_on.insert(id, at.thread);
            }
        }
    }

    #[inline]
    fn key(&self, at: &Moment<'_>, family: Family, pairing: &Pairing) -> Key {
        let detail = match *pairing {
            Pairing::Nesting => None,
            Pairing::Id(field) => id_in(at.event, field),
            Pairing::Device => return shared_key(at, family, &["dev", "sector"]),
            Pairing::UserKey => return shared_key(at, family, &self.options.span_keys),
        };
        Key::OnThread(at.thread, family, detail)
    }

    /// Returns the key that identifies a span in its process, if it has a `span_id`. Such a span
    /// may end on any thread.
    #[inline]
    fn span_id(&mut self, at: &Moment<'_>, family: Family) -> Option<(usize, Family, u64)> {
        let id = matches!(family, Family::Identified(_)).then(|| id_in(at.event, "span_id"))??;
        Some((self.threads.process(at.machine, at.event.pid), family, id))
    }

    /// Abandons the interrupts that are open at a switch. No interrupt lasts over a switch, so
    /// their exits were lost.
    pub(super) fn end_interrupts<O: Observer>(&mut self, at: &Moment<'_>, observer: &mut O) {
        if self.spans.is_in_interrupt(at.thread) {
            let mut spans = self.spans.stack(at.thread).spans.iter();
            let first = spans.position(|span| matches!(span.key.family(), Family::Interrupt(_)));
            self.abandon(at.thread, first.unwrap_or(0), at.time, Ending::Unended, observer);
        }
    }

    /// Returns a time for an event without a clock. Zephyr's function tracing has nanoseconds in
    /// its payload. Any other event is placed `TICK_NANOS` after the previous one.
    #[cold]
    fn time_without_clock(&mut self, event: &Event<'_>) -> i128 {
        let stamp = event.number("timestamp").map(i128::from);
        *if stamp.is_some() { &mut self.tally.stamped } else { &mut self.tally.untimed } += 1;
        stamp.map_or(self.now.unwrap_or(0) + TICK_NANOS, |stamp| stamp + self.offset_nanos)
    }

    #[inline]
    pub(super) fn machine_of(&mut self, role: &Role, event: &Event<'_>) -> usize {
        let namespace = || event.context?.find("pid_ns", |it| it.as_integer()?.try_into().ok())?;
        match role.has_namespace.then(namespace).flatten() {
            Some(namespace) => self.threads.container(role.machine, namespace),
            None => role.machine,
        }
    }

    /// Finds the thread or lane of an event. During an interrupt, that is its CPU's lane. Otherwise
    /// it is the thread that the event names, then the running thread, then the lane of its CPU or
    /// its stream.
    #[inline(always)]
    fn place(&mut self, at: &mut Moment<'_>, role: &Role) {
        let (Moment { event, machine, .. }, family) = (*at, role.begins.or(role.ends));
        let number = event.cpu.unwrap_or(0);
        let (threads, cpus) = (&mut self.threads, &mut self.scheduler.cpus);
        let mut cpu = match self.has_interrupts {
            true => Some(cpus.entry((machine, number))),
            false => cpus.get((machine, number)),
        };
        let running = cpu.as_ref().and_then(|cpu| cpu.running);
        if let Some(cpu) = &mut cpu {
            (cpu.seen, at.is_idle) = (at.time, cpu.is_known && running.is_none());
            if self.has_interrupts {
                at.thread =
                    *cpu.lane.get_or_insert_with(|| threads.lane(machine, Lane::Cpu(number)));
                if matches!(family, Some(Family::Interrupt(_)))
                    || self.spans.is_in_interrupt(at.thread)
                {
                    return;
                }
            }
        }
        // On Linux, thread 0 stands for the idle thread of every CPU.
        let is_task = |&tid: &u64| tid > 0 || !threads.machines[machine].is_linux;
        // An id inside a container is not the one that the scheduler knows.
        let is_trusted = |&tid: &u64| {
            !role.has_virtual_ids || running.is_none_or(|it| threads[it].tid == Some(tid))
        };
        if let Some(tid) = event.tid.filter(is_task).filter(is_trusted) {
            at.thread = threads.find(machine, tid, event.pid);
            threads
                .refresh_name(at.thread, || event.context?.find("procname", |it| it.to_text())?);
        } else if matches!(family, Some(Family::Function(_)))
            && let Some(tid) = event.number("thread_id")
        {
            at.thread = threads.find(machine, tid, None);
            threads.refresh_name(at.thread, || event.text("thread_name"));
        } else if let Some(running) = running {
            at.thread = running;
        } else if !self.has_interrupts {
            let has_cpu = event.cpu.is_some() || cpu.is_some();
            let lane = if has_cpu { Lane::Cpu(number) } else { Lane::Stream(event.origin.stream) };
            at.thread = threads.lane(machine, lane);
        }
    }
}

/// Returns the id in a field of the payload. Any id but an unsigned integer, such as a text or an
/// array of bytes, is reduced to its hash.
#[inline]
fn id_in(event: &Event<'_>, field: &str) -> Option<u64> {
    event.number(field).or_else(|| event.fields?.find(field, hash)?)
}

#[cold]
fn hash(value: Value<'_>) -> Option<u64> {
    if matches!(value, Value::Absent) {
        return None;
    }
    let (mut text, mut hasher) = (Vec::new(), DefaultHasher::new());
    json::push_value(&mut text, value);
    hasher.write(&text);
    Some(hasher.finish())
}

/// The key of a span that pairs by the values of `fields`, on any thread.
pub(super) fn shared_key(at: &Moment<'_>, family: Family, fields: &[impl AsRef<str>]) -> Key {
    let mut values = Vec::new();
    for field in fields {
        at.event.find(field.as_ref(), |value| match value.as_integer() {
            Some(number) => json::push_wide(&mut values, number),
            None => json::push_value(&mut values, value),
        });
        values.push(b',');
    }
    Key::Shared(at.machine, family, values.into())
}
