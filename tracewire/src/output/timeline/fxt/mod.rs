//! A timeline as FXT, within what Perfetto reads. docs/fxt.md says what that is.

mod record;

use std::io::Write;

use fuchsia_trace::write::{Options, Writer};
use fuchsia_trace::{Argument, EventKind, Thread, ThreadState, Value};

use super::arguments::Arguments;
use super::{Omissions, arguments, shorten, write_marks};
use crate::analysis::activity::{IDLE_WEIGHT, State};
use crate::analysis::timeline::{Mark, MarkKind, MarkSink, Marks, Subject, Viewer};
use crate::engine::Input;
use crate::input::Batch;
use crate::{Error, ErrorKind, Job, Result, TimelineOptions};
use record::{MAX_NAME_BYTES, RecordWriter};

pub(crate) fn write(
    job: &mut Job<'_>,
    inputs: &[Input],
    options: &TimelineOptions,
    out: &mut dyn Write,
) -> Result<()> {
    let head = Writer::new(Vec::new(), Options::new().with_provider(1, "tracewire"));
    out.write_all(&head.and_then(Writer::finish).map_err(refused)?)?;
    write_marks(job, inputs, options, Viewer::Fxt, encode, out)?;
    Ok(out.flush()?)
}

#[cold]
fn refused(cause: fuchsia_trace::Error) -> Error {
    Error::new(ErrorKind::Output, format_args!("cannot write FXT: {cause}"))
}

fn encode(marks: &Marks, batch: &Batch, omissions: &Omissions, out: &mut Vec<u8>) -> Result<()> {
    if !marks.is_empty() {
        let mut fxt =
            Fxt { records: RecordWriter::new(std::mem::take(out)).map_err(refused)?, omissions };
        #[cfg(feature = "ctf")]
        let fast_path = fast_path(batch);
        #[cfg(not(feature = "ctf"))]
        let fast_path = |_: &mut _, _: &Mark<'_>, _| Ok(false);
        marks.replay(batch, &mut fxt, fast_path)?;
        *out = fxt.records.writer.finish().map_err(refused)?;
    }
    Ok(())
}

/// Draws the usual marks of the events of `batch`, if those are CTF's.
#[cfg(feature = "ctf")]
fn fast_path(batch: &Batch) -> impl FnMut(&mut Fxt<'_>, &Mark<'_>, usize) -> Result<bool> {
    let mut fast_path = super::ctf::FastPath::new(batch);
    move |fxt, mark, place| {
        let is_short = mark.name.len().max(mark.category.len()) <= MAX_NAME_BYTES;
        let Some(event) = fast_path.event(mark.kind, place).filter(|_| is_short) else {
            return Ok(false);
        };
        fast_path.add(&event, mark.kind, &mut fxt.records);
        let kind = match mark.kind {
            MarkKind::Begin => EventKind::DurationBegin,
            MarkKind::End => EventKind::DurationEnd,
            _ => EventKind::INSTANT,
        };
        fxt.write(kind, mark).map(|()| true)
    }
}

struct Fxt<'a> {
    records: RecordWriter,
    omissions: &'a Omissions,
}

impl MarkSink for Fxt<'_> {
    fn draw(&mut self, mark: &Mark<'_>, subject: Subject<'_>) -> Result<()> {
        if mark.name.len().max(mark.category.len()) > MAX_NAME_BYTES + '…'.len_utf8() {
            self.omissions.note_shortened();
            let [name, category] = [mark.name, mark.category].map(|text| {
                let mut text = text.as_bytes().to_vec();
                shorten(&mut text, 0, MAX_NAME_BYTES);
                String::from_utf8_lossy(&text).into_owned()
            });
            return self.draw(&Mark { name: &name, category: &category, ..*mark }, subject);
        }
        let records = &mut self.records;
        let writer = &mut records.writer;
        let (ticks, thread) =
            (mark.nanos(0)?, Thread::new(mark.track.pid.into(), mark.track.tid.into()));
        let kind = match mark.kind {
            MarkKind::NameProcess => {
                return writer.name_process(thread.pid(), mark.name).map_err(refused);
            }
            MarkKind::NameThread => return writer.name_thread(thread, mark.name).map_err(refused),
            MarkKind::Wakeup { cpu, waker, .. } => {
                let waker = waker.map(|tid| Argument::new("waker", Value::Koid(tid.into())));
                return writer
                    .thread_wakeup(ticks, cpu, thread.tid(), waker.as_slice())
                    .map_err(refused);
            }
            // The timeline knows that FXT has no tracks for these.
            MarkKind::Interrupt { .. } | MarkKind::Frequency { .. } | MarkKind::Idle { .. } => {
                return Ok(());
            }
            MarkKind::Switch { cpu, from, state, to, priorities: [_, priority] } => {
                let weights = [
                    Argument::new("incoming_weight", to.map_or(IDLE_WEIGHT, |_| priority)),
                    Argument::new("outgoing_weight", from.map_or(IDLE_WEIGHT, |_| 0)),
                ];
                let [from, to] = [from, to].map(|tid| tid.unwrap_or(0).into());
                let state = ThreadState(match state {
                    State::New => 0,
                    State::Running | State::Runnable | State::Preempted => 1,
                    State::Stopped | State::Traced => 2,
                    State::Dying => 4,
                    State::Dead => 5,
                    _ => 3,
                });
                return writer
                    .context_switch(ticks, cpu, from, state, to, &weights)
                    .map_err(refused);
            }
            MarkKind::Instant => EventKind::INSTANT,
            MarkKind::Begin => EventKind::DurationBegin,
            MarkKind::End => EventKind::DurationEnd,
            MarkKind::Complete { nanos } => EventKind::DurationComplete(mark.nanos(nanos)?),
            MarkKind::Counter(id) => EventKind::Counter(id),
            MarkKind::AsyncBegin(id) => EventKind::AsyncBegin(id),
            MarkKind::AsyncInstant(id) => EventKind::AsyncInstant(id),
            MarkKind::AsyncEnd(id) => EventKind::AsyncEnd(id),
            MarkKind::FlowBegin(id) => EventKind::FlowBegin(id),
            MarkKind::FlowStep(id) => EventKind::FlowStep(id),
            MarkKind::FlowEnd(id) => EventKind::FlowEnd(id),
        };
        if matches!(kind, EventKind::Counter(_)) {
            arguments::each(mark.kind, subject, &mut |name, value| {
                if !arguments::as_level(value).is_some_and(|level| records.add_level(name, level)) {
                    self.omissions.note_not_a_number();
                }
            });
        } else {
            arguments::each(mark.kind, subject, &mut |name, value| records.add(name, value));
        }
        self.write(kind, mark)
    }
}

impl Fxt<'_> {
    /// Writes the event of `mark`, with the arguments that were added.
    #[inline]
    fn write(&mut self, kind: EventKind, mark: &Mark<'_>) -> Result<()> {
        let thread = Thread::new(mark.track.pid.into(), mark.track.tid.into());
        self.records.write(kind, mark.nanos(0)?, thread, mark).map_err(refused)?;
        if std::mem::take(&mut self.records.is_shortened) {
            self.omissions.note_shortened();
        }
        Ok(())
    }
}
