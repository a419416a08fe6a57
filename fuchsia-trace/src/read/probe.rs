//! Tells records from other bytes when there is no magic number or earlier record to go by.

use super::RawRecord;
use super::damage::{Damage, Fault};
use super::raw::Contents;
use crate::encode::{Dialect, Encoder};
use crate::layout::{MAGIC_RECORD, WORD_BYTES, large, record};
use crate::{ByteOrder, MAX_RECORD_BYTES, Numbering};

/// This many valid records in a row are unlikely to be an accident.
const RUN: usize = 3;
/// Enough bytes to hold such a run.
pub(super) const RUN_BYTES: usize = RUN * MAX_RECORD_BYTES;
/// How many records are looked at to choose a byte order.
const SAMPLE: usize = 16;
const ORDERS: [ByteOrder; 2] = [ByteOrder::Little, ByteOrder::Big];

/// The byte order of the trace that starts with `prefix`, or `None` if it does not look like FXT.
///
/// Eight bytes are enough for a trace that has the magic number. Otherwise a few whole records are
/// needed.
#[must_use]
pub fn detect(prefix: &[u8]) -> Option<ByteOrder> {
    magic_order(prefix).or_else(|| {
        let numbering = Numbering::Current;
        likelier_order(prefix, numbering).filter(|&order| {
            let dialect = Dialect { order, numbering };
            starts_run(prefix, dialect) || sound_in_sample(prefix, dialect) > RUN
        })
    })
}

pub(super) fn magic_order(data: &[u8]) -> Option<ByteOrder> {
    ORDERS.into_iter().find(|order| data.starts_with(&order.u64_bytes(MAGIC_RECORD)))
}

/// The order in which more of the first records are sound; `None` if none is in either.
pub(super) fn likelier_order(data: &[u8], numbering: Numbering) -> Option<ByteOrder> {
    match ORDERS.map(|order| sound_in_sample(data, Dialect { order, numbering })) {
        [0, 0] => None,
        [little, big] if little >= big => Some(ByteOrder::Little),
        _ => Some(ByteOrder::Big),
    }
}

/// Whether `data` starts with a run of sound records, or holds nothing else but a tail of zeros.
pub(super) fn starts_run(data: &[u8], dialect: Dialect) -> bool {
    let sound = records(data, dialect).take(RUN).take_while(is_sound);
    let (count, size_bytes) =
        sound.fold((0, 0), |(n, size), raw| (n + 1, size + raw.bytes().len()));
    count == RUN
        || count > 0 && data[size_bytes..].iter().take(MAX_RECORD_BYTES).all(|&byte| byte == 0)
}

/// Decodes `raw`, unless a run of valid records starts in bytes that its contents do not account
/// for. Such a run shows that the header is garbage or its size is too big, so the bytes up to the
/// run are reported as damage.
pub(super) fn decode_trusted<'a>(raw: &RawRecord<'a>) -> Result<Contents<'a>, Damage> {
    let (contents, explained_bytes) = raw.explain();
    if explained_bytes == raw.bytes().len() {
        return contents;
    }
    // The last decoded word may not belong to the record, because an instant's scope is optional.
    let from = explained_bytes.saturating_sub(WORD_BYTES).max(1);
    let run = find_run(raw.bytes(), from, raw.dialect());
    let fault = Fault::LostFraming { header: raw.header() };
    run.map_or(contents, |at| Err(Damage::new(fault, raw.offset_bytes(), at as u64)))
}

/// The order of the first run of sound records, for a trace whose start is damaged. A later run in
/// the other order may be those same records, shifted by seven bytes.
pub(super) fn order_of_first_run(data: &[u8], numbering: Numbering) -> Option<ByteOrder> {
    let run = |order| Some((find_run(data, 0, Dialect { order, numbering })?, order));
    ORDERS.into_iter().filter_map(run).min_by_key(|(at, _)| *at).map(|(_, order)| order)
}

/// The first position from `from` on at which a run of sound records starts.
pub(super) fn find_run(data: &[u8], from: usize, dialect: Dialect) -> Option<usize> {
    (from..data.len())
        .find(|&at| records(&data[at..], dialect).take(RUN).take_while(is_sound).count() == RUN)
}

/// The size that a header claims for its record.
#[inline(always)]
pub(super) fn size_bytes(header: u64) -> u64 {
    let field = if record::TYPE.get(header) == record::LARGE { large::SIZE } else { record::SIZE };
    field.get(header) * WORD_BYTES as u64
}

fn sound_in_sample(data: &[u8], dialect: Dialect) -> usize {
    let zero_words = data.as_chunks().0.iter().take_while(|&&word| word == [0; WORD_BYTES]).count();
    records(&data[zero_words * WORD_BYTES..], dialect).take(SAMPLE).filter(is_sound).count()
}

fn records(mut data: &[u8], dialect: Dialect) -> impl Iterator<Item = RawRecord<'_>> {
    core::iter::from_fn(move || {
        let header = dialect.order.u64_from(*data.first_chunk()?);
        let size = usize::try_from(size_bytes(header)).ok().filter(|&size| size > 0)?;
        Some(RawRecord::new(header, data.split_off(..size)?, 0, dialect))
    })
}

/// Returns whether encoding the record's contents gives the same header, which means that its size
/// is exact and its reserved bits are zero.
fn is_sound(raw: &RawRecord<'_>) -> bool {
    raw.decode().is_ok_and(|(body, arguments)| {
        let header = Encoder::new(&mut [], raw.dialect()).record(&body, arguments.flatten());
        header.is_ok_and(|header| header == raw.header())
    })
}
