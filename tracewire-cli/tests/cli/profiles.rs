//! `flame` and `diff`.

use std::fs;

use fuchsia_trace::EventKind::{DurationBegin, DurationEnd};
use tempfile::TempDir;
use tracewire::{Job, OpenOptions, Selection, TimelineOptions, Traces};

use crate::made_up::{cells, code_with_closed_output, fxt, run_in, stdout, trace, write};

/// `outer` calls `inner` twice, and the second call takes `nanos`.
fn calls(nanos: u64) -> String {
    format!(
        "1000 0 outer_begin\n2000 0 inner_begin\n5000 0 inner_end\n6000 0 inner_begin
         {} 0 inner_end\n{} 0 outer_end\n90000 0 idle_begin\n90100 0 idle_end",
        6000 + nanos,
        7000 + nanos
    )
}

/// A folder with the runs `a` and `b`, of which the second is slower.
fn two_runs() -> TempDir {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    for (name, nanos) in [("a", 3000), ("b", 9000)] {
        write(folder.path(), &calls(nanos));
        fs::rename(folder.path().join("trace"), folder.path().join(name)).expect("it is new");
    }
    folder
}

/// Folded stacks without their threads.
fn stacks(folder: &TempDir, command: &str) -> Vec<String> {
    let text = stdout(folder.path(), command);
    text.lines().map(|line| line.split_once(';').expect("it has a thread").1.to_owned()).collect()
}

#[test]
fn stacks_have_self_time_or_counts() {
    let folder = trace(&calls(3000));
    assert_eq!(stacks(&folder, "flame trace"), ["outer 3000", "outer;inner 6000", "idle 100"]);
    let counts = stacks(&folder, "flame trace --weight count");
    assert_eq!(counts, ["outer 1", "outer;inner 2", "idle 1"]);
    assert_eq!(stacks(&folder, "flame trace -e inner_*"), ["outer;inner 6000"]);
    let clipped = stacks(&folder, "flame trace --begin 0.000004 --end 0.000007");
    assert_eq!(clipped, ["outer 1000", "outer;inner 2000"]);
}

#[test]
fn an_xray_log_has_the_stacks_of_its_own_command() {
    let folder = trace("");
    let log = "@xray-fdr/tests/fixtures/threads.xray --binary @xray-fdr/tests/fixtures/map.yaml";
    let sorted = |command: String| {
        let mut lines = Vec::from_iter(stdout(folder.path(), &command).lines().map(String::from));
        lines.sort();
        lines
    };
    for weight in ["time", "count"] {
        let expected = sorted(format!("xray stacks {log} --weight {weight}"));
        assert_eq!(sorted(format!("flame {log} --weight {weight}")), expected);
    }
    // A filter takes the way of all other formats.
    let expected = sorted(format!("xray stacks {log} --weight count"));
    assert_eq!(sorted(format!("flame {log} --weight count -e *")), expected);
}

#[test]
fn samples_are_counted_or_weighed_by_their_period() {
    let sample = |time, address| {
        format!("{time} 0 cpu-clock perf_ip={address} perf_tid=7 perf_pid=7 perf_period=250\n")
    };
    let folder =
        trace(&[sample(1, 4098), sample(2, 4100), sample(3, 4120), sample(4, 64)].concat());
    let command = "flame trace --binary @tracewire-cli/tests/data/profile/thumb.elf";
    assert_eq!(
        stdout(folder.path(), command),
        "thread_7;tick 2\nthread_7;idle 1\nthread_7;0x40 1\n"
    );
    assert_eq!(stacks(&folder, &format!("{command} --weight time"))[0], "tick 500");

    write(folder.path(), &sample(1, 64).replace("cpu-clock", "cache-misses"));
    let refusal = run_in(folder.path(), "flame trace --weight time");
    assert!(refusal.code == 2 && refusal.stderr.contains("do not measure time"), "{refusal:?}");
}

#[test]
fn names_stay_text() {
    let folder = trace("");
    let names = ["<script>alert(1)</script>", "a;b\nc\x1b[0m", "irq 27", "# x", "", "]]>&\u{ffff}"];
    let events = names.iter().zip(0..).flat_map(|(name, place)| {
        [(DurationBegin, 100 * place, *name), (DurationEnd, 100 * place + 50, *name)]
    });
    fs::write(folder.path().join("in.fxt"), fxt(events)).unwrap();
    let folded = stdout(folder.path(), "flame in.fxt");
    assert_eq!(folded.lines().count(), names.len());
    assert!(folded.lines().all(|line| line.matches(';').count() == 1 && line.ends_with(" 50")));

    stdout(folder.path(), "flame in.fxt -o out.svg");
    let svg = fs::read_to_string(folder.path().join("out.svg")).unwrap();
    assert_eq!(svg.matches(" (50 ns, ").count(), names.len(), "each name has a frame");
    assert!(svg.contains("&lt;script&gt;alert(1)") && svg.contains("irq\u{a0}27"));
    assert!(!svg.contains("<script>alert") && !svg.contains(['\x1b', '\u{ffff}']));
}

#[test]
fn a_function_has_one_frame_whatever_its_siblings_are_called() {
    let events = "0 0 f_begin\n10 0 g_begin\n40 0 g_end\n100 0 f_end\n100 0 f2_begin\n110 0 f2_end";
    let svg = stdout(trace(events).path(), "flame trace --svg");
    assert!(svg.contains("<title>f (100 ns, "), "{svg}");
}

#[test]
fn a_comparison_warns_of_a_run_without_a_whole_span() {
    let folder = trace("0 0 f_begin\n9 0 f_end");
    crate::made_up::write(&folder.path().join("hung"), "0 0 f_end\n5 0 f_begin");
    let done = run_in(folder.path(), "diff trace hung --max-regression 0% --deny-warnings");
    assert!(done.code == 1 && done.stderr.contains("no whole span"), "{done:?}");
}

#[test]
fn a_comparison_of_a_shard_without_spans_says_only_that_another_has_them() {
    let folder = trace("0 0 f_begin\n9 0 f_end");
    let open = || Traces::open(&[folder.path().join("trace")], &OpenOptions::new()).unwrap();
    let mut notices = Vec::new();
    for shard in ["1/2", "2/2"] {
        let selection = Selection::new().with_shard(shard.parse().unwrap());
        let mut job = Job::new(|it| notices.push(it.to_string())).with_selection(selection);
        open().diff(open(), &mut job, &TimelineOptions::new()).unwrap();
    }
    assert_eq!(notices.len(), 2, "{notices:?}");
    assert!(notices.iter().all(|it| it.contains("another shard reads it whole")), "{notices:?}");
}

#[test]
fn a_trace_without_spans_says_so() {
    let folder = trace("1 0 tick");
    let outcome = run_in(folder.path(), "flame trace");
    assert!(outcome.stdout.is_empty() && outcome.stderr.contains("--span names"), "{outcome:?}");
    assert_eq!(run_in(folder.path(), "flame trace -o out.svg").code, 1);
    assert!(!folder.path().join("out.svg").exists());
}

#[test]
fn the_cause_of_a_change_comes_before_its_callers() {
    let folder = two_runs();
    let columns = "name a_count b_count a_total_ns b_total_ns b_p99_ns change_ns self_change_ns";
    assert_eq!(
        cells(folder.path(), "diff a b", columns),
        [
            "inner 2 2 6000 12000 9000 6000 6000",
            "outer 1 1 9000 15000 15000 6000 0",
            "idle 1 1 100 100 100 0 0"
        ]
    );
    assert_eq!(cells(folder.path(), "diff b a --top 1", "name change_ns"), ["inner -6000"]);
    insta::assert_snapshot!(stdout(folder.path(), "diff a b"));
}

#[test]
fn a_regression_fails_the_run() {
    let folder = two_runs();
    for draws in ["", " --svg"] {
        let outcome = run_in(folder.path(), &format!("diff a b --max-regression 80%{draws}"));
        assert_eq!(outcome.code, 4);
        assert!(outcome.stderr.contains("inner has grown by 100.0%"), "{outcome:?}");
        assert!(!outcome.stderr.contains("outer") && outcome.stdout.contains("outer"));
    }
    stdout(folder.path(), "diff a b --max-regression 100%");
    stdout(folder.path(), "diff b a --max-regression 0%");
    assert_eq!(run_in(folder.path(), "diff a b --max-regression 10").code, 2);

    write(folder.path(), "1 0 new_begin\n2 0 new_end");
    let outcome = run_in(folder.path(), "diff a trace --max-regression 1000%");
    assert!(outcome.code == 4 && outcome.stderr.contains("new is new"), "{outcome:?}");
}

#[test]
fn a_regression_fails_the_run_even_if_nobody_reads_the_table() {
    let folder = two_runs();
    assert_eq!(code_with_closed_output(folder.path(), "diff a b --max-regression 80%"), Some(4));
    assert_eq!(code_with_closed_output(folder.path(), "diff a b --max-regression 100%"), Some(0));
}

#[test]
fn an_open_span_lasts_until_its_threads_last_event_whatever_is_chosen() {
    let folder = trace("0 0 work_end\n0 0 work_begin\n400 0 tick\n1000 0 tick");
    for (options, nanos) in
        [("", 1000), (" --end +900ns", 900), (" --end +300ns", 300), (" -e work", 1000)]
    {
        let text = stdout(folder.path(), &format!("flame trace{options}"));
        assert!(text.ends_with(&format!(";work {nanos}\n")), "{options}: {text}");
    }
}

#[test]
fn an_option_that_a_drawing_cannot_use_is_named() {
    let folder = two_runs();
    let sorted = run_in(folder.path(), "diff a b -o out.svg --top 1");
    assert!(sorted.stderr.contains("--top have no effect"), "{sorted:?}");
    write(folder.path(), "1 0 cpu-clock perf_ip=64 perf_tid=7 perf_pid=7 perf_period=250");
    let samples = run_in(folder.path(), "diff trace trace --svg --max-regression 1%");
    assert!(samples.stderr.contains("--max-regression has no effect"), "{samples:?}");
}

#[test]
fn a_differential_graph_is_red_where_time_grew() {
    let svg = stdout(two_runs().path(), "diff a b --svg");
    let frame = svg.split("<title>").find(|it| it.starts_with("inner (12,000 ns")).unwrap();
    assert!(frame.contains("; +") && frame.contains("fill=\"rgb(255,"), "{frame}");
}

#[test]
fn an_output_replaces_neither_run() {
    let folder = two_runs();
    for output in ["a/stream", "b/stream"] {
        assert_ne!(run_in(folder.path(), &format!("diff a b --force -o {output}")).code, 0);
    }
    assert_eq!(stdout(folder.path(), "count a b"), "16\n");
}
