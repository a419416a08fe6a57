//! One view of every trace format: find out what a file is, choose events, print and export them.
//!
//! [`Traces::open`] detects the format of each path. A [`Job`] says which events are wanted and
//! where [`Notice`]s go: warnings, data that the tracer lost, and damage that was skipped. Each
//! method of [`Traces`] then reads the inputs once.
//!
//! Each format is a feature of this crate, as is `parquet`, and all are on by default.
#![allow(dead_code)]

#[cfg(feature = "apitrace")]
pub mod apitrace;
mod error;
mod event;
mod export;
mod filter;
mod formats;
mod info;
mod input;
mod job;
mod notice;
mod options;
mod output;
mod progress;
mod shard;
mod shifted;
mod source;
mod stats;
mod tables;
mod text;
mod time;
mod timeline;
mod traces;
mod value;
#[cfg(feature = "xray")]
pub mod xray;

pub use error::{Error, ErrorKind};
pub use event::{Event, Kind};
pub use filter::Filter;
pub use formats::Format;
#[cfg(feature = "ctf")]
pub use formats::ctf::metadata::{MetadataLanguage, compile_metadata};
pub use info::Info;
pub use job::{Job, Selection};
pub use notice::{Notice, Severity};
pub use options::OpenOptions;
pub use output::OutputFile;
pub use progress::Progress;
pub use shard::Shard;
pub use stats::{Grouping, Stats, StatsRow};
pub use tables::TableFormat;
pub use text::{ClockStyle, PrintOptions, printable};
pub use time::{TimeBound, parse_offset};
pub use timeline::TimelineOptions;
pub use traces::Traces;
pub use value::{Fields, Labels, Value};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;
