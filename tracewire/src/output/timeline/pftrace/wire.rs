//! The few forms of protobuf that a trace needs.

use trace_bits::varint;

const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const DELIMITED: u64 = 2;

/// The bit of each byte that says that another follows.
const CONTINUED: u64 = 0x8080_8080_8080_8080;

/// Spreads the low 56 bits over eight bytes, seven bits to each. It uses no loop, whose end would
/// be mispredicted.
#[inline(always)]
fn spread(number: u64) -> u64 {
    let halves = number & 0x0fff_ffff | (number & 0x00ff_ffff_f000_0000) << 4;
    let quarters = halves & 0x0000_3fff_0000_3fff | (halves & 0x0fff_c000_0fff_c000) << 2;
    quarters & 0x007f_007f_007f_007f | (quarters & 0x3f80_3f80_3f80_3f80) << 1
}

/// The bytes of a message, to which fields are appended.
#[derive(Default)]
pub(super) struct Message(pub(super) Vec<u8>);

/// A nested message that has been opened: the place of its first byte.
#[must_use]
pub(super) struct Open(usize);

impl Message {
    #[inline(always)]
    fn varint(&mut self, number: u64) {
        if number < 0x80 {
            return self.0.push(number as u8);
        }
        if number >= 1 << 56 {
            // Nanoseconds since 1970 take this path. All of their first eight bytes have the
            // continuation bit.
            self.0.extend_from_slice(&(spread(number) | CONTINUED).to_le_bytes());
            let top = (number >> 56) as u8;
            self.0.push(top);
            return self.0.extend((top >= 0x80).then_some(1));
        }
        // A copy of constant size is much faster, so copy eight bytes and then truncate.
        let (length, start) = (number.ilog2() as usize / 7 + 1, self.0.len());
        self.0.extend_from_slice(&(spread(number) | CONTINUED >> (72 - 8 * length)).to_le_bytes());
        self.0.truncate(start + length);
    }

    #[inline(always)]
    pub(super) fn unsigned(&mut self, field: u64, number: impl Into<u64>) {
        self.varint(field << 3 | VARINT);
        self.varint(number.into());
    }

    #[inline(always)]
    pub(super) fn signed(&mut self, field: u64, number: impl Into<i64>) {
        self.unsigned(field, number.into().cast_unsigned());
    }

    #[inline(always)]
    pub(super) fn double(&mut self, field: u64, number: f64) {
        self.varint(field << 3 | FIXED_64);
        self.0.extend_from_slice(&number.to_le_bytes());
    }

    pub(super) fn bytes(&mut self, field: u64, bytes: impl AsRef<[u8]>) {
        self.varint(field << 3 | DELIMITED);
        self.varint(bytes.as_ref().len() as u64);
        self.0.extend_from_slice(bytes.as_ref());
    }

    /// Starts a nested message or text, with room for a length of one byte.
    #[inline(always)]
    pub(super) fn open(&mut self, field: u64) -> Open {
        self.varint(field << 3 | DELIMITED);
        self.0.push(0);
        Open(self.0.len())
    }

    #[inline(always)]
    pub(super) fn close(&mut self, Open(start): Open) {
        match self.0.len() - start {
            length @ ..0x80 => self.0[start - 1] = length as u8,
            length => self.widen(start, length),
        }
    }

    #[inline(never)]
    fn widen(&mut self, start: usize, length: usize) {
        let mut buffer = [0; varint::MAX_BYTES];
        let prefix = varint::encode_unsigned(length as u64, &mut buffer);
        self.0.extend_from_slice(&prefix[1..]);
        self.0.copy_within(start..start + length, start + prefix.len() - 1);
        self.0[start - 1..][..prefix.len()].copy_from_slice(prefix);
    }

    #[inline(always)]
    pub(super) fn nest(&mut self, field: u64, fill: impl FnOnce(&mut Self)) {
        let open = self.open(field);
        fill(self);
        self.close(open);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_are_varints() {
        let edges =
            (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit, 0x9e37_79b9_7f4a_7c15 >> bit]);
        for number in edges.chain([u64::MAX]) {
            let mut message = Message::default();
            message.varint(number);
            assert_eq!(message.0, varint::encode_unsigned(number, &mut [0; varint::MAX_BYTES]));
        }
    }

    #[test]
    fn a_nested_message_of_any_length_has_that_in_front() {
        for length in [0, 127, 128, 16_383, 16_384] {
            let content = Vec::from_iter((0..length).map(|at| at as u8));
            let (mut nested, mut plain) = (Message::default(), Message::default());
            nested.nest(1, |inner| inner.0.extend(&content));
            plain.bytes(1, content);
            assert_eq!(nested.0, plain.0);
        }
    }
}
