//! Spells the names that are not valid identifiers in TSDL.

use core::fmt::{self, Display, Write};

/// A field's name as TSDL has it: `_` for each ASCII character that no identifier has, and `u` and
/// the code in hexadecimal for each character beyond ASCII.
#[derive(Clone, Copy, Debug)]
pub struct Mapped<'a>(pub &'a str);

impl Mapped<'_> {
    pub fn chars(self) -> impl Iterator<Item = char> {
        self.0.chars().flat_map(|c| {
            let is_kept = |it: &char| it.is_ascii_alphanumeric();
            let code = c.escape_unicode().filter(is_kept).filter(move |_| !c.is_ascii());
            c.is_ascii().then_some(if is_kept(&c) { c } else { '_' }).into_iter().chain(code)
        })
    }
}

impl Display for Mapped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.chars().try_for_each(|c| f.write_char(c))
    }
}
