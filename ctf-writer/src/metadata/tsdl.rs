//! The blocks of TSDL, in versions 1.6 and 1.8.

use core::fmt::Display;

use ctf_core::__private::{EventClass, Struct};
use ctf_core::ByteOrder;

use super::place::Scope;
use super::text::{is_identifier, quoted};
use super::{Printed, Printer, Schema};
use crate::framer::HeaderKind;
use crate::{EnvValue, Options};

pub(super) fn order_name(order: ByteOrder) -> &'static str {
    if order == ByteOrder::Big { "be" } else { "le" }
}

impl Printer<'_> {
    pub(super) fn trace(&mut self, options: &Options<'_>, schema: &Schema) -> Printed {
        let (wire, minor) = (self.wire, if self.wire.is_old() { 6 } else { 8 });
        self.push(format_args!("/* CTF 1.{minor} */\n"))?;
        self.block("trace ", |this| {
            this.line(format_args!("major = 1;\n    minor = {minor};"))?;
            this.setting("uuid", wire.uuid.map(quoted))?;
            this.setting("byte_order", Some(order_name(wire.order)))?;
            if wire.is_old() { Ok(()) } else { this.packet_header() }
        })?;
        if !options.environment.is_empty() {
            self.block("env ", |this| this.environment(options.environment))?;
        }
        if wire.is_timed() && !wire.is_old() {
            let (clock, (seconds, ticks)) = (options.clock, options.clock.offset());
            self.block("clock ", |this| {
                this.setting("name", Some(quoted("default")))?;
                this.setting("freq", Some(clock.frequency))?;
                this.setting("offset_s", Some(seconds))?;
                this.setting("offset", Some(ticks))?;
                this.setting("absolute", Some(clock.unix_offset.is_some()))
            })?;
        }
        self.block("stream ", |this| {
            this.setting("id", Some(wire.class_id))?;
            if wire.is_old() { this.stream_1_6(schema) } else { this.stream(schema) }
        })?;
        schema.events.iter().try_for_each(|event| self.block("event ", |this| this.event(event)))
    }

    fn packet_header(&mut self) -> Printed {
        self.block("packet.header := struct ", |this| {
            this.unsigned(32, "magic")?;
            if this.wire.uuid.is_some() {
                this.unsigned(8, "uuid[16]")?;
            }
            this.unsigned(32, "stream_id")?;
            this.unsigned(64, "stream_instance_id")
        })
    }

    fn environment(&mut self, entries: &[(&str, EnvValue<'_>)]) -> Printed {
        entries.iter().try_for_each(|&(name, value)| match value {
            _ if !is_identifier(name) => {
                Err(self.inexpressible("", "a name in the environment is no identifier"))
            }
            EnvValue::Integer(number) => self.setting(name, Some(number)),
            EnvValue::Text(text) => self.setting(name, Some(quoted(text))),
        })
    }

    fn stream(&mut self, schema: &Schema) -> Printed {
        self.packet_context("packet.context :=", schema.packet_context)?;
        self.block("event.header := struct ", |this| {
            let (id_bits, time_bits) = match this.wire.header {
                HeaderKind::Compact => (5, 27),
                HeaderKind::Large => (16, 32),
                HeaderKind::Untimed => return this.unsigned(32, "id"),
            };
            let escape = (1u32 << id_bits) - 1;
            this.line(format_args!(
                "enum : integer {{ size = {id_bits}; align = 8; }} {{ compact = 0 ... {}, extended = {escape} }} id;",
                escape - 1
            ))?;
            this.line("variant <id> ")?;
            this.braces(|this| {
                this.line("struct ")?;
                this.braces(|this| this.time(time_bits, "timestamp"))?;
                this.push(" compact;")?;
                this.line("struct ")?;
                this.braces(|this| this.unsigned(32, "id").and_then(|()| this.time(64, "timestamp")))?;
                this.push(" extended;")
            })?;
            this.push(" v;")
        })?;
        let context = Some(schema.context).filter(|it| !it.members.is_empty());
        self.scope("event.context :=", Scope::Common, context)
    }

    fn stream_1_6(&mut self, schema: &Schema) -> Printed {
        self.block("event ", |this| {
            match this.wire.header {
                HeaderKind::Untimed => {
                    this.block("header_type = struct ", |it| it.unsigned(32, "id"))?
                }
                header => {
                    let number = if header == HeaderKind::Compact { 1 } else { 2 };
                    this.line(format_args!("header_type = event_header_{number};"))?;
                    this.line(format_args!("header_type_ext = event_header_{number}_ext;"))?;
                }
            }
            let context = Some(schema.context).filter(|it| !it.members.is_empty());
            this.scope("context_type =", Scope::Common, context)
        })?;
        self.block("packet ", |this| this.packet_context("context_type =", schema.packet_context))
    }

    fn packet_context(&mut self, start: &str, fields: Struct) -> Printed {
        self.line(format_args!("{start} struct "))?;
        self.braces(|this| {
            if this.wire.is_timed() {
                this.time(64, "timestamp_begin")?;
                this.time(64, "timestamp_end")?;
            }
            this.unsigned(32, "content_size")?;
            this.unsigned(32, "packet_size")?;
            this.unsigned(
                64,
                if this.wire.is_old() { "stream_packet_count" } else { "packet_seq_num" },
            )?;
            this.unsigned(64, "events_discarded")?;
            this.wire.checksum_bytes().map_or(Ok(()), |size_bytes| this.schemes(size_bytes))?;
            this.members(fields, Scope::Packet, None)
        })?;
        self.alignment(fields.alignment_bits)?;
        self.push(";")
    }

    fn schemes(&mut self, checksum_bytes: usize) -> Printed {
        self.unsigned(8, "compression_scheme")?;
        self.unsigned(8, "encryption_scheme")?;
        self.unsigned(8, "checksum_scheme")?;
        match checksum_bytes {
            4 => self.unsigned(32, "checksum"),
            _ => self.line(format_args!("integer {{ size = 8; }} checksum[{checksum_bytes}];")),
        }
    }

    fn event(&mut self, event: &EventClass) -> Printed {
        self.enter_event(event);
        self.setting("name", Some(quoted(event.name)).filter(|_| !event.name.is_empty()))?;
        self.setting("id", Some(event.id))?;
        if self.wire.is_old() {
            self.setting("stream", Some(self.wire.class_id))?;
            return self.scope("fields =", Scope::Payload, event.payload);
        }
        self.setting("stream_id", Some(self.wire.class_id))?;
        self.setting("loglevel", event.log_level)?;
        self.setting("model.emf.uri", event.emf_uri.map(quoted))?;
        self.scope("context :=", Scope::Specific, event.context)?;
        self.scope("fields :=", Scope::Payload, event.payload)
    }

    fn scope(&mut self, start: &str, scope: Scope, fields: Option<Struct>) -> Printed {
        let Some(fields) = fields else { return Ok(()) };
        self.line(format_args!("{start} "))?;
        self.structure(fields, scope, None)?;
        self.push(";")
    }

    fn unsigned(&mut self, size_bits: u32, name: &str) -> Printed {
        self.line(format_args!("integer {{ size = {size_bits}; }} {name};"))
    }

    fn time(&mut self, size_bits: u32, name: &str) -> Printed {
        let map = if self.wire.is_old() { "" } else { " map = clock.default.value;" };
        self.line(format_args!("integer {{ size = {size_bits};{map} }} {name};"))
    }

    fn setting(&mut self, name: &str, value: Option<impl Display>) -> Printed {
        value.map_or(Ok(()), |value| self.line(format_args!("{name} = {value};")))
    }

    fn block(&mut self, start: &str, body: impl FnOnce(&mut Self) -> Printed) -> Printed {
        self.line(start)?;
        self.braces(body)?;
        self.push(if self.indent == 0 { ";\n" } else { ";" })
    }

    pub(super) fn braces(&mut self, body: impl FnOnce(&mut Self) -> Printed) -> Printed {
        self.push("{")?;
        self.indent += 1;
        body(self)?;
        self.indent -= 1;
        self.line("}")
    }
}
