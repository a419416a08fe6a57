use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::formats::DRIVERS;
use crate::{Error, Format, Progress, Result};

/// How to open inputs. An option that belongs to one format has no effect on the others.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    pub(crate) format: Option<Format>,
    pub(crate) progress: Progress,
    pub(crate) ctf: CtfOptions,
    pub(crate) fxt_2018: bool,
    pub(crate) xray_binary: Option<PathBuf>,
    #[cfg(feature = "apitrace")]
    pub(crate) apitrace: crate::apitrace::Subset,
    offsets: BTreeMap<PathBuf, i128>,
    limits: BTreeMap<&'static str, u64>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct CtfOptions {
    pub(crate) metadata: Option<PathBuf>,
    pub(crate) key_file: Option<PathBuf>,
    pub(crate) resync: bool,
    pub(crate) is_ring: bool,
    pub(crate) clock_offset_nanos: i128,
    pub(crate) stream_intersection: bool,
}

impl OpenOptions {
    /// Detects each format from the content, with the default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads every input as `format`, whatever it looks like.
    #[must_use]
    pub fn with_format(mut self, format: Format) -> Self {
        self.format = Some(format);
        self
    }

    /// CTF: takes every input for a stream that this metadata file describes.
    #[must_use]
    pub fn with_ctf_metadata(mut self, path: impl Into<PathBuf>) -> Self {
        self.ctf.metadata = Some(path.into());
        self
    }

    /// CTF 1.6: the file that holds the AES key of encrypted packets, in hexadecimal.
    #[must_use]
    pub fn with_ctf_key_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.ctf.key_file = Some(path.into());
        self
    }

    /// CTF: in a stream without packets, looks for the events again after damage.
    #[must_use]
    pub fn with_ctf_resync(mut self, enabled: bool) -> Self {
        self.ctf.resync = enabled;
        self
    }

    /// CTF: takes each stream file for a raw dump of a ring of packets.
    #[must_use]
    pub fn with_ctf_ring(mut self, enabled: bool) -> Self {
        self.ctf.is_ring = enabled;
        self
    }

    /// CTF: adds `nanos` to every time.
    #[must_use]
    pub fn with_ctf_clock_offset(mut self, nanos: i128) -> Self {
        self.ctf.clock_offset_nanos = nanos;
        self
    }

    /// CTF: keeps, of each trace, the time during which all of its streams were active.
    #[must_use]
    pub fn with_ctf_stream_intersection(mut self, enabled: bool) -> Self {
        self.ctf.stream_intersection = enabled;
        self
    }

    /// FXT: reads event types as the 2018 specification numbers them.
    #[must_use]
    pub fn with_fxt_2018(mut self, enabled: bool) -> Self {
        self.fxt_2018 = enabled;
        self
    }

    /// XRay: names functions from this instrumented program, or from llvm-xray's YAML map of it.
    #[must_use]
    pub fn with_xray_binary(mut self, path: impl Into<PathBuf>) -> Self {
        self.xray_binary = Some(path.into());
        self
    }

    /// Adds `nanos` to the times of the input at `path`, to line it up with others.
    #[must_use]
    pub fn with_offset(mut self, path: impl Into<PathBuf>, nanos: i128) -> Self {
        self.offsets.insert(path.into(), nanos);
        self
    }

    /// The offset of each of `paths`. Each offset must be for one of them.
    pub(crate) fn offsets_of(&self, paths: &[impl AsRef<Path>]) -> Result<Vec<i128>> {
        let is_stray = |known: &&PathBuf| !paths.iter().any(|path| path.as_ref() == *known);
        if let Some(stray) = self.offsets.keys().find(is_stray) {
            let path = stray.display();
            return Err(Error::usage(format!("there is an offset for {path}, but no such input")));
        }
        Ok(paths.iter().map(|path| self.offsets.get(path.as_ref()).copied().unwrap_or(0)).collect())
    }

    /// Counts the bytes read in `progress`.
    #[must_use]
    pub fn with_progress(mut self, progress: Progress) -> Self {
        self.progress = progress;
        self
    }

    /// Changes a limit, by the name that its refusal gives, in every format that has it.
    ///
    /// # Errors
    ///
    /// If no format has a limit of that name.
    pub fn with_limit(mut self, name: &str, value: u64) -> Result<Self> {
        let mut names: Vec<_> = DRIVERS.iter().flat_map(|driver| driver.limits).copied().collect();
        let Some(known) = names.iter().find(|known| **known == name) else {
            names.sort_unstable();
            names.dedup();
            let names = names.join(", ");
            return Err(Error::usage(format!("there is no limit `{name}`; there are: {names}")));
        };
        self.limits.insert(known, value);
        Ok(self)
    }

    /// The user's value for one of a driver's limits.
    pub(crate) fn limit(&self, name: &str) -> Option<u64> {
        self.limits.get(name).copied()
    }
}
