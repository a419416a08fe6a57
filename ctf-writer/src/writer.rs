use core::fmt;

use ctf_core::__private::{Around, Cause, Encoded, Encoder, Fault, Format, Place, Start};
use ctf_core::{CtfStream, CtfType, InStream};

use crate::clock::Timer;
use crate::framer::{Framer, MAX_PACKET_BYTES, PacketFields, Stamp};
use crate::{Clock, Error, ErrorKind, Options, Sink};

/// What became of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It is in the packet.
    Written,
    /// The sink is full. The event is counted, and readers will report the loss.
    Discarded,
    /// Its class is switched off.
    Disabled,
}

/// Writes one stream of type `S`, with neither `std` nor an allocator.
///
/// It fills a packet in the buffer `B`, an array or a `&mut [u8]`, with times from the clock `C`,
/// and hands it to the sink `K` when it is full. Dropping it does not [flush](Self::flush).
///
/// ```
/// use ctf_writer::{CtfEvent, CtfStream, Options, PacketWriter, Ring};
///
/// #[derive(CtfEvent)]
/// struct Sample { #[ctf(bits = 12)] millivolts: u16 }
/// #[derive(CtfStream)]
/// enum Events { Sample(Sample) }
///
/// const OPTIONS: Options = Options::new().with_ticks_per_second(32_768).with_clock_bits(24);
/// # let read_timer = || 7;
/// let ring = Ring::new([0; 4 * 256]);
/// let mut writer = PacketWriter::<Events, _, _, _>::new([0; 256], read_timer, ring, &OPTIONS)?;
/// writer.write(&Sample { millivolts: 3300 })?;
/// writer.flush()?;
/// assert_eq!(writer.sink().packets().count(), 1);
///
/// let mut metadata = String::new();
/// OPTIONS.write_metadata::<Events>(&mut metadata)?;
/// # Ok::<(), ctf_writer::Error>(())
/// ```
pub struct PacketWriter<S: CtfStream, B, C, K> {
    framer: Framer,
    timer: Timer,
    pub(crate) buffer: B,
    clock: C,
    sink: K,
    switches: S::Switches,
    packet_context: S::PacketContext,
}

impl<S: CtfStream, B: AsMut<[u8]>, C: Clock, K: Sink> PacketWriter<S, B, C, K> {
    /// A writer with every class of event enabled.
    ///
    /// # Errors
    ///
    /// If the options are not valid, or the buffer is above 256 MiB or too small for the headers
    /// of a packet, which take up to 72 bytes and the packet context.
    pub fn new(buffer: B, clock: C, sink: K, options: &Options<'_>) -> Result<Self, Error>
    where
        S::PacketContext: Default,
    {
        Self::with_packet_context(buffer, clock, sink, options, Default::default())
    }

    /// The same, with the context of its packets.
    ///
    /// # Errors
    ///
    /// Those of [`new`](Self::new), and if a value does not fit its field.
    pub fn with_packet_context(
        buffer: B,
        clock: C,
        sink: K,
        options: &Options<'_>,
        packet_context: S::PacketContext,
    ) -> Result<Self, Error> {
        let framer = Framer::new(options.wire_of::<S>()?, options.stream_id);
        let timer = Timer::new(options.clock, options.version);
        Self::assemble(buffer, clock, sink, (framer, timer), packet_context)
    }

    pub(crate) fn assemble(
        mut buffer: B,
        clock: C,
        sink: K,
        (framer, timer): (Framer, Timer),
        packet_context: S::PacketContext,
    ) -> Result<Self, Error> {
        let wire = &framer.wire;
        if buffer.as_mut().len() > MAX_PACKET_BYTES {
            return Err(Error::new(ErrorKind::TooLarge, "a packet has at most 256 MiB"));
        }
        if K::FIXED_SIZE && wire.checksum_bytes().is_some() {
            let what = "packets that are transformed cannot have a fixed size";
            return Err(Error::new(ErrorKind::Inexpressible, what));
        }
        // A trial, so that a buffer that is too small fails here and not at the first event.
        let mut trial = Framer::new(wire.clone(), 0);
        with_fields(&packet_context, |fields| trial.open(buffer.as_mut(), 0, fields))
            .map_err(|fault| Error::fault("", fault))?;
        Ok(Self { framer, timer, buffer, clock, sink, switches: S::ALL_ON, packet_context })
    }

    /// Writes an event that `S` lists, or a value of `S`, with the time now.
    ///
    /// # Errors
    ///
    /// If a value does not fit its field, or the event does not fit an empty packet. Nothing of
    /// it is written then.
    #[inline]
    pub fn write<E: InStream<S>>(&mut self, event: &E) -> Result<Outcome, Error>
    where
        S: CtfStream<Context = ()>,
    {
        self.write_in(&(), event)
    }

    /// The same for a stream that has a `context`.
    ///
    /// # Errors
    ///
    /// Those of [`write`](Self::write).
    #[inline]
    pub fn write_in<E: InStream<S>>(
        &mut self,
        context: &<S::Context as CtfType>::At<'_>,
        event: &E,
    ) -> Result<Outcome, Error> {
        if !self.switches.as_ref()[event.class_index()] {
            return Ok(Outcome::Disabled);
        }
        self.write_enabled(context, event)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn write_enabled<E: InStream<S>>(
        &mut self,
        context: &impl CtfType,
        event: &E,
    ) -> Result<Outcome, Error> {
        let stamp = (S::CLASSES[event.class_index()].id, self.timer.time(self.clock.ticks()));
        let is_written = self.framer.append_quickly(
            self.buffer.as_mut(),
            stamp,
            #[cfg_attr(not(debug_assertions), inline(always))]
            |out| encode_body(out, &self.packet_context, context, event),
        );
        if is_written { Ok(Outcome::Written) } else { self.write_at(stamp.1, context, event) }
    }

    #[inline(never)]
    fn write_at<E: InStream<S>>(
        &mut self,
        time: u64,
        context: &impl CtfType,
        event: &E,
    ) -> Result<Outcome, Error> {
        let class = &S::CLASSES[event.class_index()];
        loop {
            let members = class.payload.map_or(0, |payload| payload.members.len());
            let stamp =
                Stamp { id: class.id, time, members, lacks: |index| event.listed_lacks(index) };
            let packet_context = &self.packet_context;
            let appended = self.framer.append(
                self.buffer.as_mut(),
                stamp,
                #[cfg_attr(not(debug_assertions), inline(always))]
                |out| encode_body(out, packet_context, context, event),
            );
            let Err(fault) = appended else { return Ok(Outcome::Written) };
            if !self.make_room(class.name, fault, time)? {
                return Ok(Outcome::Discarded);
            }
        }
    }

    /// Opens the next packet, if room is what an event lacked. Returns `false` if the sink is full.
    #[cold]
    #[inline(never)]
    fn make_room(&mut self, event: &'static str, fault: Fault, time: u64) -> Result<bool, Error> {
        if fault.cause != Cause::Full {
            return Err(Error::fault(event, fault));
        }
        if self.framer.is_empty() {
            return Err(Error::fault(event, Fault { field: "", ..fault }));
        }
        let buffer = self.buffer.as_mut();
        if !self.framer.deliver(buffer, &mut self.sink)? {
            self.framer.discarded += 1;
            return Ok(false);
        }
        let opened =
            with_fields(&self.packet_context, |fields| self.framer.open(buffer, time, fields));
        opened.map(|()| true).map_err(|fault| Error::fault("", fault))
    }

    /// Hands the sink the packet so far, and the count of discarded events. Returns `false` if the
    /// sink is full; nothing is lost by that, and a later call can succeed.
    ///
    /// # Errors
    ///
    /// If a value of the packet context does not fit its field.
    pub fn flush(&mut self) -> Result<bool, Error> {
        let (time, buffer) = (self.timer.time(self.clock.ticks()), self.buffer.as_mut());
        with_fields(&self.packet_context, |fields| {
            self.framer.flush(buffer, &mut self.sink, time, fields)
        })
    }

    /// Ends the packet, and gives those after it this context.
    ///
    /// # Errors
    ///
    /// Those of [`flush`](Self::flush).
    pub fn set_packet_context(&mut self, context: S::PacketContext) -> Result<(), Error> {
        self.framer.deliver(self.buffer.as_mut(), &mut self.sink)?;
        self.packet_context = context;
        Ok(())
    }
}

impl<S: CtfStream, B, C, K> PacketWriter<S, B, C, K> {
    /// Switches the class of event `E` on or off; for `S` itself, all of them.
    pub fn set_enabled<E: InStream<S>>(&mut self, is_enabled: bool) {
        self.switches.as_mut()[E::INDEXES].fill(is_enabled);
    }

    /// Enables just the classes whose name `is_wanted`.
    pub fn enable_only(&mut self, mut is_wanted: impl FnMut(&str) -> bool) {
        for (switch, class) in self.switches.as_mut().iter_mut().zip(S::CLASSES) {
            *switch = is_wanted(class.name);
        }
    }

    /// Whether `E` would be written, for skipping the work of making one.
    #[inline]
    pub fn is_enabled<E: InStream<S>>(&self) -> bool {
        self.switches.as_ref()[E::INDEXES].contains(&true)
    }

    /// How many events have found the sink full.
    pub fn discarded(&self) -> u64 {
        self.framer.discarded
    }

    /// The sink.
    pub fn sink(&self) -> &K {
        &self.sink
    }

    /// The sink, to drain it.
    pub fn sink_mut(&mut self) -> &mut K {
        &mut self.sink
    }
}

impl<S: CtfStream, B, C, K> fmt::Debug for PacketWriter<S, B, C, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PacketWriter").field("discarded", &self.discarded()).finish_non_exhaustive()
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn encode_body<S>(
    out: &mut Encoder<'_>,
    packet_context: &impl CtfType,
    context: &impl CtfType,
    event: &impl InStream<S>,
) -> Encoded {
    let in_packet = |idents: &[&str]| packet_context.lookup(idents, Format::PLAIN);
    let around = Around::NOTHING.enter(Some(Start::PacketContext), &in_packet);
    context.encode(out, Format::PLAIN, &around)?;
    let in_context = |idents: &[&str]| context.lookup(idents, Format::PLAIN);
    event.encode_listed(out, &around.enter(Some(Start::CommonContext), &in_context))
}

fn with_fields<T: CtfType, R>(context: &T, then: impl FnOnce(&PacketFields<'_>) -> R) -> R {
    then(&PacketFields {
        alignment_bits: T::TYPE.as_struct().map_or(1, |fields| fields.alignment_bits.into()),
        encode: &|out| context.encode(out, Format::PLAIN.at(Place::Flat), &Around::NOTHING),
    })
}
