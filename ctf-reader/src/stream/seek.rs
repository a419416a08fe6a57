//! Finds the packet that holds a time, by binary search.
//!
//! An index file, or packets of one size, only suggest offsets. Every time that is compared comes
//! from the packet itself, so a stale index costs speed and nothing else.

use std::io;

use trace_bits::Window;

use super::head::{Head, HeadReader};
use super::index::Index;
use crate::source::{Feed, Segment};

/// The last packet of `segment` that begins before `time`, or else its first. `None` if packets
/// cannot be read without those before them.
pub(crate) fn last_packet_before(
    reader: &HeadReader<'_>,
    segment: &Segment,
    time: i128,
) -> io::Result<Option<Head>> {
    let mut window = segment.probe();
    let Some(mut best) = reader.at(&mut window, segment.bytes.start)?.filter(|head| head.is_dated)
    else {
        return Ok(None);
    };
    let mut search = Search { reader, window, time };
    // Without a magic number, a wrong offset could pass for a packet.
    if let (Some(size), Some(_)) = (best.size, reader.plan.magic) {
        if let Some(mut index) = Index::of(segment) {
            best = search.bisect(best, index.entries, |entry| index.offset(entry))?;
        } else {
            let count = (segment.bytes.end - segment.bytes.start).div_ceil(size.packet_bytes);
            best = search.bisect(best, count, |packet| {
                Some(segment.bytes.start + packet * size.packet_bytes)
            })?;
        }
    }
    while let Some(next) =
        best.end_bytes().map(|offset| search.probe(offset, &best)).transpose()?.flatten()
    {
        best = next;
    }
    Ok(Some(best))
}

struct Search<'a> {
    reader: &'a HeadReader<'a>,
    window: Window<Feed>,
    time: i128,
}

impl Search<'_> {
    /// The packet at `offset`, if it is one, follows `best` and begins before the time.
    fn probe(&mut self, offset: u64, best: &Head) -> io::Result<Option<Head>> {
        let follows = |head: &Head| {
            head.offset_bytes > best.offset_bytes
                && head.stream_key() == best.stream_key()
                && head.begin_ticks >= best.begin_ticks
        };
        let head = self.reader.at(&mut self.window, offset)?.filter(follows);
        Ok(head.filter(|head| head.begin_time().is_some_and(|begin| begin < self.time)))
    }

    /// Finds the packet by binary search. A bad offset counts as too late, so the result may be too
    /// early but never skips events.
    fn bisect(
        &mut self,
        mut best: Head,
        count: u64,
        mut offset_of: impl FnMut(u64) -> Option<u64>,
    ) -> io::Result<Head> {
        let (mut low, mut high) = (1, count);
        while low < high {
            let middle = low.midpoint(high);
            let mut probe = |packet: u64, after: &Head| {
                offset_of(packet)
                    .map(|offset| self.probe(offset, after))
                    .transpose()
                    .map(Option::flatten)
            };
            // A wild time could make a late packet look early, so the one before must agree.
            let found = match middle > low {
                true => {
                    probe(middle - 1, &best)?.map(|before| probe(middle, &before)).transpose()?
                }
                false => Some(probe(middle, &best)?),
            };
            match found.flatten() {
                Some(head) => (best, low) = (head, middle + 1),
                None => high = middle,
            }
        }
        Ok(best)
    }
}
