//! One Parquet file.

use std::fs::File;
use std::io::Write;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves,
};
use parquet::errors::Result;
use parquet::file::writer::SerializedFileWriter;

use super::footer::use_type_defined_orders;
use super::schema;
use crate::output::tables::Appender;

/// Encoded columns.
pub(super) type RowGroup = Vec<ArrowColumnChunk>;

type Writer = (SerializedFileWriter<Appender>, ArrowRowGroupWriterFactory);

pub(super) struct TableFile {
    pub(super) schema: SchemaRef,
    name: String,
    file: Appender,
    /// The writer is made only when there are rows, because the encodings are chosen from them.
    writer: Option<Writer>,
    row_groups: usize,
}

impl TableFile {
    /// `name` is the name of the table's events.
    pub(super) fn new(name: &str, schema: SchemaRef, file: Appender) -> Self {
        Self { schema, name: name.to_owned(), file, writer: None, row_groups: 0 }
    }

    fn open(&self, rows: &[RecordBatch]) -> Result<Writer> {
        let columns = schema::descriptor(&self.schema)?;
        let options = ArrowWriterOptions::new()
            .with_properties(schema::properties(&columns, &self.name, rows))
            .with_parquet_schema(columns)
            .with_skip_arrow_metadata(true);
        let file = Appender { path: self.file.path.clone(), file: None };
        ArrowWriter::try_new_with_options(file, self.schema.clone(), options)?
            .into_serialized_writer()
    }

    /// The work of making a row group of `rows`, which any thread can do.
    pub(super) fn encoder(
        &mut self,
        rows: Vec<RecordBatch>,
    ) -> Result<impl FnOnce() -> Result<RowGroup> + use<>> {
        let writer = self.writer.take().map_or_else(|| self.open(&rows), Ok)?;
        let mut columns = self.writer.insert(writer).1.create_column_writers(self.row_groups)?;
        self.row_groups += 1;
        let schema = self.schema.clone();
        Ok(move || {
            let mut group = Vec::new();
            // One field after the other keeps each encoder's dictionary and buffers in the cache.
            for (place, field) in schema.fields().iter().enumerate() {
                let mut leaves = 0;
                for rows in &rows {
                    let values = compute_leaves(field, rows.column(place))?;
                    values
                        .iter()
                        .zip(&mut columns)
                        .try_for_each(|(leaf, column)| column.write(leaf))?;
                    leaves = values.len();
                }
                columns
                    .drain(..leaves)
                    .try_for_each(|column| column.close().map(|it| group.push(it)))?;
            }
            Ok(group)
        })
    }

    pub(super) fn append(&mut self, columns: RowGroup) -> Result<()> {
        let Some((file, _)) = &mut self.writer else { return Ok(()) };
        let mut group = file.next_row_group()?;
        columns.into_iter().try_for_each(|column| column.append_to_row_group(&mut group))?;
        group.close()?;
        Ok(file.flush()?)
    }

    pub(super) fn finish(mut self) -> Result<()> {
        let (file, _) = self.writer.take().map_or_else(|| self.open(&[]), Ok)?;
        let columns = file.schema_descr().num_columns();
        file.into_inner()?.flush()?;
        let mut file = File::options().read(true).write(true).open(&self.file.path)?;
        Ok(use_type_defined_orders(&mut file, columns)?)
    }
}
