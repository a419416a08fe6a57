//! The commands that the README and the manual show.
#![cfg(unix)]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::made_up::{stdout, write};

/// The names that examples use, and what stands in for each.
const INPUTS: &[(&str, &str)] = &[
    ("before", "examples/lttng"),
    ("after", "examples/lttng"),
    ("app.trace", "apitrace-fmt/tests/fixtures/triangle.trace"),
    ("big", "examples/lttng"),
    ("calls", "examples/zephyr"),
    ("ros2", "examples/lttng"),
    ("ust", "examples/lttng"),
    ("firmware.tsdl", "examples/build-script/kernel.tsdl"),
    ("capture.bin", "examples/build-script/capture.bin"),
    ("run.xray", "xray-fdr/tests/fixtures/threads.xray"),
    ("xray-log.server.x7Tq2c", "xray-fdr/tests/fixtures/threads.xray"),
    ("run2.xray", "xray-fdr/tests/fixtures/threads.xray"),
    ("app2", "xray-fdr/tests/fixtures/pie.elf"),
    ("app", "xray-fdr/tests/fixtures/pie.elf"),
    ("server", "xray-fdr/tests/fixtures/pie.elf"),
];

const EVENTS: &str = "1 0 syscall_exit_read ret=-4
    2000000 0 net:rx length=1500
    2000001 0 cache_miss path=/cart
    2000001 0 app:request id=1
    2000002 0 app:reply id=1";

#[test]
fn every_command_succeeds() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let pages = ["docs", "docs/guides"].map(|it| fs::read_dir(top.join(it)).unwrap());
    let pages = pages.into_iter().flatten().map(|entry| entry.unwrap().path());
    // `cargo xtask interop guides` runs this page on the public traces that it is about.
    let is_run =
        |it: &PathBuf| it.extension() == Some("md".as_ref()) && !it.ends_with("kernel-and-ros2.md");
    let mut count = 0;
    for page in pages.filter(is_run).chain([top.join("README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        for block in text.split("```sh\n").skip(1).filter_map(|it| it.split("```").next()) {
            let folder = tempfile::tempdir().unwrap();
            furnish(folder.path(), &top);
            for line in
                block.lines().filter(|line| !line.starts_with("cargo ") && !line.starts_with('#'))
            {
                let line = line.replace("/dev/ttyACM0", "capture.bin");
                let program = format!("tracewire() {{ \"$0\" \"$@\"; }}; {line}");
                let mut shell = Command::new("sh");
                shell.args(["-c", &program, env!("CARGO_BIN_EXE_tracewire")]);
                let done = shell.current_dir(&folder).output().unwrap();
                assert!(done.status.success(), "{line}\n{}", String::from_utf8_lossy(&done.stderr));
                count += 1;
            }
        }
    }
    assert!(count > 20, "only {count} commands were found");
}

fn furnish(folder: &Path, top: &Path) {
    for (name, source) in INPUTS {
        std::os::unix::fs::symlink(top.join(source), folder.join(name)).expect("it is new");
    }
    for name in ["kernel", "out"] {
        write(folder, EVENTS);
        fs::rename(folder.join("trace"), folder.join(name)).expect("it is new");
    }
    stdout(folder, "convert kernel -o app.fxt");
}
