//! Puts tables under their final names, whole.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::TableFormat;
use super::earlier::{self, SHARDS_FILE};
use crate::engine::tables::names::LOSSES;
use crate::output::target::{OutputDirectory, check_target, files_below, is_empty};
use crate::{Error, Existing, Job, Notice, Result, Severity, Shard};

/// Without shards a table is `TABLE.parquet`. With them it is `TABLE/part-1-of-4.parquet`, in a
/// directory that other shards may be writing to. The table of losses appears last, so its presence
/// shows that the export is complete.
pub(crate) struct DataSet {
    pub(super) format: TableFormat,
    directory: OutputDirectory,
    part: Option<Part>,
}

struct Part {
    /// Such as `part-1-of-4`.
    stem: String,
    /// What all shards in one directory have in common: how many there are, the format, and a
    /// checksum of the inputs and the options.
    split: String,
    count: u64,
}

impl DataSet {
    /// Starts an export. `shard` comes with the checksum of its inputs and options.
    pub(crate) fn create(
        path: &Path,
        format: TableFormat,
        shard: Option<(Shard, u32)>,
        existing: Existing,
        inputs: &[PathBuf],
    ) -> Result<Self> {
        if path == Path::new("-") {
            return Err(Error::usage("tables are a directory, and cannot go to standard output"));
        }
        let part = shard.map(|(shard, checksum)| Part {
            stem: format!("part-{}-of-{}", shard.index + 1, shard.count),
            split: format!("{} {} {checksum:08x}\n", shard.count, format.extension()),
            count: shard.count.get(),
        });
        let is_free = is_empty(path) || part.is_some();
        check_target(path, if is_free { Existing::Replace } else { existing }, inputs)?;
        if let Some(part) = &part {
            for earlier in ["csv", "parquet"] {
                let losses = path.join(LOSSES).join(&part.stem).with_extension(earlier);
                check_target(&losses, existing, inputs)?;
            }
            part.check_company(path)?;
            fs::create_dir_all(path).map_err(|cause| Error::output(path, cause))?;
        } else if path.is_dir() && !is_free && !earlier::holds_export(path) {
            return Err(Error::output(path, "it holds other files, and no earlier export"));
        }
        Ok(Self { format, directory: OutputDirectory::create(path, existing)?, part })
    }

    /// The directory in which to write the files.
    pub(super) fn draft(&self) -> &Path {
        self.directory.draft()
    }

    /// Moves the tables into place. `files` are the drafts, each with the stem of its table.
    pub(super) fn finish(self, files: &[(PathBuf, String)], job: &mut Job<'_>) -> Result<()> {
        let (path, new) = (&self.directory.path().to_owned(), &self.draft().join("new"));
        let failed = |cause| Error::output(path, cause);
        // Shards that finish at the same time take turns, unless the file system has no locks.
        let _lock =
            self.part.as_ref().and_then(|_| File::open(path).ok()).inspect(|it| _ = it.lock());
        let has_split = match &self.part {
            Some(part) => part.check_company(path)?,
            None => true,
        };
        self.lay_out(files, new).map_err(failed)?;
        let stem = self.part.as_ref().map(|part| part.stem.as_str());
        let sorted = earlier::sort(path, new, stem).map_err(failed)?;
        let is_losses =
            |file: &Path| file.starts_with(LOSSES) || file.with_extension("") == *LOSSES;
        self.directory.finish(new, sorted.ours, is_losses)?;

        let mut warn = |path: &Path, what| job.report(&Notice::new(Severity::Warning, path, what));
        for file in sorted.others {
            warn(
                &path.join(file),
                "it is not as an export has left it, so it stays among the tables",
            );
        }
        if !has_split {
            warn(
                path,
                "its other parts do not say of which inputs they are, so that is not checked",
            );
        }
        Ok(())
    }

    /// Gives the drafts their names below `new`, and adds our notes on them.
    fn lay_out(&self, files: &[(PathBuf, String)], new: &Path) -> io::Result<()> {
        let extension = self.format.extension();
        fs::create_dir(new)?;
        for (draft, stem) in files {
            let name = match &self.part {
                None => format!("{stem}.{extension}"),
                Some(part) => {
                    fs::create_dir(new.join(stem))?;
                    format!("{stem}/{}.{extension}", part.stem)
                }
            };
            fs::rename(draft, new.join(name))?;
        }
        if self.format == TableFormat::Csv {
            let stem = self.part.as_ref().map(|part| part.stem.as_str());
            earlier::write_list(new, &files_below(new)?, stem)?;
        }
        self.part.iter().try_for_each(|part| fs::write(new.join(SHARDS_FILE), &part.split))
    }
}

impl Part {
    /// Refuses a directory that has tables of anything but the shards of this export. A query over
    /// it would count events twice, or mistake halves of two traces for a whole one. Returns
    /// `false` if it has parts from the first release, which cannot be checked.
    fn check_company(&self, path: &Path) -> Result<bool> {
        if earlier::holds_whole_export(path) {
            return Err(Error::output(path, "it holds an export that is not split into shards"));
        }
        let done = path.join(LOSSES).read_dir().into_iter().flatten().flatten();
        let names: Vec<_> = done.map(|it| it.file_name().to_string_lossy().into_owned()).collect();
        let is_of_split = |name: &&String| name.contains(&format!("-of-{}.", self.count));
        if let Some(other) = names.iter().find(|name| !is_of_split(name)) {
            return Err(Error::output(path, format_args!("it holds {other}, of another split")));
        }
        // If only this shard's parts are there, they are about to be replaced, so nothing can be
        // mixed.
        if names.iter().all(|name| name.starts_with(&format!("{}.", self.stem))) {
            return Ok(true);
        }
        match fs::read_to_string(path.join(SHARDS_FILE)) {
            Ok(split) if split != self.split => {
                Err(Error::output(path, "it holds shards of other inputs or other options"))
            }
            split => Ok(split.is_ok()),
        }
    }
}
