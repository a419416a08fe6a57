//! Reading: a [`Reader`] unpacks the container and lends calls or events.
//!
//! Signatures are defined where they are first used, so a stream cannot be entered in the middle:
//! the first damage ends it. All calls before that are delivered, then the damage, then the calls
//! that were still in progress.

mod batch;
#[cfg(feature = "brotli")]
mod brotli;
mod decode;
mod definitions;
mod input;
mod probe;
mod reader;
#[cfg(feature = "snappy")]
mod snappy;
mod unpack;

#[doc(hidden)]
pub use batch::Batch;
pub use probe::detect;
pub use reader::{Event, Item, Reader};
