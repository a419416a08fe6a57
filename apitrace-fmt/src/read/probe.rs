//! Tells traces from other files by their content, because every gzip file has the same magic
//! number and Brotli has none.

use std::io::Read;

use super::decode::Decoder;
use crate::codes::{event, since};
use crate::{Container, Error, ErrorKind, Limits};

/// A sample of this size contains most byte values if it is compressed data, unlike text and most
/// binary records.
const NOISE_BYTES: usize = 4096;
const NOISE_VALUES: usize = 200;

/// The container of the trace that starts with `prefix`, or `None` if it does not look like one.
///
/// Pass the first 4 KiB. Brotli and zstd may unpack nothing from so little. The answer is then a
/// guess, which [`Reader::new`](super::Reader::new) will confirm or reject.
#[must_use]
pub fn detect(prefix: &[u8]) -> Option<Container> {
    let container = Container::of(prefix);
    if container == Container::Snappy {
        // A chunk is far shorter than 16 MiB, and text that starts with "at" has no zero byte.
        return (prefix.get(5) == Some(&0)).then_some(container);
    }
    let mut decoder = Decoder::new(prefix, Limits::new().with_max_table_bytes(1 << 20)).ok()?;
    let likely = match decoder.input.at_end() {
        Ok(_) => starts_like_trace(&mut decoder).unwrap_or(false),
        Err(error) if error.kind() != ErrorKind::Cut => false,
        Err(_) => {
            container == Container::Zstd || container == Container::Brotli && is_noise(prefix)
        }
    };
    likely.then_some(container)
}

/// Whether a header is followed by a call of a function with a sensible name, or by nothing.
fn starts_like_trace(decoder: &mut Decoder<impl Read>) -> Result<bool, Error> {
    let header = match decoder.header() {
        // The properties may not fit in the prefix. If any text was counted, the versions before it
        // were valid.
        Err(error) if error.kind() == ErrorKind::Cut => return Ok(decoder.table_bytes > 0),
        header => header?,
    };
    let has_properties = header.version >= since::PROPERTIES;
    match first_function_is_sensible(decoder) {
        Err(error) if error.kind() == ErrorKind::Cut => Ok(has_properties),
        sensible => sensible,
    }
}

fn first_function_is_sensible(decoder: &mut Decoder<impl Read>) -> Result<bool, Error> {
    if decoder.input.byte()? != event::ENTER {
        return Ok(false);
    }
    if decoder.version >= since::THREADS {
        decoder.input.uint()?;
    }
    let position = decoder.function()?;
    let name = decoder.signatures.functions[position as usize].name();
    Ok(!name.is_empty() && name.bytes().all(|byte| byte.is_ascii_graphic()))
}

fn is_noise(prefix: &[u8]) -> bool {
    let mut seen = [false; 256];
    prefix.iter().for_each(|&byte| seen[usize::from(byte)] = true);
    prefix.len() >= NOISE_BYTES && seen.iter().filter(|&&seen| seen).count() >= NOISE_VALUES
}
