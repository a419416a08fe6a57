//! Types that are stored as another type: [`CtfAdapter`], and what the attributes `with` and `as` call.

use crate::CtfType;
use crate::decode::{Invalid, Source};
use crate::encoder::Cause;

/// Defines how a `T` is stored, by converting it to a type that can already be a field.
///
/// For a type from another crate, implement this trait on a type of your own, and name that type on
/// the field with `#[ctf(with = Adapter)]`. For your own type, implement the trait on the type
/// itself, and give it `#[derive(CtfType)]` and `#[ctf(with = Self)]`.
///
/// ```
/// use std::time::Duration;
///
/// # use ctf_core::CtfAdapter;
/// struct Micros;
///
/// impl CtfAdapter<Duration> for Micros {
///     type Stored<'a> = u64;
///
///     fn store(duration: &Duration) -> u64 {
///         duration.as_micros().try_into().unwrap_or(u64::MAX)
///     }
///
///     fn restore(micros: u64) -> Option<Duration> {
///         Some(Duration::from_micros(micros))
///     }
/// }
///
/// assert_eq!(Micros::store(&Duration::from_millis(3)), 3000);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say how `{T}` is stored",
    label = "`with` needs a `CtfAdapter<{T}>`",
    note = "`Bitflags` is one only with the feature `bitflags`"
)]
pub trait CtfAdapter<T = Self> {
    /// The type that is stored in the trace. It can borrow from the value.
    type Stored<'a>: CtfType<At<'a> = Self::Stored<'a>>;

    /// Converts a value that is being written.
    fn store(value: &T) -> Self::Stored<'_>;

    /// Converts a value that has been read. `None` makes decoding fail with an error that names the
    /// field. The default returns `None`, which suits types that are only written.
    fn restore(_stored: Self::Stored<'_>) -> Option<T> {
        None
    }
}

/// Decodes a field that has `with = A`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn restore<'a, A: CtfAdapter<T>, T, S: Source<'a>>(source: S) -> Result<T, S::Error> {
    let stored = <A::Stored<'_>>::decode(source.attached())?;
    A::restore(stored).ok_or_else(|| source.invalid(Invalid::Unconvertible))
}

/// Converts a field that has `as = Stored`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn convert<T: Clone + TryInto<Stored>, Stored>(value: &T) -> Result<Stored, Cause> {
    value.clone().try_into().map_err(|_| Cause::Unconvertible)
}
