//! The library's errors and notices as the exceptions and warnings of `tracewire._errors`.

use std::any::Any;
use std::collections::BTreeMap;
use std::ffi::OsString;

use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use tracewire::{Error, ErrorKind, Notice, Severity, printable};

/// The most warnings of each class in one reading. A tracer under load reports thousands of losses.
const MAX_WARNINGS: u64 = 10;

#[derive(IntoPyObject)]
pub(crate) struct Warning {
    message: String,
    path: Option<OsString>,
    offset: Option<u64>,
    lost_events: Option<u64>,
    lost_packets: Option<u64>,
    class_name: &'static str,
}

impl Warning {
    pub(crate) fn issue(self, py: Python<'_>) -> PyResult<()> {
        call(py, "issue_warning", (self,)).map(drop)
    }
}

/// Counts the notices of one reading, and sums up those that get no warning of their own.
#[derive(Default)]
pub(crate) struct Tally {
    counts: BTreeMap<Severity, Counts>,
    pub(crate) leaves_out_losses: bool,
    pub(crate) warns_of_all: bool,
}

#[derive(Default)]
struct Counts {
    notices: u64,
    lost_events: Option<u64>,
    lost_packets: Option<u64>,
}

impl Tally {
    pub(crate) fn add(&mut self, notice: &Notice) -> Option<Warning> {
        if self.leaves_out_losses && notice.severity() >= Severity::Loss {
            return None;
        }
        let counts = self.counts.entry(notice.severity()).or_default();
        counts.notices += u64::from(!self.warns_of_all);
        if counts.notices > MAX_WARNINGS {
            let sum =
                |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).reduce(u64::saturating_add);
            counts.lost_events = sum(counts.lost_events, notice.lost_events());
            counts.lost_packets = sum(counts.lost_packets, notice.lost_packets());
            return None;
        }
        Some(Warning {
            message: printable_lines(&notice.to_string()),
            path: Some(notice.path().into()),
            offset: notice.skipped_bytes().map(|bytes| bytes.start),
            lost_events: notice.lost_events(),
            lost_packets: notice.lost_packets(),
            class_name: class_name(notice.severity()),
        })
    }

    pub(crate) fn summaries(&self) -> Vec<Warning> {
        let summary = |(&severity, counts): (&Severity, &Counts)| {
            let more = counts.notices.checked_sub(MAX_WARNINGS).filter(|&more| more > 0)?;
            let hint =
                if severity >= Severity::Loss { "; the table of losses has all" } else { "" };
            Some(Warning {
                message: format!("{more} more warnings of this class are not shown{hint}"),
                path: None,
                offset: None,
                lost_events: counts.lost_events,
                lost_packets: counts.lost_packets,
                class_name: class_name(severity),
            })
        };
        self.counts.iter().filter_map(summary).collect()
    }
}

fn class_name(severity: Severity) -> &'static str {
    match severity {
        Severity::Damage => "DamageWarning",
        Severity::Loss => "LossWarning",
        Severity::Note => "NoteWarning",
        _ => "TraceWarning",
    }
}

pub(crate) fn exception(py: Python<'_>, error: &Error) -> PyErr {
    let class_name = match error.kind() {
        ErrorKind::Usage => "UsageError",
        ErrorKind::Input => "InputError",
        _ => "Error",
    };
    let (message, path) = (printable_lines(&error.to_string()), error.path().map(OsString::from));
    raise(py, "make_error", (class_name, message, path, error.offset_bytes()))
}

pub(crate) fn panic_exception(py: Python<'_>, panic: &(dyn Any + Send)) -> PyErr {
    let cause = panic.downcast_ref::<String>().map(String::as_str);
    let cause = cause.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or_default();
    let message = format!("a fault in Tracewire has ended the reading: {}", printable(cause));
    raise(py, "Error", (message,))
}

/// The exception that a function or a class of `tracewire._errors` makes.
pub(crate) fn raise<'py>(py: Python<'py>, maker: &str, arguments: impl PyCallArgs<'py>) -> PyErr {
    call(py, maker, arguments).map_or_else(|failure| failure, PyErr::from_value)
}

fn call<'py>(
    py: Python<'py>,
    name: &str,
    arguments: impl PyCallArgs<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    py.import("tracewire._errors")?.call_method1(name, arguments)
}

/// Escapes control characters, because a message may quote a trace and is shown in a terminal.
fn printable_lines(message: &str) -> String {
    message.lines().map(printable).collect::<Vec<_>>().join("\n")
}
