//! One use of `record!` or `span!` in the source.

use core::marker::PhantomData;
use std::boxed::Box;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ctf_core::__private::EventClass;
use ctf_core::EventSet;

use super::classes::{self, Family};
use super::leak;
use super::span::{Span, begin_span};
use super::threads::Busy;
use super::write::write;

/// The classes of a type, and the name of the Rust type of each.
pub(super) type Description = (&'static [EventClass], fn(usize) -> &'static str);

/// Stands for the type of an event.
#[derive(Debug)]
pub struct Kind<E>(PhantomData<fn() -> E>);

impl<E> Kind<E> {
    #[inline(always)]
    #[expect(clippy::new_without_default, reason = "only the macros make one")]
    pub fn new() -> Self {
        Self(PhantomData)
    }
}

impl<E: EventSet> Kind<E> {
    /// Describes `E`. The address of this function identifies the type, since `TypeId` does not
    /// work for types that borrow. Two types share an address only if their descriptions are equal,
    /// and a type with two addresses just gets two entries.
    fn describe() -> Description {
        (E::CLASSES, E::type_name_of)
    }
}

/// The state of a macro's use. In a generic function, it serves every type that gets there.
#[derive(Debug)]
pub struct Site {
    /// The key of a type whose classes are all off, or zero.
    off_key: AtomicUsize,
    first: OnceLock<&'static Entry>,
    is_span: bool,
}

/// A type that a site has met.
#[derive(Debug)]
struct Entry {
    key: usize,
    /// One for each of the type's classes.
    families: Box<[&'static Family]>,
    /// A copy of the first family, which saves most events two loads.
    first: Option<&'static Family>,
    next: OnceLock<&'static Entry>,
}

impl Entry {
    #[inline]
    fn is_on(&self) -> bool {
        self.families.iter().any(|family| family.is_on())
    }

    #[inline(always)]
    fn is_first_on(&self) -> bool {
        self.first.is_some_and(|family| family.is_on())
    }

    /// Returns the family of `event` if it is on. The caller has checked that at least one family
    /// is on.
    #[inline(always)]
    fn family<E: EventSet>(&self, event: &E) -> Option<&'static Family> {
        match E::CLASSES.len() {
            1 => self.first,
            _ => self.families.get(event.class_of()).copied().filter(|family| family.is_on()),
        }
    }

    #[inline(never)]
    fn record<E: EventSet>(&self, event: &E) {
        if let Some(family) = self.family(event) {
            write(family, |out| event.encode_class(out).map(|()| family.class()));
        }
    }

    #[inline(never)]
    fn begin<E: EventSet>(&self, event: &E) -> Span {
        let Some(family) = self.family(event) else { return Span::none() };
        begin_span(family, |out| event.encode_class(out).map(|()| family.class()))
    }
}

impl Site {
    pub const fn for_events() -> Self {
        Self { off_key: AtomicUsize::new(0), first: OnceLock::new(), is_span: false }
    }

    pub const fn for_spans() -> Self {
        Self { off_key: AtomicUsize::new(0), first: OnceLock::new(), is_span: true }
    }

    /// Returns a function that records an `E`, if any of its classes is on. Only this call has the
    /// trait bound, so a type that is not an event gets a single compile error.
    #[inline(always)]
    pub fn recorder<E: EventSet>(&'static self, _: Kind<E>) -> Option<impl Fn(&E) + Copy> {
        self.enabled::<E>().map(|entry| move |event: &E| entry.record(event))
    }

    /// Returns a function that begins a span for an `E`, if any of its classes is on.
    #[inline(always)]
    pub fn span_starter<E: EventSet>(
        &'static self,
        _: Kind<E>,
    ) -> Option<impl Fn(&E) -> Span + Copy> {
        self.enabled::<E>().map(|entry| move |event: &E| entry.begin(event))
    }

    #[inline(always)]
    fn enabled<E: EventSet>(&'static self) -> Option<&'static Entry> {
        let describe: fn() -> Description = Kind::<E>::describe;
        if self.off_key.load(Relaxed) == describe as usize {
            return None;
        }
        // Most sites only ever meet one type, which has one class.
        match self.first.get() {
            Some(entry) if entry.key == describe as usize && entry.is_first_on() => Some(entry),
            _ => self.entry_if_on(describe),
        }
    }

    #[inline(never)]
    fn entry_if_on(&'static self, describe: fn() -> Description) -> Option<&'static Entry> {
        match self.find(describe as usize) {
            Ok(entry) if entry.is_on() => Some(entry),
            Ok(_) if self.off_key.load(Relaxed) != 0 => None,
            _ => self.update(describe),
        }
    }

    /// The entry with `key`, or else the end of the list.
    #[inline]
    fn find(&self, key: usize) -> Result<&'static Entry, &OnceLock<&'static Entry>> {
        let mut link = &self.first;
        loop {
            match link.get() {
                Some(entry) if entry.key == key => return Ok(entry),
                Some(entry) => link = &entry.next,
                None => return Err(link),
            }
        }
    }

    /// Creates the entry of a type, and notes if the type is off. The lock keeps the filter from
    /// changing meanwhile.
    #[cold]
    fn update(&'static self, describe: fn() -> Description) -> Option<&'static Entry> {
        let _busy = Busy::enter_or_count_loss()?;
        let (mut classes, key) = (classes::locked(), describe as usize);
        let entry = self.find(key).unwrap_or_else(|end| {
            let families = classes.families_of(describe(), self.is_span);
            let first = families.first().copied();
            end.get_or_init(|| leak(Entry { key, families, first, next: OnceLock::new() }))
        });
        if entry.is_on() {
            return Some(entry);
        }
        if self.off_key.swap(key, Relaxed) == 0 {
            classes.clear_on_new_filter(&self.off_key);
        }
        None
    }
}
