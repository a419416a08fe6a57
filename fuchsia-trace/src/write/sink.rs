use crate::encode::{Dialect, Encoder};
use crate::error::Cause;
use crate::layout::{MAX_RECORD_WORDS, WORD_BYTES, Word};
use crate::{Argument, Body, Error, StringIndex, Text, Thread, ThreadIndex};

/// Where a writer's records go: a [`Buffer`](super::Buffer) or a `Stream`. It is sealed.
#[expect(private_bounds, reason = "the private supertrait seals it")]
pub trait Sink: Storage {}

/// Space for records, and the tables that go with it.
///
/// A table entry is never replaced, and a full table leaves new strings and threads inline. So an
/// index stays right for the whole trace, whichever thread uses it and whenever its buffer is flushed.
pub(super) trait Storage {
    fn dialect(&self) -> Dialect;

    /// Whether there is, or can be made, room for so many words.
    fn check_room(&self, size_words: usize) -> Result<(), Error>;

    /// Returns the space after the last record, after making room for `size_words` if that is
    /// possible.
    fn spare(&mut self, size_words: usize) -> Result<&mut [Word], Error>;

    /// Returns the space after the last record, without making more room.
    fn free(&mut self) -> &mut [Word];

    /// Makes the first words of the spare space a part of the trace.
    fn commit(&mut self, size_words: usize);

    fn offset_bytes(&self) -> u64;

    /// The index of a string that is neither empty nor too long, or `None` if the table is full.
    fn string_index(&mut self, text: Text<'_>) -> Result<Option<StringIndex>, Error>;

    fn thread_index(&mut self, thread: Thread) -> Result<Option<ThreadIndex>, Error>;

    /// Appends a record whole, or not at all.
    #[inline(always)]
    fn put<'a>(
        &mut self,
        body: &Body<'_>,
        arguments: impl Iterator<Item = Argument<'a>> + Clone,
    ) -> Result<(), Error> {
        let dialect = self.dialect();
        let mut wanted_words = MAX_RECORD_WORDS;
        if matches!(body, Body::LargeBlob { .. } | Body::LargeBlobEvent { .. }) {
            wanted_words = self.measure(body, arguments.clone())?;
        }
        let spare = self.spare(wanted_words)?;
        let free_words = spare.len();
        let mut encoder = Encoder::new(spare, dialect);
        let outcome = encoder.record(body, arguments);
        let size_words = encoder.size_words();
        let cause = match outcome {
            Ok(_) if size_words <= free_words => {
                self.commit(size_words);
                return Ok(());
            }
            Ok(_) => buffer_full(size_words, free_words),
            Err(cause) => cause,
        };
        // The caller's buffer may be dumped whole after a crash, and must then end in zeros.
        spare[..size_words.min(free_words)].fill([0; WORD_BYTES]);
        Err(self.refusal(cause))
    }

    /// The quick way for an event with only indexed references and no arguments, which has at most
    /// three words. If it returns false, nothing was done.
    #[inline(always)]
    fn put_short(&mut self, body: &Body<'_>) -> bool {
        if self.dialect() != Dialect::USUAL {
            return false;
        }
        let Some(words) = self.free().first_chunk_mut::<3>() else { return false };
        let mut encoder = Encoder::new(words, Dialect::USUAL);
        let size_words = encoder.record(body, core::iter::empty()).map(|_| encoder.size_words());
        size_words.map(|size_words| self.commit(size_words)).is_ok()
    }

    /// The quick way for a record whose arguments have indexed names, in the usual dialect and with
    /// room for any record. If it returns false, nothing was added.
    #[inline(always)]
    fn put_indexed(&mut self, body: &Body<'_>, arguments: &[Argument<'_>]) -> bool {
        if self.dialect() != Dialect::USUAL || arguments.iter().any(|it| it.name.index().is_none())
        {
            return false;
        }
        let Some(words) = self.free().first_chunk_mut::<MAX_RECORD_WORDS>() else { return false };
        let mut encoder = Encoder::new(words, Dialect::USUAL);
        let is_valid = encoder.record(body, arguments.iter().copied()).is_ok();
        let size_words = encoder.size_words();
        match is_valid {
            true => self.commit(size_words),
            false => words[..size_words.min(MAX_RECORD_WORDS)].fill([0; WORD_BYTES]),
        }
        is_valid
    }

    /// [`put`](Self::put), out of line, for the records that define things.
    #[inline(never)]
    fn put_plain(&mut self, body: &Body<'_>) -> Result<(), Error> {
        self.put(body, core::iter::empty())
    }

    /// Appends all of the records, or none.
    fn put_all(&mut self, bodies: &[Body<'_>]) -> Result<(), Error> {
        let sizes = bodies.iter().map(|body| self.measure(body, core::iter::empty()));
        self.check_room(sizes.sum::<Result<_, _>>()?)?;
        bodies.iter().try_for_each(|body| self.put_plain(body))
    }

    /// The size of a record in words, or why it cannot be written.
    fn measure<'a>(
        &self,
        body: &Body<'_>,
        arguments: impl Iterator<Item = Argument<'a>>,
    ) -> Result<usize, Error> {
        let mut encoder = Encoder::new(&mut [], self.dialect());
        encoder.record(body, arguments).map_err(|cause| self.refusal(cause))?;
        Ok(encoder.size_words())
    }

    #[inline]
    fn refusal(&self, cause: Cause) -> Error {
        Error::new(cause, self.offset_bytes())
    }
}

pub(super) fn buffer_full(needed_words: usize, free_words: usize) -> Cause {
    let needed_bytes = needed_words.saturating_mul(WORD_BYTES);
    Cause::BufferFull { needed_bytes, free_bytes: free_words * WORD_BYTES }
}
