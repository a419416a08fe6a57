//! A shortcut through the event header, for the form that nearly all events have.

use ctf_metadata::Role;
use trace_bits::{BitField, align_up};

use super::{Case, IntegerLayout, Op, RareOp, Step, Target};

/// A header of fixed size: all of it, or LTTng's and CTF 1.6's form for small ids.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ShortHeader {
    pub(crate) alignment_mask: u64,
    pub(crate) size_bits: u64,
    pub(crate) id: Option<(u64, BitField)>,
    /// Above it, the header has another form.
    pub(crate) max_id: u64,
    pub(crate) timestamp: Option<(u64, BitField)>,
}

impl ShortHeader {
    /// Follows `steps` as they would run for id 0, and gives up if anything else steers them.
    pub(super) fn of(steps: &[Step]) -> Option<Self> {
        let header =
            Self { alignment_mask: 0, size_bits: 0, id: None, max_id: u64::MAX, timestamp: None };
        let mut walk = Walk { header, run_bits: 0, registers: Vec::new() };
        walk.follow(steps).map(|()| walk.header)
    }
}

struct Walk {
    header: ShortHeader,
    run_bits: u64,
    /// Each register that is loaded, and from where.
    registers: Vec<(usize, (u64, BitField))>,
}

impl Walk {
    fn follow(&mut self, steps: &[Step]) -> Option<()> {
        steps.iter().try_for_each(|step| match step.op {
            Op::Run { alignment_mask, size_bits, .. } => {
                if self.header.size_bits == 0 {
                    self.header.alignment_mask |= alignment_mask;
                }
                self.run_bits = align_up(self.header.size_bits, alignment_mask + 1);
                self.header.size_bits =
                    self.run_bits.checked_add(size_bits).filter(|&it| it < 1 << 32)?;
                (alignment_mask <= self.header.alignment_mask).then_some(())
            }
            Op::Load {
                offset_bits,
                integer: IntegerLayout { field, is_signed: false, is_reversed: false },
                target,
            } => {
                let place = (self.run_bits + offset_bits, field);
                match target {
                    Target::Role(Role::EventClassId) => {
                        self.header.id.replace(place).is_none().then_some(())
                    }
                    Target::Role(_) => self.header.timestamp.replace(place).is_none().then_some(()),
                    Target::Register(register) => {
                        self.registers.push((register, place));
                        Some(())
                    }
                }
            }
            Op::Rare(RareOp::Choice { register, ref cases, ref bodies, is_optional, .. }) => {
                self.registers.contains(&(register, self.header.id?)).then_some(())?;
                let chosen = cases.iter().find(|case| case.values.contains(&0));
                // The form may change where any other case starts, and where this one ends.
                let starts =
                    cases.iter().map(|case| *case.values.start() - 1).filter(|&last| last >= 0);
                let last = starts.chain(chosen.map(|case| *case.values.end())).min();
                self.header.max_id = self
                    .header
                    .max_id
                    .min(last.and_then(|it| it.try_into().ok()).unwrap_or(u64::MAX));
                match chosen {
                    Some(Case { body, .. }) => self.follow(&bodies[*body]),
                    None => is_optional.then_some(()),
                }
            }
            _ => None,
        })
    }
}
