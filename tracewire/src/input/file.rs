//! A trace that is one file. It is open only while it is read, so that there can be thousands.

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::search::TraceFile;
use super::{Driver, Input, Need, Outline, Reading, Request, Source};
use crate::model::start::Start;
use crate::{Error, Format, OpenOptions, Progress, Result};

/// A format's reader for one file. So far it has read no more than the header.
pub(crate) trait FileReader: Any + Send {
    /// `offset_nanos` is added to every time.
    fn read(self: Box<Self>, request: &Request, offset_nanos: i128) -> Result<Reading>;
}

pub(crate) struct FileSource {
    outline: Outline,
    driver: &'static Driver,
    options: Arc<OpenOptions>,
    state: Mutex<State>,
}

struct State {
    /// This is `None` once a pipe has been handed to a reader.
    input: Option<Input>,
    /// The reader that checked the header. It is kept for the first reading.
    checked: Option<Box<dyn FileReader>>,
    is_pipe: bool,
}

impl FileSource {
    pub(super) fn new(file: TraceFile, options: &Arc<OpenOptions>) -> Self {
        let TraceFile { input, driver, offset_nanos } = file;
        let (size_bytes, is_pipe) = (input.size_bytes().unwrap_or(0), input.size_bytes().is_none());
        Self {
            outline: Outline {
                offset_nanos,
                size_bytes,
                has_pipe: is_pipe,
                ..Outline::new(driver.format, input.name())
            },
            driver,
            options: options.clone(),
            state: Mutex::new(State { input: Some(input), checked: None, is_pipe }),
        }
    }

    /// Reads the header now, so that a file that cannot be read is known before the work starts.
    pub(super) fn check(&self) -> Result<()> {
        let reader = self.open(self.driver.format == Format::Xray, false)?;
        self.lock().checked = Some(reader);
        Ok(())
    }

    pub(super) fn is_pipe(&self) -> bool {
        self.lock().is_pipe
    }

    /// Returns the format's own reader, for work on records that are not events.
    pub(crate) fn reader<R: FileReader>(&self) -> Result<Box<R>> {
        let reader = self.open(false, false)? as Box<dyn Any>;
        reader.downcast().map_err(|_| Error::input(&self.outline.path, "it is of another format"))
    }

    /// Looks at the format's own reader, and leaves it for the next reading.
    pub(crate) fn peek<R: FileReader, T>(&self, look: impl FnOnce(&R) -> T) -> Result<T> {
        let reader = self.reader::<R>()?;
        let seen = look(&reader);
        self.lock().checked = Some(reader);
        Ok(seen)
    }

    /// Opens a reader. If `must_stay` is set, a pipe is first copied to a temporary file, so that
    /// it can be read again.
    fn open(&self, must_stay: bool, is_preliminary: bool) -> Result<Box<dyn FileReader>> {
        let mut state = self.lock();
        if let Some(reader) = state.checked.take_if(|_| !is_preliminary) {
            return Ok(reader);
        }
        let once = || Error::input(&self.outline.path, "a pipe can be read only once");
        let mut input = state.input.take().ok_or_else(once)?;
        if must_stay && state.is_pipe {
            (input, state.is_pipe) = (input.spool()?, false);
        }
        state.input = input.try_clone();
        drop(state);
        if is_preliminary {
            input.progress = Progress::default();
        }
        (self.driver.open)(input, &self.options)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Source for FileSource {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn read(&self, request: &Request) -> Result<Reading> {
        let reader = self.open(request.is_preliminary, request.is_preliminary)?;
        let reading = reader.read(request, self.outline.offset_nanos)?;
        Ok(Reading { has_pipe: self.is_pipe(), ..reading })
    }

    /// Reads the whole file, since the earliest event may be anywhere in it.
    fn start(&self) -> Result<Start> {
        let mut start = Start::default();
        if self.driver.format == Format::Apitrace {
            return Ok(start);
        }
        let request = Request { is_preliminary: true, ..Request::new(Need::Calls) };
        for mut partition in self.read(&request)?.streams.into_iter().flatten() {
            while let Some(batch) = partition.next_batch()? {
                batch.for_each(|event| {
                    event.time.inspect(|&time| start.add(time, event.duration, false));
                    Ok(())
                })?;
            }
        }
        Ok(start)
    }
}
