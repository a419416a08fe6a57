use std::path::Path;

use serde_json::Value;

use crate::made_up::{run_in, stdout};

/// The events that `options` keep must be those of the whole export that `wanted` passes.
fn check(trace: &str, options: &str, wanted: impl Fn(&Value) -> bool) {
    let run = |command: String| stdout(Path::new("."), &command);
    let all = run(format!("convert @{trace} --to jsonl -o -"));
    let is_wanted = |line: &&str| wanted(&serde_json::from_str(line).expect("a line is JSON"));
    let lines: Vec<_> = all.lines().filter(is_wanted).collect();
    assert!(!lines.is_empty() && lines.len() < all.lines().count(), "{options} proves nothing");
    let kept = run(format!("convert @{trace} --to jsonl -o - {options}"));
    assert_eq!(kept.lines().collect::<Vec<_>>(), lines, "{options}");
    assert_eq!(run(format!("count @{trace} {options}")), format!("{}\n", lines.len()));
    assert_eq!(run(format!("count @{trace} {options} --limit 1")), "1\n");
}

#[test]
fn every_format_keeps_what_passes() {
    let lttng = "examples/lttng";
    check(lttng, "-e *:tick -e *:te?t", |it| {
        it["name"] == "sample:tick" || it["name"] == "sample:text"
    });
    check(lttng, "-w !(s8>=0)||index==1", |it| {
        it["fields"]["s8"].as_i64().is_some_and(|it| it < 0) || it["fields"]["index"] == 1
    });
    check(lttng, "-w seq[1]<0 -w cpu>=0", |it| {
        it["fields"]["seq"][1].as_i64().is_some_and(|it| it < 0)
    });
    check("xray-fdr/tests/fixtures/threads.xray", "-w id==1&&kind=='end'", |it| {
        it["id"] == 1 && it["kind"] == "end"
    });
    check("apitrace-fmt/tests/fixtures/triangle.trace", "-w mode=='GL_TRIANGLES'", |it| {
        it["fields"]["mode"]["labels"][0] == "GL_TRIANGLES"
    });
}

#[test]
fn xray_accounts_for_the_chosen_calls_alone() {
    let account = "xray account @xray-fdr/tests/fixtures/threads.xray --format csv";
    let all = stdout(Path::new("."), account);
    let first = stdout(Path::new("."), &format!("{account} -w id==1&&kind=='begin'"));
    assert_eq!(first.lines().collect::<Vec<_>>(), all.lines().take(2).collect::<Vec<_>>());
}

#[test]
fn a_misspelt_field_is_pointed_at() {
    let outcome = run_in(Path::new("."), "count @examples/lttng -w s8<0&&procnme==1");
    assert_eq!(outcome.code, 2);
    let wanted = "error: no event has a field `procnme`; the nearest is `procname`\n  s8<0&&procnme==1\n        ^^^^^^^\n";
    assert_eq!(outcome.stderr, wanted);
}

#[test]
fn shells_can_complete_the_options() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(stdout(Path::new("."), &format!("completions {shell}")).contains("where"));
    }
}
