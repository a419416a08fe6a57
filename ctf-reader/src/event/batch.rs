use std::fmt;
use std::sync::Arc;

use crate::frame::Framed;
use crate::value::View;
use crate::{Event, Packet};

/// How many of the latest packets `push` checks for a match. Only a few streams alternate at a
/// time.
const RECENT_PACKETS: usize = 8;
/// Padding after the data, so that the last field can also be read with a single load.
pub(crate) const PADDING: [u8; 16] = [0; 16];

/// Copies of events, stored in shared buffers. A batch can be sent to another thread, and reused.
#[derive(Clone, Default)]
pub struct Batch {
    data: Vec<u8>,
    /// Only the first `used_slots` are in use. The rest is room for framing.
    tape: Vec<u64>,
    used_slots: usize,
    /// Each packet, and whether its events are guessed.
    packets: Vec<(Arc<Packet>, bool)>,
    records: Vec<Record>,
}

/// The index entry of one event.
#[derive(Clone, Copy)]
struct Record {
    framed: Framed,
    shift_bits: u64,
    first_slot: usize,
    slots: u32,
    packet: u32,
}

/// Adds events that follow the last one of a batch in its packet.
pub(crate) struct Run<'a> {
    records: &'a mut Vec<Record>,
    like: Record,
}

impl Run<'_> {
    /// `start` counts from the first free slot. Returns the number of events in the batch.
    #[inline(always)]
    pub(crate) fn push(&mut self, framed: Framed, start: usize, slots: usize) -> usize {
        let first_slot = self.like.first_slot + start;
        self.records.push(Record { framed, first_slot, slots: slots as u32, ..self.like });
        self.records.len()
    }
}

impl Batch {
    /// An empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a copy of `event`.
    #[inline]
    pub fn push(&mut self, event: &Event<'_>) {
        let View { data, tape, shift_bits } = event.view;
        let start = event.framed.body_bits.wrapping_add(shift_bits) / 8;
        let end = event.framed.end_bits.wrapping_add(shift_bits).div_ceil(8);
        let mut recent = self.packets.iter().enumerate().rev().take(RECENT_PACKETS);
        let known =
            recent.find(|(_, it)| Arc::ptr_eq(&it.0, event.packet) && it.1 == event.is_guessed);
        let packet = known.map(|(index, _)| index).unwrap_or_else(|| {
            self.packets.push((event.packet.clone(), event.is_guessed));
            self.packets.len() - 1
        });
        let shift_bits =
            shift_bits.wrapping_add(8 * self.data.len() as u64).wrapping_sub(8 * start);
        self.data.extend_from_slice(data.get(start as usize..end as usize).unwrap_or_default());
        self.add(*event.framed, tape, shift_bits, packet as u32);
    }

    #[inline]
    fn add(&mut self, framed: Framed, tape: &[u64], shift_bits: u64, packet: u32) {
        let (first_slot, slots) = (self.used_slots, tape.len() as u32);
        self.records.push(Record { framed, shift_bits, first_slot, slots, packet });
        self.used_slots += tape.len();
        self.make_room(self.used_slots);
        self.tape[first_slot..self.used_slots].copy_from_slice(tape);
    }

    #[inline]
    fn make_room(&mut self, slots: usize) {
        if self.tape.len() < slots {
            self.tape.resize(slots, 0);
        }
    }

    /// Lets `frame` add the events that follow the last one, with their slots in the free part of
    /// the tape. The tape is grown to at most `max_slots`. [`end_run`](Self::end_run) adds their
    /// bytes.
    #[inline(always)]
    pub(crate) fn extend_run(
        &mut self,
        max_slots: usize,
        frame: impl FnOnce(&mut [u64], &mut Run<'_>),
    ) {
        let Some(&last) = self.records.last() else { return };
        // This already grows geometrically, so the vector need not double it again.
        let slots = max_slots.min(2 * self.used_slots + 16);
        self.tape.reserve_exact(slots.saturating_sub(self.tape.len()));
        self.make_room(slots);
        let like = Record { first_slot: self.used_slots, ..last };
        frame(&mut self.tape[self.used_slots..], &mut Run { records: &mut self.records, like });
        self.used_slots = self.records.last().map_or(0, |it| it.first_slot + it.slots as usize);
    }

    /// Adds one event to the run. The event was framed on a separate tape.
    pub(crate) fn push_to_run(&mut self, framed: Framed, tape: &[u64]) {
        if let Some(&Record { shift_bits, packet, .. }) = self.records.last() {
            self.add(framed, tape, shift_bits, packet);
        }
    }

    pub(crate) fn end_run(&mut self, bytes: &[u8]) {
        // There may be a batch for each of thousands of streams, so padding should not double it.
        if self.data.len() < bytes.len() {
            self.data.reserve_exact(bytes.len() + PADDING.len());
        }
        self.data.extend_from_slice(bytes);
    }

    pub(crate) fn used_slots(&self) -> usize {
        self.used_slots
    }

    /// Drops the events from `first` on for whose place `keep` is false. Their bytes stay.
    pub(crate) fn retain(&mut self, first: usize, mut keep: impl FnMut(usize) -> bool) {
        let mut kept = first;
        for place in first..self.records.len() {
            self.records[kept] = self.records[place];
            kept += usize::from(keep(place));
        }
        self.records.truncate(kept);
    }

    /// The ticks of the events from `first` on.
    #[inline]
    pub(crate) fn ticks_from(&self, first: usize) -> impl Iterator<Item = u64> + Clone {
        self.records[first..].iter().map(|record| record.framed.ticks)
    }

    /// The events, in the order in which they were added.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Event<'_>> + ExactSizeIterator {
        self.records.iter().map(
            #[inline(always)]
            |record| self.event(record),
        )
    }

    /// The event at `index`.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<Event<'_>> {
        self.records.get(index).map(|record| self.event(record))
    }

    /// The number of events.
    pub fn len(&self) -> usize {
        self.records.len()
    }

    /// Returns whether the batch has no events.
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// About how much memory the events take.
    #[inline]
    pub fn size_bytes(&self) -> usize {
        self.data.len() + size_of::<u64>() * self.used_slots + size_of_val(&self.records[..])
    }

    /// Drops the events and keeps the memory.
    pub fn clear(&mut self) {
        self.data.clear();
        self.used_slots = 0;
        self.packets.clear();
        self.records.clear();
    }

    #[inline(always)]
    fn event<'a>(&'a self, record: &'a Record) -> Event<'a> {
        let view = View {
            data: &self.data,
            tape: &self.tape[record.first_slot..][..record.slots as usize],
            shift_bits: record.shift_bits,
        };
        let &(ref packet, is_guessed) = &self.packets[record.packet as usize];
        Event { packet, framed: &record.framed, view, is_guessed }
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// A copy of one event.
#[derive(Clone)]
pub struct OwnedEvent(Batch);

impl OwnedEvent {
    pub(crate) fn new(event: &Event<'_>) -> Self {
        let mut batch = Batch::new();
        batch.push(event);
        Self(batch)
    }

    /// The event, to read its fields.
    pub fn as_event(&self) -> Event<'_> {
        self.0.event(&self.0.records[0])
    }
}

impl fmt::Debug for OwnedEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_event().fmt(f)
    }
}
