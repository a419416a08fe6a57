//! Keeps the recordings in a folder below a size, by removing the files that were written longest
//! ago. Each file holds whole packets, so what remains always reads.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::vec::Vec;
use std::{fs, io};

pub(super) const RUN_PREFIX: &str = "run-";
pub(super) const STREAM_PREFIX: &str = "stream_";
const METADATA: &str = "metadata";

/// The place of a file in the order of removal.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FileId(u64);

pub(super) struct Budget {
    max_bytes: u64,
    /// The path and size of each file.
    files: BTreeMap<FileId, (PathBuf, u64)>,
    next_file_id: u64,
    /// The size of the current recording's metadata, which is never removed.
    metadata_bytes: u64,
    total_bytes: u64,
}

impl Budget {
    /// Counts the files of the `earlier` recordings. A recording's metadata is removed after its
    /// streams.
    pub(super) fn new(max_bytes: u64, earlier: &[(u64, PathBuf)]) -> Self {
        let mut budget = Self {
            max_bytes,
            files: BTreeMap::new(),
            next_file_id: 0,
            metadata_bytes: 0,
            total_bytes: 0,
        };
        for (_, run) in earlier {
            let paths = streams(run).chain([run.join(METADATA)]);
            let mut files: Vec<_> =
                paths.filter_map(|path| Some((path.metadata().ok()?, path))).collect();
            files.sort_by_cached_key(|(facts, path)| {
                (path.ends_with(METADATA), facts.modified().ok(), path.clone())
            });
            files.into_iter().for_each(|(facts, path)| _ = budget.add(path, facts.len()));
        }
        budget.make_room(0);
        budget
    }

    pub(super) fn set_metadata_bytes(&mut self, size_bytes: u64) {
        self.total_bytes = self.total_bytes - self.metadata_bytes + size_bytes;
        self.metadata_bytes = size_bytes;
        self.make_room(0);
    }

    /// Takes a file out of the count. Returns `false` if it has been removed already.
    pub(super) fn forget(&mut self, file_id: FileId) -> bool {
        self.files.remove(&file_id).map(|(_, size_bytes)| self.total_bytes -= size_bytes).is_some()
    }

    /// Makes room for a file that is about to have `size_bytes`, and puts it last in the order.
    pub(super) fn admit(&mut self, path: &Path, size_bytes: u64) -> FileId {
        self.make_room(size_bytes);
        self.add(path.to_path_buf(), size_bytes)
    }

    fn add(&mut self, path: PathBuf, size_bytes: u64) -> FileId {
        self.next_file_id += 1;
        self.total_bytes += size_bytes;
        self.files.insert(FileId(self.next_file_id), (path, size_bytes));
        FileId(self.next_file_id)
    }

    fn make_room(&mut self, needed_bytes: u64) {
        while self.total_bytes + needed_bytes > self.max_bytes
            && let Some((_, (path, size_bytes))) = self.files.pop_first()
        {
            self.total_bytes -= size_bytes;
            // A file that cannot be removed must not stop the recording.
            match path.parent().filter(|_| path.ends_with(METADATA)) {
                Some(run) => remove_run_if_empty(run),
                None => _ = fs::remove_file(path),
            }
        }
    }
}

/// The directories of the recordings in `folder`, with their numbers, from the oldest.
pub(super) fn runs(folder: &Path) -> io::Result<Vec<(u64, PathBuf)>> {
    let run = |entry: fs::DirEntry| {
        let number = entry.file_name().to_str()?.strip_prefix(RUN_PREFIX)?.parse().ok()?;
        entry.file_type().ok()?.is_dir().then(|| (number, entry.path()))
    };
    let mut runs: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(run).collect();
    runs.sort();
    Ok(runs)
}

/// The files in `run` that have the names of the recorder's streams, such as `stream_000_000017`.
fn streams(run: &Path) -> impl Iterator<Item = PathBuf> {
    let is_stream = |name: &str| {
        let numbers = name.strip_prefix(STREAM_PREFIX).and_then(|it| it.split_once('_'));
        numbers
            .is_some_and(|(id, number)| id.parse::<u64>().is_ok() && number.parse::<u64>().is_ok())
    };
    let entries = fs::read_dir(run).into_iter().flatten().flatten();
    entries.filter(move |it| it.file_name().to_str().is_some_and(is_stream)).map(|it| it.path())
}

/// Removes a recording that has only its metadata left. A recording that still has other files
/// keeps its metadata, since another process may be writing it.
pub(super) fn remove_run_if_empty(run: &Path) {
    let is_alone = |entries: fs::ReadDir| {
        entries.flatten().all(|it| it.file_name() == METADATA || it.file_name() == ".metadata")
    };
    if fs::read_dir(run).is_ok_and(is_alone) {
        _ = fs::remove_dir_all(run);
    }
}
