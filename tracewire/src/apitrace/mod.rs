//! Work on apitrace files: repack, trim, count, save blobs, and write a text form to edit.
//!
//! [`OpenOptions::with_apitrace_calls`] and its neighbours choose the calls for all of it.

mod blobs;
mod rewrite;
mod stats;
mod subset;
pub(crate) mod text;

use std::path::Path;

pub use rewrite::Packing;
pub(crate) use stats::{Counts, PerFunction};
pub use stats::{Grouping, Layout};
pub use subset::CallSet;
pub(crate) use subset::Subset;

use crate::formats::Likeness;
use crate::formats::apitrace::{Apitrace, sniff};
use crate::input::Input;
use crate::{Error, Format, OpenOptions, Result};

/// An open apitrace file. Each method reads it once.
#[derive(Debug)]
pub struct Trace(Apitrace);

impl Trace {
    /// Opens a trace, or the text of [`write_lossless`](Self::write_lossless). `-` is standard
    /// input.
    ///
    /// # Errors
    ///
    /// If the input cannot be read or is neither. An error in the text names its line.
    pub fn open(path: &Path, options: &OpenOptions) -> Result<Self> {
        let mut input = Input::open(path, &options.progress)?;
        let head = input.head()?;
        let unlike = sniff(head) == Likeness::None && !text::is_json(head);
        if options.format.map_or(unlike, |format| format != Format::Apitrace) {
            let what = "neither an apitrace file nor the UTF-8 text that --lossless writes";
            return Err(Error::input(input.path(), what));
        }
        Apitrace::open(input, options).map(Self)
    }
}
