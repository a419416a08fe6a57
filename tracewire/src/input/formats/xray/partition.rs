//! Reads a log as runs of buffers in parallel, or as one merge of its threads where order matters.

use std::collections::BTreeMap;
use std::sync::Arc;

use xray_fdr::Mode;
use xray_fdr::read::{self, Damage};

use super::calls::OpenCalls;
use super::events::{Position, Records, Viewer, XrayEvents};
use super::{Xray, failed, limits};
use crate::input::{Batch, Merge, Need, Partition, Pull, Reading, Request};
use crate::model::memory::LARGE_BATCH_BYTES;
use crate::model::pool::Pool;
use crate::model::selection::Selector;
use crate::{Notice, Result, Severity};

/// Once framed, a run of buffers takes eight times this size in memory.
const PARTITION_BYTES: u64 = 256 << 10;
/// A batch that is only a count ends after this many events, so that the progress moves.
const COUNTED_EVENTS: u64 = 1 << 22;

struct Shared {
    file: Xray,
    request: Request,
    viewer: Viewer,
    pool: Pool<Records>,
}

pub(super) fn read(file: Xray, request: &Request, offset_nanos: i128) -> Reading {
    let (log, wanted) = (file.log.clone(), &request.selection);
    let viewer = Viewer { header: *log.header(), names: file.names.clone(), offset_nanos };
    let shared = Arc::new(Shared { file, request: request.clone(), viewer, pool: Pool::default() });
    let is_divided = match request.need {
        _ if wanted.limit.is_some() => false,
        Need::Count | Need::Check => true,
        Need::Calls => wanted.takes_all(),
        Need::Events => log.threads().count() == 1,
    };
    let merge = XrayMerge { shared: Some(shared.clone()), ..XrayMerge::default() };
    let partition =
        move |events| Box::new(XrayPartition::new(events, &shared)) as Box<dyn Partition>;
    let reading = Reading::in_turn(match is_divided {
        true => Box::new(log.partitions(PARTITION_BYTES).map(partition)),
        false => Box::new(std::iter::once(partition(log.events()))),
    });
    Reading { merge: Some(Box::new(merge)), ..reading }
}

struct XrayPartition {
    /// This is `None` once the partition has ended.
    events: Option<read::Events<'static>>,
    shared: Arc<Shared>,
    selector: Selector,
    open_calls: Option<OpenCalls>,
    has_started: bool,
    backward_steps: u64,
}

impl XrayPartition {
    fn new(events: read::Events<'static>, shared: &Arc<Shared>) -> Self {
        let Request { selection, need, cost, .. } = &shared.request;
        let pairs_calls = *need == Need::Calls && !selection.criteria.takes_all();
        Self {
            events: Some(events),
            shared: shared.clone(),
            selector: Selector::new(selection, *cost),
            open_calls: pairs_calls.then(OpenCalls::default),
            has_started: false,
            backward_steps: 0,
        }
    }

    /// Fills a batch, and returns whether there may be more.
    #[inline(always)]
    fn fill(
        &mut self,
        batch: &mut Batch,
        out: &mut XrayEvents,
        keeps_events: bool,
    ) -> Result<bool> {
        let (Some(events), Shared { request, viewer, .. }) = (&mut self.events, &*self.shared)
        else {
            return Ok(false);
        };
        let max_items = if keeps_events { 2 * request.batch_events as u64 } else { COUNTED_EVENTS };
        let (mut items, mut rejected, mut name) = (0, 0, String::new());
        let (takes_all, mut last) = (self.selector.takes_all, None);
        let outcome = loop {
            if items == max_items || !takes_all && self.selector.is_done() {
                break Ok(items == max_items);
            }
            let event = match events.next() {
                Ok(Some(read::Item::Event(event))) => event,
                Ok(Some(read::Item::Damage(damage))) => {
                    if let Some((calls, thread)) = self.open_calls.as_mut().zip(damage.thread()) {
                        calls.note_damage(thread);
                    }
                    out.damage = Some(damage);
                    break Ok(true);
                }
                Ok(None) => break Ok(false),
                Err(cause) => {
                    out.failure = Some(cause);
                    break Ok(false);
                }
            };
            let mut position = Position::of(&event);
            last = Some(position);
            if items == 0 && !self.has_started {
                out.first = last;
            }
            items += 1;
            let has_data = matches!(event.kind(), xray_fdr::EventKind::Custom { .. });
            if takes_all && !(keeps_events && has_data) {
                let room = (max_items - items) as usize;
                let count;
                if keeps_events {
                    out.records.push(&event);
                    (count, position.ticks) = out.records.push_run(events, room);
                } else {
                    count = events.next_run(room, |_, _, ticks| position.ticks = ticks);
                }
                (items, last) = (items + count as u64, Some(position));
                continue;
            }
            out.records.push(&event);
            match out.select_latest(&mut self.selector, &mut self.open_calls, request, &mut name) {
                Ok(is_chosen) => rejected += u64::from(!is_chosen),
                Err(error) => {
                    rejected += 1;
                    break Err(error);
                }
            }
            if out.records.size_bytes() > 4 * request.batch_bytes() {
                break Ok(true);
            }
        };
        (batch.count, out.last, self.has_started) =
            (items - rejected, last, self.has_started || items > 0);
        let steps = events.backward_steps();
        out.backward_steps = steps - std::mem::replace(&mut self.backward_steps, steps);
        let record_bytes = if viewer.header.mode() == Mode::Fdr { 8 } else { 32 };
        self.shared.file.progress.advance(items * record_bytes);
        outcome
    }
}

impl Partition for XrayPartition {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        if self.events.is_none() {
            return Ok(None);
        }
        let mut events = XrayEvents::new(self.shared.pool.take(), self.shared.viewer.clone());
        let mut batch = Batch::default();
        let outcome = match self.shared.request.keeps_events() {
            true => self.fill(&mut batch, &mut events, true),
            false => self.fill(&mut batch, &mut events, false),
        };
        if !outcome.unwrap_or_else(|error| batch.error.replace(error).is_some()) {
            self.events = None;
        }
        batch.size_bytes = events.records.size_bytes();
        if batch.size_bytes > LARGE_BATCH_BYTES {
            events.records.detach();
        }
        Ok(Some(Batch { events: Some(Box::new(events)), ..batch }))
    }
}

/// The serial step. It writes the notices, since they depend on earlier batches.
#[derive(Default)]
struct XrayMerge {
    /// This is `None` once the reading has ended.
    shared: Option<Arc<Shared>>,
    has_read: bool,
    has_failed: bool,
    count: u64,
    last: Option<Position>,
    backward_steps: u64,
    /// The number of events of each thread, if the log is to be described.
    threads: BTreeMap<(Option<u32>, u32), u64>,
}

impl Merge for XrayMerge {
    fn next_batch(&mut self, pull: &mut Pull<'_>) -> Result<Option<Batch>> {
        let Some(shared) = self.shared.clone() else { return Ok(None) };
        let next = if self.has_failed { None } else { pull(0)? };
        let Some(mut batch) = next else { return Ok(Some(self.finish(&shared))) };
        let Some(events) = batch.events_of::<XrayEvents>() else { return Ok(Some(batch)) };
        let (path, mut notices) = (&shared.file.path, Vec::new());
        if let Some((before, next)) = self.last.zip(events.first) {
            self.backward_steps +=
                u64::from(before.thread == next.thread && next.ticks < before.ticks);
        }
        self.backward_steps += events.backward_steps;
        (self.last, self.count) = (events.last.or(self.last), self.count + batch.count);
        self.has_read |= events.last.is_some() || events.damage.is_some();
        notices.extend(events.damage.map(|damage| damage_notice(&shared.file, &damage)));
        if let Some(cause) = &events.failure {
            if !self.has_read {
                return Err(failed(path, cause));
            }
            let what = format!("{}; the rest is skipped", limits::reword(cause));
            notices.push(Notice::new(Severity::Damage, path, what));
            self.has_failed = true;
        }
        for event in events.iter().take_while(|_| shared.request.wants_description) {
            *self.threads.entry(Position::of(&event).thread).or_default() += 1;
        }
        batch.notices = notices;
        Ok(Some(batch))
    }
}

impl XrayMerge {
    fn finish(&mut self, Shared { file, request, .. }: &Shared) -> Batch {
        let mut batch = Batch::default();
        self.shared = None;
        if self.backward_steps > 0
            && !self.has_failed
            && request.selection.limit != Some(self.count)
        {
            let what = format_args!(
                "a thread's clock steps back at {} of its events",
                self.backward_steps
            );
            batch.notices.push(Notice::new(Severity::Warning, &file.path, what));
        }
        let stream = |(&(pid, tid), &events): (&(Option<u32>, u32), &u64)| {
            let process = pid.map(|pid| format!(" of process {pid}")).unwrap_or_default();
            (format!("thread {tid}{process}"), events)
        };
        if request.wants_description {
            batch.description =
                Some(Box::new(file.describe(self.threads.iter().map(stream).collect())));
        }
        batch
    }
}

#[cold]
fn damage_notice(file: &Xray, damage: &Damage) -> Notice {
    let skipped_bytes = Some(damage.offset_bytes()..damage.offset_bytes() + damage.size_bytes());
    let thread = damage.thread().map(|it| (it.process_id().map(u64::from), it.id().into()));
    Notice { skipped_bytes, thread, ..Notice::new(Severity::Damage, &file.path, damage) }
}
