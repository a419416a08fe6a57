//! A blocking client of LTTng's relay daemon, which serves a tracing session while it is recorded.
//!
//! A [`Relay`] is a connection. It lists its [`Session`]s, and attaching to one makes it a
//! [`Viewer`], which is an iterator over [`Update`]s: new streams, metadata, packets and beacons.
//! The bytes are CTF, which this crate does not decode.
//!
//! ```
//! use lttng_live::{Error, Options, Relay, Start, Update, Url};
//!
//! /// Returns how many bytes of packets come until the session is destroyed.
//! fn measure(url: &Url, (target, name): (&str, &str)) -> Result<usize, Error> {
//!     let mut size_bytes = 0;
//!     for update in Relay::connect(url, &Options::new())?.attach(target, name, Start::Now)? {
//!         if let Update::Packet(packet) = update? {
//!             size_bytes += packet.bytes().len();
//!         }
//!     }
//!     Ok(size_bytes)
//! }
//!
//! let url: Url = "net://localhost/host/robot/nav".parse()?;
//! assert_eq!((url.port(), url.session()), (5344, Some(("robot", "nav"))));
//! # Ok::<(), Error>(())
//! ```
//!
//! The iterator takes the streams in turn, and sleeps while none has anything. A caller that merges
//! streams by time can instead [poll](Viewer::poll_stream) the one that it needs.
//!
//! The crate supports relays from version 2.4 on. From 2.15, a session may be in CTF 2. Every
//! length that the relay states is checked against a limit before any memory is taken for it; see
//! [`Options`].

mod connection;
mod error;
mod options;
mod protocol;
mod relay;
mod session;
mod update;
mod url;
mod viewer;

pub use error::{Error, ErrorKind};
pub use options::{Options, Start};
pub use relay::Relay;
pub use session::Session;
pub use update::{Packet, Stream, Update};
pub use url::Url;
pub use viewer::Viewer;
