//! Typed reading, which matches Rust types with a trace's classes once, before any event is read.

mod choice;
mod matcher;
mod source;
mod words;

use std::fmt::{self, Write};
use std::marker::PhantomData;

use ctf_core::__private::Struct;
use ctf_core::{CtfType, EventSet};

use crate::{Class, Error, ErrorKind, Event, Packet, Trace};
use choice::Wanted;
use matcher::Matcher;
use source::{Cursor, Failure, Plan};

/// Decodes events as `T`, which derives `CtfEvent` or `CtfStream`. [`Trace::bind`] makes one.
pub struct Binding<T> {
    classes: Classes,
    decoded: PhantomData<fn() -> T>,
}

/// Decodes the contexts of any event as `T`. [`Trace::bind_context`] makes one.
pub struct ContextBinding<T> {
    classes: Classes,
    decoded: PhantomData<fn() -> T>,
}

/// For each class of the trace, the key of its stream's plan and, if the class is bound, the plan
/// that reads it.
struct Classes(Vec<(u64, Option<Plan>)>);

impl Trace {
    /// Prepares to read the events that have the name of `T`, or of one of the events that it lists.
    ///
    /// Fields are matched by name. They are looked up in the payload, then in the event's, the
    /// stream's and the packet's context. The trace may order its fields differently, have extra
    /// fields, or have narrower numbers. It may also lack fields that are an `Option` or have a
    /// `default`.
    ///
    /// ```
    /// use ctf_reader::{CtfEvent, Trace};
    ///
    /// #[derive(CtfEvent)]
    /// #[ctf(name = "sample:text")]
    /// struct Message<'a> { msg: &'a str, cpu_id: u32 }
    ///
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/lttng");
    /// let trace = Trace::open(path)?;
    /// let messages = trace.bind::<Message>()?;
    /// let mut events = trace.events();
    /// while let Some(event) = events.next()? {
    ///     if let Some(Message { msg, cpu_id }) = messages.decode(&event)? {
    ///         println!("{cpu_id}: {msg}");
    ///     }
    /// }
    /// # Ok::<(), ctf_reader::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the trace declares no such event, or if fields do not match. The error lists every
    /// mismatch.
    pub fn bind<T: EventSet>(&self) -> Result<Binding<T>, Error> {
        let wanted = Wanted::new::<T>(self);
        let classes = Classes::new(self, std::any::type_name::<T>(), |class, matcher| {
            let (index, mut unreported) = (wanted.index_for(class)?, Matcher::default());
            let is_namesake = T::STREAM_ID.is_some_and(|id| choice::is_namesake(class, id));
            let matcher = if is_namesake { &mut unreported } else { matcher };
            let plan = matcher.event(class, index, &T::CLASSES[index]);
            unreported.mismatches.is_empty().then_some(plan)
        })?;
        if classes.0.iter().all(|(_, plan)| plan.is_none()) {
            let what = match T::CLASSES {
                [only] => {
                    format!("there is no event `{}`{}", only.name, words::hint(self, only.name))
                }
                _ => format!("there is none of the events of `{}`", std::any::type_name::<T>()),
            };
            return Err(self.mismatch(what));
        }
        Ok(Binding { classes, decoded: PhantomData })
    }

    /// Prepares to read the fields of the struct `T` from the contexts of every event.
    ///
    /// If a single context has all the fields, they are read from it. The stream's context is tried
    /// first, then the event's and the packet's. Otherwise each field comes from the innermost
    /// context that has it.
    ///
    /// # Errors
    ///
    /// If fields do not match. The error lists every mismatch.
    pub fn bind_context<T: CtfType>(&self) -> Result<ContextBinding<T>, Error> {
        let fields: Struct = const { T::TYPE.as_struct().expect("a context must be a struct") };
        let bind = |class: Class<'_>, matcher: &mut Matcher| Some(matcher.context(class, fields));
        let classes = Classes::new(self, std::any::type_name::<T>(), bind)?;
        Ok(ContextBinding { classes, decoded: PhantomData })
    }

    fn mismatch(&self, what: String) -> Error {
        let path = self.recordings().next().map_or("".as_ref(), |recording| recording.path());
        Error::new(ErrorKind::Mismatch, path, what)
    }
}

impl Classes {
    fn new(
        trace: &Trace,
        type_name: &str,
        mut bind: impl FnMut(Class<'_>, &mut Matcher) -> Option<Plan>,
    ) -> Result<Self, Error> {
        let mut matcher = Matcher::default();
        let classes =
            trace.classes().map(|class| (class.stream.key, bind(class, &mut matcher))).collect();
        if matcher.mismatches.is_empty() {
            return Ok(Self(classes));
        }
        let mut what = format!("`{type_name}` does not match the trace:");
        matcher.mismatches.iter().for_each(|mismatch| _ = write!(what, "\n  {mismatch}"));
        Err(trace.mismatch(what))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn cursor<'a>(&'a self, event: &Event<'a>) -> Result<Option<Cursor<'a>>, Error> {
        match self.0.get(event.class().index()) {
            Some((key, plan)) if *key == event.packet.plan.key => Ok(plan.as_ref().map(|plan| {
                Cursor { plan, view: event.view, packet: event.packet, first_member: 0 }
            })),
            _ => Err(foreign(event.packet())),
        }
    }
}

#[cold]
fn foreign(packet: &Packet) -> Error {
    Error::new(ErrorKind::Unsuited, packet.path(), "the binding was made for another trace")
}

#[cold]
fn undecodable(packet: &Packet, failure: Failure<'_>) -> Error {
    let why = words::invalid(failure.why);
    let (offset, field) = (packet.offset_bytes(), &failure.plan.path);
    let what = format!("in the packet at offset {offset}: {field} {why}");
    Error::new(ErrorKind::Mismatch, packet.path(), what)
}

impl<T: EventSet> Binding<T> {
    /// Decodes the event as a `T`, or returns `None` if the event is of another class.
    ///
    /// # Errors
    ///
    /// If a Rust type cannot hold its value: text that is not UTF-8 for a `&str`, a number that
    /// matches no variant of an enum, or a missing field that is not an `Option`. Reading can
    /// continue afterwards.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn decode<'a>(&'a self, event: &Event<'a>) -> Result<Option<T::Decoded<'a>>, Error> {
        let Some(cursor) = self.classes.cursor(event)? else { return Ok(None) };
        let packet = cursor.packet;
        cursor.check_required().map_err(|it| undecodable(packet, it))?;
        T::decode_class(cursor.plan.index, cursor, |decoded| {
            decoded.map(Some).map_err(|it| undecodable(packet, it))
        })
    }
}

impl<T: CtfType> ContextBinding<T> {
    /// Decodes the event's contexts as a `T`.
    ///
    /// # Errors
    ///
    /// Fails for the same reasons as [`Binding::decode`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn decode<'a>(&'a self, event: &Event<'a>) -> Result<T::At<'a>, Error> {
        let cursor = self.classes.cursor(event)?.ok_or_else(|| foreign(event.packet()))?;
        T::decode(cursor).map_err(|failure| undecodable(cursor.packet, failure))
    }
}

impl<T> fmt::Debug for Binding<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Binding<{}>", std::any::type_name::<T>())
    }
}

impl<T> fmt::Debug for ContextBinding<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ContextBinding<{}>", std::any::type_name::<T>())
    }
}
