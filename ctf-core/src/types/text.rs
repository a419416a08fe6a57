#[cfg(feature = "alloc")]
use alloc::{borrow::Cow, string::String};
use core::fmt::{self, Write};
use core::str::FromStr;

use super::prelude::*;

/// Text that need not be valid UTF-8, such as a Linux process name.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RawStr<'a>(&'a [u8]);

impl<'a> RawStr<'a> {
    /// The text that has these bytes, without a terminator.
    pub const fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// The bytes.
    pub const fn as_bytes(self) -> &'a [u8] {
        self.0
    }

    /// The text, if it is valid UTF-8.
    pub fn to_str(self) -> Option<&'a str> {
        str::from_utf8(self.0).ok()
    }
}

impl<'a> From<&'a str> for RawStr<'a> {
    fn from(text: &'a str) -> Self {
        Self(text.as_bytes())
    }
}

impl PartialEq<&str> for RawStr<'_> {
    fn eq(&self, other: &&str) -> bool {
        self.0 == other.as_bytes()
    }
}

/// Shows U+FFFD for what is not valid.
impl fmt::Display for RawStr<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(text) = self.to_str() {
            return f.pad(text);
        }
        self.0.utf8_chunks().try_for_each(|chunk| {
            f.write_str(chunk.valid())?;
            f.write_str(if chunk.invalid().is_empty() { "" } else { "\u{fffd}" })
        })
    }
}

impl fmt::Debug for RawStr<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for chunk in self.0.utf8_chunks() {
            write!(f, "{}{}", chunk.valid().escape_debug(), chunk.invalid().escape_ascii())?;
        }
        f.write_char('"')
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn encode_text(text: &[u8], out: &mut Encoder<'_>, format: Format, around: &Around<'_>) -> Encoded {
    let Some(length) = format.text_length() else { return format.blame(out.terminated(text)) };
    let field = Field { ty: &Type::Text { is_borrowed: true }, format };
    let size_bytes = format.blame(encode::length(field, length, text.len(), out, around))?;
    format.blame(out.padded(text, size_bytes))
}

macro_rules! texts {
    ($($(#[$gate:meta])* $text:ty => $at:ty, $is_borrowed:literal, |$source:ident| $decode:expr;)*) => {$(
        $(#[$gate])*
        #[diagnostic::do_not_recommend]
        impl CtfType for $text {
            type At<'a> = $at;
            const TYPE: Type = Type::Text { is_borrowed: $is_borrowed };

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn encode(&self, out: &mut Encoder<'_>, format: Format, around: &Around<'_>) -> Encoded {
                encode_text(self.as_bytes(), out, format, around)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn decode<'a, S: Source<'a>>($source: S) -> Result<Self::At<'a>, S::Error> {
                $decode
            }
        }
    )*};
}

texts! {
    RawStr<'_> => RawStr<'a>, true, |source| {
        source.bytes().map(RawStr).ok_or_else(|| source.invalid(Invalid::Unbound))
    };
    &str => &'a str, true, |source| {
        RawStr::decode(source)?.to_str().ok_or_else(|| source.invalid(Invalid::BadText))
    };
    #[cfg(feature = "alloc")]
    String => Self, false, |source| Cow::<str>::decode(source).map(Cow::into_owned);
    #[cfg(feature = "alloc")]
    Cow<'_, str> => Cow<'a, str>, false, |source| {
        if source.bytes().is_some() {
            return <&str>::decode(source).map(Cow::Borrowed);
        }
        let mut text = String::new();
        source.text(|piece| text.push_str(piece)).map(|()| text.into())
    };
}

// A NUL would end the text, so that character is stored as the empty text.
stored_as_text! {
    [] char,
    |c| (c.encode_utf8(&mut [0; 4])).trim_end_matches('\0'),
    |text| if text == "" { Some('\0') } else { parse(text) };
}

pub(super) fn parse<T: FromStr>(text: RawStr<'_>) -> Option<T> {
    text.to_str()?.parse().ok()
}
