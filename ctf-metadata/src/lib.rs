//! Compiles the metadata of a Common Trace Format trace into one resolved type model.
//!
//! The input is TSDL (CTF 1.6 or 1.8) or CTF 2's JSON, as text or in packets, in any encoding that
//! an editor is likely to save. The output is a [`Metadata`]: every alias is expanded, every length
//! and tag is an absolute [`FieldPath`], and special fields carry [`Role`]s in place of magic
//! names. It prints back [as TSDL](Metadata::to_tsdl) or [as CTF 2](Metadata::to_ctf2).
//!
//! ```
//! use ctf_metadata::{Length, Metadata, TypeKind};
//!
//! let metadata = Metadata::parse(
//!     "typealias integer { size = 8; } := u8;
//!      trace { major = 1; minor = 8; byte_order = le; };
//!      event { name = rx; fields := struct { u8 len; u8 data[len]; }; };",
//! )?;
//! let event = &metadata.streams()[0].events()[0];
//! let data = event.payload().and_then(|payload| payload.member("data"));
//! let Some(TypeKind::Array(data)) = data.map(|data| data.kind()) else { unreachable!() };
//! assert!(matches!(data.length(), Length::Field(path) if path.to_string() == "event.fields.len"));
//! assert_eq!(Metadata::parse(metadata.to_tsdl()?)?, metadata);
//! # Ok::<(), ctf_metadata::Error>(())
//! ```
//!
//! A [`Compiler`] also takes a file name for messages and [`Limits`], and returns the warnings.
//! Errors and warnings are [`Diagnostic`]s that show the source line, as rustc's do.
//!
//! The module `codegen` (feature `codegen`, on by default) turns metadata into Rust types.

// The generated parser refers to `alloc` by name.
extern crate alloc;

mod aliases;
mod bind;
#[cfg(feature = "codegen")]
pub mod codegen;
mod compiler;
mod ctf2;
mod declared;
mod diagnostic;
mod limits;
mod model;
mod print;
mod source;
mod tsdl;

pub use compiler::{Compiled, Compiler};
pub use diagnostic::{Diagnostic, Error, ErrorKind};
pub use limits::Limits;
pub use model::{
    Array, Base, BitMap, Bits, Blob, Callsite, Clock, ClockOrigin, Encoding, EnvValue, EventClass,
    FieldPath, Float, Identity, Integer, Length, Mapping, Member, Metadata, Optional, Ranges, Role,
    Scope, StreamClass, Struct, Text, Type, TypeKind, Variant, VariantOption, Version,
};
pub use source::looks_like_metadata;
pub use trace_bits::ByteOrder;
pub use uuid::Uuid;
