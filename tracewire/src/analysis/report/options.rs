use std::str::FromStr;

use crate::{Error, Result};

/// A key by which the rows of a report are grouped.
///
/// It parses from `event`, `span`, `process`, `thread`, `cpu` or `field:NAME`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GroupKey {
    /// The name of an event. Spans go with the event that begins them.
    Event,
    /// The name of a span.
    Span,
    /// The process.
    Process,
    /// The thread.
    Thread,
    /// The CPU. A span counts for the CPU that it begins on.
    Cpu,
    /// The value of a field, such as `fd` or `peer.port`. For a span, the value comes from its
    /// begin, or else from its end.
    Field(String),
}

impl FromStr for GroupKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match text {
            "event" => Self::Event,
            "span" => Self::Span,
            "process" => Self::Process,
            "thread" => Self::Thread,
            "cpu" => Self::Cpu,
            _ => match text.strip_prefix("field:").filter(|name| !name.is_empty()) {
                Some(name) => Self::Field(name.to_owned()),
                None => {
                    let known = "event, span, process, thread, cpu or field:NAME";
                    return Err(Error::usage(format!("expected {known}, but found `{text}`")));
                }
            },
        })
    }
}

/// Which rows a report has, and in which order.
#[derive(Clone, Debug, Default)]
pub struct ReportOptions {
    pub(crate) keys: Vec<GroupKey>,
    pub(crate) sort: Option<String>,
    pub(crate) top: Option<usize>,
}

impl ReportOptions {
    /// Returns options that keep all rows, with the report's default grouping and order.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `key` to the keys that the rows are grouped by.
    #[must_use]
    pub fn with_group(mut self, key: GroupKey) -> Self {
        self.keys.extend(Some(key).filter(|key| !self.keys.contains(key)));
        self
    }

    /// Sorts by a column: counts and durations from the largest, all else from the smallest.
    #[must_use]
    pub fn with_sort(mut self, column: &str) -> Self {
        self.sort = Some(column.to_owned());
        self
    }

    /// Keeps only the first `rows`.
    #[must_use]
    pub fn with_top(mut self, rows: usize) -> Self {
        self.top = Some(rows);
        self
    }

    pub(crate) fn has(&self, key: &GroupKey) -> bool {
        self.keys.contains(key)
    }
}
