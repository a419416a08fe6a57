//! Holds the libraries' API against that of an earlier commit.

use anyhow::{Context, Result, ensure};

use crate::project::{cargo, libraries, output};
use crate::release;

pub(crate) fn run(revision: &str) -> Result<()> {
    output(&mut cargo(&["semver-checks", "--version"]))
        .context("this needs `cargo install --locked cargo-semver-checks`")?;
    // No release may break, whatever its version number says.
    let mut check = cargo(&["semver-checks", "--release-type", "minor", "--all-features"]);
    check.args(["--baseline-rev", revision]);
    let released = release::source(revision)?;
    for library in libraries()?.iter().filter(|it| !it.is_macro) {
        // Each crate's folder has its name.
        if released.join(&library.name).is_dir() {
            check.args(["--package", &library.name]);
        } else {
            println!("{} is newer than {revision}", library.name);
        }
    }
    ensure!(check.status()?.success(), "programs written against {revision} could break");
    Ok(())
}
