use std::io::{self, Write};

use crate::wire::{self, Action, FUNCTION_BYTES, METADATA_BYTES, kind};
use crate::{Error, ErrorKind, Event, EventKind, Header};

/// The runtime's bound for a delta, which also fits the signed delta of a custom event.
const LARGEST_DELTA: u64 = i32::MAX as u64;

/// The FDR buffer that one thread is filling.
#[derive(Debug, Default)]
pub(super) struct Buffer {
    /// The records from NewBuffer on; empty if the thread has no buffer open.
    bytes: Vec<u8>,
    cpu: u16,
    base_ticks: u64,
    /// The earliest wall clock that the thread's next buffer may state.
    next_microseconds: u128,
}

/// The room for records in a buffer, after those that open and close it.
pub(super) fn body_capacity(header: &Header) -> u64 {
    header.buffer_size_bytes().saturating_sub((preamble_size(header) + reserve(header)) as u64)
}

fn preamble_size(header: &Header) -> usize {
    METADATA_BYTES * if header.version() >= 3 { 4 } else { 3 }
}

/// Returns the bytes that version 1 reserves for its EndOfBuffer record, and for the marker that
/// makes the filler divide into whole records.
fn reserve(header: &Header) -> usize {
    if header.version() == 1 { 2 * METADATA_BYTES } else { 0 }
}

/// The size of an event's own records, if this log can hold it.
#[inline]
pub(super) fn checked_size(kind: EventKind<'_>, header: &Header) -> Result<usize, Error> {
    let refuse = |message: String| Err(Error::new(ErrorKind::Unwritable, message));
    let size = match kind {
        EventKind::Entry { function_id, .. } | EventKind::Exit { function_id, .. }
            if wire::pack_function(Action::Entry, function_id, header.byte_order()).is_none() =>
        {
            return refuse(format!("function id {function_id} needs more than 28 bits"));
        }
        EventKind::Custom { event_type: Some(_), .. } if header.version() < 5 => {
            return refuse(format!("a typed event needs version 5, not {}", header.version()));
        }
        EventKind::Custom { data, .. } if data.is_empty() || i32::try_from(data.len()).is_err() => {
            return refuse(format!(
                "an event needs 1 to 2^31 - 1 bytes of data, not {}",
                data.len()
            ));
        }
        EventKind::Entry { arguments, .. } => FUNCTION_BYTES + METADATA_BYTES * arguments.len(),
        EventKind::Exit { .. } => FUNCTION_BYTES,
        EventKind::Custom { data, .. } => METADATA_BYTES + data.len(),
    };
    let capacity = body_capacity(header);
    if size as u64 > capacity {
        return refuse(format!(
            "an event of {size} bytes does not fit a buffer with room for {capacity}"
        ));
    }
    Ok(size)
}

impl Buffer {
    /// Adds an event of the given [`checked_size`], and sends the buffer to `sink` first if full.
    #[inline]
    pub(super) fn push(
        &mut self,
        event: &Event<'_>,
        size: usize,
        header: &Header,
        sink: &mut impl Write,
    ) -> io::Result<()> {
        let order = header.byte_order();
        let in_reach = event.ticks.checked_sub(self.base_ticks).is_some_and(|d| d <= LARGEST_DELTA);
        let clock_size = if in_reach && event.cpu == self.cpu { 0 } else { METADATA_BYTES };
        let needed = self.bytes.len() + clock_size + size + reserve(header);
        if self.bytes.is_empty() || needed as u64 > header.buffer_size_bytes() {
            self.flush(header, sink)?;
            self.open(event, header);
        } else if event.cpu != self.cpu {
            self.set_cpu(event, header);
        } else if !in_reach {
            self.metadata(kind::TSC_WRAP, &[&order.u64_bytes(event.ticks)], header);
            self.base_ticks = event.ticks;
        }
        match event.kind {
            EventKind::Entry { function_id, arguments: [] } => {
                self.function(Action::Entry, function_id, event.ticks, header);
            }
            EventKind::Entry { function_id, arguments } => {
                self.function(Action::EntryWithArguments, function_id, event.ticks, header);
                for &argument in arguments {
                    self.metadata(kind::CALL_ARGUMENT, &[&order.u64_bytes(argument)], header);
                }
            }
            EventKind::Exit { function_id, tail } => {
                let action = if tail { Action::TailExit } else { Action::Exit };
                self.function(action, function_id, event.ticks, header);
            }
            EventKind::Custom { event_type, data } => self.custom(event, event_type, data, header),
        }
        Ok(())
    }

    /// Closes the buffer, if one is open, and sends it to `sink`.
    pub(super) fn flush(&mut self, header: &Header, sink: &mut impl Write) -> io::Result<()> {
        if self.bytes.is_empty() {
            return Ok(());
        }
        let order = header.byte_order();
        let written = if header.version() == 1 {
            self.metadata(kind::END_OF_BUFFER, &[], header);
            // llvm-xray parses the filler as records, so it has to divide into whole ones.
            let odd_bytes = (header.buffer_size_bytes() - self.bytes.len() as u64) % 8;
            if odd_bytes != 0 {
                self.metadata(kind::CUSTOM_EVENT, &[&order.u32_bytes(odd_bytes as u32)], header);
            }
            let filler_size = header.buffer_size_bytes() - self.bytes.len() as u64;
            sink.write_all(&self.bytes)
                .and_then(|()| io::copy(&mut io::Read::take(io::repeat(0), filler_size), sink))
                .map(drop)
        } else {
            let size = order.u64_bytes(self.bytes.len() as u64);
            sink.write_all(&metadata(kind::BUFFER_EXTENTS, &[&size], header))
                .and_then(|()| sink.write_all(&self.bytes))
        };
        self.bytes.clear();
        written
    }

    fn open(&mut self, event: &Event<'_>, header: &Header) {
        let order = header.byte_order();
        // Readers sort a thread's buffers by wall clock, so it must increase even if the ticks
        // decrease.
        let microseconds = (header.nanoseconds(event.ticks) / 1000).max(self.next_microseconds);
        self.next_microseconds = microseconds + 1;
        let seconds = order.u64_bytes(u64::try_from(microseconds / 1_000_000).unwrap_or(u64::MAX));
        let fraction = order.u32_bytes((microseconds % 1_000_000) as u32);
        self.metadata(kind::NEW_BUFFER, &[&order.u32_bytes(event.thread.id)], header);
        self.metadata(kind::WALL_CLOCK, &[&seconds, &fraction], header);
        if header.version() >= 3 {
            let process_id = event.thread.process_id.unwrap_or(0);
            self.metadata(kind::PID, &[&order.u32_bytes(process_id)], header);
        }
        self.set_cpu(event, header);
    }

    fn set_cpu(&mut self, event: &Event<'_>, header: &Header) {
        let order = header.byte_order();
        let fields: [&[u8]; 2] = [&order.u16_bytes(event.cpu), &order.u64_bytes(event.ticks)];
        self.metadata(kind::NEW_CPU, &fields, header);
        (self.cpu, self.base_ticks) = (event.cpu, event.ticks);
    }

    /// Advances to `ticks` and returns the delta. [`push`](Self::push) has made sure that it fits.
    #[inline]
    fn step_to(&mut self, ticks: u64) -> u32 {
        (ticks - std::mem::replace(&mut self.base_ticks, ticks)) as u32
    }

    #[inline]
    fn function(&mut self, action: Action, function_id: u32, ticks: u64, header: &Header) {
        let order = header.byte_order();
        let word = wire::pack_function(action, function_id, order).expect("the id was checked");
        let record = [order.u32_bytes(word), order.u32_bytes(self.step_to(ticks))];
        self.bytes.extend_from_slice(record.as_flattened());
    }

    fn custom(&mut self, event: &Event<'_>, event_type: Option<u16>, data: &[u8], header: &Header) {
        let order = header.byte_order();
        let size = order.u32_bytes(data.len() as u32);
        if header.version() >= 5 {
            let kind = if event_type.is_some() { kind::TYPED_EVENT } else { kind::CUSTOM_EVENT };
            let delta = order.u32_bytes(self.step_to(event.ticks));
            self.metadata(
                kind,
                &[&size, &delta, &order.u16_bytes(event_type.unwrap_or(0))],
                header,
            );
        } else {
            let cpu = order.u16_bytes(if header.version() == 4 { event.cpu } else { 0 });
            self.metadata(
                kind::CUSTOM_EVENT,
                &[&size, &order.u64_bytes(event.ticks), &cpu],
                header,
            );
        }
        self.bytes.extend_from_slice(data);
    }

    fn metadata(&mut self, kind: u8, fields: &[&[u8]], header: &Header) {
        self.bytes.extend_from_slice(&metadata(kind, fields, header));
    }
}

fn metadata(kind: u8, fields: &[&[u8]], header: &Header) -> [u8; METADATA_BYTES] {
    let mut record = [0; METADATA_BYTES];
    record[0] = wire::metadata_byte(kind, header.byte_order());
    for (slot, byte) in record[1..].iter_mut().zip(fields.iter().copied().flatten()) {
        *slot = *byte;
    }
    record
}
