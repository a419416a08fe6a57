//! What `info` says of an FXT trace beyond its events.

use std::collections::{BTreeMap, BTreeSet};

use fuchsia_trace::read::{Labels, Record};
use fuchsia_trace::{Body, ByteOrder, Text};

use crate::Event;
use crate::input::compression::Compression;
use crate::input::{Description, Detail};

/// Lists stop growing here, so that memory stays flat.
const MAX_LISTED: usize = 100;
const MAX_THREADS: usize = 100_000;

#[derive(Default)]
pub(super) struct Summary {
    providers: BTreeMap<u32, String>,
    rates: BTreeSet<u64>,
    counts: BTreeMap<&'static str, u64>,
    threads: Threads,
}

impl Summary {
    pub(super) fn add_event(&mut self, event: &Event<'_>) {
        self.threads.add(event);
    }

    /// Adds a record that is not an event.
    #[inline(never)]
    pub(super) fn add_record(&mut self, record: &Record<'_>) {
        let mut count = |key, amount: usize| *self.counts.entry(key).or_default() += amount as u64;
        match *record.body() {
            Body::ProviderInfo { provider, name, .. } if self.providers.len() < MAX_LISTED => {
                self.providers.insert(provider, name.to_string());
            }
            Body::Initialization { ticks_per_second, .. } if self.rates.len() < MAX_LISTED => {
                self.rates.insert(ticks_per_second);
            }
            Body::Blob { payload, .. }
            | Body::LargeBlob { payload, .. }
            | Body::LargeBlobEvent { payload, .. } => {
                count("blob_records", 1);
                count("blob_bytes", payload.len());
            }
            Body::KernelObject { .. } => count("kernel_objects", 1),
            Body::UserspaceObject { .. } => count("userspace_objects", 1),
            Body::Module { .. } => count("modules", 1),
            Body::Mapping { .. } => count("mappings", 1),
            _ => {}
        }
    }

    pub(super) fn describe(
        self,
        labels: &Labels,
        order: Option<ByteOrder>,
        compression: Option<Compression>,
    ) -> Description {
        let producer = list(self.providers.values().filter(|name| !name.is_empty()));
        let order = order.map(|order| if order == ByteOrder::Big { "big" } else { "little" });
        let texts = [
            ("byte_order", order.map(str::to_owned)),
            ("compression", compression.map(|it| it.name().to_owned())),
            ("ticks_per_second", list(self.rates.iter())),
        ];
        let texts = texts.into_iter().filter_map(|(key, text)| Some((key, Detail::Text(text?))));
        let counts = self.counts.iter().map(|(&key, &count)| (key, Detail::Number(count.into())));
        let details = texts.chain(counts).map(|(key, detail)| (key.to_owned(), detail)).collect();
        Description { version: None, producer, details, streams: self.threads.into_streams(labels) }
    }
}

fn list(items: impl Iterator<Item = impl ToString>) -> Option<String> {
    items.map(|item| item.to_string()).reduce(|list, item| list + ", " + &item)
}

/// The number of events of each thread.
#[derive(Default)]
struct Threads {
    /// By tid and pid.
    events: BTreeMap<(u64, Option<u64>), u64>,
    others: u64,
}

impl Threads {
    fn add(&mut self, event: &Event<'_>) {
        let has_room = self.events.len() < MAX_THREADS;
        match event.tid.map(|tid| (tid, event.pid)) {
            Some(key) if has_room || self.events.contains_key(&key) => {
                *self.events.entry(key).or_default() += 1;
            }
            _ => self.others += 1,
        }
    }

    fn into_streams(self, labels: &Labels) -> Vec<(String, u64)> {
        let named = |id: u64, name: Option<Text<'_>>| match name {
            Some(name) => format!("{id} ({name})"),
            None => id.to_string(),
        };
        let mut streams = Vec::new();
        let mut threads = self.events.into_iter().peekable();
        while let Some(((tid, mut pid), mut events)) = threads.next() {
            // Newer scheduling records give no pid; their count goes to the thread with that tid.
            if let Some(((_, known), more)) =
                threads.next_if(|((next, _), _)| pid.is_none() && *next == tid)
            {
                (pid, events) = (known, events + more);
            }
            let mut name = format!("thread {}", named(tid, labels.thread(tid)));
            name.extend(pid.map(|pid| format!(" of process {}", named(pid, labels.process(pid)))));
            streams.push((name, events));
        }
        streams.extend((self.others > 0).then(|| ("(others)".to_owned(), self.others)));
        streams
    }
}
