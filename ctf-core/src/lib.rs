//! What `ctf-reader` and `ctf-writer` share. Depend on one of those, which re-export it.
#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

pub use trace_bits::ByteOrder;
pub use uuid::Uuid;

#[cfg(feature = "std")]
pub mod transform;
