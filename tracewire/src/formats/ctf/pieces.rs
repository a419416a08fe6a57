//! Any [`Piecework`] on several threads.

use super::CtfSource;
use super::pipeline::{self, Load, Worker};
use super::view::Viewer;
use crate::source::{Deliver, Piecework, Pieceworkers};
use crate::{Job, Result};

pub(super) fn work(
    source: &CtfSource,
    job: &mut Job<'_>,
    workers: &Pieceworkers<'_>,
    deliver: &mut Deliver<'_>,
) -> Result<()> {
    let mut reading = source.read(&job.selection, job.events_left())?;
    let worker = || Viewing { viewer: Viewer::without_ids(), work: workers() };
    pipeline::run(&mut reading, job, &mut (), &worker, deliver)?;
    job.spend(reading.count);
    Ok(())
}

struct Viewing<'a> {
    viewer: Viewer,
    work: Box<dyn Piecework + 'a>,
}

impl Worker for Viewing<'_> {
    type Shared = ();

    fn in_turn(&mut self, (): &mut (), _: &Load) -> Result<()> {
        Ok(())
    }

    fn work(&mut self, load: &Load, out: &mut Vec<u8>) -> Result<()> {
        for event in load.events.iter() {
            self.viewer.view(&event, |event| self.work.add(event))?;
        }
        if let Some(loss) = load.notice.as_ref().and_then(|notice| notice.as_event()) {
            self.work.add(&loss)?;
        }
        self.work.take_piece(out)
    }
}
