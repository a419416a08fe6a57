use uuid::Uuid;

use super::prelude::*;
use crate::describe::Struct;

impl CtfType for () {
    type At<'a> = Self;
    const TYPE: Type = Type::Struct(Struct::EMPTY);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn encode(&self, _: &mut Encoder<'_>, _: Format, _: &Around<'_>) -> Encoded {
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn decode<'a, S: Source<'a>>(_: S) -> Result<Self, S::Error> {
        Ok(())
    }
}

impl<T: CtfType> CtfType for Option<T> {
    type At<'a> = Option<T::At<'a>>;
    const TYPE: Type = Type::Optional(&T::TYPE);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn encode(&self, out: &mut Encoder<'_>, format: Format, around: &Around<'_>) -> Encoded {
        let inner = format.at(if out.is_old { Place::Member } else { Place::Inner });
        if !out.is_old {
            format.blame(encode::begin_wrapper(Field { ty: &Self::TYPE, format }, out))?;
            format.blame(out.unsigned(self.is_some().into(), Layout::made_tag(2), out.order))?;
        } else if format.place != Place::Top {
            return format.blame(Err(Cause::TooNew));
        } else if self.is_none() {
            format.blame(encode::blank(Field { ty: &T::TYPE, format: inner }, out))?;
        }
        self.as_ref().map_or(Ok(()), |value| value.encode(out, inner, around))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn decode<'a, S: Source<'a>>(source: S) -> Result<Self::At<'a>, S::Error> {
        source.present().map(T::decode).transpose()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_missing(&self) -> bool {
        self.is_none()
    }
}

const UUID_FORMAT: &Format = &Format { base: 16, ..Format::PLAIN };

impl CtfType for Uuid {
    type At<'a> = Self;
    const TYPE: Type = Type::Newtype { inner: &<[u8; 16]>::TYPE, defaults: UUID_FORMAT };

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn encode(&self, out: &mut Encoder<'_>, format: Format, around: &Around<'_>) -> Encoded {
        self.as_bytes().encode(out, format, around)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn decode<'a, S: Source<'a>>(source: S) -> Result<Self, S::Error> {
        <[u8; 16]>::decode(source).map(Self::from_bytes)
    }
}
