//! Writing traces.
//!
//! A [`Writer`] takes strings and threads as they are and interns them. Where that look-up is too
//! slow, intern them once and pass the references:
//!
//! ```
//! use fuchsia_trace::write::{Options, Writer};
//! use fuchsia_trace::{Argument, EventKind, Thread};
//!
//! let mut memory = [0; 256];
//! let mut writer = Writer::in_buffer(&mut memory, Options::new())?;
//! let thread = writer.intern_thread(Thread::new(1, 2))?;
//! let (adc, sample, volts) = (writer.intern("adc")?, writer.intern("sample")?, writer.intern("mV")?);
//! for (ticks, level) in [(100, 1650), (200, 1700)] {
//!     let arguments = [Argument::new(volts, level)];
//!     writer.event(EventKind::Counter(0), ticks, thread, adc, sample, &arguments)?;
//! }
//! assert_eq!(writer.bytes().len(), 184);
//! # Ok::<(), fuchsia_trace::Error>(())
//! ```

#[cfg(feature = "std")]
mod archive;
mod buffer;
mod options;
mod raw;
mod records;
mod sink;
mod span;
#[cfg(feature = "std")]
mod stream;
mod writer;

#[cfg(feature = "std")]
pub use archive::{Archive, Joined};
pub use buffer::Buffer;
pub use options::Options;
pub use raw::RawWriter;
pub use sink::Sink;
pub use span::Span;
#[cfg(feature = "std")]
pub use stream::Stream;
pub use writer::Writer;
