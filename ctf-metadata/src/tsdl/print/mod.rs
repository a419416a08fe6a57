//! Prints the model as TSDL.

mod fields;

use std::fmt::{Display, Write};

use trace_bits::ByteOrder;

use crate::aliases::Aliases;
use crate::bind::EXTENDED_PREFIX;
use crate::{
    Callsite, Clock, ClockOrigin, EnvValue, Error, EventClass, Member, Metadata, Role, Scope,
    StreamClass, Struct, Type, TypeKind, Version,
};
use fields::Place;

type Result<T = ()> = std::result::Result<T, Error>;

impl Metadata {
    pub(crate) fn print_tsdl(&self) -> Result<String> {
        let mut printer = Printer {
            trace: self,
            version: self.version.min(Version::V1_8),
            order: self.byte_order.unwrap_or_else(|| first_byte_order(self)),
            out: String::new(),
            indent: 0,
            place: Place::default(),
            aliases: Aliases::of(self),
        };
        printer.trace()?;
        Ok(printer.out)
    }
}

struct Printer<'a> {
    trace: &'a Metadata,
    version: Version,
    order: ByteOrder,
    out: String,
    indent: usize,
    place: Place,
    aliases: Aliases<'a>,
}

impl Printer<'_> {
    fn trace(&mut self) -> Result {
        let trace = self.trace;
        let is_old = self.version == Version::V1_6;
        self.out = format!("/* CTF {} */\n", self.version);
        self.block("trace", |this| {
            this.value("major", Some(1));
            this.value("minor", Some(if is_old { 6 } else { 8 }));
            this.string("uuid", trace.uuid);
            this.value("byte_order", Some(order_name(this.order)));
            this.scope(
                "packet.header",
                Scope::PacketHeader,
                trace.packet_header().filter(|_| !is_old),
            )
        })?;
        if !trace.environment.is_empty() {
            self.block("env", Self::environment)?;
        }
        for clock in trace.clocks.iter().filter(|clock| !is_old || **clock != Clock::new("default"))
        {
            self.block("clock", |this| this.clock(clock))?;
        }
        for (name, integer) in Vec::from_iter(self.aliases.iter()) {
            self.line("typedef ");
            self.enumeration(integer)?;
            self.push(format_args!(" {name};\n"));
        }
        for stream in &trace.streams {
            self.stream(stream)?;
        }
        trace
            .callsites
            .iter()
            .try_for_each(|callsite| self.block("callsite", |this| this.callsite(callsite)))
    }

    fn environment(&mut self) -> Result {
        for (name, value) in &self.trace.environment {
            if !name.split('.').all(is_identifier) {
                return Err(Error::inexpressible(format!(
                    "TSDL cannot express the environment's name {name:?}"
                )));
            }
            match value {
                EnvValue::Integer(number) => self.value(name, Some(number)),
                EnvValue::Text(text) => self.string(name, Some(text)),
            }
        }
        Ok(())
    }

    fn clock(&mut self, clock: &Clock) -> Result {
        self.string("name", Some(self.clock_name(clock)));
        self.string("uuid", clock.identity.uid().and_then(|uid| uuid::Uuid::try_parse(uid).ok()));
        self.string("description", clock.description());
        self.value("freq", Some(clock.frequency));
        self.value("precision", clock.precision);
        self.value("offset_s", Some(clock.offset_seconds));
        self.value("offset", Some(clock.offset_ticks));
        self.value("absolute", Some(clock.origin == ClockOrigin::UnixEpoch));
        Ok(())
    }

    /// `map = clock.NAME.value` needs an identifier, which CTF 2's ids need not be.
    fn clock_name(&self, clock: &Clock) -> String {
        match is_identifier(&clock.id) || self.trace.version < Version::V2 {
            true => clock.id.clone(),
            false => {
                format!("clock_{}", self.trace.clocks.iter().take_while(|it| *it != clock).count())
            }
        }
    }

    fn stream(&mut self, stream: &StreamClass) -> Result {
        // babeltrace2 refuses ids that no packet can give.
        let has_ids = self.trace.packet_header().is_some_and(|it| it.has_role(Role::StreamClassId));
        let id = Some(stream.id).filter(|&id| has_ids || id != 0);
        self.place.clock = self.trace.clock_of(stream).map(|clock| self.clock_name(clock));
        self.place.owner = format!("stream {}", stream.id);
        self.place.forget_renames_from(Scope::PacketContext);
        self.block("stream", |this| {
            this.value("id", id);
            if this.version == Version::V1_6 {
                return this.scopes_1_6(stream);
            }
            this.scope("packet.context", Scope::PacketContext, stream.packet_context())?;
            this.scope("event.header", Scope::EventHeader, stream.event_header())?;
            this.scope("event.context", Scope::CommonContext, stream.common_context())
        })?;
        stream.events.iter().try_for_each(|event| self.block("event", |this| this.event(event, id)))
    }

    fn scopes_1_6(&mut self, stream: &StreamClass) -> Result {
        let (short, extension) = stream.event_header().map(split_header).unzip();
        self.block("event", |this| {
            this.scope("header_type", Scope::EventHeader, short.as_ref())?;
            this.scope("header_type_ext", Scope::EventHeader, extension.flatten().as_ref())?;
            this.scope("context_type", Scope::CommonContext, stream.common_context())
        })?;
        self.block("packet", |this| {
            this.scope("context_type", Scope::PacketContext, stream.packet_context())
        })
    }

    fn event(&mut self, event: &EventClass, stream_id: Option<u64>) -> Result {
        self.place.owner = format!("event {:?}", event.name().unwrap_or_default());
        self.string("name", event.name());
        self.value("id", Some(event.id));
        if self.version == Version::V1_6 {
            self.value("stream", stream_id);
            if event.specific_context.is_some() {
                return Err(self.inexpressible("a context of its own"));
            }
        } else {
            self.value("stream_id", stream_id);
            self.value("loglevel", event.log_level);
            self.string("model.emf.uri", event.emf_uri());
        }
        self.scope("context", Scope::SpecificContext, event.specific_context())?;
        self.scope("fields", Scope::Payload, event.payload())
    }

    fn callsite(&mut self, callsite: &Callsite) -> Result {
        self.string("name", callsite.name());
        self.string("func", callsite.function());
        self.string("file", callsite.file());
        self.value("line", callsite.line);
        self.value("ip", callsite.address.map(|address| format!("{address:#x}")));
        Ok(())
    }

    fn scope(&mut self, attribute: &str, scope: Scope, ty: Option<&Type>) -> Result {
        let Some(ty) = ty else { return Ok(()) };
        self.place.scope = Some(scope);
        let operator = if self.version == Version::V1_6 { "=" } else { ":=" };
        self.line(format_args!("{attribute} {operator} "));
        self.specifier(ty)?;
        self.out.push(';');
        self.place.scope = None;
        Ok(())
    }

    fn block(&mut self, keyword: &str, body: impl FnOnce(&mut Self) -> Result) -> Result {
        self.line(format_args!("{keyword} "));
        self.braces(body)?;
        self.out.push_str(if self.indent == 0 { ";\n" } else { ";" });
        Ok(())
    }

    fn braces(&mut self, body: impl FnOnce(&mut Self) -> Result) -> Result {
        self.out.push('{');
        self.indent += 1;
        body(self)?;
        self.indent -= 1;
        self.line("}");
        Ok(())
    }

    fn value(&mut self, name: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.line(format_args!("{name} = {value};"));
        }
    }

    fn string(&mut self, name: &str, text: Option<impl Display>) {
        self.value(name, text.map(|text| quoted(&text.to_string())));
    }

    /// Starts a new line with `text`.
    fn line(&mut self, text: impl Display) {
        let spaces = 4 * self.indent;
        self.push(format_args!("\n{:spaces$}{text}", ""));
    }

    fn push(&mut self, text: impl Display) {
        // Writing to a string cannot fail.
        _ = write!(self.out, "{text}");
    }
}

/// Undoes the joining of a CTF 1.6 header and its extension.
fn split_header(header: &Type) -> (Type, Option<Type>) {
    let (mut short, mut extension) = (Vec::new(), Vec::new());
    for member in header.members() {
        match (member.name().strip_prefix(EXTENDED_PREFIX), member.ty.kind()) {
            (Some(name), TypeKind::Optional(optional)) => {
                extension.push(Member::new(name, optional.content.clone()))
            }
            _ => short.push(member.clone()),
        }
    }
    let short = Struct::new(short).with_minimum_alignment_bits(header.alignment_bits());
    (short.into(), (!extension.is_empty()).then(|| Struct::new(extension).into()))
}

fn first_byte_order(trace: &Metadata) -> ByteOrder {
    let streams = trace.streams.iter().flat_map(|it| [it.packet_context(), it.event_header()]);
    let mut order = None;
    for ty in streams.chain([trace.packet_header()]).flatten() {
        ty.walk(&mut |ty| order = order.or(ty.bits().map(|bits| bits.byte_order)));
    }
    order.unwrap_or(ByteOrder::Little)
}

fn order_name(order: ByteOrder) -> &'static str {
    if order == ByteOrder::Big { "be" } else { "le" }
}

/// The grammar's `word`, without its escapes.
fn is_identifier(name: &str) -> bool {
    let is_letter = |c| matches!(c, 'a'..='z' | 'A'..='Z' | '_' | '\u{c0}'..='\u{1fff}' | '\u{3040}'..='\u{d7ff}');
    name.starts_with(is_letter) && name.chars().all(|c| is_letter(c) || c.is_ascii_digit())
}

fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '\n' => quoted.push_str("\\n"),
            _ if c.is_control() => {
                c.to_string().bytes().for_each(|byte| _ = write!(quoted, "\\{byte:03o}"))
            }
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}
