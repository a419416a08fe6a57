//! Walks the events of one stream: a [`PacketSource`] reads, and a [`Decoder`] frames.
//!
//! The decoder handles each event that lies entirely in the window and has an ordinary time. The
//! slow path handles the rest: refills in this module, [packets](super::open_packet), odd
//! [times](super::times), [zeros](super::zeros) and [resync](super::resync).

use std::collections::VecDeque;
use std::io;
use std::ops::RangeInclusive;

use super::decoder::Decoder;
use super::head::grow;
use super::open_packet::OpenPacket;
use super::packets::PacketSource;
use super::times::Warned;
use super::{Shard, Stream};
use crate::frame::{Cause, Framed, Input, Stopped};
use crate::source::skip_zeros;
use crate::{Error, Event, Notice, NoticeKind};

/// The result of advancing a cursor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Advance {
    Event,
    /// An event whose time is an outlier, and so says nothing about the time of the next event.
    Outlier,
    /// A notice is waiting in [`Cursor::notices`].
    Notice,
    /// The next call may wait for a pipe.
    Waiting,
    /// Reading cannot go on; [`Cursor::error`] says why.
    Failed,
    End,
}

pub(crate) struct Cursor {
    pub(super) source: PacketSource,
    pub(super) decoder: Decoder,
    /// The time range to read. Packets before it are skipped, but the caller must drop other events
    /// outside it.
    pub(crate) times: RangeInclusive<i128>,
    pub(super) open: Option<OpenPacket>,
    /// Zeros before this offset have already been examined.
    pub(super) zeros_end_bytes: u64,
    pub(super) has_event: bool,
    /// The key has been seen to work.
    pub(super) has_decrypted: bool,
    pub(super) resync: super::resync::State,
    pub(super) warned: Warned,
    has_announced_wait: bool,
    pub(super) notices: VecDeque<Notice>,
    pub(crate) error: Option<Error>,
}

impl Cursor {
    pub(crate) fn new(
        stream: &Stream,
        times: &RangeInclusive<i128>,
        buffer_bytes: usize,
        keeps_file: bool,
        shard: Shard,
    ) -> Self {
        let start_time = Some(*times.start()).filter(|&time| time > i128::MIN);
        Self {
            source: PacketSource::new(stream, start_time, buffer_bytes, keeps_file, shard),
            decoder: Decoder::new(stream.settings.limits.elements),
            times: times.clone(),
            open: None,
            zeros_end_bytes: 0,
            has_event: false,
            has_decrypted: false,
            resync: super::resync::State::default(),
            warned: Warned::default(),
            has_announced_wait: false,
            notices: VecDeque::new(),
            error: None,
        }
    }

    #[inline(always)]
    pub(crate) fn advance(&mut self) -> Advance {
        match self.decoder.advance(self.source.window.data()) {
            true => Advance::Event,
            false => self.advance_slowly(),
        }
    }

    /// The latest event.
    #[inline(always)]
    pub(crate) fn event(&self) -> Option<Event<'_>> {
        self.decoder.event(self.source.window.data(), self.resync.has_guessed)
    }

    /// The time of the latest event. Events without one come first.
    #[inline(always)]
    pub(crate) fn time(&self) -> i128 {
        let packet = self.decoder.packet.as_ref();
        packet.and_then(|packet| packet.plan.time(self.decoder.framed.ticks)).unwrap_or(i128::MIN)
    }

    pub(crate) fn read_bytes(&self) -> u64 {
        self.source.read_bytes()
    }

    /// Frees the window's memory. What was left in it is read again.
    pub(super) fn release_window(&mut self) {
        let Self { source, decoder, open: Some(OpenPacket { stored: None, .. }), .. } = self else {
            return;
        };
        if !source.current_segment().is_pipe() {
            source.restart_window(source.window.offset_bytes() + decoder.position_bits / 8);
            (decoder.position_bits, decoder.fast_limit_bits) = (decoder.position_bits % 8, 0);
        }
    }

    /// Takes the notice that [`Advance::Notice`] stands for, unless it is outside the times wanted.
    pub(crate) fn take_notice(&mut self) -> Option<Notice> {
        self.notices.pop_front().filter(|notice| {
            let is_early = notice.end_time.is_some_and(|end| end < *self.times.start());
            let is_late = notice.begin_time.is_some_and(|begin| begin > *self.times.end());
            match notice.kind() {
                NoticeKind::Loss => !is_early && !is_late,
                // Packets after the range are read only to be sure that it has ended.
                _ => !is_late || !self.is_in_order(),
            }
        })
    }

    #[inline(never)]
    fn advance_slowly(&mut self) -> Advance {
        self.decoder.fast_limit_bits = 0;
        if self.source.window.get_ref().segment.is_pipe()
            && !std::mem::replace(&mut self.has_announced_wait, true)
        {
            return Advance::Waiting;
        }
        while self.notices.is_empty() {
            if self.error.is_some() {
                return Advance::Failed;
            }
            if self.open.is_none() && self.source.has_ended() {
                return Advance::End;
            }
            match if self.open.is_some() {
                self.next_event()
            } else {
                self.enter_packet().map(|()| None)
            } {
                Ok(Some(advance)) => {
                    self.has_announced_wait = false;
                    return advance;
                }
                Ok(None) => {}
                Err(cause) => {
                    let damage = self.source.abandon_segment(&cause);
                    self.report_damage(damage);
                    self.open = None;
                }
            }
        }
        Advance::Notice
    }

    /// Frames the next event of the open packet. It returns `None` if it only changed the state,
    /// such as by leaving the packet.
    fn next_event(&mut self) -> io::Result<Option<Advance>> {
        self.source.window.consume((self.decoder.position_bits / 8) as usize);
        self.decoder.position_bits %= 8;
        if self.decoder.position_bits >= self.content_limit_bits()
            || self.source.window.fill(1)?.is_empty()
        {
            self.leave_packet(None);
            return Ok(None);
        }
        let checkpoint = self.decoder.framer.checkpoint();
        let framed = self.frame_at(
            self.decoder.position_bits,
            self.source.stream.settings.limits.record_bytes,
        )?;
        let Some(open) = &self.open else { return Ok(None) };
        let can_resync = open.head.size.is_none();
        let is_careful = open.is_suspect || (can_resync && self.source.stream.settings.resync);
        match framed {
            Err(Stopped) if self.is_at_padding()? => self.leave_packet(None),
            Ok(framed) if can_resync && self.stops_at_zeros(framed)? => {
                self.decoder.framer.rewind(checkpoint);
            }
            _ if can_resync && self.source.stream.settings.resync && !self.trusts(framed) => {
                self.decoder.framer.rewind(checkpoint);
                self.resynchronise()?;
            }
            Err(Stopped) => self.fail_event()?,
            Ok(framed) if !self.accepts_time(framed.ticks) => {
                self.decoder.framer.rewind(checkpoint)
            }
            Ok(framed) => {
                self.resync.note_event(checkpoint.clock);
                (self.decoder.framed, self.decoder.position_bits, self.has_event) =
                    (framed, framed.end_bits, true);
                self.open.iter_mut().for_each(|open| open.has_event = true);
                self.decoder.fast_limit_bits = match () {
                    () if is_careful => 0,
                    () if can_resync => self.limit_bits().min(self.bits_before_zeros()),
                    () => self.limit_bits(),
                };
                self.decoder.ordinary.max_step = if can_resync && !self.warned.wrap {
                    self.suspect_step()
                } else {
                    u64::MAX / 2
                };
                return Ok(Some(if self.is_outlier()? {
                    Advance::Outlier
                } else {
                    Advance::Event
                }));
            }
        }
        Ok(None)
    }

    /// Frames the event at `start_bits`, and reads more if it ends within `max_bytes`.
    pub(super) fn frame_at(
        &mut self,
        start_bits: u64,
        max_bytes: u64,
    ) -> io::Result<Result<Framed, Stopped>> {
        let (Some(open), checkpoint) = (&self.open, self.decoder.framer.checkpoint()) else {
            return Ok(Err(Stopped));
        };
        self.decoder.bias_bits =
            self.source.window.offset_bytes().wrapping_sub(open.head.offset_bytes).wrapping_mul(8);
        loop {
            let input = Input {
                data: self.source.window.data(),
                limit_bits: self.limit_bits(),
                bias_bits: self.decoder.bias_bits,
            };
            if let Ok(framed) = self.decoder.framer.event(&open.head.plan, input, start_bits) {
                return Ok(Ok(framed));
            }
            self.decoder.framer.rewind(checkpoint);
            match self.decoder.framer.fault.cause {
                Cause::Overrun(end_bits)
                    if end_bits <= self.content_limit_bits()
                        && (end_bits - start_bits) / 8 <= max_bytes
                        && grow(&mut self.source.window, end_bits)? => {}
                _ => return Ok(Err(Stopped)),
            }
        }
    }

    pub(super) fn content_limit_bits(&self) -> u64 {
        let end_bits = self.open.as_ref().map_or(0, |open| open.content_end_bits);
        end_bits.saturating_sub(self.source.window.offset_bytes().saturating_mul(8))
    }

    fn limit_bits(&self) -> u64 {
        self.content_limit_bits().min(8 * self.source.window.data().len() as u64)
    }

    /// Where sizes count bytes, or there are none, the rest of the last byte is padding.
    fn is_at_padding(&mut self) -> io::Result<bool> {
        let counts_bytes = self.open.as_ref().is_some_and(OpenPacket::counts_bytes);
        Ok(counts_bytes
            && self.decoder.position_bits > 0
            && (self.content_limit_bits() <= 8 || self.source.window.fill(2)?.len() < 2))
    }

    fn fail_event(&mut self) -> io::Result<()> {
        let Some(open) = &self.open else { return Ok(()) };
        let (offset, fault) = (self.source.window.offset_bytes(), &self.decoder.framer.fault);
        let limit = self.source.stream.settings.limits.record_bytes;
        let cause = match fault.cause {
            Cause::Overrun(end) if end <= self.content_limit_bits() && end / 8 > limit => {
                format!("the event is too big: the limit `record-bytes` is {limit}")
            }
            Cause::Overrun(end) if end > self.content_limit_bits() && open.head.size.is_some() => {
                format!("{fault} of the packet's content")
            }
            Cause::Overrun(_) => format!("{fault} of the file"),
            _ => fault.to_string(),
        };
        // Firmware dumps its whole buffer, of which the end was never written.
        let is_zero_fill = open.head.head_bits == 0 && fault.cause != Cause::NoBits && {
            self.source.window.consume(usize::from(self.decoder.position_bits > 0));
            skip_zeros(&mut self.source.window)?
        };
        self.leave_packet((!is_zero_fill).then_some((offset, cause)));
        Ok(())
    }
}
