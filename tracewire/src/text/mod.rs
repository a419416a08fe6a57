//! Text for people: the pieces that every format's printer is made of.

mod buffered;
mod float;
mod line;
mod numbers;
mod options;
mod pen;
mod piece;
mod short;

use std::borrow::Cow;

pub(crate) use buffered::Buffered;
pub(crate) use float::push_general;
pub(crate) use line::event_line;
pub(crate) use numbers::{
    push_decimal, push_fraction, push_hex, push_seconds, push_signed, push_unsigned,
};
pub use options::{ClockStyle, PrintOptions};
pub(crate) use pen::{Out, Page, Pen};
pub(crate) use piece::Piece;
pub(crate) use short::Short;

/// `text` with its control characters spelled out, so that a trace cannot steer a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    let spell = |c: char| if c.is_control() { c.escape_default().collect() } else { c.to_string() };
    text.chars().map(spell).collect()
}
