//! Events as Arrow tables: one for each event name, and one of the losses.

mod attribute;
mod builder;
mod catalog;
#[cfg(feature = "ctf")]
mod ctf;
#[cfg(feature = "arrow-60")]
mod layout;
pub(crate) mod names;
mod reader;
mod rows;
mod schema;

pub(crate) use catalog::{Catalog, LOSS_TABLE};
#[cfg(feature = "arrow-60")]
pub use layout::TableLayout;
pub(crate) use reader::{TableOptions, TableScan};
pub(crate) use schema::{Flavor, is_json, is_number};
