//! The codes and bit positions that the reader and the writer share.
//!
//! The runtime declares its records with C bit fields, which a big-endian compiler fills from the
//! highest bit down. So the byte order moves the fields as well as the bytes.

use trace_bits::{ByteOrder, WordField};

pub(crate) const FUNCTION_BYTES: usize = 8;
pub(crate) const METADATA_BYTES: usize = 16;
pub(crate) const BASIC_BYTES: usize = 32;

/// The kinds of metadata record.
pub(crate) mod kind {
    pub(crate) const NEW_BUFFER: u8 = 0;
    pub(crate) const END_OF_BUFFER: u8 = 1;
    pub(crate) const NEW_CPU: u8 = 2;
    pub(crate) const TSC_WRAP: u8 = 3;
    pub(crate) const WALL_CLOCK: u8 = 4;
    pub(crate) const CUSTOM_EVENT: u8 = 5;
    pub(crate) const CALL_ARGUMENT: u8 = 6;
    pub(crate) const BUFFER_EXTENTS: u8 = 7;
    pub(crate) const TYPED_EVENT: u8 = 8;
    pub(crate) const PID: u8 = 9;
}

/// What a function record says of its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// It was entered.
    Entry = 0,
    /// It returned.
    Exit = 1,
    /// It left by a tail call.
    TailExit = 2,
    /// It was entered, and argument records follow.
    EntryWithArguments = 3,
}

impl Action {
    #[inline]
    pub(crate) const fn from_code(code: u8) -> Option<Self> {
        match code {
            0 => Some(Self::Entry),
            1 => Some(Self::Exit),
            2 => Some(Self::TailExit),
            3 => Some(Self::EntryWithArguments),
            _ => None,
        }
    }

    #[inline]
    pub(crate) const fn is_entry(self) -> bool {
        matches!(self, Self::Entry | Self::EntryWithArguments)
    }
}

/// The kind of the metadata record that starts with `first_byte`; `None` for a function record.
#[inline]
pub(crate) const fn metadata_kind(first_byte: u8, order: ByteOrder) -> Option<u8> {
    match order {
        ByteOrder::Little if first_byte & 1 != 0 => Some(first_byte >> 1),
        ByteOrder::Big if first_byte & 0x80 != 0 => Some(first_byte & 0x7f),
        _ => None,
    }
}

/// The first byte of a metadata record.
#[inline]
pub(crate) const fn metadata_byte(kind: u8, order: ByteOrder) -> u8 {
    match order {
        ByteOrder::Little => kind << 1 | 1,
        ByteOrder::Big => kind | 0x80,
    }
}

/// The action and the function id in the first word of a function record.
#[inline]
const fn function_fields(order: ByteOrder) -> (WordField, WordField) {
    match order {
        ByteOrder::Little => const { (WordField::new(1, 3), WordField::new(4, 31)) },
        ByteOrder::Big => const { (WordField::new(28, 30), WordField::new(0, 27)) },
    }
}

/// The action code, the function id and the delta of a function record.
#[inline]
pub(crate) fn unpack_function(record: &[u8; FUNCTION_BYTES], order: ByteOrder) -> (u8, u32, u32) {
    let fields = Fields::new(record, order);
    let (word, (action, id)) = (u64::from(fields.u32(0)), function_fields(order));
    (action.get(word) as u8, id.get(word) as u32, fields.u32(4))
}

/// The first word of a function record; `None` if the id needs more than its 28 bits.
#[inline]
pub(crate) fn pack_function(action: Action, function_id: u32, order: ByteOrder) -> Option<u32> {
    let (action_field, id_field) = function_fields(order);
    u32::try_from(action_field.pack(action as u64)? | id_field.pack(function_id.into())?).ok()
}

/// The integers at constant offsets in a record of `N` bytes.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'a, const N: usize> {
    record: &'a [u8; N],
    order: ByteOrder,
}

impl<'a, const N: usize> Fields<'a, N> {
    #[inline]
    pub(crate) fn new(record: &'a [u8; N], order: ByteOrder) -> Self {
        Self { record, order }
    }

    #[inline]
    fn array<const SIZE: usize>(self, offset: usize) -> [u8; SIZE] {
        let mut bytes = [0; SIZE];
        bytes.copy_from_slice(&self.record[offset..offset + SIZE]);
        bytes
    }

    #[inline]
    pub(crate) fn u16(self, offset: usize) -> u16 {
        self.order.u16_from(self.array(offset))
    }

    #[inline]
    pub(crate) fn u32(self, offset: usize) -> u32 {
        self.order.u32_from(self.array(offset))
    }

    #[inline]
    pub(crate) fn u64(self, offset: usize) -> u64 {
        self.order.u64_from(self.array(offset))
    }
}
