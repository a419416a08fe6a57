//! What a derived decoder reads. Framing has already found every field, so the decoder is
//! straight-line code with one load for each, whether or not the trace has the struct's layout.

use ctf_core::__private::{Invalid, Source};
use ctf_metadata::Encoding;

use crate::plan::{Access, Node};
use crate::value::View;
use crate::{Field, Packet, Value};

/// A field of the trace, with its parts in the order that a Rust type has them.
#[derive(Debug)]
pub(super) struct Plan {
    pub(super) node: Node,
    /// Members, the element, the content, or one for each of the trace's options.
    pub(super) parts: Box<[Plan]>,
    /// The place of an option in its Rust enum, or of an event in its stream's.
    pub(super) index: usize,
    /// For an `Option` that is stored as a variant, the place of `some` in that.
    pub(super) some: Option<usize>,
    /// Whether it is in the packet's context, or can be missing though it is no `Option`.
    pub(super) is_special: bool,
    pub(super) is_in_packet: bool,
    /// Whether it is an array whose bytes can be lent.
    pub(super) is_bytes: bool,
    /// For errors.
    pub(super) path: String,
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub(super) plan: &'a Plan,
    pub(super) view: View<'a>,
    pub(super) packet: &'a Packet,
}

pub(super) struct Failure<'a> {
    pub(super) plan: &'a Plan,
    pub(super) why: Invalid,
}

impl<'a> Cursor<'a> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn field(self) -> Field<'a> {
        Field { node: &self.plan.node, view: self.view }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn slot(self, slot: usize) -> u64 {
        self.view.tape.get(slot).copied().unwrap_or(0)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn position_bits(self) -> u64 {
        let Node { slot, offset_bits, .. } = self.plan.node;
        self.slot(slot).wrapping_add(offset_bits).wrapping_add(self.view.shift_bits)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_missing(self) -> bool {
        self.plan.node.missing_slot.is_some_and(|slot| self.slot(slot as usize) != 0)
    }
}

/// The view comes in parts, which fit registers, so that callers keep no copy of it in memory.
#[inline(never)]
fn any_integer(node: &Node, data: &[u8], tape: &[u64], shift_bits: u64) -> u128 {
    match (Field { node, view: View { data, tape, shift_bits } }).value() {
        Value::Bool(value) => value.into(),
        Value::Unsigned(value) => value.into(),
        Value::Signed(value) => i128::from(value).cast_unsigned(),
        Value::Wide(wide) => {
            let unused_bits = 128u64.saturating_sub(wide.size_bits());
            let raw = wide.bytes().fold(0, |raw, byte| raw << 8 | u128::from(byte));
            match node.ty.as_integer().is_some_and(|integer| integer.is_signed()) {
                true => ((raw << unused_bits).cast_signed() >> unused_bits).cast_unsigned(),
                false => raw,
            }
        }
        _ => 0,
    }
}

impl<'a> Source<'a> for Cursor<'a> {
    type Error = Failure<'a>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn integer(self) -> u64 {
        self.wide() as u64
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn wide(self) -> u128 {
        let View { data, tape, shift_bits } = self.view;
        match &self.plan.node.access {
            Access::Unsigned(field) => field.read(data, self.position_bits()).unwrap_or(0).into(),
            Access::Signed(field) => {
                i128::from(field.read_signed(data, self.position_bits()).unwrap_or(0))
                    .cast_unsigned()
            }
            _ => any_integer(&self.plan.node, data, tape, shift_bits),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn float(self) -> f64 {
        self.field().as_f64().unwrap_or(f64::NAN)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn bytes(self) -> Option<&'a [u8]> {
        if self.plan.is_bytes {
            return self
                .view
                .data
                .get((self.position_bits() / 8) as usize..)?
                .get(..self.elements().len());
        }
        self.field().as_text().filter(|it| it.encoding().unit_bytes() == 1).map(|it| it.as_bytes())
    }

    fn text(self, mut each: impl FnMut(&str)) -> Result<(), Failure<'a>> {
        let invalid = || self.invalid(Invalid::BadText);
        let text = self.field().as_text().ok_or_else(invalid)?;
        let mut push =
            |c: Option<char>| c.map(|c| each(c.encode_utf8(&mut [0; 4]))).ok_or_else(invalid);
        match text.encoding() {
            Encoding::Utf16(order) => {
                let units = text.as_bytes().as_chunks().0.iter().map(|&unit| order.u16_from(unit));
                char::decode_utf16(units).map(Result::ok).try_for_each(push)
            }
            Encoding::Utf32(order) => {
                let mut units = text.as_bytes().as_chunks().0.iter();
                units.try_for_each(|&unit| push(char::from_u32(order.u32_from(unit))))
            }
            _ => text.as_str().map(each).ok_or_else(invalid),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn member(self, index: usize) -> Result<Self, Failure<'a>> {
        let plan = self.plan.parts.get(index).ok_or_else(|| self.invalid(Invalid::Unbound))?;
        let member = Self { plan, ..self };
        match () {
            () if !plan.is_special => Ok(member),
            () if plan.is_in_packet => Ok(Self { view: self.packet.view(), ..member }),
            () if member.is_missing() => Err(member.invalid(Invalid::Missing)),
            () => Ok(member),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn elements(self) -> impl ExactSizeIterator<Item = Self> {
        let array = if let Value::Array(array) = self.field().value() { Some(array) } else { None };
        let plan = self.plan.parts.first().unwrap_or(self.plan);
        (0..array.map_or(0, |array| array.len())).map(move |index| {
            let view = array.and_then(|array| array.get(index)).map_or(self.view, |it| it.view);
            Self { plan, view, ..self }
        })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn choice(self) -> (usize, Self) {
        let option = self.field().option_index().and_then(|index| self.plan.parts.get(index));
        option.map_or((usize::MAX, self), |plan| (plan.index, Self { plan, ..self }))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn present(self) -> Option<Self> {
        let plan = self.plan.parts.first()?;
        let is_there = match self.plan.node.access {
            Access::Optional(_) => !matches!(self.field().value(), Value::Absent),
            Access::Variant(_) if self.plan.some.is_some() => {
                self.field().option_index() == self.plan.some
            }
            _ => !self.is_missing(),
        };
        is_there.then_some(Self { plan, ..self })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn invalid(self, why: Invalid) -> Failure<'a> {
        Failure { plan: self.plan, why }
    }
}
