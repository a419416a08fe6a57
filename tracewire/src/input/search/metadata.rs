//! Finds and unpacks CTF metadata that is given as a file by itself.

use std::path::{Path, PathBuf};

use super::Search;
use crate::input::formats::{Confidence, judge};
use crate::input::packing::Packing;
use crate::input::survey::is_metadata;
use crate::input::{Input, Location};
use crate::model::parent;
use crate::{Format, OpenOptions, Result};

impl Search {
    /// Searches a directory or an archive for CTF. Any other file is treated as metadata, and the
    /// path at which it can be read is returned.
    pub(crate) fn for_metadata(
        path: &Path,
        options: &OpenOptions,
    ) -> Result<(Self, Option<PathBuf>)> {
        let mut options = options.clone().with_format(Format::Ctf);
        options.ctf.metadata = None;
        let mut search = Self::new(&options);
        let content = search.unpack_all(path)?;
        if !content.path.is_dir() {
            return Ok((search, Some(content.path)));
        }
        search.add_named(&content, usize::from(content.path != path))?;
        search.inventory.notices.clear();
        Ok((search, None))
    }

    /// Returns where the metadata at `path` can be read.
    pub(super) fn open_metadata(&mut self, path: PathBuf) -> Result<PathBuf> {
        if let Some(known) = self.metadata.get(&path) {
            return Ok(known.clone());
        }
        let readable = self.unpack_all(&path)?.path;
        if is_metadata(&path) {
            // Streams that were not named still belong to the trace, so no output may replace them.
            let siblings = parent(&path).read_dir().into_iter().flatten().flatten();
            let streams = siblings.map(|it| it.path()).filter(|it| it.is_file() && has_packets(it));
            self.inventory.read_paths.extend(streams);
            if self.options.ctf.metadata.is_none() {
                self.inventory.trace_folders.push(parent(&path).to_owned());
            }
        }
        self.inventory.files.push(readable.clone());
        self.inventory.read_paths.push(path.clone());
        self.metadata.insert(path, readable.clone());
        Ok(readable)
    }

    /// Unpacks a CTF file as often as it is packed, and returns the location of the result.
    fn unpack_all(&mut self, path: &Path) -> Result<Location> {
        let mut content = Location::of(path);
        for nesting in (0..).take_while(|_| path.is_file()) {
            let mut input = Input::open(content.clone())?;
            let Some(packing) = Packing::of(input.head()?, Some(Format::Ctf)) else { break };
            content = self.unpack(input, packing, nesting)?;
            if content.path.is_dir() {
                break;
            }
        }
        Ok(content)
    }
}

fn has_packets(path: &Path) -> bool {
    let judged = Input::open(Location::of(path)).ok().and_then(|mut it| judge(it.head().ok()?));
    judged.is_some_and(|(confidence, it)| {
        confidence == Confidence::Certain && it.format == Format::Ctf
    })
}
