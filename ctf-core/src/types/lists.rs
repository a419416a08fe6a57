#[cfg(feature = "alloc")]
use alloc::{borrow::Cow, vec::Vec};
use core::fmt;
use core::ops::Deref;

use super::prelude::*;

/// Elements that are borrowed or owned. Unlike `&[T]` it can always be read, and unlike `Vec<T>`
/// it can be written without an allocator. Bytes are read without a copy.
#[derive(Clone)]
pub struct Sequence<'a, T>(Items<'a, T>);

#[derive(Clone)]
enum Items<'a, T> {
    Borrowed(&'a [T]),
    #[cfg(feature = "alloc")]
    Owned(Vec<T>),
}

impl<T> Deref for Sequence<'_, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match &self.0 {
            Items::Borrowed(items) => items,
            #[cfg(feature = "alloc")]
            Items::Owned(items) => items,
        }
    }
}

#[cfg(feature = "alloc")]
impl<'a, T: Clone> Sequence<'a, T> {
    pub(super) fn into_cow(self) -> Cow<'a, [T]> {
        match self.0 {
            Items::Borrowed(items) => Cow::Borrowed(items),
            Items::Owned(items) => Cow::Owned(items),
        }
    }
}

impl<T> Default for Sequence<'_, T> {
    fn default() -> Self {
        Self(Items::Borrowed(&[]))
    }
}

impl<'a, T> From<&'a [T]> for Sequence<'a, T> {
    fn from(items: &'a [T]) -> Self {
        Self(Items::Borrowed(items))
    }
}

impl<'a, T, const N: usize> From<&'a [T; N]> for Sequence<'a, T> {
    fn from(items: &'a [T; N]) -> Self {
        Self(Items::Borrowed(items))
    }
}

#[cfg(feature = "alloc")]
impl<T> From<Vec<T>> for Sequence<'_, T> {
    fn from(items: Vec<T>) -> Self {
        Self(Items::Owned(items))
    }
}

impl<T: PartialEq> PartialEq for Sequence<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: Eq> Eq for Sequence<'_, T> {}

impl<T: fmt::Debug> fmt::Debug for Sequence<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn encode_elements<T: CtfType>(
    items: &[T],
    out: &mut Encoder<'_>,
    format: Format,
    around: &Around<'_>,
) -> Encoded {
    if let (Some(bytes), Layout { size_bits: 8, alignment_bits: 8 }, false) =
        (T::as_byte_slice(items), format.layout(8), format.clock)
    {
        format.blame(out.align(8).and_then(|()| out.take(bytes.len())))?.copy_from_slice(bytes);
        return Ok(());
    }
    align_elements::<T>(items.is_empty(), out, format)?;
    for item in items {
        item.encode(out, format, around)?;
    }
    Ok(())
}

/// Aligns a list that its first element will not align, which is an empty list or a list in CTF
/// 1.6.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn align_elements<T: CtfType>(
    is_empty: bool,
    out: &mut Encoder<'_>,
    format: Format,
) -> Encoded {
    if is_empty || out.is_old {
        format.blame(out.align(Field { ty: &T::TYPE, format }.alignment_bits().into()))?;
    }
    Ok(())
}

/// Writes or checks the length of a sequence, and returns the format of its elements.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn begin_sequence<T: CtfType>(
    count: usize,
    out: &mut Encoder<'_>,
    format: Format,
    around: &Around<'_>,
) -> Encoded<Format> {
    let (field, (length, inner)) = (Field { ty: &<&[T]>::TYPE, format }, format.split_length());
    if format.blame(encode::length(field, length, count, out, around))? != count as u64 {
        return format.blame(Err(Cause::WrongLength));
    }
    Ok(inner)
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn borrow<'a, T: CtfType, S: Source<'a>>(source: S) -> Option<&'a [T::At<'a>]> {
    T::from_byte_slice(&[]).and_then(|_| source.bytes()).and_then(T::from_byte_slice)
}

macro_rules! sequences {
    ($($(#[$gate:meta])* $list:ty => $at:ty, $is_borrowed:literal, |$source:ident| $decode:expr;)*) => {$(
        $(#[$gate])*
        #[diagnostic::do_not_recommend]
        impl<T: CtfType> CtfType for $list {
            type At<'a> = $at;
            const TYPE: Type = Type::Sequence { element: &T::TYPE, is_borrowed: $is_borrowed };

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn encode(&self, out: &mut Encoder<'_>, format: Format, around: &Around<'_>) -> Encoded {
                let format = begin_sequence::<T>(self.len(), out, format, around)?;
                encode_elements::<T>(self, out, format, around)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn decode<'a, S: Source<'a>>($source: S) -> Result<Self::At<'a>, S::Error> {
                $decode
            }
        }
    )*};
}

sequences! {
    &[T] => &'a [T::At<'a>], true, |source| {
        borrow::<T, S>(source).ok_or_else(|| source.invalid(Invalid::Unbound))
    };
    Sequence<'_, T> => Sequence<'a, T::At<'a>>, false, |source| {
        #[cfg(feature = "alloc")]
        if borrow::<T, S>(source).is_none() {
            return Vec::<T>::decode(source).map(Sequence::from);
        }
        <&[T]>::decode(source).map(Sequence::from)
    };
    #[cfg(feature = "alloc")]
    Vec<T> => Vec<T::At<'a>>, false, |source| {
        let elements = source.elements();
        // An element may be far smaller in the file than in memory, so the initial capacity is
        // capped.
        let mut items = Vec::with_capacity(elements.len().min(4096));
        for element in elements {
            items.push(T::decode(element)?);
        }
        Ok(items)
    };
}

#[diagnostic::do_not_recommend]
impl<T: CtfType, const N: usize> CtfType for [T; N] {
    type At<'a> = [T::At<'a>; N];
    const TYPE: Type = Type::Array { element: &T::TYPE, count: N as u64 };

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn encode(&self, out: &mut Encoder<'_>, format: Format, around: &Around<'_>) -> Encoded {
        encode_elements(self, out, format.at(Place::Inner), around)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn decode<'a, S: Source<'a>>(source: S) -> Result<Self::At<'a>, S::Error> {
        let mut items = [const { None }; N];
        let mut elements = source.elements();
        for item in &mut items {
            let element = elements.next().ok_or_else(|| source.invalid(Invalid::Unbound))?;
            *item = Some(T::decode(element)?);
        }
        Ok(items.map(|item| item.expect("the loop has filled every place")))
    }
}

/// An element of a map.
#[cfg(any(feature = "alloc", feature = "heapless"))]
pub(super) struct Entry<K, V>(pub(super) (K, V));

#[cfg(any(feature = "alloc", feature = "heapless"))]
structs! {
    [K: CtfType, V: CtfType] Entry<K, V> => Entry<K::At<'a>, V::At<'a>>,
    |entry| { key: K = &entry.0.0, value: V = &entry.0.1 } => Some(Entry((key, value)));
}
