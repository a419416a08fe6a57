//! The fragments of CTF 2.

use core::fmt::Display;

use ctf_core::__private::{Choice, EventClass, Field, Format, Label, Layout, Length, Place};
use ctf_core::__private::{Reference, Struct, Type};
use ctf_core::ByteOrder;

use super::place::{Frame, Scope, at, is_wrapped, members};
use super::text::json;
use super::{Printed, Printer, Schema};
use crate::framer::HeaderKind;
use crate::{EnvValue, Error, Options};

/// babeltrace2's names for LTTng's log levels.
#[rustfmt::skip]
const LOG_LEVELS: [&str; 15] = [
    "emergency", "alert", "critical", "error", "warning", "notice", "info", "debug:system",
    "debug:program", "debug:process", "debug:module", "debug:unit", "debug:function", "debug:line",
    "debug",
];
const TIMESTAMP: &str = "default-clock-timestamp";
const EVENT_ID: &str = "event-record-class-id";

pub(super) struct Json<'a> {
    printer: Printer<'a>,
    /// Whether the open object or array has no item yet.
    is_first: bool,
}

/// The syntax of JSON.
impl<'a> Json<'a> {
    pub(super) fn new(printer: Printer<'a>) -> Self {
        Self { printer, is_first: true }
    }

    /// Starts an item of an object or, without a key, of an array.
    fn item(&mut self, key: Option<&str>, value: impl Display) -> Printed {
        self.printer.push(if core::mem::take(&mut self.is_first) { "" } else { "," })?;
        match key {
            Some(key) => self.printer.line(format_args!("{}: {value}", json(key))),
            None => self.printer.line(value),
        }
    }

    fn raw(&mut self, key: &str, value: impl Display) -> Printed {
        self.item(Some(key), value)
    }

    fn text(&mut self, key: &str, text: impl Display) -> Printed {
        self.raw(key, json(text))
    }

    fn inside(&mut self, end: char, body: impl FnOnce(&mut Self) -> Printed) -> Printed {
        (self.is_first, self.printer.indent) = (true, self.printer.indent + 1);
        body(self)?;
        (self.is_first, self.printer.indent) = (false, self.printer.indent - 1);
        self.printer.line(end)
    }

    fn object(&mut self, key: Option<&str>, body: impl FnOnce(&mut Self) -> Printed) -> Printed {
        self.item(key, '{').and_then(|()| self.inside('}', body))
    }

    fn array(&mut self, key: &str, body: impl FnOnce(&mut Self) -> Printed) -> Printed {
        self.raw(key, '[').and_then(|()| self.inside(']', body))
    }

    fn ranges(&mut self, key: &str, mut ranges: impl Iterator<Item = (i128, i128)>) -> Printed {
        self.array(key, |this| {
            ranges.try_for_each(|(low, high)| this.item(None, format_args!("[{low}, {high}]")))
        })
    }

    /// A member or an option. `class` prints the properties of its field class.
    fn named(&mut self, name: impl Display, class: impl FnOnce(&mut Self) -> Printed) -> Printed {
        self.object(None, |this| {
            this.text("name", name).and_then(|()| this.object(Some("field-class"), class))
        })
    }

    fn option(
        &mut self,
        name: &str,
        ranges: impl Iterator<Item = (i128, i128)>,
        class: impl FnOnce(&mut Self) -> Printed,
    ) -> Printed {
        self.object(None, |this| {
            this.text("name", name)?;
            this.ranges("selector-field-ranges", ranges)?;
            this.object(Some("field-class"), class)
        })
    }

    fn structure(
        &mut self,
        alignment_bits: u32,
        members: impl FnOnce(&mut Self) -> Printed,
    ) -> Printed {
        self.text("type", "structure")?;
        self.raw("minimum-alignment", alignment_bits)?;
        self.array("member-classes", members)
    }
}

/// Fragments.
impl Json<'_> {
    pub(super) fn trace(&mut self, options: &Options<'_>, schema: &Schema) -> Printed {
        let wire = self.printer.wire;
        self.fragment("preamble", |this| {
            this.raw("version", 2)?;
            wire.uuid.map_or(Ok(()), |uuid| this.raw("uuid", format_args!("{:?}", uuid.as_bytes())))
        })?;
        self.fragment("trace-class", |this| {
            wire.uuid.map_or(Ok(()), |uuid| this.text("uid", uuid))?;
            this.object(Some("environment"), |this| {
                options.environment.iter().try_for_each(|&(name, value)| match value {
                    EnvValue::Integer(number) => this.raw(name, number),
                    EnvValue::Text(text) => this.text(name, text),
                })
            })?;
            this.object(Some("packet-header-field-class"), |this| {
                this.structure(8, Self::packet_header)
            })
        })?;
        if wire.is_timed() {
            let (clock, (seconds, cycles)) = (options.clock, options.clock.offset());
            self.fragment("clock-class", |this| {
                this.text("id", "default")?;
                this.text("name", "default")?;
                this.raw("frequency", clock.frequency)?;
                clock.unix_offset.map_or(Ok(()), |_| this.text("origin", "unix-epoch"))?;
                this.raw(
                    "offset-from-origin",
                    format_args!(r#"{{"seconds": {seconds}, "cycles": {cycles}}}"#),
                )
            })?;
        }
        self.fragment("data-stream-class", |this| this.stream(schema))?;
        schema
            .events
            .iter()
            .try_for_each(|event| self.fragment("event-record-class", |this| this.event(event)))
    }

    fn fragment(&mut self, kind: &str, body: impl FnOnce(&mut Self) -> Printed) -> Printed {
        self.printer.push("\x1e{")?;
        self.inside('}', |this| this.text("type", kind).and_then(|()| body(this)))?;
        self.printer.push('\n')
    }

    fn packet_header(&mut self) -> Printed {
        self.special("magic", 32, "packet-magic-number")?;
        if self.printer.wire.uuid.is_some() {
            self.named("uuid", |this| {
                this.text("type", "static-length-blob")?;
                this.raw("length", 16)?;
                this.raw("roles", r#"["metadata-stream-uuid"]"#)
            })?;
        }
        self.special("stream_id", 32, "data-stream-class-id")?;
        self.special("stream_instance_id", 64, "data-stream-id")
    }

    fn stream(&mut self, schema: &Schema) -> Printed {
        let (wire, packet) = (self.printer.wire, schema.packet_context);
        self.raw("id", wire.class_id)?;
        if wire.is_timed() {
            self.text("default-clock-class-id", "default")?;
        }
        self.object(Some("packet-context-field-class"), |this| {
            this.structure(packet.alignment_bits, |this| {
                if wire.is_timed() {
                    this.special("timestamp_begin", 64, TIMESTAMP)?;
                    this.special("timestamp_end", 64, "packet-end-default-clock-timestamp")?;
                }
                this.special("content_size", 32, "packet-content-length")?;
                this.special("packet_size", 32, "packet-total-length")?;
                this.special("packet_seq_num", 64, "packet-sequence-number")?;
                this.special("events_discarded", 64, "discarded-event-record-counter-snapshot")?;
                this.members(packet, Scope::Packet, None)
            })
        })?;
        self.object(Some("event-record-header-field-class"), |this| {
            this.structure(8, Self::event_header)
        })?;
        let context = Some(schema.context).filter(|it| !it.members.is_empty());
        self.scope("event-record-common-context-field-class", Scope::Common, context)
    }

    fn event_header(&mut self) -> Printed {
        let (id_bits, time_bits) = match self.printer.wire.header {
            HeaderKind::Compact => (5, 27),
            HeaderKind::Large => (16, 32),
            HeaderKind::Untimed => return self.special("id", 32, EVENT_ID),
        };
        let escape = (1 << id_bits) - 1;
        self.special("id", id_bits, EVENT_ID)?;
        self.named("v", |this| {
            this.text("type", "variant")?;
            this.raw(
                "selector-field-location",
                r#"{"origin": "event-record-header", "path": ["id"]}"#,
            )?;
            this.array("options", |this| {
                this.option("compact", [(0, escape - 1)].into_iter(), |this| {
                    this.structure(1, |this| this.special("timestamp", time_bits, TIMESTAMP))
                })?;
                this.option("extended", [(escape, escape)].into_iter(), |this| {
                    this.structure(8, |this| {
                        this.special("id", 32, EVENT_ID)?;
                        this.special("timestamp", 64, TIMESTAMP)
                    })
                })
            })
        })
    }

    fn special(&mut self, name: &str, size_bits: u32, role: &str) -> Printed {
        self.named(name, |this| {
            this.number("unsigned-integer", Layout::packed(size_bits), Format::PLAIN)?;
            this.raw("roles", format_args!("[{}]", json(role)))
        })
    }

    fn event(&mut self, event: &EventClass) -> Printed {
        self.printer.enter_event(event);
        if !event.name.is_empty() {
            self.text("name", event.name)?;
        }
        self.raw("id", event.id)?;
        self.raw("data-stream-class-id", self.printer.wire.class_id)?;
        let level = event.log_level.and_then(|level| LOG_LEVELS.get(usize::try_from(level).ok()?));
        if level.is_some() || event.emf_uri.is_some() {
            self.object(Some("attributes"), |this| {
                this.object(Some("babeltrace.org,2020"), |this| {
                    level.map_or(Ok(()), |level| this.text("log-level", level))?;
                    event.emf_uri.map_or(Ok(()), |uri| this.text("emf-uri", uri))
                })
            })?;
        }
        self.scope("specific-context-field-class", Scope::Specific, event.context)?;
        self.scope("payload-field-class", Scope::Payload, event.payload)
    }

    fn scope(&mut self, key: &str, scope: Scope, fields: Option<Struct>) -> Printed {
        let Some(fields) = fields else { return Ok(()) };
        self.object(Some(key), |this| {
            this.structure(fields.alignment_bits, |this| this.members(fields, scope, None))
        })
    }
}

/// Field classes.
impl Json<'_> {
    fn members(&mut self, fields: Struct, scope: Scope, outer: Option<&Frame<'_>>) -> Printed {
        self.printer.check_names(fields)?;
        members(fields, scope, outer).try_for_each(|(field, frame)| self.member(field, &frame))
    }

    fn member(&mut self, field: Field, frame: &Frame<'_>) -> Printed {
        if let Some(layout) = field.companion() {
            self.named(frame.companion(field), |this| match *field.ty {
                Type::Optional(_) => this.number("boolean", layout, Format::PLAIN),
                Type::Variant(choices) => {
                    this.number("unsigned-integer", layout, Format::PLAIN)?;
                    this.object(Some("mappings"), |this| {
                        let mut names = (0..).zip(choices.iter().map(|it| it.field.format.name));
                        names.try_for_each(|(index, name)| {
                            this.ranges(name, [(index, index)].into_iter())
                        })
                    })
                }
                _ => this.number("unsigned-integer", layout, Format::PLAIN),
            })?;
        }
        self.named(frame.name, |this| this.class(field, frame))
    }

    fn class(&mut self, field: Field, frame: &Frame<'_>) -> Printed {
        let field = field.plain();
        let (format, layout) = (field.format, field.layout().unwrap_or(Layout::packed(8)));
        match (*field.ty, field.length(), field.inner()) {
            _ if is_wrapped(field) => self.structure(field.alignment_bits(), |this| {
                this.member(at(field, Place::Member), &frame.wrapped())
            }),
            (Type::Integer { is_signed, .. }, ..) => self.integer(is_signed, layout, format),
            (Type::Float { .. }, ..) => self.number("floating-point-number", layout, format),
            (Type::Bool, ..) => self.number("boolean", layout, format),
            (Type::Struct(fields), ..) => self.structure(fields.alignment_bits, |this| {
                this.members(fields, frame.scope, Some(frame))
            }),
            (Type::Variant(choices), ..) => self.variant(field, choices, frame),
            (_, None, None) => self.text("type", "null-terminated-string"),
            (_, Some(length), None) => self.repeated("string", length, field, frame),
            (_, Some(length), Some(element)) => {
                self.repeated("array", length, field, frame)?;
                self.object(Some("element-field-class"), |this| this.class(element, frame))
            }
            (_, None, Some(content)) => {
                self.text("type", "optional")?;
                self.location("selector-field-location", None, field, frame)?;
                self.object(Some("field-class"), |this| this.class(content, frame))
            }
        }
    }

    fn number(&mut self, kind: &str, layout: Layout, format: Format) -> Printed {
        let is_big = format.byte_order.unwrap_or(self.printer.wire.order) == ByteOrder::Big;
        self.text("type", format_args!("fixed-length-{kind}"))?;
        self.raw("length", layout.size_bits)?;
        self.raw("alignment", layout.alignment_bits)?;
        self.text("byte-order", if is_big { "big-endian" } else { "little-endian" })
    }

    fn integer(&mut self, is_signed: bool, layout: Layout, format: Format) -> Printed {
        self.number(if is_signed { "signed-integer" } else { "unsigned-integer" }, layout, format)?;
        if format.base != 0 {
            self.raw("preferred-display-base", format.base)?;
        }
        let labels = format.labels;
        if labels.is_empty() {
            return Ok(());
        }
        self.object(Some("mappings"), |this| {
            for (index, Label { name, .. }) in labels.iter().enumerate() {
                if labels[..index].iter().all(|it| it.name != *name) {
                    this.ranges(
                        name,
                        labels.iter().filter(|it| it.name == *name).map(|it| (it.low, it.high)),
                    )?;
                }
            }
            Ok(())
        })
    }

    fn repeated(&mut self, kind: &str, length: Length, field: Field, frame: &Frame<'_>) -> Printed {
        let reference = match length {
            Length::Fixed(count) => {
                self.text("type", format_args!("static-length-{kind}"))?;
                return self.raw("length", count);
            }
            Length::Field(reference) => Some(reference),
            Length::Made(_) => None,
        };
        self.text("type", format_args!("dynamic-length-{kind}"))?;
        self.location("length-field-location", reference, field, frame).map(drop)
    }

    fn variant(&mut self, field: Field, choices: &[Choice], frame: &Frame<'_>) -> Printed {
        self.text("type", "variant")?;
        let labels = self.location("selector-field-location", field.format.tag, field, frame)?;
        self.array("options", |this| {
            for (index, choice) in (0..).zip(choices) {
                let (name, class) =
                    (choice.field.format.name, |this: &mut Self| this.class(choice.field, frame));
                match field.format.tag {
                    None => this.option(name, [(index, index)].into_iter(), class)?,
                    // CTF 2 does not allow an option that no tag value selects.
                    Some(_) if choice.ranges(labels).next().is_none() => {}
                    Some(_) => this.option(name, choice.ranges(labels), class)?,
                }
            }
            Ok(())
        })
    }

    /// Prints the location of `reference` and returns its labels. Without a reference, it prints
    /// the location of the length or tag that is generated for `field`.
    fn location(
        &mut self,
        key: &str,
        reference: Option<&Reference>,
        field: Field,
        frame: &Frame<'_>,
    ) -> Result<&'static [Label], Error> {
        let target = reference
            .map(|it| self.printer.locate(it, frame, field.length().is_none()))
            .transpose()?;
        self.object(Some(key), |this| {
            let origin = match target.map_or(frame.scope, |target| target.scope) {
                Scope::Packet => "packet-context",
                Scope::Common => "event-record-common-context",
                Scope::Specific => "event-record-specific-context",
                Scope::Payload => "event-record-payload",
            };
            this.text("origin", origin)?;
            this.array("path", |this| match target {
                Some(target) => target.each_name(true, &mut |name| this.item(None, json(name))),
                None => {
                    frame.each_outer(&mut |name| this.item(None, json(name)))?;
                    this.item(None, json(frame.companion(field)))
                }
            })
        })?;
        Ok(target.map_or(&[], |target| target.field.format.labels))
    }
}
