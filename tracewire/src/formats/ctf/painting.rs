//! A timeline on several threads: they take turns at the timeline, and paint its marks side by side.

use std::io::Write;
use std::ops::Range;

use super::CtfSource;
use super::pipeline::{self, Load, Worker};
use super::view::Viewer;
use crate::job::Offer;
use crate::timeline::{Canvas, Mark, Painter, Painters, Subject, Timeline};
use crate::{Job, Notice, Result};

pub(super) fn paint(
    source: &CtfSource,
    job: &mut Job<'_>,
    timeline: &mut Timeline,
    painters: &Painters<'_>,
    out: &mut dyn Write,
) -> Result<()> {
    let mut reading = source.read(&job.selection, job.events_left())?;
    let worker =
        || Painting { viewer: Viewer::default(), sketch: Sketch::default(), painter: painters() };
    pipeline::run(&mut reading, job, timeline, &worker, &mut |piece| Ok(out.write_all(piece)?))?;
    job.spend(reading.count);
    Ok(())
}

struct Painting<'a> {
    viewer: Viewer,
    sketch: Sketch,
    painter: Box<dyn Painter + 'a>,
}

/// The marks of one batch.
#[derive(Default)]
struct Sketch {
    marks: Vec<Kept>,
    text: String,
    /// The place in the batch of the event that the timeline is at.
    event: usize,
}

struct Kept {
    mark: Mark<'static>,
    category: Range<usize>,
    name: Range<usize>,
    subject: KeptSubject,
}

enum KeptSubject {
    None,
    Event(usize),
    Notice(Box<Notice>),
}

impl Canvas for Sketch {
    fn draw(&mut self, mark: &Mark<'_>, subject: Subject<'_>) -> Result<()> {
        let mut keep = |text: &str| {
            self.text.push_str(text);
            self.text.len() - text.len()..self.text.len()
        };
        let (category, name) = (keep(mark.category), keep(mark.name));
        let subject = match subject {
            Subject::None => KeptSubject::None,
            Subject::Event(_) => KeptSubject::Event(self.event),
            Subject::Notice(notice) => KeptSubject::Notice(Box::new(notice.clone())),
        };
        let Mark { stroke, time, track, .. } = *mark;
        let mark = Mark { stroke, time, track, category: "", name: "" };
        self.marks.push(Kept { mark, category, name, subject });
        Ok(())
    }
}

impl Worker for Painting<'_> {
    type Shared = Timeline;

    fn in_turn(&mut self, timeline: &mut Timeline, load: &Load) -> Result<()> {
        self.sketch.marks.clear();
        self.sketch.text.clear();
        for (place, (event, &is_chosen)) in load.events.iter().zip(&load.are_chosen).enumerate() {
            self.sketch.event = place;
            self.viewer.view(&event, |event| {
                let offer = if is_chosen { Offer::Chosen(event) } else { Offer::Unchosen(event) };
                timeline.add(offer, &mut self.sketch)
            })?;
        }
        load.notice.iter().try_for_each(|it| timeline.add(Offer::Notice(it), &mut self.sketch))
    }

    fn work(&mut self, load: &Load, out: &mut Vec<u8>) -> Result<()> {
        let Self { viewer, sketch: Sketch { marks, text, .. }, painter } = self;
        for Kept { mark, category, name, subject } in marks.iter() {
            let mark =
                &Mark { category: &text[category.clone()], name: &text[name.clone()], ..*mark };
            match subject {
                KeptSubject::None => painter.draw(mark, Subject::None)?,
                KeptSubject::Notice(notice) => painter.draw(mark, Subject::Notice(notice))?,
                KeptSubject::Event(place) => {
                    let Some(event) = load.events.get(*place) else { continue };
                    viewer.view_arguments(&event, |event| {
                        painter.draw(mark, Subject::Event(event))
                    })?;
                }
            }
        }
        painter.take_piece(out)
    }
}
