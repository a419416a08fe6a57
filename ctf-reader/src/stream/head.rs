//! A packet's header and context: reading them, and finding the next after damage.

use std::io;
use std::sync::Arc;

use ctf_metadata::{Role, Uuid, Version};
use trace_bits::{Window, mask};

use crate::Limits;
use crate::frame::{Cause, Framer, Input, Special, advance_clock};
use crate::plan::{Program, StreamPlan, TracePlan};
use crate::source::{Feed, move_to};

/// The id of a stream's class, and its own if it has one.
pub(crate) type StreamKey = (u64, Option<u64>);

/// The start of the message for a packet whose stream class is not declared.
pub(crate) const NO_STREAM_CLASS: &str = "no stream class has the id";

/// What the start of a packet says.
#[derive(Debug)]
pub(crate) struct Head {
    pub(crate) plan: Arc<StreamPlan>,
    pub(crate) offset_bytes: u64,
    pub(crate) uuid: Option<Uuid>,
    /// The size of header and context.
    pub(crate) head_bits: u64,
    /// `None` if the packet takes the rest of its file.
    pub(crate) size: Option<Size>,
    pub(crate) begin_ticks: Option<u64>,
    /// Whether the begin time is a full clock value, so that it does not depend on an earlier
    /// packet.
    pub(crate) is_dated: bool,
    pub(crate) end_ticks: Option<u64>,
    specials: Vec<Special>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Size {
    pub(crate) content_bits: u64,
    pub(crate) packet_bytes: u64,
}

impl Head {
    pub(crate) fn special(&self, role: Role) -> Option<Special> {
        last_of(&self.specials, role)
    }

    pub(crate) fn value(&self, role: Role) -> Option<u64> {
        self.special(role).map(|special| special.value)
    }

    /// What tells its stream from the others.
    pub(crate) fn stream_key(&self) -> StreamKey {
        (self.plan.model().id(), self.value(Role::StreamId))
    }

    pub(crate) fn begin_time(&self) -> Option<i128> {
        self.plan.time(self.begin_ticks?)
    }

    pub(crate) fn end_time(&self) -> Option<i128> {
        self.plan.time(self.end_ticks?)
    }

    /// Where the packet belongs in its stream.
    pub(crate) fn order(&self) -> (Option<u64>, Option<u64>) {
        (self.begin_ticks.filter(|_| self.is_dated), self.value(Role::SequenceNumber))
    }

    /// Where the next packet should start.
    pub(crate) fn end_bytes(&self) -> Option<u64> {
        self.size.map(|size| self.offset_bytes.saturating_add(size.packet_bytes))
    }
}

fn last_of(specials: &[Special], role: Role) -> Option<Special> {
    specials.iter().rfind(|special| special.role == role).copied()
}

/// Reads heads for one recording.
pub(crate) struct HeadReader<'a> {
    pub(crate) plan: &'a TracePlan,
    pub(crate) limits: &'a Limits,
}

impl HeadReader<'_> {
    /// Reads the head at the start of `window`, or says what is wrong with it. Afterwards
    /// `framer` holds the context's tape and the packet's clock.
    pub(crate) fn read(
        &self,
        window: &mut Window<Feed>,
        framer: &mut Framer,
    ) -> io::Result<Result<Head, String>> {
        if let Some(magic) = self.plan.magic
            && let Some(found) = window.fill(4)?.first_chunk::<4>().filter(|&found| *found != magic)
        {
            let bytes = found.map(|byte| format!("{byte:02x}")).join(" ");
            return Ok(Err(format!("expected a packet's magic number, found the bytes {bytes}")));
        }
        let checkpoint = framer.checkpoint();
        loop {
            let head = self.decode(window, framer);
            if head.is_err() {
                framer.rewind(checkpoint);
            }
            match head {
                Err(None) => {}
                Err(Some(problem)) => return Ok(Err(problem)),
                Ok(head) => return Ok(Ok(head)),
            }
            let Cause::Overrun(end_bits) = framer.fault.cause else {
                return Ok(Err(framer.fault.to_string()));
            };
            let limit = self.limits.record_bytes;
            if end_bits / 8 > limit {
                return Ok(Err(format!(
                    "the packet's header is too big: the limit `record-bytes` is {limit}"
                )));
            }
            if !grow(window, end_bits)? {
                return Ok(Err(format!("{} of the file", framer.fault)));
            }
        }
    }

    /// Decodes the head. `Err(None)` means that the framer holds the fault.
    fn decode(&self, window: &Window<Feed>, framer: &mut Framer) -> Result<Head, Option<String>> {
        let metadata = self.plan.recording.metadata();
        let data = window.data();
        let input = Input { data, limit_bits: 8 * data.len() as u64, bias_bits: 0 };
        let run = |framer: &mut Framer, program: &Program, start| {
            framer.program(program, input, start).map_err(|_| None)
        };
        framer.start_packet();
        if metadata.version() >= Version::V2 {
            framer.clock = 0;
        }
        let header_bits = run(framer, &self.plan.packet_header, 0)?;
        let value =
            |framer: &Framer, role| last_of(&framer.specials, role).map(|special| special.value);
        if let Some(magic) =
            value(framer, Role::Magic).filter(|&magic| magic != u64::from(self.plan.magic_value))
        {
            return Err(Some(format!("expected a packet's magic number, found {magic:#x}")));
        }
        let uuid = value(framer, Role::Uuid)
            .and_then(|at| data.get((at / 8) as usize..)?.first_chunk())
            .copied()
            .map(Uuid::from_bytes);
        if let (Some(found), Some(wanted)) = (uuid, self.plan.uuid)
            && found != wanted
        {
            return Err(Some(format!(
                "the packet has the UUID {found}, and the metadata {wanted}"
            )));
        }
        let id = value(framer, Role::StreamClassId);
        let plan =
            self.plan.stream(id).ok_or_else(|| format!("{NO_STREAM_CLASS} {}", id.unwrap_or(0)))?;
        let head_bits = run(framer, &plan.packet_context, header_bits)?;
        let unit_bits = if metadata.version() == Version::V1_6 { 8 } else { 1 };
        let size_bits = |role| value(framer, role).map(|size| size.saturating_mul(unit_bits));
        let begin_ticks = (framer.clock_bits > 0).then_some(framer.clock);
        let end = last_of(&framer.specials, Role::EndTimestamp);
        Ok(Head {
            plan: plan.clone(),
            offset_bytes: window.offset_bytes(),
            uuid,
            head_bits,
            size: size(size_bits(Role::ContentSize), size_bits(Role::PacketSize), head_bits)?,
            begin_ticks,
            is_dated: framer.clock_bits == 64
                || (begin_ticks.is_some() && metadata.version() >= Version::V2),
            // A crash, or a dump of a buffer in use, leaves the end at zero.
            end_ticks: end
                .map(|end| advance_clock(framer.clock, end.value, mask(end.size_bits as u32)))
                .filter(|&end| end > 0 && end >= begin_ticks.unwrap_or(0)),
            specials: framer.specials.clone(),
        })
    }

    /// The head at `offset`, if there is a good one.
    pub(crate) fn at(&self, window: &mut Window<Feed>, offset: u64) -> io::Result<Option<Head>> {
        move_to(window, offset)?;
        Ok(self.read(window, &mut Framer::new(self.limits.elements))?.ok())
    }

    /// The first good head from the window's start on that starts before `end`. Packets can be
    /// found only by their magic number; the UUID and the sizes then confirm them.
    pub(crate) fn find(&self, window: &mut Window<Feed>, end: u64) -> io::Result<Option<Head>> {
        let Some(magic) = self.plan.magic else { return Ok(None) };
        let finder = memchr::memmem::Finder::new(&magic);
        while window.offset_bytes() < end && window.fill(magic.len())?.len() >= magic.len() {
            let Some(at) = finder.find(window.data()) else {
                window.consume(window.data().len() + 1 - magic.len());
                continue;
            };
            let offset = window.offset_bytes() + at as u64;
            if let Some(head) = self.at(window, offset)?.filter(|_| offset < end) {
                return Ok(Some(head));
            }
            window.consume(1);
        }
        Ok(None)
    }
}

/// Reads on until `window` reaches `end_bits`, and says whether it has got any more.
pub(crate) fn grow(window: &mut Window<Feed>, end_bits: u64) -> io::Result<bool> {
    /// Above this size the window doubles, so that a long string is not searched again after every
    /// refill.
    const DOUBLING_BYTES: usize = 1 << 20;
    let had = window.data().len();
    let needed = usize::try_from(end_bits.div_ceil(8)).unwrap_or(usize::MAX);
    let least = if had < DOUBLING_BYTES { had + 1 } else { 2 * had };
    Ok(window.fill(needed.max(least))?.len() > had)
}

/// Checks the content size and the packet size. If only one is given, it is used for both.
fn size(
    content_bits: Option<u64>,
    packet_bits: Option<u64>,
    head_bits: u64,
) -> Result<Option<Size>, String> {
    let Some(content_bits) = content_bits.or(packet_bits) else { return Ok(None) };
    match packet_bits {
        Some(bits) if !bits.is_multiple_of(8) => {
            Err(format!("the packet's size of {bits} bits is no whole number of bytes"))
        }
        Some(bits) if bits < content_bits => {
            Err(format!("the packet of {bits} bits claims {content_bits} bits of content"))
        }
        _ if content_bits < head_bits.max(1) => Err(format!(
            "the packet's content of {content_bits} bits is less than its header's {head_bits}"
        )),
        _ => Ok(Some(Size {
            content_bits,
            packet_bytes: packet_bits.unwrap_or(content_bits).div_ceil(8),
        })),
    }
}
