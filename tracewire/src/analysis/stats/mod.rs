//! Counts and durations, by name and by other keys.

mod groups;
mod tally;

use std::cmp::Reverse;
use std::io::Write;

use super::activity::Activity;
use super::report::{
    Cell, Column, Layout, Quoting, Ranking, Row, TextWriter, Unit, percentile, share,
};
use crate::engine::Input;
use crate::{GroupKey, Job, Report, ReportOptions, Result, TimelineOptions};
use groups::Groups;
use tally::Tally;

/// What a row of [`Stats`] stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grouping {
    /// An event name. Spans go with the event that begins them, and the most frequent come first.
    #[default]
    Event,
    /// The name of a span, such as a function or a ROS 2 callback. The largest totals come first.
    Span,
}

/// How often each name occurs, and how long its spans take.
#[derive(Clone, Debug)]
pub struct Stats {
    rows: Vec<StatsRow>,
}

/// The figures of one name.
#[derive(Clone, Debug)]
pub struct StatsRow {
    name: String,
    count: u64,
    /// The sum of the counts of all rows.
    all: u64,
    /// The durations of the spans, sorted.
    durations: Vec<u64>,
    /// The sum of the durations, without the time of the spans inside them.
    pub(super) self_nanos: u128,
    /// The cells of the other keys.
    group: Row,
}

impl StatsRow {
    fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            count: 0,
            all: 0,
            durations: Vec::new(),
            self_nanos: 0,
            group: Row::new(),
        }
    }

    /// The name of the event or the span.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many events or spans have this name.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The count as a part of all counts, from 0 to 1.
    pub fn share(&self) -> f64 {
        share(self.count, self.all)
    }

    /// How many spans were timed.
    pub fn spans(&self) -> u64 {
        self.durations.len() as u64
    }

    /// The sum of the durations of the spans, in nanoseconds.
    pub fn total_nanos(&self) -> u128 {
        self.durations.iter().map(|&nanos| u128::from(nanos)).sum()
    }

    /// The duration that has `percent` per cent of the spans before it; 100 gives the longest.
    pub fn percentile_nanos(&self, percent: u8) -> Option<u64> {
        percentile(&self.durations, percent)
    }

    fn cells(&self) -> Row {
        let first = [
            Cell::Text(self.name.clone()),
            Cell::Integer(self.count.into()),
            Cell::Fraction(self.count, self.all),
            Cell::Integer(self.spans().into()),
            Cell::integer((self.spans() > 0).then(|| self.total_nanos().cast_signed())),
        ];
        let percentiles =
            [50, 99, 100].map(|percent| Cell::integer(self.percentile_nanos(percent)));
        [&first[..], &percentiles, &self.group].concat()
    }
}

fn columns() -> Vec<Column> {
    vec![
        Column::new("name", Unit::Text),
        Column::new("count", Unit::Count),
        Column::new("share", Unit::Share),
        Column::new("spans", Unit::Count).optional(),
        Column::new("total_ns", Unit::Nanos).optional(),
        Column::new("median_ns", Unit::Nanos).optional(),
        Column::new("p99_ns", Unit::Nanos).titled("99%").optional(),
        Column::new("max_ns", Unit::Nanos).titled("longest").optional(),
    ]
}

pub(crate) fn report(
    inputs: &[Input],
    job: &mut Job<'_>,
    options: &TimelineOptions,
    rows: &ReportOptions,
) -> Result<Report> {
    let groups = Groups::new(rows)?;
    let mut ranking = Ranking::new(groups.columns(columns()), rows)?;
    gather(inputs, job, options, groups)?.iter().for_each(|row| ranking.push(row.cells()));
    Ok(ranking.finish())
}

fn gather(
    inputs: &[Input],
    job: &mut Job<'_>,
    options: &TimelineOptions,
    groups: Groups,
) -> Result<Vec<StatsRow>> {
    let (by_total, mut activity) = (groups.by_span, Activity::new(options));
    let mut tally = Tally::new(groups);
    activity.run(inputs, job, &mut tally, |_| Ok(()))?;
    if let Some(input) = inputs.first() {
        tally.warn_of_missing_fields(&input.outline().path, job);
    }
    let mut rows = tally.into_rows(&activity.threads);
    let all = rows.iter().map(StatsRow::count).sum();
    for row in &mut rows {
        row.all = all;
        row.durations.sort_unstable();
    }
    rows.sort_by_cached_key(|row| {
        let size = if by_total { row.total_nanos() } else { row.count.into() };
        (Reverse(size), row.name.clone(), row.group.clone())
    });
    Ok(rows)
}

impl Stats {
    pub(crate) fn gather(
        inputs: &[Input],
        job: &mut Job<'_>,
        options: &TimelineOptions,
        grouping: Grouping,
    ) -> Result<Self> {
        let key = if grouping == Grouping::Span { GroupKey::Span } else { GroupKey::Event };
        let groups = Groups::new(&ReportOptions::new().with_group(key))?;
        Ok(Self { rows: gather(inputs, job, options, groups)? })
    }

    /// The rows, in the order that the [`Grouping`] gives them.
    pub fn rows(&self) -> &[StatsRow] {
        &self.rows
    }

    /// Writes a table for people. It has columns for spans only if there are any.
    pub fn write_table(&self, out: &mut dyn Write) -> Result<()> {
        self.write(None, out)
    }

    /// Writes CSV, with durations in whole nanoseconds.
    pub fn write_csv(&self, out: &mut dyn Write) -> Result<()> {
        self.write(Some(Layout::Csv(Quoting::Exact)), out)
    }

    /// Writes a JSON array with an object for each row, whose keys are the columns of the CSV.
    pub fn write_json(&self, out: &mut dyn Write) -> Result<()> {
        self.write(Some(Layout::Json), out)
    }

    fn write(&self, layout: Option<Layout>, out: &mut dyn Write) -> Result<()> {
        let rows = Vec::from_iter(self.rows.iter().map(StatsRow::cells));
        Ok(TextWriter::start(out, layout, &columns(), &rows)?.finish()?)
    }
}
