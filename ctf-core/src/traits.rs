//! The traits that the derives implement. Their hidden items are no part of the API.

use core::ops::Range;

use crate::ByteOrder;
use crate::decode::Source;
use crate::describe::{EventClass, Format, Type};
use crate::encode::{Around, Encoded, Selector};
use crate::encoder::Encoder;
use crate::stream::{EventRoles, Exact, PacketRoles, Summary};

/// A type that can be a field of an event. Derive it. To define how a type is stored yourself,
/// implement [`CtfAdapter`](crate::CtfAdapter).
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of a CTF event",
    label = "it is no `CtfType`, or holds a type that is none",
    note = "give a type of your own `#[derive(CtfType)]`, or give the field `#[ctf(display)]`, \
            `debug`, `skip`, `as = Type` or `with = Adapter`"
)]
pub trait CtfType: Sized {
    /// The same type, borrowing for `'a`.
    type At<'a>: CtfType + 'a;

    /// The first label of the value, if it is an enum or a newtype with `labels`.
    fn label(&self) -> Option<&'static str> {
        let Selector { value, labels } = self.lookup(&[], Format::PLAIN)?;
        labels.iter().find(|label| (label.low..=label.high).contains(&value)).map(|it| it.name)
    }

    #[doc(hidden)]
    const TYPE: Type;

    #[doc(hidden)]
    fn encode(&self, out: &mut Encoder<'_>, format: Format, around: &Around<'_>) -> Encoded;

    #[doc(hidden)]
    fn decode<'a, S: Source<'a>>(source: S) -> Result<Self::At<'a>, S::Error>;

    /// The integer that `idents` lead to.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn lookup(&self, _idents: &[&str], _format: Format) -> Option<Selector> {
        None
    }

    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_missing(&self) -> bool {
        false
    }

    /// Only `u8` overrides this method and `from_byte_slice`.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn as_byte_slice(_items: &[Self]) -> Option<&[u8]> {
        None
    }

    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn from_byte_slice<'a>(_bytes: &'a [u8]) -> Option<&'a [Self::At<'a>]> {
        None
    }
}

/// One event, or an enum of events: what a reader can bind, and what `record!` takes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no CTF event",
    note = "it needs `#[derive(CtfEvent)]`"
)]
pub trait EventSet {
    /// The same type, borrowing from an event for `'a`.
    type Decoded<'a>;

    #[doc(hidden)]
    const CLASSES: &'static [EventClass];

    /// The id of the stream class, if the type states one.
    #[doc(hidden)]
    const STREAM_ID: Option<u32> = None;

    /// Decodes the class at `index`. `finish` runs in the decoder's function, so that the result is
    /// built in its final place.
    #[doc(hidden)]
    fn decode_class<'a, S: Source<'a>, R>(
        index: usize,
        source: S,
        finish: impl FnOnce(Result<Self::Decoded<'a>, S::Error>) -> R,
    ) -> R;

    /// Its place in `CLASSES`.
    #[doc(hidden)]
    fn class_of(&self) -> usize;

    /// Writes the event's context and its payload.
    #[doc(hidden)]
    fn encode_class(&self, out: &mut Encoder<'_>) -> Encoded;

    /// The name of the type that declares the class at `index`, with its generic arguments.
    #[doc(hidden)]
    fn type_name_of(_index: usize) -> &'static str {
        core::any::type_name::<Self>()
    }
}

#[diagnostic::do_not_recommend]
impl<E: EventSet> EventSet for &E {
    type Decoded<'a> = E::Decoded<'a>;
    const CLASSES: &'static [EventClass] = E::CLASSES;
    const STREAM_ID: Option<u32> = E::STREAM_ID;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn decode_class<'a, S: Source<'a>, R>(
        index: usize,
        source: S,
        finish: impl FnOnce(Result<Self::Decoded<'a>, S::Error>) -> R,
    ) -> R {
        E::decode_class(index, source, finish)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn class_of(&self) -> usize {
        E::class_of(self)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn encode_class(&self, out: &mut Encoder<'_>) -> Encoded {
        E::encode_class(self, out)
    }

    fn type_name_of(index: usize) -> &'static str {
        E::type_name_of(index)
    }
}

/// A struct that is the payload of an event. Derive it; do not implement it by hand.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no CTF event",
    note = "it needs `#[derive(CtfEvent)]`"
)]
pub trait CtfEvent: CtfType + EventSet {
    /// The name in the trace.
    const NAME: &'static str = Self::CLASS.name;

    #[doc(hidden)]
    const CLASS: EventClass;

    /// Writes the event's context and its payload.
    #[doc(hidden)]
    fn encode_event(&self, out: &mut Encoder<'_>, around: &Around<'_>) -> Encoded;

    /// Returns whether the member at `index` is `None`. Without an index, returns whether any
    /// member is.
    #[doc(hidden)]
    fn lacks(&self, index: Option<usize>) -> bool;
}

/// An enum that lists the events of a stream. Derive it; do not implement it by hand.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no CTF stream",
    note = "an enum of events needs `#[derive(CtfStream)]`"
)]
pub trait CtfStream: EventSet {
    /// The fields that every event has before its own, or `()`.
    type Context: CtfType;
    /// The fields that every packet has after the writer's own, or `()`.
    type PacketContext: CtfType;

    #[doc(hidden)]
    type Switches: AsRef<[bool]> + AsMut<[bool]> + Send + Sync;
    #[doc(hidden)]
    const ALL_ON: Self::Switches;
    #[doc(hidden)]
    const ID: u32;
    #[doc(hidden)]
    const BYTE_ORDER: Option<ByteOrder>;
    #[doc(hidden)]
    const SUMMARIES: &'static [Summary];

    /// Only a stream that keeps the layout of a metadata file overrides this and the next three.
    #[doc(hidden)]
    const EXACT: Option<Exact> = None;

    /// The longest step in time that a header with this id can hold.
    #[doc(hidden)]
    fn longest_step(_id: u32) -> u64 {
        u64::MAX
    }

    /// Writes the packet's header and context.
    #[doc(hidden)]
    fn encode_packet_start(
        _: &PacketRoles,
        _: &Self::PacketContext,
        _: &mut Encoder<'_>,
    ) -> Encoded {
        Ok(())
    }

    /// Writes the event's header, unless the writer has its own, and the context of all events.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn encode_event_start(
        _: EventRoles,
        context: &<Self::Context as CtfType>::At<'_>,
        out: &mut Encoder<'_>,
        around: &Around<'_>,
    ) -> Encoded {
        context.encode(out, Format::PLAIN, around)
    }
}

/// What can be written to a stream `S`: each event that it lists, and `S` itself.
#[diagnostic::on_unimplemented(
    message = "the stream `{S}` does not list the event `{Self}`",
    note = "give `{S}` a variant that holds it"
)]
pub trait InStream<S> {
    /// The indexes in the stream's list of classes that a value of this type can have.
    #[doc(hidden)]
    const INDEXES: Range<usize>;

    #[doc(hidden)]
    fn class_index(&self) -> usize;

    #[doc(hidden)]
    fn encode_listed(&self, out: &mut Encoder<'_>, around: &Around<'_>) -> Encoded;

    #[doc(hidden)]
    fn listed_lacks(&self, index: Option<usize>) -> bool;
}
