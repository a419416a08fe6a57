use std::fmt;
use std::sync::{Arc, OnceLock};

use super::labels::LabelIndex;
use crate::{
    Array, BitMap, Bits, Blob, FieldPath, Float, Integer, Length, Member, Optional, Role, Struct,
    Text, Variant,
};

/// The type of a field. It is cheap to clone.
#[derive(Clone)]
pub struct Type(Arc<Parts>);

struct Parts {
    kind: TypeKind,
    alignment_bits: u64,
    labels: OnceLock<LabelIndex>,
}

/// The kinds of [`Type`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TypeKind {
    /// An integer or an enumeration.
    Integer(Integer),
    /// A floating-point number.
    Float(Float),
    /// CTF 2: true if any bit is set.
    Bool(Bits),
    /// CTF 2: a bit array or a bit map.
    BitMap(BitMap),
    /// A string.
    Text(Text),
    /// Bytes.
    Blob(Blob),
    /// Named members.
    Struct(Struct),
    /// An array or a sequence.
    Array(Array),
    /// One of several types.
    Variant(Variant),
    /// A field that may be absent.
    Optional(Optional),
}

impl Type {
    /// What kind of type it is.
    #[inline]
    pub fn kind(&self) -> &TypeKind {
        &self.0.kind
    }

    /// Returns the alignment that this type imposes on the struct around it.
    ///
    /// A field of this type also starts on that alignment, with two exceptions in CTF 1.6. A GNU
    /// bit field only stays within its unit, and a sequence starts on the alignment of its length.
    pub fn alignment_bits(&self) -> u64 {
        self.0.alignment_bits
    }

    /// The layout of a fixed-size integer, float, boolean or bit map.
    pub fn bits(&self) -> Option<Bits> {
        match self.kind() {
            TypeKind::Integer(integer) => integer.bits,
            TypeKind::Float(Float { bits, .. })
            | TypeKind::Bool(bits)
            | TypeKind::BitMap(BitMap { bits, .. }) => Some(*bits),
            _ => None,
        }
    }

    /// The integer, if it is one.
    #[inline]
    pub fn as_integer(&self) -> Option<&Integer> {
        if let TypeKind::Integer(integer) = self.kind() { Some(integer) } else { None }
    }

    /// Returns the indexes of the enumeration's [mappings](Integer::mappings) that hold `value`.
    /// The lookup uses an index, so the number of labels hardly affects its speed.
    #[inline]
    pub fn mappings_of(&self, value: i128) -> impl Iterator<Item = usize> + use<> {
        let index = || LabelIndex::new(self.as_integer().map_or(&[], Integer::mappings));
        self.0.labels.get_or_init(index).find(value)
    }

    /// What the field means to the reader.
    pub fn roles(&self) -> &[Role] {
        match self.kind() {
            TypeKind::Integer(Integer { roles, .. }) | TypeKind::Blob(Blob { roles, .. }) => roles,
            _ => &[],
        }
    }

    /// The members of a struct; none for any other type.
    pub fn members(&self) -> &[Member] {
        if let TypeKind::Struct(fields) = self.kind() { &fields.members } else { &[] }
    }

    /// The type of a struct's member.
    pub fn member(&self, name: &str) -> Option<&Self> {
        self.members().iter().find(|member| member.name() == name).map(Member::ty)
    }

    /// The length of an array, a blob, or a text that has one.
    pub fn length(&self) -> Option<&Length> {
        match self.kind() {
            TypeKind::Array(Array { length, .. }) | TypeKind::Blob(Blob { length, .. }) => {
                Some(length)
            }
            TypeKind::Text(text) => text.length(),
            _ => None,
        }
    }

    /// The earlier field that holds its length, tag or selector.
    pub fn depends_on(&self) -> Option<&FieldPath> {
        match (self.kind(), self.length()) {
            (TypeKind::Variant(variant), _) => Some(&variant.tag),
            (TypeKind::Optional(optional), _) => Some(&optional.selector),
            (_, Some(Length::Field(path))) => Some(path),
            _ => None,
        }
    }

    /// Calls `visit` with this type and then with every type inside it, in order.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match self.kind() {
            TypeKind::Struct(fields) => fields.members.iter().for_each(|it| it.ty.walk(visit)),
            TypeKind::Variant(variant) => variant.options.iter().for_each(|it| it.ty.walk(visit)),
            TypeKind::Array(Array { element: inner, .. })
            | TypeKind::Optional(Optional { content: inner, .. }) => inner.walk(visit),
            _ => {}
        }
    }

    /// Whether this type or one inside it has `role`.
    pub fn has_role(&self, role: Role) -> bool {
        let mut found = false;
        self.walk(&mut |ty| found |= ty.roles().contains(&role));
        found
    }
}

impl From<TypeKind> for Type {
    fn from(mut kind: TypeKind) -> Self {
        // A minimum that changes nothing is dropped, so that equal layouts are equal types.
        let raise = |minimum: &mut u64, natural: u64| {
            let alignment = natural.max(*minimum);
            *minimum = if alignment == natural { 1 } else { alignment };
            alignment
        };
        let alignment_bits = match &mut kind {
            TypeKind::Integer(integer) => integer.alignment_bits(),
            TypeKind::Float(Float { bits, .. })
            | TypeKind::Bool(bits)
            | TypeKind::BitMap(BitMap { bits, .. }) => bits.alignment_bits,
            TypeKind::Text(text) => text.length().map_or(1, Length::alignment_bits).max(8),
            TypeKind::Blob(blob) => blob.length.alignment_bits().max(8),
            TypeKind::Struct(Struct { members, minimum_alignment_bits }) => {
                let natural = members.iter().map(|member| member.ty.alignment_bits()).max();
                raise(minimum_alignment_bits, natural.unwrap_or(1))
            }
            TypeKind::Array(Array { element, length, minimum_alignment_bits }) => {
                raise(minimum_alignment_bits, element.alignment_bits().max(length.alignment_bits()))
            }
            TypeKind::Variant(_) | TypeKind::Optional(_) => 1,
        };
        Self(Arc::new(Parts { kind, alignment_bits, labels: OnceLock::new() }))
    }
}

macro_rules! from_kinds {
    ($($kind:ident)*) => {$(
        impl From<$kind> for Type {
            fn from(kind: $kind) -> Self {
                TypeKind::$kind(kind).into()
            }
        }
    )*};
}

from_kinds!(Integer Float BitMap Text Blob Struct Array Variant Optional);

impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.kind() == other.kind()
    }
}

impl Eq for Type {}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind().fmt(f)
    }
}
