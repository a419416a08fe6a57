//! The bytes that a stream has gained, and where its whole packets end.

use std::io;
use std::path::{Path, PathBuf};

use ctf_metadata::Role;

use crate::frame::{Cause, Framer};
use crate::source::{Segment, move_to};
use crate::stream::{Head, NO_STREAM_CLASS};
use crate::{Stream, StreamSource, Trace};

/// Bytes of a stream that is still being written, for a [`LiveStream`](crate::LiveStream) to read.
#[derive(Debug)]
pub struct Chunk {
    pub(super) recording: usize,
    pub(super) segment: Segment,
    first: Option<Head>,
    end_time: Option<i128>,
    whole_bytes: usize,
    rest: ChunkRest,
}

/// What follows the whole packets of a [`Chunk`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChunkRest {
    /// Nothing follows them.
    None,
    /// The start of a packet that has at least so many bytes.
    Cut(u64),
    /// A packet of a stream class that the metadata does not declare.
    Undeclared,
    /// A packet that does not state its size, and so takes the rest of its file.
    Unsized,
    /// Bytes in which no packet starts.
    Damage,
}

impl Trace {
    /// Makes a chunk of `bytes`, which belong to the recording at `index`, by reading their packet
    /// headers. Messages will say that the bytes start `offset_bytes` into the file `name`.
    ///
    /// # Panics
    ///
    /// If there is no such recording.
    #[doc(hidden)]
    pub fn chunk(&self, index: usize, name: PathBuf, offset_bytes: u64, bytes: Vec<u8>) -> Chunk {
        // Positions are counted in bits.
        let offset_bytes = if offset_bytes < 1 << 60 { offset_bytes } else { 0 };
        let range = offset_bytes..offset_bytes + bytes.len() as u64;
        let source = StreamSource::bytes_at(name, offset_bytes, bytes).into();
        let mut chunk = Chunk {
            recording: index,
            segment: Segment { source, bytes: range, begin_time: None },
            first: None,
            end_time: None,
            whole_bytes: 0,
            rest: ChunkRest::None,
        };
        chunk.rest = chunk.find_packets(self).unwrap_or(ChunkRest::Damage);
        chunk
    }
}

impl Chunk {
    pub(super) fn stream(&self, trace: &Trace) -> Stream {
        Stream::new(&trace.plans[self.recording], &trace.settings, None, vec![self.segment.clone()])
    }

    /// Finds where the whole packets end. Damage between two packets is included, since no later
    /// write can repair it.
    fn find_packets(&mut self, trace: &Trace) -> io::Result<ChunkRest> {
        let (stream, range) = (self.stream(trace), self.segment.bytes.clone());
        let (heads, mut window, mut offset) = (stream.heads(), self.segment.probe(), range.start);
        while offset < range.end {
            let mut framer = Framer::new(heads.limits.elements);
            move_to(&mut window, offset)?;
            offset = match heads.read(&mut window, &mut framer)? {
                Ok(head) => {
                    let (end, end_time) = (head.end_bytes(), head.end_time());
                    let is_dated = head.is_dated;
                    self.first.get_or_insert(head);
                    let Some(end) = end else { return Ok(ChunkRest::Unsized) };
                    if end > range.end {
                        return Ok(ChunkRest::Cut(end - offset));
                    }
                    self.end_time = end_time.filter(|_| is_dated);
                    end
                }
                Err(_) if matches!(framer.fault.cause, Cause::Overrun(_)) => {
                    return Ok(ChunkRest::Cut(range.end - offset + 1));
                }
                Err(problem) => {
                    move_to(&mut window, offset + 1)?;
                    match heads.find(&mut window, u64::MAX)? {
                        Some(next) => next.offset_bytes,
                        None if problem.starts_with(NO_STREAM_CLASS) => {
                            return Ok(ChunkRest::Undeclared);
                        }
                        None => return Ok(ChunkRest::Damage),
                    }
                }
            };
            self.whole_bytes = (offset - range.start) as usize;
        }
        Ok(ChunkRest::None)
    }

    /// Returns the file name that messages use for this chunk.
    pub fn path(&self) -> &Path {
        self.segment.source.path()
    }

    /// The bytes that will be read.
    pub fn bytes(&self) -> &[u8] {
        &self.segment.source.memory()
            [..(self.segment.bytes.end - self.segment.bytes.start) as usize]
    }

    /// How many of its bytes are whole packets, with any damage between them.
    pub fn whole_bytes(&self) -> usize {
        self.whole_bytes
    }

    /// Returns what follows the whole packets.
    pub fn rest(&self) -> ChunkRest {
        self.rest
    }

    /// Drops the bytes after the whole packets, which would otherwise be read as damage.
    pub fn drop_rest(&mut self) {
        self.segment.bytes.end = self.segment.bytes.start + self.whole_bytes as u64;
    }

    /// Returns the stream class id and the stream id of the first packet, if it has both and states
    /// its time in full. Files with equal ids are parts of one stream.
    pub fn stream_ids(&self) -> Option<(u64, u64)> {
        let (class_id, id) = self.first.as_ref().filter(|head| head.is_dated)?.stream_key();
        Some((class_id, id?))
    }

    /// The sequence number of its first packet.
    pub fn sequence_number(&self) -> Option<u64> {
        self.first.as_ref()?.value(Role::SequenceNumber)
    }

    /// When its first packet begins.
    pub fn begin_time(&self) -> Option<i128> {
        self.first.as_ref()?.begin_time()
    }

    /// When its last whole packet ends. The stream has no later event before that time.
    pub fn end_time(&self) -> Option<i128> {
        self.end_time
    }

    /// Frames its events, and returns whether one has an id that `trace` does not yet declare.
    pub fn has_undeclared_event(&self, trace: &Trace) -> bool {
        self.stream(trace).has_undeclared_event()
    }
}
