//! Live sessions, from a mock relay. `cargo xtask interop live` has a real one.
#![cfg(unix)]

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::Path;

use tracewire::{OpenOptions, Stop, Traces};

use crate::made_up::{run_in, stdout};
use crate::mock_relay::{Entry, MockRelay};
use crate::packets::{self, EVENT_BYTES, HEAD_BYTES, METADATA, START, packet};
use crate::running::{Running, numbers, wait_until};

const USER: &str = "ust/uid/0/64-bit";

fn here() -> &'static Path {
    Path::new(".")
}

/// The packets `numbers` of the stream `cpu`, which is one of two.
fn packets(cpu: u64, numbers: std::ops::Range<u64>) -> impl Iterator<Item = Entry> {
    numbers.map(move |number| Entry::Packet(packet(cpu, 2, number, 0)))
}

/// A session with the 48 events of [`packets::write`], and its streams.
fn session(metadata: &str, is_destroyed: bool) -> (MockRelay, [usize; 2]) {
    let relay = MockRelay::start();
    let streams = relay.state().add_trace(USER, metadata);
    (0..2).for_each(|cpu| relay.state().push(streams[cpu], packets(cpu as u64, 0..4)));
    relay.state().is_destroyed = is_destroyed;
    (relay, streams)
}

#[test]
fn every_command_gives_what_it_gives_for_the_files() {
    let folder = tempfile::tempdir().unwrap();
    packets::write(&folder.path().join("files"));
    for command in [
        "print IN",
        "print IN --jobs=1 --clock-offset=5",
        "print IN --where=n>40||n<3 --event=app:*",
        "print IN --begin=+10us --end=+20us --limit=8",
        "count IN --where=cpu==1",
        "check IN",
        "stats IN --by=cpu --format=csv",
        "spans IN --span=app:tick:app:tick --where=duration>0 --limit=5",
        "convert IN --to=jsonl -o-",
        "convert IN --to=chrome -o- --end=+9us",
        "print IN --stream-intersection",
    ] {
        let (relay, _) = session(METADATA, true);
        let [live, files] =
            [&relay.url[..], "files"].map(|it| run_in(folder.path(), &command.replace("IN", it)));
        assert_eq!(
            (live.code, &live.stdout.replace("64-bit", "files")),
            (0, &files.stdout),
            "{command}"
        );
        assert_eq!(
            live.stderr.replace(&format!("robot/nav/{USER}"), "files"),
            files.stderr,
            "{command}"
        );
    }
}

#[test]
fn each_spelling_works_and_a_session_starts_now_unless_asked() {
    for (command, seek) in [
        ("print URL", 2),
        ("print URL --from-start", 1),
        ("print -i lttng-live URL", 2),
        ("-i lttng-live URL", 2),
        ("--input-format=lttng-live URL", 2),
    ] {
        let (relay, _) = session(METADATA, true);
        let url = relay.url.replace("net:", "net4:");
        assert!(numbers(&stdout(here(), &command.replace("URL", &url))).into_iter().eq(0..48));
        assert_eq!(relay.state().seek, Some(seek));
    }
}

#[test]
fn a_relay_of_2_15_serves_ctf_2() {
    let folder = tempfile::tempdir().unwrap();
    packets::write(folder.path());
    let (relay, _) = session(&stdout(folder.path(), "metadata . --to ctf2"), true);
    relay.state().minor = 15;
    let listed = format!("{} (timer 20ms, CTF 2, 3 streams, no viewer)\n", relay.url);
    assert_eq!(stdout(here(), &format!("info {}", relay.address)), listed);
    assert_eq!(stdout(here(), &format!("-i lttng-live {}", relay.address)), listed);
    let json = stdout(here(), &format!("info {} --json", relay.address));
    let wanted = r#""host":"robot","session":"nav","version":"2","timer_ns":20000000,"streams":3,"viewers":0}"#;
    assert_eq!(json, format!("{{\"url\":\"{}\",{wanted}\n", relay.url));
    assert!(numbers(&stdout(here(), &format!("print {}", relay.url))).into_iter().eq(0..48));
}

#[test]
fn a_silent_stream_holds_events_back_and_a_beacon_lets_them_pass() {
    let relay = MockRelay::start();
    let [busy, idle] = relay.state().add_trace(USER, METADATA);
    relay.state().push(busy, packets(0, 0..2));
    let running = Running::start(here(), &format!("print {} --timeout=1h", relay.url));
    wait_until(|| relay.state().idle_polls(idle) > 5);
    assert!(running.has_no_line());
    relay.state().push(idle, packets(1, 0..1));
    assert!(running.numbers(12).into_iter().eq(0..12));
    relay.state().push(idle, [Entry::Beacon(START + 17_000)]);
    assert_eq!(running.numbers(3), [12, 14, 16]);
    let polls = relay.state().idle_polls(idle);
    wait_until(|| relay.state().idle_polls(idle) > polls + 5);
    assert!(running.has_no_line());
    relay.state().is_destroyed = true;
    let end = running.finish();
    assert_eq!((end.code, numbers(&end.stdout), &end.stderr[..]), (0, vec![18, 20, 22], ""));
}

#[test]
fn a_stream_that_stays_silent_is_passed_and_its_late_events_get_a_warning() {
    let relay = MockRelay::start();
    let [silent, busy] = relay.state().add_trace(USER, METADATA);
    relay.state().push(busy, packets(1, 0..1));
    let running = Running::start(here(), &format!("print {} --timeout=2s", relay.url));
    assert_eq!(running.numbers(6), [1, 3, 5, 7, 9, 11]);
    relay.state().push(silent, packets(0, 0..1));
    relay.state().is_destroyed = true;
    let end = running.finish();
    assert_eq!((end.code, numbers(&end.stdout)), (0, vec![0, 2, 4, 6, 8, 10]));
    assert!(end.stderr.contains("c_1: some events came too late to be in time order"), "{end:?}");
}

#[test]
fn processes_come_and_go_and_declare_more_events() {
    let relay = MockRelay::start();
    let running = Running::start(here(), &format!("print {} --where=n!=1||m>0", relay.url));
    wait_until(|| relay.state().seek.is_some());
    let [first] = relay.state().add_trace("ust/pid/first-1", METADATA);
    relay.state().push(first, packets(0, 0..1));
    assert_eq!(running.numbers(6), [0, 2, 4, 6, 8, 10]);

    // The metadata of the second comes after its packet is listed, and ends inside a declaration.
    let [second] = relay.state().add_trace("ust/pid/second-2", "");
    relay.state().push(second, packets(1, 1..2));
    relay.state().push(first, packets(0, 1..2).chain([Entry::Close]));
    wait_until(|| relay.state().idle_polls(second - 1) > 3);
    relay.state().add_metadata(second, &format!("{METADATA} event {{ name = late; id"));
    assert!(running.numbers(12).into_iter().eq(12..24));

    relay.state().add_metadata(second, " = 2; fields := struct { u32 m; }; };");
    let mut late = packet(1, 2, 2, 0);
    late[HEAD_BYTES + 8] = 2;
    relay.state().push(second, [Entry::Packet(late)]);
    assert!(running.line().ends_with("late: { cpu_id = 1 }, { m = 25 }"));
    relay.state().is_destroyed = true;
    let end = running.finish();
    assert_eq!((end.code, numbers(&end.stdout)), (0, vec![27, 29, 31, 33, 35]));
    assert!(
        end.stderr.lines().count() == 1 && end.stderr.contains("its last events may be missing"),
        "{end:?}"
    );
}

#[test]
fn a_limit_or_an_end_ends_the_run_while_the_session_goes_on() {
    for (command, wanted) in [
        ("count URL --limit=30", "30"),
        ("count URL --end=+9us", "10"),
        ("stats URL --limit=7 --where=cpu==1 --format=csv", "app:tick,7,"),
        ("stats URL --end=+9us --format=csv", "app:tick,10,"),
    ] {
        let (relay, _) = session(METADATA, false);
        let end = Running::start(here(), &command.replace("URL", &relay.url)).finish();
        assert!(end.code == 0 && end.stdout.lines().last().unwrap().starts_with(wanted), "{end:?}");
    }
}

#[test]
fn an_interrupt_finishes_reports_and_exports_with_all_that_came() {
    let folder = tempfile::tempdir().unwrap();
    for (command, check) in [
        ("count URL", None),
        ("stats URL --format=csv", None),
        ("convert URL --to=ctf -o copy", Some("count copy")),
        ("convert URL -o copy.fxt", Some("count copy.fxt")),
        ("convert URL --to=csv -o tables", None),
    ] {
        let (relay, [first, _]) = session(METADATA, false);
        let running = Running::start(folder.path(), &command.replace("URL", &relay.url));
        wait_until(|| relay.state().idle_polls(first) > 1);
        let end = running.interrupt();
        assert_eq!((end.code, &end.stderr[..]), (0, ""), "{command}");
        let told = check.map_or(end.stdout, |check| stdout(folder.path(), check));
        assert!(told.contains("48") || command.contains("tables"), "{command}: {told}");
    }
    let tables = fs::read_dir(folder.path().join("tables")).unwrap().map(|it| it.unwrap().path());
    let rows = tables.map(|path| fs::read_to_string(path).unwrap().lines().count());
    assert_eq!(rows.max(), Some(49));
}

#[test]
fn a_relay_that_dies_or_stalls_costs_nothing_that_had_arrived() {
    let die = Entry::Die(packet(0, 2, 4, 0), HEAD_BYTES + 2 * EVENT_BYTES + 3);
    for (entry, more, cause) in [
        (die, &[48, 50][..], "has closed the connection during the request GET_PACKET"),
        (Entry::Stall, &[], "has been silent for 2s during the request GET_NEXT_INDEX"),
    ] {
        for command in ["print URL --timeout=2", "convert URL --timeout=2 --to=ctf -o copy"] {
            let ((relay, [first, _]), folder) =
                (session(METADATA, false), tempfile::tempdir().unwrap());
            relay.state().push(first, [entry.clone()]);
            let end = run_in(folder.path(), &command.replace("URL", &relay.url));
            assert!(end.code == 3 && end.stderr.contains(cause), "{end:?}");
            let text = if command.contains("copy") {
                stdout(folder.path(), "print copy")
            } else {
                end.stdout
            };
            assert_eq!(numbers(&text), Vec::from_iter((0..48).chain(more.iter().copied())));
        }
    }
}

#[test]
fn an_interrupt_ends_the_wait_for_a_stalled_relay() {
    let (relay, [first, _]) = session(METADATA, false);
    relay.state().push(first, [Entry::Stall]);
    let running = Running::start(here(), &format!("print {} --timeout=1h", relay.url));
    assert!(running.numbers(47).into_iter().eq(0..47));
    let end = running.interrupt();
    assert_eq!((end.code, numbers(&end.stdout)), (0, vec![47]));
}

#[test]
fn losses_and_bad_metadata_are_reported_and_cost_nothing_else() {
    let (relay, [first, _]) = session(METADATA, true);
    relay.state().push(first, [Entry::Packet(packet(0, 2, 6, 5))]);
    let [bad] = relay.state().add_trace("../../\u{1b}[2J", "trace {{");
    relay.state().push(bad, packets(0, 0..3));
    let end = run_in(here(), &format!("count {}", relay.url));
    assert_eq!((end.code, &end.stdout[..]), (3, "54\n"));
    for cause in
        ["c_1: lost 2 packets", "discarded 5 events", "skipped a stream with no valid metadata"]
    {
        assert!(end.stderr.contains(cause) && !end.stderr.contains('\u{1b}'), "{cause}: {end:?}");
    }
}

#[test]
fn each_refusal_says_what_to_do() {
    let relay = MockRelay::start();
    // The near end of a connection is a port of our own on which nothing listens.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connection = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let closed = connection.local_addr().unwrap();
    let (url, address) = (&relay.url, &relay.address);
    for (status, command, code, advice) in [
        (1, format!("print net://{closed}/host/robot/nav"), 1, "start lttng-relayd there"),
        (1, format!("print {address}/host/robot/arm"), 1, "one of those that it has: robot/nav"),
        (2, format!("print {url}"), 1, "has another viewer, and the relay allows one; close"),
        (4, format!("print {url}"), 1, "is not live; create it with `lttng create --live`"),
        (1, format!("print {address}"), 2, "`info` lists the URLs"),
        (1, format!("print {address}/robot/nav"), 2, "net://HOST[:PORT]/host/TARGET/SESSION"),
        (1, format!("print {url} @examples/lttng"), 2, "together with files"),
        (1, format!("count {url} --shard=1/2"), 2, "has no shards"),
        (1, format!("stats {url} --sort=size"), 2, "cannot sort by `size`"),
        (1, format!("convert {url} --to=csv -o src"), 1, "src"),
    ] {
        relay.state().attach_status = status;
        let command = command.replace('@', "../");
        let end = Running::start(Path::new(env!("CARGO_MANIFEST_DIR")), &command).finish();
        assert!(end.code == code && end.stderr.contains(advice), "{command}: {end:?}");
    }
}

#[test]
fn follow_waits_for_a_session_and_reads_it_from_its_start() {
    let (relay, _) = session(METADATA, true);
    relay.state().is_listed = false;
    let running = Running::start(here(), &format!("count {} --follow", relay.url));
    wait_until(|| relay.state().listings > 1);
    relay.state().is_listed = true;
    assert_eq!((&running.finish().stdout[..], relay.state().seek), ("48\n", Some(1)));
}

#[test]
fn the_library_pulls_events_and_tables_from_two_sessions_until_it_stops() {
    let open = |stop: &Stop| {
        let relays = [0, 1].map(|cpu| {
            let relay = MockRelay::start();
            let [stream] = relay.state().add_trace(USER, METADATA);
            relay.state().push(stream, packets(cpu, 0..4).chain([Entry::Beacon(2 * START)]));
            relay.url
        });
        Traces::open(&relays, &OpenOptions::new().with_stop(stop.clone())).unwrap()
    };
    let stop = Stop::new();
    let mut events = open(&stop).query(|notice| panic!("{notice}")).events().unwrap();
    let times = events.by_ref().take(48).map(|it| it.unwrap().as_event().time().unwrap());
    assert!(times.eq((0..48).map(|n| i128::from(START) + 1000 * n)));
    stop.request();
    assert!(events.next().is_none());

    let stop = Stop::new();
    let traces = open(&stop);
    stop.request();
    // The second reading is of the copy that the first has made.
    for _ in 0..2 {
        let table = traces.query(|notice| panic!("{notice}")).table("app:tick").unwrap();
        assert_eq!(table.map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 48);
    }
}
