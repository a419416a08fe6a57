//! A call and its values. They are views of either a reader's `store` or of `owned` data.

pub(crate) mod owned;
pub(crate) mod store;
pub(crate) mod value;

use std::fmt;

use self::store::Stored;
use crate::codes::FAKE_FLAG;
use crate::{Function, OwnedCall, OwnedValue, StackFrame, Value};

/// A call, borrowed from a reader or from an [`OwnedCall`].
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub(crate) parts: Parts<'a>,
    pub(crate) incomplete: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Parts<'a> {
    Stored(Stored<'a>),
    Owned(&'a OwnedCall),
}

macro_rules! numbers {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[inline]
        #[must_use]
        pub fn $name(self) -> u64 {
            match self.parts {
                Parts::Stored(stored) => stored.store.$name,
                Parts::Owned(call) => call.$name,
            }
        }
    )*};
}

impl<'a> Call<'a> {
    numbers! {
        /// The call's number. Calls count from 0 in the order in which they were entered.
        number,
        /// The thread. Threads count from 0 in the order of their first calls.
        thread,
        /// All flag bits. Only the lowest has a meaning: [`is_fake`](Self::is_fake).
        flags,
    }

    /// About how much memory a reader needs for its values. It is 0 for an [`OwnedCall`].
    #[inline]
    #[must_use]
    #[doc(hidden)]
    pub fn stored_bytes(self) -> u64 {
        match self.parts {
            Parts::Stored(Stored { store, .. }) => store.cost.bytes + 16 * store.cost.elements,
            Parts::Owned(_) => 0,
        }
    }

    /// The function that was called.
    #[inline]
    #[must_use]
    pub fn function(self) -> &'a Function {
        match self.parts {
            Parts::Stored(it) => &it.signatures.functions[it.store.function as usize],
            Parts::Owned(call) => &call.function,
        }
    }

    /// The name of the function.
    #[inline]
    #[must_use]
    pub fn name(self) -> &'a str {
        self.function().name()
    }

    /// The argument at `index`: its output if it has one, or else its input.
    #[inline]
    #[must_use]
    pub fn argument(self, index: usize) -> Option<Value<'a>> {
        self.output(index).or_else(|| self.input(index))
    }

    /// Each parameter's name and [`argument`](Self::argument).
    #[inline]
    pub fn arguments(self) -> impl ExactSizeIterator<Item = (&'a str, Option<Value<'a>>)> {
        let names = self.function().parameters().iter().enumerate();
        names.map(move |(index, name)| (name.as_str(), self.argument(index)))
    }

    /// The argument at `index` as it was written when the call was entered.
    #[inline]
    #[must_use]
    pub fn input(self, index: usize) -> Option<Value<'a>> {
        match self.parts {
            Parts::Stored(stored) => stored.slot(stored.store.slots.get(index)?[0]),
            Parts::Owned(call) => call.inputs.get(index)?.as_ref().map(OwnedValue::as_value),
        }
    }

    /// The argument at `index` as it was written when the call returned.
    #[inline]
    #[must_use]
    pub fn output(self, index: usize) -> Option<Value<'a>> {
        match self.parts {
            Parts::Stored(stored) => stored.slot(stored.store.slots.get(index)?[1]),
            Parts::Owned(call) => call.outputs.get(index)?.as_ref().map(OwnedValue::as_value),
        }
    }

    /// What the function returned.
    #[inline]
    #[must_use]
    pub fn return_value(self) -> Option<Value<'a>> {
        match self.parts {
            Parts::Stored(stored) => stored.slot(stored.store.returned),
            Parts::Owned(call) => call.returned.as_ref().map(OwnedValue::as_value),
        }
    }

    /// The program's stack, innermost frame first. It is empty unless the tracer was asked for it.
    #[inline]
    pub fn backtrace(self) -> impl ExactSizeIterator<Item = &'a StackFrame> {
        let count = match self.parts {
            Parts::Stored(stored) => stored.store.backtrace.len(),
            Parts::Owned(call) => call.backtrace.len(),
        };
        (0..count).map(move |index| match self.parts {
            Parts::Stored(it) => &it.signatures.frames[it.store.backtrace[index] as usize],
            Parts::Owned(call) => &call.backtrace[index],
        })
    }

    /// Returns whether the tracer inserted this call to pass information to the replay.
    #[inline]
    #[must_use]
    pub fn is_fake(self) -> bool {
        self.flags() & FAKE_FLAG != 0
    }

    /// Returns whether the call has not returned. In an enter event this means not yet, and
    /// otherwise it means that the trace has no return for it.
    #[inline]
    #[must_use]
    pub fn is_incomplete(self) -> bool {
        self.incomplete
    }

    /// Whether `apitrace dump` shows the call only with `-v`: a query, or a `glGetError` that found
    /// no error.
    #[inline]
    #[must_use]
    pub fn is_hidden(self) -> bool {
        let function = self.function();
        function.role().hidden
            || function.name() == "glGetError"
                && function.parameters().is_empty()
                && self.return_value().and_then(Value::as_integer) == Some(0)
    }
}

impl fmt::Debug for Call<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        OwnedCall::from(*self).fmt(f)
    }
}
