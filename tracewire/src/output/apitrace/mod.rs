//! The outputs that only apitrace has: another trace, its blobs, a diff, and the lossless text.

pub(crate) mod blobs;
pub(crate) mod diff;
pub(crate) mod lossless;
pub(crate) mod rewrite;
