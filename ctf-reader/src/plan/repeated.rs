//! Compiles the types that have a length: text, blobs, arrays and sequences.

use ctf_metadata::{Array, Blob, Length, Text, Type};
use trace_bits::align_up;

use super::builder::{Builder, MAX_SIZE_BITS, SCRATCH_REGISTER, integer_layout};
use super::{Access, Extent, Op, RareOp, Step, Target};

type Placed<T> = (T, (usize, u64));

impl Builder<'_> {
    pub(super) fn text(&mut self, text: &Text) -> Placed<Access> {
        let (encoding, unit_bytes) = (text.encoding(), text.encoding().unit_bytes());
        let Some(length) = text.length() else {
            let slot = self.slots(2);
            self.push(match unit_bytes {
                1 => Op::Text { slot },
                _ => Op::Rare(RareOp::WideText { slot, unit_bytes }),
            });
            return (Access::Terminated(encoding), (slot, 0));
        };
        let (extent, place) = self.packed(length, 8, 8);
        if unit_bytes > 1
            && !matches!(extent, Extent::Fixed(bytes) if bytes.is_multiple_of(unit_bytes as u64))
        {
            let register = self.count(length);
            self.push_in_run(Op::Rare(RareOp::WholeUnits {
                register,
                unit_bytes: unit_bytes as u64,
            }));
        }
        (Access::Padded(encoding, extent), place)
    }

    pub(super) fn blob(&mut self, blob: &Blob) -> Placed<Access> {
        let (extent, place) = self.packed(blob.length(), 8, 8);
        if let Extent::Fixed(bytes) = extent {
            self.mark(blob.roles(), place.1, bytes.saturating_mul(8));
        }
        (Access::Blob(extent), place)
    }

    pub(super) fn array(&mut self, ty: &Type, array: &Array) -> Placed<Access> {
        if *array.length() == Length::PayloadMembers {
            self.push_rare(RareOp::ExpectMissingFlags);
            return (Access::Struct([].into()), (0, 0));
        }
        // A length prefix is aligned separately from its elements.
        let alignment_bits = match array.length() {
            Length::Prefix(_) => array.element().alignment_bits(),
            _ => ty.alignment_bits(),
        };
        let element_alignment_bits = array.element().alignment_bits();
        let (body, element) = self.apart(0, |this| this.field(array.element()));
        let element = element.into();
        // Elements of no size take the slow way, which counts them against a limit.
        if let [Step { op: Op::Run { size_bits: size_bits @ 1.., .. }, .. }] = body.steps[..] {
            let stride_bits = align_up(size_bits, element_alignment_bits).min(MAX_SIZE_BITS);
            let (count, place) =
                self.strided(array.length(), alignment_bits, stride_bits, stride_bits - size_bits);
            return (Access::Packed { element, count, stride_bits }, place);
        }
        let (register, slot) = (self.count(array.length()), self.slots(2));
        self.align(alignment_bits);
        let (slots, least_bits) = (body.slots, least_bits(&body.steps));
        self.push_rare(RareOp::Loop { slot, register, body, least_bits });
        (Access::Framed { element, slots }, (slot, 0))
    }

    fn packed(&mut self, length: &Length, alignment_bits: u64, size_bits: u64) -> Placed<Extent> {
        self.strided(length, alignment_bits, size_bits, 0)
    }

    /// Places elements `stride_bits` apart. Each but the last ends in `padding_bits` of padding.
    fn strided(
        &mut self,
        length: &Length,
        alignment_bits: u64,
        stride_bits: u64,
        padding_bits: u64,
    ) -> Placed<Extent> {
        if let Length::Fixed(count) = *length {
            let size_bits = count.saturating_mul(stride_bits).saturating_sub(padding_bits);
            return (Extent::Fixed(count), self.place(alignment_bits, size_bits));
        }
        let (register, slot) = (self.count(length), self.slots(2));
        let alignment_mask = alignment_bits.min(MAX_SIZE_BITS) - 1;
        self.push(Op::Sequence { slot, register, alignment_mask, stride_bits, padding_bits });
        (Extent::Taped, (slot, 0))
    }

    /// The register that holds `length` from here on.
    fn count(&mut self, length: &Length) -> usize {
        let register = SCRATCH_REGISTER;
        match length {
            Length::Field(path) => return self.register(path),
            Length::Prefix(prefix) => {
                if let Some(bits) = prefix.bits()
                    && let Some(integer) = integer_layout(bits, prefix.is_signed())
                {
                    let (_, offset_bits) = self.place_bits(bits);
                    self.push_in_run(Op::Load {
                        offset_bits,
                        integer,
                        target: Target::Register(register),
                    });
                }
            }
            Length::Fixed(count) => {
                self.push_in_run(Op::Rare(RareOp::Set { register, value: (*count).into() }))
            }
            _ => return usize::MAX,
        }
        register
    }
}

/// Returns a lower bound on an element's size, so that an impossible count is refused before any
/// work is done.
fn least_bits(steps: &[Step]) -> u64 {
    let least = |step: &Step| match step.op {
        Op::Run { size_bits, .. } => size_bits,
        Op::Text { .. } | Op::Rare(RareOp::WideText { .. } | RareOp::Varint { .. }) => 8,
        _ => 0,
    };
    steps.iter().map(least).fold(0, u64::saturating_add)
}
