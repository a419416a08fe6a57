//! CTF traces as an output: a directory that appears whole or not at all.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use ctf_metadata::Metadata;
use ctf_writer::dynamic::TraceWriter;
use ctf_writer::{Options, Uuid, Version};

use crate::model::temporary::uninterrupted;
use crate::output::target::{OutputDirectory, check_target, files_below, is_empty};
use crate::{Error, ErrorKind, Existing, Result};

const METADATA: &str = "metadata";
/// The total size that the packet buffers of all streams should stay near.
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

/// The directory of an export. A single trace is the directory itself, and several get a directory
/// each inside it.
#[derive(Debug)]
pub(crate) struct CtfOutput {
    directory: OutputDirectory,
    version: CtfVersion,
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
        check_target(path, if is_empty(path) { Existing::Replace } else { existing }, inputs)?;
        earlier_files(path)?;
        let directory = OutputDirectory::create(path, existing)?;
        fs::create_dir(directory.draft().join("new"))
            .map_err(|cause| Error::output(path, cause))?;
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(|cause| Error::output(path, cause))?;
        let uuid = uuid::Builder::from_random_bytes(random).into_uuid();
        Ok(Self { directory, version, traces: Vec::new(), uuid })
    }

    pub(crate) fn version(&self) -> CtfVersion {
        self.version
    }

    /// Starts a trace that is named after `source`. `streams` is roughly how many streams it will
    /// have.
    ///
    /// Each trace gets a new UUID, or readers would take it for a chunk of its source. The UUIDs
    /// ascend, since events of the same time are ordered by them, and [`is_exported`] recognises an
    /// export by that.
    pub(crate) fn add_trace(
        &mut self,
        source: &Path,
        streams: usize,
        options: Options<'_>,
    ) -> Result<TraceWriter> {
        let (number, name) = (self.traces.len(), source.file_name().unwrap_or_default().display());
        let path = self.directory.draft().join(format!("new/{number:03}-{name}"));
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
        // This creates parent directories, so it would bring back a draft that a signal has removed.
        Ok(uninterrupted(|| TraceWriter::create(path, &options))?)
    }

    /// Puts the directory in its place. Dropping it instead leaves nothing behind.
    pub(crate) fn finish(self) -> Result<()> {
        let all = self.directory.draft().join("new");
        let new = if let [only] = &self.traces[..] { only } else { &all };
        let earlier = earlier_files(self.directory.path())?;
        self.directory.finish(new, earlier, |file| file.ends_with(METADATA))
    }
}

/// The files of the earlier export in `folder`. Any other file would be read as a part of the new
/// one, so it is an error.
fn earlier_files(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let mut files = files_below(folder).map_err(|cause| Error::output(folder, cause))?;
    files.retain(|file| !file.iter().any(|part| part.as_encoded_bytes().starts_with(b".")));
    let mut exported = HashMap::new();
    for file in &files {
        let (trace, path) = (file.parent().unwrap_or(file), folder.join(file));
        let number = file.file_name().and_then(|name| name.to_str()?.strip_prefix("stream_"));
        let has_our_name =
            file.ends_with(METADATA) || number.is_some_and(|it| it.parse::<u64>().is_ok());
        if !has_our_name
            || !path.symlink_metadata().is_ok_and(|status| status.is_file())
            || !*exported.entry(trace).or_insert_with(|| is_exported(folder, trace) == Some(true))
        {
            let why =
                format_args!("it holds {}, which is no part of an earlier export", file.display());
            return Err(Error::output(folder, why));
        }
    }
    Ok(files)
}

/// Whether the trace at `way` below `folder` has the UUID that an export would give it there. A
/// recording's random UUID matches by chance once in four billion times.
fn is_exported(folder: &Path, way: &Path) -> Option<bool> {
    let number: u32 = match way.to_str()? {
        "" => 0,
        name => name.split_once('-').filter(|_| way.iter().count() == 1)?.0.parse().ok()?,
    };
    let metadata = Some(folder.join(way).join(METADATA)).filter(|path| path.is_file())?;
    let uuid = Metadata::parse(fs::read(metadata).ok()?).ok()?.uuid()?;
    Some(uuid.get_version_num() == 4 && uuid.as_u128() as u32 == number)
}

impl From<ctf_writer::Error> for Error {
    fn from(error: ctf_writer::Error) -> Self {
        Self::new(ErrorKind::Output, error)
    }
}
