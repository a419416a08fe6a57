//! Reads and writes the files of [apitrace](https://apitrace.github.io), which records the calls
//! that a program makes to OpenGL or Direct3D.
//!
//! - [`read::Reader`] reads format versions 0 to 6 from any [`Read`](std::io::Read), as whole
//!   [`Call`]s or as enter and leave events. A call borrows from the reader and allocates nothing;
//!   [`OwnedCall`] is the form to keep, build or edit.
//! - [`write::Writer`] writes version 6, and defines each signature where it is first used.
//! - [`Function::role`] knows which calls end a frame or draw, and [`CallSet`] parses the sets that
//!   apitrace's `--calls` takes.
//!
//! Each [`Container`] is a feature, and all are on by default: `snappy`, `gzip`, `brotli`, `zstd`.
//!
//! ```
//! use apitrace_fmt::read::{Item, Reader};
//! use apitrace_fmt::write::Writer;
//! use apitrace_fmt::{Container, Function, Header, OwnedCall, OwnedValue, Value};
//!
//! let line_width = Function::new("glLineWidth", ["width"]);
//! let mut call = OwnedCall::new(&line_width);
//! call.inputs_mut()[0] = Some(OwnedValue::Float(2.5));
//!
//! let mut writer = Writer::new(Vec::new(), &Header::new(), Container::Snappy)?;
//! writer.call(call.as_call())?;
//! let file = writer.finish()?;
//!
//! let mut reader = Reader::new(&file[..])?;
//! while let Some(item) = reader.next()? {
//!     match item {
//!         Item::Call(call) => assert_eq!(call.argument(0), Some(Value::Float(2.5))),
//!         Item::Damage(damage) => eprintln!("{damage}"),
//!     }
//! }
//! # Ok::<(), apitrace_fmt::Error>(())
//! ```
#![cfg_attr(
    not(all(feature = "snappy", feature = "gzip", feature = "brotli", feature = "zstd")),
    allow(unused, reason = "the containers share their helpers")
)]

mod call;
mod call_set;
mod codes;
mod container;
mod error;
mod header;
mod limits;
pub mod read;
mod role;
mod signature;
pub mod write;

pub use call::Call;
pub use call::owned::{OwnedCall, OwnedValue};
pub use call::value::{Pair, Value, Values};
pub use call_set::CallSet;
pub use container::Container;
pub use error::{Error, ErrorKind};
pub use header::Header;
pub use limits::Limits;
pub use role::{Api, Role};
pub use signature::{Bitmask, Enum, Function, StackFrame, Struct};

/// The newest format version, and the one that is written.
pub const VERSION: u64 = 6;
