use std::collections::BTreeSet;
use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::input::Input;
use crate::shifted::Shifted;
use crate::source::Source;
use crate::tables::{self, DataSet, TableFormat};
use crate::{
    Event, Existing, Grouping, Info, Job, OpenOptions, PrintOptions, Result, Stats,
    TimelineOptions, export, formats,
};

/// Open inputs of any formats. Each method reads them once, one input after the other.
///
/// The methods fail if nothing can be read or written. Damage that can be skipped goes to the
/// [`Job`] as a notice instead.
pub struct Traces {
    sources: Vec<Box<dyn Source>>,
    paths: Vec<PathBuf>,
}

impl Traces {
    /// Opens files, directories and, for `-`, standard input.
    ///
    /// # Errors
    ///
    /// If a path cannot be read, or holds no trace of a known format.
    pub fn open(paths: &[impl AsRef<Path>], options: &OpenOptions) -> Result<Self> {
        let mut sources: Vec<Box<dyn Source>> = Vec::new();
        // CTF inputs are merged by time, as far as they have the same offset.
        #[cfg(feature = "ctf")]
        let mut ctf = std::collections::BTreeMap::<_, formats::ctf::Inputs>::new();
        for (path, nanos) in paths.iter().zip(options.offsets_of(paths)?) {
            #[cfg(feature = "ctf")]
            if ctf.entry(nanos).or_default().claim(path.as_ref(), options)? {
                continue;
            }
            let mut input = Input::open(path.as_ref(), &options.progress)?;
            let driver = formats::detect(&mut input, options)?;
            let source = (driver.open)(input, options)?;
            sources.push(if nanos == 0 { source } else { Box::new(Shifted { source, nanos }) });
        }
        #[cfg(feature = "ctf")]
        for (nanos, inputs) in ctf.into_iter().rev() {
            let mut options = options.clone();
            options.ctf.clock_offset_nanos += nanos;
            sources.splice(0..0, inputs.open(&options)?);
        }
        Ok(Self { sources, paths: paths.iter().map(|path| path.as_ref().to_owned()).collect() })
    }

    /// Calls `visit` with each selected event, and with a [`Kind::Loss`](crate::Kind::Loss) mark
    /// wherever data is missing.
    pub fn for_each(
        self,
        job: &mut Job<'_>,
        mut visit: impl FnMut(&Event<'_>) -> Result<()>,
    ) -> Result<()> {
        self.each(job, |source, job| job.each_event(source, &mut visit)).map(drop)
    }

    /// Counts the selected events.
    pub fn count(self, job: &mut Job<'_>) -> Result<u64> {
        Ok(self.each(job, |source, job| source.count(job))?.iter().sum())
    }

    /// Decodes every field of the selected events, and counts them. Each violation of the
    /// format's rules is a notice of [`Severity::Damage`](crate::Severity::Damage).
    pub fn check(self, job: &mut Job<'_>) -> Result<u64> {
        Ok(self.each(job, |source, job| source.check(job))?.iter().sum())
    }

    /// Summarises each trace.
    pub fn info(self, job: &mut Job<'_>) -> Result<Vec<Info>> {
        Ok(self.each(job, |source, job| source.info(job))?.concat())
    }

    /// Writes each format's familiar text. `out` needs no buffer.
    pub fn print(
        self,
        job: &mut Job<'_>,
        options: &PrintOptions,
        out: &mut dyn Write,
    ) -> Result<()> {
        self.each(job, |source, job| source.print(job, options, out)).map(drop)
    }

    /// Writes one JSON object per line for each event and loss. `out` needs no buffer.
    pub fn write_jsonl(self, job: &mut Job<'_>, out: &mut dyn Write) -> Result<()> {
        self.each(job, |source, job| source.write_jsonl(job, out)).map(drop)
    }

    /// Counts the selected events by name, and times the spans among them. It keeps eight bytes
    /// for each span, so that the percentiles are exact.
    pub fn stats(
        self,
        job: &mut Job<'_>,
        options: &TimelineOptions,
        by: Grouping,
    ) -> Result<Stats> {
        Stats::gather(self.chosen(job)?, job, options, by)
    }

    /// Writes all inputs as one timeline for Perfetto, in FXT. `out` needs no buffer.
    #[cfg(feature = "fxt")]
    pub fn write_fxt(
        self,
        job: &mut Job<'_>,
        options: &TimelineOptions,
        out: &mut dyn Write,
    ) -> Result<()> {
        export::fxt::write(self.chosen(job)?, job, options, out)
    }

    /// Writes all inputs as one timeline in Chrome's JSON. `out` needs no buffer.
    pub fn write_chrome(
        self,
        job: &mut Job<'_>,
        options: &TimelineOptions,
        out: &mut dyn Write,
    ) -> Result<()> {
        export::chrome::write(self.chosen(job)?, job, options, out)
    }

    /// Writes a directory at `path` with a table for each event name, and one of the losses. It
    /// appears whole or not at all.
    ///
    /// A job with a [shard](crate::Selection::with_shard) adds its part of each table to the directory.
    pub fn write_tables(
        self,
        job: &mut Job<'_>,
        format: TableFormat,
        path: &Path,
        existing: Existing,
    ) -> Result<()> {
        let recordings = self.sources.iter().map(|it| it.outline().recordings.len()).sum();
        let inputs = self.paths.clone();
        let sources = self.chosen(job)?;
        let data_set = DataSet::create(path, format, job.selection.shard, existing, &inputs)?;
        tables::write(sources, recordings, job, data_set)
    }

    /// Writes the selected events and the losses as CTF, in a directory at `path` that appears whole
    /// or not at all. One trace is the directory itself; several get a directory each inside it.
    #[cfg(feature = "ctf")]
    pub fn write_ctf(
        self,
        job: &mut Job<'_>,
        version: crate::CtfVersion,
        path: &Path,
        existing: Existing,
    ) -> Result<()> {
        let mut output = export::ctf::CtfOutput::create(path, version, existing, &self.paths)?;
        self.each(job, |source, job| source.write_ctf(job, &mut output))?;
        output.finish()
    }

    fn each<T>(
        self,
        job: &mut Job<'_>,
        mut read: impl FnMut(&mut dyn Source, &mut Job<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.chosen(job)?.into_iter().map(|mut source| read(source.as_mut(), job)).collect()
    }

    /// Holds the job's filters against the inputs, and gives those in which its shard has a part.
    fn chosen(self, job: &Job<'_>) -> Result<Vec<Box<dyn Source>>> {
        let (filters, mut declared) = (&job.selection.chooser.filters, BTreeSet::new());
        if !filters.is_empty()
            && self.sources.iter().all(|it| it.add_declared_fields(&mut declared))
        {
            filters.iter().try_for_each(|filter| filter.check_fields(&declared))?;
        }
        let is_ours = |place| job.selection.shard.is_none_or(|shard| shard.owns(place));
        let sources = self.sources.into_iter().enumerate();
        Ok(sources
            .filter(|(place, it)| it.splits_itself() || is_ours(*place))
            .map(|it| it.1)
            .collect())
    }
}

impl fmt::Debug for Traces {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Traces").field("inputs", &self.sources.len()).finish()
    }
}
