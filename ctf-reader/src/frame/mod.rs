//! Runs framing steps over bytes. This module does no I/O, and reports how much input it needs when
//! there is too little.

mod fault;
mod quick;
mod rare;
mod terminator;

use ctf_metadata::Role;
use trace_bits::{ByteOrder, mask};

use crate::plan::{Op, Program, Step, StreamPlan, Target, UNSET};
pub(crate) use fault::{Cause, Fault, Stopped};
pub(crate) use quick::quick_event;
pub(crate) use terminator::{bytes_before_nul, find_nul, find_wide_nul};

/// The bytes available for framing. Positions count bits from the start of `data`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Input<'a> {
    pub(crate) data: &'a [u8],
    /// The position that no field may cross. It lies within `data`.
    pub(crate) limit_bits: u64,
    /// The position of `data` in its packet, from which alignment counts.
    pub(crate) bias_bits: u64,
}

impl Input<'_> {
    #[inline(always)]
    fn align(&self, position: u64, alignment_mask: u64) -> u64 {
        position + (position.wrapping_add(self.bias_bits).wrapping_neg() & alignment_mask)
    }

    /// The whole bytes from `position`, which is on a byte, to the limit.
    #[inline(always)]
    fn bytes_from(&self, position: u64) -> &[u8] {
        self.data.get((position / 8) as usize..(self.limit_bits / 8) as usize).unwrap_or_default()
    }
}

/// The value of a field that has a role. For a UUID or a digest, it is the position.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Special {
    pub(crate) role: Role,
    pub(crate) value: u64,
    pub(crate) size_bits: u64,
}

/// The state of decoding one stream.
#[derive(Debug)]
pub(crate) struct Framer {
    tape: Vec<u64>,
    tape_length: usize,
    registers: Vec<i128>,
    max_elements: u64,
    pub(crate) clock: u64,
    /// The width of the latest timestamp that the steps have loaded.
    pub(crate) clock_bits: u32,
    event_id: u64,
    /// The packet's fields with roles.
    pub(crate) specials: Vec<Special>,
    order: ByteOrder,
    expects_missing_flags: bool,
    pub(crate) fault: Fault,
}

/// The state that framing carries from one event to the next, saved so that a failed attempt can be
/// undone.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Checkpoint {
    pub(crate) clock: u64,
    order: ByteOrder,
}

/// An event that has been framed.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Framed {
    /// The place of its class in the stream's.
    pub(crate) class: usize,
    pub(crate) ticks: u64,
    /// Where its header ends.
    pub(crate) body_bits: u64,
    pub(crate) end_bits: u64,
}

impl Framer {
    pub(crate) fn new(max_elements: u64) -> Self {
        Self {
            tape: Vec::new(),
            tape_length: 0,
            registers: Vec::new(),
            max_elements,
            clock: 0,
            clock_bits: 64,
            event_id: 0,
            specials: Vec::new(),
            order: ByteOrder::Little,
            expects_missing_flags: false,
            fault: Fault::default(),
        }
    }

    #[inline(always)]
    pub(crate) fn checkpoint(&self) -> Checkpoint {
        Checkpoint { clock: self.clock, order: self.order }
    }

    #[inline(always)]
    pub(crate) fn rewind(&mut self, checkpoint: Checkpoint) {
        (self.clock, self.order) = (checkpoint.clock, checkpoint.order);
        self.expects_missing_flags = false;
    }

    /// Resets the previous packet's state, except for the clock, which the next packet may not
    /// state in full.
    pub(crate) fn start_packet(&mut self) {
        self.specials.clear();
        self.registers.fill(UNSET);
        (self.clock_bits, self.order, self.expects_missing_flags) = (0, ByteOrder::Little, false);
    }

    /// Returns the tape that the latest program filled.
    #[inline]
    pub(crate) fn tape(&self) -> &[u64] {
        &self.tape[..self.tape_length]
    }

    /// Frames the event at `start`. The clock may have moved even if it fails.
    #[inline(always)]
    pub(crate) fn event(
        &mut self,
        plan: &StreamPlan,
        input: Input<'_>,
        start: u64,
    ) -> Result<Framed, Stopped> {
        let (id, body_bits) = match self.short_header(plan, input, start) {
            Some(header) => header,
            None => self.any_header(plan, input, start)?,
        };
        let ticks = self.clock;
        let Some(class) = plan.place_of(id) else {
            return Err(self.stop(Cause::UnknownId(id), None));
        };
        let end_bits = self.program(&plan.class(class).program, input, body_bits)?;
        if end_bits == start {
            return Err(self.stop(Cause::NoBits, None));
        }
        Ok(Framed { class, ticks, body_bits, end_bits })
    }

    #[inline(always)]
    fn short_header(
        &mut self,
        plan: &StreamPlan,
        input: Input<'_>,
        start: u64,
    ) -> Option<(u64, u64)> {
        let short = plan.short_header.as_ref()?;
        let (id, timestamp, end, header) = quick::read_header(plan, short, input, start)?;
        if end > input.limit_bits {
            return None;
        }
        self.clock = advance_clock(self.clock, timestamp, header.timestamp.mask());
        self.clock_bits = header.timestamp_bits;
        Some((id | plan.default_id, end))
    }

    #[inline(never)]
    fn any_header(
        &mut self,
        plan: &StreamPlan,
        input: Input<'_>,
        start: u64,
    ) -> Result<(u64, u64), Stopped> {
        (self.event_id, self.expects_missing_flags) = (plan.default_id, false);
        let end = self.program(&plan.event_header, input, start)?;
        Ok((self.event_id, end))
    }

    /// Runs `program` from `start` on a fresh tape, and returns where it ends.
    #[inline(always)]
    pub(crate) fn program(
        &mut self,
        program: &Program,
        input: Input<'_>,
        start: u64,
    ) -> Result<u64, Stopped> {
        self.set_tape_length(program.slots);
        self.steps(&program.steps, input, 0, start)
    }

    #[inline(always)]
    fn set_tape_length(&mut self, length: usize) {
        // A fast path needs a spare slot.
        if self.tape.len() <= length {
            self.tape.resize(length + 1, 0);
        }
        self.tape_length = length;
    }

    /// `base` is where on the tape the steps' slots start.
    #[inline(always)]
    fn steps(
        &mut self,
        steps: &[Step],
        input: Input<'_>,
        base: usize,
        mut position: u64,
    ) -> Result<u64, Stopped> {
        let mut run = position;
        for step in steps {
            match step.op {
                Op::Run { slot, alignment_mask, size_bits } => {
                    run = input.align(position, alignment_mask);
                    position = run + size_bits;
                    self.tape[base + slot] = run;
                }
                Op::Load { offset_bits, ref integer, target } => {
                    let value = integer.value(input.data, run + offset_bits);
                    self.store(target, value, integer.field.size_bits());
                }
                Op::Text { slot } => {
                    run = input.align(position, 7);
                    let bytes = input.bytes_from(run);
                    let length = find_nul(bytes).unwrap_or(bytes.len()) as u64;
                    position = run + 8 * (length + 1);
                    self.tape[base + slot..][..2].copy_from_slice(&[run, length]);
                }
                Op::Sequence { slot, register, alignment_mask, stride_bits, padding_bits } => {
                    let count = self.count(register, step)?;
                    run = input.align(position, alignment_mask);
                    position = run.saturating_add(
                        count.saturating_mul(stride_bits).saturating_sub(padding_bits),
                    );
                    self.tape[base + slot..][..2].copy_from_slice(&[run, count]);
                }
                Op::Rare(ref op) => position = self.rare(op, step, input, base, [run, position])?,
            }
            if position > input.limit_bits {
                return Err(self.overrun(step, input.limit_bits.saturating_sub(run), position));
            }
        }
        Ok(position)
    }

    #[inline(always)]
    fn register(&self, register: usize) -> i128 {
        self.registers.get(register).copied().unwrap_or(UNSET)
    }

    #[inline(always)]
    fn count(&mut self, register: usize, step: &Step) -> Result<u64, Stopped> {
        let value = self.register(register);
        value.try_into().map_err(|_| {
            self.stop(
                if value == UNSET { Cause::AbsentSelector } else { Cause::BadLength(value) },
                Some(step),
            )
        })
    }

    #[inline(always)]
    fn store(&mut self, target: Target, value: i128, size_bits: u32) {
        match target {
            Target::Register(register) if register < self.registers.len() => {
                self.registers[register] = value
            }
            _ => self.store_rarely(target, value, size_bits),
        }
    }

    #[inline(never)]
    fn store_rarely(&mut self, target: Target, value: i128, size_bits: u32) {
        let raw = value as u64 & mask(size_bits);
        match target {
            Target::Register(register) => {
                self.registers.resize(register, UNSET);
                self.registers.push(value);
            }
            Target::Role(Role::EventClassId) => self.event_id = raw,
            Target::Role(Role::Timestamp) => {
                (self.clock, self.clock_bits) =
                    (advance_clock(self.clock, raw, mask(size_bits)), size_bits);
            }
            Target::Role(role) => {
                self.specials.push(Special { role, value: raw, size_bits: size_bits.into() })
            }
        }
    }

    #[cold]
    fn overrun(&mut self, step: &Step, bits_in_reach: u64, end: u64) -> Stopped {
        let mut fields = step.fields.iter();
        let field = fields.clone().find(|(end, _)| *end > bits_in_reach).or(fields.next_back());
        self.fault = Fault {
            cause: Cause::Overrun(end),
            field: field.map(|it| it.1.clone()).unwrap_or_default(),
        };
        Stopped
    }

    #[cold]
    fn stop(&mut self, cause: Cause, step: Option<&Step>) -> Stopped {
        let field = step.and_then(|step| step.fields.first());
        self.fault = Fault { cause, field: field.map(|it| it.1.clone()).unwrap_or_default() };
        Stopped
    }
}

/// Advances a clock as in CTF 1.8 section 8. `low` replaces the low bits, and a smaller value means
/// that they have wrapped once.
#[inline(always)]
pub(crate) fn advance_clock(clock: u64, low: u64, mask: u64) -> u64 {
    clock.wrapping_add(low.wrapping_sub(clock) & mask)
}
