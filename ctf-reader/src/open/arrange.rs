//! Makes streams of files: rotated files are joined, repeated packets dropped, and rings unrolled.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use ctf_metadata::Role;

use super::Settings;
use crate::Stream;
use crate::plan::TracePlan;
use crate::stream::{Head, HeadReader, Segment, last_packet_before, move_to, skip_zeros};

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

    fn shares_file(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.segment.source, &other.segment.source)
    }

    /// Whether both hold the same bytes. Anything less could drop events that are nowhere else.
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
        order(&self.head) == order(&other.head) && same_bytes().unwrap_or(false)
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
    files: Vec<Segment>,
) -> Vec<Stream> {
    let heads = HeadReader { plan, limits: &settings.limits };
    let mut groups: BTreeMap<(StreamKey, usize), Vec<Piece>> = BTreeMap::new();
    let mut unknown = Vec::new();
    for (number, segment) in (1..).zip(files) {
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
    let known = groups.into_iter().flat_map(|((key, _), pieces)| {
        let streams = join(&heads, pieces, settings.is_ring).into_iter();
        streams.map(move |pieces| Stream::new(plan, settings, Some(key), coalesce(pieces)))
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

/// Puts the pieces that claim one stream in order. They are whole files, unless `are_packets`.
/// Files that hold different events of the same time are not one stream, whatever they claim.
fn join(heads: &HeadReader<'_>, mut pieces: Vec<Piece>, are_packets: bool) -> Vec<Vec<Piece>> {
    pieces.sort_by_key(|piece| order(&piece.head));
    let overlap = |pair: &[Piece]| {
        let last = last_packet_before(heads, &pair[0].segment, i128::MAX).ok().flatten();
        last.is_some_and(|last| !precedes(&last, &pair[1].head))
    };
    if !are_packets {
        if !pieces.windows(2).any(overlap) {
            return vec![pieces];
        }
        let split = |file: Piece| {
            let packets = packets(heads, &file.segment).ok().filter(|it| !it.is_empty());
            packets.unwrap_or_else(|| vec![file])
        };
        pieces = pieces.into_iter().flat_map(split).collect();
        pieces.sort_by_key(|piece| order(&piece.head));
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
    order(earlier) < order(later) && earlier.end_ticks <= later.begin_ticks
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
