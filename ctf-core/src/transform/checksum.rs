use std::vec::Vec;

use super::Error;

/// How a packet's content is summed. The discriminant is the packet's `checksum_scheme`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Checksum {
    /// MD5.
    Md5 = 1,
    /// SHA-1.
    Sha1 = 2,
    /// CRC-32, as in IEEE 802.3.
    Crc32 = 3,
}

impl Checksum {
    /// Returns the algorithm for a `checksum_scheme`, or `None` if the scheme is 0 or unknown.
    pub fn from_scheme(scheme: u64) -> Option<Self> {
        [Self::Md5, Self::Sha1, Self::Crc32].into_iter().find(|&it| it as u64 == scheme)
    }

    /// What a checksum field of `size_bytes` holds for `content`, most significant byte first:
    /// the leading bytes of a digest, or the CRC as a number.
    ///
    /// # Errors
    ///
    /// If the algorithm's feature is off.
    pub fn field(self, content: &[u8], size_bytes: usize) -> Result<Vec<u8>, Error> {
        let mut sum = self.sum(content)?;
        // A CRC is a number, so it is truncated or padded at its most significant end.
        let turn = |sum: &mut Vec<u8>| (self == Self::Crc32).then(|| sum.reverse());
        turn(&mut sum);
        sum.resize(size_bytes, 0);
        turn(&mut sum);
        Ok(sum)
    }

    #[allow(unused_variables, reason = "a build may have none of the features")]
    fn sum(self, content: &[u8]) -> Result<Vec<u8>, Error> {
        match self {
            #[cfg(feature = "md5")]
            Self::Md5 => Ok(<md5::Md5 as md5::Digest>::digest(content).to_vec()),
            #[cfg(not(feature = "md5"))]
            Self::Md5 => Err(Error::unsupported("md5")),
            #[cfg(feature = "sha1")]
            Self::Sha1 => Ok(<sha1::Sha1 as sha1::Digest>::digest(content).to_vec()),
            #[cfg(not(feature = "sha1"))]
            Self::Sha1 => Err(Error::unsupported("sha1")),
            #[cfg(feature = "crc32")]
            Self::Crc32 => Ok(crc32fast::hash(content).to_be_bytes().to_vec()),
            #[cfg(not(feature = "crc32"))]
            Self::Crc32 => Err(Error::unsupported("crc32")),
        }
    }
}
