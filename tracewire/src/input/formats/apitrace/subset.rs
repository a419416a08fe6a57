//! Choosing calls as `apitrace dump` and `apitrace trim` do.

use std::fs;
use std::path::PathBuf;
use std::str::FromStr;

use apitrace_fmt::Call;

use super::Place;
use crate::{Error, OpenOptions, Result};

/// Call or frame numbers, as apitrace spells them: `0-99,500-/draw`. `@FILE` reads them from a file.
#[derive(Clone, Debug)]
pub struct CallSet {
    numbers: apitrace_fmt::CallSet,
    file: Option<PathBuf>,
}

impl FromStr for CallSet {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let file = text.strip_prefix('@');
        let set = match file {
            Some(path) => fs::read_to_string(path)
                .map_err(|cause| Error::input(path.as_ref(), cause))?
                .trim_start_matches('\u{feff}')
                .parse(),
            None => text.parse(),
        };
        Ok(Self { numbers: set.map_err(Error::usage)?, file: file.map(PathBuf::from) })
    }
}

impl OpenOptions {
    /// apitrace: adds a set of calls to read. Once any set of calls or frames is given, a call must
    /// be in at least one of them.
    #[must_use]
    pub fn with_apitrace_calls(mut self, calls: CallSet) -> Self {
        self.apitrace.calls.push(calls.numbers);
        self.apitrace.files.extend(calls.file);
        self
    }

    /// apitrace: adds a set of frames to read. Once any set of calls or frames is given, a call
    /// must be in at least one of them. Frames count from 0, over all threads.
    #[must_use]
    pub fn with_apitrace_frames(mut self, frames: CallSet) -> Self {
        self.apitrace.frames.push(frames.numbers);
        self.apitrace.files.extend(frames.file);
        self
    }

    /// apitrace: adds a thread to read. Once any thread is given, the calls of all others are left
    /// out.
    #[must_use]
    pub fn with_apitrace_thread(mut self, thread: u64) -> Self {
        self.apitrace.threads.push(thread);
        self
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Subset {
    pub(crate) calls: Vec<apitrace_fmt::CallSet>,
    pub(crate) frames: Vec<apitrace_fmt::CallSet>,
    threads: Vec<u64>,
    /// The files that the sets were read from.
    pub(crate) files: Vec<PathBuf>,
}

impl Subset {
    pub(crate) fn settings(&self) -> String {
        format!("{:?} {:?} {:?}", self.calls, self.frames, self.threads)
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.has_no_sets() && self.threads.is_empty()
    }

    fn has_no_sets(&self) -> bool {
        self.calls.is_empty() && self.frames.is_empty()
    }

    pub(crate) fn contains(&self, call: Call<'_>, place: Place) -> bool {
        let role = call.function().role();
        (self.threads.is_empty() || self.threads.contains(&call.thread()))
            && (self.has_no_sets()
                || self.calls.iter().any(|set| set.contains(call.number(), role))
                || self.frames.iter().any(|set| set.contains(place.frame, role)))
    }

    /// Whether the subset can hold no call from `place` on.
    pub(crate) fn ends_before(&self, place: Place) -> bool {
        !self.has_no_sets()
            && self.calls.iter().all(|set| set.last() < place.lowest_number_ahead)
            && self.frames.iter().all(|set| set.last() < place.frame)
    }
}
