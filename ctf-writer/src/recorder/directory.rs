//! The directory of one recording: its metadata, and the files of its streams.

use std::path::{Path, PathBuf};
use std::string::String;
use std::sync::Mutex;
use std::{env, format, fs, io};

use ctf_core::CtfType;

use super::budget::{Budget, FileId, RUN_PREFIX, STREAM_PREFIX, runs};
use super::stream::{Batch, PAGE_BYTES, PacketContext};
use super::{Recorder, classes, lock};
use crate::clock::ClockClass;
use crate::files::{self, StreamFile};
use crate::framer::Wire;
use crate::metadata::{self, Schema};
use crate::{EnvValue, Error, Header, Options, Sink};

pub(super) struct Directory {
    path: PathBuf,
    options: Options<'static>,
    wire: Wire,
    program: String,
    max_file_bytes: u64,
    /// How many classes the file `metadata` has; `None` if there is no such file.
    declared: Mutex<Option<usize>>,
    budget: Option<Mutex<Budget>>,
}

impl Directory {
    pub(super) fn create(recorder: &Recorder, clock: ClockClass) -> Result<Self, Error> {
        let failure = |cause| Error::io(&recorder.folder, cause);
        // Files are added later, perhaps after the working directory has changed.
        let folder = std::path::absolute(&recorder.folder).map_err(failure)?;
        let earlier = fs::create_dir_all(&folder).and_then(|()| runs(&folder)).map_err(failure)?;
        let mut options =
            Options::new().with_header(Header::Large).with_uuid(files::random_uuid(&folder)?);
        options.clock = clock;
        let total_bytes = recorder.max_total_bytes;
        let file_bytes =
            recorder.max_file_bytes.or(total_bytes.map(|it| it / 16)).unwrap_or(u64::MAX);
        let program =
            env::current_exe().ok().and_then(|it| Some(it.file_stem()?.to_string_lossy().into()));
        // Earlier recordings make room first, in case they have filled the disk.
        let budget = total_bytes.map(|it| Mutex::new(Budget::new(it, &earlier)));
        let directory = Self {
            path: create_run(&folder, earlier.last().map_or(0, |(number, _)| *number))
                .map_err(failure)?,
            wire: options.wire(0, 0, None)?,
            options,
            program: program.unwrap_or_default(),
            max_file_bytes: file_bytes
                .min(total_bytes.map_or(u64::MAX, |it| it / 2))
                .max(PAGE_BYTES as u64),
            declared: Mutex::new(None),
            budget,
        };
        directory.update_metadata().map(|()| directory)
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn wire(&self) -> &Wire {
        &self.wire
    }

    pub(super) fn max_file_bytes(&self) -> u64 {
        self.max_file_bytes
    }

    /// Replaces the metadata if classes have been declared since. Appending would be cheaper, but a
    /// kill or a full disk could leave half a declaration, and with that no trace.
    fn update_metadata(&self) -> Result<(), Error> {
        let mut declared = lock(&self.declared);
        let Some(events) = classes::locked().declared_unless(*declared) else { return Ok(()) };
        let environment = [
            ("tracer_name", EnvValue::Text("ctf-writer")),
            ("procname", EnvValue::Text(&self.program)),
        ];
        let schema = Schema::portable(&events, PacketContext::TYPE.fields());
        let mut text = String::new();
        metadata::write(
            &mut text,
            &self.options.clone().with_environment(&environment),
            &self.wire,
            &schema,
        )?;
        self.budget.iter().for_each(|budget| lock(budget).set_metadata_bytes(text.len() as u64));
        files::store_metadata(&self.path, &text)?;
        *declared = Some(events.len());
        Ok(())
    }

    /// Recreates the directory and its metadata if they have been deleted.
    fn restore(&self) -> Result<(), Error> {
        if self.path.join("metadata").exists() {
            return Ok(());
        }
        fs::create_dir_all(&self.path).map_err(|cause| Error::io(&self.path, cause))?;
        *lock(&self.declared) = None;
        self.update_metadata()
    }

    /// Removes the directory of a flight recorder that has never been written.
    pub(super) fn remove_if_empty(&self) {
        super::budget::remove_run_if_empty(&self.path);
    }
}

/// Makes the directory with the first free number after `latest`. Another process may be doing so too.
fn create_run(folder: &Path, mut latest: u64) -> io::Result<PathBuf> {
    loop {
        latest = latest.wrapping_add(1);
        let path = folder.join(format!("{RUN_PREFIX}{latest:06}"));
        match fs::create_dir(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
            created => return created.map(|()| path),
        }
    }
}

/// The files of one stream, which readers join.
pub(super) struct Files {
    stream_id: u64,
    next_number: u64,
    current: Option<Current>,
}

struct Current {
    file: StreamFile,
    file_id: Option<FileId>,
    last_packet_offset: u64,
    /// Whether the next batch may not fit.
    is_full: bool,
}

impl Files {
    pub(super) fn new(stream_id: u64) -> Self {
        Self { stream_id, next_number: 0, current: None }
    }

    pub(super) fn stream_id(&self) -> u64 {
        self.stream_id
    }

    pub(super) fn is_open(&self) -> bool {
        self.current.is_some()
    }

    /// Where the next batch will start in its file.
    pub(super) fn next_offset_bytes(&self) -> u64 {
        self.current.as_ref().filter(|it| !it.is_full).map_or(0, |it| it.file.size_bytes())
    }

    /// Writes all of `batch` or nothing. The next batch will have at most `next_bytes`, unless it has
    /// a large event.
    pub(super) fn append(
        &mut self,
        directory: &Directory,
        batch: &Batch<&[u8]>,
        next_bytes: usize,
    ) -> Result<(), Error> {
        directory
            .update_metadata()
            .or_else(|_| directory.restore().and_then(|()| directory.update_metadata()))?;
        self.close_if_removed();
        let fits = |it: &Current| {
            it.file.size_bytes() + batch.bytes.len() as u64 <= directory.max_file_bytes
        };
        if let Some(current) = self.current.as_mut().filter(|it| !it.is_full && fits(it))
            && current.charge(directory, batch.bytes.len())
        {
            return current.append(directory, batch, next_bytes);
        }
        directory.restore()?;
        let path = directory
            .path
            .join(format!("{STREAM_PREFIX}{:03}_{:06}", self.stream_id, self.next_number));
        let file = StreamFile::create_at(path.clone())?;
        let mut new = Current { file, file_id: None, last_packet_offset: 0, is_full: false };
        new.charge(directory, batch.bytes.len());
        if let Err(error) = new.append(directory, batch, next_bytes) {
            drop(new);
            _ = fs::remove_file(path);
            return Err(error);
        }
        (self.current, self.next_number) = (Some(new), self.next_number + 1);
        Ok(())
    }

    /// Updates the discarded count in the last written packet. This needs no space, so it works on
    /// a full disk.
    pub(super) fn amend_discarded(&mut self, offset: usize, count: u64) {
        if let Some(Current { file, last_packet_offset, .. }) = &mut self.current {
            _ = file.overwrite(*last_packet_offset + offset as u64, &count.to_ne_bytes());
        }
    }

    /// Lets go of a file that the budget or someone else has removed, so that its room is freed and
    /// no more events go into it.
    pub(super) fn close_if_removed(&mut self) {
        self.current.take_if(|current| !current.file.path().exists());
    }
}

impl Current {
    fn append(
        &mut self,
        directory: &Directory,
        batch: &Batch<&[u8]>,
        next_bytes: usize,
    ) -> Result<(), Error> {
        let offset = self.file.size_bytes();
        if !self.file.accept(batch.bytes) {
            self.charge(directory, 0);
            return self.file.check();
        }
        self.last_packet_offset = offset + batch.last_packet_offset as u64;
        self.is_full = self.file.size_bytes() + next_bytes as u64 > directory.max_file_bytes;
        Ok(())
    }

    /// Makes room for `more_bytes`. Returns `false` if the budget has removed this file meanwhile.
    fn charge(&mut self, directory: &Directory, more_bytes: usize) -> bool {
        let Some(budget) = &directory.budget else { return true };
        let size_bytes = self.file.size_bytes() + more_bytes as u64;
        let mut budget = lock(budget);
        let is_there =
            self.file_id.take().map_or(self.file.size_bytes() == 0, |it| budget.forget(it));
        if is_there && size_bytes > 0 {
            self.file_id = Some(budget.admit(self.file.path(), size_bytes));
        }
        is_there
    }
}
