//! CTF traces as an output: a directory that appears whole or not at all.

use std::fs;
use std::path::{Path, PathBuf};

use ctf_writer::dynamic::TraceWriter;
use ctf_writer::{Options, Uuid, Version};
use tempfile::TempDir;

use crate::output::{check_target, parent};
use crate::{Error, ErrorKind, Existing, Result};

/// The packets of all streams together stay near this.
const BUFFER_BUDGET_BYTES: usize = 32 << 20;

/// A version of the Common Trace Format to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CtfVersion {
    /// The proposal of January 2011.
    V1_6,
    /// CTF 1.8.
    V1_8,
    /// CTF 2.
    V2,
}

/// One trace is the directory itself; several get a directory each inside it.
#[derive(Debug)]
pub(crate) struct CtfOutput {
    path: PathBuf,
    version: CtfVersion,
    draft: TempDir,
    traces: Vec<PathBuf>,
    uuid: Uuid,
}

impl CtfOutput {
    pub(crate) fn create(
        path: &Path,
        version: CtfVersion,
        existing: Existing,
        inputs: &[impl AsRef<Path>],
    ) -> Result<Self> {
        if path == Path::new("-") {
            return Err(Error::usage(
                "a CTF trace is a directory, and cannot go to standard output",
            ));
        }
        let is_empty = path.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        check_target(path, if is_empty { Existing::Replace } else { existing }, inputs)?;
        if path.symlink_metadata().is_ok() && !holds_only_traces(path) {
            return Err(Error::output(path, "it exists, and is no CTF trace"));
        }
        let failed = |cause| Error::output(path, cause);
        let draft = tempfile::Builder::new()
            .prefix(".tracewire-")
            .tempdir_in(parent(path))
            .map_err(failed)?;
        fs::create_dir(draft.path().join("new")).map_err(failed)?;
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(|cause| Error::output(path, cause))?;
        let uuid = uuid::Builder::from_random_bytes(random).into_uuid();
        Ok(Self { path: path.to_owned(), version, draft, traces: Vec::new(), uuid })
    }

    pub(super) fn version(&self) -> CtfVersion {
        self.version
    }

    /// Starts a trace of about so many `streams`, named after `source`.
    ///
    /// Each has a new UUID, or readers would take it for a chunk of its source. They rise, since
    /// events of the same time are ordered by them.
    pub(crate) fn add_trace(
        &mut self,
        source: &Path,
        streams: usize,
        options: Options<'_>,
    ) -> Result<TraceWriter> {
        let (number, name) = (self.traces.len(), source.file_name().unwrap_or_default().display());
        let path = self.draft.path().join(format!("new/{number:03}-{name}"));
        let version = match self.version {
            CtfVersion::V1_6 => Version::V1_6,
            CtfVersion::V1_8 => Version::V1_8,
            CtfVersion::V2 => Version::V2,
        };
        let options = options
            .with_version(version)
            .with_uuid(Uuid::from_u128(self.uuid.as_u128() >> 32 << 32 | number as u128))
            .with_packet_bytes((BUFFER_BUDGET_BYTES / streams.max(1)).clamp(4 << 10, 256 << 10));
        self.traces.push(path.clone());
        Ok(TraceWriter::create(path, &options)?)
    }

    /// Puts the directory in its place. Dropping it instead leaves nothing behind.
    pub(crate) fn finish(self) -> Result<()> {
        let (all, old) = (self.draft.path().join("new"), self.draft.path().join("old"));
        let new = if let [only] = &self.traces[..] { only } else { &all };
        let failed = |cause| Error::output(&self.path, cause);
        if holds_only_traces(&self.path) {
            fs::rename(&self.path, &old).map_err(failed)?;
        }
        fs::rename(new, &self.path)
            .inspect_err(|_| _ = fs::rename(&old, &self.path))
            .map_err(failed)
    }
}

/// Replacing a directory deletes all in it, so a slip of the hand must not reach other data.
fn holds_only_traces(path: &Path) -> bool {
    let Ok(entries) = path.read_dir() else { return false };
    let is_trace = path.join("metadata").is_file();
    entries.into_iter().all(|entry| {
        entry.is_ok_and(|entry| match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            true => (is_trace && entry.file_name() == "index") || holds_only_traces(&entry.path()),
            false => is_trace,
        })
    })
}

impl From<ctf_writer::Error> for Error {
    fn from(error: ctf_writer::Error) -> Self {
        Self::new(ErrorKind::Output, error)
    }
}
