//! Inputs that are still being written: LTTng's live sessions, and traces that are followed.
//!
//! Work that can take events as they come reads such a source once, like a pipe. Work that must
//! first know all classes, or that reads twice, has it *spooled*: copied to a temporary trace until
//! it ends, which is then read as any other.

mod options;
mod paths;
#[cfg(feature = "ctf")]
mod sessions;
mod stop;
#[cfg(feature = "fxt")]
mod tail;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::open::Unreadable;
use super::{Batch, Inputs, Inventory, Need, Partition, Request, Source};
use crate::model::filter::THREAD_FIELDS;
use crate::model::temporary::Temporary;
use crate::{Error, Notice, OpenOptions, Result, Selection, Severity};
pub(crate) use options::LiveOptions;
pub(crate) use paths::{FileId, POLL_INTERVAL, file_id, open};
#[cfg(feature = "ctf")]
pub use sessions::LiveSession;
#[cfg(feature = "ctf")]
pub(crate) use sessions::{attach, is_url};
pub use stop::Stop;
#[cfg(feature = "fxt")]
pub(crate) use tail::{Ending, Tail};

/// A source that is still being written.
pub(crate) trait LiveSource: Source {
    /// Reads as `request` asks, copies the data to `folder`, and returns a source for the copy.
    /// `report` gets the notices that reading the copy will not give.
    fn spool(
        &self,
        request: &Request,
        folder: &Path,
        report: &mut dyn FnMut(Notice),
    ) -> Result<Arc<dyn Source>>;
}

/// The live source of a run, which is its only one.
pub(crate) struct Live {
    source: Arc<dyn LiveSource>,
    spooled: OnceLock<Box<Inputs>>,
    /// Whether an option needs the whole trace, so that any work must read the spool.
    needs_spool: bool,
    infers_threads: bool,
    /// A hook with which a higher layer changes the spooled inputs, once their classes are known.
    pub(crate) prepare: fn(&mut Inputs),
}

impl Inputs {
    fn of_live(
        source: Arc<dyn LiveSource>,
        mut inventory: Inventory,
        options: &OpenOptions,
    ) -> Self {
        let wants_debug_info = options.binaries.wants_debug_info();
        if wants_debug_info {
            let what = "with --debug-info, the output comes when the input ends or is stopped";
            inventory.notices.push(Notice::new(Severity::Note, &source.outline().path, what));
        }
        let live = Live {
            source: source.clone(),
            spooled: OnceLock::new(),
            needs_spool: options.ctf.infers_threads
                || options.ctf.stream_intersection
                || wants_debug_info,
            infers_threads: options.ctf.infers_threads,
            prepare: |_| {},
        };
        Self { sources: vec![source], are_several: false, inventory, live: Some(live) }
    }

    /// Whether the inputs are live and must be read from their spool, even by work that takes
    /// events as they come.
    pub(crate) fn must_spool(&self) -> bool {
        self.live.as_ref().is_some_and(|live| live.needs_spool || live.spooled.get().is_some())
    }

    /// Returns these inputs, or for live ones their spool. The spool is made once, and holds all
    /// that arrives until the input ends or `selection` can choose no more.
    pub(crate) fn spooled(
        &self,
        selection: &Selection,
        report: &mut dyn FnMut(&Notice),
    ) -> Result<&Self> {
        let Some(live) = &self.live else { return Ok(self) };
        if let Some(spooled) = live.spooled.get() {
            return Ok(spooled);
        }
        let folder = Temporary::private_directory();
        let folder = folder.map_err(|cause| Error::output(&std::env::temp_dir(), cause))?;
        // Losses and damage are reported later with the events, so that an export can mark them.
        let mut missing = Vec::new();
        let source =
            live.source.spool(
                &live.request(selection),
                folder.path(),
                &mut |notice| match notice.severity > Severity::Warning {
                    true => missing.push(notice),
                    false => report(&notice),
                },
            )?;
        let mut sources = vec![source];
        sources.extend((!missing.is_empty()).then(|| Arc::new(Unreadable::new(missing)) as _));
        let inventory = Inventory { is_live: true, unpacked: vec![folder], ..Inventory::default() };
        let mut spooled = Self { sources, are_several: false, inventory, live: None };
        (live.prepare)(&mut spooled);
        Ok(live.spooled.get_or_init(|| Box::new(spooled)))
    }
}

impl Live {
    /// Returns the request for spooling, which ends once the spool has all that `selection` can
    /// choose.
    fn request(&self, selection: &Selection) -> Request {
        let mut selection = selection.clone();
        let inferred = if self.infers_threads { &THREAD_FIELDS[..] } else { &[] };
        // Only an analysis can apply these filters, so the limit cannot end the spooling.
        if !selection.take_filters_on(&[&["duration"], inferred].concat()).is_empty() {
            selection.limit = None;
        }
        if selection.limit.is_none() {
            selection.criteria = Default::default();
        }
        Request { selection, ..Request::new(Need::Count) }
    }
}

/// Reads `partition` to its end, and gives `report` each notice.
pub(crate) fn drain(partition: &mut impl Partition, mut report: impl FnMut(Notice)) -> Result<()> {
    while let Some(Batch { notices, error, .. }) = partition.next_batch()? {
        notices.into_iter().for_each(&mut report);
        error.map_or(Ok(()), Err)?;
    }
    Ok(())
}

/// Refuses a request for a part of a live input.
pub(crate) fn check_whole(request: &Request) -> Result<()> {
    match request.partition.is_some() || request.selection.shard.is_some() {
        true => Err(indivisible()),
        false => Ok(()),
    }
}

pub(crate) fn indivisible() -> Error {
    Error::usage("a trace that is still being written has no shards or partitions")
}

/// Reads up to `size_bytes`, or fewer if the file ends before that.
pub(crate) fn read_at(mut file: &File, offset_bytes: u64, size_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(size_bytes as usize);
    file.seek(SeekFrom::Start(offset_bytes))?;
    file.take(size_bytes).read_to_end(&mut bytes).map(|_| bytes)
}
