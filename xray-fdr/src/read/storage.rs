use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use trace_bits::Window;

use super::input::Input;

/// The most that one read asks for.
pub(super) const READ_BYTES: usize = 128 * 1024;

trait ReadAt: Send + Sync {
    fn read_at(&self, buffer: &mut [u8], offset_bytes: u64) -> io::Result<usize>;
}

impl ReadAt for File {
    fn read_at(&self, buffer: &mut [u8], offset_bytes: u64) -> io::Result<usize> {
        #[cfg(unix)]
        return std::os::unix::fs::FileExt::read_at(self, buffer, offset_bytes);
        #[cfg(windows)]
        return std::os::windows::fs::FileExt::seek_read(self, buffer, offset_bytes);
    }
}

struct Bytes<B>(B);

impl<B: AsRef<[u8]> + Send + Sync> ReadAt for Bytes<B> {
    fn read_at(&self, buffer: &mut [u8], offset_bytes: u64) -> io::Result<usize> {
        let rest = usize::try_from(offset_bytes).ok().and_then(|at| self.0.as_ref().get(at..));
        rest.unwrap_or_default().read(buffer)
    }
}

/// The bytes of a log, which all of its threads read through one descriptor.
#[derive(Clone)]
pub(super) struct Storage<'a> {
    source: Arc<dyn ReadAt + 'a>,
    pub(super) size_bytes: u64,
}

impl<'a> Storage<'a> {
    pub(super) fn from_file(file: File) -> io::Result<Self> {
        Ok(Self { size_bytes: file.metadata()?.len(), source: Arc::new(file) })
    }

    pub(super) fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'a) -> Self {
        Self { size_bytes: bytes.as_ref().len() as u64, source: Arc::new(Bytes(bytes)) }
    }

    /// A window over `range` that reads at most `read_bytes` ahead.
    pub(super) fn input(&self, range: Range<u64>, read_bytes: usize) -> Input<RangeReader<'a>> {
        let size = usize::try_from(range.end.saturating_sub(range.start)).unwrap_or(usize::MAX);
        let (start_bytes, ends_file) = (range.start, range.end >= self.size_bytes);
        let reader = RangeReader { storage: self.clone(), range };
        Input {
            window: Window::with_capacity(reader, size.min(read_bytes)),
            start_bytes,
            ends_file,
        }
    }
}

impl fmt::Debug for Storage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Storage").field("size_bytes", &self.size_bytes).finish_non_exhaustive()
    }
}

#[derive(Debug)]
pub(super) struct RangeReader<'a> {
    storage: Storage<'a>,
    range: Range<u64>,
}

impl Read for RangeReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.range.end.min(self.storage.size_bytes).saturating_sub(self.range.start);
        let wanted = buffer.len().min(usize::try_from(left).unwrap_or(usize::MAX));
        if wanted == 0 {
            return Ok(0);
        }
        let count = self.storage.source.read_at(&mut buffer[..wanted], self.range.start)?;
        if count == 0 {
            let message = "the file shrank while it was being read";
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, message));
        }
        self.range.start += count as u64;
        Ok(count)
    }
}
