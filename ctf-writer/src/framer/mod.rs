//! Frames events into packets. The module `metadata` describes the same headers.

mod delivery;
pub(crate) mod exact;

use ctf_core::__private::{Cause, Encoded, Encoder, Fault};
use ctf_core::{ByteOrder, Uuid};

use crate::Version;

const MAGIC: u32 = 0xC1FC_1FC1;
/// The largest packet. Its size is stored as a count of bits in a 32-bit field.
pub(crate) const MAX_PACKET_BYTES: usize = 1 << if usize::BITS > 16 { 28 } else { 15 };
/// A position beyond every buffer, so that the check for room also finds that no packet is open.
const NOT_OPEN: u32 = MAX_PACKET_BYTES as u32 * 8 + 8;
/// Where the end time and the two sizes are, from the start of the packet context.
const END_TIME_OFFSET: usize = 8;
const SIZES_OFFSET: usize = 16;
/// Where the count of discarded events is, from the sizes.
const DISCARDED_OFFSET: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HeaderKind {
    Compact,
    Large,
    /// A 32-bit id, for a stream that has no clock.
    Untimed,
}

/// What the packets of a stream class look like.
#[derive(Clone, Debug)]
pub(crate) struct Wire {
    pub(crate) version: Version,
    pub(crate) order: ByteOrder,
    pub(crate) header: HeaderKind,
    pub(crate) uuid: Option<Uuid>,
    pub(crate) class_id: u32,
    pub(crate) cuts_text: bool,
    #[cfg(feature = "std")]
    pub(crate) transforms: Option<crate::transforms::Transforms<crate::Key>>,
}

impl Wire {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn is_old(&self) -> bool {
        self.version == Version::V1_6
    }

    pub(crate) fn is_timed(&self) -> bool {
        self.header != HeaderKind::Untimed
    }

    /// If packets are transformed, the size of the checksum that follows their three schemes.
    pub(crate) fn checksum_bytes(&self) -> Option<usize> {
        #[cfg(feature = "std")]
        if let Some(transforms) = &self.transforms {
            return Some(transforms.checksum_bytes());
        }
        None
    }

    /// The id that announces an extended header, and the first step in time that needs one.
    fn limits(&self) -> (u32, u64) {
        match self.header {
            HeaderKind::Compact => (31, 1 << 27),
            HeaderKind::Large => (65535, 1 << 32),
            HeaderKind::Untimed => (0, 0),
        }
    }
}

/// The caller's fields of a packet context.
pub(crate) struct PacketFields<'a> {
    pub(crate) alignment_bits: u64,
    pub(crate) encode: &'a dyn Fn(&mut Encoder<'_>) -> Encoded,
}

/// An event's class, and CTF 1.6's flags for its fields.
pub(crate) struct Stamp<F> {
    pub(crate) id: u32,
    pub(crate) time: u64,
    pub(crate) members: usize,
    /// Returns whether the member at an index is missing. Pass `None` to ask whether any member is.
    pub(crate) lacks: F,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    Idle,
    Open,
    /// The packet is complete, and the sink has taken none of it.
    Closed,
}

/// The state of one stream. Every call must be given the same buffer, or a grown copy.
#[derive(Debug)]
pub(crate) struct Framer {
    /// Where the latest event ends.
    end_bits: u32,
    /// The byte order of the last field, if the next event may start in the same byte.
    end_order: ByteOrder,
    /// The value of the reader's clock after the latest event.
    time: u64,
    id_limit: u32,
    step_limit: u64,
    /// Whether the fast path applies. That path does not check for bytes that wait for the sink.
    is_quick: bool,
    pub(crate) wire: Wire,
    pub(crate) stream_id: u64,
    pub(crate) state: State,
    begin_time: u64,
    /// Whether the next packet begins at `begin_time` rather than at its first event.
    has_begin_time: bool,
    /// Where the packet's context starts, where its events start, and where they end once it is closed.
    context_bytes: usize,
    first_bits: u32,
    closed_bits: u32,
    /// How many bytes at the end of the buffer the sink has yet to take.
    waiting_bytes: usize,
    /// The size of the packets before this one. It may wrap.
    sent_bytes: usize,
    pub(crate) sequence: u64,
    pub(crate) discarded: u64,
    /// The counts of discarded events in this packet and in the previous one.
    counted: u64,
    reported: u64,
}

impl Framer {
    #[inline(always)]
    pub(crate) fn new(wire: Wire, stream_id: u64) -> Self {
        Self {
            end_bits: NOT_OPEN,
            end_order: wire.order,
            time: 0,
            id_limit: wire.limits().0,
            step_limit: 0,
            is_quick: false,
            wire,
            stream_id,
            state: State::Idle,
            begin_time: 0,
            has_begin_time: false,
            context_bytes: 0,
            first_bits: 0,
            closed_bits: 0,
            waiting_bytes: 0,
            sent_bytes: 0,
            sequence: 0,
            discarded: 0,
            counted: 0,
            reported: 0,
        }
    }

    /// The fast path of [`append`](Self::append), for a short header in native byte order outside
    /// CTF 1.6. Treating those as constants halves the code. If it returns `false`, the packet is
    /// unchanged.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn append_quickly(
        &mut self,
        buffer: &mut [u8],
        (id, time): (u32, u64),
        body: impl FnOnce(&mut Encoder<'_>) -> Encoded,
    ) -> bool {
        if !self.is_quick || !self.is_short(id, time) {
            return false;
        }
        let mut out = self.encoder(buffer, ByteOrder::NATIVE, false);
        if out.take(self.end_bytes()).is_err()
            || self.short_header(&mut out, id, time).is_err()
            || body(&mut out).is_err()
        {
            return false;
        }
        (self.end_bits, self.time) = (out.position_bits() as u32, time);
        if out.has_moved_clock {
            self.step_limit = 0;
        }
        true
    }

    /// The fast path for an event that is already encoded in the first `size_bits` of `fields`, and
    /// needs only byte alignment. The stream must have large headers in native byte order.
    #[cfg(feature = "recorder")]
    #[inline(always)]
    pub(crate) fn append_encoded(
        &mut self,
        packet: &mut [u8],
        (id, time): (u32, u64),
        fields: &[u8],
        size_bits: u64,
    ) -> bool {
        debug_assert!(
            self.wire.header == HeaderKind::Large && self.wire.order == ByteOrder::NATIVE
        );
        let (start, size_bytes) = (self.end_bytes(), size_bits.div_ceil(8) as usize);
        let place = packet.get_mut(start..).and_then(<[u8]>::split_first_chunk_mut::<6>);
        let Some((header, rest)) = place.filter(|_| self.is_short(id, time)) else { return false };
        let Some(body) = rest.get_mut(..size_bytes) else { return false };
        (self.end_bits, self.time) = ((start as u32 + 6) * 8 + size_bits as u32, time);
        header[..2].copy_from_slice(&(id as u16).to_ne_bytes());
        header[2..].copy_from_slice(&(time as u32).to_ne_bytes());
        body.copy_from_slice(&fields[..size_bytes]);
        true
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_short(&self, id: u32, time: u64) -> bool {
        id < self.id_limit && time.wrapping_sub(self.time) < self.step_limit
    }

    /// Adds an event to the open packet. If it fails, the packet is as it was.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn append(
        &mut self,
        buffer: &mut [u8],
        stamp: Stamp<impl Fn(Option<usize>) -> bool>,
        body: impl FnOnce(&mut Encoder<'_>) -> Encoded,
    ) -> Encoded {
        let Stamp { id, time, members, lacks } = stamp;
        let is_short = self.is_short(id, time) && !(self.wire.is_old() && lacks(None));
        let in_header = |cause| Fault { cause, field: "" };
        let (packet, is_old) = (self.room(buffer), self.wire.is_old());
        let order = self.wire.order;
        let mut out;
        if is_short {
            out = self.encoder(packet, order, is_old);
            out.take(self.end_bytes()).map_err(in_header)?;
            self.short_header(&mut out, id, time).map_err(in_header)?;
        } else {
            let end_bits =
                self.extended_header(packet, id, time, members, &lacks).map_err(in_header)?;
            out = self.encoder(packet, order, is_old);
            out.resume(end_bits, order).map_err(in_header)?;
        }
        body(&mut out)?;
        (self.end_bits, self.time) = (out.position_bits() as u32, time);
        if out.has_moved_clock {
            self.step_limit = 0;
        } else if !is_short {
            self.step_limit = self.wire.limits().1;
        }
        Ok(())
    }

    /// The first whole byte after the latest event, where every header of ours starts.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[expect(clippy::manual_div_ceil, reason = "each event waits for this, and it is shorter")]
    pub(crate) fn end_bytes(&self) -> usize {
        ((self.end_bits + 7) / 8) as usize
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn encoder<'b>(&self, packet: &'b mut [u8], order: ByteOrder, is_old: bool) -> Encoder<'b> {
        let mut out = Encoder::new(packet, order, is_old);
        out.cuts_text = self.wire.cuts_text;
        out
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn short_header(&self, out: &mut Encoder<'_>, id: u32, time: u64) -> Result<(), Cause> {
        let (order, time) = (out.order, time as u32);
        if self.wire.header == HeaderKind::Compact {
            let word = match order {
                ByteOrder::Little => (id | time << 5).to_le_bytes(),
                ByteOrder::Big => (id << 27 | time << 5 >> 5).to_be_bytes(),
            };
            out.take(4)?.copy_from_slice(&word);
            return Ok(());
        }
        let (id_at, time_at) = if out.is_old { (4, 0) } else { (0, 2) };
        let place = out.take(6)?;
        place[id_at..id_at + 2].copy_from_slice(&order.u16_bytes(id as u16));
        place[time_at..time_at + 4].copy_from_slice(&order.u32_bytes(time));
        Ok(())
    }

    /// Writes an extended header and returns where it ends. It uses a separate encoder so that the
    /// caller's encoder can stay in registers.
    #[cold]
    #[inline(never)]
    fn extended_header(
        &self,
        packet: &mut [u8],
        id: u32,
        time: u64,
        members: usize,
        lacks: &dyn Fn(Option<usize>) -> bool,
    ) -> Result<u32, Cause> {
        let (header, is_old) = (self.wire.header, self.wire.is_old());
        let out = &mut self.encoder(packet, self.wire.order, is_old);
        out.take(self.end_bytes())?;
        match header {
            HeaderKind::Untimed => return put_u32(out, id).map(|()| out.position_bits() as u32),
            _ if is_old => self.short_header(out, self.id_limit, time)?,
            // The id that announces the extension has all of its 5 or 16 bits set.
            HeaderKind::Compact if out.order == ByteOrder::Little => out.bytes(&[0x1f])?,
            HeaderKind::Compact => out.bytes(&[0xf8])?,
            HeaderKind::Large => out.bytes(&[0xff; 2])?,
        }
        if is_old && header == HeaderKind::Large {
            put_u64(out, time).and_then(|()| put_u32(out, id))?;
        } else {
            put_u32(out, id).and_then(|()| put_u64(out, time))?;
        }
        for index in 0..if is_old { members } else { 0 } {
            out.bits(lacks(Some(index)).into(), 1, out.order)?;
        }
        Ok(out.position_bits() as u32)
    }

    /// Returns whether the open packet has no events, in which case a new packet would have no more
    /// room.
    pub(crate) fn is_empty(&self) -> bool {
        self.end_bits == self.first_bits
    }

    /// The time of the latest event, or of the packet's begin if that is later.
    #[cfg(feature = "recorder")]
    pub(crate) fn time(&self) -> u64 {
        self.time
    }

    #[cfg(feature = "dynamic")]
    pub(crate) fn is_idle(&self) -> bool {
        self.state == State::Idle
    }

    /// Makes the open packet end no earlier than `time`. It must be closed next.
    #[cfg(feature = "dynamic")]
    pub(crate) fn extend_to(&mut self, time: u64) {
        self.time = self.time.max(time);
    }

    /// Returns whether some discarded events are not yet counted in any packet given to the sink.
    pub(crate) fn has_unreported_loss(&self) -> bool {
        self.discarded != self.reported
    }

    /// Starts a packet at the start of the buffer, which must hold no other.
    pub(crate) fn open(
        &mut self,
        buffer: &mut [u8],
        time: u64,
        fields: &PacketFields<'_>,
    ) -> Encoded {
        let mut out = self.encoder(self.room(buffer), self.wire.order, self.wire.is_old());
        let started = self.start_packet(&mut out, time, fields.alignment_bits);
        started.map_err(|cause| Fault { cause, field: "packet header" })?;
        (fields.encode)(&mut out)?;
        self.opened(&out);
        self.step_limit = if out.has_moved_clock { 0 } else { self.wire.limits().1 };
        self.is_quick = out.order == ByteOrder::NATIVE && !out.is_old && !self.is_waiting();
        (self.begin_time, self.time) = (time, time);
        Ok(())
    }

    fn opened(&mut self, out: &Encoder<'_>) {
        (self.first_bits, self.end_order) = (out.position_bits() as u32, out.taken_order());
        (self.state, self.end_bits, self.counted) = (State::Open, self.first_bits, self.discarded);
    }

    fn start_packet(
        &mut self,
        out: &mut Encoder<'_>,
        time: u64,
        alignment_bits: u64,
    ) -> Result<(), Cause> {
        let wire = &self.wire;
        put_u32(out, MAGIC)?;
        match &wire.uuid {
            Some(uuid) => out.bytes(uuid.as_bytes())?,
            None if wire.is_old() => put_u64(out, 0).and_then(|()| put_u64(out, 0))?,
            None => {}
        }
        put_u32(out, wire.class_id)?;
        if !wire.is_old() {
            put_u64(out, self.stream_id)?;
        }
        out.align(alignment_bits)?;
        self.context_bytes = (out.position_bits() / 8) as usize;
        if wire.is_timed() {
            put_u64(out, time).and_then(|()| put_u64(out, time))?;
        }
        // These are the two sizes, which are not known yet.
        put_u64(out, 0)?;
        put_u64(out, self.sequence)?;
        put_u64(out, self.discarded)?;
        out.take(wire.checksum_bytes().map_or(0, |size_bytes| 3 + size_bytes)).map(|it| it.fill(0))
    }

    /// Completes the context of the open packet. It ends with its last event, unless events were
    /// discarded while it was open: then it ends `now`.
    pub(crate) fn close(&mut self, buffer: &mut [u8], now: u64, is_padded: bool) {
        let (order, is_old) = (self.wire.order, self.wire.is_old());
        if self.wire.is_timed() {
            let time = if self.discarded == self.counted { self.time } else { now.max(self.time) };
            let offset = self.context_bytes + END_TIME_OFFSET;
            patch(buffer, offset, order.u64_bytes(time.max(self.begin_time)));
        }
        let size_bytes = if is_padded { buffer.len() } else { self.end_bytes() };
        self.set_sizes(buffer, self.end_bits, size_bytes);
        // CTF 1.6 counts the events that were discarded before the packet, and not within it.
        let counted = if is_old { self.counted } else { self.discarded };
        patch(buffer, self.discarded_offset(), order.u64_bytes(counted));
        self.closed();
        self.counted = counted;
    }

    fn closed(&mut self) {
        (self.state, self.counted) = (State::Closed, self.discarded);
        (self.closed_bits, self.end_bits) = (self.end_bits, NOT_OPEN);
    }

    /// Lets a closed packet take more events.
    pub(crate) fn reopen(&mut self) {
        (self.state, self.end_bits) = (State::Open, self.closed_bits);
    }

    /// Drops the open packet, which must have no events.
    pub(crate) fn abandon(&mut self) {
        (self.state, self.end_bits) = (State::Idle, NOT_OPEN);
    }

    fn set_sizes(&self, packet: &mut [u8], content_bits: u32, size_bytes: usize) {
        let (content, whole) = match self.wire.is_old() {
            true => (content_bits.div_ceil(8), size_bytes as u32),
            false => (content_bits, size_bytes as u32 * 8),
        };
        patch(packet, self.sizes_offset(), self.wire.order.u32_bytes(content));
        patch(packet, self.sizes_offset() + 4, self.wire.order.u32_bytes(whole));
    }

    /// Where the latest packet has its count of discarded events.
    pub(crate) fn discarded_offset(&self) -> usize {
        self.sizes_offset() + DISCARDED_OFFSET
    }

    fn sizes_offset(&self) -> usize {
        self.context_bytes + if self.wire.is_timed() { SIZES_OFFSET } else { 0 }
    }
}

/// Writes a field of a header. The position must be on a byte.
#[inline(never)]
fn put_u32(out: &mut Encoder<'_>, value: u32) -> Result<(), Cause> {
    let bytes = out.order.u32_bytes(value);
    out.take(4).map(|place| place.copy_from_slice(&bytes))
}

#[inline(never)]
fn put_u64(out: &mut Encoder<'_>, value: u64) -> Result<(), Cause> {
    let bytes = out.order.u64_bytes(value);
    out.take(8).map(|place| place.copy_from_slice(&bytes))
}

/// Replaces a field that was written when the packet was opened, and so lies within it.
fn patch<const N: usize>(packet: &mut [u8], offset: usize, bytes: [u8; N]) {
    if let Some(field) = packet.get_mut(offset..).and_then(<[u8]>::first_chunk_mut) {
        *field = bytes;
    }
}
