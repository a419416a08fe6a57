//! Encodes an event while no lock is held.

use std::boxed::Box;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::vec;

use ctf_core::__private::{Cause, Encoded, Encoder};
use ctf_core::ByteOrder;

use super::classes::{Class, Family};
use super::threads::{self, Busy};
use crate::framer::MAX_PACKET_BYTES;
use crate::{Error, ErrorKind};

/// The initial size of the scratch buffer. A larger event is encoded again in a larger buffer.
const SCRATCH_BYTES: usize = 16 << 10;
/// The largest scratch buffer that a thread keeps between events.
const MAX_KEPT_BYTES: usize = 1 << 20;
/// The largest event. It leaves half of the largest packet, which is ample for the headers.
const MAX_EVENT_BYTES: usize = MAX_PACKET_BYTES / 2;
/// How deeply events can nest on a thread. This stops a `Display` that records itself.
const MAX_DEPTH: u8 = 8;

std::thread_local! {
    /// It is empty before the first event, and while an event is being encoded.
    static SCRATCH: Cell<Box<[u8]>> = Cell::new(Box::default());
    /// How many buffers the thread has: its own, and one for each nested event that is under way.
    static BUFFERS: Cell<u8> = const { Cell::new(0) };
}

/// Records the event that `encode` writes, or counts it as discarded. Returns whether it is written.
///
/// `encode` returns the class of what it wrote, or `None` if that has been counted as lost already.
#[inline(always)]
pub fn write(
    family: &'static Family,
    encode: impl Fn(&mut Encoder<'_>) -> Encoded<Option<&'static Class>>,
) -> bool {
    let mut scratch = Scratch::take();
    if scratch.buffer.is_empty() && !scratch.make(family) {
        return false;
    }
    loop {
        let encoded = catch_unwind(AssertUnwindSafe(|| {
            let mut out = Encoder::new(&mut scratch.buffer, ByteOrder::NATIVE, false);
            out.replaces_nul = true;
            encode(&mut out).map(|class| (class, out.position_bits()))
        }));
        match encoded {
            Ok(Ok((Some(class), size_bits))) => {
                return threads::append(class, &scratch.buffer, size_bits);
            }
            Ok(Ok((None, _))) => {}
            Ok(Err(fault)) if fault.cause == Cause::Full && scratch.grow() => continue,
            Ok(Err(fault)) => threads::discard(&Error::fault(family.name(), fault)),
            Err(_) => refuse(family, "the code that converts or shows a field has panicked"),
        }
        return false;
    }
}

#[cold]
fn refuse(family: &Family, why: &'static str) {
    threads::discard(&Error::at(ErrorKind::Value, family.name(), "", why));
}

/// The thread's buffer, which goes back when this is dropped.
struct Scratch {
    buffer: Box<[u8]>,
    /// A nested event's buffer is not kept, so that the number of buffers gives the depth.
    is_nested: bool,
}

impl Scratch {
    #[inline]
    fn take() -> Self {
        Self { buffer: SCRATCH.try_with(Cell::take).unwrap_or_default(), is_nested: false }
    }

    /// Returns `false` if the event has been counted as discarded instead.
    #[cold]
    fn make(&mut self, family: &Family) -> bool {
        if BUFFERS.get() == MAX_DEPTH {
            refuse(family, "it is recorded from inside too many other events");
            return false;
        }
        let Some(_busy) = Busy::enter_or_count_loss() else { return false };
        self.is_nested = BUFFERS.replace(BUFFERS.get() + 1) > 0;
        self.buffer = vec![0; SCRATCH_BYTES].into();
        true
    }

    #[cold]
    fn grow(&mut self) -> bool {
        let size_bytes = (4 * self.buffer.len()).min(MAX_EVENT_BYTES);
        let has_grown = size_bytes > self.buffer.len();
        if has_grown {
            self.buffer = vec![0; size_bytes].into();
        }
        has_grown
    }
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        if self.is_nested || self.buffer.len() > MAX_KEPT_BYTES {
            BUFFERS.set(BUFFERS.get() - 1);
        } else {
            _ = SCRATCH.try_with(|kept| kept.set(std::mem::take(&mut self.buffer)));
        }
    }
}
