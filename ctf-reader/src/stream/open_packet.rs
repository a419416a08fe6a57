//! How a cursor enters a packet and leaves it, and what it reports of damage in between.

use std::fmt::Display;
use std::io;
use std::ops::RangeInclusive;
use std::sync::Arc;

use ctf_metadata::Version;
use trace_bits::Window;

use super::cursor::Cursor;
use super::head::Head;
use super::packets::{Found, FoundPacket};
use crate::Packet;
use crate::frame::Cause;
use crate::source::{Feed, move_to};
use crate::{Notice, NoticeKind};

/// The packet that a cursor is in.
pub(super) struct OpenPacket {
    pub(super) head: Head,
    /// Where the content ends in the file. This is earlier than the packet claims if the packet is
    /// truncated.
    pub(super) content_end_bits: u64,
    /// Where the packet really ends.
    end_bytes: u64,
    /// Bytes are missing from it or after it, so its events must have times that fit.
    pub(super) is_suspect: bool,
    /// The times that its events can have.
    pub(super) ticks: RangeInclusive<u64>,
    pub(super) has_event: bool,
    /// The file's window, set aside while the cursor's window shows content whose transforms were
    /// undone.
    pub(super) stored: Option<Window<Feed>>,
}

impl OpenPacket {
    pub(super) fn counts_bytes(&self) -> bool {
        self.head.size.is_none()
            || self.stored.is_some()
            || self.head.plan.recording.metadata().version() == Version::V1_6
    }
}

impl Cursor {
    /// Takes a step towards the next packet, and opens that if it has come.
    pub(super) fn enter_packet(&mut self) -> io::Result<()> {
        match self.source.step(&mut self.decoder.framer)? {
            Found::Packet(packet) => return self.open_packet(packet),
            Found::Damage(notice) if self.source.owns(None) => self.report_damage(notice),
            Found::Damage(_) | Found::Nothing => {}
        }
        Ok(())
    }

    fn open_packet(&mut self, packet: FoundPacket) -> io::Result<()> {
        let is_ours = self.source.owns(Some(&packet));
        let FoundPacket { head, number, end_bytes, is_suspect, changes_stream, losses } = packet;
        if changes_stream {
            self.change_stream(&head);
        }
        if !is_ours {
            self.source.move_past(&head, head.size.map(|_| end_bytes));
            return Ok(());
        }
        if number == 1 && self.source.stream.settings.is_ring && head.order() == (None, None) {
            let what = "the ring's packets have neither a whole time nor a sequence number, so \
                        they are read in the order of the file, and their times may be wrong";
            self.report(NoticeKind::Warning, head.offset_bytes, what);
        }
        self.notices.extend(losses.into_iter().flatten());
        let quirks = self.source.stream.quirks;
        let end_ticks = head.end_ticks.filter(|_| !quirks.ends_early && !quirks.begins_late);
        let ticks = head.begin_ticks.filter(|_| !quirks.begins_late).unwrap_or(0)
            ..=end_ticks.unwrap_or(u64::MAX);
        let head_bytes = &self.source.window.data()[..head.head_bits.div_ceil(8) as usize];
        self.decoder.packet = Some(Arc::new(Packet {
            plan: head.plan.clone(),
            source: self.source.current_segment().source.clone(),
            stream_index: self.source.stream.index,
            stream_id: head.stream_key().1,
            number,
            offset_bytes: head.offset_bytes,
            begin_time: head.begin_time(),
            end_time: end_ticks.and_then(|ticks| head.plan.time(ticks)),
            // Eight spare bytes let the last field be read with a single load too.
            data: [head_bytes, &[0; 8]].concat(),
            tape: self.decoder.framer.tape().to_vec(),
        }));
        self.decoder.position_bits = head.head_bits;
        self.decoder.ordinary.max_ticks = *ticks.end();
        let claimed_bits = head
            .size
            .map_or(u64::MAX, |size| size.content_bits.saturating_add(8 * head.offset_bytes));
        let content_end_bits = claimed_bits.min(end_bytes.saturating_mul(8));
        self.open = Some(OpenPacket {
            head,
            content_end_bits,
            end_bytes,
            is_suspect,
            ticks,
            has_event: false,
            stored: None,
        });
        self.untransform()
    }

    /// One link can carry the packets of several streams. A file of them is taken apart when it is
    /// opened, but a pipe cannot be.
    fn change_stream(&mut self, head: &Head) {
        self.has_event = false;
        if !std::mem::replace(&mut self.warned.several_streams, true) {
            let what = "this packet is of another stream than the one before; \
                        the events come packet by packet, and not in time order";
            self.report(NoticeKind::Warning, head.offset_bytes, what);
        }
    }

    /// Closes the packet. `failure` is the offset and the fault of an event that ends it early.
    pub(super) fn leave_packet(&mut self, failure: Option<(u64, String)>) {
        let Some(mut open) = self.open.take() else { return };
        let failure = self.restore_stored(&mut open, failure);
        let offset =
            failure.as_ref().map_or(self.source.window.offset_bytes(), |(offset, _)| *offset);
        // Only now can a pipe, or a file that has shrunk, show that the packet is short.
        let has_ended = if open.head.size.is_some() && self.source.current_segment().is_pipe() {
            move_to(&mut self.source.window, open.end_bytes).is_err()
                || self.source.window.offset_bytes() < open.end_bytes
        } else {
            failure.is_none()
                && 8 * offset + 7 < open.content_end_bits
                && self.source.window.data().is_empty()
        };
        if has_ended {
            open.end_bytes = self.source.window.offset_bytes();
        }
        let is_followed = !has_ended && open.end_bytes < self.source.current_segment().bytes.end;
        if let Some(mut notice) =
            self.damage_of(&open, offset, failure.map(|(_, cause)| cause), is_followed)
        {
            notice.end_time = open.head.end_time();
            self.report_damage_in(Some(&open), notice);
        }
        self.source
            .move_past(&open.head, open.head.size.filter(|_| !has_ended).map(|_| open.end_bytes));
    }

    /// Switches from decoded content back to the file. A failure is reported for the whole stored
    /// packet.
    fn restore_stored(
        &mut self,
        open: &mut OpenPacket,
        failure: Option<(u64, String)>,
    ) -> Option<(u64, String)> {
        let (Some(stored), Some(size)) = (open.stored.take(), open.head.size) else {
            return failure;
        };
        let start = open.head.offset_bytes;
        open.content_end_bits = 8 * start + size.content_bits;
        self.source.window = stored;
        self.source.window.consume((size.content_bits / 8) as usize);
        failure.map(|(at, cause)| {
            (start, format!("at byte {} of the decoded packet, {cause}", at - start))
        })
    }

    /// The one notice for a packet that is short, or whose events have failed from `offset` on.
    fn damage_of(
        &self,
        open: &OpenPacket,
        offset: u64,
        failure: Option<String>,
        is_followed: bool,
    ) -> Option<Notice> {
        /// An event that runs past the end with less than this left is simply cut.
        const CUT_EVENT_BYTES: u64 = 256;
        let (segment, start) = (self.source.current_segment(), open.head.offset_bytes);
        let path = segment.source.path();
        let had = open.end_bytes - start;
        if let Some(claimed) =
            open.head.size.map(|size| size.packet_bytes).filter(|&claimed| had < claimed)
        {
            let doubt = if is_followed { ", so its last events may be wrong" } else { "" };
            let cause = format!(
                "the packet at offset {start} has only {had} of its {claimed} bytes{doubt}"
            );
            return Some(Notice::damage(path, offset..open.end_bytes.max(offset), cause));
        }
        let cause = failure?;
        let mut notice = match open.head.size {
            None if segment.is_pipe() => {
                Notice::damage(path, offset..offset, format_args!("{cause}; skipped the rest"))
            }
            _ => Notice::damage(path, offset..open.content_end_bits.div_ceil(8), cause),
        };
        let left_bytes = if segment.is_pipe() {
            self.source.window.data().len() as u64
        } else {
            open.end_bytes.saturating_sub(offset)
        };
        let is_cut = matches!(self.decoder.framer.fault.cause, Cause::Overrun(_))
            && left_bytes < CUT_EVENT_BYTES;
        notice.can_resync = open.head.size.is_none() && !is_cut;
        Some(notice)
    }

    pub(super) fn report(&mut self, kind: NoticeKind, offset: u64, what: impl Display) {
        let path = self.source.current_segment().source.path();
        self.notices.push_back(Notice::new(kind, path, format_args!("at offset {offset}: {what}")));
    }

    pub(super) fn report_damage(&mut self, notice: Notice) {
        let open = self.open.take();
        self.report_damage_in(open.as_ref(), notice);
        self.open = open;
    }

    /// Queues a damage notice that begins at the time of the latest event. If that event is in
    /// another packet, which another shard may read, the packets' times are used instead.
    fn report_damage_in(&mut self, open: Option<&OpenPacket>, mut notice: Notice) {
        let of_packets = match open {
            Some(open) if open.has_event => None,
            Some(open) => open.head.begin_time(),
            None => self.source.previous.and_then(|packet| packet.end_time.or(packet.begin_time)),
        };
        let latest = self.decoder.packet.as_ref().filter(|_| self.has_event);
        notice.begin_time = of_packets
            .or_else(|| latest.and_then(|packet| packet.plan.time(self.decoder.framed.ticks)));
        notice.end_time = notice.end_time.filter(|&end| Some(end) >= notice.begin_time);
        self.notices.push_back(notice);
    }
}
