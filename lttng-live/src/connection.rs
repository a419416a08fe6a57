//! Sends requests and reads replies, with a time-out. All numbers are big-endian, and nothing is
//! padded.

use std::fmt::Display;
use std::io::{self, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use crate::{Error, ErrorKind, Options, Url};

/// A read of the socket returns after this long, so that an interrupt is noticed.
const READ_SLICE: Duration = Duration::from_millis(100);
/// At most this much is reserved for a length that the relay states. More memory is taken only as
/// the bytes arrive.
const TRUSTED_BYTES: u64 = 16 << 20;

pub(crate) trait Transport: Read + Write + Send {}

impl<T: Read + Write + Send> Transport for T {}

pub(crate) fn connect(url: &Url, timeout: Duration) -> Result<TcpStream, Error> {
    let (host, port) = (url.host(), url.port());
    let unknown = |cause: &dyn Display| {
        Error::new(ErrorKind::Unreachable, format_args!("cannot find the host {host}: {cause}"))
    };
    let mut error = unknown(&"it has no address of this version of IP");
    // The system rejects a time-out of zero.
    let timeout = timeout.max(Duration::from_millis(1));
    for address in url.addresses().map_err(|cause| unknown(&cause))? {
        let connected = TcpStream::connect_timeout(&address, timeout).and_then(|socket| {
            socket.set_nodelay(true)?;
            socket.set_read_timeout(Some(READ_SLICE.min(timeout)))?;
            socket.set_write_timeout(Some(timeout)).map(|()| socket)
        });
        match connected {
            Ok(socket) => return Ok(socket),
            Err(cause) => {
                let what = format_args!(
                    "cannot connect to port {port} of {host}: {cause}; start lttng-relayd there, \
                     and for a viewer on another machine give it --live-port=tcp://0.0.0.0:{port}"
                );
                error = Error::new(ErrorKind::Unreachable, what);
            }
        }
    }
    Err(error)
}

/// Repeats each read that has timed out, until the caller's time-out or interrupt.
struct TimedReader {
    transport: Box<dyn Transport>,
    options: Options,
}

impl Read for TimedReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        use io::ErrorKind::{Interrupted, TimedOut, WouldBlock};
        let start = Instant::now();
        while !(self.options.is_interrupted)() {
            match self.transport.read(buffer) {
                // Retry without checking the time-out: this process may have been suspended while
                // the reply was waiting.
                Err(cause) if cause.kind() == Interrupted => continue,
                Err(cause) if matches!(cause.kind(), TimedOut | WouldBlock) => {}
                outcome => return outcome,
            }
            if start.elapsed() >= self.options.timeout {
                return Err(TimedOut.into());
            }
        }
        Err(io::Error::other("interrupted"))
    }
}

pub(crate) struct Connection {
    reader: BufReader<TimedReader>,
    /// The name of the latest request, for messages.
    request: &'static str,
}

impl Connection {
    pub(crate) fn new(transport: Box<dyn Transport>, options: &Options) -> Self {
        let reader = BufReader::new(TimedReader { transport, options: options.clone() });
        Self { reader, request: "" }
    }

    pub(crate) fn options(&self) -> &Options {
        &self.reader.get_ref().options
    }

    /// Sends a request in one write, since a second would wait for the first to be acknowledged.
    pub(crate) fn send(
        &mut self,
        (code, name): (u32, &'static str),
        fields: &[&[u8]],
    ) -> Result<(), Error> {
        self.request = name;
        let payload = fields.concat();
        let (size, version) = ((payload.len() as u64).to_be_bytes(), [0; 4]);
        let request = [&size[..], &code.to_be_bytes(), &version, &payload].concat();
        let transport = &mut self.reader.get_mut().transport;
        let sent = transport.write_all(&request).and_then(|()| transport.flush());
        sent.map_err(|cause| self.failure(&cause))
    }

    pub(crate) fn u32(&mut self) -> Result<u32, Error> {
        self.array().map(u32::from_be_bytes)
    }

    pub(crate) fn u64(&mut self) -> Result<u64, Error> {
        self.array().map(u64::from_be_bytes)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let mut bytes = [0; N];
        self.reader.read_exact(&mut bytes).map(|()| bytes).map_err(|cause| self.failure(&cause))
    }

    /// Reads a name that is padded with NULs.
    pub(crate) fn text(&mut self, size_bytes: u64) -> Result<String, Error> {
        let mut bytes = Vec::new();
        self.bytes(size_bytes, &mut bytes)?;
        let name = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
        Ok(String::from_utf8_lossy(name).into_owned())
    }

    /// Appends `size_bytes` bytes to `bytes`. After an error, it holds those that did arrive.
    pub(crate) fn bytes(&mut self, size_bytes: u64, bytes: &mut Vec<u8>) -> Result<(), Error> {
        bytes.reserve_exact(size_bytes.min(TRUSTED_BYTES) as usize);
        match self.reader.by_ref().take(size_bytes).read_to_end(bytes) {
            Ok(count) if count as u64 == size_bytes => Ok(()),
            Ok(_) => Err(self.failure(&io::ErrorKind::UnexpectedEof.into())),
            Err(cause) => Err(self.failure(&cause)),
        }
    }

    /// An error for a reply that has `what` in it.
    pub(crate) fn refuse(&self, kind: ErrorKind, what: impl Display) -> Error {
        Error::new(kind, format_args!("the relay's reply to {} has {what}", self.request))
    }

    fn failure(&self, cause: &io::Error) -> Error {
        let (options, request) = (self.options(), self.request);
        let (kind, what) = match cause.kind() {
            _ if (options.is_interrupted)() => {
                (ErrorKind::Interrupted, "was not waited for".into())
            }
            io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock => {
                (ErrorKind::TimedOut, format!("has been silent for {:?}", options.timeout))
            }
            io::ErrorKind::UnexpectedEof => {
                (ErrorKind::Disconnected, "has closed the connection".into())
            }
            _ => (ErrorKind::Disconnected, format!("was lost ({cause})")),
        };
        Error::new(kind, format_args!("the relay {what} during the request {request}"))
    }
}
