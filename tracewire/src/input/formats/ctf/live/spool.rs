//! Copies a live trace to files. The files are named by numbers, since a relay may send any name.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use ctf_reader::Chunk;

use crate::input::Location;
use crate::{Error, Result};

pub(super) struct Spool {
    folder: PathBuf,
    /// The recordings and the streams by index, each with its path and the name that messages use.
    recordings: BTreeMap<usize, Location>,
    streams: BTreeMap<usize, Location>,
}

impl Spool {
    pub(super) fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), recordings: BTreeMap::new(), streams: BTreeMap::new() }
    }

    pub(super) fn set_metadata(
        &mut self,
        recording: usize,
        name: &Path,
        bytes: &[u8],
    ) -> Result<()> {
        let path = self.folder_of(recording);
        let written =
            fs::create_dir_all(&path).and_then(|()| fs::write(path.join("metadata"), bytes));
        written.map_err(|cause| Error::output(&path, cause))?;
        self.recordings.entry(recording).or_insert(Location { path, name: name.to_owned() });
        Ok(())
    }

    pub(super) fn append(&mut self, recording: usize, stream: usize, chunk: &Chunk) -> Result<()> {
        let path = self.folder_of(recording).join(format!("{stream:08}"));
        let file = File::options().create(true).append(true).open(&path);
        let written = file.and_then(|mut file| file.write_all(chunk.bytes()));
        written.map_err(|cause| Error::output(&path, cause))?;
        self.streams.entry(stream).or_insert_with(|| Location { path, name: chunk.path().into() });
        Ok(())
    }

    /// Returns the directory of each recording, and adds the name of each file to `aliases`.
    pub(super) fn finish(self, aliases: &mut Vec<Location>) -> Vec<PathBuf> {
        let folders = self.recordings.values().map(|it| it.path.clone()).collect();
        // The first alias that fits is taken, so a file's must come before its directory's.
        aliases.extend(self.streams.into_values().chain(self.recordings.into_values()));
        folders
    }

    fn folder_of(&self, recording: usize) -> PathBuf {
        self.folder.join(format!("{recording:08}"))
    }
}
