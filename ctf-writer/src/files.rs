//! The files of a trace directory.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use ctf_core::Uuid;

use crate::{Error, Sink};

/// Creates the directory. It must be empty, because readers treat every file in it as a stream.
pub(crate) fn create_directory(path: &Path) -> Result<(), Error> {
    let created = fs::create_dir_all(path).and_then(|()| match fs::read_dir(path)?.next() {
        Some(_) => Err(io::ErrorKind::DirectoryNotEmpty.into()),
        None => Ok(()),
    });
    created.map_err(|cause| Error::io(path, cause))
}

/// Replaces the metadata atomically, so that neither a reader nor a crash sees a partial file.
pub(crate) fn store_metadata(directory: &Path, text: &str) -> Result<(), Error> {
    let (draft, path) = (directory.join(".metadata"), directory.join("metadata"));
    let stored = fs::write(&draft, text).and_then(|()| fs::rename(&draft, &path));
    stored.map_err(|cause| Error::io(&path, cause))
}

pub(crate) fn random_uuid(directory: &Path) -> Result<Uuid, Error> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|cause| Error::io(directory, cause.into()))?;
    Ok(uuid::Builder::from_random_bytes(bytes).into_uuid())
}

/// A stream's file. After a failed write, the packet writer sees a full sink, and the error is kept
/// here.
#[derive(Debug)]
pub(crate) struct StreamFile {
    path: PathBuf,
    file: Option<File>,
    size_bytes: u64,
    failure: Option<io::Error>,
}

impl StreamFile {
    /// Creates the file. Its number is padded with zeros because readers break ties in time by
    /// name.
    pub(crate) fn create(directory: &Path, number: u64) -> Result<Self, Error> {
        Self::create_at(directory.join(std::format!("stream_{number:05}")))
    }

    pub(crate) fn create_at(path: PathBuf) -> Result<Self, Error> {
        let file = File::create_new(&path).map_err(|cause| Error::io(&path, cause))?;
        Ok(Self { path, file: Some(file), size_bytes: 0, failure: None })
    }

    /// Keeps the file open only while a packet is written, so that a trace can have any number of
    /// streams.
    #[cfg(feature = "dynamic")]
    pub(crate) fn without_descriptor(self) -> Self {
        Self { file: None, ..self }
    }

    /// Returns and clears the error that made the file refuse a packet.
    pub(crate) fn check(&mut self) -> Result<(), Error> {
        self.failure.take().map_or(Ok(()), |cause| Err(Error::io(&self.path, cause)))
    }

    fn append(&self, mut file: &File, packet: &[u8]) -> io::Result<()> {
        file.seek(SeekFrom::Start(self.size_bytes))?;
        // Half a packet would read as damage. If it cannot be cut off, the next try overwrites it.
        file.write_all(packet).inspect_err(|_| _ = file.set_len(self.size_bytes))
    }
}

#[cfg(feature = "recorder")]
impl StreamFile {
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn size_bytes(&self) -> u64 {
        self.size_bytes
    }

    /// Replaces bytes that the file has.
    pub(crate) fn overwrite(&mut self, offset_bytes: u64, bytes: &[u8]) -> io::Result<()> {
        self.file.iter_mut().try_for_each(|file| {
            file.seek(SeekFrom::Start(offset_bytes)).and_then(|_| file.write_all(bytes))
        })
    }
}

impl Sink for StreamFile {
    fn accept(&mut self, packet: &[u8]) -> bool {
        let written = match &self.file {
            Some(file) => self.append(file, packet),
            None => {
                File::options().write(true).open(&self.path).and_then(|it| self.append(&it, packet))
            }
        };
        self.size_bytes += if written.is_ok() { packet.len() as u64 } else { 0 };
        self.failure = written.err();
        self.failure.is_none()
    }
}
