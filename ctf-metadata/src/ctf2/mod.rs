//! CTF 2 metadata: a sequence of JSON fragments (CTF2-SPEC-2.0).

mod field_class;
mod fragments;
mod json;
mod print;

use trace_bits::ByteOrder::{self, Big, Little};

use crate::declared::too_deep;
use crate::diagnostic::{Fault, Result};
use crate::source::RECORD_SEPARATOR;
use crate::{Encoding, Limits, Metadata};
use fragments::Fragments;
use json::Json;

const BYTE_ORDERS: [(&str, ByteOrder); 2] = [("little-endian", Little), ("big-endian", Big)];
const ENCODINGS: [(&str, Encoding); 5] = [
    ("utf-8", Encoding::Utf8),
    ("utf-16le", Encoding::Utf16(Little)),
    ("utf-16be", Encoding::Utf16(Big)),
    ("utf-32le", Encoding::Utf32(Little)),
    ("utf-32be", Encoding::Utf32(Big)),
];
const DEFAULT_MEDIA_TYPE: &str = "application/octet-stream";

/// The attribute namespace in which babeltrace keeps the log level and the EMF URI.
const BABELTRACE_NAMESPACE: &str = "babeltrace.org,2020";
/// The attribute namespace in which LTTng keeps them.
const LTTNG_NAMESPACE: &str = "lttng.org,2009";
const LOG_LEVELS: [&str; 15] = [
    "emergency",
    "alert",
    "critical",
    "error",
    "warning",
    "notice",
    "info",
    "debug:system",
    "debug:program",
    "debug:process",
    "debug:module",
    "debug:unit",
    "debug:function",
    "debug:line",
    "debug",
];

/// Where the last whole fragment ends, if the text ends inside the one after it.
pub(crate) fn end_before_cut(text: &str) -> Option<usize> {
    let end = text.rfind(RECORD_SEPARATOR)?;
    Json::first(&text[end + 1..], 0).is_err_and(|fault| fault.is_cut()).then_some(end)
}

pub(crate) fn compile(text: &str, limits: &Limits) -> Result<Metadata> {
    let mut fragments = Fragments::new(limits);
    let mut rest = text;
    for number in 1.. {
        // Editors drop the separator, and nothing depends on it.
        rest = rest.trim_start_matches(|c: char| c == RECORD_SEPARATOR || c.is_whitespace());
        if rest.is_empty() {
            break;
        }
        let added = Json::first(rest, text.len() - rest.len()).and_then(|(json, length)| {
            // A struct takes three levels of JSON, and a few more lie around and inside the types.
            if json.depth() > 3 * limits.depth + 8 {
                return Err(too_deep(&json.span(), limits));
            }
            fragments.add(json).map(|()| length)
        });
        rest = &rest[added.map_err(|fault| fault.within(format_args!("fragment {number}")))?..];
    }
    if fragments.trace.streams.is_empty() {
        return Err(Fault::placeless("the metadata has no data stream class"));
    }
    Ok(fragments.trace)
}
