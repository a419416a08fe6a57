use std::fmt;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};

use crate::engine::Input;
use crate::engine::tables::names::LOSSES;
use crate::engine::tables::{Catalog, LOSS_TABLE, TableLayout, TableOptions, TableScan};
use crate::model::filter::nearest_hint;
use crate::output::costs;
use crate::{Error, Query, Result};

impl Query {
    /// Fills only the columns with these names, in this order. With [`tables`](Self::tables), each
    /// table gets the named columns that it has.
    #[must_use]
    pub fn with_columns(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.columns = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Returns a reader of the selected events called `name`, with the columns of the Parquet
    /// export. The selection's limit counts only the events of that name.
    ///
    /// FXT, XRay and apitrace declare no types, so this call reads them once to find the columns,
    /// which are those that the selected events need.
    ///
    /// ```
    /// # #[cfg(feature = "ctf")] {
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/lttng");
    /// use arrow_array::RecordBatchReader;
    /// use tracewire::{OpenOptions, Traces};
    ///
    /// let traces = Traces::open(&[path], &OpenOptions::new())?;
    /// let query = traces.query(|notice| eprintln!("{notice}"));
    /// let ticks = query.with_columns(["time", "index"]).table("sample:tick")?;
    /// assert_eq!(ticks.schema().field(1).name(), "index");
    /// for batch in ticks {
    ///     println!("{} rows", batch?.num_rows());
    /// }
    /// # }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there is no such event or no such column, or an input cannot be read.
    pub fn table(mut self, name: &str) -> Result<TableReader> {
        let layout = self.find_layout(name, false)?;
        self.read_layout(layout, false)
    }

    /// The losses, with the columns of the Parquet export's table `losses`. Of the selection, only
    /// the time range and the shard apply.
    ///
    /// # Errors
    ///
    /// If there is no such column, or an input cannot be read.
    pub fn losses(mut self) -> Result<TableReader> {
        self.scan.begin(&self.inputs, &mut self.report)?;
        self.read_layout(TableLayout::of_losses(), false)
    }

    pub(super) fn find_layout(&mut self, name: &str, names_sources: bool) -> Result<TableLayout> {
        let (ours, limit) =
            (self.scan.begin(&self.inputs, &mut self.report)?, self.scan.selection.limit);
        let only = TableOptions { only: Some(name.to_owned()), names_sources, ..options() };
        let mut tables = self.scan_tables(ours, only.clone())?;
        self.scan.selection.limit = limit;
        // A format without declared types has tables only for the selected events. So read again
        // without the selection, to learn whether the name is wrong and which name is the nearest.
        for options in [only, options()] {
            if tables.catalog().find(name).is_none() {
                let wanted = std::mem::take(&mut self.scan.selection);
                let ours = self.whole_inputs()?;
                tables = self.scan_tables(ours, options)?;
                self.scan.selection = wanted;
            }
        }
        let catalog = tables.catalog();
        let table = catalog.find(name).ok_or_else(|| {
            let hint = nearest_hint(name, catalog.tables.iter().skip(1).map(|it| it.name.as_str()));
            Error::usage(format!("no event is called `{name}`{hint}"))
        })?;
        Ok(TableLayout::of(catalog, table))
    }

    pub(super) fn read_layout(
        mut self,
        layout: TableLayout,
        is_a_part: bool,
    ) -> Result<TableReader> {
        if let Some(unknown) = self.unknown_column([layout.schema()]) {
            let name = layout.event().unwrap_or(LOSSES);
            return Err(Error::usage(format!("`{name}` has no column {unknown}")));
        }
        let mut ours = self.whole_inputs()?;
        if layout.event().is_none() {
            self.scan.selection.criteria = Default::default();
            self.scan.selection.limit = None;
        }
        // The filters' fields are known to be declared, though perhaps only by events of other names.
        if !self.inputs.inventory.is_live && ours.iter().all(|it| it.outline().classes.is_some()) {
            self.scan.selection.criteria.misses.see_fields(|_| true);
        }
        // Inputs that declare their classes go first, because the export lists losses in that
        // order.
        ours.sort_by_key(|input| input.outline().classes.is_none());
        ours.iter_mut()
            .for_each(|input| input.is_optional |= is_a_part && input.outline().classes.is_none());
        let options = TableOptions {
            columns: self.columns.take(),
            layout: Some(layout.clone()),
            ..options()
        };
        let tables = self.scan_tables(ours, options)?;
        let table = layout.event().and_then(|name| tables.catalog().find(name));
        let schema = tables.schema(table.unwrap_or(LOSS_TABLE));
        Ok(TableReader { schema, tables: Tables::new(self, tables, table.is_none()) })
    }

    /// The tables of all event names in one pass. Each item is a name, and the next rows of its table.
    /// If there are more names than tables, the rest share the table `others~`, as in the Parquet
    /// export.
    ///
    /// ```
    /// # #[cfg(feature = "ctf")] {
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/lttng");
    /// use std::collections::BTreeMap;
    /// use tracewire::{OpenOptions, Traces};
    ///
    /// let traces = Traces::open(&[path], &OpenOptions::new())?;
    /// let mut rows = BTreeMap::<String, usize>::new();
    /// for table in traces.query(|notice| eprintln!("{notice}")).tables()? {
    ///     let (name, batch) = table?;
    ///     *rows.entry(name).or_default() += batch.num_rows();
    /// }
    /// assert!(rows["sample:tick"] > 0);
    /// # }
    /// # Ok::<(), tracewire::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If no table has a wanted column, or an input cannot be read.
    pub fn tables(mut self) -> Result<Tables> {
        let ours = self.scan.begin(&self.inputs, &mut self.report)?;
        let options = TableOptions { columns: self.columns.clone(), ..options() };
        let tables = self.scan_tables(ours, options)?;
        let (catalog, count) = (tables.catalog(), tables.catalog().tables.len());
        let schemas = (1..count).map(|table| TableLayout::of(catalog, table).schema());
        if let Some(unknown) = self.unknown_column(schemas).filter(|_| count > 1) {
            return Err(Error::usage(format!("no table has a column {unknown}")));
        }
        Ok(Tables::new(self, tables, false))
    }

    /// Names the first wanted column that none of `schemas` has, and the one most like it.
    fn unknown_column(&self, schemas: impl IntoIterator<Item = SchemaRef>) -> Option<String> {
        let (wanted, schemas) = (self.columns.as_ref()?, Vec::from_iter(schemas));
        let names = || schemas.iter().flat_map(|it| it.fields()).map(|it| it.name().as_str());
        let unknown = wanted.iter().find(|wanted| names().all(|name| name != *wanted))?;
        Some(format!("`{unknown}`{}", nearest_hint(unknown, names())))
    }

    /// Returns the inputs for a later pass. A live input is replaced by its copy on disk, which
    /// ends where the selection does.
    fn whole_inputs(&mut self) -> Result<Vec<Input>> {
        self.scan.ours(self.inputs.spooled(&self.scan.selection, &mut self.report)?)
    }

    fn scan_tables(
        &mut self,
        ours: Vec<Input>,
        options: TableOptions,
    ) -> Result<TableScan<RecordBatch>> {
        TableScan::new((&self.inputs, ours), options, |rows| rows, &mut self.scan, &mut self.report)
    }
}

fn options() -> TableOptions {
    TableOptions { cost: costs::PARQUET, ..TableOptions::default() }
}

/// An iterator over the rows of all tables of a [`Query`]. It ends after an error.
pub struct Tables {
    /// This is `None` once the iterator has ended.
    reading: Option<(TableScan<RecordBatch>, Query)>,
    ready: std::vec::IntoIter<(usize, RecordBatch)>,
    /// Whether the iterator yields the table of losses instead of the tables of events.
    gives_losses: bool,
}

impl Tables {
    fn new(query: Query, tables: TableScan<RecordBatch>, gives_losses: bool) -> Self {
        Self { reading: Some((tables, query)), ready: Vec::new().into_iter(), gives_losses }
    }
}

impl Iterator for Tables {
    type Item = Result<(String, RecordBatch)>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (tables, Query { scan, report, .. }) = self.reading.as_mut()?;
            let is_given = |(table, _): &(usize, _)| (*table == LOSS_TABLE) == self.gives_losses;
            if let Some((table, rows)) = self.ready.find(is_given) {
                return Some(Ok((name_of(tables.catalog(), table), rows)));
            }
            match tables.next(scan, report) {
                Ok(Some(batches)) => self.ready = batches.into_iter(),
                end => {
                    let error = end.inspect(|_| scan.finish(report)).err();
                    self.reading = None;
                    return error.map(Err);
                }
            }
        }
    }
}

/// Returns the name of a table. The overflow table, which holds the names that got no table of
/// their own, gets `~` appended until no event has its name.
fn name_of(catalog: &Catalog, table: usize) -> String {
    let mut name = catalog.tables[table].name.clone();
    if catalog.find(&name) != Some(table) {
        name.push('~');
        while catalog.find(&name).is_some() {
            name.push('~');
        }
    }
    name
}

impl fmt::Debug for Tables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tables").finish_non_exhaustive()
    }
}

/// The rows of one table. A failure is an [`ArrowError::ExternalError`] that holds an [`Error`].
#[derive(Debug)]
pub struct TableReader {
    schema: SchemaRef,
    tables: Tables,
}

impl Iterator for TableReader {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(
            self.tables
                .next()?
                .map(|(_, rows)| rows)
                .map_err(|error| ArrowError::ExternalError(error.into())),
        )
    }
}

impl RecordBatchReader for TableReader {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}
