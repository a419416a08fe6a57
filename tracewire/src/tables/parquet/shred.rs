//! Takes rows apart into Parquet's leaf columns, with their definition and repetition levels.

use std::io::{self, BufRead, Write};
use std::ops::Range;
use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition, Type as Physical};
use parquet::errors::Result;
use parquet::schema::types::{Type, TypePtr};

use crate::export::{json, push_labels, push_valid_text};
use crate::tables::catalog::{Group, OWN_GROUP, Table};
use crate::tables::names::Titles;
use crate::tables::shape::{Column, Integers, Members, Shape};
use crate::{Fields, Value};

/// One leaf column. A number takes 4 or 8 bytes, and other values have their length before them.
#[derive(Debug, Default)]
pub(super) struct Leaf {
    pub(super) values: Vec<u8>,
    /// Each is empty if the column has no such levels.
    pub(super) definitions: Vec<u8>,
    pub(super) repetitions: Vec<u8>,
}

impl Leaf {
    fn parts(&mut self) -> [&mut Vec<u8>; 3] {
        [&mut self.values, &mut self.definitions, &mut self.repetitions]
    }
}

struct Node {
    form: Form,
    /// The definition level of a value that is there.
    definition: u8,
    is_nullable: bool,
    is_in_list: bool,
    leaves: Range<usize>,
}

#[repr(u8)] // A plain tag is quicker to dispatch on than a niche.
enum Form {
    Int32,
    Int64,
    Bool,
    Single,
    Double,
    Text,
    Bytes,
    Json,
    /// The value and the label.
    Enum(Box<[Node; 2]>),
    Struct(Members<Node>),
    /// A struct whose members all come, in order, so that their names need no look.
    Tuple(Members<Node>),
    /// The element, and the repetition level of all but the first.
    List(Box<Node>, u8),
}

/// The levels of the parent.
#[derive(Clone, Copy, Default)]
struct Depth {
    definition: u8,
    repetition: u8,
}

#[derive(Default)]
struct Builder {
    leaves: usize,
}

impl Builder {
    fn node(&mut self, title: &str, column: &Column, mut depth: Depth) -> Result<(Node, TypePtr)> {
        let is_nullable = column.is_nullable || matches!(column.shape, Shape::Unknown);
        depth.definition += u8::from(is_nullable);
        let repetition = if is_nullable { Repetition::OPTIONAL } else { Repetition::REQUIRED };
        let first_leaf = self.leaves;
        let group = |fields| {
            Type::group_type_builder(title).with_repetition(repetition).with_fields(fields)
        };
        let (form, ty) = match &column.shape {
            // Parquet has no empty structs; those are the JSON `{}`.
            Shape::Struct(members) if members.iter().len() > 0 => {
                let (mut titles, mut types) = (Titles::default(), Vec::new());
                let titled = members.iter().map(|(name, it)| (name, titles.title("", name), it));
                (Form::Struct(self.members(titled, depth, &mut types)?), group(types).build()?)
            }
            Shape::Enum(integers) => {
                let value =
                    self.node("value", &Column::required(Shape::Integer(*integers)), depth)?;
                let label = self.node("label", &Column::nullable(Shape::Text), depth)?;
                (Form::Enum(Box::new([value.0, label.0])), group(vec![value.1, label.1]).build()?)
            }
            Shape::List(element) => {
                let inner =
                    Depth { definition: depth.definition + 1, repetition: depth.repetition + 1 };
                let (node, ty) = self.node("element", element, inner)?;
                let list = Type::group_type_builder("list").with_repetition(Repetition::REPEATED);
                let list = group(vec![Arc::new(list.with_fields(vec![ty]).build()?)]);
                let ty = list.with_logical_type(Some(LogicalType::List)).build()?;
                (Form::List(Box::new(node), inner.repetition), ty)
            }
            shape => {
                self.leaves += 1;
                let (form, physical, logical) = leaf(shape);
                let ty = Type::primitive_type_builder(title, physical).with_repetition(repetition);
                (form, ty.with_logical_type(logical).build()?)
            }
        };
        Ok((self.wrap(form, first_leaf, depth, is_nullable), Arc::new(ty)))
    }

    fn members<'a>(
        &mut self,
        members: impl Iterator<Item = (&'a str, String, &'a Column)>,
        depth: Depth,
        types: &mut Vec<TypePtr>,
    ) -> Result<Members<Node>> {
        let node = |(name, title, column): (&'a str, String, &Column)| {
            let (node, ty) = self.node(&title, column, depth)?;
            types.push(ty);
            Ok((name, node))
        };
        members.map(node).collect()
    }

    fn wrap(&self, form: Form, first_leaf: usize, depth: Depth, is_nullable: bool) -> Node {
        let (definition, is_in_list) = (depth.definition, depth.repetition > 0);
        Node { form, definition, is_nullable, is_in_list, leaves: first_leaf..self.leaves }
    }
}

fn leaf(shape: &Shape) -> (Form, Physical, Option<LogicalType>) {
    match shape {
        Shape::Bool => (Form::Bool, Physical::BOOLEAN, None),
        Shape::Integer(integers) => {
            let (size, is_signed) = integers.container();
            let logical = Some(LogicalType::integer(size.cast_signed(), is_signed));
            if size > 32 {
                (Form::Int64, Physical::INT64, logical)
            } else {
                (Form::Int32, Physical::INT32, logical)
            }
        }
        Shape::Float { is_single: true } => (Form::Single, Physical::FLOAT, None),
        Shape::Float { is_single: false } => (Form::Double, Physical::DOUBLE, None),
        Shape::Bytes => (Form::Bytes, Physical::BYTE_ARRAY, None),
        Shape::Text | Shape::Unknown => {
            (Form::Text, Physical::BYTE_ARRAY, Some(LogicalType::String))
        }
        _ => (Form::Json, Physical::BYTE_ARRAY, Some(LogicalType::Json)),
    }
}

/// The rows of one table that are not yet in its file.
pub(super) struct Shredder {
    root: Node,
    pub(super) columns: Columns,
}

pub(super) struct Columns {
    pub(super) leaves: Vec<Leaf>,
    /// About how much the leaves hold.
    pub(super) size_bytes: usize,
    /// A value did not fit its column, and the leaves are no longer in step.
    has_misfit: bool,
    /// Memory for the labels of one value.
    labels: Vec<u8>,
}

impl Shredder {
    /// With the schema of the file, in which the groups of a row are flat.
    pub(super) fn new(table: &Table) -> Result<(Self, TypePtr)> {
        let (mut builder, mut types, top) = (Builder::default(), Vec::new(), Depth::default());
        let mut nodes = Vec::new();
        for (name, group) in table.groups() {
            let first_leaf = builder.leaves;
            nodes.push(match group {
                Group::Members(members) => {
                    let nodes = builder.members(members.into_iter(), top, &mut types)?;
                    let is_tuple = table.has_one_class && name != OWN_GROUP;
                    let form = if is_tuple { Form::Tuple(nodes) } else { Form::Struct(nodes) };
                    (name, builder.wrap(form, first_leaf, top, false))
                }
                Group::Whole(title, column) => {
                    let (node, ty) = builder.node(&title, column, top)?;
                    types.push(ty);
                    (name, node)
                }
            });
        }
        // A file without columns could not say how many rows it has.
        if types.is_empty() {
            let time = Column::nullable(Shape::Integer(Integers::of_size(64, true)));
            let (node, ty) = builder.node("time", &time, top)?;
            nodes.push(("time", node));
            types.push(ty);
        }
        let root = builder.wrap(Form::Struct(nodes.into_iter().collect()), 0, top, false);
        let leaves = root.leaves.clone().map(|_| Leaf::default()).collect();
        let schema = Type::group_type_builder("schema").with_fields(types).build()?;
        Ok((
            Self {
                root,
                columns: Columns { leaves, size_bytes: 0, has_misfit: false, labels: Vec::new() },
            },
            Arc::new(schema),
        ))
    }

    /// `false` if the row does not fit the schema.
    #[inline]
    pub(super) fn push(&mut self, row: &dyn Fields) -> bool {
        self.columns.put_rare(&mut self.root, Value::Struct(row), 0);
        !self.columns.has_misfit
    }
}

impl Columns {
    /// Empties the leaves into `out`, each part after its length.
    pub(super) fn move_to(&mut self, out: &mut impl Write) -> io::Result<()> {
        self.size_bytes = 0;
        for part in self.leaves.iter_mut().flat_map(Leaf::parts) {
            out.write_all(&part.len().to_ne_bytes())?;
            out.write_all(part)?;
            part.clear();
            // With a thousand tables, what each has once needed would add up.
            part.shrink_to(512);
        }
        Ok(())
    }

    /// Adds the rows that one call of [`move_to`](Self::move_to) has written.
    pub(super) fn append(&mut self, input: &mut impl BufRead) -> io::Result<()> {
        for part in self.leaves.iter_mut().flat_map(Leaf::parts) {
            let mut length = 0usize.to_ne_bytes();
            input.read_exact(&mut length)?;
            let mut left = usize::from_ne_bytes(length);
            self.size_bytes += left;
            while left > 0 {
                let ready @ [_, ..] = input.fill_buf()? else {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                };
                let taken = left.min(ready.len());
                part.extend_from_slice(&ready[..taken]);
                input.consume(taken);
                left -= taken;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn put(&mut self, node: &mut Node, value: Value<'_>, repetition: u8) {
        let bits = match value {
            Value::Unsigned(number) | Value::Hex(number) => number,
            Value::Signed(number) => number.cast_unsigned(),
            _ => return self.put_rare(node, value, repetition),
        };
        match node.form {
            Form::Int32 => self.put_fixed(node, (bits as u32).to_ne_bytes(), repetition),
            Form::Int64 => self.put_fixed(node, bits.to_ne_bytes(), repetition),
            _ => self.put_rare(node, value, repetition),
        }
    }

    #[inline(never)]
    fn put_rare(&mut self, node: &mut Node, value: Value<'_>, repetition: u8) {
        match (&mut node.form, value) {
            (_, Value::Absent) => self.put_null(node, repetition),
            (Form::Text, Value::Text(text)) => {
                self.put_sized(node, repetition, |out| push_valid_text(out, text))
            }
            (Form::Struct(nodes), Value::Struct(members)) => {
                nodes.start();
                members.for_each(&mut |name, value| match nodes.find(name) {
                    Some(node) => self.put(node, value, repetition),
                    None => self.has_misfit = true,
                });
                nodes.missed().for_each(|node| self.put_null(node, repetition));
            }
            (Form::Tuple(nodes), Value::Struct(members)) => {
                let mut nodes = nodes.items_mut();
                members.for_each(&mut |_, value| match nodes.next() {
                    Some(node) => self.put(node, value, repetition),
                    None => self.has_misfit = true,
                });
                self.has_misfit |= nodes.next().is_some();
            }
            (Form::Struct(_), Value::Variant(option, inner)) => {
                self.put_rare(node, Value::Struct(&[(option, *inner)]), repetition);
            }
            (Form::List(element, later), Value::Array(elements)) => {
                let mut first = Some(repetition);
                elements.for_each(&mut |_, value| {
                    self.put(element, value, first.take().unwrap_or(*later))
                });
                if first.is_some() {
                    self.put_levels(node, node.definition, repetition);
                }
            }
            (Form::Enum(parts), _) => {
                let [number, label] = &mut **parts;
                let bits = value.as_integer().map(|number| Value::Unsigned(number as u64));
                self.put(number, bits.unwrap_or(Value::Absent), repetition);
                let mut text = std::mem::take(&mut self.labels);
                match value {
                    Value::Enum(_, labels) if push_labels(&mut text, labels) => {
                        self.put_rare(label, Value::Text(&text), repetition);
                    }
                    _ => self.put_null(label, repetition),
                }
                text.clear();
                self.labels = text;
            }
            (Form::Bool, Value::Bool(truth)) => self.put_fixed(node, [truth.into()], repetition),
            (Form::Single, Value::Float(number)) => {
                self.put_fixed(node, (number as f32).to_ne_bytes(), repetition)
            }
            (Form::Double, Value::Float(number)) => {
                self.put_fixed(node, number.to_ne_bytes(), repetition)
            }
            (Form::Double, _) if let Some(number) = value.as_integer() => {
                self.put_fixed(node, (number as f64).to_ne_bytes(), repetition);
            }
            (Form::Bytes, Value::Text(bytes) | Value::Blob(bytes)) => {
                self.put_sized(node, repetition, |out| out.extend_from_slice(bytes));
            }
            (Form::Json, _) => self.put_sized(node, repetition, |out| json::push_value(out, value)),
            _ => self.has_misfit = true,
        }
    }

    #[inline(always)]
    fn leaf(&mut self, node: &Node, repetition: u8) -> &mut Vec<u8> {
        let leaf = &mut self.leaves[node.leaves.start];
        if node.definition > 0 {
            leaf.definitions.push(node.definition);
            leaf.repetitions.extend(node.is_in_list.then_some(repetition));
            self.size_bytes += 2;
        }
        &mut leaf.values
    }

    #[inline(always)]
    fn put_fixed<const N: usize>(&mut self, node: &Node, bytes: [u8; N], repetition: u8) {
        self.leaf(node, repetition).extend_from_slice(&bytes);
        self.size_bytes += N;
    }

    #[inline]
    fn put_sized(&mut self, node: &Node, repetition: u8, push: impl FnOnce(&mut Vec<u8>)) {
        let values = self.leaf(node, repetition);
        values.extend_from_slice(&[0; 4]);
        let start = values.len();
        push(values);
        let length = values.len() - start;
        let fitting = i32::try_from(length);
        values[start - 4..start].copy_from_slice(&fitting.unwrap_or(0).to_ne_bytes());
        self.has_misfit |= fitting.is_err();
        self.size_bytes += 4 + length;
    }

    fn put_null(&mut self, node: &Node, repetition: u8) {
        match node.is_nullable {
            true => self.put_levels(node, node.definition - 1, repetition),
            false => self.has_misfit = true,
        }
    }

    /// Gives every leaf under `node` levels without a value.
    fn put_levels(&mut self, node: &Node, definition: u8, repetition: u8) {
        match &node.form {
            Form::Struct(nodes) | Form::Tuple(nodes) => {
                nodes.iter().for_each(|(_, it)| self.put_levels(it, definition, repetition))
            }
            Form::Enum(parts) => {
                parts.iter().for_each(|it| self.put_levels(it, definition, repetition))
            }
            Form::List(element, _) => self.put_levels(element, definition, repetition),
            _ => {
                let leaf = &mut self.leaves[node.leaves.start];
                leaf.definitions.push(definition);
                leaf.repetitions.extend(node.is_in_list.then_some(repetition));
                self.size_bytes += 2;
            }
        }
    }
}
