//! Prints metadata from the constants of derived types, without an allocator.

mod ctf2;
mod place;
mod text;
mod tsdl;
mod tsdl_fields;

use core::fmt::{Display, Write};

use ctf_core::__private::{EventClass, Struct};
use ctf_core::{CtfStream, CtfType};

use crate::framer::Wire;
use crate::{Error, ErrorKind, Options, Version};
use place::Scopes;
#[cfg(feature = "recorder")]
pub(crate) use {place::is_companion_name, text::are_alike};

type Printed = Result<(), Error>;

impl Options<'_> {
    /// Writes the content of the trace's file `metadata`, for streams of type `S`.
    ///
    /// # Errors
    ///
    /// If `out` fails, or the version cannot express a field, which the error names. An exact
    /// stream is refused, since its metadata is the file that it was generated from.
    pub fn write_metadata<S: CtfStream>(&self, out: &mut dyn Write) -> Result<(), Error> {
        if S::EXACT.is_some() {
            let what = "an exact stream has the metadata that it was generated from: write it with \
                        `PacketWriter`, and put that file beside it";
            return Err(Error::new(ErrorKind::Inexpressible, what));
        }
        write(out, self, &self.wire_of::<S>()?, &Schema::of::<S>())
    }
}

/// The types of a stream.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Schema<'a> {
    events: &'a [EventClass],
    packet_context: Struct,
    context: Struct,
    /// Whether to avoid what babeltrace2 cannot read, though it is valid.
    is_portable: bool,
}

impl<'a> Schema<'a> {
    /// Only the writer's own headers.
    pub(crate) const EMPTY: Self = Self {
        events: &[],
        packet_context: Struct::EMPTY,
        context: Struct::EMPTY,
        is_portable: false,
    };

    #[cfg(feature = "recorder")]
    pub(crate) fn portable(events: &'a [EventClass], packet_context: Struct) -> Self {
        Self { events, packet_context, is_portable: true, ..Self::EMPTY }
    }

    pub(crate) fn of<S: CtfStream>() -> Self {
        Self {
            events: S::CLASSES,
            packet_context: S::PacketContext::TYPE
                .as_struct()
                .unwrap_or(Self::EMPTY.packet_context),
            context: S::Context::TYPE.as_struct().unwrap_or(Self::EMPTY.context),
            is_portable: false,
        }
    }
}

pub(crate) fn write(
    out: &mut dyn Write,
    options: &Options<'_>,
    wire: &Wire,
    schema: &Schema,
) -> Printed {
    let scopes = Scopes { packet: schema.packet_context, common: schema.context, specific: None };
    let mut printer =
        Printer { out, wire, scopes, is_portable: schema.is_portable, event: "", indent: 0 };
    let is_taken = |name: &&str| OWN_PACKET_FIELDS.contains(name);
    if let Some(name) =
        schema.packet_context.members.iter().map(|it| it.field.format.name).find(is_taken)
    {
        return Err(printer.inexpressible(name, "the writer has a packet field of that name"));
    }
    match wire.version {
        Version::V2 => ctf2::Json::new(printer).trace(options, schema),
        _ => printer.trace(options, schema),
    }
}

/// Whether CTF 1.8 can declare `class` in a stream that has no contexts.
#[cfg(feature = "recorder")]
pub(crate) fn check(class: &EventClass) -> Printed {
    let (options, schema) =
        (Options::new(), Schema::portable(core::slice::from_ref(class), Struct::EMPTY));
    write(&mut std::string::String::new(), &options, &options.wire(0, 1, None)?, &schema)
}

/// The names that mean something in a packet context, in any version.
const OWN_PACKET_FIELDS: &[&str] = &[
    "timestamp_begin",
    "timestamp_end",
    "content_size",
    "packet_size",
    "packet_seq_num",
    "stream_packet_count",
    "stream_packet_count_bits",
    "events_discarded",
    "compression_scheme",
    "encryption_scheme",
    "checksum_scheme",
    "checksum",
];

struct Printer<'a> {
    out: &'a mut dyn Write,
    wire: &'a Wire,
    scopes: Scopes,
    is_portable: bool,
    /// The event being printed, for errors.
    event: &'static str,
    indent: usize,
}

impl Printer<'_> {
    fn push(&mut self, text: impl Display) -> Printed {
        Ok(write!(self.out, "{text}")?)
    }

    /// Starts a new line with `text`.
    fn line(&mut self, text: impl Display) -> Printed {
        let spaces = 4 * self.indent;
        self.push(format_args!("\n{:spaces$}{text}", ""))
    }

    fn enter_event(&mut self, event: &EventClass) {
        (self.event, self.scopes.specific) = (event.name, event.context);
    }

    fn inexpressible(&self, field: &'static str, what: &'static str) -> Error {
        Error::at(ErrorKind::Inexpressible, self.event, field, what)
    }
}
