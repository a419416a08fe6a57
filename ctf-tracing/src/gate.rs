//! Lets `tracing` skip the callsites that the recorder's filter has switched off.

use tracing_core::{Interest, Metadata, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::layer::Context;

use crate::callsites::Callsite;

/// A layer that disables callsites for the whole subscriber, so it must not be combined with
/// unrelated layers.
pub(crate) struct Gate;

impl<S: Subscriber> Layer<S> for Gate {
    /// This never returns `never`, because the filter can change. `always` is safe, because the
    /// recording layer checks the switch again.
    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        Callsite::if_on(metadata).map_or_else(Interest::sometimes, |_| Interest::always())
    }

    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, S>) -> bool {
        Callsite::find(metadata).is_none_or(|callsite| callsite.family.is_on())
    }
}
