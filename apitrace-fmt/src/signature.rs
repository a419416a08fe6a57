//! The things that a trace defines once and then refers to by id.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::Role;

/// Tells a writer which signatures it has defined, whichever reader or caller made them.
#[derive(Clone, Copy, Debug)]
struct Identity(usize);

impl Default for Identity {
    fn default() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// Signatures are equal if their contents are.
impl PartialEq for Identity {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Identity {}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Shared<T> {
    identity: Identity,
    contents: T,
}

macro_rules! signatures {
    ($($(#[$doc:meta])* $name:ident($contents:ty);)*) => {$(
        $(#[$doc])*
        ///
        /// Clones are cheap, and a writer defines a signature and its clones only once.
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct $name(Arc<Shared<$contents>>);

        impl $name {
            fn of(contents: $contents) -> Self {
                Self(Arc::new(Shared { identity: Identity::default(), contents }))
            }

            /// Returns a number that only this signature and its clones have in this process. Use
            /// it as a cheap key to cache work for each signature. It is not the id in the file.
            #[inline]
            #[must_use]
            pub fn key(&self) -> usize {
                self.0.identity.0
            }
        }
    )*};
}

signatures! {
    /// A function's name and the names of its parameters.
    Function((Named, Role));
    /// A struct's name and the names of its members.
    Struct(Named);
    /// The names of an enumeration's values.
    Enum(Labels);
    /// The names of a bitmask's flags.
    Bitmask(Vec<(String, u64)>);
    /// One frame of a backtrace. Every part is optional.
    StackFrame(Place);
}

#[derive(Debug, PartialEq, Eq)]
struct Named {
    name: String,
    parts: Vec<String>,
}

impl Named {
    fn new(name: impl Into<String>, parts: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { name: name.into(), parts: parts.into_iter().map(Into::into).collect() }
    }
}

#[derive(Debug, PartialEq, Eq)]
struct Labels {
    listed: Vec<(String, i64)>,
    /// Each value with the position of its first name. `GLenum` has thousands.
    sorted: Vec<(i64, usize)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Place {
    module: Option<Vec<u8>>,
    function: Option<Vec<u8>>,
    file: Option<Vec<u8>>,
    line: Option<u64>,
    offset_bytes: Option<u64>,
}

impl Function {
    /// A function with these parameters.
    pub fn new(name: impl Into<String>, parameters: impl IntoIterator<Item: Into<String>>) -> Self {
        let named = Named::new(name, parameters);
        let role = Role::of(&named.name);
        Self::of((named, role))
    }

    /// The name, such as `glClear` or `IDXGISwapChain::Present`.
    #[inline]
    #[must_use]
    pub fn name(&self) -> &str {
        &self.0.contents.0.name
    }

    /// The names of the parameters.
    #[inline]
    #[must_use]
    pub fn parameters(&self) -> &[String] {
        &self.0.contents.0.parts
    }

    /// What apitrace knows of a function of this name.
    #[inline]
    #[must_use]
    pub fn role(&self) -> Role {
        self.0.contents.1
    }
}

impl Struct {
    /// A struct with these members.
    pub fn new(name: impl Into<String>, members: impl IntoIterator<Item: Into<String>>) -> Self {
        Self::of(Named::new(name, members))
    }

    /// The name of the type.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.0.contents.name
    }

    /// Returns the names of the members. An anonymous union has an empty name.
    #[must_use]
    pub fn members(&self) -> &[String] {
        &self.0.contents.parts
    }
}

impl Enum {
    /// An enumeration with these names and values.
    pub fn new(values: impl IntoIterator<Item = (impl Into<String>, i64)>) -> Self {
        let listed: Vec<_> = values.into_iter().map(|(name, value)| (name.into(), value)).collect();
        let mut sorted: Vec<_> = listed.iter().map(|(_, value)| *value).zip(0..).collect();
        sorted.sort_unstable();
        sorted.dedup_by_key(|(value, _)| *value);
        Self::of(Labels { listed, sorted })
    }

    /// The names and values, in file order.
    #[must_use]
    pub fn values(&self) -> &[(String, i64)] {
        &self.0.contents.listed
    }

    /// The first name of `value`.
    #[must_use]
    pub fn name_of(&self, value: i64) -> Option<&str> {
        let Labels { listed, sorted } = &self.0.contents;
        let at = sorted.binary_search_by_key(&value, |(value, _)| *value).ok()?;
        Some(&listed[sorted[at].1].0)
    }
}

impl Bitmask {
    /// A bitmask with these flags.
    pub fn new(flags: impl IntoIterator<Item = (impl Into<String>, u64)>) -> Self {
        Self::of(flags.into_iter().map(|(name, bits)| (name.into(), bits)).collect())
    }

    /// The names and bits of the flags, in file order.
    #[must_use]
    pub fn flags(&self) -> &[(String, u64)] {
        &self.0.contents
    }

    /// Calls `visit` with the flags that make up `value`, as apitrace picks them, and returns the
    /// bits that are left over.
    pub fn split(&self, mut value: u64, mut visit: impl FnMut(&str)) -> u64 {
        for (name, bits) in self.flags() {
            if if *bits == 0 { value == 0 } else { value & bits == *bits } {
                visit(name);
                value &= !bits;
            }
            if value == 0 {
                break;
            }
        }
        value
    }
}

macro_rules! frame_parts {
    ($($(#[$doc:meta])* $name:ident, $with:ident: $given:ty => $lent:ty, $lend:ident;)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $name(&self) -> Option<$lent> {
            self.0.contents.$name.as_ref().map(|part| part.$lend())
        }

        #[doc = concat!("A new frame like this one, with its [`", stringify!($name), "`](Self::", stringify!($name), ") set.")]
        #[must_use]
        pub fn $with(self, $name: $given) -> Self {
            Self::of(Place { $name: Some($name.into()), ..Arc::unwrap_or_clone(self.0).contents })
        }
    )*};
}

impl StackFrame {
    /// A frame of which nothing is known.
    #[must_use]
    pub fn new() -> Self {
        Self::of(Place::default())
    }

    frame_parts! {
        /// The path of the program or library.
        module, with_module: impl Into<Vec<u8>> => &[u8], as_slice;
        /// The name of the function.
        function, with_function: impl Into<Vec<u8>> => &[u8], as_slice;
        /// The path of the source file.
        file, with_file: impl Into<Vec<u8>> => &[u8], as_slice;
        /// The line in the source file.
        line, with_line: u64 => u64, to_owned;
        /// The offset from the function's symbol if the loader knew one, or else from the module.
        offset_bytes, with_offset_bytes: u64 => u64, to_owned;
    }
}

impl Default for StackFrame {
    fn default() -> Self {
        Self::new()
    }
}
