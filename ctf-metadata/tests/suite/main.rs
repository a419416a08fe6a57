//! The compiler, through its public API.

#[cfg(feature = "codegen")]
mod codegen;
mod ctf2;
mod diagnostics;
mod encodings;
mod model;
mod v1_6;

use ctf_metadata::{Metadata, Type};

const KITCHEN_SINK: &str = include_str!("../data/kitchen-sink.tsdl");

/// The type of a member of the first event's payload.
fn field<'a>(metadata: &'a Metadata, path: &str) -> &'a Type {
    let payload = metadata.streams()[0].events()[0].payload();
    path.split('.').fold(payload, |ty, name| ty?.member(name)).expect("the field exists")
}
