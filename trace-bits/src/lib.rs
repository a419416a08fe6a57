//! The bit-field engine under every Tracewire format. It needs neither `std` nor an allocator, and
//! no input makes it panic.
//!
//! - [`read_bits`] and [`write_bits`] move a field of 1 to 64 bits at any bit offset of a slice.
//!   [`BitField`] prepares the same read once, for fields that are read many times.
//! - [`WordField`] names a range of bits inside a header word.
//! - [`align_up`] and [`sign_extend`] do the arithmetic around them.
//! - [`varint`] reads and writes LEB128.
//! - [`Cursor`] walks a slice byte by byte and knows its offset in the file.
//! - With the default feature `std`, `Window` turns any reader into a slice that refills.
//!
//! ```
//! use trace_bits::{ByteOrder, read_bits, sign_extend, write_bits};
//!
//! let mut header = [0; 4];
//! write_bits(&mut header, 0, 5, ByteOrder::Big, 0b11110)?;
//! write_bits(&mut header, 5, 27, ByteOrder::Big, 1_000_000)?;
//! assert_eq!(read_bits(&header, 5, 27, ByteOrder::Big), Some(1_000_000));
//! assert_eq!(read_bits(&header, 0, 5, ByteOrder::Big).map(|raw| sign_extend(raw, 5)), Some(-2));
//! # Ok::<(), trace_bits::WriteError>(())
//! ```
#![no_std]

#[cfg(feature = "std")]
extern crate std;

mod arithmetic;
mod bits;
mod byte_order;
mod cursor;
pub mod varint;
#[cfg(feature = "std")]
mod window;
mod word_field;

pub use arithmetic::{align_up, fits_signed, fits_unsigned, mask, sign_extend};
pub use bits::{BitField, PlacedField, WriteError, read_bits, write_bits};
pub use byte_order::ByteOrder;
pub use cursor::{Cursor, ReadError};
#[cfg(feature = "std")]
pub use window::Window;
pub use word_field::WordField;
