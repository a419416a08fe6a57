//! Runs of packets that can be read without the rest of their stream.

use std::fmt;
use std::ops::RangeInclusive;

use super::packets::{Found, FoundPacket, PacketSource, Position};
use super::{Advance, Cursor, Shard, Stream};
use crate::block::Key;
use crate::event::PADDING;
use crate::frame::Framer;
use crate::{Block, Error, ErrorKind};

/// Packets below this size are read through while searching for their heads, which saves one read
/// for each.
const LARGE_PACKET_BYTES: u64 = 32 << 10;
const HEAD_BUFFER_BYTES: usize = 1 << 10;
const SMALL_BUFFER_BYTES: usize = 8 << 10;
/// The least size that an event counts as, because a small event's index entry takes more memory
/// than its bytes.
const MIN_EVENT_BYTES: usize = 32;

/// What all partitions of a stream are read with.
#[derive(Clone, Debug)]
pub(crate) struct Reading {
    pub(crate) stream: Stream,
    pub(crate) times: RangeInclusive<i128>,
    pub(crate) shard: Shard,
    pub(crate) buffer_bytes: usize,
    pub(crate) keeps_file: bool,
}

impl Reading {
    pub(crate) fn cursor(&self) -> Cursor {
        Cursor::new(&self.stream, &self.times, self.buffer_bytes, self.keeps_file, self.shard)
    }
}

/// The position and the number of the packet before a partition.
type Predecessor = (Position, u64);

/// Divides one stream into [`Partition`]s, reading only the heads of its packets.
///
/// A partition starts only between two sound packets that state their times in full. A pipe, or a
/// stream that has no such packets, is one partition.
pub struct Partitions {
    reading: Reading,
    size_bytes: u64,
    /// `None` if the rest of the stream is one partition.
    search: Option<Box<(PacketSource, Framer)>>,
    /// `None` after the last partition.
    next: Option<Option<Predecessor>>,
    /// The latest packet, or `None` if it is suspect or followed by damage.
    latest: Option<Predecessor>,
}

impl Partitions {
    pub(crate) fn new(reading: Reading, size_bytes: u64) -> Self {
        let Reading { stream, times, .. } = &reading;
        // Only the first packet of a stream can show that a key is wrong.
        let can_divide = stream.size_bytes() > Some(size_bytes) && stream.settings.key.is_none();
        let search = can_divide.then(|| {
            let start_time = Some(*times.start()).filter(|&time| time > i128::MIN);
            let source =
                PacketSource::new(stream, start_time, HEAD_BUFFER_BYTES, false, Shard::WHOLE);
            Box::new((source, Framer::new(stream.settings.limits.elements)))
        });
        Self { reading, size_bytes, search, next: Some(None), latest: None }
    }

    /// The place of the stream in [`Trace::streams`](crate::Trace::streams).
    pub fn stream_index(&self) -> usize {
        self.reading.stream.index
    }

    /// Finds where the partition after the next one starts. Errors are ignored here, because
    /// reading the partition reports them.
    fn find_start(&mut self) -> Option<(Position, Predecessor)> {
        let (source, framer) = &mut **self.search.as_mut()?;
        let mut size_bytes = 0;
        while !source.has_ended() {
            let FoundPacket { head, number, end_bytes, is_suspect, changes_stream, .. } =
                match source.step(framer).ok()? {
                    Found::Packet(packet) => packet,
                    Found::Damage(_) => {
                        self.latest = None;
                        continue;
                    }
                    Found::Nothing => continue,
                };
            let (position, packet_bytes) = (source.position(), head.size?.packet_bytes);
            let before = source.previous.and_then(|it| it.end_time.or(it.begin_time));
            let is_late = head.begin_time() > Some(*self.reading.times.end());
            // One cursor must see all packets from here on, to judge their order.
            if !head.is_dated || changes_stream || head.begin_time() < before || is_late {
                return None;
            }
            source.move_past(&head, Some(end_bytes));
            let is_large = packet_bytes >= LARGE_PACKET_BYTES;
            source.set_buffer_bytes(if is_large {
                HEAD_BUFFER_BYTES
            } else {
                self.reading.buffer_bytes
            });
            let latest = (!is_suspect).then_some((position, number));
            if let Some(predecessor) = std::mem::replace(&mut self.latest, latest)
                && size_bytes + packet_bytes >= self.size_bytes
                && !is_suspect
            {
                return Some((position, predecessor));
            }
            size_bytes += packet_bytes;
        }
        None
    }
}

impl Iterator for Partitions {
    type Item = Partition;

    fn next(&mut self) -> Option<Partition> {
        let after = self.next?;
        let (end, predecessor) = self.find_start().unzip();
        self.next = predecessor.map(Some);
        if end.is_none() {
            self.search = None;
        }
        Some(Partition::new(self.reading.clone(), after, end))
    }
}

impl fmt::Debug for Partitions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Partitions").field("stream", &self.reading.stream).finish_non_exhaustive()
    }
}

/// A run of packets of one stream, which any thread can read.
///
/// `Display` gives a name by which [`Select::partition`](crate::Select::partition) finds it again,
/// in another process too.
pub struct Partition {
    reading: Reading,
    after: Option<Predecessor>,
    end: Option<Position>,
    /// The cursor, which is created at the first read.
    cursor: Option<Box<Cursor>>,
    has_ended: bool,
    /// Whether more packets may arrive. If so, the cursor is kept when it reaches the end.
    is_growing: bool,
    /// The greatest key so far.
    key: Key,
}

impl Partition {
    fn new(reading: Reading, after: Option<Predecessor>, end: Option<Position>) -> Self {
        let key = reading.stream.index as Key;
        Self { reading, after, end, cursor: None, has_ended: false, is_growing: false, key }
    }

    pub(crate) fn growing(reading: Reading) -> Self {
        Self { is_growing: true, ..Self::new(reading, None, None) }
    }

    /// Continues this partition with the packets of `stream`.
    pub(crate) fn go_on_with(&mut self, stream: Stream) {
        self.cursor.iter_mut().for_each(|cursor| cursor.source.go_on_with(stream.clone()));
        self.reading.stream = stream;
    }

    /// Rebuilds a partition from the `numbers` in its name that follow the stream's index.
    pub(crate) fn named(reading: Reading, numbers: &[Option<u64>]) -> Option<Self> {
        let &[segment, offset, number, end_segment, end_offset] = numbers else { return None };
        let position = |segment: Option<u64>, offset| {
            let segment = usize::try_from(segment?).ok()?;
            Some((segment.min(reading.stream.segments.len()), offset?))
        };
        let (after, end) =
            (position(segment, offset).zip(number), position(end_segment, end_offset));
        Some(Self::new(reading, after, end))
    }

    /// The place of its stream in [`Trace::streams`](crate::Trace::streams).
    pub fn stream_index(&self) -> usize {
        self.reading.stream.index
    }

    /// About how many bytes it has.
    pub fn size_bytes(&self) -> u64 {
        let end = self.end.unwrap_or((self.reading.stream.segments.len(), 0));
        self.reading.stream.bytes_before(end).saturating_sub(self.start_bytes())
    }

    /// Returns how many of the partition's bytes have been read.
    pub fn read_bytes(&self) -> u64 {
        match &self.cursor {
            Some(cursor) => {
                cursor.read_bytes().saturating_sub(self.start_bytes()).min(self.size_bytes())
            }
            None if self.has_ended => self.size_bytes(),
            None => 0,
        }
    }

    fn start_bytes(&self) -> u64 {
        self.after.map_or(0, |(position, _)| self.reading.stream.bytes_before(position))
    }

    /// Frames the next events into `block`, and returns whether there was anything left to read.
    ///
    /// # Errors
    ///
    /// Fails for the same reasons as [`Items::next`](crate::Items::next), or if the partition's
    /// name was made for other files.
    pub fn read(&mut self, block: &mut Block) -> Result<bool, Error> {
        // With thousands of streams, a buffer for each beside its block would take too much memory.
        let is_one_of_many = self.reading.buffer_bytes <= SMALL_BUFFER_BYTES;
        // The block must fill up before the buffer runs out, or filling it would need a second
        // read.
        let size_bytes = self.reading.buffer_bytes / 4 * if is_one_of_many { 3 } else { 2 };
        let max_events = size_bytes / MIN_EVENT_BYTES;
        let has_read = self.fill(block, |cursor, block, is_outlier| {
            cursor.event().inspect(|event| block.events.push(event));
            if !is_outlier {
                cursor.decoder.index(
                    cursor.source.window.data(),
                    &mut block.events,
                    max_events,
                    size_bytes,
                );
            }
            if let Some(packet) = &cursor.decoder.packet {
                block.add_keys(&packet.plan, &cursor.times, is_outlier);
            }
            block.events.len() < max_events && block.events.size_bytes() < size_bytes
        });
        block.events.end_run(&PADDING);
        if is_one_of_many && let Some(cursor) = &mut self.cursor {
            cursor.release_window();
        }
        self.key = block.end_key;
        has_read
    }

    /// Counts the next events, which is faster than indexing them. `block` gets only the notices
    /// after them. Returns `None` if there was nothing left to read.
    ///
    /// # Errors
    ///
    /// Fails for the same reasons as [`read`](Self::read).
    pub fn count(&mut self, block: &mut Block) -> Result<Option<u64>, Error> {
        if self.reading.times != super::ALL_TIME {
            return Ok(self.read(block)?.then(|| block.events.len() as u64));
        }
        let mut count = 0;
        let has_read = self.fill(block, |cursor, _, _| {
            count += 1 + cursor.decoder.count(cursor.source.window.data());
            true
        })?;
        Ok(has_read.then_some(count))
    }

    /// Advances until there is a notice, or until `take` returns `false`. `take` is called for each
    /// event that the cursor returns, with whether its time is an outlier.
    fn fill(
        &mut self,
        block: &mut Block,
        mut take: impl FnMut(&mut Cursor, &mut Block, bool) -> bool,
    ) -> Result<bool, Error> {
        block.clear(self.key);
        if self.cursor.is_none() && !std::mem::replace(&mut self.has_ended, true) {
            self.cursor = Some(self.start()?);
        }
        let Some(cursor) = &mut self.cursor else { return Ok(false) };
        let mut has_events = false;
        loop {
            match cursor.advance() {
                Advance::Event if cursor.has_passed_range() => break,
                advance @ (Advance::Event | Advance::Outlier) => {
                    has_events = true;
                    if !take(cursor, block, advance == Advance::Outlier) {
                        return Ok(true);
                    }
                }
                Advance::Notice => {
                    block.notices.extend(cursor.take_notice());
                    if !block.notices.is_empty() {
                        return Ok(true);
                    }
                }
                Advance::Waiting => {
                    block.may_wait = true;
                    return Ok(true);
                }
                // The events come first, and the next call meets the error again.
                Advance::Failed if has_events => return Ok(true),
                Advance::Failed => {
                    return self.cursor.take().and_then(|it| it.error).map_or(Ok(false), Err);
                }
                Advance::End if self.is_growing => return Ok(has_events),
                Advance::End => break,
            }
        }
        self.cursor = None;
        Ok(has_events)
    }

    fn start(&self) -> Result<Box<Cursor>, Error> {
        let (mut cursor, path) = (Box::new(self.reading.cursor()), self.reading.stream.path());
        let Cursor { source, decoder, has_event, .. } = &mut *cursor;
        source.end = source.end.min(self.end.unwrap_or(source.end));
        if let Some((position, number)) = self.after {
            let is_there = source.resume_after(position, number, &mut decoder.framer);
            if !is_there.map_err(|cause| Error::new(ErrorKind::Io, path, cause))? {
                let what = format!("at offset {}: the partition's packets are gone", position.1);
                return Err(Error::new(ErrorKind::Unsuited, path, what).at(position.1));
            }
            // The previous packet's end time stands in for its last event, so that a step back is
            // still detected. A tracer that begins packets late also ends them late.
            let previous = source.previous.filter(|_| !source.stream.quirks.begins_late);
            let end_ticks = previous.and_then(|packet| packet.end_ticks);
            (*has_event, decoder.framed.ticks) = (end_ticks.is_some(), end_ticks.unwrap_or(0));
        }
        Ok(cursor)
    }
}

impl fmt::Display for Partition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.reading.stream.index)?;
        match self.after {
            Some(((segment, offset), number)) => write!(f, ".{segment}.{offset}.{number}")?,
            None => f.write_str("...")?,
        }
        match self.end {
            Some((segment, offset)) => write!(f, ".{segment}.{offset}"),
            None => f.write_str(".."),
        }
    }
}

impl fmt::Debug for Partition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Partition({self})")
    }
}
