//! Prints the model as CTF 2 fragments.

use std::fmt::Display;

use serde_json::{Map, Value, json};
use trace_bits::ByteOrder;

use super::{BABELTRACE_NAMESPACE, BYTE_ORDERS, ENCODINGS, LOG_LEVELS};
use crate::aliases::Aliases;
use crate::source::RECORD_SEPARATOR;
use crate::{
    Base, Bits, Clock, ClockOrigin, EnvValue, Error, EventClass, FieldPath, Float, Identity,
    Integer, Length, Mapping, Metadata, Ranges, Role, Scope, StreamClass, Type, TypeKind, Version,
};

type Result<T = Value> = std::result::Result<T, Error>;

impl Metadata {
    pub(crate) fn print_ctf2(&self) -> Result<String> {
        let mut printer = Printer {
            trace: self,
            aliases: Aliases::of(self),
            owner: String::new(),
            path: FieldPath::new(Scope::PacketHeader, [""; 0]),
        };
        let uuid = self.uuid.map(|uuid| *uuid.as_bytes());
        let mut fragments =
            vec![json!({"type": "preamble", "version": 2, "uuid": uuid}), printer.trace()?];
        fragments.extend(self.clocks.iter().map(clock));
        for (name, integer) in printer.aliases.iter() {
            let class = printer.integer(integer)?;
            fragments
                .push(json!({"type": "field-class-alias", "name": name, "field-class": class}));
        }
        for stream in &self.streams {
            fragments.push(printer.stream(stream)?);
            for event in &stream.events {
                fragments.push(printer.event(stream, event)?);
            }
        }
        let text = fragments
            .into_iter()
            .map(|fragment| format!("{RECORD_SEPARATOR}{:#}\n", without_nulls(fragment)));
        Ok(text.collect())
    }
}

struct Printer<'a> {
    trace: &'a Metadata,
    aliases: Aliases<'a>,
    /// The stream or event, for errors.
    owner: String,
    path: FieldPath,
}

impl Printer<'_> {
    fn trace(&mut self) -> Result {
        let value = |value: &EnvValue| match value {
            EnvValue::Integer(number) => integer_value(*number),
            EnvValue::Text(text) => json!(text),
        };
        let environment: Map<_, _> =
            self.trace.environment.iter().map(|(name, it)| (name.clone(), value(it))).collect();
        let mut identity = self.trace.identity.clone();
        // babeltrace2 joins the chunks of a CTF 2 trace by their `uid`, not by the UUID.
        if self.trace.version < Version::V2 {
            identity.uid = self.trace.uuid.map(|uuid| uuid.to_string());
        }
        let properties = json!({
            "environment": (!environment.is_empty()).then_some(environment),
            "packet-header-field-class": self.scope(Scope::PacketHeader, self.trace.packet_header())?,
        });
        Ok(fragment("trace-class", &identity, properties))
    }

    fn stream(&mut self, stream: &StreamClass) -> Result {
        self.owner = format!(" of stream {}", stream.id);
        let properties = json!({
            "id": stream.id,
            "default-clock-class-id": stream.clock_id,
            "packet-context-field-class": self.scope(Scope::PacketContext, stream.packet_context())?,
            "event-record-header-field-class": self.scope(Scope::EventHeader, stream.event_header())?,
            "event-record-common-context-field-class": self.scope(Scope::CommonContext, stream.common_context())?,
        });
        Ok(fragment("data-stream-class", &stream.identity, properties))
    }

    fn event(&mut self, stream: &StreamClass, event: &EventClass) -> Result {
        self.owner = format!(" of event {:?}", event.name().unwrap_or_default());
        let level = event.log_level.and_then(|level| LOG_LEVELS.get(usize::try_from(level).ok()?));
        let attributes =
            json!({BABELTRACE_NAMESPACE: {"log-level": level, "emf-uri": event.emf_uri}});
        let properties = json!({
            "id": event.id,
            "data-stream-class-id": stream.id,
            "attributes": (level.is_some() || event.emf_uri.is_some()).then_some(attributes),
            "specific-context-field-class": self.scope(Scope::SpecificContext, event.specific_context())?,
            "payload-field-class": self.scope(Scope::Payload, event.payload())?,
        });
        Ok(fragment("event-record-class", &event.identity, properties))
    }

    fn scope(&mut self, scope: Scope, ty: Option<&Type>) -> Result {
        self.path.scope = scope;
        ty.map_or(Ok(Value::Null), |ty| self.field_class(ty))
    }

    fn inexpressible(&self, what: impl Display) -> Error {
        Error::inexpressible(format!("CTF 2 cannot express `{}`{}: {what}", self.path, self.owner))
    }

    fn field_class(&mut self, ty: &Type) -> Result {
        match ty.kind() {
            TypeKind::Integer(integer) => match self.aliases.name_of(integer) {
                Some(name) => Ok(name.into()),
                None => self.integer(integer),
            },
            TypeKind::Float(float) if Float::new(float.bits) == Some(*float) => {
                self.fixed("floating-point-number", float.bits, json!({}))
            }
            TypeKind::Float(_) => Err(self.inexpressible("a float that IEEE 754 does not have")),
            TypeKind::Bool(bits) => self.fixed("boolean", *bits, json!({})),
            TypeKind::BitMap(map) if map.flags.is_empty() => {
                self.fixed("bit-array", map.bits, json!({}))
            }
            TypeKind::BitMap(map) => {
                self.fixed("bit-map", map.bits, json!({"flags": mappings(&map.flags)}))
            }
            TypeKind::Text(text) => {
                let encoding = json!({"encoding": name_of(&ENCODINGS[1..], text.encoding)});
                match &text.length {
                    Some(length) => self.repeated("string", length, encoding),
                    None => Ok(joined(json!({"type": "null-terminated-string"}), encoding)),
                }
            }
            TypeKind::Blob(blob) => {
                let properties =
                    json!({"media-type": blob.media_type(), "roles": self.roles(&blob.roles)?});
                self.repeated("blob", &blob.length, properties)
            }
            TypeKind::Struct(fields) => {
                let mut members = Vec::new();
                for member in &fields.members {
                    self.path.names.push(member.name.clone());
                    members.push(json!({"name": member.name(), "field-class": self.field_class(&member.ty)?}));
                    self.path.names.pop();
                }
                let alignment = above_one(fields.minimum_alignment_bits);
                Ok(
                    json!({"type": "structure", "minimum-alignment": alignment, "member-classes": members}),
                )
            }
            TypeKind::Array(array) => {
                let properties = json!({
                    "minimum-alignment": above_one(array.minimum_alignment_bits),
                    "element-field-class": self.field_class(&array.element)?,
                });
                self.repeated("array", &array.length, properties)
            }
            TypeKind::Variant(variant) => {
                let mut options = Vec::new();
                for option in variant.options.iter().filter(|it| !it.ranges.as_slice().is_empty()) {
                    let class = self.field_class(&option.ty)?;
                    options.push(json!({"name": option.name(), "selector-field-ranges": ranges(&option.ranges), "field-class": class}));
                }
                Ok(
                    json!({"type": "variant", "selector-field-location": location(&variant.tag), "options": options}),
                )
            }
            TypeKind::Optional(optional) => Ok(json!({
                "type": "optional",
                "selector-field-location": location(&optional.selector),
                "selector-field-ranges": optional.ranges().map(ranges),
                "field-class": self.field_class(&optional.content)?,
            })),
        }
    }

    fn integer(&self, integer: &Integer) -> Result {
        if integer.is_signed && !integer.roles.is_empty() {
            return Err(self.inexpressible("a signed integer with a role"));
        }
        let kind = if integer.is_signed { "signed-integer" } else { "unsigned-integer" };
        let properties = json!({
            "preferred-display-base": (integer.base != Base::Decimal).then_some(integer.base as u8),
            "mappings": (!integer.mappings.is_empty()).then(|| mappings(&integer.mappings)),
            "roles": self.roles(&integer.roles)?,
        });
        match integer.bits {
            Some(bits) => self.fixed(kind, bits, properties),
            None => Ok(joined(json!({"type": format!("variable-length-{kind}")}), properties)),
        }
    }

    fn fixed(&self, kind: &str, bits: Bits, properties: Value) -> Result {
        if bits.unit_bits.is_some() {
            return Err(self.inexpressible("a GNU bit field"));
        }
        let reversed =
            if bits.byte_order == ByteOrder::Big { "first-to-last" } else { "last-to-first" };
        let layout = json!({
            "type": format!("fixed-length-{kind}"),
            "length": bits.size_bits,
            "alignment": above_one(bits.alignment_bits),
            "byte-order": name_of(&BYTE_ORDERS, bits.byte_order),
            "bit-order": bits.is_reversed.then_some(reversed),
        });
        Ok(joined(layout, properties))
    }

    fn repeated(&self, kind: &str, length: &Length, properties: Value) -> Result {
        let start = match length {
            Length::Fixed(length) => {
                json!({"type": format!("static-length-{kind}"), "length": length})
            }
            Length::Field(path) => {
                json!({"type": format!("dynamic-length-{kind}"), "length-field-location": location(path)})
            }
            _ => return Err(self.inexpressible("a length that is no field")),
        };
        Ok(joined(start, properties))
    }

    fn roles(&self, roles: &[Role]) -> Result {
        let name = |role: &Role| match role {
            Role::PacketSize | Role::ContentSize if self.trace.version == Version::V1_6 => {
                Err(self.inexpressible("a size in bytes"))
            }
            _ => role
                .name(Version::V2, self.path.scope)
                .ok_or_else(|| self.inexpressible("its role cannot stand there")),
        };
        let names = roles.iter().map(name).collect::<Result<Vec<_>>>()?;
        Ok(json!((!names.is_empty()).then_some(names)))
    }
}

fn clock(clock: &Clock) -> Value {
    let origin = match &clock.origin {
        ClockOrigin::Unknown => Value::Null,
        ClockOrigin::UnixEpoch => json!("unix-epoch"),
        ClockOrigin::Named(name) => identity(name),
    };
    let properties = json!({
        "id": clock.id,
        "description": clock.description,
        "frequency": clock.frequency,
        "origin": origin,
        "offset-from-origin": {"seconds": clock.offset_seconds, "cycles": clock.offset_ticks},
        "precision": clock.precision,
        "accuracy": clock.accuracy,
    });
    fragment("clock-class", &clock.identity, properties)
}

fn fragment(kind: &str, name: &Identity, properties: Value) -> Value {
    joined(joined(json!({"type": kind}), identity(name)), properties)
}

fn identity(identity: &Identity) -> Value {
    json!({"namespace": identity.namespace, "name": identity.name, "uid": identity.uid})
}

fn location(path: &FieldPath) -> Value {
    json!({"origin": path.scope.ctf2_name(), "path": path.names.iter().map(|name| &**name).collect::<Vec<_>>()})
}

fn mappings(mappings: &[Mapping]) -> Value {
    mappings.iter().map(|mapping| (mapping.label(), ranges(&mapping.ranges))).collect()
}

fn ranges(ranges: &Ranges) -> Value {
    ranges
        .as_slice()
        .iter()
        .map(|it| json!([integer_value(*it.start()), integer_value(*it.end())]))
        .collect()
}

fn integer_value(number: i128) -> Value {
    serde_json::Number::from_i128(number).map_or(Value::Null, Value::Number)
}

fn above_one(alignment_bits: u64) -> Option<u64> {
    (alignment_bits > 1).then_some(alignment_bits)
}

fn name_of<T: PartialEq>(names: &[(&'static str, T)], thing: T) -> Option<&'static str> {
    names.iter().find(|(_, named)| *named == thing).map(|(name, _)| *name)
}

fn joined(mut first: Value, second: Value) -> Value {
    if let (Value::Object(first), Value::Object(second)) = (&mut first, second) {
        first.extend(second);
    }
    first
}

/// Removes the `null` properties, which the printer uses to mean that the default applies.
fn without_nulls(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        Value::Object(properties) => {
            let stated = properties.into_iter().filter(|(_, value)| !value.is_null());
            stated.map(|(name, value)| (name, without_nulls(value))).collect()
        }
        other => other,
    }
}
