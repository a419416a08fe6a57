//! Reads, writes and analyses the logs of LLVM's XRay function tracer: flight data recorder (FDR)
//! versions 1 to 5 and basic mode versions 1 to 3, in both byte orders.
//!
//! - [`read::Log`] gives [`Event`]s in time order without loading the file, and [`read::Records`]
//!   gives the raw records under them. Damage costs only what it hit, and is an item of its own.
//! - [`write::Writer`] packs events into the buffers of any FDR version.
//! - [`analysis`] rebuilds call stacks, and from them the time per function and per call path.
//! - With the feature `symbols`, `symbols::InstrumentationMap` turns function ids into names.
//!
//! ```
//! use xray_fdr::analysis::AccountBuilder;
//! use xray_fdr::{Event, EventKind, Header, read::Log, write::Writer};
//!
//! let mut writer = Writer::new(Vec::new(), Header::fdr(5, 1_000_000_000))?;
//! let thread = 41;
//! writer.write(&Event::new(thread, 1_000, EventKind::entry(7, &[])))?;
//! writer.write(&Event::new(thread, 1_250, EventKind::exit(7)))?;
//! let log = Log::from_bytes(writer.finish()?)?;
//!
//! let mut account = AccountBuilder::new();
//! let mut events = log.events();
//! while let Some(item) = events.next()? {
//!     account.push(&item)?;
//! }
//! let account = account.finish();
//! let function = &account.functions()[0];
//! assert_eq!((function.function_id(), function.calls(), function.total_ticks()), (7, 1, 250));
//! # Ok::<(), xray_fdr::Error>(())
//! ```

pub mod analysis;
mod error;
mod event;
mod header;
mod limits;
pub mod read;
#[cfg(feature = "symbols")]
pub mod symbols;
mod table;
mod wire;
pub mod write;

pub use error::{Error, ErrorKind};
pub use event::{Event, EventKind, Thread};
pub use header::{Header, Mode};
pub use limits::Limits;
pub use trace_bits::ByteOrder;
