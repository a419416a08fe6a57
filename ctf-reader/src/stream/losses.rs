//! Detects lost events and packets from the counters of successive packets.

use std::collections::BTreeMap;
use std::path::Path;

use ctf_metadata::{Role, Version};
use trace_bits::mask;

use super::head::{Head, StreamKey};
use crate::{Notice, NoticeKind};

/// Caps the number of streams tracked, so that corrupt stream ids cannot exhaust memory.
const MAX_STREAMS: usize = 1 << 16;

/// The counters of the latest packet of each stream. One pipe can carry several.
#[derive(Debug, Default)]
pub(super) struct Losses {
    /// It is kept out of the map, because most files have one stream and a map takes a kilobyte.
    latest: Option<(StreamKey, Counters)>,
    others: BTreeMap<StreamKey, Counters>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Counters {
    discarded: Option<u64>,
    sequence: Option<u64>,
    end_time: Option<i128>,
}

impl Losses {
    /// Damage has its own notice, so the packets that it costs are not reported again.
    pub(super) fn forget_sequence(&mut self) {
        let latest = self.latest.iter_mut().map(|(_, counters)| counters);
        latest.chain(self.others.values_mut()).for_each(|counters| counters.sequence = None);
    }

    /// Stores the counters of a stream, and returns those that it had before.
    fn replace(&mut self, key: StreamKey, counters: Counters) -> Option<Counters> {
        let (latest_key, latest) = self.latest.replace((key, counters))?;
        if latest_key == key {
            return Some(latest);
        }
        let before = self.others.remove(&key);
        if self.others.len() == MAX_STREAMS {
            self.others.pop_last();
        }
        self.others.insert(latest_key, latest);
        before
    }

    /// `is_whole` is false if earlier packets may exist that were not read.
    pub(super) fn compare(
        &mut self,
        head: &Head,
        path: &Path,
        is_whole: bool,
    ) -> [Option<Notice>; 2] {
        let now = Counters {
            discarded: head.value(Role::DiscardedEvents),
            sequence: head.value(Role::SequenceNumber),
            end_time: head.end_time().or(head.begin_time()),
        };
        let before = self.replace(head.stream_key(), now);
        let (is_first, before) = (is_whole && before.is_none(), before.unwrap_or_default());
        let width = |role| head.special(role).map_or(64, |special| special.size_bits);
        let begin_time = before.end_time.or(head.begin_time());
        let notice = |what: String, end_time| {
            let times = begin_time
                .zip(end_time)
                .map(|(a, b)| format!(" between {} and {}", seconds(a), seconds(b)));
            let mut notice = Notice::new(NoticeKind::Loss, path, what + &times.unwrap_or_default());
            (notice.begin_time, notice.end_time) = (begin_time, end_time);
            notice
        };

        let sequence_bits =
            head.value(Role::SequenceNumberBits).filter(|&bits| bits > 0).unwrap_or(64);
        let steps =
            rise(before.sequence, now.sequence, sequence_bits.min(width(Role::SequenceNumber)));
        let packets = steps.filter(|&steps| steps > 1).map(|steps| {
            let mut notice =
                notice(format!("lost {}", counted(steps - 1, "packet")), head.begin_time());
            notice.lost_packets = Some(steps - 1);
            notice
        });

        // CTF 1.6 counts up to the packet's first event, and later versions up to its end.
        let is_old = head.plan.recording.metadata().version() == Version::V1_6;
        let end_time = if is_old { head.begin_time() } else { head.end_time() };
        let starts_stream = is_first && now.sequence.unwrap_or(0) == 0;
        let earlier = before.discarded.or(starts_stream.then_some(0));
        let events = match rise(earlier, now.discarded, width(Role::DiscardedEvents)) {
            Some(count @ 1..) => {
                let mut notice =
                    notice(format!("the tracer discarded {}", counted(count, "event")), end_time);
                notice.lost_events = Some(count);
                Some(notice)
            }
            // The counter also covers packets that are not in this trace.
            None if is_first && now.discarded > Some(0) => {
                Some(notice("the tracer may have discarded events".into(), end_time))
            }
            _ => None,
        };
        [packets, events]
    }
}

/// Returns how far a wrapping counter has advanced. A counter of 32 bits or more that seems to jump
/// by over half its range has restarted, which gives `None`.
fn rise(before: Option<u64>, now: Option<u64>, size_bits: u64) -> Option<u64> {
    let all = mask(size_bits.min(64) as u32);
    Some(now?.wrapping_sub(before?) & all).filter(|&rise| size_bits < 32 || rise <= all / 2)
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(super) fn seconds(nanos: i128) -> String {
    let (sign, nanos) = (if nanos < 0 { "-" } else { "" }, nanos.unsigned_abs());
    format!("{sign}{}.{:09}", nanos / 1_000_000_000, nanos % 1_000_000_000)
}
