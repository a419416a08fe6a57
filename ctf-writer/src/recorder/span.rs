use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ctf_core::__private::{Around, Encoded, Encoder, Format, Member};
use ctf_core::CtfType;

use super::classes::{Class, Family};
use super::threads;
use super::write::write;

/// The last field of both events of a span.
pub const SPAN_ID: Member =
    Member::new("", &u64::TYPE, Format { name: "span_id", ..Format::PLAIN });

/// A span that [`span!`](crate::span!) has begun. It ends when this is dropped, on any thread.
#[derive(Debug)]
#[must_use = "the span ends when this is dropped; bind it, as in `let _span = ...`"]
pub struct Span(Option<(&'static Family, u64)>);

impl Span {
    /// A span that is not recorded.
    pub const fn none() -> Self {
        Self(None)
    }

    /// Returns the `span_id`, which is unique in the process, or `None` if the span is not
    /// recorded.
    #[inline]
    pub fn id(&self) -> Option<u64> {
        self.0.map(|(_, id)| id)
    }
}

impl Drop for Span {
    #[inline]
    fn drop(&mut self) {
        if let Some((family, id)) = self.0 {
            end_span(family, id);
        }
    }
}

/// Records the begin of a span. The id is written after the fields of `encode`, so the class must
/// declare it there.
#[inline(always)]
pub fn begin_span(
    family: &'static Family,
    encode: impl Fn(&mut Encoder<'_>) -> Encoded<Option<&'static Class>>,
) -> Span {
    let id = new_id();
    let is_written = write(family, |out| {
        let class = encode(out)?;
        id.encode(out, SPAN_ID.field.format, &Around::NOTHING).map(|()| class)
    });
    Span(is_written.then_some((family, id)))
}

/// A span that has begun gets its end even if its class has been switched off since.
fn end_span(family: &'static Family, id: u64) {
    if let Some(class) = family.end_class() {
        threads::append(class, &id.to_ne_bytes(), 64);
    }
}

/// Threads take ids in blocks, so that they seldom touch the same memory.
#[inline]
fn new_id() -> u64 {
    const BLOCK: u64 = 256;
    static TAKEN: AtomicU64 = AtomicU64::new(0);
    std::thread_local!(static LATEST: Cell<u64> = const { Cell::new(0) });
    let latest = match LATEST.get() {
        latest if latest.is_multiple_of(BLOCK) => TAKEN.fetch_add(BLOCK, Relaxed),
        latest => latest,
    };
    LATEST.set(latest + 1);
    latest + 1
}
