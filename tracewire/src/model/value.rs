use std::fmt;

/// The value of a field, in any format. It borrows from the event that holds it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Value<'a> {
    /// No value: a null, or a field that was left out.
    Absent,
    /// True or false.
    Bool(bool),
    /// An unsigned integer.
    Unsigned(u64),
    /// A signed integer.
    Signed(i64),
    /// An unsigned integer that people read in hexadecimal: a pointer, or flags.
    Hex(u64),
    /// A floating-point number, widened exactly if it was narrower.
    Float(f64),
    /// Text, which may not be valid UTF-8.
    Text(&'a [u8]),
    /// Bytes that are not text.
    Blob(&'a [u8]),
    /// An integer, and the labels that it has.
    Enum(i128, &'a dyn Labels),
    /// Named members.
    Struct(&'a dyn Fields),
    /// Elements, whose names are empty.
    Array(&'a dyn Fields),
    /// The name of the option that was chosen, and its value.
    Variant(&'a str, &'a Value<'a>),
}

/// A list of named values, decoded as it is visited.
pub trait Fields {
    /// Calls `visit` with each name and value, in order.
    fn for_each(&self, visit: &mut dyn FnMut(&str, Value<'_>));
}

impl Value<'_> {
    /// The value of any integer or enumeration.
    #[inline]
    pub fn as_integer(self) -> Option<i128> {
        match self {
            Self::Unsigned(number) | Self::Hex(number) => Some(number.into()),
            Self::Signed(number) => Some(number.into()),
            Self::Enum(number, _) => Some(number),
            _ => None,
        }
    }

    /// Returns the value as a string, if it is text and not empty.
    pub(crate) fn to_text(self) -> Option<String> {
        let Self::Text(text @ [_, ..]) = self else { return None };
        Some(String::from_utf8_lossy(text).into_owned())
    }

    /// Returns an integer value if 64 bits hold `number`, and otherwise a float.
    pub(crate) fn of_wide(number: i128) -> Self {
        let wide = || u64::try_from(number).map_or(Self::Float(number as f64), Self::Unsigned);
        i64::try_from(number).map_or_else(|_| wide(), Self::Signed)
    }
}

impl dyn Fields + '_ {
    /// Calls `read` with the first value called `name`, and returns its result.
    pub fn find<T>(&self, name: &str, read: impl FnOnce(Value<'_>) -> T) -> Option<T> {
        let (mut read, mut found) = (Some(read), None);
        self.for_each(&mut |other, value| {
            if let Some(read) = read.take_if(|_| other == name) {
                found = Some(read(value));
            }
        });
        found
    }
}

/// The labels of an enumeration's value.
pub trait Labels {
    /// Calls `visit` with each label, in order.
    fn for_each(&self, visit: &mut dyn FnMut(&str));
}

impl<const N: usize> Fields for [(&str, Value<'_>); N] {
    fn for_each(&self, visit: &mut dyn FnMut(&str, Value<'_>)) {
        self.iter().for_each(|&(name, value)| visit(name, value));
    }
}

impl Labels for Option<&str> {
    fn for_each(&self, visit: &mut dyn FnMut(&str)) {
        self.iter().for_each(|label| visit(label));
    }
}

/// Makes [`Fields`] of a closure, so that a format can lend its values without copying them.
pub(crate) fn fields(list: impl Fn(&mut dyn FnMut(&str, Value<'_>))) -> impl Fields {
    struct Closure<F>(F);

    impl<F: Fn(&mut dyn FnMut(&str, Value<'_>))> Fields for Closure<F> {
        fn for_each(&self, visit: &mut dyn FnMut(&str, Value<'_>)) {
            self.0(visit);
        }
    }

    Closure(list)
}

impl fmt::Debug for dyn Fields + '_ {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut map = f.debug_map();
        self.for_each(&mut |name, value| _ = map.entry(&name, &value));
        map.finish()
    }
}

impl fmt::Debug for dyn Labels + '_ {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut list = f.debug_list();
        self.for_each(&mut |label| _ = list.entry(&label));
        list.finish()
    }
}
