//! The bytes of a file or a pipe.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::compression;
use crate::model::temporary::Temporary;
use crate::{Error, Progress, Result};

pub(super) const HEAD_BYTES: usize = 4096;

/// Where a file or directory is, and what messages call it. They differ for what was unpacked.
#[derive(Clone, Debug)]
pub(crate) struct Location {
    pub(crate) path: PathBuf,
    pub(crate) name: PathBuf,
}

impl Location {
    pub(crate) fn of(path: &Path) -> Self {
        let name = if path == Path::new("-") { Path::new("<stdin>") } else { path };
        Self { path: path.to_owned(), name: name.to_owned() }
    }

    pub(super) fn join(&self, way: &Path) -> Self {
        let join = |start: &Path| start.components().chain(way.components()).collect();
        Self { path: join(&self.path), name: join(&self.name) }
    }

    pub(super) fn is_stdin(&self) -> bool {
        self.path == Path::new("-")
    }

    pub(super) fn error(&self, cause: impl fmt::Display) -> Error {
        Error::input(&self.name, cause)
    }
}

/// A file or pipe, whose first bytes can be looked at before a reader takes it.
#[derive(Debug)]
pub(crate) struct Input {
    pub(super) location: Location,
    /// This is `None` for standard input, and for a file that is closed until it is read.
    file: Option<File>,
    /// Only a regular file has a size.
    size_bytes: Option<u64>,
    head: Vec<u8>,
    pub(super) progress: Progress,
    /// The temporary folder that holds the copy of a pipe.
    folder: Option<Arc<Temporary>>,
}

impl Input {
    /// `-` is standard input.
    pub(crate) fn open(location: Location) -> Result<Self> {
        let file = (!location.is_stdin()).then(|| File::open(&location.path));
        let file = file.transpose().map_err(|cause| location.error(cause))?;
        let metadata = file.as_ref().and_then(|file| file.metadata().ok());
        let size_bytes = metadata.filter(|it| it.is_file()).map(|it| it.len());
        Ok(Self {
            location,
            file,
            size_bytes,
            head: Vec::new(),
            progress: Progress::default(),
            folder: None,
        })
    }

    /// Makes this a part of the work that `progress` shows.
    pub(super) fn count_in(&mut self, progress: &Progress) {
        progress.expect(self.size_bytes.unwrap_or(0));
        self.progress = progress.clone();
    }

    /// Closes a regular file until it is read, so that thousands of inputs do not use up the
    /// descriptors.
    pub(super) fn close(&mut self) {
        if self.size_bytes.is_some() {
            (self.file, self.head) = (None, Vec::new());
        }
    }

    /// Fails if the file cannot be opened.
    pub(super) fn check_access(&mut self) -> Result<()> {
        self.reopen().map(|()| self.close())
    }

    fn reopen(&mut self) -> Result<()> {
        if self.file.is_none() && !self.location.is_stdin() {
            let file = File::open(&self.location.path);
            self.file = Some(file.map_err(|cause| self.location.error(cause))?);
        }
        Ok(())
    }

    pub(crate) fn location(&self) -> &Location {
        &self.location
    }

    /// What to call the input in messages.
    pub(crate) fn name(&self) -> &Path {
        &self.location.name
    }

    /// The size of a regular file.
    pub(crate) fn size_bytes(&self) -> Option<u64> {
        self.size_bytes
    }

    /// Returns the first 4 KiB, or all of a shorter input. For compressed data, it returns enough
    /// to unpack the start.
    pub(crate) fn head(&mut self) -> Result<&[u8]> {
        self.fill_head(HEAD_BYTES)?;
        if let Some(compression) = compression::Compression::of(&self.head) {
            self.fill_head(compression.head_bytes())?;
        }
        Ok(&self.head)
    }

    pub(super) fn fill_head(&mut self, size_bytes: usize) -> Result<()> {
        self.reopen()?;
        let missing = size_bytes.saturating_sub(self.head.len()) as u64;
        match &self.file {
            Some(file) => file.take(missing).read_to_end(&mut self.head),
            None => io::stdin().take(missing).read_to_end(&mut self.head),
        }
        .map(drop)
        .map_err(|cause| self.location.error(cause))
    }

    /// The whole input from its start, unbuffered. Reading it advances the progress.
    pub(crate) fn into_reader(mut self) -> Result<Box<dyn Read + Send>> {
        self.reopen()?;
        let rest: Box<dyn Read + Send> = match self.file {
            Some(file) => Box::new(file),
            None => Box::new(io::stdin()),
        };
        // Stop at the size seen at opening, so that a growing file gives the same events to each
        // reading.
        let size_bytes = self.size_bytes.filter(|&size| size > 0).unwrap_or(u64::MAX);
        let reader = io::Cursor::new(self.head).chain(rest).take(size_bytes);
        Ok(Box::new(Counted { reader, progress: self.progress }))
    }

    /// The whole input as a file at its start. A pipe goes through a temporary file.
    pub(crate) fn into_file(mut self) -> Result<File> {
        self.reopen()?;
        let location = self.location.clone();
        let file = match self.size_bytes.and_then(|_| self.file.take()) {
            Some(file) => Ok(file),
            None => {
                let mut pipe = self.into_reader()?;
                tempfile::tempfile().and_then(|mut it| io::copy(&mut pipe, &mut it).map(|_| it))
            }
        };
        file.and_then(|mut file| file.rewind().map(|()| file))
            .map_err(|cause| location.error(cause))
    }

    /// A second input with the same bytes, unless this is a pipe.
    pub(super) fn try_clone(&self) -> Option<Self> {
        let Self { location, size_bytes, progress, folder, .. } = self;
        size_bytes.map(|_| Self {
            location: location.clone(),
            file: None,
            size_bytes: *size_bytes,
            head: Vec::new(),
            progress: progress.clone(),
            folder: folder.clone(),
        })
    }

    /// Copies a pipe to a temporary file.
    pub(super) fn spool(self) -> Result<Self> {
        let name = self.location.name.clone();
        let folder = Temporary::private_directory().map_err(|cause| Error::input(&name, cause))?;
        let (copy, mut pipe) =
            (Location { path: folder.path().join("0"), name }, self.into_reader()?);
        let copied = File::create(&copy.path).and_then(|mut file| io::copy(&mut pipe, &mut file));
        copied.map_err(|cause| copy.error(cause))?;
        Ok(Self { folder: Some(Arc::new(folder)), ..Self::open(copy)? })
    }
}

struct Counted<R> {
    reader: R,
    progress: Progress,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer).inspect(|&count| self.progress.advance(count as u64))
    }
}
