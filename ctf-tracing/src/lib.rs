//! Turns a program that uses [`tracing`](https://docs.rs/tracing) into a trace in the Common Trace
//! Format, which `tracewire` and babeltrace2 read.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! let recording = ctf_tracing::init(&folder)?; // From here on, `tracing::info!` is recorded.
//! recording.finish()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! To configure the [`Recorder`], or to combine it with other layers, use [`layer`].
//!
//! | In `tracing` | In the trace |
//! |---|---|
//! | An event | `TARGET:line_N`, or `TARGET:NAME` if it has a `name:` |
//! | A span, from its creation until it closes | `TARGET:NAME_begin` with its fields and `TARGET:NAME_end`, each with the `span_id` |
//! | `Span::record` | `TARGET:NAME_fields`, with those fields and the `span_id` |
//! | The span around an event or a span | The field `parent_span_id` |
//! | Integers, floats, `bool`, texts and bytes | Fields of those types. Any other value is text. |
//! | The level | The log level of the class |

mod callsites;
mod fields;
mod gate;
mod layer;

use std::path::Path;

use ctf_writer::__recorder::setup_error;
pub use ctf_writer::{Error, ErrorKind, Recorder, Recording, flush, set_filter};
pub use layer::CtfLayer;
use tracing_subscriber::layer::SubscriberExt;

/// A layer that gives all events and spans to the [`Recorder`], whenever one is installed.
///
/// ```
/// use tracing_subscriber::prelude::*;
///
/// # let folder = tempfile::tempdir()?;
/// let _recording = ctf_tracing::Recorder::new(&folder).with_filter("info").install()?;
/// tracing_subscriber::registry().with(ctf_tracing::layer()).init();
/// tracing::info!(port = 8080, "listening");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn layer() -> CtfLayer {
    CtfLayer
}

/// Installs a [`Recorder`] for `folder`, and a subscriber that has only the [`layer`]. An event or
/// span is not even evaluated if the filter has kept it off since its first use.
///
/// # Errors
///
/// Fails for the same reasons as [`Recorder::install`], or with [`ErrorKind::Setup`] if the
/// program already has a subscriber.
pub fn init(folder: impl AsRef<Path>) -> Result<Recording, Error> {
    let recording = Recorder::new(folder).install()?;
    let subscriber = tracing_subscriber::registry().with(layer()).with(gate::Gate);
    // `try_init` would also take over the `log` crate, if any other crate enabled that feature.
    tracing_core::dispatcher::set_global_default(subscriber.into()).map_err(setup_error)?;
    Ok(recording)
}
