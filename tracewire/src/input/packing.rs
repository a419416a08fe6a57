//! Tells which files have to be unpacked before they can be read.

use super::compression::{Compression, unpack_head};
use crate::Format;
use crate::input::formats::judge;

#[derive(Clone, Copy, Debug)]
pub(super) enum Packing {
    Tar(Option<Compression>),
    Zip,
    /// A single compressed file.
    Compressed(Compression),
}

impl Packing {
    /// Returns `None` if a reader can take the file as it is. The readers of FXT and apitrace
    /// decompress as they go. `format` is the format of the content, if that is known.
    pub(super) fn of(head: &[u8], format: Option<Format>) -> Option<Self> {
        let (compression, content) = (Compression::of(head), unpack_head(head));
        let is_zip = content.starts_with(b"PK\x03\x04");
        if content.get(257..262) == Some(b"ustar") {
            return Some(Self::Tar(compression));
        }
        let Some(compression) = compression else { return is_zip.then_some(Self::Zip) };
        let has_to_be_unpacked = match format {
            // A stream without a magic number may look compressed by chance, but then nothing can
            // be unpacked from it.
            Some(Format::Ctf | Format::Xray) => !content.is_empty(),
            _ if is_zip || Compression::of(&content).is_some() => true,
            _ => judge(head).is_none() && judge(&content).is_some(),
        };
        has_to_be_unpacked.then_some(Self::Compressed(compression))
    }
}
