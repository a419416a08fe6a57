//! One quick pass before the grammar: blanks out comments, bounds the nesting, and cuts the text
//! into top-level declarations. Parsing those one at a time bounds memory, and lets one run
//! report several errors.

use crate::Limits;
use crate::declared::too_deep;
use crate::diagnostic::{Fault, Result, Span};

/// A block, an enum's container and a parenthesised value add brackets that are not type levels.
const EXTRA_BRACKETS: u64 = 4;

/// The bytes that [`scan`] must look at. A table finds them sooner than comparisons do.
static IS_SPECIAL: [bool; 256] = {
    let (mut table, mut byte) = ([true; 256], 0u8);
    while byte < 0xc0 {
        table[byte as usize] = matches!(byte, 0 | b'\t'..=b'\x0c' | b'"' | b'#' | b'\''..=b')' | b'/' | b';' | b'[' | b']' | b'_' | b'{' | b'}');
        byte += 1;
    }
    table
};

#[derive(Debug)]
pub(super) struct Split {
    /// The text with every comment and all white space as spaces, at the same offsets.
    pub(super) code: String,
    /// A copy of `code` with `0` in place of everything that does not affect the parse: digits,
    /// quoted text, and the letters after an underscore, since no keyword has one.
    pub(super) masked: Vec<u8>,
    pub(super) declarations: Vec<Span>,
}

pub(super) fn split(text: &str, limits: &Limits) -> Result<Split> {
    let (mut declarations, mut to_mask) = Default::default();
    let code = scan(text, limits, &mut declarations, &mut to_mask)?;
    let mut masked: Vec<_> =
        code.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte }).collect();
    to_mask.into_iter().for_each(|span| masked[span].fill(b'0'));
    Ok(Split { code, masked, declarations })
}

/// Where the last whole declaration ends, if the text ends inside the one after it.
pub(crate) fn end_before_cut(text: &str, limits: &Limits) -> Option<usize> {
    let mut declarations = Vec::new();
    let fault = scan(text, limits, &mut declarations, &mut Vec::new()).err();
    let end = declarations.iter().map(|it| it.end).rfind(|&end| text[..end].ends_with(';'))?;
    let rest = text[end..].trim_start();
    // A forgotten bracket is also never closed, but unlike a cut it has more blocks after it.
    let is_one_block = !rest.contains("\nevent");
    let is_open = fault.is_none_or(|fault| fault.is_cut());
    (!rest.is_empty() && is_one_block && is_open).then_some(end)
}

/// Returns the code, and collects the declarations and the spans to mask. What was collected before
/// an error is kept.
fn scan(
    text: &str,
    limits: &Limits,
    declarations: &mut Vec<Span>,
    to_mask: &mut Vec<Span>,
) -> Result<String> {
    let mut code = text.as_bytes().to_vec();
    let mut open: Vec<usize> = Vec::new();
    let next_start = |code: &[u8], declarations: &[Span]| {
        let end = declarations.last().map_or(0, |last| last.end);
        Some(end + code[end..].iter().position(|&byte| byte != b' ')?)
    };
    let mut at = 0;
    while let Some(plain) = code[at..].iter().position(|&byte| IS_SPECIAL[usize::from(byte)]) {
        at += plain;
        let here = at..at + 1;
        match code[at] {
            b'\t' | b'\n' | b'\x0b' | b'\x0c' => code[at] = b' ',
            b'/' | 0xc0.. => {
                if let Some(length) = blank_length(text, at)? {
                    code[at..at + length].fill(b' ');
                    at += length - 1;
                }
            }
            b'_' => {
                let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
                at += code[here.end..].iter().take_while(is_name).count();
                to_mask.push(here.end..at + 1);
            }
            b'"' | b'\'' => {
                at = closing_quote(&code, at)?;
                to_mask.push(here.end..at);
            }
            b'{' | b'(' | b'[' if open.len() as u64 >= limits.depth + EXTRA_BRACKETS => {
                return Err(too_deep(&here, limits));
            }
            b'{' | b'(' | b'[' => open.push(at),
            b'}' | b')' | b']' => check_closes(&code, open.pop(), here)?,
            b';' if open.is_empty() => {
                declarations.push(next_start(&code, declarations).unwrap_or(at)..at + 1);
            }
            b'#' => {
                return Err(Fault::new(&here, "TSDL has no preprocessor")
                    .help("comments start with `//` or `/*`"));
            }
            0 => return Err(nul(at)),
            _ => {}
        }
        at += 1;
    }
    if let Some(&at) = open.last() {
        let bracket = char::from(code[at]);
        let message = format!("this `{bracket}` is never closed");
        return Err(Fault::new(&(at..at + 1), message).cut(true));
    }
    let start = next_start(&code, declarations);
    // Whole characters were replaced, so the text is still valid.
    let code = String::from_utf8(code).map_err(Fault::placeless)?;
    declarations.extend(start.map(|start| start..code.trim_end().len()));
    Ok(code)
}

/// The length of the comment or the white space beyond ASCII at `at`, if there is one.
fn blank_length(text: &str, at: usize) -> Result<Option<usize>> {
    Ok(match text.as_bytes()[at..] {
        [b'/', b'/', ..] => Some(text[at..].find('\n').unwrap_or(text.len() - at)),
        [b'/', b'*', ..] => match text[at + 2..].find("*/") {
            Some(inside) => Some(inside + 4),
            None => {
                return Err(Fault::new(&(at..at + 2), "this comment is never closed").cut(true));
            }
        },
        // Pasted text brings no-break spaces, and joined files bring byte order marks.
        [0xc0..=0xff, ..] => {
            let blank = |c: &char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}');
            text[at..].chars().next().filter(blank).map(char::len_utf8)
        }
        _ => None,
    })
}

fn closing_quote(code: &[u8], opening: usize) -> Result<usize> {
    let mut at = opening + 1;
    loop {
        match code.get(at) {
            Some(&byte) if byte == code[opening] => return Ok(at),
            Some(b'\\') => at += 2,
            Some(0) => return Err(nul(at)),
            end @ (Some(b'\n') | None) => {
                let message = "this quote is not closed on its line";
                return Err(Fault::new(&(opening..opening + 1), message).cut(end.is_none()));
            }
            Some(_) => at += 1,
        }
    }
}

fn check_closes(code: &[u8], opening: Option<usize>, here: Span) -> Result<()> {
    let found = char::from(code[here.start]);
    let Some(opening) = opening else {
        return Err(Fault::new(&here, format_args!("this `{found}` closes nothing")));
    };
    let wanted = match code[opening] {
        b'{' => '}',
        b'(' => ')',
        _ => ']',
    };
    if found == wanted {
        return Ok(());
    }
    Err(Fault::new(&here, format_args!("expected `{wanted}`, found `{found}`"))
        .related(&(opening..opening + 1), "to close this"))
}

fn nul(at: usize) -> Fault {
    Fault::new(&(at..at + 1), "the text holds a NUL character")
}
