//! Writes events whose types are known only at run time, as a converter needs to.
//!
//! Types come from `ctf-metadata`'s model, of any version, and classes can be added at any time.
//! The writer supplies the packet and event headers. It changes how a field is stored where the
//! version needs that, but never what it holds; a type that the version lacks is an error.
//!
//! ```
//! use ctf_writer::dynamic::metadata::{Bits, Clock, EventClass, Identity, Integer, Member};
//! use ctf_writer::dynamic::metadata::{StreamClass, Struct, Type};
//! use ctf_writer::dynamic::{Event, TraceWriter, Value};
//! use ctf_writer::{ByteOrder, Options};
//!
//! # let folder = tempfile::tempdir()?;
//! let mut trace = TraceWriter::create(&folder, &Options::new())?;
//! let stream_class = trace.add_stream_class(&StreamClass::default(), Some(&Clock::new("tsc")))?;
//! let stream = trace.add_stream(stream_class, None)?;
//!
//! let level = Member::new("level", Integer::new(Bits::new(16, ByteOrder::NATIVE)));
//! let sample = EventClass::default()
//!     .with_identity(Identity::default().with_name("sample".to_owned()))
//!     .with_payload(Type::from(Struct::new([level])));
//! let sample = trace.add_event_class(stream_class, &sample)?;
//!
//! trace.write(stream, &Event::new(sample, 1000).with_payload(&[Value::Unsigned(3300)]))?;
//! trace.finish()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod classes;
mod encode;
mod lower;
mod trace;
mod value;

pub use ctf_metadata as metadata;
pub use trace::{EventClassId, StreamClassId, StreamId, TraceWriter};
pub use value::{Event, Value};
