use std::fmt;

use crate::stream::Advance;
use crate::{Error, Event, Items, Notice, NoticeKind, OwnedEvent};

type Listener = Box<dyn FnMut(&Notice) + Send>;

/// A strict reader that lends events in time order. It fails where the tracer has lost data or the
/// trace is damaged, so that a gap cannot go unnoticed. Reading can continue after such an error.
pub struct Events {
    items: Items,
    listener: Option<Listener>,
}

impl Events {
    pub(crate) fn new(items: Items) -> Self {
        Self { items, listener: None }
    }

    /// Passes every notice to `listener`. Losses and damage are then no longer errors.
    #[must_use]
    pub fn on_notice(self, listener: impl FnMut(&Notice) + Send + 'static) -> Self {
        Self { listener: Some(Box::new(listener)), ..self }
    }

    /// The next event, or `None` at the end.
    ///
    /// # Errors
    ///
    /// At each loss and each piece of damage, unless there is a [listener](Self::on_notice).
    #[inline(always)]
    #[expect(clippy::should_implement_trait, reason = "events borrow from the reader")]
    pub fn next(&mut self) -> Result<Option<Event<'_>>, Error> {
        loop {
            match self.items.advance() {
                Advance::Event | Advance::Outlier => return Ok(self.items.event()),
                Advance::Notice => self.handle_notice()?,
                Advance::Waiting => {}
                Advance::Failed => return Err(self.items.take_error()),
                Advance::End => return Ok(None),
            }
        }
    }

    /// Turns the reader into an iterator, at the cost of copying each event.
    pub fn into_owned(mut self) -> impl Iterator<Item = Result<OwnedEvent, Error>> {
        std::iter::from_fn(move || {
            self.next().map(|event| event.as_ref().map(Event::to_owned)).transpose()
        })
    }

    #[cold]
    fn handle_notice(&mut self) -> Result<(), Error> {
        match (self.items.notice(), &mut self.listener) {
            (Some(notice), Some(listener)) => listener(notice),
            (Some(notice), None)
                if matches!(notice.kind(), NoticeKind::Loss | NoticeKind::Damage) =>
            {
                return Err(notice.into());
            }
            _ => {}
        }
        Ok(())
    }
}

impl fmt::Debug for Events {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").field("items", &self.items).finish_non_exhaustive()
    }
}
