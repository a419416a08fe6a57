use core::fmt;

use crate::{ByteOrder, varint};

/// Reads a slice from front to back. A read that fails consumes nothing.
///
/// ```
/// use trace_bits::{ByteOrder, Cursor};
///
/// let mut cursor = Cursor::at(&[0x01, 0x02, 0xac, 0x02], 100);
/// assert_eq!(cursor.u16(ByteOrder::Big)?, 0x0102);
/// assert_eq!(cursor.varint()?, 300);
/// assert_eq!(cursor.u8().unwrap_err().offset_bytes(), 104);
/// # Ok::<(), trace_bits::ReadError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Cursor<'a> {
    rest: &'a [u8],
    end_offset_bytes: u64,
}

macro_rules! integers {
    ($($integer:ident $from_bytes:ident),*) => {$(
        #[doc = concat!("Reads a `", stringify!($integer), "`, or fails if the data ends first.")]
        #[inline]
        pub fn $integer(&mut self, order: ByteOrder) -> Result<$integer, ReadError> {
            self.array().map(|bytes| order.$from_bytes(bytes))
        }
    )*};
}

impl<'a> Cursor<'a> {
    /// A cursor over `data`, whose offsets count from its first byte.
    #[inline]
    #[must_use]
    pub const fn new(data: &'a [u8]) -> Self {
        Self::at(data, 0)
    }

    /// A cursor over `data`, which starts `offset_bytes` into its file.
    #[inline]
    #[must_use]
    pub const fn at(data: &'a [u8], offset_bytes: u64) -> Self {
        Self { rest: data, end_offset_bytes: offset_bytes.wrapping_add(data.len() as u64) }
    }

    /// The offset of the next byte.
    #[inline]
    #[must_use]
    pub const fn offset_bytes(&self) -> u64 {
        self.end_offset_bytes.wrapping_sub(self.rest.len() as u64)
    }

    /// The bytes not yet read.
    #[inline]
    #[must_use]
    pub const fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// Reads `length` bytes, or fails if the data ends first.
    #[inline]
    pub fn bytes(&mut self, length: usize) -> Result<&'a [u8], ReadError> {
        let (bytes, rest) = self.rest.split_at_checked(length).ok_or_else(|| self.cut(length))?;
        self.rest = rest;
        Ok(bytes)
    }

    /// Reads `N` bytes, or fails if the data ends first.
    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], ReadError> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or_else(|| self.cut(N))?;
        self.rest = rest;
        Ok(*bytes)
    }

    /// Reads a byte, or fails at the end.
    #[inline]
    pub fn u8(&mut self) -> Result<u8, ReadError> {
        self.array().map(|[byte]| byte)
    }

    integers!(u16 u16_from, u32 u32_from, u64 u64_from);

    /// Reads an unsigned [`varint`], or fails if it is cut or needs more than 64 bits.
    #[inline]
    pub fn varint(&mut self) -> Result<u64, ReadError> {
        match varint::decode_unsigned(self.rest) {
            Ok((value, length)) => self.bytes(length).map(|_| value),
            Err(varint::Error::Cut) => Err(self.cut(self.rest.len() + 1)),
            Err(varint::Error::TooBig) => Err(self.cut(0)),
        }
    }

    #[inline]
    fn cut(&self, wanted_bytes: usize) -> ReadError {
        ReadError { offset_bytes: self.offset_bytes(), wanted_bytes }
    }
}

/// A read that a [`Cursor`] could not make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReadError {
    offset_bytes: u64,
    /// Zero means that a varint is too big. The value is free for this, since a read of no bytes
    /// cannot fail.
    wanted_bytes: usize,
}

impl ReadError {
    /// Where the value starts.
    #[must_use]
    pub const fn offset_bytes(&self) -> u64 {
        self.offset_bytes
    }

    /// Returns the least size of the value, if the data ended inside it. Returns `None` if more
    /// data would not help, because a varint needs more than 64 bits.
    #[must_use]
    pub const fn wanted_bytes(&self) -> Option<usize> {
        if self.wanted_bytes == 0 { None } else { Some(self.wanted_bytes) }
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.wanted_bytes() {
            Some(wanted) => write!(f, "the data ends inside a value of {wanted} bytes")?,
            None => varint::Error::TooBig.fmt(f)?,
        }
        write!(f, " at offset {}", self.offset_bytes)
    }
}

impl core::error::Error for ReadError {}
