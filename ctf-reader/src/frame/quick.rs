//! Frames an event with only the fast paths of its plan.

use super::{Framed, Framer, Input, advance_clock, find_nul};
use crate::plan::{Gap, MAX_COUNT, Run, ShortHeader, StreamPlan};

impl Framer {
    /// Frames the event at `start`, if it has a short header and a fast path, is complete and
    /// valid, and `is_ordinary` accepts its time. Otherwise it changes only the tape.
    #[inline(always)]
    pub(crate) fn quick_event(
        &mut self,
        plan: &StreamPlan,
        input: Input<'_>,
        start: u64,
        is_ordinary: impl FnOnce(u64) -> bool,
    ) -> Option<Framed> {
        let header = plan.short_header.as_ref()?;
        let (framed, slots) =
            quick_event(plan, header, input, [start, self.clock], &mut self.tape, is_ordinary)?;
        (self.clock, self.tape_length) = (framed.ticks, slots);
        Some(framed)
    }
}

/// Frames an event by its fast path onto `tape`. It also returns how many slots the event takes.
#[inline(always)]
pub(crate) fn quick_event(
    plan: &StreamPlan,
    header: &ShortHeader,
    input: Input<'_>,
    [start, clock]: [u64; 2],
    tape: &mut [u64],
    is_ordinary: impl FnOnce(u64) -> bool,
) -> Option<(Framed, usize)> {
    let (id, timestamp, body_bits, form) = read_header(plan, header, input, start)?;
    let ticks = advance_clock(clock, timestamp, form.timestamp.mask());
    let class = plan.dense_place_of(id | plan.default_id).filter(|_| is_ordinary(ticks))?;
    let body = plan.compiled_class(class)?;
    let fast_path = body.fast_path.as_ref()?;
    let run = start_run(&fast_path.first, tape, input, body_bits)?;
    let mut end_bits = run + fast_path.first.size_bits;
    if !fast_path.rest.is_empty() {
        end_bits = frame_rest(&fast_path.rest, tape, &input, [run, end_bits])?;
    }
    if end_bits == start || end_bits > input.limit_bits {
        return None;
    }
    Some((Framed { class, ticks, body_bits, end_bits }, body.program.slots))
}

/// Reads a fixed-size header. Returns the id, the timestamp, the header's end and the form that was
/// found. The end may be past the limit.
#[inline(always)]
pub(super) fn read_header<'a>(
    plan: &'a StreamPlan,
    short: &'a ShortHeader,
    input: Input<'_>,
    start: u64,
) -> Option<(u64, u64, u64, &'a ShortHeader)> {
    let read = |form: &'a ShortHeader, start: u64, id| {
        let timestamp = form.timestamp.read(input.data, start / 8)?;
        start.is_multiple_of(8).then_some((id, timestamp, start + form.size_bits, form))
    };
    let start = input.align(start, short.alignment_mask);
    let id = short.id.read(input.data, start / 8)?;
    if id <= short.max_id {
        return read(short, start, id);
    }
    let extended = plan.extended_header.as_ref().filter(|_| id == short.id.mask())?;
    read(extended, start, extended.id.read(input.data, start / 8)?)
}

/// Notes where `run` starts, and returns that.
#[inline(always)]
fn start_run(run: &Run, tape: &mut [u64], input: Input<'_>, position: u64) -> Option<u64> {
    let start = input.align(position, run.alignment_mask);
    *tape.get_mut(run.slot)? = start;
    Some(start)
}

/// Frames the parts that follow the run from `start` to `end`, and returns where the last one ends.
#[inline(never)]
fn frame_rest(
    parts: &[(Gap, Run)],
    tape: &mut [u64],
    input: &Input<'_>,
    [mut start, mut end]: [u64; 2],
) -> Option<u64> {
    for (gap, run) in parts {
        let mut note = |slot: usize, numbers| {
            tape.get_mut(slot..)?.first_chunk_mut().map(|slots| *slots = numbers)
        };
        match *gap {
            Gap::None => {}
            Gap::Text { slot } => {
                let first = input.align(end, 7);
                let length = find_nul(input.data.get((first / 8) as usize..)?)? as u64;
                note(slot, [first, length])?;
                end = first + 8 * (length + 1);
            }
            Gap::Sequence { slot, ref length, alignment_mask, stride_bits } => {
                let count = length.read(input.data, start / 8).filter(|&it| it <= MAX_COUNT)?;
                let first = input.align(end, alignment_mask);
                note(slot, [first, count])?;
                end = first + count * stride_bits;
            }
        }
        start = start_run(run, tape, *input, end)?;
        end = start + run.size_bits;
    }
    Some(end)
}
