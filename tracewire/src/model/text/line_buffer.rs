//! The buffers that text is written to.

/// Takes text in pieces of a constant size, which are copied without a call.
pub(crate) trait Out {
    /// Appends the first `length` of `bytes`.
    fn put<const N: usize>(&mut self, bytes: &[u8; N], length: usize);
}

impl Out for Vec<u8> {
    #[inline(always)]
    fn put<const N: usize>(&mut self, bytes: &[u8; N], length: usize) {
        let end = self.len() + length;
        self.extend_from_slice(bytes);
        self.truncate(end);
    }
}

const PAGE_BYTES: usize = 2048;

/// The memory that a [`LineBuffer`] writes in.
pub(crate) type Page = [u8; PAGE_BYTES];

/// Gathers a line on a page, and then appends it to a vector at once. Its position stays in a
/// register, where a vector's length would go through memory for each piece.
pub(crate) struct LineBuffer<'a> {
    page: &'a mut Page,
    used: usize,
    out: &'a mut Vec<u8>,
}

impl<'a> LineBuffer<'a> {
    #[inline(always)]
    pub(crate) fn new(page: &'a mut Page, out: &'a mut Vec<u8>) -> Self {
        Self { page, used: 0, out }
    }

    /// Moves the page's text to the vector, and returns the vector. Call this at the end, or the
    /// last text is lost.
    #[inline(always)]
    pub(crate) fn flushed(&mut self) -> &mut Vec<u8> {
        #[inline(never)]
        fn append(out: &mut Vec<u8>, page: &Page, used: usize) {
            out.extend_from_slice(&page[..used]);
        }
        append(self.out, self.page, std::mem::take(&mut self.used));
        self.out
    }

    /// Appends text of any length.
    #[inline(always)]
    pub(crate) fn push(&mut self, text: &[u8]) {
        match self.page.get_mut(self.used..self.used + text.len()) {
            Some(room) => {
                room.copy_from_slice(text);
                self.used += text.len();
            }
            None => self.flushed().extend_from_slice(text),
        }
    }

    /// Passes a copy of the buffer to a function that is not inlined. Passing `self` would force it
    /// out of registers and into memory.
    #[inline(always)]
    pub(crate) fn lend(&mut self, write: impl FnOnce(&mut LineBuffer<'_>)) {
        let mut copy = LineBuffer { page: self.page, used: self.used, out: self.out };
        write(&mut copy);
        self.used = copy.used;
    }
}

impl Out for LineBuffer<'_> {
    #[inline(always)]
    fn put<const N: usize>(&mut self, bytes: &[u8; N], length: usize) {
        if self.used > PAGE_BYTES - N {
            std::hint::cold_path();
            self.flushed();
        }
        self.page[self.used..self.used + N].copy_from_slice(bytes);
        self.used += length;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_buffer_writes_what_a_vector_does_over_many_pages() {
        let (mut page, mut ours, mut theirs) = ([0; PAGE_BYTES], Vec::new(), Vec::new());
        let mut line = LineBuffer::new(&mut page, &mut ours);
        for number in 0..5000u64 {
            let (bytes, length) = (number.to_le_bytes(), number as usize % 9);
            line.lend(|line| line.put(&bytes, length));
            theirs.put(&bytes, length);
        }
        assert_eq!(*line.flushed(), theirs);
    }
}
