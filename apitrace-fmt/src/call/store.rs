//! Where a reader keeps a call: flat vectors that the next call reuses.

use super::value::Run;
use crate::{Bitmask, Enum, Function, Pair, StackFrame, Struct, Value, Values};

/// Marks a slot in which nothing was written.
pub(crate) const EMPTY: u32 = u32::MAX;

/// The signatures that a trace has defined, in the order of their definitions.
#[derive(Clone, Debug, Default)]
pub(crate) struct Signatures {
    pub(crate) functions: Vec<Function>,
    pub(crate) structs: Vec<Struct>,
    pub(crate) enums: Vec<Enum>,
    pub(crate) bitmasks: Vec<Bitmask>,
    pub(crate) frames: Vec<StackFrame>,
}

/// A value. The parts of a composite one follow it, up to the node `end`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Node {
    Null,
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Float(f32),
    Double(f64),
    Pointer(u64),
    String { start: u32, end: u32 },
    Blob { start: u32, end: u32 },
    WideString { start: u32, end: u32 },
    Enum { signature: u32, value: i64 },
    Bitmask { signature: u32, value: u64 },
    Array { count: u32, end: u32 },
    Struct { signature: u32, count: u32, end: u32 },
    Pair { end: u32 },
}

#[derive(Debug, Default)]
pub(crate) struct Store {
    pub(crate) number: u64,
    pub(crate) thread: u64,
    pub(crate) flags: u64,
    pub(crate) function: u32,
    /// For each parameter, the node written at the enter and the one written at the leave.
    pub(crate) slots: Vec<[u32; 2]>,
    pub(crate) returned: u32,
    pub(crate) backtrace: Vec<u32>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) bytes: Vec<u8>,
    pub(crate) wide: Vec<u32>,
    /// How much this call counts against the limits.
    pub(crate) cost: Cost,
}

/// An amount of what the limits `elements` and `record_bytes` count.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cost {
    pub(crate) elements: u64,
    pub(crate) bytes: u64,
}

impl Store {
    #[inline]
    pub(crate) fn reset(&mut self, function: u32, parameters: usize) {
        (self.function, self.flags, self.returned) = (function, 0, EMPTY);
        self.cost = Cost::default();
        self.slots.clear();
        self.slots.resize(parameters, [EMPTY; 2]);
        self.backtrace.clear();
        self.nodes.clear();
        self.bytes.clear();
        self.wide.clear();
    }

    pub(crate) fn shrink_to_fit(&mut self) {
        self.slots.shrink_to_fit();
        self.backtrace.shrink_to_fit();
        self.nodes.shrink_to_fit();
        self.bytes.shrink_to_fit();
        self.wide.shrink_to_fit();
    }

    pub(crate) fn capacity_bytes(&self) -> usize {
        let words = 2 * self.slots.capacity() + self.backtrace.capacity() + self.wide.capacity();
        self.bytes.capacity() + 4 * words + size_of::<Node>() * self.nodes.capacity()
    }
}

/// A store with the signatures that its indices refer to.
#[derive(Clone, Copy)]
pub(crate) struct Stored<'a> {
    pub(crate) store: &'a Store,
    pub(crate) signatures: &'a Signatures,
}

#[derive(Clone, Copy)]
pub(crate) struct StoredRun<'a> {
    pub(crate) stored: Stored<'a>,
    pub(crate) first: u32,
    pub(crate) count: u32,
}

impl<'a> Stored<'a> {
    #[inline]
    pub(crate) fn slot(self, mut node: u32) -> Option<Value<'a>> {
        (node != EMPTY).then(|| self.take(&mut node))
    }

    /// Returns the value at `node`, and advances `node` to the next value.
    #[inline]
    pub(crate) fn take(self, node: &mut u32) -> Value<'a> {
        let Self { store, signatures } = self;
        let taken = store.nodes[*node as usize];
        *node += 1;
        let mut parts = |count, end| {
            let first = std::mem::replace(node, end);
            Values(Run::Stored(StoredRun { stored: self, first, count }))
        };
        let range = |start: u32, end: u32| start as usize..end as usize;
        match taken {
            Node::Null => Value::Null,
            Node::Bool(value) => Value::Bool(value),
            Node::Signed(value) => Value::Signed(value),
            Node::Unsigned(value) => Value::Unsigned(value),
            Node::Float(value) => Value::Float(value),
            Node::Double(value) => Value::Double(value),
            Node::Pointer(value) => Value::Pointer(value),
            Node::String { start, end } => Value::String(&store.bytes[range(start, end)]),
            Node::Blob { start, end } => Value::Blob(&store.bytes[range(start, end)]),
            Node::WideString { start, end } => Value::WideString(&store.wide[range(start, end)]),
            Node::Enum { signature, value } => {
                Value::Enum(&signatures.enums[signature as usize], value)
            }
            Node::Bitmask { signature, value } => {
                Value::Bitmask(&signatures.bitmasks[signature as usize], value)
            }
            Node::Array { count, end } => Value::Array(parts(count, end)),
            Node::Struct { signature, count, end } => {
                Value::Struct(&signatures.structs[signature as usize], parts(count, end))
            }
            Node::Pair { end } => Value::Pair(Pair(parts(2, end))),
        }
    }
}
