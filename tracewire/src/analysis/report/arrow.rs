//! The rows of a report as Arrow.

use std::sync::Arc;

use arrow_array::types::{Int64Type, UInt64Type};
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, Float64Array, PrimitiveArray, RecordBatch, StringArray,
};
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use super::{Cell, Column, Row, Unit};
use crate::{Error, ErrorKind, Result, Value};

pub(crate) fn to_schema(columns: &[Column]) -> SchemaRef {
    let field = |column: &Column| {
        let data_type = match column.unit {
            Unit::Count | Unit::Nanos | Unit::Change | Unit::Time => DataType::Int64,
            Unit::Id => DataType::UInt64,
            Unit::Share => DataType::Float64,
            Unit::Text | Unit::Json => DataType::Utf8,
        };
        Field::new(&column.key, data_type, true)
    };
    Arc::new(Schema::new(Vec::from_iter(columns.iter().map(field))))
}

pub(crate) fn to_batch(columns: &[Column], rows: &[Row]) -> Result<RecordBatch> {
    let schema = to_schema(columns);
    let array = |(place, field): (usize, &Arc<Field>)| {
        let cells = rows.iter().map(|row| &row[place]);
        match field.data_type() {
            DataType::Int64 => integers::<Int64Type>(field.name(), cells),
            DataType::UInt64 => integers::<UInt64Type>(field.name(), cells),
            DataType::Float64 => {
                let float =
                    |cell: &Cell| if let Value::Float(it) = cell.value() { Some(it) } else { None };
                Ok(Arc::new(Float64Array::from_iter(cells.map(float))) as ArrayRef)
            }
            _ => Ok(Arc::new(StringArray::from_iter(cells.map(Cell::text))) as ArrayRef),
        }
    };
    let arrays = schema.fields().iter().enumerate().map(array).collect::<Result<_>>()?;
    RecordBatch::try_new(schema.clone(), arrays)
        .map_err(|cause| Error::new(ErrorKind::Output, cause))
}

fn integers<'a, T: ArrowPrimitiveType<Native: TryFrom<i128>>>(
    key: &str,
    cells: impl Iterator<Item = &'a Cell>,
) -> Result<ArrayRef> {
    let integer = |cell: &Cell| match *cell {
        Cell::Integer(number) => T::Native::try_from(number).map(Some).map_err(|_| {
            let what = format_args!(
                "the column `{key}` holds 64 bits, and a row has {number}; CSV and JSON hold any"
            );
            Error::new(ErrorKind::Output, what)
        }),
        _ => Ok(None),
    };
    Ok(Arc::new(cells.map(integer).collect::<Result<PrimitiveArray<T>>>()?))
}
