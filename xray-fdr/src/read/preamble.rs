//! Recognising the start of an FDR buffer.

use std::io::Read;

use super::Record;
use super::fdr_layout::metadata;
use super::input::{Input, Skipped};
use crate::wire::{self, METADATA_BYTES, kind};
use crate::{Error, Header, Thread};

/// The largest size of the records that open a buffer, up to its first NewCPUId.
pub(super) const PREAMBLE_BYTES: usize = 5 * METADATA_BYTES;
/// The smallest buffer holds a NewBuffer, a WallClock, a NewCPUId and an EndOfBuffer record.
const SMALLEST_VERSION_1_BUFFER: u64 = 4 * METADATA_BYTES as u64;

/// Returns the size of a version 1 buffer. A capacity too small for any buffer is ignored, and
/// buffers then end at their EndOfBuffer record.
pub(super) fn version_1_buffer_size(header: &Header) -> u64 {
    let size_bytes = header.buffer_size_bytes();
    if size_bytes < SMALLEST_VERSION_1_BUFFER { u64::MAX } else { size_bytes }
}

pub(super) fn opening_byte(header: &Header) -> u8 {
    let kind = if header.version() == 1 { kind::NEW_BUFFER } else { kind::BUFFER_EXTENTS };
    wire::metadata_byte(kind, header.byte_order())
}

pub(super) fn skip_to_buffer<R: Read>(
    input: &mut Input<R>,
    header: &Header,
) -> Result<Skipped, Error> {
    let opening = opening_byte(header);
    input.skip_to(PREAMBLE_BYTES, |_, data| {
        data[0] == opening && Preamble::parse(data, header).is_some()
    })
}

/// What the first records of a buffer say about it. They are also the mark by which a buffer is
/// found after damage.
#[derive(Clone, Copy, Debug)]
pub(super) struct Preamble {
    pub(super) size_bytes: u64,
    pub(super) thread: Thread,
    pub(super) microseconds: u64,
    pub(super) first_ticks: u64,
}

impl Preamble {
    pub(super) fn parse(data: &[u8], header: &Header) -> Option<Self> {
        let mut records = data.as_chunks().0.iter().map_while(|bytes: &[u8; METADATA_BYTES]| {
            let kind = wire::metadata_kind(bytes[0], header.byte_order())?;
            metadata(kind, bytes, header).ok().map(|(record, _)| record)
        });
        let size_bytes = match header.version() {
            1 => version_1_buffer_size(header),
            _ => match records.next()? {
                Record::BufferExtents { size_bytes: size_bytes @ 32.. } => {
                    size_bytes.saturating_add(METADATA_BYTES as u64)
                }
                _ => return None,
            },
        };
        let Record::NewBuffer { thread_id } = records.next()? else { return None };
        let Record::WallClock { seconds, microseconds } = records.next()? else { return None };
        let mut next = records.next()?;
        let mut thread = Thread { id: thread_id, process_id: None };
        if let Record::Pid { process_id } = next {
            thread.process_id = Some(process_id);
            next = records.next().unwrap_or(next);
        }
        let first_ticks = match next {
            Record::NewCpu { ticks, .. } => ticks,
            // A thread can take a buffer and never write to it.
            Record::Pid { .. } | Record::BufferExtents { .. } | Record::EndOfBuffer => 0,
            _ if thread.process_id.is_some() => 0,
            _ => return None,
        };
        let microseconds = seconds.saturating_mul(1_000_000).saturating_add(microseconds.into());
        Some(Self { size_bytes, thread, microseconds, first_ticks })
    }
}
