//! The reader's items, with the job's selection applied.

use ctf_reader::{Event, Item, Items, NoticeKind, Select};

use super::CtfSource;
use crate::job::TimeFilter;
use crate::{Notice, Progress, Result, Selection, Severity};

/// The progress is brought up to date once in so many events.
const PROGRESS_EVENTS: u64 = 1 << 16;

pub(super) enum Next<'a> {
    Event(Event<'a>),
    Notice(Box<Notice>),
    /// Reading on may wait for a pipe.
    Waiting,
    Skipped,
    End,
}

/// What is known of the times wanted before reading starts.
#[derive(Clone, Debug, Default)]
pub(super) struct Times {
    /// That of the trace's first event, if it was looked up to place the range.
    start: Option<i128>,
    /// A pipe cannot be read twice, so its range is placed when the first event comes.
    late: Option<TimeFilter>,
}

pub(super) fn select<'a>(source: &'a CtfSource, wanted: &Selection) -> Result<(Select<'a>, Times)> {
    let mut select = source.trace.select();
    if source.wants_intersection {
        select = select.stream_intersection()?;
    }
    if !wanted.has_time_range() {
        return Ok((select, Times::default()));
    }
    if source.has_pipe() {
        return Ok((select, Times { start: None, late: Some(TimeFilter::new(wanted)) }));
    }
    let mut events = source.trace.events().on_notice(|_| {});
    let start =
        events.next()?.map(|first| first.time().ok_or_else(crate::time::no_clock)).transpose()?;
    Ok((select.time_range(wanted.time_range(start.unwrap_or(0))?), Times { start, late: None }))
}

pub(super) struct Reading {
    items: Items,
    pub(super) start_time: Option<i128>,
    late_filter: Option<TimeFilter>,
    /// Only `check` is told of timestamps that may be false wraps.
    pub(super) is_pedantic: bool,
    pub(super) count: u64,
    limit: u64,
    /// The count at which something else has to be done.
    checkpoint: u64,
    progress: Progress,
    reported_bytes: u64,
}

impl Reading {
    pub(super) fn new(select: &Select<'_>, times: Times, limit: u64, progress: &Progress) -> Self {
        Self {
            items: select.items(),
            start_time: times.start,
            late_filter: times.late,
            is_pedantic: false,
            count: 0,
            limit,
            checkpoint: 0,
            progress: progress.clone(),
            reported_bytes: 0,
        }
    }

    #[inline(always)]
    pub(super) fn next(&mut self) -> Result<Next<'_>> {
        if self.count == self.checkpoint && !self.pass_checkpoint() {
            return Ok(Next::End);
        }
        Ok(match self.items.next()? {
            Some(Item::Event(event)) => {
                if let Some(filter) = &mut self.late_filter
                    && !filter.admits(event.time())?
                {
                    return Ok(Next::Skipped);
                }
                self.count += 1;
                Next::Event(event)
            }
            Some(Item::Notice(notice))
                if notice.kind() == NoticeKind::SuspectWrap && !self.is_pedantic =>
            {
                Next::Skipped
            }
            Some(Item::Notice(notice)) => Next::Notice(Box::new(notice.into())),
            Some(_) => Next::Waiting,
            None => Next::End,
        })
    }

    /// Returns whether more events are wanted.
    #[cold]
    fn pass_checkpoint(&mut self) -> bool {
        let read_bytes = self.items.read_bytes().max(self.reported_bytes);
        self.progress.advance(read_bytes - std::mem::replace(&mut self.reported_bytes, read_bytes));
        self.checkpoint = self.limit.min(self.count.saturating_add(PROGRESS_EVENTS));
        self.count < self.limit
    }
}

impl Drop for Reading {
    fn drop(&mut self) {
        self.pass_checkpoint();
    }
}

impl From<&ctf_reader::Notice> for Notice {
    #[cold]
    fn from(notice: &ctf_reader::Notice) -> Self {
        let severity = match notice.kind() {
            NoticeKind::Damage => Severity::Damage,
            NoticeKind::Loss => Severity::Loss,
            _ => Severity::Warning,
        };
        let hint = if notice.can_resync() { "; --resync looks for events in them" } else { "" };
        Self {
            skipped_bytes: notice.skipped_bytes(),
            lost_events: notice.lost_events(),
            lost_packets: notice.lost_packets(),
            begin_time: notice.begin_time(),
            end_time: notice.end_time(),
            ..Self::worded(severity, notice.path(), format!("{notice}{hint}"))
        }
    }
}
