use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use super::report::{Cell, Layout, Printer};
use crate::engine::Input;
use crate::input::{Description, Detail, Need, Request};
use crate::model::text::json::{close, push_object, push_string, push_wide};
use crate::model::text::keys::Object;
use crate::model::text::{printable, push_seconds};
use crate::{Event, Format, Job, Notice, Result, Value};

#[cfg(feature = "ctf")]
mod ctf;

/// Beyond these, names and losses are only counted, so that a hostile file cannot fill memory.
const MAX_CLASSES: usize = 100_000;
const MAX_LOSSES: usize = 1_000;
/// The text lists only this many losses. A tracer under load reports thousands, which would bury
/// the rest.
const MAX_LOSSES_SHOWN: usize = 10;

/// A summary of one trace. `Display` lays it out for people.
#[derive(Clone, Debug)]
pub struct Info {
    path: PathBuf,
    format: Format,
    description: Description,
    events: u64,
    times: Option<(i128, i128)>,
    classes: BTreeMap<String, u64>,
    losses: Vec<Notice>,
    loss_count: u64,
    lost_events: u64,
    lost_packets: u64,
}

impl Info {
    fn new(path: &Path, format: Format) -> Self {
        Self {
            path: path.to_owned(),
            format,
            description: Description::default(),
            events: 0,
            times: None,
            classes: BTreeMap::new(),
            losses: Vec::new(),
            loss_count: 0,
            lost_events: 0,
            lost_packets: 0,
        }
    }

    /// Returns a summary for each recording of `input` that can be read.
    pub(crate) fn gather(job: &mut Job<'_>, input: &Input) -> Result<Vec<Self>> {
        #[cfg(feature = "ctf")]
        if let Some(source) = input.source_of() {
            return ctf::gather(job, input, source);
        }
        let (outline, mut description) = (input.outline(), None);
        let mut info = Self::new(&outline.path, outline.format);
        let request = Request { wants_description: true, ..Request::new(Need::Events) };
        let events = job.for_each_batch(input, request, |batch| {
            batch.notices.iter().for_each(|notice| info.add_notice(notice));
            description = batch.description.clone().or(description.take());
            batch.for_each(|event| {
                info.add_event(event);
                Ok(())
            })
        })?;
        Ok(Vec::from_iter(description.map(|it| Self { description: *it, events, ..info })))
    }

    fn add_event(&mut self, event: &Event<'_>) {
        if let Some(time) = event.time {
            self.add_time(time);
            self.add_time(time + event.duration.unwrap_or(0));
        }
        let name = event.name.unwrap_or(event.kind.name());
        if let Some(count) = self.classes.get_mut(name) {
            *count += 1;
        } else {
            let name = if self.classes.len() < MAX_CLASSES { name } else { "(others)" };
            *self.classes.entry(name.to_owned()).or_default() += 1;
        }
    }

    fn add_time(&mut self, time: i128) {
        let (begin, end) = self.times.unwrap_or((time, time));
        self.times = Some((begin.min(time), end.max(time)));
    }

    fn add_notice(&mut self, notice: &Notice) {
        if notice.as_event().is_some() {
            self.loss_count += 1;
            self.lost_events = self.lost_events.saturating_add(notice.lost_events.unwrap_or(0));
            self.lost_packets = self.lost_packets.saturating_add(notice.lost_packets.unwrap_or(0));
            if self.losses.len() < MAX_LOSSES {
                self.losses.push(notice.clone());
            }
        }
    }

    /// The trace's format.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The number of events.
    pub fn events(&self) -> u64 {
        self.events
    }

    /// The whole summary as one JSON object, on one line.
    pub fn to_json(&self) -> String {
        let mut out = Vec::new();
        let mut object = Object::open(&mut out);
        for (key, detail) in self.facts(Detail::Number) {
            object.key(&mut out, key);
            match detail {
                Detail::Number(number) => push_wide(&mut out, number),
                Detail::Text(text) => push_string(&mut out, &text),
            }
        }
        for (key, rows) in self.tables() {
            object.key(&mut out, key);
            out.push(b'[');
            for (name, events) in rows {
                let name = Value::Text(name.as_bytes());
                push_object(&mut out, &[("name", name), ("events", Value::Unsigned(events))]);
                out.push(b',');
            }
            close(&mut out, b']');
        }
        object.key(&mut out, "losses");
        out.push(b'[');
        for loss in &self.losses {
            push_object(&mut out, loss);
            out.push(b',');
        }
        close(&mut out, b']');
        object.close(&mut out);
        String::from_utf8_lossy(&out).into_owned()
    }

    /// Returns the single values of the summary. `time` formats those that are nanoseconds.
    fn facts(&self, time: fn(i128) -> Detail) -> Vec<(&str, Detail)> {
        let text = |key, text: Option<String>| text.map(|text| (key, Detail::Text(text)));
        let identity = [
            text("path", Some(self.path.display().to_string())),
            text("format", Some(self.format.to_string())),
            text("version", self.description.version.clone()),
            text("producer", self.description.producer.clone()),
        ];
        let mut facts: Vec<_> = identity.into_iter().flatten().collect();
        facts.extend(
            self.description.details.iter().map(|(key, detail)| (key.as_str(), detail.clone())),
        );
        if let Some((begin, end)) = self.times {
            facts.extend([("begin", time(begin)), ("end", time(end))]);
            facts.push(("duration", time(end - begin)));
        }
        facts.push(("events", Detail::Number(self.events.into())));
        facts.push(("loss_count", Detail::Number(self.loss_count.into())));
        let totals = [("lost_events", self.lost_events), ("lost_packets", self.lost_packets)];
        let totals = totals.into_iter().filter(|_| self.loss_count > 0);
        facts.extend(totals.map(|(key, count)| (key, Detail::Number(count.into()))));
        facts
    }

    fn tables(&self) -> [(&str, Vec<(&str, u64)>); 2] {
        let streams =
            self.description.streams.iter().map(|(name, events)| (name.as_str(), *events));
        let classes = self.classes.iter().map(|(name, events)| (name.as_str(), *events));
        [("streams", streams.collect()), ("event_classes", classes.collect())]
    }
}

impl Display for Info {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let facts = self.facts(|nanos| {
            let mut text = Vec::new();
            push_seconds(&mut text, nanos);
            Detail::Text(format!("{} s", text.escape_ascii()))
        });
        // A key with a dot ends in a name from the trace, which keeps its spelling.
        let label = |key: &str| match key.contains('.') {
            true => format!("{}:", printable(key)),
            false => key.replace('_', " ") + ":",
        };
        let width = facts.iter().map(|(key, _)| key.len() + 1).max().unwrap_or(0);
        for (key, detail) in &facts {
            match detail {
                Detail::Number(number) => writeln!(f, "{:width$} {number}", label(key))?,
                Detail::Text(text) => writeln!(f, "{:width$} {}", label(key), printable(text))?,
            }
        }
        let width = self.events.to_string().len() + 2;
        for (key, rows) in self.tables().iter().filter(|(_, rows)| !rows.is_empty()) {
            writeln!(f, "{}", label(key))?;
            let cells =
                |&(name, events): &(&str, u64)| vec![Cell::of(events), Cell::Text(name.into())];
            let (rows, mut text) = (Vec::from_iter(rows.iter().map(cells)), Vec::new());
            Printer::write(&mut text, Layout::of_widths(vec![width]), &[], &rows)
                .map_err(|_| fmt::Error)?;
            f.write_str(&String::from_utf8_lossy(&text))?;
        }
        if !self.losses.is_empty() {
            writeln!(f, "losses:")?;
        }
        for loss in self.losses.iter().take(MAX_LOSSES_SHOWN) {
            writeln!(f, "  {}", printable(loss.message.lines().next().unwrap_or_default()))?;
        }
        if let more @ 1.. = self.loss_count.saturating_sub(MAX_LOSSES_SHOWN as u64) {
            writeln!(f, "  and {more} more")?;
        }
        Ok(())
    }
}
