//! The requests of the protocol, and the layouts of their replies. Nothing here keeps state between
//! requests.

use crate::connection::Connection;
use crate::{Error, ErrorKind, Session, Start, Stream};

const MAJOR: u32 = 2;
/// The first version with live sessions.
const OLDEST_MINOR: u32 = 4;
/// From this version on, a listed session has names of variable length, and states its CTF version.
const MINOR: u32 = 15;

const CONNECT: (u32, &str) = (1, "CONNECT");
const LIST_SESSIONS: (u32, &str) = (2, "LIST_SESSIONS");
const ATTACH_SESSION: (u32, &str) = (3, "ATTACH_SESSION");
const GET_NEXT_INDEX: (u32, &str) = (4, "GET_NEXT_INDEX");
const GET_PACKET: (u32, &str) = (5, "GET_PACKET");
const GET_METADATA: (u32, &str) = (6, "GET_METADATA");
const GET_NEW_STREAMS: (u32, &str) = (7, "GET_NEW_STREAMS");
const CREATE_SESSION: (u32, &str) = (8, "CREATE_SESSION");

const HOST_BYTES: u64 = 64;
const NAME_BYTES: u64 = 255;
const PATH_BYTES: u64 = 4096;
const MAX_SESSIONS: u32 = 1 << 16;

/// A stream as the relay announces it, and whether it is the metadata of its trace.
pub(crate) type Announced = (Stream, bool);

pub(crate) enum Attach {
    Streams(Vec<Announced>),
    AlreadyAttached,
    Unknown,
    NotLive,
}

pub(crate) enum NewStreams {
    Streams(Vec<Announced>),
    Failed,
    Closed,
}

/// Where a packet is in the relay's file.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub(crate) offset_bytes: u64,
    pub(crate) size_bytes: u32,
}

pub(crate) enum Index {
    Packet(Extent),
    Retry,
    Beacon { class_id: u64, ticks: u64 },
    Closed,
    Failed,
}

pub(crate) enum PacketReply {
    /// This many bytes of the packet follow.
    Bytes(u32),
    Retry,
    Failed,
    Closed,
}

/// What the relay wants the viewer to fetch before it goes on.
#[derive(Clone, Copy)]
pub(crate) struct Flags(u32);

impl Flags {
    pub(crate) fn has_new_metadata(self) -> bool {
        self.0 & 1 != 0
    }

    pub(crate) fn has_new_streams(self) -> bool {
        self.0 & 2 != 0
    }
}

impl Connection {
    /// Returns the relay's minor version.
    pub(crate) fn handshake(&mut self) -> Result<u32, Error> {
        const COMMAND_CONNECTION: u32 = 1;
        let words = [MAJOR, MINOR, COMMAND_CONNECTION].map(u32::to_be_bytes);
        self.send(CONNECT, &[&u64::MAX.to_be_bytes(), words.as_flattened()])?;
        let (_viewer_id, major, minor, _type) =
            (self.u64()?, self.u32()?, self.u32()?, self.u32()?);
        if major != MAJOR || minor < OLDEST_MINOR {
            let what = format_args!("the version {major}.{minor}, where 2.4 or later was expected");
            return Err(self.refuse(ErrorKind::Protocol, what));
        }
        Ok(minor)
    }

    pub(crate) fn list_sessions(&mut self, minor: u32) -> Result<Vec<Session>, Error> {
        self.send(LIST_SESSIONS, &[])?;
        let count = self.u32()?;
        if count > MAX_SESSIONS {
            let what = format_args!("{count} sessions, and at most {MAX_SESSIONS} are believed");
            return Err(self.refuse(ErrorKind::Limit, what));
        }
        (0..count).map(|_| self.session(minor)).collect()
    }

    fn session(&mut self, minor: u32) -> Result<Session, Error> {
        let (id, timer_micros) = (self.u64()?, self.u32()?);
        let (viewers, streams) = (self.u32()?, self.u32()?);
        let (target_bytes, name_bytes, format) = match minor {
            ..MINOR => (HOST_BYTES, NAME_BYTES, 0),
            _ => (self.u32()?.into(), self.u32()?.into(), self.u32()?),
        };
        let longest = target_bytes.max(name_bytes);
        if longest > PATH_BYTES {
            let what =
                format_args!("a name of {longest} bytes, and at most {PATH_BYTES} are believed");
            return Err(self.refuse(ErrorKind::Limit, what));
        }
        let (target, name) = (self.text(target_bytes)?, self.text(name_bytes)?);
        let ctf_major = format.saturating_add(1);
        Ok(Session { id, target, name, timer_micros, viewers, streams, ctf_major })
    }

    /// Asks the relay to create its state for a viewer. The relay needs that before an attach.
    pub(crate) fn create_viewer_session(&mut self) -> Result<(), Error> {
        self.send(CREATE_SESSION, &[])?;
        match self.u32()? {
            1 => Ok(()),
            status => Err(self.bad_status(status)),
        }
    }

    /// Attaches to a session. `open_streams` is the number of streams that the viewer already has,
    /// which count towards the limit.
    pub(crate) fn attach(
        &mut self,
        session_id: u64,
        start: Start,
        open_streams: usize,
    ) -> Result<Attach, Error> {
        let seek: u32 = if start == Start::Beginning { 1 } else { 2 };
        self.send(ATTACH_SESSION, &[&session_id.to_be_bytes(), &[0; 8], &seek.to_be_bytes()])?;
        Ok(match (self.u32()?, self.u32()?) {
            (1, count) => Attach::Streams(self.streams(count, open_streams)?),
            (2, _) => Attach::AlreadyAttached,
            (3, _) => Attach::Unknown,
            (4, _) => Attach::NotLive,
            (status, _) => return Err(self.bad_status(status)),
        })
    }

    pub(crate) fn new_streams(
        &mut self,
        session_id: u64,
        open_streams: usize,
    ) -> Result<NewStreams, Error> {
        self.send(GET_NEW_STREAMS, &[&session_id.to_be_bytes()])?;
        Ok(match (self.u32()?, self.u32()?) {
            (1, count) => NewStreams::Streams(self.streams(count, open_streams)?),
            (2, _) => NewStreams::Streams(Vec::new()),
            (3, _) => NewStreams::Failed,
            (4, _) => NewStreams::Closed,
            (status, _) => return Err(self.bad_status(status)),
        })
    }

    fn streams(&mut self, count: u32, open_streams: usize) -> Result<Vec<Announced>, Error> {
        let (all, limit) = (u64::from(count) + open_streams as u64, self.options().streams);
        if all > limit {
            let what = format_args!("too many streams, {all}: the limit `streams` is {limit}");
            return Err(self.refuse(ErrorKind::Limit, what));
        }
        let stream = |_| {
            let (id, trace_id, is_metadata) = (self.u64()?, self.u64()?, self.u32()? != 0);
            let (path, name) = (self.text(PATH_BYTES)?, self.text(NAME_BYTES)?);
            Ok((Stream { id, trace_id, path, name }, is_metadata))
        };
        (0..count).map(stream).collect()
    }

    /// Fetches the metadata that follows the first `received_bytes`. Returns `None` if the stream
    /// is gone.
    pub(crate) fn metadata(
        &mut self,
        stream_id: u64,
        received_bytes: u64,
    ) -> Result<Option<Vec<u8>>, Error> {
        self.send(GET_METADATA, &[&stream_id.to_be_bytes()])?;
        let (size_bytes, status) = (self.u64()?, self.u32()?);
        let (all, limit) =
            (size_bytes.saturating_add(received_bytes), self.options().metadata_bytes);
        let mut bytes = Vec::new();
        match status {
            1 if all > limit => {
                let what = format_args!(
                    "too much metadata, {all} bytes: the limit `metadata-bytes` is {limit}"
                );
                Err(self.refuse(ErrorKind::Limit, what))
            }
            1 => self.bytes(size_bytes, &mut bytes).map(|()| Some(bytes)),
            2 => Ok(Some(bytes)),
            3 if size_bytes == 0 => Ok(None),
            status => Err(self.bad_status(status)),
        }
    }

    pub(crate) fn next_index(&mut self, stream_id: u64) -> Result<(Index, Flags), Error> {
        self.send(GET_NEXT_INDEX, &[&stream_id.to_be_bytes()])?;
        let (offset_bytes, packet_bits, _content_bits) = (self.u64()?, self.u64()?, self.u64()?);
        let (_begin_ticks, ticks, _discarded) = (self.u64()?, self.u64()?, self.u64()?);
        let (class_id, status, flags) = (self.u64()?, self.u32()?, Flags(self.u32()?));
        let index = match status {
            1 => Index::Packet(Extent { offset_bytes, size_bytes: self.packet_size(packet_bits)? }),
            2 => Index::Retry,
            3 | 6 => Index::Closed,
            4 => Index::Failed,
            5 => Index::Beacon { class_id, ticks },
            status => return Err(self.bad_status(status)),
        };
        Ok((index, flags))
    }

    fn packet_size(&self, size_bits: u64) -> Result<u32, Error> {
        let (size_bytes, limit) = (size_bits / 8, self.options().packet_bytes.min(u32::MAX.into()));
        if size_bytes > limit {
            let what = format_args!(
                "too big a packet, of {size_bytes} bytes: the limit `packet-bytes` is {limit}"
            );
            return Err(self.refuse(ErrorKind::Limit, what));
        }
        if size_bytes == 0 || !size_bits.is_multiple_of(8) {
            let what = format_args!("a packet of {size_bits} bits, which is not possible");
            return Err(self.refuse(ErrorKind::Protocol, what));
        }
        Ok(size_bytes as u32)
    }

    pub(crate) fn packet(
        &mut self,
        stream_id: u64,
        Extent { offset_bytes, size_bytes }: Extent,
    ) -> Result<(PacketReply, Flags), Error> {
        let place = [stream_id, offset_bytes].map(u64::to_be_bytes);
        self.send(GET_PACKET, &[place.as_flattened(), &size_bytes.to_be_bytes()])?;
        let (status, sent_bytes, flags) = (self.u32()?, self.u32()?, Flags(self.u32()?));
        let reply = match status {
            1 if (1..=size_bytes).contains(&sent_bytes) => PacketReply::Bytes(sent_bytes),
            1 => {
                let what = format_args!("{sent_bytes} bytes, where {size_bytes} were asked for");
                return Err(self.refuse(ErrorKind::Protocol, what));
            }
            2 => PacketReply::Retry,
            3 => PacketReply::Failed,
            4 => PacketReply::Closed,
            status => return Err(self.bad_status(status)),
        };
        Ok((reply, flags))
    }

    pub(crate) fn bad_status(&self, status: u32) -> Error {
        self.refuse(ErrorKind::Protocol, format_args!("the unexpected status {status}"))
    }
}
