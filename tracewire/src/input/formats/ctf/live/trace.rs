//! The data of a live trace that has arrived and is not yet merged.

use std::collections::VecDeque;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Instant;

use ctf_reader::metadata::{Compiler, Metadata};
use ctf_reader::{Block, Chunk, LiveStream, Trace};

use super::spool::Spool;
use crate::input::formats::ctf::inputs::metadata_limits;
use crate::{Notice, OpenOptions, Result, Severity};

pub(super) struct LiveTrace {
    /// The name of the whole trace in messages.
    pub(super) path: PathBuf,
    pub(super) trace: Trace,
    /// A counter that rises with each change to any metadata.
    pub(super) version: u64,
    /// The streams by index. A stream that has ended and been merged is `None`.
    pub(super) streams: Vec<Option<Box<Stream>>>,
    /// For each chunk that the merge has not yet noted, when it was first seen and its end time.
    pub(super) arrivals: Vec<(Instant, i128)>,
    pub(super) notices: Vec<Notice>,
    pub(super) spool: Option<Spool>,
    compiler: Compiler,
}

pub(super) struct Stream {
    reader: LiveStream,
    is_inside_chunk: bool,
    /// The waiting chunks, each with when it was first seen.
    chunks: VecDeque<(Chunk, Instant)>,
    /// When the chunk that is being read was first seen.
    pub(super) seen: Instant,
    /// Apart from its chunks, the stream has no event before this time.
    pub(super) promised_time: i128,
    /// The end time of the last block that the merge was given for this stream.
    pub(super) given_time: i128,
    /// Whether the merge has gone beyond the stream's promised time, or began without the stream.
    pub(super) was_passed: bool,
    pub(super) has_ended: bool,
}

impl LiveTrace {
    pub(super) fn new(
        path: &Path,
        trace: Trace,
        spool: Option<Spool>,
        options: &OpenOptions,
    ) -> Self {
        // Metadata that is being appended to may end inside a declaration.
        let compiler = Compiler::new().with_recovery(true).with_limits(metadata_limits(options));
        let (version, streams, arrivals, notices) = Default::default();
        Self { path: path.to_owned(), trace, version, streams, arrivals, notices, spool, compiler }
    }

    /// Compiles the metadata of the trace called `name`. The error is a whole message.
    pub(super) fn compile(&self, name: &Path, bytes: &[u8]) -> Result<Metadata, String> {
        let compiler =
            self.compiler.clone().with_file_name(name.join("metadata").to_string_lossy());
        compiler.compile(bytes).map(|it| it.into_metadata()).map_err(|cause| cause.to_string())
    }

    /// Sets the metadata of `recording`, or adds a recording called `name` if that is `None`.
    /// `bytes` are the source of the metadata. Returns the recording's index.
    pub(super) fn set_metadata(
        &mut self,
        recording: Option<usize>,
        name: &Path,
        (metadata, bytes): (Metadata, &[u8]),
    ) -> Result<usize> {
        self.version += 1;
        let index = match recording {
            Some(index) => {
                self.trace.extend_metadata(index, metadata);
                index
            }
            None => self.trace.add_recording(name, metadata),
        };
        self.spool.iter_mut().try_for_each(|spool| spool.set_metadata(index, name, bytes))?;
        Ok(index)
    }

    pub(super) fn add_stream(&mut self) -> usize {
        let index = self.streams.len();
        self.streams.push(Some(Box::new(Stream {
            reader: LiveStream::new(index),
            is_inside_chunk: false,
            chunks: VecDeque::new(),
            seen: Instant::now(),
            promised_time: i128::MIN,
            given_time: i128::MIN,
            was_passed: true,
            has_ended: false,
        })));
        index
    }

    /// Adds the next chunk of a stream, which was first there at `seen`.
    pub(super) fn add_chunk(
        &mut self,
        (recording, index): (usize, usize),
        chunk: Chunk,
        seen: Instant,
    ) -> Result<()> {
        self.spool.iter_mut().try_for_each(|spool| spool.append(recording, index, &chunk))?;
        let end_time = chunk.end_time().unwrap_or(i128::MIN);
        self.arrivals.push((seen, end_time));
        self.promise(index, end_time);
        self.streams[index]
            .iter_mut()
            .zip([chunk])
            .for_each(|(it, chunk)| it.chunks.push_back((chunk, seen)));
        Ok(())
    }

    /// Notes that a stream has no more events before `time`.
    pub(super) fn promise(&mut self, index: usize, time: i128) {
        self.streams[index].iter_mut().for_each(|it| it.promised_time = it.promised_time.max(time));
    }

    pub(super) fn end_stream(&mut self, index: usize) {
        self.streams[index].iter_mut().for_each(|stream| stream.has_ended = true);
    }

    pub(super) fn report(&mut self, severity: Severity, path: &Path, what: impl Display) {
        self.notices.push(Notice::new(severity, path, what));
    }
}

impl Stream {
    /// Whether the stream has not ended and has no chunk waiting.
    pub(super) fn has_room(&self) -> bool {
        !self.has_ended && self.chunks.is_empty()
    }

    /// Frames the next events that have come, and returns whether there were any or a notice.
    pub(super) fn read(&mut self, trace: &Trace, block: &mut Block) -> Result<bool> {
        loop {
            if self.is_inside_chunk && self.reader.read(block)? {
                return Ok(true);
            }
            self.is_inside_chunk = !self.chunks.is_empty();
            let Some((chunk, seen)) = self.chunks.pop_front() else { return Ok(false) };
            self.reader.push(trace, &chunk);
            self.seen = seen;
        }
    }
}
