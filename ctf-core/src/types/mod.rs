//! [`CtfType`](crate::CtfType) for the types of Rust, and two types of our own.

mod lists;
mod numbers;
mod text;
mod wrappers;

pub use lists::Sequence;
pub use text::RawStr;

/// What each implementation needs.
mod prelude {
    pub(super) use crate::CtfType;
    pub(super) use crate::decode::{Invalid, Source};
    pub(super) use crate::describe::{Field, Format, Layout, Place, Type};
    pub(super) use crate::encode::{self, Around, Encoded, Selector};
    pub(super) use crate::encoder::{Cause, Encoder};
}
