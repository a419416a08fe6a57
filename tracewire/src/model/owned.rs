//! Copies of events, which borrow nothing from their reader.

use std::fmt;
use std::ops::Range;

use crate::{Event, Fields, Labels, Value};

/// Copies of values, in flat vectors.
#[derive(Clone, Default)]
pub(crate) struct Store {
    /// The members, elements or labels of a value follow it.
    nodes: Vec<Node>,
    names: String,
    bytes: Vec<u8>,
}

#[derive(Clone)]
struct Node {
    name: Range<usize>,
    value: Stored,
}

/// Each `usize` is the place of the first node after the value's parts.
#[derive(Clone)]
enum Stored {
    Absent,
    Bool(bool),
    Unsigned(u64),
    Signed(i64),
    Hex(u64),
    Float(f64),
    Text(Range<usize>),
    Blob(Range<usize>),
    Enum([u8; 16], usize),
    Struct(usize),
    Array(usize),
    Variant(usize),
}

/// A run of values in a [`Store`].
pub(crate) struct StoredFields<'a> {
    store: &'a Store,
    nodes: Range<usize>,
}

impl Store {
    pub(crate) fn size_bytes(&self) -> usize {
        size_of_val(&self.nodes[..]) + self.names.len() + self.bytes.len()
    }

    pub(crate) fn clear(&mut self) {
        self.nodes.clear();
        self.names.clear();
        self.bytes.clear();
    }

    #[inline]
    pub(crate) fn add_name(&mut self, name: &str) -> Range<usize> {
        self.names.push_str(name);
        self.names.len() - name.len()..self.names.len()
    }

    #[inline]
    pub(crate) fn name(&self, name: &Range<usize>) -> &str {
        &self.names[name.clone()]
    }

    #[inline]
    pub(crate) fn add_fields(&mut self, fields: &dyn Fields) -> Range<usize> {
        let start = self.nodes.len();
        fields.for_each(&mut |name, value| self.add(name, value));
        start..self.nodes.len()
    }

    #[inline]
    pub(crate) fn fields(&self, nodes: &Range<usize>) -> StoredFields<'_> {
        StoredFields { store: self, nodes: nodes.clone() }
    }

    fn add(&mut self, name: &str, value: Value<'_>) {
        let (name, place) = (self.add_name(name), self.nodes.len());
        self.nodes.push(Node { name, value: Stored::Absent });
        let mut keep = |bytes: &[u8]| {
            self.bytes.extend_from_slice(bytes);
            self.bytes.len() - bytes.len()..self.bytes.len()
        };
        self.nodes[place].value = match value {
            Value::Absent => return,
            Value::Bool(truth) => Stored::Bool(truth),
            Value::Unsigned(number) => Stored::Unsigned(number),
            Value::Signed(number) => Stored::Signed(number),
            Value::Hex(number) => Stored::Hex(number),
            Value::Float(number) => Stored::Float(number),
            Value::Text(text) => Stored::Text(keep(text)),
            Value::Blob(bytes) => Stored::Blob(keep(bytes)),
            Value::Enum(number, labels) => {
                labels.for_each(&mut |label| self.add(label, Value::Absent));
                Stored::Enum(number.to_ne_bytes(), self.nodes.len())
            }
            Value::Struct(members) => Stored::Struct(self.add_fields(members).end),
            Value::Array(elements) => Stored::Array(self.add_fields(elements).end),
            Value::Variant(option, inner) => {
                Stored::Variant(self.add_fields(&[(option, *inner)]).end)
            }
        };
    }
}

impl Fields for StoredFields<'_> {
    fn for_each(&self, visit: &mut dyn FnMut(&str, Value<'_>)) {
        let (store, mut next) = (self.store, self.nodes.start);
        while let Some(node) = store.nodes[..self.nodes.end].get(next) {
            let name = store.name(&node.name);
            next += 1;
            let mut parts = |end| store.fields(&(std::mem::replace(&mut next, end)..end));
            match node.value {
                Stored::Absent => visit(name, Value::Absent),
                Stored::Bool(truth) => visit(name, Value::Bool(truth)),
                Stored::Unsigned(number) => visit(name, Value::Unsigned(number)),
                Stored::Signed(number) => visit(name, Value::Signed(number)),
                Stored::Hex(number) => visit(name, Value::Hex(number)),
                Stored::Float(number) => visit(name, Value::Float(number)),
                Stored::Text(ref text) => visit(name, Value::Text(&store.bytes[text.clone()])),
                Stored::Blob(ref bytes) => visit(name, Value::Blob(&store.bytes[bytes.clone()])),
                Stored::Enum(number, end) => {
                    visit(name, Value::Enum(i128::from_ne_bytes(number), &parts(end)))
                }
                Stored::Struct(end) => visit(name, Value::Struct(&parts(end))),
                Stored::Array(end) => visit(name, Value::Array(&parts(end))),
                Stored::Variant(end) => Fields::for_each(&parts(end), &mut |option, inner| {
                    visit(name, Value::Variant(option, &inner))
                }),
            }
        }
    }
}

impl Labels for StoredFields<'_> {
    fn for_each(&self, visit: &mut dyn FnMut(&str)) {
        Fields::for_each(self, &mut |label, _| visit(label));
    }
}

impl Fields for Store {
    fn for_each(&self, visit: &mut dyn FnMut(&str, Value<'_>)) {
        Fields::for_each(&self.fields(&(0..self.nodes.len())), visit);
    }
}

/// An event that can be kept, and sent to another thread.
#[derive(Clone)]
pub struct OwnedEvent {
    name: Option<Box<str>>,
    category: Option<Box<str>>,
    context: Option<Store>,
    fields: Option<Store>,
    kind: crate::Kind,
    /// The time and the duration.
    nanos: [Option<i128>; 2],
    /// The ticks, the process, the thread, the CPU and the id.
    numbers: [Option<u64>; 5],
    is_guessed: bool,
}

impl OwnedEvent {
    /// Borrows the copy as an `Event`, through which its attributes and fields are read.
    pub fn as_event(&self) -> Event<'_> {
        let ([time, duration], [ticks, pid, tid, cpu, id]) = (self.nanos, self.numbers);
        Event {
            name: self.name.as_deref(),
            category: self.category.as_deref(),
            context: self.context.as_ref().map(|it| it as &dyn Fields),
            fields: self.fields.as_ref().map(|it| it as &dyn Fields),
            is_guessed: self.is_guessed,
            ..Event {
                kind: self.kind,
                time,
                duration,
                ticks,
                pid,
                tid,
                cpu,
                id,
                ..Event::default()
            }
        }
    }
}

impl From<&Event<'_>> for OwnedEvent {
    fn from(event: &Event<'_>) -> Self {
        Self::copy(event, &mut Store::default())
    }
}

impl OwnedEvent {
    /// Copies `event`. The values are first gathered in `scratch`, so that each vector of the copy
    /// is allocated once.
    #[inline]
    pub(crate) fn copy(event: &Event<'_>, scratch: &mut Store) -> Self {
        let mut copy = |fields: &dyn Fields| {
            scratch.clear();
            scratch.add_fields(fields);
            scratch.clone()
        };
        Self {
            name: event.name.map(Box::from),
            category: event.category.map(Box::from),
            context: event.context.map(&mut copy),
            fields: event.fields.map(copy),
            kind: event.kind,
            nanos: [event.time, event.duration],
            numbers: [event.ticks, event.pid, event.tid, event.cpu, event.id],
            is_guessed: event.is_guessed,
        }
    }
}

impl fmt::Debug for OwnedEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_event().fmt(f)
    }
}
