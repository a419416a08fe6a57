//! The guide whose traces are in the corpus must show what its commands print.

use std::fs;
use std::os::unix::fs::symlink;

use anyhow::{Context, Result, ensure};

use super::Interop;
use crate::project::{command, root, shared, text};

pub(super) fn run(interop: &mut Interop) -> Result<()> {
    for (name, trace) in [("kernel", "many-threads"), ("ros2", "ros2")] {
        symlink(shared("corpus/ctf/tracecompass/pass")?.join(trace), interop.scratch.join(name))?;
    }
    let guide = fs::read_to_string(root().join("docs/guides/kernel-and-ros2.md"))?;
    ensure!(guide.contains("```sh\n"), "the guide has no commands");
    for step in guide.split("```sh\n").skip(1) {
        let (line, rest) = step.split_once("\n```").context("a block does not end")?;
        let shown = rest.strip_prefix("\n\n```text\n").and_then(|it| it.split("```").next());
        interop.check(line, |interop| {
            let program = format!("tracewire() {{ \"$0\" \"$@\"; }}; {line}");
            let mut shell = command("sh", &[&"-c", &program, &interop.tracewire]);
            let printed = text(shell.current_dir(&interop.scratch))?;
            ensure!(shows(shown.unwrap_or_default(), &printed), "it prints:\n{printed}");
            Ok(())
        });
    }
    Ok(())
}

/// The guide shortens a long line with an ellipsis.
fn shows(shown: &str, printed: &str) -> bool {
    let shows_line = |(shown, printed): (&str, &str)| match shown.strip_suffix('…') {
        Some(start) => printed.starts_with(start),
        None => shown == printed,
    };
    shown.lines().count() == printed.lines().count()
        && shown.lines().zip(printed.lines()).all(shows_line)
}
