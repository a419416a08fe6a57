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
    /// The node's slot, if the field is a number stored exactly like its Rust type. Otherwise it is
    /// out of range for any tape.
    pub(super) exact_slot: usize,
    /// The plans of the field's parts: its members, its element, its content, the two halves of an
    /// integer, or each of the trace's options.
    pub(super) parts: Box<[Plan]>,
    /// The place of an option in its Rust enum, or of an event in its stream's.
    pub(super) index: usize,
    /// For an `Option` that is stored as a variant, the index of the option `some`.
    pub(super) some: Option<usize>,
    /// The indexes of the members that the trace can mark as missing, but that are not an `Option`.
    pub(super) required: Box<[usize]>,
    /// Whether the field is in the packet's context. Elements are not marked, because they use
    /// their array's view.
    pub(super) is_in_packet: bool,
    pub(super) is_list: bool,
    /// Whether it is an array whose bytes can be lent.
    pub(super) is_bytes: bool,
    /// Whether the trace lacks it, so that it takes its default.
    pub(super) is_absent: bool,
    /// The field's path, for error messages.
    pub(super) path: String,
}

impl Plan {
    pub(super) fn move_to_packet(&mut self) {
        (self.is_in_packet, self.exact_slot) = (true, usize::MAX);
        if !self.is_list {
            self.parts.iter_mut().for_each(Self::move_to_packet);
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub(super) plan: &'a Plan,
    pub(super) view: View<'a>,
    pub(super) packet: &'a Packet,
    /// Where the members of a flattened struct start among the plan's parts.
    pub(super) first_member: usize,
}

pub(super) struct Failure<'a> {
    pub(super) plan: &'a Plan,
    pub(super) why: Invalid,
}

impl<'a> Cursor<'a> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn field(self) -> Field<'a> {
        let view = if self.plan.is_in_packet { self.packet.view() } else { self.view };
        Field { node: &self.plan.node, view }
    }

    /// Fails if a member is missing that the Rust type cannot do without.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn check_required(self) -> Result<(), Failure<'a>> {
        self.plan.required.iter().try_for_each(|&index| match self.member(index) {
            member if member.field().is_missing() => Err(member.invalid(Invalid::Missing)),
            _ => Ok(()),
        })
    }
}

#[inline(never)]
fn any_integer(field: Field<'_>) -> u128 {
    match field.value() {
        Value::Bool(value) => value.into(),
        Value::Unsigned(value) => value.into(),
        Value::Signed(value) => i128::from(value).cast_unsigned(),
        Value::Wide(wide) => {
            let unused_bits = 128u64.saturating_sub(wide.size_bits());
            let raw = wide.bytes().fold(0, |raw, byte| raw << 8 | u128::from(byte));
            match field.ty().as_integer().is_some_and(|integer| integer.is_signed()) {
                true => ((raw << unused_bits).cast_signed() >> unused_bits).cast_unsigned(),
                false => raw,
            }
        }
        _ => 0,
    }
}

impl<'a: 's, 's> Source<'s> for Cursor<'a> {
    type Error = Failure<'a>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn exact<const N: usize>(self) -> Option<[u8; N]> {
        let run = self.view.tape.get(self.plan.exact_slot)?.wrapping_add(self.view.shift_bits);
        let start = usize::try_from(run.wrapping_add(self.plan.node.offset_bits) / 8).ok()?;
        self.view.data.get(start..start.checked_add(N)?)?.first_chunk().copied()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn integer(self) -> u64 {
        self.field()
            .outlined(|field| field.quick_integer().unwrap_or_else(|| any_integer(*field) as u64))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn wide(self) -> u128 {
        if let [low, high] = &*self.plan.parts {
            let half = |plan| any_integer(Self { plan, ..self }.field());
            return half(low) | half(high) << 64;
        }
        self.field().outlined(|field| any_integer(*field))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn float(self) -> f64 {
        self.field().outlined(|field| field.as_f64().unwrap_or(f64::NAN))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn bytes(self) -> Option<&'s [u8]> {
        match self.plan.is_bytes {
            true => self.field().element_bytes(),
            false => self.field().as_utf8_bytes(),
        }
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
    fn member(self, index: usize) -> Self {
        Self { plan: &self.plan.parts[self.first_member + index], first_member: 0, ..self }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn members_from(self, first: usize) -> Self {
        Self { first_member: self.first_member + first, ..self }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_absent(self) -> bool {
        self.plan.is_absent || self.field().is_missing()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn attached<'t>(&'t self) -> impl Source<'t, Error = Failure<'a>> {
        *self
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn elements(self) -> impl ExactSizeIterator<Item = Self> {
        let plan = self.plan.parts.first().unwrap_or(self.plan);
        self.field().elements().iter().map(move |element| Self { plan, view: element.view, ..self })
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
            _ => !self.field().is_missing(),
        };
        is_there.then_some(Self { plan, ..self })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn invalid(self, why: Invalid) -> Failure<'a> {
        Failure { plan: self.plan, why }
    }
}
