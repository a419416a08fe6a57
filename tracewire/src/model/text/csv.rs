//! Cells of CSV, as RFC 4180 has them.

/// Appends valid UTF-8 `text` as a cell. Empty text is quoted, since a bare empty cell is a null.
///
/// A spreadsheet runs a cell that starts like a formula, in quotes or not, so such text gets a `'`
/// in front. Text that starts with `'` gets one too, so that removing a leading `'` always restores
/// the text.
pub(crate) fn push_text(out: &mut Vec<u8>, text: &[u8]) {
    let is_formula =
        matches!(text.first(), Some(b'\t' | b'\r' | b'\n' | b'\'')) || starts_like_formula(text);
    if !is_formula && !text.is_empty() && !needs_quotes(text) {
        return out.extend_from_slice(text);
    }
    out.push(b'"');
    out.extend(is_formula.then_some(b'\''));
    for part in text.split_inclusive(|&byte| byte == b'"') {
        out.extend_from_slice(part);
        out.extend(part.ends_with(b"\"").then_some(b'"'));
    }
    out.push(b'"');
}

#[inline]
pub(crate) fn starts_like_formula(text: &[u8]) -> bool {
    matches!(text.trim_ascii_start().first(), Some(b'=' | b'+' | b'-' | b'@'))
}

/// Some spreadsheets split at semicolons and tabs too.
#[inline]
pub(crate) fn needs_quotes(text: &[u8]) -> bool {
    text.iter().any(|byte| matches!(byte, b',' | b';' | b'"' | b'\t' | b'\r' | b'\n'))
}
