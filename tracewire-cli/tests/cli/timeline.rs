use std::fs;
use std::path::Path;

use serde_json::Value;
use tempfile::tempdir;

use crate::made_up::{run_in, stdout, write};

const KERNEL: &str = "
    10 0 syscall_exit_read ret=1
    20 0 syscall_entry_read fd=3
    30 0 irq_handler_entry irq=9 name=eth0
    35 0 timer_start expires=5
    40 0 irq_handler_exit irq=9
    50 0 sched_switch prev_comm=cat prev_tid=7 prev_state=1 next_comm=sh next_tid=8 next_prio=20
    60 0 syscall_entry_exit code=0
    65 0 sched_process_exit tid=8
    70 0 sched_switch prev_comm=sh prev_tid=8 prev_state=16 next_comm=swapper next_tid=0 next_prio=20
    75 0 sched_wakeup comm=cat tid=7 target_cpu=1
    80 1 sched_switch prev_comm=swapper prev_tid=0 prev_state=0 next_comm=cat next_tid=7 next_prio=20
    90 1 syscall_exit_read ret=-4
    95 1 lttng_statedump_process_state tid=7 pid=5 name=cat";

/// The FXT that `arguments` give, as text, after what the conversion had to say.
fn timeline(folder: &Path, arguments: &str) -> String {
    let outcome = run_in(folder, &format!("convert -f -o out.fxt {arguments}"));
    assert_eq!(outcome.code, 0, "{}", outcome.stderr);
    outcome.stderr + &stdout(folder, "print out.fxt")
}

#[test]
fn kernel_events_go_to_the_thread_that_runs() {
    let folder = tempdir().unwrap();
    write(folder.path(), KERNEL);
    insta::assert_snapshot!("kernel", timeline(folder.path(), "trace"));
    insta::assert_snapshot!("failed_calls", timeline(folder.path(), "trace --where ret<0"));
    let late = timeline(folder.path(), "trace --begin +80ns --limit 1");
    assert!(late.contains("5/7") || late.contains("pid 5"), "{late}");
    insta::assert_snapshot!("chrome", stdout(folder.path(), "convert trace --to chrome -o -"));
}

#[test]
fn overlapping_spans_are_drawn_and_timed_in_full() {
    let folder = tempdir().unwrap();
    write(folder.path(), "1 0 a_begin\n2 0 app:open\n4 0 a_end\n12 0 app:close");
    let csv = stdout(folder.path(), "stats trace --by span --span app:open:app:close --format csv");
    let rows: Vec<_> = csv.lines().skip(1).collect();
    assert_eq!(rows, ["app:open,1,0.500000,1,10,10,10,10", "a,1,0.500000,1,3,3,3,3"]);
    insta::assert_snapshot!(timeline(folder.path(), "trace --span open:close"));
    assert_eq!(run_in(folder.path(), "stats trace --span open:shut").code, 2);
}

#[test]
fn a_context_does_not_hide_a_field_of_the_payload() {
    let folder = tempdir().unwrap();
    write(folder.path(), "1 3 move cpu_id=5");
    timeline(folder.path(), "trace");
    let fxt = stdout(folder.path(), "convert out.fxt --event move --to jsonl -o -");
    let chrome = stdout(folder.path(), "convert trace --to chrome -o -");
    for text in [fxt, chrome] {
        assert!(text.contains(r#"{"cpu_id":5,"context_cpu_id":3}"#), "{text}");
    }
}

#[test]
fn stats_of_each_format() {
    let folder = tempdir().unwrap();
    insta::assert_snapshot!(stdout(folder.path(), "stats @examples/zephyr"));
    for trace in [
        "examples/lttng",
        "xray-fdr/tests/fixtures/threads.xray",
        "apitrace-fmt/tests/fixtures/triangle.trace",
    ] {
        let rows = stdout(folder.path(), &format!("stats @{trace} --format json"));
        let rows: Vec<Value> = serde_json::from_str(&rows).unwrap();
        let events: u64 = rows.iter().map(|row| row["count"].as_u64().unwrap()).sum();
        assert_eq!(format!("{events}\n"), stdout(folder.path(), &format!("count @{trace}")));
    }
}

#[test]
fn wide_and_long_events_fit_their_records() {
    let folder = tempdir().unwrap();
    let fields: String = (0..20).map(|n| format!(" f{n}={n}")).collect();
    write(folder.path(), &format!("1 0 wide{fields}\n2 0 long a={0} b={0}", "é".repeat(20_000)));
    let text = timeline(folder.path(), "trace");
    assert!(text.contains("too long, and end in `…`: 1") && text.contains("é…"), "{text}");
    let lines = stdout(folder.path(), "convert out.fxt --event wide --to jsonl -o -");
    let event: Value = serde_json::from_str(&lines).unwrap();
    let more: Value = serde_json::from_str(event["fields"]["more"].as_str().unwrap()).unwrap();
    assert_eq!(
        (&event["fields"]["f13"], &more["f14"], &more["f19"]),
        (&13.into(), &14.into(), &19.into())
    );
}

#[test]
fn damage_is_marked_and_a_time_out_of_range_leaves_no_file() {
    let folder = tempdir().unwrap();
    write(folder.path(), KERNEL);
    let stream = fs::read(folder.path().join("trace/stream")).unwrap();
    fs::write(folder.path().join("trace/stream"), &stream[..stream.len() - 9]).unwrap();
    let outcome = run_in(folder.path(), "convert trace --to chrome -o -");
    let events = serde_json::from_str::<Value>(&outcome.stdout).unwrap()["traceEvents"].take();
    let marks = events.as_array().unwrap().iter().filter(|event| event["cat"] == "loss");
    assert_eq!((outcome.code, marks.count()), (3, 1));

    let outcome = run_in(folder.path(), "convert trace --offset trace=-1s -o out.fxt");
    assert!(outcome.code == 1 && outcome.stderr.contains("--offset"), "{}", outcome.stderr);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn inputs_keep_apart_and_can_be_lined_up() {
    let folder = tempdir().unwrap();
    write(folder.path(), KERNEL);
    stdout(folder.path(), "convert trace --event sched_wakeup -o one.fxt");
    let text = timeline(folder.path(), "trace one.fxt --event sched_wakeup --offset one.fxt=2s");
    insta::assert_snapshot!(text);
    assert_eq!(run_in(folder.path(), "count trace --offset other=1s").code, 2);
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let folder = tempdir().unwrap();
    let event =
        |n: usize| format!("{n} {} {} n={n}\n", n % 3, ["a_begin", "b", "a_end", "c"][n % 4]);
    write(folder.path(), &(0..12_000).map(event).collect::<String>());
    for (format, file) in
        [("fxt", ""), ("pftrace", ""), ("chrome", ""), ("jsonl", ""), ("parquet", "/b.parquet")]
    {
        let [one, three] = [1, 3].map(|jobs| {
            stdout(
                folder.path(),
                &format!("convert trace --to {format} -j {jobs} -o {format}{jobs}"),
            );
            fs::read(folder.path().join(format!("{format}{jobs}{file}"))).unwrap()
        });
        assert!(one == three && one.len() > 500, "{format}: {} bytes", one.len());
    }
}
