//! Divides a log among its threads. Damage is left inside the sections, for the parser to report.

use std::ops::Range;

use super::preamble::{PREAMBLE_BYTES, Preamble, skip_to_buffer};
use super::storage::{READ_BYTES, Storage};
use super::{Record, RecordItem, Records};
use crate::table::Table;
use crate::{Error, Header, Limits, Mode, Thread};

/// In basic mode a section spans other threads' records up to this size, so that finely
/// interleaved threads do not cost a section per record.
const BRIDGED_GAP_BYTES: u64 = 4096;

/// One thread's share of the file, in the order in which the thread wrote it.
#[derive(Debug)]
pub(super) struct Lane {
    /// `None` for damage that comes before any thread's records.
    pub(super) thread: Option<Thread>,
    pub(super) sections: Vec<Section>,
}

#[derive(Clone, Debug)]
pub(super) struct Section {
    pub(super) range: Range<u64>,
    /// The wall clock and the first ticks. The wall clock is compared first because it is
    /// monotonic, while the counters of two CPUs may disagree.
    start_time: (u64, u64),
}

pub(super) fn lanes(
    storage: &Storage<'_>,
    header: &Header,
    limits: &Limits,
) -> Result<Vec<Lane>, Error> {
    let mut index = Index { threads: Table::default(), sections: 0, limits };
    match header.mode() {
        Mode::Basic => index.scan_records(storage, header)?,
        Mode::Fdr => index.hop_over_buffers(storage, header)?,
    }
    let mut lanes = index.threads.into_entries();
    lanes.sort_unstable_by_key(|(thread, _)| *thread);
    let lanes = lanes.into_iter().map(|(thread, mut sections)| {
        sections.sort_unstable_by_key(|section| (section.start_time, section.range.start));
        Lane { thread, sections }
    });
    Ok(lanes.collect())
}

struct Index<'a> {
    threads: Table<Option<Thread>, Vec<Section>>,
    sections: usize,
    limits: &'a Limits,
}

impl Index<'_> {
    /// Reads only the first records of each buffer, unless its size leads to no other buffer.
    fn hop_over_buffers(&mut self, storage: &Storage<'_>, header: &Header) -> Result<(), Error> {
        let file_end = storage.size_bytes;
        let preamble_at = |offset: u64| -> Result<Option<Preamble>, Error> {
            let mut input = storage.input(offset..file_end, PREAMBLE_BYTES);
            Ok(Preamble::parse(input.fill(PREAMBLE_BYTES)?, header))
        };
        let mut start = Header::SIZE_BYTES as u64;
        let mut current = preamble_at(start)?;
        while start < file_end {
            let mut end =
                current.map_or(u64::MAX, |buffer| start.saturating_add(buffer.size_bytes));
            let mut next = preamble_at(end)?;
            if next.is_none() && end != file_end {
                let mut input = storage.input(start + 1..file_end, BRIDGED_GAP_BYTES as usize);
                skip_to_buffer(&mut input, header)?;
                end = input.offset_bytes();
                next = preamble_at(end)?;
            }
            let start_time =
                current.map_or((0, 0), |found| (found.microseconds, found.first_ticks));
            self.add(
                current.map(|buffer| buffer.thread),
                Section { range: start..end, start_time },
            )?;
            (start, current) = (end, next);
        }
        Ok(())
    }

    /// Basic mode has no framing, so this takes a pass over the file. Arguments and damage go with
    /// the function record before them.
    fn scan_records(&mut self, storage: &Storage<'_>, header: &Header) -> Result<(), Error> {
        let mut start = Header::SIZE_BYTES as u64;
        let input = storage.input(start..storage.size_bytes, READ_BYTES);
        let mut records = Records::resume(input, *header, self.limits);
        let mut owner = None;
        loop {
            let offset = records.offset_bytes();
            match records.next()? {
                Some(RecordItem::Record(Record::BasicFunction { thread, .. }))
                    if owner != Some(thread) =>
                {
                    self.add_batch(owner, start..offset)?;
                    (owner, start) = (Some(thread), offset);
                }
                Some(_) => {}
                None => return self.add_batch(owner, start..offset),
            }
        }
    }

    fn add_batch(&mut self, thread: Option<Thread>, range: Range<u64>) -> Result<(), Error> {
        if range.is_empty() {
            return Ok(());
        }
        match self.sections_of(thread, range.start)?.last_mut() {
            Some(last) if range.start - last.range.end <= BRIDGED_GAP_BYTES => {
                last.range.end = range.end;
                Ok(())
            }
            _ => self.add(thread, Section { range, start_time: (0, 0) }),
        }
    }

    fn add(&mut self, thread: Option<Thread>, section: Section) -> Result<(), Error> {
        let (max_buffers, offset) = (self.limits.max_buffers(), section.range.start);
        if self.sections == max_buffers {
            return Err(
                Error::limit("max_buffers", max_buffers, "the log has more buffers").at(offset)
            );
        }
        self.sections += 1;
        self.sections_of(thread, offset)?.push(section);
        Ok(())
    }

    fn sections_of(
        &mut self,
        thread: Option<Thread>,
        offset: u64,
    ) -> Result<&mut Vec<Section>, Error> {
        let sections = self.threads.entry(thread, self.limits.max_threads());
        sections.ok_or_else(|| self.limits.too_many_threads().at(offset))
    }
}
