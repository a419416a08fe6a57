use core::fmt;

use ctf_core::__private::{Around, Cause, Encoded, EventRoles, FAVOURS_SIZE};
use ctf_core::__private::{Fault, Format, Place, Summary};
use ctf_core::{CtfStream, CtfType, InStream};

use crate::body::{Body, ContextOf, encode};
use crate::clock::Timer;
use crate::framer::{Framer, MAX_PACKET_BYTES, PacketFields, Stamp, State, Wire, exact};
use crate::{Clock, Error, ErrorKind, Options, Outcome, PartialSink};

/// Writes one stream of type `S`, with neither `std` nor an allocator.
///
/// It fills a packet in the buffer `B`, an array or a `&mut [u8]`, with times from the clock `C`,
/// and hands it to the sink `K` when it is full. Dropping it does not [flush](Self::flush).
///
/// If `S` was generated as an exact stream, the packets are those of its metadata file.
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

impl<S: CtfStream, B: AsMut<[u8]>, C: Clock, K: PartialSink> PacketWriter<S, B, C, K> {
    /// A writer with every class of event enabled.
    ///
    /// # Errors
    ///
    /// If the options are not valid, or the buffer is above 256 MiB or too small for the headers
    /// of a packet, which take up to 72 bytes and the packet context.
    #[inline(always)]
    pub fn new(buffer: B, clock: C, sink: K, options: &Options<'_>) -> Result<Self, Error>
    where
        S::PacketContext: Default,
    {
        Self::with_packet_context(buffer, clock, sink, options, Default::default())
    }

    /// Like `new`, with the given context for the stream's packets.
    ///
    /// # Errors
    ///
    /// Fails for the same reasons as [`new`](Self::new), or if a context value does not fit its
    /// field.
    #[inline(always)]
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

    /// It is inlined so that the writer is built in its final place, and not copied over the stack.
    #[inline(always)]
    pub(crate) fn assemble(
        mut buffer: B,
        mut clock: C,
        sink: K,
        (mut framer, mut timer): (Framer, Timer),
        packet_context: S::PacketContext,
    ) -> Result<Self, Error> {
        let size_bytes = buffer.as_mut().len();
        if size_bytes > MAX_PACKET_BYTES {
            return Err(Error::new(ErrorKind::TooLarge, "a packet has at most 256 MiB"));
        }
        if framer.wire.checksum_bytes().is_some() && (K::IS_PADDED || !K::TAKES_WHOLE_PACKETS) {
            let what = "packets that are transformed cannot have a fixed size, or be sent in parts";
            return Err(Error::new(ErrorKind::Inexpressible, what));
        }
        if let Some(exact) = &S::EXACT {
            exact::check(exact, framer.stream_id, size_bytes, K::IS_PADDED)?;
        }
        Self::try_packet(framer.wire.clone(), buffer.as_mut(), &packet_context)
            .map_err(|fault| Error::fault("", fault))?;
        if S::EXACT.is_some() {
            // barectf's first packet begins when its tracer is made, and not at the first event.
            framer.begin_at(timer.time(clock.ticks()));
        }
        Ok(Self { framer, timer, buffer, clock, sink, switches: S::ALL_ON, packet_context })
    }

    /// Opens a packet on trial, so that a buffer that is too small fails before the first event.
    #[inline(never)]
    fn try_packet(wire: Wire, buffer: &mut [u8], context: &S::PacketContext) -> Encoded {
        open::<S>(&mut Framer::new(wire, 0), buffer, 0, context)
    }

    /// Writes an event with the current time. The event is a value of `S`, or of a type that `S`
    /// lists.
    ///
    /// # Errors
    ///
    /// If a value does not fit its field, or the event does not fit an empty packet. Nothing of
    /// it is written then, and it is counted as discarded.
    #[inline]
    pub fn write<E: InStream<S>>(&mut self, event: &E) -> Result<Outcome, Error>
    where
        S: CtfStream<Context = ()>,
    {
        self.write_in(&(), event)
    }

    /// Like `write`, for a stream whose events have a common `context`.
    ///
    /// # Errors
    ///
    /// Fails for the same reasons as [`write`](Self::write).
    #[inline]
    pub fn write_in<E: InStream<S>>(
        &mut self,
        context: &<S::Context as CtfType>::At<'_>,
        event: &E,
    ) -> Result<Outcome, Error> {
        let index = event.class_index();
        if FAVOURS_SIZE {
            return self.write_erased(index, context, event);
        }
        if !self.is_wanted(index) {
            return Ok(Outcome::Disabled);
        }
        self.write_enabled(context, event).inspect_err(|_| self.discard(1))
    }

    /// Like `write_in`, but not generic over the event, so that all event classes share one copy.
    #[inline(never)]
    pub(crate) fn write_erased(
        &mut self,
        index: usize,
        context: &ContextOf<'_, S>,
        event: &dyn Body<S>,
    ) -> Result<Outcome, Error> {
        match S::SUMMARIES.get(index) {
            Some(class) if self.is_wanted(index) => {
                let time = self.now();
                self.write_at(class, time, context, event, true)
            }
            _ => Ok(Outcome::Disabled),
        }
    }

    /// Whether the class at `index` is enabled. If it is not, a narrow clock is still read.
    #[inline(always)]
    fn is_wanted(&mut self, index: usize) -> bool {
        let is_enabled = self.switches.as_ref().get(index) == Some(&true);
        if !is_enabled {
            self.keep_time();
        }
        is_enabled
    }

    /// Writes an event whatever its switch says. One that fails is not counted as discarded.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn write_enabled<E: InStream<S>>(
        &mut self,
        context: &ContextOf<'_, S>,
        event: &E,
    ) -> Result<Outcome, Error> {
        let (class, time) = (&S::SUMMARIES[event.class_index()], self.now());
        let (stamp, buffer, packet) =
            ((class.id, time), self.buffer.as_mut(), &self.packet_context);
        let is_written = match &S::EXACT {
            Some(exact) => self.framer.append_exact_quickly::<S>(
                exact,
                buffer,
                stamp,
                #[cfg_attr(not(debug_assertions), inline(always))]
                |roles, out| encode(roles, out, packet, context, event),
            ),
            None => self.framer.append_quickly(
                buffer,
                stamp,
                #[cfg_attr(not(debug_assertions), inline(always))]
                |out| encode(EventRoles::UNUSED, out, packet, context, event),
            ),
        };
        if is_written { Ok(Outcome::Written) } else { self.write_slowly(time, context, event) }
    }

    #[inline(never)]
    fn write_slowly<E: InStream<S>>(
        &mut self,
        time: u64,
        context: &ContextOf<'_, S>,
        event: &E,
    ) -> Result<Outcome, Error> {
        self.write_at(&S::SUMMARIES[event.class_index()], time, context, event, false)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn write_at(
        &mut self,
        class: &Summary,
        time: u64,
        context: &ContextOf<'_, S>,
        event: &(impl Body<S> + ?Sized),
        counts_failure: bool,
    ) -> Result<Outcome, Error> {
        loop {
            let fault = match self.append(class, time, context, event) {
                Ok(outcome) => return Ok(outcome),
                Err(fault) => fault,
            };
            match self.make_room(class.name, &fault) {
                Ok(true) => {}
                Ok(false) => return Ok(Outcome::Discarded),
                Err(error) => {
                    if counts_failure {
                        self.discard(1);
                    }
                    return Err(error);
                }
            }
        }
    }

    /// On a microcontroller it is not inlined, so that its encoder has left the stack by the time
    /// that a packet is opened.
    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(any(target_os = "none", debug_assertions)), inline(always))]
    fn append(
        &mut self,
        &Summary { id, members, .. }: &Summary,
        time: u64,
        context: &ContextOf<'_, S>,
        event: &(impl Body<S> + ?Sized),
    ) -> Encoded<Outcome> {
        let (buffer, packet) = (self.buffer.as_mut(), &self.packet_context);
        if let Some(exact) = &S::EXACT {
            return self.framer.append_exact::<S>(
                exact,
                buffer,
                (id, time),
                #[cfg_attr(not(debug_assertions), inline(always))]
                |roles, out| encode(roles, out, packet, context, event),
            );
        }
        self.framer.append(
            buffer,
            Stamp { id, time, members, lacks: |index| event.lacks(index) },
            #[cfg_attr(not(debug_assertions), inline(always))]
            |out| encode(EventRoles::UNUSED, out, packet, context, event),
        )?;
        Ok(Outcome::Written)
    }

    /// Makes room for an event that did not fit. If it cannot, it counts the event as discarded and
    /// returns `false`.
    #[cold]
    #[cfg_attr(target_os = "none", inline(always))]
    #[cfg_attr(not(target_os = "none"), inline(never))]
    fn make_room(&mut self, event: &'static str, fault: &Fault) -> Result<bool, Error> {
        if !matches!(fault.cause, Cause::Full | Cause::Pause) {
            return Err(Error::fault(event, *fault));
        }
        if self.framer.send_waiting(self.buffer.as_mut(), &mut self.sink) {
            return Ok(true);
        }
        let would_not_help = self.framer.is_empty() && fault.cause == Cause::Full;
        if would_not_help && !self.framer.is_waiting() {
            return Err(Error::fault(event, Fault { field: "", ..*fault }));
        }
        self.end_packet();
        if !would_not_help && self.hand_over()? {
            match self.open(self.timer.latest()) {
                Ok(()) => return Ok(true),
                Err(fault) if fault.cause == Cause::Full && self.framer.is_waiting() => {}
                Err(fault) => return Err(Error::fault("", fault)),
            }
        }
        self.framer.discarded += 1;
        Ok(false)
    }

    /// Counts events that were not written for another reason than a lack of room.
    #[cold]
    #[inline(never)]
    pub(crate) fn discard(&mut self, count: u32) {
        // Readers use the count in the first packet as their baseline, and CTF 1.6 counts only what
        // was lost before a packet. In both cases, the next packet must report the loss.
        if Self::REPORTS_LOSS && self.framer.sequence == 0 {
            if self.framer.state == State::Idle {
                // If it fails, the next event meets the same error and returns it.
                _ = self.open(self.timer.latest());
            }
            self.close();
        } else if self.framer.wire.is_old() {
            self.end_packet();
        }
        self.framer.discarded += u64::from(count);
    }

    /// Whether packets have a field for the count of discarded events.
    const REPORTS_LOSS: bool = !matches!(&S::EXACT, Some(exact) if exact.discarded_bits == 0);

    #[inline(always)]
    fn now(&mut self) -> u64 {
        self.timer.time(self.clock.ticks())
    }

    #[inline(always)]
    fn open(&mut self, time: u64) -> Encoded {
        open::<S>(&mut self.framer, self.buffer.as_mut(), time, &self.packet_context)
    }

    /// Closes the packet if it is open.
    #[inline(never)]
    fn close(&mut self) {
        let (buffer, now) = (self.buffer.as_mut(), self.timer.latest());
        match &S::EXACT {
            _ if self.framer.state != State::Open => {}
            Some(exact) => {
                self.framer.close_exact::<S>(exact, buffer, now, K::IS_PADDED, &self.packet_context)
            }
            None => self.framer.close(buffer, now, K::IS_PADDED),
        }
    }

    /// Closes the packet, or drops it if it has no events.
    fn end_packet(&mut self) {
        if self.framer.is_empty() { self.framer.abandon() } else { self.close() }
    }

    fn hand_over(&mut self) -> Result<bool, Error> {
        self.framer.hand_over(self.buffer.as_mut(), &mut self.sink, true)
    }

    /// Sends the current packet and the count of discarded events to the sink. Returns `false` if
    /// the sink has not taken everything. Nothing is lost in that case: the rest waits for a later
    /// call, and new events go into the free part of the buffer.
    ///
    /// A flush starts no new packet while bytes are waiting. A main loop can therefore flush on
    /// every iteration, and packets grow as large as the link needs them to be.
    ///
    /// # Errors
    ///
    /// If a value of the packet context does not fit its field.
    pub fn flush(&mut self) -> Result<bool, Error> {
        let time = self.now();
        self.framer.send_waiting(self.buffer.as_mut(), &mut self.sink);
        while !self.framer.is_waiting() {
            let state = self.framer.state;
            if state == State::Idle || self.framer.is_empty() {
                if !(Self::REPORTS_LOSS && self.framer.has_unreported_loss()) {
                    return Ok(true);
                }
                self.framer.abandon();
                self.open(time).map_err(|fault| Error::fault("", fault))?;
            }
            self.close();
            if !self.hand_over()? {
                if state != State::Closed {
                    self.framer.reopen();
                }
                break;
            }
        }
        Ok(false)
    }

    /// Ends the current packet, and sets the context of the packets that follow.
    ///
    /// # Errors
    ///
    /// Fails for the same reasons as [`flush`](Self::flush). An exact stream without packet sizes
    /// has its context only at its start, so there it also fails once anything has been written.
    pub fn set_packet_context(&mut self, context: S::PacketContext) -> Result<(), Error> {
        let has_events = self.framer.state != State::Idle && !self.framer.is_empty();
        let has_begun = has_events || self.framer.sequence != 0;
        if matches!(&S::EXACT, Some(exact) if !exact.has_packets()) && has_begun {
            let what = "a stream without packet sizes has only one packet context";
            return Err(Error::new(ErrorKind::Inexpressible, what));
        }
        self.end_packet();
        self.framer.send_waiting(self.buffer.as_mut(), &mut self.sink);
        self.hand_over()?;
        self.packet_context = context;
        Ok(())
    }

    /// Reads a clock that wraps, so that none of its periods is missed. Call it, from a timer's
    /// interrupt for example, if a whole period can pass without an event or a flush.
    #[inline]
    pub fn keep_time(&mut self) {
        if self.timer.is_narrow() || self.clock.extends_counter() {
            self.now();
        }
    }
}

impl<S: CtfStream, B, C, K> PacketWriter<S, B, C, K> {
    /// Switches the class of event `E` on or off. If `E` is `S`, it switches all classes.
    pub fn set_enabled<E: InStream<S>>(&mut self, is_enabled: bool) {
        self.switches.as_mut()[E::INDEXES].fill(is_enabled);
    }

    /// Enables the classes for whose name `is_wanted` returns `true`, and disables the others.
    pub fn enable_only(&mut self, mut is_wanted: impl FnMut(&str) -> bool) {
        for (switch, class) in self.switches.as_mut().iter_mut().zip(S::SUMMARIES) {
            *switch = is_wanted(class.name);
        }
    }

    /// Returns whether `E` is enabled, so that a caller can skip building a disabled event.
    #[inline]
    pub fn is_enabled<E: InStream<S>>(&self) -> bool {
        self.switches.as_ref()[E::INDEXES].contains(&true)
    }

    /// How many events have found no room, or had a value that did not fit its field.
    pub fn discarded(&self) -> u64 {
        self.framer.discarded
    }

    /// The sink.
    pub fn sink(&self) -> &K {
        &self.sink
    }

    /// Returns the sink mutably, for example to drain it.
    pub fn sink_mut(&mut self) -> &mut K {
        &mut self.sink
    }
}

impl<S: CtfStream, B, C, K> fmt::Debug for PacketWriter<S, B, C, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PacketWriter").field("discarded", &self.discarded()).finish_non_exhaustive()
    }
}

#[inline(never)]
fn open<S: CtfStream>(
    framer: &mut Framer,
    buffer: &mut [u8],
    time: u64,
    context: &S::PacketContext,
) -> Encoded {
    if let Some(exact) = &S::EXACT {
        return framer.open_exact::<S>(exact, buffer, time, context);
    }
    let fields = PacketFields {
        alignment_bits: const {
            match S::PacketContext::TYPE.as_struct() {
                Some(fields) => fields.alignment_bits as u64,
                None => 1,
            }
        },
        encode: &|out| context.encode(out, Format::PLAIN.at(Place::Flat), &Around::NOTHING),
    };
    framer.open(buffer, time, &fields)
}
