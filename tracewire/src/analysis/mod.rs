//! What events mean: which thread ran, which make spans, and the figures of reports.

pub(crate) mod activity;
#[cfg(feature = "apitrace")]
pub(crate) mod apitrace;
pub(crate) mod diff;
pub(crate) mod flame;
#[cfg(feature = "ctf")]
pub(crate) mod infer_threads;
pub(crate) mod info;
pub(crate) mod report;
pub(crate) mod sched;
pub(crate) mod spans;
pub(crate) mod stats;
pub(crate) mod timeline;
#[cfg(feature = "xray")]
pub(crate) mod xray;
