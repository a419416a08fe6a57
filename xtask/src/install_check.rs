//! Installs the project in each way that a user can, outside the checkout, and runs its main job.

use std::ffi::OsStr;
use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::choose;
use crate::project::{cache, cargo, command, libraries, output, root, target, text};

type Group = fn(&Path) -> Result<()>;

const GROUPS: &[(&str, Group)] = &[("crates", crates), ("wheel", wheel)];

pub(crate) fn run(groups: &[String]) -> Result<()> {
    choose(GROUPS, groups)?.iter().try_for_each(|(_, group)| group(tempfile::tempdir()?.path()))
}

/// Leaves the wheel in `target/xtask/dist`, where `.ci/python` tests it.
fn wheel(scratch: &Path) -> Result<()> {
    output(&mut command("python3", &[&"-m", &"venv", &scratch.join("venv")]))?;
    let run = |program: &str, args: &[&dyn AsRef<OsStr>]| {
        let mut run = command(scratch.join("venv/bin").join(program), args);
        // In this profile and folder, the builds reuse the dependencies of the workspace's tests.
        run.env("MATURIN_PEP517_ARGS", "--profile dev")
            .env("CARGO_TARGET_DIR", path::absolute(target())?);
        // pip unpacks the sources to a new place each time, so an incremental build gains nothing.
        output(run.env("CARGO_INCREMENTAL", "0").current_dir(scratch))
    };
    let install_and_read = |source: &dyn AsRef<OsStr>| {
        const READ: &str = "import sys, tracewire; assert tracewire.open(sys.argv[1]).tables()";
        run("pip", &[&"install", &"--no-compile", source])?;
        run("python", &[&"-c", &READ, &root().join("examples/lttng")])?;
        run("pip", &[&"uninstall", &"--yes", &"tracewire"])
    };
    let dist = path::absolute(cache("dist")?)?;
    let built = |ending: &str| {
        let mut files = fs::read_dir(&dist)?.flatten().map(|entry| entry.path());
        files.find(|it| it.extension() == Some(ending.as_ref())).context("nothing was built")
    };
    fs::remove_dir_all(&dist)?;
    run("pip", &[&"install", &"maturin"])?;
    run(
        "maturin",
        &[&"sdist", &"--manifest-path", &root().join("python/Cargo.toml"), &"--out", &dist],
    )?;
    run("pip", &[&"wheel", &"--no-deps", &"--no-cache-dir", &"--wheel-dir", &dist, &built("gz")?])?;
    install_and_read(&built("whl")?)?;
    println!("ok    pip install, of the wheel that the source archive builds");
    install_and_read(&format!("git+file://{}#subdirectory=python", root().display()))?;
    println!("ok    pip install from git, of the latest commit");
    Ok(())
}

fn crates(scratch: &Path) -> Result<()> {
    let trace = root().join("examples/lttng");

    let url = format!("file://{}", root().display());
    install(scratch, "from-git", &["--locked", "--git", &url, "tracewire-cli"], &trace)?;
    println!("ok    cargo install --git, of the latest commit");

    let archives = unpack_archives(scratch)?;
    let cli = archives.join("tracewire-cli");
    install(scratch, "from-archives", &["--path", &cli.to_string_lossy()], &trace)?;
    println!("ok    cargo install, of the packaged archives");

    for library in libraries()?.iter().filter(|it| !it.is_macro) {
        use_alone(scratch, &archives, &library.name).with_context(|| library.name.clone())?;
        println!("ok    a crate that depends only on {}", library.name);
    }
    Ok(())
}

/// Cargo in `folder`. Only its output goes to the checkout, so that a second run is quick.
fn cargo_in(folder: &Path, args: &[&str]) -> Result<Command> {
    let mut cargo = cargo(args);
    cargo.current_dir(folder).env("CARGO_TARGET_DIR", cache("install")?);
    Ok(cargo)
}

fn install(scratch: &Path, name: &str, source: &[&str], trace: &Path) -> Result<()> {
    // Optimising would prove nothing more, and take four times as long.
    output(cargo_in(scratch, &["install", "--debug", "--root", name])?.args(source))?;
    let program = scratch.join(name).join("bin/tracewire");
    let printed = text(command(program, &[&"print", &trace]).current_dir(scratch))?;
    ensure!(printed.contains("sample:tick"), "the installed command prints:\n{printed}");
    Ok(())
}

/// Packages the workspace, and lets the archives stand in for the registry's below `scratch`.
fn unpack_archives(scratch: &Path) -> Result<PathBuf> {
    let (folder, mut patches) = (scratch.join("archives"), String::new());
    let names: Vec<_> =
        libraries()?.into_iter().map(|it| it.name).chain(["tracewire-cli".into()]).collect();
    let mut package = cargo_in(root(), &["package", "--no-verify", "--allow-dirty"])?;
    output(package.args(names.iter().flat_map(|name| ["--package", name])))?;
    for name in names {
        let archive = format!("package/{name}-{}.crate", env!("CARGO_PKG_VERSION"));
        let (archive, into) = (cache("install")?.join(archive), folder.join(&name));
        fs::create_dir_all(&into)?;
        output(&mut command("tar", &[&"xzf", &archive, &"--strip-components=1", &"-C", &into]))?;
        for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
            ensure!(into.join(file).is_file(), "the archive of {name} lacks {file}");
        }
        patches += &format!("{name} = {{ path = {into:?} }}\n");
    }
    fs::create_dir(scratch.join(".cargo"))?;
    fs::write(scratch.join(".cargo/config.toml"), format!("[patch.crates-io]\n{patches}"))?;
    Ok(folder)
}

/// Runs the example on the library's front page as a new crate.
fn use_alone(scratch: &Path, archives: &Path, name: &str) -> Result<()> {
    let front_page = fs::read_to_string(archives.join(name).join("src/lib.rs"))?;
    let example = front_page.split("//! ```\n").nth(1).context("its front page has no example")?;
    let code = example.lines().map(|line| line.trim_start_matches("//!").trim_start_matches(" # "));
    // The condition is on a feature of the library, not of the new crate.
    let code = code.collect::<Vec<_>>().join("\n").replace("#[cfg(feature = \"ctf\")]", "");
    let program = format!("fn main() -> Result<(), impl std::fmt::Debug> {{\n{code}\n}}\n");

    let mut manifest = format!("[package]\nname = \"only-{name}\"\nedition = \"2024\"\n");
    manifest += &format!("[dependencies]\n{name} = {{ path = {:?} }}\n", archives.join(name));
    if code.contains("tempfile::") {
        manifest += "tempfile = \"3\"\n";
    }
    let folder = scratch.join(format!("only-{name}"));
    fs::create_dir_all(folder.join("src"))?;
    fs::write(folder.join("Cargo.toml"), manifest)?;
    fs::write(folder.join("src/main.rs"), program)?;
    output(&mut cargo_in(&folder, &["run"])?).map(drop)
}
