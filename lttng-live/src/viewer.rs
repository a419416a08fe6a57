//! What a viewer must remember between requests, and the order in which it makes them.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use crate::protocol::{Announced, Attach, Extent, Flags, Index, NewStreams, PacketReply};
use crate::relay::unknown_session;
use crate::{Error, ErrorKind, Packet, Relay, Session, Start, Update};

/// How often the viewer looks for more sessions of its name, and tidies up after ended traces.
const HOUSEKEEPING_INTERVAL: Duration = Duration::from_secs(1);
/// Old relays refuse a packet until new metadata and streams are fetched. After this many refusals,
/// the packet counts as lost.
const MAX_REFUSALS: u32 = 100;

/// A connection that is attached to a session.
///
/// As an iterator, a viewer waits for each [`Update`]. It ends when the session has been destroyed
/// and read to its end, or after an error. The `poll_` methods do not wait for events. They queue
/// the updates that they receive for [`take_update`](Self::take_update), even if they then fail.
pub struct Viewer {
    relay: Relay,
    /// The attached sessions, each with whether the relay has said that it is closed. There is at
    /// least one.
    sessions: Vec<(Session, bool)>,
    traces: BTreeMap<u64, Trace>,
    streams: BTreeMap<u64, OpenStream>,
    /// A relay that is closing a stream may announce it again, and would repeat its packets.
    ended_streams: HashSet<u64>,
    updates: VecDeque<Update>,
    latest_housekeeping: Instant,
    /// The iterator has polled the streams up to this id in its current round.
    turn: Option<u64>,
    round_has_packets: bool,
    /// An error leaves the connection inside a reply, so that nothing more can be read.
    has_failed: bool,
    /// The error that the iterator returns once the earlier updates have been taken.
    failure: Option<Error>,
}

#[derive(Default)]
struct Trace {
    /// This is `None` before the relay has announced the stream, and after it has released it.
    metadata_stream: Option<u64>,
    /// A metadata stream that is announced again starts from its beginning, so fewer bytes may have
    /// been received than delivered.
    received_bytes: u64,
    delivered_bytes: u64,
    open_streams: usize,
}

struct OpenStream {
    trace_id: u64,
    /// A packet that the index has listed, and the bytes of it that have arrived.
    wanted: Option<(Extent, Vec<u8>)>,
    /// When the wanted packet was listed, and how often the relay has refused it since.
    listed: Instant,
    refusals: u32,
    latest_beacon: Option<u64>,
}

impl Relay {
    /// Attaches to every session of the host `target` that is called `name`, until the viewer is
    /// dropped.
    ///
    /// # Errors
    ///
    /// If there is no such session, it is not live, or another viewer holds it.
    pub fn attach(mut self, target: &str, name: &str, start: Start) -> Result<Viewer, Error> {
        let (ours, others): (Vec<_>, Vec<_>) =
            self.sessions()?.into_iter().partition(|it| it.is_called(target, name));
        if ours.is_empty() {
            return Err(unknown_session(target, name, &others));
        }
        self.connection.create_viewer_session()?;
        Viewer::attach(self, ours, start)
    }
}

impl Viewer {
    fn attach(relay: Relay, sessions: Vec<Session>, start: Start) -> Result<Self, Error> {
        let mut viewer = Self {
            relay,
            sessions: Vec::new(),
            traces: BTreeMap::new(),
            streams: BTreeMap::new(),
            ended_streams: HashSet::new(),
            updates: VecDeque::new(),
            latest_housekeeping: Instant::now(),
            turn: None,
            round_has_packets: true,
            has_failed: false,
            failure: None,
        };
        for session in sessions {
            if let Some(refusal) = viewer.add_session(session, start)? {
                return Err(refusal);
            }
        }
        Ok(viewer)
    }

    /// The relay's major and minor version.
    pub fn relay_version(&self) -> (u32, u32) {
        self.relay.version()
    }

    /// How often the tracer flushes each stream, or else sends a beacon for it.
    pub fn timer(&self) -> Duration {
        self.sessions.iter().filter_map(|(session, _)| session.timer()).max().unwrap_or_default()
    }

    /// How long to sleep when a poll has brought nothing: a quarter of the timer, kept between 20
    /// and 50 ms.
    pub fn poll_interval(&self) -> Duration {
        (self.timer() / 4).clamp(Duration::from_millis(20), Duration::from_millis(50))
    }

    /// Whether the session has been destroyed, and all of its streams have ended.
    pub fn has_ended(&self) -> bool {
        self.streams.is_empty() && self.sessions.iter().all(|&(_, is_closed)| is_closed)
    }

    /// Removes and returns the oldest queued update.
    pub fn take_update(&mut self) -> Option<Update> {
        self.updates.pop_front()
    }

    /// Asks for new streams, and whether the session has ended. Call it whenever you wait: a session
    /// may have no streams at all until a process starts.
    ///
    /// # Errors
    ///
    /// If the connection fails or a reply makes no sense. Every later poll then fails too.
    pub fn poll_session(&mut self) -> Result<(), Error> {
        self.guard(|viewer| {
            if viewer.latest_housekeeping.elapsed() >= HOUSEKEEPING_INTERVAL {
                viewer.latest_housekeeping = Instant::now();
                viewer.add_later_sessions()?;
                viewer.release_ended_traces()?;
            }
            viewer.fetch_streams()
        })
    }

    /// Asks for the next packet or beacon of one stream, and for any metadata or new streams that
    /// must come first. It does nothing for a stream that has ended.
    ///
    /// # Errors
    ///
    /// The same as for [`poll_session`](Self::poll_session).
    pub fn poll_stream(&mut self, stream_id: u64) -> Result<(), Error> {
        self.guard(|viewer| {
            if viewer.streams.get(&stream_id).is_some_and(|it| it.wanted.is_none()) {
                viewer.fetch_index(stream_id)?;
            }
            if viewer.awaits_metadata(stream_id)? { Ok(()) } else { viewer.fetch_packet(stream_id) }
        })
    }

    fn guard(&mut self, work: impl FnOnce(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        if self.has_failed {
            return Err(Error::new(ErrorKind::Disconnected, "the connection has failed before"));
        }
        let outcome = work(self);
        if outcome.is_err() {
            self.has_failed = true;
            for (&stream_id, stream) in &mut self.streams {
                let part = stream.wanted.take().filter(|(_, bytes)| !bytes.is_empty());
                self.updates.extend(part.map(|it| packet(stream_id, it)));
            }
        }
        outcome
    }

    /// Returns the relay's refusal, if there is one. The connection stays usable after that.
    fn add_session(&mut self, session: Session, start: Start) -> Result<Option<Error>, Error> {
        let name = &session.name;
        let (kind, what) =
            match self.relay.connection.attach(session.id, start, self.streams.len())? {
                Attach::Streams(streams) => {
                    self.sessions.push((session, false));
                    return self.add_streams(streams).map(|()| None);
                }
                Attach::AlreadyAttached => (
                    ErrorKind::AlreadyAttached,
                    "has another viewer, and the relay allows one; close the other",
                ),
                Attach::Unknown => (ErrorKind::UnknownSession, "has just ended"),
                Attach::NotLive => {
                    (ErrorKind::NotLive, "is not live; create it with `lttng create --live`")
                }
            };
        Ok(Some(Error::new(kind, format_args!("the session `{name}` {what}"))))
    }

    /// The kernel and user space are two sessions to the relay, and one may be enabled later.
    fn add_later_sessions(&mut self) -> Result<(), Error> {
        let (ours, mut others): (Vec<_>, Vec<_>) = (self.relay.sessions()?.into_iter())
            .partition(|listed| self.sessions.iter().any(|(it, _)| it.id == listed.id));
        // Once our session is no longer listed, one of the same name is a new session and not a
        // part of ours.
        others.retain(|other| ours.iter().any(|it| it.is_called(&other.target, &other.name)));
        others.into_iter().try_for_each(|it| self.add_session(it, Start::Beginning).map(drop))
    }

    /// Fetches the last metadata of traces that have no open streams. The relay keeps a trace, and
    /// with it the session, until it has told the viewer that there is no more metadata.
    fn release_ended_traces(&mut self) -> Result<(), Error> {
        let ended = self.traces.iter().filter(|(_, trace)| trace.open_streams == 0);
        let ended = Vec::from_iter(ended.map(|(&id, _)| id));
        ended.into_iter().try_for_each(|trace_id| self.fetch_metadata(trace_id))
    }

    fn fetch_streams(&mut self) -> Result<(), Error> {
        for place in 0..self.sessions.len() {
            let (Session { id, .. }, false) = self.sessions[place] else { continue };
            match self.relay.connection.new_streams(id, self.streams.len())? {
                NewStreams::Streams(streams) => self.add_streams(streams)?,
                NewStreams::Closed => self.sessions[place].1 = true,
                NewStreams::Failed => {
                    // An old relay forgets a session that has been destroyed, and then fails.
                    let failure = self.relay.connection.bad_status(3);
                    if self.relay.sessions()?.iter().any(|it| it.id == id) {
                        return Err(failure);
                    }
                    self.sessions[place].1 = true;
                }
            }
        }
        Ok(())
    }

    fn add_streams(&mut self, mut streams: Vec<Announced>) -> Result<(), Error> {
        // The relay lists streams in the order of a hash table, but numbers them in order of
        // creation.
        streams.sort_by_key(|(stream, _)| stream.id);
        let mut described = Vec::new();
        for (stream, is_metadata) in streams {
            let (id, trace_id) = (stream.id, stream.trace_id);
            let trace = self.traces.entry(trace_id).or_default();
            if is_metadata {
                (trace.metadata_stream, trace.received_bytes) = (Some(id), 0);
                described.push(trace_id);
            } else if !self.ended_streams.contains(&id) && !self.streams.contains_key(&id) {
                trace.open_streams += 1;
                let open = OpenStream {
                    trace_id,
                    wanted: None,
                    listed: Instant::now(),
                    refusals: 0,
                    latest_beacon: None,
                };
                self.streams.insert(id, open);
                self.updates.push_back(Update::Stream(stream));
            }
        }
        described.into_iter().try_for_each(|trace_id| self.fetch_metadata(trace_id))
    }

    fn fetch_metadata(&mut self, trace_id: u64) -> Result<(), Error> {
        let Some(trace) = self.traces.get_mut(&trace_id) else { return Ok(()) };
        while let Some(stream_id) = trace.metadata_stream {
            let Some(mut bytes) =
                self.relay.connection.metadata(stream_id, trace.received_bytes)?
            else {
                trace.metadata_stream = None;
                break;
            };
            if bytes.is_empty() {
                break;
            }
            let repeated = trace.delivered_bytes.saturating_sub(trace.received_bytes);
            trace.received_bytes += bytes.len() as u64;
            if trace.received_bytes > trace.delivered_bytes {
                trace.delivered_bytes = trace.received_bytes;
                bytes.drain(..repeated as usize);
                self.updates.push_back(Update::Metadata { trace_id, bytes });
            }
        }
        Ok(())
    }

    fn obey(&mut self, flags: Flags, stream_id: u64) -> Result<(), Error> {
        if let Some(stream) = self.streams.get(&stream_id).filter(|_| flags.has_new_metadata()) {
            self.fetch_metadata(stream.trace_id)?;
        }
        if flags.has_new_streams() { self.fetch_streams() } else { Ok(()) }
    }

    fn fetch_index(&mut self, stream_id: u64) -> Result<(), Error> {
        let (index, flags) = self.relay.connection.next_index(stream_id)?;
        self.obey(flags, stream_id)?;
        let Some(stream) = self.streams.get_mut(&stream_id) else { return Ok(()) };
        match index {
            Index::Packet(extent) => {
                stream.wanted = Some((extent, Vec::new()));
                (stream.listed, stream.refusals) = (Instant::now(), 0);
            }
            // A beacon repeats until the timer's next tick.
            Index::Beacon { class_id, ticks } if stream.latest_beacon != Some(ticks) => {
                stream.latest_beacon = Some(ticks);
                self.updates.push_back(Update::Beacon { stream_id, class_id, ticks });
            }
            Index::Beacon { .. } | Index::Retry => {}
            Index::Closed => self.end_stream(stream_id, true)?,
            Index::Failed => self.end_stream(stream_id, false)?,
        }
        Ok(())
    }

    /// Whether a listed packet must wait, because its trace has no metadata yet.
    fn awaits_metadata(&mut self, stream_id: u64) -> Result<bool, Error> {
        let Some(&OpenStream { trace_id, wanted: Some(_), listed, .. }) =
            self.streams.get(&stream_id)
        else {
            return Ok(false);
        };
        let has_none = |viewer: &Self| viewer.traces[&trace_id].delivered_bytes == 0;
        if has_none(self) {
            self.fetch_metadata(trace_id)?;
        }
        Ok(has_none(self) && listed.elapsed() < self.relay.connection.options().timeout)
    }

    fn fetch_packet(&mut self, stream_id: u64) -> Result<(), Error> {
        while let Some(stream) = self.streams.get_mut(&stream_id)
            && let Some((extent, bytes)) = &mut stream.wanted
        {
            let connection = &mut self.relay.connection;
            let rest = Extent {
                offset_bytes: extent.offset_bytes.wrapping_add(bytes.len() as u64),
                size_bytes: extent.size_bytes - bytes.len() as u32,
            };
            let (reply, flags) = connection.packet(stream_id, rest)?;
            let has_demands = flags.has_new_metadata() || flags.has_new_streams();
            match reply {
                PacketReply::Bytes(size_bytes) => {
                    connection.bytes(size_bytes.into(), bytes)?;
                    self.obey(flags, stream_id)?;
                    let stream = self.streams.get_mut(&stream_id);
                    let whole =
                        stream.and_then(|it| it.wanted.take_if(|_| size_bytes == rest.size_bytes));
                    self.updates.extend(whole.map(|it| packet(stream_id, it)));
                }
                PacketReply::Retry => return self.obey(flags, stream_id),
                PacketReply::Failed if has_demands && stream.refusals < MAX_REFUSALS => {
                    stream.refusals += 1;
                    return self.obey(flags, stream_id);
                }
                PacketReply::Failed => {
                    stream.wanted = None;
                    self.updates.push_back(Update::LostPacket { stream_id });
                }
                PacketReply::Closed => self.end_stream(stream_id, false)?,
            }
        }
        Ok(())
    }

    fn end_stream(&mut self, stream_id: u64, is_complete: bool) -> Result<(), Error> {
        let Some(OpenStream { trace_id, .. }) = self.streams.remove(&stream_id) else {
            return Ok(());
        };
        self.ended_streams.insert(stream_id);
        self.updates.push_back(Update::End { stream_id, is_complete });
        let trace = self.traces.entry(trace_id).or_default();
        trace.open_streams -= 1;
        if trace.open_streams == 0 { self.fetch_metadata(trace_id) } else { Ok(()) }
    }

    /// Polls the stream whose turn it is. After the last, it sleeps unless any had a packet.
    fn take_turn(&mut self) -> Result<(), Error> {
        let first = self.turn.map_or(Some(0), |id| id.checked_add(1));
        self.turn = first.and_then(|first| self.streams.range(first..).next()).map(|it| *it.0);
        if let Some(stream_id) = self.turn {
            self.poll_stream(stream_id)?;
            self.round_has_packets |= matches!(self.updates.back(), Some(Update::Packet(_)));
            return Ok(());
        }
        if !std::mem::take(&mut self.round_has_packets) {
            thread::sleep(self.poll_interval());
        }
        self.poll_session()
    }
}

fn packet(stream_id: u64, (extent, bytes): (Extent, Vec<u8>)) -> Update {
    let is_whole = bytes.len() == extent.size_bytes as usize;
    Update::Packet(Packet { stream_id, offset_bytes: extent.offset_bytes, bytes, is_whole })
}

impl Iterator for Viewer {
    type Item = Result<Update, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.updates.is_empty() && !self.has_failed && !self.has_ended() {
            self.failure = self.take_turn().err();
        }
        self.take_update().map(Ok).or_else(|| self.failure.take().map(Err))
    }
}

impl fmt::Debug for Viewer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Viewer").field("sessions", &self.sessions).finish_non_exhaustive()
    }
}
