use std::boxed::Box;
use std::io::{self, Read};
use std::vec::Vec;

use super::{Error, ErrorKind};

/// How a packet's content is compressed: as one whole stream of a format. The discriminant is
/// the packet's `compression_scheme`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compression {
    /// bzip2.
    Bzip2 = 1,
    /// gzip.
    Gzip = 2,
    /// xz.
    Xz = 3,
}

type Reader<'a> = Box<dyn Read + 'a>;

impl Compression {
    /// Returns the algorithm for a `compression_scheme`, or `None` if the scheme is 0 or unknown.
    pub fn from_scheme(scheme: u64) -> Option<Self> {
        [Self::Bzip2, Self::Gzip, Self::Xz].into_iter().find(|&it| it as u64 == scheme)
    }

    /// Compresses `content`.
    ///
    /// # Errors
    ///
    /// If the algorithm's feature is off.
    pub fn compress(self, content: &[u8]) -> Result<Vec<u8>, Error> {
        let mut stored = Vec::new();
        self.encoder(content)?.read_to_end(&mut stored).map_err(|cause| self.invalid(&cause))?;
        Ok(stored)
    }

    /// Appends what `stored` decompresses to, if that is at most `max_bytes`.
    ///
    /// # Errors
    ///
    /// If the stream is not valid or too big, or the algorithm's feature is off.
    pub fn decompress(
        self,
        stored: &[u8],
        max_bytes: u64,
        content: &mut Vec<u8>,
    ) -> Result<(), Error> {
        let read =
            self.decoder(stored, max_bytes)?.take(max_bytes.saturating_add(1)).read_to_end(content);
        match read.map_err(|cause| self.invalid(&cause))? as u64 {
            size_bytes if size_bytes <= max_bytes => Ok(()),
            _ => Err(Error::new(
                ErrorKind::TooBig,
                format_args!("it decompresses to over {max_bytes} bytes"),
            )),
        }
    }

    fn invalid(self, cause: &io::Error) -> Error {
        let name = ["bzip2", "gzip", "xz"][self as usize - 1];
        Error::new(ErrorKind::Invalid, format_args!("it is not valid {name}: {cause}"))
    }

    #[allow(unused_variables, reason = "a build may have none of the features")]
    fn encoder(self, content: &[u8]) -> Result<Reader<'_>, Error> {
        match self {
            #[cfg(feature = "bzip2")]
            Self::Bzip2 => {
                Ok(Box::new(bzip2::bufread::BzEncoder::new(content, Default::default())))
            }
            #[cfg(not(feature = "bzip2"))]
            Self::Bzip2 => Err(Error::unsupported("bzip2")),
            #[cfg(feature = "gzip")]
            Self::Gzip => {
                Ok(Box::new(flate2::bufread::GzEncoder::new(content, Default::default())))
            }
            #[cfg(not(feature = "gzip"))]
            Self::Gzip => Err(Error::unsupported("gzip")),
            #[cfg(feature = "xz")]
            Self::Xz => Ok(Box::new(io::Cursor::new(xz(content).map_err(|it| self.invalid(&it))?))),
            #[cfg(not(feature = "xz"))]
            Self::Xz => Err(Error::unsupported("xz")),
        }
    }

    #[allow(unused_variables, reason = "a build may have none of the features")]
    fn decoder(self, stored: &[u8], max_bytes: u64) -> Result<Reader<'_>, Error> {
        match self {
            #[cfg(feature = "bzip2")]
            Self::Bzip2 => Ok(Box::new(bzip2::bufread::BzDecoder::new(stored))),
            #[cfg(not(feature = "bzip2"))]
            Self::Bzip2 => Err(Error::unsupported("bzip2")),
            #[cfg(feature = "gzip")]
            Self::Gzip => Ok(Box::new(flate2::bufread::GzDecoder::new(stored))),
            #[cfg(not(feature = "gzip"))]
            Self::Gzip => Err(Error::unsupported("gzip")),
            #[cfg(feature = "xz")]
            Self::Xz => Ok(Box::new(xz_decoder(stored, max_bytes))),
            #[cfg(not(feature = "xz"))]
            Self::Xz => Err(Error::unsupported("xz")),
        }
    }
}

#[cfg(feature = "xz")]
fn xz(content: &[u8]) -> io::Result<Vec<u8>> {
    // The higher presets differ mostly by dictionaries that are far bigger than a packet.
    let mut writer = lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(1))?;
    io::Write::write_all(&mut writer, content)?;
    writer.finish()
}

#[cfg(feature = "xz")]
fn xz_decoder(stored: &[u8], max_bytes: u64) -> impl Read {
    // The stream's header chooses the dictionary; `xz -9` asks for 64 MiB.
    let limit_kib = (max_bytes / 1024).clamp(80 * 1024, u32::MAX.into()) as u32;
    lzma_rust2::XzReader::new_mem_limit(stored, false, limit_kib)
}
