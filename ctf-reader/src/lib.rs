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
//! - [`OpenOptions`] reads bare streams, pipes and memory, and sets the [`Limits`].
//!
//! To read on all cores, as Arrow tables or from a live session, use the crate `tracewire`.
//!
//! Packets that are compressed, encrypted or summed need the feature of that algorithm:
//! `bzip2`, `gzip`, `xz`, `aes`, `md5`, `sha1`, `crc32`, or `transforms` for all.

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
mod live;
mod merge;
mod notice;
mod open;
mod packet;
mod plan;
mod recording;
mod select;
mod settings;
mod source;
mod stream;
mod trace;
mod value;

pub use bind::{Binding, ContextBinding};
pub use class::{Class, FieldHandle};
#[doc(hidden)]
pub use ctf_core::__private;
pub use ctf_core::transform::Key;
pub use ctf_core::{
    Bitflags, CtfAdapter, CtfEvent, CtfStream, CtfType, EventSet, RawStr, Sequence, Uuid,
};
pub use ctf_derive::{ReaderEvent as CtfEvent, ReaderStream as CtfStream, ReaderType as CtfType};
pub use ctf_metadata as metadata;
pub use error::{Error, ErrorKind};
pub use event::{Batch, Event, OwnedEvent};
pub use events::Events;
pub use items::{Item, Items};
pub use limits::Limits;
pub use notice::{Notice, NoticeKind};
pub use open::OpenOptions;
pub use packet::Packet;
pub use recording::Recording;
pub use select::Select;
pub use source::StreamSource;
pub use stream::Stream;
pub use trace::Trace;
pub use value::{Array, Field, Struct, Text, Value, Wide};

// These are for the crate `tracewire`, which requires exactly this release. They let it read on
// several threads, a column at a time, and while a trace is written.
#[doc(hidden)]
pub use {
    block::Block,
    columns::{Column, Rows},
    live::{Chunk, ChunkRest, LiveStream},
    merge::{Merge, MergeStop, Merged},
    stream::{Partition, Partitions},
};
