use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::formats::DRIVERS;
use super::live::LiveOptions;
use super::{BinaryOptions, Inventory, Location, UNPACKED_LIMIT};
use crate::model::cancel::CancelFlag;
use crate::{Error, Format, Progress, Result};

/// How to open inputs. An option that belongs to one format has no effect on the others, and one
/// that no input can use gets a warning.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    pub(crate) format: Option<Format>,
    pub(crate) progress: Progress,
    pub(crate) cancel: CancelFlag,
    pub(crate) ctf: CtfOptions,
    pub(crate) live: LiveOptions,
    pub(crate) fxt_2018: bool,
    pub(crate) binaries: BinaryOptions,
    /// The function names from the binaries of one log. They are loaded when the inputs are opened.
    #[cfg(feature = "xray")]
    pub(crate) xray_names: Arc<super::formats::xray::Names>,
    #[cfg(feature = "apitrace")]
    pub(crate) apitrace: super::formats::apitrace::Subset,
    pub(super) offsets: BTreeMap<PathBuf, i128>,
    pub(super) limits: BTreeMap<&'static str, u64>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct CtfOptions {
    pub(crate) metadata: Option<PathBuf>,
    pub(crate) key_file: Option<PathBuf>,
    pub(crate) resync: bool,
    pub(crate) is_ring: bool,
    pub(crate) clock_offset_nanos: i128,
    pub(crate) stream_intersection: bool,
    pub(crate) infers_threads: bool,
    /// The temporary path and the display name of each input that has been unpacked.
    pub(crate) aliases: Vec<Location>,
}

impl OpenOptions {
    /// Returns options that detect each format from the content, and use the default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads every input as `format`, whatever it looks like.
    #[must_use]
    pub fn with_format(mut self, format: Format) -> Self {
        self.format = Some(format);
        self
    }

    /// CTF: treats every input as a stream that this metadata file describes.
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

    /// CTF: treats each stream file as a raw dump of a ring of packets.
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

    /// CTF: keeps only the part of each trace during which all of its streams were active.
    #[must_use]
    pub fn with_ctf_stream_intersection(mut self, enabled: bool) -> Self {
        self.ctf.stream_intersection = enabled;
        self
    }

    /// CTF: gives the events of a kernel trace the `pid`, `tid` and `procname` of the thread that was
    /// on their CPU, unless they have their own. Filters and exports see them as context fields.
    ///
    /// This needs all events in order, so such a trace is one partition, and goes to one shard.
    #[must_use]
    pub fn with_ctf_infer_threads(mut self, enabled: bool) -> Self {
        self.ctf.infers_threads = enabled;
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
        self.binaries.xray_program = Some(path.into());
        self
    }

    /// Adds `nanos` to the times of the input at `path`, to line it up with others.
    #[must_use]
    pub fn with_offset(mut self, path: impl Into<PathBuf>, nanos: i128) -> Self {
        self.offsets.insert(path.into(), nanos);
        self
    }

    /// Returns the offset of each of `paths`. Fails if an offset was given for any other path.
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

    /// Lets another thread stop the unpacking of archives, as with a [`Job`](crate::Job::with_cancel_flag).
    #[must_use]
    pub fn with_cancel_flag(mut self, flag: Arc<AtomicBool>) -> Self {
        self.cancel.0 = flag;
        self
    }

    /// Changes a limit in every format that has it. `name` is the name in the error that the limit
    /// causes.
    ///
    /// # Errors
    ///
    /// If no format has a limit of that name.
    pub fn with_limit(mut self, name: &str, value: u64) -> Result<Self> {
        let mut names: Vec<_> = DRIVERS.iter().flat_map(|driver| driver.limits).copied().collect();
        names.push(UNPACKED_LIMIT);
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

    /// The files that the options name.
    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        let files =
            self.ctf.metadata.iter().chain(&self.ctf.key_file).chain(self.binaries.all_files());
        #[cfg(feature = "apitrace")]
        let files = files.chain(&self.apitrace.files);
        files.map(PathBuf::as_path)
    }

    /// What all shards of one export must agree on, as text.
    pub(crate) fn settings(&self) -> String {
        let CtfOptions { resync, is_ring, clock_offset_nanos, stream_intersection, .. } = self.ctf;
        let text = format!(
            "{resync} {is_ring} {clock_offset_nanos} {stream_intersection} {}",
            self.fxt_2018
        );
        let text = text + if self.ctf.infers_threads { " threads" } else { "" };
        let text = text + if self.binaries.wants_debug_info() { " debug info" } else { "" };
        #[cfg(feature = "apitrace")]
        let text = text + &self.apitrace.settings();
        text
    }

    /// A warning for each option that is set, and that none of `formats` has a use for.
    pub(crate) fn unused(&self, formats: &[Format], inventory: &Inventory) -> Vec<String> {
        let options = [
            ("--metadata", self.ctf.metadata.is_some(), Format::Ctf),
            ("--key-file", self.ctf.key_file.is_some(), Format::Ctf),
            ("--resync", self.ctf.resync, Format::Ctf),
            ("--ring", self.ctf.is_ring, Format::Ctf),
            ("--clock-offset", self.ctf.clock_offset_nanos != 0, Format::Ctf),
            ("--stream-intersection", self.ctf.stream_intersection, Format::Ctf),
            ("--infer-threads", self.ctf.infers_threads, Format::Ctf),
            ("--fxt-2018", self.fxt_2018, Format::Fxt),
            ("--binary", self.binaries.xray_program.is_some(), Format::Xray),
            (
                "--binary",
                !self.binaries.files.is_empty() && !formats.contains(&Format::Ctf),
                Format::Xray,
            ),
            ("--debug-info", self.binaries.wants_debug_info(), Format::Ctf),
            ("--debug-info-dir", self.binaries.debug_directory.is_some(), Format::Ctf),
            ("--debug-info-target-prefix", self.binaries.target_prefix.is_some(), Format::Ctf),
            ("--debug-info-full-path", self.binaries.shows_full_paths, Format::Ctf),
            #[cfg(feature = "apitrace")]
            ("--calls", !self.apitrace.calls.is_empty(), Format::Apitrace),
            #[cfg(feature = "apitrace")]
            ("--frames", !self.apitrace.frames.is_empty(), Format::Apitrace),
        ];
        let is_used = |name: &&&str| {
            let mut drivers = DRIVERS.iter().filter(|driver| formats.contains(&driver.format));
            drivers.any(|it| it.limits.contains(name))
                || **name == UNPACKED_LIMIT && inventory.has_unpacked()
        };
        let limits = self.limits.keys().filter(|name| !is_used(name));
        let limits =
            limits.map(|name| format!("--set-limit {name} has no effect: no input has that limit"));
        let live = self.live.unused(inventory.is_live, inventory.has_session);
        unused(options, formats).chain(live).chain(limits).collect()
    }
}

/// Returns a warning for each option that is set but is for none of `formats`. Each item is the
/// option's name, whether it is set, and its format.
pub(crate) fn unused<'a>(
    options: impl IntoIterator<Item = (&'a str, bool, Format)>,
    formats: &[Format],
) -> impl Iterator<Item = String> {
    let unused =
        options.into_iter().filter(|(_, is_set, format)| *is_set && !formats.contains(format));
    unused.map(|(name, _, format)| format!("{name} has no effect: no input is {format}"))
}
