//! From the URL of a relay to its sessions.

use std::fmt::{self, Display};
use std::path::Path;
use std::thread;
use std::time::Duration;

use lttng_live::{ErrorKind, Options, Relay, Start, Url, Viewer};

use crate::model::text::json::push_object;
use crate::{Error, OpenOptions, Result, Value, printable};

/// How often a relay is asked for a session that it does not yet have.
const WAIT_INTERVAL: Duration = Duration::from_millis(100);

/// A session that an LTTng relay daemon receives. `Display` gives a line that starts with its URL.
#[derive(Clone, Debug)]
pub struct LiveSession {
    url: String,
    session: lttng_live::Session,
    streams: u32,
}

impl LiveSession {
    /// Whether `path` is the URL of a relay, `net://HOST[:PORT]`, and names no session.
    pub fn is_relay(path: &Path) -> bool {
        parse(path).is_ok_and(|url| url.session().is_none())
    }

    /// The sessions of the relay at `url`, in the order of their URLs.
    ///
    /// # Errors
    ///
    /// If the relay cannot be reached.
    pub fn list(url: &Path, options: &OpenOptions) -> Result<Vec<Self>> {
        let relay = parse(url)?;
        let listed =
            Relay::connect(&relay, &relay_options(options)).and_then(|mut it| it.sessions());
        let describe = |session: lttng_live::Session| Self {
            url: relay.with_session(session.target(), session.name()).to_string(),
            streams: session.stream_count(),
            session,
        };
        let mut sessions =
            Vec::from_iter(listed.map_err(|cause| failure(url, &cause))?.into_iter().map(describe));
        sessions.sort_by(|a, b| a.url.cmp(&b.url));
        // The kernel and user space are listed apart, and are read together.
        sessions.dedup_by(|later, first| {
            let is_same = later.url == first.url;
            first.streams = first.streams.saturating_add(if is_same { later.streams } else { 0 });
            is_same
        });
        Ok(sessions)
    }

    /// The URL that [`Traces::open`](crate::Traces::open) takes to read the session.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// All that is known of it as one JSON object, on one line.
    pub fn to_json(&self) -> String {
        let (session, mut out) = (&self.session, Vec::new());
        let timer = session.timer().map(|timer| Value::Unsigned(timer.as_nanos() as u64));
        let members = [
            ("url", Value::Text(self.url.as_bytes())),
            ("host", Value::Text(session.target().as_bytes())),
            ("session", Value::Text(session.name().as_bytes())),
            ("version", Value::Text(self.version().as_bytes())),
            ("timer_ns", timer.unwrap_or(Value::Absent)),
            ("streams", Value::Unsigned(self.streams.into())),
            ("viewers", Value::Unsigned(session.viewer_count().into())),
        ];
        push_object(&mut out, &members);
        String::from_utf8_lossy(&out).into_owned()
    }

    fn version(&self) -> &'static str {
        match self.session.ctf_major() {
            1 => "1.8",
            2 => "2",
            _ => "unknown",
        }
    }
}

impl Display for LiveSession {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let timer = self.session.timer().map_or("not live".into(), |it| format!("timer {it:?}"));
        let (url, version, streams) = (printable(&self.url), self.version(), self.streams);
        let viewer = if self.session.viewer_count() > 0 { "has a viewer" } else { "no viewer" };
        let plural = if streams == 1 { "" } else { "s" };
        write!(f, "{url} ({timer}, CTF {version}, {streams} stream{plural}, {viewer})")
    }
}

pub(crate) fn is_url(path: &Path) -> bool {
    path.to_str().is_some_and(Url::has_scheme)
}

/// Attaches to the session at `path`. Returns the viewer, and `TARGET/SESSION`.
pub(crate) fn attach(path: &Path, options: &OpenOptions) -> Result<(Viewer, String)> {
    let (url, live) = (parse(path)?, &options.live);
    let Some((target, name)) = url.session() else {
        let what = "it names a relay, and no session; `info` lists the URLs of its sessions";
        return Err(Error::usage(format_args!("{}: {what}", path.display())));
    };
    let mut start = if live.is_from_start { Start::Beginning } else { Start::Now };
    loop {
        let relay = Relay::connect(&url, &relay_options(options));
        match relay.and_then(|relay| relay.attach(target, name, start)) {
            Ok(viewer) => return Ok((viewer, format!("{target}/{name}"))),
            Err(cause)
                if cause.kind() == ErrorKind::UnknownSession
                    && live.follows
                    && !live.stop.is_requested() => {}
            Err(cause) => return Err(failure(path, &cause)),
        }
        // A session that was waited for is new, so read it from its beginning.
        start = Start::Beginning;
        thread::sleep(WAIT_INTERVAL);
    }
}

fn parse(path: &Path) -> Result<Url> {
    let parsed = path.to_string_lossy().parse();
    parsed.map_err(|cause| Error::usage(format_args!("{}: {cause}", path.display())))
}

fn relay_options(options: &OpenOptions) -> Options {
    let stop = options.live.stop.clone();
    let relay = Options::new().with_timeout(options.live.timeout());
    let limits = [
        ("packet-bytes", Options::with_max_packet_bytes as fn(Options, u64) -> Options),
        ("metadata-bytes", Options::with_max_metadata_bytes),
        ("streams", Options::with_max_streams),
    ];
    let relay = (limits.into_iter())
        .fold(relay, |relay, (name, set)| options.limit(name).into_iter().fold(relay, set));
    relay.with_interrupt(move || stop.is_overdue())
}

fn failure(url: &Path, cause: &lttng_live::Error) -> Error {
    Error::input(url, printable(&cause.to_string()))
}
