//! Writing: a [`Writer`] encodes calls as format version 6 and packs them in any container.
//!
//! To copy a trace with its threads interleaved as they were, copy its events:
//!
//! ```no_run
//! use std::fs::File;
//!
//! use apitrace_fmt::read::{Event, Reader};
//! use apitrace_fmt::{Container, write::Writer};
//!
//! let mut reader = Reader::new(File::open("in.trace")?)?;
//! let mut writer = Writer::new(File::create("out.trace")?, reader.header(), Container::Brotli)?;
//! while let Some(event) = reader.next_event()? {
//!     match event {
//!         Event::Enter(call) => _ = writer.enter(call)?,
//!         Event::Leave(call) => writer.leave(call.number(), call)?,
//!         Event::Damage(damage) => eprintln!("{damage}"),
//!     }
//! }
//! writer.finish()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod encode;
mod pack;
mod writer;

pub use writer::Writer;
