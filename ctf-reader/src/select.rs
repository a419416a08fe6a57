//! Which streams and times to read, and with how much memory.

use std::collections::HashMap;
use std::num::NonZeroU64;
use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::stream::{ALL_TIME, Reading, Shard};
use crate::{Error, Events, Items, Notice, Partition, Partitions, Stream};

/// The buffers of all streams together stay near this.
const BUFFER_BUDGET_BYTES: usize = 32 << 20;
/// The range of one stream's buffer size. The largest fits the L2 cache, and the smallest is a
/// page.
const BUFFER_BYTES: RangeInclusive<usize> = 4 << 10..=128 << 10;
/// With more streams than this, none keeps its file open between reads.
const MAX_OPEN_FILES: usize = 32;

/// A choice of streams and times in a [`Trace`](crate::Trace).
#[derive(Clone, Debug)]
pub struct Select<'a> {
    /// The selected streams, each with its time range.
    streams: Vec<(&'a Stream, RangeInclusive<i128>)>,
    notices: &'a [Notice],
    shard: Shard,
}

impl<'a> Select<'a> {
    pub(crate) fn new(streams: &'a [Stream], notices: &'a [Notice]) -> Self {
        Self {
            streams: streams.iter().map(|stream| (stream, ALL_TIME)).collect(),
            notices,
            shard: Shard::WHOLE,
        }
    }

    /// Keeps the events in `times`, in nanoseconds. Events without a time count as the earliest.
    ///
    /// Packets before the range are not read, nor those after it, so a clock that steps back from
    /// one packet to the next can hide events.
    #[must_use]
    pub fn time_range(mut self, times: RangeInclusive<i128>) -> Self {
        self.streams.iter_mut().for_each(|(_, wanted)| *wanted = overlap(wanted, &times));
        self
    }

    /// Keeps, of each recording, the time during which all of its streams were active.
    ///
    /// # Errors
    ///
    /// Fails for the same reasons as [`Stream::time_range`].
    pub fn stream_intersection(mut self) -> Result<Self, Error> {
        let mut shared = HashMap::new();
        for (stream, _) in self
            .streams
            .iter()
            .filter(|(it, _)| it.class_id().is_some() || it.size_bytes().is_none())
        {
            let times = shared.entry(Arc::as_ptr(&stream.plan)).or_insert(ALL_TIME);
            *times = overlap(times, &stream.time_range()?);
        }
        for (stream, wanted) in &mut self.streams {
            *wanted = overlap(wanted, shared.get(&Arc::as_ptr(&stream.plan)).unwrap_or(&ALL_TIME));
        }
        Ok(self)
    }

    /// Keeps shard `index` of `count`, counted from 0. Each event, loss and piece of damage is in
    /// exactly one shard.
    ///
    /// Packets are assigned to shards in rotation, and those of other shards are not decoded. A
    /// stream whose packets depend on earlier packets goes entirely to one shard.
    #[must_use]
    pub fn shard(mut self, index: u64, count: NonZeroU64) -> Self {
        self.shard = Shard { index, count };
        if index > 0 {
            self.notices = &[];
        }
        self
    }

    /// Returns a separate selection for each stream, for work that needs no order between streams.
    /// None of them delivers the [notices from opening the trace](crate::Trace::notices).
    pub fn each_stream(&self) -> impl ExactSizeIterator<Item = Self> {
        self.streams.iter().map(|stream| Self {
            streams: vec![stream.clone()],
            notices: &[],
            shard: self.shard,
        })
    }

    /// Reads the selection, and recovers from damage.
    pub fn items(&self) -> Items {
        let readings = self.readings(BUFFER_BUDGET_BYTES, MAX_OPEN_FILES);
        Items::new(readings.map(|reading| reading.cursor()).collect(), self.notices)
    }

    /// Divides each stream into partitions of about `size_bytes`, which threads can read side by
    /// side. A [`Merge`](crate::Merge) puts their blocks in the order of [`items`](Self::items).
    /// None of them delivers the [notices of opening](crate::Trace::notices).
    #[doc(hidden)]
    pub fn partitions(&self, size_bytes: u64) -> impl ExactSizeIterator<Item = Partitions> {
        self.partition_readings().map(move |reading| Partitions::new(reading, size_bytes))
    }

    /// Returns the partition that displays as `name`, if the name is valid and its stream is
    /// selected.
    #[doc(hidden)]
    pub fn partition(&self, name: &str) -> Option<Partition> {
        let number = |text: &str| (!text.is_empty()).then(|| text.parse()).transpose().ok();
        let numbers: Vec<Option<u64>> = name.split('.').map(number).collect::<Option<_>>()?;
        let reading =
            self.partition_readings().find(|it| Some(it.stream.index as u64) == numbers[0]);
        Partition::named(reading?, &numbers[1..])
    }

    /// Partitions get a smaller budget, because a stream also holds blocks and their indexes, and
    /// several partitions may be open.
    fn partition_readings(&self) -> impl ExactSizeIterator<Item = Reading> {
        self.readings(BUFFER_BUDGET_BYTES / 8, MAX_OPEN_FILES / 4)
    }

    fn readings(
        &self,
        budget_bytes: usize,
        max_open_files: usize,
    ) -> impl ExactSizeIterator<Item = Reading> {
        let count = self.streams.len();
        let buffer_bytes =
            (budget_bytes / count.max(1)).clamp(*BUFFER_BYTES.start(), *BUFFER_BYTES.end());
        self.streams.iter().map(move |(stream, times)| Reading {
            stream: Stream::clone(stream),
            times: times.clone(),
            shard: self.shard,
            buffer_bytes,
            keeps_file: count <= max_open_files,
        })
    }

    /// Reads the selection strictly, with an error wherever data is missing.
    pub fn events(&self) -> Events {
        Events::new(self.items())
    }
}

fn overlap(a: &RangeInclusive<i128>, b: &RangeInclusive<i128>) -> RangeInclusive<i128> {
    *a.start().max(b.start())..=*a.end().min(b.end())
}
