//! What a directory holds.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::archive::{content, rest_is_skipped};
use super::compression::Compression;
use super::unpacked::Unpacked;
use super::{Input, Location};
use crate::{Result, Severity};

/// The names of a CTF trace's metadata file, including those that `gzip -r` and `zstd -r` leave.
pub(super) const METADATA: [&str; 3] = ["metadata", "metadata.gz", "metadata.zst"];

/// The regular files in and below a directory, as paths from there. Hidden ones are left out.
#[derive(Debug, Default)]
pub(super) struct Survey {
    /// The files in folders that have CTF metadata.
    pub(super) ctf: Vec<PathBuf>,
    pub(super) others: Vec<PathBuf>,
    /// The links among files and folders, which may lead out of the directory.
    pub(super) links: Vec<PathBuf>,
    /// What could not be looked into.
    pub(super) failures: Vec<walkdir::Error>,
}

impl Survey {
    pub(super) fn of(directory: &Path) -> Self {
        let (mut survey, mut files, mut visited) = (Self::default(), Vec::new(), BTreeSet::new());
        let walk = WalkDir::new(directory).follow_links(true).sort_by_file_name().into_iter();
        // Links may lead to one folder in many ways.
        let is_wanted = |entry: &walkdir::DirEntry| {
            (entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b"."))
                && (!entry.file_type().is_dir() || visited.insert(entry.path().canonicalize().ok()))
        };
        for entry in walk.filter_entry(is_wanted) {
            match entry {
                Ok(entry) => {
                    survey.links.extend(entry.path_is_symlink().then(|| entry.path().to_owned()));
                    if entry.file_type().is_file() {
                        files.extend(entry.path().strip_prefix(directory).map(Path::to_owned));
                    }
                }
                Err(failure) if failure.loop_ancestor().is_some() => {}
                Err(failure) => survey.failures.push(failure),
            }
        }
        let metadata = files.iter().filter(|file| is_metadata(file));
        let traces: BTreeSet<_> = metadata.map(|file| file.with_file_name("")).collect();
        (survey.ctf, survey.others) = files.into_iter().partition(|file| {
            let folder = file.with_file_name("");
            traces.contains(&folder) || folder.ends_with("index") && is_index(file)
        });
        survey.ctf.truncate(if traces.is_empty() { 0 } else { usize::MAX });
        survey
    }

    /// Whether files of its CTF traces have been compressed one by one.
    pub(super) fn has_compressed_ctf(&self, directory: &Location) -> bool {
        self.ctf.iter().any(|file| open_compressed(directory, file).is_some())
    }

    /// Recreates the CTF traces in `into`, with their compressed files unpacked.
    pub(super) fn unpack_ctf(&self, directory: &Location, into: &mut Unpacked<'_>) -> Result<()> {
        for file in &self.ctf {
            let plain = file.with_extension("");
            match open_compressed(directory, file) {
                None => into.add_original(file, &directory.path.join(file))?,
                // `gzip -k` keeps the original beside it.
                Some(_) if directory.path.join(&plain).exists() => {}
                Some((input, compression)) => {
                    let mut content = content(input, Some(compression))?;
                    if let Some(cause) = into.add_file(&plain, &mut content)? {
                        into.report(Severity::Damage, file, rest_is_skipped(&cause));
                    }
                }
            }
        }
        Ok(())
    }
}

pub(super) fn is_metadata(file: &Path) -> bool {
    METADATA.iter().any(|name| file.ends_with(name))
}

fn is_index(file: &Path) -> bool {
    [file, &file.with_extension("")].iter().any(|it| it.extension().is_some_and(|it| it == "idx"))
}

fn open_compressed(directory: &Location, file: &Path) -> Option<(Input, Compression)> {
    file.extension().filter(|ending| *ending == "gz" || *ending == "zst")?;
    let mut input = Input::open(directory.join(file)).ok()?;
    let compression = Compression::of(input.head().ok()?)?;
    Some((input, compression))
}
