//! The `xray_instr_map` section, and the symbols and lines at its addresses.

use std::io;

use super::{InstrumentationMap, Location, Sled, SledKind, bad_map};
use crate::Error;
use foldhash::HashMap;
use object::{File, Object, ObjectKind, ObjectSection, ReadRef};
use trace_bits::{ByteOrder, Cursor, mask};
use trace_symbols::{Binary, demangle};

const SECTION: &str = "xray_instr_map";

/// Reads the map from an ELF file. `open` must give the symbols of the same file.
pub(super) fn read<'a>(
    data: impl ReadRef<'a>,
    open: impl FnOnce() -> io::Result<Binary>,
) -> Result<InstrumentationMap, Error> {
    let damaged = |error: object::Error| bad_map(format_args!("the ELF file is damaged: {error}"));
    let file = File::parse(data).map_err(damaged)?;
    if file.kind() == ObjectKind::Relocatable {
        return Err(bad_map("expected a linked program: an object file has no function ids yet"));
    }
    let section = file.section_by_name(SECTION).ok_or_else(|| {
        bad_map(format_args!(
            "the program has no {SECTION} section: build it with -fxray-instrument"
        ))
        .uninstrumented()
    })?;
    let sleds = Sleds {
        bytes: section.data().map_err(damaged)?,
        address: section.address(),
        is_64_bit: file.is_64(),
        order: if file.is_little_endian() { ByteOrder::Little } else { ByteOrder::Big },
    };
    let addresses = section.address()..section.address().saturating_add(section.size());
    let relocations = (file.dynamic_relocations().into_iter().flatten())
        .filter(|(address, _)| addresses.contains(address))
        .map(|(address, relocation)| (address, relocation.addend().cast_unsigned()));
    let mut map = sleds.decode(&relocations.collect())?;
    add_names(&mut map, &open().map_err(bad_map)?);
    Ok(map)
}

struct Sleds<'a> {
    bytes: &'a [u8],
    address: u64,
    is_64_bit: bool,
    order: ByteOrder,
}

impl Sleds<'_> {
    fn decode(&self, relocations: &HashMap<u64, u64>) -> Result<InstrumentationMap, Error> {
        let (word_bits, sled_size) = if self.is_64_bit { (64, 32) } else { (32, 16) };
        let size = self.bytes.len();
        if size == 0 || !size.is_multiple_of(sled_size) {
            let message =
                format!("expected sleds of {sled_size} bytes in {SECTION}, found {size} bytes");
            return Err(bad_map(message));
        }
        let mut map = InstrumentationMap::default();
        let (mut id, mut previous) = (0, None);
        let mut cursor = Cursor::at(self.bytes, self.address);
        while !cursor.rest().is_empty() {
            let mut word = || {
                let place = cursor.offset_bytes();
                let value = match self.is_64_bit {
                    true => cursor.u64(self.order),
                    false => cursor.u32(self.order).map(u64::from),
                };
                value.map(|value| (place, value)).map_err(bad_map)
            };
            let words = [word()?, word()?];
            let [kind, always, version] = cursor.array().map_err(bad_map)?;
            cursor.bytes(sled_size / 2 - 3).map_err(bad_map)?;
            let [address, function] = words.map(|(place, value)| match (version, value) {
                (2.., offset) => place.wrapping_add(offset) & mask(word_bits),
                // A position-independent program leaves absolute addresses to the loader.
                (_, 0) => relocations.get(&place).copied().unwrap_or(0),
                (_, absolute) => absolute,
            });
            id += u32::from(previous.replace(function) != Some(function));
            let sled =
                Sled { address, kind: SledKind(kind), always_instrument: always != 0, version };
            map.add(id, function, sled);
        }
        Ok(map)
    }
}

fn add_names(map: &mut InstrumentationMap, binary: &Binary) {
    for function in map.functions.values_mut() {
        let symbol = binary.symbols_at(function.address()).rfind(|it| it.offset_bytes() == 0);
        function.name = symbol.map(|symbol| demangle(&symbol.name()));
        function.location = binary.location(function.address()).map(|found| Location {
            file: found.file().to_owned(),
            line: found.line(),
            column: found.column(),
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn addresses(map: &InstrumentationMap) -> Vec<(u32, u64, u64)> {
        let sleds = map.functions().flat_map(|f| f.sleds().iter().map(move |sled| (f, sled)));
        sleds.map(|(f, sled)| (f.id(), f.address(), sled.address())).collect()
    }

    #[test]
    fn old_sleds_are_absolute_or_relocated() {
        let words: [u64; 8] = [0x1004, 0x1000, 0, 0, 0, 0, 1, 0];
        let bytes = words.map(u64::to_le_bytes).concat();
        let sleds =
            Sleds { bytes: &bytes, address: 0x500, is_64_bit: true, order: ByteOrder::Little };
        let map = sleds.decode(&[(0x520, 0x2008), (0x528, 0x2000)].into_iter().collect()).unwrap();
        assert_eq!(addresses(&map), [(1, 0x1000, 0x1004), (2, 0x2000, 0x2008)]);
    }

    #[test]
    fn relative_sleds_of_a_32_bit_big_endian_target() {
        let words: [i32; 8] = [-0x100, -0x104, 0x0001_0200, 0, -0x108, -0x114, 0x0501_0200, 0];
        let bytes = words.map(i32::to_be_bytes).concat();
        let mut sleds =
            Sleds { bytes: &bytes, address: 0x500, is_64_bit: false, order: ByteOrder::Big };
        let map = sleds.decode(&HashMap::default()).unwrap();
        assert_eq!(addresses(&map), [(1, 0x400, 0x400), (1, 0x400, 0x408)]);
        assert_eq!(map.function(1).unwrap().sleds()[1].kind(), SledKind::TYPED_EVENT);

        sleds.bytes = &bytes[..20];
        assert!(sleds.decode(&HashMap::default()).unwrap_err().to_string().contains("20 bytes"));
    }
}
