//! Names for addresses, on a recorded C++ program; see `data/profile/record.sh`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::made_up::{cells, count, run_in, stdout, trace};

const FOUND: &str = "--debug-info-target-prefix root --debug-info-dir root/debug";

fn data() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/profile")
}

/// A folder with the trace as `lttng`, and copies of `files` from the traced system in `root/opt`.
fn system_with(files: &[&str]) -> TempDir {
    let folder = tempdir().expect("there is a temporary folder");
    fs::create_dir_all(folder.path().join("root/opt")).expect("the folder is writable");
    let copy = |from: &str, to| fs::copy(data().join(from), folder.path().join(to));
    copy("lttng.tar.gz", "lttng").expect("it is there");
    for path in files.iter().map(|name| format!("root/opt/{name}")) {
        fs::copy(data().join(&path), folder.path().join(&path)).expect("it is there");
    }
    folder
}

fn span_names(folder: &Path, command: &str) -> Vec<String> {
    let mut names = cells(folder, command, "name");
    names.sort();
    names.dedup();
    names
}

#[test]
fn the_text_is_babeltrace2s() {
    let ours = stdout(&data(), &format!("print lttng.tar.gz --clock-gmt --debug-info {FOUND}"));
    // babeltrace2 follows only a debug link that is in the trace, and this one was added later.
    let found = "func = \"plugin_step+0\", src = \"plugin.cpp:4\"";
    assert_eq!(ours.matches(found).count(), 2);
    let theirs = fs::read_to_string(data().join("babeltrace2.txt")).unwrap();
    assert_eq!(ours.replace(found, "func = \"\", src = \"\""), theirs);
}

#[test]
fn the_text_follows_the_options_for_names_and_paths() {
    let first = |options| {
        stdout(&data(), &format!("print lttng.tar.gz {FOUND} -e *func_entry --limit 1 {options}"))
    };
    assert!(first("--names none").contains("\"work+0\", \"app.cpp:44\" } }, { 0x"));
    let full = first("--debug-info-full-path");
    assert!(full.contains("{ bin = \"root/opt/app+0x") && full.contains("\"/src/app.cpp:44\""));
}

#[test]
fn a_followed_trace_has_the_same_debug_info() {
    let folder = system_with(&["libgeometry.so"]);
    let archive = fs::File::open(data().join("lttng.tar.gz")).unwrap();
    tar::Archive::new(flate2::read::GzDecoder::new(archive))
        .unpack(folder.path().join("live"))
        .unwrap();
    let print = "print live --debug-info-target-prefix root -e *func_entry --limit 10";
    let text = stdout(folder.path(), &format!("{print} --follow --follow-delay=0"));
    assert!(text.contains("func = \"area"), "{text}");
    assert_eq!(text, stdout(folder.path(), print));
}

#[test]
fn spans_have_the_names_and_the_counts_that_the_program_kept() {
    let command = format!("stats lttng.tar.gz --by span -e *func_* {FOUND}");
    let mut rows = cells(&data(), &command, "name spans");
    rows.retain(|row| !row.ends_with(" 0"));
    rows.sort();
    let kept = fs::read_to_string(data().join("counts.tsv")).unwrap().replace('\t', " ");
    let mut kept = Vec::from_iter(kept.lines());
    kept.sort_unstable();
    assert_eq!(rows, kept);

    let timeline = stdout(&data(), &format!("convert lttng.tar.gz --to chrome -o - {FOUND}"));
    assert!(timeline.contains("\"Parser::parse(unsigned int)\""), "{timeline}");
    let stacks = stdout(&data(), &format!("flame lttng.tar.gz --weight count {FOUND}"));
    let deepest = ";work(void*);unsigned int render<2>(unsigned int);plugin_step;\
                   geometry::area(unsigned int, unsigned int);geometry::clamp(unsigned int) 2\n";
    assert!(stacks.contains(deepest), "{stacks}");
}

#[test]
fn older_commands_keep_addresses_unless_asked() {
    let outcome = run_in(&data(), "stats lttng.tar.gz --by span -e *func_*");
    assert!(outcome.stdout.contains("0x") && !outcome.stderr.contains("no name"), "{outcome:?}");
    assert!(!stdout(&data(), "convert lttng.tar.gz --to jsonl -o -").contains("debug_info"));
}

#[test]
fn exports_and_filters_have_the_fields() {
    let lines = stdout(&data(), &format!("convert lttng.tar.gz --to jsonl -o - -e *entry {FOUND}"));
    let first: Value = serde_json::from_str(lines.lines().next().unwrap()).unwrap();
    let info = &first["context"]["debug_info"];
    assert_eq!((&info["func"], &info["src"]), (&json!("work+0"), &json!("app.cpp:44")));
    assert_eq!(count(&data(), &format!("lttng.tar.gz {FOUND} -w debug_info.func=='clamp+0'")), 12);

    let out = tempdir().unwrap();
    let into = out.path().join("tables");
    stdout(&data(), &format!("convert lttng.tar.gz --to csv -o {} {FOUND}", into.display()));
    let tables = fs::read_dir(into).unwrap().map(|entry| entry.unwrap().path());
    let entries = tables.filter(|path| path.to_string_lossy().contains("func_entry"));
    let entries = String::from_iter(entries.map(|path| fs::read_to_string(path).unwrap()));
    assert_eq!(entries.matches("geometry.cpp:6").count(), 6, "{entries}");
}

#[test]
fn an_address_without_a_file_stays_an_address_with_one_note() {
    let folder = system_with(&["libgeometry.so"]);
    let command = "spans lttng --debug-info-target-prefix root";
    let names = span_names(folder.path(), command);
    assert_eq!(names.iter().filter(|name| name.starts_with("0x")).count(), 4, "{names:?}");
    assert_eq!(names.iter().filter(|name| name.starts_with("geometry::")).count(), 2);
    let notes = run_in(folder.path(), command).stderr;
    assert_eq!(notes.matches("have no name").count(), 1, "{notes}");
    assert!(notes.contains("root/opt/libplugin.so") && notes.contains("--binary"), "{notes}");
}

#[test]
fn a_given_binary_is_matched_by_its_build_id() {
    let folder = system_with(&[]);
    fs::copy(data().join("root/opt/libgeometry.so"), folder.path().join("renamed")).unwrap();
    let names = span_names(folder.path(), "spans lttng --binary renamed");
    assert!(names.contains(&"geometry::clamp(unsigned int)".to_owned()), "{names:?}");
}

#[test]
fn another_build_is_never_used() {
    let folder = system_with(&["libplugin.so"]);
    let opt = folder.path().join("root/opt");
    fs::copy(data().join("root/opt/libgeometry.so"), opt.join("app")).unwrap();
    fs::rename(opt.join("libplugin.so"), opt.join("libgeometry.so")).unwrap();
    let command = "spans lttng --debug-info-target-prefix root";
    assert!(span_names(folder.path(), command).iter().all(|name| name.starts_with("0x")));
    let notes = run_in(folder.path(), command).stderr;
    assert!(notes.contains("root/opt/app is not used: its build id is "), "{notes}");
}

#[test]
fn a_cut_or_foreign_binary_is_refused() {
    let folder = system_with(&[]);
    let whole = fs::read(data().join("root/opt/libgeometry.so")).unwrap();
    for (bytes, why) in [(&whole[..900], "cut or damaged"), (b"MZ\x90\0", "no ELF file")] {
        fs::write(folder.path().join("given"), bytes).unwrap();
        let outcome = run_in(folder.path(), "spans lttng --binary given");
        assert_eq!(outcome.code, 1);
        assert!(outcome.stderr.contains("given") && outcome.stderr.contains(why), "{outcome:?}");

        // One that the trace names costs only its own names.
        fs::write(folder.path().join("root/opt/app"), bytes).unwrap();
        let outcome = run_in(folder.path(), "spans lttng --debug-info-target-prefix root");
        assert!(outcome.code == 0 && outcome.stderr.contains(why), "{outcome:?}");
    }
}

#[test]
fn firmware_is_named_by_its_image() {
    let folder = trace(
        "10 0 func_entry_with_context callee=4119
         20 0 func_entry_with_context callee=4097
         30 0 func_exit_with_context callee=4097
         40 0 func_exit_with_context callee=4119
         50 0 other n=1",
    );
    let image = "--binary @tracewire-cli/tests/data/profile/thumb.elf";
    assert_eq!(cells(folder.path(), &format!("spans trace {image}"), "name"), ["tick", "idle"]);
    assert_eq!(cells(folder.path(), "spans trace", "name"), ["0x1001", "0x1017"]);
    let text = stdout(folder.path(), &format!("print trace {image}"));
    let expected = "{ cpu_id = 0, debug_info = { bin = \"thumb.elf@0x1017\", func = \"idle+0\", \
                    src = \"\" } }, { callee = 4119 }\n";
    assert!(text.contains(expected) && text.ends_with("{ cpu_id = 0 }, { n = 1 }\n"), "{text}");
}

#[test]
fn a_binary_that_names_nothing_gets_a_warning() {
    let folder = trace("10 0 other n=1");
    let outcome = run_in(folder.path(), "print trace --binary @xray-fdr/tests/fixtures/pie.elf");
    assert!(outcome.stderr.contains("--binary has no effect"), "{outcome:?}");
}

#[test]
fn each_xray_log_can_have_its_own_binary() {
    let folder = tempdir().unwrap();
    let fixtures = data().join("../../../../xray-fdr/tests/fixtures");
    for name in ["a", "b"] {
        fs::copy(fixtures.join("threads.xray"), folder.path().join(name)).unwrap();
    }
    let map = fs::read_to_string(fixtures.join("map.yaml")).unwrap();
    fs::write(folder.path().join("b.yaml"), map.replace("handle(", "answer(")).unwrap();
    let command = "diff a b --binary a=@xray-fdr/tests/fixtures/map.yaml --binary b=b.yaml";
    let rows = cells(folder.path(), command, "name a_count b_count");
    let row = |name| rows.iter().find(|row| row.starts_with(name)).unwrap();
    assert!(row("handle(").ends_with(" 0") && row("answer(").contains(") 0 "), "{rows:?}");

    let stray = run_in(folder.path(), "print a --binary c=b.yaml");
    assert!(stray.code == 2 && stray.stderr.contains("no such input"), "{stray:?}");
}
