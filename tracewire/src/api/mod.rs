//! The public entry points. Each is a thin call into the layers below.

#[cfg(feature = "apitrace")]
pub(crate) mod apitrace;
#[cfg(feature = "arrow-60")]
pub(crate) mod arrow;
#[cfg(feature = "arrow-60")]
pub mod binding;
mod by_time;
pub(crate) mod partition;
pub(crate) mod query;
pub(crate) mod traces;
#[cfg(feature = "xray")]
pub(crate) mod xray;
