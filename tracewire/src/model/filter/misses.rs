//! The names and fields of a selection that no event has had so far.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use wildmatch::WildMatch;

use super::compare::Literal;
use super::{Criteria, Test};
use crate::{Fields, Value};

/// What a selection asks for and has not yet found. Clones share their state.
#[derive(Clone, Debug, Default)]
pub(crate) struct Misses(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    names: Vec<(WildMatch, Nearest)>,
    /// Each test accepts any value, so it only checks that its field exists.
    fields: Vec<(Test, Nearest)>,
}

/// The name most like the wanted one, of those that have been offered.
#[derive(Debug)]
struct Nearest {
    wanted: String,
    best: Option<(usize, String)>,
}

impl Misses {
    pub(crate) fn of(criteria: &Criteria) -> Self {
        let mut state = State::default();
        for glob in &criteria.names {
            state.names.push((glob.clone(), Nearest::to(glob.to_string())));
        }
        for filter in &criteria.filters {
            filter.tree.for_each(&mut |test| {
                let wanted = test.spelling();
                if wanted != "name" && state.fields.iter().all(|it| it.1.wanted != wanted) {
                    let test = Test { literal: Literal::Any, ..test.clone() };
                    state.fields.push((test, Nearest::to(wanted)));
                }
            });
        }
        Self(Arc::new(Mutex::new(state)))
    }

    pub(crate) fn see_name(&self, name: &str) {
        let names = &mut self.lock().names;
        names.retain(|(glob, _)| !glob.matches(name));
        names.iter_mut().for_each(|(_, nearest)| nearest.offer(name));
    }

    /// Forgets the fields that pass `is_there`, and returns whether any are left.
    pub(crate) fn see_fields(&self, is_there: impl Fn(&Test) -> bool) -> bool {
        let fields = &mut self.lock().fields;
        fields.retain(|(test, _)| !is_there(test));
        !fields.is_empty()
    }

    /// Offers the `paths` of existing fields, spelled as `a.b[].c`, as hints for the missing ones.
    pub(crate) fn suggest(&self, paths: &BTreeSet<String>) {
        for (_, nearest) in &mut self.lock().fields {
            paths.iter().for_each(|path| nearest.offer(path));
        }
    }

    pub(crate) fn warnings(&self, has_names: bool) -> Vec<String> {
        let state = self.lock();
        let name = |(glob, nearest): &(WildMatch, Nearest)| {
            format!("--event `{glob}` matches no event{}", nearest.hint())
        };
        let field = |(_, nearest): &(Test, Nearest)| {
            let which = if has_names { " that --event chooses" } else { "" };
            let (wanted, hint) = (&nearest.wanted, nearest.hint());
            format!("--where: no event{which} has a field `{wanted}`{hint}").replace("[]", "[0]")
        };
        state.names.iter().map(name).chain(state.fields.iter().map(field)).collect()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Nearest {
    fn to(wanted: String) -> Self {
        Self { wanted, best: None }
    }

    fn offer(&mut self, name: &str) {
        // Computing the distance costs the product of the lengths, and a name from a trace can be
        // very long.
        if name.len() > self.wanted.len() + 200 {
            return;
        }
        let distance = strsim::osa_distance(name, &self.wanted);
        if self.best.as_ref().is_none_or(|(best, _)| distance < *best) {
            self.best = Some((distance, name.to_owned()));
        }
    }

    fn hint(&self) -> String {
        self.best.as_ref().map(|(_, name)| format!("; the nearest is `{name}`")).unwrap_or_default()
    }
}

/// The end of a sentence that says which of `names` is most like `wanted`.
pub(crate) fn nearest_hint<'a>(wanted: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let mut nearest = Nearest::to(wanted.to_owned());
    names.into_iter().for_each(|name| nearest.offer(name));
    nearest.hint()
}

/// Adds the paths of `fields` and of the members of their structs.
pub(super) fn add_paths(prefix: &str, fields: &dyn Fields, paths: &mut BTreeSet<String>) {
    fields.for_each(&mut |name, value| {
        if let Value::Struct(members) = value {
            add_paths(&format!("{prefix}{name}."), members, paths);
        }
        paths.insert(format!("{prefix}{name}"));
    });
}
