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
//! With [`Builder::with_exact_layout`], what they write is valid under the original metadata.

mod exact;
mod fields;
mod headers;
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
/// Fails for the same reasons as [`Builder::compile`].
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
    is_exact: bool,
}

impl<'a> Builder<'a> {
    /// A builder for all events.
    pub fn new() -> Self {
        Self::default()
    }

    /// Generates only the events for whose name `is_wanted` returns `true`. Filtering does not
    /// change their ids or Rust names.
    #[must_use]
    pub fn with_events(self, is_wanted: impl Fn(&str) -> bool + 'a) -> Self {
        Self { filter: Some(Box::new(is_wanted)), ..self }
    }

    /// Sets whether `ctf_writer::PacketWriter` writes the streams in the metadata's own layout,
    /// with its headers, ids, clock, UUID and padding. By default the writer uses its own headers,
    /// and prints new metadata for them.
    ///
    /// ```no_run
    /// ctf_metadata::codegen::Builder::new().with_exact_layout(true).compile("zephyr.tsdl")?;
    /// # Ok::<(), ctf_metadata::Error>(())
    /// ```
    #[must_use]
    pub fn with_exact_layout(self, is_exact: bool) -> Self {
        Self { is_exact, ..self }
    }

    /// Sets the path of the crate that provides the derives, such as `::ctf_writer`. The default is
    /// whichever of the reader and the writer the package depends on. If it has neither, the
    /// default is `::ctf_writer` for an exact layout, and `::ctf_reader` otherwise.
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
    /// If a file cannot be read or written, the metadata is not valid, no Rust type can hold one
    /// of its fields, or an exact layout cannot be written. The error shows the line.
    pub fn compile(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        script::run(self, path.as_ref())
    }

    /// The formatted source for `metadata`.
    ///
    /// # Errors
    ///
    /// If no Rust type can hold one of its fields, or an exact layout cannot be written. The error
    /// names the field.
    pub fn generate(&self, metadata: &Metadata) -> Result<String, Error> {
        let front = self.crate_path.as_deref().unwrap_or(self.default_crate());
        self.source(metadata, front).map_err(|refusal| Error::inexpressible(refusal.message))
    }

    fn default_crate(&self) -> &'static str {
        if self.is_exact { "::ctf_writer" } else { "::ctf_reader" }
    }

    fn source(&self, metadata: &Metadata, front: &str) -> Result<String, Refusal> {
        let is_wanted = |name: &str| self.filter.as_ref().is_none_or(|filter| filter(name));
        items::source(metadata, front, self.is_exact, &is_wanted)
    }
}

impl fmt::Debug for Builder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { crate_path, output, is_exact, .. } = self;
        f.debug_struct("Builder")
            .field("crate_path", crate_path)
            .field("output", output)
            .field("is_exact", is_exact)
            .finish_non_exhaustive()
    }
}

/// Something has no Rust type, or cannot be written as the metadata says.
#[derive(Debug, Default)]
struct Refusal {
    message: String,
    /// The event and field names that locate the error's line in the metadata.
    event: Option<String>,
    field: Option<String>,
    /// The kind of block to point at if neither is found.
    block: Option<&'static str>,
}

impl Refusal {
    fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), ..Self::default() }
    }
}
