//! The functions in the symbol tables of an ELF file.

use std::borrow::Cow;
use std::ffi::CStr;
use std::io;

use object::read::elf::{ElfFile, FileHeader, SectionHeader, Sym};
use object::{File, ReadRef, elf};

use crate::damaged;

/// The symbol of a function.
#[derive(Clone, Copy, Debug)]
pub struct Symbol<'a> {
    name: &'a [u8],
    address: u64,
    offset_bytes: u64,
}

impl<'a> Symbol<'a> {
    /// Its name as stored, which [`demangle`](crate::demangle) makes readable.
    pub fn name(&self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.name)
    }

    /// The address of the function's first instruction.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// The offset of the requested address from the start of the function.
    pub fn offset_bytes(&self) -> u64 {
        self.offset_bytes
    }
}

struct Entry {
    address: u64,
    end: u64,
    /// Where its name starts among the strings.
    name: usize,
    is_dynamic: bool,
}

#[derive(Default)]
pub(crate) struct SymbolTable {
    /// The entries are sorted by address, and then in the order of the file.
    entries: Vec<Entry>,
    strings: Vec<u8>,
    /// The file has only the symbols that it exports.
    pub(crate) is_stripped: bool,
}

impl SymbolTable {
    pub(crate) fn read<'a, R: ReadRef<'a>>(
        file: &File<'a, R>,
        address_mask: u64,
    ) -> io::Result<Self> {
        match file {
            File::Elf32(file) => Self::of(file, address_mask).map_err(damaged),
            File::Elf64(file) => Self::of(file, address_mask).map_err(damaged),
            _ => Ok(Self::default()),
        }
    }

    fn of<'a, H: FileHeader, R: ReadRef<'a>>(
        file: &ElfFile<'a, H, R>,
        address_mask: u64,
    ) -> object::Result<Self> {
        let (endian, sections) = (file.endian(), file.elf_section_table());
        let mut all = Self { is_stripped: file.elf_symbol_table().is_empty(), ..Self::default() };
        let tables = [(file.elf_symbol_table(), false), (file.elf_dynamic_symbol_table(), true)];
        for (table, is_dynamic) in tables.into_iter().filter(|(table, _)| !table.is_empty()) {
            let first_name = all.strings.len();
            all.strings
                .extend(sections.section(table.string_section())?.data(endian, file.data())?);
            let is_function = |symbol: &&H::Sym| {
                matches!(symbol.st_type(), elf::STT_FUNC | elf::STT_GNU_IFUNC)
                    && !symbol.is_undefined(endian)
                    && symbol.st_name(endian) != 0
            };
            all.entries.extend(table.iter().filter(is_function).map(|symbol| {
                let address = symbol.st_value(endian).into() & address_mask;
                // Functions in assembly often have no size, and nothing says where they end.
                let end = address.saturating_add(symbol.st_size(endian).into().max(1));
                let name = first_name.saturating_add(symbol.st_name(endian) as usize);
                Entry { address, end, name, is_dynamic }
            }));
        }
        all.entries.sort_by_key(|entry| entry.address);
        // The full table repeats what the dynamic one has.
        all.entries.dedup_by(|later, kept| {
            later.address == kept.address && later.is_dynamic && !kept.is_dynamic
        });
        Ok(all)
    }

    pub(crate) fn at(&self, address: u64) -> impl DoubleEndedIterator<Item = Symbol<'_>> {
        let before = &self.entries[..self.entries.partition_point(|it| it.address <= address)];
        let start = before.last().map_or(0, |last| last.address);
        let aliases = &before[before.partition_point(|it| it.address < start)..];
        aliases.iter().filter(move |entry| address < entry.end).filter_map(move |entry| {
            let name = CStr::from_bytes_until_nul(self.strings.get(entry.name..)?).ok()?.to_bytes();
            Some(Symbol { name, address: start, offset_bytes: address - start })
        })
    }
}
