//! Copies of FXT's events. They must be copied because a record's strings are in the reader's
//! tables, which may change.

use std::ops::Range;

use fuchsia_trace::read::Record;
use fuchsia_trace::{Body, Text, Thread};

use super::events::{arguments, kind_and_id, lossy, own_fields};
use crate::input::{Events, Request, Visit};
use crate::model::event::{Item, Label, Origin};
use crate::model::owned::Store;
use crate::model::pool::Pooled;
use crate::model::text::RecentNames;
use crate::model::value::fields;
use crate::{Event, Kind, Result};

#[derive(Default)]
pub(super) struct Records {
    entries: Vec<Entry>,
    store: Store,
    /// Where in the store the names of this batch are.
    names: RecentNames<(usize, usize)>,
}

/// An event or a label. A label uses only the members that it needs.
#[derive(Default)]
struct Entry {
    role: Role,
    kind: Kind,
    cpu: Option<u16>,
    time: Option<i128>,
    duration: Option<i128>,
    ticks: Option<u64>,
    pid: Option<u64>,
    tid: Option<u64>,
    id: Option<u64>,
    /// The category and the name.
    names: Option<[Range<usize>; 2]>,
    fields: Range<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Role {
    #[default]
    Chosen,
    Unchosen,
    Label,
}

impl Records {
    pub(super) fn clear(&mut self) {
        self.entries.clear();
        self.store.clear();
        self.names = RecentNames::default();
    }

    pub(super) fn size_bytes(&self) -> usize {
        size_of_val(&self.entries[..]) + self.store.size_bytes()
    }

    #[inline]
    pub(super) fn has_room(&self, request: &Request) -> bool {
        self.entries.len() < request.batch_events && self.store.size_bytes() < request.batch_bytes()
    }

    /// Adds a record that is an event, as chosen.
    #[inline(always)]
    pub(super) fn push_event(
        &mut self,
        record: &Record<'_>,
        shows_names: bool,
        offset_nanos: i128,
    ) {
        let Self { entries, store, names } = self;
        // The entry is filled in place, so that it is not copied.
        let entry = entries.push_mut(Entry::default());
        let mut thread = record.body().thread().flatten();
        let mut tid = None;
        match *record.body() {
            Body::Event { kind, category, name, .. } => {
                let mut keep = |text: Text<'_>| {
                    let add = || Some(store.add_name(&lossy(text))).map(|it| (it.start, it.end));
                    names.get(text.as_bytes(), add).map_or(0..0, |(start, end)| start..end)
                };
                entry.names = Some([keep(category), keep(name)]);
                (entry.kind, entry.id) = kind_and_id(kind);
            }
            Body::ContextSwitch { cpu, outgoing_tid, .. } => {
                (entry.kind, entry.cpu, tid) = (Kind::ContextSwitch, Some(cpu), Some(outgoing_tid));
            }
            Body::LegacyContextSwitch { cpu, outgoing, .. } => {
                (entry.kind, entry.cpu, thread) = (Kind::ContextSwitch, Some(cpu.into()), outgoing);
            }
            Body::ThreadWakeup { cpu, tid: woken, .. } => {
                (entry.kind, entry.cpu, tid) = (Kind::Wakeup, Some(cpu), Some(woken))
            }
            Body::Log { .. } => entry.kind = Kind::Log,
            Body::Backtrace { .. } => entry.kind = Kind::Sample,
            _ => {}
        }
        (entry.pid, entry.tid) = (thread.map(Thread::pid), tid.or(thread.map(Thread::tid)));
        entry.time = record.time().map(|time| time.cast_signed().saturating_add(offset_nanos));
        (entry.duration, entry.ticks) = (record.duration(), record.body().ticks());
        if entry.names.is_none() || record.arguments().next().is_some() {
            entry.fields = store.add_fields(&fields(|visit| {
                own_fields(record, visit);
                arguments(record, shows_names, visit);
            }));
        }
    }

    /// Calls `select` for the latest event, and returns whether it is chosen. An unchosen event is
    /// dropped unless `keeps_unchosen` is set.
    pub(super) fn select_latest(
        &mut self,
        keeps_unchosen: bool,
        select: impl FnOnce(&Event<'_>) -> Result<Option<bool>>,
    ) -> Result<bool> {
        let Some(mut entry) = self.entries.pop() else { return Ok(false) };
        let outcome = entry.view(&self.store, select)?;
        if let Some(is_chosen) = outcome.filter(|&is_chosen| is_chosen || keeps_unchosen) {
            entry.role = if is_chosen { Role::Chosen } else { Role::Unchosen };
            self.entries.push(entry);
        }
        Ok(outcome == Some(true))
    }

    pub(super) fn push_label(&mut self, label: Label<'_>) {
        let (pid, tid, name) = match label {
            Label::Process { pid, name } => (Some(pid), None, name),
            Label::Thread { pid, tid, name } => (pid, Some(tid), name),
            Label::Other => (None, None, ""),
        };
        let names = Some([0..0, self.store.add_name(name)]);
        self.entries.push(Entry { role: Role::Label, pid, tid, names, ..Entry::default() });
    }
}

impl Entry {
    #[inline(always)]
    fn view<T>(&self, store: &Store, visit: impl FnOnce(&Event<'_>) -> T) -> T {
        let Self { kind, time, duration, ticks, pid, tid, id, .. } = *self;
        visit(&Event {
            kind,
            time,
            duration,
            ticks,
            name: self.names.as_ref().map(|[_, name]| store.name(name)),
            category: self.names.as_ref().map(|[category, _]| store.name(category)),
            pid,
            tid,
            cpu: self.cpu.map(u64::from),
            id,
            context: None,
            fields: Some(&store.fields(&self.fields)),
            is_guessed: false,
            origin: Origin::default(),
            lookup: None,
            is_large: false,
        })
    }
}

impl Events for Pooled<Records> {
    fn len(&self) -> usize {
        self.entries.len()
    }

    fn visit(&self, places: Range<usize>, visit: &mut Visit<'_>) -> Result<()> {
        self.entries[places].iter().try_for_each(|entry| {
            entry.view(&self.store, |event| {
                visit(match (entry.role, event.pid, event.tid) {
                    (Role::Label, pid, Some(tid)) => {
                        Item::Label(Label::Thread { pid, tid, name: event.title() })
                    }
                    (Role::Label, Some(pid), None) => {
                        Item::Label(Label::Process { pid, name: event.title() })
                    }
                    (Role::Label, None, None) => Item::Label(Label::Other),
                    (role, ..) => Item::of(event, role == Role::Chosen),
                })
            })
        })
    }
}
