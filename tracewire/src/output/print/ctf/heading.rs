//! What stands between the time and the fields: the event's origin and its name.

use ctf_reader::{Class, Recording};

use super::Style;
use crate::printable;

const LOG_LEVELS: [&str; 15] = [
    "EMERG",
    "ALERT",
    "CRIT",
    "ERR",
    "WARNING",
    "NOTICE",
    "INFO",
    "DEBUG_SYSTEM",
    "DEBUG_PROGRAM",
    "DEBUG_PROCESS",
    "DEBUG_MODULE",
    "DEBUG_UNIT",
    "DEBUG_FUNCTION",
    "DEBUG_LINE",
    "DEBUG",
];

/// Returns the heading of a class. The separators match babeltrace2's byte for byte, even where it
/// doubles or omits one.
pub(super) fn heading(class: Class<'_>, style: &Style) -> String {
    let (metadata, event) = (class.recording().metadata(), class.event_class());
    let env = |name| metadata.env(name).map(ToString::to_string);
    let level = |level: i64| {
        Some(format!("TRACE_{} ({level})", LOG_LEVELS.get(usize::try_from(level).ok()?)?))
    };
    let origin = [
        ("trace:hostname", style.field("trace:hostname", true), env("hostname")),
        ("trace:domain", style.field("trace:domain", false), env("domain")),
        ("trace:procname", style.field("trace:procname", true), env("procname")),
        ("trace:vpid", style.field("trace:vpid", true), env("vpid").map(|pid| format!("({pid})"))),
        ("loglevel", style.field("loglevel", false), event.log_level().and_then(level)),
        ("model.emf.uri", style.field("emf", false), event.emf_uri().map(str::to_owned)),
    ];
    let origin: Vec<_> = origin
        .into_iter()
        .filter_map(|(label, is_shown, value)| Some((label, value.filter(|_| is_shown)?)))
        .collect();
    let trace = style.field("trace", false).then(|| {
        let parts = [env("hostname"), way_to(class.recording(), style)];
        parts.into_iter().flatten().collect::<Vec<_>>().join("/")
    });
    let name = style.paint("1;35", &printable(class.name()));
    if !style.names(&["header"], false) {
        let values: Vec<_> = origin.iter().map(|(_, value)| value.as_str()).collect();
        let before = [
            trace.as_deref().unwrap_or_default(),
            &values.join(":"),
            if values.is_empty() { "" } else { " " },
        ]
        .concat();
        return format!("{}{name}: ", printable(&before));
    }
    let comma = if class.clock().is_some() { ", " } else { "" };
    let mut before = trace.map(|name| format!("{comma}trace = {name}, ")).unwrap_or_default();
    before.extend(origin.iter().map(|(label, value)| format!("{comma}{label} = {value}")));
    format!("{}{comma}name = {name}, ", printable(&before))
}

/// Returns the path of a recording relative to the searched directory, unless the recording has
/// several chunks.
fn way_to(recording: &Recording, style: &Style) -> Option<String> {
    let way = style.searched.iter().find_map(|it| recording.path().strip_prefix(it).ok())?;
    let way = printable(&way.to_string_lossy()).into_owned();
    (recording.chunks() == 1 && !way.is_empty()).then_some(way)
}
