use std::io::{self, Write};

use super::buffer::{self, Buffer};
use crate::table::Table;
use crate::wire::FUNCTION_BYTES;
use crate::{Error, ErrorKind, Event, Header, Mode, Thread};

/// Writes an FDR log. Threads may come in any order, and so may times.
///
/// Dropping the writer flushes it, but only [`finish`](Self::finish) reports a failure.
///
/// ```
/// use xray_fdr::{ByteOrder, Event, EventKind, Header, write::Writer};
///
/// let header = Header::fdr(3, 2_400_000_000).with_byte_order(ByteOrder::Big);
/// let mut writer = Writer::new(Vec::new(), header)?;
/// writer.write(&Event::new(41, 1_000, EventKind::entry(7, &[0xbeef])).with_process_id(40))?;
/// writer.write(&Event::new(41, 1_100, EventKind::custom(b"cache miss")).with_process_id(40))?;
/// assert_eq!(Header::detect(&writer.finish()?), Some(header));
/// # Ok::<(), xray_fdr::Error>(())
/// ```
#[derive(Debug)]
pub struct Writer<W: Write> {
    /// The sink, or `None` after a failed write, because its content is then unknown.
    sink: Option<W>,
    header: Header,
    buffers: Table<Thread, Buffer>,
}

impl<W: Write> Writer<W> {
    /// Writes `header`, which sets the version, the byte order and the size of buffers.
    ///
    /// # Errors
    ///
    /// If the sink fails, the header is not for FDR 1 to 5, or its buffers can hold no record.
    pub fn new(mut sink: W, header: Header) -> Result<Self, Error> {
        if header.mode() != Mode::Fdr {
            return Err(Error::new(ErrorKind::Unwritable, "only FDR logs can be written"));
        }
        header.check_version()?;
        if buffer::body_capacity(&header) < FUNCTION_BYTES as u64 {
            let message =
                format!("a buffer of {} bytes holds no record", header.buffer_size_bytes());
            return Err(Error::new(ErrorKind::Unwritable, message));
        }
        sink.write_all(&header.to_bytes())?;
        Ok(Self { sink: Some(sink), header, buffers: Table::default() })
    }

    /// Adds an event to its thread's buffer. Versions 1 and 2 have no place for its process id;
    /// later ones write 0 if it has none.
    ///
    /// # Errors
    ///
    /// If the sink fails, the log cannot be continued. [`ErrorKind::Unwritable`] leaves the log
    /// unchanged. It is returned for a function id over 28 bits, an event larger than a buffer, a
    /// custom event without data (which llvm-xray rejects), or a typed event before version 5.
    #[inline]
    pub fn write(&mut self, event: &Event<'_>) -> Result<(), Error> {
        let size = buffer::checked_size(event.kind, &self.header)?;
        let process_id = (self.header.version() >= 3).then(|| event.thread.process_id.unwrap_or(0));
        let thread = Thread { process_id, ..event.thread };
        let sink = self.sink.as_mut().ok_or_else(failed_before)?;
        let buffer = self.buffers.entry(thread, usize::MAX).expect("the table has no limit");
        let written = buffer.push(event, size, &self.header, sink);
        self.end_on_failure(written)
    }

    /// Closes every open buffer, so that the sink holds a whole log. Writing may go on.
    ///
    /// # Errors
    ///
    /// If the sink fails, or has failed before.
    pub fn flush(&mut self) -> Result<(), Error> {
        let sink = self.sink.as_mut().ok_or_else(failed_before)?;
        let written = (self.buffers.entries_mut().iter_mut())
            .try_for_each(|(_, buffer)| buffer.flush(&self.header, sink))
            .and_then(|()| sink.flush());
        self.end_on_failure(written)
    }

    /// [Flushes](Self::flush), and gives back the sink.
    pub fn finish(mut self) -> Result<W, Error> {
        self.flush()?;
        self.sink.take().ok_or_else(failed_before)
    }

    #[inline]
    fn end_on_failure(&mut self, written: io::Result<()>) -> Result<(), Error> {
        written.map_err(|error| {
            self.sink = None;
            error.into()
        })
    }
}

impl<W: Write> Drop for Writer<W> {
    fn drop(&mut self) {
        if self.sink.is_some() {
            let _ = self.flush();
        }
    }
}

#[cold]
fn failed_before() -> Error {
    io::Error::other("an earlier write to the log failed").into()
}
