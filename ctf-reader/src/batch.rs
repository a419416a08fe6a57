use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::frame::Framed;
use crate::value::View;
use crate::{Event, Packet};

/// Events of a few streams take turns, so only the latest packets are looked at again.
const RECENT_PACKETS: usize = 8;

/// Copies of events, in shared buffers. It can go to another thread, and be used again.
#[derive(Clone, Default)]
pub struct Batch {
    data: Vec<u8>,
    tape: Vec<u64>,
    packets: Vec<Arc<Packet>>,
    records: Vec<Record>,
}

#[derive(Clone)]
struct Record {
    framed: Framed,
    packet: usize,
    tape: Range<usize>,
    shift_bits: u64,
    is_guessed: bool,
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
            recent.find(|(_, packet)| Arc::ptr_eq(packet, event.packet)).map(|(index, _)| index);
        let packet = known.unwrap_or_else(|| {
            self.packets.push(event.packet.clone());
            self.packets.len() - 1
        });
        self.records.push(Record {
            framed: *event.framed,
            packet,
            tape: self.tape.len()..self.tape.len() + tape.len(),
            shift_bits: shift_bits.wrapping_add(8 * self.data.len() as u64).wrapping_sub(8 * start),
            is_guessed: event.is_guessed,
        });
        self.data.extend_from_slice(data.get(start as usize..end as usize).unwrap_or_default());
        self.tape.extend_from_slice(tape);
    }

    /// The events, in the order in which they were added.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Event<'_>> + ExactSizeIterator {
        self.records.iter().map(|record| self.event(record))
    }

    /// The event at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Option<Event<'_>> {
        self.records.get(index).map(|record| self.event(record))
    }

    /// The number of events.
    pub fn len(&self) -> usize {
        self.records.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// About how much memory the events take.
    #[inline]
    pub fn size_bytes(&self) -> usize {
        self.data.len() + size_of_val(&self.tape[..]) + size_of_val(&self.records[..])
    }

    /// Drops the events and keeps the memory.
    pub fn clear(&mut self) {
        self.data.clear();
        self.tape.clear();
        self.packets.clear();
        self.records.clear();
    }

    #[inline(always)]
    fn event<'a>(&'a self, record: &'a Record) -> Event<'a> {
        let view = View {
            data: &self.data,
            tape: &self.tape[record.tape.clone()],
            shift_bits: record.shift_bits,
        };
        let packet = &self.packets[record.packet];
        Event {
            packet,
            plan: packet.plan.class(record.framed.class),
            framed: &record.framed,
            view,
            is_guessed: record.is_guessed,
        }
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
