//! Filters on `duration`, which a span has only once it has ended.

use smallvec::SmallVec;

use super::{Attribute, Filter, Misses, Test, Tree};
use crate::{Event, Value};

#[derive(Clone, Debug)]
pub(crate) struct DurationFilter {
    /// The leaves are indexes into `tests`.
    tree: Tree<usize>,
    tests: Vec<Test>,
}

/// The result of each test for one event.
#[derive(Clone, Debug)]
pub(crate) struct Outcomes {
    are_true: SmallVec<[bool; 16]>,
    /// The event has a duration of its own, or a field of that name.
    has_duration: bool,
}

impl DurationFilter {
    /// Returns `None` if `filters` is empty.
    pub(crate) fn new(filters: &[Filter], misses: &Misses) -> Option<Self> {
        let tests = std::cell::RefCell::new(Vec::new());
        let number = |test: &Test| {
            let mut tests = tests.borrow_mut();
            tests.push(test.clone());
            Tree::Leaf(tests.len() - 1)
        };
        let tree = Tree::all(filters.iter().map(|filter| filter.tree.map(&number)));
        let tests = tests.into_inner();
        misses.see_fields(|missed| tests.iter().any(|test| test.field == missed.field));
        (!filters.is_empty()).then_some(Self { tree, tests })
    }

    pub(crate) fn test(&self, event: &Event<'_>) -> Outcomes {
        let has_duration = event.duration.is_some() || event.find("duration", |_| ()).is_some();
        let holds = |test: &Test| (has_duration || !is_on_duration(test)) && test.holds_in(event);
        Outcomes { are_true: self.tests.iter().map(holds).collect(), has_duration }
    }

    /// Whether the event passes by itself.
    pub(crate) fn admits_event(&self, event: &Outcomes) -> bool {
        self.tree.holds(&|&test| event.are_true[test])
    }

    /// Whether one of the `events` of a span passes, given the span's duration. The events that
    /// other criteria have turned down are `None`.
    pub(crate) fn admits_span(&self, events: [Option<&Outcomes>; 2], nanos: u64) -> bool {
        let mut events = events.into_iter().flatten();
        let holds = |event: &Outcomes, place: usize| match &self.tests[place] {
            test if is_on_duration(test) => test.holds(Value::Unsigned(nanos)),
            _ => event.are_true[place],
        };
        !events.clone().any(|event| event.has_duration)
            && events.any(|event| self.tree.holds(&|&place| holds(event, place)))
    }
}

fn is_on_duration(test: &Test) -> bool {
    test.attribute == Some(Attribute::Duration)
}
