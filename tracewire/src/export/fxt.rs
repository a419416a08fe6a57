//! A timeline as FXT, within what Perfetto reads. docs/fxt.md says what that is.

use std::io::Write;
use std::ops::Range;

use fuchsia_trace::write::{Options, Stream, Writer};
use fuchsia_trace::{
    Argument, EventKind, MAX_ARGUMENTS, StringRef, Thread, ThreadState, Value as Stored,
};

use super::painting::{Shortfall, paint_all, shorten};
use super::{arguments, json};
use crate::source::Source;
use crate::timeline::{Canvas, Mark, Painter, Stroke, Subject, Timeline};
use crate::{Error, ErrorKind, Job, Result, TimelineOptions, Value};

/// With these, a record stays under the format's 32 KiB even if nothing is interned.
const MAX_NAME_BYTES: usize = 2000;
const MAX_KEY_BYTES: usize = 200;
const MAX_VALUES_BYTES: usize = 24_000;
/// The argument that holds, as JSON, those for which a record has no room.
const OVERFLOW_KEY: &str = "more";
const IDLE_WEIGHT: i32 = i32::MIN;

pub(crate) fn write(
    sources: Vec<Box<dyn Source>>,
    job: &mut Job<'_>,
    options: &TimelineOptions,
    out: &mut dyn Write,
) -> Result<()> {
    let head = Writer::new(Vec::new(), Options::new().provider(1, "tracewire"));
    out.write_all(&head.and_then(Writer::finish).map_err(refused)?)?;
    let shortfall = &Shortfall::default();
    let painters = move || -> Box<dyn Painter> {
        Box::new(Fxt { writer: None, size_bytes: 0, list: List::default(), shortfall })
    };
    paint_all(sources, job, Timeline::new(options, true), (&painters, shortfall), out)?;
    Ok(out.flush()?)
}

#[cold]
fn refused(cause: fuchsia_trace::Error) -> Error {
    Error::new(ErrorKind::Output, format_args!("cannot write FXT: {cause}"))
}

/// Each piece has a writer of its own, and so defines the strings and threads that it uses.
struct Fxt<'a> {
    writer: Option<Writer<Stream<Vec<u8>>>>,
    size_bytes: usize,
    list: List,
    shortfall: &'a Shortfall,
}

/// The arguments of one mark. Values are lent only while they are visited, so text is copied here.
#[derive(Default)]
struct List {
    entries: Vec<(Range<usize>, Entry)>,
    keys: Vec<u8>,
    text: Vec<u8>,
    /// The names of the structs that the visit is in, each followed by a dot.
    prefix: Vec<u8>,
    /// The members of the JSON object under [`OVERFLOW_KEY`].
    overflow: Vec<u8>,
    is_shortened: bool,
}

enum Entry {
    Plain(Stored<'static>),
    Text(Range<usize>),
}

impl List {
    fn clear(&mut self) {
        self.entries.clear();
        self.keys.clear();
        self.text.clear();
        self.overflow.clear();
    }

    #[inline]
    fn add(&mut self, name: &str, value: Value<'_>) {
        if self.entries.len() == MAX_ARGUMENTS - 1 {
            return self.add_to_overflow(name, value);
        }
        let entry = match value {
            Value::Absent => Entry::Plain(Stored::Null),
            Value::Bool(truth) => Entry::Plain(Stored::Bool(truth)),
            Value::Signed(number) => {
                Entry::Plain(i32::try_from(number).map_or(Stored::I64(number), Stored::I32))
            }
            // Perfetto would show a larger one as negative.
            Value::Unsigned(number) if number.cast_signed() >= 0 => {
                Entry::Plain(u32::try_from(number).map_or(Stored::U64(number), Stored::U32))
            }
            Value::Hex(number) => Entry::Plain(Stored::Pointer(number)),
            Value::Float(number) => Entry::Plain(Stored::F64(number)),
            Value::Struct(members) => return self.add_members(name, members),
            Value::Variant(option, inner) => return self.add_members(name, &[(option, *inner)]),
            _ => self.add_text(value),
        };
        self.push(name, entry);
    }

    #[inline(never)]
    fn add_members(&mut self, name: &str, members: &dyn crate::Fields) {
        let length = self.prefix.len();
        self.prefix.extend(name.bytes().chain([b'.']));
        members.for_each(&mut |name, value| self.add(name, value));
        self.prefix.truncate(length);
    }

    #[inline(never)]
    fn add_text(&mut self, value: Value<'_>) -> Entry {
        let start = self.text.len();
        let value = match value {
            Value::Blob(bytes) => Value::Blob(&bytes[..bytes.len().min(MAX_VALUES_BYTES)]),
            other => other,
        };
        arguments::push_readable(&mut self.text, value);
        self.is_shortened |= shorten(&mut self.text, start, MAX_VALUES_BYTES.saturating_sub(start));
        Entry::Text(start..self.text.len())
    }

    #[inline(never)]
    fn add_to_overflow(&mut self, name: &str, value: Value<'_>) {
        self.overflow.push(if self.overflow.is_empty() { b'{' } else { b',' });
        json::push_string(&mut self.overflow, &(String::from_utf8_lossy(&self.prefix) + name));
        self.overflow.push(b':');
        json::push_value(&mut self.overflow, value);
    }

    #[inline]
    fn push(&mut self, name: &str, entry: Entry) {
        let start = self.keys.len();
        if !self.prefix.is_empty() {
            self.keys.extend_from_slice(&self.prefix);
        }
        self.keys.extend_from_slice(name.as_bytes());
        self.is_shortened |= shorten(&mut self.keys, start, MAX_KEY_BYTES);
        self.entries.push((start..self.keys.len(), entry));
    }

    fn close(&mut self) {
        if !self.overflow.is_empty() {
            let mut object = std::mem::take(&mut self.overflow);
            object.push(b'}');
            let entry = self.add_text(Value::Text(&object));
            self.push(OVERFLOW_KEY, entry);
            self.overflow = object;
        }
    }

    #[inline]
    fn lend<T>(&self, visit: impl FnOnce(&[Argument<'_>]) -> T) -> T {
        let text = |bytes| StringRef::from(fuchsia_trace::Text::from(bytes));
        let mut arguments = [Argument::new(StringRef::EMPTY, ()); MAX_ARGUMENTS];
        for (argument, (key, entry)) in arguments.iter_mut().zip(&self.entries) {
            let value = match entry {
                Entry::Plain(value) => *value,
                Entry::Text(range) => Stored::String(text(&self.text[range.clone()])),
            };
            *argument = Argument::new(text(&self.keys[key.clone()]), value);
        }
        visit(&arguments[..self.entries.len()])
    }
}

impl Fxt<'_> {
    fn gather(&mut self, stroke: Stroke, subject: Subject<'_>) {
        self.list.clear();
        let Self { list, shortfall, .. } = self;
        if matches!(stroke, Stroke::Counter(_)) {
            arguments::each(stroke, subject, &mut |name, value| match arguments::as_level(value) {
                Some(level) if list.entries.len() < MAX_ARGUMENTS - 1 => list.add(name, level),
                Some(Value::Signed(level)) if list.entries.len() < MAX_ARGUMENTS => {
                    list.push(name, Entry::Plain(Stored::I64(level)));
                }
                _ => shortfall.note_not_a_number(),
            });
        } else {
            arguments::each(stroke, subject, &mut |name, value| list.add(name, value));
            list.close();
        }
        if std::mem::take(&mut list.is_shortened) {
            shortfall.note_shortened();
        }
    }
}

impl Canvas for Fxt<'_> {
    fn draw(&mut self, mark: &Mark<'_>, subject: Subject<'_>) -> Result<()> {
        if mark.name.len().max(mark.category.len()) > MAX_NAME_BYTES + '…'.len_utf8() {
            self.shortfall.note_shortened();
            let [name, category] = [mark.name, mark.category].map(|text| {
                let mut text = text.as_bytes().to_vec();
                shorten(&mut text, 0, MAX_NAME_BYTES);
                String::from_utf8_lossy(&text).into_owned()
            });
            return self.draw(&Mark { name: &name, category: &category, ..*mark }, subject);
        }
        self.gather(mark.stroke, subject);
        self.size_bytes += 16 * (1 + self.list.entries.len()) + self.list.text.len();
        let writer = match &mut self.writer {
            Some(writer) => writer,
            none => {
                let options = Options::new().provider_buffer();
                none.insert(Writer::new(Vec::with_capacity(1 << 20), options).map_err(refused)?)
            }
        };
        let (ticks, thread) =
            (mark.nanos(0)?, Thread::new(mark.track.pid.into(), mark.track.tid.into()));
        let kind = match mark.stroke {
            Stroke::NameProcess => {
                return writer.name_process(thread.pid(), mark.name).map_err(refused);
            }
            Stroke::NameThread => return writer.name_thread(thread, mark.name).map_err(refused),
            Stroke::Wakeup { cpu } => {
                return writer.thread_wakeup(ticks, cpu, thread.tid(), &[]).map_err(refused);
            }
            Stroke::Switch { cpu, from, state, to, priority } => {
                let weights = [
                    Argument::new("incoming_weight", to.map_or(IDLE_WEIGHT, |_| priority)),
                    Argument::new("outgoing_weight", from.map_or(IDLE_WEIGHT, |_| 0)),
                ];
                let [from, to] = [from, to].map(|tid| tid.unwrap_or(0).into());
                let state = ThreadState(state);
                return writer
                    .context_switch(ticks, cpu, from, state, to, &weights)
                    .map_err(refused);
            }
            Stroke::Instant => EventKind::INSTANT,
            Stroke::Begin => EventKind::DurationBegin,
            Stroke::End => EventKind::DurationEnd,
            Stroke::Complete { nanos } => EventKind::DurationComplete(mark.nanos(nanos)?),
            Stroke::Counter(id) => EventKind::Counter(id),
            Stroke::AsyncBegin(id) => EventKind::AsyncBegin(id),
            Stroke::AsyncInstant(id) => EventKind::AsyncInstant(id),
            Stroke::AsyncEnd(id) => EventKind::AsyncEnd(id),
            Stroke::FlowBegin(id) => EventKind::FlowBegin(id),
            Stroke::FlowStep(id) => EventKind::FlowStep(id),
            Stroke::FlowEnd(id) => EventKind::FlowEnd(id),
        };
        let write = |list: &[Argument<'_>]| {
            writer.event(kind, ticks, thread, mark.category, mark.name, list)
        };
        self.list.lend(write).map_err(refused)
    }
}

impl Painter for Fxt<'_> {
    fn size_bytes(&self) -> usize {
        self.size_bytes
    }

    fn take_piece(&mut self, out: &mut Vec<u8>) -> Result<()> {
        self.size_bytes = 0;
        if let Some(writer) = self.writer.take() {
            out.append(&mut writer.finish().map_err(refused)?);
        }
        Ok(())
    }
}
