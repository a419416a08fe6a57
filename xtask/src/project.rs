//! Where things are, and how to run them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// The top of the repository.
pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap_or(Path::new("."))
}

/// Cargo's output directory.
pub(crate) fn target() -> PathBuf {
    env::var_os("CARGO_TARGET_DIR").map_or_else(|| root().join("target"), PathBuf::from)
}

/// A directory under `target` that outlives the run.
pub(crate) fn cache(name: &str) -> Result<PathBuf> {
    let path = target().join("xtask").join(name);
    fs::create_dir_all(&path).with_context(|| format!("cannot create {}", path.display()))?;
    Ok(path)
}

/// A path in the material that lies beside the repository: the corpus and the judges' scripts.
pub(crate) fn shared(path: &str) -> Result<PathBuf> {
    let path = root().join("../shared").join(path);
    path.canonicalize().with_context(|| format!("{} is needed", path.display()))
}

pub(crate) fn command(program: impl AsRef<OsStr>, args: &[&dyn AsRef<OsStr>]) -> Command {
    let mut command = Command::new(program);
    command.args(args);
    command
}

/// Cargo, run at the top of the repository.
pub(crate) fn cargo(args: &[&str]) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.args(args).current_dir(root());
    command
}

/// Builds the optimised `tracewire` and returns its path.
pub(crate) fn build_tracewire() -> Result<PathBuf> {
    output(&mut cargo(&["build", "--release", "--package", "tracewire-cli"]))?;
    Ok(target().join("release/tracewire"))
}

/// Builds an optimised example of `package` and returns its path.
pub(crate) fn build_example(package: &str, name: &str) -> Result<PathBuf> {
    output(&mut cargo(&["build", "--release", "--package", package, "--example", name]))?;
    Ok(target().join("release/examples").join(name))
}

/// Installs a Python package, without its dependencies, in a directory of its own, and returns that.
pub(crate) fn python_package(requirement: &str) -> Result<PathBuf> {
    let folder = cache("python")?;
    let path = folder.join(requirement);
    if !path.exists() {
        let draft = tempfile::tempdir_in(&folder)?;
        let into = draft.path().join("package");
        let mut pip = command("python3", &[&"-m", &"pip", &"install", &"--no-deps", &"--target"]);
        output(pip.arg(&into).arg(requirement))?;
        fs::rename(into, &path)?;
    }
    Ok(path)
}

/// Runs `command` and returns its standard output. It must succeed.
pub(crate) fn output(command: &mut Command) -> Result<Vec<u8>> {
    let done = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let errors = String::from_utf8_lossy(&done.stderr);
    ensure!(done.status.success(), "{command:?} ended with {}:\n{errors}", done.status);
    Ok(done.stdout)
}

/// The same as text.
pub(crate) fn text(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&output(command)?).into_owned())
}

/// A published crate that others can depend on.
pub(crate) struct Library {
    pub(crate) name: String,
    pub(crate) features: Vec<String>,
    /// The derives are used only through the crates that export them.
    pub(crate) is_macro: bool,
}

pub(crate) fn libraries() -> Result<Vec<Library>> {
    let workspace = output(&mut cargo(&["metadata", "--no-deps", "--format-version=1"]))?;
    let workspace: Value = serde_json::from_slice(&workspace)?;
    let packages = workspace["packages"].as_array().context("cargo lists no packages")?;
    let is_library = |package: &&Value| {
        package["publish"].is_null() && package["targets"][0]["kind"][0] != "bin"
    };
    let library = |package: &Value| {
        let features = package["features"].as_object()?.keys().cloned().collect();
        let is_macro = package["targets"][0]["kind"][0] == "proc-macro";
        Some(Library { name: package["name"].as_str()?.to_owned(), features, is_macro })
    };
    let libraries = packages.iter().filter(is_library).map(library);
    libraries.collect::<Option<_>>().context("cargo's list of packages has changed its form")
}
