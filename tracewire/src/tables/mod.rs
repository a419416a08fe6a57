//! A directory with a typed table for each event name, and one of losses.

pub(crate) mod catalog;
mod csv;
mod data_set;
pub(crate) mod names;
#[cfg(feature = "parquet")]
mod parquet;
pub(crate) mod shape;
mod spool;

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::source::{Outline, Source};
use crate::{Fields, Format, Job, Kind, Result};
use catalog::{Catalog, LOSS_TABLE};
pub(crate) use data_set::DataSet;
use spool::Spool;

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

/// Writes the rows of each table to the file that [`Appender::new`] gives it.
trait Store {
    /// Comes once for each table that will have a file, before its rows.
    fn start(&mut self, table: usize) -> Result<()>;

    fn push(&mut self, table: usize, row: &dyn Fields) -> Result<()>;

    fn finish(&mut self) -> Result<()>;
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

/// `recordings` counts those of all shards, which must agree on the columns.
pub(crate) fn write(
    sources: Vec<Box<dyn Source>>,
    recordings: usize,
    job: &mut Job<'_>,
    data_set: DataSet,
) -> Result<()> {
    let (mut catalog, folder) = (Catalog::new(recordings > 1), data_set.draft());
    let outlined = sources.into_iter().map(|source| (source.outline(), source));
    let (mut declaring, undeclared): (Vec<_>, _) =
        outlined.partition(|it| it.0.format == Format::Ctf);
    let declare = |(outline, source): &(Outline, Box<dyn Source>)| -> Vec<usize> {
        let classes = outline.names().zip(source.declared_columns());
        classes.map(|(name, class)| catalog.declare(name, class)).collect()
    };
    let tables_by_class: Vec<_> = declaring.iter().map(declare).collect();

    let mut spool = Spool::new(folder)?;
    for (outline, mut source) in undeclared {
        let name = outline.path.to_string_lossy();
        job.each_event(source.as_mut(), |event| {
            catalog.absorb(event, &name, |table, row| spool.push(table, row))
        })?;
    }

    let mut store: Box<dyn Store> = match data_set.format {
        TableFormat::Csv => Box::new(csv::Csv::new(&catalog.tables, folder)),
        #[cfg(feature = "parquet")]
        TableFormat::Parquet => {
            Box::new(parquet::Parquet::new(&catalog.tables, folder, job.threads)?)
        }
    };
    let mut has_file = vec![false; catalog.tables.len()];
    store.start(LOSS_TABLE)?;
    has_file[LOSS_TABLE] = true;
    let mut push = |table: usize, row: &dyn Fields| {
        if !std::mem::replace(&mut has_file[table], true) {
            store.start(table)?;
        }
        store.push(table, row)
    };
    for ((outline, source), tables) in declaring.iter_mut().zip(tables_by_class) {
        let names: Vec<_> = outline.recordings.iter().map(|it| it.path.to_string_lossy()).collect();
        job.each_event(source.as_mut(), |event| {
            let class = event.origin.class as usize;
            let (table, name) = match event.kind {
                Kind::Loss => (LOSS_TABLE, ""),
                _ => (tables[class], &*names[outline.classes[class].1]),
            };
            catalog.lend(table, event, name, |row| push(table, row))
        })?;
    }
    spool.replay(push)?;
    store.finish()?;
    drop(store);

    let written = catalog.tables.iter().enumerate().filter(|(table, _)| has_file[*table]);
    let files: Vec<_> =
        written.map(|(table, it)| (Appender::new(folder, table).path, &*it.stem)).collect();
    data_set.finish(&files)
}
