//! Reports in each of their formats.

use std::io::Write;

use crate::analysis::report::{Column, Layout, Quoting, Row, TextWriter};
#[cfg(feature = "parquet")]
use crate::output::tables::ReportFile;
use crate::{Report, Result};

/// How a [`Report`] is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReportFormat {
    /// A table for people, with units.
    #[default]
    Table,
    /// A line of titles, and one for each row.
    Csv,
    /// An array with an object for each row.
    Json,
    /// One Parquet file.
    #[cfg(feature = "parquet")]
    Parquet,
}

impl Report {
    /// Writes all rows. `out` needs no buffer.
    ///
    /// # Errors
    ///
    /// If `out` fails, or a time does not fit Parquet's 64 bits.
    pub fn write(&self, format: ReportFormat, out: &mut dyn Write) -> Result<()> {
        let mut writer = ReportWriter::new(format, out);
        writer.write(&self.columns, &self.rows)?;
        writer.finish()
    }
}

/// Writes the rows of a report as they come. `write` must be called at least once, even if with no
/// rows.
pub(crate) struct ReportWriter<'a> {
    format: ReportFormat,
    /// The output, until the first rows start the writer.
    out: Option<&'a mut dyn Write>,
    started: Option<Started<'a>>,
}

enum Started<'a> {
    Text(TextWriter<'a>),
    #[cfg(feature = "parquet")]
    Parquet(Box<ReportFile<'a>>),
}

impl<'a> ReportWriter<'a> {
    pub(crate) fn new(format: ReportFormat, out: &'a mut dyn Write) -> Self {
        Self { format, out: Some(out), started: None }
    }

    pub(crate) fn write(&mut self, columns: &[Column], mut rows: &[Row]) -> Result<()> {
        if let Some(out) = self.out.take() {
            let mut text =
                |out, layout| TextWriter::start(out, layout, columns, std::mem::take(&mut rows));
            self.started = Some(match self.format {
                ReportFormat::Table => Started::Text(text(out, None)?),
                ReportFormat::Csv => Started::Text(text(out, Some(Layout::Csv(Quoting::Exact)))?),
                ReportFormat::Json => Started::Text(text(out, Some(Layout::Json))?),
                #[cfg(feature = "parquet")]
                ReportFormat::Parquet => Started::Parquet(Box::new(ReportFile::new(columns, out)?)),
            });
        }
        match &mut self.started {
            Some(Started::Text(writer)) => Ok(writer.write(rows)?),
            #[cfg(feature = "parquet")]
            Some(Started::Parquet(file)) => file.write(columns, rows),
            None => Ok(()),
        }
    }

    pub(crate) fn finish(self) -> Result<()> {
        match self.started {
            Some(Started::Text(writer)) => Ok(writer.finish()?),
            #[cfg(feature = "parquet")]
            Some(Started::Parquet(file)) => file.finish(),
            None => Ok(()),
        }
    }
}
