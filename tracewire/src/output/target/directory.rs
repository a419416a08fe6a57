//! An output that is a directory of files.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{EXISTS, Existing, links, parent};
use crate::model::temporary::{Temporary, uninterrupted};
use crate::{Error, Result};

/// Its files are written in a hidden directory, and moved to their place when all are whole.
///
/// A directory that exists is filled and never replaced: it may be a mount point, the current
/// directory or the target of a link, and may hold files of the user's.
#[derive(Debug)]
pub(crate) struct OutputDirectory {
    /// The path as the user gave it.
    path: PathBuf,
    /// The path after following symbolic links.
    place: PathBuf,
    draft: Temporary,
    existing: Existing,
}

impl OutputDirectory {
    pub(crate) fn create(path: &Path, existing: Existing) -> Result<Self> {
        let place = links(path).last().unwrap_or_default();
        if place.exists() && !place.is_dir() {
            return Err(Error::output(path, "it exists, and is no directory"));
        }
        // The draft goes in or beside the target, because a rename cannot leave its file system.
        let draft = Temporary::directory_in(if place.is_dir() { &place } else { parent(&place) });
        let draft = draft.map_err(|cause| Error::output(path, cause))?;
        Ok(Self { path: path.to_owned(), place, draft, existing })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The directory in which to write.
    pub(crate) fn draft(&self) -> &Path {
        self.draft.path()
    }

    /// Moves the files below `new` into the output, in place of the `earlier` ones. The files that
    /// `is_last` picks tell readers that the output is whole, so the old ones are removed first and
    /// the new ones are added last.
    pub(crate) fn finish(
        self,
        new: &Path,
        mut earlier: Vec<PathBuf>,
        is_last: impl Fn(&Path) -> bool,
    ) -> Result<()> {
        let failed = |cause| Error::output(&self.path, cause);
        if !self.place.exists() {
            return uninterrupted(|| fs::rename(new, &self.place)).map_err(failed);
        }
        // Another run may have finished an export here since this one began.
        if self.existing == Existing::Keep && earlier.iter().any(|file| is_last(file)) {
            return Err(Error::output(&self.path, EXISTS));
        }
        let mut files = files_below(new).map_err(failed)?;
        earlier.sort();
        for file in &files {
            let Ok(status) = self.place.join(file).symlink_metadata() else { continue };
            if earlier.binary_search(file).is_err() {
                let why = "it exists, and is not as an export has left it; move it away";
                return Err(Error::output(&self.path.join(file), why));
            }
            fs::set_permissions(new.join(file), status.permissions()).map_err(failed)?;
        }
        files.sort_by_key(|file| is_last(file));
        earlier.sort_by_key(|file| !is_last(file));
        let aside = |(number, file): (usize, &PathBuf)| {
            (self.place.join(file), self.draft().join(format!("earlier-{number}")))
        };
        let into_place = |file: &PathBuf| (new.join(file), self.place.join(file));
        let moves: Vec<_> =
            earlier.iter().enumerate().map(aside).chain(files.iter().map(into_place)).collect();
        uninterrupted(|| move_all(&moves)).map_err(failed)?;
        for folder in earlier.iter().filter_map(|file| file.parent()).filter(|it| *it != "") {
            // This fails, as it should, unless the folder is now empty.
            _ = fs::remove_dir(self.place.join(folder));
        }
        Ok(())
    }
}

/// Makes all moves, or else takes back those that were made.
fn move_all(moves: &[(PathBuf, PathBuf)]) -> io::Result<()> {
    for (done, (from, to)) in moves.iter().enumerate() {
        if let Err(cause) = fs::create_dir_all(parent(to)).and_then(|()| fs::rename(from, to)) {
            moves[..done].iter().rev().for_each(|(from, to)| _ = fs::rename(to, from));
            return Err(cause);
        }
    }
    Ok(())
}

/// Returns everything below `folder` except directories, as relative paths. Links are not followed,
/// and drafts and `lost+found` are left out.
pub(crate) fn files_below(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let walk = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in walk.filter_entry(|entry| !is_incidental(entry.path())) {
        let entry = entry?;
        if !entry.file_type().is_dir() {
            files.extend(entry.path().strip_prefix(folder).map(Path::to_owned));
        }
    }
    Ok(files)
}

/// Whether `folder` is a directory that holds nothing of the user's, nor of an export.
pub(crate) fn is_empty(folder: &Path) -> bool {
    let is_ours = |path: &Path| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".tracewire-"))
    };
    let is_nothing = |path: PathBuf| is_incidental(&path) || is_ours(&path);
    folder.read_dir().is_ok_and(|mut all| all.all(|it| it.is_ok_and(|it| is_nothing(it.path()))))
}

fn is_incidental(path: &Path) -> bool {
    path.ends_with("lost+found") || Temporary::has_name_of(path)
}
