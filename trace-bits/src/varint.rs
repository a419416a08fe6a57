//! LEB128: seven bits a byte, lowest first, with the top bit set on every byte but the last.
//!
//! Encodings that are longer than necessary are accepted, as CTF 2 requires.

use core::fmt;

/// The most bytes that [`encode_unsigned`] and [`encode_signed`] produce.
pub const MAX_BYTES: usize = 10;

/// Why a varint could not be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The data ends before the last byte.
    Cut,
    /// The value needs more than 64 bits.
    TooBig,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cut => "the data ends inside a variable-length integer",
            Self::TooBig => "a variable-length integer needs more than 64 bits",
        })
    }
}

impl core::error::Error for Error {}

/// Reads an unsigned varint from the front of `data`: its value and its length in bytes.
///
/// # Errors
///
/// If it is cut or does not fit 64 bits.
#[inline]
pub fn decode_unsigned(data: &[u8]) -> Result<(u64, usize), Error> {
    match *data {
        [only @ ..0x80, ..] => Ok((only.into(), 1)),
        [low, high @ ..0x80, ..] => Ok((u64::from(low & 0x7f) | u64::from(high) << 7, 2)),
        _ => decode_long(data),
    }
}

fn decode_long(data: &[u8]) -> Result<(u64, usize), Error> {
    let mut value = 0;
    for (index, &byte) in data.iter().enumerate() {
        let group = u64::from(byte & 0x7f);
        match (index, group) {
            (..9, _) | (9, 1) => value |= group << (7 * index),
            (_, 0) => {}
            _ => return Err(Error::TooBig),
        }
        if byte < 0x80 {
            return Ok((value, index + 1));
        }
    }
    Err(Error::Cut)
}

/// Reads a two's complement varint from the front of `data`: its value and its length in bytes.
///
/// # Errors
///
/// If it is cut or does not fit 64 bits.
pub fn decode_signed(data: &[u8]) -> Result<(i64, usize), Error> {
    let last = data.iter().position(|&byte| byte < 0x80).ok_or(Error::Cut)?;
    let sign = if data[last] & 0x40 == 0 { 0i64 } else { -1 };
    let value = data[..=last].iter().rev().try_fold(sign, |value, byte| {
        value.checked_mul(0x80).map(|shifted| shifted | i64::from(byte & 0x7f))
    });
    Ok((value.ok_or(Error::TooBig)?, last + 1))
}

/// Writes the shortest unsigned varint of `value` into `buffer`, and returns the bytes used.
#[inline]
pub fn encode_unsigned(mut value: u64, buffer: &mut [u8; MAX_BYTES]) -> &[u8] {
    let mut last = 0;
    while value >= 0x80 {
        buffer[last] = value as u8 | 0x80;
        value >>= 7;
        last += 1;
    }
    buffer[last] = value as u8;
    &buffer[..=last]
}

/// Writes the shortest signed varint of `value` into `buffer`, and returns the bytes used.
#[inline]
pub fn encode_signed(mut value: i64, buffer: &mut [u8; MAX_BYTES]) -> &[u8] {
    let mut last = 0;
    while !(-0x40..0x40).contains(&value) {
        buffer[last] = value as u8 | 0x80;
        value >>= 7;
        last += 1;
    }
    buffer[last] = value as u8 & 0x7f;
    &buffer[..=last]
}
