//! The types and the encodings of a Parquet file's columns.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch, downcast_integer_array};
use arrow_schema::{DataType, Field, Schema};
use parquet::basic::{Compression, Encoding, LogicalType, Repetition, Type as Physical};
use parquet::errors::Result;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

use super::footer::EVENT_KEY;
use crate::engine::tables::is_json;

/// Converts the schema. The library's own conversion leaves out the sign of some integers, and
/// supports JSON only with a feature. Both are part of the layout that users rely on.
pub(super) fn descriptor(schema: &Schema) -> Result<SchemaDescriptor> {
    let fields = schema.fields().iter().map(|field| column(field)).collect::<Result<_>>()?;
    Ok(SchemaDescriptor::new(Arc::new(
        Type::group_type_builder("schema").with_fields(fields).build()?,
    )))
}

fn column(field: &Field) -> Result<TypePtr> {
    let repetition = if field.is_nullable() { Repetition::OPTIONAL } else { Repetition::REQUIRED };
    let group = |fields| {
        Type::group_type_builder(field.name()).with_repetition(repetition).with_fields(fields)
    };
    let (physical, logical) = match field.data_type() {
        DataType::Struct(members) => {
            return group(members.iter().map(|it| column(it)).collect::<Result<_>>()?)
                .build()
                .map(Arc::new);
        }
        DataType::List(element) => {
            let list = Type::group_type_builder("list").with_repetition(Repetition::REPEATED);
            let list = group(vec![Arc::new(list.with_fields(vec![column(element)?]).build()?)]);
            return list.with_logical_type(Some(LogicalType::List)).build().map(Arc::new);
        }
        DataType::Boolean => (Physical::BOOLEAN, None),
        DataType::Float32 => (Physical::FLOAT, None),
        DataType::Float64 => (Physical::DOUBLE, None),
        DataType::Binary => (Physical::BYTE_ARRAY, None),
        DataType::Utf8 if is_json(field) => (Physical::BYTE_ARRAY, Some(LogicalType::Json)),
        DataType::Utf8 => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        integer => {
            let size_bits = 8 * integer.primitive_width().unwrap_or(8) as i8;
            let physical = if size_bits > 32 { Physical::INT64 } else { Physical::INT32 };
            (physical, Some(LogicalType::integer(size_bits, integer.is_signed_integer())))
        }
    };
    let leaf = Type::primitive_type_builder(field.name(), physical).with_repetition(repetition);
    leaf.with_logical_type(logical).build().map(Arc::new)
}

/// Chooses the encodings. Only text gets dictionaries: for numbers they take longer than everything
/// else, and Snappy does nearly as well. Text gets no statistics, since its minimum and maximum
/// seldom save a query any work.
pub(super) fn properties(
    columns: &SchemaDescriptor,
    event: &str,
    rows: &[RecordBatch],
) -> WriterProperties {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_write_batch_size(4096)
        .set_data_page_row_count_limit(usize::MAX)
        .set_key_value_metadata(Some(vec![KeyValue::new(EVENT_KEY.into(), event.to_owned())]));
    let mut are_smooth = Vec::new();
    let largest = rows.iter().max_by_key(|rows| rows.num_rows());
    largest
        .into_iter()
        .flat_map(RecordBatch::columns)
        .for_each(|array| sample(array, &mut are_smooth));
    for (place, column) in columns.columns().iter().enumerate() {
        let path = column.path().clone();
        properties = match column.physical_type() {
            Physical::BYTE_ARRAY => properties
                .set_column_dictionary_enabled(path.clone(), true)
                .set_column_statistics_enabled(path, EnabledStatistics::None),
            // Floats get no statistics, which would follow another order than the footer declares.
            Physical::FLOAT | Physical::DOUBLE => {
                properties.set_column_statistics_enabled(path, EnabledStatistics::None)
            }
            Physical::INT32 | Physical::INT64
                if path.parts() == ["time"] || are_smooth.get(place) == Some(&true) =>
            {
                properties.set_column_encoding(path, Encoding::DELTA_BINARY_PACKED)
            }
            _ => properties,
        };
    }
    properties.build()
}

/// Adds for each leaf of `array` whether it has integers that lie close to their neighbours. Their
/// differences are then smaller than what Snappy makes of them, and quicker to write.
fn sample(array: &dyn Array, are_smooth: &mut Vec<bool>) {
    const MIN_VALUES: usize = 32;
    downcast_integer_array!(
        array => {
            let steps = array.values().windows(2).map(|pair| i128::from(pair[1]) - i128::from(pair[0]));
            let (least, greatest) = steps.fold((0, 0), |(least, greatest), step| (step.min(least), step.max(greatest)));
            are_smooth.push(array.len() >= MIN_VALUES && greatest - least < 1 << 10);
        }
        DataType::Struct(_) => array.as_struct().columns().iter().for_each(|it| sample(it, are_smooth)),
        DataType::List(_) => sample(array.as_list::<i32>().values(), are_smooth),
        _ => are_smooth.push(false)
    );
}
