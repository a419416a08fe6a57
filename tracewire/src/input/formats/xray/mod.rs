//! LLVM's XRay logs.

mod calls;
mod events;
mod limits;
mod partition;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use xray_fdr::read::Log;
use xray_fdr::symbols::InstrumentationMap;
use xray_fdr::{ByteOrder, Header, Limits, Mode};

use super::{Confidence, Driver};
use crate::input::{Description, Detail, FileReader, Input, Reading, Request};
use crate::{Error, Format, OpenOptions, Progress, Result};
pub(crate) use events::{Names, XrayEvents};

pub(super) const DRIVER: Driver = Driver {
    format: Format::Xray,
    sniff: |head| Header::detect(head).map_or(Confidence::None, |_| Confidence::Plausible),
    open: |input, options| Ok(Box::new(Xray::open(input, options)?)),
    limits: limits::NAMES,
};

#[derive(Clone, Debug)]
pub(crate) struct Xray {
    pub(crate) path: PathBuf,
    pub(crate) log: Log<'static>,
    pub(crate) names: Arc<Names>,
    pub(crate) limits: Limits,
    progress: Progress,
}

/// If `head` starts a file of XRay's profiling mode, returns the error that says why it is not a
/// trace.
pub(super) fn refuse_profile(head: &[u8]) -> Option<xray_fdr::Error> {
    Header::is_profile(head).then(|| Log::from_bytes(head).err())?
}

pub(crate) fn open_map(path: &Path) -> Result<InstrumentationMap> {
    InstrumentationMap::open(path).map_err(|cause| Error::input(path, cause))
}

/// An error of the reader or of an analysis of the log at `path`.
#[cold]
pub(crate) fn failed(path: &Path, cause: &xray_fdr::Error) -> Error {
    Error::input(path, limits::reword(cause)).at(path, cause.offset_bytes())
}

impl Xray {
    fn open(input: Input, options: &OpenOptions) -> Result<Self> {
        let (path, limits) = (input.name().to_owned(), limits::from_options(options));
        let progress = input.progress.clone();
        let log = Log::from_file_with_limits(input.into_file()?, limits)
            .map_err(|cause| failed(&path, &cause))?;
        Ok(Self { path, log, names: options.xray_names.clone(), limits, progress })
    }

    fn describe(&self, streams: Vec<(String, u64)>) -> Description {
        let header = self.log.header();
        let is_fdr = header.mode() == Mode::Fdr;
        let word = |truth, yes: &str, no| Detail::Text(if truth { yes } else { no }.to_owned());
        let mut details = vec![
            ("mode", word(is_fdr, "fdr", "basic")),
            ("byte_order", word(header.byte_order() == ByteOrder::Big, "big", "little")),
            ("ticks_per_second", Detail::Number(header.ticks_per_second().into())),
            ("constant_tsc", word(header.constant_tsc(), "yes", "no")),
            ("nonstop_tsc", word(header.nonstop_tsc(), "yes", "no")),
        ];
        if is_fdr {
            details.push(("buffer_bytes", Detail::Number(header.buffer_size_bytes().into())));
        }
        Description {
            version: Some(header.version().to_string()),
            producer: None,
            details: details.into_iter().map(|(key, detail)| (key.to_owned(), detail)).collect(),
            streams,
        }
    }
}

impl FileReader for Xray {
    fn read(self: Box<Self>, request: &Request, offset_nanos: i128) -> Result<Reading> {
        Ok(partition::read(*self, request, offset_nanos))
    }
}
