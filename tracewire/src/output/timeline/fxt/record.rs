//! Puts one record together: its strings, and arguments within the format's limits.

use std::ops::Range;

use fuchsia_trace::write::{Options, Stream, Writer};
use fuchsia_trace::{
    Argument, Error, EventKind, MAX_ARGUMENTS, StringIndex, StringRef, Text, Thread,
    Value as Stored,
};

use crate::analysis::timeline::Mark;
use crate::model::text::keys::Object;
use crate::model::text::{RecentNames, json, push_readable};
use crate::output::timeline::arguments::Arguments;
use crate::output::timeline::shorten;
use crate::{Fields, Value};

/// With these three limits, a record stays under the format's 32 KiB even if nothing is interned.
pub(super) const MAX_NAME_BYTES: usize = 2000;
const MAX_KEY_BYTES: usize = 200;
const MAX_VALUES_BYTES: usize = 24_000;
/// The name of the argument that holds, as JSON, the arguments that do not fit the record.
const OVERFLOW_KEY: &str = "more";

/// The writer of one batch, which defines the strings and threads that the batch uses.
pub(super) struct RecordWriter {
    pub(super) writer: Writer<Stream<Vec<u8>>>,
    recent: RecentNames<StringIndex>,
    arguments: Vec<Argument<'static>>,
    /// Values are lent only while they are visited, so text is copied here.
    text: Vec<u8>,
    /// The arguments whose value is filled in from `text` when the record is written, and those
    /// whose name is filled in then.
    late_values: Vec<(usize, Range<usize>)>,
    late_keys: Vec<(usize, String)>,
    /// The names of the structs that the visit is in, each followed by a dot.
    prefix: String,
    /// The JSON object under [`OVERFLOW_KEY`], and its text.
    overflow: Option<(Object, Vec<u8>)>,
    pub(super) is_shortened: bool,
}

impl RecordWriter {
    pub(super) fn new(buffer: Vec<u8>) -> Result<Self, Error> {
        Ok(Self {
            writer: Writer::new(buffer, Options::new().for_provider_buffer())?,
            recent: RecentNames::default(),
            arguments: Vec::new(),
            text: Vec::new(),
            late_values: Vec::new(),
            late_keys: Vec::new(),
            prefix: String::new(),
            overflow: None,
            is_shortened: false,
        })
    }

    /// Interns `name`, or returns `None` if the table is full. Any other error recurs when the
    /// record is written.
    #[inline(always)]
    fn intern(&mut self, name: &str) -> Option<StringIndex> {
        self.recent.get(name.as_bytes(), || self.writer.intern(name).ok()?.index())
    }

    /// Adds an argument whose name is interned, and returns whether there was room.
    #[inline(always)]
    fn add_stored(&mut self, key: StringIndex, value: Stored<'static>) -> bool {
        let has_room = self.arguments.len() < MAX_ARGUMENTS - 1;
        if has_room {
            self.arguments.extend([Argument::new(StringRef::Indexed(key), value)]);
        }
        has_room
    }

    /// Keeps text as the value of the next argument.
    #[inline(always)]
    fn keep_text(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.text.len();
        write(&mut self.text);
        self.is_shortened |= shorten(&mut self.text, start, MAX_VALUES_BYTES.saturating_sub(start));
        self.late_values.push((self.arguments.len(), start..self.text.len()));
    }

    /// Adds a counter's value as an argument, and returns whether it was a number and there was
    /// room.
    pub(super) fn add_level(&mut self, name: &str, level: Value<'_>) -> bool {
        let has_room = self.arguments.len() < MAX_ARGUMENTS;
        match level {
            Value::Signed(level) if has_room => self.push(name, Stored::I64(level)),
            Value::Float(level) if has_room => self.push(name, Stored::F64(level)),
            _ => return false,
        }
        true
    }

    #[inline(never)]
    fn add_members(&mut self, name: &str, members: &dyn Fields) {
        let length = self.prefix.len();
        self.prefix.extend([name, "."]);
        members.for_each(&mut |name, value| self.add(name, value));
        self.prefix.truncate(length);
    }

    #[inline(never)]
    fn add_text(&mut self, name: &str, value: Value<'_>) {
        let value = match value {
            Value::Blob(bytes) => Value::Blob(&bytes[..bytes.len().min(MAX_VALUES_BYTES)]),
            other => other,
        };
        self.keep_text(|text| push_readable(text, value));
        self.push(name, Stored::Null);
    }

    #[inline(never)]
    fn add_to_overflow(&mut self, name: &str, value: Value<'_>) {
        let (object, text) = self.overflow.get_or_insert_with(|| {
            let mut text = Vec::new();
            (Object::open(&mut text), text)
        });
        object.key(text, &(self.prefix.clone() + name));
        json::push_value(text, value);
    }

    #[inline(never)]
    fn add_overflow(&mut self) {
        if let Some((object, mut text)) = self.overflow.take() {
            object.close(&mut text);
            self.add_text(OVERFLOW_KEY, Value::Text(&text));
        }
    }

    #[inline(always)]
    fn push(&mut self, name: &str, value: Stored<'static>) {
        let index = if self.prefix.is_empty() { self.key(name) } else { None };
        if index.is_none() {
            self.keep_key(name);
        }
        self.arguments
            .push(Argument::new(index.map_or(StringRef::EMPTY, StringRef::Indexed), value));
    }

    #[inline(never)]
    fn keep_key(&mut self, name: &str) {
        let mut key = (self.prefix.clone() + name).into_bytes();
        self.is_shortened |= shorten(&mut key, 0, MAX_KEY_BYTES);
        self.late_keys.push((self.arguments.len(), String::from_utf8(key).unwrap_or_default()));
    }

    /// Writes an event with the arguments that were added.
    #[inline]
    pub(super) fn write(
        &mut self,
        kind: EventKind,
        ticks: u64,
        thread: Thread,
        mark: &Mark<'_>,
    ) -> Result<(), Error> {
        if self.overflow.is_some() {
            self.add_overflow();
        }
        let category = self.intern(mark.category).map_or(mark.category.into(), StringRef::Indexed);
        let name = self.intern(mark.name).map_or(mark.name.into(), StringRef::Indexed);
        let mut arguments: Vec<Argument<'_>> = std::mem::take(&mut self.arguments);
        for (place, range) in self.late_values.drain(..) {
            arguments[place] =
                Argument::new(arguments[place].name(), Text::from(&self.text[range]));
        }
        for (place, key) in &self.late_keys {
            arguments[*place] = Argument::new(key.as_str(), arguments[*place].value());
        }
        let outcome = self.writer.event(kind, ticks, thread, category, name, &arguments);
        // Collecting the empty vector keeps its memory, and ends the borrow.
        arguments.clear();
        self.arguments =
            arguments.into_iter().map(|_| Argument::new(StringRef::EMPTY, ())).collect();
        self.text.clear();
        self.late_keys.clear();
        outcome
    }
}

impl Arguments for RecordWriter {
    type Key = StringIndex;

    #[inline(always)]
    fn key(&mut self, name: &str) -> Option<StringIndex> {
        if name.len() <= MAX_KEY_BYTES { self.intern(name) } else { None }
    }

    #[inline(always)]
    fn add_signed(&mut self, key: StringIndex, number: i64) -> bool {
        self.add_stored(key, signed(number))
    }

    #[inline(always)]
    fn add_unsigned(&mut self, key: StringIndex, number: u64) -> bool {
        unsigned(number).is_some_and(|stored| self.add_stored(key, stored))
    }

    #[inline(always)]
    fn add_pointer(&mut self, key: StringIndex, address: u64) -> bool {
        self.add_stored(key, Stored::Pointer(address))
    }

    #[inline(always)]
    fn add_written(&mut self, key: StringIndex, write: impl FnOnce(&mut Vec<u8>)) -> bool {
        if self.arguments.len() < MAX_ARGUMENTS - 1 {
            self.keep_text(write);
        }
        self.add_stored(key, Stored::Null)
    }

    #[inline]
    fn add(&mut self, name: &str, value: Value<'_>) {
        if self.arguments.len() == MAX_ARGUMENTS - 1 {
            return self.add_to_overflow(name, value);
        }
        let stored = match value {
            Value::Absent => Stored::Null,
            Value::Bool(truth) => Stored::Bool(truth),
            Value::Signed(number) => signed(number),
            Value::Unsigned(number) if let Some(stored) = unsigned(number) => stored,
            Value::Hex(number) => Stored::Pointer(number),
            Value::Float(number) => Stored::F64(number),
            Value::Struct(members) => return self.add_members(name, members),
            Value::Variant(option, inner) => return self.add_members(name, &[(option, *inner)]),
            _ => return self.add_text(name, value),
        };
        self.push(name, stored);
    }
}

#[inline(always)]
fn signed(number: i64) -> Stored<'static> {
    i32::try_from(number).map_or(Stored::I64(number), Stored::I32)
}

/// Returns `None` for a number that Perfetto would show as negative.
#[inline(always)]
fn unsigned(number: u64) -> Option<Stored<'static>> {
    (number.cast_signed() >= 0)
        .then(|| u32::try_from(number).map_or(Stored::U64(number), Stored::U32))
}
