//! One view of every trace format: find out what a file is, choose events, print and export them.
//!
//! [`Traces::open`] detects the format of each path. A [`Job`] says which events are wanted and
//! where [`Notice`]s go: warnings, data that the tracer lost, and damage that was skipped. Each
//! method of [`Traces`] then reads the inputs once.
//!
//! ```
//! # #[cfg(feature = "ctf")] {
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path();
//! # std::fs::write(path.join("metadata"), "trace { major = 1; minor = 8; byte_order = le; };
//! #     event { name = \"sample:tick\"; fields := struct { integer { size = 8; } index; }; };")?;
//! # std::fs::write(path.join("stream"), [1, 2, 3])?;
//! use tracewire::{Job, OpenOptions, Selection, Traces};
//!
//! let wanted = Selection::new().with_event("sample:*").with_filter("index >= 2".parse()?);
//! let mut job = Job::new(|notice| eprintln!("{notice}")).with_selection(wanted);
//!
//! let mut sum = 0;
//! Traces::open(&[path], &OpenOptions::new())?.for_each(&mut job, |event| {
//!     let index = event.fields().and_then(|fields| fields.find("index", |it| it.as_integer()));
//!     sum += index.flatten().unwrap_or(0);
//!     Ok(())
//! })?;
//! assert_eq!(sum, 5);
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! - [`Traces::for_each`] lends each [`Event`], whose [`Fields`] hold [`Value`]s.
//! - [`Traces::query`] lets you pull instead: events, or with the feature `arrow-60` Arrow tables,
//!   of all inputs or of one [`Partition`].
//! - [`Traces::count`], [`check`](Traces::check), [`info`](Traces::info) and
//!   [`stats`](Traces::stats) summarise. [`spans`](Traces::spans) and [`sched`](Traces::sched) give
//!   a [`Report`] of what was slow, and of why threads waited. [`flame`](Traces::flame) gives call
//!   stacks, and [`diff`](Traces::diff) compares two runs.
//! - [`Traces::print`] and the `write_` methods give text, timelines, tables and CTF.
//!   An [`OutputFile`] appears whole or not at all.
//! - A `net://` URL is an LTTng live session, and [`OpenOptions::with_follow`] reads a trace while it
//!   is written. A [`Stop`] ends either.
//! - The modules `apitrace` and `xray` have what only those formats can do.
//!
//! Each format is a feature of this crate (`ctf`, `fxt`, `xray`, `apitrace`), as are `parquet` and
//! `zstd`, for inputs that are compressed with it. All are on by default. `arrow-60` is not, as it
//! puts the types of that version of Arrow in the API.
#![cfg_attr(
    not(all(
        feature = "apitrace",
        feature = "ctf",
        feature = "fxt",
        feature = "parquet",
        feature = "xray"
    )),
    allow(unused, reason = "the formats share their helpers")
)]

// The layers, from the top. Each uses only those below it.
mod api;

mod output;

mod analysis;

mod engine;

mod input;

mod model;

/// Work on apitrace files: repack, trim, count, save blobs, and write a text form to edit.
///
/// [`OpenOptions::with_apitrace_calls`] and its neighbours choose the calls for all of it.
#[cfg(feature = "apitrace")]
pub mod apitrace {
    pub use crate::analysis::apitrace::{Grouping, Layout};
    pub use crate::api::apitrace::Trace;
    pub use crate::input::formats::apitrace::CallSet;
    pub use crate::output::apitrace::rewrite::Packing;
}

/// Reports on XRay logs: time per function, call stacks, and the instrumentation map.
#[cfg(feature = "xray")]
pub mod xray {
    pub use crate::analysis::flame::Weight;
    pub use crate::analysis::xray::{Account, Map, SortKey, Stacks};
    pub use crate::api::xray::Log;
}

pub use analysis::activity::TimelineOptions;
pub use analysis::diff::Diff;
pub use analysis::flame::{Flame, Weight};
pub use analysis::info::Info;
pub use analysis::report::{GroupKey, Report, ReportOptions};
pub use analysis::stats::{Grouping, Stats, StatsRow};
#[cfg(feature = "arrow-60")]
pub use api::arrow::{TableReader, Tables};
#[cfg(feature = "arrow-60")]
#[doc(hidden)]
pub use api::binding;
pub use api::partition::Partition;
pub use api::query::{Events, Query};
pub use api::traces::Traces;
pub use engine::Job;
#[cfg(feature = "ctf")]
pub use input::live::LiveSession;
pub use input::live::Stop;
pub use input::options::OpenOptions;
pub use model::error::{Error, ErrorKind};
pub use model::event::{Event, Kind};
pub use model::filter::Filter;
pub use model::format::Format;
pub use model::notice::{Notice, Severity};
pub use model::owned::OwnedEvent;
pub use model::progress::Progress;
pub use model::selection::Selection;
pub use model::shard::Shard;
pub use model::temporary::remove_temporary_files;
pub use model::text::printable;
pub use model::time::{TimeBound, parse_offset};
pub use model::value::{Fields, Labels, Value};
#[cfg(feature = "ctf")]
pub use output::ctf::CtfVersion;
#[cfg(feature = "ctf")]
pub use output::ctf::metadata::{MetadataLanguage, compile_metadata};
pub use output::print::{ClockStyle, PrintOptions};
pub use output::report::ReportFormat;
pub use output::tables::TableFormat;
pub use output::target::{Existing, OutputFile};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;
