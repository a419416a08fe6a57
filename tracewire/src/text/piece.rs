const INLINE_BYTES: usize = 32;

/// Constant text that is appended again and again. A copy of fixed size needs no call.
#[derive(Clone, Debug, Default)]
pub(crate) struct Piece {
    head: [u8; INLINE_BYTES],
    head_length: usize,
    tail: Vec<u8>,
}

impl Piece {
    pub(crate) fn new(text: &[u8]) -> Self {
        let (start, tail) = text.split_at(text.len().min(INLINE_BYTES));
        let mut head = [0; INLINE_BYTES];
        head[..start.len()].copy_from_slice(start);
        Self { head, head_length: start.len(), tail: tail.to_vec() }
    }

    #[inline(always)]
    pub(crate) fn push_to(&self, out: &mut Vec<u8>) {
        let length = out.len() + self.head_length;
        out.extend_from_slice(&self.head);
        out.truncate(length);
        if !self.tail.is_empty() {
            out.extend_from_slice(&self.tail);
        }
    }
}
