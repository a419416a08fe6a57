//! Framing steps. They find where an event's parts lie and load only what steers the rest.
//!
//! What they find goes on the *tape*, a list of numbers in which each step has its slots.
//! *Registers* hold lengths and tags from where they are loaded to where they are used.

use std::ops::RangeInclusive;
use std::sync::Arc;

use ctf_metadata::Role;
use trace_bits::{BitField, ByteOrder, sign_extend};

/// Steps, and how many slots of the tape they fill.
#[derive(Debug, Default)]
pub(crate) struct Program {
    pub(crate) steps: Vec<Step>,
    pub(crate) slots: usize,
}

#[derive(Debug)]
pub(crate) struct Step {
    pub(crate) op: Op,
    /// For errors: each field that the step covers, and how far into the step it ends.
    pub(crate) fields: Vec<(u64, Arc<str>)>,
}

#[derive(Debug)]
#[repr(u8)] // A plain tag is quicker to dispatch on than a niche.
pub(crate) enum Op {
    /// Passes any number of fields of fixed size. Slot: their start.
    Run {
        slot: usize,
        alignment_mask: u64,
        size_bits: u64,
    },
    /// Loads an integer of the latest run.
    Load {
        offset_bits: u64,
        integer: IntegerLayout,
        target: Target,
    },
    /// Passes a string up to its NUL. Slots: its start and its length in bytes.
    Text {
        slot: usize,
    },
    /// Passes elements of fixed size. Slots: their start and their number.
    Sequence {
        slot: usize,
        register: usize,
        alignment_mask: u64,
        stride_bits: u64,
        padding_bits: u64,
    },
    Rare(RareOp),
}

/// The steps that few events need. They are kept out of the hot loop.
#[derive(Debug)]
pub(crate) enum RareOp {
    /// Runs `body` for each element, with slots of its own. Slots: the first element's, and the
    /// number of elements.
    Loop { slot: usize, register: usize, body: Program, least_bits: u64 },
    /// Runs the body of the first case that holds the register's value. Slot: the body's index.
    Choice {
        slot: usize,
        register: usize,
        cases: Vec<Case>,
        bodies: Vec<Vec<Step>>,
        is_optional: bool,
    },
    /// Like [`Op::Text`], for UTF-16 and UTF-32.
    WideText { slot: usize, unit_bytes: usize },
    /// Refuses a length in bytes that would cut a code unit.
    WholeUnits { register: usize, unit_bytes: u64 },
    /// Passes a LEB128 integer. Slot: its value.
    Varint { slot: usize, is_signed: bool, targets: Vec<Target> },
    /// Puts a constant in a register, or [`UNSET`].
    Set { register: usize, value: i128 },
    /// Notes where in the latest run a UUID or a digest lies.
    Mark { offset_bits: u64, size_bits: u64, role: Role },
    /// Refuses a change of byte order inside a byte, in the latest run.
    Order { offset_bits: u64, order: ByteOrder },
    /// Moves on to the next unit, if a GNU bit field would straddle this one's end.
    KeepInUnit { unit_bits: u64, size_bits: u64 },
    /// CTF 1.6: notes that the header ends in flags, whose number the event's class gives.
    ExpectMissingFlags,
    /// CTF 1.6: passes those flags, if they are there. Slots: one for each flag.
    MissingFlags { slot: usize, count: usize, flag: BitField, alignment_mask: u64 },
}

/// The value of a register whose field is absent.
pub(crate) const UNSET: i128 = i128::MIN;
/// The value in the slot of an absent optional.
pub(crate) const ABSENT: u64 = u64::MAX;

#[derive(Debug)]
pub(crate) struct Case {
    pub(crate) values: RangeInclusive<i128>,
    pub(crate) body: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Register(usize),
    Role(Role),
}

/// An integer of at most 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct IntegerLayout {
    pub(crate) field: BitField,
    pub(crate) is_signed: bool,
    pub(crate) is_reversed: bool,
}

impl IntegerLayout {
    /// The bits, in their usual order. Framing has checked that they are there.
    #[inline(always)]
    pub(crate) fn raw(&self, data: &[u8], position_bits: u64) -> u64 {
        let raw = self.field.read(data, position_bits).unwrap_or(0);
        if self.is_reversed { raw.reverse_bits() >> (64 - self.field.size_bits()) } else { raw }
    }

    #[inline(always)]
    pub(crate) fn value(&self, data: &[u8], position_bits: u64) -> i128 {
        let raw = self.raw(data, position_bits);
        if self.is_signed { sign_extend(raw, self.field.size_bits()).into() } else { raw.into() }
    }
}
