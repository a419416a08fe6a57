//! The crate's tests, through its public API.
#![allow(clippy::unwrap_used)]

mod analysis;
mod assembled;
mod damage;
mod recorded;
mod round_trip;
mod support;
mod symbols;
