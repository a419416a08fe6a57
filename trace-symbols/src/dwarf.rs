//! Lines and functions from DWARF.

use std::borrow::Cow;

use gimli::SectionId::{DebugLoc, DebugLocLists, DebugMacinfo, DebugMacro, DebugNames};
use gimli::{AttributeValue, Reader, RunTimeEndian, UnitOffset, UnitRef};
use object::{File, Object, ObjectSection, ReadRef};

type Section = gimli::EndianArcSlice<RunTimeEndian>;

/// The most references to follow for a name. In a damaged file, they may form a cycle.
const MAX_REFERENCES: usize = 8;

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    file: String,
    line: u32,
    column: u32,
    is_row_start: bool,
}

impl Location {
    fn of(found: &addr2line::Location<'_>, is_row_start: bool) -> Option<Self> {
        let (line, column) = (found.line.unwrap_or(0), found.column.unwrap_or(0));
        Some(Self { file: found.file?.to_owned(), line, column, is_row_start })
    }

    /// The path that the compiler recorded.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The line, from 1; zero if unknown.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// The column, from 1; zero if unknown.
    pub fn column(&self) -> u32 {
        self.column
    }

    /// Whether a row of the line table starts exactly at the address that was asked for.
    pub fn is_row_start(&self) -> bool {
        self.is_row_start
    }
}

pub(crate) struct Dwarf(addr2line::Context<Section>);

impl Dwarf {
    pub(crate) fn read<'a, R: ReadRef<'a>>(file: &File<'a, R>) -> Option<Self> {
        let endian = match file.is_little_endian() {
            true => RunTimeEndian::Little,
            false => RunTimeEndian::Big,
        };
        let sections = gimli::Dwarf::load(|id| {
            let is_needed =
                !matches!(id, DebugLoc | DebugLocLists | DebugMacinfo | DebugMacro | DebugNames);
            let section = file.section_by_name(id.name()).filter(|_| is_needed);
            let bytes = section.map_or(Ok(Cow::default()), |section| section.uncompressed_data());
            bytes.map(|bytes| Section::new(bytes.into(), endian))
        });
        addr2line::Context::from_dwarf(sections.ok()?).ok().map(Self)
    }

    pub(crate) fn location(&self, address: u64) -> Option<Location> {
        let mut rows = self.0.find_location_range(address, address.checked_add(1)?).ok()?;
        let (start, _, found) = rows.next()?;
        Location::of(&found, start == address)
    }

    pub(crate) fn inlined_call(&self, address: u64) -> Option<Location> {
        let (frame, depth) = self.outermost_frame(address)?;
        Location::of(&frame.location.filter(|_| depth > 0)?, false)
    }

    pub(crate) fn function(&self, address: u64) -> Option<(String, u64)> {
        let offset = self.outermost_frame(address)?.0.dw_die_offset?;
        let unit = self.0.find_dwarf_and_unit(address).skip_all_loads()?;
        // An optimiser may move cold code into further ranges, which only their own symbols can place.
        let first = unit.die_ranges(&unit.entry(offset).ok()?).ok()?.next().ok()??;
        let offset_bytes = address.checked_sub(first.begin).filter(|_| address < first.end)?;
        Some((name_of(unit, offset, MAX_REFERENCES)?, offset_bytes))
    }

    /// The function that has code at `address`, and how many inlined calls deep that lies.
    fn outermost_frame(&self, address: u64) -> Option<(addr2line::Frame<'_, Section>, usize)> {
        address.checked_add(1)?;
        let mut frames = self.0.find_frames(address).skip_all_loads().ok()?;
        std::iter::from_fn(|| frames.next().ok()?).zip(0..).last()
    }
}

/// A definition often leaves its name to the declaration that it refers to.
fn name_of(unit: UnitRef<'_, Section>, offset: UnitOffset, references: usize) -> Option<String> {
    let entry = unit.entry(offset).ok()?;
    if let Some(name) = entry.attr_value(gimli::DW_AT_name) {
        return Some(unit.attr_string(name).ok()?.to_string_lossy().ok()?.into_owned());
    }
    let origins = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification];
    let references = references.checked_sub(1)?;
    match origins.into_iter().find_map(|it| entry.attr_value(it))? {
        AttributeValue::UnitRef(offset) => name_of(unit, offset, references),
        // Link-time optimisation refers across units.
        AttributeValue::DebugInfoRef(offset) => {
            let mut headers = unit.dwarf.units();
            let (offset, header) = std::iter::from_fn(|| headers.next().ok()?)
                .find_map(|header| Some((offset.to_unit_offset(&header)?, header)))?;
            name_of(unit.dwarf.unit(header).ok()?.unit_ref(unit.dwarf), offset, references)
        }
        _ => None,
    }
}
