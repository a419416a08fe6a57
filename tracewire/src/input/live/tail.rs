//! A file as a reader that waits at its end for more.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use super::{FileId, POLL_INTERVAL, Stop, file_id, read_at};

/// This many of the latest bytes are read again, to check that the file was not rewritten.
const OVERLAP_BYTES: usize = 64;

/// Why a [`Tail`] has come to an end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Stopped,
    /// Another file has its name now, and this one has been read to its end.
    Replaced,
    /// The file was rewritten while at least this many of its bytes were unread.
    Truncated(u64),
}

/// Clones share their position, so that one can be asked while a format's reader owns another.
#[derive(Clone)]
pub(crate) struct Tail(Arc<Mutex<State>>);

struct State {
    path: PathBuf,
    file: File,
    id: FileId,
    stop: Stop,
    offset_bytes: u64,
    latest: Vec<u8>,
    largest_bytes: u64,
    ending: Option<Ending>,
    /// A file that gets a copy of all that is read.
    copy: Option<File>,
}

impl Tail {
    pub(crate) fn open(path: &Path, stop: &Stop, copy: Option<File>) -> io::Result<Self> {
        let file = File::open(path)?;
        let id = file_id(path, &file.metadata()?);
        let (path, stop, (offset_bytes, latest, largest_bytes, ending)) =
            (path.to_owned(), stop.clone(), Default::default());
        let state =
            State { path, file, id, stop, offset_bytes, latest, largest_bytes, ending, copy };
        Ok(Self(Arc::new(Mutex::new(state))))
    }

    pub(crate) fn ending(&self) -> Option<Ending> {
        self.lock().ending
    }

    /// The size of the file, as far as it was seen.
    pub(crate) fn size_bytes(&self) -> u64 {
        self.lock().largest_bytes
    }

    /// Up to `size_bytes` from `offset_bytes` on. It does not wait, and an error is left for a read.
    pub(crate) fn peek(&self, offset_bytes: u64, size_bytes: u64) -> Vec<u8> {
        read_at(&self.lock().file, offset_bytes, size_bytes).unwrap_or_default()
    }

    /// Gives back the copy, without the last `unwanted_bytes` that it got.
    pub(crate) fn take_copy(&self, unwanted_bytes: u64) -> io::Result<Option<File>> {
        let Some(mut copy) = self.lock().copy.take() else { return Ok(None) };
        let size_bytes = copy.stream_position()?.saturating_sub(unwanted_bytes);
        copy.set_len(size_bytes)?;
        copy.seek(SeekFrom::Start(size_bytes)).map(|_| Some(copy))
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// Reads the bytes that are there now. Returns `None` if the bytes that were read before them
    /// have changed.
    fn read_now(&mut self, buffer: &mut [u8]) -> io::Result<Option<usize>> {
        self.file.seek(SeekFrom::Start(self.offset_bytes))?;
        let (count, overlap) = (self.file.read(buffer)?, self.latest.len() as u64);
        if read_at(&self.file, self.offset_bytes - overlap, overlap)? != self.latest {
            return Ok(None);
        }
        self.offset_bytes += count as u64;
        self.latest.extend_from_slice(&buffer[count.saturating_sub(OVERLAP_BYTES)..count]);
        self.latest.drain(..self.latest.len().saturating_sub(OVERLAP_BYTES));
        self.largest_bytes = self.largest_bytes.max(self.file.metadata()?.len());
        self.copy.iter_mut().try_for_each(|copy| copy.write_all(&buffer[..count]))?;
        Ok(Some(count))
    }

    fn is_replaced(&self) -> bool {
        self.path.metadata().is_ok_and(|status| file_id(&self.path, &status) != self.id)
    }
}

impl Read for Tail {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut state = self.lock();
        while state.ending.is_none() && !buffer.is_empty() {
            // Check both before the read, so that the read gets all that was written before a stop
            // or a replacement.
            let (is_stopping, is_replaced) = (state.stop.is_requested(), state.is_replaced());
            let count = if state.stop.is_overdue() { None } else { Some(state.read_now(buffer)?) };
            state.ending = match count {
                Some(Some(count @ 1..)) => return Ok(count),
                Some(None) => {
                    Some(Ending::Truncated(state.largest_bytes.saturating_sub(state.offset_bytes)))
                }
                Some(_) if is_replaced => Some(Ending::Replaced),
                Some(_) if !is_stopping => None,
                _ => Some(Ending::Stopped),
            };
            if state.ending.is_none() {
                thread::sleep(POLL_INTERVAL);
            }
        }
        Ok(0)
    }
}
