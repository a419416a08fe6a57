//! Constant descriptions of types, from which metadata is printed and bindings are checked.

use trace_bits::ByteOrder;

/// What a Rust type is, before a field's [`Format`] is applied.
#[derive(Clone, Copy, Debug)]
pub enum Type {
    Integer { size_bits: u32, is_signed: bool },
    Float { size_bits: u32 },
    Bool,
    Text { is_borrowed: bool },
    Array { element: &'static Type, count: u64 },
    Sequence { element: &'static Type, is_borrowed: bool },
    Struct(Struct),
    Variant(&'static [Choice]),
    Optional(&'static Type),
    Newtype { inner: &'static Type, defaults: &'static Format },
}

#[derive(Clone, Copy, Debug)]
pub struct Struct {
    pub members: &'static [Member],
    pub alignment_bits: u32,
    /// Whether it is an event with a context of its own, which is none of the members.
    pub has_context: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Member {
    /// The Rust name, which [`Reference`]s use. The name in the trace is in the field's format.
    pub ident: &'static str,
    pub field: Field,
    /// If this member starts a run of fixed-size fields, the least space that the run takes.
    pub run_bytes: usize,
}

/// An option of a variant.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub field: Field,
    /// The tag label that selects this option. It is used only if `values` is empty.
    pub label: &'static str,
    pub values: &'static [(i128, i128)],
}

/// A name for the values from `low` to `high`.
#[derive(Clone, Copy, Debug)]
pub struct Label {
    pub name: &'static str,
    pub low: i128,
    pub high: i128,
}

/// A field's attributes. They pass through arrays, options and newtypes. Zero means the default.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub name: &'static str,
    pub place: Place,
    pub bits: u32,
    pub align: u32,
    pub unit: u32,
    pub base: u32,
    pub byte_order: Option<ByteOrder>,
    pub encoding: Option<Encoding>,
    pub clock: bool,
    pub labels: &'static [Label],
    /// Whether it is a Rust enum, which has no values but those of its labels.
    pub is_closed: bool,
    /// Whether the field has a default, so that a trace may lack it.
    pub has_default: bool,
    /// Whether no value of its Rust type can be made from what is stored.
    pub is_write_only: bool,
    /// The lengths of the sequences and texts in the field, outermost first.
    pub lengths: &'static [Length],
    pub len_bits: u32,
    pub tag: Option<&'static Reference>,
}

/// The position of a value in its event or packet, which affects how it is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// It is an event's payload.
    Payload,
    /// It is a member of the payload, so CTF 1.6 can mark it as missing.
    Top,
    Member,
    /// It is an element or an option, which is wrapped in a struct if it needs a generated length
    /// or tag.
    Inner,
    /// It is a packet's context, whose members continue the writer's own.
    Flat,
    /// It is a struct whose members are listed as those of the struct around it.
    Flattened,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Ascii,
}

#[derive(Clone, Copy, Debug)]
pub enum Length {
    Fixed(u64),
    Field(&'static Reference),
    /// The length is in a generated integer of this many bits, just before the elements.
    Made(u32),
}

/// The path to a length or a tag.
#[derive(Clone, Copy, Debug)]
pub struct Reference {
    pub start: Start,
    pub idents: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// The path starts this many structs above the one that holds the field.
    Above(usize),
    PacketContext,
    CommonContext,
    SpecificContext,
}

#[derive(Clone, Copy, Debug)]
pub struct EventClass {
    /// The event's name, or empty if it has none.
    pub name: &'static str,
    /// The event's id, which is zero until a stream lists the event.
    pub id: u32,
    pub log_level: Option<i64>,
    pub emf_uri: Option<&'static str>,
    pub context: Option<Struct>,
    pub payload: Option<Struct>,
    pub origin: Origin,
}

/// The Rust type of an event. The recorder and the reader use it to distinguish events of the same
/// name.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    /// The type's path, such as `shop::db::Failed`. It is empty without `std`, where nothing needs
    /// it.
    pub path: &'static str,
    /// Whether an attribute states the event's name.
    pub is_named: bool,
}

impl Origin {
    /// Comes before the path in the `emf_uri` that the recorder gives a class.
    pub const SCHEME: &str = "rust:";
    pub const UNKNOWN: Self = Self { path: "", is_named: true };

    pub const fn new(path: &'static str, is_named: bool) -> Self {
        if cfg!(feature = "std") { Self { path, is_named } } else { Self::UNKNOWN }
    }

    /// Returns the module path, which the recorder puts before an event's name if another event has
    /// that name.
    pub fn module(self) -> &'static str {
        self.path.rsplit_once("::").map_or("", |(module, _)| module)
    }
}

/// A type with the attributes of its field.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub ty: &'static Type,
    pub format: Format,
}

/// How a number lies in the stream.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub size_bits: u32,
    pub alignment_bits: u32,
}

/// The width of a length that is made for a sequence, unless its field says otherwise.
const DEFAULT_LENGTH_BITS: u32 = 32;

impl Format {
    pub const PLAIN: Self = Self {
        name: "",
        place: Place::Member,
        bits: 0,
        align: 0,
        unit: 0,
        base: 0,
        byte_order: None,
        encoding: None,
        clock: false,
        labels: &[],
        is_closed: false,
        has_default: false,
        is_write_only: false,
        lengths: &[],
        len_bits: 0,
        tag: None,
    };

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub const fn at(self, place: Place) -> Self {
        Self { place, ..self }
    }

    /// Fills what is not set from a newtype's attributes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub const fn or(self, defaults: &Self) -> Self {
        const fn or(set: u32, default: u32) -> u32 {
            if set == 0 { default } else { set }
        }
        Self {
            bits: or(self.bits, defaults.bits),
            align: or(self.align, defaults.align),
            unit: or(self.unit, defaults.unit),
            base: or(self.base, defaults.base),
            len_bits: or(self.len_bits, defaults.len_bits),
            byte_order: if self.byte_order.is_some() {
                self.byte_order
            } else {
                defaults.byte_order
            },
            encoding: if self.encoding.is_some() { self.encoding } else { defaults.encoding },
            clock: self.clock || defaults.clock,
            is_closed: defaults.is_closed,
            is_write_only: self.is_write_only || defaults.is_write_only,
            labels: if self.labels.is_empty() { defaults.labels } else { self.labels },
            lengths: if self.lengths.is_empty() { defaults.lengths } else { self.lengths },
            ..self
        }
    }

    /// The layout of a number whose Rust type has `natural_bits`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub const fn layout(self, natural_bits: u32) -> Layout {
        let size_bits = if self.bits == 0 { natural_bits } else { self.bits };
        match (self.align, self.unit) {
            (0, 0) => Layout::packed(size_bits),
            (0, _) => Layout { size_bits, alignment_bits: 1 },
            (alignment_bits, _) => Layout { size_bits, alignment_bits },
        }
    }

    /// The length of a sequence, and the format of its elements.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub const fn split_length(self) -> (Length, Self) {
        let made_bits = if self.len_bits == 0 { DEFAULT_LENGTH_BITS } else { self.len_bits };
        let (length, lengths) = match self.lengths {
            [] => (Length::Made(made_bits), self.lengths),
            [first, rest @ ..] => (*first, rest),
        };
        (length, Self { lengths, len_bits: 0, place: Place::Inner, ..self })
    }

    /// The length of a text; `None` if a NUL ends it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub const fn text_length(self) -> Option<Length> {
        if self.lengths.is_empty() && self.len_bits == 0 {
            None
        } else {
            Some(self.split_length().0)
        }
    }
}

impl Layout {
    /// The length that CTF 1.6 needs before a sequence even if another field has it. It is not
    /// aligned, so that the struct around it has the same alignment in every version.
    pub const REPEATED_LENGTH: Self = Self { size_bits: DEFAULT_LENGTH_BITS, alignment_bits: 1 };

    /// Returns TSDL's default layout, which is aligned on a byte if the size is a whole number of
    /// bytes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub const fn packed(size_bits: u32) -> Self {
        Self { size_bits, alignment_bits: if size_bits.is_multiple_of(8) { 8 } else { 1 } }
    }

    /// Returns the layout of a generated tag for `choices` options.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub const fn made_tag(choices: usize) -> Self {
        Self::packed(if choices <= 256 { 8 } else { 32 })
    }
}

impl Field {
    /// Returns this field with its newtypes unwrapped.
    #[inline]
    pub const fn plain(mut self) -> Self {
        while let Type::Newtype { inner, defaults } = *self.ty {
            self = Self { ty: inner, format: self.format.or(defaults) };
        }
        self
    }

    /// The length, if it is an array, a sequence, or a text that has one.
    pub const fn length(self) -> Option<Length> {
        let Self { ty, format } = self.plain();
        match *ty {
            Type::Array { count, .. } => Some(Length::Fixed(count)),
            Type::Sequence { .. } => Some(format.split_length().0),
            Type::Text { .. } => format.text_length(),
            _ => None,
        }
    }

    /// The element of an array or a sequence, or the content of an option.
    pub const fn inner(self) -> Option<Self> {
        let Self { ty, format } = self.plain();
        match *ty {
            Type::Array { element: ty, .. } | Type::Optional(ty) => {
                Some(Self { ty, format: format.at(Place::Inner) })
            }
            Type::Sequence { element: ty, .. } => {
                Some(Self { ty, format: format.split_length().1 })
            }
            _ => None,
        }
    }

    /// The layout of the length or tag that is made for it, if one is.
    pub const fn companion(self) -> Option<Layout> {
        let Self { ty, format } = self.plain();
        match (*ty, self.length()) {
            (_, Some(Length::Made(size_bits))) => Some(Layout::packed(size_bits)),
            (Type::Optional(_), _) => Some(Layout::made_tag(2)),
            (Type::Variant(choices), _) if format.tag.is_none() => {
                Some(Layout::made_tag(choices.len()))
            }
            _ => None,
        }
    }

    /// The layout of a number or a `bool`.
    pub const fn layout(self) -> Option<Layout> {
        let Self { ty, format } = self.plain();
        match *ty {
            Type::Integer { size_bits, .. } | Type::Float { size_bits } => {
                Some(format.layout(size_bits))
            }
            Type::Bool => Some(format.layout(8)),
            _ => None,
        }
    }

    /// The alignment that it gives the struct around it: the largest that any version needs.
    pub const fn alignment_bits(self) -> u32 {
        let Self { ty, format } = self.plain();
        let own = match (*ty, self.layout(), self.inner()) {
            (_, Some(layout), _) => max(layout.alignment_bits, format.unit),
            (_, _, Some(inner)) => inner.alignment_bits(),
            (Type::Struct(fields), ..) => fields.alignment_bits,
            (Type::Text { .. }, ..) => 8,
            _ => 1,
        };
        match self.companion() {
            Some(companion) => max(own, companion.alignment_bits),
            None => own,
        }
    }

    /// Its size without padding, if that never changes.
    const fn fixed_bits(self) -> Option<u64> {
        match (*self.plain().ty, self.layout(), self.length(), self.inner()) {
            (_, Some(layout), ..) => Some(layout.size_bits as u64),
            (Type::Text { .. }, _, Some(Length::Fixed(count)), _) => count.checked_mul(8),
            (_, _, Some(Length::Fixed(count)), Some(element)) => match element.fixed_bits() {
                Some(size_bits) => size_bits.checked_mul(count),
                None => None,
            },
            (Type::Struct(Struct { mut members, .. }), ..) => {
                let mut sum = 0u64;
                while let [first, rest @ ..] = members {
                    let Some(size_bits) = first.field.fixed_bits() else { return None };
                    (sum, members) = (sum.saturating_add(size_bits), rest);
                }
                Some(sum)
            }
            _ => None,
        }
    }
}

impl Member {
    pub const fn new(ident: &'static str, ty: &'static Type, format: Format) -> Self {
        Self { ident, field: Field { ty, format }, run_bytes: 0 }
    }

    /// Gives the first member of each run the size of the run.
    pub const fn in_runs<const N: usize>(mut members: [Self; N]) -> [Self; N] {
        let (mut index, mut run_bits) = (N, 0u64);
        while index > 0 {
            index -= 1;
            let Some(size_bits) = members[index].field.fixed_bits() else {
                run_bits = 0;
                continue;
            };
            if run_bits > 0 {
                members[index + 1].run_bytes = 0;
            }
            run_bits = run_bits.saturating_add(size_bits);
            members[index].run_bytes = (run_bits / 8) as usize;
        }
        members
    }
}

impl Struct {
    pub const EMPTY: Self = Self { members: &[], alignment_bits: 1, has_context: false };

    pub const fn new(members: &'static [Member], minimum_alignment_bits: u32) -> Self {
        let (mut alignment_bits, mut rest) = (max(minimum_alignment_bits, 1), members);
        while let [first, others @ ..] = rest {
            (alignment_bits, rest) = (max(alignment_bits, first.field.alignment_bits()), others);
        }
        Self { members, alignment_bits, has_context: false }
    }

    /// Returns the members as an array. The struct must have `N` members.
    pub const fn array<const N: usize>(self) -> &'static [Member; N] {
        self.members.first_chunk().expect("the struct has these members")
    }
}

impl Type {
    /// The struct, if it is one.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub const fn as_struct(&self) -> Option<Struct> {
        if let Self::Struct(fields) = *self { Some(fields) } else { None }
    }

    /// Returns the struct, and panics if the type is not one.
    pub const fn fields(&self) -> Struct {
        self.as_struct().expect("the type is a struct")
    }

    pub const fn defaults(&self) -> &'static Format {
        if let Self::Newtype { defaults, .. } = *self { defaults } else { &Format::PLAIN }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub const fn choices(&self) -> &'static [Choice] {
        if let Self::Variant(choices) = *self { choices } else { &[] }
    }
}

impl Choice {
    /// The ranges of a tag with `labels` that choose it.
    pub fn ranges(&self, labels: &'static [Label]) -> impl Iterator<Item = (i128, i128)> + use<> {
        let Self { label, values, .. } = *self;
        let named = labels.iter().filter(move |it| values.is_empty() && it.name == label);
        named.map(|it| (it.low, it.high)).chain(values.iter().copied())
    }
}

const fn max(a: u32, b: u32) -> u32 {
    if a > b { a } else { b }
}
