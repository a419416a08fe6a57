//! The marks of one batch, kept until a thread is free to encode them.

use std::ops::Range;

use super::{Mark, MarkSink, Subject};
use crate::input::Batch;
use crate::model::event::Item;
use crate::{Notice, Result};

#[derive(Default)]
pub(crate) struct Marks {
    marks: Vec<Kept>,
    text: String,
}

struct Kept {
    mark: Mark<'static>,
    category: Range<usize>,
    name: Range<usize>,
    source: Source,
}

/// Where the arguments of a mark will be found.
pub(super) enum Source {
    None,
    /// At this place in the batch.
    Event(usize),
    Notice(Box<Notice>),
}

impl Marks {
    pub(crate) fn clear(&mut self) {
        self.marks.clear();
        self.text.clear();
    }

    #[inline]
    pub(super) fn push(&mut self, mark: &Mark<'_>, source: Source) {
        let mut keep = |text: &str| {
            self.text.push_str(text);
            self.text.len() - text.len()..self.text.len()
        };
        let (category, name) = (keep(mark.category), keep(mark.name));
        let Mark { kind, time, track, .. } = *mark;
        let mark = Mark { kind, time, track, category: "", name: "" };
        self.marks.push(Kept { mark, category, name, source });
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.marks.is_empty()
    }

    /// Gives `sink` the marks, with their subjects from the `batch` that they were made of.
    /// `fast_path` may draw the mark of the event at a place itself, and returns whether it has.
    #[inline]
    pub(crate) fn replay<S: MarkSink>(
        &self,
        batch: &Batch,
        sink: &mut S,
        mut fast_path: impl FnMut(&mut S, &Mark<'_>, usize) -> Result<bool>,
    ) -> Result<()> {
        for Kept { mark, category, name, source } in &self.marks {
            let mark = &Mark {
                category: &self.text[category.clone()],
                name: &self.text[name.clone()],
                ..*mark
            };
            if matches!(*source, Source::Event(place) if fast_path(sink, mark, place)?) {
                continue;
            }
            match (source, &batch.events) {
                (Source::Notice(notice), _) => sink.draw(mark, Subject::Notice(notice))?,
                (&Source::Event(place), Some(events)) => {
                    events.visit_arguments(place, &mut |item| match item {
                        Item::Chosen(event) | Item::Unchosen(event) => {
                            sink.draw(mark, Subject::Event(event))
                        }
                        Item::Label(_) => Ok(()),
                    })?
                }
                _ => sink.draw(mark, Subject::None)?,
            }
        }
        Ok(())
    }
}
