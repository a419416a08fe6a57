//! One file of a followed stream: how much of it is there, and its next whole packets.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use ctf_reader::{Chunk, ChunkRest, Trace};

use super::folders::{Stamp, is_from_lttng};
use crate::input::live::read_at;

/// The first packet's ids and times lie within this many bytes, and a tracer never changes them. If
/// these bytes differ, the file is a new one, whatever its name and its inode.
const FINGERPRINT_BYTES: u64 = 48;
/// This many bytes hold the head of any usual packet.
pub(super) const HEAD_BYTES: u64 = 4096;
/// After damage, this many bytes at a time are searched for the next packet.
const SEARCH_BYTES: u64 = 16 << 20;

pub(super) struct StreamFile {
    pub(super) path: PathBuf,
    pub(super) stamp: Stamp,
    /// An open handle, which keeps the bytes readable if the file is removed.
    pub(super) handle: Option<File>,
    fingerprint: Vec<u8>,
    read_bytes: u64,
    /// Each size above `read_bytes` that the file was seen to have, and when it was seen.
    sizes: VecDeque<(u64, Instant)>,
    /// The index of the file's stream, and the file's order in that stream. Both are known once the
    /// head of its first packet is there.
    pub(super) place: Option<(usize, Order)>,
    /// The numbers of the scans that found it first and last.
    pub(super) scans: (u64, u64),
    /// The file's size and the metadata's version when reading last made no progress.
    pub(super) stuck: Option<(u64, u64)>,
    /// Since when it has had packets that no metadata describes.
    pub(super) undescribed: Option<Instant>,
    /// Whether the file is skipped because it cannot be followed.
    pub(super) is_ignored: bool,
}

/// The time and the sequence number of a file's first packet.
pub(super) type Order = (Option<i128>, Option<u64>);

/// What a file has next.
pub(super) enum Next {
    /// A chunk, and when its bytes were first seen.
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
    /// Whether no later packet will be waited for, so that damage at the end is reported now.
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

    /// Marks the next `size_bytes` as read, and returns when the last of them was first seen.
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

    /// Whether the file at `path`, which has `size_bytes`, is a copy of this one or of a later state.
    pub(super) fn is_continued_at(&mut self, path: &Path, size_bytes: u64) -> bool {
        !self.fingerprint.is_empty()
            && size_bytes >= self.size_bytes()
            && File::open(path).and_then(|file| self.is_same(&file)).unwrap_or(false)
    }

    /// Returns the next `size_bytes` without consuming them. If they are gone, the error is of the
    /// kind `NotFound`.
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
        // Bytes that were written later have waited less, so they go in a chunk of their own.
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
