//! Writing FDR logs of versions 1 to 5, in either byte order.
//!
//! The caller gives [`Event`](crate::Event)s. The [`Writer`] keeps a buffer per thread and adds the
//! records around them: the preamble, CPU changes and TSC wraps.

mod buffer;
mod writer;

pub use writer::Writer;
