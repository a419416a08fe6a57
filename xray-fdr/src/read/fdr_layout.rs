//! The fields of single FDR records.

use super::damage::Cause;
use super::{Action, EventTime, Record};
use crate::wire::{self, FUNCTION_BYTES, Fields, METADATA_BYTES, kind};
use crate::{ByteOrder, Header};

/// A function record, and the size of the data that follows it, which is zero.
pub(super) fn function(
    bytes: &[u8; FUNCTION_BYTES],
    order: ByteOrder,
) -> Result<(Record<'static>, usize), Cause> {
    let (code, function_id, delta_ticks) = wire::unpack_function(bytes, order);
    let action = Action::from_code(code)
        .ok_or(Cause::BadCode { field: "function action", code: code.into() })?;
    Ok((Record::Function { action, function_id, delta_ticks }, 0))
}

/// A metadata record, and the size of the data that follows it.
pub(super) fn metadata(
    kind: u8,
    bytes: &[u8; METADATA_BYTES],
    header: &Header,
) -> Result<(Record<'static>, usize), Cause> {
    let (fields, version) = (Fields::new(bytes, header.byte_order()), header.version());
    let record = match kind {
        kind::NEW_BUFFER => Record::NewBuffer { thread_id: fields.u32(1) },
        kind::END_OF_BUFFER => Record::EndOfBuffer,
        kind::NEW_CPU => Record::NewCpu { cpu: fields.u16(1), ticks: fields.u64(3) },
        kind::TSC_WRAP => Record::TscWrap { ticks: fields.u64(1) },
        kind::WALL_CLOCK => {
            Record::WallClock { seconds: fields.u64(1), microseconds: fields.u32(9) }
        }
        kind::CALL_ARGUMENT => Record::CallArgument { value: fields.u64(1) },
        kind::BUFFER_EXTENTS => Record::BufferExtents { size_bytes: fields.u64(1) },
        kind::PID => Record::Pid { process_id: fields.u32(1) },
        kind::CUSTOM_EVENT | kind::TYPED_EVENT if kind == kind::CUSTOM_EVENT || version >= 5 => {
            let size = fields.u32(1).cast_signed();
            let size = usize::try_from(size)
                .map_err(|_| Cause::BadCode { field: "event size", code: size.into() })?;
            let time = match version {
                5.. => EventTime::DeltaTicks(fields.u32(5).cast_signed()),
                _ => EventTime::Ticks(fields.u64(5)),
            };
            let cpu = (version == 4).then(|| fields.u16(13));
            let event_type = (kind == kind::TYPED_EVENT).then(|| fields.u16(9));
            return Ok((Record::CustomEvent { time, cpu, event_type, data: &[] }, size));
        }
        _ => {
            return Err(Cause::BadCode { field: "record kind in this version", code: kind.into() });
        }
    };
    Ok((record, 0))
}
