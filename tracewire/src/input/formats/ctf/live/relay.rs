//! The feed of live sessions: it turns what relays say into streams, chunks and promises.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use lttng_live::{ErrorKind, Packet, Update, Viewer};

use super::{Feed, IdlePolicy, LiveTrace};
use crate::input::live::attach;
use crate::{Notice, OpenOptions, Result, Severity};

pub(super) struct Relays {
    sessions: Vec<Session>,
    timeout: Duration,
}

struct Session {
    url: PathBuf,
    /// `TARGET/SESSION`, with which the names of its traces start.
    name: PathBuf,
    /// This is `None` after the connection has failed.
    viewer: Option<Viewer>,
    /// The traces and the streams, both by the relay's ids.
    traces: HashMap<u64, RemoteTrace>,
    streams: HashMap<u64, RemoteStream>,
    /// The relay's id of each open stream, by our index.
    ids: HashMap<usize, u64>,
    /// Whether the user must still be told that this relay drops the unfetched packets of a process
    /// that ends.
    drops_last_packets: bool,
}

#[derive(Default)]
struct RemoteTrace {
    name: PathBuf,
    metadata: Vec<u8>,
    /// How much of `metadata` has been compiled, and the error if that failed.
    compiled_bytes: usize,
    failure: Option<String>,
    recording: Option<usize>,
}

struct RemoteStream {
    index: usize,
    trace_id: u64,
    name: PathBuf,
    /// The class and the ticks of a beacon whose clock is not yet declared.
    beacon: Option<(u64, u64)>,
    /// Whether the stream's trace has no valid metadata. Its packets are then fetched and dropped.
    is_skipped: bool,
}

impl Relays {
    pub(super) fn attach(urls: &[&Path], options: &OpenOptions) -> Result<Self> {
        let session = |url: &&Path| {
            let ((viewer, name), (traces, streams, ids)) =
                (attach(url, options)?, Default::default());
            Ok(Session {
                url: url.into(),
                name: name.into(),
                drops_last_packets: matches!(viewer.relay_version(), (2, 12 | 13)),
                viewer: Some(viewer),
                traces,
                streams,
                ids,
            })
        };
        let sessions = urls.iter().map(session).collect::<Result<_>>()?;
        Ok(Self { sessions, timeout: options.live.timeout() })
    }

    fn viewers(&self) -> impl Iterator<Item = &Viewer> {
        self.sessions.iter().filter_map(|session| session.viewer.as_ref())
    }
}

impl Feed for Relays {
    fn refresh(&mut self, live: &mut LiveTrace) -> Result<()> {
        for session in &mut self.sessions {
            session.ask(live, Viewer::poll_session)?;
            // The relay ends a session only when all of it has been fetched.
            let skipped = session.streams.iter().filter(|(_, stream)| stream.is_skipped);
            for id in Vec::from_iter(skipped.map(|(&id, _)| id)) {
                while session.ask(live, |viewer| viewer.poll_stream(id))? {}
            }
        }
        Ok(())
    }

    fn poll(&mut self, index: usize, live: &mut LiveTrace) -> Result<()> {
        for session in &mut self.sessions {
            if let Some(&id) = session.ids.get(&index) {
                session.ask(live, |viewer| viewer.poll_stream(id))?;
            }
        }
        Ok(())
    }

    fn has_ended(&self) -> bool {
        self.viewers().all(Viewer::has_ended)
    }

    fn interval(&self) -> Duration {
        self.viewers().map(Viewer::poll_interval).min().unwrap_or_default()
    }

    /// A working stream has a packet or a beacon at every tick of the timer, so the delay is at
    /// least three ticks.
    fn idle_policy(&self) -> IdlePolicy {
        IdlePolicy {
            delay: self
                .viewers()
                .map(|viewer| 3 * viewer.timer())
                .fold(self.timeout, Duration::max),
            awaits_unknown_streams: false,
            advice: "--timeout says how long a silent stream is waited for",
        }
    }
}

impl Session {
    /// Makes a request and handles the updates that it brings. Returns whether there were any.
    fn ask(
        &mut self,
        live: &mut LiveTrace,
        request: impl FnOnce(&mut Viewer) -> Result<(), lttng_live::Error>,
    ) -> Result<bool> {
        let Some(viewer) = &mut self.viewer else { return Ok(false) };
        let failure = request(viewer).err();
        let updates = Vec::from_iter(std::iter::from_fn(|| viewer.take_update()));
        let has_news = !updates.is_empty();
        let is_interrupted = failure.as_ref().is_some_and(|it| it.kind() == ErrorKind::Interrupted);
        for update in updates {
            if !(is_interrupted && matches!(&update, Update::Packet(it) if !it.is_whole())) {
                self.take_in(update, live)?;
            }
        }
        if let Some(cause) = failure {
            self.viewer = None;
            self.streams.drain().for_each(|(_, stream)| live.end_stream(stream.index));
            let is_late = cause.kind() == ErrorKind::TimedOut;
            let hint = if is_late { ", and --timeout waits longer" } else { "" };
            if !is_interrupted {
                let what = format_args!("{cause}; the rest of the session is missing{hint}");
                live.report(Severity::Damage, &self.url, what);
            }
        }
        Ok(has_news)
    }

    fn take_in(&mut self, update: Update, live: &mut LiveTrace) -> Result<()> {
        match update {
            Update::Stream(stream) => {
                let (index, trace_id) = (live.add_stream(), stream.trace_id());
                let trace = self.traces.entry(trace_id).or_default();
                trace.name = self.name.join(stream.path().trim_matches('/'));
                let name = trace.name.join(stream.name().trim_matches('/'));
                let known = RemoteStream { index, trace_id, name, beacon: None, is_skipped: false };
                self.streams.insert(stream.id(), known);
                self.ids.insert(index, stream.id());
            }
            Update::Metadata { trace_id, mut bytes, .. } => {
                self.traces.entry(trace_id).or_default().metadata.append(&mut bytes);
                let waiting = self.streams.iter().filter(|(_, it)| it.beacon.is_some());
                for id in Vec::from_iter(waiting.map(|(&id, _)| id)) {
                    self.apply_beacon(id, live)?;
                }
            }
            Update::Packet(packet) => self.add_packet(packet, live)?,
            Update::Beacon { stream_id, class_id, ticks, .. } => {
                self.streams.entry(stream_id).and_modify(|it| it.beacon = Some((class_id, ticks)));
                self.apply_beacon(stream_id, live)?;
            }
            Update::LostPacket { stream_id, .. } if let Some(it) = self.streams.get(&stream_id) => {
                let what = "the relay cannot read a packet; was its file overwritten or cleared?";
                live.report(Severity::Loss, &it.name, what);
            }
            Update::End { stream_id, is_complete, .. }
                if let Some(stream) = self.streams.remove(&stream_id) =>
            {
                self.ids.remove(&stream.index);
                live.end_stream(stream.index);
                let is_of_process = stream.name.to_string_lossy().contains("/ust/pid/");
                if is_of_process && std::mem::take(&mut self.drops_last_packets) {
                    let what = "this relay serves no more packets of a process that has ended, so its \
                                last events may be missing; per-user buffers or LTTng 2.14 avoid that";
                    live.report(Severity::Note, &self.url, what);
                }
                if !is_complete {
                    let what = "the relay has failed to serve the rest of this stream";
                    live.report(Severity::Damage, &stream.name, what);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn add_packet(&mut self, packet: Packet, live: &mut LiveTrace) -> Result<()> {
        let stream = self.streams.get_mut(&packet.stream_id()).filter(|it| !it.is_skipped);
        let Some(stream) = stream else { return Ok(()) };
        let trace = self.traces.entry(stream.trace_id).or_default();
        trace.compile(live)?;
        // A tracer sends a packet's metadata before the packet, so a failure now is damage and not
        // just unfinished metadata.
        if let Some(failure) = trace.failure.take() {
            live.notices.push(Notice::worded(Severity::Damage, &trace.name, failure));
        }
        let Some(recording) = trace.recording else {
            live.report(Severity::Damage, &stream.name, "skipped a stream with no valid metadata");
            stream.is_skipped = true;
            live.end_stream(stream.index);
            return Ok(());
        };
        let (name, offset_bytes) = (stream.name.clone(), packet.offset_bytes());
        let chunk = live.trace.chunk(recording, name, offset_bytes, packet.into_bytes());
        live.add_chunk((recording, stream.index), chunk, Instant::now())
    }

    fn apply_beacon(&mut self, stream_id: u64, live: &mut LiveTrace) -> Result<()> {
        let Some(stream) = self.streams.get_mut(&stream_id) else { return Ok(()) };
        let Some((class_id, ticks)) = stream.beacon else { return Ok(()) };
        let trace = self.traces.entry(stream.trace_id).or_default();
        if trace.recording.is_none() {
            trace.compile(live)?;
        }
        // Before a stream's first packet, a relay may know neither its class nor its metadata. All
        // streams of a session share one clock, so the clock of any other stream will do.
        let recording =
            trace.recording.or_else(|| self.traces.values().find_map(|it| it.recording));
        let time = recording.and_then(|index| {
            let any_class = || live.trace.recordings().nth(index)?.metadata().streams().first();
            let time_in = |class_id| live.trace.time_of(index, class_id, ticks);
            time_in(class_id).or_else(|| time_in(any_class()?.id()))
        });
        if let Some(time) = time {
            stream.beacon = None;
            live.promise(stream.index, time);
        }
        Ok(())
    }
}

impl RemoteTrace {
    /// Compiles the metadata, if it has grown. After a failure, the earlier part stays in use.
    fn compile(&mut self, live: &mut LiveTrace) -> Result<()> {
        if std::mem::replace(&mut self.compiled_bytes, self.metadata.len()) < self.metadata.len() {
            self.failure = match live.compile(&self.name, &self.metadata) {
                Ok(metadata) => {
                    let compiled = (metadata, &self.metadata[..]);
                    self.recording =
                        Some(live.set_metadata(self.recording, &self.name, compiled)?);
                    None
                }
                Err(failure) => Some(failure),
            };
        }
        Ok(())
    }
}
