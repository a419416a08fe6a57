//! Frames events into packets, and gathers packets into batches.
//!
//! A kill can cut a write short, but only where a page of the file ends, and babeltrace2 refuses a
//! trace that ends inside a packet. So no packet crosses the end of a page, unless one event is
//! larger than that.

use std::fmt::Display;
use std::format_args;
use std::ops::Range;
use std::sync::Arc;
use std::vec::Vec;

use ctf_core::__private::{Around, Cause, Encoder, Format, Place};
use ctf_core::ByteOrder;

use super::classes::Class;
use super::clock::FastClock;
use super::directory::Files;
use super::session::Session;
use crate::framer::{Framer, PacketFields, Stamp};
use crate::{CtfType, RawStr, Sink};

pub(super) const PAGE_BYTES: usize = 4096;
const MAX_NAME_BYTES: usize = 127;
/// An upper bound on the size of a packet's headers plus an event header.
const HEADROOM_BYTES: usize = 256;

/// The context of a packet, with the names that LTTng gives the same fields.
#[derive(CtfType)]
#[ctf(crate = crate)]
pub(super) struct PacketContext<'a> {
    vpid: u32,
    vtid: u32,
    procname: RawStr<'a>,
}

/// What the trace says of a thread.
#[derive(Clone, Copy)]
pub(super) struct Thread {
    /// A nonzero number that no other thread of the process ever has.
    pub(super) number: u64,
    id: u32,
    name: [u8; MAX_NAME_BYTES],
    name_bytes: usize,
}

impl Thread {
    pub(super) fn new(number: u64, id: u32, whole_name: &str) -> Self {
        let name_bytes =
            (0..=MAX_NAME_BYTES).rfind(|&end| whole_name.is_char_boundary(end)).unwrap_or(0);
        let mut name = [0; MAX_NAME_BYTES];
        name[..name_bytes].copy_from_slice(&whole_name.as_bytes()[..name_bytes]);
        Self { number, id, name, name_bytes }
    }
}

/// Whole packets that go to a file in one write.
pub(super) struct Batch<B> {
    pub(super) bytes: B,
    pub(super) last_packet_offset: usize,
    pub(super) events: u64,
    pub(super) end_time: u64,
}

impl<B> Batch<B> {
    /// The same batch with its bytes in another form.
    pub(super) fn with<Other>(&self, bytes: Other) -> Batch<Other> {
        let Self { last_packet_offset, events, end_time, .. } = *self;
        Batch { bytes, last_packet_offset, events, end_time }
    }
}

pub(super) struct Stream {
    framer: Framer,
    clock: FastClock,
    begin_time: u64,
    /// The thread whose events the latest packet has.
    thread: Thread,
    buffer: Vec<u8>,
    /// The room of the open packet in the buffer. If none is open, it is empty, and starts where the
    /// closed ones end.
    packet: Range<usize>,
    last_packet_offset: usize,
    /// The events in the buffer, and the sequence number of its first packet.
    events: u64,
    first_sequence: u64,
    /// The count of discarded events in the latest packet that was stored.
    counted: u64,
    files: Files,
    session: Arc<Session>,
}

impl Stream {
    pub(super) fn new(session: Arc<Session>, id: u64) -> Self {
        let mut clock = session.clock.clone();
        Self {
            framer: Framer::new(session.wire.clone(), id),
            begin_time: clock.now(),
            clock,
            thread: Thread::new(0, 0, ""),
            buffer: Vec::new(),
            packet: 0..0,
            last_packet_offset: 0,
            events: 0,
            first_sequence: 0,
            counted: 0,
            files: Files::new(id),
            session,
        }
    }

    /// Adds an event if the open packet is that of the thread with this number, and has room.
    #[inline]
    pub(super) fn append_quickly(
        &mut self,
        thread: u64,
        class: &Class,
        fields: &[u8],
        size_bits: u64,
    ) -> bool {
        if self.thread.number != thread || class.alignment_bits > 8 {
            return false;
        }
        let stamp = (class.id, self.clock.now());
        let Some(packet) = self.buffer.get_mut(self.packet.clone()) else { return false };
        let is_written = self.framer.append_encoded(packet, stamp, fields, size_bits);
        self.events += u64::from(is_written);
        is_written
    }

    pub(super) fn append(
        &mut self,
        thread: &Thread,
        class: &Class,
        fields: &[u8],
        size_bits: u64,
    ) -> bool {
        if let Some(why) = &class.refusal {
            self.discard(thread, 1, why);
            return false;
        }
        if size_bits / 8 > self.session.max_event_bytes {
            let why = "is more than half of the cap on the total size";
            self.discard(thread, 1, &format_args!("an event of {} bytes {why}", size_bits / 8));
            return false;
        }
        let time = self.clock.now();
        self.open_for(thread, time);
        let mut new_packets = 0;
        loop {
            let stamp = Stamp { id: class.id, time, members: 0, lacks: |_| false };
            let packet = &mut self.buffer[self.packet.clone()];
            if self
                .framer
                .append(packet, stamp, |out| {
                    Format::PLAIN.blame(copy(out, class, fields, size_bits))
                })
                .is_ok()
            {
                self.events += 1;
                return true;
            }
            // While writes fail, each new packet starts at the same place and has no more room.
            if self.framer.is_empty() && (self.packet.len() >= PAGE_BYTES || new_packets > 1) {
                let needed_bytes = (size_bits / 8 + class.alignment_bits / 8) as usize;
                self.set_room(
                    self.packet.len() + needed_bytes.next_multiple_of(PAGE_BYTES).max(PAGE_BYTES),
                );
            } else {
                self.close::<true>();
                self.open(time);
                new_packets += 1;
            }
        }
    }

    /// Counts events that are lost.
    pub(super) fn discard(&mut self, thread: &Thread, events: u64, why: &dyn Display) {
        let time = self.clock.now();
        self.open_for(thread, time);
        self.framer.discarded += events;
        self.session.note_loss(events, why);
    }

    /// Hands the session all events, and the count of those that were discarded.
    pub(super) fn flush(&mut self) {
        self.close_early();
        self.submit();
        if self.uncounted() > 0 {
            let time = self.clock.now();
            self.open(time);
            self.close_early();
            self.submit();
        }
        if self.uncounted() > 0 {
            self.files.amend_discarded(self.framer.discarded_offset(), self.framer.discarded);
        }
        self.files.close_if_removed();
    }

    pub(super) fn has_file(&self) -> bool {
        self.files.is_open()
    }

    /// How many discarded events no stored packet counts.
    pub(super) fn uncounted(&self) -> u64 {
        self.framer.discarded - self.counted
    }

    /// Adds discarded events that other streams could not store to this stream's count.
    pub(super) fn count_for_others(&mut self, events: u64) {
        self.framer.discarded += events;
        self.flush();
    }

    fn open_for(&mut self, thread: &Thread, time: u64) {
        if self.thread.number != thread.number {
            self.close_early();
            self.thread = *thread;
        }
        if self.packet.is_empty() {
            self.open(time);
        }
    }

    fn open(&mut self, time: u64) {
        if self.packet.start + PAGE_BYTES > self.session.batch_bytes {
            self.submit();
        }
        // Readers count losses between consecutive packets, so they give no count for the first. A
        // stream therefore starts with an empty packet, even if its first writes failed.
        if self.framer.sequence == 0 {
            let discarded = std::mem::take(&mut self.framer.discarded);
            self.open_in_page(self.begin_time);
            self.close_early();
            self.framer.discarded = discarded;
        }
        self.open_in_page(time);
    }

    /// Opens a packet that reaches to the end of its page.
    fn open_in_page(&mut self, time: u64) {
        let in_page =
            (self.files.next_offset_bytes() + self.packet.start as u64) % PAGE_BYTES as u64;
        // The rest of a page is too short only after a file has been removed or cut.
        self.set_room(match PAGE_BYTES - in_page as usize {
            rest if rest < HEADROOM_BYTES => rest + PAGE_BYTES,
            rest => rest,
        });
        let Thread { id, ref name, name_bytes, .. } = self.thread;
        let procname = RawStr::new(&name[..name_bytes]);
        let context = PacketContext { vpid: self.session.process_id, vtid: id, procname };
        let encode = |out: &mut Encoder<'_>| {
            context.encode(out, Format::PLAIN.at(Place::Flat), &Around::NOTHING)
        };
        let packet = &mut self.buffer[self.packet.clone()];
        let opened =
            self.framer.open(packet, time, &PacketFields { alignment_bits: 8, encode: &encode });
        debug_assert!(opened.is_ok(), "the headers fit, and a thread's name has no NUL");
    }

    fn set_room(&mut self, size_bytes: usize) {
        self.packet.end = self.packet.start + size_bytes;
        if self.buffer.len() < self.packet.end {
            self.buffer.resize(self.packet.end, 0);
        }
    }

    /// Closes a packet that is not full. The next one can have the rest of the page, if that is
    /// enough for its headers.
    fn close_early(&mut self) {
        let used_bytes = self.framer.end_bytes();
        match self.packet.len().saturating_sub(used_bytes) % PAGE_BYTES < HEADROOM_BYTES {
            true => self.close::<true>(),
            false => self.close::<false>(),
        }
    }

    fn close<const IS_PADDED: bool>(&mut self) {
        if self.packet.is_empty() {
            return;
        }
        let mut size = InPlace::<IS_PADDED>(0);
        let delivered = self.framer.deliver(&mut self.buffer[self.packet.clone()], &mut size);
        debug_assert!(delivered.is_ok(), "only a transform can fail");
        self.last_packet_offset = self.packet.start;
        self.packet = self.packet.start + size.0..self.packet.start + size.0;
    }

    /// Hands the session the closed packets. If it cannot store them, their events are discarded, so
    /// that a full disk costs one failed write for each batch.
    fn submit(&mut self) {
        let (bytes, events) = (&self.buffer[..self.packet.start], std::mem::take(&mut self.events));
        if bytes.is_empty() {
            return;
        }
        let (last_packet_offset, end_time) = (self.last_packet_offset, self.framer.time());
        let batch = Batch { bytes, last_packet_offset, events, end_time };
        if self.session.store(&mut self.files, &batch) {
            self.counted = self.framer.discarded;
        } else {
            // Reuse the sequence numbers, so that readers report lost events but not lost packets.
            self.framer.discarded += events;
            self.framer.sequence = self.first_sequence;
        }
        (self.packet, self.first_sequence) = (0..0, self.framer.sequence);
        if self.buffer.len() > 4 * self.session.batch_bytes {
            self.buffer = Vec::new();
        }
    }
}

/// Leaves a packet where it is, and notes its size.
struct InPlace<const IS_PADDED: bool>(usize);

impl<const IS_PADDED: bool> Sink for InPlace<IS_PADDED> {
    const FIXED_SIZE: bool = IS_PADDED;

    fn accept(&mut self, packet: &[u8]) -> bool {
        self.0 = packet.len();
        true
    }
}

/// Puts fields that were encoded at the start of a buffer after their event's header.
fn copy(out: &mut Encoder<'_>, class: &Class, fields: &[u8], size_bits: u64) -> Result<(), Cause> {
    let (whole_bytes, odd_bits) = ((size_bits / 8) as usize, (size_bits % 8) as u32);
    if class.alignment_bits > 8 {
        out.align(class.alignment_bits)?;
    }
    out.take(whole_bytes)?.copy_from_slice(&fields[..whole_bytes]);
    if odd_bits == 0 {
        return Ok(());
    }
    // Unused bits are zero, so they show which end of the byte holds the last field.
    match fields[whole_bytes] {
        last if last >> odd_bits == 0 => out.bits(last.into(), odd_bits, ByteOrder::Little),
        last => out.bits((last >> (8 - odd_bits)).into(), odd_bits, ByteOrder::Big),
    }
}
