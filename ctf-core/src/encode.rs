//! What derived encoders call.

use core::fmt;

use crate::describe::{Choice, Field, Format, Label, Layout, Length, Place, Reference};
use crate::describe::{Start, Struct, Type};
use crate::encoder::{Cause, Encoder, FAVOURS_SIZE};

/// A field was not written.
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub cause: Cause,
    pub field: &'static str,
}

pub type Encoded<T = ()> = Result<T, Fault>;

impl Format {
    /// Attaches this field's name to a failure. A full packet is not attributed to a field, so the
    /// name of a field that cannot fail in other ways is not linked into the program.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn blame<T>(self, result: Result<T, Cause>) -> Encoded<T> {
        match result {
            Ok(value) => Ok(value),
            Err(cause @ Cause::Full) => Err(Fault { cause, field: "" }),
            Err(cause @ Cause::OrderChange) if FAVOURS_SIZE => Err(Fault { cause, field: "" }),
            Err(cause) => Err(Fault { cause, field: self.name }),
        }
    }
}

/// The value of a length or a tag.
#[derive(Clone, Copy, Debug)]
pub struct Selector {
    pub value: i128,
    pub labels: &'static [Label],
}

/// The structs around a value, and the scopes before them, in which lengths and tags are found.
#[derive(Clone, Copy)]
pub struct Around<'a> {
    pub lookup: &'a dyn Fn(&[&str]) -> Option<Selector>,
    pub scope: Option<Start>,
    pub outer: Option<&'a Around<'a>>,
}

impl<'a> Around<'a> {
    pub const NOTHING: Self = Self { lookup: &|_| None, scope: None, outer: None };

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn enter(
        &'a self,
        scope: Option<Start>,
        lookup: &'a dyn Fn(&[&str]) -> Option<Selector>,
    ) -> Self {
        Self { lookup, scope, outer: Some(self) }
    }

    /// Enters a struct that stands at `place`. A flattened one is part of the struct around it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn enter_struct(
        &'a self,
        place: Place,
        lookup: &'a dyn Fn(&[&str]) -> Option<Selector>,
    ) -> Self {
        if place == Place::Flattened { *self } else { self.enter(None, lookup) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn find(&self, reference: &Reference) -> Result<Selector, Cause> {
        let mut chain = core::iter::successors(Some(self), |around| around.outer);
        let start = match reference.start {
            Start::Above(0) => Some(self),
            Start::Above(levels) => chain.take_while(|it| it.scope.is_none()).nth(levels),
            scope => chain.find(|around| around.scope == Some(scope)),
        };
        start.and_then(|around| (around.lookup)(reference.idents)).ok_or(Cause::NoSuchField)
    }
}

impl fmt::Debug for Around<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Around").field("scope", &self.scope).finish_non_exhaustive()
    }
}

impl Struct {
    /// Aligns the start of the struct.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn begin(self, out: &mut Encoder<'_>, format: Format) -> Encoded {
        let is_flat = matches!(format.place, Place::Flat | Place::Flattened);
        let alignment_bits = if is_flat { 1 } else { self.alignment_bits };
        format.blame(out.align(alignment_bits.into()))
    }
}

/// Aligns the struct that wraps an element or an option that needs a generated length or tag.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn begin_wrapper(field: Field, out: &mut Encoder<'_>) -> Result<(), Cause> {
    match field.format.place {
        Place::Inner => out.align(field.alignment_bits().into()),
        _ => Ok(()),
    }
}

/// Writes the length of a sequence or a text where one is needed, and returns how many elements
/// or bytes must follow. `count` is how many the value has.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn length(
    field: Field,
    length: Length,
    count: usize,
    out: &mut Encoder<'_>,
    around: &Around<'_>,
) -> Result<u64, Cause> {
    match length {
        Length::Fixed(stated) => Ok(stated),
        Length::Field(reference) => {
            let stated =
                around.find(reference)?.value.try_into().map_err(|_| Cause::WrongLength)?;
            if out.is_old {
                out.unsigned(stated, Layout::REPEATED_LENGTH, out.order)?;
            }
            Ok(stated)
        }
        Length::Made(size_bits) => {
            begin_wrapper(field, out)?;
            out.unsigned(count as u64, Layout::packed(size_bits), out.order)?;
            Ok(count as u64)
        }
    }
}

/// Writes the tag of a variant that holds the option at `index`. If another field is the tag, it
/// checks that field instead.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn choose(
    ty: &'static Type,
    index: usize,
    out: &mut Encoder<'_>,
    format: Format,
    around: &Around<'_>,
) -> Encoded {
    format.blame(match format.tag {
        _ if out.is_old => Err(Cause::TooNew),
        None => out.unsigned(index as u64, Layout::made_tag(ty.choices().len()), out.order),
        Some(tag) => around.find(tag).and_then(|tag| check_tag(ty.choices(), index, tag)),
    })
}

fn check_tag(choices: &[Choice], index: usize, tag: Selector) -> Result<(), Cause> {
    let is_chosen =
        |it: &Choice| it.ranges(tag.labels).any(|(low, high)| (low..=high).contains(&tag.value));
    if choices.iter().position(is_chosen) == Some(index) { Ok(()) } else { Err(Cause::WrongTag) }
}

/// Fills the space of a field that CTF 1.6 marks as missing.
pub(crate) fn blank(field: Field, out: &mut Encoder<'_>) -> Result<(), Cause> {
    let field = field.plain();
    if let Some(layout) = field.layout() {
        let Format { unit, clock, byte_order, .. } = field.format;
        out.has_moved_clock |= clock;
        if unit != 0 {
            out.keep_in_unit(layout.size_bits, unit.into())?;
        }
        out.align(layout.alignment_bits.into())?;
        let (order, mut parts) =
            (byte_order.unwrap_or(out.order), (0..layout.size_bits).step_by(32));
        return parts.try_for_each(|done| out.bits(0, (layout.size_bits - done).min(32), order));
    }
    let count = match field.length() {
        Some(Length::Field(_)) => out.unsigned(0, Layout::REPEATED_LENGTH, out.order).map(|()| 0),
        Some(stated) => length(field, stated, 0, out, &Around::NOTHING),
        None => Ok(1),
    }?;
    match (*field.ty, field.inner()) {
        (Type::Text { .. }, _) => out.padded(&[], count),
        (Type::Struct(fields), _) => {
            out.align(fields.alignment_bits.into())?;
            fields.members.iter().try_for_each(|member| blank(member.field, out))
        }
        (Type::Array { .. } | Type::Sequence { .. }, Some(element)) => {
            out.align(element.alignment_bits().into())?;
            (0..count).try_for_each(|_| blank(element, out))
        }
        _ => Err(Cause::TooNew),
    }
}

/// Aligns and writes the low bits of `raw`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn number(
    raw: u128,
    layout: Layout,
    format: Format,
    out: &mut Encoder<'_>,
) -> Result<(), Cause> {
    let (size_bits, order) = (layout.size_bits, format.byte_order.unwrap_or(out.order));
    let part =
        |shift: u32, size_bits| ((raw >> shift) as u64 & trace_bits::mask(size_bits), size_bits);
    if format.clock {
        out.has_moved_clock = true;
        let step = (raw as u64).wrapping_sub(out.clock) & trace_bits::mask(size_bits);
        out.clock = out.clock.wrapping_add(step);
    }
    if format.unit != 0 && out.is_old {
        out.keep_in_unit(size_bits, format.unit.into())?;
    }
    if size_bits <= 64 {
        return out.low_bits(raw as u64, layout, order);
    }
    out.align(layout.alignment_bits.into())?;
    let (low, high) = (part(0, 64), part(64, size_bits - 64));
    let parts = if order == crate::ByteOrder::Little { [low, high] } else { [high, low] };
    out.bits(parts[0].0, parts[0].1, order)?;
    out.bits(parts[1].0, parts[1].1, order)
}
