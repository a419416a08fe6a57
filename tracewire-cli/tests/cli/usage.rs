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
