use std::fmt;

use ctf_metadata::{Clock, EventClass, Scope, StreamClass, Type};

use crate::Recording;
use crate::plan::{Node, StreamPlan};

/// A kind of event in an open trace.
#[derive(Clone, Copy)]
pub struct Class<'a> {
    pub(crate) stream: &'a StreamPlan,
    pub(crate) place: usize,
}

impl<'a> Class<'a> {
    /// Returns the index of this class in [`Trace::classes`](crate::Trace::classes). Use it to keep
    /// data for each class.
    #[inline]
    pub fn index(&self) -> usize {
        self.stream.first_class + self.place
    }

    /// Returns the name, or `<unknown>` if the class has none, as babeltrace2 does.
    #[inline]
    pub fn name(&self) -> &'a str {
        self.event_class().name().unwrap_or("<unknown>")
    }

    /// Returns the metadata of this event class.
    #[inline]
    pub fn event_class(&self) -> &'a EventClass {
        &self.stream.model().events()[self.place]
    }

    /// Returns the metadata of the stream class that this class belongs to.
    pub fn stream_class(&self) -> &'a StreamClass {
        self.stream.model()
    }

    /// The clock of its streams.
    pub fn clock(&self) -> Option<&'a Clock> {
        self.stream.clock()
    }

    /// The recording whose metadata declares it.
    pub fn recording(&self) -> &'a Recording {
        &self.stream.recording
    }

    /// Prepares to read the field at `path`, which is a name, or a dotted path through structs such
    /// as `a.b`.
    ///
    /// The field is looked up in the payload, then in the event's, the stream's and the packet's
    /// context.
    pub fn handle(&self, path: &str) -> Option<FieldHandle> {
        let (scope, node) = self.find(path)?;
        Some(self.handle_of(scope, node))
    }

    /// Like `handle`, but looks only in `scope`. Fields of headers have no handles.
    pub fn handle_in(&self, scope: Scope, path: &str) -> Option<FieldHandle> {
        Some(self.handle_of(scope, self.scope(scope)?.find(path)?))
    }

    fn handle_of(&self, scope: Scope, node: &Node) -> FieldHandle {
        FieldHandle { node: node.clone(), stream_key: self.stream.key, place: self.place, scope }
    }

    pub(crate) fn find(&self, path: &str) -> Option<(Scope, &'a Node)> {
        Scope::ALL.into_iter().rev().find_map(|scope| Some((scope, self.scope(scope)?.find(path)?)))
    }

    pub(crate) fn scope(&self, scope: Scope) -> Option<&'a Node> {
        let plan = self.stream.class(self.place);
        match scope {
            Scope::PacketHeader | Scope::EventHeader => None,
            Scope::PacketContext => self.stream.packet_context_node.as_ref(),
            Scope::CommonContext => plan.common_context.as_ref(),
            Scope::SpecificContext => plan.specific_context.as_ref(),
            Scope::Payload => plan.payload.as_ref(),
        }
    }
}

impl fmt::Debug for Class<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Class").field("index", &self.index()).field("name", &self.name()).finish()
    }
}

/// A field of one class, looked up once. [`Event::get`](crate::Event::get) reads it.
#[derive(Clone, Debug)]
pub struct FieldHandle {
    pub(crate) node: Node,
    pub(crate) stream_key: u64,
    pub(crate) place: usize,
    pub(crate) scope: Scope,
}

impl FieldHandle {
    /// The field's type.
    pub fn ty(&self) -> &Type {
        &self.node.ty
    }

    /// The scope in which it was found.
    pub fn scope(&self) -> Scope {
        self.scope
    }
}
