//! Puts the events of a live trace in order, and waits when a stream may still have an earlier one.
//!
//! Each stream has a *promised* time, before which it has no more events: the end of its latest
//! packet, or a beacon. The other streams' events pass it up to that time. Events that have waited
//! for the feed's delay are *released*, and pass it anyway.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::thread;
use std::time::{Duration, Instant};

use ctf_reader::{Block, MergeStop};

use super::spool::Spool;
use super::{Feed, IdlePolicy, LiveTrace};
use crate::input::formats::ctf::merge::{CtfEvents, CtfMerge, SharedBlock};
use crate::input::formats::ctf::partition::Shared;
use crate::input::{Batch, Partition, Request};
use crate::model::pool::Pooled;
use crate::{Notice, Result, Severity, Stop};

/// This many bytes without a wait mean a backlog, during which output is not flushed before each
/// poll.
const BACKLOG_BYTES: usize = 4 << 20;
/// While the merge waits for one stream, it polls all others this many times within the delay.
const SWEEPS_PER_DELAY: u32 = 8;

pub(super) struct LiveMerge {
    feed: Box<dyn Feed>,
    idle_policy: IdlePolicy,
    live: LiveTrace,
    merge: CtfMerge,
    shared: Shared,
    request: Request,
    stop: Stop,
    /// How many streams the merge has, and the version of the metadata that the filters know.
    known_streams: usize,
    known_version: u64,
    /// A placeholder stream, which stands for the streams that have not yet appeared.
    unknown_streams: Option<usize>,
    /// For each group of events that is not yet released, when it arrived and the time at which it
    /// ends.
    unreleased: BinaryHeap<Reverse<(Instant, i128)>>,
    released_time: i128,
    latest_refresh: Option<Instant>,
    latest_sweep: Instant,
    /// Whether the stop has been seen, and the feed has had its last refresh.
    is_stopping: bool,
    has_ended: bool,
    /// Whether events have been merged since the last batch that caused a flush.
    has_unflushed: bool,
    bytes_since_wait: usize,
    latest_time: Option<i128>,
    has_warned_of_order: bool,
}

/// The outcome of one step of the merge.
#[derive(PartialEq, Eq)]
enum Step {
    GoOn,
    /// The batch is complete.
    Deliver,
    /// The batch is complete, and must be flushed because the next step may take long.
    Flush,
    End,
}

impl LiveMerge {
    pub(super) fn new(
        feed: Box<dyn Feed>,
        mut live: LiveTrace,
        shared: Shared,
        request: &Request,
        stop: Stop,
    ) -> Self {
        let idle_policy = feed.idle_policy();
        Self {
            unknown_streams: idle_policy.awaits_unknown_streams.then(|| live.add_stream()),
            merge: CtfMerge::new(Vec::new(), &shared, request),
            request: request.clone(),
            feed,
            idle_policy,
            live,
            shared,
            stop,
            known_streams: 0,
            known_version: 0,
            unreleased: BinaryHeap::new(),
            released_time: i128::MIN,
            latest_refresh: None,
            latest_sweep: Instant::now(),
            is_stopping: false,
            has_ended: false,
            has_unflushed: false,
            bytes_since_wait: 0,
            latest_time: None,
            has_warned_of_order: false,
        }
    }

    pub(super) fn take_spool(&mut self) -> Option<Spool> {
        self.live.spool.take()
    }

    fn step(&mut self, batch: &mut Batch) -> Result<Step> {
        self.take_in_news();
        batch.notices.append(&mut self.live.notices);
        if !batch.notices.is_empty() || batch.size_bytes >= 4 * self.request.batch_bytes() {
            return Ok(Step::Deliver);
        }
        let merge = &mut self.merge.merge;
        let before = merge.merged_events();
        let stop = merge.run(self.request.batch_events - before);
        self.has_unflushed |= merge.merged_events() > before;
        match stop {
            MergeStop::Needs(index) => self.supply(index),
            MergeStop::Finished(SharedBlock(block)) => {
                batch.size_bytes += block.block.events().size_bytes();
                batch.notices.clone_from(&block.notices);
                Ok(Step::GoOn)
            }
            MergeStop::Full => Ok(Step::Deliver),
            _ if self.is_stopping || self.feed.has_ended() => Ok(Step::End),
            _ if self.has_unflushed => Ok(Step::Flush),
            _ => self.wait(),
        }
    }

    fn take_in_news(&mut self) {
        (self.known_streams..self.live.streams.len())
            .for_each(|it| self.merge.merge.add_stream(it));
        self.known_streams = self.live.streams.len();
        if std::mem::replace(&mut self.known_version, self.live.version) != self.live.version {
            self.shared.add_classes(&self.live.trace, &self.request.selection.criteria);
            self.merge.classes = self.shared.classes.clone();
        }
        self.unreleased.extend(self.live.arrivals.drain(..).map(Reverse));
        // Measure the wait up to the latest refresh, since only a refresh shows that no stream had
        // earlier events.
        let waited = |seen| self.latest_refresh?.checked_duration_since(seen);
        while let Some(&Reverse((seen, time))) = self.unreleased.peek()
            && waited(seen) >= Some(self.idle_policy.delay)
        {
            self.unreleased.pop();
            // The released time must always rise, because the merge asks a stream again only after
            // it has passed that time.
            self.released_time = self.released_time.max(time).max(Block::new().end_time()) + 1;
        }
    }

    /// Takes a step towards the next block of the stream at `index`.
    fn supply(&mut self, index: usize) -> Result<Step> {
        let Some(stream) = &mut self.live.streams[index] else { return Ok(self.end_stream(index)) };
        if stream.given_time > self.merge.end_time() {
            return Ok(Step::End);
        }
        let mut block = self.shared.blocks.take();
        if stream.read(&self.live.trace, &mut block)? {
            self.give(index, block);
            return Ok(Step::GoOn);
        }
        let (promised_time, given_time) = (stream.promised_time, stream.given_time);
        if stream.has_ended {
            return Ok(self.end_stream(index));
        }
        if promised_time > given_time {
            return Ok(self.give_idle(index, promised_time, false));
        }
        if self.has_unflushed && self.bytes_since_wait < BACKLOG_BYTES {
            return Ok(Step::Flush);
        }
        self.refresh_if_due()?;
        if !self.stop.is_overdue() {
            self.poll(index)?;
        }
        let stream = self.live.streams[index].as_ref();
        if stream.is_some_and(|it| !it.has_room() || it.promised_time > promised_time) {
            return Ok(Step::GoOn);
        }
        self.take_in_news();
        match () {
            () if self.is_stopping => Ok(self.end_stream(index)),
            () if self.released_time > given_time => {
                Ok(self.give_idle(index, self.released_time, true))
            }
            () if !self.live.notices.is_empty() => Ok(Step::GoOn),
            () if self.has_unflushed => Ok(Step::Flush),
            () => self.wait(),
        }
    }

    fn give(&mut self, index: usize, block: Pooled<Block>) {
        let Some(stream) = &mut self.live.streams[index] else { return };
        let (end_time, first) = (block.end_time(), block.events().get(0));
        // A packet may not state its end, or may state it too early.
        if end_time > stream.promised_time {
            self.unreleased.push(Reverse((stream.seen, end_time)));
        }
        if let Some(first) = first
            && std::mem::take(&mut stream.was_passed)
            && first.time().is_some_and(|time| Some(time) < self.latest_time)
            && !std::mem::replace(&mut self.has_warned_of_order, true)
        {
            let advice = self.idle_policy.advice;
            let what = format_args!("some events came too late to be in time order; {advice}");
            self.live.notices.push(Notice::new(Severity::Warning, first.packet().path(), what));
        }
        stream.given_time = end_time;
        self.bytes_since_wait += block.events().size_bytes();
        self.merge.merge.give(Some(SharedBlock(self.shared.filter(block, index).into())));
    }

    fn give_idle(&mut self, index: usize, time: i128, is_passing: bool) -> Step {
        if let Some(stream) = &mut self.live.streams[index] {
            (stream.given_time, stream.was_passed) = (time, stream.was_passed || is_passing);
        }
        let mut block = self.shared.blocks.take();
        block.set_idle_until(index, time);
        self.merge.merge.give(Some(SharedBlock(self.shared.filter(block, index).into())));
        Step::GoOn
    }

    fn end_stream(&mut self, index: usize) -> Step {
        self.live.streams[index] = None;
        self.merge.merge.give(None);
        Step::GoOn
    }

    fn poll(&mut self, index: usize) -> Result<()> {
        match self.unknown_streams == Some(index) {
            true => Ok(()),
            false => self.feed.poll(index, &mut self.live),
        }
    }

    fn refresh_if_due(&mut self) -> Result<()> {
        let is_requested = self.stop.is_requested();
        if !self.is_stopping && (is_requested || self.until_refresh().is_zero()) {
            (self.is_stopping, self.latest_refresh) = (is_requested, Some(Instant::now()));
            self.feed.refresh(&mut self.live)?;
        }
        Ok(())
    }

    fn until_refresh(&self) -> Duration {
        let passed = self.latest_refresh.map_or(Duration::MAX, |latest| latest.elapsed());
        self.feed.interval().saturating_sub(passed)
    }

    /// Sleeps until the next refresh. Now and then it also polls the streams that the merge is not
    /// asking for, since their events are the ones that must be released.
    fn wait(&mut self) -> Result<Step> {
        self.bytes_since_wait = 0;
        thread::sleep(self.until_refresh());
        self.refresh_if_due()?;
        if self.latest_sweep.elapsed() >= self.idle_policy.delay / SWEEPS_PER_DELAY {
            self.latest_sweep = Instant::now();
            for index in 0..self.live.streams.len() {
                if self.live.streams[index].as_ref().is_some_and(|stream| stream.has_room()) {
                    self.poll(index)?;
                }
            }
        }
        Ok(Step::GoOn)
    }
}

impl Partition for LiveMerge {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        if self.has_ended || self.merge.is_done() {
            return Ok(None);
        }
        let (mut batch, mut step) = (Batch::default(), Step::GoOn);
        while step == Step::GoOn {
            step = self.step(&mut batch).unwrap_or_else(|error| {
                batch.error = Some(error);
                Step::End
            });
        }
        self.has_ended = step == Step::End;
        if self.has_ended && self.is_stopping {
            self.feed.close(&mut self.live);
            if self.stop.is_overdue() {
                let what = "stopped before all that had been written was read";
                batch.notices.push(Notice::new(Severity::Note, &self.live.path, what));
            }
        }
        batch.notices.append(&mut self.live.notices);
        // Notices are reported only once their batch is delivered, so a batch with notices is not
        // held back.
        batch.may_wait = step == Step::Flush || !batch.notices.is_empty();
        self.has_unflushed &= !batch.may_wait;
        let batch = self.merge.complete(batch, !self.has_ended);
        let latest = batch.events_of().and_then(|it: &CtfEvents| it.iter().next_back()?.time());
        self.latest_time = latest.or(self.latest_time);
        Ok(Some(batch))
    }
}
