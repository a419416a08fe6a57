use std::collections::BTreeMap;
use std::vec::Vec;

use super::Record;
use crate::error::Cause;
use crate::{BlobType, Body, Error, Limits, Text};

/// About what the map and the allocator add to each blob.
const ENTRY_BYTES: usize = 96;

/// Joins the chunks of each blob. A [`Reader`](super::Reader) leaves that to this type, so that its
/// own memory does not grow with the trace.
#[derive(Debug, Default)]
pub struct Blobs {
    by_name: BTreeMap<Vec<u8>, (BlobType, Vec<u8>)>,
    size_bytes: usize,
    limits: Limits,
}

impl Blobs {
    /// Creates an empty set of blobs, whose total size is bounded by the limit `blob_bytes`.
    #[must_use]
    pub fn new(limits: Limits) -> Self {
        Self { limits, ..Self::default() }
    }

    /// Appends a [`Body::Blob`] to the blob of its name, and ignores any other record.
    ///
    /// # Errors
    ///
    /// If the chunk would exceed the limit. The chunk is then left out.
    pub fn add(&mut self, record: &Record<'_>) -> Result<(), Error> {
        let Body::Blob { name, blob_type, payload } = *record.body() else { return Ok(()) };
        let entry_bytes =
            if self.by_name.contains_key(name.0) { 0 } else { ENTRY_BYTES + name.0.len() };
        let size_bytes = self.size_bytes + entry_bytes + payload.len();
        if size_bytes > self.limits.blob_bytes {
            let cause = Cause::Limit { name: "blob_bytes", bytes: self.limits.blob_bytes };
            return Err(Error::new(cause, record.offset_bytes()));
        }
        self.size_bytes = size_bytes;
        self.by_name.entry(name.0.into()).or_insert((blob_type, Vec::new())).1.extend(payload);
        Ok(())
    }

    /// The blob of this name so far.
    pub fn get<'a>(&self, name: impl Into<Text<'a>>) -> Option<&[u8]> {
        self.by_name.get(name.into().0).map(|(_, payload)| &payload[..])
    }

    /// Each blob's name, the type of its first chunk, and its bytes, in the order of the names.
    pub fn iter(&self) -> impl Iterator<Item = (Text<'_>, BlobType, &[u8])> {
        self.by_name
            .iter()
            .map(|(name, (blob_type, payload))| (Text(name), *blob_type, &payload[..]))
    }
}
