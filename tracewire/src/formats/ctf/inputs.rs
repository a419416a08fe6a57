//! Which paths are CTF, and how they are opened. Unlike other formats, it spreads over many files.

use std::path::{Path, PathBuf};

use ctf_reader::metadata::looks_like_metadata;
use ctf_reader::{Key, StreamSource, Trace};

use super::CtfSource;
use crate::formats::{DRIVERS, Likeness};
use crate::input::Input;
use crate::source::Source;
use crate::{Error, ErrorKind, Format, OpenOptions, Progress, Result};

const METADATA: &str = "metadata";
const PACKET_MAGICS: [[u8; 4]; 2] = [0xC1FC_1FC1_u32.to_le_bytes(), 0xC1FC_1FC1_u32.to_be_bytes()];

pub(super) fn sniff(head: &[u8]) -> Likeness {
    match () {
        () if PACKET_MAGICS.iter().any(|magic| head.starts_with(magic)) => Likeness::Certain,
        () if looks_like_metadata(head) => Likeness::Plausible,
        () => Likeness::None,
    }
}

/// A file that [`Inputs`] has left: metadata without streams, or a stream without metadata.
pub(super) fn open_file(mut input: Input, options: &OpenOptions) -> Result<Box<dyn Source>> {
    if input.size_bytes().is_none() || !looks_like_metadata(input.head()?) {
        return Err(Error::input(
            input.path(),
            "a CTF stream needs its metadata; --metadata names the file",
        ));
    }
    Ok(source(reader_options(options)?.open_streams(input.path(), [])?, Vec::new(), options))
}

/// Gathers the CTF paths among the inputs, so that their events can be merged.
#[derive(Debug, Default)]
pub(crate) struct Inputs {
    directories: Vec<PathBuf>,
    /// Metadata files, each with the streams that were named for it.
    streams: Vec<(PathBuf, Vec<StreamSource>)>,
}

impl Inputs {
    /// Takes `path` if it is a directory, a trace's metadata, or a stream whose metadata is known.
    pub(crate) fn claim(&mut self, path: &Path, options: &OpenOptions) -> Result<bool> {
        let beside = path.with_file_name(METADATA);
        match &options.ctf.metadata {
            _ if options.format.is_some_and(|format| format != Format::Ctf) => return Ok(false),
            Some(metadata) => self.add_streams(metadata, path)?,
            None if path.is_dir() => self.directories.push(path.to_owned()),
            None if !path.is_file() || !beside.is_file() => return Ok(false),
            None if path == beside => self.directories.push(crate::output::parent(path).to_owned()),
            None if options.format.is_none() && is_something_else(path)? => return Ok(false),
            None => self.add_streams(&beside, path)?,
        }
        Ok(true)
    }

    fn add_streams(&mut self, metadata: &Path, path: &Path) -> Result<()> {
        let failed = |cause| Error::input(path, cause);
        let sources = if path == Path::new("-") {
            vec![StreamSource::reader("<stdin>", std::io::stdin())]
        } else if path.is_dir() {
            let real_metadata = metadata.canonicalize().ok();
            let is_stream = |file: &PathBuf| {
                let is_hidden =
                    file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
                file.is_file()
                    && !is_hidden
                    && !file.ends_with(METADATA)
                    && file.canonicalize().ok() != real_metadata
            };
            let entries = path.read_dir().map_err(failed)?.map(|entry| entry.map(|it| it.path()));
            let mut files = entries.collect::<Result<Vec<_>, _>>().map_err(failed)?;
            files.sort();
            files
                .into_iter()
                .filter(is_stream)
                .map(StreamSource::file)
                .collect::<Result<_, _>>()
                .map_err(failed)?
        } else {
            vec![StreamSource::file(path).map_err(failed)?]
        };
        match self.streams.iter_mut().find(|(known, _)| known == metadata) {
            Some((_, others)) => others.extend(sources),
            None => self.streams.push((metadata.to_owned(), sources)),
        }
        Ok(())
    }

    pub(crate) fn open(self, options: &OpenOptions) -> Result<Vec<Box<dyn Source>>> {
        let reader = reader_options(options)?;
        let mut sources = Vec::new();
        if !self.directories.is_empty() {
            sources.push(source(reader.open(&self.directories)?, self.directories, options));
        }
        for (metadata, streams) in self.streams {
            sources.push(source(reader.open_streams(metadata, streams)?, Vec::new(), options));
        }
        Ok(sources)
    }
}

/// Whether a file in a trace's directory is plainly no stream of it.
fn is_something_else(path: &Path) -> Result<bool> {
    let mut input = Input::open(path, &Progress::default())?;
    let head = input.head()?;
    let mut others = DRIVERS.iter().filter(|driver| driver.format != Format::Ctf);
    Ok(looks_like_metadata(head) || others.any(|driver| (driver.sniff)(head) == Likeness::Certain))
}

fn source(trace: Trace, searched: Vec<PathBuf>, options: &OpenOptions) -> Box<dyn Source> {
    options.progress.expect(trace.streams().iter().filter_map(|stream| stream.size_bytes()).sum());
    let (wants_intersection, progress) =
        (options.ctf.stream_intersection, options.progress.clone());
    let (may_guess, shift_nanos) = (options.ctf.resync, options.ctf.clock_offset_nanos);
    Box::new(CtfSource { trace, searched, wants_intersection, may_guess, shift_nanos, progress })
}

pub(super) fn reader_options(options: &OpenOptions) -> Result<ctf_reader::OpenOptions> {
    use ctf_reader::Limits;
    use ctf_reader::metadata::Limits as MetadataLimits;

    fn set<L: Copy>(limits: L, value: Option<u64>, with: fn(L, u64) -> L) -> L {
        value.map_or(limits, |value| with(limits, value))
    }
    let metadata =
        set(MetadataLimits::default(), options.limit("depth"), MetadataLimits::with_max_depth);
    let metadata = set(metadata, options.limit("fields"), MetadataLimits::with_max_fields);
    let metadata =
        set(metadata, options.limit("metadata-bytes"), MetadataLimits::with_max_metadata_bytes);
    let limits =
        set(Limits::default(), options.limit("record-bytes"), Limits::with_max_record_bytes);
    let limits = set(limits, options.limit("elements"), Limits::with_max_elements);
    let limits =
        set(limits, options.limit("decompressed-bytes"), Limits::with_max_decompressed_bytes);
    let reader = ctf_reader::OpenOptions::new()
        .with_limits(limits.with_metadata(metadata))
        .with_resync(options.ctf.resync)
        .with_ring(options.ctf.is_ring)
        .with_clock_offset(options.ctf.clock_offset_nanos);
    Ok(match &options.ctf.key_file {
        Some(path) => reader.with_key(read_key(path)?),
        None => reader,
    })
}

pub(crate) fn read_key(path: &Path) -> Result<Key> {
    let text = std::fs::read(path).map_err(|cause| Error::input(path, cause))?;
    Key::from_hex(&String::from_utf8_lossy(&text)).map_err(|cause| Error::input(path, cause))
}

impl From<ctf_reader::Error> for Error {
    fn from(error: ctf_reader::Error) -> Self {
        match error.kind() {
            ctf_reader::ErrorKind::Key => {
                Self::new(ErrorKind::Input, format_args!("{error}; --key-file gives the key"))
            }
            _ => Self::new(ErrorKind::Input, error),
        }
    }
}
