//! The lossless text form, which is JSON Lines with one call a line. docs/apitrace.md defines it.

mod declarations;
mod import;
mod json;
mod values;

use std::collections::HashSet;

pub(crate) use import::import;

/// The version of the text form, which its first line gives.
pub(crate) const TEXT_VERSION: u64 = 1;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Whether `head` looks like JSON. No trace starts with a brace: in Brotli, that byte is a complete
/// and empty stream.
pub(crate) fn is_json(head: &[u8]) -> bool {
    let text = head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(head);
    text.trim_ascii_start().starts_with(b"{") && !text.contains(&0)
}

/// Whether `head` is the start of this text, and not of other JSON.
pub(crate) fn has_header(head: &[u8]) -> bool {
    let text = String::from_utf8_lossy(head);
    is_json(head) && text.contains("\"apitrace\"") && text.contains("\"text_version\"")
}

/// The keys for parameters or members: their names, or `#INDEX` where a name would not be unique.
pub(crate) fn keys(names: &[String]) -> Vec<String> {
    let mut seen = HashSet::new();
    let key = |(index, name): (usize, &String)| {
        let usable = !name.is_empty() && !name.starts_with('#') && seen.insert(name.clone());
        if usable { name.clone() } else { format!("#{index}") }
    };
    names.iter().enumerate().map(key).collect()
}
