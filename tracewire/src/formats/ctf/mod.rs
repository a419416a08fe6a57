//! The Common Trace Format.

mod info;
mod inputs;
pub(crate) mod metadata;
mod pipeline;
mod reading;
mod tally;
mod text;
mod view;

use std::io::Write;
use std::ops::ControlFlow;
use std::path::PathBuf;

use ctf_reader::Trace;

use super::Driver;
use crate::source::{Item, LineFormat, Sink, Source};
use crate::{Format, Info, Job, Notice, PrintOptions, Progress, Result, Selection};
pub(crate) use inputs::Inputs;
use pipeline::Formatter;
use reading::{Next, Reading};
use view::Viewer;

pub(super) const DRIVER: Driver = Driver {
    format: Format::Ctf,
    sniff: inputs::sniff,
    open: inputs::open_file,
    limits: &["depth", "fields", "metadata-size", "record-size", "elements", "decompressed-size"],
};

pub(crate) struct CtfSource {
    trace: Trace,
    /// The directories that were searched, from which traces take their names.
    roots: Vec<PathBuf>,
    wants_intersection: bool,
    progress: Progress,
}

impl Source for CtfSource {
    fn scan(&mut self, wanted: &Selection, sink: &mut Sink<'_>) -> Result<()> {
        let mut reading = self.read(wanted, u64::MAX)?;
        let mut viewer = Viewer::default();
        let mut has_started = false;
        loop {
            let start = reading.start_time.filter(|_| !std::mem::replace(&mut has_started, true));
            let flow = match start {
                Some(time) => sink(Item::Start(time))?,
                None => match reading.next()? {
                    Next::Event(event) => viewer.view(&event, |event| sink(Item::Event(event)))?,
                    Next::Notice(notice) => sink(Item::Notice(&notice))?,
                    Next::Waiting | Next::Skipped => ControlFlow::Continue(()),
                    Next::End => ControlFlow::Break(()),
                },
            };
            if flow.is_break() {
                return Ok(());
            }
        }
    }

    fn info(&mut self, job: &mut Job<'_>) -> Result<Vec<Info>> {
        info::describe(self, job)
    }

    fn count(&mut self, job: &mut Job<'_>) -> Result<u64> {
        tally::count(self, job)
    }

    fn check(&mut self, job: &mut Job<'_>) -> Result<u64> {
        tally::check(self, job)
    }

    fn print(
        &mut self,
        job: &mut Job<'_>,
        options: &PrintOptions,
        out: &mut dyn Write,
    ) -> Result<()> {
        pipeline::write(self, job, &|| text::Printer::new(options, &self.roots), out)
    }

    fn write_lines(
        &mut self,
        job: &mut Job<'_>,
        format: LineFormat,
        out: &mut dyn Write,
    ) -> Result<()> {
        pipeline::write(self, job, &|| Lines { viewer: Viewer::default(), format }, out)
    }
}

impl CtfSource {
    fn has_pipe(&self) -> bool {
        self.trace.streams().iter().any(|stream| stream.size_bytes().is_none())
    }

    fn read(&self, wanted: &Selection, limit: u64) -> Result<Reading> {
        let (select, times) = reading::select(self, wanted)?;
        Ok(Reading::new(&select, times, limit, &self.progress))
    }
}

/// Formats CTF events as those of any format.
struct Lines {
    viewer: Viewer,
    format: LineFormat,
}

impl Formatter for Lines {
    #[inline]
    fn event(&mut self, event: &ctf_reader::Event<'_>, out: &mut Vec<u8>) {
        self.viewer.view(event, |event| (self.format)(event, out));
    }

    fn notice(&mut self, notice: &Notice, out: &mut Vec<u8>) {
        notice.as_event().inspect(|mark| (self.format)(mark, out));
    }
}
