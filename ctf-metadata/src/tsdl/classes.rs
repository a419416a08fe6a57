//! Type classes, which are a keyword and attributes: `integer { size = 8; }`.

use std::rc::Rc;
use std::sync::Arc;

use trace_bits::ByteOrder;

use super::Resolver;
use super::attributes::{Attributes, Known};
use super::syntax::{Node, Rule};
use crate::declared::Declared;
use crate::diagnostic::{Result, Span};
use crate::{Base, Bits, Encoding, Float, Integer, Struct, Text, Version};

const INTEGER: Known =
    Known::values(&["size", "align", "signed", "byte_order", "base", "encoding", "map"]);
const FLOAT: Known = Known::values(&["exp_dig", "mant_dig", "align", "byte_order"]);
const STRING: Known = Known::values(&["encoding"]);

#[rustfmt::skip]
const BASES: &[(&str, Base)] = {
    use Base::{Binary, Decimal, Hexadecimal as Hex, Octal};
    &[
        ("decimal", Decimal), ("dec", Decimal), ("d", Decimal), ("i", Decimal), ("u", Decimal),
        ("hexadecimal", Hex), ("hex", Hex), ("x", Hex), ("X", Hex), ("p", Hex),
        ("octal", Octal), ("oct", Octal), ("o", Octal),
        ("binary", Binary), ("bin", Binary), ("b", Binary),
    ]
};

impl Resolver<'_> {
    pub(super) fn class(&mut self, node: &Node<'_>) -> Result<Rc<Declared>> {
        let keyword = &node.children[0];
        match keyword.text {
            "integer" => {
                // LTTng spells out the same few integers thousands of times.
                if let Some(ty) = self.integers.get(node.text) {
                    return Ok(Declared::leaf(ty.clone(), node.span.clone()));
                }
                self.integer(node)
            }
            "floating_point" => self.float(node),
            "string" => {
                let encoding = self.attributes(node, STRING)?.get("encoding", encoding)?.flatten();
                Ok(Declared::leaf(Text::new(encoding.unwrap_or(Encoding::Utf8)), node.span.clone()))
            }
            "array" | "sequence" | "gcc_bitfield" if self.version == Version::V1_6 => {
                self.class_1_6(node)
            }
            "array" | "sequence" | "gcc_bitfield" => Err(keyword
                .fault(format_args!("`{} {{ ... }}` belongs to CTF 1.6", keyword.text))
                .help("say `major = 1; minor = 6;` in the `trace` block, or use the form from C")),
            other => Err(keyword.fault(format_args!("unknown kind of type `{other}`")).unknown(
                other,
                ["integer", "floating_point", "string", "struct", "enum", "variant"],
            )),
        }
    }

    fn integer(&mut self, node: &Node<'_>) -> Result<Rc<Declared>> {
        let attributes = self.attributes(node, INTEGER)?;
        let integer = Integer {
            is_signed: attributes.get("signed", Node::boolean)?.unwrap_or(false),
            base: attributes.get("base", base)?.unwrap_or_default(),
            encoding: attributes.get("encoding", encoding)?.flatten(),
            ..Integer::new(self.bits(&attributes, attributes.need("size", Node::positive)?)?)
        };
        let (ty, clock) = (crate::Type::from(integer), attributes.get("map", clock)?);
        if clock.is_none() {
            self.integers.insert(node.text.to_owned(), ty.clone());
        }
        Ok(Declared::clocked_leaf(ty, clock, node.span.clone()))
    }

    fn float(&mut self, node: &Node<'_>) -> Result<Rc<Declared>> {
        let attributes = self.attributes(node, FLOAT)?;
        let exponent_bits = attributes.need("exp_dig", Node::positive)?;
        let size_bits = exponent_bits.checked_add(attributes.need("mant_dig", Node::positive)?);
        let size_bits = size_bits.ok_or_else(|| node.fault("the size does not fit 64 bits"))?;
        let bits = self.bits(&attributes, size_bits)?;
        Ok(Declared::leaf(Float { bits, exponent_bits }, node.span.clone()))
    }

    fn bits(&self, attributes: &Attributes<'_>, size_bits: u64) -> Result<Bits> {
        let order = attributes.get("byte_order", byte_order)?.flatten();
        let bits = Bits::new(size_bits, order.unwrap_or(self.native_order));
        let alignment = attributes.get("align", Node::power_of_two)?;
        Ok(bits.with_alignment_bits(alignment.unwrap_or(bits.alignment_bits)))
    }

    /// A GNU bit field: `width` bits of a `unit` (CTF 1.8 section 4.1.6).
    pub(super) fn bit_field(&self, unit: &Declared, width: &Node<'_>) -> Result<Rc<Declared>> {
        let layout = unit.as_integer().and_then(|integer| Some((integer, integer.bits?)));
        let Some((integer, bits)) = layout.filter(|(_, bits)| bits.size_bits.is_power_of_two())
        else {
            return Err(
                width.fault("a bit field's unit must be an integer whose size is a power of two")
            );
        };
        let (unit_bits, span) = (bits.size_bits, width.span.clone());
        match width.unsigned()? {
            // As in C, a width of zero only moves on to the next unit.
            0 => Ok(Declared::leaf(Struct::new([]).with_minimum_alignment_bits(unit_bits), span)),
            size_bits if size_bits <= unit_bits => {
                let bits =
                    Bits { size_bits, alignment_bits: 1, unit_bits: Some(unit_bits), ..bits };
                Ok(unit.with_integer(integer.clone().with_bits(bits), span))
            }
            _ => Err(width
                .fault(format_args!("the bit field is wider than its unit of {unit_bits} bits"))),
        }
    }

    /// The types that need no declaration.
    pub(super) fn builtin(&self, name: &str, span: &Span) -> Option<Rc<Declared>> {
        match name {
            "string" => Some(Declared::leaf(Text::new(Encoding::Utf8), span.clone())),
            _ if self.version == Version::V1_6 => self.builtin_1_6(name, span),
            _ => None,
        }
    }
}

/// Parses a byte order. `native` gives `None`.
pub(super) fn byte_order(value: &Node<'_>) -> Result<Option<ByteOrder>> {
    let (little, big) = (Some(ByteOrder::Little), Some(ByteOrder::Big));
    let orders = [("le", little), ("be", big), ("network", big), ("native", None)];
    value.choice("`le`, `be`, `network` or `native`", &orders)
}

fn base(value: &Node<'_>) -> Result<Base> {
    const WANTED: &str = "a base: 2, 8, 10, 16, or a name such as `hex`";
    match value.rule {
        Rule::number => Base::from_radix(value.integer()?).ok_or_else(|| value.expected(WANTED)),
        _ => value.choice(WANTED, BASES),
    }
}

fn encoding(value: &Node<'_>) -> Result<Option<Encoding>> {
    let (utf8, ascii) = (Some(Encoding::Utf8), Some(Encoding::Ascii));
    let upper = [("UTF8", utf8), ("UTF-8", utf8), ("ASCII", ascii), ("NONE", None)];
    let lower = [("utf8", utf8), ("utf-8", utf8), ("ascii", ascii), ("none", None)];
    value.choice("`UTF8`, `ASCII` or `none`", [upper, lower].as_flattened())
}

fn clock(value: &Node<'_>) -> Result<(Arc<str>, Span)> {
    let path = value.string()?;
    let name = path.strip_prefix("clock.").and_then(|rest| rest.strip_suffix(".value"));
    Ok((name.ok_or_else(|| value.expected("`clock.NAME.value`"))?.into(), value.span.clone()))
}
