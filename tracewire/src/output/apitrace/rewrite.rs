//! Writes a trace again, to repack or trim it.

use std::io::Write;

use apitrace_fmt::Container;
use apitrace_fmt::read::Event;
use apitrace_fmt::write::Writer;

use crate::analysis::apitrace::for_each_call;
use crate::engine::Input;
use crate::input::formats::apitrace::{Apitrace, check_memory, refused};
use crate::input::{FileSource, Request};
use crate::output::costs;
use crate::{Job, Result};

/// The container of a new trace, with its compression level. `None` is the default level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Packing {
    /// Snappy, which the tracer writes and apitrace's GUI needs.
    #[default]
    Snappy,
    /// gzip, at a level from 0 to 9.
    Gzip(Option<u32>),
    /// Brotli, at a level from 0 to 11.
    Brotli(Option<u32>),
    /// zstd, at a level from 1 to 22.
    Zstd(Option<u32>),
    /// zstd with a seek table, at a level from 1 to 22.
    SeekableZstd(Option<u32>),
}

pub(crate) fn write(
    job: &mut Job<'_>,
    input: &Input,
    file: &FileSource,
    packing: Packing,
    out: &mut dyn Write,
) -> Result<()> {
    let (header, is_whole) =
        file.peek(|it: &Apitrace| (it.reader.header().clone(), it.subset.is_whole()))?;
    let (container, level) = match packing {
        Packing::Snappy => (Container::Snappy, None),
        Packing::Gzip(level) => (Container::Gzip, level),
        Packing::Brotli(level) => (Container::Brotli, level),
        Packing::Zstd(level) => (Container::Zstd, level),
        Packing::SeekableZstd(level) => (Container::SeekableZstd, level),
    };
    let mut writer = match level {
        Some(level) => Writer::with_level(out, &header, container, level),
        None => Writer::new(out, &header, container),
    }
    .map_err(refused)?;
    if job.scan.selection.takes_all() && is_whole {
        // Read the enter and leave events directly. Batches have whole calls, and would lose how
        // the threads interleave.
        let mut trace = file.reader::<Apitrace>()?;
        loop {
            match trace.reader.next_event() {
                Ok(Some(Event::Enter(call))) => {
                    check_memory(call, costs::APITRACE)?;
                    writer.enter(call).map_err(refused)?;
                }
                Ok(Some(Event::Leave(call))) => {
                    check_memory(call, costs::APITRACE)?;
                    writer.leave(call.number(), call).map_err(refused)?
                }
                Ok(Some(Event::Damage(error))) | Err(error) => job.report(&trace.notice(&error)),
                Ok(None) => break,
            }
        }
    } else {
        for_each_call(job, input, Request::events(costs::APITRACE), |call, _| {
            writer.call(call).map(drop).map_err(refused)
        })?;
    }
    writer.finish().map(drop).map_err(refused)
}
