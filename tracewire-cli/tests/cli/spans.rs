//! The span engine, through `spans`, `stats` and the timelines.

use std::fs;
use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use fuchsia_trace::EventKind::{DurationBegin, DurationComplete, DurationEnd};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};
use tracewire::{Job, OpenOptions, ReportOptions, TimelineOptions, Traces};

use crate::made_up::{cells, fxt, run_in, stdout, trace, write};
use crate::support::run_with_input;

const NESTED: &str = "
    1000 0 outer_begin
    2000 0 inner_begin fd=3
    5000 0 inner_end fd=3 ret=7
    5500 0 short_begin
    5510 0 short_end
    6000 0 inner_begin fd=4
    9000 0 inner_end fd=5 ret=-1
    10000 0 outer_end";

fn fxt_file(
    events: impl IntoIterator<Item = (fuchsia_trace::EventKind, u64, &'static str)>,
) -> TempDir {
    let folder = tempdir().expect("there is a temporary folder");
    fs::write(folder.path().join("trace"), fxt(events)).expect("the folder is writable");
    folder
}

/// The slices of a timeline, each as its time, its kind and its name.
fn slices(folder: &Path, options: &str) -> Vec<String> {
    stdout(folder, &format!("convert -f -o out.fxt trace{options}"));
    let lines = stdout(folder, "convert out.fxt --to jsonl -o -");
    let slice = |line: &str| {
        let event: Value = serde_json::from_str(line).expect("each line is JSON");
        format!("{} {} {}", event["time"], event["kind"], event["name"]).replace('"', "")
    };
    lines.lines().map(slice).collect()
}

#[test]
fn a_row_for_each_span() {
    let folder = trace(NESTED);
    assert_eq!(
        cells(folder.path(), "spans trace", "name time duration self_duration depth"),
        [
            "inner 2000 3000 3000 1",
            "short 5500 10 10 1",
            "inner 6000 3000 3000 1",
            "outer 1000 9000 2990 0"
        ]
    );
    let rows: Value =
        serde_json::from_str(&stdout(folder.path(), "spans trace -e inner* --format json"))
            .unwrap();
    assert_eq!(rows[0]["fields"], json!({"fd": 3, "ret": 7}));
    assert_eq!(rows[1]["fields"], json!({"fd": 4, "end_fd": 5, "ret": -1}));
    insta::assert_snapshot!(stdout(folder.path(), "spans trace --sort time"));
}

#[test]
fn a_span_can_be_chosen_by_the_name_that_reports_show() {
    let folder = trace(&format!("{NESTED}\n11000 0 short"));
    assert_eq!(cells(folder.path(), "spans trace -e inner", "time"), ["2000", "6000"]);
    assert_eq!(run_in(folder.path(), "spans trace -e inner").stderr, "");
    assert_eq!(slices(folder.path(), " -e outer"), ["1000 begin outer", "10000 end outer"]);
    // An event of that name comes first.
    assert_eq!(cells(folder.path(), "stats trace -e short", "name"), ["short"]);
}

#[test]
fn the_longest_come_first_among_many() {
    let span = |n: u64| {
        [(DurationBegin, n * 10_000, "f"), (DurationEnd, n * 10_000 + n * 7919 % 5000, "f")]
    };
    let folder = fxt_file((0..5000).flat_map(span));
    assert_eq!(cells(folder.path(), "spans trace --top 3", "duration"), ["4999", "4998", "4997"]);
    assert_eq!(cells(folder.path(), "spans trace --top 2 --sort time", "time"), ["0", "10000"]);
    assert_eq!(cells(folder.path(), "spans trace --top 0", "time").len(), 0);
    let refusal = run_in(folder.path(), "spans trace --sort speed");
    assert!(refusal.code == 2 && refusal.stderr.contains("self_duration"), "{refusal:?}");

    stdout(folder.path(), "spans trace -o spans.parquet");
    let file = fs::File::open(folder.path().join("spans.parquet")).unwrap();
    let batches = ParquetRecordBatchReaderBuilder::try_new(file).unwrap().build().unwrap();
    let sum = |rows: arrow_array::RecordBatch| {
        rows["duration"].as_primitive::<Int64Type>().values().iter().sum::<i64>()
    };
    assert_eq!(batches.map(|rows| sum(rows.unwrap())).sum::<i64>(), 4999 * 5000 / 2);
    assert_eq!(run_in(folder.path(), "spans trace -o spans.parquet").code, 1);
}

#[test]
fn the_library_gives_arrow() {
    let folder = trace(NESTED);
    let traces = Traces::open(&[folder.path().join("trace")], &OpenOptions::new()).unwrap();
    let mut job = Job::new(|notice| panic!("{notice}"));
    let report = traces.spans(&mut job, &TimelineOptions::new(), &ReportOptions::new()).unwrap();
    let table = report.to_arrow().unwrap();
    assert_eq!(
        table["self_duration"].as_primitive::<Int64Type>().values(),
        &[3000, 10, 3000, 2990]
    );
    assert_eq!(table["name"].as_string::<i32>().value(3), "outer");
}

#[test]
fn a_time_range_clips_slices_and_keeps_spans_whole() {
    let (folder, range) = (trace(NESTED), " --begin 0.000004 --end 0.0000055");
    assert_eq!(
        cells(folder.path(), &format!("spans trace{range}"), "name duration"),
        ["inner 3000", "short 10", "outer 9000"]
    );
    assert_eq!(
        slices(folder.path(), range),
        [
            "4000 begin outer",
            "4000 begin inner",
            "5000 end inner",
            "5500 begin short",
            "5500 end short",
            "5500 end outer"
        ]
    );
    let stats = "stats trace --by span --begin 0.000004 --end 0.000007";
    assert_eq!(cells(folder.path(), stats, "name total_ns"), ["short 10"]);
}

#[test]
fn duration_is_that_of_the_span_unless_an_event_has_its_own() {
    let folder = trace(&format!("{NESTED}\n11000 0 own_begin duration=1\n19000 0 own_end"));
    assert_eq!(
        cells(folder.path(), "spans trace -w duration>1us", "name"),
        ["inner", "inner", "outer"]
    );
    assert_eq!(cells(folder.path(), "spans trace -w duration==1", "name"), ["own"]);
    assert_eq!(cells(folder.path(), "spans trace -w duration>1us&&ret<0", "time"), ["6000"]);
    assert_eq!(slices(folder.path(), " -w duration>5us"), ["1000 begin outer", "10000 end outer"]);
}

#[test]
fn the_events_of_a_span_that_its_duration_chooses_are_counted() {
    let (folder, long) = (trace(NESTED), "-w duration>1us");
    assert_eq!(
        cells(folder.path(), &format!("spans trace {long} --limit 4"), "time"),
        ["2000", "6000"]
    );
    assert_eq!(
        slices(folder.path(), &format!(" {long} --limit 1")),
        ["2000 begin inner", "5000 end inner"]
    );
    assert_eq!(
        cells(folder.path(), &format!("stats trace {long}"), "name count spans"),
        ["inner_begin 2 2", "outer_begin 1 1"]
    );
}

#[test]
fn a_pipe_has_the_slices_that_only_their_ends_choose() {
    let folder = trace(NESTED);
    let stream = fs::read(folder.path().join("trace/stream")).unwrap();
    let args =
        ["convert", "-", "--metadata=trace/metadata", "--where=ret < 0", "--to=chrome", "-o-"];
    let text = run_with_input(folder.path(), &args, &stream).stdout;
    let events = serde_json::from_str::<Value>(&text).unwrap()["traceEvents"].take();
    let drawn = events.as_array().unwrap().iter().filter(|it| it["ph"] != "M");
    let drawn: Vec<_> = drawn.map(|it| format!("{} {}", it["ph"], it["ts"])).collect();
    assert_eq!(drawn, ["\"B\" 6.0", "\"E\" 9.0"]);
}

#[test]
fn spans_pair_in_time_order_whatever_the_order_of_the_file() {
    // The begin of the outer span comes far beyond any window, as magic-trace writes it.
    let inner =
        (1..40_000).flat_map(|n| [(DurationBegin, 10 * n, "f"), (DurationEnd, 10 * n + 4, "f")]);
    let outer = [
        (DurationBegin, 0, "main"),
        (DurationEnd, 500_000, "main"),
        (DurationComplete(600_000), 0, "all"),
    ];
    let folder = fxt_file(inner.chain(outer));
    assert_eq!(
        cells(folder.path(), "spans trace --top 3", "name duration self_duration depth"),
        ["all 600000 100000 0", "main 500000 340004 1", "f 4 4 2"]
    );
}

#[test]
fn any_depth_is_timed() {
    let begins = (0..10_000).map(|n| (DurationBegin, n, "f"));
    let folder = fxt_file(begins.chain((10_000..20_000).map(|n| (DurationEnd, n, "f"))));
    assert_eq!(
        cells(folder.path(), "stats trace --by span", "spans total_ns"),
        ["10000 100000000"]
    );
}

#[test]
fn very_many_spans_can_outlast_the_one_around_them() {
    let begins: String = (1..=100_000).map(|time| format!("{time} 0 leak_begin\n")).collect();
    let ends = "200000 0 outer_end\n200001 0 leak_end\n200002 0 leak_end";
    let folder = trace(&format!("0 0 outer_begin\n{begins}{ends}"));
    assert_eq!(
        cells(folder.path(), "spans trace", "name time"),
        ["outer 0", "leak 100000", "leak 99999"]
    );
}

#[test]
fn overlapping_slices_get_tracks_of_their_own() {
    let folder = fxt_file([
        (DurationComplete(30), 10, "a"),
        (DurationComplete(50), 20, "b"),
        (DurationComplete(70), 45, "c"),
    ]);
    assert_eq!(
        slices(folder.path(), ""),
        ["10 complete a", "20 async_begin b", "50 async_end b", "45 complete c"]
    );
    let folder = fxt_file([
        (DurationBegin, 10, "a"),
        (DurationComplete(50), 20, "b"),
        (DurationEnd, 30, "a"),
    ]);
    assert_eq!(
        slices(folder.path(), ""),
        ["10 begin a", "20 async_begin b", "50 async_end b", "30 end a"]
    );
}

#[test]
fn overlapping_work_pairs_by_a_key() {
    let folder = trace(
        "10 0 request_begin id=1
         20 0 request_begin id=2
         21 0 block_rq_issue dev=8 sector=100
         30 0 block_rq_issue dev=8 sector=200
         41 1 block_rq_complete dev=8 sector=100
         50 1 request_end id=1
         90 1 request_end id=2
         130 1 block_rq_complete dev=8 sector=200",
    );
    assert_eq!(
        cells(folder.path(), "spans trace --span-key id", "name duration"),
        ["block_rq 20", "request 40", "request 70", "block_rq 100"]
    );
    assert_eq!(cells(folder.path(), "spans trace", "duration"), ["20", "100"]);
    let refusal = run_in(folder.path(), "spans trace --span-key di");
    assert!(refusal.code == 2 && refusal.stderr.contains("`di`"), "{refusal:?}");
}

#[test]
fn spans_with_ids_need_no_option() {
    // Two of these names are those of a tracer's own spans.
    for (name, a, b) in [
        ("job", "1", "2"),
        ("job", "-1", "-2"),
        ("job", "a", "b"),
        ("func", "1", "2"),
        ("app:isr", "1", "2"),
    ] {
        let folder = trace(&format!(
            "1 0 {name}_begin span_id={a}\n2 0 {name}_begin span_id={b}
             5 1 {name}_end span_id={a}\n9 0 {name}_end span_id={b}"
        ));
        for command in ["spans trace", "spans trace --span-key span_id"] {
            assert_eq!(
                cells(folder.path(), command, "time duration"),
                ["1 4", "2 7"],
                "{name} {a}"
            );
        }
    }
}

#[test]
fn lost_events_never_make_one_long_span() {
    let folder = tempdir().unwrap();
    fs::create_dir(folder.path().join("trace")).unwrap();
    let metadata = "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };
        typealias integer { size = 8; align = 8; } := u8;
        stream { packet.context := struct { u8 timestamp_begin; u8 timestamp_end; u8 packet_size; u8 events_discarded; };
                 event.header := struct { u8 timestamp; u8 id; }; };
        event { id = 0; name = work_begin; }; event { id = 1; name = work_end; };";
    fs::write(folder.path().join("trace/metadata"), metadata).unwrap();
    // The end of the second span and the begin of the third are lost.
    let packets = [[0, 30, 80, 0, 10, 0, 12, 1, 20, 0], [30, 200, 80, 2, 150, 1, 160, 0, 163, 1]];
    fs::write(folder.path().join("trace/stream"), packets.concat()).unwrap();
    assert_eq!(cells(folder.path(), "spans trace", "time duration"), ["10 2", "160 3"]);
    let notes = run_in(folder.path(), "stats trace").stderr;
    assert!(notes.contains("lost events may have broken, not timed: 1 (work: 1)"), "{notes}");
    assert!(slices(folder.path(), "").contains(&"20 end work".to_owned()));
}

#[test]
fn xray_reports_agree() {
    let folder = tempdir().unwrap();
    let log = "@xray-fdr/tests/fixtures/threads.xray";
    let account = stdout(folder.path(), &format!("xray account {log} --format csv"));
    let calls: usize =
        account.lines().filter_map(|row| row.split(',').nth(1)?.parse::<usize>().ok()).sum();
    assert!(calls > 0);
    assert_eq!(cells(folder.path(), &format!("spans {log}"), "name").len(), calls);
}

#[test]
fn stats_group_by_any_key() {
    let folder = trace(NESTED);
    assert_eq!(
        cells(folder.path(), "stats trace --by span,field:ret --sort ret", "name ret total_ns"),
        ["inner -1 3000", "inner 7 3000", "outer null 9000", "short null 10"]
    );
    assert_eq!(
        cells(folder.path(), "stats trace --by cpu", "name cpu count spans"),
        ["CPU 0 0 8 4"]
    );
    assert_eq!(
        cells(folder.path(), "stats trace --by span --sort count --top 1", "name"),
        ["inner"]
    );
    assert!(run_in(folder.path(), "stats trace --by field:nothing").stderr.contains("`nothing`"));
    assert_eq!(run_in(folder.path(), "stats trace --by colour").code, 2);
}

#[test]
fn ros2_callbacks_are_named_by_node_and_trigger() {
    let folder = tempdir().unwrap();
    let mut events = "
        1 0 ros2:rcl_node_init node_handle=1 node_name=camera namespace=/left
        2 0 ros2:rcl_subscription_init subscription_handle=2 node_handle=1 topic_name=/image
        3 0 ros2:rclcpp_subscription_init subscription_handle=2 subscription=3
        4 0 ros2:rclcpp_subscription_callback_added subscription=3 callback=10
        5 0 ros2:rcl_service_init service_handle=4 node_handle=1 service_name=/reset
        6 0 ros2:rclcpp_service_callback_added service_handle=4 callback=11"
        .to_owned();
    for callback in 10..14 {
        if callback >= 12 {
            events += &format!(
                "\n{callback}0 0 ros2:rcl_timer_init timer_handle=5{callback} period=2500000
                 {callback}0 0 ros2:rclcpp_timer_callback_added timer_handle=5{callback} callback={callback}
                 {callback}0 0 ros2:rclcpp_timer_link_node timer_handle=5{callback} node_handle=1"
            );
        }
        events += &format!(
            "\n{callback}1 0 ros2:rclcpp_callback_register callback={callback} symbol=run
             {callback}2 0 ros2:callback_start callback={callback}
             {callback}3 0 ros2:callback_end callback={callback}"
        );
    }
    write(folder.path(), &events);
    let names = [
        "/left/camera subscription /image: run",
        "/left/camera service /reset: run",
        "/left/camera timer 2.5 ms: run",
        "/left/camera timer 2.5 ms: run #2",
    ];
    assert_eq!(cells(folder.path(), "spans trace", "name"), names);
    assert_eq!(cells(folder.path(), "stats trace --by span --ros2-names", "name").len(), 4);
    assert_eq!(cells(folder.path(), "stats trace --by span", "name count"), ["run 4"]);
}

#[test]
fn a_process_has_one_row_however_many_threads_it_has() {
    use fuchsia_trace::write::{Options, Writer};
    let (folder, mut writer) =
        (tempdir().unwrap(), Writer::new(Vec::new(), Options::new()).unwrap());
    for tid in 1..=100_010 {
        let thread = fuchsia_trace::Thread::new(7, tid);
        writer.event(fuchsia_trace::EventKind::INSTANT, tid, thread, "", "tick", &[]).unwrap();
    }
    fs::write(folder.path().join("trace"), writer.finish().unwrap()).unwrap();
    assert_eq!(cells(folder.path(), "stats trace --by process", "pid count"), ["7 100010"]);
}

#[test]
fn callbacks_of_one_name_are_numbered_by_their_registration() {
    let folder = trace(
        "1 0 ros2:rclcpp_callback_register callback=1 symbol=f
         2 0 ros2:rclcpp_callback_register callback=2 symbol=f
         10 0 ros2:callback_start callback=2
         19 0 ros2:callback_end callback=2
         20 0 ros2:callback_start callback=1
         21 0 ros2:callback_end callback=1",
    );
    assert_eq!(cells(folder.path(), "spans trace", "name duration"), ["f #2 9", "f 1"]);
}

#[test]
fn the_exit_of_a_call_whose_entry_is_not_traced_ends_no_other() {
    let folder = trace("1 0 syscalls:sys_enter_openat\n900 0 syscalls:sys_exit_read");
    assert_eq!(cells(folder.path(), "spans trace", "name"), [""; 0]);
}
