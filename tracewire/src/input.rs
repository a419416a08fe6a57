use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use crate::{Error, Progress, Result};

const HEAD_BYTES: u64 = 4096;

/// An open file or pipe, whose first bytes can be looked at before a reader takes it.
#[derive(Debug)]
pub(crate) struct Input {
    path: PathBuf,
    /// `None` is standard input.
    file: Option<File>,
    /// Only regular files have one.
    size_bytes: Option<u64>,
    head: Vec<u8>,
    progress: Progress,
}

impl Input {
    /// Opens `path`; `-` is standard input.
    pub(crate) fn open(path: &Path, progress: &Progress) -> Result<Self> {
        let (path, file) = if path == Path::new("-") {
            ("<stdin>".into(), None)
        } else {
            (path.into(), Some(File::open(path).map_err(|cause| Error::input(path, cause))?))
        };
        let metadata = file.as_ref().and_then(|file| file.metadata().ok());
        let size_bytes = metadata.filter(|it| it.is_file()).map(|it| it.len());
        progress.expect(size_bytes.unwrap_or(0));
        Ok(Self { path, file, size_bytes, head: Vec::new(), progress: progress.clone() })
    }

    /// What to call the input in messages.
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The size of a regular file.
    pub(crate) fn size_bytes(&self) -> Option<u64> {
        self.size_bytes
    }

    /// The first 4 KiB, or all if there is less.
    pub(crate) fn head(&mut self) -> Result<&[u8]> {
        if self.head.is_empty() {
            match &self.file {
                Some(file) => file.take(HEAD_BYTES).read_to_end(&mut self.head),
                None => io::stdin().take(HEAD_BYTES).read_to_end(&mut self.head),
            }
            .map_err(|cause| Error::input(&self.path, cause))?;
        }
        Ok(&self.head)
    }

    /// The whole input from its start, unbuffered. Reading it advances the progress.
    pub(crate) fn into_reader(self) -> Box<dyn Read + Send> {
        let rest: Box<dyn Read + Send> = match self.file {
            Some(file) => Box::new(file),
            None => Box::new(io::stdin()),
        };
        Box::new(Counted {
            reader: io::Cursor::new(self.head).chain(rest),
            progress: self.progress,
        })
    }

    /// The whole input as a file at its start. A pipe goes through a temporary file.
    pub(crate) fn into_file(mut self) -> Result<File> {
        let path = self.path.clone();
        let file = match self.size_bytes.and_then(|_| self.file.take()) {
            Some(file) => Ok(file),
            None => tempfile::tempfile()
                .and_then(|mut file| io::copy(&mut self.into_reader(), &mut file).map(|_| file)),
        };
        file.and_then(|mut file| file.rewind().map(|()| file))
            .map_err(|cause| Error::input(&path, cause))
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
