//! A report as one Parquet file.

use std::io::{Cursor, Write};

use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::failed;
use super::footer::use_type_defined_orders;
use crate::Result;
use crate::analysis::report::{Column, Row, to_batch, to_schema};

const BATCH_ROWS: usize = 4096;
const ROW_GROUP_ROWS: usize = 1 << 17;

pub(crate) struct ReportFile<'a> {
    /// The Parquet writer needs an output that is `Send`, so its bytes pass through a vector.
    writer: ArrowWriter<Vec<u8>>,
    columns: usize,
    out: &'a mut dyn Write,
}

impl<'a> ReportFile<'a> {
    pub(crate) fn new(columns: &[Column], out: &'a mut dyn Write) -> Result<Self> {
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_column_statistics_enabled("share".into(), EnabledStatistics::None)
            .set_max_row_group_row_count(Some(ROW_GROUP_ROWS));
        let writer = ArrowWriter::try_new(Vec::new(), to_schema(columns), Some(properties.build()));
        Ok(Self { writer: writer.map_err(failed)?, columns: columns.len(), out })
    }

    pub(crate) fn write(&mut self, columns: &[Column], rows: &[Row]) -> Result<()> {
        for rows in rows.chunks(BATCH_ROWS) {
            self.writer.write(&to_batch(columns, rows)?).map_err(failed)?;
            self.out.write_all(&std::mem::take(self.writer.inner_mut()))?;
        }
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<()> {
        let mut rest = Cursor::new(self.writer.into_inner().map_err(failed)?);
        use_type_defined_orders(&mut rest, self.columns)?;
        Ok(self.out.write_all(rest.get_ref()).and_then(|()| self.out.flush())?)
    }
}
