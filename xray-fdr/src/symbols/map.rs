use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use object::read::ReadCache;
use trace_symbols::Binary;

use super::{bad_map, elf, yaml};
use crate::Error;

const ELF_MAGIC: &[u8] = b"\x7fELF";

/// The number of low bits of a logged id that identify the function. The bits above them number the
/// program or library.
const FUNCTION_ID_BITS: u32 = 24;

/// The instrumented functions of a program, by the ids that its logs use. The default is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InstrumentationMap {
    pub(super) functions: BTreeMap<u32, Function>,
}

impl InstrumentationMap {
    /// Reads an ELF program or library, or the YAML of `llvm-xray extract`. Of an ELF file, only
    /// the map, the symbols and the debug information are read. If it is stripped, its debug file
    /// is found by its build id or its debug link.
    ///
    /// # Errors
    ///
    /// If the file cannot be read or holds no map. Debug information that cannot be read only
    /// leaves functions without a [`Location`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let mut file = File::open(&path)?;
        let mut bytes = Vec::new();
        file.by_ref().take(4096).read_to_end(&mut bytes)?;
        if bytes.starts_with(ELF_MAGIC) && file.metadata()?.is_file() {
            return elf::read(&ReadCache::new(file), || Binary::open(path));
        }
        if !bytes.starts_with(ELF_MAGIC) && bytes.contains(&0) {
            return Err(neither_format());
        }
        file.read_to_end(&mut bytes)?;
        Self::from_bytes(&bytes)
    }

    /// As [`open`](Self::open), for a file in memory.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        if bytes.starts_with(ELF_MAGIC) {
            return elf::read(bytes, || Binary::from_bytes(bytes));
        }
        yaml::read(str::from_utf8(bytes).map_err(|_| neither_format())?)
    }

    /// Adds the functions of a shared library that was built with `-fxray-shared`. The runtime
    /// numbers libraries from 1 in the order in which they are loaded, so add them in that order.
    ///
    /// # Errors
    ///
    /// If the ids have no room for another library.
    pub fn add_library(&mut self, library: Self) -> Result<(), Error> {
        let last = self.functions.keys().next_back().map_or(0, |id| id >> FUNCTION_ID_BITS);
        let first_id = (last + 1).checked_mul(1 << FUNCTION_ID_BITS);
        let first_id = first_id.ok_or_else(|| bad_map("a log has ids for only 255 libraries"))?;
        self.functions.extend(library.functions.into_values().map(|function| {
            let id = first_id + function.id % (1 << FUNCTION_ID_BITS);
            (id, Function { id, ..function })
        }));
        Ok(())
    }

    /// The functions, by ascending id.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = &Function> {
        self.functions.values()
    }

    /// The function with the given id.
    #[must_use]
    pub fn function(&self, function_id: u32) -> Option<&Function> {
        self.functions.get(&function_id)
    }

    /// The name of a function, or `#ID` if it has none.
    #[must_use]
    pub fn name(&self, function_id: u32) -> Cow<'_, str> {
        let name = self.function(function_id).and_then(Function::name);
        name.map_or_else(|| format!("#{function_id}").into(), Cow::from)
    }

    pub(super) fn add(&mut self, id: u32, address: u64, sled: Sled) -> &mut Function {
        let new = || Function { id, address, name: None, location: None, sleds: Vec::new() };
        let function = self.functions.entry(id).or_insert_with(new);
        function.sleds.push(sled);
        function
    }
}

fn neither_format() -> Error {
    bad_map("expected an ELF program, or the YAML of `llvm-xray extract` in UTF-8")
}

/// An instrumented function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    id: u32,
    address: u64,
    pub(super) name: Option<String>,
    pub(super) location: Option<Location>,
    sleds: Vec<Sled>,
}

impl Function {
    /// The number by which logs refer to it.
    #[must_use]
    pub const fn id(&self) -> u32 {
        self.id
    }

    /// Its address as linked, before the program is loaded.
    #[must_use]
    pub const fn address(&self) -> u64 {
        self.address
    }

    /// Its demangled name, unless the program was stripped.
    #[must_use]
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Where its code starts in the source, if the program has debug information.
    #[must_use]
    pub const fn location(&self) -> Option<&Location> {
        self.location.as_ref()
    }

    /// The places in it that the runtime patches.
    #[must_use]
    pub fn sleds(&self) -> &[Sled] {
        &self.sleds
    }
}

/// A place in a source file. It displays as `file:line`, or as the file if the line is unknown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub(super) file: String,
    pub(super) line: u32,
    pub(super) column: u32,
}

impl Location {
    /// The path that the compiler recorded.
    #[must_use]
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The line, from 1; zero if unknown.
    #[must_use]
    pub const fn line(&self) -> u32 {
        self.line
    }

    /// The column, from 1; zero if unknown.
    #[must_use]
    pub const fn column(&self) -> u32 {
        self.column
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => f.write_str(&self.file),
            line => write!(f, "{}:{line}", self.file),
        }
    }
}

/// A run of instructions that the runtime can turn into a call to the tracer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sled {
    pub(super) address: u64,
    pub(super) kind: SledKind,
    pub(super) always_instrument: bool,
    pub(super) version: u8,
}

impl Sled {
    /// Its address as linked.
    #[must_use]
    pub const fn address(&self) -> u64 {
        self.address
    }

    /// What it reports.
    #[must_use]
    pub const fn kind(&self) -> SledKind {
        self.kind
    }

    /// Returns whether the source code asked for instrumentation, rather than the function passing
    /// the compiler's size threshold.
    #[must_use]
    pub const fn always_instrument(&self) -> bool {
        self.always_instrument
    }

    /// The version of its entry in the map.
    #[must_use]
    pub const fn version(&self) -> u8 {
        self.version
    }
}

/// The code of a kind of [`Sled`]. It displays as llvm-xray spells it, or as its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SledKind(pub u8);

impl SledKind {
    /// The entry of a function.
    pub const ENTRY: Self = Self(0);
    /// A return.
    pub const EXIT: Self = Self(1);
    /// A tail call.
    pub const TAIL_EXIT: Self = Self(2);
    /// An entry that logs an argument.
    pub const ENTRY_WITH_ARGUMENTS: Self = Self(3);
    /// A call of `__xray_customevent`.
    pub const CUSTOM_EVENT: Self = Self(4);
    /// A call of `__xray_typedevent`.
    pub const TYPED_EVENT: Self = Self(5);

    const NAMES: [&str; 6] = [
        "function-enter",
        "function-exit",
        "tail-exit",
        "log-args-enter",
        "custom-event",
        "typed-event",
    ];

    pub(super) fn parse(text: &str) -> Option<Self> {
        let named = (0..).zip(Self::NAMES).find(|(_, name)| *name == text).map(|(code, _)| code);
        named.or_else(|| text.parse().ok()).map(Self)
    }
}

impl fmt::Display for SledKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Self::NAMES.get(usize::from(self.0)) {
            Some(name) => f.pad(name),
            None => self.0.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_line_is_not_shown() {
        let at = |line| Location { file: "a.cpp".into(), line, column: 0 }.to_string();
        assert_eq!([at(0), at(7)], ["a.cpp", "a.cpp:7"]);
    }
}
