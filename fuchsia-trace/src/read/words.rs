//! The pieces that records are made of: words, streams, references and arguments.

use core::num::NonZeroU8;

use super::damage::{Damage, Fault};
use crate::layout::{INLINE_STRING, WORD_BYTES, Word, argument};
use crate::{
    Argument, ByteOrder, StringIndex, StringRef, Text, Thread, ThreadIndex, ThreadRef, Value,
};

pub(super) const TOO_SHORT: Fault = Fault::MalformedRecord("it is too short for its contents");

/// The unread words of one record or argument.
#[derive(Clone, Copy, Debug)]
pub(super) struct Words<'a> {
    pub(super) rest: &'a [Word],
    pub(super) order: ByteOrder,
}

impl<'a> Words<'a> {
    #[inline(always)]
    pub(super) fn take(&mut self, count: u64) -> Result<&'a [Word], Fault> {
        let count = usize::try_from(count).map_err(|_| TOO_SHORT)?;
        self.rest.split_off(..count).ok_or(TOO_SHORT)
    }

    #[inline(always)]
    pub(super) fn word(&mut self) -> Result<u64, Fault> {
        self.rest.split_off_first().map(|&word| self.order.u64_from(word)).ok_or(TOO_SHORT)
    }

    #[inline(always)]
    pub(super) fn stream(&mut self, length: u64) -> Result<&'a [u8], Fault> {
        let padded = self.take(length.div_ceil(WORD_BYTES as u64))?.as_flattened();
        padded.get(..length as usize).ok_or(TOO_SHORT)
    }

    #[inline(always)]
    pub(super) fn string(&mut self, reference: u64) -> Result<StringRef<'a>, Fault> {
        Ok(match reference & INLINE_STRING {
            0 => StringRef::Indexed(StringIndex(reference as u16)),
            _ => StringRef::Inline(Text(self.stream(reference & !INLINE_STRING)?)),
        })
    }

    #[inline(always)]
    pub(super) fn thread(&mut self, reference: u64) -> Result<ThreadRef, Fault> {
        Ok(match NonZeroU8::new(reference as u8) {
            Some(index) => ThreadRef::Indexed(ThreadIndex(index)),
            None => ThreadRef::Inline(Thread::new(self.word()?, self.word()?)),
        })
    }

    /// Steps over `count` arguments by their sizes alone, and returns their words.
    #[inline(always)]
    pub(super) fn arguments(&mut self, count: u64) -> Result<&'a [Word], Fault> {
        let all = self.rest;
        for _ in 0..count {
            // After a wrong size, neither the next argument nor an event's last word can be found.
            let size = argument::SIZE.get(self.word()?).checked_sub(1);
            self.take(size.ok_or(Fault::MalformedRecord("an argument's size is zero"))?)?;
        }
        Ok(&all[..all.len() - self.rest.len()])
    }

    /// Decodes the rest of an argument; `None` if its type is unknown.
    #[inline(always)]
    fn argument(&mut self, header: u64) -> Result<Option<Argument<'a>>, Fault> {
        let name = self.string(argument::NAME.get(header))?;
        let small = argument::VALUE.get(header) as u32;
        let value = match argument::TYPE.get(header) {
            argument::NULL => Value::Null,
            argument::I32 => Value::I32(small.cast_signed()),
            argument::U32 => Value::U32(small),
            argument::I64 => Value::I64(self.word()?.cast_signed()),
            argument::U64 => Value::U64(self.word()?),
            argument::F64 => Value::F64(f64::from_bits(self.word()?)),
            argument::TEXT => Value::String(self.string(argument::STRING.get(header))?),
            argument::POINTER => Value::Pointer(self.word()?),
            argument::KOID => Value::Koid(self.word()?),
            argument::BOOLEAN => Value::Bool(argument::BOOL.get(header) == 1),
            argument::BLOB => Value::Blob(self.stream(small.into())?),
            _ => return Ok(None),
        };
        Ok(Some(Argument { name, value }))
    }
}

/// The arguments of a [`RawRecord`](super::RawRecord). One that cannot be read is an `Err`, and the
/// rest follow it.
#[derive(Clone, Debug)]
pub struct RawArguments<'a> {
    pub(super) words: Words<'a>,
    pub(super) offset_bytes: u64,
}

impl<'a> Iterator for RawArguments<'a> {
    type Item = Result<Argument<'a>, Damage>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let header = self.words.word().ok()?;
        let size_words = argument::SIZE.get(header);
        let mut own =
            Words { rest: self.words.take(size_words.checked_sub(1)?).ok()?, ..self.words };
        let (offset_bytes, size_bytes) = (self.offset_bytes, size_words * WORD_BYTES as u64);
        self.offset_bytes += size_bytes;
        let fault = match own.argument(header) {
            Ok(Some(argument)) => return Some(Ok(argument)),
            Ok(None) => Fault::UnknownArgument { code: argument::TYPE.get(header) as u8 },
            Err(_) => Fault::MalformedArgument,
        };
        Some(Err(Damage::new(fault, offset_bytes, size_bytes)))
    }
}
