//! The steps that few events have.

use trace_bits::varint;

use super::{Cause, Framer, Input, Special, Stopped, find_wide_nul};
use crate::plan::{ABSENT, RareOp, Step, Target, UNSET};

impl Framer {
    #[inline(never)]
    fn nested(
        &mut self,
        steps: &[Step],
        input: Input<'_>,
        base: usize,
        position: u64,
    ) -> Result<u64, Stopped> {
        self.steps(steps, input, base, position)
    }

    #[inline(never)]
    pub(super) fn rare(
        &mut self,
        op: &RareOp,
        step: &Step,
        input: Input<'_>,
        base: usize,
        [run, position]: [u64; 2],
    ) -> Result<u64, Stopped> {
        match *op {
            RareOp::Loop { slot, register, ref body, least_bits } => {
                let count = self.count(register, step)?;
                let least_end = position.saturating_add(count.saturating_mul(least_bits));
                if least_end > input.limit_bits {
                    return Ok(least_end);
                }
                let first = self.reserve(count, body.slots, step)?;
                self.tape[base + slot..][..2].copy_from_slice(&[(first - base) as u64, count]);
                return (0..count as usize).try_fold(position, |position, index| {
                    self.nested(&body.steps, input, first + index * body.slots, position)
                });
            }
            RareOp::Choice { slot, register, ref cases, ref bodies, is_optional } => {
                let tag = self.register(register);
                match cases.iter().find(|case| case.values.contains(&tag)) {
                    Some(case) => {
                        self.tape[base + slot] = case.body as u64;
                        return self.nested(&bodies[case.body], input, base, position);
                    }
                    None if tag == UNSET => {
                        return Err(self.stop(Cause::AbsentSelector, Some(step)));
                    }
                    None if is_optional => self.tape[base + slot] = ABSENT,
                    None => return Err(self.stop(Cause::NoOption(tag), Some(step))),
                }
            }
            RareOp::WideText { slot, unit_bytes } => {
                let start = input.align(position, 7);
                let bytes = input.bytes_from(start);
                let length = find_wide_nul(bytes, unit_bytes)
                    .unwrap_or(bytes.len() - bytes.len() % unit_bytes);
                self.tape[base + slot..][..2].copy_from_slice(&[start, length as u64]);
                return Ok(start + 8 * (length + unit_bytes) as u64);
            }
            RareOp::WholeUnits { register, unit_bytes } => {
                let length = self.count(register, step)?;
                if !length.is_multiple_of(unit_bytes) {
                    return Err(self.stop(Cause::PartialUnit(length.into()), Some(step)));
                }
            }
            RareOp::Varint { slot, is_signed, ref targets } => {
                let start = input.align(position, 7);
                let bytes = input.bytes_from(start);
                let decoded = match is_signed {
                    true => {
                        varint::decode_signed(bytes).map(|(value, length)| (value.into(), length))
                    }
                    false => varint::decode_unsigned(bytes)
                        .map(|(value, length)| (i128::from(value), length)),
                };
                let (value, length) = match decoded {
                    Ok(decoded) => decoded,
                    Err(varint::Error::Cut) => return Ok(start + 8 * (bytes.len() as u64 + 1)),
                    Err(_) => return Err(self.stop(Cause::HugeVarint, Some(step))),
                };
                self.tape[base + slot] = value as u64;
                targets
                    .iter()
                    .for_each(|&target| self.store(target, value, (7 * length).min(64) as u32));
                return Ok(start + 8 * length as u64);
            }
            RareOp::Set { register, value } => self.store(Target::Register(register), value, 64),
            RareOp::Mark { offset_bits, size_bits, role } => {
                self.specials.push(Special { role, value: run + offset_bits, size_bits });
            }
            RareOp::Order { offset_bits, order } => {
                if std::mem::replace(&mut self.order, order) != order
                    && !(run + offset_bits).is_multiple_of(8)
                {
                    return Err(self.stop(Cause::OrderChange, Some(step)));
                }
            }
            RareOp::KeepInUnit { unit_bits, size_bits } => {
                let next_unit = input.align(position, unit_bits - 1);
                if position.saturating_add(size_bits) > next_unit {
                    return Ok(next_unit);
                }
            }
            RareOp::ExpectMissingFlags => self.expects_missing_flags = true,
            RareOp::MissingFlags { slot, count, flag, alignment_mask } => {
                let flags = &mut self.tape[base + slot..][..count];
                flags.fill(0);
                if std::mem::take(&mut self.expects_missing_flags) {
                    return Ok(flags.iter_mut().fold(
                        input.align(position, alignment_mask),
                        |position, value| {
                            let start = input.align(position, alignment_mask);
                            *value = flag.read(input.data, start).unwrap_or(0);
                            start + u64::from(flag.size_bits())
                        },
                    ));
                }
            }
        }
        Ok(position)
    }

    /// Makes room on the tape for `count` elements, and returns where it starts.
    fn reserve(&mut self, count: u64, slots: usize, step: &Step) -> Result<usize, Stopped> {
        // An element without slots still takes one, so that it counts against the limit.
        let first = self.tape_length;
        let length = count.saturating_mul(slots.max(1) as u64).saturating_add(first as u64);
        match usize::try_from(length) {
            Ok(length) if length as u64 <= self.max_elements => self.set_tape_length(length),
            _ => return Err(self.stop(Cause::TooManyElements(self.max_elements), Some(step))),
        }
        Ok(first)
    }
}
