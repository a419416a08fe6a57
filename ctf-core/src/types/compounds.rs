//! Tuples, ranges and `Result`.

use core::ops::{Bound, Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use super::prelude::*;
use crate::describe::Choice;

macro_rules! tuples {
    ($(($($name:ident $member:ident $index:tt),*))*) => {
        structs! {$(
            [$($member: CtfType),*] ($($member,)*) => ($($member::At<'a>,)*),
            |tuple| { $($name: $member = &tuple.$index),* } => Some(($($name,)*));
        )*}
    };
}

tuples! {
    (_0 A 0)
    (_0 A 0, _1 B 1)
    (_0 A 0, _1 B 1, _2 C 2)
    (_0 A 0, _1 B 1, _2 C 2, _3 D 3)
    (_0 A 0, _1 B 1, _2 C 2, _3 D 3, _4 E 4)
    (_0 A 0, _1 B 1, _2 C 2, _3 D 3, _4 E 4, _5 F 5)
    (_0 A 0, _1 B 1, _2 C 2, _3 D 3, _4 E 4, _5 F 5, _6 G 6)
    (_0 A 0, _1 B 1, _2 C 2, _3 D 3, _4 E 4, _5 F 5, _6 G 6, _7 H 7)
    (_0 A 0, _1 B 1, _2 C 2, _3 D 3, _4 E 4, _5 F 5, _6 G 6, _7 H 7, _8 I 8)
    (_0 A 0, _1 B 1, _2 C 2, _3 D 3, _4 E 4, _5 F 5, _6 G 6, _7 H 7, _8 I 8, _9 J 9)
    (_0 A 0, _1 B 1, _2 C 2, _3 D 3, _4 E 4, _5 F 5, _6 G 6, _7 H 7, _8 I 8, _9 J 9, _10 K 10)
    (_0 A 0, _1 B 1, _2 C 2, _3 D 3, _4 E 4, _5 F 5, _6 G 6, _7 H 7, _8 I 8, _9 J 9, _10 K 10, _11 L 11)
}

// An inclusive end is called `last`, so that inclusive and exclusive ranges cannot be read as each
// other.
structs! {
    [T: CtfType] Range<T> => Range<T::At<'a>>,
    |range| { start: T = &range.start, end: T = &range.end } => Some(start..end);

    [T: CtfType] RangeInclusive<T> => RangeInclusive<T::At<'a>>,
    |range| { start: T = range.start(), last: T = range.end() } => Some(start..=last);

    [T: CtfType] RangeFrom<T> => RangeFrom<T::At<'a>>,
    |range| { start: T = &range.start } => Some(start..);

    [T: CtfType] RangeTo<T> => RangeTo<T::At<'a>>,
    |range| { end: T = &range.end } => Some(..end);

    [T: CtfType] RangeToInclusive<T> => RangeToInclusive<T::At<'a>>,
    |range| { last: T = &range.end } => Some(..=last);
}

stored_as! {
    [] RangeFull => Self, (), |_range| &(), |_nothing| Some(..);
}

/// Enums that are stored as the derive would store them.
macro_rules! variants {
    ($(
        $enum:ident<$($parameter:ident),*> {
            $($index:literal $name:ident $(($value:ident))?: $content:ty = $stored:expr,)*
        }
    )*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($parameter: CtfType),*> CtfType for $enum<$($parameter),*> {
            type At<'a> = $enum<$($parameter::At<'a>),*>;
            const TYPE: Type = Type::Variant(const { &[$(choice(stringify!($name), &<$content>::TYPE)),*] });

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn encode(&self, out: &mut Encoder<'_>, format: Format, around: &Around<'_>) -> Encoded {
                match self {$(
                    Self::$name $(($value))? => {
                        encode::choose(&Self::TYPE, $index, out, format, around)?;
                        $stored.encode(out, const { Self::TYPE.choices()[$index].field.format }, around)
                    }
                )*}
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn decode<'a, S: Source<'a>>(source: S) -> Result<Self::At<'a>, S::Error> {
                let (index, content) = source.choice();
                match index {
                    $($index => <$content>::decode(content).map(|_read| {
                        $(let $value = _read;)?
                        $enum::$name $(($value))?
                    }),)*
                    _ => Err(source.invalid(Invalid::NoVariant)),
                }
            }
        }
    )*};
}

const fn choice(name: &'static str, ty: &'static Type) -> Choice {
    let format = Format { name, place: Place::Inner, ..Format::PLAIN };
    Choice { field: Field { ty, format }, label: name, values: &[] }
}

variants! {
    Result<T, E> {
        0 Ok(value): T = value,
        1 Err(error): E = error,
    }
    Bound<T> {
        0 Included(value): T = value,
        1 Excluded(value): T = value,
        2 Unbounded: () = (),
    }
}
