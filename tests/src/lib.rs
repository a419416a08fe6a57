//! Each page with Rust examples, as documentation, so that `cargo test` runs them.
#![cfg(doctest)]

#[doc = include_str!("../../README.md")]
struct Readme;

#[doc = include_str!("../../docs/build-rs.md")]
struct BuildScripts;

#[doc = include_str!("../../docs/derive.md")]
struct Derives;

#[doc = include_str!("../../docs/firmware.md")]
struct Firmware;

#[doc = include_str!("../../docs/fxt.md")]
struct Fxt;
