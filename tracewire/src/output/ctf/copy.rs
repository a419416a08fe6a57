//! Writes CTF traces again, in any version.

use std::collections::{BTreeMap, HashMap};

use ctf_reader::metadata::{Clock, Metadata, Version};
use ctf_reader::{Field, Recording, Struct};
use ctf_writer::Options;
use ctf_writer::dynamic::{Event, EventClassId, StreamClassId, StreamId, TraceWriter, Value};

use super::downgrade::downgrade;
use super::{CtfOutput, missing};
use crate::engine::{Input, WildTimes};
use crate::input::Request;
use crate::input::formats::ctf::{CtfEvents, CtfSource};
use crate::output::costs;
use crate::{CtfVersion, Error, Job, Notice, Result, Severity};

/// The fields that say how a packet was transformed. They are zero in a copy, whose packets are not
/// transformed.
const SCHEMES: [&str; 3] = ["checksum_scheme", "encryption_scheme", "compression_scheme"];

/// The copies of one source's recordings.
struct Copies<'a> {
    source: &'a CtfSource,
    traces: Vec<TraceWriter>,
    /// By the place of a recording and the id of a stream class.
    stream_classes: HashMap<(usize, u64), StreamClassId>,
    /// The copy of each event class, by the reader's index.
    event_classes: Vec<EventClassId>,
    /// A stream is added when it first has something to write.
    streams: HashMap<StreamKey, Stream>,
    /// For each of the reader's streams, the number of its latest packet and the stream that this
    /// is copied to.
    packets: Vec<Option<(u64, Stream)>>,
    /// The losses that are yet to be written, by the reader's index of their stream.
    losses: BTreeMap<Option<usize>, Vec<Loss>>,
    /// This is set only for CTF 1.6, which has no clocks and so cannot hold every time.
    wild_times: Option<WildTimes>,
}

/// Identifies a stream by the reader's index, its class and its own id. All three are needed
/// because one file or pipe can mix several streams.
type StreamKey = (usize, u64, Option<u64>);

#[derive(Clone, Copy)]
struct Stream {
    trace: usize,
    id: StreamId,
}

struct Loss {
    events: u64,
    packets: u64,
    end_time: Option<i128>,
}

pub(super) fn write(
    job: &mut Job<'_>,
    input: &Input,
    source: &CtfSource,
    output: &mut CtfOutput,
) -> Result<()> {
    let mut copies = Copies::new(source, output, job)?;
    let events = job.for_each_batch(input, Request::events(costs::CTF), |batch| {
        batch
            .events_of()
            .into_iter()
            .flat_map(CtfEvents::iter)
            .try_for_each(|event| copies.event(&event))?;
        batch.notices.iter().for_each(|notice| copies.note(notice));
        Ok(())
    })?;
    if let Some(wild_times) = &copies.wild_times {
        wild_times.report(&input.outline().path, events, &mut job.report)?;
    }
    copies.finish()
}

impl<'a> Copies<'a> {
    fn new(source: &'a CtfSource, output: &mut CtfOutput, job: &mut Job<'_>) -> Result<Self> {
        let streams = source.trace.streams();
        let mut copies = Self {
            source,
            traces: Vec::new(),
            stream_classes: HashMap::new(),
            event_classes: Vec::new(),
            streams: HashMap::new(),
            packets: vec![None; streams.len()],
            losses: BTreeMap::new(),
            wild_times: (output.version() == CtfVersion::V1_6).then(WildTimes::unsigned),
        };
        for recording in source.trace.recordings() {
            let metadata = recording.metadata();
            let options = metadata
                .byte_order()
                .map_or(Options::new(), |it| Options::new().with_byte_order(it));
            let mut trace = output.add_trace(recording.path(), streams.len(), options)?;
            if metadata.version() >= Version::V2 && output.version() != CtfVersion::V2 {
                let (metadata, notes) = downgrade(metadata);
                copies.add_classes(&mut trace, &metadata)?;
                for note in notes {
                    job.report(&Notice::new(Severity::Note, recording.path(), note));
                }
            } else {
                copies.add_classes(&mut trace, metadata)?;
            }
            copies.traces.push(trace);
        }
        Ok(copies)
    }

    fn add_classes(&mut self, trace: &mut TraceWriter, metadata: &Metadata) -> Result<()> {
        trace.copy_notes(metadata);
        for class in metadata.streams() {
            let clock =
                metadata.clock_of(class).map(|clock| shifted(clock, self.source.shift_nanos));
            let id = trace.add_stream_class(class, clock.transpose()?.as_ref())?;
            self.stream_classes.insert((self.traces.len(), class.id()), id);
            self.event_classes.extend((0..class.events().len()).map(|index| id.event_class(index)));
        }
        Ok(())
    }

    fn event(&mut self, event: &ctf_reader::Event<'_>) -> Result<()> {
        if self.wild_times.as_ref().is_some_and(|times| !times.admits(event.time(), None)) {
            return Ok(());
        }
        let (class, packet) = (event.class(), event.packet());
        let stream = match self.packets[packet.stream_index()] {
            Some((number, stream)) if number == packet.number() => stream,
            _ => self.enter_packet(event)?,
        };
        let scopes = [event.common_context(), event.specific_context(), event.payload()];
        let [common, specific, payload] = scopes.map(|scope| scope.map(values).unwrap_or_default());
        let copy = Event::new(self.event_classes[class.index()], event.ticks().unwrap_or(0))
            .with_common_context(&common)
            .with_specific_context(&specific)
            .with_payload(&payload);
        Ok(self.traces[stream.trace].write(stream.id, &copy)?)
    }

    fn enter_packet(&mut self, first: &ctf_reader::Event<'_>) -> Result<Stream> {
        let (packet, class_id) = (first.packet(), first.class().stream_class().id());
        let index = packet.stream_index();
        let stream = self.stream((index, class_id, packet.stream_id()))?;
        self.packets[index] = Some((packet.number(), stream));
        self.write_losses(Some(index), stream, first.ticks())?;
        let fields = packet.context().into_iter().flat_map(|context| context.iter());
        let own = fields.filter(|field| field.ty().roles().is_empty());
        let has_schemes =
            self.source.trace.streams()[index].recording().metadata().version() < Version::V2;
        let copy = |field: Field<'_>| match field.as_u64() {
            Some(_) if has_schemes && SCHEMES.contains(&field.name()) => Value::Unsigned(0),
            _ => value(field).into_owned(),
        };
        self.traces[stream.trace].set_packet_context(stream.id, own.map(copy).collect())?;
        Ok(stream)
    }

    fn stream(&mut self, key @ (index, class_id, id): StreamKey) -> Result<Stream> {
        if let Some(&stream) = self.streams.get(&key) {
            return Ok(stream);
        }
        let original = &self.source.trace.streams()[index];
        let is_its = |recording: &Recording| std::ptr::eq(recording, original.recording());
        let trace = self.source.trace.recordings().position(is_its).unwrap_or_default();
        let class = self.stream_classes[&(trace, class_id)];
        let id =
            self.traces[trace].add_stream(class, id.or(original.id()).or(Some(index as u64)))?;
        Ok(*self.streams.entry(key).or_insert(Stream { trace, id }))
    }

    fn note(&mut self, notice: &Notice) {
        if let Some((events, packets)) = missing(notice) {
            let loss = Loss { events, packets, end_time: notice.end_time };
            self.losses.entry(notice.stream).or_default().push(loss);
        }
    }

    /// Writes the losses of the reader's stream at `index` to `stream`. The losses of earlier
    /// packets end by `next_ticks`, the time of the next event, whatever those packets say.
    fn write_losses(
        &mut self,
        index: Option<usize>,
        stream: Stream,
        next_ticks: Option<u64>,
    ) -> Result<()> {
        let trace = &mut self.traces[stream.trace];
        let end_earlier = |trace: &mut TraceWriter| {
            next_ticks.map_or(Ok(()), |ticks| trace.end_loss_by(stream.id, ticks))
        };
        end_earlier(trace)?;
        for loss in self.losses.remove(&index).unwrap_or_default() {
            end_earlier(trace)?;
            match loss {
                Loss { events, packets: 0, end_time: Some(end) } => {
                    trace.add_loss_until(stream.id, events, end)?;
                }
                Loss { events, packets, .. } => trace.add_loss(stream.id, events, packets)?,
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        // Losses without a stream sort first, but need a stream that the other losses may add.
        for index in Vec::from_iter(self.losses.keys().rev().copied()) {
            let known = index.and_then(|index| {
                let original = &self.source.trace.streams()[index];
                Some((index, original.class_id()?, original.id()))
            });
            // A file that could not be read at all has no stream, so its loss goes to the first.
            if let Some(key) = known.or_else(|| self.streams.keys().min().copied()) {
                let stream = self.stream(key)?;
                self.write_losses(index, stream, None)?;
            }
        }
        Ok(self.traces.into_iter().try_for_each(TraceWriter::finish)?)
    }
}

/// The clock with `--clock-offset` applied.
fn shifted(clock: &Clock, nanos: i128) -> Result<Clock> {
    const SECOND: i128 = 1_000_000_000;
    let frequency = i128::from(clock.frequency().get());
    let scaled = nanos.rem_euclid(SECOND) * frequency;
    let ticks = i128::from(clock.offset_ticks()) + scaled / SECOND;
    let seconds = i128::from(clock.offset_seconds()) + nanos.div_euclid(SECOND) + ticks / frequency;
    match i64::try_from(seconds) {
        _ if nanos == 0 => Ok(clock.clone()),
        Ok(seconds) if scaled % SECOND == 0 => Ok(clock
            .clone()
            .with_offset_seconds(seconds)
            .with_offset_ticks((ticks % frequency) as u64)),
        _ => Err(Error::usage(format_args!(
            "the clock `{}` cannot be moved by exactly {nanos} ns",
            clock.id()
        ))),
    }
}

fn values(fields: Struct<'_>) -> Vec<Value<'_>> {
    fields.iter().map(value).collect()
}

fn value(field: Field<'_>) -> Value<'_> {
    use ctf_reader::Value as Read;
    match field.value() {
        Read::Bool(flag) => Value::Bool(flag),
        Read::Unsigned(number) => Value::Unsigned(number),
        Read::Signed(number) => Value::Signed(number),
        Read::Float(number) => Value::Float(number),
        Read::Wide(number) => Value::Wide(number.bytes().collect()),
        Read::Text(text) => match field.as_padded_text() {
            Some(bytes) => Value::PaddedText(bytes.into()),
            None => Value::Bytes(text.as_bytes().into()),
        },
        Read::Blob(bytes) => Value::Bytes(bytes.into()),
        Read::Struct(fields) => Value::List(values(fields)),
        Read::Array(elements) => Value::List(elements.iter().map(value).collect()),
        Read::Variant(inner) | Read::Optional(inner) => value(inner),
        _ => Value::Absent,
    }
}
