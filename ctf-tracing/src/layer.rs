use ctf_writer::__recorder::{begin_span, write};
use ctf_writer::Span;
use tracing_core::span::{Attributes, Id, Record};
use tracing_core::{Event, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::{LookupSpan, SpanRef};

use crate::callsites::{Callsite, Role};

/// The layer that [`layer`](crate::layer) returns.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CtfLayer;

/// Kept with a span of `tracing` whose begin has been recorded.
struct Recorded(Span);

/// The id of `span`, or else of the nearest span around it that is recorded.
fn recorded_id<S: for<'a> LookupSpan<'a>>(span: &SpanRef<'_, S>) -> Option<u64> {
    let own = |span: &SpanRef<'_, S>| span.extensions().get::<Recorded>()?.0.id();
    own(span).or_else(|| span.scope().skip(1).find_map(|outer| own(&outer)))
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for CtfLayer {
    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        let Some(callsite) = Callsite::if_on(event.metadata()) else { return };
        let parent = context.event_span(event).and_then(|span| recorded_id(&span));
        write(callsite.family, |out| {
            callsite.encode(out, Role::Event, parent, |it| event.record(it))
        });
    }

    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let Some(callsite) = Callsite::if_on(attributes.metadata()) else { return };
        let Some(span) = context.span(id) else { return };
        let parent = span.parent().and_then(|parent| recorded_id(&parent));
        // A field's `Debug` may look at this span, so its extensions are not locked meanwhile.
        let begun = begin_span(callsite.family, |out| {
            callsite.encode(out, Role::Begin, parent, |it| attributes.record(it))
        });
        span.extensions_mut().replace(Recorded(begun));
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        let id = span.extensions().get::<Recorded>().and_then(|it| it.0.id());
        if let Some(callsite) = Callsite::if_on(span.metadata()).filter(|_| id.is_some()) {
            write(callsite.family, |out| {
                callsite.encode(out, Role::Fields, id, |it| values.record(it))
            });
        }
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        drop(context.span(&id).and_then(|span| span.extensions_mut().remove::<Recorded>()));
    }
}
