//! Finds the traces below a followed directory, and the recording that each is part of.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ctf_reader::Recording;
use ctf_reader::metadata::{EnvValue, Metadata};
use walkdir::{DirEntry, WalkDir};

use super::LiveTrace;
use crate::Result;
use crate::input::live::{FileId, file_id};
use crate::model::parent;

/// `lttng rotate` moves a trace to these hidden directories while it writes its last packets.
const CHUNKS_IN_TRANSIT: [&str; 2] = [".tmp_old_chunk", ".tmp_new_chunk"];

/// What is in and below a directory now.
#[derive(Default)]
pub(super) struct Listing {
    /// The folders that have a file called `metadata`. `files` holds their other files.
    pub(super) folders: BTreeSet<PathBuf>,
    pub(super) files: Vec<PathBuf>,
    pub(super) failures: Vec<walkdir::Error>,
}

impl Listing {
    pub(super) fn of(root: &Path) -> Self {
        let is_wanted = |entry: &DirEntry| {
            let name = entry.file_name();
            entry.depth() == 0
                || !name.as_encoded_bytes().starts_with(b".")
                || CHUNKS_IN_TRANSIT.iter().any(|it| name == *it)
        };
        let (mut listing, walk) = (Self::default(), WalkDir::new(root).follow_links(true));
        for entry in walk.sort_by_file_name().into_iter().filter_entry(is_wanted) {
            match entry {
                Ok(entry) if !entry.file_type().is_file() => {}
                Ok(entry) if entry.file_name() == "metadata" => {
                    listing.folders.insert(parent(entry.path()).to_owned());
                }
                Ok(entry) => listing.files.push(entry.into_path()),
                // Files come and go, and links may lead in a circle.
                Err(it) if it.io_error().is_none_or(|it| it.kind() == io::ErrorKind::NotFound) => {}
                Err(failure) => listing.failures.push(failure),
            }
        }
        listing.files.retain(|file| listing.folders.contains(parent(file)));
        listing
    }
}

/// The id, size and modification time of a file, which change when it is written or replaced.
pub(super) type Stamp = (FileId, u64, Option<SystemTime>);

pub(super) fn stamp(path: &Path, status: &fs::Metadata) -> Stamp {
    (file_id(path, status), status.len(), status.modified().ok())
}

pub(super) struct Folders {
    by_path: HashMap<PathBuf, Folder>,
    max_metadata_bytes: u64,
}

#[derive(Default)]
pub(super) struct Folder {
    stamp: Option<Stamp>,
    pub(super) recording: Option<usize>,
    /// Why the folder's metadata cannot be read. The file may just be unfinished.
    pub(super) failure: Option<String>,
}

impl Folders {
    pub(super) fn new(max_metadata_bytes: u64) -> Self {
        Self { by_path: HashMap::new(), max_metadata_bytes }
    }

    pub(super) fn get(&self, path: &Path) -> Option<&Folder> {
        self.by_path.get(path)
    }

    /// Compiles the metadata in the directory at `path`, if it has changed.
    pub(super) fn update(&mut self, path: &Path, live: &mut LiveTrace) -> Result<()> {
        let file = path.join("metadata");
        let Ok(status) = file.metadata() else { return Ok(()) };
        let (folder, stamp) =
            (self.by_path.entry(path.to_owned()).or_default(), stamp(&file, &status));
        if folder.stamp.replace(stamp.clone()) == Some(stamp) || status.len() == 0 {
            return Ok(());
        }
        let mut bytes = Vec::new();
        let most = self.max_metadata_bytes.saturating_add(1);
        let compiled = match File::open(&file).and_then(|it| it.take(most).read_to_end(&mut bytes))
        {
            Ok(_) => live.compile(path, &bytes),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
            Err(cause) => Err(format!("{}: {cause}", file.display())),
        };
        folder.failure = compiled.as_ref().err().cloned();
        let Ok(metadata) = compiled else { return Ok(()) };
        // `lttng rotate` continues in a new directory, where it writes the metadata again, a part
        // at a time.
        let is_chunk =
            |it: &Recording| is_from_lttng(&metadata) && it.metadata().uuid() == metadata.uuid();
        let is_longer =
            |it: &Recording| it.metadata().uuid() == metadata.uuid() && it.is_covered_by(&metadata);
        // Each version of the metadata is kept forever, so a file that was only renamed must not
        // add one.
        let is_same =
            |it: &Recording| is_longer(it) && classes(it.metadata()) == classes(&metadata);
        let recordings = Vec::from_iter(live.trace.recordings());
        let chunk_of = recordings.iter().position(|it| is_chunk(it));
        folder.recording = match chunk_of.or(folder.recording) {
            Some(index) if is_same(recordings[index]) => Some(index),
            Some(index) if is_longer(recordings[index]) => {
                Some(live.set_metadata(Some(index), path, (metadata, &bytes))?)
            }
            _ if chunk_of.is_some() => chunk_of,
            _ => Some(live.set_metadata(None, path, (metadata, &bytes))?),
        };
        Ok(())
    }
}

fn classes(metadata: &Metadata) -> usize {
    metadata.streams().iter().map(|stream| 1 + stream.events().len()).sum()
}

/// Whether LTTng wrote the trace. LTTng may write a packet long before the metadata that describes
/// it.
pub(super) fn is_from_lttng(metadata: &Metadata) -> bool {
    let tracer = metadata.env("tracer_name").and_then(EnvValue::as_str);
    metadata.uuid().is_some() && tracer.is_some_and(|name| name.starts_with("lttng"))
}
