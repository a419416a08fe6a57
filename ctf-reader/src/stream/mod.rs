//! Streams: their bytes, their packets, and the cursor that walks their events.

mod cursor;
mod decoder;
mod head;
mod index;
mod losses;
mod open_packet;
mod packets;
mod partition;
mod quirks;
mod resync;
mod seek;
mod shard;
mod times;
mod transform;
mod zeros;

use std::fmt;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use ctf_metadata::Uuid;

use crate::frame::Cause;
use crate::plan::TracePlan;
use crate::settings::Settings;
use crate::source::Segment;
use crate::{Error, ErrorKind, Recording};
pub(crate) use cursor::{Advance, Cursor};
pub(crate) use head::{Head, HeadReader, NO_STREAM_CLASS, StreamKey};
pub(crate) use index::Index;
pub(crate) use partition::Reading;
pub use partition::{Partition, Partitions};
use quirks::Quirks;
pub(crate) use seek::last_packet_before;
pub(crate) use shard::Shard;

pub(crate) const ALL_TIME: RangeInclusive<i128> = i128::MIN..=i128::MAX;
const SCAN_BUFFER_BYTES: usize = 64 << 10;

/// The events of one CPU, thread or channel, in one file or in several.
#[derive(Clone)]
pub struct Stream {
    pub(crate) index: usize,
    pub(crate) plan: Arc<TracePlan>,
    settings: Arc<Settings>,
    quirks: Quirks,
    /// There is at least one.
    segments: Arc<[Segment]>,
    pub(crate) key: Option<StreamKey>,
}

impl Stream {
    pub(crate) fn new(
        plan: &Arc<TracePlan>,
        settings: &Arc<Settings>,
        key: Option<StreamKey>,
        segments: Vec<Segment>,
    ) -> Self {
        let quirks = Quirks::of(plan.recording.metadata());
        Self {
            index: 0,
            plan: plan.clone(),
            settings: settings.clone(),
            quirks,
            segments: segments.into(),
            key,
        }
    }

    /// The recording that it is part of.
    pub fn recording(&self) -> &Recording {
        &self.plan.recording
    }

    /// Its first file.
    pub fn path(&self) -> &Path {
        self.segments[0].source.path()
    }

    /// Returns the stream's files in order. A file that it shares with other streams may appear
    /// several times.
    #[doc(hidden)]
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.segments.iter().map(|segment| segment.source.path())
    }

    /// The id of its class; `None` for a pipe, and for a file in which no packet was found.
    pub fn class_id(&self) -> Option<u64> {
        self.key.map(|(class_id, _)| class_id)
    }

    /// Its id within its class, if its packets give one.
    pub fn id(&self) -> Option<u64> {
        self.key?.1
    }

    /// The UUID in its first packet, which in CTF 1.8 may not be the metadata's.
    pub fn packet_uuid(&self) -> Option<Uuid> {
        let first = self.segments.first().filter(|segment| !segment.is_pipe())?;
        self.heads().at(&mut first.probe(), first.bytes.start).ok()??.uuid
    }

    /// The size of its packets together; `None` for a pipe.
    pub fn size_bytes(&self) -> Option<u64> {
        self.segments.iter().map(|it| (!it.is_pipe()).then(|| it.bytes.end - it.bytes.start)).sum()
    }

    /// Returns the time from the beginning of the first packet to the end of the last. If the
    /// tracer omits that end, or is known to get it wrong, the time of the last event is used.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or its packets do not say when they begin.
    pub fn time_range(&self) -> Result<RangeInclusive<i128>, Error> {
        let undated = || {
            Error::new(
                ErrorKind::Unsuited,
                self.path(),
                "the stream's packets do not say when they begin",
            )
        };
        let begin = self.segments[0].begin_time.ok_or_else(undated)?;
        let last =
            last_packet_before(&self.heads(), &self.segments[self.segments.len() - 1], i128::MAX);
        let last = last.map_err(|cause| Error::new(ErrorKind::Io, self.path(), cause))?;
        if let Some(end) =
            last.as_ref().and_then(Head::end_time).filter(|_| !self.quirks.ends_early)
        {
            return Ok(begin..=end);
        }
        let mut end =
            last.as_ref().and_then(|head| head.end_time().or(head.begin_time())).unwrap_or(begin);
        let mut cursor =
            Cursor::new(self, &(i128::MAX..=i128::MAX), SCAN_BUFFER_BYTES, true, Shard::WHOLE);
        loop {
            match cursor.advance() {
                Advance::Event => end = end.max(cursor.time()),
                Advance::Outlier | Advance::Notice | Advance::Waiting => cursor.notices.clear(),
                Advance::Failed | Advance::End => return Ok(begin..=end),
            }
        }
    }

    pub(crate) fn has_undeclared_event(&self) -> bool {
        let mut cursor = Cursor::new(self, &ALL_TIME, SCAN_BUFFER_BYTES, true, Shard::WHOLE);
        loop {
            match cursor.advance() {
                Advance::Event => _ = cursor.decoder.count(cursor.source.window.data()),
                _ if matches!(cursor.decoder.framer.fault.cause, Cause::UnknownId(_)) => {
                    return true;
                }
                Advance::Outlier | Advance::Notice | Advance::Waiting => cursor.notices.clear(),
                Advance::Failed | Advance::End => return false,
            }
        }
    }

    /// How many bytes of its files lie before a position.
    fn bytes_before(&self, (segment, offset): packets::Position) -> u64 {
        let finished = self.segments.iter().take(segment).filter(|it| !it.is_pipe());
        let current =
            self.segments.get(segment).map_or(0, |it| offset.saturating_sub(it.bytes.start));
        finished.map(|it| it.bytes.end - it.bytes.start).sum::<u64>() + current
    }

    pub(crate) fn heads(&self) -> HeadReader<'_> {
        HeadReader { plan: &self.plan, limits: &self.settings.limits }
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut stream = f.debug_struct("Stream");
        stream
            .field("path", &self.path())
            .field("class_id", &self.class_id())
            .field("id", &self.id())
            .finish()
    }
}
