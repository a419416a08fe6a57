//! Nothing goes by in silence.

use std::fs;

use fuchsia_trace::write::{Options, Writer};
use fuchsia_trace::{EventKind, Numbering, Thread};
use tempfile::tempdir;

use crate::made_up::{fxt, run_in, stdout};
use crate::packets::{self, METADATA, packet, put};

#[test]
fn a_selection_or_an_option_without_effect_is_named() {
    let folder = tempdir().unwrap();
    packets::write(&folder.path().join("ctf"));
    put(
        folder.path(),
        &[
            ("fxt", &fxt([(EventKind::Instant(None), 1, "draw")])),
            ("xray", include_bytes!("../../../xray-fdr/tests/fixtures/basic.xray")),
            ("gl", include_bytes!("../../../apitrace-fmt/tests/fixtures/triangle.trace")),
            ("key", &[b'0'; 32]),
        ],
    );
    let commands = [
        "count ctf --event app:tik --event app:l*",
        "count ctf fxt --event drew",
        "count ctf --event app:tick --where length==1",
        "count ctf --where tid==1",
        "count gl ctf --where widht>1",
        "apitrace stats gl --event glClaer",
        "xray account xray --event main",
        "count fxt --resync --ring --clock-offset 1 --binary xray --calls 1",
        "count ctf --resync --key-file key --fxt-2018 --set-limit chunk-bytes=1",
        "count gl --offset gl=1s",
        "xray stacks xray --stream-intersection",
        "print fxt --clock-seconds --thread-ids",
        "convert ctf --to jsonl -o - --counter app:* --span a:b",
        "convert ctf --to chrome -o - --counter app:tock --lossless",
        // These have nothing to say.
        "count ctf --event app:list",
        "count ctf fxt --event draw --fxt-2018 --clock-offset 1",
        "count ctf fxt --event draw --shard 1/2",
        "count gl ctf --where width>1",
    ];
    let show = |command: &str| {
        let outcome = run_in(folder.path(), command);
        assert_eq!(outcome.code, 0, "{command}: {}", outcome.stderr);
        format!("$ {command}\n{}", outcome.stderr)
    };
    insta::assert_snapshot!(commands.map(show).concat());
}

#[test]
fn an_incomplete_copy_is_noticed() {
    let folder = tempdir().unwrap();
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/lttng/");
    let copy = |trace: &str, files: &[&str]| {
        for file in files {
            let bytes = fs::read(format!("{example}{file}")).unwrap();
            put(&folder.path().join(trace), &[(file, &bytes)]);
        }
    };
    copy("gone", &["metadata", "chan_0", "index/chan_0.idx", "index/chan_1.idx"]);
    copy("empty", &["metadata", "chan_0", "index/chan_0.idx", "index/chan_1.idx"]);
    put(folder.path(), &[("empty/chan_1", b"")]);
    copy("two/a", &["metadata", "chan_0"]);
    copy("two/b", &["chan_1"]);
    for (trace, wanted) in [
        ("gone", "chan_1: it is not there"),
        ("empty", "chan_1: it lacks"),
        ("two", "two/b: it holds CTF streams"),
    ] {
        let errors = run_in(folder.path(), &format!("count {trace}")).stderr;
        assert!(errors.contains(wanted), "{trace}: {errors}");
    }
}

#[test]
fn bytes_after_an_apitrace_file_are_reported_in_every_container() {
    let folder = tempdir().unwrap();
    for container in ["snappy", "gzip", "brotli", "zstd"] {
        let repack =
            format!("apitrace repack @apitrace-fmt/tests/fixtures/triangle.trace --{container}");
        stdout(folder.path(), &format!("{repack} -o {container}"));
        let bytes = fs::read(folder.path().join(container)).unwrap();
        for tail in [&bytes[..], b"some text"] {
            put(folder.path(), &[("long", &[&bytes, tail].concat())]);
            let outcome = run_in(folder.path(), "count long");
            assert_eq!(outcome.stdout, stdout(folder.path(), &format!("count {container}")));
            assert!(outcome.stderr.contains("the file goes on"), "{container}: {}", outcome.stderr);
        }
    }
}

#[test]
fn the_numbers_of_2018_and_an_xray_profile_are_named() {
    let folder = tempdir().unwrap();
    let mut old =
        Writer::new(Vec::new(), Options::new().with_numbering(Numbering::Of2018)).unwrap();
    for time in [5000, 6000] {
        old.event(EventKind::AsyncBegin(7), time, Thread::new(1, 2), "", "load", &[]).unwrap();
    }
    put(
        folder.path(),
        &[("old", &old.finish().unwrap()), ("profile", &[&b"forpyarx"[..], &[1; 56]].concat())],
    );
    for command in ["count", "check", "print"] {
        let errors = run_in(folder.path(), &format!("{command} old")).stderr;
        assert_eq!(errors.matches("--fxt-2018").count(), 1, "{command}: {errors}");
    }
    assert_eq!(run_in(folder.path(), "check old --fxt-2018").stderr, "");
    for command in ["info", "xray account"] {
        assert!(
            run_in(folder.path(), &format!("{command} profile")).stderr.contains("profiling mode")
        );
    }
}

#[test]
fn info_counts_the_losses_of_every_rotated_chunk() {
    let uuid = "major = 1; uuid = \"00000000-0000-0000-0000-000000000001\";";
    let (folder, metadata) = (tempfile::tempdir().unwrap(), METADATA.replace("major = 1;", uuid));
    for (chunk, packet) in [("first", packet(0, 1, 0, 0)), ("second", packet(0, 1, 1, 7))] {
        put(&folder.path().join(chunk), &[("metadata", metadata.as_bytes()), ("a", &packet)]);
    }
    let info = run_in(folder.path(), "info --json .").stdout;
    assert!(info.contains(r#""events":12,"loss_count":1,"lost_events":7,"#), "{info}");
}

#[test]
fn info_gives_the_total_of_lost_events_and_stays_short() {
    let folder = tempdir().unwrap();
    let bytes = Vec::from_iter((0..501).flat_map(|number| packet(0, 1, number, 7 * number)));
    put(folder.path(), &[("t/metadata", METADATA.as_bytes()), ("t/a", &bytes)]);
    let info = stdout(folder.path(), "info t");
    assert!(info.replace(',', "").contains("3500") && info.lines().count() < 50, "{info}");
}
