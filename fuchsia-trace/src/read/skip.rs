//! Checks a run of events without delivering them.

use super::framer::{Frame, event_frame, may_end_in_zeros};
use super::tables::Provider;
use super::{Labels, RawRecord, resolve};
use crate::encode::Dialect;
use crate::event_kind::COMPLETE;
use crate::layout::{WORD_BYTES, event, record};
use crate::{Body, EventKind};

/// The bits of an event's header for its record type, size, argument count and inline strings.
const LAYOUT_BITS: u64 = 0x8000_8000_00f0_ffff;
/// Those bits in the commonest events, which have neither arguments nor inline strings.
const TWO_WORDS: u64 = record::EVENT | 2 << 4;
const THREE_WORDS: u64 = record::EVENT | 3 << 4;

/// The number and total size of the valid events at the front of `data`.
#[inline(always)]
pub(super) fn leading_events(
    data: &[u8],
    dialect: Dialect,
    provider: &Provider,
    labels: &Labels,
) -> (u64, usize) {
    // The tables cannot change here, so a short event is valid if an earlier one with the same
    // header was.
    let mut valid_headers = [0; 256];
    let (mut count, mut rest) = (0, data.as_chunks::<WORD_BYTES>().0);
    let (read, mut from_last) = (|word| dialect.order.u64_from(word), rest);
    while let Some(header) = rest.first().copied().map(read) {
        let known = &mut valid_headers[usize::from(hash(header))];
        // Each arm inlines the checks. Where the layout is a constant, the compiler removes most of
        // them.
        let after = match (header & LAYOUT_BITS, rest) {
            (THREE_WORDS, &[_, ticks, last, ref after @ ..]) => {
                let may_be_reversed =
                    read(last) < read(ticks) && event::TYPE.get(header) == COMPLETE;
                if *known != header || may_be_reversed {
                    if !is_valid(
                        header & !LAYOUT_BITS | THREE_WORDS,
                        rest[..3].as_flattened(),
                        dialect,
                        provider,
                        labels,
                    ) {
                        break;
                    }
                    *known = header;
                }
                after
            }
            (TWO_WORDS, [_, _, after @ ..]) => {
                if *known != header {
                    if !is_valid(
                        header & !LAYOUT_BITS | TWO_WORDS,
                        rest[..2].as_flattened(),
                        dialect,
                        provider,
                        labels,
                    ) {
                        break;
                    }
                    *known = header;
                }
                after
            }
            _ => {
                let data = rest.as_flattened();
                let (events, size_bytes) = match dialect {
                    Dialect::USUAL => long_events::<true>(data, dialect, provider, labels),
                    _ => long_events::<false>(data, dialect, provider, labels),
                };
                if events == 0 {
                    break;
                }
                count += events - 1;
                &rest[size_bytes / WORD_BYTES..]
            }
        };
        (count, from_last, rest) = (count + 1, rest, after);
    }
    // `long_events` has made this check for its own, so only a short event can fail it.
    let last = &from_last[..from_last.len() - rest.len()];
    if may_end_in_zeros(last.as_flattened(), rest.as_flattened()) {
        (count, rest) = (count - 1, from_last);
    }
    (count, (data.len() / WORD_BYTES - rest.len()) * WORD_BYTES)
}

/// Like `leading_events`, but stops at the next short event. It is a separate function so that the
/// two loops do not compete for registers.
#[inline(never)]
fn long_events<const IS_USUAL: bool>(
    data: &[u8],
    dialect: Dialect,
    provider: &Provider,
    labels: &Labels,
) -> (u64, usize) {
    let dialect = if IS_USUAL { Dialect::USUAL } else { dialect };
    let (mut count, mut rest) = (0, data);
    while let Some(Frame { header, size_bytes }) = event_frame(rest, dialect.order)
        && !matches!(header & LAYOUT_BITS, TWO_WORDS | THREE_WORDS)
        && is_valid(header, &rest[..size_bytes], dialect, provider, labels)
    {
        (count, rest) = (count + 1, &rest[size_bytes..]);
    }
    (count, data.len() - rest.len())
}

/// Whether `next` would deliver the event with nothing to report, and it does not end before it begins.
#[inline(always)]
fn is_valid(
    header: u64,
    bytes: &[u8],
    dialect: Dialect,
    provider: &Provider,
    labels: &Labels,
) -> bool {
    let raw = RawRecord::new(header, bytes, 0, dialect);
    match resolve::plain_event(raw, provider, labels).map(|record| *record.body()) {
        Some(Body::Event { kind: EventKind::DurationComplete(end), ticks, .. }) => end >= ticks,
        body => body.is_some(),
    }
}

/// Hashes a header by Fibonacci hashing. The byte swap moves the name, which varies most, to the
/// bits that affect the hash most.
#[inline(always)]
fn hash(header: u64) -> u8 {
    header.swap_bytes().wrapping_mul(0x9e37_79b9_7f4a_7c15).to_be_bytes()[0]
}
