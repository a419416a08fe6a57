//! Opens the CTF that a search has found.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ctf_reader::metadata::{Limits as MetadataLimits, looks_like_metadata};
use ctf_reader::{Key, Limits, StreamSource, Trace};

use super::CtfSource;
use crate::input::Source;
use crate::input::formats::Confidence;
use crate::input::{CtfInputs, Input, Location, Search};
use crate::{Error, ErrorKind, Format, Notice, OpenOptions, Result};

const PACKET_MAGICS: [[u8; 4]; 2] = [0xC1FC_1FC1_u32.to_le_bytes(), 0xC1FC_1FC1_u32.to_be_bytes()];

pub(super) fn sniff(head: &[u8]) -> Confidence {
    match () {
        () if PACKET_MAGICS.iter().any(|magic| head.starts_with(magic)) => Confidence::Certain,
        () if looks_like_metadata(head) => Confidence::Plausible,
        () => Confidence::None,
    }
}

pub(super) fn lacks_metadata(stream: &Path) -> Error {
    Error::input(stream, "a CTF stream needs its metadata; --metadata names the file")
}

/// Opens a file that is not part of a trace. Metadata without streams is accepted, and a stream
/// without metadata is an error.
pub(crate) fn open_lone_metadata(
    input: &mut Input,
    options: &OpenOptions,
) -> Result<Arc<dyn Source>> {
    if input.size_bytes().is_none() || !looks_like_metadata(input.head()?) {
        return Err(lacks_metadata(input.name()));
    }
    source(reader_options(options)?.open_streams(&input.location().path, [])?, &[], options)
}

/// The result of opening a group of inputs. For a failure, the path names what could not be opened.
type Opened = (PathBuf, Result<Arc<dyn Source>>);

/// Opens the directories as one source, and the streams of each metadata file as one.
pub(crate) fn open(
    inputs: CtfInputs,
    offset_nanos: i128,
    options: &OpenOptions,
) -> Result<Vec<Opened>> {
    let mut options = options.clone();
    options.ctf.clock_offset_nanos += offset_nanos;
    let (reader, mut sources) = (reader_options(&options)?, Vec::new());
    let source = |trace: Result<Trace, ctf_reader::Error>, searched| match trace {
        // A binary that cannot be read ends the run, while a trace that cannot be read fails only
        // its own input.
        Ok(trace) => source(trace, searched, &options).map(|source| (PathBuf::new(), Ok(source))),
        Err(error) => Ok((error.path().to_owned(), Err(error.into()))),
    };
    if !inputs.directories.is_empty() {
        sources.push(source(
            reader.open(inputs.directories.iter().map(|it| &it.path)),
            &inputs.directories,
        )?);
    }
    for (metadata, streams) in inputs.streams {
        let streams = streams.into_iter().map(stream).collect::<Result<Vec<_>>>()?;
        sources.push(source(reader.open_streams(metadata, streams), &[])?);
    }
    Ok(sources)
}

/// Opens the trace or the lone metadata at `path`, for a caller that reads only the metadata.
pub(crate) fn open_metadata(path: &Path, options: &OpenOptions) -> Result<(Trace, Vec<Notice>)> {
    let (mut search, file) = Search::for_metadata(path, options)?;
    let reader = reader_options(&search.options)?;
    let trace = match (file, search.ctf.pop_first()) {
        (Some(file), _) => reader.open_streams(file, [])?,
        (None, Some((_, inputs))) => reader.open(inputs.directories.iter().map(|it| &it.path))?,
        (None, None) => return Err(search.into_error()),
    };
    let mut inventory = search.into_inventory();
    let mut unused = options.unused(&[Format::Ctf], &inventory);
    unused.extend(
        options
            .ctf
            .metadata
            .as_ref()
            .map(|_| "--metadata has no effect: name that file itself".into()),
    );
    inventory.warn(path, unused);
    Ok((trace, inventory.notices))
}

fn stream(input: Input) -> Result<StreamSource> {
    let location = input.location().clone();
    match input.size_bytes() {
        Some(_) => {
            StreamSource::file(location.path).map_err(|cause| Error::input(&location.name, cause))
        }
        None => Ok(StreamSource::reader(location.name, input.into_reader()?)),
    }
}

fn source(trace: Trace, searched: &[Location], options: &OpenOptions) -> Result<Arc<dyn Source>> {
    Ok(Arc::new(CtfSource::new(
        trace,
        searched.iter().map(|it| it.name.clone()).collect(),
        options,
    )?))
}

fn set<L: Copy>(limits: L, value: Option<u64>, with: fn(L, u64) -> L) -> L {
    value.map_or(limits, |value| with(limits, value))
}

pub(super) fn metadata_limits(options: &OpenOptions) -> MetadataLimits {
    let metadata =
        set(MetadataLimits::default(), options.limit("depth"), MetadataLimits::with_max_depth);
    let metadata = set(metadata, options.limit("fields"), MetadataLimits::with_max_fields);
    set(metadata, options.limit("metadata-bytes"), MetadataLimits::with_max_metadata_bytes)
}

pub(super) fn reader_options(options: &OpenOptions) -> Result<ctf_reader::OpenOptions> {
    let limits =
        set(Limits::default(), options.limit("record-bytes"), Limits::with_max_record_bytes);
    let limits = set(limits, options.limit("elements"), Limits::with_max_elements);
    let limits =
        set(limits, options.limit("decompressed-bytes"), Limits::with_max_decompressed_bytes);
    let reader = ctf_reader::OpenOptions::new()
        .with_limits(limits.with_metadata(metadata_limits(options)))
        .with_resync(options.ctf.resync)
        .with_ring(options.ctf.is_ring)
        .with_clock_offset(options.ctf.clock_offset_nanos);
    let aliases = options.ctf.aliases.iter();
    let reader = aliases.fold(reader, |reader, it| reader.with_alias(&it.path, &it.name));
    Ok(match &options.ctf.key_file {
        Some(path) => reader.with_key(read_key(path)?),
        None => reader,
    })
}

fn read_key(path: &Path) -> Result<Key> {
    let text = std::fs::read(path).map_err(|cause| Error::input(path, cause))?;
    Key::from_hex(&String::from_utf8_lossy(&text)).map_err(|cause| Error::input(path, cause))
}

impl From<ctf_reader::Error> for Error {
    fn from(error: ctf_reader::Error) -> Self {
        let is_key = error.kind() == ctf_reader::ErrorKind::Key;
        let hint = if is_key { "; --key-file gives the key" } else { "" };
        Self::new(ErrorKind::Input, format_args!("{error}{hint}"))
            .at(error.path(), error.offset_bytes())
    }
}
