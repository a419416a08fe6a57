use core::num::NonZeroU8;
use core::{fmt, iter, mem};
use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::vec::Vec;

use foldhash::HashMap;

use super::sink::{Sink, Storage};
use crate::encode::{Dialect, Encoder};
use crate::error::Cause;
use crate::layout::{MAX_STRING_INDEX, WORD_BYTES, Word};
use crate::{Body, Error, StringIndex, Text, Thread, ThreadIndex};

const BUFFER_WORDS: usize = 16 * 1024;
/// The string table counts as full once it holds this much text.
const MAX_TABLE_BYTES: usize = 8 << 20;

/// A [`Sink`] that buffers records for a [`Write`], which other threads' streams may share.
///
/// Dropping it flushes it.
pub struct Stream<W: Write> {
    words: Vec<Word>,
    used_words: usize,
    dialect: Dialect,
    /// The part of the shared tables that this stream has used, so that it seldom takes the lock.
    known: Tables,
    shared: Arc<Mutex<Shared<W>>>,
}

#[derive(Default)]
struct Tables {
    strings: HashMap<Arc<[u8]>, StringIndex>,
    strings_full: bool,
    threads: HashMap<Thread, ThreadIndex>,
    threads_full: bool,
}

struct Shared<W> {
    output: W,
    written_bytes: u64,
    /// A failed write may have left half a record, so nothing may follow it.
    failure: Option<Error>,
    /// String and thread records that must reach the output before any stream's next batch.
    definitions: Vec<Word>,
    tables: Tables,
    string_bytes: usize,
}

impl<W: Write> Shared<W> {
    fn write(&mut self, records: &[Word]) -> Result<(), Error> {
        let definitions = mem::take(&mut self.definitions);
        for bytes in [definitions.as_flattened(), records.as_flattened()] {
            self.attempt(|output| output.write_all(bytes))?;
            self.written_bytes += bytes.len() as u64;
        }
        Ok(())
    }

    fn attempt(&mut self, step: impl FnOnce(&mut W) -> std::io::Result<()>) -> Result<(), Error> {
        if self.failure.is_none() {
            self.failure = step(&mut self.output).err().map(|e| Error::io(e, self.written_bytes));
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn define(
        &mut self,
        body: &Body<'_>,
        size_words: usize,
        dialect: Dialect,
    ) -> Result<(), Error> {
        let start = self.definitions.len();
        self.definitions.resize(start + size_words, [0; WORD_BYTES]);
        let outcome =
            Encoder::new(&mut self.definitions[start..], dialect).record(body, iter::empty());
        outcome.map(drop).map_err(|cause| Error::new(cause, self.written_bytes))
    }
}

fn lock<W>(shared: &Mutex<Shared<W>>) -> MutexGuard<'_, Shared<W>> {
    shared.lock().unwrap_or_else(|poisoned| {
        let mut shared = poisoned.into_inner();
        let error = std::io::Error::other("the output panicked in another thread");
        shared.failure = Some(Error::io(error, shared.written_bytes));
        shared
    })
}

impl<W: Write> Stream<W> {
    pub(super) fn new(output: W, dialect: Dialect) -> Self {
        let shared = Shared {
            output,
            written_bytes: 0,
            failure: None,
            definitions: Vec::new(),
            tables: Tables::default(),
            string_bytes: 0,
        };
        Self::joining(Arc::new(Mutex::new(shared)), dialect)
    }

    fn joining(shared: Arc<Mutex<Shared<W>>>, dialect: Dialect) -> Self {
        let words = std::vec![[0; WORD_BYTES]; BUFFER_WORDS];
        Self { words, used_words: 0, dialect, known: Tables::default(), shared }
    }

    pub(super) fn fork(&self) -> Self {
        Self::joining(Arc::clone(&self.shared), self.dialect)
    }

    /// Hands the buffered records to the output.
    pub(super) fn drain(&mut self) -> Result<(), Error> {
        let used_words = mem::take(&mut self.used_words);
        lock(&self.shared).write(&self.words[..used_words])
    }

    pub(super) fn flush(&mut self) -> Result<(), Error> {
        self.drain()?;
        lock(&self.shared).attempt(Write::flush)
    }

    pub(super) fn finish(mut self) -> Result<W, Error> {
        self.flush()?;
        let (shared, offset_bytes) = (Arc::clone(&self.shared), self.offset_bytes());
        drop(self);
        let shared =
            Arc::into_inner(shared).ok_or_else(|| Error::new(Cause::StillShared, offset_bytes))?;
        let shared = shared.into_inner().unwrap_or_else(PoisonError::into_inner);
        shared.failure.map_or(Ok(shared.output), Err)
    }

    #[cold]
    #[inline(never)]
    fn make_room(&mut self, size_words: usize) -> Result<(), Error> {
        self.drain()?;
        // This also gives back what a large record needed.
        self.words.resize(size_words.max(BUFFER_WORDS), [0; WORD_BYTES]);
        self.words.shrink_to_fit();
        Ok(())
    }

    #[cold]
    fn learn_string(&mut self, text: Text<'_>) -> Result<Option<StringIndex>, Error> {
        let mut shared = lock(&self.shared);
        if let Some((key, &index)) = shared.tables.strings.get_key_value(text.0) {
            self.known.strings.insert(Arc::clone(key), index);
            return Ok(Some(index));
        }
        let count = shared.tables.strings.len() as u16;
        if count == MAX_STRING_INDEX || shared.string_bytes >= MAX_TABLE_BYTES {
            self.known.strings.clone_from(&shared.tables.strings);
            self.known.strings_full = true;
            return Ok(None);
        }
        let (key, index) = (Arc::<[u8]>::from(text.0), StringIndex(count + 1));
        let size_words = 1 + text.0.len().div_ceil(WORD_BYTES);
        shared.define(&Body::String { index: index.0, text }, size_words, self.dialect)?;
        shared.string_bytes += text.0.len();
        shared.tables.strings.insert(Arc::clone(&key), index);
        self.known.strings.insert(key, index);
        Ok(Some(index))
    }

    #[cold]
    fn learn_thread(&mut self, thread: Thread) -> Result<Option<ThreadIndex>, Error> {
        let mut shared = lock(&self.shared);
        if !shared.tables.threads.contains_key(&thread) {
            match u8::try_from(shared.tables.threads.len() + 1).ok().and_then(NonZeroU8::new) {
                Some(index) => {
                    shared.define(&Body::Thread { index: index.get(), thread }, 3, self.dialect)?;
                    shared.tables.threads.insert(thread, ThreadIndex(index));
                }
                None => self.known.threads_full = true,
            }
        }
        self.known.threads.clone_from(&shared.tables.threads);
        Ok(self.known.threads.get(&thread).copied())
    }
}

impl<W: Write> Sink for Stream<W> {}

impl<W: Write> Storage for Stream<W> {
    #[inline(always)]
    fn dialect(&self) -> Dialect {
        self.dialect
    }

    fn check_room(&self, _: usize) -> Result<(), Error> {
        Ok(())
    }

    #[inline(always)]
    fn spare(&mut self, size_words: usize) -> Result<&mut [Word], Error> {
        if self.free().len() < size_words {
            self.make_room(size_words)?;
        }
        Ok(&mut self.free()[..size_words])
    }

    #[inline(always)]
    fn free(&mut self) -> &mut [Word] {
        &mut self.words[self.used_words..]
    }

    #[inline(always)]
    fn commit(&mut self, size_words: usize) {
        self.used_words += size_words;
    }

    #[cold]
    fn offset_bytes(&self) -> u64 {
        let shared = lock(&self.shared);
        shared.written_bytes + ((shared.definitions.len() + self.used_words) * WORD_BYTES) as u64
    }

    #[inline]
    fn string_index(&mut self, text: Text<'_>) -> Result<Option<StringIndex>, Error> {
        match self.known.strings.get(text.0) {
            None if !self.known.strings_full => self.learn_string(text),
            found => Ok(found.copied()),
        }
    }

    #[inline]
    fn thread_index(&mut self, thread: Thread) -> Result<Option<ThreadIndex>, Error> {
        match self.known.threads.get(&thread) {
            None if !self.known.threads_full => self.learn_thread(thread),
            found => Ok(found.copied()),
        }
    }
}

impl<W: Write> Drop for Stream<W> {
    fn drop(&mut self) {
        // The failure is kept, for the last stream's `finish` to report.
        let _ = self.flush();
    }
}

impl<W: Write> fmt::Debug for Stream<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream").field("buffered_words", &self.used_words).finish_non_exhaustive()
    }
}
