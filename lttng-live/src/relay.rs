use std::fmt;
use std::io::{Read, Write};

use crate::connection::{self, Connection};
use crate::{Error, ErrorKind, Options, Session, Url};

/// The most sessions that the error for an unknown session lists.
const SESSIONS_NAMED: usize = 10;

/// A connection to `lttng-relayd`.
pub struct Relay {
    pub(crate) connection: Connection,
    minor: u32,
}

impl Relay {
    /// Connects to the host and the port of `url`.
    ///
    /// # Errors
    ///
    /// If nothing listens there, or the server is not a relay of version 2.4 or later.
    pub fn connect(url: &Url, options: &Options) -> Result<Self, Error> {
        Self::from_transport(connection::connect(url, options.timeout)?, options)
    }

    /// Uses a connection that the caller has made, such as a tunnel. The time-out and the interrupt
    /// work only if reads of `transport` time out by themselves.
    ///
    /// # Errors
    ///
    /// If the other end is not a relay of version 2.4 or later.
    pub fn from_transport(
        transport: impl Read + Write + Send + 'static,
        options: &Options,
    ) -> Result<Self, Error> {
        let mut connection = Connection::new(Box::new(transport), options);
        let minor = connection.handshake().map_err(|error| {
            let hint = "is this the relay's port for viewers, which is 5344 by default?";
            Error::new(error.kind(), format_args!("{error}; {hint}"))
        })?;
        Ok(Self { connection, minor })
    }

    /// The relay's major and minor version.
    pub fn version(&self) -> (u32, u32) {
        (2, self.minor)
    }

    /// The sessions that send to the relay now, live or not.
    ///
    /// # Errors
    ///
    /// If the connection fails, or the reply makes no sense.
    pub fn sessions(&mut self) -> Result<Vec<Session>, Error> {
        self.connection.list_sessions(self.minor)
    }
}

pub(crate) fn unknown_session(target: &str, name: &str, others: &[Session]) -> Error {
    let mut names = Vec::from_iter(others.iter().map(|it| format!("{}/{}", it.target, it.name)));
    names.sort();
    names.dedup();
    if names.len() > SESSIONS_NAMED {
        names.splice(SESSIONS_NAMED.., ["and more".to_owned()]);
    }
    let hint = match names.is_empty() {
        true => format!("it has none; run `lttng create {name} --live` and enable some events"),
        false => format!("name one of those that it has: {}", names.join(", ")),
    };
    let what = format_args!("the relay has no session `{name}` of the host `{target}`; {hint}");
    Error::new(ErrorKind::UnknownSession, what)
}

impl fmt::Debug for Relay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Relay").field("version", &self.version()).finish_non_exhaustive()
    }
}
