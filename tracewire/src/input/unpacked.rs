//! A temporary folder that takes what one archive or compressed file holds.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};

use super::Location;
use crate::model::cancel::CancelFlag;
use crate::model::parent;
use crate::model::temporary::Temporary;
use crate::{Error, Notice, OpenOptions, Result, Severity};

/// The limit on the room that one of the user's paths may take when it is unpacked.
pub(crate) const LIMIT: &str = "unpacked-bytes";
const DEFAULT_LIMIT_BYTES: u64 = 64 << 30;
/// The disk space that is counted for any file or folder, however small it is.
const BLOCK_BYTES: u64 = 4096;

/// How much may still be unpacked.
#[derive(Debug)]
pub(super) struct UnpackBudget {
    limit_bytes: u64,
    left_bytes: u64,
    cancel: CancelFlag,
}

impl UnpackBudget {
    pub(super) fn new(options: &OpenOptions) -> Self {
        let limit_bytes = options.limit(LIMIT).unwrap_or(DEFAULT_LIMIT_BYTES);
        Self { limit_bytes, left_bytes: limit_bytes, cancel: options.cancel.clone() }
    }
}

/// The folder only ever holds regular files and folders that this code made, so no entry can lead
/// out of it.
pub(super) struct Unpacked<'a> {
    folder: Temporary,
    /// The name of the input that is being unpacked.
    name: PathBuf,
    budget: &'a mut UnpackBudget,
    notices: Vec<Notice>,
}

impl<'a> Unpacked<'a> {
    pub(super) fn new(name: &Path, budget: &'a mut UnpackBudget) -> Result<Self> {
        let folder = Temporary::private_directory().map_err(|cause| no_room(name, &cause))?;
        Ok(Self { folder, name: name.to_owned(), budget, notices: Vec::new() })
    }

    pub(super) fn root(&self) -> Location {
        Location { path: self.folder.path().to_owned(), name: self.name.clone() }
    }

    pub(super) fn finish(self) -> (Temporary, Vec<Notice>) {
        (self.folder, self.notices)
    }

    pub(super) fn report(
        &mut self,
        severity: Severity,
        entry: &Path,
        what: impl std::fmt::Display,
    ) {
        self.notices.push(Notice::new(severity, &self.root().join(&inside(entry)).name, what));
    }

    /// Writes as much of `content` as can be read. Returns the error that cut it short, if any.
    pub(super) fn add_file(
        &mut self,
        entry: &Path,
        content: &mut dyn Read,
    ) -> Result<Option<io::Error>> {
        let path = self.place(entry)?;
        let mut file = match make_room(&path).and_then(|()| File::create_new(&path)) {
            Ok(file) => file,
            // For example, the name is too long, or a folder already has it.
            Err(cause) => return Ok(Some(cause)),
        };
        let mut buffer = [0; 64 * 1024];
        loop {
            let count = match content.read(&mut buffer) {
                Ok(0) => return Ok(None),
                Ok(count) => count,
                Err(cause) => return Ok(Some(cause)),
            };
            self.spend(count as u64)?;
            file.write_all(&buffer[..count]).map_err(|cause| no_room(&self.name, &cause))?;
        }
    }

    /// Gives a file that has been unpacked a second name. `target` counts from the root.
    pub(super) fn add_link(&mut self, entry: &Path, target: &Path) -> Result<()> {
        let path = self.place(entry)?;
        let target = resolve(target).map(|target| self.folder.path().join(target));
        match target {
            // A link to a folder is skipped, since the folder's files are found under their own
            // names.
            Some(target) if target.is_dir() || target == path => {}
            Some(target) if target.is_file() => make_room(&path)
                .and_then(|()| fs::hard_link(target, path))
                .unwrap_or_else(|cause| self.report(Severity::Damage, entry, cause)),
            _ => {
                let what = "it is a link to no file of the archive, and is passed over";
                self.report(Severity::Warning, entry, what);
            }
        }
        Ok(())
    }

    /// Links to a file of the user's that needs no unpacking, so that it lies beside the unpacked
    /// ones.
    pub(super) fn add_original(&mut self, entry: &Path, original: &Path) -> Result<()> {
        let path = self.place(entry)?;
        let linked = make_room(&path).and_then(|()| {
            #[cfg(unix)]
            return std::os::unix::fs::symlink(original.canonicalize()?, path);
            #[cfg(not(unix))]
            fs::copy(original, path).map(drop)
        });
        linked.map_err(|cause| no_room(&self.name, &cause))
    }

    fn place(&mut self, entry: &Path) -> Result<PathBuf> {
        let way = inside(entry);
        let path = self.folder.path().join(&way);
        let is_new = |place: &&Path| !place.exists();
        self.spend(BLOCK_BYTES * path.ancestors().take_while(is_new).count().max(1) as u64)?;
        Ok(path)
    }

    pub(super) fn spend(&mut self, bytes: u64) -> Result<()> {
        let UnpackBudget { limit_bytes, left_bytes, cancel } = &mut *self.budget;
        cancel.check()?;
        *left_bytes = left_bytes.checked_sub(bytes).ok_or_else(|| {
            let what = format_args!("unpacked, it is over the limit `{LIMIT}` of {limit_bytes}");
            Error::input(&self.name, what)
        })?;
        Ok(())
    }
}

/// Creates the parent folders, and removes an earlier file of this name. Hard links to that file
/// keep their content.
fn make_room(path: &Path) -> io::Result<()> {
    fs::create_dir_all(parent(path))?;
    if path.is_file() { fs::remove_file(path) } else { Ok(()) }
}

/// `entry` without a root and without `..`, as tar itself strips them.
pub(super) fn inside(entry: &Path) -> PathBuf {
    entry.components().filter(|part| matches!(part, Component::Normal(_))).collect()
}

/// Resolves a link's `target`, or returns `None` if it leads out of the archive.
fn resolve(target: &Path) -> Option<PathBuf> {
    target.components().try_fold(PathBuf::new(), |mut way, part| match part {
        Component::Normal(name) => Some(way.join(name)),
        Component::CurDir => Some(way),
        Component::ParentDir => way.pop().then_some(way),
        Component::RootDir | Component::Prefix(_) => None,
    })
}

fn no_room(name: &Path, cause: &io::Error) -> Error {
    let folder = std::env::temp_dir();
    let what = format_args!(
        "cannot unpack it in {}: {cause}; TMPDIR names another folder",
        folder.display()
    );
    Error::input(name, what)
}
