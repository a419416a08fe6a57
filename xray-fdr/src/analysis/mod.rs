//! Call stacks, and the time per function and per call path.
//!
//! Each type here is fed the [`Item`](crate::read::Item)s of a log, merged or by thread.
//! [`CallStacks`] holds the rules that pair entries with exits; the others build on it.

mod account;
mod call_stacks;
mod call_tree;
mod durations;

pub use account::{Account, AccountBuilder, FunctionAccount};
pub use call_stacks::{Call, CallCounts, CallStacks, Ending};
pub use call_tree::{CallPath, CallTree, CallTreeBuilder};
