//! Writes the events of any format as a CTF trace.

use std::collections::HashMap;

use ctf_metadata::{Clock, EventClass, Identity, StreamClass};
use ctf_writer::dynamic::{
    self, EventClassId, StreamClassId, StreamId, TraceWriter, Value as Stored,
};
use ctf_writer::{Header, Options};

use super::shape::{Members, Shape, struct_type};
use super::{CtfOutput, CtfVersion};
use crate::analysis::timeline::fitting_nanos;
use crate::engine::{Input, WildTimes};
use crate::input::{Batch, Request};
use crate::model::event::{Item, Label};
use crate::model::text::json;
use crate::output::costs;
use crate::{Event, Format, Job, Notice, Result, Severity, Value};

/// This many bytes of events are sorted by time at once.
const BATCH_BYTES: usize = 16 << 20;
/// The most classes in a trace. If each event had its own name, the metadata would otherwise grow
/// too large for readers.
const MAX_CLASSES: usize = 5_000;

#[derive(PartialEq, Eq, Hash)]
struct ClassKey {
    name: String,
    context: Vec<(String, Shape)>,
    payload: Vec<(String, Shape)>,
}

enum Pending {
    Event { class: EventClassId, context: Vec<Stored<'static>>, payload: Vec<Stored<'static>> },
    Loss { events: u64, packets: u64 },
}

struct Conversion {
    trace: TraceWriter,
    stream_class: StreamClassId,
    /// This is false for CTF 1.6, where an event's context has to go in its payload.
    has_contexts: bool,
    /// apitrace has no clock, so the number of a call stands for its time.
    counts_calls: bool,
    classes: HashMap<ClassKey, EventClassId>,
    classless_events: u64,
    /// The events that have a context of their own, which only apitrace's calls do.
    events_with_context: u64,
    wild_times: WildTimes,
    thread_names: HashMap<u64, String>,
    batch: Vec<(u64, Pending)>,
    batch_bytes: usize,
    latest_time: u64,
    /// The streams, each with its latest time and sorted by that. Time must never step back in a
    /// stream.
    streams: Vec<(u64, StreamId)>,
}

pub(super) fn write(job: &mut Job<'_>, input: &Input, output: &mut CtfOutput) -> Result<()> {
    let outline = input.outline();
    let counts_calls = outline.format == Format::Apitrace;
    let mut trace =
        output.add_trace(&outline.path, 1, Options::new().with_header(Header::Large))?;
    let clock = Clock::new(if counts_calls { "call_number" } else { "nanoseconds" });
    let mut conversion = Conversion {
        stream_class: trace.add_stream_class(&StreamClass::default(), Some(&clock))?,
        trace,
        has_contexts: output.version() != CtfVersion::V1_6,
        counts_calls,
        classes: HashMap::new(),
        classless_events: 0,
        events_with_context: 0,
        wild_times: WildTimes::viewable(),
        thread_names: HashMap::new(),
        batch: Vec::new(),
        batch_bytes: 0,
        latest_time: 0,
        streams: Vec::new(),
    };
    let request = Request { wants_unchosen: true, ..Request::events(costs::CTF) };
    let events = job.for_each_batch(input, request, |batch| conversion.take(batch))?;
    conversion.wild_times.report(&outline.path, events, &mut job.report)?;
    conversion.write_batch()?;

    let mut note = |what: &str| job.report(&Notice::new(Severity::Note, &outline.path, what));
    if counts_calls {
        note("apitrace has no clock, so the time of a call is its number, in nanoseconds");
    }
    if let count @ 1.. = conversion.events_with_context {
        note(&format!("calls whose `fake`, `incomplete` or `backtrace` is left out: {count}"));
    }
    if let count @ 1.. = conversion.classless_events {
        note(&format!(
            "there are over {MAX_CLASSES} kinds of events, so {count} have their fields as JSON"
        ));
    }
    Ok(conversion.trace.finish()?)
}

impl Conversion {
    fn take(&mut self, batch: &Batch) -> Result<()> {
        batch.for_each_item(&mut |item| match item {
            Item::Chosen(event) => self.add(event),
            Item::Label(Label::Thread { tid, name, .. }) => {
                self.thread_names.insert(tid, name.to_owned());
                Ok(())
            }
            _ => Ok(()),
        })?;
        let mut losses = batch.notices.iter().filter_map(super::missing);
        losses.try_for_each(|(events, packets)| self.queue(Pending::Loss { events, packets }, 0))
    }

    fn add(&mut self, event: &Event<'_>) -> Result<()> {
        let time = if self.counts_calls { event.id.map(i128::from) } else { event.time };
        if !self.wild_times.admits(time, None) {
            return Ok(());
        }
        self.latest_time = time.map_or(Ok(self.latest_time), fitting_nanos)?;
        self.events_with_context += u64::from(event.context.is_some());
        let add_fields =
            |payload: &mut Members| event.fields.iter().for_each(|it| payload.extend(*it));
        let (mut key, mut context, mut payload) = self.lay_out(event, event.title(), add_fields);
        if self.classes.len() >= MAX_CLASSES && !self.classes.contains_key(&key) {
            self.classless_events += 1;
            (key, context, payload) = self.lay_out(event, event.kind.name(), |payload| {
                let mut text = Vec::new();
                json::push_object(&mut text, event.fields.unwrap_or(&[]));
                payload.push("name", Value::Text(event.title().as_bytes()));
                payload.push("fields", Value::Text(&text));
            });
        }
        let class = self.class(key)?;
        let size_bytes = context.size_bytes + payload.size_bytes;
        self.queue(
            Pending::Event { class, context: context.values, payload: payload.values },
            size_bytes,
        )
    }

    fn queue(&mut self, pending: Pending, size_bytes: usize) -> Result<()> {
        self.batch.push((self.latest_time, pending));
        self.batch_bytes += size_of::<Pending>() + size_bytes;
        if self.batch_bytes >= BATCH_BYTES { self.write_batch() } else { Ok(()) }
    }

    /// Returns the key of the event's class, its context and its payload.
    fn lay_out(
        &self,
        event: &Event<'_>,
        name: &str,
        add_fields: impl FnOnce(&mut Members),
    ) -> (ClassKey, Members, Members) {
        let thread_name = event.tid.and_then(|tid| self.thread_names.get(&tid));
        let text = |text| Value::Text(str::as_bytes(text));
        // These are LTTng's names, because analyses know them.
        let known = [
            ("kind", Some(text(event.kind.name()))),
            ("category", event.category.filter(|it| !it.is_empty()).map(text)),
            ("vpid", event.pid.map(Value::Unsigned)),
            ("vtid", event.tid.map(Value::Unsigned)),
            ("procname", thread_name.map(|name| text(name))),
            ("cpu_id", event.cpu.map(Value::Unsigned)),
            ("id", event.id.map(Value::Unsigned)),
            ("duration", event.duration.map(Value::of_wide)),
        ];
        let (mut context, mut payload) = (Members::default(), Members::default());
        let place = if self.has_contexts { &mut context } else { &mut payload };
        for (name, value) in known {
            value.into_iter().for_each(|value| place.push(name, value));
        }
        add_fields(&mut payload);
        let key = ClassKey {
            name: name.replace('\0', "\u{fffd}"),
            context: std::mem::take(&mut context.shapes),
            payload: std::mem::take(&mut payload.shapes),
        };
        (key, context, payload)
    }

    fn class(&mut self, key: ClassKey) -> Result<EventClassId> {
        if let Some(&class) = self.classes.get(&key) {
            return Ok(class);
        }
        let class = EventClass::default()
            .with_identity(Identity::default().with_name(key.name.clone()))
            .with_specific_context(struct_type(&key.context))
            .with_payload(struct_type(&key.payload));
        let class = self.trace.add_event_class(self.stream_class, &class)?;
        self.classes.insert(key, class);
        Ok(class)
    }

    /// Sorts and writes the queued events. A sorted batch adds at most one stream, and none if it
    /// follows the previous batch in time.
    fn write_batch(&mut self) -> Result<()> {
        let mut batch = std::mem::take(&mut self.batch);
        batch.sort_by_key(|(time, _)| *time);
        for (time, pending) in batch {
            let stream = self.stream_for(time)?;
            match pending {
                Pending::Event { class, context, payload } => {
                    let event = dynamic::Event::new(class, time).with_specific_context(&context);
                    self.trace.write(stream, &event.with_payload(&payload))?;
                }
                Pending::Loss { events, packets } => {
                    self.trace.add_loss(stream, events, packets)?
                }
            }
        }
        self.batch_bytes = 0;
        Ok(())
    }

    /// The stream that has come closest to `time` without passing it.
    fn stream_for(&mut self, time: u64) -> Result<StreamId> {
        match self.streams.partition_point(|(latest, _)| *latest <= time).checked_sub(1) {
            Some(place) => {
                self.streams[place].0 = time;
                Ok(self.streams[place].1)
            }
            None => {
                // Flush an older stream to free its buffer, since it may never be written to again.
                if let Some(&(_, oldest)) = self.streams.get(8) {
                    self.trace.flush(oldest)?;
                }
                let stream = self.trace.add_stream(self.stream_class, None)?;
                self.streams.insert(0, (time, stream));
                Ok(stream)
            }
        }
    }
}
