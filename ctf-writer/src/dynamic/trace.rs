use std::cell::Cell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::slice;
use std::vec::Vec;

use ctf_core::__private::Cause;
use ctf_metadata::{Clock, EventClass, Identity, Metadata, StreamClass};

use super::classes::{self, EventPlan, StreamPlan};
use super::encode::{Run, ScopeKind};
use super::{Event, Value};
use crate::files::{self, StreamFile};
use crate::framer::{Framer, HeaderKind, MAX_PACKET_BYTES, PacketFields, Stamp, Wire};
use crate::trace::{MIN_PACKET_BYTES, grow};
use crate::{Error, ErrorKind, Options};

/// A packet that counts a loss grows up to this size, so that it can hold all events up to the end
/// of the loss.
const MAX_LOSS_PACKET_BYTES: usize = 64 << 20;

/// A stream class of a [`TraceWriter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StreamClassId(usize);

/// An event class of a [`TraceWriter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EventClassId(StreamClassId, usize);

/// A stream of a [`TraceWriter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StreamId(usize);

impl StreamClassId {
    /// Returns the event class at `index` among those that were added with the stream class.
    pub fn event_class(self, index: usize) -> EventClassId {
        EventClassId(self, index)
    }
}

/// A trace directory whose classes are added at run time. It keeps no file open.
///
/// The metadata on disk always describes the packets on disk. Call [`finish`](Self::finish), or the
/// last events are not written.
#[derive(Debug)]
pub struct TraceWriter {
    directory: PathBuf,
    /// The trace's metadata, without its stream classes.
    metadata: Metadata,
    is_metadata_stale: bool,
    wire: Wire,
    is_header_chosen: bool,
    packet_bytes: usize,
    classes: Vec<StreamPlan>,
    streams: Vec<Stream>,
    stream_ids: HashSet<(StreamClassId, u64)>,
}

#[derive(Debug)]
struct Stream {
    class: StreamClassId,
    framer: Framer,
    /// Empty while no packet is open.
    buffer: Vec<u8>,
    file: StreamFile,
    registers: Vec<Cell<i128>>,
    /// `None` stands for zeros.
    packet_context: Option<Vec<Value<'static>>>,
    time: u64,
    /// Lost events and packets that no packet has reported yet.
    unreported: (u64, u64),
    /// The time at which the packet that reports the latest loss must end, until it has ended.
    loss_end: Option<u64>,
    has_packets: bool,
}

impl TraceWriter {
    /// Creates the directory. The options about the clock and the stream id are not used.
    ///
    /// # Errors
    ///
    /// If the directory holds anything or cannot be written, or the options are not valid.
    pub fn create(directory: impl AsRef<Path>, options: &Options<'_>) -> Result<Self, Error> {
        let directory = directory.as_ref();
        let uuid = options.uuid.map_or_else(|| files::random_uuid(directory), Ok)?;
        let wire = options.clone().with_uuid(uuid).wire(0, 0, None)?;
        let metadata = classes::headers(options, &wire)?;
        files::create_directory(directory)?;
        Ok(Self {
            directory: directory.into(),
            metadata,
            is_metadata_stale: true,
            wire,
            is_header_chosen: options.header.is_some(),
            packet_bytes: options.packet_bytes.clamp(MIN_PACKET_BYTES, MAX_PACKET_BYTES),
            classes: Vec::new(),
            streams: Vec::new(),
            stream_ids: HashSet::new(),
        })
    }

    /// Copies the environment, the callsites and the name from another trace.
    pub fn copy_notes(&mut self, source: &Metadata) {
        let mut metadata = self.metadata.clone().with_environment(source.environment());
        if !self.wire.is_old() {
            metadata = metadata.with_callsites(source.callsites());
        }
        if *source.identity() != Identity::default() {
            metadata = metadata.with_identity(source.identity().clone());
        }
        (self.metadata, self.is_metadata_stale) = (metadata, true);
    }

    /// Adds a stream class and its event classes. The members of its packet context that have no
    /// role are kept. Its event header is ignored.
    ///
    /// # Errors
    ///
    /// If its id is taken, or the version cannot express a field, which the error names.
    pub fn add_stream_class(
        &mut self,
        class: &StreamClass,
        clock: Option<&Clock>,
    ) -> Result<StreamClassId, Error> {
        let mut wire = self.wire.clone();
        if !self.is_header_chosen && class.events().len() >= 31 {
            wire.header = HeaderKind::Large;
        }
        let mut plan = StreamPlan::new(wire, class, clock)?;
        for event in class.events() {
            let event = plan.plan(event)?;
            plan.push(event);
        }
        let others = self.classes.iter().map(|other| (other, &[][..]));
        classes::print(&self.metadata, others.chain([(&plan, &plan.events[..])]))?;
        self.classes.push(plan);
        self.is_metadata_stale = true;
        Ok(StreamClassId(self.classes.len() - 1))
    }

    /// Adds an event class. The class keeps its id if that is free and fits in 32 bits, and
    /// otherwise gets a new one.
    ///
    /// # Errors
    ///
    /// If the version cannot express a field, which the error names.
    pub fn add_event_class(
        &mut self,
        stream_class: StreamClassId,
        class: &EventClass,
    ) -> Result<EventClassId, Error> {
        let stream = self.classes.get_mut(stream_class.0).ok_or_else(foreign)?;
        let event = stream.plan(class)?;
        classes::print(&self.metadata, [(&*stream, slice::from_ref(&event))])?;
        self.is_metadata_stale = true;
        Ok(EventClassId(stream_class, stream.push(event)))
    }

    /// Adds a stream. Its `id` must be unique in its class. By default, streams are numbered, and a
    /// number that an earlier stream has taken is passed over.
    ///
    /// # Errors
    ///
    /// If its file cannot be created.
    pub fn add_stream(&mut self, class: StreamClassId, id: Option<u64>) -> Result<StreamId, Error> {
        let (plan, number) = (self.classes.get(class.0).ok_or_else(foreign)?, self.streams.len());
        let id = id.unwrap_or_else(|| self.first_free_id(class, number as u64));
        self.stream_ids.insert((class, id));
        self.streams.push(Stream {
            class,
            framer: Framer::new(plan.wire.clone(), id),
            buffer: Vec::new(),
            file: StreamFile::create(&self.directory, number as u64)?.without_descriptor(),
            registers: Vec::new(),
            packet_context: None,
            time: 0,
            unreported: (0, 0),
            loss_end: None,
            has_packets: false,
        });
        Ok(StreamId(number))
    }

    fn first_free_id(&self, class: StreamClassId, mut id: u64) -> u64 {
        while self.stream_ids.contains(&(class, id)) {
            id += 1;
        }
        id
    }

    /// Sets the packet context for the events that follow. Pass one value for each member that has
    /// no role. Until the first call, these members are zero.
    ///
    /// # Errors
    ///
    /// If a file cannot be written.
    pub fn set_packet_context(
        &mut self,
        stream: StreamId,
        values: Vec<Value<'static>>,
    ) -> Result<(), Error> {
        if self.stream(stream)?.0.packet_context.as_ref() != Some(&values) {
            self.end_packet(stream)?;
            self.stream(stream)?.0.packet_context = Some(values);
        }
        Ok(())
    }

    /// Records that `events` events and `packets` packets were lost here. Readers report the loss.
    ///
    /// # Errors
    ///
    /// If a file cannot be written.
    pub fn add_loss(&mut self, stream: StreamId, events: u64, packets: u64) -> Result<(), Error> {
        self.end_loss(stream)?;
        self.end_packet(stream)?;
        let lost = &mut self.stream(stream)?.0.unreported;
        *lost = (lost.0.saturating_add(events), lost.1.saturating_add(packets));
        Ok(())
    }

    /// Records that `events` events were lost between here and the time `end_nanos`, counted from
    /// the origin of the stream's clock. The events up to then share one packet that ends at that
    /// time, since readers take the time range of a loss from its packet. CTF 1.6 counts only the
    /// losses before a packet, so there the end is not used.
    ///
    /// # Errors
    ///
    /// If a file cannot be written.
    pub fn add_loss_until(
        &mut self,
        stream: StreamId,
        events: u64,
        end_nanos: i128,
    ) -> Result<(), Error> {
        self.add_loss(stream, events, 0)?;
        let (stream, class) = self.stream(stream)?;
        let is_usable = |&end: &u64| end >= stream.time && !class.wire.is_old();
        stream.loss_end = last_ticks_by(class, end_nanos).filter(is_usable);
        Ok(())
    }

    /// Makes the latest loss of [`add_loss_until`](Self::add_loss_until) end by `ticks`. Call it
    /// with the time of the next event if that event may lie before the loss's end but belongs in
    /// another packet, since packets must not overlap.
    ///
    /// # Errors
    ///
    /// If the stream belongs to another trace.
    pub fn end_loss_by(&mut self, stream: StreamId, ticks: u64) -> Result<(), Error> {
        let (stream, _) = self.stream(stream)?;
        stream.loss_end = stream.loss_end.map(|end| end.min(ticks).max(stream.time));
        Ok(())
    }

    /// Writes an event.
    ///
    /// # Errors
    ///
    /// If a value does not suit its field, in which case nothing of the event is written, or if a
    /// file cannot be written.
    pub fn write(&mut self, id: StreamId, event: &Event<'_>) -> Result<(), Error> {
        let (stream, class) = self.stream(id)?;
        let plan = class
            .events
            .get(event.class.1)
            .filter(|_| event.class.0 == stream.class)
            .ok_or_else(foreign)?;
        let has_flags = class.wire.is_old() && class.wire.is_timed();
        if !has_flags && missing(plan, event).any(|is_missing| is_missing) {
            return self.write_lacking(id, event);
        }
        let time = time(class, event.ticks)?;
        if stream.loss_end.is_some_and(|end| end < time) {
            self.end_loss(id)?;
        }
        loop {
            let (stream, class) = self.stream(id)?;
            match stream.append(class, event, time) {
                Ok(true) => return Ok(()),
                Ok(false) if stream.loss_end.is_none() || stream.framer.is_idle() => {}
                Ok(false) if stream.buffer.len() < MAX_LOSS_PACKET_BYTES => {
                    stream.buffer.resize(2 * stream.buffer.len(), 0);
                    continue;
                }
                Ok(false) => stream.loss_end = None,
                Err(error) => {
                    grow(&mut stream.buffer, error)?;
                    continue;
                }
            }
            self.end_packet(id)?;
            self.open_packet(id, time)?;
        }
    }

    /// Writes the stream's buffered events to its file, and frees its buffer. The stream stays
    /// usable.
    ///
    /// # Errors
    ///
    /// If a file cannot be written.
    pub fn flush(&mut self, id: StreamId) -> Result<(), Error> {
        self.end_loss(id)?;
        let (&mut Stream { unreported, time, .. }, _) = self.stream(id)?;
        if unreported != (0, 0) {
            self.open_packet(id, time)?;
        }
        self.end_packet(id)?;
        self.stream(id)?.0.buffer = Vec::new();
        Ok(())
    }

    /// Flushes every stream, and completes the metadata.
    ///
    /// # Errors
    ///
    /// If a file cannot be written.
    pub fn finish(mut self) -> Result<(), Error> {
        (0..self.streams.len()).try_for_each(|index| self.flush(StreamId(index)))?;
        self.store_metadata()
    }

    fn stream(&mut self, id: StreamId) -> Result<(&mut Stream, &StreamPlan), Error> {
        let stream = self.streams.get_mut(id.0).ok_or_else(foreign)?;
        let class = &self.classes[stream.class.0];
        Ok((stream, class))
    }

    /// Writes an event that has missing members, using a class without those members.
    #[cold]
    fn write_lacking(&mut self, id: StreamId, event: &Event<'_>) -> Result<(), Error> {
        let EventClassId(stream_class, index) = event.class;
        let plan = &self.classes[stream_class.0].events[index];
        let missing: Vec<_> = missing(plan, event).collect();
        let kept = event.payload.iter().zip(&missing).filter(|(_, is_missing)| !**is_missing);
        let payload: Vec<_> = kept.map(|(value, _)| value.clone()).collect();
        let class = match plan.lacking.get(&missing) {
            Some(&known) => EventClassId(stream_class, known),
            None => {
                let added = self.add_event_class(stream_class, &plan.without(&missing))?;
                self.classes[stream_class.0].events[index].lacking.insert(missing, added.1);
                added
            }
        };
        self.write(id, &Event { class, payload: &payload, ..*event })
    }

    /// Ends the packet of a loss that has an end. If no event has come meanwhile, it is empty.
    fn end_loss(&mut self, id: StreamId) -> Result<(), Error> {
        let (stream, _) = self.stream(id)?;
        let Some(end) = stream.loss_end else { return Ok(()) };
        if stream.framer.is_idle() {
            let begin = if stream.has_packets { stream.time } else { end };
            self.open_packet(id, begin)?;
        }
        self.end_packet(id)
    }

    fn open_packet(&mut self, id: StreamId, time: u64) -> Result<(), Error> {
        let (stream, _) = self.stream(id)?;
        let loss_end = stream.loss_end.take();
        let (events, packets) = std::mem::take(&mut stream.unreported);
        // Readers find a loss by comparing two packets, so a loss at the start of a stream needs an
        // empty packet before it.
        if !std::mem::replace(&mut stream.has_packets, true) && (events, packets) != (0, 0) {
            self.open_packet(id, time)?;
            self.end_packet(id)?;
        }
        let packet_bytes = self.packet_bytes;
        let (stream, class) = self.stream(id)?;
        stream.loss_end = loss_end;
        stream.framer.discarded = stream.framer.discarded.wrapping_add(events);
        stream.framer.sequence = stream.framer.sequence.wrapping_add(packets);
        stream.buffer.resize(packet_bytes.max(stream.buffer.len()), 0);
        stream.registers.resize(class.registers_needed, Cell::new(0));
        loop {
            let (run, values) = (Run::new(&stream.registers), stream.packet_context.as_deref());
            let fields = PacketFields {
                alignment_bits: class.packet_alignment_bits,
                encode: &|out| run.scope(out, &class.packet_context, values, ScopeKind::Packet),
            };
            match stream.framer.open(&mut stream.buffer, time, &fields) {
                Ok(()) => break,
                Err(fault) => grow(&mut stream.buffer, run.error(fault))?,
            }
        }
        Ok(())
    }

    fn end_packet(&mut self, id: StreamId) -> Result<(), Error> {
        if self.stream(id)?.0.framer.is_idle() {
            return Ok(());
        }
        self.store_metadata()?;
        let (stream, _) = self.stream(id)?;
        let loss_end = stream.loss_end.take();
        loss_end.inspect(|&end| stream.framer.extend_to(end));
        stream.framer.deliver(&mut stream.buffer, &mut stream.file)?;
        if let Some(end) = loss_end {
            (stream.time, stream.buffer) = (end, Vec::new());
        }
        stream.file.check()
    }

    fn store_metadata(&mut self) -> Result<(), Error> {
        if self.is_metadata_stale {
            let streams = self.classes.iter().map(|class| (class, &class.events[..]));
            files::store_metadata(&self.directory, &classes::print(&self.metadata, streams)?)?;
            self.is_metadata_stale = false;
        }
        Ok(())
    }
}

impl Stream {
    /// Returns `false` if the event needs another packet.
    fn append(&mut self, class: &StreamPlan, event: &Event<'_>, time: u64) -> Result<bool, Error> {
        self.registers.resize(class.registers_needed, Cell::new(0));
        let (plan, run) = (&class.events[event.class.1], Run::new(&self.registers));
        let lacks = |index: Option<usize>| match index {
            Some(index) => missing(plan, event).nth(index) == Some(true),
            None => missing(plan, event).any(|is_missing| is_missing),
        };
        let stamp = Stamp { id: plan.id, time, members: plan.payload.members().len(), lacks };
        let appended = self.framer.append(&mut self.buffer, stamp, |out| {
            run.scope(out, &class.common_context, Some(event.common_context), ScopeKind::Context)?;
            run.scope(
                out,
                &plan.specific_context,
                Some(event.specific_context),
                ScopeKind::Context,
            )?;
            run.scope(out, &plan.payload, Some(event.payload), ScopeKind::Payload)
        });
        match appended {
            Ok(()) => self.time = time,
            Err(fault) if fault.cause == Cause::Full && !self.framer.is_empty() => {
                return Ok(false);
            }
            Err(fault) => return Err(run.error(fault)),
        }
        Ok(true)
    }
}

/// For each member of the payload, whether it is missing.
fn missing<'a>(plan: &'a EventPlan, event: &Event<'a>) -> impl Iterator<Item = bool> + use<'a> {
    plan.payload.members().iter().zip(event.payload).map(|(member, value)| member.is_missing(value))
}

/// Returns the timestamp to store. CTF 1.6 declares no clock, so its ticks become nanoseconds.
fn time(class: &StreamPlan, ticks: u64) -> Result<u64, Error> {
    let Some(clock) = class.clock.as_ref().filter(|_| class.wire.is_old()) else {
        return Ok(ticks);
    };
    let nanos = clock.nanos(ticks);
    nanos.try_into().map_err(|_| {
        let what = std::format!(
            "CTF 1.6 cannot express the time {nanos} ns of stream class {}",
            class.id()
        );
        Error::worded(ErrorKind::Inexpressible, what)
    })
}

/// Returns the greatest reading of the class's clock whose time is at most `nanos`.
fn last_ticks_by(class: &StreamPlan, nanos: i128) -> Option<u64> {
    const SECOND: i128 = 1_000_000_000;
    let Some(clock) = &class.clock else {
        return nanos.try_into().ok();
    };
    let next_nanos = nanos.checked_sub(i128::from(clock.offset_seconds()) * SECOND - 1)?;
    let scaled = next_nanos.checked_mul(clock.frequency().get().into())?.checked_sub(1)?;
    (scaled.div_euclid(SECOND) - i128::from(clock.offset_ticks())).try_into().ok()
}

#[cold]
fn foreign() -> Error {
    Error::new(ErrorKind::Value, "the class or stream belongs to another trace or stream class")
}
