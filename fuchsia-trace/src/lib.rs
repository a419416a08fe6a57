//! Reads and writes the Fuchsia trace format (FXT), which [Perfetto](https://ui.perfetto.dev) opens.
//!
//! - [`write::Writer`] records events, and keeps the string and thread tables for you. It writes to
//!   any `Write`, from any number of threads, or to your own buffer with neither `std` nor an
//!   allocator.
//! - `read::Reader` gives records with their strings, threads and exact times resolved, from a slice
//!   or any `Read`. It reports what is damaged and goes on.
//! - `read::RawReader` and [`write::RawWriter`] move records as they are stored, and
//!   `write::Archive` joins the buffers of several providers into one file.
//!
//! All of them share one vocabulary: a record is a [`Body`] and up to 15 [`Argument`]s.
//!
//! ```
//! use fuchsia_trace::read::{Item, Reader};
//! use fuchsia_trace::write::{Options, Writer};
//! use fuchsia_trace::{Argument, Body, EventKind, Thread};
//!
//! let mut writer = Writer::new(Vec::new(), Options::new().with_ticks_per_second(1_000_000))?;
//! let main = Thread::new(7, 8);
//! writer.name_thread(main, "main")?;
//! let size = [Argument::new("bytes", 4096)];
//! writer.event(EventKind::DurationComplete(35), 10, main, "disk", "read", &size)?;
//! let file = writer.finish()?;
//!
//! let mut lines = Vec::new();
//! let mut reader = Reader::from_slice(&file, Default::default());
//! while let Some(item) = reader.next()? {
//!     match item {
//!         Item::Record(record) => {
//!             if let (Body::Event { name, .. }, Some(ns)) = (record.body(), record.duration()) {
//!                 lines.push(format!("{name} took {ns} ns"));
//!             }
//!         }
//!         Item::Damage(damage) => eprintln!("{damage}"),
//!     }
//! }
//! assert_eq!(lines, ["read took 25000 ns"]);
//! # Ok::<(), fuchsia_trace::Error>(())
//! ```
//!
//! # Features
//!
//! `std` (default) adds the `read` module, writing to streams, and archives.
#![no_std]

#[cfg(feature = "std")]
extern crate std;

mod argument;
mod body;
mod codes;
mod encode;
mod error;
mod event_kind;
mod layout;
#[cfg(feature = "std")]
mod limits;
#[cfg(feature = "std")]
pub mod read;
mod reference;
mod text;
pub mod write;

pub use argument::{Argument, Value};
pub use body::{Body, Frames};
pub use codes::{BlobType, KernelObjectType, Scope, ThreadState};
pub use error::{Error, ErrorKind};
pub use event_kind::{EventKind, Numbering};
pub use layout::{MAGIC_RECORD, MAX_ARGUMENTS, MAX_RECORD_BYTES, MAX_STRING_BYTES};
#[cfg(feature = "std")]
pub use limits::Limits;
pub use reference::{StringIndex, StringRef, Thread, ThreadIndex, ThreadRef};
pub use text::Text;
pub use trace_bits::ByteOrder;
