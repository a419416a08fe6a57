use std::borrow::Cow;
use std::io::{BufWriter, Write};

use xray_fdr::Header;
use xray_fdr::analysis::CallTree;
use xray_fdr::symbols::InstrumentationMap;

use super::super::flame::frame_name;
use crate::{Flame, Result, Weight};

/// The call paths of a log, per thread.
#[derive(Debug)]
pub struct Stacks {
    tree: CallTree,
    header: Header,
    map: InstrumentationMap,
}

impl Stacks {
    pub(super) fn new(tree: CallTree, header: Header, map: InstrumentationMap) -> Self {
        Self { tree, header, map }
    }

    /// Writes `thread_TID;outer;inner VALUE` for each path whose value is not zero.
    pub fn write_folded(&self, weight: Weight, out: &mut dyn Write) -> Result<()> {
        let mut out = BufWriter::new(out);
        for (tid, mut names, value) in self.stacks(weight).filter(|(.., value)| *value > 0) {
            write!(out, "thread_{tid}")?;
            names.try_for_each(|name| write!(out, ";{}", frame_name(&name)))?;
            writeln!(out, " {value}")?;
        }
        Ok(out.flush()?)
    }

    /// Draws the call paths as an interactive flame graph.
    ///
    /// # Errors
    ///
    /// If there is nothing to draw, or `out` fails.
    pub fn write_svg(&self, weight: Weight, out: &mut dyn Write) -> Result<()> {
        self.to_flame(weight).write_svg(out)
    }

    pub(crate) fn to_flame(&self, weight: Weight) -> Flame {
        Flame::of_stacks(weight, self.stacks(weight))
    }

    /// The thread, the functions and the value of each path.
    fn stacks(
        &self,
        weight: Weight,
    ) -> impl Iterator<Item = (u32, impl Iterator<Item = Cow<'_, str>>, u128)> {
        self.tree.paths().map(move |path| {
            let value = match weight {
                Weight::Time => self.header.nanoseconds(path.self_ticks()),
                Weight::Count => path.calls().into(),
            };
            (path.thread().id(), path.function_ids().into_iter().map(|id| self.map.name(id)), value)
        })
    }

    pub(super) fn has_bare_ids(&self) -> bool {
        let mut ids = self.tree.paths().flat_map(|path| path.function_ids());
        ids.any(|id| self.map.function(id).and_then(|it| it.name()).is_none())
    }
}
