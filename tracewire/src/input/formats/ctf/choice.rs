//! `--event` and `--where`, compiled for each class.

use std::collections::BTreeSet;
use std::sync::Arc;

use ctf_reader::metadata::{Scope, Type, TypeKind};
use ctf_reader::{Batch, Class, Event, FieldHandle, Rows, Trace};

use super::view::{Ids, lend};
use super::{CtfSource, DEBUG_INFO, Symbols};
use crate::Value;
use crate::model::filter::{Attribute, Criteria, Misses, Place, Test, Tree};

/// The scopes, in the order in which they are searched for a field.
const SCOPES: [Scope; 4] =
    [Scope::Payload, Scope::SpecificContext, Scope::CommonContext, Scope::PacketContext];

#[derive(Debug)]
pub(super) struct Choice {
    /// What is left to test, by the index of the class.
    trees: Vec<Tree<Box<FieldTest>>>,
    has_field_tests: bool,
    symbols: Option<Arc<Symbols>>,
}

#[derive(Debug)]
struct FieldTest {
    subject: Subject,
    test: Test,
}

#[derive(Debug)]
enum Subject {
    /// A field, and whether it is a plain integer that can be compared directly.
    Field(FieldHandle, bool),
    DebugInfo(Arc<Symbols>),
}

impl Choice {
    /// Returns `None` if all events are chosen.
    pub(super) fn new(source: &CtfSource, criteria: &Criteria) -> Option<Self> {
        let symbols = source.debug_info.clone();
        let mut choice = Self { trees: Vec::new(), has_field_tests: false, symbols };
        (!criteria.takes_all())
            .then(|| choice.add_classes(&source.trace, criteria))
            .map(|()| choice)
    }

    /// Compiles the criteria for the classes that `trace` has gained.
    pub(super) fn add_classes(&mut self, trace: &Trace, criteria: &Criteria) {
        let compile = |class: Class<'_>| {
            let symbols = self.symbols.as_ref().filter(|it| it.adds_debug_info(class.index()));
            let prepare = |test: &Test| prepare(class, test, symbols);
            if criteria.wants_name(class.name()) {
                see_fields(class, &criteria.misses, prepare);
            }
            criteria.compile(class.name(), &prepare)
        };
        self.trees.extend(trace.classes().skip(self.trees.len()).map(compile));
        self.has_field_tests = self.trees.iter().any(|it| !matches!(it, Tree::Constant(_)));
    }

    /// How many of `events` are chosen.
    pub(super) fn count(&self, events: &Batch) -> u64 {
        self.apply(events).into_iter().map(u64::from).sum()
    }

    /// Whether each of `events` is chosen.
    pub(super) fn apply(&self, events: &Batch) -> Vec<bool> {
        let tree = |class: Class<'_>| &self.trees[class.index()];
        if !self.has_field_tests {
            let is_chosen = |event: Event<'_>| matches!(tree(event.class()), Tree::Constant(true));
            return events.iter().map(is_chosen).collect();
        }
        let mut are_chosen = vec![false; events.len()];
        for rows in Rows::by_class(events.iter()) {
            let outcomes =
                tree(rows.class()).test_column(rows.places().len(), &|it| it.test_column(&rows));
            rows.places().zip(outcomes).for_each(|(place, holds)| are_chosen[place] = holds);
        }
        are_chosen
    }
}

impl FieldTest {
    fn test_column(&self, rows: &Rows<'_>) -> Vec<bool> {
        let (handle, is_plain) = match &self.subject {
            Subject::Field(handle, is_plain) => (handle, *is_plain),
            Subject::DebugInfo(symbols) => {
                let holds = |event| {
                    symbols
                        .debug_info(event)
                        .is_some_and(|it| self.test.holds_inside(Value::Struct(&*it)))
                };
                return rows.events().iter().map(holds).collect();
            }
        };
        let Some(column) = rows.column(handle) else {
            return vec![false; rows.places().len()];
        };
        let is_signed = column.ty().as_integer().is_some_and(|it| it.is_signed());
        let widen = |bits: u64| if is_signed { bits.cast_signed().into() } else { bits.into() };
        let holds = |field| {
            let mut holds = false;
            lend("", &field, &mut |_, value| holds = self.test.holds_inside(value));
            holds
        };
        match column.integers().filter(|_| is_plain) {
            Some(integers) => {
                integers.map(|bits| self.test.holds_for_integer(widen(bits))).collect()
            }
            None => column.fields().map(holds).collect(),
        }
    }
}

/// A field counts as found when a class declares it, whether or not that has events.
fn see_fields(class: Class<'_>, misses: &Misses, prepare: impl Fn(&Test) -> Tree<Box<FieldTest>>) {
    if misses.see_fields(|test| !matches!(prepare(test), Tree::Constant(false))) {
        let mut paths = BTreeSet::new();
        add_fields(class, &mut paths);
        misses.suggest(&paths);
    }
}

fn prepare(class: Class<'_>, test: &Test, symbols: Option<&Arc<Symbols>>) -> Tree<Box<FieldTest>> {
    if let Some(symbols) =
        symbols.filter(|_| test.field == DEBUG_INFO && test.place != Place::Payload)
    {
        let subject = Subject::DebugInfo(symbols.clone());
        return Tree::Leaf(Box::new(FieldTest { subject, test: test.clone() }));
    }
    let own = match test.attribute {
        Some(Attribute::Pid) => Ids::new(class).pid,
        Some(Attribute::Tid) => Ids::new(class).tid,
        Some(Attribute::Cpu) => Ids::new(class).cpu,
        _ => None,
    };
    let scopes = match test.place {
        Place::Anywhere => &SCOPES[..],
        Place::Payload => &SCOPES[..1],
        Place::Context => &SCOPES[1..],
    };
    let field = || scopes.iter().find_map(|&scope| class.handle_in(scope, &test.field));
    let Some(handle) = own.or_else(field) else {
        let is_kind = test.attribute == Some(Attribute::Kind);
        return Tree::Constant(is_kind && test.holds(Value::Text(b"instant")));
    };
    let mut test = test.clone();
    if matches!(handle.ty().kind(), TypeKind::Float(it) if it.bits().size_bits() == 32) {
        test.narrow_to_f32();
    }
    let is_plain = test.steps.is_empty()
        && handle.ty().as_integer().is_some_and(|it| it.mappings().is_empty());
    Tree::Leaf(Box::new(FieldTest { subject: Subject::Field(handle, is_plain), test }))
}

/// Adds the path of all that a filter can ask of `trace`, spelled as `a.b[].c`.
pub(super) fn add_declared_fields(trace: &Trace, paths: &mut BTreeSet<String>) {
    paths.insert("kind".into());
    trace.classes().for_each(|class| add_fields(class, paths));
}

fn add_fields(class: Class<'_>, paths: &mut BTreeSet<String>) {
    let metadata = class.recording().metadata();
    let scope = |scope| metadata.scope(scope, class.stream_class(), Some(class.event_class()));
    for member in SCOPES.into_iter().filter_map(scope).flat_map(Type::members) {
        add_paths(member.name().to_owned(), member.ty(), paths);
    }
}

fn add_paths(path: String, ty: &Type, paths: &mut BTreeSet<String>) {
    match ty.kind() {
        TypeKind::Struct(_) => {
            for member in ty.members() {
                add_paths(format!("{path}.{}", member.name()), member.ty(), paths);
            }
        }
        TypeKind::Array(array) => add_paths(format!("{path}[]"), array.element(), paths),
        TypeKind::Blob(_) => _ = paths.insert(format!("{path}[]")),
        TypeKind::Optional(optional) => add_paths(path.clone(), optional.content(), paths),
        TypeKind::Variant(variant) => {
            for option in variant.options() {
                let name = option.name().unwrap_or_default();
                add_paths(format!("{path}.{name}"), option.ty(), paths);
                // A path may leave out the option's name. Only one level of such paths is added,
                // because they would multiply.
                let members = option.ty().members().iter();
                paths.extend(members.map(|member| format!("{path}.{}", member.name())));
            }
        }
        _ => {}
    }
    paths.insert(path);
}
