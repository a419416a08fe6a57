//! Events of any inputs as one timeline: tracks, nested slices and scheduling.
//!
//! A [`Timeline`] observes the events in order and holds all state. It makes [`Mark`]s, which need
//! no state, so that several threads can turn them into bytes.

mod frames;
mod mark;
mod marks;
mod plan;
mod scheduling;
mod slices;
mod tracks;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::activity::{
    Activity, End, Lane, Moment, Observer, Point, Purpose, Reading, Span, Switch, Threads, Wakeup,
};
use crate::engine::Input;
use crate::input::Request;
use crate::model::text::push_seconds;
use crate::{Job, Kind, Notice, Result, Severity};
pub(crate) use mark::{Mark, MarkKind, MarkSink, Subject, Track, fitting_nanos};
pub(crate) use marks::Marks;
use marks::Source;

/// What the format of a timeline can show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Viewer {
    /// It has no scheduling tracks, so switches become slices on a lane for each CPU.
    Chrome,
    Fxt,
    /// It has tracks for interrupts, frequencies and idle states too.
    Perfetto,
}

pub(crate) struct Timeline {
    viewer: Viewer,
    /// The marks that have been made since the caller last took them.
    pub(crate) marks: Marks,
    tracks: tracks::Tracks,
    cpus: scheduling::Cpus,
    slices: slices::Slices,
    frames: frames::Frames,
    /// The times of the current input that are wanted.
    range: RangeInclusive<i128>,
    /// The path and the times of each input that is done.
    extents: Vec<(PathBuf, i128, i128)>,
}

impl Timeline {
    pub(crate) fn new(viewer: Viewer, inputs: &[Input]) -> Self {
        let traces = inputs.iter().filter(|input| !input.outline().recordings.is_empty());
        Self {
            viewer,
            marks: Marks::default(),
            tracks: tracks::Tracks::new(traces.count() > 1),
            cpus: Default::default(),
            slices: Default::default(),
            frames: Default::default(),
            range: i128::MIN..=i128::MAX,
            extents: Vec::new(),
        }
    }

    /// Starts on the next input, whose batches must then be added to `activity`.
    pub(crate) fn open(
        &mut self,
        activity: &mut Activity,
        input: &Input,
        request: Request,
        job: &mut Job<'_>,
    ) -> Result<Reading> {
        let reading = activity.open(input, Self::PURPOSE, request, &job.scan, &mut job.report)?;
        (self.slices, self.frames) = Default::default();
        if reading.has_late_decisions && !input.outline().has_pipe {
            activity.dry_run((input, &reading), &job.scan, &mut self.slices.plan)?;
        }
        Ok(reading)
    }

    /// Makes the last marks of the current input.
    pub(crate) fn close(&mut self, activity: &mut Activity, input: &Input) {
        activity.close(self);
        let (outline, extent) = (input.outline(), activity.extent());
        self.close_cpus(&mut activity.threads, extent.map(|(_, last)| last));
        self.end_frame(&activity.threads);
        self.tracks.finish(&activity.threads, &mut self.marks);
        let extent = extent.filter(|_| !outline.recordings.is_empty());
        let shown =
            extent.map(|(first, last)| (outline.path.clone(), self.clip(first), self.clip(last)));
        self.extents.extend(shown);
    }

    /// Says what could not be drawn as it is in the input at `path`.
    pub(crate) fn report(&self, path: &Path, job: &mut Job<'_>) {
        let counts = [
            (self.frames.calls, "apitrace has no clock; calls laid out by number at 1 µs each"),
            (self.slices.cut, "slices ended early, as their thread or the span around them ended"),
            (self.slices.too_deep, "spans nested too deep for Perfetto, shown as instants"),
        ];
        job.note_counts(path, &counts);
    }

    /// Warns of inputs that share no time with the first. Inputs on different clocks lie so far
    /// apart that a viewer shows each as a hairline.
    pub(crate) fn report_gaps(&self, job: &mut Job<'_>) {
        let Some(((base, start, end), others)) = self.extents.split_first() else { return };
        for (path, first, _) in others.iter().filter(|(_, first, last)| first > end || last < start)
        {
            let mut offset = Vec::new();
            push_seconds(&mut offset, start - first);
            let what = format_args!(
                "it shares no time with {}; they start together if its --offset grows by {}s",
                base.display(),
                String::from_utf8_lossy(&offset),
            );
            job.report(&Notice::new(Severity::Warning, path, what));
        }
    }

    #[inline]
    fn clip(&self, time: i128) -> i128 {
        time.max(*self.range.start()).min(*self.range.end())
    }

    #[inline]
    fn track(&mut self, threads: &Threads, thread: usize) -> Track {
        self.tracks.of(threads, thread, &mut self.marks)
    }

    /// Draws a mark for an event.
    #[inline]
    fn draw(&mut self, threads: &Threads, at: &Moment<'_>, kind: MarkKind, name: &str) {
        let track = self.track(threads, at.thread);
        let mark = Mark { kind, time: at.time, track, category: at.category, name };
        self.marks.push(&mark, Source::Event(at.place));
    }

    /// Draws a mark that has neither a name nor arguments.
    #[inline]
    fn draw_bare(&mut self, kind: MarkKind, time: i128, track: Track) {
        self.marks.push(&Mark { kind, time, track, category: "", name: "" }, Source::None);
    }
}

/// Returns the id to show for a flow or an async span. The machine is mixed in, so that the ids of
/// different inputs do not collide.
fn shown_id(id: u64, machine: usize) -> u64 {
    id ^ (machine as u64).reverse_bits()
}

impl Observer for Timeline {
    const PURPOSE: Purpose = Purpose::Timeline;

    fn start(&mut self, range: RangeInclusive<i128>) {
        self.range = range;
    }

    #[inline]
    fn point(&mut self, threads: &mut Threads, at: &Moment<'_>, point: Point) {
        if !at.is_chosen {
            return;
        }
        let (own_id, is_perfetto) = (at.event.id.unwrap_or(0), self.viewer == Viewer::Perfetto);
        let id = shown_id(own_id, at.machine);
        let kind = match (point, at.event.kind) {
            (Point::Frequency { cpu, kilohertz }, _) if is_perfetto => {
                let kind =
                    MarkKind::Frequency { cpu: self.cpus.shown((at.machine, cpu)), kilohertz };
                return self.draw_bare(kind, at.time, Track::default());
            }
            (Point::Idle { cpu, state }, _) if is_perfetto => {
                let kind = MarkKind::Idle { cpu: self.cpus.shown((at.machine, cpu)), state };
                return self.draw_bare(kind, at.time, Track::default());
            }
            (_, Kind::Call) => return self.draw_call(threads, at),
            (_, Kind::Log) => {
                let line = at.event.text("message").unwrap_or_default();
                return self.draw(threads, &at.in_category("log"), MarkKind::Instant, &line);
            }
            (Point::Counter, _) | (_, Kind::Counter) => MarkKind::Counter(own_id),
            (_, Kind::AsyncInstant) => MarkKind::AsyncInstant(id),
            (_, Kind::AsyncEnd) if !is_perfetto => MarkKind::AsyncEnd(id),
            (_, Kind::FlowBegin) => MarkKind::FlowBegin(id),
            (_, Kind::FlowStep) => MarkKind::FlowStep(id),
            (_, Kind::FlowEnd) => MarkKind::FlowEnd(id),
            _ => MarkKind::Instant,
        };
        self.draw(threads, at, kind, at.event.title());
    }

    #[inline]
    fn begin(&mut self, threads: &mut Threads, at: &Moment<'_>, span: &Span) {
        self.begin_slice(threads, at, span);
    }

    fn overlap(&mut self, threads: &mut Threads, span: &Span, time: i128) {
        self.cut_slice(threads, span, time);
    }

    #[inline]
    fn end(&mut self, threads: &mut Threads, span: &Span, end: &End<'_>) {
        self.end_slice(threads, span, end);
    }

    fn switch(&mut self, threads: &mut Threads, at: &Moment<'_>, switch: &Switch) {
        self.draw_switch(threads, at, switch);
    }

    fn wakeup(&mut self, threads: &mut Threads, at: &Moment<'_>, wakeup: &Wakeup) {
        self.draw_wakeup(threads, at, wakeup);
    }

    fn gap(&mut self, threads: &mut Threads, cpu: (usize, u64), time: i128) {
        self.end_run(threads, cpu, time);
    }

    fn loss(&mut self, threads: &mut Threads, machine: usize, notice: &Notice, time: i128) {
        let name = match (notice.severity, notice.lost_events, notice.lost_packets) {
            (Severity::Damage, ..) => "Damaged data".to_owned(),
            (_, Some(events), _) => format!("Lost events: {events}"),
            (_, _, Some(packets)) => format!("Lost packets: {packets}"),
            _ => "Lost data".to_owned(),
        };
        let lane = threads.lane(machine, Lane::Losses);
        let track = self.track(threads, lane);
        let mark = Mark { kind: MarkKind::Instant, time, track, category: "loss", name: &name };
        self.marks.push(&mark, Source::Notice(Box::new(notice.clone())));
    }
}
