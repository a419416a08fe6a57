//! Counts of calls, draws and blob bytes, per function and per frame.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::io::Write;

use apitrace_fmt::{Call, Function};

use super::report::{self, Cell, Printer, Quoting};
use crate::engine::Input;
use crate::input::formats::apitrace::{ApitraceEvents, Counts, Place};
use crate::input::{Need, Request};
use crate::{Job, Result};

/// The width is fixed so that rows can be written as they come. It is enough for a terabyte.
const COLUMN_WIDTH: usize = 12;

/// What a row of [`Trace::write_stats`](crate::apitrace::Trace::write_stats) stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grouping {
    /// A function. The most called comes first.
    Function,
    /// A frame. The calls after the last end of a frame make a row too.
    Frame,
}

/// How [`Trace::write_stats`](crate::apitrace::Trace::write_stats) lays its rows out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// Aligned columns.
    Table,
    /// Comma-separated values.
    Csv,
}

#[derive(Debug, Default)]
struct PerFunction(HashMap<usize, (Function, Counts)>);

impl PerFunction {
    fn add(&mut self, call: Call<'_>) {
        let function = call.function();
        let entry = self.0.entry(function.key());
        entry.or_insert_with(|| (function.clone(), Counts::default())).1 += Counts::of(call);
    }

    /// Adds up the counts by name, since several signatures may share one.
    fn by_name(self) -> BTreeMap<String, Counts> {
        let mut merged = BTreeMap::<_, Counts>::new();
        for (function, counts) in self.0.into_values() {
            *merged.entry(function.name().to_owned()).or_default() += counts;
        }
        merged
    }
}

struct Frame {
    number: u64,
    first_call: u64,
    last_call: u64,
    counts: Counts,
}

/// Calls `visit` with each selected call.
pub(crate) fn for_each_call(
    job: &mut Job<'_>,
    input: &Input,
    request: Request,
    mut visit: impl FnMut(Call<'_>, Place) -> Result<()>,
) -> Result<()> {
    let read = job.for_each_batch(input, request, |batch| {
        batch
            .events_of()
            .into_iter()
            .flat_map(ApitraceEvents::iter)
            .try_for_each(|(call, place)| visit(call, place))
    });
    read.map(drop)
}

impl Layout {
    fn of(self, figures: usize) -> report::Layout {
        match self {
            Self::Table => report::Layout::of_widths(vec![COLUMN_WIDTH; figures]),
            Self::Csv => report::Layout::Csv(Quoting::Printable),
        }
    }
}

pub(crate) fn write_functions(
    job: &mut Job<'_>,
    input: &Input,
    layout: Layout,
    out: &mut dyn Write,
) -> Result<()> {
    let mut functions = PerFunction::default();
    for_each_call(job, input, Request::new(Need::Events), |call, _| {
        functions.add(call);
        Ok(())
    })?;
    let mut functions: Vec<_> = functions.by_name().into_iter().collect();
    functions.sort_by_key(|(_, counts)| Reverse(counts.calls));
    // In CSV the name comes first. In a table it comes last, where it needs no fixed width.
    let (mut titles, turn) =
        (["function", "calls", "draws", "blob_bytes"], usize::from(layout == Layout::Table));
    titles.rotate_left(turn);
    let cells = |(name, Counts { calls, draws, blob_bytes })| {
        let mut cells =
            vec![Cell::Text(name), Cell::of(calls), Cell::of(draws), Cell::of(blob_bytes)];
        cells.rotate_left(turn);
        cells
    };
    Ok(Printer::write(
        out,
        layout.of(3),
        &titles,
        &Vec::from_iter(functions.into_iter().map(cells)),
    )?)
}

pub(crate) fn write_frames(
    job: &mut Job<'_>,
    input: &Input,
    layout: Layout,
    out: &mut dyn Write,
) -> Result<()> {
    let titles = ["frame", "first_call", "last_call", "calls", "draws", "blob_bytes"];
    let mut report = Printer::start(out, layout.of(titles.len()), &titles)?;
    let mut write = |Frame { number, first_call, last_call, counts }| {
        let Counts { calls, draws, blob_bytes } = counts;
        report.row(&[number, first_call, last_call, calls, draws, blob_bytes].map(Cell::of))
    };
    let mut open: Option<Frame> = None;
    for_each_call(job, input, Request::new(Need::Events), |call, place| {
        open.take_if(|frame| frame.number != place.frame).map_or(Ok(()), &mut write)?;
        let frame = open.get_or_insert(Frame {
            number: place.frame,
            first_call: u64::MAX,
            last_call: 0,
            counts: Counts::default(),
        });
        frame.first_call = frame.first_call.min(call.number());
        frame.last_call = frame.last_call.max(call.number());
        frame.counts += Counts::of(call);
        Ok(())
    })?;
    open.map_or(Ok(()), write)?;
    Ok(report.finish()?)
}
