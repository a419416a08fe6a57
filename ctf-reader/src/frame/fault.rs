//! Why framing stops.

use std::fmt;
use std::sync::Arc;

/// Signals that framing has failed, and that `Framer::fault` says why. It has no fields so that
/// results fit in registers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stopped;

#[derive(Clone, Debug, Default)]
pub(crate) struct Fault {
    pub(crate) cause: Cause,
    pub(super) field: Arc<str>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Cause {
    /// The field ends at this position at least.
    Overrun(u64),
    UnknownId(u64),
    #[default]
    NoBits,
    NoOption(i128),
    BadLength(i128),
    PartialUnit(i128),
    AbsentSelector,
    HugeVarint,
    OrderChange,
    TooManyElements(u64),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let field = &self.field;
        match self.cause {
            Cause::Overrun(_) => write!(f, "`{field}` runs past the end"),
            Cause::UnknownId(id) => write!(f, "no event has the id {id} ({id:#x})"),
            Cause::NoBits => write!(f, "the event takes no space, so it would repeat for ever"),
            Cause::NoOption(tag) => write!(f, "`{field}` has no option for the tag {tag}"),
            Cause::BadLength(length) => write!(f, "`{field}` has the length {length}"),
            Cause::PartialUnit(length) => {
                write!(f, "the length {length} of `{field}` cuts a code unit")
            }
            Cause::AbsentSelector => write!(f, "`{field}` depends on a field that is absent"),
            Cause::HugeVarint => write!(f, "`{field}` needs more than 64 bits"),
            Cause::OrderChange => write!(f, "`{field}` changes the byte order inside a byte"),
            Cause::TooManyElements(limit) => {
                write!(f, "`{field}` has too many elements: the limit `elements` is {limit}")
            }
        }
    }
}
