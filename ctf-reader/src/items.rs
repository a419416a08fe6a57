//! Merges the streams by time, an event at a time.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::fmt;

use crate::stream::{ALL_TIME, Advance, Cursor};
use crate::{Error, Event, Notice};

/// An event, a notice or a pause that the reader has reached.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Item<'a> {
    /// An event.
    Event(Event<'a>),
    /// A warning, a loss or damage.
    Notice(&'a Notice),
    /// The next call may wait for a pipe, so this is the moment to flush output.
    Waiting,
}

/// Lends the events of several streams in time order, and the notices among them.
pub struct Items {
    lanes: Vec<Cursor>,
    /// The other lanes, each with an event that is not yet delivered.
    waiting: BinaryHeap<Reverse<(i128, usize)>>,
    /// The lane to advance next. Out of range before the first and after the last.
    current: usize,
    /// How many lanes have been advanced at all.
    started: usize,
    has_range: bool,
    opening_notices: VecDeque<Notice>,
    notice: Option<Notice>,
}

impl Items {
    pub(crate) fn new(lanes: Vec<Cursor>, opening_notices: &[Notice]) -> Self {
        Self {
            waiting: BinaryHeap::with_capacity(lanes.len()),
            current: if opening_notices.is_empty() { 0 } else { usize::MAX },
            started: 1,
            has_range: lanes.iter().any(|lane| lane.times != ALL_TIME),
            opening_notices: opening_notices.iter().cloned().collect(),
            notice: None,
            lanes,
        }
    }

    /// The next item, or `None` at the end.
    ///
    /// # Errors
    ///
    /// Only if nothing more can be read, as when a key is missing. Damage is an [`Item::Notice`].
    #[inline(always)]
    #[expect(clippy::should_implement_trait, reason = "items borrow from the reader")]
    pub fn next(&mut self) -> Result<Option<Item<'_>>, Error> {
        match self.advance() {
            Advance::Event | Advance::Outlier => Ok(self.event().map(Item::Event)),
            Advance::Notice => Ok(self.notice.as_ref().map(Item::Notice)),
            Advance::Waiting => Ok(Some(Item::Waiting)),
            Advance::Failed => Err(self.take_error()),
            Advance::End => Ok(None),
        }
    }

    /// Returns how many bytes have been read, out of the streams' total
    /// [size](crate::Stream::size_bytes).
    pub fn read_bytes(&self) -> u64 {
        self.lanes.iter().map(Cursor::read_bytes).sum()
    }

    #[inline(always)]
    pub(crate) fn event(&self) -> Option<Event<'_>> {
        self.lanes.get(self.current)?.event()
    }

    pub(crate) fn notice(&self) -> Option<&Notice> {
        self.notice.as_ref()
    }

    #[cold]
    pub(crate) fn take_error(&mut self) -> Error {
        let error = self.lanes.drain(..).find_map(|lane| lane.error);
        self.waiting.clear();
        error.unwrap_or_else(|| Error::new(crate::ErrorKind::Io, "".as_ref(), "reading has failed"))
    }

    /// This function is not inlined, because it would compete with its caller for registers.
    #[inline(never)]
    pub(crate) fn advance(&mut self) -> Advance {
        loop {
            let is_alone = self.lanes.len() == 1;
            let advance = match self.lanes.get_mut(self.current) {
                Some(lane) => lane.advance(),
                None => Advance::End,
            };
            if advance == Advance::Event && !self.has_range && self.started >= self.lanes.len() {
                if !is_alone {
                    self.take_earliest();
                }
                return Advance::Event;
            }
            if let Some(advance) = self.settle(advance) {
                return advance;
            }
        }
    }

    /// Switches to another lane if that lane's event comes before the current one.
    #[inline(always)]
    fn take_earliest(&mut self) {
        let key = (self.lanes[self.current].time(), self.current);
        if self.waiting.peek().is_some_and(|earliest| earliest.0 < key)
            && let Some(mut earliest) = self.waiting.peek_mut()
        {
            self.current = std::mem::replace(&mut earliest.0, key).1;
        }
    }

    /// Handles every outcome other than a plain event. `None` means that the caller must advance
    /// again.
    #[inline(never)]
    fn settle(&mut self, advance: Advance) -> Option<Advance> {
        let have_all_started = self.started >= self.lanes.len();
        let Some(cursor) = self.lanes.get_mut(self.current) else {
            self.notice = self.opening_notices.pop_front();
            if self.notice.is_some() && self.opening_notices.is_empty() {
                self.current = 0;
            }
            return Some(if self.notice.is_some() { Advance::Notice } else { Advance::End });
        };
        match advance {
            Advance::Event if cursor.times.contains(&cursor.time()) && have_all_started => {
                self.take_earliest();
                Some(Advance::Event)
            }
            Advance::Event => self.place_event(),
            Advance::Outlier => cursor.times.contains(&cursor.time()).then_some(advance),
            Advance::Notice => {
                self.notice = cursor.take_notice();
                self.notice.as_ref().map(|_| Advance::Notice)
            }
            Advance::End => self.next_lane(),
            Advance::Waiting | Advance::Failed => Some(advance),
        }
    }

    /// Handles an event that is outside the time range, or that must wait until every lane has
    /// started.
    fn place_event(&mut self) -> Option<Advance> {
        let cursor = &self.lanes[self.current];
        if cursor.times.contains(&cursor.time()) {
            self.waiting.push(Reverse((cursor.time(), self.current)));
        } else if !cursor.has_passed_range() {
            return None;
        }
        self.next_lane()
    }

    /// Leaves the current lane for one that has not started, or else for the earliest.
    fn next_lane(&mut self) -> Option<Advance> {
        if self.started < self.lanes.len() {
            (self.current, self.started) = (self.started, self.started + 1);
            return None;
        }
        let earliest = self.waiting.pop();
        self.current = earliest.map_or(usize::MAX, |Reverse((_, lane))| lane);
        Some(if earliest.is_some() { Advance::Event } else { Advance::End })
    }
}

impl fmt::Debug for Items {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Items").field("streams", &self.lanes.len()).finish_non_exhaustive()
    }
}
