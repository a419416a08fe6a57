//! The table of formats. Each has a module here that turns its reader into batches.

#[cfg(feature = "apitrace")]
pub(crate) mod apitrace;
#[cfg(feature = "ctf")]
pub(crate) mod ctf;
#[cfg(feature = "fxt")]
pub(super) mod fxt;
#[cfg(feature = "xray")]
pub(crate) mod xray;

use std::str::FromStr;

use super::{FileReader, Input};
use crate::{Error, Format, OpenOptions, Result};

/// The formats that this build reads.
pub(crate) const DRIVERS: &[Driver] = &[
    #[cfg(feature = "ctf")]
    ctf::DRIVER,
    #[cfg(feature = "fxt")]
    fxt::DRIVER,
    #[cfg(feature = "xray")]
    xray::DRIVER,
    // apitrace comes last, because it must guess at some Brotli files.
    #[cfg(feature = "apitrace")]
    apitrace::DRIVER,
];

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut formats = DRIVERS.iter().map(|driver| driver.format);
        formats
            .find(|format| format.name() == name)
            .ok_or_else(|| Error::usage(format!("expected one of {}", names())))
    }
}

/// How sure a driver is that an input is in its format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Confidence {
    None,
    /// There is no magic number, but the first bytes make sense.
    Plausible,
    /// The magic number is there.
    Certain,
}

/// What the rest of the crate knows of a format.
pub(crate) struct Driver {
    pub(crate) format: Format,
    /// Judges the [head](Input::head) of an input.
    pub(crate) sniff: fn(&[u8]) -> Confidence,
    pub(crate) open: fn(Input, &OpenOptions) -> Result<Box<dyn FileReader>>,
    /// The names that [`OpenOptions::with_limit`] takes for it, in kebab case.
    pub(crate) limits: &'static [&'static str],
}

/// The driver for `input`: the one asked for, or else the surest.
pub(crate) fn detect(input: &mut Input, options: &OpenOptions) -> Result<&'static Driver> {
    if let Some(format) = options.format {
        let driver = DRIVERS.iter().find(|driver| driver.format == format);
        return driver.ok_or_else(|| Error::usage(format!("this build does not read {format}")));
    }
    let head = input.head()?;
    if head.is_empty() {
        return Err(Error::input(input.name(), "the input is empty"));
    }
    if let Some((_, driver)) = judge(head) {
        return Ok(driver);
    }
    #[cfg(feature = "xray")]
    if let Some(refusal) = xray::refuse_profile(head) {
        return Err(Error::input(input.name(), refusal));
    }
    let what = format_args!(
        "not a trace of a known format ({}); --from names the format, \
         and a bare CTF stream needs --metadata",
        names()
    );
    Err(Error::input(input.name(), what))
}

/// The driver that is surest of an input that starts with `head`, or the first of equals.
pub(crate) fn judge(head: &[u8]) -> Option<(Confidence, &'static Driver)> {
    let judged = DRIVERS.iter().rev().map(|driver| ((driver.sniff)(head), driver));
    judged
        .max_by_key(|(confidence, _)| *confidence)
        .filter(|(confidence, _)| *confidence != Confidence::None)
}

fn names() -> String {
    DRIVERS.iter().map(|driver| driver.format.name()).collect::<Vec<_>>().join(", ")
}
