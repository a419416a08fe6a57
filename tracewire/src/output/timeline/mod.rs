//! Timelines for viewers. The marks are worked out in order, and become bytes on any thread.

mod arguments;
pub(crate) mod chrome;
#[cfg(feature = "ctf")]
mod ctf;
#[cfg(feature = "fxt")]
pub(crate) mod fxt;
pub(crate) mod pftrace;

use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Buffers, costs};
use crate::analysis::activity::{Activity, Purpose};
use crate::analysis::timeline::{Marks, Timeline, Viewer};
use crate::engine::{Input, Pass};
use crate::input::{Batch, Request};
use crate::model::pool::Pool;
use crate::{Job, Result, TimelineOptions};

/// Appends the marks of a batch to a buffer, as bytes that do not depend on other batches.
type Encode = fn(&Marks, &Batch, &Omissions, &mut Vec<u8>) -> Result<()>;

/// Counts what could not be written as it is, on any thread.
#[derive(Debug, Default)]
struct Omissions {
    shortened: AtomicU64,
    not_numbers: AtomicU64,
}

impl Omissions {
    fn note_shortened(&self) {
        self.shortened.fetch_add(1, Relaxed);
    }

    fn note_not_a_number(&self) {
        self.not_numbers.fetch_add(1, Relaxed);
    }

    fn report(&self, path: &Path, job: &mut Job<'_>) {
        let counts = [
            (&self.shortened, "names and values that were too long, and end in `…`"),
            (&self.not_numbers, "values of counters that are no numbers or have no room, left out"),
        ];
        job.note_counts(path, &counts.map(|(count, what)| (count.swap(0, Relaxed), what)));
    }
}

/// Writes the marks of all `inputs`.
fn write_marks(
    job: &mut Job<'_>,
    inputs: &[Input],
    options: &TimelineOptions,
    viewer: Viewer,
    encode: Encode,
    out: &mut dyn Write,
) -> Result<()> {
    options.check(inputs, &mut job.report)?;
    let (mut activity, mut timeline) = (Activity::new(options), Timeline::new(viewer, inputs));
    let omissions = Arc::new(Omissions::default());
    let (pool, buffers) = (Pool::<Marks>::default(), Buffers::default());
    for input in inputs {
        // Each batch defines its strings again, so smaller batches would make a larger file.
        let request = Request { batch_events: 4096, ..Request::events(costs::TIMELINE) };
        let reading = timeline.open(&mut activity, input, request, job)?;
        let batches = reading.batches(&job.scan, input);
        let mut pass = Pass::new(batches, reading.request.batch_bytes(), &job.scan.executor);
        let mut prepare = |batch: &mut Batch| {
            let (mut marks, omissions) = (pool.take(), omissions.clone());
            activity.add(batch, &mut timeline)?;
            marks.clear();
            std::mem::swap(&mut *marks, &mut timeline.marks);
            Ok(buffers.fill(move |batch, bytes| encode(&marks, batch, &omissions, bytes)))
        };
        while let Some(bytes) = pass.next(&mut job.report, &mut prepare)? {
            out.write_all(&bytes).and_then(|()| out.flush())?;
        }
        timeline.close(&mut activity, input);
        let mut bytes = Vec::new();
        encode(&std::mem::take(&mut timeline.marks), &Batch::default(), &omissions, &mut bytes)?;
        out.write_all(&bytes)?;
        omissions.report(&input.outline().path, job);
        activity.report(input, Purpose::Timeline, job)?;
        timeline.report(&input.outline().path, job);
    }
    timeline.report_gaps(job);
    Ok(())
}

/// Cuts the UTF-8 text from `start` on down to about `max_bytes`, and says whether it had to.
fn shorten(text: &mut Vec<u8>, start: usize, max_bytes: usize) -> bool {
    let is_long = text.len() - start > max_bytes;
    if is_long {
        let is_boundary = |&at: &usize| text[at] & 0xc0 != 0x80;
        text.truncate((start..=start + max_bytes).rev().find(is_boundary).unwrap_or(start));
        text.extend_from_slice("…".as_bytes());
    }
    is_long
}
