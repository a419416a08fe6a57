//! Draws call stacks as an interactive flame graph.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{BufWriter, Write};

use inferno::flamegraph;

use super::{Flame, Unit};
use crate::{Error, ErrorKind, Result};

impl Flame {
    /// Draws the stacks as an interactive flame graph.
    ///
    /// # Errors
    ///
    /// If there is nothing to draw, or `out` fails.
    pub fn write_svg(&self, out: &mut dyn Write) -> Result<()> {
        let lines = self.tree.stacks().map(|(frames, value)| (line_of(&frames), [value]));
        self.draw("by call stack", lines.collect(), out)
    }

    /// Draws a differential flame graph, which is red where a stack has more than in `before` and
    /// blue where it has less. Threads are joined, since their ids differ between runs.
    ///
    /// # Errors
    ///
    /// If there is nothing to draw, the two have different units, or `out` fails.
    pub fn write_differential_svg(&self, before: &Self, out: &mut dyn Write) -> Result<()> {
        if self.unit != before.unit {
            return Err(Error::usage("samples cannot be compared with spans"));
        }
        let mut lines = BTreeMap::<_, [u128; 2]>::new();
        for (side, flame) in [before, self].into_iter().enumerate() {
            for (frames, value) in flame.tree.stacks() {
                let sum = &mut lines.entry(line_of(&frames[1..])).or_default()[side];
                *sum = sum.saturating_add(value);
            }
        }
        self.draw("of the second run, red where it grew", lines.into_iter().collect(), out)
    }

    fn draw<const N: usize>(
        &self,
        what: &str,
        mut stacks: Vec<(String, [u128; N])>,
        out: &mut dyn Write,
    ) -> Result<()> {
        let sum = |side| stacks.iter().fold(0, |sum: u128, it| sum.saturating_add(it.1[side]));
        // The drawing library adds values up in 64 bits, which the times of a damaged trace can
        // overflow.
        if sum(N - 1) == 0 || (0..N).any(|side| sum(side) > i64::MAX as u128) {
            return Err(Error::new(ErrorKind::Input, "the trace has no calls that can be drawn"));
        }
        let (measure, unit) = match self.unit {
            Unit::Nanos => ("Time", "ns"),
            Unit::Calls => ("Calls", "calls"),
            Unit::Samples => ("Samples", "samples"),
        };
        let mut options = flamegraph::Options::default();
        (options.title, options.count_name) = (format!("{measure} {what}"), unit.to_owned());
        options.deterministic = true;
        // The library sorts lines as text, which puts `f2` between `f` and `f;g`, and so splits
        // `f` in two. For a chart, it only reverses the order that it is given.
        options.flame_chart = true;
        stacks.sort_by(|a, b| b.0.split(';').cmp(a.0.split(';')));
        options.text_truncate_direction = flamegraph::TextTruncateDirection::Right;
        let line = |(frames, values): (String, [u128; N])| {
            values.iter().fold(frames, |line, it| format!("{line} {it}"))
        };
        let (lines, mut out) = (Vec::from_iter(stacks.into_iter().map(line)), BufWriter::new(out));
        flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), &mut out)?;
        Ok(out.flush()?)
    }
}

fn line_of(frames: &[&str]) -> String {
    Vec::from_iter(frames.iter().map(|name| as_frame(name))).join(";")
}

/// Escapes a name for the drawing library, which would read the number in `irq 27` as a value and
/// `# a` as a comment. A no-break space prevents both and looks the same. U+FFFE and U+FFFF are
/// replaced because XML cannot hold them.
fn as_frame(name: &str) -> Cow<'_, str> {
    let last_word = name.trim_end().rsplit(' ').next().unwrap_or_default();
    let is_number = last_word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    match name {
        _ if name.trim().is_empty() => "(no name)".into(),
        _ if is_number
            || name.trim_start().starts_with('#')
            || name.contains(['\u{fffe}', '\u{ffff}']) =>
        {
            name.replace(' ', "\u{a0}").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}").into()
        }
        _ => name.into(),
    }
}
