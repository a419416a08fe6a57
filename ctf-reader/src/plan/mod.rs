//! Decode plans: the metadata, compiled for speed.
//!
//! *Framing* an event runs its class's few [steps](step), which note where each run of fixed
//! fields starts. *Access* then needs only a [node](node): a slot, an offset and a width.

mod builder;
mod fast_path;
mod header;
mod node;
mod repeated;
mod step;

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use ctf_metadata::{
    ByteOrder, Clock, EventClass, Length, Metadata, Role, Scope, StreamClass, Type, TypeKind, Uuid,
};

use crate::Recording;
use builder::{Builder, Registers, can_share_a_byte, integer_layout};
pub(crate) use fast_path::{FastPath, Gap, MAX_COUNT, Run};
pub(crate) use header::ShortHeader;
pub(crate) use node::{Access, Extent, Node, QuickInteger};
pub(crate) use step::{ABSENT, Case, IntegerLayout, Op, Program, RareOp, Step, Target, UNSET};

/// What every packet starts with, if it has a magic number.
pub(crate) const MAGIC: u32 = 0xC1FC_1FC1;

/// Ids up to this many times the number of classes are looked up in a vector.
const DENSE_IDS_PER_CLASS: usize = 64;

/// The plans of one recording.
#[derive(Debug)]
pub(crate) struct TracePlan {
    pub(crate) recording: Arc<Recording>,
    pub(crate) packet_header: Program,
    /// The magic number as stored, if packets start with it.
    pub(crate) magic: Option<[u8; 4]>,
    /// The magic number as a value, and the UUID, that packets must have.
    pub(crate) magic_value: u32,
    pub(crate) uuid: Option<Uuid>,
    pub(crate) streams: Vec<Arc<StreamPlan>>,
}

/// The inputs that all plans of a recording are compiled with.
#[derive(Debug)]
struct Shared {
    /// The registers of the packet's scopes and of the event header.
    registers: Registers,
    checks_order: bool,
}

#[derive(Debug)]
pub(crate) struct StreamPlan {
    pub(crate) recording: Arc<Recording>,
    shared: Arc<Shared>,
    place: usize,
    /// Tells this plan from all others in the process, so that a handle cannot be misapplied.
    pub(crate) key: u64,
    /// The index in the whole [`Trace`](crate::Trace) of the first event class.
    pub(crate) first_class: usize,
    clock: Option<Clock>,
    shift_nanos: i128,
    /// The time of tick 0, if ticks are nanoseconds.
    pub(crate) origin_nanos: Option<i128>,
    pub(crate) packet_context: Program,
    pub(crate) packet_context_node: Option<Node>,
    pub(crate) event_header: Program,
    pub(crate) short_header: Option<ShortHeader>,
    pub(crate) extended_header: Option<ShortHeader>,
    /// The id of every event if the header has none, or else zero.
    pub(crate) default_id: u64,
    dense_ids: Vec<u32>,
    sparse_ids: HashMap<u64, u32>,
    /// Compiled at first use: a kernel declares a thousand classes, and a trace holds a few.
    classes: Vec<OnceLock<ClassPlan>>,
}

/// An event after its header.
#[derive(Debug)]
pub(crate) struct ClassPlan {
    pub(crate) program: Program,
    pub(crate) fast_path: Option<FastPath>,
    pub(crate) common_context: Option<Node>,
    /// The slot and the size in bits of a common context that is one run.
    pub(crate) fixed_common_context: Option<(usize, u64)>,
    pub(crate) specific_context: Option<Node>,
    pub(crate) payload: Option<Node>,
}

impl TracePlan {
    pub(crate) fn new(
        recording: Arc<Recording>,
        mut first_class: usize,
        shift_nanos: i128,
    ) -> Self {
        let metadata = recording.metadata();
        let registers = Registers::of(all_scopes(metadata), ..=Scope::EventHeader, 0);
        let shared = Arc::new(Shared { registers, checks_order: mixes_orders(metadata) });
        let (packet_header, _) = shared.compile(Scope::PacketHeader, metadata.packet_header());
        let first = metadata.packet_header().and_then(|header| header.members().first());
        let magic =
            first.filter(|it| it.ty().roles().contains(&Role::Magic)).and_then(|it| it.ty().bits());
        let streams = (0..metadata.streams().len()).map(|place| {
            let plan = StreamPlan::new(&recording, &shared, place, first_class, shift_nanos);
            first_class += plan.classes.len();
            Arc::new(plan)
        });
        Self {
            streams: streams.collect(),
            magic: magic
                .filter(|bits| !bits.is_reversed())
                .map(|it| it.byte_order().u32_bytes(MAGIC)),
            magic_value: MAGIC,
            uuid: metadata.uuid(),
            packet_header,
            recording,
        }
    }

    /// The stream class of a packet whose header gives `id`, or none.
    pub(crate) fn stream(&self, id: Option<u64>) -> Option<&Arc<StreamPlan>> {
        match (id, &self.streams[..]) {
            (None, [only]) => Some(only),
            _ => self.streams.iter().find(|plan| plan.model().id() == id.unwrap_or(0)),
        }
    }
}

impl Shared {
    fn compile(&self, scope: Scope, ty: Option<&Type>) -> (Program, Option<Node>) {
        let mut builder = Builder::new([&self.registers; 2], self.checks_order);
        let node = ty.map(|ty| builder.scope(scope, ty, None));
        (builder.program, node)
    }
}

impl StreamPlan {
    fn new(
        recording: &Arc<Recording>,
        shared: &Arc<Shared>,
        place: usize,
        first_class: usize,
        shift_nanos: i128,
    ) -> Self {
        static NEXT_KEY: AtomicU64 = AtomicU64::new(0);
        let stream = &recording.metadata().streams()[place];
        let (packet_context, packet_context_node) =
            shared.compile(Scope::PacketContext, stream.packet_context());
        let (event_header, _) = shared.compile(Scope::EventHeader, stream.event_header());
        // The header's fast path fills no registers, so it is unusable if a later field depends on
        // the header.
        let header_is_needed =
            Registers::of(event_scopes(stream), Scope::EventHeader..=Scope::EventHeader, 0).len()
                > 0;
        let (mut dense_ids, mut sparse_ids) = (Vec::new(), HashMap::new());
        for (index, event) in (0..).zip(stream.events()) {
            match usize::try_from(event.id()) {
                Ok(id) if id < DENSE_IDS_PER_CLASS * stream.events().len() => {
                    dense_ids.resize(dense_ids.len().max(id + 1), u32::MAX);
                    dense_ids[id] = index;
                }
                _ => _ = sparse_ids.insert(event.id(), index),
            }
        }
        let clock = recording.metadata().clock_of(stream);
        let short_header = ShortHeader::of(&event_header.steps).filter(|_| !header_is_needed);
        Self {
            recording: recording.clone(),
            shared: shared.clone(),
            place,
            key: NEXT_KEY.fetch_add(1, Ordering::Relaxed),
            first_class,
            clock: clock.cloned(),
            shift_nanos,
            origin_nanos: clock
                .filter(|clock| clock.frequency().get() == 1_000_000_000)
                .map(|clock| clock.nanos(0).wrapping_add(shift_nanos)),
            packet_context,
            packet_context_node,
            short_header,
            extended_header: short_header.and_then(|it| it.extended(&event_header.steps)),
            event_header,
            default_id: match (stream.events(), stream.event_header()) {
                ([only], header) if !header.is_some_and(|it| it.has_role(Role::EventClassId)) => {
                    only.id()
                }
                _ => 0,
            },
            dense_ids,
            sparse_ids,
            classes: stream.events().iter().map(|_| OnceLock::new()).collect(),
        }
    }

    #[inline]
    pub(crate) fn model(&self) -> &StreamClass {
        &self.recording.metadata().streams()[self.place]
    }

    pub(crate) fn clock(&self) -> Option<&Clock> {
        self.clock.as_ref()
    }

    #[inline(always)]
    pub(crate) fn time(&self, ticks: u64) -> Option<i128> {
        match self.origin_nanos {
            Some(origin) => Some(origin.wrapping_add(ticks.into())),
            None => self.scaled_time(ticks),
        }
    }

    #[inline(never)]
    fn scaled_time(&self, ticks: u64) -> Option<i128> {
        self.clock.as_ref().map(|clock| clock.nanos(ticks).wrapping_add(self.shift_nanos))
    }

    /// The place among this stream's classes of the one with `id`.
    #[inline(always)]
    pub(crate) fn place_of(&self, id: u64) -> Option<usize> {
        let dense = usize::try_from(id).ok().and_then(|id| self.dense_ids.get(id));
        let place = *dense.or_else(|| self.sparse_ids.get(&id))? as usize;
        (place < self.classes.len()).then_some(place)
    }

    /// Like `place_of`, but only for ids in the dense table. For an unused id, the result may be
    /// out of range.
    #[inline(always)]
    pub(crate) fn dense_place_of(&self, id: u64) -> Option<usize> {
        self.dense_ids.get(usize::try_from(id).ok()?).map(|&place| place as usize)
    }

    /// The plan of a class that has been met before.
    #[inline(always)]
    pub(crate) fn compiled_class(&self, place: usize) -> Option<&ClassPlan> {
        self.classes.get(place)?.get()
    }

    #[inline(always)]
    pub(crate) fn class(&self, place: usize) -> &ClassPlan {
        self.classes[place].get_or_init(|| self.compile(&self.model().events()[place]))
    }

    #[cold]
    fn compile(&self, event: &EventClass) -> ClassPlan {
        let scopes = [self.model().common_context(), event.specific_context(), event.payload()];
        let own = Registers::of(
            scopes.into_iter().flatten(),
            Scope::CommonContext..,
            self.shared.registers.len(),
        );
        let mut builder = Builder::new([&self.shared.registers, &own], self.shared.checks_order);
        let missing_slots = missing_flag(self.model()).map(|(flag, alignment_bits)| {
            let count = event.payload().map_or(0, |payload| payload.members().len());
            let slot = builder.slots(count);
            builder.push_rare(RareOp::MissingFlags {
                slot,
                count,
                flag: flag.field,
                alignment_mask: alignment_bits - 1,
            });
            slot
        });
        let [common, specific, payload] = scopes;
        let first_step = builder.program.steps.len();
        let common_context = common.map(|ty| builder.scope(Scope::CommonContext, ty, None));
        let fixed_common_context = match builder.program.steps[first_step..] {
            [Step { op: Op::Run { slot, size_bits, alignment_mask: 7.. }, .. }] => {
                Some((slot, size_bits))
            }
            _ => None,
        };
        ClassPlan {
            common_context,
            fixed_common_context,
            specific_context: specific.map(|ty| builder.scope(Scope::SpecificContext, ty, None)),
            payload: payload.map(|ty| builder.scope(Scope::Payload, ty, missing_slots)),
            fast_path: FastPath::of(&builder.program.steps, builder.program.slots),
            program: builder.program,
        }
    }
}

fn event_scopes(stream: &StreamClass) -> impl Iterator<Item = &Type> {
    let own = stream.events().iter().flat_map(|event| [event.specific_context(), event.payload()]);
    own.chain([stream.common_context()]).flatten()
}

fn all_scopes(metadata: &Metadata) -> impl Iterator<Item = &Type> {
    let streams = metadata.streams().iter().flat_map(|stream| {
        event_scopes(stream).chain(stream.packet_context()).chain(stream.event_header())
    });
    streams.chain(metadata.packet_header())
}

/// Whether fields of both byte orders could meet inside a byte.
fn mixes_orders(metadata: &Metadata) -> bool {
    let (mut little, mut big, mut ends_inside) = (false, false, false);
    let mut note = |ty: &Type| {
        if let Some(bits) = ty.bits().filter(|&bits| can_share_a_byte(bits)) {
            *(if bits.byte_order() == ByteOrder::Big { &mut big } else { &mut little }) = true;
            ends_inside |= !bits.size_bits().is_multiple_of(8);
        }
    };
    all_scopes(metadata).for_each(|ty| ty.walk(&mut note));
    little && big && ends_inside
}

/// CTF 1.6: the layout and alignment of one of the header's `missing_fields`.
fn missing_flag(stream: &StreamClass) -> Option<(IntegerLayout, u64)> {
    let mut flag = None;
    stream.event_header()?.walk(&mut |ty| match ty.kind() {
        TypeKind::Array(flags) if *flags.length() == Length::PayloadMembers => {
            flag = flags.element().bits()
        }
        _ => {}
    });
    Some((integer_layout(flag?, false)?, flag?.alignment_bits().min(1 << 32)))
}
