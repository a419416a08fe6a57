use std::sync::Arc;

use trace_bits::ByteOrder;

use crate::{FieldPath, Integer, Ranges, Role, Type};

/// How many elements an array has, or how many bytes a text or a blob.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Length {
    /// The length is a constant.
    Fixed(u64),
    /// The length is the value of an earlier field.
    Field(FieldPath),
    /// CTF 1.6: the length is an integer that is stored just before the elements.
    Prefix(Integer),
    /// CTF 1.6: the length is the number of payload members. Only the header's `missing_fields`
    /// uses this.
    PayloadMembers,
}

impl Length {
    pub(crate) fn alignment_bits(&self) -> u64 {
        if let Self::Prefix(prefix) = self { prefix.alignment_bits() } else { 1 }
    }
}

/// How text is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Encoding {
    /// UTF-8.
    Utf8,
    /// ASCII, which readers take as UTF-8.
    Ascii,
    /// UTF-16.
    Utf16(ByteOrder),
    /// UTF-32.
    Utf32(ByteOrder),
}

impl Encoding {
    /// The size of a code unit.
    #[inline]
    pub fn unit_bytes(self) -> usize {
        match self {
            Self::Utf8 | Self::Ascii => 1,
            Self::Utf16(_) => 2,
            Self::Utf32(_) => 4,
        }
    }
}

record! {
    /// A string, which starts on a byte and ends at the first code unit that is zero.
    Text {
        /// How it is stored.
        encoding, with_encoding: Encoding => Encoding;
        /// The number of bytes that the string takes, wherever its text ends. `None` means that it
        /// ends right after its terminating zero.
        length, with_length: Option<Length> => Option<&Length>;
    }
}

impl Text {
    /// A string that is ended by a zero.
    pub fn new(encoding: Encoding) -> Self {
        Self { encoding, length: None }
    }
}

record! {
    /// Bytes that are not text, which start on a byte.
    Blob {
        /// The number of bytes.
        length, with_length: Length => &Length;
        /// The IANA media type, unless it is `application/octet-stream`.
        media_type, with_media_type: Option<Arc<str>> => Option<&str>;
        /// The blob's special meanings for the reader.
        roles, with_roles: Vec<Role> => &[Role];
    }
}

impl Blob {
    /// Bytes of no particular type.
    pub fn new(length: Length) -> Self {
        Self { length, media_type: None, roles: Vec::new() }
    }
}

record! {
    /// A named part of a struct.
    Member {
        /// The name, without the underscore that TSDL 1.8 drops.
        name, with_name: Arc<str> => &str;
        /// The type.
        ty, with_ty: Type => &Type;
    }
}

impl Member {
    /// A member of type `ty`.
    pub fn new(name: impl Into<Arc<str>>, ty: impl Into<Type>) -> Self {
        Self { name: name.into(), ty: ty.into() }
    }
}

record! {
    /// Members one after the other, with no padding at the end.
    Struct {
        /// The members.
        members, with_members: Vec<Member> => &[Member];
        /// The least alignment of the struct, even if no member needs that much.
        minimum_alignment_bits, with_minimum_alignment_bits: u64 => u64;
    }
}

impl Struct {
    /// A struct that is aligned as its most aligned member.
    pub fn new(members: impl IntoIterator<Item = Member>) -> Self {
        Self { members: members.into_iter().collect(), minimum_alignment_bits: 1 }
    }
}

record! {
    /// Elements of one type: an array or a sequence.
    Array {
        /// The type of the elements.
        element, with_element: Type => &Type;
        /// The number of elements.
        length, with_length: Length => &Length;
        /// The least alignment of the array, even if its elements need less.
        minimum_alignment_bits, with_minimum_alignment_bits: u64 => u64;
    }
}

impl Array {
    /// An array that is aligned as its elements, even if there are none.
    pub fn new(element: impl Into<Type>, length: Length) -> Self {
        Self { element: element.into(), length, minimum_alignment_bits: 1 }
    }
}

record! {
    /// One of the things that a variant can hold.
    VariantOption {
        /// The name, which CTF 2 may leave out.
        name, with_name: Option<Arc<str>> => Option<&str>;
        /// The values of the tag that choose it. In TSDL, there may be none.
        ranges, with_ranges: Ranges => &Ranges;
        /// The type.
        ty, with_ty: Type => &Type;
    }
}

impl VariantOption {
    /// An option without a name.
    pub fn new(ranges: Ranges, ty: impl Into<Type>) -> Self {
        Self { name: None, ranges, ty: ty.into() }
    }
}

record! {
    /// One of several types, chosen by an earlier integer called the tag. Only the chosen option's
    /// alignment applies.
    Variant {
        /// The path to the tag.
        tag, with_tag: FieldPath => &FieldPath;
        /// The type of the tag.
        tag_type, with_tag_type: Integer => &Integer;
        /// The options. The first whose ranges hold the tag's value is chosen.
        options, with_options: Vec<VariantOption> => &[VariantOption];
    }
}

impl Variant {
    /// A variant that is chosen by the field at `tag`.
    pub fn new(tag: FieldPath, tag_type: Integer, options: Vec<VariantOption>) -> Self {
        Self { tag, tag_type, options }
    }
}

record! {
    /// A field that is present only if an earlier field says so. Only the content's alignment
    /// applies.
    Optional {
        /// The place of the earlier field: a boolean or an integer.
        selector, with_selector: FieldPath => &FieldPath;
        /// The values of an integer for which the content is there; `None` for a boolean.
        ranges, with_ranges: Option<Ranges> => Option<&Ranges>;
        /// The type of the content.
        content, with_content: Type => &Type;
    }
}

impl Optional {
    /// A field that is there if the boolean at `selector` is true.
    pub fn new(selector: FieldPath, content: impl Into<Type>) -> Self {
        Self { selector, ranges: None, content: content.into() }
    }
}
