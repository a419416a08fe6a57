//! Writes traces in the Common Trace Format, which babeltrace2 and Trace Compass read. Your structs
//! are the one source of both the encoder and the metadata.
//!
//! ```
//! use ctf_writer::{CtfEvent, CtfStream, TraceWriter};
//!
//! #[derive(CtfEvent)]
//! #[ctf(name = "net:rx")]
//! struct Rx<'a> {
//!     #[ctf(bits = 12)]
//!     length: u16,
//!     #[ctf(base = 16)]
//!     flags: u32,
//!     peer: &'a str,
//! }
//!
//! #[derive(CtfEvent)]
//! struct Timeout;
//!
//! #[derive(CtfStream)]
//! enum Net<'a> {
//!     Rx(Rx<'a>),
//!     Timeout(Timeout),
//! }
//!
//! # let folder = tempfile::tempdir()?;
//! let trace = TraceWriter::<Net>::create(&folder)?;
//! let mut stream = trace.stream()?; // One for each thread.
//! stream.write(&Rx { length: 1500, flags: 0x11, peer: "eth0" })?;
//! stream.write(&Timeout)?;
//! stream.finish()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! - [`record!`] and [`span!`] need no handle and no list of events. They work in any crate, thread
//!   or task once the program installs a [`Recorder`] (feature `recorder`, on by default).
//! - [`TraceWriter`] (feature `std`, on by default) makes a trace directory.
//! - [`PacketWriter`] needs neither `std` nor an allocator. It fills your buffer, reads your
//!   [`Clock`] and hands packets to your [`Sink`], which may be a [`Ring`] or a [`PartialSink`].
//!   `SharedWriter` (feature `critical-section`) keeps one in a `static`, for interrupts too.
//! - [`Options`] choose the version of CTF, the byte order and the clock, and write the metadata.
//! - The module `dynamic` (feature `dynamic`) writes events from a model made at run time.
//!
//! CTF 1.6 can compress, encrypt and sum its packets. Each algorithm needs its feature: `bzip2`,
//! `gzip`, `xz`, `aes`, `md5`, `sha1`, `crc32`, or `transforms` for all.
#![no_std]

#[cfg(feature = "std")]
extern crate std;

mod body;
mod clock;
#[cfg(feature = "dynamic")]
pub mod dynamic;
mod error;
#[cfg(feature = "std")]
mod files;
mod framer;
mod metadata;
mod options;
mod outcome;
#[cfg(feature = "pin")]
mod pin;
#[cfg(feature = "recorder")]
mod recorder;
#[cfg(feature = "critical-section")]
mod shared;
mod sink;
#[cfg(feature = "std")]
mod trace;
#[cfg(feature = "std")]
mod transforms;
mod version;
mod writer;

#[cfg(feature = "std")]
pub use clock::SystemClock;
pub use clock::{Clock, CountDown};
#[doc(hidden)]
pub use ctf_core::__private;
#[cfg(feature = "std")]
pub use ctf_core::transform::{Checksum, Compression, Key};
pub use ctf_core::{
    Bitflags, ByteOrder, CtfAdapter, CtfEvent, CtfStream, CtfType, EventSet, InStream, RawStr,
    Sequence, Uuid,
};
pub use ctf_derive::{WriterEvent as CtfEvent, WriterStream as CtfStream, WriterType as CtfType};
pub use error::{Error, ErrorKind};
pub use options::{EnvValue, Header, Options};
pub use outcome::Outcome;
#[cfg(feature = "recorder")]
#[doc(hidden)]
pub use recorder::private as __recorder;
#[cfg(feature = "recorder")]
pub use recorder::{Recorder, Recording, Span, flush, set_filter};
#[cfg(feature = "critical-section")]
pub use shared::SharedWriter;
#[cfg(feature = "embedded-io-07")]
pub use sink::IoSink;
pub use sink::{Padded, PartialSink, Ring, Sink};
#[cfg(feature = "std")]
pub use trace::{StreamWriter, TraceWriter};
pub use version::Version;
pub use writer::PacketWriter;
