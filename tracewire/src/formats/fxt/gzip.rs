//! The gzip wrapping that Fuchsia's tools and Perfetto put around a trace.

use std::borrow::Cow;
use std::io::{self, Read};

use flate2::read::MultiGzDecoder;

pub(super) const LIMIT: &str = "decompressed-bytes";
const DEFAULT_LIMIT_BYTES: u64 = 1 << 40;
const HEAD_BYTES: u64 = 4096;

pub(super) fn is_gzip(head: &[u8]) -> bool {
    head.starts_with(&[0x1f, 0x8b, 0x08])
}

/// The first bytes of the trace, from the first bytes of a file that may be gzipped.
pub(super) fn unpack_head(head: &[u8]) -> Cow<'_, [u8]> {
    if !is_gzip(head) {
        return head.into();
    }
    let mut unpacked = Vec::new();
    // The head is a cut stream, so an error is expected; what came before it is kept.
    _ = MultiGzDecoder::new(head).take(HEAD_BYTES).read_to_end(&mut unpacked);
    unpacked.into()
}

pub(super) fn unpack(
    packed: Box<dyn Read + Send>,
    limit_bytes: Option<u64>,
) -> Box<dyn Read + Send> {
    let limit_bytes = limit_bytes.unwrap_or(DEFAULT_LIMIT_BYTES);
    Box::new(Unpacker { decoder: MultiGzDecoder::new(packed).take(limit_bytes), limit_bytes })
}

struct Unpacker {
    decoder: io::Take<MultiGzDecoder<Box<dyn Read + Send>>>,
    limit_bytes: u64,
}

impl Read for Unpacker {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let explain = |cause: io::Error| {
            io::Error::new(cause.kind(), format!("the gzip stream is cut or damaged ({cause})"))
        };
        if self.decoder.limit() == 0 && self.decoder.get_mut().read(&mut [0]).map_err(explain)? > 0
        {
            let limit = self.limit_bytes;
            return Err(io::Error::other(format!(
                "the trace is over the limit `{LIMIT}` of {limit}"
            )));
        }
        self.decoder.read(buffer).map_err(explain)
    }
}
