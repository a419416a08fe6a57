//! Writes cells as aligned text, as CSV or as JSON.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};

use super::{Cell, Unit, share};
use crate::model::text::{csv, json, printable, push_seconds, push_unsigned};

/// Text longer than this pushes the rest of its row aside, instead of widening the column for all
/// rows.
const MAX_TEXT_WIDTH: usize = 40;

pub(crate) enum Layout {
    /// The width and the unit of each column. Figures are aligned to the right, and text to the left.
    Aligned(Vec<(usize, Unit)>),
    Csv(Quoting),
    /// An array with an object for each row.
    Json,
}

/// How CSV quotes text, so that a spreadsheet never runs it as a formula.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Quoting {
    /// The text is kept exactly, as in the exported tables.
    Exact,
    /// Control characters are spelled out, and quotes are added where they are needed.
    Printable,
    /// Like `Printable`, but all text is in quotes, as llvm-xray writes it.
    Always,
}

impl Cell {
    pub(crate) fn text(&self) -> Option<Cow<'_, str>> {
        Some(match *self {
            Self::Integer(number) => number.to_string().into(),
            Self::Fraction(part, whole) => format!("{:.6}", share(part, whole)).into(),
            Self::Figure(ref text) | Self::Text(ref text) | Self::Json(ref text) => text.into(),
            Self::Absent => return None,
        })
    }
}

/// Appends a cell as people read it, and returns how many characters that is.
#[inline]
fn push_for_people(line: &mut Vec<u8>, cell: &Cell, unit: Unit) -> usize {
    let start = line.len();
    match (cell, unit) {
        (Cell::Absent, _) => {}
        (&Cell::Integer(nanos), Unit::Nanos) if let Ok(nanos) = nanos.try_into() => {
            push_duration(line, nanos)
        }
        (&Cell::Integer(nanos), Unit::Change) if let Ok(size) = nanos.unsigned_abs().try_into() => {
            line.push(if nanos < 0 { b'-' } else { b'+' });
            push_duration(line, size)
        }
        (&Cell::Integer(time), Unit::Time) => push_seconds(line, time),
        (&Cell::Integer(number), _) => json::push_wide(line, number),
        (&Cell::Fraction(part, whole), _) => {
            line.extend_from_slice(format!("{:.1}%", 100.0 * share(part, whole)).as_bytes());
        }
        (Cell::Figure(text) | Cell::Text(text) | Cell::Json(text), _) => {
            line.extend_from_slice(printable(text).as_bytes())
        }
    }
    line[start..].iter().filter(|&&byte| byte & 0xc0 != 0x80).count()
}

#[inline]
fn push_duration(line: &mut Vec<u8>, nanos: u64) {
    let rounded = |hundredth: u64| nanos.saturating_add(hundredth / 2) / hundredth;
    let (hundredths, unit) = match nanos {
        ..1000 => {
            push_unsigned(line, nanos);
            return line.extend_from_slice(b" ns");
        }
        1000..1_000_000 => (rounded(10), " µs"),
        1_000_000..1_000_000_000 => (rounded(10_000), " ms"),
        _ => (rounded(10_000_000), " s"),
    };
    push_unsigned(line, hundredths / 100);
    line.extend_from_slice(&[
        b'.',
        b'0' + (hundredths / 10 % 10) as u8,
        b'0' + (hundredths % 10) as u8,
    ]);
    line.extend_from_slice(unit.as_bytes());
}

impl Layout {
    /// A layout with columns of figures of these widths, followed by text.
    pub(crate) fn of_widths(widths: Vec<usize>) -> Self {
        Self::Aligned(widths.into_iter().map(|width| (width, Unit::Count)).collect())
    }

    /// Aligns each of the first `figures` to its longest cell.
    pub(crate) fn fitting(titles: &[&str], rows: &[Vec<Cell>], figures: usize) -> Self {
        Self::fitting_units(titles, vec![Unit::Count; figures], rows.iter().map(|row| row.iter()))
    }

    /// Aligns the first columns, which have these `units`.
    pub(super) fn fitting_units<'c>(
        titles: &[&str],
        units: Vec<Unit>,
        rows: impl Iterator<Item = impl Iterator<Item = &'c Cell>>,
    ) -> Self {
        let mut columns =
            Vec::from_iter(titles.iter().map(|title| title.chars().count()).zip(units));
        let mut line = Vec::new();
        for row in rows {
            line.clear();
            for ((widest, unit), cell) in columns.iter_mut().zip(row) {
                let width = push_for_people(&mut line, cell, *unit);
                *widest = if unit.is_text() && width > MAX_TEXT_WIDTH {
                    *widest
                } else {
                    width.max(*widest)
                };
            }
        }
        Self::Aligned(columns)
    }
}

/// Writes rows as they come.
pub(crate) struct Printer<'a> {
    out: BufWriter<&'a mut dyn Write>,
    layout: Layout,
    titles: Vec<String>,
    line: Vec<u8>,
    has_rows: bool,
}

impl<'a> Printer<'a> {
    /// Starts a table. If `titles` is empty, no heading is written.
    pub(crate) fn start(
        out: &'a mut dyn Write,
        layout: Layout,
        titles: &[&str],
    ) -> io::Result<Self> {
        let mut printer = Self {
            out: BufWriter::with_capacity(1 << 16, out),
            layout,
            titles: titles.iter().map(ToString::to_string).collect(),
            line: Vec::new(),
            has_rows: false,
        };
        match printer.layout {
            Layout::Json => printer.out.write_all(b"[")?,
            _ if titles.is_empty() => {}
            Layout::Csv(Quoting::Exact) => {
                printer.row(&Vec::from_iter(titles.iter().map(|it| Cell::name(it))))?
            }
            _ => printer.row(&Vec::from_iter(titles.iter().map(Cell::of)))?,
        }
        Ok(printer)
    }

    /// Writes a whole table.
    pub(crate) fn write(
        out: &'a mut dyn Write,
        layout: Layout,
        titles: &[&str],
        rows: &[Vec<Cell>],
    ) -> io::Result<()> {
        let mut printer = Self::start(out, layout, titles)?;
        rows.iter().try_for_each(|row| printer.row(row))?;
        printer.finish()
    }

    pub(crate) fn row<'c>(&mut self, cells: impl IntoIterator<Item = &'c Cell>) -> io::Result<()> {
        let (line, is_first) = (&mut self.line, !std::mem::replace(&mut self.has_rows, true));
        let (start, separator, end) = match self.layout {
            Layout::Aligned(_) => ("", "  ", "\n"),
            Layout::Csv(_) => ("", ",", "\n"),
            Layout::Json => (if is_first { "\n{" } else { ",\n{" }, ",", "}"),
        };
        line.clear();
        // Cells that are absent at the end of an aligned row leave no spaces.
        let mut length = 0;
        for (column, cell) in cells.into_iter().enumerate() {
            line.extend_from_slice(if column == 0 { start } else { separator }.as_bytes());
            if matches!(self.layout, Layout::Json) {
                json::push_string(line, &self.titles[column]);
                line.push(b':');
            }
            match (&self.layout, cell) {
                (Layout::Aligned(columns), _) => {
                    let (start, (width, unit)) =
                        (line.len(), columns.get(column).map_or((0, Unit::Text), |it| *it));
                    let padding = width.saturating_sub(push_for_people(line, cell, unit));
                    let end = line.len();
                    line.resize(end + padding, b' ');
                    if !unit.is_text() && padding > 0 {
                        line.copy_within(start..end, start + padding);
                        line[start..start + padding].fill(b' ');
                    }
                    if !matches!(cell, Cell::Absent) {
                        length = if unit.is_text() { end } else { line.len() };
                    }
                }
                (_, &Cell::Integer(number)) => json::push_wide(line, number),
                (Layout::Csv(quoting), Cell::Text(text) | Cell::Json(text)) => {
                    quoting.push(line, text)?
                }
                (Layout::Json, Cell::Text(text)) => json::push_string(line, text),
                (Layout::Json, Cell::Absent) => line.extend_from_slice(b"null"),
                _ => line.extend_from_slice(cell.text().unwrap_or_default().as_bytes()),
            }
        }
        if matches!(self.layout, Layout::Aligned(_)) {
            line.truncate(length);
        }
        line.extend_from_slice(end.as_bytes());
        self.out.write_all(line)
    }

    pub(crate) fn finish(mut self) -> io::Result<()> {
        if matches!(self.layout, Layout::Json) {
            self.out.write_all(b"\n]\n")?;
        }
        self.out.flush()
    }
}

impl Quoting {
    fn push(self, line: &mut Vec<u8>, text: &str) -> io::Result<()> {
        if self == Self::Exact {
            csv::push_text(line, text.as_bytes());
            return Ok(());
        }
        let text = printable(text);
        let guard = if csv::starts_like_formula(text.as_bytes()) { "'" } else { "" };
        let quote =
            if self == Self::Always || csv::needs_quotes(text.as_bytes()) { "\"" } else { "" };
        write!(line, "{quote}{guard}{}{quote}", text.replace('"', "\"\""))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_quoting_lets_a_formula_through() {
        for quoting in [Quoting::Exact, Quoting::Printable, Quoting::Always] {
            let cell = |text| {
                let mut line = Vec::new();
                quoting.push(&mut line, text).unwrap();
                String::from_utf8(line).unwrap()
            };
            assert_eq!(cell(" =1+1").trim_matches('"'), "' =1+1");
            assert_eq!(cell("a;=1+1"), "\"a;=1+1\"");
        }
    }
}
