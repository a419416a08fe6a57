//! The spans of two runs, compared by name.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::report::{Cell, Column, Ranking, Row, Unit};
use crate::{Error, Report, ReportOptions, Result, Stats, StatsRow};

/// The spans of two runs, which [`Traces::diff`](crate::Traces::diff) gives.
#[derive(Clone, Debug)]
pub struct Diff {
    rows: Vec<Change>,
}

#[derive(Clone, Debug)]
struct Change {
    name: String,
    /// The figures of the first run and of the second.
    sides: [Figures; 2],
}

#[derive(Clone, Copy, Debug, Default)]
struct Figures {
    count: u64,
    total_nanos: i128,
    self_nanos: i128,
    median_nanos: Option<u64>,
    p99_nanos: Option<u64>,
}

impl Figures {
    fn of(row: &StatsRow) -> Self {
        Self {
            count: row.spans(),
            total_nanos: row.total_nanos().cast_signed(),
            self_nanos: row.self_nanos.cast_signed(),
            median_nanos: row.percentile_nanos(50),
            p99_nanos: row.percentile_nanos(99),
        }
    }
}

impl Change {
    fn total_nanos(&self) -> i128 {
        self.sides[1].total_nanos - self.sides[0].total_nanos
    }

    fn self_nanos(&self) -> i128 {
        self.sides[1].self_nanos - self.sides[0].self_nanos
    }

    fn cells(&self) -> Row {
        let both = |figure: fn(&Figures) -> Option<i128>| {
            self.sides.each_ref().map(|it| Cell::integer(figure(it)))
        };
        let totals = self.sides.map(|it| u64::try_from(it.total_nanos).ok());
        let ratio = totals[1].zip(totals[0].filter(|&it| it > 0));
        let figures = [
            both(|it| Some(it.count.into())),
            both(|it| Some(it.total_nanos)),
            both(|it| it.median_nanos.map(i128::from)),
            both(|it| it.p99_nanos.map(i128::from)),
            [self.total_nanos(), self.self_nanos()].map(Cell::Integer),
        ];
        let ratio = ratio.map_or(Cell::Absent, |(after, before)| Cell::Fraction(after, before));
        [&[Cell::Text(self.name.clone())], figures.as_flattened(), &[ratio]].concat()
    }
}

impl Diff {
    pub(crate) fn new(runs: [Stats; 2]) -> Self {
        let mut by_name = BTreeMap::<&str, [Figures; 2]>::new();
        for (side, run) in runs.iter().enumerate() {
            for row in run.rows() {
                by_name.entry(row.name()).or_default()[side] = Figures::of(row);
            }
        }
        let mut rows = Vec::from_iter(
            by_name.into_iter().map(|(name, sides)| Change { name: name.into(), sides }),
        );
        rows.sort_by_key(|row| Reverse(row.total_nanos().abs()));
        // A function's callers grow by about as much as it does. So among changes of similar size,
        // put first those in the span's own time, which are the cause.
        let mut rest = &mut rows[..];
        while let Some(largest) = rest.first().map(|row| row.total_nanos().abs()) {
            let count =
                rest.partition_point(|row| row.total_nanos().abs() >= largest - largest / 10);
            let (alike, smaller) = rest.split_at_mut(count);
            alike.sort_by_key(|row| {
                2 * row.self_nanos() * row.total_nanos().signum() < row.total_nanos().abs()
            });
            rest = smaller;
        }
        Self { rows }
    }

    /// Returns a row for each name, with the largest change in total first. Among changes that are
    /// within a tenth of the largest of them, those that lie mostly in a span's own time come first.
    ///
    /// The columns are `name`; `a_count` and `b_count`, and such a pair for each of `total_ns`,
    /// `median_ns` and `p99_ns`; `change_ns` and `self_change_ns`; and the `ratio` of the totals.
    ///
    /// # Errors
    ///
    /// If `options` has a grouping, or sorts by a column that does not exist.
    pub fn report(&self, options: &ReportOptions) -> Result<Report> {
        if !options.keys.is_empty() {
            return Err(Error::usage("two runs are compared by the names of their spans alone"));
        }
        let figures = [
            ("count", Unit::Count),
            ("total_ns", Unit::Nanos),
            ("median_ns", Unit::Nanos),
            ("p99_ns", Unit::Nanos),
        ];
        let both = |(key, unit)| ["a", "b"].map(|side| Column::new(&format!("{side}_{key}"), unit));
        let mut columns = vec![Column::new("name", Unit::Text)];
        columns.extend(figures.into_iter().flat_map(both));
        columns.extend([
            Column::new("change_ns", Unit::Change).titled("change"),
            Column::new("self_change_ns", Unit::Change).titled("in itself"),
            Column::new("ratio", Unit::Share).titled("b of a"),
        ]);
        let mut ranking = Ranking::new(columns, options)?;
        self.rows.iter().for_each(|row| ranking.push(row.cells()));
        Ok(ranking.finish())
    }

    /// Returns the names whose total has grown by more than `percent`, each with its growth in per
    /// cent. The growth is infinite for a name that took no time in the first run.
    pub fn regressions(&self, percent: f64) -> impl Iterator<Item = (&str, f64)> {
        let growth =
            |row: &Change| 100.0 * row.total_nanos() as f64 / row.sides[0].total_nanos as f64;
        self.rows
            .iter()
            .map(move |row| (row.name.as_str(), growth(row)))
            .filter(move |it| it.1 > percent)
    }
}
