//! A relay daemon on loopback, with one session that a test writes as it goes.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

/// What a stream has next.
#[derive(Clone)]
pub(crate) enum Entry {
    Packet(Vec<u8>),
    /// It is repeated until another entry follows.
    Beacon(u64),
    Close,
    /// The relay sends so many bytes of the packet, and hangs up.
    Die(Vec<u8>, usize),
    /// The relay answers no more.
    Stall,
}

pub(crate) struct State {
    pub(crate) minor: u32,
    pub(crate) is_listed: bool,
    /// How often the sessions have been listed.
    pub(crate) listings: usize,
    pub(crate) attach_status: u32,
    /// Where the viewer has asked to start.
    pub(crate) seek: Option<u32>,
    /// The session has been destroyed, so each stream closes once it is read.
    pub(crate) is_destroyed: bool,
    /// A stream's id is its place.
    streams: Vec<Stream>,
    announced: usize,
}

#[derive(Default)]
struct Stream {
    /// The id of its trace's metadata, which is also that of the trace.
    trace: usize,
    path: String,
    metadata: Vec<u8>,
    entries: VecDeque<Entry>,
    /// How often the viewer has found it with no packet, or no metadata.
    idle_polls: usize,
}

pub(crate) struct MockRelay {
    /// `net://127.0.0.1:PORT`, and the URL of the session.
    pub(crate) address: String,
    pub(crate) url: String,
    state: Arc<Mutex<State>>,
}

impl MockRelay {
    pub(crate) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a port is free");
        let address = format!("net://{}", listener.local_addr().expect("it is bound"));
        let (seek, is_destroyed, streams, announced) = Default::default();
        let state = State {
            minor: 13,
            is_listed: true,
            listings: 0,
            attach_status: 1,
            seek,
            is_destroyed,
            streams,
            announced,
        };
        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        thread::spawn(move || listener.incoming().flatten().for_each(|it| _ = serve(it, &shared)));
        Self { url: format!("{address}/host/robot/nav"), address, state }
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("the relay has not panicked")
    }
}

impl State {
    /// Adds a trace, and returns the ids of its streams.
    pub(crate) fn add_trace<const N: usize>(&mut self, path: &str, metadata: &str) -> [usize; N] {
        let trace = self.streams.len();
        self.streams.resize_with(trace + 1 + N, || Stream {
            trace,
            path: path.into(),
            ..Stream::default()
        });
        self.streams[trace].metadata = metadata.into();
        std::array::from_fn(|place| trace + 1 + place)
    }

    /// Appends to the metadata of the trace that has `stream`.
    pub(crate) fn add_metadata(&mut self, stream: usize, text: &str) {
        let trace = self.streams[stream].trace;
        self.streams[trace].metadata.extend(text.bytes());
    }

    pub(crate) fn push(&mut self, stream: usize, entries: impl IntoIterator<Item = Entry>) {
        self.streams[stream].entries.extend(entries);
    }

    pub(crate) fn idle_polls(&self, stream: usize) -> usize {
        self.streams[stream].idle_polls
    }

    fn list(&mut self) -> Vec<u8> {
        self.listings += 1;
        let common = numbers(&[7], &[20_000, 0, self.streams.len() as u32]);
        let names = match self.minor {
            ..15 => [padded("robot", 64), padded("nav", 255)],
            _ => [numbers(&[], &[5, 3, 1]), b"robotnav".into()],
        };
        match self.is_listed {
            true => [numbers(&[], &[1]), common, names.concat()].concat(),
            false => numbers(&[], &[0]),
        }
    }

    fn announce(&mut self) -> Vec<u8> {
        let new = std::mem::replace(&mut self.announced, self.streams.len())..self.streams.len();
        let mut reply = numbers(&[], &[1, new.len() as u32]);
        for (id, Stream { trace, path, .. }) in new.rev().map(|id| (id, &self.streams[id])) {
            reply.extend(numbers(&[id as u64, *trace as u64], &[u32::from(id == *trace)]));
            reply.extend([padded(path, 4096), padded(&format!("c_{}", id - trace), 255)].concat());
        }
        reply
    }

    /// `None` is no answer.
    fn index(&mut self, id: usize) -> Option<Vec<u8>> {
        let has_metadata = !self.streams[self.streams[id].trace].metadata.is_empty();
        let flags = u32::from(has_metadata) + 2 * u32::from(self.announced < self.streams.len());
        let Stream { entries, idle_polls, .. } = &mut self.streams[id];
        while entries.len() > 1
            && entries.pop_front_if(|it| matches!(it, Entry::Beacon(_))).is_some()
        {}
        let (status, size_bytes, ticks) = match entries.front() {
            Some(Entry::Packet(bytes) | Entry::Die(bytes, _)) => (1, bytes.len() as u64, 0),
            Some(Entry::Stall) => return None,
            Some(Entry::Close) => (3, 0, 0),
            _ if self.is_destroyed => (3, 0, 0),
            Some(&Entry::Beacon(ticks)) => (5, 0, ticks),
            None => (2, 0, 0),
        };
        *idle_polls += usize::from(status != 1);
        // The class of a beacon is unknown, as it is to some real relays.
        Some(numbers(&[0, 8 * size_bytes, 0, 0, ticks, 0, u64::MAX], &[status, flags]))
    }
}

fn serve(mut socket: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    loop {
        let mut head = [0; 16];
        socket.read_exact(&mut head)?;
        let mut payload = vec![0; head[7].into()];
        socket.read_exact(&mut payload)?;
        let id = payload.first_chunk().map_or(0, |&it| u64::from_be_bytes(it) as usize);
        let mut state = state.lock().expect("the test has not panicked");
        let reply = match head[11] {
            1 => numbers(&[1], &[2, state.minor, 1]),
            2 => state.list(),
            3 if state.attach_status != 1 => numbers(&[], &[state.attach_status, 0]),
            3 => {
                state.seek = Some(payload[19].into());
                state.announce()
            }
            4 => state.index(id).unwrap_or_default(),
            5 => match state.streams[id].entries.pop_front() {
                Some(Entry::Packet(bytes)) => {
                    [numbers(&[], &[1, bytes.len() as u32, 0]), bytes].concat()
                }
                Some(Entry::Die(bytes, sent_bytes)) => {
                    socket.write_all(&numbers(&[], &[1, bytes.len() as u32, 0]))?;
                    return socket.write_all(&bytes[..sent_bytes]);
                }
                _ => panic!("no packet was listed"),
            },
            6 => {
                let bytes = std::mem::take(&mut state.streams[id].metadata);
                state.streams[id].idle_polls += usize::from(bytes.is_empty());
                [numbers(&[bytes.len() as u64], &[if bytes.is_empty() { 2 } else { 1 }]), bytes]
                    .concat()
            }
            7 if state.is_destroyed && state.announced == state.streams.len() => {
                numbers(&[], &[4, 0])
            }
            7 => state.announce(),
            8 => numbers(&[], &[1]),
            command => panic!("the command {command} is not expected"),
        };
        drop(state);
        socket.write_all(&reply)?;
    }
}

fn numbers(long: &[u64], short: &[u32]) -> Vec<u8> {
    let long = long.iter().flat_map(|it| it.to_be_bytes());
    long.chain(short.iter().flat_map(|it| it.to_be_bytes())).collect()
}

fn padded(text: &str, size_bytes: usize) -> Vec<u8> {
    text.bytes().chain(std::iter::repeat(0)).take(size_bytes).collect()
}
