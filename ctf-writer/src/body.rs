//! The part of an event that its derive encodes, with the scopes that its lengths and tags are in.

use ctf_core::__private::{Around, Encoded, Encoder, EventRoles, Format, Start};
use ctf_core::{CtfStream, CtfType, InStream};

pub(crate) type ContextOf<'a, S> = <<S as CtfStream>::Context as CtfType>::At<'a>;

/// The code that differs between event classes. On a microcontroller, the writer calls it through a
/// pointer, so that all classes share the rest of the code.
pub(crate) trait Body<S: CtfStream> {
    /// Writes the event's own context and its payload.
    fn encode(
        &self,
        out: &mut Encoder<'_>,
        packet: &S::PacketContext,
        context: &ContextOf<'_, S>,
    ) -> Encoded;

    fn lacks(&self, index: Option<usize>) -> bool;
}

impl<S: CtfStream, E: InStream<S>> Body<S> for E {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn encode(
        &self,
        out: &mut Encoder<'_>,
        packet: &S::PacketContext,
        context: &ContextOf<'_, S>,
    ) -> Encoded {
        if let (Some(_), Some(order)) = (S::EXACT, S::BYTE_ORDER) {
            // The encoder already has these values, but the compiler cannot see that through a
            // pointer.
            (out.order, out.is_old) = (order, false);
        }
        let in_packet = |idents: &[&str]| packet.lookup(idents, Format::PLAIN);
        let around = Around::NOTHING.enter(Some(Start::PacketContext), &in_packet);
        let in_context = |idents: &[&str]| context.lookup(idents, Format::PLAIN);
        self.encode_listed(out, &around.enter(Some(Start::CommonContext), &in_context))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn lacks(&self, index: Option<usize>) -> bool {
        self.listed_lacks(index)
    }
}

/// Writes all of an event that comes after the writer's own header, if it has one.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn encode<S: CtfStream>(
    roles: EventRoles,
    out: &mut Encoder<'_>,
    packet: &S::PacketContext,
    context: &ContextOf<'_, S>,
    event: &(impl Body<S> + ?Sized),
) -> Encoded {
    let in_packet = |idents: &[&str]| packet.lookup(idents, Format::PLAIN);
    let around = Around::NOTHING.enter(Some(Start::PacketContext), &in_packet);
    S::encode_event_start(roles, context, out, &around)?;
    event.encode(out, packet, context)
}
