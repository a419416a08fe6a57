//! Which thread an event is from, and how long threads run and wait.

use std::fs;

use serde_json::Value;

use crate::made_up::{cells, run_in, stdout, trace};

const TIMES: &str = "tid running_ns runnable_ns blocked_ns sleeping_ns";

fn switch(time: u64, cpu: u8, from: u32, state: u32, to: u32) -> String {
    format!(
        "{time} {cpu} sched_switch prev_comm=task{from} prev_tid={from} prev_prio=20 \
         prev_state={state} next_comm=task{to} next_tid={to} next_prio=20\n"
    )
}

fn wake(time: u64, event: &str, tid: u32) -> String {
    format!("{time} 0 sched_{event} comm=task{tid} tid={tid} prio=20 target_cpu=0\n")
}

fn states() -> String {
    [
        "0 0 lttng_statedump_process_state tid=10 pid=10 name=task10\n",
        "0 0 lttng_statedump_process_state tid=11 pid=10 name=task11\n",
        &switch(100, 0, 0, 0, 10),
        "150 0 syscall_entry_read fd=3\n",
        &switch(200, 0, 10, 2, 0),
        "250 0 timer_expired timer=1\n",
        &switch(300, 0, 0, 0, 11),
        &wake(500, "wakeup", 10),
        &switch(800, 0, 11, 1, 10),
        "850 0 syscall_exit_read ret=1\n",
        &switch(900, 0, 10, 1, 0),
    ]
    .concat()
}

#[test]
fn each_state_has_its_time() {
    let folder = trace(&states());
    assert_eq!(cells(folder.path(), "sched trace", TIMES), ["11 500 0 0 100", "10 200 300 300 0"]);
    let waits = "tid switches wakeups wakeup_max_ns wakeup_max_time";
    assert_eq!(
        cells(folder.path(), "sched trace --sort wakeup_max --top 1", waits),
        ["10 2 1 300 500"]
    );
    assert_eq!(
        cells(folder.path(), "sched trace --by process", "pid name running_ns"),
        ["10 task10 700"]
    );
    assert_eq!(
        cells(folder.path(), "sched trace --by cpu", "cpu running_ns switches"),
        ["0 700 3"]
    );
    insta::assert_snapshot!(stdout(folder.path(), "sched trace"));
}

#[test]
fn filters_choose_threads_and_a_range_clips_their_times() {
    let folder = trace(&states());
    assert_eq!(cells(folder.path(), "sched trace -w procname=~\"*10\"", "tid"), ["10"]);
    let clipped = cells(folder.path(), "sched trace --begin +400ns --end +600ns", TIMES);
    assert_eq!(clipped, ["11 200 0 0 0", "10 0 100 100 0"]);
    assert_eq!(run_in(folder.path(), "sched trace -w fd==3").code, 2);
    stdout(folder.path(), "convert trace --begin +400ns --end +450ns -o out.fxt");
    let runs = cells(folder.path(), "sched out.fxt", "tid running_ns");
    assert_eq!(runs, ["11 50"]);
}

#[test]
fn waking_a_running_thread_changes_nothing() {
    let events = [switch(100, 0, 0, 0, 10), wake(200, "wakeup", 10), switch(1100, 0, 10, 1, 0)];
    let folder = trace(&events.concat());
    assert_eq!(cells(folder.path(), "sched trace", "running_ns wakeups"), ["1000 0"]);
    stdout(folder.path(), "convert trace -o out.fxt");
    assert_eq!(stdout(folder.path(), "count out.fxt -w kind==\"wakeup\""), "0\n");
}

#[test]
fn a_wakeup_that_overtakes_the_sleep_still_ends_it() {
    let (first, second) = (wake(190, "waking", 10), wake(210, "wakeup", 10));
    let events = [
        switch(100, 0, 0, 0, 10),
        first,
        switch(200, 0, 10, 1, 0),
        second,
        switch(250, 0, 0, 0, 10),
    ];
    assert_eq!(cells(trace(&events.concat()).path(), "sched trace", TIMES), ["10 100 40 0 10"]);
}

#[test]
fn a_run_whose_end_is_missing_is_left_out() {
    let events = [switch(100, 0, 0, 0, 10), switch(900, 0, 11, 1, 12), switch(950, 0, 12, 1, 0)];
    let folder = trace(&events.concat());
    assert_eq!(cells(folder.path(), "sched trace -w tid!=11", "tid running_ns"), ["12 50"]);
    let notes = run_in(folder.path(), "sched trace").stderr;
    assert!(
        notes.contains("may have broken, left out: 1") && notes.contains("no wake-ups"),
        "{notes}"
    );
}

#[test]
fn a_reused_id_is_a_new_thread() {
    let fork = |time: u64| {
        format!("{time} 0 sched_process_fork child_comm=sh child_tid=10 child_pid=10\n")
    };
    let events = [
        fork(50),
        switch(100, 0, 0, 0, 10),
        "110 0 syscall_entry_read fd=3\n".to_owned(),
        switch(200, 0, 10, 1, 0),
        fork(250),
        switch(300, 0, 0, 0, 10),
        "310 0 syscall_exit_read ret=0\n".to_owned(),
        switch(350, 0, 10, 16, 0),
        switch(400, 0, 0, 0, 10),
        switch(420, 0, 10, 1, 0),
    ];
    let folder = trace(&events.concat());
    assert_eq!(cells(folder.path(), "sched trace", "tid running_ns"), ["10 100", "10 50", "10 20"]);
    assert_eq!(cells(folder.path(), "sched trace --by process", "running_ns").len(), 3);
    assert_eq!(cells(folder.path(), "spans trace", "name").len(), 0);
}

#[test]
fn containers_keep_their_threads_apart() {
    let folder = trace("");
    let metadata = |domain: &str, host_id: &str| {
        format!(
            "/* CTF 1.8 */ trace {{ major = 1; minor = 8; byte_order = le; }}; env {{ domain = \"{domain}\"; }};
             typealias integer {{ size = 8; align = 8; }} := u8;
             stream {{ event.header := struct {{ u8 timestamp; u8 id; }};
                       event.context := struct {{ u8 vtid; u8 {host_id}; }}; }};
             event {{ id = 0; name = work_begin; }}; event {{ id = 1; name = work_end; }};"
        )
    };
    let events = [[10, 0, 1, 7], [20, 0, 1, 8], [30, 1, 1, 7], [70, 1, 1, 8]];
    fs::write(folder.path().join("trace/stream"), events.concat()).unwrap();
    for (domain, host_id) in [("kernel", "tid"), ("ust", "pid_ns")] {
        fs::write(folder.path().join("trace/metadata"), metadata(domain, host_id)).unwrap();
        assert_eq!(cells(folder.path(), "spans trace", "duration"), ["20", "50"], "{domain}");
    }
}

#[test]
fn kernel_events_can_be_given_their_thread() {
    let folder = trace(&states());
    let count =
        |options: &str| stdout(folder.path(), &format!("count trace --infer-threads {options}"));
    assert_eq!(count("-e syscall* -w tid==10"), "2\n");
    assert_eq!(count("-w procname==\"task11\""), "2\n");
    assert_eq!(count("-w fields.tid==10"), "2\n");
    assert_eq!(count("-w pid==10 --begin +600ns --limit 2"), "2\n");
    let plain = run_in(folder.path(), "count trace -e syscall* -w tid==10");
    assert!(plain.stdout == "0\n" && plain.stderr.contains("--infer-threads"), "{plain:?}");

    let lines = stdout(
        folder.path(),
        "convert trace --infer-threads --begin +150ns --end +250ns --to jsonl -o -",
    );
    let thread = |line: &str| {
        let event: Value = serde_json::from_str(line).unwrap();
        format!("{} {} {}", event["pid"], event["tid"], event["context"]["procname"])
    };
    let threads: Vec<_> = lines.lines().map(thread).collect();
    assert_eq!(threads, ["10 10 \"task10\"", "10 10 \"task10\"", "0 0 \"swapper/0\""]);

    stdout(folder.path(), "convert trace --infer-threads --to csv -o tables");
    let table = fs::read_to_string(folder.path().join("tables/sched_wakeup.csv")).unwrap();
    assert_eq!(
        table,
        "time,cpu_id,pid,context_tid,procname,comm,tid,prio,target_cpu\n500,0,10,11,task11,task10,10,20,0\n"
    );
    stdout(folder.path(), "convert trace --infer-threads -w tid==11 --to ctf -o copy");
    assert_eq!(stdout(folder.path(), "count copy"), "2\n");
    assert_eq!(stdout(folder.path(), "print trace --infer-threads -w tid==11").lines().count(), 2);
}

#[test]
fn zephyr_says_why_a_thread_stopped_only_by_other_events() {
    let folder = trace(
        "10 0 thread_ready thread_id=1
         20 0 thread_switched_in thread_id=1 name=main
         30 0 thread_switched_out thread_id=1 name=main
         50 0 thread_switched_in thread_id=1 name=main
         55 0 thread_pending thread_id=1
         60 0 thread_switched_out thread_id=1 name=main
         100 0 thread_ready thread_id=1
         105 0 thread_switched_in thread_id=1 name=main
         110 0 thread_switched_out thread_id=1 name=main
         200 0 thread_ready thread_id=1",
    );
    assert_eq!(cells(folder.path(), "sched trace", TIMES), ["1 25 35 40 90"]);
}

#[test]
fn a_zephyr_thread_that_stopped_before_the_range_gets_no_events() {
    let folder = trace(
        "100 0 thread_switched_in thread_id=1 name=a
         200 0 thread_switched_out thread_id=1 name=a
         500 0 tick",
    );
    let stats = "stats trace --by thread --begin +300ns";
    assert_eq!(cells(folder.path(), stats, "procname count"), ["CPU 0 1"]);
}

#[test]
fn an_aborted_zephyr_thread_leaves_nothing_to_the_next_with_its_id() {
    let abort = "thread_abort thread_id=1\n30 0 thread_sched_abort thread_id=1";
    let stop = "thread_switched_out thread_id=1 name=a";
    // It aborts itself, or another thread aborts it.
    for (first, second) in [(abort, stop), (stop, abort)] {
        let folder = trace(&format!(
            "10 0 thread_switched_in thread_id=1 name=a
             20 0 work_begin
             30 0 {first}
             30 0 {second}
             50 0 thread_switched_in thread_id=1 name=b
             60 0 work_end
             90 0 thread_switched_out thread_id=1 name=b"
        ));
        assert_eq!(cells(folder.path(), "spans trace", "name").len(), 0);
        assert_eq!(cells(folder.path(), "sched trace", "name running_ns"), ["b 40", "a 20"]);
    }
    // It is aborted before it has ever run.
    let folder = trace(&format!(
        "10 0 thread_create thread_id=1 name=a
         30 0 {abort}
         50 0 thread_switched_in thread_id=1 name=b
         60 0 thread_switched_out thread_id=1 name=b
         70 0 thread_switched_in thread_id=1 name=b
         90 0 thread_switched_out thread_id=1 name=b"
    ));
    assert_eq!(cells(folder.path(), "sched trace", "name running_ns"), ["b 30"]);
}

#[test]
fn a_range_without_switches_says_so() {
    let outcome = run_in(trace(&states()).path(), "sched trace --begin +1s");
    assert!(outcome.stderr.contains("no thread is seen to run in this time range"), "{outcome:?}");
}

#[test]
fn a_trace_without_switches_says_so() {
    let outcome = run_in(trace("1 0 tick").path(), "sched trace --infer-threads");
    assert!(
        outcome.stderr.contains("sched_switch") && outcome.stderr.contains("no effect"),
        "{outcome:?}"
    );
}
