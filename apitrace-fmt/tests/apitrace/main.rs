//! The crate as its users see it.

mod bytes;
mod damage;
mod support;
mod writing;
