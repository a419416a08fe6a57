//! Encodes values by following the plan of their type.

use std::boxed::Box;
use std::cell::Cell;
use std::string::String;
use std::vec::Vec;

use ctf_core::__private::{Cause, Encoded, Encoder, Fault};
use ctf_core::ByteOrder;
use ctf_metadata::{Bits, Ranges};
use trace_bits::{mask, varint};

use super::Value;
use crate::Error;
use crate::error::explain;

#[derive(Debug)]
pub(super) struct Plan {
    pub(super) step: Step,
    /// The field, for errors.
    pub(super) place: String,
}

#[derive(Debug)]
pub(super) enum Step {
    /// Without `bits`, it is LEB128.
    Number {
        bits: Option<Bits>,
        kind: Number,
        register: Option<usize>,
    },
    Text {
        count: Option<Count>,
        unit_bytes: usize,
    },
    Blob(Count),
    Struct {
        alignment_bits: u64,
        members: Vec<Plan>,
    },
    Array {
        count: Count,
        alignment_bits: u64,
        element: Box<Plan>,
    },
    Aligned {
        alignment_bits: u64,
        content: Box<Plan>,
    },
    Variant {
        register: usize,
        options: Vec<(Ranges, Plan)>,
    },
    Optional {
        register: usize,
        ranges: Option<Ranges>,
        content: Box<Plan>,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Number {
    Integer { is_signed: bool },
    Float,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Count {
    Fixed(u64),
    /// The length comes from a register, or else from the value. With a `prefix`, it is stored
    /// before the elements.
    Varying {
        register: Option<usize>,
        prefix: Option<Bits>,
    },
}

/// One attempt to write the scopes of a packet or an event.
pub(super) struct Run<'a> {
    registers: &'a [Cell<i128>],
    /// The innermost field that has failed.
    failed: Cell<Option<&'a Plan>>,
}

/// The value to write. `None` fills the space of a missing field.
type Given<'v> = Option<&'v Value<'v>>;

impl Plan {
    pub(super) fn members(&self) -> &[Self] {
        if let Step::Struct { members, .. } = &self.step { members } else { &[] }
    }

    /// Whether `value` marks this member of a payload as missing.
    pub(super) fn is_missing(&self, value: &Value<'_>) -> bool {
        matches!(value, Value::Absent)
            && !matches!(self.step, Step::Optional { .. } | Step::Variant { .. })
    }
}

impl<'a> Run<'a> {
    pub(super) fn new(registers: &'a [Cell<i128>]) -> Self {
        Self { registers, failed: Cell::new(None) }
    }

    /// Writes the struct `plan`; without `values`, as zeros.
    pub(super) fn scope(
        &self,
        out: &mut Encoder<'_>,
        plan: &'a Plan,
        values: Option<&[Value<'_>]>,
        kind: ScopeKind,
    ) -> Encoded {
        let written = match &plan.step {
            Step::Struct { alignment_bits, members } => {
                let aligned =
                    out.align(if kind == ScopeKind::Packet { 1 } else { *alignment_bits });
                aligned
                    .and_then(|()| self.members(out, members, values, kind == ScopeKind::Payload))
            }
            _ => Err(Cause::WrongKind),
        };
        self.blame(plan, written).map_err(|cause| Fault { cause, field: "" })
    }

    pub(super) fn error(&self, fault: Fault) -> Error {
        let ((kind, what), place) = (explain(fault.cause), self.failed.get());
        Error::worded(
            kind,
            format_args!("{}: {what}", place.map_or("a header", |plan| &plan.place)),
        )
    }

    fn blame(&self, plan: &'a Plan, result: Result<(), Cause>) -> Result<(), Cause> {
        result.inspect_err(|_| self.failed.set(self.failed.get().or(Some(plan))))
    }

    fn members(
        &self,
        out: &mut Encoder<'_>,
        plans: &'a [Plan],
        values: Option<&[Value<'_>]>,
        can_be_missing: bool,
    ) -> Result<(), Cause> {
        if values.is_some_and(|values| values.len() != plans.len()) {
            return Err(Cause::WrongKind);
        }
        plans.iter().enumerate().try_for_each(|(index, plan)| {
            let value = values.map(|values| &values[index]);
            self.field(out, plan, value.filter(|value| !(can_be_missing && plan.is_missing(value))))
        })
    }

    fn field(&self, out: &mut Encoder<'_>, plan: &'a Plan, value: Given<'_>) -> Result<(), Cause> {
        self.blame(plan, self.step(out, &plan.step, value))
    }

    fn step(&self, out: &mut Encoder<'_>, step: &'a Step, value: Given<'_>) -> Result<(), Cause> {
        match step {
            Step::Number { bits, kind, register } => {
                let number = number(out, *bits, *kind, value)?;
                register.inspect(|&register| self.registers[register].set(number));
                Ok(())
            }
            Step::Text { count, unit_bytes } => match (count, value) {
                (Some(count), Some(Value::PaddedText(bytes))) => {
                    let size_bytes = self.exact_count(out, *count, Some(bytes.len()))?;
                    padded(out, bytes, size_bytes)
                }
                _ => self.text(out, *count, *unit_bytes, bytes(value)?),
            },
            Step::Blob(count) => {
                let bytes = bytes(value)?;
                let size_bytes = self.exact_count(out, *count, value.and(Some(bytes.len())))?;
                padded(out, bytes, size_bytes)
            }
            Step::Struct { alignment_bits, members } => {
                out.align(*alignment_bits)?;
                self.members(out, members, list(value)?, false)
            }
            Step::Array { count, alignment_bits, element } => {
                if let Some(Value::Bytes(bytes)) = value {
                    self.exact_count(out, *count, Some(bytes.len()))?;
                    out.align(*alignment_bits)?;
                    let mut elements = bytes.iter().map(|&byte| Value::Unsigned(byte.into()));
                    return elements.try_for_each(|byte| self.field(out, element, Some(&byte)));
                }
                let values = list(value)?;
                let count = self.exact_count(out, *count, values.map(<[_]>::len))?;
                out.align(*alignment_bits)?;
                (0..count).try_for_each(|index| {
                    self.field(out, element, values.map(|it| &it[index as usize]))
                })
            }
            Step::Aligned { alignment_bits, content } => {
                out.align(*alignment_bits).and_then(|()| self.field(out, content, value))
            }
            Step::Variant { register, options } => {
                let tag = self.registers[*register].get();
                let (_, option) = options
                    .iter()
                    .find(|(ranges, _)| ranges.contains(tag))
                    .ok_or(Cause::WrongTag)?;
                self.field(out, option, value)
            }
            Step::Optional { register, ranges, content } => {
                let selector = self.registers[*register].get();
                match (ranges.as_ref().map_or(selector != 0, |it| it.contains(selector)), value) {
                    (true, _) => self.field(out, content, value),
                    (false, None | Some(Value::Absent)) => Ok(()),
                    (false, _) => Err(Cause::WrongTag),
                }
            }
        }
    }

    /// Returns the length, and writes it if it has a prefix. `own` is the length of the value.
    fn count(&self, out: &mut Encoder<'_>, count: Count, own: usize) -> Result<u64, Cause> {
        let (register, prefix) = match count {
            Count::Fixed(count) => return Ok(count),
            Count::Varying { register, prefix } => (register, prefix),
        };
        let count = register.map_or(Ok(own as u64), |it| self.registers[it].get().try_into());
        let count = count.map_err(|_| Cause::WrongLength)?;
        if prefix.is_some() {
            number(
                out,
                prefix,
                Number::Integer { is_signed: false },
                Some(&Value::Unsigned(count)),
            )?;
        }
        Ok(count)
    }

    fn exact_count(
        &self,
        out: &mut Encoder<'_>,
        count: Count,
        own: Option<usize>,
    ) -> Result<u64, Cause> {
        let count = self.count(out, count, own.unwrap_or(0))?;
        if own.is_none_or(|own| own as u64 == count) { Ok(count) } else { Err(Cause::WrongLength) }
    }

    fn text(
        &self,
        out: &mut Encoder<'_>,
        count: Option<Count>,
        unit_bytes: usize,
        text: &[u8],
    ) -> Result<(), Cause> {
        if !text.len().is_multiple_of(unit_bytes) {
            return Err(Cause::WrongLength);
        }
        if text.chunks(unit_bytes).any(|unit| unit.iter().all(|&byte| byte == 0)) {
            return Err(Cause::HasNul);
        }
        let terminated = (text.len() + unit_bytes) as u64;
        let size_bytes =
            count.map_or(Ok(terminated), |count| self.count(out, count, text.len()))?;
        padded(out, text, size_bytes)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ScopeKind {
    /// A packet context, whose members follow the writer's own.
    Packet,
    Context,
    /// A payload, whose members can be missing.
    Payload,
}

fn bytes<'v>(value: Given<'v>) -> Result<&'v [u8], Cause> {
    match value {
        None => Ok(&[]),
        Some(Value::Bytes(bytes)) => Ok(bytes),
        _ => Err(Cause::WrongKind),
    }
}

fn list<'v>(value: Given<'v>) -> Result<Option<&'v [Value<'v>]>, Cause> {
    match value {
        None => Ok(None),
        Some(Value::List(values)) => Ok(Some(values)),
        _ => Err(Cause::WrongKind),
    }
}

fn padded(out: &mut Encoder<'_>, bytes: &[u8], size_bytes: u64) -> Result<(), Cause> {
    out.align(8)?;
    let place = out.take(size_bytes.try_into().map_err(|_| Cause::Full)?)?;
    let (start, padding) = place.split_at_mut_checked(bytes.len()).ok_or(Cause::TooBig)?;
    start.copy_from_slice(bytes);
    padding.fill(0);
    Ok(())
}

/// Writes a number and returns its value for use as a length or a tag.
fn number(
    out: &mut Encoder<'_>,
    bits: Option<Bits>,
    kind: Number,
    value: Given<'_>,
) -> Result<i128, Cause> {
    let size_bits = bits.map_or(64, |bits| bits.size_bits());
    let (number, is_signed) = match (kind, value, bits) {
        (_, None, _) => (0, false),
        (_, Some(Value::Wide(bytes)), Some(bits)) => return wide(out, bits, bytes).map(|()| 0),
        (Number::Float, Some(&Value::Float(it)), _) if size_bits == 32 => {
            ((it as f32).to_bits().into(), false)
        }
        (Number::Float, Some(&Value::Float(it)), _) if size_bits == 64 => {
            (it.to_bits().into(), false)
        }
        (Number::Integer { is_signed }, Some(&Value::Bool(it)), _) => (it.into(), is_signed),
        (Number::Integer { is_signed }, Some(&Value::Unsigned(it)), _) => (it.into(), is_signed),
        (Number::Integer { is_signed }, Some(&Value::Signed(it)), _) => (i128::from(it), is_signed),
        _ => return Err(Cause::WrongKind),
    };
    if !matches!(
        (number >> (size_bits - u64::from(is_signed)).min(127), is_signed),
        (0, _) | (-1, true)
    ) {
        return Err(Cause::TooBig);
    }
    match bits {
        Some(bits) => put(out, bits, |low| (number >> low.min(127)) as u64)?,
        None => {
            let buffer = &mut [0; varint::MAX_BYTES];
            let bytes = match is_signed {
                true => varint::encode_signed(number as i64, buffer),
                false => varint::encode_unsigned(number as u64, buffer),
            };
            padded(out, bytes, bytes.len() as u64)?;
        }
    }
    Ok(number)
}

fn wide(out: &mut Encoder<'_>, bits: Bits, bytes: &[u8]) -> Result<(), Cause> {
    let spare_bits = (8 * bytes.len() as u64).checked_sub(bits.size_bits()).filter(|&it| it < 8);
    if spare_bits
        .is_none_or(|spare| bytes.first().is_some_and(|it| u64::from(it.leading_zeros()) < spare))
    {
        return Err(Cause::TooBig);
    }
    put(out, bits, |low| {
        let word = bytes.rchunks(8).nth((low / 64) as usize).unwrap_or_default();
        word.iter().fold(0, |word, &byte| word << 8 | u64::from(byte))
    })
}

/// Writes a field of any size. `word` gives the 64 bits of the value from a multiple of 64 on.
fn put(out: &mut Encoder<'_>, bits: Bits, word: impl Fn(u64) -> u64) -> Result<(), Cause> {
    let (size_bits, order) = (bits.size_bits(), bits.byte_order());
    if let Some(unit_bits) = bits.unit_bits() {
        out.keep_in_unit(size_bits as u32, unit_bits)?;
    }
    out.align(bits.alignment_bits())?;
    let words = size_bits.div_ceil(64);
    (0..words).try_for_each(|index| {
        let low = 64 * if order == ByteOrder::Little { index } else { words - 1 - index };
        let size_bits = (size_bits - low).min(64) as u32;
        out.bits(word(low) & mask(size_bits), size_bits, order)
    })
}
