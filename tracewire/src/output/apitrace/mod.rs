//! What only apitrace can be written as: another trace, its blobs, and a text that loses nothing.

pub(crate) mod blobs;
pub(crate) mod diff;
pub(crate) mod lossless;
pub(crate) mod rewrite;
