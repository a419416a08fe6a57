//! A hash of all that a stream's metadata says of its types, made at compile time.
//!
//! Stored metadata contains this hash, so equal layouts must hash the same in every release.

use trace_bits::ByteOrder;

use crate::describe::{Encoding, EventClass, Field, Length, Reference, Start, Struct, Type};
use crate::{CtfStream, CtfType};

/// A 128-bit FNV-1a hash that mixes in a whole number at each step, instead of a byte.
#[derive(Clone, Copy, Debug)]
pub struct Fingerprint(pub u128);

impl Fingerprint {
    const START: Self = Self(0x6c62_272e_07bb_0142_62b8_2175_6295_c58d);
    const PRIME: u128 = 0x0100_0000_0000_0000_0000_013b;

    pub const fn of<S: CtfStream>() -> Self {
        let mut hash = Self::START.number(S::ID as i128);
        hash = hash.scope(S::PacketContext::TYPE.as_struct()).scope(S::Context::TYPE.as_struct());
        let mut classes = S::CLASSES;
        while let [class, rest @ ..] = classes {
            (hash, classes) = (hash.class(class), rest);
        }
        hash
    }

    #[inline(always)]
    pub const fn number(self, value: i128) -> Self {
        Self((self.0 ^ value.cast_unsigned()).wrapping_mul(Self::PRIME))
    }

    const fn count(self, count: usize) -> Self {
        self.number(count as i128)
    }

    const fn text(self, text: &str) -> Self {
        let (mut hash, mut bytes) = (self.count(text.len()), text.as_bytes());
        while let [first, rest @ ..] = bytes {
            (hash, bytes) = (hash.number(*first as i128), rest);
        }
        hash
    }

    const fn class(self, class: &EventClass) -> Self {
        let hash = self.text(class.name).number(class.id as i128);
        let hash =
            hash.number(if let Some(level) = class.log_level { level as i128 } else { i128::MAX });
        let hash = hash.text(if let Some(uri) = class.emf_uri { uri } else { "" });
        hash.scope(class.context).scope(class.payload)
    }

    const fn scope(self, fields: Option<Struct>) -> Self {
        let Some(Struct { mut members, alignment_bits, .. }) = fields else {
            return self.number(-1);
        };
        let mut hash = self.count(members.len()).number(alignment_bits as i128);
        while let [member, rest @ ..] = members {
            (hash, members) = (hash.field(member.field), rest);
        }
        hash
    }

    const fn field(self, field: Field) -> Self {
        let Field { ty, format } = field.plain();
        let mut hash = match field.length() {
            None => self.text(format.name),
            Some(Length::Fixed(count)) => {
                self.text(format.name).text("fixed").number(count as i128)
            }
            Some(Length::Made(size_bits)) => {
                self.text(format.name).text("made").number(size_bits as i128)
            }
            Some(Length::Field(reference)) => self.text(format.name).reference(reference),
        };
        if let Some(inner) = field.inner() {
            return hash
                .text(if matches!(ty, Type::Optional(_)) { "option" } else { "list" })
                .field(inner);
        }
        if let Some(layout) = field.layout() {
            hash = hash.number(layout.size_bits as i128).number(layout.alignment_bits as i128);
            hash = hash.number(format.unit as i128).number(format.clock as i128);
            hash = hash.number(if format.base == 0 { 10 } else { format.base as i128 });
            hash = hash.text(match format.byte_order {
                None => "",
                Some(ByteOrder::Little) => "little",
                Some(ByteOrder::Big) => "big",
            });
        }
        let mut labels = format.labels;
        while let [label, rest @ ..] = labels {
            (hash, labels) = (hash.text(label.name).number(label.low).number(label.high), rest);
        }
        hash = hash.text(match format.encoding {
            None => "",
            Some(Encoding::Utf8) => "utf8",
            Some(Encoding::Ascii) => "ascii",
        });
        match *ty {
            Type::Integer { is_signed, .. } => {
                hash.text(if is_signed { "signed" } else { "unsigned" })
            }
            Type::Float { .. } => hash.text("float"),
            Type::Bool => hash.text("bool"),
            Type::Text { .. } => hash.text("text"),
            Type::Struct(fields) => hash.text("struct").scope(Some(fields)),
            Type::Variant(_) => hash.variant(field.plain()),
            // `plain` and `inner` have dealt with these.
            Type::Array { .. }
            | Type::Sequence { .. }
            | Type::Optional(_)
            | Type::Newtype { .. } => hash,
        }
    }

    const fn variant(self, field: Field) -> Self {
        let mut choices = field.ty.choices();
        let mut hash = self.text("variant").count(choices.len());
        if let Some(tag) = field.format.tag {
            hash = hash.reference(tag);
        }
        while let [choice, rest @ ..] = choices {
            let mut values = choice.values;
            hash = hash.field(choice.field).text(choice.label).count(values.len());
            while let [(low, high), others @ ..] = values {
                (hash, values) = (hash.number(*low).number(*high), others);
            }
            choices = rest;
        }
        hash
    }

    const fn reference(self, reference: &Reference) -> Self {
        let mut hash = match reference.start {
            Start::Above(levels) => self.text("above").count(levels),
            Start::PacketContext => self.text("packet"),
            Start::CommonContext => self.text("common"),
            Start::SpecificContext => self.text("specific"),
        };
        let mut idents = reference.idents;
        while let [ident, rest @ ..] = idents {
            (hash, idents) = (hash.text(ident), rest);
        }
        hash
    }
}
