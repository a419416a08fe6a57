//! `--event` and `--where`. docs/command-line.md has the language.

mod compare;
mod duration;
mod misses;
mod parse;
mod tree;

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::ops::Range;
use std::str::FromStr;
use std::sync::Arc;

use wildmatch::WildMatch;

use crate::{Error, Event, Result, Value, printable};
pub(crate) use compare::{Attribute, Place, Step, Test};
pub(crate) use duration::{DurationFilter, Outcomes};
use misses::add_paths;
pub(crate) use misses::{Misses, nearest_hint};
pub(crate) use tree::Tree;

/// The fields that say which thread an event is from.
pub(crate) const THREAD_FIELDS: [&str; 3] = ["pid", "tid", "procname"];

/// A condition on an event's fields, such as `fd == 3 && !(comm =~ "kworker*")`.
///
/// It parses from text, and the error points at the place that is wrong. A comparison with a field
/// that the event lacks is not true, and neither is its negation.
#[derive(Clone)]
pub struct Filter {
    text: Arc<str>,
    tree: Arc<Tree<Test>>,
}

impl FromStr for Filter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(Self { tree: Arc::new(parse::parse(text)?), text: text.into() })
    }
}

impl fmt::Debug for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Filter").field(&self.text).finish()
    }
}

impl Filter {
    /// Returns the filter's first test for which `is_wanted` holds.
    fn find_test(&self, is_wanted: impl Fn(&Test) -> bool) -> Option<&Test> {
        let mut found = None;
        self.tree.for_each(&mut |test| found = found.or_else(|| is_wanted(test).then_some(test)));
        found
    }

    /// Whether the filter tests one of `fields` without restricting it to the payload.
    pub(crate) fn asks_for(&self, fields: &[&str]) -> bool {
        self.find_test(|test| test.place != Place::Payload && fields.contains(&test.field.as_str()))
            .is_some()
    }

    /// Fails if the filter tests anything but `fields`, which are all that the rows of `report`
    /// have.
    pub(crate) fn check_only(&self, fields: &[&str], report: &str) -> Result<()> {
        let is_other = |test: &Test| !fields.contains(&test.spelling().as_str());
        let Some(test) = self.find_test(is_other) else { return Ok(()) };
        let what = format!("{report} can be filtered only by {}", fields.join(", "));
        Err(point_at(&self.text, test.span.clone(), what))
    }

    /// Refuses a field that is not among the `declared`, which are spelled as `a.b[].c`.
    pub(crate) fn check_fields(&self, declared: &BTreeSet<String>) -> Result<()> {
        let is_unknown = |test: &Test| {
            !test.attribute.is_some_and(Attribute::is_universal)
                && !declared.contains(&test.spelling())
        };
        let Some(test) = self.find_test(is_unknown) else { return Ok(()) };
        let wanted = test.spelling();
        let names = declared.iter().map(String::as_str).chain(["name", "pid", "tid", "cpu"]);
        let hint = nearest_hint(&wanted, names).replace("[]", "[0]");
        let what = format!("no event has a field `{}`{hint}", &self.text[test.span.clone()]);
        Err(point_at(&self.text, test.span.clone(), what))
    }
}

/// An error that shows `text`, with carets under the bytes of `span`.
#[cold]
fn point_at(text: &str, span: Range<usize>, what: impl Display) -> Error {
    let width = |part: &str| printable(part).chars().count();
    let (indent, carets) = (width(&text[..span.start]), width(&text[span]).max(1));
    let marks = " ".repeat(indent) + &"^".repeat(carets);
    Error::usage(format_args!("{what}\n  {}\n  {marks}", printable(text)))
}

/// The part of a selection that goes by names and fields.
#[derive(Clone, Debug, Default)]
pub(crate) struct Criteria {
    /// An event's name must match one of these, unless there are none.
    pub(crate) names: Vec<WildMatch>,
    /// All of them must hold.
    pub(crate) filters: Vec<Filter>,
    /// If set, events with any other name are left out too.
    pub(crate) only: Option<Arc<BTreeSet<String>>>,
    pub(crate) misses: Misses,
}

impl Criteria {
    pub(crate) fn takes_all(&self) -> bool {
        self.names.is_empty() && self.filters.is_empty() && self.only.is_none()
    }

    pub(crate) fn wants_name(&self, name: &str) -> bool {
        (self.names.is_empty() || self.names.iter().any(|glob| glob.matches(name)))
            && self.only.as_ref().is_none_or(|only| only.contains(name))
    }

    /// Returns the tests that remain for events called `name`, once the tests of the name are
    /// decided.
    pub(crate) fn compile<T>(&self, name: &str, prepare: &impl Fn(&Test) -> Tree<T>) -> Tree<T> {
        self.misses.see_name(name);
        if !self.wants_name(name) {
            return Tree::Constant(false);
        }
        let prepare = |test: &Test| match test.attribute {
            Some(Attribute::Name) => Tree::Constant(test.holds(Value::Text(name.as_bytes()))),
            _ => prepare(test),
        };
        Tree::all(self.filters.iter().map(|filter| filter.tree.map(&prepare)))
    }
}

/// The cache is bounded, because a format that declares no classes may have a new name for each
/// event.
const MAX_COMPILED_NAMES: usize = 1 << 16;

/// Tests events of any format, with the selection compiled once for each name.
#[derive(Debug)]
pub(crate) struct Matcher {
    criteria: Criteria,
    /// For each name, the compiled tests and whether the name is wanted.
    compiled: foldhash::HashMap<Box<str>, (Tree<Test>, bool)>,
    /// A filter may ask for a field that no event has had yet.
    misses_fields: bool,
}

impl Matcher {
    pub(crate) fn new(criteria: &Criteria) -> Self {
        Self { criteria: criteria.clone(), compiled: Default::default(), misses_fields: true }
    }

    #[inline]
    pub(crate) fn takes_all(&self) -> bool {
        self.criteria.takes_all()
    }

    #[inline]
    pub(crate) fn admits(&mut self, event: &Event<'_>) -> bool {
        self.takes_all() || self.matches(event)
    }

    fn matches(&mut self, event: &Event<'_>) -> bool {
        let Some((tree, is_wanted)) = self.compiled.get(event.title()) else {
            self.compile(event);
            return self.matches(event);
        };
        if self.misses_fields && *is_wanted {
            self.misses_fields = self.criteria.misses.see_fields(|test| test.holds_in(event));
        }
        tree.holds(&|test| test.holds_in(event))
    }

    #[cold]
    fn compile(&mut self, event: &Event<'_>) {
        if self.compiled.len() == MAX_COMPILED_NAMES {
            self.compiled.clear();
        }
        let (name, mut paths) = (event.title(), BTreeSet::new());
        let tree = self.criteria.compile(name, &|test| Tree::Leaf(test.clone()));
        let is_wanted = self.criteria.wants_name(name);
        self.compiled.insert(name.into(), (tree, is_wanted));
        if self.misses_fields && is_wanted {
            event
                .fields
                .into_iter()
                .chain(event.context)
                .for_each(|it| add_paths("", it, &mut paths));
            self.criteria.misses.suggest(&paths);
        }
    }
}

#[cfg(test)]
mod tests;
