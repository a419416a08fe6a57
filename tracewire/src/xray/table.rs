use std::io::{self, Write};
use std::iter;

/// Writes columns aligned to the right, and then the last one, whose width is free.
pub(super) fn write<const N: usize>(
    out: &mut dyn Write,
    titles: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> io::Result<()> {
    let rows: Vec<_> = iter::once(titles.map(String::from)).chain(rows).collect();
    let widths: Vec<_> =
        (0..N - 1).map(|n| rows.iter().map(|row| row[n].len()).max().unwrap_or(0)).collect();
    for row in &rows {
        for (cell, width) in row.iter().zip(&widths) {
            write!(out, "{cell:>width$}  ")?;
        }
        writeln!(out, "{}", crate::printable(&row[N - 1]))?;
    }
    Ok(())
}

/// A function's name, followed by its file and line if they are known.
pub(super) fn label(map: &xray_fdr::symbols::InstrumentationMap, id: u32) -> String {
    match map.function(id).and_then(|function| function.location()) {
        Some(location) => format!("{} at {location}", map.name(id)),
        None => map.name(id).into_owned(),
    }
}
