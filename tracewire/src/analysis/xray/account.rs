use std::cmp::Reverse;
use std::io::Write;

use xray_fdr::Header;
use xray_fdr::analysis::{self, CallCounts, Ending, FunctionAccount};
use xray_fdr::symbols::InstrumentationMap;

use super::label;
use crate::Result;
use crate::analysis::report::{Cell, Layout, Printer, Quoting};

/// The time per function, with a row for each by ascending id.
#[derive(Debug)]
pub struct Account {
    rows: Vec<FunctionAccount>,
    counts: CallCounts,
    header: Header,
    map: InstrumentationMap,
}

/// A key to sort the rows by. Ids and names ascend, and figures descend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SortKey {
    /// The function's id.
    Id,
    /// The function's name.
    Name,
    /// The number of calls.
    Count,
    /// The shortest call.
    Min,
    /// The median call.
    Median,
    /// The 90th percentile.
    P90,
    /// The 99th percentile.
    P99,
    /// The longest call.
    Max,
    /// The sum of all calls.
    Sum,
}

impl Account {
    pub(super) fn new(
        account: &analysis::Account,
        header: Header,
        map: InstrumentationMap,
    ) -> Self {
        Self { rows: account.functions().to_vec(), counts: account.counts(), header, map }
    }

    /// Sorts the rows, and keeps the order of equal ones.
    pub fn sort(&mut self, key: SortKey) {
        let figure: fn(&FunctionAccount) -> u128 = match key {
            SortKey::Id => return self.rows.sort_by_key(FunctionAccount::function_id),
            SortKey::Name => return self.rows.sort_by_key(|row| self.map.name(row.function_id())),
            SortKey::Count => |row| row.calls().into(),
            SortKey::Min => |row| row.min_ticks().into(),
            SortKey::Median => |row| row.median_ticks().into(),
            SortKey::P90 => |row| row.p90_ticks().into(),
            SortKey::P99 => |row| row.p99_ticks().into(),
            SortKey::Max => |row| row.max_ticks().into(),
            SortKey::Sum => FunctionAccount::total_ticks,
        };
        self.rows.sort_by_key(|row| Reverse(figure(row)));
    }

    /// Keeps only the first rows.
    pub fn truncate(&mut self, rows: usize) {
        self.rows.truncate(rows);
    }

    /// Writes a table for people, and under it how many calls ended irregularly.
    pub fn write_table(&self, out: &mut dyn Write) -> Result<()> {
        let titles = ["id", "count", "min", "median", "90%", "99%", "max", "sum", "function"];
        let rows = self.cells(|ticks| self.with_unit(ticks), |id| vec![label(&self.map, id)]);
        Printer::write(out, Layout::fitting(&titles, &rows, titles.len() - 1), &titles, &rows)?;
        let notes = [
            (
                self.counts.calls(Ending::Unwound),
                "Calls left without an exit, timed to their caller's exit",
            ),
            (self.counts.calls(Ending::Open), "Calls still open at the end, not in the table"),
            (
                self.counts.unmatched_exits(),
                "Exits whose entry is not in the log, not in the table",
            ),
        ];
        let mut gap = "\n";
        for (count, what) in notes.into_iter().filter(|(count, _)| *count > 0) {
            writeln!(out, "{}{what}: {count}", std::mem::take(&mut gap))?;
        }
        Ok(out.flush()?)
    }

    /// Writes the ten columns of `llvm-xray account --format csv`, spelled as it spells them.
    pub fn write_csv(&self, out: &mut dyn Write) -> Result<()> {
        let titles = [
            "funcid", "count", "min", "median", "90%ile", "99%ile", "max", "sum", "debug",
            "function",
        ];
        let ticks_per_second = self.header.ticks_per_second().max(1) as f64;
        let texts = |id| {
            let place = match self.map.function(id).map(|function| function.location()) {
                Some(Some(place)) => {
                    let file = place.file().rsplit(['/', '\\']).next().unwrap_or_default();
                    format!("{file}:{}:{}", place.line(), place.column())
                }
                Some(None) => "<invalid>:0:0".to_owned(),
                None => "(unknown)".to_owned(),
            };
            vec![place, self.map.name(id).into_owned()]
        };
        let rows = self.cells(|ticks| scientific(ticks as f64 / ticks_per_second), texts);
        Ok(Printer::write(out, Layout::Csv(Quoting::Always), &titles, &rows)?)
    }

    /// Returns the cells of each row. `time` formats a number of ticks, and `texts` gives the last
    /// cells for a function's id.
    fn cells(
        &self,
        time: impl Fn(u128) -> String,
        texts: impl Fn(u32) -> Vec<String>,
    ) -> Vec<Vec<Cell>> {
        let cells = |row: &FunctionAccount| {
            let counts = [Cell::of(row.function_id()), Cell::of(row.calls())].into_iter();
            let figures = counts.chain(times(row).map(&time).map(Cell::Figure));
            figures.chain(texts(row.function_id()).into_iter().map(Cell::Text)).collect()
        };
        self.rows.iter().map(cells).collect()
    }

    fn with_unit(&self, ticks: u128) -> String {
        if self.header.ticks_per_second() == 0 {
            return format!("{ticks} ticks");
        }
        let nanos = self.header.nanoseconds(ticks);
        let units = [(1e9, "s "), (1e6, "ms"), (1e3, "us")];
        match units.into_iter().find(|(size, _)| nanos as f64 >= *size) {
            Some((size, unit)) => format!("{:.2} {unit}", nanos as f64 / size),
            None => format!("{nanos} ns"),
        }
    }
}

fn times(row: &FunctionAccount) -> [u128; 6] {
    let [min, median, p90, p99, max] =
        [row.min_ticks(), row.median_ticks(), row.p90_ticks(), row.p99_ticks(), row.max_ticks()]
            .map(u128::from);
    [min, median, p90, p99, max, row.total_ticks()]
}

/// C's `%e`, whose exponent has a sign and at least two digits.
fn scientific(number: f64) -> String {
    let text = format!("{number:.6e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or(0))
}
