use std::fmt::{self, Display};
use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::str::FromStr;

use crate::{Error, ErrorKind};

const DEFAULT_PORT: u16 = 5344;
const SCHEMES: [&str; 3] = ["net://", "net4://", "net6://"];

/// `net://HOST[:PORT]`, which names a relay, or `net://HOST[:PORT]/host/TARGET/SESSION`.
///
/// `net4://` takes only the IPv4 addresses of a host, and `net6://` only those of IPv6. An address
/// of IPv6 stands in square brackets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Url {
    scheme: &'static str,
    host: String,
    port: u16,
    session: Option<(String, String)>,
}

impl Url {
    /// Whether `text` starts with `net://`, `net4://` or `net6://`, and so is meant as a URL.
    pub fn has_scheme(text: &str) -> bool {
        SCHEMES.iter().any(|scheme| text.starts_with(scheme))
    }

    /// The relay's name or address.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// The relay's port for viewers.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The name of the traced host, and that of its session.
    pub fn session(&self) -> Option<(&str, &str)> {
        self.session.as_ref().map(|(target, name)| (target.as_str(), name.as_str()))
    }

    /// The URL of a session on the same relay.
    #[must_use]
    pub fn with_session(&self, target: &str, name: &str) -> Self {
        Self { session: Some((target.to_owned(), name.to_owned())), ..self.clone() }
    }

    pub(crate) fn addresses(&self) -> io::Result<impl Iterator<Item = SocketAddr>> {
        let all = (self.host.as_str(), self.port).to_socket_addrs()?;
        Ok(all.filter(|address| match self.scheme {
            "net4://" => address.is_ipv4(),
            "net6://" => address.is_ipv6(),
            _ => true,
        }))
    }
}

impl FromStr for Url {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid = |why: &str| {
            let form = "net://HOST[:PORT]/host/TARGET/SESSION";
            Error::new(ErrorKind::Url, format_args!("{why}; the URL of a session is {form}"))
        };
        let (scheme, rest) =
            (SCHEMES.into_iter().find_map(|it| Some((it, text.strip_prefix(it)?))))
                .ok_or_else(|| invalid("it does not start with net://"))?;
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let (host, port) = match authority.strip_prefix('[') {
            Some(rest) => rest.split_once(']').ok_or_else(|| invalid("the `[` is not closed"))?,
            None if authority.matches(':').count() > 1 => {
                return Err(invalid(
                    "it has two ports, or an IPv6 address without square brackets",
                ));
            }
            None => authority.split_at(authority.find(':').unwrap_or(authority.len())),
        };
        if host.is_empty() {
            return Err(invalid("it names no relay"));
        }
        let port = match port {
            "" => DEFAULT_PORT,
            _ => (port.strip_prefix(':').and_then(|it| it.parse().ok()).filter(|&it| it > 0))
                .ok_or_else(|| invalid("the port is no number from 1 to 65535"))?,
        };
        let session = match *Vec::from_iter(path.split_terminator('/')) {
            [] => None,
            ["host", target, name] if !target.is_empty() && !name.is_empty() => {
                Some((target.to_owned(), name.to_owned()))
            }
            _ => return Err(invalid("it does not name a traced host and its session")),
        };
        Ok(Self { scheme, host: host.to_owned(), port, session })
    }
}

impl Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { scheme, host, port, session } = self;
        match host.contains(':') {
            true => write!(f, "{scheme}[{host}]")?,
            false => write!(f, "{scheme}{host}")?,
        }
        if *port != DEFAULT_PORT {
            write!(f, ":{port}")?;
        }
        session.iter().try_for_each(|(target, name)| write!(f, "/host/{target}/{name}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_read_and_written_back() {
        for (text, host, port, session) in [
            ("net://relay", "relay", 5344, None),
            ("net4://10.0.0.1:99", "10.0.0.1", 99, None),
            ("net6://[::1]:7/host/robot/my session", "::1", 7, Some(("robot", "my session"))),
            ("net://[::1]/host/a/b", "::1", 5344, Some(("a", "b"))),
        ] {
            let url: Url = text.parse().unwrap();
            assert_eq!((url.host(), url.port(), url.session()), (host, port, session));
            assert_eq!(url.to_string(), text);
            assert_eq!(format!("{text}/").parse::<Url>().unwrap(), url);
        }
    }

    #[test]
    fn a_fault_is_named() {
        for (text, cause) in [
            ("tcp://relay", "net://"),
            ("net://:1", "no relay"),
            ("net://relay:", "port"),
            ("net://relay:65536", "port"),
            ("net://relay:5342:5343", "two ports"),
            ("net6://::1", "square brackets"),
            ("net6://[::1", "not closed"),
            ("net://relay/robot/nav", "traced host"),
            ("net://relay/host/robot", "traced host"),
            ("net://relay/host//nav", "traced host"),
        ] {
            let error = text.parse::<Url>().unwrap_err();
            assert!(error.to_string().contains(cause), "{text}: {error}");
        }
    }

    #[test]
    fn the_scheme_chooses_the_addresses() {
        let count = |text: &str| text.parse::<Url>().unwrap().addresses().unwrap().count();
        let urls = ["net://127.0.0.1", "net4://127.0.0.1", "net6://127.0.0.1", "net4://[::1]"];
        assert_eq!(urls.map(count), [1, 1, 0, 0]);
    }
}
