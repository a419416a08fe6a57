//! Collects the values of one column, and makes an Arrow array of them.

use std::mem::replace;
use std::sync::Arc;

use arrow_array::types::{
    Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, UInt8Type, UInt16Type,
    UInt32Type, UInt64Type,
};
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, ListArray, PrimitiveArray,
    StringArray, StructArray,
};
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, FieldRef};

use super::schema::{is_json, is_number};
use crate::Value;
use crate::model::schema::{Members, Shape};
use crate::model::text::{json, push_labels, push_valid_text};

pub(super) struct Builder {
    field: FieldRef,
    pub(super) values: Values,
    /// The rows that are null, which are seldom many.
    null_rows: Vec<usize>,
    /// A value did not fit the column.
    has_misfit: bool,
}

pub(super) enum Values {
    /// The bits of integers and booleans.
    Integers(Vec<u64>),
    Floats(Vec<f64>),
    Bytes(Bytes, Spelling),
    /// The builders of the value and of the label.
    Enum(Box<[Builder; 2]>),
    Struct(Members<Builder>, usize),
    /// The builder of the elements, and where each row's elements end.
    List(Box<Builder>, Vec<usize>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Spelling {
    /// Text or a blob as it is.
    Plain,
    Json,
    Number,
}

#[derive(Default)]
pub(super) struct Bytes {
    data: Vec<u8>,
    ends: Vec<usize>,
}

impl Bytes {
    #[inline(always)]
    pub(super) fn push(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        write(&mut self.data);
        self.ends.push(self.data.len());
    }
}

impl Builder {
    /// `field` must be that of a column of this `shape`.
    pub(super) fn new(field: &FieldRef, shape: &Shape) -> Self {
        let values = match (field.data_type(), shape) {
            (DataType::Struct(fields), Shape::Struct(members)) => {
                let member = |((name, column), field): ((_, &crate::model::schema::Column), _)| {
                    (name, Self::new(field, &column.shape))
                };
                Values::Struct(members.iter().zip(fields).map(member).collect(), 0)
            }
            (DataType::Struct(parts), _) => {
                Values::Enum([0, 1].map(|at| Self::new(&parts[at], &Shape::Unknown)).into())
            }
            (DataType::List(field), Shape::List(element)) => {
                Values::List(Self::new(field, &element.shape).into(), Vec::new())
            }
            _ if is_json(field) => Values::Bytes(Bytes::default(), Spelling::Json),
            _ if is_number(field) => Values::Bytes(Bytes::default(), Spelling::Number),
            (DataType::Utf8 | DataType::Binary, _) => {
                Values::Bytes(Bytes::default(), Spelling::Plain)
            }
            (DataType::Float32 | DataType::Float64, _) => Values::Floats(Vec::new()),
            _ => Values::Integers(Vec::new()),
        };
        Self { field: field.clone(), values, null_rows: Vec::new(), has_misfit: false }
    }

    pub(super) fn len(&self) -> usize {
        match &self.values {
            Values::Integers(numbers) => numbers.len(),
            Values::Floats(numbers) => numbers.len(),
            Values::Bytes(Bytes { ends, .. }, _) | Values::List(_, ends) => ends.len(),
            Values::Enum(parts) => parts[0].len(),
            Values::Struct(_, rows) => *rows,
        }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, value: Value<'_>) {
        match (&mut self.values, value) {
            (Values::Integers(numbers), Value::Unsigned(number) | Value::Hex(number)) => {
                numbers.push(number)
            }
            (Values::Integers(numbers), Value::Signed(number)) => {
                numbers.push(number.cast_unsigned())
            }
            (Values::Bytes(bytes, Spelling::Plain), Value::Text(text) | Value::Blob(text)) => {
                bytes.push(|data| data.extend_from_slice(text))
            }
            // Pass a reference to a copy, so that the value itself can stay in registers.
            _ => self.push_any(&{ value }),
        }
    }

    #[inline(never)]
    fn push_any(&mut self, &value: &Value<'_>) {
        match (&mut self.values, value) {
            (_, Value::Absent) => self.push_null(),
            (Values::Integers(numbers), Value::Bool(truth)) => numbers.push(truth.into()),
            (Values::Floats(numbers), Value::Float(number)) => numbers.push(number),
            (Values::Floats(numbers), _) if let Some(number) = value.as_integer() => {
                numbers.push(number as f64)
            }
            (Values::Bytes(bytes, Spelling::Number), Value::Float(number)) => {
                bytes.push(|data| {
                    data.extend_from_slice(zmij::Buffer::new().format(number).as_bytes())
                });
            }
            (Values::Bytes(bytes, Spelling::Json | Spelling::Number), _) => {
                bytes.push(|data| json::push_value(data, value));
            }
            (Values::Enum(parts), _) if let Some(number) = value.as_integer() => {
                let [value_part, label] = &mut **parts;
                value_part.push(Value::Unsigned(number as u64));
                match (value, &mut label.values) {
                    (Value::Enum(_, labels), Values::Bytes(bytes, _)) => {
                        let mut has_labels = false;
                        bytes.push(|data| has_labels = push_labels(data, labels));
                        label.null_rows.extend((!has_labels).then(|| bytes.ends.len() - 1));
                    }
                    _ => label.push_null(),
                }
            }
            (Values::Struct(members, rows), Value::Struct(values)) => {
                *rows += 1;
                members.start();
                values.for_each(&mut |name, value| match members.find(name) {
                    Some(member) => member.push(value),
                    None => self.has_misfit = true,
                });
                members.missed().for_each(Self::push_null);
            }
            (Values::Struct(..), Value::Variant(option, inner)) => {
                self.push_any(&Value::Struct(&[(option, *inner)]))
            }
            (Values::List(element, ends), Value::Array(elements)) => {
                elements.for_each(&mut |_, value| element.push(value));
                ends.push(element.len());
            }
            _ => self.has_misfit = true,
        }
    }

    /// Adds the value and the label that an enumeration has in an earlier `row`.
    #[inline(always)]
    pub(super) fn repeat_enumeration(&mut self, row: usize) {
        if let Values::Enum(parts) = &mut self.values
            && let [Self { values: Values::Integers(numbers), .. }, label] = &mut **parts
            && let Values::Bytes(Bytes { data, ends }, _) = &mut label.values
        {
            let text = row.checked_sub(1).map_or(0, |before| ends[before])..ends[row];
            if text.is_empty() && label.null_rows.binary_search(&row).is_ok() {
                label.null_rows.push(ends.len());
            }
            numbers.push(numbers[row]);
            data.extend_from_within(text);
            ends.push(data.len());
        } else {
            self.has_misfit = true;
        }
    }

    pub(super) fn push_null(&mut self) {
        self.has_misfit |= !self.field.is_nullable();
        self.push_placeholder();
    }

    /// Adds a null, or a dummy value if the column is not nullable, as is needed under a null
    /// struct.
    fn push_placeholder(&mut self) {
        if self.field.is_nullable() {
            self.null_rows.push(self.len());
        }
        match &mut self.values {
            Values::Integers(numbers) => numbers.push(0),
            Values::Floats(numbers) => numbers.push(0.0),
            Values::Bytes(bytes, _) => bytes.push(|_| {}),
            Values::Enum(parts) => parts.iter_mut().for_each(Self::push_placeholder),
            Values::Struct(members, rows) => {
                *rows += 1;
                members.items_mut().for_each(Self::push_placeholder);
            }
            Values::List(element, ends) => ends.push(element.len()),
        }
    }

    /// Takes the values that were added since the last call.
    pub(super) fn finish(&mut self) -> Result<ArrayRef, ArrowError> {
        if self.has_misfit {
            let what = format!("a value does not fit the column `{}`", self.field.name());
            return Err(ArrowError::InvalidArgumentError(what));
        }
        let rows = self.len();
        let nulls = (!self.null_rows.is_empty()).then(|| {
            let mut are_valid = arrow_buffer::BooleanBufferBuilder::new(rows);
            are_valid.append_n(rows, true);
            self.null_rows.drain(..).for_each(|row| are_valid.set_bit(row, false));
            NullBuffer::new(are_valid.finish())
        });
        Ok(match (&mut self.values, self.field.data_type()) {
            (Values::Integers(bits), data_type) => match data_type {
                DataType::Boolean => {
                    Arc::new(BooleanArray::new(bits.drain(..).map(|it| it != 0).collect(), nulls))
                }
                DataType::Int8 => numbers::<Int8Type, _>(bits, nulls, |it| it as _),
                DataType::UInt8 => numbers::<UInt8Type, _>(bits, nulls, |it| it as _),
                DataType::Int16 => numbers::<Int16Type, _>(bits, nulls, |it| it as _),
                DataType::UInt16 => numbers::<UInt16Type, _>(bits, nulls, |it| it as _),
                DataType::Int32 => numbers::<Int32Type, _>(bits, nulls, |it| it as _),
                DataType::UInt32 => numbers::<UInt32Type, _>(bits, nulls, |it| it as _),
                DataType::Int64 => numbers::<Int64Type, _>(bits, nulls, u64::cast_signed),
                _ => numbers::<UInt64Type, _>(bits, nulls, |it| it),
            },
            (Values::Floats(values), DataType::Float32) => {
                numbers::<Float32Type, _>(values, nulls, |it| it as _)
            }
            (Values::Floats(values), _) => numbers::<Float64Type, _>(values, nulls, |it| it),
            (Values::Bytes(bytes, _), data_type) => {
                let (offsets, capacity) =
                    (offsets(&mut bytes.ends)?, bytes.data.len().min(MAX_IDLE_BYTES));
                let mut data = replace(&mut bytes.data, Vec::with_capacity(capacity));
                data.shrink_to_fit();
                match data_type {
                    DataType::Binary => {
                        Arc::new(BinaryArray::try_new(offsets, data.into(), nulls)?)
                    }
                    _ => Arc::new(text(offsets, data.into(), nulls)?),
                }
            }
            (Values::Enum(parts), DataType::Struct(fields)) => {
                let arrays = parts.iter_mut().map(Self::finish).collect::<Result<_, _>>()?;
                Arc::new(StructArray::try_new(fields.clone(), arrays, nulls)?)
            }
            (Values::Struct(members, length), DataType::Struct(fields)) => {
                let arrays = members.items_mut().map(Self::finish).collect::<Result<_, _>>()?;
                Arc::new(StructArray::try_new_with_length(
                    fields.clone(),
                    arrays,
                    nulls,
                    replace(length, 0),
                )?)
            }
            (Values::List(element, ends), DataType::List(field)) => Arc::new(ListArray::try_new(
                field.clone(),
                offsets(ends)?,
                element.finish()?,
                nulls,
            )?),
            _ => unreachable!("a builder's values are made for its type"),
        })
    }
}

/// The most memory that an idle column keeps. With a thousand tables, the columns' largest sizes
/// would add up.
const MAX_IDLE_BYTES: usize = 32 << 10;

fn numbers<T: ArrowPrimitiveType, N: Copy>(
    values: &mut Vec<N>,
    nulls: Option<NullBuffer>,
    narrow: impl Fn(N) -> T::Native,
) -> ArrayRef {
    let narrowed: Vec<_> = values.iter().map(|&value| narrow(value)).collect();
    values.clear();
    values.shrink_to(MAX_IDLE_BYTES / size_of::<N>());
    Arc::new(PrimitiveArray::<T>::new(narrowed.into(), nulls))
}

fn offsets(ends: &mut Vec<usize>) -> Result<OffsetBuffer<i32>, ArrowError> {
    if let Some(&last) = ends.last().filter(|&&last| last > i32::MAX as usize) {
        return Err(ArrowError::OffsetOverflowError(last));
    }
    let offsets: Vec<_> = [0].into_iter().chain(ends.drain(..).map(|end| end as i32)).collect();
    ends.shrink_to(MAX_IDLE_BYTES / size_of::<usize>());
    Ok(OffsetBuffer::new(offsets.into()))
}

/// Builds an array of strings. Nearly all text is valid UTF-8, so it is checked in one go, and is
/// repaired row by row only if that fails.
fn text(
    bounds: OffsetBuffer<i32>,
    data: Buffer,
    nulls: Option<NullBuffer>,
) -> Result<StringArray, ArrowError> {
    StringArray::try_new(bounds.clone(), data.clone(), nulls.clone()).or_else(|_| {
        let mut valid = Bytes::default();
        for row in bounds.windows(2) {
            valid.push(|out| push_valid_text(out, &data[row[0] as usize..row[1] as usize]));
        }
        StringArray::try_new(offsets(&mut valid.ends)?, valid.data.into(), nulls)
    })
}
