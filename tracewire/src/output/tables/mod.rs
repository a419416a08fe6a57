//! A directory with a typed table for each event name, and one of losses.

mod csv;
mod data_set;
mod earlier;
#[cfg(feature = "parquet")]
mod parquet;

#[cfg(feature = "parquet")]
pub(crate) use parquet::ReportFile;

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use crate::engine::Input;
use crate::engine::tables::{LOSS_TABLE, TableOptions, TableScan};
use crate::input::Inputs;
use crate::{Job, Result};
pub(crate) use data_set::DataSet;

/// A file format for tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TableFormat {
    /// Text with a header line.
    Csv,
    /// Apache Parquet, with structs and lists nested.
    #[cfg(feature = "parquet")]
    Parquet,
}

impl TableFormat {
    fn extension(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            #[cfg(feature = "parquet")]
            Self::Parquet => "parquet",
        }
    }
}

/// Writes each table to its file.
trait TableWriter {
    /// What any thread makes of a batch of rows.
    type Rows: Send + 'static;

    fn options() -> TableOptions;

    fn prepare(rows: RecordBatch) -> Self::Rows;

    /// Gives a table its file. `name` is the name of the table's events.
    fn start(&mut self, table: usize, name: &str, schema: SchemaRef, file: Appender);

    fn push(&mut self, table: usize, rows: Self::Rows) -> Result<()>;

    fn finish(self) -> Result<()>;
}

/// A file that is open only between a write and the next flush, so that there can be thousands.
struct Appender {
    path: PathBuf,
    file: Option<File>,
}

impl Appender {
    fn new(folder: &Path, table: usize) -> Self {
        Self { path: folder.join(table.to_string()), file: None }
    }
}

impl Write for Appender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.file {
            Some(file) => file.write(bytes),
            none => none
                .insert(File::options().create(true).append(true).open(&self.path)?)
                .write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file = None;
        Ok(())
    }
}

/// Writes the tables. `inputs` are all inputs, and those that this shard reads.
pub(crate) fn write(
    job: &mut Job<'_>,
    inputs: (&Inputs, Vec<Input>),
    data_set: DataSet,
) -> Result<()> {
    match data_set.format {
        TableFormat::Csv => write_with(csv::Csv::default(), job, inputs, data_set),
        #[cfg(feature = "parquet")]
        TableFormat::Parquet => write_with(
            parquet::Parquet::new(data_set.draft(), &job.scan.executor)?,
            job,
            inputs,
            data_set,
        ),
    }
}

fn write_with<W: TableWriter>(
    mut writer: W,
    job: &mut Job<'_>,
    inputs: (&Inputs, Vec<Input>),
    data_set: DataSet,
) -> Result<()> {
    let mut tables =
        TableScan::new(inputs, W::options(), W::prepare, &mut job.scan, &mut job.report)?;
    let (mut has_file, mut files) = (vec![false; tables.catalog().tables.len()], Vec::new());
    let mut start = |writer: &mut W, tables: &TableScan<W::Rows>, place: usize| {
        if !std::mem::replace(&mut has_file[place], true) {
            let (table, file) =
                (&tables.catalog().tables[place], Appender::new(data_set.draft(), place));
            files.push((file.path.clone(), table.stem.clone()));
            writer.start(place, &table.name, tables.schema(place), file);
        }
    };
    start(&mut writer, &tables, LOSS_TABLE);
    while let Some(batches) = tables.next(&mut job.scan, &mut job.report)? {
        for (table, rows) in batches {
            start(&mut writer, &tables, table);
            writer.push(table, rows)?;
        }
    }
    writer.finish()?;
    data_set.finish(&files, job)
}
