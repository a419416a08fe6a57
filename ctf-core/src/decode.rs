//! What derived decoders read from.

use core::marker::PhantomData;

/// A field of an event that the reader has framed and matched with a Rust type. Its members and
/// options therefore come in that type's order, and its numbers fit.
pub trait Source<'a>: Copy {
    type Error;

    /// The bytes of a number, if it is stored just as its Rust type is on this machine.
    fn exact<const N: usize>(self) -> Option<[u8; N]>;
    /// An integer of at most 64 bits, extended by its own sign.
    fn integer(self) -> u64;
    /// Any integer, extended by its own sign.
    fn wide(self) -> u128;
    fn float(self) -> f64;
    /// A text without its terminator, or an array of bytes, if it can be borrowed.
    fn bytes(self) -> Option<&'a [u8]>;
    /// A text of any encoding, piece by piece.
    fn text(self, each: impl FnMut(&str)) -> Result<(), Self::Error>;
    /// Returns the member at `index`, which must exist.
    fn member(self, index: usize) -> Self;
    /// The same struct, with its members counted from `first`.
    fn members_from(self, first: usize) -> Self;
    /// Whether the trace lacks this member, which has a default.
    fn is_absent(self) -> bool;
    fn elements(self) -> impl ExactSizeIterator<Item = Self>;
    /// The index of the option that a variant holds, and its value.
    fn choice(self) -> (usize, Self);
    fn present(self) -> Option<Self>;
    /// An error about this field.
    fn invalid(self, why: Invalid) -> Self::Error;
    /// Returns the same field as a source that lends its bytes while `self` is borrowed, even if
    /// `self` is [`Detached`].
    fn attached<'s>(&'s self) -> impl Source<'s, Error = Self::Error>;
}

/// Keeps each event's decoder in a separate function. If a stream's decoders shared one function,
/// each would pay for saving the registers of all.
#[inline(never)]
pub fn apart<T, E, R>(
    decode: impl FnOnce() -> Result<T, E>,
    finish: impl FnOnce(Result<T, E>) -> R,
) -> R {
    finish(decode())
}

/// Why a value does not fit its Rust type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(usize)] // With a byte in the error, every result would be moved in odd pieces.
pub enum Invalid {
    BadText,
    NoVariant,
    NoBool,
    TooBig,
    Missing,
    /// The stored value corresponds to no value of the Rust type.
    Unconvertible,
    /// The struct has a field with `skip`, whose type has no `Default`.
    NoDefault,
    /// The field would borrow from the event for `'static`.
    Static,
    /// A mismatch that binding has already refused.
    Unbound,
}

/// A source that lends nothing, for a field whose type has none of its struct's lifetimes. It lets
/// a struct that is only written have a `&'static str`, even behind an alias.
#[derive(Clone, Copy, Debug)]
pub struct Detached<'a, S>(S, PhantomData<&'a ()>);

impl<'a, S: Source<'a>> Detached<'a, S> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(source: S) -> Self {
        Self(source, PhantomData)
    }
}

impl<'a, S: Source<'a>> Source<'static> for Detached<'a, S> {
    type Error = S::Error;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn exact<const N: usize>(self) -> Option<[u8; N]> {
        self.0.exact()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn integer(self) -> u64 {
        self.0.integer()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn wide(self) -> u128 {
        self.0.wide()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn float(self) -> f64 {
        self.0.float()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn bytes(self) -> Option<&'static [u8]> {
        None
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn text(self, each: impl FnMut(&str)) -> Result<(), S::Error> {
        self.0.text(each)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn member(self, index: usize) -> Self {
        Self::new(self.0.member(index))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn members_from(self, first: usize) -> Self {
        Self::new(self.0.members_from(first))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_absent(self) -> bool {
        self.0.is_absent()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn attached<'s>(&'s self) -> impl Source<'s, Error = S::Error> {
        self.0.attached()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn elements(self) -> impl ExactSizeIterator<Item = Self> {
        self.0.elements().map(Self::new)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn choice(self) -> (usize, Self) {
        let (index, value) = self.0.choice();
        (index, Self::new(value))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn present(self) -> Option<Self> {
        self.0.present().map(Self::new)
    }

    fn invalid(self, why: Invalid) -> S::Error {
        self.0.invalid(if why == Invalid::Unbound { Invalid::Static } else { why })
    }
}
