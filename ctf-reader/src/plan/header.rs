//! Shortcuts through the event header, for the forms that nearly all events have.

use ctf_metadata::Role;
use trace_bits::{BitField, PlacedField, align_up};

use super::{Case, IntegerLayout, Op, RareOp, Step, Target};

/// An event header of fixed size. It is either the only form of the header, or one of the two forms
/// that LTTng and CTF 1.6 use.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ShortHeader {
    pub(crate) alignment_mask: u64,
    pub(crate) size_bits: u64,
    /// The event id. It reads as zero if the header has none.
    pub(crate) id: PlacedField,
    /// The largest id that uses this form of the header.
    pub(crate) max_id: u64,
    pub(crate) timestamp: PlacedField,
    pub(crate) timestamp_bits: u32,
}

impl ShortHeader {
    /// The form for small ids.
    pub(super) fn of(steps: &[Step]) -> Option<Self> {
        Self::for_selector(steps, 0)
    }

    /// Returns the extended form, which the largest value of this form's id selects. A kernel has a
    /// thousand classes, and only 31 fit the short form.
    pub(super) fn extended(&self, steps: &[Step]) -> Option<Self> {
        Self::for_selector(steps, self.id.mask()).filter(|_| self.max_id < self.id.mask())
    }

    /// Follows `steps` as they would run if the first id were `selector`, and gives up if anything
    /// else steers them.
    fn for_selector(steps: &[Step], selector: u64) -> Option<Self> {
        let mut walk = Walk { selector, max_id: u64::MAX, ..Walk::default() };
        walk.follow(steps)?;
        let placed = |field: Option<Place>| {
            field.map_or(Some(PlacedField::NONE), |(offset, it)| it.at(offset))
        };
        Some(Self {
            alignment_mask: walk.alignment_mask,
            size_bits: walk.size_bits,
            id: placed(walk.id)?,
            max_id: walk.max_id,
            timestamp: placed(walk.timestamp)?,
            timestamp_bits: walk.timestamp.map_or(0, |(_, field)| field.size_bits()),
        })
    }
}

/// An offset from the header's start, and the field there.
type Place = (u64, BitField);

#[derive(Default)]
struct Walk {
    selector: u64,
    has_chosen: bool,
    alignment_mask: u64,
    size_bits: u64,
    id: Option<Place>,
    max_id: u64,
    timestamp: Option<Place>,
    run_bits: u64,
    /// Each register that is loaded, and from where.
    registers: Vec<(usize, Place)>,
}

impl Walk {
    fn follow(&mut self, steps: &[Step]) -> Option<()> {
        steps.iter().try_for_each(|step| match step.op {
            Op::Run { alignment_mask, size_bits, .. } => {
                if self.size_bits == 0 {
                    self.alignment_mask |= alignment_mask;
                }
                self.run_bits = align_up(self.size_bits, alignment_mask + 1);
                self.size_bits = self.run_bits.checked_add(size_bits).filter(|&it| it < 1 << 32)?;
                (alignment_mask <= self.alignment_mask).then_some(())
            }
            Op::Load {
                offset_bits,
                integer: IntegerLayout { field, is_signed: false, is_reversed: false },
                target,
            } => {
                let place = (self.run_bits + offset_bits, field);
                match target {
                    Target::Role(Role::EventClassId) => (self.id.replace(place).is_none()
                        || self.selector > 0 && self.has_chosen)
                        .then_some(()),
                    Target::Role(_) => self.timestamp.replace(place).is_none().then_some(()),
                    Target::Register(register) => {
                        self.registers.push((register, place));
                        Some(())
                    }
                }
            }
            Op::Rare(RareOp::Choice { register, ref cases, ref bodies, is_optional, .. }) => {
                self.registers.contains(&(register, self.id?)).then_some(())?;
                // A second choice could depend on the second id, whose value is not known here.
                (!std::mem::replace(&mut self.has_chosen, true) || self.selector == 0)
                    .then_some(())?;
                let chosen = cases.iter().find(|case| case.values.contains(&self.selector.into()));
                // The form may change where any other case starts, and where this one ends.
                let starts =
                    cases.iter().map(|case| *case.values.start() - 1).filter(|&last| last >= 0);
                let last = starts.chain(chosen.map(|case| *case.values.end())).min();
                self.max_id =
                    self.max_id.min(last.and_then(|it| it.try_into().ok()).unwrap_or(u64::MAX));
                match chosen {
                    Some(Case { body, .. }) => self.follow(&bodies[*body]),
                    None => is_optional.then_some(()),
                }
            }
            _ => None,
        })
    }
}
