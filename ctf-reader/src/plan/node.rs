//! How to find each field once its event is framed.

use std::sync::Arc;

use ctf_metadata::{Bits, Encoding, Float, Type};
use trace_bits::{BitField, PlacedField};

use super::IntegerLayout;

/// A field starts `offset_bits` after the position in its `slot` of the tape.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// A shortcut past `access`, for most integers.
    pub(crate) quick: Option<QuickInteger>,
    pub(crate) access: Access,
    pub(crate) slot: usize,
    pub(crate) offset_bits: u64,
    /// CTF 1.6: the slot of the flag that marks it as missing.
    pub(crate) missing_slot: Option<u32>,
    pub(crate) name: Arc<str>,
    pub(crate) ty: Type,
}

/// An integer that is never missing, in a run that starts on a byte.
#[derive(Clone, Copy, Debug)]
pub(crate) struct QuickInteger {
    pub(crate) field: PlacedField,
    /// The mask of the sign bit, or zero if the integer is unsigned.
    pub(crate) sign_bit: u64,
}

#[derive(Clone, Debug)]
#[repr(u8)] // A plain tag is quicker to dispatch on than a niche.
pub(crate) enum Access {
    Unsigned(BitField),
    Signed(BitField),
    Float32(BitField),
    Float64(BitField),
    /// A string whose length framing has found.
    Terminated(Encoding),
    /// A string that ends at a zero somewhere in its bytes.
    Padded(Encoding, Extent),
    Blob(Extent),
    Struct(Arc<[Node]>),
    /// Elements of fixed size. The element's slot 0 is the array's slot.
    Packed {
        element: Arc<Node>,
        count: Extent,
        stride_bits: u64,
    },
    /// Elements that have `slots` slots each.
    Framed {
        element: Arc<Node>,
        slots: usize,
    },
    Variant(Arc<[Node]>),
    Optional(Arc<Node>),
    Reversed(IntegerLayout),
    Bool(BitField),
    /// A float that is neither `f32` nor `f64`, but fits the latter.
    OddFloat(IntegerLayout, Float),
    Varint {
        is_signed: bool,
    },
    Wide(Bits),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Extent {
    Fixed(u64),
    /// The extent is on the tape, in the slot after the field's.
    Taped,
}

impl Node {
    pub(crate) fn members(&self) -> &[Self] {
        if let Access::Struct(members) = &self.access { members } else { &[] }
    }

    /// The member at a dotted path, or with dots in its name.
    pub(crate) fn find(&self, path: &str) -> Option<&Self> {
        self.members().iter().find_map(|member| match path.strip_prefix(&*member.name)? {
            "" => Some(member),
            rest => member.find(rest.strip_prefix('.')?),
        })
    }
}
