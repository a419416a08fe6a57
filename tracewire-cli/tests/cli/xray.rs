use std::path::Path;

use xray_fdr::write::Writer;
use xray_fdr::{Event, EventKind, Header};

use crate::support::{Outcome, run, run_with_input};

/// An overwritten entry, an exception, a tail call, an unnamed function and a call left open.
fn log() -> Vec<u8> {
    let steps = [
        (1, 0, EventKind::exit(1)),
        (1, 2000, EventKind::entry(6, &[])),
        (2, 2200, EventKind::entry(77, &[])),
        (1, 2400, EventKind::entry(4, &[23])),
        (1, 2600, EventKind::custom(b"retry")),
        (2, 2800, EventKind::tail_exit(77)),
        (1, 5_000_000, EventKind::exit(6)),
        (2, 5_000_002, EventKind::entry(9, &[])),
        (2, 5_000_010, EventKind::typed(7, b"\xff")),
    ];
    let mut writer =
        Writer::new(Vec::new(), Header::fdr(5, 2_000_000_000)).expect("a valid header");
    for (thread, ticks, kind) in steps {
        writer.write(&Event::new(thread, ticks, kind).with_process_id(40)).expect("a valid event");
    }
    writer.finish().expect("memory does not fail")
}

fn pipe(command: &str, log: &[u8]) -> Outcome {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../xray-fdr/tests/fixtures");
    run_with_input(&fixtures, &command.split(' ').chain(["-"]).collect::<Vec<_>>(), log)
}

#[test]
fn each_command_shows_the_log() {
    let commands = [
        "print --binary static.elf",
        "convert --to jsonl -o -",
        "info",
        "xray account --binary static.elf",
        "xray account --binary map.yaml --format csv",
        "xray account --sort name --top 1 --end +2us",
        "xray stacks --binary map.yaml",
        "xray stacks --weight count --set-limit path-depth=1",
    ];
    let shown = commands.map(|command| {
        let outcome = pipe(command, &log());
        assert_eq!(outcome.code, 0, "{outcome:?}");
        format!("$ {command}\n{}{}", outcome.stderr, outcome.stdout)
    });
    insta::assert_snapshot!("commands", shown.join("\n"));
}

#[test]
fn a_cut_log_gives_its_whole_records() {
    let log = log();
    let cut = &log[..log.len() - 1];
    let counted = pipe("count", cut);
    assert_eq!((counted.code, counted.stdout.as_str()), (3, "8\n"));
    assert!(counted.stderr.contains("cut inside a record; 16 bytes skipped"), "{counted:?}");
    assert_eq!(pipe("check", cut).code, 1);
    assert_eq!(pipe("xray account", cut).code, 3);
    assert!(pipe("convert --to jsonl -o -", cut).stdout.contains(r#""kind":"loss""#));
}

#[test]
fn a_header_alone_is_zero_events() {
    assert_eq!(pipe("count", &log()[..32]).stdout, "0\n");
    assert_eq!(pipe("xray account", &log()[..32]).code, 0);
    assert_eq!(pipe("xray stacks --svg", &log()[..32]).code, 1);
}

#[test]
fn stats_ask_for_the_binary_only_without_it() {
    let log = include_bytes!("../../../xray-fdr/tests/fixtures/threads.xray");
    let asks = |command| pipe(command, log).stderr.contains("that was traced with --binary");
    assert!(asks("stats --by span") && !asks("stats --by span --binary map.yaml"));
}

#[test]
fn a_call_is_unwound_even_if_its_catcher_is_not_chosen() {
    let log = include_bytes!("../../../xray-fdr/tests/fixtures/threads.xray");
    let row = |filter| {
        let table = pipe(&format!("xray account --binary map.yaml --format csv{filter}"), log);
        table.stdout.lines().find(|row| row.contains("parse")).unwrap().to_owned()
    };
    for filter in [" -e parse*", " -e parse* -e serve*", " -w name=~\"parse*\""] {
        assert_eq!(row(filter), row(""), "{filter}");
    }
}

#[test]
fn an_unmatched_exit_that_is_not_chosen_unwinds_the_chosen_calls() {
    let mut writer = Writer::new(Vec::new(), Header::fdr(5, 1_000_000_000)).unwrap();
    let (entry, exit) = (EventKind::entry(3, &[]), EventKind::exit);
    for (ticks, kind) in [(1000, entry), (1100, exit(2)), (5000, entry), (5100, exit(3))] {
        writer.write(&Event::new(1, ticks, kind).with_process_id(40)).unwrap();
    }
    assert_eq!(pipe("xray stacks -e #3", &writer.finish().unwrap()).stdout, "thread_1;#3 200\n");
}

#[test]
fn an_offset_leaves_the_details_in_the_summary() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../xray-fdr/tests/fixtures");
    let text =
        crate::made_up::stdout(&fixtures, "info threads.xray --offset threads.xray=1s --json");
    assert!(text.contains("ticks_per_second") && text.contains("thread "), "{text}");
}

#[test]
fn refusals_name_their_cause() {
    for (command, cause) in [
        ("count --set-limit threads=1", "limit `threads`"),
        ("xray account --set-limit stack-depth=1", "limit `stack-depth`"),
        ("print --binary ring.xray", "ring.xray: expected an ELF program"),
    ] {
        let outcome = pipe(command, &log());
        assert!(outcome.code == 1 && outcome.stderr.contains(cause), "{outcome:?}");
    }
}

#[test]
fn the_flame_graph_escapes_names() {
    let svg = pipe(
        "xray stacks --svg --binary map.yaml --weight count",
        include_bytes!("../../../xray-fdr/tests/fixtures/threads.xray"),
    )
    .stdout;
    assert!(svg.contains("<title>Cache&lt;int, 8&gt;::put(int) (9 calls"), "{svg}");
}

#[test]
fn the_map_is_written_as_llvm_xray_writes_it() {
    let yaml = run(&["xray", "map", "--format", "yaml", "xray-fdr/tests/fixtures/map.yaml"]).stdout;
    assert_eq!(yaml, include_str!("../../../xray-fdr/tests/fixtures/map.yaml"));
    insta::assert_snapshot!("map", run(&["xray", "map", "xray-fdr/tests/fixtures/pie.elf"]).stdout);
}
