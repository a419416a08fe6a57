//! How derived code asks whether a type has a trait.

use core::marker::PhantomData;

use crate::decode::{Invalid, Source};
use crate::{CtfType, EventSet};

/// Uses a trait of a type if the type has it. One derive serves writing and reading, so what only
/// reading needs must not fail the build of a program that only writes.
///
/// Rust picks an inherent item if its bounds hold, and otherwise falls back to the item of
/// [`Lacking`].
#[derive(Debug)]
pub struct Probe<T, Stored = ()>(PhantomData<(T, Stored)>);

impl<T: Default> Probe<T> {
    pub fn default_value() -> Option<T> {
        Some(T::default())
    }
}

impl<T, Stored: TryInto<T>> Probe<T, Stored> {
    pub fn convert_back(stored: Stored) -> Option<T> {
        stored.try_into().ok()
    }
}

/// A type that does not implement `CtfType` already fails the build where it is described. Decoding
/// it through a probe avoids a second error.
impl<T: CtfType> Probe<T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn decode<'a, S: Source<'a>>(source: S) -> Result<T::At<'a>, S::Error> {
        T::decode(source)
    }
}

impl<T: EventSet> Probe<T> {
    pub const IS_EVENT: bool = true;
}

/// What a [`Probe`] gives for a type that lacks the trait.
pub trait Lacking<T, Stored> {
    const IS_EVENT: bool = false;

    fn default_value() -> Option<T> {
        None
    }

    fn decode<'a, S: Source<'a>, Any>(source: S) -> Result<Any, S::Error> {
        Err(source.invalid(Invalid::Unbound))
    }

    fn convert_back(_stored: Stored) -> Option<T> {
        None
    }
}

impl<T, Stored> Lacking<T, Stored> for Probe<T, Stored> {}

/// Lets a struct derive both `CtfEvent` and `CtfType`, though each implements `CtfType` and neither
/// can see the other.
///
/// Each derive bounds its implementation by `Is = Redundant<B>`, which holds only if `B` is
/// `false`. `CtfEvent` always passes `false`, and `CtfType` passes [`Probe::IS_EVENT`]. The
/// lifetime keeps Rust from rejecting a bound that does not hold.
pub trait Derived<'any> {
    type Is;
}

#[derive(Debug)]
pub struct Redundant<const B: bool>;

impl<T> Derived<'_> for T {
    type Is = Redundant<false>;
}
