//! The list of sleds that `llvm-xray extract` prints.

use super::{InstrumentationMap, Sled, SledKind, bad_map};
use crate::Error;
use foldhash::HashMap;
use trace_symbols::demangle;
use yaml_rust2::parser::{Event, Parser};

/// Reads event by event, so that a map of a million sleds never becomes a tree.
pub(super) fn read(text: &str) -> Result<InstrumentationMap, Error> {
    let mut parser = Parser::new_from_str(text.trim_start_matches('\u{feff}'));
    let mut map = InstrumentationMap::default();
    let mut in_list = false;
    let mut entry: Option<Entry> = None;
    let mut key = None;
    loop {
        let (event, marker) = (parser.next_token())
            .map_err(|error| bad_map(format_args!("the map is not valid YAML: {error}")))?;
        match (event, &mut entry) {
            (Event::StreamStart | Event::DocumentStart | Event::DocumentEnd, _) => {}
            (Event::SequenceStart(..), None) if !in_list => in_list = true,
            (Event::SequenceEnd, None) => in_list = false,
            (Event::MappingStart(..), None) if in_list => {
                entry = Some(Entry { line: marker.line(), values: HashMap::default() });
            }
            (Event::Scalar(text, ..), Some(entry)) => match key.take() {
                Some(key) => drop(entry.values.insert(key, text)),
                None => key = Some(text),
            },
            (Event::MappingEnd, Some(whole)) => {
                whole.add_to(&mut map)?;
                entry = None;
            }
            (Event::StreamEnd, _) if map.functions.is_empty() => {
                return Err(bad_map("the map lists no sleds"));
            }
            (Event::StreamEnd, _) => return Ok(map),
            _ => {
                return Err(bad_map(format_args!(
                    "line {}: expected a list of sleds, as `llvm-xray extract` prints it, or else an ELF program",
                    marker.line()
                )));
            }
        }
    }
}

struct Entry {
    line: usize,
    values: HashMap<String, String>,
}

impl Entry {
    fn add_to(&self, map: &mut InstrumentationMap) -> Result<(), Error> {
        let sled = Sled {
            address: self.value("address", number, None)?,
            kind: self.value("kind", SledKind::parse, None)?,
            always_instrument: self.value("always-instrument", boolean, Some(false))?,
            version: self.value("version", number, Some(0))?,
        };
        let (id, address) =
            (self.value("id", number, None)?, self.value("function", number, None)?);
        let function = map.add(id, address, sled);
        if function.name.is_none() {
            // llvm-xray spells a function without a symbol as `@(address)`.
            let name = self.values.get("function-name");
            let name = name.filter(|name| !name.is_empty() && !name.starts_with("@("));
            function.name = name.map(|name| demangle(name));
        }
        Ok(())
    }

    fn value<T>(
        &self,
        key: &str,
        parse: fn(&str) -> Option<T>,
        default: Option<T>,
    ) -> Result<T, Error> {
        let line = self.line;
        let Some(text) = self.values.get(key) else {
            return default
                .ok_or_else(|| bad_map(format_args!("line {line}: the sled has no `{key}`")));
        };
        parse(text)
            .ok_or_else(|| bad_map(format_args!("line {line}: {text:?} is not a valid `{key}`")))
    }
}

fn number<T: TryFrom<u64>>(text: &str) -> Option<T> {
    let value = match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => text.parse(),
    };
    value.ok()?.try_into().ok()
}

fn boolean(text: &str) -> Option<bool> {
    text.to_ascii_lowercase().parse().ok()
}
