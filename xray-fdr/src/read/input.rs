use std::io::Read;

use trace_bits::Window;

use crate::Error;

/// A window over a range of a log, with offsets that count from the start of the file.
#[derive(Debug)]
pub(super) struct Input<R> {
    pub(super) window: Window<R>,
    pub(super) start_bytes: u64,
    /// Whether the range ends where the file does.
    pub(super) ends_file: bool,
}

/// What [`Input::skip_to`] went past.
pub(super) struct Skipped {
    pub(super) size_bytes: u64,
    /// Whether it was nothing but zeros up to the end of the file, which is not damage.
    pub(super) is_zero_tail: bool,
}

impl<R: Read> Input<R> {
    #[inline]
    pub(super) fn offset_bytes(&self) -> u64 {
        self.start_bytes + self.window.offset_bytes()
    }

    /// At least `length` bytes, unless the range ends first.
    #[inline]
    pub(super) fn fill(&mut self, length: usize) -> Result<&[u8], Error> {
        if let Err(error) = self.window.fill(length) {
            return Err(Error::from(error).at(self.offset_bytes()));
        }
        Ok(self.window.data())
    }

    /// Skips to the first place that `resumes` accepts, or else to the end. It is shown the
    /// distance skipped so far and at least `lookahead` bytes, or all that are left.
    pub(super) fn skip_to(
        &mut self,
        lookahead: usize,
        resumes: impl Fn(u64, &[u8]) -> bool,
    ) -> Result<Skipped, Error> {
        let (mut size_bytes, mut all_zero) = (0, true);
        loop {
            let data = self.fill(lookahead)?;
            if data.is_empty() {
                return Ok(Skipped { size_bytes, is_zero_tail: all_zero && self.ends_file });
            }
            let places = data.len().checked_sub(lookahead - 1).filter(|&places| places > 0);
            let places = places.unwrap_or(data.len());
            let found = (0..places).find(|&at| resumes(size_bytes + at as u64, &data[at..]));
            let skipped = self.window.consume(found.unwrap_or(places));
            all_zero &= skipped.iter().all(|&byte| byte == 0);
            size_bytes += skipped.len() as u64;
            if found.is_some() {
                return Ok(Skipped { size_bytes, is_zero_tail: false });
            }
        }
    }
}
