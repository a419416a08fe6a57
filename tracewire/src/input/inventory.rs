//! What a run reads, apart from the traces themselves.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use flate2::Crc;

use crate::model::temporary::Temporary;
use crate::{Notice, Selection, Severity};

/// This many bytes of each end of a file go into the checksum.
const SAMPLE_BYTES: u64 = 4096;

#[derive(Debug, Default)]
pub(crate) struct Inventory {
    /// The paths as the user has given them.
    pub(crate) named_paths: Vec<PathBuf>,
    /// The names of the archives, files and folders that had to be unpacked.
    pub(crate) packed: BTreeSet<PathBuf>,
    /// The files and directories that no output may replace.
    pub(crate) read_paths: Vec<PathBuf>,
    /// The folders of CTF streams that were named one by one.
    pub(crate) trace_folders: Vec<PathBuf>,
    /// The files that decide which events there are.
    pub(super) files: Vec<PathBuf>,
    /// The options that decide which events there are, as text.
    pub(super) settings: String,
    /// The notices to report when the reading starts.
    pub(crate) notices: Vec<Notice>,
    /// Whether the input is still being written, or is a copy of a live input.
    pub(crate) is_live: bool,
    /// Whether the live input is a session on a relay.
    pub(super) has_session: bool,
    /// The temporary folders of what was unpacked, which are removed when this is dropped.
    pub(super) unpacked: Vec<Temporary>,
}

impl Inventory {
    /// Adds warnings about the whole run, whose first input is at `path`.
    pub(crate) fn warn(&mut self, path: &Path, messages: impl IntoIterator<Item = String>) {
        let warning = |message| Notice::worded(Severity::Warning, path, message);
        self.notices.extend(messages.into_iter().map(warning));
    }

    pub(crate) fn has_unpacked(&self) -> bool {
        !self.unpacked.is_empty()
    }

    /// Returns a checksum that is the same for two runs over the same traces with the same options,
    /// whatever their paths.
    pub(crate) fn checksum(&self, selection: &Selection) -> u32 {
        let mut sum = Crc::new();
        sum.update(self.settings.as_bytes());
        sum.update(selection.settings().as_bytes());
        for file in &self.files {
            sum.update(&sample(file).unwrap_or_default());
        }
        sum.sum()
    }
}

fn sample(path: &Path) -> io::Result<Vec<u8>> {
    if !path.is_file() {
        return Ok(Vec::new());
    }
    let mut file = File::open(path)?;
    let size_bytes = file.metadata()?.len();
    let mut sample = size_bytes.to_le_bytes().to_vec();
    for start in [0, size_bytes.saturating_sub(SAMPLE_BYTES)] {
        file.seek(SeekFrom::Start(start))?;
        (&file).take(SAMPLE_BYTES).read_to_end(&mut sample)?;
    }
    Ok(sample)
}
