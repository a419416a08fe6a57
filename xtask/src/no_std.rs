//! Proves that the writers need neither `std` nor an allocator.
//!
//! Each crate under `tests/no-std` is a static library with its own panic handler and no allocator,
//! so a stray `std` or `alloc` fails its build. Each is a workspace of its own, so that no other
//! crate's features are unified in.

use std::fs;

use anyhow::{Result, ensure};

use crate::project::{self, cargo, output};

const STEPS: [&[&str]; 3] =
    [&["build"], &["fmt", "--check"], &["clippy", "--", "--deny", "warnings"]];

pub(crate) fn run() -> Result<()> {
    let entries = fs::read_dir(project::root().join("tests/no-std"))?;
    let mut folders = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    ensure!(!folders.is_empty(), "tests/no-std is empty");
    folders.sort();
    let target = project::cache("no-std")?;
    for folder in folders {
        for step in STEPS {
            output(cargo(step).current_dir(&folder).env("CARGO_TARGET_DIR", &target))?;
        }
        println!("ok    {}", folder.strip_prefix(project::root())?.display());
    }
    Ok(())
}
