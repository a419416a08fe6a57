use wildmatch::WildMatch;

use super::roles::RoleFinder;
use crate::engine::{Input, Report};
use crate::model::filter::nearest_hint;
use crate::{Error, Format, Notice, Result, Severity};

/// Options that say which events make spans and counters, beyond those known by their names and
/// kinds.
#[derive(Clone, Debug, Default)]
pub struct TimelineOptions {
    pub(super) spans: Vec<String>,
    pub(super) span_keys: Vec<String>,
    pub(super) counters: Vec<WildMatch>,
    pub(super) has_ros2_names: bool,
    /// Whether functions are named even if the user has not asked for that.
    pub(super) has_all_names: bool,
}

impl TimelineOptions {
    /// Returns the default options, with which only the known pairs of events make spans.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a pair `BEGIN:END` of event names that make a span on a thread. The names may hold
    /// colons themselves, and those of CTF may leave out their provider.
    ///
    /// # Errors
    ///
    /// If there is no colon between two names.
    pub fn with_span(mut self, pair: &str) -> Result<Self> {
        if !pair.trim_matches(':').contains(':') {
            return Err(Error::usage(format!("expected a span as BEGIN:END, but found `{pair}`")));
        }
        self.spans.push(pair.to_owned());
        Ok(self)
    }

    /// Adds a field to the key of spans. If a begin and an end both have all fields of the key,
    /// they are paired by the values of those fields, even across threads.
    #[must_use]
    pub fn with_span_key(mut self, field: &str) -> Self {
        self.span_keys.push(field.to_owned());
        self
    }

    /// Draws the numeric fields of CTF events whose name matches `glob` as counters.
    #[must_use]
    pub fn with_counter(mut self, glob: &str) -> Self {
        self.counters.push(WildMatch::new(glob));
        self
    }

    /// Names a ROS 2 callback by its node and its topic, service or timer, in addition to its
    /// symbol. [`Traces::spans`](crate::Traces::spans), flame graphs, comparisons and the export to
    /// Perfetto's protobuf always do this.
    #[must_use]
    pub fn with_ros2_names(mut self, enabled: bool) -> Self {
        self.has_ros2_names = enabled;
        self
    }

    /// Returns these options with the names of callbacks and functions turned on, for reports that
    /// always show them.
    pub(crate) fn with_all_names(&self) -> Self {
        Self { has_ros2_names: true, has_all_names: true, ..self.clone() }
    }

    /// Whether the user has said anything of how events pair.
    pub(crate) fn has_pairs(&self) -> bool {
        !self.spans.is_empty() || !self.span_keys.is_empty()
    }

    /// Fails for a pair or a key that none of the `inputs` can have, and warns of a counter that
    /// matches no class.
    pub(crate) fn check(&self, inputs: &[Input], report: &mut Report<'_>) -> Result<()> {
        let Some(first) = inputs.first() else { return Ok(()) };
        let names = || inputs.iter().flat_map(|input| input.outline().names());
        for glob in self.counters.iter().filter(|glob| !names().any(|it| glob.matches(it))) {
            let hint = nearest_hint(&glob.to_string(), names());
            let what = format!("--counter `{glob}` matches no class of CTF events{hint}");
            report(&Notice::worded(Severity::Warning, &first.outline().path, what));
        }
        if !self.has_pairs() {
            return Ok(());
        }
        let is_declared = inputs.iter().all(|input| input.outline().format == Format::Ctf);
        let finders = Vec::from_iter(inputs.iter().map(|input| RoleFinder::new(self, input)));
        let is_unknown =
            |at: &usize| is_declared && finders.iter().all(|it| it.pairs[*at].is_none());
        if let Some(pair) = (0..self.spans.len()).find(is_unknown).map(|at| &self.spans[at]) {
            let what =
                format!("the span `{pair}` does not name two event classes; `info` lists them");
            return Err(Error::usage(what));
        }
        let may_have_key = !is_declared && !self.spans.is_empty();
        if !(self.span_keys.is_empty() || may_have_key || finders.iter().any(RoleFinder::uses_key))
        {
            let key = self.span_keys.join(",");
            let what = format!("no span has `{key}` in both of its events; --span names a pair");
            return Err(Error::usage(what));
        }
        Ok(())
    }
}
