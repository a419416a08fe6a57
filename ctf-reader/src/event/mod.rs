mod batch;

use std::fmt;
use std::sync::Arc;

use ctf_metadata::Scope;

use crate::frame::Framed;
use crate::plan::{ClassPlan, Node};
use crate::value::View;
use crate::{Class, Field, FieldHandle, Packet, Struct};
pub(crate) use batch::PADDING;
pub use batch::{Batch, OwnedEvent};

/// An event, borrowed from its reader.
#[derive(Clone, Copy)]
pub struct Event<'a> {
    pub(crate) packet: &'a Arc<Packet>,

    pub(crate) framed: &'a Framed,
    pub(crate) view: View<'a>,
    pub(crate) is_guessed: bool,
}

impl<'a> Event<'a> {
    /// The kind of event.
    #[inline]
    pub fn class(&self) -> Class<'a> {
        Class { stream: &self.packet.plan, place: self.framed.class }
    }

    /// The name of its class.
    #[inline]
    pub fn name(&self) -> &'a str {
        self.class().name()
    }

    /// Exact nanoseconds from the clock's origin, rounded down; `None` without a clock.
    #[inline]
    pub fn time(&self) -> Option<i128> {
        self.packet.plan.time(self.framed.ticks)
    }

    /// Returns the raw value of the stream's clock at this event, or `None` without a clock.
    #[inline]
    pub fn ticks(&self) -> Option<u64> {
        self.packet.plan.clock().map(|_| self.framed.ticks)
    }

    /// Returns the packet that holds the event. A stream without packets counts as a single packet.
    #[inline]
    pub fn packet(&self) -> &'a Packet {
        self.packet
    }

    /// Whether it comes after damage, and was found by [guessing](crate::OpenOptions::with_resync).
    #[inline]
    pub fn is_guessed(&self) -> bool {
        self.is_guessed
    }

    /// The size of its contexts and its payload as they are stored.
    #[doc(hidden)]
    #[inline]
    pub fn size_bits(&self) -> u64 {
        self.framed.end_bits - self.framed.body_bits
    }

    /// The context that every event of its stream has.
    #[inline]
    pub fn common_context(&self) -> Option<Struct<'a>> {
        self.scope(&self.plan().common_context)
    }

    /// Returns the stored bytes of the common context, if it has a fixed size and starts on a byte.
    /// Equal bytes mean equal values, so a caller can cache work on a context that repeats.
    #[inline]
    pub fn common_context_bytes(&self) -> Option<&'a [u8]> {
        let (slot, size_bits) = self.plan().fixed_common_context?;
        let start = self.view.tape.get(slot)?.wrapping_add(self.view.shift_bits) / 8;
        self.view.data.get(start as usize..)?.get(..size_bits.div_ceil(8) as usize)
    }

    /// Returns the context that is specific to the event's class.
    #[inline]
    pub fn specific_context(&self) -> Option<Struct<'a>> {
        self.scope(&self.plan().specific_context)
    }

    /// Returns the event's payload fields.
    #[inline]
    pub fn payload(&self) -> Option<Struct<'a>> {
        self.scope(&self.plan().payload)
    }

    /// The field at `path`, found as by [`Class::handle`].
    pub fn field(&self, path: &str) -> Option<Field<'a>> {
        self.class().find(path).map(|(scope, node)| Field { node, view: self.view_of(scope) })
    }

    /// The field that `handle` was prepared for; `None` if the event is of another class.
    #[inline(always)]
    pub fn get<'h>(&self, handle: &'h FieldHandle) -> Option<Field<'h>>
    where
        'a: 'h,
    {
        let fits = handle.place == self.framed.class && handle.stream_key == self.packet.plan.key;
        fits.then(|| Field { node: &handle.node, view: self.view_of(handle.scope) })
    }

    /// A copy that borrows nothing.
    pub fn to_owned(&self) -> OwnedEvent {
        OwnedEvent::new(self)
    }

    /// Looks up the class plan on demand, since handles, bindings and columns do not need it.
    #[inline(always)]
    fn plan(&self) -> &'a ClassPlan {
        self.packet.plan.class(self.framed.class)
    }

    #[inline(always)]
    fn scope(&self, node: &'a Option<Node>) -> Option<Struct<'a>> {
        node.as_ref().map(|node| Struct { members: node.members(), view: self.view })
    }

    #[inline(always)]
    fn view_of(&self, scope: Scope) -> View<'a> {
        if scope == Scope::PacketContext { self.packet.view() } else { self.view }
    }
}

impl fmt::Debug for Event<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut event = f.debug_struct(self.name());
        if let Some(time) = self.time() {
            event.field("time", &time);
        }
        let scopes = [self.common_context(), self.specific_context(), self.payload()];
        for field in scopes.iter().flatten().flat_map(Struct::iter) {
            event.field(field.name(), &field);
        }
        event.finish()
    }
}
