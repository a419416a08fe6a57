use crate::{StringIndex, StringRef, Text};

/// A named value on a record. Its strings are [`StringRef`]s as stored, or [`Text`] once resolved.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Argument<'a, S = StringRef<'a>> {
    pub(crate) name: S,
    pub(crate) value: Value<'a, S>,
}

impl<'a> Argument<'a> {
    /// An argument to write. Integers, floats, `bool`, `&str` and `()` convert to a [`Value`].
    #[inline]
    pub fn new(name: impl Into<StringRef<'a>>, value: impl Into<Value<'a>>) -> Self {
        Self { name: name.into(), value: value.into() }
    }
}

impl<'a, S: Copy> Argument<'a, S> {
    /// The name.
    #[inline]
    pub const fn name(&self) -> S {
        self.name
    }

    /// The value.
    #[inline]
    pub const fn value(&self) -> Value<'a, S> {
        self.value
    }

    #[inline(always)]
    pub(crate) fn map<U>(self, mut string: impl FnMut(S) -> U) -> Argument<'a, U> {
        let name = string(self.name);
        let value = match self.value {
            Value::Null => Value::Null,
            Value::I32(value) => Value::I32(value),
            Value::U32(value) => Value::U32(value),
            Value::I64(value) => Value::I64(value),
            Value::U64(value) => Value::U64(value),
            Value::F64(value) => Value::F64(value),
            Value::String(value) => Value::String(string(value)),
            Value::Pointer(value) => Value::Pointer(value),
            Value::Koid(value) => Value::Koid(value),
            Value::Bool(value) => Value::Bool(value),
            Value::Blob(value) => Value::Blob(value),
        };
        Argument { name, value }
    }
}

/// An argument that was read can be written again.
impl<'a> From<Argument<'a, Text<'a>>> for Argument<'a> {
    #[inline]
    fn from(argument: Argument<'a, Text<'a>>) -> Self {
        argument.map(StringRef::Inline)
    }
}

/// The value of an [`Argument`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a, S = StringRef<'a>> {
    /// No value. The argument is only a name.
    Null,
    /// A signed integer that fits the argument's header word.
    I32(i32),
    /// An unsigned integer that fits the argument's header word.
    U32(u32),
    /// A signed integer.
    I64(i64),
    /// An unsigned integer.
    U64(u64),
    /// A floating-point number.
    F64(f64),
    /// A string.
    String(S),
    /// An address, which a userspace object record may label.
    Pointer(u64),
    /// A kernel object id, which a kernel object record may label.
    Koid(u64),
    /// A truth value.
    Bool(bool),
    /// Bytes.
    Blob(&'a [u8]),
}

macro_rules! values_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl<'a> From<$source> for Value<'a> {
            #[inline]
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

values_from! {
    i8 => I32, i16 => I32, i32 => I32, i64 => I64, u8 => U32, u16 => U32, u32 => U32, u64 => U64,
    f32 => F64, f64 => F64, bool => Bool, &'a [u8] => Blob,
    &'a str => String, Text<'a> => String, StringRef<'a> => String, StringIndex => String
}

impl From<usize> for Value<'_> {
    #[inline]
    fn from(value: usize) -> Self {
        Self::U64(value as u64)
    }
}

impl From<()> for Value<'_> {
    #[inline]
    fn from((): ()) -> Self {
        Self::Null
    }
}
