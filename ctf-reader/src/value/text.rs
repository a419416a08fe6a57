use std::borrow::Cow;
use std::fmt;

use ctf_metadata::Encoding;

use crate::frame::{bytes_before_nul, find_wide_nul};

/// A string, without its terminator. Tracers do not check that it is valid in its encoding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Text<'a> {
    bytes: &'a [u8],
    encoding: Encoding,
}

impl<'a> Text<'a> {
    #[inline(always)]
    pub(super) fn whole(bytes: &'a [u8], encoding: Encoding) -> Self {
        Self { bytes, encoding }
    }

    /// The text before the first code unit that is zero, in the first `size` of `bytes`.
    #[inline(always)]
    pub(super) fn padded(bytes: &'a [u8], size: usize, encoding: Encoding) -> Self {
        // Checking 16 bytes at once, even past a short field's end, is faster than a bounded loop.
        if let (Some(first), 1) = (bytes.first_chunk(), encoding.unit_bytes()) {
            let length = bytes_before_nul(first).min(size);
            if length < first.len() {
                return Self { bytes: &first[..length], encoding };
            }
        }
        Self { bytes: unpadded(bytes, size, encoding), encoding }
    }

    /// The bytes as stored.
    #[inline]
    pub fn as_bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// How they are encoded.
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// The text, if it is stored as valid UTF-8.
    #[inline]
    pub fn as_str(&self) -> Option<&'a str> {
        str::from_utf8(self.bytes).ok().filter(|_| self.encoding.unit_bytes() == 1)
    }

    /// Returns UTF-8 text as stored, even if it is not valid. Other encodings are converted as by
    /// [`to_string_lossy`](Self::to_string_lossy).
    #[inline]
    pub fn to_utf8(&self) -> Cow<'a, [u8]> {
        match self.encoding.unit_bytes() {
            1 => self.bytes.into(),
            _ => self.to_string_lossy().into_owned().into_bytes().into(),
        }
    }

    /// The text, with U+FFFD for what is not valid.
    pub fn to_string_lossy(&self) -> Cow<'a, str> {
        let or_replacement = |c: Option<char>| c.unwrap_or(char::REPLACEMENT_CHARACTER);
        match self.encoding {
            Encoding::Utf16(order) => {
                let units = self.bytes.as_chunks().0.iter().map(|&unit| order.u16_from(unit));
                char::decode_utf16(units).map(Result::ok).map(or_replacement).collect()
            }
            Encoding::Utf32(order) => {
                let units = self.bytes.as_chunks().0.iter().map(|&unit| order.u32_from(unit));
                units.map(char::from_u32).map(or_replacement).collect()
            }
            _ => String::from_utf8_lossy(self.bytes),
        }
    }
}

#[inline(never)]
fn unpadded(bytes: &[u8], size: usize, encoding: Encoding) -> &[u8] {
    let bytes = &bytes[..size.min(bytes.len())];
    let length = match encoding.unit_bytes() {
        1 => memchr::memchr(0, bytes),
        unit_bytes => find_wide_nul(bytes, unit_bytes),
    };
    &bytes[..length.unwrap_or(bytes.len())]
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.to_string_lossy())
    }
}

impl fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_string_lossy().fmt(f)
    }
}
