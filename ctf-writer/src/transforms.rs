//! Compresses, encrypts and sums the packets of CTF 1.6.

use std::borrow::Cow;
use std::vec::Vec;

use ctf_core::{ByteOrder, transform};

use crate::{Checksum, Compression, Error, ErrorKind, Key, Version};

/// `K` is a key, or a reference to one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Transforms<K> {
    pub(crate) compression: Option<Compression>,
    pub(crate) key: Option<K>,
    pub(crate) checksum: Option<Checksum>,
}

impl Transforms<&Key> {
    /// Validates the transforms and returns an owned copy, or `None` if there are none.
    pub(crate) fn checked(self, version: Version) -> Result<Option<Transforms<Key>>, Error> {
        let Self { compression, key, checksum } = self;
        if (compression, key, checksum) == (None, None, None) {
            return Ok(None);
        }
        if version != Version::V1_6 {
            let what = "only CTF 1.6 has packets that are compressed, encrypted or summed";
            return Err(Error::new(ErrorKind::Inexpressible, what));
        }
        // A trial, so that a missing feature shows before anything is written.
        let owned = Transforms { compression, key: key.cloned(), checksum };
        owned.content(&[]).map(|_| Some(owned))
    }
}

impl Transforms<Key> {
    /// Returns the size of the checksum field, which holds a whole digest.
    pub(crate) fn checksum_bytes(&self) -> usize {
        match self.checksum {
            Some(Checksum::Md5) => 16,
            Some(Checksum::Sha1) => 20,
            _ => 4,
        }
    }

    /// The packet with its content transformed, and its schemes and checksum filled in.
    pub(crate) fn apply(
        &self,
        packet: &[u8],
        schemes_offset: usize,
        content_offset: usize,
        order: ByteOrder,
    ) -> Result<Vec<u8>, Error> {
        let (head, content) = packet.split_at(content_offset);
        let (content, mut sum) = self.content(content)?;
        if self.checksum == Some(Checksum::Crc32) && order == ByteOrder::Little {
            sum.reverse();
        }
        let (compression, checksum) =
            (self.compression.map(|it| it as u8), self.checksum.map(|it| it as u8));
        let schemes = [compression.unwrap_or(0), self.key.is_some().into(), checksum.unwrap_or(0)];
        let (fields, mut stored) = ([&schemes, &*sum].concat(), [head, &content].concat());
        stored[schemes_offset..][..fields.len()].copy_from_slice(&fields);
        Ok(stored)
    }

    /// The content as stored, and its sum.
    fn content(&self, content: &[u8]) -> Result<(Vec<u8>, Vec<u8>), Error> {
        let failed = |cause: transform::Error| Error::worded(ErrorKind::Inexpressible, cause);
        let mut content = Cow::Borrowed(content);
        if let Some(compression) = self.compression {
            content = compression.compress(&content).map_err(failed)?.into();
        }
        if let Some(key) = &self.key {
            content = key.encrypt(&content).map_err(failed)?.into();
        }
        let sum = self.checksum.map(|checksum| checksum.field(&content, self.checksum_bytes()));
        Ok((content.into_owned(), sum.transpose().map_err(failed)?.unwrap_or_default()))
    }
}
