use core::num::NonZeroU8;

use super::sink::{Sink, Storage, buffer_full};
use crate::encode::Dialect;
use crate::layout::{MAX_STRING_INDEX, WORD_BYTES, Word, string};
use crate::{Body, Error, StringIndex, Text, Thread, ThreadIndex};

const STRING_SLOTS: usize = 128;
const THREAD_SLOTS: usize = 16;
/// How many slots a look-up tries, which bounds its time in an interrupt handler.
const MAX_PROBES: usize = 8;

/// A [`Sink`] over the caller's memory, which needs no allocator.
///
/// It remembers up to 128 strings and 16 threads; others are written inline.
#[derive(Debug)]
pub struct Buffer<'a> {
    words: &'a mut [Word],
    used_words: usize,
    drained_bytes: u64,
    dialect: Dialect,
    /// A hash table of the positions of strings in `words`, so that they need no storage of their
    /// own. A string follows its record's header, so 0 can mark a free slot.
    strings: [u32; STRING_SLOTS],
    string_count: u16,
    threads: [Thread; THREAD_SLOTS],
    thread_count: u8,
}

impl<'a> Buffer<'a> {
    pub(super) fn new(memory: &'a mut [u8], dialect: Dialect) -> Self {
        Self {
            words: memory.as_chunks_mut().0,
            used_words: 0,
            drained_bytes: 0,
            dialect,
            strings: [0; STRING_SLOTS],
            string_count: 0,
            threads: [Thread::default(); THREAD_SLOTS],
            thread_count: 0,
        }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        self.words[..self.used_words].as_flattened()
    }

    pub(super) fn clear(&mut self) {
        self.drained_bytes = self.offset_bytes();
        self.words[..self.used_words].fill([0; WORD_BYTES]);
        self.used_words = 0;
        self.strings.fill(0);
    }

    /// The index of the string at `position`, if that string is `text`.
    fn index_at(&self, position: usize, text: Text<'_>) -> Option<StringIndex> {
        let header = self.dialect.order.u64_from(self.words[position - 1]);
        let stored = &self.words[position..].as_flattened()[..string::LENGTH.get(header) as usize];
        (stored == text.0).then(|| StringIndex(string::INDEX.get(header) as u16))
    }
}

impl Sink for Buffer<'_> {}

impl Storage for Buffer<'_> {
    #[inline(always)]
    fn dialect(&self) -> Dialect {
        self.dialect
    }

    fn check_room(&self, size_words: usize) -> Result<(), Error> {
        match self.words.len() - self.used_words {
            free if free < size_words => Err(self.refusal(buffer_full(size_words, free))),
            _ => Ok(()),
        }
    }

    #[inline(always)]
    fn spare(&mut self, _: usize) -> Result<&mut [Word], Error> {
        Ok(self.free())
    }

    #[inline(always)]
    fn free(&mut self) -> &mut [Word] {
        &mut self.words[self.used_words..]
    }

    #[inline(always)]
    fn commit(&mut self, size_words: usize) {
        self.used_words += size_words;
    }

    #[inline]
    fn offset_bytes(&self) -> u64 {
        self.drained_bytes + (self.used_words * WORD_BYTES) as u64
    }

    fn string_index(&mut self, text: Text<'_>) -> Result<Option<StringIndex>, Error> {
        let hash =
            text.0.iter().fold(0, |hash: usize, &byte| hash.wrapping_mul(31) ^ usize::from(byte));
        for slot in (0..MAX_PROBES).map(|probe| hash.wrapping_add(probe) % STRING_SLOTS) {
            if self.strings[slot] != 0 {
                match self.index_at(self.strings[slot] as usize, text) {
                    None => continue,
                    found => return Ok(found),
                }
            }
            let Ok(position) = u32::try_from(self.used_words + 1) else { break };
            if self.string_count == MAX_STRING_INDEX {
                break;
            }
            self.put_plain(&Body::String { index: self.string_count + 1, text })?;
            self.string_count += 1;
            self.strings[slot] = position;
            return Ok(Some(StringIndex(self.string_count)));
        }
        Ok(None)
    }

    fn thread_index(&mut self, thread: Thread) -> Result<Option<ThreadIndex>, Error> {
        let known = &self.threads[..usize::from(self.thread_count)];
        let index = match (1..).zip(known).find(|(_, known)| **known == thread) {
            Some((index, _)) => index,
            None if known.len() == THREAD_SLOTS => return Ok(None),
            None => {
                self.put_plain(&Body::Thread { index: self.thread_count + 1, thread })?;
                self.threads[usize::from(self.thread_count)] = thread;
                self.thread_count += 1;
                self.thread_count
            }
        };
        Ok(NonZeroU8::new(index).map(ThreadIndex))
    }
}
