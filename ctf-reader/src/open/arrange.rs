//! Arranges files into streams. It joins rotated files, splits files that hold several streams,
//! drops repeated packets, and puts the packets of ring buffers in order.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::Settings;
use crate::Stream;
use crate::plan::TracePlan;
use crate::source::{Segment, move_to, skip_zeros};
use crate::stream::{Head, HeadReader, Index, StreamKey, last_packet_before};

/// How many packets of a file are checked for a second stream. A capture of one link is usually its
/// trace's only file, so such a file gets the larger sample. A cursor handles what the sample
/// misses.
const SAMPLED_PACKETS: usize = 16;
const SAMPLED_PACKETS_OF_ONLY_FILE: usize = 4096;

/// A segment, and its first packet.
struct Piece {
    segment: Segment,
    head: Head,
}

impl Piece {
    fn new(mut segment: Segment, head: Head) -> Self {
        segment.begin_time = head.begin_time();
        Self { segment, head }
    }

    fn shares_file(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.segment.source, &other.segment.source)
    }

    /// Returns whether both pieces hold the same bytes. A weaker test could drop events that exist
    /// nowhere else.
    fn repeats(&self, other: &Self) -> bool {
        let same_bytes = || -> io::Result<bool> {
            let [mut ours, mut theirs] = [self, other].map(|it| it.segment.window(64 * 1024, true));
            loop {
                let length = ours.fill(1)?.len().min(theirs.fill(1)?.len());
                if length == 0 || ours.consume(length) != theirs.consume(length) {
                    return Ok(length == 0 && ours.data().len() == theirs.data().len());
                }
            }
        };
        self.head.order() == other.head.order() && same_bytes().unwrap_or(false)
    }
}

/// Returns the streams of one recording, ordered by class and id. A file that cannot be read here
/// becomes a separate stream, whose cursor will meet the same problem and report it.
pub(super) fn arrange(
    plan: &Arc<TracePlan>,
    settings: &Arc<Settings>,
    files: Vec<Segment>,
) -> Vec<Stream> {
    let heads = HeadReader { plan, limits: &settings.limits };
    let mut groups: BTreeMap<(StreamKey, usize), Vec<Piece>> = BTreeMap::new();
    let mut unknown = Vec::new();
    let is_only_file = files.len() == 1;
    for (number, segment) in (1..).zip(files) {
        let pieces = match () {
            () if segment.is_pipe() => Ok(Vec::new()),
            () if settings.is_ring => packets(&heads, &segment, true),
            () => first_packet(&heads, &segment).and_then(|head| match head {
                Some(head) if has_several_streams(&heads, &segment, &head, is_only_file)? => {
                    packets(&heads, &segment, false)
                }
                head => Ok(Vec::from_iter(head.map(|it| Piece::new(segment.clone(), it)))),
            }),
        };
        let pieces = pieces.unwrap_or_default();
        if pieces.is_empty() {
            unknown.push(segment);
        }
        for piece in pieces {
            // Without a stream id and a full timestamp, nothing shows that two files are one
            // stream.
            let key = piece.head.stream_key();
            let is_joinable = key.1.is_some() && piece.head.is_dated;
            groups.entry((key, if is_joinable { 0 } else { number })).or_default().push(piece);
        }
    }
    let known = groups.into_iter().flat_map(|((key, number), pieces)| {
        let is_in_order = number > 0 && !settings.is_ring;
        let streams =
            if is_in_order { vec![pieces] } else { join(&heads, pieces, settings.is_ring) };
        streams
            .into_iter()
            .map(move |pieces| Stream::new(plan, settings, Some(key), coalesce(pieces)))
    });
    known
        .chain(unknown.into_iter().map(|segment| Stream::new(plan, settings, None, vec![segment])))
        .collect()
}

fn first_packet(heads: &HeadReader<'_>, segment: &Segment) -> io::Result<Option<Head>> {
    match heads.at(&mut segment.probe(), segment.bytes.start)? {
        Some(head) => Ok(Some(head)),
        None => heads.find(&mut segment.window(64 * 1024, true), u64::MAX),
    }
}

/// Whether packets of other streams follow `first`, as when one link carries those of all CPUs.
fn has_several_streams(
    heads: &HeadReader<'_>,
    segment: &Segment,
    first: &Head,
    is_only_file: bool,
) -> io::Result<bool> {
    let has_ids = first.stream_key().1.is_some() || heads.plan.streams.len() > 1;
    // Without a clock, events can only be ordered as they are in the file.
    let has_clock = |head: &Head| head.plan.clock().is_some();
    // An index means that the tracer is LTTng, which never mixes streams in a file.
    if !has_ids || !has_clock(first) || Index::of(segment).is_some() {
        return Ok(false);
    }
    // If the clock carries over between packets, one damaged id must not split the stream.
    let needed = if first.is_dated { 1 } else { 2 };
    let (mut window, mut next, mut others) = (segment.probe(), first.end_bytes(), 0);
    for _ in 0..if is_only_file { SAMPLED_PACKETS_OF_ONLY_FILE } else { SAMPLED_PACKETS } {
        let Some(offset) = next.filter(|&it| it < segment.bytes.end && others < needed) else {
            break;
        };
        let head = match heads.at(&mut window, offset)? {
            None => heads.find(&mut window, u64::MAX)?,
            head => head,
        };
        others += usize::from(
            head.as_ref().is_some_and(|it| it.stream_key() != first.stream_key() && has_clock(it)),
        );
        next = head.and_then(|head| head.end_bytes());
    }
    Ok(others >= needed)
}

/// Splits `segment` into one piece for each packet. Damaged bytes stay with the preceding packet,
/// or with the first if none precedes them. Zeros between packets are unused slots in a ring, and
/// are dropped. Elsewhere they are damage, and go with the next packet so that a cursor reports them.
fn packets(heads: &HeadReader<'_>, segment: &Segment, is_ring: bool) -> io::Result<Vec<Piece>> {
    let mut window = segment.probe();
    let mut pieces: Vec<Piece> = Vec::new();
    let mut offset = segment.bytes.start;
    while offset < segment.bytes.end {
        let mut start = offset;
        let mut head = heads.at(&mut window, offset)?;
        if head.is_none() {
            if skip_zeros(&mut window)? {
                break;
            }
            let after_zeros = window.offset_bytes();
            move_to(&mut window, after_zeros.max(offset + 1))?;
            head = heads.find(&mut window, u64::MAX)?;
            let found = head.as_ref().map_or(segment.bytes.end, |head| head.offset_bytes);
            match pieces.last_mut() {
                _ if found == after_zeros && is_ring => start = found,
                _ if found == after_zeros => {}
                Some(before) => (before.segment.bytes.end, start) = (found, found),
                None => {}
            }
        }
        let Some(head) = head else { break };
        offset = head.end_bytes().unwrap_or(u64::MAX).min(segment.bytes.end);
        pieces.push(Piece::new(Segment { bytes: start..offset, ..segment.clone() }, head));
    }
    Ok(pieces)
}

/// Orders the pieces that have one stream id. They are whole files, unless `are_packets`. Files
/// that hold different events for the same time stay separate streams despite their ids.
fn join(heads: &HeadReader<'_>, mut pieces: Vec<Piece>, are_packets: bool) -> Vec<Vec<Piece>> {
    pieces.sort_by_key(|piece| piece.head.order());
    let overlap = |pair: &[Piece]| {
        let last = last_packet_before(heads, &pair[0].segment, i128::MAX).ok().flatten();
        last.is_some_and(|last| !precedes(&last, &pair[1].head))
    };
    if !are_packets {
        if !pieces.windows(2).any(overlap) {
            return vec![pieces];
        }
        let split = |file: Piece| {
            let packets = packets(heads, &file.segment, false).ok().filter(|it| !it.is_empty());
            packets.unwrap_or_else(|| vec![file])
        };
        pieces = pieces.into_iter().flat_map(split).collect();
        pieces.sort_by_key(|piece| piece.head.order());
    }
    // Snapshots of one session repeat the packets that were not yet overwritten.
    pieces.dedup_by(|later, earlier| !later.shares_file(earlier) && later.repeats(earlier));
    if pieces
        .windows(2)
        .all(|pair| pair[0].shares_file(&pair[1]) || precedes(&pair[0].head, &pair[1].head))
    {
        return vec![pieces];
    }
    let mut by_file: BTreeMap<PathBuf, Vec<Piece>> = BTreeMap::new();
    for piece in pieces {
        by_file.entry(piece.segment.source.path().to_owned()).or_default().push(piece);
    }
    by_file.into_values().collect()
}

fn precedes(earlier: &Head, later: &Head) -> bool {
    // A packet that takes no time begins together with the next, but ends before it does.
    let ends_sooner = earlier.end_ticks.is_some() && earlier.end_ticks < later.end_ticks;
    let is_first =
        earlier.order() < later.order() || earlier.order() == later.order() && ends_sooner;
    is_first && earlier.end_ticks <= later.begin_ticks
}

/// Joins the pieces that follow one another in their file.
fn coalesce(pieces: Vec<Piece>) -> Vec<Segment> {
    let mut segments: Vec<Segment> = pieces.into_iter().map(|piece| piece.segment).collect();
    segments.dedup_by(|later, earlier| {
        let follows =
            Arc::ptr_eq(&later.source, &earlier.source) && later.bytes.start == earlier.bytes.end;
        if follows {
            earlier.bytes.end = later.bytes.end;
        }
        follows
    });
    segments
}
