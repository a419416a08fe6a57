//! The event classes that the program has used. They outlive a recording, so that the macros can
//! cache them.

use std::boxed::Box;
use std::collections::BTreeMap;
use std::format;
use std::string::{String, ToString};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::vec::Vec;

use ctf_core::__private::{EventClass, Member, Origin, Struct};

use super::filter::Filter;
use super::names::{Declaration, rename_namesakes};
use super::site::Description;
use super::span::SPAN_ID;
use super::threads::Busy;
use super::{leak, lock, portable};
use crate::metadata;

static CLASSES: Mutex<Classes> = Mutex::new(Classes {
    filter: None,
    families: BTreeMap::new(),
    off_keys: Vec::new(),
    declared: Vec::new(),
});

pub(super) struct Classes {
    /// `None` while nothing is being recorded.
    filter: Option<Filter>,
    /// The families, by name.
    families: BTreeMap<&'static str, Vec<&'static Family>>,
    /// The `off_key` of each site that is off. A new filter resets them.
    off_keys: Vec<&'static AtomicUsize>,
    /// The declared classes, in the order of their ids.
    declared: Vec<Declaration>,
}

/// Classes that are named and switched together: an event's, or the begin and the end of a span.
#[derive(Debug)]
pub struct Family {
    is_on: AtomicBool,
    /// The class of the event or span begin, and the class of the span end. Each is declared at its
    /// first use.
    classes: [OnceLock<&'static Class>; 2],
    pub(super) template: EventClass,
    /// The name of the Rust type, or empty if no Rust type describes the family.
    pub(super) type_name: &'static str,
    is_span: bool,
}

/// What a stream needs to know of a declared class.
#[derive(Debug)]
pub struct Class {
    /// The class id. A refused class gets an id too large for a short header, so the fast path
    /// needs no separate check.
    pub(super) id: u32,
    pub(super) alignment_bits: u64,
    /// The reason why the metadata cannot declare the class, if it cannot.
    pub(super) refusal: Option<String>,
}

pub(super) fn locked() -> MutexGuard<'static, Classes> {
    lock(&CLASSES)
}

/// Starts or ends the recording of events.
pub(super) fn set_filter(filter: Option<Filter>) {
    locked().apply(filter);
}

/// Changes the filter, if there is one.
pub(super) fn replace_filter(filter: Filter) {
    let mut classes = locked();
    if classes.filter.is_some() {
        classes.apply(Some(filter));
    }
}

impl Classes {
    fn apply(&mut self, filter: Option<Filter>) {
        self.filter = filter;
        self.families.values().flatten().for_each(|family| self.switch(family));
        self.off_keys.drain(..).for_each(|key| key.store(0, Relaxed));
    }

    fn switch(&self, family: &Family) {
        let EventClass { name, log_level, origin, .. } = family.template;
        let allows =
            |it: &Filter| it.allows([name, &format!("{}:{name}", origin.module())], log_level);
        family.is_on.store(self.filter.as_ref().is_some_and(allows), Relaxed);
    }

    pub(super) fn clear_on_new_filter(&mut self, off_key: &'static AtomicUsize) {
        self.off_keys.push(off_key);
    }

    pub(super) fn families_of(
        &mut self,
        (classes, type_name_of): Description,
        is_span: bool,
    ) -> Box<[&'static Family]> {
        let family = |(index, class)| {
            self.family(EventClass { id: 0, ..class }, type_name_of(index), is_span)
        };
        classes.iter().copied().enumerate().map(family).collect()
    }

    fn family(
        &mut self,
        template: EventClass,
        type_name: &'static str,
        is_span: bool,
    ) -> &'static Family {
        // Two versions of a crate can have types of one name.
        let is_same = |it: &Family| {
            (it.type_name, it.is_span) == (type_name, is_span)
                && format!("{:?}", it.template) == format!("{template:?}")
        };
        if let Some(known) =
            self.families.get(template.name).and_then(|all| all.iter().find(|it| is_same(it)))
        {
            return known;
        }
        let classes = [OnceLock::new(), OnceLock::new()];
        let family =
            leak(Family { is_on: AtomicBool::new(false), classes, template, type_name, is_span });
        self.switch(family);
        self.families.entry(template.name).or_default().push(family);
        family
    }

    /// Declares a class whose name is the family's name plus `suffix`. The `added` members follow
    /// those of the payload, and keep their names.
    fn declare(
        &mut self,
        family: &'static Family,
        suffix: &'static str,
        class: EventClass,
        added: &[Member],
    ) -> &'static Class {
        let (class, alignment_bits) =
            portable::class(EventClass { id: self.declared.len() as u32, ..class }, added);
        if let Err(error) = metadata::check(&class) {
            return leak(Class { id: u32::MAX, alignment_bits, refusal: Some(error.to_string()) });
        }
        self.declared.push(Declaration { family, suffix, class });
        leak(Class { id: class.id, alignment_bits, refusal: None })
    }

    /// Returns every class with its name in the trace, or `None` if there are still only `known`
    /// classes.
    pub(super) fn declared_unless(&mut self, known: Option<usize>) -> Option<Vec<EventClass>> {
        (known != Some(self.declared.len())).then(|| {
            rename_namesakes(&mut self.declared);
            self.declared.iter().map(|it| it.class).collect()
        })
    }
}

impl Family {
    /// The family of that name and level, whose classes no Rust type describes.
    pub fn named(name: &str, log_level: i64, is_span: bool) -> Option<&'static Self> {
        let (_busy, mut classes) = (Busy::enter_or_count_loss()?, locked());
        let known = classes.families.get_key_value(name).map(|(name, _)| *name);
        let template = EventClass {
            name: known.unwrap_or_else(|| name.to_string().leak()),
            id: 0,
            log_level: Some(log_level),
            emf_uri: None,
            context: None,
            payload: None,
            origin: Origin::UNKNOWN,
        };
        Some(classes.family(template, "", is_span))
    }

    /// Declares one more class with these fields. `added` follow them, and keep their names.
    pub fn declare(
        &'static self,
        suffix: &'static str,
        members: Vec<Member>,
        added: &[Member],
    ) -> Option<&'static Class> {
        let _busy = Busy::enter_or_count_loss()?;
        let class = EventClass { payload: Some(Struct::new(members.leak(), 1)), ..self.template };
        Some(locked().declare(self, suffix, class, added))
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.is_on.load(Relaxed)
    }

    pub(super) fn name(&self) -> &'static str {
        self.template.name
    }

    /// The class of the event, or of the span's begin.
    #[inline]
    pub(super) fn class(&'static self) -> Option<&'static Class> {
        self.classes[0].get().copied().or_else(|| self.declare_own(false))
    }

    #[inline]
    pub(super) fn end_class(&'static self) -> Option<&'static Class> {
        self.classes[1].get().copied().or_else(|| self.declare_own(true))
    }

    #[cold]
    fn declare_own(&'static self, is_end: bool) -> Option<&'static Class> {
        let (_busy, mut classes) = (Busy::enter_or_count_loss()?, locked());
        let bare = EventClass { context: None, payload: None, ..self.template };
        Some(self.classes[usize::from(is_end)].get_or_init(|| match (self.is_span, is_end) {
            (false, _) => classes.declare(self, "", self.template, &[]),
            (true, false) => classes.declare(self, "_begin", self.template, &[SPAN_ID]),
            (true, true) => classes.declare(self, "_end", bare, &[SPAN_ID]),
        }))
    }
}
