//! The options that say where the traced programs are.

use std::path::{Path, PathBuf};

use crate::{Error, OpenOptions, Result};

#[derive(Clone, Debug, Default)]
pub(crate) struct BinaryOptions {
    /// A program that is used only for XRay, and comes before the other files.
    pub(crate) xray_program: Option<PathBuf>,
    /// Each pair is the input that the file is limited to, if any, and the file.
    pub(crate) files: Vec<(Option<PathBuf>, PathBuf)>,
    /// Whether any input is XRay, so that a file may be a YAML map instead of a binary.
    pub(crate) serve_xray: bool,
    /// The option itself. `wants_debug_info` also counts the options that imply it.
    has_debug_info: bool,
    pub(crate) debug_directory: Option<PathBuf>,
    pub(crate) target_prefix: Option<PathBuf>,
    pub(crate) shows_full_paths: bool,
}

impl OpenOptions {
    /// Adds a program, a shared library or a firmware image that names the functions in CTF and
    /// XRay. For XRay, it may be llvm-xray's YAML map; the program comes first, and then its
    /// instrumented libraries in the order in which they were loaded.
    #[must_use]
    pub fn with_binary(mut self, path: impl Into<PathBuf>) -> Self {
        self.binaries.files.push((None, path.into()));
        self
    }

    /// Like `with_binary`, but the binary is used only for the traces at or below `input`.
    #[must_use]
    pub fn with_binary_for(mut self, input: impl Into<PathBuf>, path: impl Into<PathBuf>) -> Self {
        self.binaries.files.push((Some(input.into()), path.into()));
        self
    }

    /// CTF: adds the context field `debug_info` to each event that has the contexts `ip` and
    /// `vpid`, as babeltrace2 does. This also gives function spans their names. Each of the three
    /// options below turns it on too.
    #[must_use]
    pub fn with_ctf_debug_info(mut self, enabled: bool) -> Self {
        self.binaries.has_debug_info = enabled;
        self
    }

    /// CTF: looks for separate debug files in this directory, and not in `/usr/lib/debug`.
    #[must_use]
    pub fn with_ctf_debug_info_dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.binaries.debug_directory = Some(path.into());
        self
    }

    /// CTF: looks for the binaries that a trace names below this directory, which stands for the
    /// root of the traced system.
    #[must_use]
    pub fn with_ctf_debug_info_target_prefix(mut self, path: impl Into<PathBuf>) -> Self {
        self.binaries.target_prefix = Some(path.into());
        self
    }

    /// CTF: puts the full paths of binaries and sources in `debug_info`, instead of only their file
    /// names.
    #[must_use]
    pub fn with_ctf_debug_info_full_path(mut self, enabled: bool) -> Self {
        self.binaries.shows_full_paths = enabled;
        self
    }
}

impl BinaryOptions {
    pub(crate) fn wants_debug_info(&self) -> bool {
        self.has_debug_info
            || self.shows_full_paths
            || self.debug_directory.is_some()
            || self.target_prefix.is_some()
    }

    /// Returns the binaries that apply to an input whose files are at `paths`.
    pub(crate) fn files_for(&self, paths: &[&Path]) -> impl Iterator<Item = &Path> {
        let serves = move |input: &PathBuf| paths.iter().any(|path| path.starts_with(input));
        let files = self.files.iter().filter(move |(input, _)| input.as_ref().is_none_or(serves));
        files.map(|(_, file)| file.as_path())
    }

    pub(crate) fn all_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.xray_program.iter().chain(self.files.iter().map(|(_, file)| file))
    }

    /// Returns the warnings about options that have no effect on a CTF trace without addresses.
    pub(crate) fn unused_in_ctf(&self, has_addresses: bool) -> impl Iterator<Item = &'static str> {
        let options = [
            (
                !self.files.is_empty() && !self.serve_xray,
                "--binary has no effect: no event enters a function or is a sample",
            ),
            (
                self.wants_debug_info(),
                "--debug-info has no effect: no event has the contexts `ip` and `vpid`, or enters a function",
            ),
        ];
        options.into_iter().filter(move |it| it.0 && !has_addresses).map(|it| it.1)
    }

    /// Fails if a binary was given for an input that is neither one of `paths` nor inside one.
    pub(crate) fn check_inputs(&self, paths: &[impl AsRef<Path>]) -> Result<()> {
        let mut inputs = self.files.iter().filter_map(|(input, _)| input.as_ref());
        match inputs.find(|input| !paths.iter().any(|path| input.starts_with(path))) {
            Some(stray) => Err(Error::usage(format!(
                "there is a binary for {}, but no such input",
                stray.display()
            ))),
            None => Ok(()),
        }
    }
}
