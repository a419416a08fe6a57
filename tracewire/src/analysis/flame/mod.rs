//! Time or counts by call stack, from the spans or the samples of any format.

mod samples;
mod spans;
mod svg;
mod tree;

use std::io::{BufWriter, Write};

use super::activity::Activity;
use crate::engine::Input;
use crate::{Job, Result, TimelineOptions};
use tree::Tree;
#[cfg(feature = "xray")]
pub(super) use tree::frame_name;

/// What the value of a call stack measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Weight {
    /// Nanoseconds in the innermost span, without those inside it.
    Time,
    /// The number of spans that ended, or of samples.
    Count,
}

/// The call stacks of each thread and their values, which [`Traces::flame`](crate::Traces::flame) gives.
#[derive(Debug)]
pub struct Flame {
    tree: Tree,
    unit: Unit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Unit {
    Nanos,
    Calls,
    Samples,
}

impl Unit {
    fn of_spans(weight: Option<Weight>) -> Self {
        if weight == Some(Weight::Count) { Self::Calls } else { Self::Nanos }
    }
}

impl Flame {
    pub(crate) fn gather(
        inputs: &[Input],
        job: &mut Job<'_>,
        options: &TimelineOptions,
        weight: Option<Weight>,
    ) -> Result<Self> {
        // For a single XRay log, XRay's own analysis gives the same stacks by the same rules, but
        // exact to the tick and several times as fast.
        #[cfg(feature = "xray")]
        if let ([input], true) = (inputs, job.scan.selection.takes_all() && !options.has_pairs())
            && let Some(stacks) = super::xray::stacks_of(job, input)?
        {
            return Ok(stacks.to_flame(weight.unwrap_or(Weight::Time)));
        }
        let mut activity = Activity::new(&options.with_all_names());
        let mut observer = spans::Stacks::new(weight);
        activity.run(inputs, job, &mut observer, |it| it.check())?;
        observer.finish(inputs, job)
    }

    /// Builds a flame from stacks, each given as its thread, its frames from the outermost on, and
    /// its value.
    #[cfg(feature = "xray")]
    pub(super) fn of_stacks(
        weight: Weight,
        stacks: impl Iterator<Item = (u32, impl Iterator<Item = impl AsRef<str>>, u128)>,
    ) -> Self {
        let mut tree = Tree::default();
        for (tid, frames, value) in stacks {
            let thread = tree.root(&format!("thread_{tid}"));
            let node = frames.fold(thread, |node, name| tree.node(Some(node), name.as_ref()));
            tree.add(node, value);
        }
        Self { tree, unit: Unit::of_spans(Some(weight)) }
    }

    /// Writes `thread_TID;outer;inner VALUE` for each stack whose value is not zero.
    ///
    /// # Errors
    ///
    /// If `out` fails.
    pub fn write_folded(&self, out: &mut dyn Write) -> Result<()> {
        let mut out = BufWriter::new(out);
        for (frames, value) in self.tree.stacks() {
            writeln!(out, "{} {value}", frames.join(";"))?;
        }
        Ok(out.flush()?)
    }
}
