//! An output appears whole or not at all.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::made_up::stdout;

/// The files below `path`, without the hidden drafts that a kill can leave.
fn contents(path: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let Ok(entries) = fs::read_dir(path) else {
        return [(path.to_owned(), fs::read(path).expect("it is a file"))].into();
    };
    let shown = entries.flatten().filter(|it| !it.file_name().to_string_lossy().starts_with('.'));
    shown.flat_map(|entry| contents(&entry.path())).collect()
}

/// A limit on the size of files fails a write as a full disk does, or else kills the process there.
#[test]
fn a_full_disk_or_a_kill_leaves_the_earlier_output() {
    let input =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../apitrace-fmt/tests/fixtures/triangle.trace");
    for target in ["jsonl", "fxt", "chrome", "parquet", "csv", "ctf", "ctf2", "apitrace"] {
        let folder = tempfile::tempdir().unwrap();
        stdout(folder.path(), &format!("convert {input} --limit 1 --to {target} -o earlier"));
        let before = contents(folder.path());
        for (setup, code) in [("trap '' XFSZ", Some(1)), ("ulimit -c 0", None)] {
            for output in ["earlier", "new"] {
                let mut shell = Command::new("sh");
                shell.args(["-c", &format!("{setup}; ulimit -f 1; exec \"$@\""), "sh"]);
                shell.args([env!("CARGO_BIN_EXE_tracewire"), "convert", input, "--force"]);
                let done = shell.args(["--to", target, "-o", output]).current_dir(&folder).output();
                assert_eq!(done.unwrap().status.code(), code, "{target}");
                assert!(contents(folder.path()) == before, "{target}");
            }
            assert!(code.is_none() || fs::read_dir(&folder).unwrap().count() == 1, "{target}");
        }
    }
}
