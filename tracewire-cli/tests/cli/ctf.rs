use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Outcome, run, run_with_input};

const LTTNG: &str = "examples/lttng";

fn data(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(path)
}

fn read(path: impl AsRef<Path>) -> Vec<u8> {
    fs::read(path).expect("the fixture is there")
}

/// The output of a run that has nothing to complain of.
fn quiet(args: &[&str]) -> String {
    let Outcome { code, stdout, stderr } = run(args);
    assert_eq!((code, stderr.as_str()), (0, ""), "{args:?}");
    stdout
}

/// The README's example with each stream's one packet repeated, so that it fills many batches.
fn long_trace(edit: impl Fn(&mut Vec<u8>)) -> tempfile::TempDir {
    let (example, folder) =
        (data("../../..").join(LTTNG), tempfile::tempdir().expect("there is room"));
    for (name, times) in [("metadata", 1), ("chan_0", 700), ("chan_1", 500)] {
        let mut bytes = read(example.join(name)).repeat(times);
        if name == "chan_0" {
            edit(&mut bytes);
        }
        fs::write(folder.path().join(name), bytes).expect("the file is written");
    }
    folder
}

#[test]
fn the_example_prints_as_in_babeltrace2() {
    insta::assert_snapshot!(quiet(&["print", LTTNG]));
    assert_eq!(quiet(&["count", LTTNG]), "24\n");
    assert_eq!(quiet(&["check", LTTNG]), "24 events checked\n");
}

#[test]
fn text_options() {
    let options: [&[&str]; 7] = [
        &["--clock-date", "--clock-offset=86400"],
        &["--clock-seconds", "--no-delta"],
        &["--clock-cycles"],
        &["--names=all", "--fields=all"],
        &["--names=none", "--fields=loglevel"],
        &["--color=always"],
        &["--clock-offset=-2000000000"],
    ];
    let texts = options.map(|options| quiet(&[&["print", LTTNG, "--limit=2"], options].concat()));
    insta::assert_snapshot!(texts.join("\n").replace('\x1b', "^["));
}

#[test]
fn every_kind_of_field_as_text_and_as_json() {
    let [kinds, old] =
        ["ctf2-kinds", "ctf16"].map(|name| format!("tracewire-cli/tests/data/{name}"));
    let both = |path: &str| {
        quiet(&["print", path, "--limit=5"])
            + &quiet(&["convert", path, "--limit=5", "--to=jsonl", "-o-"])
    };
    insta::assert_snapshot!([both(&kinds), both(&old), both(LTTNG)].join("\n"));
}

#[test]
fn info_for_people_and_for_programs() {
    insta::assert_snapshot!(quiet(&["info", LTTNG]));
    let info: serde_json::Value = serde_json::from_str(&quiet(&["info", "--json", LTTNG])).unwrap();
    assert_eq!((&info["events"], &info["streams"][1]["name"]), (&24.into(), &"chan_1".into()));
}

#[test]
fn a_time_range_includes_both_ends() {
    let all = quiet(&["print", LTTNG, "--clock-seconds", "--no-delta"]);
    let lines: Vec<_> = all.lines().collect();
    let range = format!("--timerange={},{}", &lines[3][1..21], &lines[20][1..21]);
    assert_eq!(
        quiet(&["print", LTTNG, "--clock-seconds", "--no-delta", &range])
            .lines()
            .collect::<Vec<_>>(),
        lines[3..=20]
    );
    assert_eq!(quiet(&["count", LTTNG, &range]), "18\n");
    assert_eq!(quiet(&["count", LTTNG, "--end=+0s"]), "1\n");
    assert_eq!(run(&["count", "tracewire-cli/tests/data/ctf2-kinds", "--begin=1"]).code, 2);
}

#[test]
fn the_output_never_depends_on_jobs() {
    for seed in 0..3 {
        let folder = long_trace(|bytes| {
            (0..seed * 20).for_each(|hit| bytes[(hit * 17 + seed) * 4096 + hit * 13] ^= 0x55)
        });
        for command in [
            &["print", "."][..],
            &["convert", ".", "--to=jsonl", "-o-"],
            &["check", "."],
            &["print", ".", "--limit=9000"],
        ] {
            let [one, five] = ["--jobs=1", "--jobs=5"]
                .map(|jobs| run_with_input(folder.path(), &[command, &[jobs]].concat(), b""));
            assert!(
                (one.code, &one.stdout, &one.stderr) == (five.code, &five.stdout, &five.stderr),
                "{command:?}"
            );
            assert_eq!(one.code == 0, seed == 0);
        }
    }
}

#[test]
fn damage_is_reported_in_messages_exports_and_info() {
    let folder = long_trace(|bytes| bytes[4096] = 0);
    let run = |args: &[&str]| run_with_input(folder.path(), args, b"");
    let count = run(&["count", "."]);
    assert_eq!((count.code, count.stdout.as_str()), (3, "14388\n"));
    assert!(count.stderr.contains("error: ./chan_0: at offset 4096: "), "{}", count.stderr);
    assert_eq!(run(&["check", "."]).code, 1);
    let exported = run(&["convert", ".", "--to=jsonl", "-o-"]).stdout;
    let losses: Vec<_> =
        exported.lines().filter(|line| line.starts_with(r#"{"kind":"loss""#)).collect();
    assert!(losses.len() == 1 && losses[0].contains(r#""offset":4096,"bytes":4096"#), "{losses:?}");
    assert!(run(&["info", "."]).stdout.contains("skipped bytes 4096 to 8192"));
}

#[test]
fn info_does_not_count_a_skipped_trace_as_the_loss_of_another() {
    let folder = long_trace(|_| {});
    fs::create_dir(folder.path().join("broken")).unwrap();
    fs::write(folder.path().join("broken/metadata"), "/* CTF 1.8 */ trace {").unwrap();
    fs::write(folder.path().join("broken/stream"), [1; 64]).unwrap();
    let info = run_with_input(folder.path(), &["info", "--json", ".", "broken"], b"");
    assert!(info.code == 3 && info.stderr.contains("broken/metadata"), "{info:?}");
    assert!(info.stdout.contains(r#""events":14400,"loss_count":0,"#), "{info:?}");
}

#[test]
fn a_serial_capture_needs_its_metadata_and_after_a_banner_resync() {
    let capture = [b"boot\x1b[2J\r\n".to_vec(), read(data("serial/stream"))].concat();
    let run = |args: &[&str]| {
        run_with_input(&data("serial"), &[args, &["--metadata=metadata", "-"]].concat(), &capture)
    };
    let plain = run(&["count"]);
    assert!(plain.code == 3 && plain.stderr.contains("--resync"), "{plain:?}");
    let found = run(&["convert", "--resync", "--to=jsonl", "-o-"]);
    assert_eq!((found.code, found.stdout.matches(r#""guessed":true"#).count()), (3, 10));
}

#[test]
fn files_of_a_trace_can_be_named_by_themselves() {
    assert_eq!(quiet(&["count", "examples/lttng/chan_1"]), "12\n");
    assert_eq!(quiet(&["count", "examples/lttng/metadata"]), "24\n");
    assert_eq!(quiet(&["count", "examples/../examples/lttng", LTTNG]), "24\n");
    assert_eq!(
        quiet(&["check", "ctf-metadata/tests/data/kitchen-sink.tsdl"]),
        "0 events checked\n"
    );
    let bare = run_with_input(&data(""), &["count", "-"], &read(data("ctf16/stream")));
    assert!(bare.code == 1 && bare.stderr.contains("--metadata"), "{bare:?}");
}

#[test]
fn printed_metadata_of_either_version_reads_the_same_streams() {
    let folder = tempfile::tempdir().unwrap();
    for language in ["tsdl", "ctf2"] {
        let path = folder.path().join(language);
        fs::write(&path, quiet(&["metadata", LTTNG, "--to", language])).unwrap();
        assert_eq!(
            quiet(&["print", LTTNG, "--metadata", path.to_str().unwrap()]),
            quiet(&["print", LTTNG])
        );
    }
    let refused = run(&["metadata", "tracewire-cli/tests/data/ctf2-kinds", "--to=tsdl"]);
    assert!(refused.code == 1 && refused.stderr.contains("`event.fields.flag`"), "{refused:?}");
}

#[test]
fn text_from_a_trace_never_reaches_the_terminal_as_control_codes() {
    let folder = tempfile::tempdir().unwrap();
    let metadata = String::from_utf8(read(data("serial/metadata"))).unwrap();
    let metadata =
        metadata.replace("button", r#""\033[2J"; odd = "ESC""#) + r#"env { hostname = "ESC"; };"#;
    fs::write(folder.path().join("metadata"), metadata.replace("ESC", "\x1b[1m")).unwrap();
    fs::write(folder.path().join("stream"), &read(data("serial/stream"))[..20]).unwrap();
    for command in ["print", "info"] {
        let outcome = run_with_input(folder.path(), &[command, "."], b"");
        assert_eq!(outcome.code, 3, "{outcome:?}");
        assert!(
            outcome.stdout.contains("[2J") && !(outcome.stdout + &outcome.stderr).contains('\x1b')
        );
    }
}
