use crate::support::run;

#[test]
fn wrong_usage_exits_with_2() {
    for args in [
        &["count"][..],
        &["count", "x", "--begin", "soon"],
        &["count", "x", "--set-limit", "nonsense=1"],
        &["convert", "x", "-o", "out.unknown"],
    ] {
        let outcome = run(args);
        assert_eq!((outcome.code, outcome.stdout.as_str()), (2, ""), "{args:?}");
    }
}

#[test]
fn what_is_no_trace_exits_with_1_and_is_named() {
    for (path, cause) in
        [("missing", "No such file"), ("LICENSE-MIT", "not a trace"), ("-", "empty")]
    {
        let outcome = run(&["count", path]);
        assert_eq!(outcome.code, 1);
        assert!(outcome.stderr.contains(cause), "{}", outcome.stderr);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let outcome = run(&["convert", "examples/lttng", "--to=jsonl", "-o", "/dev/full"]);
    assert!(outcome.code == 1 && outcome.stderr.contains("No space left"), "{outcome:?}");
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/lttng");
    for jobs in ["--jobs=1", "--jobs=3"] {
        let (_, closed) = std::io::pipe().unwrap();
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_tracewire"));
        let output = command.args(["print", example, jobs]).stdout(closed).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
    }
}

#[test]
fn help_leads_with_an_example_and_ends_with_the_options_of_single_formats() {
    let help = run(&["stats", "--help"]).stdout;
    let parts =
        ["tracewire stats kernel/", "Usage:", "--by <", "--where <", "--jobs <", "--resync"];
    let places = parts.map(|part| help.find(part).unwrap_or_else(|| panic!("{part} in {help}")));
    assert!(places.is_sorted(), "{help}");
    for args in [&["stats", "-h"][..], &["xray", "account", "--help"]] {
        let help = run(args).stdout;
        assert!(help.contains("--binary") && !help.contains("--resync"), "{help}");
    }
}

#[test]
fn each_command_has_a_manual_page() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(run(&["man", folder.path().join("man1").to_str().unwrap()]).code, 0);
    let page = |name| std::fs::read_to_string(folder.path().join("man1").join(name)).unwrap();
    assert!(page("tracewire.1").contains("Exit codes"));
    let flame = page("tracewire-flame.1");
    assert!(flame.contains(r"\-\-weight") && flame.contains("tracewire flame ust/"), "{flame}");
    assert!(page("tracewire-xray-account.1").contains(r"\-\-top"));
}
