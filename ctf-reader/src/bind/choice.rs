//! Decides which event of a Rust type corresponds to a class of the trace.

use ctf_core::__private::{EventClass, Origin};
use ctf_core::EventSet;

use crate::{Class, Trace};

/// The events of a Rust type.
pub(super) struct Wanted(Vec<Event>);

struct Event {
    class: &'static EventClass,
    /// The names that the recorder gives this event if another type has the same name.
    qualified_names: [String; 2],
    /// Whether the trace says that this very type was recorded.
    is_recorded: bool,
}

/// The path of the Rust type, if the recorder has declared the class.
pub(super) fn recorded_type(class: Class<'_>) -> Option<&str> {
    class.event_class().emf_uri()?.strip_prefix(Origin::SCHEME)
}

/// Whether `class` is outside the stream class `stream_id`, which has its own event of that name.
/// The two need not be the same event, so it is no error if their fields differ.
pub(super) fn is_namesake(class: Class<'_>, stream_id: u32) -> bool {
    let mut streams = class.recording().metadata().streams().iter();
    let own = streams.find(|it| it.id() == u64::from(stream_id));
    own.is_some_and(|own| {
        own.id() != class.stream_class().id()
            && own.events().iter().any(|it| it.name() == class.event_class().name())
    })
}

impl Wanted {
    pub(super) fn new<T: EventSet>(trace: &Trace) -> Self {
        let recorded: Vec<_> = trace.classes().filter_map(recorded_type).collect();
        let events = T::CLASSES.iter().enumerate().map(|(index, class)| Event {
            class,
            qualified_names: [class.origin.module(), T::type_name_of(index)]
                .map(|prefix| format!("{prefix}:{}", class.name)),
            is_recorded: recorded.contains(&class.origin.path),
        });
        Self(events.collect())
    }

    /// Returns the index of the event with the name of `found`. Ids break ties between events that
    /// share a name or have none.
    pub(super) fn index_for(&self, found: Class<'_>) -> Option<usize> {
        let (name, id) = (found.event_class().name().unwrap_or_default(), found.event_class().id());
        let mut named =
            self.0.iter().enumerate().filter(|(_, it)| it.is(name, recorded_type(found)));
        let same_id = named.clone().find(|(_, event)| u64::from(event.class.id) == id);
        let first = || named.next().filter(|_| !name.is_empty() || self.0.len() == 1);
        same_id.or_else(first).map(|(index, _)| index)
    }
}

impl Event {
    /// Returns whether this event can read a class. It reads what another type recorded only if it
    /// states the name explicitly, or is in another crate. Within one crate, an equal name is more
    /// likely a coincidence.
    fn is(&self, name: &str, recorded_type: Option<&str>) -> bool {
        let Origin { path, is_named } = self.class.origin;
        let may_read = |other: &str| {
            let is_elsewhere = other.split("::").next() != path.split("::").next();
            other == path || !self.is_recorded && (is_named || is_elsewhere)
        };
        name == self.class.name && recorded_type.is_none_or(may_read)
            || self.qualified_names.iter().any(|it| it == name)
    }
}
