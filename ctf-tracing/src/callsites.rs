//! The event classes of each `tracing` callsite.
//!
//! `tracing` reveals the types of fields only along with their values, and a field may be absent. A
//! callsite therefore gets one class for each shape that it is seen with. These classes share a
//! name.

use std::ptr;
use std::sync::OnceLock;

use ctf_writer::__private::{Around, Encoded, Encoder, Format, Member};
use ctf_writer::__recorder::{Class, Family, SPAN_ID};
use ctf_writer::CtfType;
use tracing_core::field::Visit;
use tracing_core::{Level, Metadata};

use crate::fields::{Kind, Visitor};

const BUCKET_BITS: u32 = 10;
const PARENT_SPAN_ID: Member =
    Member::new("", SPAN_ID.field.ty, Format { name: "parent_span_id", ..Format::PLAIN });

/// A hash table of callsites, keyed by the address of their metadata.
static CALLSITES: [List<Callsite>; 1 << BUCKET_BITS] = [const { List::new() }; 1 << BUCKET_BITS];

#[inline]
fn bucket(metadata: &Metadata<'_>) -> &'static List<Callsite> {
    let hash = (ptr::from_ref(metadata).addr() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    &CALLSITES[(hash >> (64 - BUCKET_BITS)) as usize]
}

/// A list that only grows, and is read without a lock.
struct List<T>(OnceLock<Box<(T, Self)>>);

impl<T> List<T> {
    const fn new() -> Self {
        Self(OnceLock::new())
    }

    #[inline]
    fn find(&self, is_it: impl Fn(&T) -> bool) -> Option<&T> {
        let nodes = std::iter::successors(self.0.get(), |node| node.1.0.get());
        nodes.map(|node| &node.0).find(|item| is_it(item))
    }

    /// Appends an item. Two threads may add equal items, in which case `find` never returns the
    /// second.
    #[cold]
    fn push(&self, item: T) {
        let (mut end, mut node) = (self, Box::new((item, Self::new())));
        while let Err(refused) = end.0.set(node) {
            node = refused;
            end = end.0.get().map_or(end, |taken| &taken.1);
        }
    }
}

pub(crate) struct Callsite {
    metadata: &'static Metadata<'static>,
    pub(crate) family: &'static Family,
    shapes: List<Shape>,
}

/// What an event of the trace stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Event,
    Begin,
    /// Values that a span gets after its begin.
    Fields,
}

struct Shape {
    role: Role,
    has_id: bool,
    /// The place of each field in the callsite, and its kind.
    fields: Box<[(u32, Kind)]>,
    class: &'static Class,
}

impl Callsite {
    /// The callsite of `metadata`, if the recorder wants its events.
    #[inline]
    pub(crate) fn if_on(metadata: &'static Metadata<'static>) -> Option<&'static Self> {
        let callsite = Self::find(metadata).or_else(|| {
            bucket(metadata).push(Self::new(metadata)?);
            Self::find(metadata)
        });
        callsite.filter(|it| it.family.is_on())
    }

    /// The callsite of `metadata`, if it has been met.
    #[inline]
    pub(crate) fn find(metadata: &Metadata<'_>) -> Option<&'static Self> {
        bucket(metadata).find(|it| ptr::eq(it.metadata, metadata))
    }

    #[cold]
    fn new(metadata: &'static Metadata<'static>) -> Option<Self> {
        let target = metadata.target();
        // An event without a name of its own is called `event FILE:LINE`.
        let name = match (metadata.name(), metadata.line()) {
            (name, Some(line)) if metadata.is_event() && name.starts_with("event ") => {
                format!("{target}:line_{line}")
            }
            (name, _) => format!("{target}:{name}"),
        };
        // The derive gives these level names the same numbers.
        let log_level = match *metadata.level() {
            Level::ERROR => 3,
            Level::WARN => 4,
            Level::INFO => 6,
            Level::DEBUG => 13,
            Level::TRACE => 14,
        };
        let family = Family::named(&name, log_level, metadata.is_span())?;
        Some(Self { metadata, family, shapes: List::new() })
    }

    /// Writes the fields that `visit` gives, and then `span_id`. Returns the class that has them.
    #[inline]
    pub(crate) fn encode(
        &self,
        out: &mut Encoder<'_>,
        role: Role,
        span_id: Option<u64>,
        visit: impl FnOnce(&mut dyn Visit),
    ) -> Encoded<Option<&'static Class>> {
        let mut visitor = Visitor::new(out);
        visit(&mut visitor);
        visitor.outcome?;
        span_id.map_or(Ok(()), |id| id.encode(visitor.out, Format::PLAIN, &Around::NOTHING))?;
        Ok(self.class(role, span_id.is_some(), &visitor.fields))
    }

    /// Returns the class of an event with `fields`, followed by a span id if `has_id` is set.
    #[inline]
    fn class(&self, role: Role, has_id: bool, fields: &[(u32, Kind)]) -> Option<&'static Class> {
        let known =
            self.shapes.find(|it| (it.role, it.has_id, &*it.fields) == (role, has_id, fields));
        known.map(|it| it.class).or_else(|| self.declare(role, has_id, fields))
    }

    #[cold]
    fn declare(&self, role: Role, has_id: bool, fields: &[(u32, Kind)]) -> Option<&'static Class> {
        let names: Vec<_> = self.metadata.fields().iter().map(|field| field.name()).collect();
        let members = fields.iter().map(|&(place, kind)| {
            let name = names.get(place as usize).copied().unwrap_or_default();
            Member::new("", kind.description(), Format { name, ..Format::PLAIN })
        });
        let (suffix, added): (_, &[Member]) = match (role, has_id) {
            (Role::Event, false) => ("", &[]),
            (Role::Event, true) => ("", &[PARENT_SPAN_ID]),
            (Role::Begin, false) => ("_begin", &[SPAN_ID]),
            (Role::Begin, true) => ("_begin", &[PARENT_SPAN_ID, SPAN_ID]),
            (Role::Fields, _) => ("_fields", &[SPAN_ID]),
        };
        let class = self.family.declare(suffix, members.collect(), added)?;
        self.shapes.push(Shape { role, has_id, fields: fields.into(), class });
        Some(class)
    }
}
