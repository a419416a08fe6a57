//! One file of a followed stream: how much of it is there, and its next whole packets.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::Instant;

use ctf_reader::{Chunk, ChunkRest, Trace};

use super::folders::{Stamp, is_from_lttng};

/// The first packet's ids and times lie within these, and a tracer never changes them. A file that
/// has others is a new one, whatever its name and its inode.
const FINGERPRINT_BYTES: u64 = 48;
/// It holds the head of any usual packet.
pub(super) const HEAD_BYTES: u64 = 4096;
/// After damage, so much is searched for the next packet at once.
const SEARCH_BYTES: u64 = 16 << 20;

pub(super) struct StreamFile {
    pub(super) path: PathBuf,
    pub(super) stamp: Stamp,
    /// It keeps the bytes readable when the file is removed.
    pub(super) handle: Option<File>,
    fingerprint: Vec<u8>,
    read_bytes: u64,
    /// Each size beyond that which it was seen to have, and when.
    sizes: VecDeque<(u64, Instant)>,
    /// The index of its stream and its place among the files of that, once its first head is there.
    pub(super) place: Option<(usize, Order)>,
    /// The numbers of the scans that found it first and last.
    pub(super) scans: (u64, u64),
    /// The size and the version of the metadata with which it could not be read on.
    pub(super) stuck: Option<(u64, u64)>,
    /// Since when it has had packets that no metadata describes.
    pub(super) undescribed: Option<Instant>,
    /// It is no stream that can be followed.
    pub(super) is_ignored: bool,
}

/// The time and the sequence number of a file's first packet.
pub(super) type Order = (Option<i128>, Option<u64>);

/// What a file has next.
pub(super) enum Next {
    /// With when it was first there.
    Chunk(Box<Chunk>, Instant),
    /// A packet that is half written, or damage that no packet follows yet.
    Unfinished,
    Undescribed,
    Unsized,
}

/// How a file is read.
#[derive(Clone, Copy)]
pub(super) struct ReadOptions {
    pub(super) recording: usize,
    /// A chunk has about this size, unless its packet is larger.
    pub(super) chunk_bytes: u64,
    pub(super) max_packet_bytes: u64,
    /// Nothing more will be written to the file, so a packet that is not whole is damage.
    pub(super) is_complete: bool,
    /// No later packet will be waited for, so damage at the end is told now.
    pub(super) is_last_look: bool,
}

impl StreamFile {
    pub(super) fn new(path: PathBuf, stamp: Stamp, scan: u64) -> Self {
        Self {
            path,
            stamp,
            handle: None,
            fingerprint: Vec::new(),
            read_bytes: 0,
            sizes: VecDeque::new(),
            place: None,
            scans: (scan, scan),
            stuck: None,
            undescribed: None,
            is_ignored: false,
        }
    }

    pub(super) fn size_bytes(&self) -> u64 {
        self.sizes.back().map_or(self.read_bytes, |&(size_bytes, _)| size_bytes)
    }

    pub(super) fn unread_bytes(&self) -> u64 {
        self.size_bytes() - self.read_bytes
    }

    pub(super) fn grow_to(&mut self, size_bytes: u64, seen: Instant) {
        if size_bytes > self.size_bytes() && !self.is_ignored {
            self.sizes.push_back((size_bytes, seen));
        }
    }

    /// Takes the next `size_bytes` for read, and returns when the last of them was first there.
    pub(super) fn advance(&mut self, size_bytes: u64) -> Instant {
        self.read_bytes += size_bytes;
        let last = self.sizes.iter().find(|(size_bytes, _)| *size_bytes >= self.read_bytes);
        let seen = last.map_or_else(Instant::now, |&(_, seen)| seen);
        while self.sizes.pop_front_if(|(size_bytes, _)| *size_bytes <= self.read_bytes).is_some() {}
        seen
    }

    /// Whether `file` starts as this one did.
    pub(super) fn is_same(&mut self, file: &File) -> io::Result<bool> {
        let start = read_at(file, 0, FINGERPRINT_BYTES)?;
        let is_same = start.starts_with(&self.fingerprint);
        if is_same {
            self.fingerprint = start;
        }
        Ok(is_same)
    }

    /// The next `size_bytes`. If they are gone, the error is of the kind `NotFound`.
    pub(super) fn peek(
        &mut self,
        trace: &Trace,
        recording: usize,
        size_bytes: u64,
    ) -> io::Result<Chunk> {
        let is_kept = self.handle.is_some();
        let file = self.handle.take().map_or_else(|| File::open(&self.path), Ok)?;
        let bytes = read_at(&file, self.read_bytes, size_bytes)?;
        let is_same = self.is_same(&file)?;
        self.handle = is_kept.then_some(file);
        match is_same && bytes.len() as u64 == size_bytes {
            true => Ok(trace.chunk(recording, self.path.clone(), self.read_bytes, bytes)),
            false => Err(io::ErrorKind::NotFound.into()),
        }
    }

    pub(super) fn next(&mut self, trace: &Trace, read_options: ReadOptions) -> io::Result<Next> {
        let ReadOptions { recording, chunk_bytes, max_packet_bytes, is_complete, is_last_look } =
            read_options;
        let unread_bytes = self.unread_bytes();
        // What was written later has waited less, so it goes in a chunk of its own.
        let oldest_bytes = self.sizes.front().map_or(0, |(size, _)| size - self.read_bytes);
        let mut chunk = self.peek(trace, recording, oldest_bytes.min(chunk_bytes))?;
        while chunk.whole_bytes() == 0 && chunk.rest() != ChunkRest::Unsized {
            let had_bytes = chunk.bytes().len() as u64;
            let wanted_bytes = match chunk.rest() {
                ChunkRest::Cut(size) if size <= unread_bytes.min(max_packet_bytes) => {
                    size.max(2 * had_bytes)
                }
                _ => SEARCH_BYTES,
            };
            if wanted_bytes.min(unread_bytes) <= had_bytes {
                break;
            }
            chunk = self.peek(trace, recording, wanted_bytes.min(unread_bytes))?;
        }
        let may_lag =
            trace.recordings().nth(recording).is_some_and(|it| is_from_lttng(it.metadata()));
        let has_more = (chunk.bytes().len() as u64) < unread_bytes;
        match chunk.rest() {
            _ if chunk.whole_bytes() > 0 => chunk.drop_rest(),
            ChunkRest::Unsized => return Ok(Next::Unsized),
            ChunkRest::Undeclared if may_lag => return Ok(Next::Undescribed),
            ChunkRest::Cut(size_bytes) => {
                // If other packets start inside it, its size is damaged.
                let inside = trace.chunk(recording, PathBuf::new(), 0, chunk.bytes()[1..].to_vec());
                if inside.whole_bytes() > 0 {
                    chunk = self.peek(trace, recording, 1 + inside.whole_bytes() as u64)?;
                } else if !is_complete && size_bytes <= max_packet_bytes {
                    return Ok(Next::Unfinished);
                }
            }
            _ if is_complete || is_last_look || has_more => {}
            _ => return Ok(Next::Unfinished),
        }
        if may_lag && chunk.has_undeclared_event(trace) {
            return Ok(Next::Undescribed);
        }
        let seen = self.advance(chunk.bytes().len() as u64);
        Ok(Next::Chunk(Box::new(chunk), seen))
    }
}

fn read_at(mut file: &File, offset_bytes: u64, size_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(size_bytes as usize);
    file.seek(SeekFrom::Start(offset_bytes))?;
    file.take(size_bytes).read_to_end(&mut bytes).map(|_| bytes)
}
