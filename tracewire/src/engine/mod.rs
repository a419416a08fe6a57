//! Runs every command. It reads partitions in parallel, delivers results in order, and bounds
//! memory in bytes.
//!
//! The calling thread takes each serial step, and decides everything in program order. Other
//! threads only run tasks for it. So the result never depends on their number or their timing, and
//! the work stops when the caller stops pulling.

mod batches;
mod executor;
mod job;
mod pass;
mod prefetch;
mod scan;
pub(crate) mod tables;
mod time_order;
mod wild_times;

pub(crate) use batches::Batches;
pub(crate) use executor::{Executor, Task};
pub use job::Job;
pub(crate) use pass::Pass;
pub(crate) use scan::{Input, Scan};
pub(crate) use time_order::{Lane, TimeOrder};
pub(crate) use wild_times::WildTimes;

/// Takes the notices of a run.
pub(crate) type Report<'a> = dyn FnMut(&crate::Notice) + 'a;
