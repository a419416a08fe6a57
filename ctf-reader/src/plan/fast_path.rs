//! A shortcut through the body of an event, for the form that nearly all classes have.
//!
//! Each part of a fast path does the work of up to three steps, with no registers and a single
//! bounds check at the end. If the fast path fails, the ordinary steps run and report what is
//! wrong.

use trace_bits::PlacedField;

use super::{IntegerLayout, Op, Step, Target};

/// With these bounds and [`MAX_COUNT`], no position can overflow.
const MAX_PARTS: usize = 256;
const MAX_SIZE_BITS: u64 = 1 << 22;
pub(crate) const MAX_COUNT: u64 = 1 << 32;

/// Frames an event's body and leaves the same tape as its steps would. Most bodies have only a
/// first run.
#[derive(Debug)]
pub(crate) struct FastPath {
    pub(crate) first: Run,
    pub(crate) rest: Box<[(Gap, Run)]>,
}

/// A run of fixed-size fields. Where the steps have no run, it is empty and uses a spare slot.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub(crate) slot: usize,
    pub(crate) alignment_mask: u64,
    pub(crate) size_bits: u64,
}

/// What lies between two runs.
#[derive(Clone, Copy, Debug)]
#[repr(u8)] // A plain tag is quicker to dispatch on than a niche.
pub(crate) enum Gap {
    /// Only padding.
    None,
    Text {
        slot: usize,
    },
    /// A sequence whose length is in the preceding run.
    Sequence {
        slot: usize,
        length: PlacedField,
        alignment_mask: u64,
        stride_bits: u64,
    },
}

impl FastPath {
    /// Builds the fast path of `steps`, if they have one. `spare_slot` is the first slot that they
    /// do not fill.
    pub(super) fn of(mut steps: &[Step], spare_slot: usize) -> Option<Self> {
        let first = take_run(&mut steps, spare_slot)?;
        let mut rest: Vec<(Gap, Run)> = Vec::new();
        while !steps.is_empty() {
            let before = rest.last().map_or(first, |(_, run)| *run);
            rest.push((take_gap(&mut steps, before)?, take_run(&mut steps, spare_slot)?));
        }
        (rest.len() <= MAX_PARTS).then(|| Self { first, rest: rest.into() })
    }
}

fn take_run(steps: &mut &[Step], spare_slot: usize) -> Option<Run> {
    let [Step { op: Op::Run { slot, alignment_mask, size_bits }, .. }, ref rest @ ..] = **steps
    else {
        return Some(Run { slot: spare_slot, alignment_mask: 0, size_bits: 0 });
    };
    *steps = rest;
    (alignment_mask.max(size_bits) < MAX_SIZE_BITS).then_some(Run {
        slot,
        alignment_mask,
        size_bits,
    })
}

fn take_gap(steps: &mut &[Step], before: Run) -> Option<Gap> {
    let (gap, taken) = match (&steps.first()?.op, steps.get(1).map(|step| &step.op)) {
        (Op::Run { .. }, _) => (Gap::None, 0),
        (&Op::Text { slot }, _) => (Gap::Text { slot }, 1),
        (
            &Op::Load {
                offset_bits,
                integer: IntegerLayout { field, is_signed: false, is_reversed: false },
                target,
            },
            Some(&Op::Sequence { slot, register, alignment_mask, stride_bits, padding_bits: 0 }),
        ) if target == Target::Register(register)
            && before.alignment_mask >= 7
            && alignment_mask.max(stride_bits) < MAX_SIZE_BITS =>
        {
            (Gap::Sequence { slot, length: field.at(offset_bits)?, alignment_mask, stride_bits }, 2)
        }
        _ => return None,
    };
    *steps = &steps[taken..];
    Some(gap)
}
