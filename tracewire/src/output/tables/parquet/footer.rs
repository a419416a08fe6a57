//! The footers of our own files.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use parquet::file::metadata::ParquetMetaDataReader;

/// The key under which a file has the name of its events.
pub(super) const EVENT_KEY: &str = "tracewire.event";

/// The name of the events in the file at `path`, if it is one that we wrote. Other libraries keep
/// the key when they write a table again, but not the name of the writer.
pub(in crate::output::tables) fn event_of(path: &Path) -> Option<String> {
    let footer = ParquetMetaDataReader::new().parse_and_finish(&File::open(path).ok()?).ok()?;
    let footer = footer.file_metadata();
    let entry = footer.key_value_metadata()?.iter().find(|entry| entry.key == EVENT_KEY)?;
    entry
        .value
        .clone()
        .filter(|_| footer.created_by().is_some_and(|it| it.starts_with("parquet-rs")))
}

/// Declares that all `columns` of a finished file are ordered as their types are.
///
/// The Parquet library gives floats IEEE 754's total order, and has no option to turn that off.
/// Polars up to 1.42 refuses a file with that order. The orders are the footer's last field. In
/// Thrift, each is one byte for its kind and then two zeros.
pub(super) fn use_type_defined_orders(
    file: &mut (impl Read + Write + Seek),
    columns: usize,
) -> io::Result<()> {
    const TYPE_DEFINED: [u8; 3] = [0x1c, 0, 0];
    const IEEE_754_TOTAL: [u8; 3] = [0x2c, 0, 0];
    /// The footer's own end, its length, and the magic number.
    const BYTES_AFTER: i64 = 1 + 4 + 4;

    let start = file.seek(SeekFrom::End(-BYTES_AFTER - 3 * columns as i64))?;
    let mut orders = vec![[0; 3]; columns];
    file.read_exact(orders.as_flattened_mut())?;
    if !orders.iter().all(|order| [TYPE_DEFINED, IEEE_754_TOTAL].contains(order)) {
        return Err(io::Error::other("the footer does not end with the orders of the columns"));
    }
    orders.fill(TYPE_DEFINED);
    file.seek(SeekFrom::Start(start))?;
    file.write_all(orders.as_flattened())
}
