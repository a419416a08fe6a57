//! The types that all other layers share: events, values, schemas, times, filters and errors.

pub(crate) mod cancel;
pub(crate) mod error;
pub(crate) mod event;
pub(crate) mod filter;
pub(crate) mod format;
pub(crate) mod memory;
pub(crate) mod notice;
pub(crate) mod owned;
pub(crate) mod pool;
pub(crate) mod progress;
pub(crate) mod schema;
pub(crate) mod selection;
pub(crate) mod shard;
pub(crate) mod start;
pub(crate) mod temporary;
pub(crate) mod text;
pub(crate) mod time;
pub(crate) mod value;

use std::path::Path;

/// The directory that holds `path`, which is `.` for a bare name.
pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The entry at `index` of a table that grows as classes and streams are met.
#[inline]
pub(crate) fn slot<T: Default>(table: &mut Vec<T>, index: usize) -> &mut T {
    if table.len() <= index {
        table.resize_with(index + 1, T::default);
    }
    &mut table[index]
}
