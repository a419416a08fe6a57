use std::io::{BufWriter, Write};
use std::path::Path;

use xray_fdr::symbols::InstrumentationMap;

use super::table;
use crate::formats::xray::open_map;
use crate::{Result, printable};

/// The instrumented functions of a program.
#[derive(Debug)]
pub struct Map(InstrumentationMap);

impl Map {
    /// Reads an ELF program, or the YAML of `llvm-xray extract`.
    ///
    /// # Errors
    ///
    /// If the file cannot be read or holds no map.
    pub fn open(path: &Path) -> Result<Self> {
        open_map(path).map(Self)
    }

    /// Writes a table for people, with a row per function.
    pub fn write_table(&self, out: &mut dyn Write) -> Result<()> {
        let mut out = BufWriter::new(out);
        let rows = self.0.functions().map(|function| {
            let (id, sleds) = (function.id(), function.sleds().len());
            [
                id.to_string(),
                format!("{:#x}", function.address()),
                sleds.to_string(),
                table::label(&self.0, id),
            ]
        });
        table::write(&mut out, ["id", "address", "sleds", "function"], rows)?;
        Ok(out.flush()?)
    }

    /// Writes a line per sled, as `llvm-xray extract --symbolize` does.
    pub fn write_yaml(&self, out: &mut dyn Write) -> Result<()> {
        let mut out = BufWriter::new(out);
        writeln!(out, "---")?;
        for function in self.0.functions() {
            let name = printable(function.name().unwrap_or_default()).replace('\'', "''");
            for sled in function.sleds() {
                writeln!(
                    out,
                    "- {{ id: {}, address: {:#X}, function: {:#X}, kind: {}, \
                     always-instrument: {}, function-name: '{name}', version: {} }}",
                    function.id(),
                    sled.address(),
                    function.address(),
                    sled.kind(),
                    sled.always_instrument(),
                    sled.version(),
                )?;
            }
        }
        writeln!(out, "...")?;
        Ok(out.flush()?)
    }
}
