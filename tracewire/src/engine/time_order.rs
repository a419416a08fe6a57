//! Sorts the events of a file whose format does not keep them in time order.
//!
//! Only the events of one lane, such as a thread, must be in order among themselves. A window of two
//! chunks sorts most of them. The few that come later than that, such as the complete event of a long
//! span, are found by a first reading, and are kept in memory until their time has come.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::Batches;
use crate::input::{Batch, Events, Visit};
use crate::model::event::Item;
use crate::{Error, Event, Kind, OwnedEvent, Result};

const BATCHES_PER_CHUNK: usize = 8;

/// A set of events that must be in order among themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Lane {
    Thread(Option<u64>, Option<u64>),
    Scheduling,
    /// The begins and ends of spans that may cross threads.
    AnyThread,
}

/// Gives the lane of an event, or `None` if its place does not matter.
type LaneOf = Arc<dyn Fn(&Event<'_>) -> Option<Lane> + Send + Sync>;

/// What a first reading has learned.
#[derive(Clone, Default)]
pub(crate) struct TimeOrder {
    /// This is `None` if the file is already in order.
    unsorted: Option<(LaneOf, Arc<LateEvents>)>,
    /// Whether the file has both complete events and begins.
    pub(crate) mixes_kinds_of_spans: bool,
}

/// The events that come too late for the window, each with whether it is chosen.
#[derive(Default)]
struct LateEvents {
    events: Vec<(OwnedEvent, bool)>,
    /// The late events of each lane, with the earliest last.
    by_lane: HashMap<Lane, Vec<Entry>>,
}

/// An item of a batch, and what it is sorted by.
#[derive(Clone, Copy)]
struct Entry {
    time: i128,
    /// Its place in the file.
    number: u64,
    /// The duration, if it is a complete event.
    duration: Option<i128>,
    lane: Lane,
    matters: bool,
    /// The number of its batch, or `None` for a late event, and its index there.
    place: (Option<usize>, usize),
}

/// The sorting window. Both readings use it, so they agree on which events are late.
struct Window {
    lane_of: LaneOf,
    /// The latest time of each lane, in all chunks but the last two.
    settled: HashMap<Lane, i128>,
    /// What is left of the chunk before the current one.
    held: Vec<Entry>,
    batches: usize,
    items: u64,
}

impl Window {
    fn new(lane_of: LaneOf) -> Self {
        Self { lane_of, settled: HashMap::default(), held: Vec::new(), batches: 0, items: 0 }
    }

    /// Calls `visit` with each item of `batch`, its entry, and whether it is a straggler.
    fn read(&mut self, batch: &Batch, mut visit: impl FnMut(Item<'_>, Entry, bool)) -> Result<()> {
        let mut place = 0;
        batch.for_each_item(&mut |item| {
            let event = match item {
                Item::Chosen(event) | Item::Unchosen(event) => event,
                Item::Label(_) => &Event::default(),
            };
            let lane = (self.lane_of)(event);
            let entry = Entry {
                time: event.time.unwrap_or(i128::MIN),
                number: self.items,
                duration: event.duration,
                lane: lane.unwrap_or(Lane::Thread(event.pid, event.tid)),
                matters: lane.is_some(),
                place: (Some(self.batches), place),
            };
            // A complete event must also come before shorter ones that start with it.
            let is_passed = |&settled: &i128| {
                entry.time < settled || entry.time == settled && entry.duration.is_some()
            };
            visit(item, entry, lane.and_then(|it| self.settled.get(&it)).is_some_and(is_passed));
            (self.items, place) = (self.items + 1, place + 1);
            Ok(())
        })?;
        self.batches += 1;
        Ok(())
    }

    /// Takes the entries of a chunk, and returns those that only late events can precede. If
    /// `is_flushed` is set, it returns all of them.
    fn advance(&mut self, mut chunk: Vec<Entry>, is_flushed: bool) -> Vec<Entry> {
        let mut ready = std::mem::take(&mut self.held);
        ready.extend(chunk.drain(..if is_flushed { chunk.len() } else { 0 }));
        for entry in ready.iter().filter(|entry| entry.matters) {
            let settled = self.settled.entry(entry.lane).or_insert(entry.time);
            *settled = entry.time.max(*settled);
        }
        let is_due = |it: &mut Entry| self.settled.get(&it.lane).is_some_and(|&due| it.time <= due);
        ready.extend(chunk.extract_if(.., is_due));
        self.held = chunk;
        ready
    }

    /// Whether a chunk ends with `batch`, the latest one. A notice ends a chunk, so that it keeps
    /// its place between events.
    fn ends_chunk(&self, batch: &Batch) -> bool {
        self.batches.is_multiple_of(BATCHES_PER_CHUNK) || !batch.notices.is_empty()
    }
}

impl TimeOrder {
    /// Does the first reading, which goes through all `batches` to find the late events.
    pub(crate) fn survey(
        batches: Batches,
        lane_of: impl Fn(&Event<'_>) -> Option<Lane> + Send + Sync + 'static,
    ) -> Result<Self> {
        let (mut window, mut chunk) = (Window::new(Arc::new(lane_of)), Vec::new());
        let (mut late_events, mut latest) = (LateEvents::default(), HashMap::default());
        let (mut is_sorted, mut has_begins, mut has_completes) = (true, false, false);
        for batch in batches {
            let batch = batch?;
            window.read(&batch, |item, entry, is_straggler| {
                let (Item::Chosen(event) | Item::Unchosen(event)) = item else { return };
                has_begins |= event.kind == Kind::Begin;
                has_completes |= event.kind == Kind::Complete;
                if is_sorted && entry.matters {
                    let before = latest.insert(entry.lane, (entry.time, entry.duration));
                    is_sorted = before.is_none_or(|(time, duration)| {
                        let is_longer = duration.is_some() && entry.duration > duration;
                        time < entry.time || time == entry.time && !is_longer
                    });
                }
                if is_straggler {
                    let place = (None, late_events.events.len());
                    late_events.events.push((event.into(), matches!(item, Item::Chosen(_))));
                    late_events
                        .by_lane
                        .entry(entry.lane)
                        .or_default()
                        .push(Entry { place, ..entry });
                } else if entry.matters {
                    chunk.push(entry);
                }
            })?;
            if window.ends_chunk(&batch) {
                window.advance(std::mem::take(&mut chunk), !batch.notices.is_empty());
            }
        }
        late_events.by_lane.values_mut().for_each(|it| it.sort_by_key(|it| Reverse(it.time)));
        Ok(Self {
            unsorted: (!is_sorted).then(|| (window.lane_of, Arc::new(late_events))),
            mixes_kinds_of_spans: has_begins && has_completes,
        })
    }

    pub(super) fn sorter(&self) -> Option<Box<Sorter>> {
        let (lane_of, late_events) = self.unsorted.clone()?;
        Some(Box::new(Sorter {
            window: Window::new(lane_of),
            waiting: late_events.by_lane.clone(),
            late_events,
            sources: Vec::new(),
            first_source: 0,
            error: None,
            has_ended: false,
        }))
    }
}

/// The second reading, which yields the events in order.
pub(super) struct Sorter {
    window: Window,
    late_events: Arc<LateEvents>,
    waiting: HashMap<Lane, Vec<Entry>>,
    /// The events of the batches in the window, and the number of the first of those.
    sources: Vec<Option<Arc<dyn Events>>>,
    first_source: usize,
    /// An error that is returned after the events that came before it.
    error: Option<Error>,
    has_ended: bool,
}

impl Sorter {
    pub(super) fn next(
        &mut self,
        batches: &mut impl Iterator<Item = Result<Batch>>,
    ) -> Result<Option<Batch>> {
        if self.has_ended {
            return self.error.take().map_or(Ok(None), Err);
        }
        let (mut sorted, mut chunk, earlier) = (Batch::default(), Vec::new(), self.sources.len());
        loop {
            let next = batches.next().and_then(|it| it.map_err(|it| self.error = Some(it)).ok());
            let Some(batch) = next else {
                self.has_ended = true;
                break;
            };
            self.window.read(&batch, |_, entry, is_straggler| {
                chunk.extend((!is_straggler).then_some(entry));
            })?;
            let ends_chunk = self.window.ends_chunk(&batch);
            self.sources.push(batch.events.map(Arc::from));
            sorted.count += batch.count;
            sorted.size_bytes += batch.size_bytes;
            sorted.notices = batch.notices;
            if ends_chunk {
                break;
            }
        }
        let mut entries = self.window.advance(chunk, self.has_ended || !sorted.notices.is_empty());
        self.add_stragglers(&mut entries);
        sort(&mut entries);
        let place = |Entry { place: (batch, place), .. }: Entry| {
            (batch.map_or(self.sources.len(), |batch| batch - self.first_source), place)
        };
        let order = entries.into_iter().map(place).collect();
        let late_events = Some(self.late_events.clone() as Arc<dyn Events>);
        let sources = self.sources.iter().cloned().chain([late_events]).collect();
        sorted.events = Some(Box::new(Sorted { sources, order }));
        self.first_source += self.sources.drain(..earlier).len();
        Ok(Some(sorted))
    }

    /// Adds the late events whose time has come.
    fn add_stragglers(&mut self, entries: &mut Vec<Entry>) {
        let mut due = Vec::new();
        for lane in entries.iter().map(|entry| entry.lane) {
            if let Some(waiting) = self.waiting.get_mut(&lane)
                && let Some(&settled) = self.window.settled.get(&lane)
            {
                due.extend(std::iter::from_fn(|| waiting.pop_if(|it| it.time <= settled)));
            }
        }
        entries.append(&mut due);
    }
}

/// Events of one time stay in the order of the file, but a complete event goes before the shorter
/// ones of its thread, which lie inside it.
fn sort(entries: &mut [Entry]) {
    entries.sort_by_key(|entry| (entry.time, entry.number));
    for tied in entries.chunk_by_mut(|a, b| a.time == b.time).filter(|tied| tied.len() > 1) {
        let mut lanes = HashMap::<_, Vec<usize>>::default();
        for (place, entry) in tied.iter().enumerate().filter(|it| it.1.duration.is_some()) {
            lanes.entry(entry.lane).or_default().push(place);
        }
        for places in lanes.values() {
            let mut completes: Vec<_> = places.iter().map(|&place| tied[place]).collect();
            completes.sort_by_key(|entry| Reverse(entry.duration));
            places.iter().zip(completes).for_each(|(&place, entry)| tied[place] = entry);
        }
    }
}

struct Sorted {
    sources: Vec<Option<Arc<dyn Events>>>,
    /// For each item, the index of its source and its index in that source.
    order: Vec<(usize, usize)>,
}

impl Events for Sorted {
    fn len(&self) -> usize {
        self.order.len()
    }

    fn visit(&self, places: Range<usize>, visit: &mut Visit<'_>) -> Result<()> {
        self.order[places].iter().try_for_each(|&(source, place)| {
            self.sources[source].as_ref().map_or(Ok(()), |it| it.visit(place..place + 1, visit))
        })
    }
}

impl Events for LateEvents {
    fn len(&self) -> usize {
        self.events.len()
    }

    fn visit(&self, places: Range<usize>, visit: &mut Visit<'_>) -> Result<()> {
        let mut events = self.events[places].iter();
        events.try_for_each(|(event, is_chosen)| visit(Item::of(&event.as_event(), *is_chosen)))
    }
}
