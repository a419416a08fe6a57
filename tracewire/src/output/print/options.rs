use crate::{Error, Format, Result};

/// How to print. An option that belongs to one format has no effect on the others.
#[derive(Clone, Debug, Default)]
pub struct PrintOptions {
    #[cfg(feature = "apitrace")]
    pub(crate) apitrace: super::apitrace::DumpOptions,
    pub(crate) color: bool,
    pub(crate) ctf: CtfStyle,
}

/// babeltrace2's options for its text.
#[derive(Clone, Debug, Default)]
pub(crate) struct CtfStyle {
    pub(crate) clock: ClockStyle,
    pub(crate) is_utc: bool,
    pub(crate) hides_delta: bool,
    pub(crate) names: Option<Vec<String>>,
    pub(crate) fields: Option<Vec<String>>,
}

/// How CTF's text shows the time of an event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClockStyle {
    /// `HH:MM:SS.NNNNNNNNN`.
    #[default]
    TimeOfDay,
    /// `YYYY-MM-DD HH:MM:SS.NNNNNNNNN`.
    Date,
    /// `SECONDS.NNNNNNNNN` from the clock's origin.
    Seconds,
    /// The raw value of the clock.
    Cycles,
}

const NAMES: &[&str] =
    &["payload", "args", "arg", "context", "ctx", "scope", "header", "all", "none"];
const FIELDS: &[&str] = &[
    "trace",
    "trace:hostname",
    "trace:domain",
    "trace:procname",
    "trace:vpid",
    "loglevel",
    "emf",
    "callsite",
    "all",
];

impl PrintOptions {
    /// Returns options that print each format's familiar text, without colour.
    pub fn new() -> Self {
        Self::default()
    }

    /// Colours the text with terminal codes.
    #[must_use]
    pub fn with_color(mut self, color: bool) -> Self {
        self.color = color;
        self
    }

    /// CTF: how to show times.
    #[must_use]
    pub fn with_ctf_clock(mut self, style: ClockStyle) -> Self {
        self.ctf.clock = style;
        self
    }

    /// CTF: shows times of day in UTC, not in local time.
    #[must_use]
    pub fn with_utc(mut self, utc: bool) -> Self {
        self.ctf.is_utc = utc;
        self
    }

    /// CTF: whether to show the time since the previous event. It is shown by default.
    #[must_use]
    pub fn with_ctf_delta(mut self, delta: bool) -> Self {
        self.ctf.hides_delta = !delta;
        self
    }

    /// CTF: which names to show, as babeltrace2's `--names` lists them.
    ///
    /// # Errors
    ///
    /// If the list has an unknown word.
    pub fn with_ctf_names(mut self, list: &str) -> Result<Self> {
        self.ctf.names = Some(words(list, NAMES)?);
        Ok(self)
    }

    /// CTF: what to show before an event's name, as babeltrace2's `--fields` lists it.
    ///
    /// # Errors
    ///
    /// If the list has an unknown word.
    pub fn with_ctf_fields(mut self, list: &str) -> Result<Self> {
        self.ctf.fields = Some(words(list, FIELDS)?);
        Ok(self)
    }

    /// A warning for each option that is set, and that none of `formats` has a use for.
    pub(crate) fn unused(&self, formats: &[Format]) -> Vec<String> {
        let CtfStyle { clock, hides_delta, names, fields, .. } = &self.ctf;
        let options = [
            ("--clock-date", *clock == ClockStyle::Date),
            ("--clock-seconds", *clock == ClockStyle::Seconds),
            ("--clock-cycles", *clock == ClockStyle::Cycles),
            ("--no-delta", *hides_delta),
            ("--names", names.is_some()),
            ("--fields", fields.is_some()),
        ];
        let options = options.into_iter().map(|(name, is_set)| (name, is_set, Format::Ctf));
        #[cfg(feature = "apitrace")]
        let options = options
            .chain(self.apitrace.changes().map(|(name, is_set)| (name, is_set, Format::Apitrace)));
        crate::input::options::unused(options, formats).collect()
    }
}

fn words(list: &str, known: &[&str]) -> Result<Vec<String>> {
    let word = |word: &str| match known.contains(&word) {
        true => Ok(word.to_owned()),
        false => Err(Error::usage(format!("`{word}` is none of {}", known.join(", ")))),
    };
    list.split(',').map(str::trim).map(word).collect()
}
