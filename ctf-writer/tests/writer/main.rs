//! The derives, the writers, and typed reading of what they write.
#![allow(clippy::unwrap_used)]

mod binding;
mod bytes;
mod directory;
mod dynamic;
mod fields;
mod packets;
mod support;
mod versions;
