//! Makes streams of files: rotated files are joined, repeated packets dropped, and rings unrolled.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use ctf_metadata::Role;

use super::Settings;
use crate::plan::TracePlan;
use crate::stream::{Head, HeadReader, Segment, last_packet_before, move_to, skip_zeros};
use crate::{Stream, StreamSource};

type StreamKey = (u64, Option<u64>);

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
}

/// Where a packet belongs in its stream.
fn order(head: &Head) -> (Option<u64>, Option<u64>) {
    (head.begin_ticks.filter(|_| head.is_dated), head.value(Role::SequenceNumber))
}

/// The streams of one recording, by class and id. What cannot be read here is left as a stream of
/// its own, whose cursor will meet the same trouble and report it.
pub(super) fn arrange(
    plan: &Arc<TracePlan>,
    settings: &Arc<Settings>,
    sources: Vec<StreamSource>,
) -> Vec<Stream> {
    let heads = HeadReader { plan, limits: &settings.limits };
    let mut groups: BTreeMap<(StreamKey, usize), Vec<Piece>> = BTreeMap::new();
    let mut unknown = Vec::new();
    for (number, segment) in (1..).zip(sources.into_iter().map(Segment::whole)) {
        let pieces = match () {
            () if segment.is_pipe() => Ok(Vec::new()),
            () if settings.is_ring => packets(&heads, &segment),
            () => first_packet(&heads, &segment)
                .map(|head| head.map(|it| Piece::new(segment.clone(), it)).into_iter().collect()),
        };
        let pieces = pieces.unwrap_or_default();
        if pieces.is_empty() {
            unknown.push(segment);
        }
        for piece in pieces {
            // Without an id and a date, nothing says that two files are one stream.
            let key = piece.head.stream_key();
            let is_joinable = key.1.is_some() && piece.head.is_dated;
            groups.entry((key, if is_joinable { 0 } else { number })).or_default().push(piece);
        }
    }
    let known = groups.into_iter().map(|((key, _), pieces)| {
        Stream::new(plan, settings, Some(key), join(&heads, pieces, settings.is_ring))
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

/// Each packet of `segment` as a piece of its own. Damage stays with the packet before it, or else
/// with the first; zeros are dropped.
fn packets(heads: &HeadReader<'_>, segment: &Segment) -> io::Result<Vec<Piece>> {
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
                _ if found == after_zeros => start = found,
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

/// Puts the pieces of one stream in order. They are whole files, unless `are_packets`.
fn join(heads: &HeadReader<'_>, mut pieces: Vec<Piece>, are_packets: bool) -> Vec<Segment> {
    pieces.sort_by_key(|piece| order(&piece.head));
    // Snapshots of one session repeat the packets that were not yet overwritten.
    let overlap = |pair: &[Piece]| {
        let last = last_packet_before(heads, &pair[0].segment, i128::MAX).ok().flatten();
        last.is_some_and(|last| order(&last) >= order(&pair[1].head))
    };
    if !are_packets && pieces.windows(2).any(overlap) {
        let split = |file: Piece| {
            packets(heads, &file.segment)
                .ok()
                .filter(|it| !it.is_empty())
                .unwrap_or_else(|| vec![file])
        };
        pieces = pieces.into_iter().flat_map(split).collect();
        pieces.sort_by_key(|piece| order(&piece.head));
        let identity = |piece: &Piece| {
            let Piece { head, segment } = piece;
            (
                order(head),
                head.end_ticks,
                head.size.map(|size| size.content_bits),
                segment.bytes.end - segment.bytes.start,
            )
        };
        pieces.dedup_by(|later, earlier| {
            identity(later) == identity(earlier)
                && !Arc::ptr_eq(&later.segment.source, &earlier.segment.source)
        });
    }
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
