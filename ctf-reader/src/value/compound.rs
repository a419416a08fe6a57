use std::fmt;

use super::{Field, View};
use crate::plan::Node;

/// The members of a struct.
#[derive(Clone, Copy)]
pub struct Struct<'a> {
    pub(crate) members: &'a [Node],
    pub(crate) view: View<'a>,
}

impl<'a> Struct<'a> {
    /// The members, in order.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Field<'a>> + use<'a> {
        let view = self.view;
        self.members.iter().map(move |node| Field { node, view })
    }

    /// The member at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Option<Field<'a>> {
        self.members.get(index).map(|node| Field { node, view: self.view })
    }

    /// The member called `name`.
    pub fn field(&self, name: &str) -> Option<Field<'a>> {
        self.iter().find(|member| member.name() == name)
    }
}

impl fmt::Debug for Struct<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter().map(|member| (member.name(), member))).finish()
    }
}

/// The elements of an array or a sequence.
#[derive(Clone, Copy)]
pub struct Array<'a> {
    pub(super) element: &'a Node,
    /// The view of the first element. Each further element is `stride_bits` or `slots` later.
    pub(super) view: View<'a>,
    pub(super) length: usize,
    pub(super) stride_bits: u64,
    pub(super) slots: usize,
}

impl<'a> Array<'a> {
    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// The element at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Option<Field<'a>> {
        (index < self.length).then(|| self.element(index))
    }

    /// The elements, in order.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Field<'a>> + use<'a> {
        let array = *self;
        (0..self.length).map(move |index| array.element(index))
    }

    /// Quickly reads integer elements, as [`Column::integers`](crate::Column::integers) does for a
    /// column.
    #[inline(always)]
    #[doc(hidden)]
    pub fn integers(&self) -> Option<impl ExactSizeIterator<Item = u64> + use<'a>> {
        let (quick, slot) = (self.element.quick?, self.element.slot);
        Some(self.iter().map(
            #[inline(always)]
            move |element| quick.extended(&element, slot),
        ))
    }

    #[inline(always)]
    fn element(&self, index: usize) -> Field<'a> {
        let view = View {
            data: self.view.data,
            tape: match self.slots {
                0 => self.view.tape,
                slots => self.view.tape.get(index * slots..).unwrap_or_default(),
            },
            shift_bits: self.view.shift_bits.wrapping_add(index as u64 * self.stride_bits),
        };
        Field { node: self.element, view }
    }
}

impl fmt::Debug for Array<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
