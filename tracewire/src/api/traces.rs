use std::collections::BTreeSet;
use std::fmt;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use crate::analysis::{sched, spans, stats};
use crate::input::{Inputs, Need, Request};
use crate::output::report::ReportWriter;
use crate::output::tables::{self, DataSet};
use crate::output::target::{create_output, warn_if_inside};
use crate::output::{self, jsonl, print, timeline};
use crate::{
    Diff, Event, Existing, Flame, Format, Grouping, Info, Job, Notice, OpenOptions, OutputFile,
    PrintOptions, Query, Report, ReportFormat, ReportOptions, Result, Severity, Stats, TableFormat,
    TimelineOptions, Weight,
};

/// A set of open inputs, in any formats. Each method reads them once, one input after the other. A
/// clone is cheap and can read them again, except that a pipe can be read only once.
///
/// The methods fail if nothing can be read or written. Damage that can be skipped goes to the
/// [`Job`] as a notice instead, as does an input that cannot be read among others that can.
#[derive(Clone)]
pub struct Traces {
    pub(super) inputs: Arc<Inputs>,
}

impl Traces {
    /// Opens files, directories and, for `-`, standard input.
    ///
    /// Archives (tar and zip) and compressed files (gzip and zstd) are known by their content. What
    /// has to be unpacked goes to a temporary folder, which is removed when the last clone is dropped.
    ///
    /// `net://HOST[:PORT]/host/TARGET/SESSION` is an LTTng session, which is [live](Self::is_live).
    ///
    /// # Errors
    ///
    /// If a path does not exist, none holds a trace that can be read, or a relay refuses a session.
    pub fn open(paths: &[impl AsRef<Path>], options: &OpenOptions) -> Result<Self> {
        let mut inputs = Inputs::open(paths, options)?;
        let mut unused = options.unused(&inputs.formats(), &inputs.inventory);
        let ctf = inputs.traces().filter(|it| it.format == Format::Ctf);
        let by_all = ctf.map(|it| BTreeSet::from_iter(&it.unused_options)).reduce(|a, b| &a & &b);
        unused.extend(by_all.into_iter().flatten().map(ToString::to_string));
        if inputs.traces().any(|it| it.format == Format::Apitrace && it.offset_nanos != 0) {
            unused.push("--offset has no effect on apitrace, whose calls have no times".into());
        }
        #[cfg(feature = "ctf")]
        if let Some(live) = inputs.live.as_mut().filter(|_| options.ctf.infers_threads) {
            live.prepare = |spooled| _ = crate::analysis::infer_threads::install(spooled);
        } else if options.ctf.infers_threads
            && !crate::analysis::infer_threads::install(&mut inputs)
            && inputs.formats().contains(&Format::Ctf)
        {
            unused.push("--infer-threads has no effect: no trace has a scheduler's events".into());
        }
        let path = inputs.first_path().to_owned();
        inputs.inventory.warn(&path, unused);
        Ok(Self { inputs: Arc::new(inputs) })
    }

    /// Whether the input is a live session, or is [followed](OpenOptions::with_follow). It is read
    /// until it ends, the selection's limit or end is reached, or it is [stopped](crate::Stop).
    ///
    /// Events, text and JSON Lines are produced as they are recorded, and only once. All other
    /// methods copy the input to a temporary folder, and start their work when the input has ended.
    pub fn is_live(&self) -> bool {
        self.inputs.live.is_some()
    }

    /// Starts a reading that the caller pulls from. `report` is called with each notice, on the
    /// thread that pulls.
    pub fn query(&self, report: impl FnMut(&Notice) + Send + 'static) -> Query {
        Query::new(self.inputs.clone(), Box::new(report))
    }

    /// Creates an output file for the `write_` methods. It never replaces a file that this run
    /// reads, whether that belongs to a trace or is named by an option. `job` gets a warning if
    /// `path` lies inside an input.
    ///
    /// # Errors
    ///
    /// If `path` exists and is to be kept, is read by this run, or cannot be created.
    pub fn create_output(
        &self,
        job: &mut Job<'_>,
        path: &Path,
        existing: Existing,
    ) -> Result<OutputFile> {
        create_output(&self.inputs.inventory, job, path, existing)
    }

    /// Calls `visit` with each selected event, and with a [`Kind::Loss`](crate::Kind::Loss) mark
    /// wherever data is missing.
    pub fn for_each(
        self,
        job: &mut Job<'_>,
        mut visit: impl FnMut(&Event<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut visit = |batch: &crate::input::Batch| {
            batch.for_each(&mut visit)?;
            batch.losses().try_for_each(|loss| visit(&loss))
        };
        let request = Request { is_prompt: true, ..Request::new(Need::Events) };
        job.run_each_live(&self.inputs, |job, input| {
            job.for_each_batch(input, request.clone(), &mut visit)
        })
        .map(drop)
    }

    /// Counts the selected events.
    pub fn count(self, job: &mut Job<'_>) -> Result<u64> {
        self.tally(job, Need::Count)
    }

    /// Decodes every field of the selected events, and counts them. Each violation of the
    /// format's rules is a notice of [`Severity::Damage`](crate::Severity::Damage).
    pub fn check(self, job: &mut Job<'_>) -> Result<u64> {
        self.tally(job, Need::Check)
    }

    /// Summarises each trace.
    pub fn info(self, job: &mut Job<'_>) -> Result<Vec<Info>> {
        Ok(job.run_each(&self.inputs, Info::gather)?.concat())
    }

    /// Writes each format's familiar text. `out` needs no buffer.
    pub fn print(
        self,
        job: &mut Job<'_>,
        options: &PrintOptions,
        out: &mut dyn Write,
    ) -> Result<()> {
        job.run_live(&self.inputs, |job, inputs| {
            for warning in options.unused(&self.inputs.formats()) {
                job.report(&Notice::worded(Severity::Warning, self.inputs.first_path(), warning));
            }
            inputs.iter().try_for_each(|input| print::write(job, input, options, out).map(drop))
        })
    }

    /// Writes one JSON object per line for each event and loss. `out` needs no buffer.
    pub fn write_jsonl(self, job: &mut Job<'_>, out: &mut dyn Write) -> Result<()> {
        job.run_each_live(&self.inputs, |job, input| jsonl::write(job, input, out)).map(drop)
    }

    /// Counts the selected events by name, and times the spans among them. It keeps eight bytes
    /// for each span, so that the percentiles are exact.
    pub fn stats(
        self,
        job: &mut Job<'_>,
        options: &TimelineOptions,
        by: Grouping,
    ) -> Result<Stats> {
        job.run(&self.inputs, |job, inputs| Stats::gather(&inputs, job, options, by))
    }

    /// Returns the figures of `stats`, grouped by any [`GroupKey`](crate::GroupKey)s. The columns
    /// are `name`, `count`, `share`, `spans`, `total_ns`, `median_ns`, `p99_ns` and `max_ns`, and
    /// then those of the keys.
    pub fn stats_report(
        self,
        job: &mut Job<'_>,
        options: &TimelineOptions,
        rows: &ReportOptions,
    ) -> Result<Report> {
        self.check_early(|job| stats::report(&[], job, options, rows))?;
        job.run(&self.inputs, |job, inputs| stats::report(&inputs, job, options, rows))
    }

    /// Gives a row for each selected span, in the order in which they end: `name`, `time`,
    /// `duration`, `self_duration`, `depth`, `pid`, `tid`, `procname`, and `fields` as JSON.
    ///
    /// With [`with_top`](ReportOptions::with_top) the longest come first, and only those are held.
    ///
    /// ```
    /// # #[cfg(feature = "ctf")] {
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/zephyr");
    /// use tracewire::{Job, OpenOptions, ReportOptions, TimelineOptions, Traces};
    ///
    /// let traces = Traces::open(&[path], &OpenOptions::new())?;
    /// let mut job = Job::new(|notice| eprintln!("{notice}"));
    /// let longest = traces.spans(&mut job, &TimelineOptions::new(), &ReportOptions::new().with_top(1))?;
    /// let nanos = longest.rows().find_map(|row| row.find("duration", |it| it.as_integer())?);
    /// assert!(nanos > Some(0));
    /// # }
    /// # Ok::<(), tracewire::Error>(())
    /// ```
    pub fn spans(
        self,
        job: &mut Job<'_>,
        options: &TimelineOptions,
        rows: &ReportOptions,
    ) -> Result<Report> {
        self.check_early(|job| spans::gather(&[], job, options, rows, |_, _| Ok(())))?;
        let mut first = Vec::new();
        let mut report = job.run(&self.inputs, |job, inputs| {
            spans::gather(&inputs, job, options, rows, |_, mut more| {
                first.append(&mut more);
                Ok(())
            })
        })?;
        first.append(&mut report.rows);
        Ok(Report { rows: first, ..report })
    }

    /// Writes the rows of `spans` as they are found, or at the end if they must be sorted. `out`
    /// needs no buffer.
    pub fn write_spans(
        self,
        job: &mut Job<'_>,
        options: &TimelineOptions,
        rows: &ReportOptions,
        format: ReportFormat,
        out: &mut dyn Write,
    ) -> Result<()> {
        self.check_early(|job| spans::gather(&[], job, options, rows, |_, _| Ok(())))?;
        let mut writer = ReportWriter::new(format, out);
        let rest = job.run(&self.inputs, |job, inputs| {
            spans::gather(&inputs, job, options, rows, |columns, rows| writer.write(columns, &rows))
        })?;
        writer.write(&rest.columns, &rest.rows)?;
        writer.finish()
    }

    /// Gives a row for each thread, process or CPU, the busiest first: its ids and `name`,
    /// `running_ns`, `runnable_ns`, `blocked_ns`, `sleeping_ns`, `switches`, `wakeups`,
    /// `wakeup_median_ns`, `wakeup_p99_ns`, `wakeup_max_ns` and `wakeup_max_time`.
    ///
    /// The job's filters choose threads by `pid`, `tid`, `procname` and `cpu`.
    pub fn sched(self, job: &mut Job<'_>, rows: &ReportOptions) -> Result<Report> {
        self.check_early(|job| sched::gather(&[], job, rows))?;
        job.scan.knows_threads = true;
        job.run(&self.inputs, |job, inputs| sched::gather(&inputs, job, rows))
    }

    /// Adds up the selected spans by call stack. If samples of perf are selected, it adds up those
    /// instead. Without a `weight`, spans count by their time and samples by their number.
    ///
    /// ```
    /// # #[cfg(feature = "ctf")] {
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/zephyr");
    /// use tracewire::{Job, OpenOptions, TimelineOptions, Traces};
    ///
    /// let traces = Traces::open(&[path], &OpenOptions::new())?;
    /// let flame = traces.flame(&mut Job::new(|_| {}), &TimelineOptions::new(), None)?;
    /// let mut picture = Vec::new();
    /// flame.write_svg(&mut picture)?;
    /// assert!(picture.starts_with(b"<?xml"));
    /// # }
    /// # Ok::<(), tracewire::Error>(())
    /// ```
    pub fn flame(
        self,
        job: &mut Job<'_>,
        options: &TimelineOptions,
        weight: Option<Weight>,
    ) -> Result<Flame> {
        job.run(&self.inputs, |job, inputs| Flame::gather(&inputs, job, options, weight))
    }

    /// Compares the selected spans of this run with those of a `later` one, by their names.
    pub fn diff(self, later: Self, job: &mut Job<'_>, options: &TimelineOptions) -> Result<Diff> {
        let (options, limit) = (options.with_all_names(), job.scan.selection.limit);
        let mut measure = |run: Self| {
            let path = run.inputs.first_path().to_owned();
            job.scan.selection.limit = limit;
            let stats = run.stats(job, &options, Grouping::Span)?;
            if stats.rows().iter().all(|row| row.spans() == 0) {
                let what = "it has no whole span to compare; --span names two events that make one";
                job.report_empty_result(&Notice::new(Severity::Warning, &path, what));
            }
            Result::<_>::Ok(stats)
        };
        Ok(Diff::new([measure(self)?, measure(later)?]))
    }

    /// Writes all inputs as one timeline in Perfetto's own protobuf. `out` needs no buffer.
    pub fn write_pftrace(
        self,
        job: &mut Job<'_>,
        options: &TimelineOptions,
        out: &mut dyn Write,
    ) -> Result<()> {
        job.run(&self.inputs, |job, inputs| timeline::pftrace::write(job, &inputs, options, out))
    }

    /// Writes all inputs as one timeline for Perfetto, in FXT. `out` needs no buffer.
    #[cfg(feature = "fxt")]
    pub fn write_fxt(
        self,
        job: &mut Job<'_>,
        options: &TimelineOptions,
        out: &mut dyn Write,
    ) -> Result<()> {
        job.run(&self.inputs, |job, inputs| timeline::fxt::write(job, &inputs, options, out))
    }

    /// Writes all inputs as one timeline in Chrome's JSON. `out` needs no buffer.
    pub fn write_chrome(
        self,
        job: &mut Job<'_>,
        options: &TimelineOptions,
        out: &mut dyn Write,
    ) -> Result<()> {
        job.run(&self.inputs, |job, inputs| timeline::chrome::write(job, &inputs, options, out))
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
        let (inventory, selection) = (&self.inputs.inventory, &job.scan.selection);
        let shard = selection.shard.map(|shard| (shard, inventory.checksum(selection)));
        job.run_live(&self.inputs, |job, ours| {
            warn_if_inside(path, &inventory.read_paths, job);
            let data_set = DataSet::create(path, format, shard, existing, &inventory.read_paths)?;
            tables::write(job, (&self.inputs, ours), data_set)
        })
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
        let read_paths = &self.inputs.inventory.read_paths;
        let mut traces = output::ctf::CtfOutput::create(path, version, existing, read_paths)?;
        warn_if_inside(path, read_paths, job);
        job.run_each(&self.inputs, |job, input| output::ctf::write(job, input, &mut traces))?;
        traces.finish()
    }

    /// For a live input, first runs the report on no inputs, so that a usage error shows now and
    /// not when the input has ended.
    pub(super) fn check_early(
        &self,
        report: impl FnOnce(&mut Job<'_>) -> Result<Report>,
    ) -> Result<()> {
        if self.is_live() { report(&mut Job::new(|_| {})).map(drop) } else { Ok(()) }
    }

    fn tally(self, job: &mut Job<'_>, need: Need) -> Result<u64> {
        let count = |job: &mut Job<'_>, input: &_| {
            job.for_each_batch(input, Request::new(need), |_| Ok(()))
        };
        Ok(job.run_each_live(&self.inputs, count)?.iter().sum())
    }
}

impl fmt::Debug for Traces {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Traces").field("inputs", &self.inputs.sources.len()).finish()
    }
}
