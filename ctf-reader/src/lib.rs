//! Reads traces in the Common Trace Format, versions 1.6, 1.8 and 2.
//!
//! [`Trace::open`] finds the traces below a directory, joins rotated files and chunks, and compiles
//! each event class into a few framing steps. Events come merged by exact time. They borrow from
//! the reader's buffers, nothing is allocated for one, and a field is decoded only when asked for.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path();
//! # std::fs::write(path.join("metadata"), "trace { major = 1; minor = 8; byte_order = le; };
//! #     event { name = \"sample:tick\"; fields := struct { integer { size = 8; } index; }; };")?;
//! # std::fs::write(path.join("stream"), [1, 2, 3])?;
//! let trace = ctf_reader::Trace::open(path)?;
//! // Looking a field up once is faster than `event.field("index")` each time.
//! let tick = trace.classes().find(|class| class.name() == "sample:tick").ok_or("no such event")?;
//! let index = tick.handle("index").ok_or("no such field")?;
//!
//! let mut sum = 0;
//! let mut events = trace.events();
//! while let Some(event) = events.next()? {
//!     sum += event.get(&index).and_then(|field| field.as_u64()).unwrap_or(0);
//! }
//! assert_eq!(sum, 6);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! - [`Trace::events`] is strict: it fails where data is missing. [`Trace::items`] recovers all
//!   that it can, and has a [`Notice`] among the events for each loss and each piece of damage.
//! - [`Trace::select`] reads a time range, found by binary search over packets, or one stream.
//! - An [`Event`] has [`Field`]s, whose [`Value`]s may hold more fields.
//! - [`Trace::bind`] reads events as your own structs, which derive [`CtfEvent`](macro@CtfEvent).
//! - [`OwnedEvent`] and [`Batch`] keep events, and can go to other threads.
//! - For several threads, [`Select::partitions`] divides the streams. Each [`Partition`] frames
//!   [`Block`]s, a [`Merge`] orders them, and [`Rows`] reads them a [`Column`] at a time.
//! - A [`LiveStream`] takes a trace that is still being written, a [`Chunk`] at a time.
//! - [`OpenOptions`] reads bare streams, pipes and memory, and sets the [`Limits`].
//!
//! Packets that are compressed, encrypted or summed need the feature of that algorithm:
//! `bzip2`, `gzip`, `xz`, `aes`, `md5`, `sha1`, `crc32`, or `transforms` for all.

mod batch;
mod bind;
mod block;
mod class;
mod columns;
mod error;
mod event;
mod events;
mod frame;
mod items;
mod limits;
mod merge;
mod notice;
mod open;
mod plan;
mod select;
mod stream;
mod trace;
mod value;

pub use batch::{Batch, OwnedEvent};
pub use bind::{Binding, ContextBinding};
pub use block::Block;
pub use class::{Class, FieldHandle};
pub use columns::{Column, Rows};
#[doc(hidden)]
pub use ctf_core::__private;
pub use ctf_core::transform::Key;
pub use ctf_core::{
    Bitflags, CtfAdapter, CtfEvent, CtfStream, CtfType, EventSet, RawStr, Sequence, Uuid,
};
pub use ctf_derive::{ReaderEvent as CtfEvent, ReaderStream as CtfStream, ReaderType as CtfType};
pub use ctf_metadata as metadata;
pub use error::{Error, ErrorKind};
pub use event::Event;
pub use events::Events;
pub use items::{Item, Items};
pub use limits::Limits;
pub use merge::{Merge, MergeStop, Merged};
pub use notice::{Notice, NoticeKind};
pub use open::OpenOptions;
pub use select::Select;
pub use stream::{
    Chunk, ChunkRest, LiveStream, Packet, Partition, Partitions, Stream, StreamSource,
};
pub use trace::{Recording, Trace};
pub use value::{Array, Field, Struct, Text, Value, Wide};
