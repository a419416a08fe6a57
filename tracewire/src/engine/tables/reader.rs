//! Reads all inputs as tables.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, SchemaRef};

use super::rows::TableBuilder;
use super::{Catalog, Flavor, LOSS_TABLE};
use crate::engine::{Input, Pass, Report, Scan};
use crate::input::{Batch, Inputs, Request};
use crate::model::memory::Cost;
use crate::model::pool::Pool;
use crate::model::slot;
use crate::model::text::RecentNames;
use crate::{Error, Result};

/// Batches are large because each column of each table has a cost for every batch, and a kernel
/// trace has hundreds of tables.
const BATCH_EVENTS: usize = 8192;

#[derive(Clone, Debug, Default)]
pub(crate) struct TableOptions {
    pub(crate) flavor: Flavor,
    /// If set, only the columns with these titles are filled, in this order.
    pub(crate) columns: Option<Vec<String>>,
    /// If set, only the events with this name are read.
    pub(crate) only: Option<String>,
    /// Whether to add the column `source` even if there is only one recording.
    pub(crate) names_sources: bool,
    /// If set, only this table is read, and no first pass looks for its columns.
    #[cfg(feature = "arrow-60")]
    pub(crate) layout: Option<super::TableLayout>,
    pub(crate) cost: Cost,
}

/// Reads the inputs as tables, and yields the result of `finish` for each batch of each table.
/// `finish` may run on any thread.
pub(crate) struct TableScan<T> {
    shared: Arc<Shared<T>>,
    /// The inputs still to be read. If the first pass has already counted an input's events, it
    /// comes with the limit that was left for it.
    inputs: VecDeque<(Input, Option<Option<u64>>)>,
    pass: Option<Pass<Vec<(usize, T)>>>,
}

struct Shared<T> {
    catalog: Catalog,
    options: TableOptions,
    /// For each input, the table of each class that it declares.
    tables_by_class: Vec<Vec<usize>>,
    builders: Pool<Vec<Option<TableBuilder>>>,
    finish: fn(RecordBatch) -> T,
}

impl<T: Send + 'static> TableScan<T> {
    /// Works out the tables of `ours`. This takes a first pass over the inputs that declare no
    /// types.
    pub(crate) fn new(
        (all, ours): (&Inputs, Vec<Input>),
        options: TableOptions,
        finish: fn(RecordBatch) -> T,
        scan: &mut Scan,
        report: &mut Report<'_>,
    ) -> Result<Self> {
        let (all, ours) = scan.whole((all, ours), report)?;
        // All shards and partitions must agree on the columns.
        let recordings = all.traces().map(|it| it.recordings.len()).sum::<usize>();
        let mut catalog = Catalog::new(options.names_sources || recordings > 1);
        let tables_by_class = all.sources.iter().map(|source| {
            let classes = source.outline().names().zip(source.declared_columns());
            classes.map(|(name, class)| catalog.declare(name, class)).collect()
        });
        let tables_by_class = tables_by_class.collect();
        scan.selection.criteria.only =
            options.only.clone().map(|name| Arc::new(BTreeSet::from([name])));
        #[cfg(not(feature = "arrow-60"))]
        let has_columns = false;
        #[cfg(feature = "arrow-60")]
        let has_columns = options.layout.as_ref().is_some_and(|layout| {
            layout.impose(&mut catalog);
            let only = layout.event().map(str::to_owned);
            scan.selection.criteria.only = Some(Arc::new(BTreeSet::from_iter(only)));
            true
        });

        let (declared, undeclared): (Vec<_>, _) =
            ours.into_iter().partition(|it| has_columns || it.outline().classes.is_some());
        let mut inputs: VecDeque<_> = declared.into_iter().map(|input| (input, None)).collect();
        let mut recent = RecentNames::default();
        for input in undeclared {
            let (request, limit) = (
                Request { is_preliminary: true, ..Request::events(options.cost) },
                scan.selection.limit,
            );
            for batch in scan.batches(&input, request, report)? {
                let batch = batch?;
                batch.for_each(|event| {
                    catalog.absorb(event, &mut recent);
                    Ok(())
                })?;
                scan.spend(batch.count);
            }
            inputs.push_back((input, Some(limit)));
        }
        let shared = Arc::new(Shared {
            catalog,
            options,
            tables_by_class,
            builders: Pool::default(),
            finish,
        });
        Ok(Self { shared, inputs, pass: None })
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        &self.shared.catalog
    }

    pub(crate) fn schema(&self, table: usize) -> SchemaRef {
        TableBuilder::new(&self.catalog().tables[table], &self.shared.options).schema
    }

    /// The next rows of some of the tables.
    pub(crate) fn next(
        &mut self,
        scan: &mut Scan,
        report: &mut Report<'_>,
    ) -> Result<Option<Vec<(usize, T)>>> {
        while let Some((input, own_limit)) = self.inputs.front() {
            let pass = match &mut self.pass {
                Some(pass) => pass,
                none => {
                    let request = Request {
                        batch_events: BATCH_EVENTS,
                        ..Request::events(self.shared.options.cost)
                    };
                    let limit = scan.selection.limit;
                    scan.selection.limit = own_limit.unwrap_or(limit);
                    let pass = scan.pass(input, request, report);
                    scan.selection.limit = limit;
                    none.insert(pass?)
                }
            };
            let prepare = |_: &mut Batch| {
                let (shared, source, place) =
                    (self.shared.clone(), input.source.clone(), input.place);
                Ok(move |batch: &Batch| shared.tables_of(batch, source.outline(), place))
            };
            if let Some(tables) = pass.next(report, prepare)? {
                return Ok(Some(tables));
            }
            scan.spend(if own_limit.is_none() { pass.events } else { 0 });
            self.shared.catalog.wild_times.report(&input.outline().path, pass.events, report)?;
            self.pass = None;
            self.inputs.pop_front();
        }
        Ok(None)
    }
}

impl<T> Shared<T> {
    fn tables_of(
        &self,
        batch: &Batch,
        outline: &crate::input::Outline,
        place: usize,
    ) -> Result<Vec<(usize, T)>> {
        let (mut builders, mut tables) = (self.builders.take(), Vec::new());
        let (source, mut filled) = (outline.path.to_string_lossy(), Vec::new());
        let changed = |cause: ArrowError| {
            Error::input(&outline.path, format_args!("it makes no table: {cause}"))
        };
        #[cfg(feature = "ctf")]
        if let Some(events) = batch.events_of().filter(|_| !batch.has_inferred_fields()) {
            tables = self
                .ctf_tables(events, outline, &self.tables_by_class[place], &mut builders)
                .map_err(changed)?;
        }
        let mut push = |table, event: &crate::Event<'_>, source: &str| {
            let builder = self.builder(&mut builders, table);
            filled.extend((builder.rows == 0).then_some(table));
            builder.push(event, source);
        };
        if outline.classes.is_none() || batch.has_inferred_fields() {
            let mut recent = RecentNames::default();
            let sources =
                Vec::from_iter(outline.recordings.iter().map(|it| it.path.to_string_lossy()));
            let unknown = || Error::input(&outline.path, "it has changed while it was read");
            batch.for_each(|event| {
                if self.catalog.wild_times.admits(event.time, event.duration) {
                    let table = self.catalog.table_of(event, &mut recent).ok_or_else(unknown)?;
                    let class =
                        outline.classes.as_ref().map(|all| &all[event.origin.class as usize]);
                    push(table, event, class.map_or(&source, |class| &sources[class.1]));
                }
                Ok(())
            })?;
        }
        batch.losses().for_each(|loss| push(LOSS_TABLE, &loss, &source));
        for table in filled {
            tables.push((table, self.builder(&mut builders, table).finish().map_err(changed)?));
        }
        Ok(tables.into_iter().map(|(table, rows)| (table, (self.finish)(rows))).collect())
    }

    #[inline]
    fn builder<'a>(
        &self,
        builders: &'a mut Vec<Option<TableBuilder>>,
        table: usize,
    ) -> &'a mut TableBuilder {
        slot(builders, table)
            .get_or_insert_with(|| TableBuilder::new(&self.catalog.tables[table], &self.options))
    }

    #[cfg(feature = "ctf")]
    fn ctf_tables(
        &self,
        events: &crate::input::formats::ctf::CtfEvents,
        outline: &crate::input::Outline,
        tables_by_class: &[usize],
        builders: &mut Vec<Option<TableBuilder>>,
    ) -> Result<Vec<(usize, RecordBatch)>, ArrowError> {
        use ctf_reader::Rows;

        let mut classes = Rows::by_class(
            events.iter().filter(|it| self.catalog.wild_times.admits(it.time(), None)),
        );
        let table_of = |rows: &Rows<'_>| tables_by_class[rows.class().index()];
        classes.sort_by_key(table_of);
        let table = |classes: &[Rows<'_>]| {
            let builder = self.builder(builders, table_of(&classes[0]));
            for rows in classes {
                let recording =
                    outline.classes.as_ref().map_or(0, |all| all[rows.class().index()].1);
                builder.push_rows(rows, &outline.recordings[recording].path.to_string_lossy());
            }
            let mut batch = builder.finish()?;
            // Classes of one name share a table, so their rows must be put back into time order.
            if classes.len() > 1 && batch.num_columns() > 0 {
                let mut order: Vec<_> = classes.iter().flat_map(Rows::places).zip(0..).collect();
                order.sort();
                let order =
                    arrow_array::UInt32Array::from_iter_values(order.into_iter().map(|it| it.1));
                batch = arrow_select::take::take_record_batch(&batch, &order)?;
            }
            Ok((table_of(&classes[0]), batch))
        };
        classes.chunk_by(|a, b| table_of(a) == table_of(b)).map(table).collect()
    }
}
