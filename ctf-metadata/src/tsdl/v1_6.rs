//! What only CTF 1.6 has. docs/ctf.md lists our choices where the proposal is silent.

use std::rc::Rc;

use super::Resolver;
use super::attributes::{Attributes, Known};
use super::syntax::Node;
use crate::bind::EXTENDED_PREFIX;
use crate::declared::{Count, Declared, Part, Reference, Shape, Start};
use crate::diagnostic::{Fault, Result, Span};
use crate::{Bits, Float, Integer, Ranges, Version};

const ARRAY: Known = Known { types: &["elem_type"], ..Known::values(&["length"]) };
const SEQUENCE: Known = Known { types: &["elem_type", "length_type"], ..Known::values(&[]) };
const BIT_FIELD: Known = Known { types: &["unit_type"], ..Known::values(&["size"]) };

impl Resolver<'_> {
    pub(super) fn class_1_6(&mut self, node: &Node<'_>) -> Result<Rc<Declared>> {
        match node.children[0].text {
            "array" => {
                let attributes = self.attributes(node, ARRAY)?;
                let count = attributes.need("length", |length| self.count(length))?;
                self.repeat(attributes.need_type("elem_type")?, count, &node.span)
            }
            "sequence" => {
                let attributes = self.attributes(node, SEQUENCE)?;
                let count = prefix(&*attributes.need_type("length_type")?, &node.span)?;
                self.repeat(attributes.need_type("elem_type")?, count, &node.span)
            }
            _ => {
                let attributes = self.attributes(node, BIT_FIELD)?;
                self.bit_field(&*attributes.need_type("unit_type")?, attributes.need("size", Ok)?)
            }
        }
    }

    /// A length in brackets that is no number.
    pub(super) fn count_1_6(&mut self, length: &Node<'_>) -> Result<Count> {
        match length.text {
            "NR_FIELDS" => Ok(Count::PayloadMembers),
            _ => prefix(&*self.type_name(length)?, &length.span),
        }
    }

    pub(super) fn builtin_1_6(&self, name: &str, span: &Span) -> Option<Rc<Declared>> {
        let bits = |size_bits| Bits::new(size_bits, self.native_order);
        let bare = name.strip_prefix("struct ").unwrap_or(name);
        if bare.starts_with("event_header_") {
            return self
                .names
                .get(&format!("struct {bare}"))
                .cloned()
                .or_else(|| self.standard_header(bare, span));
        }
        match name {
            "float" => Some(Declared::leaf(Float::new(bits(32))?, span.clone())),
            "double" => Some(Declared::leaf(Float::new(bits(64))?, span.clone())),
            _ => {
                let integer = sized_integer(name).or_else(|| self.c_integer(name));
                let Some((size_bits, is_signed)) = integer else {
                    // Section 7 names a struct or an enum without its keyword.
                    let tagged = |keyword| self.names.get(&format!("{keyword} {name}")).cloned();
                    return tagged("struct").or_else(|| tagged("enum"));
                };
                Some(Declared::leaf(
                    Integer::new(bits(size_bits)).with_signed(is_signed),
                    span.clone(),
                ))
            }
        }
    }

    fn c_integer(&self, name: &str) -> Option<(u64, bool)> {
        let (signs, mut words): (Vec<_>, Vec<_>) =
            name.split(' ').partition(|word| matches!(*word, "signed" | "unsigned"));
        words.sort_unstable();
        let size_bits = match words[..] {
            ["uint"] if signs.is_empty() => return Some((32, false)),
            ["char"] => 8,
            ["short"] | ["int", "short"] => 16,
            [] | ["int"] => 32,
            ["long"] | ["int", "long"] => self.word_size_bits,
            ["long", "long"] | ["int", "long", "long"] => 64,
            _ => return None,
        };
        (signs.len() <= 1).then_some((size_bits, signs != ["unsigned"]))
    }

    /// Builds a standard event header of the proposal's section 6.1, from the `uintN_t` types in
    /// scope.
    fn standard_header(&self, name: &str, span: &Span) -> Option<Rc<Declared>> {
        let fields: &[_] = match name {
            "event_header_1" => &[("id", 5), ("timestamp", 27)],
            "event_header_2" => &[("timestamp", 32), ("id", 16)],
            "event_header_1_ext" => &[("id", 32), ("timestamp", 64), ("missing_fields", 1)],
            "event_header_2_ext" => &[("timestamp", 64), ("id", 32), ("missing_fields", 1)],
            _ => return None,
        };
        let member = |&(name, size_bits): &(&str, u32)| {
            let mut ty = self.lookup(&format!("uint{size_bits}_t"), span)?;
            if name == "missing_fields" {
                ty = self.repeat(ty, Count::PayloadMembers, span).ok()?;
            }
            Some(Part::named(name, ty, span.clone()))
        };
        let members = fields.iter().map(member).collect::<Option<_>>()?;
        Declared::new(
            Shape::Struct { members, minimum_alignment_bits: 1 },
            span.clone(),
            self.limits,
        )
        .ok()
    }

    /// Builds the packet header of the proposal's section 5.1. Its fields are byte-aligned
    /// regardless of the types in scope.
    pub(super) fn packet_header_1_6(&self, span: &Span) -> Result<Rc<Declared>> {
        let unsigned =
            |size| Declared::leaf(Integer::new(Bits::new(size, self.native_order)), span.clone());
        let uuid = self.repeat(unsigned(8), Count::Fixed(16), span)?;
        let members = [("magic", unsigned(32)), ("trace_uuid", uuid), ("stream_id", unsigned(32))];
        let members = members.map(|(name, ty)| Part::named(name, ty, span.clone())).into();
        Declared::new(
            Shape::Struct { members, minimum_alignment_bits: 1 },
            span.clone(),
            self.limits,
        )
    }

    /// Joins the short and the extended header into one struct. Each field of the extension is
    /// an optional of its own, because the extension as a whole is not realigned.
    pub(super) fn event_header_1_6(&self, stream: &Attributes<'_>) -> Result<Option<Rc<Declared>>> {
        let Some(short) = stream.ty("event.header_type") else { return Ok(None) };
        let span = &short.span;
        let Shape::Struct { members, minimum_alignment_bits } = &short.shape else {
            return Ok(Some(short));
        };
        let word = self.lookup("uint32_t", span).and_then(|it| it.as_integer()?.bits);
        let minimum_alignment_bits =
            word.map_or(8, |it| it.alignment_bits).max(*minimum_alignment_bits);
        let mut members = members.clone();
        let id = members.iter().find(|member| member.name.as_deref() == Some("id"));
        let id_bits = id.and_then(|id| id.ty.as_integer()?.bits).map(|bits| bits.size_bits);
        let extension = stream.ty("event.header_type_ext").or_else(|| match id_bits? {
            5 => self.lookup("event_header_1_ext", span),
            16 => self.lookup("event_header_2_ext", span),
            _ => None,
        });
        if let Some(extension) = extension {
            let (Shape::Struct { members: extra, .. }, Some(id_bits @ ..=64)) =
                (&extension.shape, id_bits)
            else {
                return Err(Fault::new(
                    &extension.span,
                    "an extended header must be a struct, after a header with an `id`",
                ));
            };
            let escape = (1 << id_bits) - 1;
            for part in extra {
                let shape = Shape::Optional {
                    selector: Reference {
                        start: Start::Above(0),
                        names: vec!["id".into()],
                        written_names: Vec::new(),
                        span: span.clone(),
                    },
                    ranges: Some(Ranges::from_iter([escape..=escape])),
                    content: part.ty.clone(),
                };
                let name = [EXTENDED_PREFIX, part.name.as_deref().unwrap_or_default()].concat();
                let ty = Declared::new(shape, part.span.clone(), self.limits)?;
                members.push(Part::named(&name, ty, part.span.clone()));
            }
        }
        Declared::new(Shape::Struct { members, minimum_alignment_bits }, span.clone(), self.limits)
            .map(Some)
    }

    /// The proposal's packet context declares `checksum` twice; the 8-bit one is the scheme.
    pub(super) fn rename_checksum_scheme(&self, members: &mut [Part]) {
        let mut checksums: Vec<_> =
            members.iter_mut().filter(|it| it.name.as_deref() == Some("checksum")).collect();
        let is_byte = |part: &Part| {
            part.ty.as_integer().and_then(Integer::bits).is_some_and(|it| it.size_bits == 8)
        };
        if self.version == Version::V1_6
            && checksums.len() == 2
            && let Some(scheme) = checksums.iter_mut().rfind(|part| is_byte(part))
        {
            scheme.name = Some("checksum_scheme".into());
        }
    }
}

/// `uintN_t` and `intN_t`.
fn sized_integer(name: &str) -> Option<(u64, bool)> {
    let digits = name.strip_prefix('u').unwrap_or(name).strip_prefix("int")?.strip_suffix("_t")?;
    let size_bits = digits.parse().ok().filter(|size| (1..=64).contains(size))?;
    Some((size_bits, !name.starts_with('u')))
}

fn prefix(length_type: &Declared, span: &Span) -> Result<Count> {
    match length_type.as_integer() {
        Some(integer) if integer.bits.is_some_and(|it| it.size_bits <= 64) => {
            Ok(Count::Prefix(integer.clone().into()))
        }
        _ => Err(Fault::new(span, "a sequence's length must be an integer of at most 64 bits")),
    }
}
