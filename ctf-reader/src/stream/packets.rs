//! Finds the packets of one stream, over damage if need be. It reads their heads, and no events.

use std::io;

use trace_bits::Window;

use super::head::{Head, StreamKey};
use super::losses::Losses;
use super::seek::last_packet_before;
use super::{Shard, Stream};
use crate::Notice;
use crate::frame::Framer;
use crate::source::{Feed, Segment, move_to, skip_zeros};

/// Padding up to this size is searched for packets even if the packet's size looks right.
const SEARCHED_PADDING_BYTES: u64 = 64 * 1024;

/// The packet before the open one. Every shard knows it, whether it has read its events or not.
#[derive(Clone, Copy, Debug)]
pub(super) struct PreviousPacket {
    pub(super) stream: StreamKey,
    pub(super) size_bytes: Option<u64>,
    /// Whether it has a size and a whole clock value.
    pub(super) is_dated: bool,
    pub(super) begin_time: Option<i128>,
    pub(super) end_time: Option<i128>,
    pub(super) end_ticks: Option<u64>,
}

impl PreviousPacket {
    fn new(head: &Head) -> Self {
        Self {
            stream: head.stream_key(),
            size_bytes: head.size.map(|size| size.packet_bytes),
            is_dated: head.is_dated && head.size.is_some(),
            begin_time: head.begin_time(),
            end_time: head.end_time(),
            end_ticks: head.end_ticks,
        }
    }
}

/// A place in a stream: the index of a segment, and an offset in its file.
pub(super) type Position = (usize, u64);

/// What a step of a [`PacketSource`] finds.
#[expect(
    clippy::large_enum_variant,
    reason = "it is returned once for each packet, and never kept"
)]
pub(super) enum Found {
    /// A packet, with the window at its start. The caller must
    /// [`move_past`](PacketSource::move_past) it.
    Packet(FoundPacket),
    /// Bytes between packets, which were skipped.
    Damage(Notice),
    /// The source has moved on, and has nothing to show yet.
    Nothing,
}

pub(super) struct FoundPacket {
    pub(super) head: Head,
    /// How many packets were met before it.
    pub(super) number: u64,
    /// Where it really ends.
    pub(super) end_bytes: u64,
    /// Bytes are missing from it or after it.
    pub(super) is_suspect: bool,
    /// It belongs to another stream than the packet before it.
    pub(super) changes_stream: bool,
    pub(super) losses: [Option<Notice>; 2],
}

pub(super) struct PacketSource {
    pub(super) window: Window<Feed>,
    pub(super) stream: Stream,
    pub(super) buffer_bytes: usize,
    keeps_file: bool,
    shard: Shard,
    /// The time to seek to before the first packet.
    start_time: Option<i128>,
    segment: usize,
    next_packet_bytes: u64,
    /// The packet that starts here is the first that is not read.
    pub(super) end: Position,
    packets_met: u64,
    has_skipped_packets: bool,
    losses: Losses,
    pub(super) previous: Option<PreviousPacket>,
}

impl PacketSource {
    pub(super) fn new(
        stream: &Stream,
        start_time: Option<i128>,
        buffer_bytes: usize,
        keeps_file: bool,
        shard: Shard,
    ) -> Self {
        let first = &stream.segments[0];
        Self {
            window: first.window(buffer_bytes, keeps_file),
            stream: stream.clone(),
            buffer_bytes,
            keeps_file,
            shard,
            start_time,
            segment: 0,
            next_packet_bytes: first.bytes.start,
            end: (stream.segments.len(), 0),
            packets_met: 0,
            has_skipped_packets: false,
            losses: Losses::default(),
            previous: None,
        }
    }

    pub(super) fn current_segment(&self) -> &Segment {
        &self.window.get_ref().segment
    }

    /// Where the next packet is expected, or where the open one starts.
    pub(super) fn position(&self) -> Position {
        (self.segment, self.next_packet_bytes)
    }

    pub(super) fn has_ended(&self) -> bool {
        self.position() >= self.end
    }

    /// How many bytes of the stream's files lie before the window.
    pub(super) fn read_bytes(&self) -> u64 {
        self.stream.bytes_before((self.segment, self.window.offset_bytes()))
    }

    /// Continues after the packet at `position`, which has the given `number`. Reading its head
    /// restores all that the next packet needs. Returns whether there is such a packet.
    pub(super) fn resume_after(
        &mut self,
        position: Position,
        number: u64,
        framer: &mut Framer,
    ) -> io::Result<bool> {
        self.start_at((position.0.min(self.stream.segments.len()), position.1));
        (self.start_time, self.packets_met) = (None, number);
        let mut probe = self.current_segment().probe();
        move_to(&mut probe, position.1)?;
        let Ok(head) = self.stream.heads().read(&mut probe, framer)? else { return Ok(false) };
        self.losses.compare(&head, self.stream.path(), false);
        self.packets_met += 1;
        self.move_past(&head, head.end_bytes());
        Ok(true)
    }

    /// Starts on the files of `stream`, and keeps what it knows of the packets so far.
    pub(super) fn go_on_with(&mut self, stream: Stream) {
        (self.end, self.stream) = ((stream.segments.len(), 0), stream);
        self.start_segment(0);
    }

    /// Finds the next packet, or else skips damage, or else moves to the next segment.
    /// Afterwards `framer` holds the values of the packet's context.
    pub(super) fn step(&mut self, framer: &mut Framer) -> io::Result<Found> {
        if let Some(time) = self.start_time.take() {
            return self.seek(time, framer).map(|()| Found::Nothing);
        }
        let offset = self.next_packet_bytes;
        move_to(&mut self.window, offset)?;
        if self.window.fill(1)?.is_empty() {
            if offset < self.current_segment().bytes.end && !self.current_segment().is_pipe() {
                return Err(io::Error::other("the file has shrunk"));
            }
            self.start_segment(self.segment + 1);
            return Ok(Found::Nothing);
        }
        let head = match self.stream.heads().read(&mut self.window, framer)? {
            Ok(head) => head,
            Err(problem) => return self.skip_to_packet(&problem),
        };
        let (end_bytes, is_suspect) = self.real_end(&head)?;
        let path = self.window.get_ref().segment.source.path();
        self.packets_met += 1;
        Ok(Found::Packet(FoundPacket {
            number: self.packets_met - 1,
            end_bytes,
            is_suspect,
            changes_stream: self.previous.is_some_and(|it| it.stream != head.stream_key()),
            losses: self.losses.compare(&head, path, !self.has_skipped_packets),
            head,
        }))
    }

    /// Returns whether this shard reads `packet`. Pass `None` to ask whether it reports damage
    /// between packets.
    pub(super) fn owns(&self, packet: Option<&FoundPacket>) -> bool {
        let stands_alone = packet.filter(|it| it.head.is_dated && it.head.size.is_some());
        let turn = self.stream.index as u64 + stands_alone.map_or(0, |packet| packet.number);
        turn % self.shard.count == self.shard.index
    }

    /// Goes on at `end_bytes`, or else in the next segment.
    pub(super) fn move_past(&mut self, head: &Head, end_bytes: Option<u64>) {
        self.previous = Some(PreviousPacket::new(head));
        if end_bytes < head.end_bytes() {
            self.losses.forget_sequence();
        }
        match end_bytes {
            Some(end_bytes) => self.next_packet_bytes = end_bytes,
            None => self.start_segment(self.segment + 1),
        }
    }

    /// Gives up a file that cannot be read, and returns the damage.
    pub(super) fn abandon_segment(&mut self, cause: &io::Error) -> Notice {
        let (offset, segment) = (self.window.offset_bytes(), self.current_segment());
        let end = if segment.is_pipe() { offset } else { segment.bytes.end };
        let damage = Notice::damage(segment.source.path(), offset..end, cause);
        self.losses.forget_sequence();
        self.start_segment(self.segment + 1);
        damage
    }

    fn seek(&mut self, time: i128, framer: &mut Framer) -> io::Result<()> {
        let start = self.position();
        let Some((target, begin_time)) = self.packet_before(time)? else { return Ok(()) };
        // A packet's losses are the rise of its counters, so the packet before it is read too.
        if let Some(begin_time) = begin_time.filter(|_| target > start) {
            self.packet_before(begin_time)?.inspect(|&(earlier, _)| self.start_at(earlier));
            while self.position() < target {
                if let Found::Packet(FoundPacket { head, end_bytes, .. }) = self.step(framer)? {
                    self.move_past(&head, head.size.map(|_| end_bytes));
                }
            }
        }
        self.start_at(target);
        (self.has_skipped_packets, self.packets_met, self.previous) = (target > start, 0, None);
        Ok(())
    }

    /// The position and the time of the last packet that begins before `time`.
    fn packet_before(&self, time: i128) -> io::Result<Option<(Position, Option<i128>)>> {
        let is_early = |segment: &&Segment| segment.begin_time.is_some_and(|begin| begin < time);
        let Some(last) = self.stream.segments.iter().take_while(is_early).count().checked_sub(1)
        else {
            return Ok(None);
        };
        let head = last_packet_before(&self.stream.heads(), &self.stream.segments[last], time)?;
        Ok(head.map(|head| ((last, head.offset_bytes), head.begin_time())))
    }

    fn start_at(&mut self, (segment, offset): Position) {
        self.start_segment(segment);
        self.next_packet_bytes = offset;
    }

    fn start_segment(&mut self, index: usize) {
        self.segment = index;
        // At the end, an empty window gives back the buffer and the file.
        let finished = || Segment { bytes: 0..0, ..self.current_segment().clone() };
        let segment = self.stream.segments.get(index).cloned().unwrap_or_else(finished);
        self.window = segment.window(self.buffer_bytes, self.keeps_file);
        self.next_packet_bytes = segment.bytes.start;
    }

    /// Changes how much is read at once.
    pub(super) fn set_buffer_bytes(&mut self, buffer_bytes: usize) {
        if std::mem::replace(&mut self.buffer_bytes, buffer_bytes) != buffer_bytes {
            self.restart_window(self.next_packet_bytes);
        }
    }

    /// Replaces the window of a file by an empty one at `offset`.
    pub(super) fn restart_window(&mut self, offset: u64) {
        self.window = self.current_segment().window(self.buffer_bytes, self.keeps_file);
        self.window.restart_at(offset).offset = offset;
    }

    fn skip_to_packet(&mut self, problem: &str) -> io::Result<Found> {
        let start = self.window.offset_bytes();
        if skip_zeros(&mut self.window)? {
            self.start_segment(self.segment + 1);
            return Ok(Found::Nothing);
        }
        self.window.consume(usize::from(self.window.offset_bytes() == start));
        let next = self.stream.heads().find(&mut self.window, u64::MAX)?;
        let segment = self.current_segment();
        let read_so_far = self.window.offset_bytes() + self.window.data().len() as u64;
        let end = match &next {
            Some(head) => head.offset_bytes,
            None if segment.is_pipe() => read_so_far,
            None => segment.bytes.end,
        };
        let mut notice = match (start, &next) {
            (0, None) => Notice::damage(
                segment.source.path(),
                0..end,
                format_args!("not a stream of this trace: {problem}"),
            ),
            _ => Notice::damage(segment.source.path(), start..end, problem),
        };
        notice.end_time = next.as_ref().and_then(Head::begin_time);
        self.losses.forget_sequence();
        match next {
            Some(_) => self.next_packet_bytes = end,
            None => self.start_segment(self.segment + 1),
        }
        Ok(Found::Damage(notice))
    }

    /// Where the packet ends, and whether it is suspect. If bytes are missing from a packet, the
    /// next one starts inside it, and would be misread as its events.
    fn real_end(&mut self, head: &Head) -> io::Result<(u64, bool)> {
        let segment = self.current_segment();
        let claimed = head.end_bytes().unwrap_or(segment.bytes.end);
        if segment.is_pipe() {
            return Ok((claimed, false));
        }
        if let Some(inside) = self.packet_in_padding(head)? {
            // The content size may be as wrong as the packet size.
            return Ok((self.packet_inside(head, inside)?.unwrap_or(inside), true));
        }
        if claimed == segment.bytes.end {
            return Ok((claimed, false));
        }
        let Some(magic) = self.stream.plan.magic else {
            return Ok((claimed.min(segment.bytes.end), claimed > segment.bytes.end));
        };
        let ahead = usize::try_from(claimed - head.offset_bytes).ok();
        if ahead
            .and_then(|ahead| self.window.data().get(ahead..))
            .is_some_and(|next| next.starts_with(&magic))
        {
            return Ok((claimed, false));
        }
        let mut probe = segment.probe();
        move_to(&mut probe, claimed)?;
        let next = probe.fill(magic.len())?;
        if next.starts_with(&magic) {
            return Ok((claimed, false));
        }
        let is_zero_fill = !next.is_empty() && next.iter().all(|&byte| byte == 0);
        Ok(match self.packet_inside(head, claimed)? {
            Some(inside) => (inside, true),
            None => (claimed.min(segment.bytes.end), !is_zero_fill),
        })
    }

    /// The offset of the first packet that starts after `head` itself, and before `end`.
    fn packet_inside(&self, head: &Head, end: u64) -> io::Result<Option<u64>> {
        let mut probe = self.current_segment().probe();
        move_to(&mut probe, head.offset_bytes + head.head_bits.div_ceil(8))?;
        Ok(self.stream.heads().find(&mut probe, end)?.map(|inside| inside.offset_bytes))
    }

    /// Returns the offset of a later packet inside the padding of `head`, which happens when its
    /// size is damaged. A stream's buffers have one size, mostly a power of two, so packets of the
    /// usual size are not searched.
    fn packet_in_padding(&self, head: &Head) -> io::Result<Option<u64>> {
        let Some(size) = head.size else { return Ok(None) };
        let padding_bytes = size.packet_bytes - size.content_bits.div_ceil(8);
        let is_usual = match self.previous {
            Some(previous) => previous.size_bytes == Some(size.packet_bytes),
            None => size.packet_bytes.is_power_of_two() && padding_bytes > SEARCHED_PADDING_BYTES,
        };
        if is_usual || 8 * padding_bytes < head.head_bits {
            return Ok(None);
        }
        let end = head.offset_bytes.saturating_add(size.packet_bytes);
        let mut probe = self.current_segment().window(8 * 1024, true);
        move_to(&mut probe, end - padding_bytes)?;
        while let Some(inside) = self.stream.heads().find(&mut probe, end)? {
            // Padding may also hold stale packets from an earlier use of the buffer.
            if inside.order() > head.order() {
                return Ok(Some(inside.offset_bytes));
            }
            probe.consume(1);
        }
        Ok(None)
    }
}
