//! References and smart pointers, which are stored as what they point to.

#[cfg(all(feature = "alloc", target_has_atomic = "ptr"))]
use alloc::sync::Arc;
#[cfg(feature = "alloc")]
use alloc::{borrow::Cow, boxed::Box, rc::Rc, string::String, vec::Vec};
use core::ffi::CStr;

use super::prelude::*;
use crate::RawStr;

/// References to types that an event cannot lend in Rust's layout. They are write-only, and are
/// read as their owned forms.
macro_rules! references {
    ($([$($generics:tt)*] $ty:ty => $at:ty, $stored:ty, |$this:ident| $store:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> CtfType for $ty {
            type At<'a> = $at;
            const TYPE: Type = Type::Newtype { inner: &<$stored>::TYPE, defaults: WRITE_ONLY };

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn encode(&self, out: &mut Encoder<'_>, format: Format, around: &Around<'_>) -> Encoded {
                let $this = self;
                <$stored>::encode($store, out, format, around)
            }

            fn decode<'a, S: Source<'a>>(source: S) -> Result<Self::At<'a>, S::Error> {
                Err(source.invalid(Invalid::Unbound))
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn lookup(&self, idents: &[&str], format: Format) -> Option<Selector> {
                let $this = self;
                <$stored>::lookup($store, idents, format)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn is_missing(&self) -> bool {
                let $this = self;
                <$stored>::is_missing($store)
            }
        }
    )*};
}

references! {
    [T: CtfType] &T => &'a T::At<'a>, T, |value| value;
    [T: CtfType] &mut T => &'a mut T::At<'a>, T, |value| value;
    [T: CtfType] &mut [T] => &'a mut [T::At<'a>], &[T], |items| &&**items;
    [] &mut str => &'a mut str, &str, |text| &&**text;
    [] &CStr => &'a CStr, RawStr<'_>, |text| &RawStr::new(text.to_bytes());
}

#[cfg(feature = "alloc")]
macro_rules! owners {
    ($($(#[$gate:meta])* $owner:ident;)*) => {$(
        $(#[$gate])*
        stored_as! {
            [T: CtfType] $owner<T> => $owner<T::At<'a>>,
            T, |value| &**value, |value| Some($owner::new(value));

            [T: CtfType] $owner<[T]> => $owner<[T::At<'a>]>,
            Vec<T>, |items| &&**items, |items| Some(items.into());

            [] $owner<str> => Self, String, |text| &&**text, |text| Some(text.into());

            [] $owner<CStr> => Self,
            alloc::ffi::CString, |text| &&**text, |text| Some(text.into());

            #[cfg(feature = "std")]
            [] $owner<std::ffi::OsStr> => Self,
            std::ffi::OsString, |text| &&**text, |text| Some(text.into());

            #[cfg(feature = "std")]
            [] $owner<std::path::Path> => Self,
            std::path::PathBuf, |path| &&**path, |path| Some(path.into());
        }
    )*};
}

#[cfg(feature = "alloc")]
owners! {
    Box;
    Rc;
    #[cfg(target_has_atomic = "ptr")]
    Arc;
}

#[cfg(feature = "alloc")]
stored_as! {
    [T: CtfType + Clone] Cow<'_, T> => Cow<'a, T::At<'a>>
    where [for<'a, 'b> T::At<'a>: Clone + CtfType<At<'b> = T::At<'b>>],
    T, |value| &**value, |value| Some(Cow::Owned(value));

    [T: CtfType + Clone] Cow<'_, [T]> => Cow<'a, [T::At<'a>]>
    where [for<'a, 'b> T::At<'a>: Clone + CtfType<At<'b> = T::At<'b>>],
    crate::Sequence<'_, T>, |items| &&**items, |items| Some(items.into_cow());
}
