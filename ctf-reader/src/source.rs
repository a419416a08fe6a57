//! Where a stream's bytes come from. Files are read, never mapped: tracers truncate them.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use trace_bits::Window;

type Pipe = Box<dyn Read + Send>;

/// The bytes of one stream file, for [`OpenOptions::open_streams`](crate::OpenOptions::open_streams).
pub struct StreamSource {
    path: PathBuf,
    origin: Origin,
}

enum Origin {
    File {
        /// The real path, which differs from the source's path if that has an alias.
        path: PathBuf,
        size_bytes: u64,
    },
    /// Bytes in memory, with the offset of the first byte in its file.
    Memory(u64, Vec<u8>),
    /// A pipe, which the first reader takes.
    Pipe(Mutex<Option<Pipe>>),
}

impl StreamSource {
    /// Uses a file up to its current length, or a device or a named pipe.
    ///
    /// # Errors
    ///
    /// If the path cannot be examined, or a device or pipe cannot be opened.
    pub fn file(path: impl Into<PathBuf>) -> io::Result<Self> {
        let path = path.into();
        let status = path.metadata()?;
        if status.is_file() {
            let origin = Origin::File { path: path.clone(), size_bytes: status.len() };
            return Ok(Self { path, origin });
        }
        File::open(&path).map(|device| Self::reader(path, device))
    }

    /// Bytes in memory, which messages call `name`.
    pub fn bytes(name: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>) -> Self {
        Self::bytes_at(name.into(), 0, bytes.into())
    }

    /// The part of a file from `offset_bytes` on.
    pub(crate) fn bytes_at(path: PathBuf, offset_bytes: u64, bytes: Vec<u8>) -> Self {
        Self { path, origin: Origin::Memory(offset_bytes, bytes) }
    }

    pub(crate) fn memory(&self) -> &[u8] {
        if let Origin::Memory(_, bytes) = &self.origin { bytes } else { &[] }
    }

    /// A pipe, whose events are delivered as they arrive. It can be read only once.
    pub fn reader(name: impl Into<PathBuf>, reader: impl Read + Send + 'static) -> Self {
        Self { path: name.into(), origin: Origin::Pipe(Mutex::new(Some(Box::new(reader)))) }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// `None` for a pipe.
    pub(crate) fn size_bytes(&self) -> Option<u64> {
        match &self.origin {
            Origin::File { size_bytes, .. } => Some(*size_bytes),
            Origin::Memory(start, bytes) => Some(start + bytes.len() as u64),
            Origin::Pipe(_) => None,
        }
    }

    pub(crate) fn file_path(&self) -> Option<&Path> {
        if let Origin::File { path, .. } = &self.origin { Some(path) } else { None }
    }

    /// Changes the name that messages use for this source.
    pub(crate) fn rename(&mut self, name: PathBuf) {
        self.path = name;
    }

    /// Peeks at the first four bytes. For a pipe, they are put back to be read again.
    pub(crate) fn first_word(&mut self) -> Option<[u8; 4]> {
        let mut word = Vec::new();
        match &mut self.origin {
            Origin::File { path, .. } => _ = File::open(path).ok()?.take(4).read_to_end(&mut word),
            Origin::Memory(_, bytes) => return bytes.first_chunk().copied(),
            Origin::Pipe(pipe) => {
                let pipe = pipe.get_mut().ok()?;
                let mut reader = pipe.take()?;
                _ = reader.by_ref().take(4).read_to_end(&mut word);
                *pipe = Some(Box::new(io::Cursor::new(word.clone()).chain(reader)));
            }
        }
        word.try_into().ok()
    }
}

impl fmt::Debug for StreamSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StreamSource").field(&self.path).finish()
    }
}

/// A stretch of a source that holds whole packets of one stream.
#[derive(Clone, Debug)]
pub(crate) struct Segment {
    pub(crate) source: Arc<StreamSource>,
    /// The byte range in the source. For a pipe, it ends at `u64::MAX`.
    pub(crate) bytes: Range<u64>,
    /// When its first packet begins.
    pub(crate) begin_time: Option<i128>,
}

impl Segment {
    pub(crate) fn whole(source: StreamSource) -> Self {
        Self {
            bytes: 0..source.size_bytes().unwrap_or(u64::MAX),
            source: Arc::new(source),
            begin_time: None,
        }
    }

    pub(crate) fn is_pipe(&self) -> bool {
        self.source.size_bytes().is_none()
    }

    /// A window at the segment's start. Unless `keeps_file`, each read opens the file anew, so that
    /// any number of streams can be read under a small limit on descriptors.
    pub(crate) fn window(&self, capacity_bytes: usize, keeps_file: bool) -> Window<Feed> {
        let size = usize::try_from(self.bytes.end - self.bytes.start).unwrap_or(usize::MAX);
        let feed = Feed {
            segment: self.clone(),
            offset: self.bytes.start,
            keeps_file,
            file: None,
            pipe: None,
        };
        let mut window = Window::with_capacity(feed, capacity_bytes.min(size));
        window.restart_at(self.bytes.start);
        window
    }

    /// A window for looking at packet headers.
    pub(crate) fn probe(&self) -> Window<Feed> {
        self.window(1024, true)
    }
}

/// Reads one segment.
pub(crate) struct Feed {
    pub(crate) segment: Segment,
    pub(crate) offset: u64,
    keeps_file: bool,
    file: Option<File>,
    pipe: Option<Pipe>,
}

impl Read for Feed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.segment.bytes.end.saturating_sub(self.offset);
        if left == 0 {
            return Ok(0);
        }
        let count = match &self.segment.source.origin {
            Origin::File { path, .. } => {
                let mut file = self.file.take().map_or_else(|| File::open(path), Ok)?;
                file.seek(SeekFrom::Start(self.offset))?;
                let count = Read::take(&file, left).read(buffer)?;
                self.file = self.keeps_file.then_some(file);
                count
            }
            Origin::Memory(start, bytes) => bytes
                .get(self.offset.wrapping_sub(*start) as usize..)
                .unwrap_or_default()
                .take(left)
                .read(buffer)?,
            Origin::Pipe(shared) => {
                self.pipe = self.pipe.take().or_else(|| shared.lock().ok()?.take());
                self.pipe
                    .as_mut()
                    .ok_or_else(|| io::Error::other("a pipe can be read only once"))?
                    .read(buffer)?
            }
        };
        self.offset += count as u64;
        Ok(count)
    }
}

/// Moves `window` to `offset`. A pipe moves only forward, and stops at its end.
pub(crate) fn move_to(window: &mut Window<Feed>, offset: u64) -> io::Result<()> {
    match offset.checked_sub(window.offset_bytes()) {
        Some(ahead) if ahead <= window.data().len() as u64 => _ = window.consume(ahead as usize),
        ahead if window.get_ref().segment.is_pipe() => _ = window.skip(ahead.unwrap_or(0))?,
        _ => window.restart_at(offset).offset = offset,
    }
    Ok(())
}

/// Passes zeros, and says whether they go on to the end.
pub(crate) fn skip_zeros(window: &mut Window<Feed>) -> io::Result<bool> {
    loop {
        let data = window.fill(1)?;
        let (zeros, length) = (data.iter().take_while(|&&byte| byte == 0).count(), data.len());
        window.consume(zeros);
        if zeros < length || length == 0 {
            return Ok(length == 0);
        }
    }
}
