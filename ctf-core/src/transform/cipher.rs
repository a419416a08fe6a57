use std::fmt;
use std::vec::Vec;

use super::{Error, ErrorKind};

const COUNTER_BYTES: usize = 16;

/// An AES key of 128, 192 or 256 bits. Its packets have the `encryption_scheme` 1.
///
/// Packets are encrypted in CTR mode with a big-endian counter, and their content starts with the
/// counter's initial value. This hides the content, but does not authenticate it.
#[derive(Clone, PartialEq, Eq)]
pub struct Key(Vec<u8>);

impl Key {
    /// The key with these bytes.
    ///
    /// # Errors
    ///
    /// If `bytes` does not have 16, 24 or 32 bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        match bytes.len() {
            16 | 24 | 32 => Ok(Self(bytes.to_vec())),
            _ => Err(Error::new(ErrorKind::Invalid, "an AES key has 128, 192 or 256 bits")),
        }
    }

    /// The key with these hexadecimal digits. White space and a leading `0x` are ignored.
    ///
    /// # Errors
    ///
    /// If the text is not 32, 48 or 64 hexadecimal digits.
    pub fn from_hex(text: &str) -> Result<Self, Error> {
        let text = text.trim_start_matches('\u{feff}').trim_start();
        let digits = text.strip_prefix("0x").unwrap_or(text).chars().filter(|c| !c.is_whitespace());
        let digits: Option<Vec<u32>> = digits.map(|digit| digit.to_digit(16)).collect();
        let bytes =
            digits.as_ref().map(|digits| digits.as_chunks()).filter(|(_, odd)| odd.is_empty());
        let bytes: Vec<_> = bytes
            .into_iter()
            .flat_map(|(pairs, _)| pairs)
            .map(|[high, low]| (high << 4 | low) as u8)
            .collect();
        Self::from_bytes(&bytes).map_err(|_| {
            Error::new(ErrorKind::Invalid, "expected a key of 32, 48 or 64 hexadecimal digits")
        })
    }

    /// Encrypts `content` under a fresh random counter, which comes first in the result.
    ///
    /// # Errors
    ///
    /// If the feature `aes` is off, or the system has no random numbers.
    pub fn encrypt(&self, content: &[u8]) -> Result<Vec<u8>, Error> {
        let counter = random_counter()?;
        let mut stored = [&counter, content].concat();
        self.apply(&counter, &mut stored[COUNTER_BYTES..])?;
        Ok(stored)
    }

    /// Undoes [`encrypt`](Self::encrypt). A wrong key gives wrong bytes, and no error.
    ///
    /// # Errors
    ///
    /// If the feature `aes` is off, or `stored` is too short to hold the counter.
    pub fn decrypt(&self, stored: &[u8]) -> Result<Vec<u8>, Error> {
        let too_short = || Error::new(ErrorKind::Invalid, "it is too short to be encrypted");
        let (counter, encrypted) = stored.split_first_chunk().ok_or_else(too_short)?;
        let mut content = encrypted.to_vec();
        self.apply(counter, &mut content).map(|()| content)
    }

    #[cfg(feature = "aes")]
    fn apply(&self, counter: &[u8; COUNTER_BYTES], bytes: &mut [u8]) -> Result<(), Error> {
        use ctr::Ctr128BE;
        use ctr::cipher::{KeyIvInit, StreamCipher};

        fn with<C: KeyIvInit + StreamCipher>(
            key: &[u8],
            counter: &[u8],
            bytes: &mut [u8],
        ) -> Option<()> {
            C::new_from_slices(key, counter).ok()?.try_apply_keystream(bytes).ok()
        }
        let applied = match self.0.len() {
            16 => with::<Ctr128BE<aes::Aes128>>(&self.0, counter, bytes),
            24 => with::<Ctr128BE<aes::Aes192>>(&self.0, counter, bytes),
            _ => with::<Ctr128BE<aes::Aes256>>(&self.0, counter, bytes),
        };
        applied.ok_or_else(|| Error::new(ErrorKind::TooBig, "the cipher's counter has run out"))
    }

    #[cfg(not(feature = "aes"))]
    fn apply(&self, _: &[u8; COUNTER_BYTES], _: &mut [u8]) -> Result<(), Error> {
        Err(Error::unsupported("aes"))
    }
}

#[cfg(feature = "aes")]
fn random_counter() -> Result<[u8; COUNTER_BYTES], Error> {
    let mut counter = [0; COUNTER_BYTES];
    getrandom::fill(&mut counter).map_err(|cause| Error::new(ErrorKind::System, cause))?;
    Ok(counter)
}

#[cfg(not(feature = "aes"))]
fn random_counter() -> Result<[u8; COUNTER_BYTES], Error> {
    Err(Error::unsupported("aes"))
}

/// Shows only the size, so that the key stays out of logs.
impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Key({} bits)", 8 * self.0.len())
    }
}
