//! XRay's events as [`Event`]s. docs/xray.md lists the fields.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use xray_fdr::read::{self, Action, Damage};
use xray_fdr::symbols::{Function, InstrumentationMap};
use xray_fdr::{EventKind, Header};

use super::calls::OpenCalls;
use crate::input::{Events, Request, Visit};
use crate::model::event::{Item, Origin};
use crate::model::memory::LARGE_EVENT_BYTES;
use crate::model::pool::Pooled;
use crate::model::selection::Selector;
use crate::model::value::fields;
use crate::{Error, Event, Kind, Result, Value};

/// The names of a program's functions.
#[derive(Debug, Default)]
pub(crate) struct Names {
    pub(crate) map: InstrumentationMap,
    /// The names by function id. Ids are dense unless a map was edited, and any others are looked
    /// up in the map.
    dense: Vec<Box<str>>,
}

impl Names {
    /// Reads the names from `binaries`, which are the program and then its libraries. If
    /// `may_serve_others` is set, a binary without a map is skipped, since it may be meant for
    /// another input.
    pub(crate) fn open(binaries: &[PathBuf], may_serve_others: bool) -> Result<Self> {
        let mut map = InstrumentationMap::default();
        for path in binaries {
            match InstrumentationMap::open(path) {
                Ok(program) if map.functions().len() == 0 => map = program,
                Ok(library) => {
                    map.add_library(library).map_err(|cause| Error::input(path, cause))?
                }
                Err(cause) if may_serve_others && cause.is_uninstrumented() => {}
                Err(cause) => return Err(Error::input(path, cause)),
            }
        }
        let name = |id| {
            map.function(id)
                .and_then(Function::name)
                .map_or_else(|| format!("#{id}").into(), Box::from)
        };
        let dense = (0..).take(map.functions().len() + 256).map(name).collect();
        Ok(Self { map, dense })
    }

    /// Returns the name of a function. If it has none, `#ID` is written to `spare`.
    #[inline]
    fn get<'a>(&'a self, id: u32, spare: &'a mut String) -> &'a str {
        let dense = self.dense.get(id as usize).map(|name| &**name);
        dense.or_else(|| self.map.function(id)?.name()).unwrap_or_else(|| {
            spare.clear();
            spare.extend(["#", itoa::Buffer::new().format(id)]);
            spare
        })
    }
}

/// Copies of events.
#[derive(Default)]
pub(super) struct Records {
    records: Vec<Record>,
    /// The range of the arguments or the data of each of the few records that have any.
    extras: Vec<Range<usize>>,
    arguments: Vec<u64>,
    data: Vec<u8>,
}

#[derive(Clone, Copy)]
struct Record {
    ticks: u64,
    /// The parts of a `Thread` are kept separately, because copying a value that was just written
    /// in parts stalls the CPU.
    thread_id: u32,
    process_id: u32,
    has_process_id: bool,
    /// The function's id, or else the place among the extras.
    number: u32,
    /// For an entry with arguments, the function's id. For a typed event, its type.
    detail: u32,
    cpu: u16,
    form: Form,
    is_chosen: bool,
}

#[derive(Clone, Copy)]
enum Form {
    Entry,
    Exit,
    TailExit,
    EntryWithArguments,
    Custom,
    Typed,
}

impl Records {
    pub(super) fn size_bytes(&self) -> usize {
        size_of_val(&self.records[..]) + size_of_val(&self.arguments[..]) + self.data.len()
    }

    #[inline(always)]
    pub(super) fn push(&mut self, event: &xray_fdr::Event<'_>) {
        fn keep<T: Copy>(extras: &mut Vec<Range<usize>>, kept: &mut Vec<T>, more: &[T]) -> u32 {
            extras.push(kept.len()..kept.len() + more.len());
            kept.extend_from_slice(more);
            extras.len() as u32 - 1
        }
        let (form, number, detail) = match event.kind() {
            EventKind::Entry { function_id, arguments: [], .. } => (Form::Entry, function_id, 0),
            EventKind::Exit { function_id, tail, .. } => {
                (if tail { Form::TailExit } else { Form::Exit }, function_id, 0)
            }
            EventKind::Entry { function_id, arguments, .. } => (
                Form::EntryWithArguments,
                keep(&mut self.extras, &mut self.arguments, arguments),
                function_id,
            ),
            EventKind::Custom { event_type, data, .. } => {
                let form = if event_type.is_some() { Form::Typed } else { Form::Custom };
                (form, keep(&mut self.extras, &mut self.data, data), event_type.unwrap_or(0).into())
            }
            _ => (Form::Custom, keep(&mut self.extras, &mut self.data, &[]), 0),
        };
        let (ticks, thread, cpu) = (event.ticks(), event.thread(), event.cpu());
        self.records.extend([Record {
            ticks,
            thread_id: thread.id(),
            process_id: thread.process_id().unwrap_or(0),
            has_process_id: thread.process_id().is_some(),
            number,
            detail,
            cpu,
            form,
            is_chosen: true,
        }]);
    }

    /// Adds up to `max_events` plain entries and exits that follow the latest record on its thread.
    /// Returns their number, and the ticks of the last record.
    #[inline(never)]
    pub(super) fn push_run(
        &mut self,
        events: &mut read::Events<'_>,
        max_events: usize,
    ) -> (usize, u64) {
        let Some(&latest) = self.records.last() else { return (0, 0) };
        let count = events.next_run(max_events, |action, number, ticks| {
            let form = match action {
                Action::Exit => Form::Exit,
                Action::TailExit => Form::TailExit,
                _ => Form::Entry,
            };
            self.records.extend([Record { ticks, number, form, ..latest }]);
        });
        (count, self.records.last().map_or(0, |record| record.ticks))
    }

    #[inline(always)]
    fn event(&self, record: &Record) -> xray_fdr::Event<'_> {
        let Record { ticks, thread_id, number, detail, cpu, form, .. } = *record;
        let extra = || self.extras[number as usize].clone();
        let kind = match form {
            Form::Entry => EventKind::entry(number, &[]),
            Form::Exit => EventKind::exit(number),
            Form::TailExit => EventKind::tail_exit(number),
            Form::EntryWithArguments => EventKind::entry(detail, &self.arguments[extra()]),
            Form::Custom => EventKind::custom(&self.data[extra()]),
            Form::Typed => EventKind::typed(detail as u16, &self.data[extra()]),
        };
        let event = xray_fdr::Event::new(thread_id, ticks, kind).with_cpu(cpu);
        if record.has_process_id { event.with_process_id(record.process_id) } else { event }
    }
}

/// Where an event stands among those of its thread.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub(super) thread: (Option<u32>, u32),
    pub(super) ticks: u64,
}

impl Position {
    #[inline(always)]
    pub(super) fn of(event: &xray_fdr::Event<'_>) -> Self {
        Self { thread: (event.thread().process_id(), event.thread().id()), ticks: event.ticks() }
    }
}

/// The events of a batch of XRay, and what came up while they were read.
pub(crate) struct XrayEvents {
    pub(super) records: Pooled<Records>,
    viewer: Viewer,
    /// Damage that follows the events.
    pub(crate) damage: Option<Damage>,
    pub(super) failure: Option<xray_fdr::Error>,
    /// The partition's first event, if this batch has read that.
    pub(super) first: Option<Position>,
    /// The last event that this batch has read, chosen or not.
    pub(super) last: Option<Position>,
    pub(super) backward_steps: u64,
}

impl XrayEvents {
    pub(super) fn new(mut records: Pooled<Records>, viewer: Viewer) -> Self {
        records.records.clear();
        records.extras.clear();
        records.arguments.clear();
        records.data.clear();
        Self {
            records,
            viewer,
            damage: None,
            failure: None,
            first: None,
            last: None,
            backward_steps: 0,
        }
    }

    /// Applies the selection to the event that was added last, and returns whether it is chosen.
    /// The event is kept only if `request` wants it. `spare` is a buffer for its name.
    #[inline(never)]
    pub(super) fn select_latest(
        &mut self,
        selector: &mut Selector,
        open_calls: &mut Option<OpenCalls>,
        request: &Request,
        spare: &mut String,
    ) -> Result<bool> {
        let Some(record) = self.records.records.pop() else { return Ok(false) };
        let event = self.records.event(&record);
        let mut unwound = Vec::new();
        let decide = |matches| {
            open_calls.as_mut().map_or(matches, |it| it.decide(&event, matches, &mut unwound))
        };
        let outcome = self.viewer.view(&event, spare, |it| selector.select_with(it, decide))?;
        let exit = |number| Record { number, form: Form::Exit, ..record };
        self.records.records.extend(unwound.into_iter().map(exit));
        if let Some(is_chosen) =
            outcome.filter(|&it| (it || request.wants_unchosen) && request.keeps_events())
        {
            self.records.records.push(Record { is_chosen, ..record });
        }
        Ok(outcome == Some(true))
    }

    /// Gives `visit` the same events as [`iter`](Self::iter). It is inlined once for entries and
    /// once for exits, so that it need not branch on the kind again.
    #[inline(always)]
    pub(crate) fn try_for_each<E>(
        &self,
        mut visit: impl FnMut(xray_fdr::Event<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        for record in &self.records.records {
            if matches!(record.form, Form::Entry) {
                visit(self.records.event(&Record { form: Form::Entry, ..*record }))?;
            } else if matches!(record.form, Form::Exit) {
                visit(self.records.event(&Record { form: Form::Exit, ..*record }))?;
            } else {
                std::hint::cold_path();
                visit(self.records.event(record))?;
            }
        }
        Ok(())
    }

    /// Returns all events, including the unchosen ones if they were asked for.
    #[inline(always)]
    pub(crate) fn iter(&self) -> impl Iterator<Item = xray_fdr::Event<'_>> {
        self.records.records.iter().map(
            #[inline(always)]
            |record| self.records.event(record),
        )
    }
}

impl Events for XrayEvents {
    fn len(&self) -> usize {
        self.records.records.len()
    }

    fn visit(&self, places: Range<usize>, visit: &mut Visit<'_>) -> Result<()> {
        let mut name = String::new();
        self.records.records[places].iter().try_for_each(|record| {
            self.viewer.view(&self.records.event(record), &mut name, |event| {
                visit(Item::of(event, record.is_chosen))
            })
        })
    }
}

#[derive(Clone)]
pub(super) struct Viewer {
    pub(super) header: Header,
    pub(super) names: Arc<Names>,
    pub(super) offset_nanos: i128,
}

impl Viewer {
    /// Lends `visit` the event. `spare` is a buffer for its name.
    #[inline(always)]
    fn view<T>(
        &self,
        from: &xray_fdr::Event<'_>,
        spare: &mut String,
        visit: impl FnOnce(&Event<'_>) -> T,
    ) -> T {
        let (kind, id, has_fields) = match from.kind() {
            EventKind::Entry { function_id, arguments, .. } => {
                (Kind::Begin, Some(function_id), !arguments.is_empty())
            }
            EventKind::Exit { function_id, .. } => (Kind::End, Some(function_id), false),
            _ => (Kind::Instant, None, true),
        };
        let payload = fields(|visit| match from.kind() {
            EventKind::Entry { arguments, .. } => {
                let numbers =
                    fields(|visit| arguments.iter().for_each(|&it| visit("", Value::Unsigned(it))));
                visit("args", Value::Array(&numbers));
            }
            EventKind::Custom { event_type, data, .. } => {
                visit("data", Value::Text(data));
                event_type.into_iter().for_each(|it| visit("type", Value::Unsigned(it.into())));
            }
            _ => {}
        });
        let time =
            self.header.nanoseconds(from.ticks()).cast_signed().saturating_add(self.offset_nanos);
        let name = match (id, from.kind()) {
            (Some(id), _) => self.names.get(id, spare),
            (None, EventKind::Custom { event_type: Some(_), .. }) => "typed_event",
            (None, _) => "custom_event",
        };
        visit(&Event {
            kind,
            time: Some(time),
            ticks: Some(from.ticks()),
            name: Some(name),
            pid: from.thread().process_id().map(u64::from),
            tid: Some(from.thread().id().into()),
            cpu: Some(from.cpu().into()),
            id: id.map(u64::from),
            fields: if has_fields { Some(&payload) } else { None },
            duration: None,
            category: None,
            context: None,
            is_guessed: false,
            origin: Origin::default(),
            lookup: None,
            is_large: matches!(from.kind(), EventKind::Custom { data, .. } if data.len() as u64 > LARGE_EVENT_BYTES),
        })
    }
}
