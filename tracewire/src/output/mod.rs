//! Text, JSON Lines, timelines, tables and copies, and the files that they go to.

#[cfg(feature = "apitrace")]
pub(crate) mod apitrace;
pub(crate) mod costs;
#[cfg(feature = "ctf")]
pub(crate) mod ctf;
pub(crate) mod jsonl;
pub(crate) mod print;
pub(crate) mod report;
pub(crate) mod tables;
pub(crate) mod target;
pub(crate) mod timeline;

use std::io::Write;

use crate::engine::Input;
use crate::input::{Batch, Request};
use crate::model::pool::{Pool, Pooled};
use crate::{Job, Result};

/// A pool of buffers for the bytes that threads make from batches.
#[derive(Default)]
struct Buffers(Pool<Vec<u8>>);

impl Buffers {
    /// Returns a task that runs `work` with an empty buffer, and returns that buffer.
    fn fill<W: FnOnce(&Batch, &mut Vec<u8>) -> Result<()>>(
        &self,
        work: W,
    ) -> impl FnOnce(&Batch) -> Result<Pooled<Vec<u8>>> + use<W> {
        let buffers = self.0.clone();
        move |batch| {
            let mut bytes = buffers.take();
            bytes.clear();
            if batch.is_large() {
                bytes.detach();
            }
            work(batch, &mut bytes).map(|()| bytes)
        }
    }
}

/// Writes the bytes that threads make of each batch, in order, and returns how many events were
/// chosen. `prepare` sees each batch in order, and returns the work on it.
fn write_batches<W: FnOnce(&Batch, &mut Vec<u8>) -> Result<()> + Send + 'static>(
    job: &mut Job<'_>,
    input: &Input,
    request: Request,
    out: &mut dyn Write,
    mut prepare: impl FnMut(&Batch) -> Result<W>,
) -> Result<u64> {
    let buffers = Buffers::default();
    job.map(
        input,
        request,
        |batch| Ok(buffers.fill(prepare(batch)?)),
        |bytes: Pooled<Vec<u8>>| Ok(out.write_all(&bytes).and_then(|()| out.flush())?),
    )
}
