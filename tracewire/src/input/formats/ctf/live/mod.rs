//! CTF that is still being written.
//!
//! A [`Feed`] fetches packets from a relay or from directories, and adds them to a [`LiveTrace`].
//! The [`LiveMerge`] frames them, puts their events in order, and decides when to wait.

mod directories;
mod folders;
mod merge;
mod relay;
mod spool;
mod stream_file;
mod trace;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::inputs::reader_options;
use super::{CtfSource, Shared};
use crate::input::live::{self, LiveSource};
use crate::input::{Outline, Part, Reading, Recorded, Request, Source};
use crate::{Error, Notice, OpenOptions, Result};
use merge::LiveMerge;
use spool::Spool;
use trace::LiveTrace;

/// Where the packets of a live trace come from. No method waits for a tracer. What goes wrong with
/// the input is a notice, and an error means that the spool cannot be written.
trait Feed: Send {
    /// Looks for new streams and metadata.
    fn refresh(&mut self, trace: &mut LiveTrace) -> Result<()>;

    /// Adds what the stream at `index` has next, if anything.
    fn poll(&mut self, index: usize, trace: &mut LiveTrace) -> Result<()>;

    /// Whether no more streams will come.
    fn has_ended(&self) -> bool;

    /// The time between two refreshes.
    fn interval(&self) -> Duration;

    fn idle_policy(&self) -> IdlePolicy;

    /// Reports what the feed has left unread, once the reading has been stopped.
    fn close(&mut self, _trace: &mut LiveTrace) {}
}

/// How long events wait for a silent stream.
#[derive(Clone, Copy)]
struct IdlePolicy {
    /// After this long, events go on without the silent stream.
    delay: Duration,
    /// Whether all events wait for the delay, because a new stream may still appear with earlier
    /// events.
    awaits_unknown_streams: bool,
    /// The advice for the user if events then come out of order.
    advice: &'static str,
}

pub(crate) fn open_sessions(
    urls: &[&Path],
    offset_nanos: i128,
    options: &OpenOptions,
) -> Result<Arc<dyn LiveSource>> {
    LiveCtf::open(urls[0], Box::new(relay::Relays::attach(urls, options)?), offset_nanos, options)
}

pub(crate) fn follow_directories(
    roots: Vec<PathBuf>,
    offset_nanos: i128,
    options: &OpenOptions,
) -> Result<Arc<dyn LiveSource>> {
    let path = roots[0].clone();
    let feed = directories::Directories::new(roots, options);
    LiveCtf::open(&path, Box::new(feed), offset_nanos, options)
}

struct LiveCtf {
    /// The trace as it starts, with no recordings.
    empty: CtfSource,
    /// The feed, until the first reading takes it.
    feed: Mutex<Option<Box<dyn Feed>>>,
    options: OpenOptions,
}

impl LiveCtf {
    fn open(
        path: &Path,
        feed: Box<dyn Feed>,
        offset_nanos: i128,
        options: &OpenOptions,
    ) -> Result<Arc<dyn LiveSource>> {
        let mut options = options.clone();
        options.ctf.clock_offset_nanos += offset_nanos;
        let trace = reader_options(&options)?.open(&[] as &[&Path])?;
        let mut empty = CtfSource::new(trace, vec![path.to_owned()], &options)?;
        empty.outline = Outline {
            path: path.to_owned(),
            recordings: vec![Recorded::at(path)],
            has_pipe: true,
            unused_options: Vec::new(),
            ..empty.outline
        };
        Ok(Arc::new(Self { empty, feed: Mutex::new(Some(feed)), options }))
    }

    fn merge(&self, request: &Request, spool: Option<Spool>) -> Result<LiveMerge> {
        live::check_whole(request)?;
        let path = &self.outline().path;
        let feed = self.feed.lock().unwrap_or_else(PoisonError::into_inner).take();
        let feed = feed.ok_or_else(|| Error::input(path, "a live input can be read only once"))?;
        let trace = LiveTrace::new(path, self.empty.trace.clone(), spool, &self.options);
        let shared = Shared::new(&self.empty, request, true);
        Ok(LiveMerge::new(feed, trace, shared, request, self.options.live.stop.clone()))
    }
}

impl Source for LiveCtf {
    fn outline(&self) -> &Outline {
        &self.empty.outline
    }

    fn read(&self, request: &Request) -> Result<Reading> {
        Ok(Reading { has_pipe: true, ..Reading::of(self.merge(request, None)?) })
    }

    fn inner(&self) -> Option<&dyn Source> {
        Some(&self.empty)
    }

    fn partitions(&self, _: &Request, _: u64, _: &dyn Fn(usize) -> bool) -> Result<Vec<Part>> {
        Err(live::indivisible())
    }
}

impl LiveSource for LiveCtf {
    fn spool(
        &self,
        request: &Request,
        folder: &Path,
        report: &mut dyn FnMut(Notice),
    ) -> Result<Arc<dyn Source>> {
        let mut merge = self.merge(request, Some(Spool::new(folder)))?;
        // Notices about streams are left out, because reading the copy gives them again.
        live::drain(&mut merge, |notice| {
            if notice.stream.is_none() {
                report(notice);
            }
        })?;
        let (folders, mut options) = (merge.take_spool(), self.options.clone());
        let folders = folders.map(|spool| spool.finish(&mut options.ctf.aliases));
        let trace = reader_options(&options)?.open(folders.unwrap_or_default())?;
        Ok(Arc::new(CtfSource::new(trace, self.empty.searched.clone(), &options)?))
    }
}
