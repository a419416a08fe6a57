//! The types of other crates, each behind the feature of that name.
//!
//! Times have the same members in `chrono`, `jiff`, `time` and `std`, so each can read what another
//! wrote.

#[cfg(feature = "chrono")]
mod chrono;
#[cfg(any(feature = "arrayvec", feature = "bytes", feature = "heapless", feature = "smallvec"))]
mod containers;
#[cfg(feature = "bitflags")]
mod flags;
#[cfg(feature = "jiff")]
mod jiff;
#[cfg(feature = "time")]
mod time;

/// Stores a type of the crate `bitflags` as text, such as `READ | WRITE`. It needs the feature
/// `bitflags`.
///
/// Use it as `#[ctf(with = Bitflags)]` on a field. A type of your own can have
/// `#[derive(CtfType)]` inside `bitflags!` instead.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Bitflags;
