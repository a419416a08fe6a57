//! The table of every report.

mod arrow;
mod options;
mod printer;
mod ranking;
mod text;

use crate::model::value::fields;
use crate::{Fields, Value};
pub(crate) use arrow::{to_batch, to_schema};
pub use options::{GroupKey, ReportOptions};
pub(crate) use printer::{Layout, Printer, Quoting};
pub(crate) use ranking::Ranking;
pub(crate) use text::TextWriter;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Cell {
    Integer(i128),
    /// A part, and the whole.
    Fraction(u64, u64),
    /// A number that is already text, perhaps with its unit.
    Figure(String),
    /// Text from a trace.
    Text(String),
    Json(String),
    Absent,
}

impl Cell {
    pub(crate) fn of(figure: impl ToString) -> Self {
        Self::Figure(figure.to_string())
    }

    pub(crate) fn integer(number: Option<impl Into<i128>>) -> Self {
        number.map_or(Self::Absent, |number| Self::Integer(number.into()))
    }

    /// Returns a text cell, or an absent one if `text` is empty.
    pub(crate) fn name(text: &str) -> Self {
        if text.is_empty() { Self::Absent } else { Self::Text(text.to_owned()) }
    }

    fn value(&self) -> Value<'_> {
        match *self {
            Self::Integer(number) => Value::of_wide(number),
            Self::Fraction(part, whole) => Value::Float(share(part, whole)),
            Self::Figure(ref text) | Self::Text(ref text) | Self::Json(ref text) => {
                Value::Text(text.as_bytes())
            }
            Self::Absent => Value::Absent,
        }
    }
}

pub(crate) type Row = Vec<Cell>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Count,
    Share,
    Nanos,
    /// A signed difference in nanoseconds.
    Change,
    Time,
    Id,
    Text,
    Json,
}

impl Unit {
    fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::Json)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Column {
    key: String,
    /// The heading in a table for people, which is shown in place of the key.
    title: String,
    unit: Unit,
    /// A table for people shows the optional columns only if one of them has a value other than
    /// zero.
    is_optional: bool,
    /// Whether a table for people always leaves the column out.
    is_hidden: bool,
}

impl Column {
    pub(crate) fn new(key: &str, unit: Unit) -> Self {
        let title = key.strip_suffix("_ns").filter(|_| unit == Unit::Nanos).unwrap_or(key);
        Self {
            key: key.to_owned(),
            title: title.to_owned(),
            unit,
            is_optional: false,
            is_hidden: false,
        }
    }

    pub(crate) fn titled(self, title: &str) -> Self {
        Self { title: title.to_owned(), ..self }
    }

    pub(crate) fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }

    pub(crate) fn hidden(self) -> Self {
        Self { is_hidden: true, ..self }
    }

    pub(crate) fn key(&self) -> &str {
        &self.key
    }
}

/// The rows of [`spans`](crate::Traces::spans), [`sched`](crate::Traces::sched) or
/// [`stats_report`](crate::Traces::stats_report). Times and durations are in nanoseconds.
#[derive(Clone, Debug)]
pub struct Report {
    pub(crate) columns: Vec<Column>,
    pub(crate) rows: Vec<Row>,
}

impl Report {
    /// The names of the columns.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = &str> {
        self.columns.iter().map(Column::key)
    }

    /// The rows, each with a value under the name of each column.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Box<dyn Fields + '_>> {
        self.rows.iter().map(move |row| {
            let cells = fields(move |visit| {
                self.columns().zip(row).for_each(|(key, cell)| visit(key, cell.value()))
            });
            Box::new(cells) as Box<dyn Fields>
        })
    }

    /// The rows as one Arrow table.
    ///
    /// # Errors
    ///
    /// If a time does not fit 64 bits.
    #[cfg(feature = "arrow-60")]
    pub fn to_arrow(&self) -> crate::Result<arrow_array::RecordBatch> {
        to_batch(&self.columns, &self.rows)
    }
}

/// Returns `part` as a fraction of `whole`. Zero of zero is 0.
pub(crate) fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// Returns the number that has `percent` per cent of `sorted` before it. 100 gives the last.
pub(crate) fn percentile(sorted: &[u64], percent: u8) -> Option<u64> {
    sorted.get(sorted.len() * usize::from(percent) / 100).or(sorted.last()).copied()
}
