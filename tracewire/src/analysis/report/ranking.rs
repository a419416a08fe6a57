//! Sorts rows, and keeps the first of them.

use std::cmp::Ordering;

use super::{Cell, Column, Report, ReportOptions, Row, Unit, share};
use crate::{Error, Result};

/// The rows are sorted and cut again once there are this many more than twice the wanted number.
const SPARE_ROWS: usize = 1024;

pub(crate) struct Ranking {
    columns: Vec<Column>,
    /// The place of the column to sort by. Rows that tie stay in the order in which they came.
    by: Option<usize>,
    top: usize,
    rows: Vec<Row>,
    /// The first `top` rows are sorted, and no row that comes after them will be kept.
    is_full: bool,
}

impl Ranking {
    pub(crate) fn new(columns: Vec<Column>, options: &ReportOptions) -> Result<Self> {
        let place = |name: &String| {
            let is_called = |it: &Column| {
                [&it.key, &it.title].contains(&name) || it.key == format!("{name}_ns")
            };
            columns.iter().position(is_called).ok_or_else(|| {
                let keys = Vec::from_iter(columns.iter().map(Column::key)).join(", ");
                Error::usage(format!("cannot sort by `{name}`; the columns are {keys}"))
            })
        };
        let by = options.sort.as_ref().map(place).transpose()?;
        Ok(Self {
            columns,
            by,
            top: options.top.unwrap_or(usize::MAX),
            rows: Vec::new(),
            is_full: false,
        })
    }

    pub(crate) fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Whether a row with `cell` in the column at `place` may be among the first.
    #[inline]
    pub(crate) fn may_keep(&self, place: usize, cell: &Cell) -> bool {
        let beats = |last: &Row| compare(self.columns[place].unit, cell, &last[place]).is_lt();
        !self.is_full || self.by != Some(place) || self.rows[..self.top].last().is_some_and(beats)
    }

    pub(crate) fn push(&mut self, row: Row) {
        self.rows.push(row);
        if self.rows.len() > self.top.saturating_mul(2).saturating_add(SPARE_ROWS) {
            self.sort();
            self.is_full = true;
        }
    }

    /// Takes the rows so far, if their order is final and there are at least `count`.
    pub(crate) fn take_ready(&mut self, count: usize) -> Option<Vec<Row>> {
        let is_ready = self.by.is_none() && self.top == usize::MAX && self.rows.len() >= count;
        is_ready.then(|| std::mem::take(&mut self.rows))
    }

    pub(crate) fn finish(mut self) -> Report {
        self.sort();
        Report { columns: self.columns, rows: self.rows }
    }

    fn sort(&mut self) {
        if let Some(place) = self.by {
            let unit = self.columns[place].unit;
            self.rows.sort_by(|a, b| compare(unit, &a[place], &b[place]));
        }
        self.rows.truncate(self.top);
    }
}

/// Orders two cells of a column. Absent cells come last.
fn compare(unit: Unit, a: &Cell, b: &Cell) -> Ordering {
    let falls = matches!(unit, Unit::Count | Unit::Share | Unit::Nanos | Unit::Change)
        && ![a, b].contains(&&Cell::Absent);
    match (a, b) {
        (&Cell::Fraction(a, of_a), &Cell::Fraction(b, of_b)) => {
            share(b, of_b).total_cmp(&share(a, of_a))
        }
        _ if falls => b.cmp(a),
        _ => a.cmp(b),
    }
}
