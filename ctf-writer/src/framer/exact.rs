//! Frames events under the headers of a metadata file, which the stream's derive encodes.

use ctf_core::__private::{Cause, Encoded, Encoder, EventRoles, Exact, Fault, PacketRoles};
use ctf_core::{ByteOrder, CtfStream};
use trace_bits::{fits_unsigned, mask};

use super::{Framer, State};
use crate::{Error, ErrorKind, Outcome};

/// Checks that the fields of `exact` can describe such a stream.
#[inline]
pub(crate) fn check(
    exact: &Exact,
    stream_id: u64,
    buffer_bytes: usize,
    is_padded: bool,
) -> Result<(), Error> {
    let fits = |value, size_bits| size_bits == 0 || fits_unsigned(value, size_bits);
    let sizes = [exact.packet_size_bits, exact.content_size_bits];
    let (kind, what) = if is_padded && sizes.contains(&0) {
        (ErrorKind::Inexpressible, "padded packets need both `packet_size` and `content_size`")
    } else if !sizes.into_iter().all(|size_bits| fits(buffer_bytes as u64 * 8, size_bits)) {
        (ErrorKind::TooLarge, "the buffer has more bits than a packet's size field can count")
    } else if !fits(stream_id, exact.stream_id_bits) {
        (ErrorKind::Value, "the stream id is too big for its field")
    } else {
        return Ok(());
    };
    Err(Error::new(kind, what))
}

impl Framer {
    /// Makes the first packet begin at `time`.
    #[inline(always)]
    pub(crate) fn begin_at(&mut self, time: u64) {
        (self.begin_time, self.has_begin_time) = (time, true);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn exact_encoder<'b, S: CtfStream>(&self, exact: &Exact, packet: &'b mut [u8]) -> Encoder<'b> {
        let mut out = self.encoder(packet, S::BYTE_ORDER.unwrap_or(ByteOrder::NATIVE), false);
        // Alignment is relative to the start of the packet, or of the stream if it has no packets.
        out.set_origin(if exact.has_packets() { 0 } else { self.sent_bytes });
        out
    }

    /// Writes the header and the context. Without packets, only the start of the stream has them.
    #[inline(always)]
    fn start_exact<'b, S: CtfStream>(
        &self,
        exact: &Exact,
        buffer: &'b mut [u8],
        context: &S::PacketContext,
        closed: PacketRoles,
    ) -> Encoded<Encoder<'b>> {
        let mut out = self.exact_encoder::<S>(exact, buffer);
        if exact.has_packets() || self.sequence == 0 {
            let (stream_id, begin_time, sequence) =
                (self.stream_id, self.begin_time, self.sequence);
            let roles = PacketRoles { stream_id, begin_time, sequence, ..closed };
            S::encode_packet_start(&roles, context, &mut out)?;
        }
        Ok(out)
    }

    pub(crate) fn open_exact<S: CtfStream>(
        &mut self,
        exact: &Exact,
        buffer: &mut [u8],
        time: u64,
        context: &S::PacketContext,
    ) -> Encoded {
        if !core::mem::take(&mut self.has_begin_time) {
            self.begin_time = time;
        }
        let out = self.start_exact::<S>(exact, self.room(buffer), context, Default::default())?;
        self.opened(&out);
        // The first event takes the slow path, which handles the packet's effect on the clock.
        self.is_quick = false;
        Ok(())
    }

    /// Writes the packet's start again, with the values that were not known at first.
    pub(crate) fn close_exact<S: CtfStream>(
        &mut self,
        exact: &Exact,
        buffer: &mut [u8],
        now: u64,
        is_padded: bool,
        context: &S::PacketContext,
    ) {
        let (content_size, whole_size) = (u64::from(self.end_bits), buffer.len() as u64 * 8);
        let roles = PacketRoles {
            content_size,
            packet_size: if is_padded { whole_size } else { content_size.next_multiple_of(8) },
            // barectf closes a packet as soon as its last bit is taken.
            end_time: if content_size == whole_size && !self.is_empty() { self.time } else { now },
            discarded: self.discarded,
            ..Default::default()
        };
        // The first event may start in the context's last byte.
        let shared = self.first_bits as usize / 8;
        let before = buffer.get(shared).copied();
        // It cannot fail, since the same fields fitted when the packet was opened.
        let started = self.start_exact::<S>(exact, buffer, context, roles);
        let free = started.map_or(0xff, |out| out.free_bits());
        if let (Some(byte), Some(before)) = (buffer.get_mut(shared), before) {
            *byte |= before & free;
        }
        if self.is_empty() {
            self.time = self.clock_at_start(exact).0;
        }
        self.closed();
    }

    /// Returns the reader's clock value after the open packet's context, and whether that value is
    /// correct.
    fn clock_at_start(&self, exact: &Exact) -> (u64, bool) {
        let is_start = exact.has_packets() || self.sequence == 0;
        let before = if exact.restarts_clock && is_start { 0 } else { self.time };
        if exact.begin_time_bits == 0 || !is_start {
            return (before, true);
        }
        (self.begin_time, self.begin_time.wrapping_sub(before) <= mask(exact.begin_time_bits))
    }

    /// Adds an event that is not the packet's first, and whose time a header can hold. If it
    /// returns `false`, the packet is as it was.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn append_exact_quickly<S: CtfStream>(
        &mut self,
        exact: &Exact,
        buffer: &mut [u8],
        (id, time): (u32, u64),
        body: impl FnOnce(EventRoles, &mut Encoder<'_>) -> Encoded,
    ) -> bool {
        let roles = EventRoles { id, time, step: time.wrapping_sub(self.time) };
        self.is_quick && self.encode_exact::<S>(exact, buffer, roles, body).is_ok()
    }

    /// Adds any event to the open packet. If it fails, the packet is as it was.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn append_exact<S: CtfStream>(
        &mut self,
        exact: &Exact,
        buffer: &mut [u8],
        (id, time): (u32, u64),
        body: impl FnOnce(EventRoles, &mut Encoder<'_>) -> Encoded,
    ) -> Encoded<Outcome> {
        let (clock, is_right) =
            if self.is_empty() { self.clock_at_start(exact) } else { (self.time, true) };
        let (step, longest) = (time.wrapping_sub(clock), S::longest_step(id));
        let can_begin_again = exact.has_packets() || (self.sequence == 0 && self.is_empty());
        if step > longest && can_begin_again && mask(exact.begin_time_bits) > longest {
            return Err(Fault { cause: Cause::Pause, field: "" });
        }
        let roles = EventRoles { id, time, step: step.min(longest) };
        self.encode_exact::<S>(exact, self.room(buffer), roles, body)?;
        self.is_quick = !self.is_waiting();
        Ok(if is_right && step <= longest { Outcome::Written } else { Outcome::TimeWrapped })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn encode_exact<S: CtfStream>(
        &mut self,
        exact: &Exact,
        packet: &mut [u8],
        roles: EventRoles,
        body: impl FnOnce(EventRoles, &mut Encoder<'_>) -> Encoded,
    ) -> Encoded {
        let mut out = self.exact_encoder::<S>(exact, packet);
        let resumed = match exact.starts_on_byte {
            true => out.take(self.end_bytes()).map(drop),
            false => out.resume(self.end_bits, self.end_order),
        };
        resumed.map_err(|cause| Fault { cause, field: "" })?;
        out.clock = roles.time;
        body(roles, &mut out)?;
        (self.end_bits, self.time) = (out.position_bits() as u32, out.clock);
        if !exact.starts_on_byte {
            self.end_order = out.taken_order();
        }
        debug_assert_eq!(self.state, State::Open);
        Ok(())
    }
}
