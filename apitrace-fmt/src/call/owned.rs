//! Calls and values that own their data: to keep, build or edit.

use super::Parts;
use super::value::Run;
use crate::{Bitmask, Call, Enum, Function, Pair, StackFrame, Struct, Value, Values};

/// A [`Value`] that owns its data.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum OwnedValue {
    /// See [`Value::Null`].
    Null,
    /// See [`Value::Bool`].
    Bool(bool),
    /// See [`Value::Signed`].
    Signed(i64),
    /// See [`Value::Unsigned`].
    Unsigned(u64),
    /// See [`Value::Float`].
    Float(f32),
    /// See [`Value::Double`].
    Double(f64),
    /// See [`Value::String`].
    String(Vec<u8>),
    /// See [`Value::WideString`].
    WideString(Vec<u32>),
    /// See [`Value::Blob`].
    Blob(Vec<u8>),
    /// See [`Value::Pointer`].
    Pointer(u64),
    /// See [`Value::Enum`].
    Enum(Enum, i64),
    /// See [`Value::Bitmask`].
    Bitmask(Bitmask, u64),
    /// See [`Value::Array`].
    Array(Vec<OwnedValue>),
    /// See [`Value::Struct`]. A writer refuses it unless there is one value per member.
    Struct(Struct, Vec<OwnedValue>),
    /// A value in two forms: first the human-readable one, then the one that is replayed.
    Pair(Box<[OwnedValue; 2]>),
}

impl OwnedValue {
    /// Lends the value.
    #[must_use]
    pub fn as_value(&self) -> Value<'_> {
        match self {
            Self::Null => Value::Null,
            Self::Bool(value) => Value::Bool(*value),
            Self::Signed(value) => Value::Signed(*value),
            Self::Unsigned(value) => Value::Unsigned(*value),
            Self::Float(value) => Value::Float(*value),
            Self::Double(value) => Value::Double(*value),
            Self::String(text) => Value::String(text),
            Self::WideString(text) => Value::WideString(text),
            Self::Blob(bytes) => Value::Blob(bytes),
            Self::Pointer(address) => Value::Pointer(*address),
            Self::Enum(signature, value) => Value::Enum(signature, *value),
            Self::Bitmask(signature, value) => Value::Bitmask(signature, *value),
            Self::Array(values) => Value::Array(Values(Run::Owned(values))),
            Self::Struct(signature, values) => Value::Struct(signature, Values(Run::Owned(values))),
            Self::Pair(forms) => Value::Pair(Pair(Values(Run::Owned(&forms[..])))),
        }
    }
}

impl From<Value<'_>> for OwnedValue {
    fn from(value: Value<'_>) -> Self {
        let all = |values: Values<'_>| values.iter().map(Self::from).collect();
        match value {
            Value::Null => Self::Null,
            Value::Bool(value) => Self::Bool(value),
            Value::Signed(value) => Self::Signed(value),
            Value::Unsigned(value) => Self::Unsigned(value),
            Value::Float(value) => Self::Float(value),
            Value::Double(value) => Self::Double(value),
            Value::String(text) => Self::String(text.to_vec()),
            Value::WideString(text) => Self::WideString(text.to_vec()),
            Value::Blob(bytes) => Self::Blob(bytes.to_vec()),
            Value::Pointer(address) => Self::Pointer(address),
            Value::Enum(signature, value) => Self::Enum(signature.clone(), value),
            Value::Bitmask(signature, value) => Self::Bitmask(signature.clone(), value),
            Value::Array(values) => Self::Array(all(values)),
            Value::Struct(signature, values) => Self::Struct(signature.clone(), all(values)),
            Value::Pair(pair) => Self::Pair(Box::new([pair.human().into(), pair.machine().into()])),
        }
    }
}

/// A [`Call`] that owns its data. Read it through [`as_call`](Self::as_call).
#[derive(Clone, Debug, PartialEq)]
pub struct OwnedCall {
    pub(crate) number: u64,
    pub(crate) thread: u64,
    pub(crate) flags: u64,
    pub(crate) function: Function,
    pub(crate) inputs: Vec<Option<OwnedValue>>,
    pub(crate) outputs: Vec<Option<OwnedValue>>,
    pub(crate) returned: Option<OwnedValue>,
    pub(crate) backtrace: Vec<StackFrame>,
    incomplete: bool,
}

impl OwnedCall {
    /// A complete call of `function` on thread 0, with no argument written yet.
    #[must_use]
    pub fn new(function: &Function) -> Self {
        let unwritten = vec![None; function.parameters().len()];
        Self {
            number: 0,
            thread: 0,
            flags: 0,
            function: function.clone(),
            inputs: unwritten.clone(),
            outputs: unwritten,
            returned: None,
            backtrace: Vec::new(),
            incomplete: false,
        }
    }

    /// Lends the call.
    #[must_use]
    pub fn as_call(&self) -> Call<'_> {
        Call { parts: Parts::Owned(self), incomplete: self.incomplete }
    }

    /// The arguments that are written when the call is entered, one per parameter.
    pub fn inputs_mut(&mut self) -> &mut [Option<OwnedValue>] {
        &mut self.inputs
    }

    /// The arguments that are written when the call returns, one per parameter.
    pub fn outputs_mut(&mut self) -> &mut [Option<OwnedValue>] {
        &mut self.outputs
    }

    /// What the function returned.
    pub fn return_value_mut(&mut self) -> &mut Option<OwnedValue> {
        &mut self.returned
    }

    /// The program's stack, innermost frame first.
    pub fn backtrace_mut(&mut self) -> &mut Vec<StackFrame> {
        &mut self.backtrace
    }

    /// Sets the thread.
    pub fn set_thread(&mut self, thread: u64) -> &mut Self {
        self.thread = thread;
        self
    }

    /// Sets all flag bits. The lowest marks a fake call.
    pub fn set_flags(&mut self, flags: u64) -> &mut Self {
        self.flags = flags;
        self
    }

    /// Says whether the call never returned.
    pub fn set_incomplete(&mut self, incomplete: bool) -> &mut Self {
        self.incomplete = incomplete;
        self
    }
}

impl From<Call<'_>> for OwnedCall {
    fn from(call: Call<'_>) -> Self {
        let indices = 0..call.function().parameters().len();
        Self {
            number: call.number(),
            thread: call.thread(),
            flags: call.flags(),
            function: call.function().clone(),
            inputs: indices.clone().map(|index| call.input(index).map(Into::into)).collect(),
            outputs: indices.map(|index| call.output(index).map(Into::into)).collect(),
            returned: call.return_value().map(Into::into),
            backtrace: call.backtrace().cloned().collect(),
            incomplete: call.is_incomplete(),
        }
    }
}
