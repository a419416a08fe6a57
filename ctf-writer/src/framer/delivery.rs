//! Hands packets to a sink, which may refuse them or take only a part.
//!
//! The packet that is being filled is always at the start of the buffer. The unsent bytes of the
//! previous packet wait at the end of the buffer, and the space between the two is free.

use super::{Framer, State};
use crate::{Error, PartialSink};

impl Framer {
    /// The part of the buffer in which no bytes wait for the sink.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn room<'b>(&self, buffer: &'b mut [u8]) -> &'b mut [u8] {
        buffer.get_mut(..buffer.len().wrapping_sub(self.waiting_bytes)).unwrap_or_default()
    }

    pub(crate) fn is_waiting(&self) -> bool {
        self.waiting_bytes != 0
    }

    /// Offers the sink the bytes that wait. Returns whether it took any.
    pub(crate) fn send_waiting(&mut self, buffer: &[u8], sink: &mut impl PartialSink) -> bool {
        let waiting = buffer.get(buffer.len().wrapping_sub(self.waiting_bytes)..);
        let taken_bytes = send(waiting.unwrap_or_default(), sink);
        self.waiting_bytes -= taken_bytes;
        taken_bytes != 0
    }

    /// Closes the packet, if there is one, and offers it whole. Returns whether the buffer is free;
    /// if it is not, the packet stays where it is.
    #[cfg(any(feature = "dynamic", feature = "recorder"))]
    pub(crate) fn deliver<K: crate::Sink>(
        &mut self,
        buffer: &mut [u8],
        sink: &mut K,
    ) -> Result<bool, Error> {
        if self.state == State::Open {
            self.close(buffer, self.time, K::FIXED_SIZE);
        }
        self.hand_over(buffer, sink, false)
    }

    /// Offers the closed packet to the sink, unless earlier bytes are still waiting. Returns
    /// whether the next packet can be opened. With `can_move`, a packet that the sink refuses may
    /// be moved to the end of the buffer.
    pub(crate) fn hand_over<K: PartialSink>(
        &mut self,
        buffer: &mut [u8],
        sink: &mut K,
        can_move: bool,
    ) -> Result<bool, Error> {
        if self.state != State::Closed || self.is_waiting() {
            return Ok(self.state == State::Idle);
        }
        let content_bytes = self.closed_bits.div_ceil(8) as usize;
        let size_bytes = if K::IS_PADDED { buffer.len() } else { content_bytes };
        buffer.get_mut(content_bytes..size_bytes).unwrap_or_default().fill(0);
        let packet = buffer.get(..size_bytes).unwrap_or_default();
        let taken_bytes = match self.send_transformed(packet, sink)? {
            Some(true) => size_bytes,
            Some(false) => return Ok(false),
            None => send(packet, sink),
        };
        if taken_bytes == 0 && size_bytes != 0 && (K::IS_PADDED || !can_move) {
            return Ok(false);
        }
        self.waiting_bytes = size_bytes - taken_bytes;
        move_to_end(buffer, taken_bytes..size_bytes);
        (self.state, self.reported) = (State::Idle, self.counted);
        self.sequence = self.sequence.wrapping_add(1);
        self.sent_bytes = self.sent_bytes.wrapping_add(size_bytes);
        Ok(true)
    }

    /// Returns whether the sink took the packet, or `None` if packets are not transformed.
    #[cfg_attr(not(feature = "std"), allow(unused_variables))]
    fn send_transformed(
        &self,
        packet: &[u8],
        sink: &mut impl PartialSink,
    ) -> Result<Option<bool>, Error> {
        #[cfg(feature = "std")]
        if let Some(transforms) = &self.wire.transforms {
            // The sizes and the two counters come before the schemes.
            let schemes_offset = self.sizes_offset() + 24;
            let content_offset = self.first_bits.div_ceil(8) as usize;
            let mut stored =
                transforms.apply(packet, schemes_offset, content_offset, self.wire.order)?;
            let size_bytes = stored.len();
            self.set_sizes(&mut stored, size_bytes as u32 * 8, size_bytes);
            return Ok(Some(sink.accept_part(&stored) != 0));
        }
        Ok(None)
    }
}

/// Offers `bytes` until the sink takes no more, and returns how many it took.
fn send(bytes: &[u8], sink: &mut impl PartialSink) -> usize {
    let mut rest = bytes;
    while !rest.is_empty() {
        match sink.accept_part(rest) {
            0 => break,
            taken => rest = rest.get(taken..).unwrap_or_default(),
        }
    }
    bytes.len() - rest.len()
}

/// Moves `part` to the end of the buffer by swapping bytes. A copy would link `memmove`, which
/// takes more flash than the whole framer.
fn move_to_end(buffer: &mut [u8], part: core::ops::Range<usize>) {
    let cells = core::cell::Cell::from_mut(buffer).as_slice_of_cells();
    for (from, to) in cells.get(part).unwrap_or_default().iter().rev().zip(cells.iter().rev()) {
        to.set(from.replace(to.get()));
    }
}
