//! Holds the decode plans against a decoder that walks the types and moves one bit at a time.

use std::collections::HashMap;

use ctf_reader::metadata::*;
use ctf_reader::{Batch, Event, Item, OpenOptions, StreamSource, Value};

use crate::generate::Generator;

struct Oracle<'a> {
    data: &'a [u8],
    position: u64,
    order: ByteOrder,
    clock: u64,
    id: u64,
    path: FieldPath,
    integers: HashMap<FieldPath, i128>,
}

impl Oracle<'_> {
    fn event(&mut self, stream: &StreamClass) -> Option<String> {
        self.scope(Scope::EventHeader, stream.event_header())?;
        let (clock, class) = (self.clock, &stream.events()[self.id as usize]);
        let common = self.scope(Scope::CommonContext, stream.common_context())?;
        Some(format!(
            "{clock} {} {common} {}",
            class.id(),
            self.scope(Scope::Payload, class.payload())?
        ))
    }

    fn scope(&mut self, scope: Scope, ty: Option<&Type>) -> Option<String> {
        self.path = FieldPath::new(scope, [""; 0]);
        self.field(ty?)
    }

    fn align(&mut self, bits: u64) -> Option<()> {
        self.position = self.position.next_multiple_of(bits);
        (self.position <= 8 * self.data.len() as u64).then_some(())
    }

    fn raw(&mut self, bits: Bits) -> Option<u128> {
        self.align(bits.alignment_bits())?;
        if let Some(unit) =
            bits.unit_bits().filter(|unit| self.position % unit + bits.size_bits() > *unit)
        {
            self.align(unit)?;
        }
        let is_big = bits.byte_order() == ByteOrder::Big;
        if std::mem::replace(&mut self.order, bits.byte_order()) != bits.byte_order()
            && !self.position.is_multiple_of(8)
        {
            return None;
        }
        (0..bits.size_bits()).try_fold(0, |value, index| {
            let byte = self.data.get(self.position as usize / 8)?;
            let bit = byte >> if is_big { 7 - self.position % 8 } else { self.position % 8 } & 1;
            self.position += 1;
            Some(
                value
                    | u128::from(bit)
                        << if is_big == bits.is_reversed() {
                            index
                        } else {
                            bits.size_bits() - 1 - index
                        },
            )
        })
    }

    fn byte(&mut self) -> Option<u8> {
        self.align(8)?;
        self.position += 8;
        self.data.get(self.position as usize / 8 - 1).copied()
    }

    fn integer(&mut self, integer: &Integer) -> Option<i128> {
        let (raw, size) = match integer.bits() {
            Some(bits) => (self.raw(bits)?, bits.size_bits()),
            None => {
                let (mut raw, mut size, mut byte) = (0, 0, 0x80);
                while byte >= 0x80 && size < 120 {
                    byte = self.byte()?;
                    (raw, size) = (raw | u128::from(byte & 0x7f) << size, size + 7);
                }
                (raw, size)
            }
        };
        if integer.roles() == [Role::Timestamp] {
            let (low, wrap) = (self.clock % (1 << size), 1 << size);
            self.clock += raw as u64 + if (raw as u64) < low { wrap } else { 0 };
            self.clock -= low;
        } else if integer.roles() == [Role::EventClassId] {
            self.id = raw as u64;
        }
        let is_wide = integer.bits().is_some() && size > 64;
        let value = if integer.is_signed() && !is_wide {
            (raw as i128) << (128 - size) >> (128 - size)
        } else {
            raw as i128
        };
        let fits = if integer.is_signed() {
            i64::try_from(value).is_ok()
        } else {
            u64::try_from(value).is_ok()
        };
        (is_wide || fits).then_some(value)
    }

    fn length(&mut self, length: &Length) -> Option<i128> {
        match length {
            Length::Fixed(count) => Some((*count).into()),
            Length::Field(path) => Some(self.integers[path]),
            Length::Prefix(prefix) => self.integer(prefix),
            _ => unreachable!(),
        }
    }

    fn bytes(&mut self, length: &Length) -> Option<Vec<u8>> {
        let count = self.length(length)?;
        self.align(8)?;
        (0..count).map(|_| self.byte()).collect()
    }

    fn field(&mut self, ty: &Type) -> Option<String> {
        Some(match ty.kind() {
            TypeKind::Integer(integer) => {
                let value = self.integer(integer)?;
                self.integers.insert(self.path.clone(), value);
                value.to_string()
            }
            TypeKind::Float(float) => {
                format!("{:?}", f64::from_bits(self.raw(float.bits())? as u64))
            }
            TypeKind::Text(text) => {
                let mut bytes = text.length().map_or(Some(vec![]), |length| self.bytes(length))?;
                while text.length().is_none() && bytes.last() != Some(&0) {
                    bytes.push(self.byte()?);
                }
                format!("text{:?}", bytes.split(|&byte| byte == 0).next()?)
            }
            TypeKind::Blob(blob) => format!("blob{:?}", self.bytes(blob.length())?),
            TypeKind::Struct(fields) => {
                self.align(ty.alignment_bits())?;
                let outer = self.path.clone();
                let members = fields.members().iter().map(|member| {
                    self.path =
                        outer.clone().with_names([outer.names(), &[member.name().into()]].concat());
                    Some(format!("{}={}", member.name(), self.field(member.ty())?))
                });
                let text = format!("{{{}}}", members.collect::<Option<Vec<_>>>()?.join(","));
                self.path = outer;
                text
            }
            TypeKind::Array(array) => {
                let count = self.length(array.length())?;
                let is_prefixed = matches!(array.length(), Length::Prefix(_));
                self.align(if is_prefixed { array.element() } else { ty }.alignment_bits())?;
                format!(
                    "[{}]",
                    (0..count)
                        .map(|_| self.field(array.element()))
                        .collect::<Option<Vec<_>>>()?
                        .join(",")
                )
            }
            TypeKind::Variant(variant) => {
                let option = variant
                    .options()
                    .iter()
                    .find(|it| it.ranges().contains(self.integers[variant.tag()]))?;
                format!("<{}>", self.field(option.ty())?)
            }
            TypeKind::Optional(optional) => {
                match optional.ranges()?.contains(self.integers[optional.selector()]) {
                    true => format!("<{}>", self.field(optional.content())?),
                    false => "none".into(),
                }
            }
            _ => unreachable!(),
        })
    }
}

/// The same text as the oracle's.
fn show(value: Value<'_>) -> String {
    let join = |parts: &mut dyn Iterator<Item = String>| parts.collect::<Vec<_>>().join(",");
    match value {
        Value::Unsigned(number) => number.to_string(),
        Value::Signed(number) => number.to_string(),
        Value::Wide(number) => {
            number.bytes().fold(0, |wide, byte| wide << 8 | u128::from(byte)).to_string()
        }
        Value::Float(number) => format!("{number:?}"),
        Value::Text(text) => format!("text{:?}", text.as_bytes()),
        Value::Blob(bytes) => format!("blob{bytes:?}"),
        Value::Struct(it) => format!(
            "{{{}}}",
            join(&mut it.iter().map(|it| format!("{}={}", it.name(), show(it.value()))))
        ),
        Value::Array(it) => format!("[{}]", join(&mut it.iter().map(|it| show(it.value())))),
        Value::Variant(inner) | Value::Optional(inner) => format!("<{}>", show(inner.value())),
        _ => "none".into(),
    }
}

fn show_event(event: Event<'_>) -> String {
    let [common, payload] = [event.common_context(), event.payload()]
        .map(|it| it.map(|it| show(Value::Struct(it))).unwrap_or_default());
    format!(
        "{} {} {common} {payload}",
        event.ticks().unwrap_or(0),
        event.class().event_class().id()
    )
}

/// Gives a few bytes at a time, so that events straddle every refill.
struct Trickle(std::io::Cursor<Vec<u8>>, usize);

impl std::io::Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        (&mut self.0).take(self.1 as u64).read(buffer)
    }
}

#[test]
fn plans_decode_random_types_as_the_oracle_does() {
    let mut compared = 0;
    for seed in 0..1500 {
        let (metadata, mut rng) = (Generator::metadata(seed), fastrand::Rng::with_seed(seed));
        let data: Vec<u8> =
            (0..500).map(|_| if rng.u8(..6) == 0 { 0 } else { rng.u8(..) }).collect();
        let path = FieldPath::new(Scope::Payload, [""; 0]);
        let mut oracle = Oracle {
            data: &data,
            position: 0,
            order: ByteOrder::Little,
            clock: 0,
            id: 0,
            path,
            integers: HashMap::new(),
        };
        let wanted: Vec<_> = std::iter::from_fn(|| oracle.event(&metadata.streams()[0])).collect();

        let trickle = Trickle(std::io::Cursor::new(data.clone()), rng.usize(1..40));
        for source in
            [StreamSource::bytes("whole", data.clone()), StreamSource::reader("pipe", trickle)]
        {
            let mut items = OpenOptions::new().open_with(metadata.clone(), [source]).items();
            let (mut found, mut batch) = (Vec::new(), Batch::new());
            while let Some(item) = items.next().unwrap() {
                if let Item::Event(event) = item {
                    found.push(show_event(event));
                    batch.push(&event);
                }
            }
            assert_eq!(found, wanted, "seed {seed}");
            assert_eq!(
                batch.iter().map(show_event).collect::<Vec<_>>(),
                wanted,
                "copies, seed {seed}"
            );
        }
        compared += wanted.len();
    }
    assert!(compared > 15_000, "only {compared} events were compared");
}
