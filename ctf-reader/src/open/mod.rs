//! Opens paths as a [`Trace`].

mod arrange;
mod discover;
mod incomplete;
mod leniency;
mod recordings;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ctf_metadata::{ClockOrigin, Metadata};

use crate::plan::TracePlan;
use crate::settings::Settings;
use crate::source::Segment;
use crate::{
    Error, ErrorKind, Key, Limits, Notice, NoticeKind, Recording, Stream, StreamSource, Trace,
};
use discover::{METADATA, Search};
use recordings::{Loader, Part};

/// How to open a [`Trace`].
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    settings: Settings,
}

impl Trace {
    /// Opens every trace in and below the directory at `path`. Use [`OpenOptions`] for other
    /// sources and settings.
    ///
    /// # Errors
    ///
    /// If there is no trace, or none with valid metadata.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        OpenOptions::new().open([path])
    }
}

impl OpenOptions {
    /// The options of [`Trace::open`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces the default limits.
    #[must_use]
    pub fn with_limits(mut self, limits: Limits) -> Self {
        self.settings.limits = limits;
        self
    }

    /// Sets whether to search for the next event after damage in a stream without packets. Events
    /// found that way are [marked as guessed](crate::Event::is_guessed).
    #[must_use]
    pub fn with_resync(mut self, resync: bool) -> Self {
        self.settings.resync = resync;
        self
    }

    /// Sets whether each file is a raw dump of a ring buffer of packets, whose oldest packet is
    /// then read first.
    #[must_use]
    pub fn with_ring(mut self, is_ring: bool) -> Self {
        self.settings.is_ring = is_ring;
        self
    }

    /// The key of encrypted packets.
    #[must_use]
    pub fn with_key(mut self, key: Key) -> Self {
        self.settings.key = Some(key);
        self
    }

    /// Adds `nanos` to every time.
    #[must_use]
    pub fn with_clock_offset(mut self, nanos: i128) -> Self {
        self.settings.shift_nanos = nanos;
        self
    }

    /// Shows the file or directory at `path` as `name`, in messages and in every path that the
    /// trace returns. Use this for a temporary copy, such as an unpacked archive.
    #[doc(hidden)]
    #[must_use]
    pub fn with_alias(mut self, path: impl Into<PathBuf>, name: impl Into<PathBuf>) -> Self {
        self.settings.aliases.push((path.into(), name.into()));
        self
    }

    /// Opens every trace in and below the directories at `paths`, and combines them into one trace.
    ///
    /// # Errors
    ///
    /// If a path holds no trace, or none of the traces has valid metadata. A bad trace beside a
    /// good one is only a [`Notice`].
    pub fn open(&self, paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<Trace, Error> {
        let mut search = Search::new(&self.settings);
        for path in paths {
            let (path, name) = (path.as_ref(), &self.settings.name_of(path.as_ref()));
            if !search.below(path).map_err(|cause| Error::new(ErrorKind::Io, name, cause))? {
                let cause = "no CTF trace is in or below this directory: there is no file called `metadata`";
                return Err(Error::new(ErrorKind::NoTrace, name, cause));
            }
        }
        let mut loader = Loader::new(&self.settings);
        let (mut parts, mut errors) = (Vec::new(), Vec::new());
        for mut directory in search.found {
            match loader.load(&directory.path.join(METADATA), &mut directory.sources) {
                Ok(metadata) => {
                    parts.push((Recording::new(directory.path, metadata), directory.sources))
                }
                Err(error) => errors.push(error),
            }
        }
        if parts.is_empty() && !errors.is_empty() {
            return Err(errors.swap_remove(0));
        }
        let skipped = errors.iter().map(|error| {
            Notice::worded(NoticeKind::Damage, error.path(), format!("skipped a trace: {error}"))
        });
        let notices = search.notices.into_iter().chain(skipped).chain(loader.notices).collect();
        Ok(self.assemble(recordings::join(parts, &self.settings), notices))
    }

    /// Opens streams that the metadata file at `metadata` describes, wherever they are.
    ///
    /// # Errors
    ///
    /// If the metadata cannot be read or is not valid.
    pub fn open_streams(
        &self,
        metadata: impl AsRef<Path>,
        sources: impl IntoIterator<Item = StreamSource>,
    ) -> Result<Trace, Error> {
        let (path, mut sources) = (metadata.as_ref(), Vec::from_iter(sources));
        let mut loader = Loader::new(&self.settings);
        let recording = Recording::new(path.to_owned(), loader.load(path, &mut sources)?);
        Ok(self.assemble(vec![(recording, sources)], loader.notices))
    }

    /// Like `open_streams`, with metadata that is already compiled.
    pub fn open_with(
        &self,
        metadata: Metadata,
        sources: impl IntoIterator<Item = StreamSource>,
    ) -> Trace {
        let recording = Recording::new(METADATA.into(), metadata.into());
        self.assemble(vec![(recording, Vec::from_iter(sources))], Vec::new())
    }

    fn assemble(&self, parts: Vec<Part>, mut notices: Vec<Notice>) -> Trace {
        let settings = Arc::new(self.settings.clone());
        let (mut plans, mut streams, mut classes) = (Vec::new(), Vec::new(), 0);
        for (mut recording, mut sources) in parts {
            recording.path = settings.name_of(&recording.path);
            sources.iter_mut().for_each(|source| source.rename(settings.name_of(source.path())));
            let first_class = classes;
            classes +=
                recording.metadata().streams().iter().map(|it| it.events().len()).sum::<usize>();
            let mut plan = TracePlan::new(recording.into(), first_class, settings.shift_nanos);
            let files: Vec<_> = sources.into_iter().map(Segment::whole).collect();
            notices.extend(leniency::adapt(&mut plan, &settings.limits, &files));
            let plan = Arc::new(plan);
            streams.append(&mut arrange::arrange(&plan, &settings, files));
            plans.push(plan);
        }
        streams.iter_mut().enumerate().for_each(|(index, stream)| stream.index = index);
        notices.extend(unrelated_clocks(&streams));
        Trace { plans, earlier_plans: Vec::new(), settings, streams, notices }
    }
}

/// Warns if the streams' times cannot be compared. They can be if the clocks share an origin, are
/// the same clock, or all lack an identity.
fn unrelated_clocks(streams: &[Stream]) -> Option<Notice> {
    let mut clocks = streams.iter().filter_map(|stream| {
        let clock = stream.plan.stream(Some(stream.class_id()?))?.clock();
        let uid = clock
            .filter(|it| *it.origin() == ClockOrigin::Unknown)
            .and_then(|it| it.identity().uid());
        Some((stream, (clock.map(|it| it.origin()), uid)))
    });
    let (first, timeline) = clocks.next()?;
    let (other, _) = clocks.find(|(_, other)| *other != timeline)?;
    let what = format!(
        "its clock cannot be related to that of {}, so the order between their events means nothing",
        first.path().display()
    );
    Some(Notice::new(NoticeKind::Warning, other.path(), what))
}
