//! From the paths that the user names to batches of events: searching, unpacking and decoding.

mod archive;
mod batch;
mod binaries;
mod compression;
mod file;
pub(crate) mod formats;
mod inventory;
pub(crate) mod live;
mod open;
pub(crate) mod options;
mod packing;
mod search;
mod source;
mod stream;
mod survey;
mod unpacked;

pub(crate) use batch::{Batch, Description, Detail, Events, Visit};
pub(crate) use binaries::BinaryOptions;
pub(crate) use file::{FileReader, FileSource};
use formats::Driver;
pub(crate) use inventory::Inventory;
pub(crate) use open::Inputs;
use search::{CtfInputs, Search};
pub(crate) use source::{
    Address, Merge, Need, Outline, Part, Partition, Pull, Reading, Recorded, Request, Source,
    Stream, Symbolizer,
};
pub(crate) use stream::{Input, Location};
use unpacked::LIMIT as UNPACKED_LIMIT;
