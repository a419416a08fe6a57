//! The signs that a trace was copied only in part.

use std::path::{Path, PathBuf};

use crate::StreamSource;
use crate::plan::MAGIC;
use crate::stream::Index;

/// How many files to check. A folder of streams holds little else, so a few are enough.
const SAMPLED_FILES: usize = 8;

/// Returns each stream file that lacks packets listed in LTTng's index in `directory`, with a
/// message that says what is missing.
pub(super) fn missing_packets(directory: &Path) -> Vec<(PathBuf, String)> {
    let entries = directory.join("index").read_dir().into_iter().flatten().flatten();
    let check = |index: PathBuf| {
        let stream = directory.join(index.file_stem()?);
        let size_bytes = stream.metadata().ok().map(|status| status.len());
        let mut index = Index::open(&index)?;
        let listed = index.entries;
        let is_missing = |&entry: &u64| index.offset(entry) >= Some(size_bytes.unwrap_or(0));
        let missing = (0..listed).rev().take_while(is_missing).count();
        let what = match size_bytes {
            Some(_) => format!("it lacks {missing} of the {listed} packets that its index lists"),
            None => format!("it is not there, but its index lists {listed} packets"),
        };
        (missing > 0).then(|| (stream, what + "; is the copy complete?"))
    };
    let mut found: Vec<_> = entries.filter_map(|entry| check(entry.path())).collect();
    found.sort();
    found
}

/// Whether `files`, which have no metadata beside them, hold packets.
pub(super) fn lacks_metadata(files: &[PathBuf]) -> bool {
    let mut sample = files.iter().filter(|file| file.is_file()).take(SAMPLED_FILES);
    sample.any(|file| {
        let word = StreamSource::file(file).ok().and_then(|mut source| source.first_word());
        word.is_some_and(|word| [MAGIC.to_le_bytes(), MAGIC.to_be_bytes()].contains(&word))
    })
}
