//! The derives, the writers, and typed reading of what they write.

mod binding;
mod bytes;
mod directory;
mod dynamic;
mod fields;
mod packets;
mod support;
mod versions;
