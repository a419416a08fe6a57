//! Hands Arrow data to Python through the C stream interface, which copies none of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::{ArrowError, DataType, FieldRef, Schema, SchemaRef};
use arrow_select::concat::concat_batches;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use tracewire::{Error, Result, TableReader, Tables};

use crate::live::LiveInput;
use crate::reading::{Reading, Sink};

/// Batches with fewer rows than this are joined. A rare event has few rows in each batch, and
/// Python then spends more on the batch than on its rows.
const SMALL_BATCH_ROWS: usize = 256;
/// This many small batches are joined into one.
const JOINED_BATCHES: usize = 64;

/// The batches of one table.
#[pyclass(frozen, module = "tracewire._native")]
pub(crate) struct Batches {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

impl Batches {
    pub(crate) fn new(schema: SchemaRef, batches: Vec<RecordBatch>) -> Self {
        Self { schema, batches }
    }

    /// Takes the schema from the first batch, so `batches` must not be empty.
    pub(crate) fn of(batches: Vec<RecordBatch>) -> Self {
        Self::new(batches[0].schema(), batches)
    }

    pub(crate) fn read(table: TableReader) -> Result<Self> {
        let schema = table.schema();
        Ok(Self::new(schema, table.map(|it| it.map_err(cause)).collect::<Result<_>>()?))
    }

    pub(crate) fn read_each(tables: Tables) -> Result<BTreeMap<String, Self>> {
        let mut all = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
        for table in tables {
            let (name, batch) = table?;
            let (done, small) = all.entry(name).or_default();
            if batch.num_rows() >= SMALL_BATCH_ROWS {
                join(small, done);
                done.push(batch);
            } else {
                small.push(batch);
                if small.len() == JOINED_BATCHES {
                    join(small, done);
                }
            }
        }
        all.values_mut().for_each(|(done, small)| join(small, done));
        Ok(all.into_iter().map(|(name, (batches, _))| (name, Self::of(batches))).collect())
    }
}

/// Joins the `small` batches and moves them to `done`. They stay separate if their data would
/// overflow the offsets of one batch.
fn join(small: &mut Vec<RecordBatch>, done: &mut Vec<RecordBatch>) {
    match &small[..] {
        [first, _, ..] if let Ok(joined) = concat_batches(first.schema_ref(), &*small) => {
            done.push(joined);
            small.clear();
        }
        _ => done.append(small),
    }
}

#[pymethods]
impl Batches {
    /// Ignores the requested schema, as the protocol allows.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        #[allow(unused_variables, reason = "callers give it by this name")]
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        let schema = Schema::new(Vec::from_iter(self.schema.fields().iter().map(without_nul)));
        let reader =
            RecordBatchIterator::new(self.batches.clone().into_iter().map(Ok), schema.into());
        PyCapsule::new_with_value(
            py,
            FFI_ArrowArrayStream::new(Box::new(reader)),
            c"arrow_array_stream",
        )
    }
}

/// Escapes NULs in field names. A name from a trace may hold one, and the C interface would end the
/// name there.
fn without_nul(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Struct(members) => DataType::Struct(members.iter().map(without_nul).collect()),
        DataType::List(element) => DataType::List(without_nul(element)),
        plain => plain.clone(),
    };
    let name = field.name().replace('\0', "\\x00");
    Arc::new(field.as_ref().clone().with_name(name).with_data_type(data_type))
}

/// Yields an empty table, which carries the schema, and then a table for each batch.
#[pyclass(module = "tracewire._native")]
pub(crate) struct BatchIterator(Reading<Batches>);

impl BatchIterator {
    pub(crate) fn start(
        live: Option<LiveInput>,
        open: impl FnOnce(&Sink<Batches>) -> Result<TableReader> + Send + 'static,
    ) -> PyResult<Self> {
        let reading = Reading::start(live, |sink| {
            let mut table = open(sink)?;
            let mut next = Some(Batches::new(table.schema(), Vec::new()));
            while next.is_some_and(|batches| sink.send(batches)) {
                next = table.next().transpose().map_err(cause)?.map(|it| Batches::of(vec![it]));
            }
            Ok(())
        });
        reading.map(Self)
    }
}

#[pymethods]
impl BatchIterator {
    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__(&mut self, py: Python<'_>) -> PyResult<Option<Batches>> {
        self.0.next(py)
    }
}

fn cause(error: ArrowError) -> Error {
    let ArrowError::ExternalError(cause) = error else { unreachable!("{error}") };
    *cause.downcast().expect("a table reader fails only with the library's errors")
}
