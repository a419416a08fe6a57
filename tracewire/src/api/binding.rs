//! Items that only the Python package needs. The package is built from the same tree as this crate,
//! so nothing here is promised to other users, and any release may change it.

use std::path::Path;

use arrow_array::RecordBatch;

pub use super::partition::{PartitionGroup, partition_groups};
use crate::analysis::report::to_batch;
use crate::analysis::spans;
pub use crate::engine::tables::TableLayout;
use crate::{Format, Job, Query, ReportOptions, Result, TableReader, TimelineOptions, Traces};

/// The most rows in one batch of sorted spans. The text of one column must stay under 2 GiB.
const SORTED_BATCH_ROWS: usize = 1 << 14;

/// The path and the format of each trace that was found. Nothing is read for it.
pub fn paths_and_formats(traces: &Traces) -> impl Iterator<Item = (&Path, Format)> {
    let outlines = traces.inputs.traces();
    outlines.flat_map(|it| it.recordings.iter().map(|trace| (trace.path.as_path(), it.format)))
}

/// The columns that [`Query::table`] would give, and always one called `source`. For CTF, only the
/// metadata is read.
///
/// # Errors
///
/// If there is no such event, or an input cannot be read.
pub fn table_layout(mut query: Query, name: &str) -> Result<TableLayout> {
    query.find_layout(name, true)
}

/// Reads a table with a known layout, so that a process that has opened only some of the inputs
/// still produces the columns of all of them. The selection is not checked again. An input that
/// cannot be read is reported as damage, as it would be if the other inputs were open too.
///
/// # Errors
///
/// If there is no such column.
pub fn table_with_layout(query: Query, layout: &TableLayout) -> Result<TableReader> {
    query.read_layout(layout.clone(), true)
}

/// Returns the rows of [`Traces::spans`] as Arrow, in at least one batch. Unless the rows must be
/// sorted, this takes a fraction of the memory of a [`Report`](crate::Report).
///
/// # Errors
///
/// If an input cannot be read, or a time does not fit 64 bits.
pub fn span_batches(
    traces: Traces,
    job: &mut Job<'_>,
    options: &TimelineOptions,
    rows: &ReportOptions,
) -> Result<Vec<RecordBatch>> {
    traces.check_early(|job| spans::gather(&[], job, options, rows, |_, _| Ok(())))?;
    let mut batches = Vec::new();
    let rest = job.run(&traces.inputs, |job, inputs| {
        spans::gather(&inputs, job, options, rows, |columns, rows| {
            to_batch(columns, &rows).map(|batch| batches.push(batch))
        })
    })?;
    for rows in rest.rows.chunks(SORTED_BATCH_ROWS).chain(rest.rows.is_empty().then_some(&[][..])) {
        batches.push(to_batch(&rest.columns, rows)?);
    }
    Ok(batches)
}
