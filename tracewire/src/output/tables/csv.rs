//! Tables as CSV. A struct becomes a column for each member, and a list is JSON in one cell.

use std::collections::BTreeMap;
use std::io::Write;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, RecordBatch, downcast_integer_array};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field, SchemaRef};

use super::{Appender, TableWriter};
use crate::Result;
use crate::engine::tables::names::Titles;
use crate::engine::tables::{Flavor, TableOptions, is_number};
use crate::model::text::{csv, json, push_decimal, push_hex_bytes};
use crate::output::costs;

/// The most text that one table, and all tables together, may hold in memory.
const TABLE_BYTES: usize = 256 * 1024;
const ALL_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(super) struct Csv {
    /// By table: the text that is not yet in the file, and the file.
    files: BTreeMap<usize, (Vec<u8>, Appender)>,
    held_bytes: usize,
}

impl Csv {
    fn flush_all(&mut self) -> Result<()> {
        self.held_bytes = 0;
        self.files.values_mut().try_for_each(|(text, file)| append(file, &[&std::mem::take(text)]))
    }
}

fn append(file: &mut Appender, texts: &[&[u8]]) -> Result<()> {
    texts.iter().try_for_each(|text| file.write_all(text))?;
    Ok(file.flush()?)
}

impl TableWriter for Csv {
    type Rows = Vec<u8>;

    fn options() -> TableOptions {
        TableOptions { flavor: Flavor::Csv, cost: costs::CSV, ..TableOptions::default() }
    }

    fn prepare(rows: RecordBatch) -> Vec<u8> {
        let (mut columns, mut text) = (Vec::new(), Vec::new());
        for (field, array) in rows.schema_ref().fields().iter().zip(rows.columns()) {
            add_columns(field, array, None, &mut columns);
        }
        for row in 0..rows.num_rows() {
            let start = text.len();
            for (nulls, push) in &columns {
                if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
                    push(&mut text, row);
                }
                text.push(b',');
            }
            // Readers skip an empty line, so write an empty string instead.
            if text.len() <= start + 1 {
                text.truncate(start);
                text.extend_from_slice(b"\"\",");
            }
            json::close(&mut text, b'\n');
        }
        text
    }

    fn start(&mut self, table: usize, _: &str, schema: SchemaRef, file: Appender) {
        let (mut titles, mut header) = (Titles::default(), Vec::new());
        schema
            .fields()
            .iter()
            .for_each(|field| add_titles(field.name(), field, &mut titles, &mut header));
        // A file without columns could not say how many rows it has.
        if header.is_empty() {
            header.extend_from_slice(b"time,");
        }
        json::close(&mut header, b'\n');
        self.files.insert(table, (header, file));
    }

    fn push(&mut self, table: usize, rows: Vec<u8>) -> Result<()> {
        let Some((text, file)) = self.files.get_mut(&table) else { return Ok(()) };
        if text.len() + rows.len() >= TABLE_BYTES {
            self.held_bytes = self.held_bytes.saturating_sub(text.len());
            return append(file, &[&std::mem::take(text), &rows]);
        }
        text.extend_from_slice(&rows);
        self.held_bytes += rows.len();
        if self.held_bytes >= ALL_BYTES { self.flush_all() } else { Ok(()) }
    }

    fn finish(mut self) -> Result<()> {
        self.flush_all()
    }
}

fn add_titles(title: &str, field: &Field, titles: &mut Titles, header: &mut Vec<u8>) {
    if let DataType::Struct(members) = field.data_type() {
        return members
            .iter()
            .for_each(|it| add_titles(&format!("{title}.{}", it.name()), it, titles, header));
    }
    csv::push_text(header, titles.title("", title).as_bytes());
    header.push(b',');
}

/// Appends the cell of a row that is not null.
type PushCell<'a> = Box<dyn Fn(&mut Vec<u8>, usize) + 'a>;

/// Adds a column for each leaf of `array`. `outer` says where the structs around it are null.
fn add_columns<'a>(
    field: &Field,
    array: &'a dyn Array,
    outer: Option<&NullBuffer>,
    columns: &mut Vec<(Option<NullBuffer>, PushCell<'a>)>,
) {
    fn cell<'a>(push: impl Fn(&mut Vec<u8>, usize) + 'a) -> PushCell<'a> {
        Box::new(push)
    }
    let nulls = NullBuffer::union(outer, array.nulls());
    let push = downcast_integer_array!(
        array => cell(|out, row| push_decimal(out, array.value(row))),
        DataType::Struct(members) => {
            let members = members.iter().zip(array.as_struct().columns());
            return members.for_each(|(field, array)| add_columns(field, array, nulls.as_ref(), columns));
        }
        DataType::Boolean => cell(|out, row| json::push_value(out, crate::Value::Bool(array.as_boolean().value(row)))),
        DataType::Float32 => cell(|out, row| push_float(out, array.as_primitive::<Float32Type>().value(row))),
        DataType::Float64 => cell(|out, row| push_float(out, array.as_primitive::<Float64Type>().value(row))),
        DataType::Binary => cell(|out, row| match array.as_binary::<i32>().value(row) {
            [] => csv::push_text(out, &[]),
            bytes => push_hex_bytes(out, bytes),
        }),
        _ => match array.as_string::<i32>() {
            numbers if is_number(field) => cell(|out, row| out.extend_from_slice(numbers.value(row).as_bytes())),
            texts => cell(|out, row| csv::push_text(out, texts.value(row).as_bytes())),
        }
    );
    columns.push((nulls, push));
}

fn push_float(out: &mut Vec<u8>, number: impl zmij::Float) {
    out.extend_from_slice(zmij::Buffer::new().format(number).as_bytes());
}
