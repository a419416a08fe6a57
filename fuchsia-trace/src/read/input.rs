use std::io::Read;

use trace_bits::{Cursor, Window};

use crate::Error;

/// Where a reader's bytes come from: a [`Slice`] or a [`Stream`]. It is sealed.
#[expect(private_bounds, reason = "the private supertrait seals it")]
pub trait Input: Bytes {}

pub(super) trait Bytes {
    /// Returns at least `length` bytes, unless the input ends first.
    fn fill(&mut self, length: usize) -> Result<&[u8], Error>;
    /// What has been filled and not consumed.
    fn data(&self) -> &[u8];
    fn consume(&mut self, length: usize);
    fn offset_bytes(&self) -> u64;
}

/// An [`Input`] in memory, which is read in place.
#[derive(Debug)]
pub struct Slice<'a>(pub(super) Cursor<'a>);

impl Input for Slice<'_> {}

impl Bytes for Slice<'_> {
    #[inline]
    fn fill(&mut self, _: usize) -> Result<&[u8], Error> {
        Ok(self.data())
    }

    #[inline]
    fn data(&self) -> &[u8] {
        self.0.rest()
    }

    #[inline]
    fn consume(&mut self, length: usize) {
        let consumed = self.0.bytes(length);
        debug_assert!(consumed.is_ok(), "only what was filled is consumed");
    }

    #[inline]
    fn offset_bytes(&self) -> u64 {
        self.0.offset_bytes()
    }
}

/// An [`Input`] that buffers a [`Read`].
#[derive(Debug)]
pub struct Stream<R>(pub(super) Window<R>);

impl<R: Read> Input for Stream<R> {}

impl<R: Read> Bytes for Stream<R> {
    #[inline]
    fn fill(&mut self, length: usize) -> Result<&[u8], Error> {
        match self.0.fill(length) {
            Ok(_) => Ok(self.data()),
            Err(error) => Err(Error::io(error, self.offset_bytes() + self.data().len() as u64)),
        }
    }

    #[inline]
    fn data(&self) -> &[u8] {
        self.0.data()
    }

    #[inline]
    fn consume(&mut self, length: usize) {
        self.0.consume(length);
    }

    #[inline]
    fn offset_bytes(&self) -> u64 {
        self.0.offset_bytes()
    }
}
