//! A timeline in Perfetto's own protobuf.

mod fields;
mod ftrace;
mod packets;
mod wire;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;

use foldhash::HashSet;

use super::arguments::Arguments;
use super::{Omissions, arguments, write_marks};
use crate::analysis::timeline::{Mark, MarkKind, MarkSink, Marks, Subject, Track, Viewer};
use crate::engine::Input;
use crate::input::Batch;
use crate::{Job, Result, TimelineOptions, Value};
use fields::{descriptor, event, packet};
use packets::{Packets, Table};
use wire::Open;

// The types of events.
const SLICE_BEGIN: u8 = 1;
const SLICE_END: u8 = 2;
const INSTANT: u8 = 3;
const COUNTER: u8 = 4;

pub(crate) fn write(
    job: &mut Job<'_>,
    inputs: &[Input],
    options: &TimelineOptions,
    out: &mut dyn Write,
) -> Result<()> {
    // Write one packet first, because a file without any would not be recognised as a trace.
    out.write_all(&Packets::new(Vec::new()).out.0)?;
    write_marks(
        job,
        inputs,
        &options.clone().with_ros2_names(true),
        Viewer::Perfetto,
        encode,
        out,
    )?;
    Ok(out.flush()?)
}

fn encode(marks: &Marks, batch: &Batch, omissions: &Omissions, out: &mut Vec<u8>) -> Result<()> {
    if marks.is_empty() {
        return Ok(());
    }
    let (packets, (bundles, described)) = (Packets::new(std::mem::take(out)), Default::default());
    let mut trace = Pftrace { packets, bundles, described, omissions };
    #[cfg(feature = "ctf")]
    let fast_path = fast_path(batch);
    #[cfg(not(feature = "ctf"))]
    let fast_path = |_: &mut _, _: &Mark<'_>, _| Ok(false);
    marks.replay(batch, &mut trace, fast_path)?;
    for bundle in trace.bundles.0.values() {
        trace.packets.packet(|packet| packet.bytes(packet::FTRACE_EVENTS, &bundle.0));
    }
    *out = trace.packets.out.0;
    Ok(())
}

/// Draws the usual marks of the events of `batch`, if those are CTF's.
#[cfg(feature = "ctf")]
fn fast_path(batch: &Batch) -> impl FnMut(&mut Pftrace<'_>, &Mark<'_>, usize) -> Result<bool> {
    let mut fast_path = super::ctf::FastPath::new(batch);
    move |trace, mark, place| {
        let Some(event) = fast_path.event(mark.kind, place) else { return Ok(false) };
        let Some(open) = trace.open(mark)? else { return Ok(false) };
        fast_path.add(&event, mark.kind, &mut trace.packets);
        trace.close(mark, open).map(|()| true)
    }
}

struct Pftrace<'a> {
    packets: Packets,
    bundles: ftrace::Bundles,
    /// The tracks of counters and async slices that this batch has described.
    described: HashSet<u64>,
    omissions: &'a Omissions,
}

fn process_uuid(track: Track) -> u64 {
    2 * u64::from(track.pid) + 1
}

fn thread_uuid(track: Track) -> u64 {
    2 * u64::from(track.tid)
}

impl MarkSink for Pftrace<'_> {
    fn draw(&mut self, mark: &Mark<'_>, subject: Subject<'_>) -> Result<()> {
        match mark.kind {
            MarkKind::NameProcess | MarkKind::NameThread => self.describe_task(mark),
            MarkKind::Counter(id) => self.draw_counter(mark, id, subject)?,
            _ => match self.open(mark)? {
                Some(open) => {
                    arguments::each(mark.kind, subject, &mut |name, value| {
                        self.packets.add(name, value)
                    });
                    self.close(mark, open)?;
                }
                None => self.bundles.add(mark, subject)?,
            },
        }
        Ok(())
    }
}

impl Pftrace<'_> {
    /// Starts the event of a mark that takes arguments.
    #[inline(always)]
    fn open(&mut self, mark: &Mark<'_>) -> Result<Option<[Open; 2]>> {
        let thread = thread_uuid(mark.track);
        let (track, kind) = match mark.kind {
            MarkKind::Instant => (thread, INSTANT),
            MarkKind::Begin | MarkKind::Complete { .. } => (thread, SLICE_BEGIN),
            MarkKind::End => (thread, SLICE_END),
            MarkKind::AsyncBegin(id) => (self.own_track(mark, id, None), SLICE_BEGIN),
            MarkKind::AsyncInstant(id) => (self.own_track(mark, id, None), INSTANT),
            MarkKind::AsyncEnd(id) => (self.own_track(mark, id, None), SLICE_END),
            MarkKind::FlowBegin(_) | MarkKind::FlowStep(_) | MarkKind::FlowEnd(_) => (thread, 0),
            _ => return Ok(None),
        };
        let packets = &mut self.packets;
        let open = packets.open_event(mark.nanos(0)?, track);
        // Only the legacy form of a flow binds to the slice around it.
        let mut flow = |phase: u8, id: u64| {
            packets.out.nest(event::LEGACY_EVENT, |flow| {
                flow.unsigned(event::PHASE, phase);
                flow.unsigned(event::UNSCOPED_ID, id);
                flow.unsigned(event::BIND_TO_ENCLOSING, true);
            });
        };
        match mark.kind {
            MarkKind::FlowBegin(id) => flow(b's', id),
            MarkKind::FlowStep(id) => flow(b't', id),
            MarkKind::FlowEnd(id) => flow(b'f', id),
            _ => packets.out.unsigned(event::TYPE, kind),
        }
        if kind != SLICE_END {
            let category = packets.intern(Table::Categories, mark.category);
            let name = packets.intern(Table::Names, mark.name);
            packets.out.unsigned(event::CATEGORY_IID, category);
            packets.out.unsigned(event::NAME_IID, name);
        }
        Ok(Some(open))
    }

    #[inline(always)]
    fn close(&mut self, mark: &Mark<'_>, open: [Open; 2]) -> Result<()> {
        self.packets.close_event(open);
        if std::mem::take(&mut self.packets.is_shortened) {
            self.omissions.note_shortened();
        }
        if let MarkKind::Complete { nanos } = mark.kind {
            let open = self.packets.open_event(mark.nanos(nanos)?, thread_uuid(mark.track));
            self.packets.out.unsigned(event::TYPE, SLICE_END);
            self.packets.close_event(open);
        }
        Ok(())
    }

    fn draw_counter(&mut self, mark: &Mark<'_>, id: u64, subject: Subject<'_>) -> Result<()> {
        let time = mark.nanos(0)?;
        arguments::each(mark.kind, subject, &mut |name, value| {
            let Some(level) = arguments::as_level(value) else {
                return self.omissions.note_not_a_number();
            };
            let track = self.own_track(mark, id, Some(name));
            let open = self.packets.open_event(time, track);
            self.packets.out.unsigned(event::TYPE, COUNTER);
            match level {
                Value::Float(level) => self.packets.out.double(event::DOUBLE_COUNTER_VALUE, level),
                Value::Signed(level) => self.packets.out.signed(event::COUNTER_VALUE, level),
                _ => {}
            }
            self.packets.close_event(open);
        });
        Ok(())
    }

    fn describe_task(&mut self, mark: &Mark<'_>) {
        let (uuid, task, name) = match mark.kind {
            MarkKind::NameProcess => {
                (process_uuid(mark.track), descriptor::PROCESS, descriptor::PROCESS_NAME)
            }
            _ => (thread_uuid(mark.track), descriptor::THREAD, descriptor::THREAD_NAME),
        };
        self.packets.packet(|packet| {
            packet.nest(packet::TRACK_DESCRIPTOR, |track| {
                track.unsigned(descriptor::UUID, uuid);
                track.nest(task, |ids| {
                    ids.unsigned(descriptor::PID, mark.track.pid);
                    (task == descriptor::THREAD)
                        .then(|| ids.unsigned(descriptor::TID, mark.track.tid));
                    ids.bytes(name, mark.name);
                });
            });
        });
    }

    /// The track of an async slice, or of one `field` of a counter, in the mark's process.
    #[inline(never)]
    fn own_track(&mut self, mark: &Mark<'_>, id: u64, field: Option<&str>) -> u64 {
        let mut hasher = DefaultHasher::new();
        (mark.track.pid, mark.name, id, field).hash(&mut hasher);
        let uuid = hasher.finish() | 1 << 62;
        if self.described.insert(uuid) && !matches!(mark.kind, MarkKind::AsyncEnd(_)) {
            let name = match field {
                Some(field) if id == 0 => format!("{}:{field}", mark.name),
                Some(field) => format!("{}:{field}:{id}", mark.name),
                None => mark.name.to_owned(),
            };
            self.packets.packet(|packet| {
                packet.nest(packet::TRACK_DESCRIPTOR, |track| {
                    track.unsigned(descriptor::UUID, uuid);
                    track.unsigned(descriptor::PARENT_UUID, process_uuid(mark.track));
                    track.bytes(descriptor::NAME, name);
                    field.inspect(|_| track.bytes(descriptor::COUNTER, []));
                });
            });
        }
        uuid
    }
}
