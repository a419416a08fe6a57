//! An output appears whole or not at all, and harms nothing.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::tempdir;

use crate::made_up::{run_in, stdout};
use crate::packets::{self, put};
use crate::support::run_with_input;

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
        // As CSV, each table of the other input is smaller than the limit.
        let input = if target == "csv" {
            concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/lttng")
        } else {
            input
        };
        let folder = tempdir().unwrap();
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

#[test]
fn force_replaces_only_what_an_export_wrote() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    packets::write(&folder.join("t"));
    packets::write(&folder.join("recordings/monday"));
    let header: &[u8] = b"time,event,cpu_id,n\n";
    put(
        folder,
        &[("mine/losses.csv", b"a,b\n"), ("mine/2025/q1.csv", header), ("thesis/metadata", b"x")],
    );
    let before = contents(folder);
    for (target, output) in
        [("csv", "mine"), ("ctf", "thesis"), ("ctf", "recordings"), ("ctf", "recordings/monday")]
    {
        assert_eq!(
            run_in(folder, &format!("convert t --to {target} -o {output} --force")).code,
            1,
            "{output}"
        );
        assert!(contents(folder) == before, "{output}");
    }
    for target in ["csv", "parquet"] {
        stdout(folder, &format!("convert t --to {target} -o {target}"));
        let [table, kept, backup] = ["app-tick", "kept", "app-tick~monday"]
            .map(|it| folder.join(target).join(it).with_extension(target));
        fs::copy(&table, &kept).and_then(|_| fs::copy(&table, &backup)).unwrap();
        let again = run_in(
            folder,
            &format!("convert t --to {target} -o {target} --force --event app:list"),
        );
        assert!(again.code == 0 && again.stderr.contains("kept"), "{again:?}");
        assert!(kept.exists() && backup.exists() && !table.exists());
    }
}

#[test]
fn force_replaces_a_csv_export_without_a_list_as_the_first_release_wrote_it() {
    let folder = tempdir().unwrap();
    packets::write(&folder.path().join("t"));
    stdout(folder.path(), "convert t --to csv -o out");
    fs::remove_file(folder.path().join("out/.tracewire-tables")).unwrap();
    stdout(folder.path(), "convert t --to csv -o out --force --event app:list");
    assert_eq!(contents(&folder.path().join("out")).len(), 1);
}

/// In a copy, the user's files arrive at the same time as the tables.
#[test]
fn force_keeps_other_files_in_a_copy_of_an_export_without_a_list() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    packets::write(&folder.join("t"));
    stdout(folder, "convert t --to csv -o first");
    let [table, losses] =
        ["first/app-tick.csv", "first/losses.csv"].map(|it| fs::read(folder.join(it)).unwrap());
    put(folder, &[("out/mine.csv", b"x,y\n1,2\n"), ("out/slow.csv", &table)]);
    put(folder, &[("out/losses.csv", &losses)]);
    for file in ["out/mine.csv", "out/slow.csv", "out/losses.csv"] {
        fs::File::open(folder.join(file)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    let done = run_in(folder, "convert t --to csv -o out --force");
    for file in ["out/mine.csv", "out/slow.csv"] {
        assert!(done.code == 0 && done.stderr.contains(file), "{done:?}");
        assert!(folder.join(file).exists());
    }
}

#[test]
fn a_shard_does_not_replace_one_of_another_format() {
    let folder = tempdir().unwrap();
    packets::write(&folder.path().join("t"));
    stdout(folder.path(), "convert t --to parquet -o out --shard 1/1");
    let before = contents(folder.path());
    let done = run_in(folder.path(), "convert t --to csv -o out --shard 1/1");
    assert!(done.code == 1 && done.stderr.contains("--force replaces it"), "{done:?}");
    assert!(contents(folder.path()) == before);
}

#[test]
fn a_replaced_file_keeps_its_permissions() {
    let folder = tempdir().unwrap();
    packets::write(&folder.path().join("t"));
    for (target, file) in
        [("jsonl", "jsonl"), ("csv", "csv/app-tick.csv"), ("ctf", "ctf/stream_00000")]
    {
        let command = format!("convert t --to {target} -o {target} --force");
        stdout(folder.path(), &command);
        fs::set_permissions(folder.path().join(file), fs::Permissions::from_mode(0o600)).unwrap();
        stdout(folder.path(), &command);
        assert_eq!(
            folder.path().join(file).metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
    }
}

#[test]
fn no_output_replaces_what_the_run_reads() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    packets::write(&folder.join("t"));
    put(
        folder,
        &[
            ("m", packets::METADATA.as_bytes()),
            ("key", &[b'0'; 32]),
            ("calls", b"1-5"),
            ("map", include_bytes!("../../../xray-fdr/tests/fixtures/map.yaml")),
            ("elsewhere", &packets::stream(2, 3, 1)),
        ],
    );
    symlink("../elsewhere", folder.join("t/c")).unwrap();
    symlink("t/a", folder.join("link")).unwrap();
    let before = contents(folder);
    let commands = [
        "t/a -o t/metadata",
        "t/a -o t/b",
        "t/metadata -o t/a",
        "t -o link",
        "t -o elsewhere",
        "t/a --metadata m -o m",
        "t --key-file key -o key",
        "@xray-fdr/tests/fixtures/basic.xray --binary map -o map",
    ];
    for command in commands {
        let outcome = run_in(folder, &format!("convert {command} --to jsonl --force"));
        assert!(outcome.stderr.contains("would replace an input"), "{command}: {}", outcome.stderr);
    }
    let trace =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../apitrace-fmt/tests/fixtures/triangle.trace");
    let trim = ["apitrace", "trim", trace, "--calls", "@calls", "-o", "calls", "--force"];
    assert_eq!(run_with_input(folder, &trim, b"").code, 1);
    assert!(contents(folder) == before);
    assert!(run_in(folder, "convert t -o t/out.jsonl").stderr.contains("inside the input"));
}

#[test]
fn shards_share_a_folder_only_with_their_own_kind() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    ["t", "same", "other"].iter().for_each(|name| packets::write(&folder.join(name)));
    put(folder, &[("other/b", &packets::stream(1, 2, 3))]);
    let code =
        |arguments: &str| run_in(folder, &format!("convert --to parquet --force {arguments}")).code;
    assert_eq!([code("t -o whole"), code("t -o whole --shard 1/1")], [0, 1]);
    assert_eq!(code("t -o parts --shard 1/2"), 0);
    for stranger in ["other", "t --event app:tick", "t --clock-offset 1", "t --end +1s"] {
        assert_eq!(code(&format!("{stranger} -o parts --shard 2/2")), 1, "{stranger}");
    }
    for fellow in ["./t/", "t/metadata --jobs 1", "same"] {
        assert_eq!(code(&format!("{fellow} -o parts --shard 2/2")), 0, "{fellow}");
    }
}

#[test]
fn an_output_goes_where_a_dot_or_a_link_leads() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    packets::write(&folder.join("t"));
    for (target, file) in [("csv", "app-tick.csv"), ("ctf", "metadata")] {
        let [here, there, link] =
            ["here", "there", "link"].map(|it| folder.join(format!("{it}-{target}")));
        [&here, &there].iter().for_each(|it| fs::create_dir(it).unwrap());
        symlink(&there, &link).unwrap();
        let inode = here.metadata().unwrap().ino();
        stdout(&here, &format!("convert ../t --to {target} -o ."));
        stdout(folder, &format!("convert t --to {target} -o link-{target}"));
        assert!(here.join(file).exists() && there.join(file).exists() && link.is_symlink());
        assert_eq!(here.metadata().unwrap().ino(), inode);
    }
    symlink("/dev/stdout", folder.join("out")).unwrap();
    symlink("new", folder.join("dangling")).unwrap();
    stdout(folder, "convert t --to jsonl -o dangling");
    assert_eq!(
        stdout(folder, "convert t --to jsonl -o out"),
        fs::read_to_string(folder.join("new")).unwrap()
    );
    assert!(folder.join("out").is_symlink() && folder.join("dangling").is_symlink());
}

#[test]
fn an_export_that_appears_meanwhile_is_kept() {
    for target in ["jsonl", "csv", "ctf"] {
        let folder = tempdir().unwrap();
        packets::write(&folder.path().join("t"));
        let mut command = Command::new(env!("CARGO_BIN_EXE_tracewire"));
        command.args(["convert", "-", "--metadata", "t/metadata", "-o", "out", "--to", target]);
        command.current_dir(&folder).stdin(Stdio::piped()).stderr(Stdio::piped());
        let mut slow = command.spawn().unwrap();
        slow.stdin.as_ref().unwrap().write_all(&packets::stream(0, 1, 3)).unwrap();
        while fs::read_dir(&folder).unwrap().count() == 1 {
            assert!(slow.try_wait().unwrap().is_none(), "{target}");
            std::thread::yield_now();
        }
        stdout(folder.path(), &format!("convert t --to {target} -o out"));
        let before = contents(folder.path());
        assert_eq!(slow.wait_with_output().unwrap().status.code(), Some(1), "{target}");
        assert!(contents(folder.path()) == before, "{target}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_signal_leaves_no_hidden_file() {
    let folder = tempdir().unwrap();
    put(folder.path(), &[("m", packets::METADATA.as_bytes())]);
    for (target, signal) in [("jsonl", 15), ("parquet", 2), ("ctf", 15)] {
        let mut command = Command::new("env");
        // A test that runs in the background has SIGINT ignored, which the command would respect.
        command.args(["--default-signal", env!("CARGO_BIN_EXE_tracewire"), "convert", "-"]);
        command.args(["--metadata", "m", "-o", "out", "--to", target]);
        let mut child = command.current_dir(&folder).stdin(Stdio::piped()).spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        pipe.write_all(&packets::stream(0, 1, 3)).unwrap();
        while fs::read_dir(&folder).unwrap().count() == 1 {
            assert!(child.try_wait().unwrap().is_none(), "{target}");
            std::thread::yield_now();
        }
        let kill = format!("kill -{signal} {}", child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1, "{target}");
    }
}
