//! Gives the events of a kernel the `pid`, `tid` and `procname` of the thread that was on their CPU.

use std::any::Any;
use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use super::activity::{Activity, Moment, Observer, Purpose, Threads, is_switch};
use crate::engine::{Executor, Input, Scan};
use crate::input::formats::ctf::CtfEvents;
use crate::input::{
    Batch, Events, Inputs, Merge, Need, Outline, Pull, Reading, Request, Source, Visit,
};
use crate::model::event::Item;
use crate::model::filter::{Criteria, Matcher, THREAD_FIELDS};
use crate::model::schema::{Column, Declared, Integers, Shape};
use crate::model::slot;
use crate::model::start::Start;
use crate::model::value::fields;
use crate::{Event, Result, TimelineOptions, Value};

/// Wraps each of the `inputs` that has a scheduler's events, and returns whether there was one.
pub(crate) fn install(inputs: &mut Inputs) -> bool {
    let mut has_any = false;
    for source in inputs.sources.iter_mut().filter(|it| it.outline().names().any(is_switch)) {
        *source = Arc::new(InferringSource::new(source.clone()));
        has_any = true;
    }
    has_any
}

/// The fields that are added to each class. A class of a recording without switches gets none.
type Additions = Arc<[Vec<&'static str>]>;

struct InferringSource {
    inner: Arc<dyn Source>,
    outline: Outline,
    additions: Additions,
}

impl InferringSource {
    fn new(inner: Arc<dyn Source>) -> Self {
        let outline =
            Outline { is_divisible: false, lacks_thread_ids: false, ..inner.outline().clone() };
        let classes = outline.classes.as_deref().unwrap_or_default();
        let kernels: BTreeSet<_> =
            classes.iter().filter(|it| is_switch(&it.0)).map(|it| it.1).collect();
        let additions = |((_, recording), declared): (&(String, usize), Declared)| {
            let is_added =
                |field: &&str| kernels.contains(recording) && !declared.context.has(field);
            THREAD_FIELDS.into_iter().filter(is_added).collect()
        };
        let additions = classes.iter().zip(inner.declared_columns()).map(additions).collect();
        Self { inner, outline, additions }
    }
}

impl Source for InferringSource {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn inner(&self) -> Option<&dyn Source> {
        Some(&*self.inner)
    }

    fn read(&self, request: &Request) -> Result<Reading> {
        let mut own = Request { partition: None, ..request.clone() };
        own.selection.shard = None;
        let filters = own.selection.take_filters_on(&THREAD_FIELDS);
        if filters.is_empty() && (!request.keeps_events() || request.follows_threads) {
            return self.inner.read(&own);
        }
        let (input, mut scan) = (Input::alone(self.inner.clone()), Scan::on(Executor::new(1)));
        let events_left = own.selection.limit.take().unwrap_or(u64::MAX);
        let misses = own.selection.criteria.misses.clone();
        scan.selection = own.selection.clone();
        let own = Request {
            need: Need::Events,
            is_prompt: own.is_prompt || events_left < u64::MAX,
            ..own
        };
        let mut activity = Activity::new(&TimelineOptions::new());
        let own = activity.open(&input, Purpose::Threads, own, &scan, &mut |_| {})?.request;
        let mut reading = self.inner.read(&own)?;
        reading.merge = reading.merge.map(|inner| -> Box<dyn Merge> {
            Box::new(InferringMerge {
                inner,
                activity,
                owners: Owners::default(),
                additions: self.additions.clone(),
                matcher: Matcher::new(&Criteria { filters, misses, ..Criteria::default() }),
                wants_unchosen: request.wants_unchosen,
                events_left,
            })
        });
        Ok(reading)
    }

    fn start(&self) -> Result<Start> {
        self.inner.start()
    }

    fn restart_times(&self) -> Vec<i128> {
        self.inner.restart_times()
    }

    fn declared_columns(&self) -> Vec<Declared> {
        let mut classes = self.inner.declared_columns();
        for (class, additions) in classes.iter_mut().zip(&*self.additions) {
            for &field in additions {
                let id = Shape::Integer(Integers::of_size(64, true));
                class.context.push(
                    field,
                    Column::nullable(if field == "procname" { Shape::Text } else { id }),
                );
            }
            class.inferred.extend(additions);
        }
        classes
    }

    fn add_declared_fields(&self, paths: &mut BTreeSet<String>) {
        self.inner.add_declared_fields(paths);
        paths.extend(THREAD_FIELDS.map(str::to_owned));
    }
}

/// A thread as it is at one time.
#[derive(Default)]
struct Owner {
    pid: Option<u64>,
    tid: Option<u64>,
    name: String,
}

/// What is known of an event in the time range.
#[derive(Clone)]
struct Note {
    owner: Arc<Owner>,
    is_chosen: bool,
}

#[derive(Default)]
struct Owners {
    /// The note for each event of the current batch.
    notes: Vec<Option<Note>>,
    /// The latest owner of each thread or lane.
    latest: Vec<Arc<Owner>>,
    idle: Vec<Option<Arc<Owner>>>,
    range: Option<RangeInclusive<i128>>,
}

impl Observer for Owners {
    const PURPOSE: Purpose = Purpose::Threads;

    fn start(&mut self, range: RangeInclusive<i128>) {
        self.range = Some(range);
    }

    fn event(&mut self, threads: &Threads, at: &Moment<'_>) {
        if !self.range.as_ref().is_some_and(|range| range.contains(&at.time)) {
            return;
        }
        let thread = &threads[at.thread];
        let owner = if thread.tid.is_none() && at.is_idle && threads.machines[at.machine].is_linux {
            let name = || format!("swapper/{}", at.event.cpu.unwrap_or(0));
            slot(&mut self.idle, at.thread)
                .get_or_insert_with(|| Owner { pid: Some(0), tid: Some(0), name: name() }.into())
        } else {
            let (owner, name) = (slot(&mut self.latest, at.thread), &thread.name.text);
            if thread.tid.is_some()
                && (owner.pid, owner.tid, &owner.name) != (thread.pid, thread.tid, name)
            {
                *owner = Owner { pid: thread.pid, tid: thread.tid, name: name.clone() }.into();
            }
            owner
        };
        *slot(&mut self.notes, at.place) =
            Some(Note { owner: owner.clone(), is_chosen: at.is_chosen });
    }
}

struct InferringMerge {
    inner: Box<dyn Merge>,
    activity: Activity,
    owners: Owners,
    additions: Additions,
    /// The matcher for the filters that ask for the thread.
    matcher: Matcher,
    wants_unchosen: bool,
    events_left: u64,
}

impl Merge for InferringMerge {
    fn next_batch(&mut self, pull: &mut Pull<'_>) -> Result<Option<Batch>> {
        if self.events_left == 0 {
            return Ok(None);
        }
        let Some(mut batch) = self.inner.next_batch(pull)? else { return Ok(None) };
        self.activity.add(&mut batch, &mut self.owners)?;
        let events =
            batch.events.take().and_then(|it| (it as Box<dyn Any>).downcast::<CtfEvents>().ok());
        let Some(mut inner) = events else { return Ok(Some(batch)) };
        let (mut notes, mut count) = (std::mem::take(&mut self.owners.notes), 0);
        for (place, entry) in notes.iter_mut().enumerate() {
            let Some(mut note) = entry.take().filter(|_| count < self.events_left) else {
                continue;
            };
            if note.is_chosen && !self.matcher.takes_all() {
                with_owner(&inner, place, &note.owner, &self.additions, |event| {
                    note.is_chosen = self.matcher.admits(event);
                    Ok(())
                })?;
            }
            count += u64::from(note.is_chosen);
            *entry = (note.is_chosen || self.wants_unchosen).then_some(note);
        }
        let mut are_kept = notes.iter().map(Option::is_some);
        inner.retain(|| are_kept.next().unwrap_or(false));
        if count == self.events_left {
            batch.notices.clear();
        }
        self.events_left =
            if std::mem::take(&mut batch.is_last) { 0 } else { self.events_left - count };
        let (notes, additions) = (notes.into_iter().flatten().collect(), self.additions.clone());
        Ok(Some(Batch {
            events: Some(Box::new(InferredEvents { inner, notes, additions })),
            count,
            ..batch
        }))
    }
}

struct InferredEvents {
    inner: Box<CtfEvents>,
    notes: Vec<Note>,
    additions: Additions,
}

impl Events for InferredEvents {
    fn len(&self) -> usize {
        self.notes.len()
    }

    fn visit(&self, mut places: Range<usize>, visit: &mut Visit<'_>) -> Result<()> {
        places.try_for_each(|place| {
            let Note { owner, is_chosen } = &self.notes[place];
            with_owner(&self.inner, place, owner, &self.additions, |event| {
                visit(Item::of(event, *is_chosen))
            })
        })
    }

    fn visit_arguments(&self, place: usize, visit: &mut Visit<'_>) -> Result<()> {
        self.inner.visit_arguments(place, visit)
    }

    fn has_inferred_fields(&self) -> bool {
        true
    }

    fn inner(&self) -> Option<&dyn Events> {
        Some(&*self.inner)
    }
}

/// Lends `visit` the event at `place`, with the fields that its class is given.
fn with_owner(
    events: &CtfEvents,
    place: usize,
    owner: &Owner,
    additions: &Additions,
    mut visit: impl FnMut(&Event<'_>) -> Result<()>,
) -> Result<()> {
    events.visit(place..place + 1, &mut |item| {
        let (Item::Chosen(event) | Item::Unchosen(event)) = item else { return Ok(()) };
        let additions = &additions[event.origin.class as usize];
        if additions.is_empty() {
            return visit(event);
        }
        let id = |id: Option<u64>| id.map_or(Value::Absent, Value::Unsigned);
        let context = fields(|visit| {
            event.context.inspect(|context| context.for_each(visit));
            additions.iter().for_each(|&field| match field {
                "pid" => visit(field, id(owner.pid)),
                "tid" => visit(field, id(owner.tid)),
                _ if owner.name.is_empty() => visit(field, Value::Absent),
                _ => visit(field, Value::Text(owner.name.as_bytes())),
            });
        });
        let (pid, tid) = (owner.pid.or(event.pid), owner.tid.or(event.tid));
        visit(&Event { pid, tid, context: Some(&context), ..*event })
    })
}
