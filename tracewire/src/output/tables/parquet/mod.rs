//! Writes tables as Parquet. Any thread encodes a whole row group, and the calling thread appends
//! it to its file.

mod file;
mod footer;
mod report;
mod schema;

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Display;
use std::fs::File;
use std::io::{BufWriter, Seek, SeekFrom, Write};
use std::path::Path;

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, SchemaRef};
use arrow_select::concat::concat_batches;

use super::{Appender, TableWriter};
use crate::engine::tables::TableOptions;
use crate::engine::{Executor, Task};
use crate::output::costs;
use crate::{Error, ErrorKind, Result};
use file::{RowGroup, TableFile};
pub(super) use footer::event_of;
pub(crate) use report::ReportFile;

/// The size of a row group, measured as Arrow holds the rows in memory.
const ROW_GROUP_BYTES: usize = 8 << 20;
/// The most that all tables together may hold in memory. Beyond it, rows wait on disk. A thousand
/// tables would otherwise get row groups so small that their metadata fills the memory instead.
const HELD_BYTES: usize = 48 << 20;
/// When memory is short, a table that holds this much gets its row group early instead of waiting
/// on disk.
const FAIR_GROUP_BYTES: usize = 2 << 20;
/// What the row groups that are being encoded may hold.
const ENCODING_BYTES: usize = 96 << 20;

pub(super) struct Parquet {
    tables: BTreeMap<usize, Table>,
    held_bytes: usize,
    parking: File,
    executor: Executor,
    /// The row groups that are being encoded, each with its table and its size.
    encoding: VecDeque<(usize, usize, Task<parquet::errors::Result<RowGroup>>)>,
}

struct Table {
    file: TableFile,
    rows: Vec<RecordBatch>,
    held_bytes: usize,
    /// Where its earlier rows lie in the parking file.
    parked_at: Vec<u64>,
    parked_bytes: usize,
}

#[cold]
fn failed(cause: impl Display) -> Error {
    Error::new(ErrorKind::Output, format_args!("cannot write Parquet: {cause}"))
}

impl Parquet {
    pub(super) fn new(folder: &Path, executor: &Executor) -> Result<Self> {
        Ok(Self {
            tables: BTreeMap::new(),
            held_bytes: 0,
            parking: tempfile::tempfile_in(folder)?,
            executor: executor.clone(),
            encoding: VecDeque::new(),
        })
    }

    /// Starts to encode all rows that the table at `place` has.
    fn encode(&mut self, place: usize) -> Result<()> {
        let Some(table) = self.tables.get_mut(&place) else { return Ok(()) };
        let size_bytes = table.held_bytes + table.parked_bytes;
        self.held_bytes -= table.held_bytes;
        let rows = table.take_rows(&self.parking).map_err(failed)?;
        if !rows.is_empty() {
            let work = table.file.encoder(rows).map_err(failed)?;
            self.encoding.push_back((place, size_bytes, self.executor.spawn_long(work)));
        }
        // The memory check allows for one large event at a time, so wait for a group that holds
        // one.
        let max_groups =
            if size_bytes > 3 * ROW_GROUP_BYTES { 0 } else { 2 * (self.executor.threads() - 1) };
        while self.encoding.len() > max_groups
            || self.encoding.iter().map(|it| it.1).sum::<usize>() > ENCODING_BYTES
        {
            self.append_oldest()?;
        }
        Ok(())
    }

    fn append_oldest(&mut self) -> Result<()> {
        let Some((place, _, task)) = self.encoding.pop_front() else { return Ok(()) };
        let group = task.join().map_err(failed)?;
        self.tables.get_mut(&place).map_or(Ok(()), |table| table.file.append(group).map_err(failed))
    }

    #[cold]
    fn make_room(&mut self) -> Result<()> {
        let mut fair = Vec::new();
        for (&place, table) in self.tables.iter_mut().filter(|(_, table)| table.held_bytes > 0) {
            if table.held_bytes >= FAIR_GROUP_BYTES {
                fair.push(place);
            } else {
                self.held_bytes -= table.held_bytes;
                table.park(&self.parking).map_err(failed)?;
            }
        }
        fair.into_iter().try_for_each(|place| self.encode(place))
    }
}

impl Table {
    /// Moves the rows in memory to the end of `file`.
    fn park(&mut self, mut file: &File) -> Result<(), ArrowError> {
        let rows = concat_batches(&self.file.schema, &std::mem::take(&mut self.rows))?;
        self.parked_at.push(file.seek(SeekFrom::End(0))?);
        let mut writer = StreamWriter::try_new(BufWriter::new(file), &self.file.schema)?;
        writer.write(&rows)?;
        writer.into_inner()?.flush()?;
        (self.held_bytes, self.parked_bytes) =
            (0, self.parked_bytes + rows.get_array_memory_size());
        Ok(())
    }

    /// Takes the rows that are parked in `file`, and then those in memory.
    fn take_rows(&mut self, mut file: &File) -> Result<Vec<RecordBatch>, ArrowError> {
        let mut rows = Vec::new();
        for offset in self.parked_at.drain(..) {
            file.seek(SeekFrom::Start(offset))?;
            rows.extend(StreamReader::try_new_buffered(file, None)?.next().transpose()?);
        }
        rows.append(&mut self.rows);
        (self.held_bytes, self.parked_bytes) = (0, 0);
        Ok(rows)
    }
}

impl TableWriter for Parquet {
    /// The rows, and their size in bytes.
    type Rows = (RecordBatch, usize);

    fn options() -> TableOptions {
        TableOptions { cost: costs::PARQUET, ..TableOptions::default() }
    }

    fn prepare(rows: RecordBatch) -> Self::Rows {
        let size_bytes = rows.get_array_memory_size();
        (rows, size_bytes)
    }

    fn start(&mut self, place: usize, name: &str, schema: SchemaRef, file: Appender) {
        let file = TableFile::new(name, schema, file);
        let table =
            Table { file, rows: Vec::new(), held_bytes: 0, parked_at: Vec::new(), parked_bytes: 0 };
        self.tables.insert(place, table);
    }

    fn push(&mut self, place: usize, (rows, size_bytes): Self::Rows) -> Result<()> {
        let Some(table) = self.tables.get_mut(&place) else { return Ok(()) };
        table.rows.push(rows);
        (table.held_bytes, self.held_bytes) =
            (table.held_bytes + size_bytes, self.held_bytes + size_bytes);
        if table.held_bytes + table.parked_bytes >= ROW_GROUP_BYTES {
            self.encode(place)?;
        }
        if self.held_bytes >= HELD_BYTES { self.make_room() } else { Ok(()) }
    }

    fn finish(mut self) -> Result<()> {
        Vec::from_iter(self.tables.keys().copied())
            .into_iter()
            .try_for_each(|place| self.encode(place))?;
        (0..self.encoding.len()).try_for_each(|_| self.append_oldest())?;
        self.tables.into_values().try_for_each(|table| table.file.finish().map_err(failed))
    }
}
