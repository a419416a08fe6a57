//! Puts tables under their final names, whole.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::TableFormat;
use super::names::LOSSES;
use crate::output::{check_target, parent};
use crate::{Error, Existing, Result, Shard};

/// Without shards a table is `TABLE.parquet`, and the directory appears at once.
///
/// With them it is `TABLE/part-1-of-4.parquet`, in a directory that other shards may be writing to.
/// Then each file appears at once, and that of the losses last, so it says that the shard is done.
pub(crate) struct DataSet {
    pub(super) format: TableFormat,
    path: PathBuf,
    draft: TempDir,
    /// The name of a shard's files.
    part: Option<String>,
}

impl DataSet {
    pub(crate) fn create(
        path: &Path,
        format: TableFormat,
        shard: Option<Shard>,
        existing: Existing,
        inputs: &[PathBuf],
    ) -> Result<Self> {
        if path == Path::new("-") {
            return Err(Error::usage("tables are a directory, and cannot go to standard output"));
        }
        let failed = |cause| Error::output(path, cause);
        let part =
            shard.map(|it| format!("part-{}-of-{}.{}", it.index + 1, it.count, format.extension()));
        let is_empty = path.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        let is_free = is_empty || shard.is_some();
        check_target(path, if is_free { Existing::Replace } else { existing }, inputs)?;
        if let Some((shard, part)) = shard.zip(part.as_ref()) {
            check_target(&path.join(LOSSES).join(part), existing, inputs)?;
            let done = path.join(LOSSES).read_dir().into_iter().flatten().flatten();
            let mut names = done.map(|entry| entry.file_name().to_string_lossy().into_owned());
            if let Some(other) = names.find(|name| !name.contains(&format!("-of-{}.", shard.count)))
            {
                return Err(Error::output(
                    path,
                    format_args!("it holds {other}, of another split"),
                ));
            }
            fs::create_dir_all(path).map_err(failed)?;
        } else if path.symlink_metadata().is_ok() && !is_empty && !is_data_set(path) {
            return Err(Error::output(path, "it exists, and holds more than an earlier export"));
        }
        let beside = if shard.is_some() { path } else { parent(path) };
        let draft =
            tempfile::Builder::new().prefix(".tracewire-").tempdir_in(beside).map_err(failed)?;
        Ok(Self { format, path: path.to_owned(), draft, part })
    }

    /// The directory in which to write the files.
    pub(super) fn draft(&self) -> &Path {
        self.draft.path()
    }

    /// `files` are drafts, each with the stem of its table. The losses are the first.
    pub(super) fn finish(self, files: &[(PathBuf, &str)]) -> Result<()> {
        match &self.part {
            None => self.place_whole(files),
            Some(part) => self.place_parts(part, files),
        }
        .map_err(|cause| Error::output(&self.path, cause))
    }

    fn place_whole(&self, files: &[(PathBuf, &str)]) -> io::Result<()> {
        let (new, old) = (self.draft().join("new"), self.draft().join("old"));
        fs::create_dir(&new)?;
        for (draft, stem) in files {
            fs::rename(draft, new.join(format!("{stem}.{}", self.format.extension())))?;
        }
        if is_data_set(&self.path) {
            fs::rename(&self.path, &old)?;
        }
        fs::rename(new, &self.path).inspect_err(|_| _ = fs::rename(old, &self.path))
    }

    fn place_parts(&self, part: &str, files: &[(PathBuf, &str)]) -> io::Result<()> {
        // An earlier run of this shard may have had other tables.
        let tables = self.path.read_dir()?.flatten().map(|table| table.path());
        let earlier = [self.path.join(LOSSES)].into_iter().chain(tables).map(|it| it.join(part));
        earlier.filter(|file| file.is_file()).try_for_each(fs::remove_file)?;
        files.iter().rev().try_for_each(|(draft, stem)| {
            fs::create_dir_all(self.path.join(stem))?;
            fs::rename(draft, self.path.join(stem).join(part))
        })
    }
}

/// Replacing a directory deletes all in it, so a slip of the hand must not reach other data.
fn is_data_set(path: &Path) -> bool {
    let is_table = |file: &Path| {
        file.is_file() && file.extension().is_some_and(|it| it == "csv" || it == "parquet")
    };
    let holds_only = |folder: &Path, is_ours: &dyn Fn(&Path) -> bool| {
        folder.read_dir().is_ok_and(|mut all| all.all(|it| it.is_ok_and(|it| is_ours(&it.path()))))
    };
    ["", "csv", "parquet"].iter().any(|ending| path.join(LOSSES).with_extension(ending).exists())
        && holds_only(path, &|entry| is_table(entry) || holds_only(entry, &is_table))
}
