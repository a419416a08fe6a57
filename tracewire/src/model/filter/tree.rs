/// Tests joined by "and" and "or". Negation lives in the leaves, so that a test which cannot be
/// made is simply false.
#[derive(Clone, Debug)]
pub(crate) enum Tree<T> {
    Constant(bool),
    Leaf(T),
    All(Vec<Self>),
    Any(Vec<Self>),
}

impl<T> Tree<T> {
    pub(crate) fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::join(parts, true, Self::All)
    }

    pub(crate) fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::join(parts, false, Self::Any)
    }

    /// Folds constants away. `neutral` is the one that changes nothing.
    fn join(
        parts: impl IntoIterator<Item = Self>,
        neutral: bool,
        group: fn(Vec<Self>) -> Self,
    ) -> Self {
        let mut open = Vec::new();
        for part in parts {
            match part {
                Self::Constant(value) if value == neutral => {}
                Self::Constant(_) => return part,
                _ => open.push(part),
            }
        }
        if open.len() > 1 { group(open) } else { open.pop().unwrap_or(Self::Constant(neutral)) }
    }

    pub(crate) fn map<U>(&self, change: &impl Fn(&T) -> Tree<U>) -> Tree<U> {
        match self {
            Self::Constant(value) => Tree::Constant(*value),
            Self::Leaf(leaf) => change(leaf),
            Self::All(parts) => Tree::all(parts.iter().map(|part| part.map(change))),
            Self::Any(parts) => Tree::any(parts.iter().map(|part| part.map(change))),
        }
    }

    pub(crate) fn for_each<'a>(&'a self, visit: &mut impl FnMut(&'a T)) {
        match self {
            Self::Constant(_) => {}
            Self::Leaf(leaf) => visit(leaf),
            Self::All(parts) | Self::Any(parts) => parts.iter().for_each(|it| it.for_each(visit)),
        }
    }

    #[inline(always)]
    pub(crate) fn holds(&self, test: &impl Fn(&T) -> bool) -> bool {
        match self {
            Self::Constant(value) => *value,
            Self::Leaf(leaf) => test(leaf),
            Self::All(parts) => !Self::has(parts, false, test),
            Self::Any(parts) => Self::has(parts, true, test),
        }
    }

    /// Like `holds`, for `rows` rows at once. `test` returns a leaf's outcome for each row.
    pub(crate) fn test_column(&self, rows: usize, test: &impl Fn(&T) -> Vec<bool>) -> Vec<bool> {
        let (parts, neutral) = match self {
            Self::Constant(value) => return vec![*value; rows],
            Self::Leaf(leaf) => return test(leaf),
            Self::All(parts) => (parts, true),
            Self::Any(parts) => (parts, false),
        };
        let mut outcomes = vec![neutral; rows];
        for part in parts {
            for (outcome, holds) in outcomes.iter_mut().zip(part.test_column(rows, test)) {
                *outcome = if neutral { *outcome & holds } else { *outcome | holds };
            }
        }
        outcomes
    }

    #[inline(never)]
    fn has(parts: &[Self], outcome: bool, test: &impl Fn(&T) -> bool) -> bool {
        parts.iter().any(|part| part.holds(test) == outcome)
    }
}
