//! Tables as CSV. A struct becomes a column for each member, and a list is JSON in one cell.

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use super::catalog::{Group, Table};
use super::names::Titles;
use super::shape::{Members, Shape};
use super::{Appender, Store};
use crate::export::{csv, json, push_hex_bytes, push_labels, push_valid_text};
use crate::{Fields, Result, Value};

/// The text that one table, and all together, may hold back.
const TABLE_BYTES: usize = 256 * 1024;
const ALL_BYTES: usize = 32 << 20;

pub(super) struct Csv<'a> {
    tables: &'a [Table],
    folder: &'a Path,
    sheets: Vec<Option<Sheet>>,
    held_bytes: usize,
    line: Line,
}

struct Sheet {
    root: Node,
    columns: usize,
    text: Vec<u8>,
    file: Appender,
}

enum Node {
    /// By the number of the column.
    Cell(usize, Spelling),
    /// The value, and after it the labels.
    Enum(usize),
    Struct(Members<Node>),
}

#[derive(Clone, Copy)]
enum Spelling {
    Plain,
    Single,
    Hex,
    Json,
}

/// The cells of a row, which may come in any order.
#[derive(Default)]
struct Line {
    text: Vec<u8>,
    cells: Vec<Range<usize>>,
    unquoted: Vec<u8>,
}

#[derive(Default)]
struct Header {
    titles: Titles,
    text: Vec<u8>,
    columns: usize,
}

impl Header {
    fn add(&mut self, title: &str) -> usize {
        csv::push_text(&mut self.text, self.titles.title("", title).as_bytes());
        self.text.push(b',');
        self.columns += 1;
        self.columns - 1
    }

    fn node(&mut self, title: &str, shape: &Shape) -> Node {
        let spelling = match shape {
            Shape::Struct(members) => {
                let nodes = members
                    .iter()
                    .map(|(name, it)| (name, self.node(&format!("{title}.{name}"), &it.shape)));
                return Node::Struct(nodes.collect());
            }
            Shape::Enum(_) => {
                let [value, _] =
                    ["value", "label"].map(|part| self.add(&format!("{title}.{part}")));
                return Node::Enum(value);
            }
            Shape::Float { is_single: true } => Spelling::Single,
            Shape::Bytes => Spelling::Hex,
            Shape::List(_) | Shape::Json => Spelling::Json,
            _ => Spelling::Plain,
        };
        Node::Cell(self.add(title), spelling)
    }
}

impl Sheet {
    fn new(table: &Table, file: Appender) -> Self {
        let mut header = Header::default();
        let node = |(name, group)| match group {
            Group::Whole(title, column) => (name, header.node(&title, &column.shape)),
            Group::Members(members) => {
                let nodes =
                    members.iter().map(|(name, title, it)| (*name, header.node(title, &it.shape)));
                (name, Node::Struct(nodes.collect()))
            }
        };
        let root = Node::Struct(table.groups().map(node).collect());
        // A file without columns could not say how many rows it has.
        if header.columns == 0 {
            header.add("time");
        }
        json::close(&mut header.text, b'\n');
        Self { root, columns: header.columns, text: header.text, file }
    }

    fn flush(&mut self) -> Result<usize> {
        let text = std::mem::take(&mut self.text);
        self.file.write_all(&text).and_then(|()| self.file.flush())?;
        Ok(text.len())
    }
}

impl Line {
    fn fill(&mut self, node: &mut Node, value: Value<'_>) {
        match (node, value) {
            (_, Value::Absent) => {}
            (Node::Struct(nodes), Value::Struct(members)) => {
                nodes.start();
                members.for_each(&mut |name, value| {
                    _ = nodes.find(name).map(|it| self.fill(it, value))
                });
            }
            (node @ Node::Struct(_), Value::Variant(option, inner)) => {
                self.fill(node, Value::Struct(&[(option, *inner)]));
            }
            (Node::Struct(_), _) => {}
            (&mut Node::Enum(column), _) => {
                self.number(column, |out| json::push_wide(out, value.as_integer().unwrap_or(0)));
                let mut has_labels = false;
                if let Value::Enum(_, labels) = value {
                    self.text(column + 1, |out| has_labels = push_labels(out, labels));
                }
                if !has_labels {
                    self.cells[column + 1] = 0..0;
                }
            }
            (&mut Node::Cell(column, spelling), _) => match (spelling, value) {
                (Spelling::Json, _) => self.text(column, |out| json::push_value(out, value)),
                (Spelling::Hex, Value::Text(bytes) | Value::Blob(bytes)) => {
                    self.text(column, |out| push_hex_bytes(out, bytes));
                }
                (_, Value::Text(text)) => self.text(column, |out| push_valid_text(out, text)),
                (_, Value::Float(number)) => self.number(column, |out| {
                    let mut digits = zmij::Buffer::new();
                    let is_single = matches!(spelling, Spelling::Single);
                    let text = if is_single {
                        digits.format(number as f32)
                    } else {
                        digits.format(number)
                    };
                    out.extend_from_slice(text.as_bytes());
                }),
                _ => self.number(column, |out| json::push_value(out, value)),
            },
        }
    }

    fn number(&mut self, column: usize, push: impl FnOnce(&mut Vec<u8>)) {
        let start = self.text.len();
        push(&mut self.text);
        self.cells[column] = start..self.text.len();
    }

    fn text(&mut self, column: usize, push: impl FnOnce(&mut Vec<u8>)) {
        let start = self.text.len();
        self.unquoted.clear();
        push(&mut self.unquoted);
        csv::push_text(&mut self.text, &self.unquoted);
        self.cells[column] = start..self.text.len();
    }
}

impl<'a> Csv<'a> {
    pub(super) fn new(tables: &'a [Table], folder: &'a Path) -> Self {
        let sheets = tables.iter().map(|_| None).collect();
        Self { tables, folder, sheets, held_bytes: 0, line: Line::default() }
    }

    fn flush(&mut self) -> Result<()> {
        self.held_bytes = 0;
        self.sheets.iter_mut().flatten().try_for_each(|sheet| sheet.flush().map(drop))
    }
}

impl Store for Csv<'_> {
    fn start(&mut self, table: usize) -> Result<()> {
        self.sheets[table] =
            Some(Sheet::new(&self.tables[table], Appender::new(self.folder, table)));
        Ok(())
    }

    fn has_started(&self, table: usize) -> bool {
        self.sheets[table].is_some()
    }

    fn push(&mut self, table: usize, row: &dyn Fields) -> Result<()> {
        if !self.has_started(table) {
            self.start(table)?;
        }
        let (Some(sheet), line) = (&mut self.sheets[table], &mut self.line) else { return Ok(()) };
        line.text.clear();
        line.cells.clear();
        line.cells.resize(sheet.columns, 0..0);
        line.fill(&mut sheet.root, Value::Struct(row));
        // Readers pass over an empty line.
        if line.text.is_empty() && sheet.columns == 1 {
            line.text(0, |_| {});
        }
        for cell in &line.cells {
            sheet.text.extend_from_slice(&line.text[cell.clone()]);
            sheet.text.push(b',');
        }
        json::close(&mut sheet.text, b'\n');
        self.held_bytes += line.text.len() + sheet.columns;
        if sheet.text.len() >= TABLE_BYTES {
            self.held_bytes = self.held_bytes.saturating_sub(sheet.flush()?);
        }
        if self.held_bytes >= ALL_BYTES { self.flush() } else { Ok(()) }
    }

    fn finish(&mut self) -> Result<()> {
        self.flush()
    }
}
