use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{fmt, io};

use object::{Architecture, Object, ObjectKind, ObjectSegment, ReadCache, ReadRef};

use crate::debug_file::DebugLink;
use crate::dwarf::Dwarf;
use crate::symbols::SymbolTable;
use crate::{DebugDirectory, Location, Symbol, damaged, invalid, open_file, parse};

/// An ELF file and its debug information. It holds no file open.
pub struct Binary {
    build_id: Option<Box<[u8]>>,
    code: Option<Range<u64>>,
    /// On 32-bit Arm, the lowest bit of a code address selects the instruction set.
    address_mask: u64,
    symbols: SymbolTable,
    /// The DWARF is read on first use, since looking up a symbol does not need it.
    dwarf: OnceLock<Option<Mutex<Dwarf>>>,
    /// The file that has the DWARF.
    dwarf_path: Option<PathBuf>,
}

impl Binary {
    /// Reads the symbols of a linked file. A separate debug file is looked for in the usual places.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is not an ELF file, or is cut or damaged. Unreadable debug
    /// information is not an error: look-ups in it just find nothing.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::open_with(path, &DebugDirectory::default())
    }

    /// Like `open`, but looks for debug files in `directory` instead of `/usr/lib/debug`.
    ///
    /// # Errors
    ///
    /// The same as for [`open`](Self::open).
    pub fn open_with(path: impl AsRef<Path>, directory: &DebugDirectory) -> io::Result<Self> {
        let (path, data) = (path.as_ref(), ReadCache::new(open_file(path.as_ref())?));
        let file = parse(&data)?;
        let mut binary = Self::of(&file)?;
        if file.has_debug_symbols() {
            binary.dwarf_path = Some(path.to_owned());
            return Ok(binary);
        }
        let link = file.gnu_debuglink().ok().flatten().map(DebugLink::new);
        binary.dwarf_path = directory.find(path, binary.build_id(), link);
        if let Some(path) = binary.dwarf_path.as_ref().filter(|_| binary.symbols.is_stripped) {
            let read =
                |file| SymbolTable::read(&parse(&ReadCache::new(file))?, binary.address_mask);
            // A damaged debug file must not cost the program the symbols that it has itself.
            let symbols = open_file(path).and_then(read).ok().filter(|it| !it.is_stripped);
            binary.symbols = symbols.unwrap_or(binary.symbols);
        }
        Ok(binary)
    }

    /// Reads a file that is in memory. No separate debug file is looked for.
    ///
    /// # Errors
    ///
    /// The same as for [`open`](Self::open).
    pub fn from_bytes(bytes: &[u8]) -> io::Result<Self> {
        let file = parse(bytes)?;
        Ok(Self { dwarf: Dwarf::read(&file).map(Mutex::new).into(), ..Self::of(&file)? })
    }

    fn of<'a, R: ReadRef<'a>>(file: &object::File<'a, R>) -> io::Result<Self> {
        if file.kind() == ObjectKind::Relocatable {
            return Err(invalid("expected a linked program: an object file has no addresses yet"));
        }
        let address_mask = if file.architecture() == Architecture::Arm { !1 } else { u64::MAX };
        let code = file.segments().find(|segment| segment.permissions().executable());
        Ok(Self {
            build_id: file.build_id().map_err(damaged)?.map(Box::from),
            code: code.map(|it| it.address()..it.address().saturating_add(it.size())),
            address_mask,
            symbols: SymbolTable::read(file, address_mask)?,
            dwarf: OnceLock::new(),
            dwarf_path: None,
        })
    }

    /// The build id, which the linker adds to tell this build from others.
    pub fn build_id(&self) -> Option<&[u8]> {
        self.build_id.as_deref()
    }

    /// The addresses of its first executable segment.
    pub fn code_range(&self) -> Option<Range<u64>> {
        self.code.clone()
    }

    /// The symbols of the function that holds `address`. There are several if it has aliases, and
    /// the global ones come last. Thumb's lowest bit is ignored.
    pub fn symbols_at(&self, address: u64) -> impl DoubleEndedIterator<Item = Symbol<'_>> {
        self.symbols.at(address & self.address_mask)
    }

    /// The line of the source that the instruction at `address` was compiled from.
    pub fn location(&self, address: u64) -> Option<Location> {
        self.with_dwarf(|dwarf| dwarf.location(address & self.address_mask))
    }

    /// If the instruction at `address` was inlined, returns the line of the outermost inlined call.
    pub fn inlined_call(&self, address: u64) -> Option<Location> {
        self.with_dwarf(|dwarf| dwarf.inlined_call(address & self.address_mask))
    }

    /// Returns the name of the function that holds `address`, and the offset of the address in it
    /// in bytes. The name is spelled as in the source, without scopes or parameters.
    pub fn source_name(&self, address: u64) -> Option<(String, u64)> {
        self.with_dwarf(|dwarf| dwarf.function(address & self.address_mask))
    }

    fn with_dwarf<T>(&self, ask: impl FnOnce(&Dwarf) -> Option<T>) -> Option<T> {
        let read = || {
            let data = ReadCache::new(open_file(self.dwarf_path.as_ref()?).ok()?);
            Dwarf::read(&parse(&data).ok()?).map(Mutex::new)
        };
        ask(&self.dwarf.get_or_init(read).as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl fmt::Debug for Binary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Binary").field("dwarf_path", &self.dwarf_path).finish_non_exhaustive()
    }
}
