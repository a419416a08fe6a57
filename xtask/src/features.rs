//! Builds each library with no features, and with each feature alone.

use anyhow::Result;

use crate::project::{cargo, libraries, output};

pub(crate) fn run() -> Result<()> {
    for library in libraries()? {
        let named = library.features.iter().map(String::as_str).filter(|it| *it != "default");
        for feature in [""].into_iter().chain(named) {
            let mut clippy = cargo(&["clippy", "--no-default-features", "--features", feature]);
            output(clippy.args(["--package", &library.name, "--", "--deny", "warnings"]))?;
        }
        println!("ok    {}", library.name);
    }
    Ok(())
}
