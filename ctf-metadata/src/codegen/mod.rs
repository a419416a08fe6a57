//! Rust types from metadata of any version, for build scripts.
//!
//! ```no_run
//! // build.rs; then `include!(concat!(env!("OUT_DIR"), "/kernel.rs"));`
//! ctf_metadata::codegen::compile("schema/kernel.tsdl")?;
//! # Ok::<(), ctf_metadata::Error>(())
//! ```
//!
//! The output is declarations that carry the derives of `ctf-reader` or `ctf-writer`: a struct for
//! each event, and an enum over each stream's events. They can be both read and written.

mod fields;
mod items;
mod names;
mod references;
mod script;

use std::fmt;
use std::path::{Path, PathBuf};

use crate::{Error, Metadata};

/// Compiles the metadata file at `path` into `$OUT_DIR/STEM.rs`, with the default [`Builder`].
///
/// # Errors
///
/// Those of [`Builder::compile`].
pub fn compile(path: impl AsRef<Path>) -> Result<(), Error> {
    Builder::new().compile(path)
}

type Filter<'a> = Box<dyn Fn(&str) -> bool + 'a>;

/// Generates Rust, with options.
#[derive(Default)]
pub struct Builder<'a> {
    filter: Option<Filter<'a>>,
    crate_path: Option<String>,
    output: Option<PathBuf>,
}

impl<'a> Builder<'a> {
    /// A builder for all events.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps the events whose name `is_wanted`. Their ids and Rust names do not change by it.
    #[must_use]
    pub fn with_events(self, is_wanted: impl Fn(&str) -> bool + 'a) -> Self {
        Self { filter: Some(Box::new(is_wanted)), ..self }
    }

    /// The path of the crate that has the derives, such as `::ctf_writer`. By default it is
    /// whichever of the two the package being built depends on, or else `::ctf_reader`.
    #[must_use]
    pub fn with_crate(self, path: impl Into<String>) -> Self {
        Self { crate_path: Some(path.into()), ..self }
    }

    /// The file to write, within `$OUT_DIR` unless the path is absolute.
    #[must_use]
    pub fn with_output(self, path: impl Into<PathBuf>) -> Self {
        Self { output: Some(path.into()), ..self }
    }

    /// Compiles the metadata file at `path` into `$OUT_DIR/STEM.rs`. It tells Cargo to run the
    /// script again when the file changes, and passes on its warnings.
    ///
    /// # Errors
    ///
    /// If a file cannot be read or written, the metadata is not valid, or no Rust type can hold one
    /// of its fields. The error shows the line.
    pub fn compile(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        script::run(self, path.as_ref())
    }

    /// The formatted source for `metadata`.
    ///
    /// # Errors
    ///
    /// If no Rust type can hold one of its fields, which the error names.
    pub fn generate(&self, metadata: &Metadata) -> Result<String, Error> {
        let front = self.crate_path.as_deref().unwrap_or(script::READER);
        self.source(metadata, front).map_err(|refusal| Error::inexpressible(refusal.message))
    }

    fn source(&self, metadata: &Metadata, front: &str) -> Result<String, Refusal> {
        let is_wanted = |name: &str| self.filter.as_ref().is_none_or(|filter| filter(name));
        items::source(metadata, front, &is_wanted)
    }
}

impl fmt::Debug for Builder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { crate_path, output, .. } = self;
        f.debug_struct("Builder")
            .field("crate_path", crate_path)
            .field("output", output)
            .finish_non_exhaustive()
    }
}

/// Something has no Rust type.
#[derive(Debug, Default)]
struct Refusal {
    message: String,
    /// The names by which its line is found.
    event: Option<String>,
    field: Option<String>,
}

impl Refusal {
    fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), ..Self::default() }
    }
}
