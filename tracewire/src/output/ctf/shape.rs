//! CTF types for values that carry their own type, as the arguments of FXT and apitrace do.

use std::collections::HashSet;

use ctf_metadata::{Array, Base, Bits, ByteOrder, Encoding, Float, Integer, Length, Mapping};
use ctf_metadata::{Member, Struct, Text, Type};
use ctf_writer::dynamic::Value as Stored;

use crate::model::text::json;
use crate::{Fields, Value};

/// The type of a value. Events of one name and the same shapes share a class.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    Bool,
    /// Any integer that fits `i64`, even an unsigned one, because apitrace stores a number by its
    /// sign and not by its type.
    Signed,
    Unsigned,
    Hex,
    Float,
    Text,
    Blob,
    Struct(Vec<(String, Shape)>),
    Sequence(Box<Shape>),
}

/// Named values, ready to be written.
#[derive(Default)]
pub(super) struct Members {
    pub(super) shapes: Vec<(String, Shape)>,
    pub(super) values: Vec<Stored<'static>>,
    /// About how much memory the values take.
    pub(super) size_bytes: usize,
}

impl Members {
    pub(super) fn push(&mut self, name: &str, value: Value<'_>) {
        let (shape, stored) = self.convert(value);
        self.shapes.push((name.to_owned(), shape));
        self.values.push(stored);
    }

    pub(super) fn extend(&mut self, fields: &dyn Fields) {
        fields.for_each(&mut |name, value| self.push(name, value));
    }

    fn convert(&mut self, value: Value<'_>) -> (Shape, Stored<'static>) {
        self.size_bytes += size_of::<Stored<'_>>();
        match value {
            Value::Absent => self.structure(&[]),
            Value::Bool(flag) => (Shape::Bool, Stored::Unsigned(flag.into())),
            Value::Signed(number) => (Shape::Signed, Stored::Signed(number)),
            Value::Unsigned(number) => match number.try_into() {
                Ok(number) => (Shape::Signed, Stored::Signed(number)),
                Err(_) => (Shape::Unsigned, Stored::Unsigned(number)),
            },
            Value::Hex(number) => (Shape::Hex, Stored::Unsigned(number)),
            Value::Float(number) => (Shape::Float, Stored::Float(number)),
            // A NUL would end a CTF string.
            Value::Text(text) if !text.contains(&0) => (Shape::Text, self.bytes(text)),
            Value::Text(bytes) | Value::Blob(bytes) => (Shape::Blob, self.bytes(bytes)),
            Value::Enum(number, labels) => {
                let mut names = Vec::new();
                labels.for_each(&mut |label| names.push(label.to_owned()));
                let label = names.join(" | ");
                let label = Value::Text(label.as_bytes());
                self.structure(&[("label", label), ("value", Value::of_wide(number))])
            }
            Value::Struct(fields) => self.structure(fields),
            Value::Variant(option, value) => self.structure(&[(option, *value)]),
            Value::Array(elements) => self.sequence(elements).unwrap_or_else(|| {
                let mut text = Vec::new();
                json::push_value(&mut text, value);
                (Shape::Text, self.bytes(&text))
            }),
        }
    }

    fn bytes(&mut self, bytes: &[u8]) -> Stored<'static> {
        self.size_bytes += bytes.len();
        Stored::Bytes(bytes.to_vec().into())
    }

    fn structure(&mut self, fields: &dyn Fields) -> (Shape, Stored<'static>) {
        let mut inner = Self::default();
        inner.extend(fields);
        self.size_bytes += inner.size_bytes;
        (Shape::Struct(inner.shapes), Stored::List(inner.values))
    }

    /// Converts an array, or returns `None` if its elements differ in shape.
    fn sequence(&mut self, elements: &dyn Fields) -> Option<(Shape, Stored<'static>)> {
        let (mut first, mut is_uniform, mut values) = (None, true, Vec::new());
        elements.for_each(&mut |_, element| {
            let (shape, stored) = self.convert(element);
            is_uniform &= shape == *first.get_or_insert_with(|| shape.clone());
            values.push(stored);
        });
        let shape = Shape::Sequence(first.unwrap_or(Shape::Signed).into());
        is_uniform.then_some((shape, Stored::List(values)))
    }
}

impl Shape {
    fn to_type(&self) -> Type {
        let bits = |size_bits| Bits::new(size_bits, ByteOrder::NATIVE);
        let length = || Length::Prefix(Integer::new(bits(32)));
        match self {
            Self::Bool => {
                let labels = [Mapping::new("false", [0..=0]), Mapping::new("true", [1..=1])];
                Integer::new(bits(8)).with_mappings(labels).into()
            }
            Self::Signed => Integer::new(bits(64)).with_signed(true).into(),
            Self::Unsigned => Integer::new(bits(64)).into(),
            Self::Hex => Integer::new(bits(64)).with_base(Base::Hexadecimal).into(),
            Self::Float => Float::new(bits(64)).expect("a double is a standard format").into(),
            Self::Text => Text::new(Encoding::Utf8).into(),
            Self::Blob => {
                Array::new(Integer::new(bits(8)).with_base(Base::Hexadecimal), length()).into()
            }
            Self::Struct(members) => struct_type(members),
            Self::Sequence(element) => Array::new(element.to_type(), length()).into(),
        }
    }
}

/// A struct whose names are distinct identifiers, as TSDL needs them.
pub(super) fn struct_type(members: &[(String, Shape)]) -> Type {
    // CTF 1.6 cannot escape the words that start a type.
    let mut taken =
        HashSet::from(["const", "enum", "struct", "typealias", "variant"].map(String::from));
    let members = members.iter().map(|(name, shape)| {
        // The writer's own length fields start with an underscore, so a name without one cannot
        // collide with them.
        let plain = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let is_whole = plain.starts_with(|c: char| c.is_ascii_alphabetic());
        let mut name = if is_whole { plain } else { format!("field{plain}") };
        while !taken.insert(name.clone()) {
            name.push('_');
        }
        Member::new(name, shape.to_type())
    });
    Struct::new(members).into()
}
