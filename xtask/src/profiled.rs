//! The C++ program that the checks of symbols and profiles trace: see its `build.sh`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::project::{command, output, root, text};

/// Builds the program and its libraries in `folder`, and returns the program.
pub(crate) fn build(folder: &Path, compiler_and_flags: &str) -> Result<PathBuf> {
    let script = root().join("tracewire-cli/tests/data/profile/build.sh");
    output(command(script, &[&folder]).args(compiler_and_flags.split(' ')))?;
    Ok(folder.join("app"))
}

/// Records its calls with LTTng, and returns the counts that it has kept itself.
pub(crate) fn record(program: &Path, threads: u32, rounds: u32, trace: &Path) -> Result<String> {
    let (script, counts) = (root().join("xtask/lttng/session.sh"), [threads, rounds]);
    let mut session = command(script, &[&program]);
    text(session.args(counts.map(|it| it.to_string())).arg(trace).env("PROFILE", "1"))
}
