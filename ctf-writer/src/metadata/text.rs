//! Spells names and strings for TSDL and JSON.

use core::fmt::{self, Display, Write};

use ctf_core::__private::Mapped;

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "align", "callsite", "char", "clock", "const", "double", "enum", "env", "event", "float",
    "floating_point", "int", "integer", "long", "short", "signed", "stream", "string", "struct",
    "trace", "typealias", "typedef", "unsigned", "variant", "void",
];

pub(super) fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && is_word(name)
}

/// Returns whether `name` would be an identifier with an underscore before it.
pub(super) fn is_word(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Whether TSDL spells both names alike.
pub(crate) fn are_alike(a: &str, b: &str) -> bool {
    Mapped(a).chars().eq(Mapped(b).chars())
}

/// Returns whether `name` is a valid field name in CTF 1.6. That version cannot escape a leading
/// digit, or a keyword that starts a type.
pub(super) fn is_old_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && !["const", "enum", "struct", "typealias", "variant"].contains(&name)
}

/// Returns whether TSDL 1.8 can spell `name` without a leading underscore.
pub(super) fn is_plain(name: &str) -> bool {
    Mapped(name).chars().next().is_some_and(|c| c.is_ascii_alphabetic())
        && !KEYWORDS.iter().any(|keyword| are_alike(keyword, name))
}

/// A name in TSDL 1.8, whose readers drop one underscore from the start.
pub(super) fn escaped(name: &str) -> impl Display {
    from_fn(move |f| write!(f, "{}{}", if is_plain(name) { "" } else { "_" }, Mapped(name)))
}

/// A string of TSDL.
pub(super) fn quoted(text: impl Display) -> impl Display {
    string(text, |f, byte| write!(f, "\\{byte:03o}"))
}

/// A string of JSON.
pub(super) fn json(text: impl Display) -> impl Display {
    string(text, |f, byte| write!(f, "\\u{byte:04x}"))
}

/// The same as `fmt::from_fn`, which Rust 1.88 lacks.
pub(crate) fn from_fn(show: impl Fn(&mut fmt::Formatter<'_>) -> fmt::Result) -> impl Display {
    struct Shown<F>(F);
    impl<F: Fn(&mut fmt::Formatter<'_>) -> fmt::Result> Display for Shown<F> {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            self.0(f)
        }
    }
    Shown(show)
}

type Control = fn(&mut fmt::Formatter<'_>, u8) -> fmt::Result;

fn string(text: impl Display, control: Control) -> impl Display {
    struct Escaper<'a, 'f>(&'a mut fmt::Formatter<'f>, Control);
    impl Write for Escaper<'_, '_> {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            text.chars().try_for_each(|c| match c {
                '"' | '\\' => write!(self.0, "\\{c}"),
                _ if c.is_ascii_control() => self.1(self.0, c as u8),
                _ => self.0.write_char(c),
            })
        }
    }
    from_fn(move |f| {
        f.write_char('"')?;
        write!(Escaper(f, control), "{text}")?;
        f.write_char('"')
    })
}
