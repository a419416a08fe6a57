//! Encodes the values that `tracing` visits, and notes their types.

use std::error::Error;
use std::fmt::{self, Debug, Display};

use ctf_writer::__private::{Around, Encoded, Encoder, Format, Type};
use ctf_writer::CtfType;
use smallvec::SmallVec;
use tracing_core::field::{Field, Visit};

pub(crate) struct Visitor<'e, 'b> {
    pub(crate) out: &'e mut Encoder<'b>,
    /// The place of each visited field in its callsite, and its kind.
    pub(crate) fields: SmallVec<[(u32, Kind); 16]>,
    pub(crate) outcome: Encoded,
}

impl<'e, 'b> Visitor<'e, 'b> {
    #[inline]
    pub(crate) fn new(out: &'e mut Encoder<'b>) -> Self {
        Self { out, fields: SmallVec::new(), outcome: Ok(()) }
    }

    #[inline(always)]
    fn add(&mut self, field: &Field, kind: Kind, value: impl CtfType) {
        if self.outcome.is_ok() {
            self.fields.push((field.index() as u32, kind));
            if let Err(mut fault) = value.encode(self.out, Format::PLAIN, &Around::NOTHING) {
                fault.field = field.name();
                self.outcome = Err(fault);
            }
        }
    }
}

macro_rules! kinds {
    ($($kind:ident: $method:ident($ty:ty),)*) => {
        /// The type of a field.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Kind {
            $($kind,)*
        }

        impl Kind {
            pub(crate) fn description(self) -> &'static Type {
                match self {
                    $(Self::$kind => &<$ty>::TYPE,)*
                }
            }
        }

        impl Visit for Visitor<'_, '_> {
            $(fn $method(&mut self, field: &Field, value: $ty) {
                self.add(field, Kind::$kind, value);
            })*

            fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
                self.add(field, Kind::Text, format_args!("{value:?}"));
            }

            fn record_error(&mut self, field: &Field, value: &(dyn Error + 'static)) {
                self.add(field, Kind::Text, format_args!("{}", WithSources(value)));
            }
        }
    };
}

kinds! {
    Signed: record_i64(i64),
    Unsigned: record_u64(u64),
    WideSigned: record_i128(i128),
    WideUnsigned: record_u128(u128),
    Float: record_f64(f64),
    Bool: record_bool(bool),
    Text: record_str(&str),
    Bytes: record_bytes(&[u8]),
}

/// Shows an error and what caused it, with colons between them.
struct WithSources<'a>(&'a dyn Error);

impl Display for WithSources<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0)?;
        let mut sources = std::iter::successors(self.0.source(), |&error| error.source());
        sources.try_for_each(|source| write!(f, ": {source}"))
    }
}
