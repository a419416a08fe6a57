//! Where an output goes, and what it may replace.

mod directory;
mod file;

use std::path::{Path, PathBuf};

use crate::input::Inventory;
use crate::model::parent;
use crate::{Error, Job, Notice, Result, Severity};
pub(crate) use directory::{OutputDirectory, files_below, is_empty};
pub use file::OutputFile;

/// The most symbolic links to follow, which is as many as Linux follows.
const MAX_LINKS: usize = 40;
const EXISTS: &str = "it exists; --force replaces it";

/// What becomes of an earlier output of the same name. An input is never replaced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Existing {
    /// The earlier output stays, and writing fails.
    #[default]
    Keep,
    /// The earlier output is replaced once the new one is whole. In a directory, only the files of
    /// an earlier export are replaced.
    Replace,
}

/// `path`, and then each place that a symbolic link leads on to. The last need not exist.
fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    // A final slash would make the system follow the link instead of reading it.
    let follow =
        |link: &PathBuf| Some(parent(link).join(link.components().as_path().read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS)
}

fn real_paths(inputs: &[impl AsRef<Path>]) -> impl Iterator<Item = PathBuf> {
    // Standard input may be a file too.
    let named = |input| if input == Path::new("-") { Path::new("/dev/stdin") } else { input };
    inputs.iter().filter_map(move |input| named(input.as_ref()).canonicalize().ok())
}

/// Refuses to overwrite an input, or any other file unless `existing` allows it.
pub(crate) fn check_target(
    path: &Path,
    existing: Existing,
    inputs: &[impl AsRef<Path>],
) -> Result<()> {
    let Ok(target) = path.canonicalize() else { return Ok(()) };
    if real_paths(inputs).any(|input| target.starts_with(&input) || input.starts_with(&target)) {
        Err(Error::output(path, "that would replace an input"))
    } else if existing == Existing::Replace {
        Ok(())
    } else {
        Err(Error::output(path, EXISTS))
    }
}

/// Starts a file that replaces nothing which the run reads, and warns if it lies inside an input.
pub(crate) fn create_output(
    inventory: &Inventory,
    job: &mut Job<'_>,
    path: &Path,
    existing: Existing,
) -> Result<OutputFile> {
    let output = OutputFile::create(path, existing, &inventory.read_paths)?;
    warn_if_inside(path, &[&inventory.read_paths[..], &inventory.trace_folders].concat(), job);
    Ok(output)
}

/// Warns if `path` lies inside an input, where later runs may take the new file for one of the
/// trace's streams.
pub(crate) fn warn_if_inside(path: &Path, inputs: &[PathBuf], job: &mut Job<'_>) {
    let place = links(path).last().filter(|_| path != Path::new("-") && !path.exists());
    let Some(Ok(folder)) = place.map(|place| parent(&place).canonicalize()) else { return };
    if let Some(input) = real_paths(inputs).find(|input| folder.starts_with(input)) {
        let what = format_args!(
            "it lies inside the input {}, and may be taken for a part of that from now on",
            input.display()
        );
        job.report(&Notice::new(Severity::Warning, path, what));
    }
}
